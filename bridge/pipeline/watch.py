"""Showing a filter's progress, and noticing that the user wants it to stop."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.base import linux
from parablocks.comm import AbortedError
from parablocks.perf import progress

_SECONDS_BETWEEN_REPORTS = 0.05


@contextmanager
def watching(algorithm: vtkAlgorithm) -> Iterator[None]:
    """Inside the block, progress reports go to ``algorithm``, and raise if it is aborted."""
    next_report, last_text = 0.0, ""

    def show(fraction: float | None, text: str | None) -> None:
        nonlocal next_report, last_text
        if text is not None and text != last_text:
            next_report, last_text = 0.0, text
            algorithm.SetProgressText(f"{text} (hold Esc to abort)" if escape_is_down else text)
        if time.monotonic() >= next_report:
            algorithm.UpdateProgress(max(algorithm.GetProgress(), fraction or 0.01))
            next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
            if escape_is_down and escape_is_down():
                raise AbortedError("Aborted.")
        if algorithm.GetAbortExecute():
            raise AbortedError("Aborted.")

    # In some versions the GUI's abort button does not reach filters, so the Esc key stands in.
    key = linux.escape_key() if linux.program_name() == "paraview" else nullcontext()
    with key as escape_is_down, progress.watched_by(show):
        yield
