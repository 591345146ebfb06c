"""A filter's failure in words, and a way for whoever runs filters to hear of it."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from parablocks.comm import ParablocksError
from parablocks.comm.transport import PeerFailed


@dataclass
class Failures:
    """``unrun`` has the filters that did not begin, because another rank had failed before."""

    errors: list[str] = field(default_factory=list)
    unrun: list[Any] = field(default_factory=list)


collector: ContextVar[Failures | None] = ContextVar("the filters' failures", default=None)


@contextmanager
def collected() -> Iterator[Failures]:
    """Inside the block, the filters' errors are not shown but collected."""
    token = collector.set(found := Failures())
    try:
        yield found
    finally:
        collector.reset(token)
        for algorithm in found.unrun:  # VTK takes it for up to date, but not on the failed rank
            algorithm.Modified()


def explained(error: BaseException) -> tuple[str, str]:
    """Its cause in words; and its traceback, unless it was raised on purpose."""
    if isinstance(error, ParablocksError):
        return str(error), ""
    if isinstance(error, PeerFailed):
        return "Another rank has failed.", ""
    if isinstance(error, KeyboardInterrupt):
        return "Aborted.", ""
    if isinstance(error, MemoryError):
        return "The memory ran out. Run on more nodes, or on less data.", ""
    return f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error))


def let_go(error: BaseException | None) -> None:
    """Its frames refer to it and to their callers' data, which would wait for the collector."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
