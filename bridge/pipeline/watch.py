"""Showing a filter's progress, and noticing that the user wants it to stop."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from parablocks.base import linux
from parablocks.bridge.pipeline import escape_key
from parablocks.comm import AbortedError
from parablocks.perf import progress

_SECONDS_BETWEEN_REPORTS = 0.05


@contextmanager
def watching(algorithm: Any) -> Iterator[None]:
    """Inside the block, progress reports go to ``algorithm``, and raise if it is aborted."""
    due, doing = 0.0, ""

    def show(fraction: float | None, text: str | None) -> None:
        nonlocal due, doing
        if text is not None and text != doing:
            due, doing = 0.0, text
            algorithm.SetProgressText(f"{text} (hold Esc to abort)" if escape_is_down else text)
        if time.monotonic() >= due:
            algorithm.UpdateProgress(max(algorithm.GetProgress(), fraction or 0.01))
            due = time.monotonic() + _SECONDS_BETWEEN_REPORTS
            if escape_is_down and escape_is_down():
                raise AbortedError("Aborted.")
        if algorithm.GetAbortExecute():
            raise AbortedError("Aborted.")

    key = escape_key.watched() if linux.program_name() == "paraview" else nullcontext()
    with key as escape_is_down, progress.watched_by(show):
        yield
