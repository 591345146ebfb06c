"""Nested timers and counters of this process."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    """How often a phase ran and how long it took, the phases inside it included."""

    calls: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class Profile:
    """Timers by path (``"streamlines/advect"``) and counters by name.

    The difference of two profiles is what happened between them.
    """

    timers: dict[str, Timing]
    counters: dict[str, int]

    def __sub__(self, earlier: Profile) -> Profile:
        timers = {}
        for path, now in self.timers.items():
            then = earlier.timers.get(path, Timing())
            if now.calls > then.calls:
                timers[path] = Timing(now.calls - then.calls, now.seconds - then.seconds)
        return Profile(timers, dict(Counter(self.counters) - Counter(earlier.counters)))


_lock = threading.Lock()
_timers: dict[str, Timing] = {}
_counters: Counter[str] = Counter()
_enclosing: ContextVar[str] = ContextVar("enclosing phase", default="")


@contextmanager
def phase(name: str) -> Iterator[None]:
    """Time a ``with`` block or a decorated function, under the phase that encloses it."""
    path = _enclosing.get() + name
    token = _enclosing.set(path + "/")
    start = time.perf_counter()
    try:
        yield
    finally:
        seconds = time.perf_counter() - start
        _enclosing.reset(token)
        with _lock:
            before = _timers.get(path, Timing())
            _timers[path] = Timing(before.calls + 1, before.seconds + seconds)


def count(name: str, amount: int = 1) -> None:
    """Add ``amount`` to a counter."""
    with _lock:
        _counters[name] += amount


def snapshot() -> Profile:
    """Everything timed and counted since the process began."""
    with _lock:
        return Profile(dict(_timers), dict(_counters))
