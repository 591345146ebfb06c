"""Timers, counters and progress reports. See docs/performance.md.

>>> from parablocks import perf
>>> before = perf.snapshot()
>>> with perf.phase("solve"):
...     perf.count("sweeps", 3)
>>> spent = perf.snapshot() - before
>>> spent.by_name()["solve"].calls, spent.counters
(1, {'sweeps': 3})
"""

from parablocks.perf import progress
from parablocks.perf.timers import Profile, TimerTotals, count, phase, record, snapshot, start, stop

__all__ = [
    "Profile",
    "TimerTotals",
    "count",
    "phase",
    "progress",
    "record",
    "snapshot",
    "start",
    "stop",
]
