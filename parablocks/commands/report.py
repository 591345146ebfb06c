"""What a command shows: its progress, and where the time went."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NoReturn

import numpy as np
from tqdm import tqdm

from parablocks import perf
from parablocks.comm import Group
from parablocks.perf import progress

_BAR = "{desc:7} {percentage:3.0f}% |{bar:24}| {elapsed}{postfix}"

# The phases of a filter in which it only moves data or waits for it.
_COMMUNICATING = {"adopt", "redistribute", "halo", "fetch", "round", "flush", "wait", "migrate"}


class Bar:
    """A progress bar for each stage, which leaves no trace."""

    def __init__(self, is_shown: bool) -> None:
        self._is_shown = is_shown
        self._bar: tqdm[NoReturn] | None = None

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        is_off = not self._is_shown
        bar = tqdm(desc=name, total=1, bar_format=_BAR, leave=False, disable=is_off, miniters=0)
        with bar as self._bar, progress.watched_by(self.show):
            yield

    def show(self, fraction: float | None, text: str | None) -> None:
        if self._bar is not None:
            if text:
                self._bar.set_postfix_str(text[:36], refresh=False)
            self._bar.update(0 if fraction is None else min(fraction, 1) - self._bar.n)

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.clear()


def breakdown(group: Group, stages: Mapping[str, perf.Profile]) -> list[str]:
    """The seconds of each stage, as the mean over the ranks. Collective."""
    names = "read", "compute", "communicate", "write"
    seconds = dict.fromkeys(names, 0.0) | {n: p.timers[n].seconds for n, p in stages.items()}
    for path, timing in stages["compute"].timers.items():
        *outer, last = map(_kind_of, path.split("/"))
        if last and not any(outer):
            seconds["compute"] -= timing.seconds
            seconds[last] += timing.seconds
    means = group.allreduce(np.array([seconds[name] for name in names])) / group.size
    lines = [f"{n:12}{s:9.3f} s {s / means.sum():5.0%}" for n, s in zip(names, means, strict=True)]
    ranks = f"{group.size} ranks" if group.size > 1 else "1 rank"
    return [*lines, f"{'total':12}{means.sum():9.3f} s  on {ranks}"]


def _kind_of(timer: str) -> str | None:
    """The stage that a timer inside the computation counts for; ``None`` if it is computing."""
    if timer in _COMMUNICATING:
        return "communicate"
    if timer in ("read", "copy") or timer.endswith("Reader"):
        return "read"
    return "write" if timer == "write" else None
