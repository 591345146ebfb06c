"""Where the time goes, and how far the work has come."""

from parablocks.perf.profiles import Profile, Timing
from parablocks.perf.timers import count, phase, record, snapshot, start, stop

__all__ = ["Profile", "Timing", "count", "phase", "record", "snapshot", "start", "stop"]
