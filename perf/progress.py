"""Progress reports, from the code that works to whoever is watching.

A watcher may raise, which is how a user's abort reaches a running analysis.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[float | None, str | None], None]

_watcher: ContextVar[Watcher | None] = ContextVar("progress watcher", default=None)


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    """Pass this thread's reports to ``watcher(fraction, text)`` inside the block."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(fraction: float | None = None, text: str | None = None) -> None:
    """Say how much is done, or what is being done. ``None`` means no news."""
    if (watcher := _watcher.get()) is not None:
        watcher(fraction, text)
