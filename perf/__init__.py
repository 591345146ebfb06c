"""Where the time goes, and how far the work has come."""

from parablocks.perf.timers import Profile, Timing, count, phase, snapshot

__all__ = ["Profile", "Timing", "count", "phase", "snapshot"]
