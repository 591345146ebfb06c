"""The ranks' profiles as text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from parablocks.base.types import Floats
from parablocks.perf import Profile

TOP = 5  # timers that are told apart for each rank
_MOST_ROWS = 20


def top_timers(profile: Profile) -> dict[str, float]:
    """The exclusive seconds of a profile's largest timers."""
    return {name: timing.exclusive for name, timing in list(profile.by_name().items())[:TOP]}


def by_rank(profiles: Sequence[Profile]) -> str:
    """A table with a row for each rank's entry in ``profiles``, and its largest timers."""
    lines = [f"{'rank':<6}{'total (s)':>10}{'busy (s)':>10}  largest exclusive times (s)"]
    for rank, profile in enumerate(profiles):
        top = ", ".join(f"{_plain(name)} {s:.3f}" for name, s in top_timers(profile).items())
        lines.append(f"{rank:<6}{profile.seconds:10.3f}{profile.busy:10.3f}  {top}")
    return "\n".join(lines)


def paired(first: Sequence[Profile], second: Sequence[Profile]) -> dict[str, Floats]:
    """Each timer's mean (exclusive, inclusive) seconds in both, by descending exclusive change."""
    means: dict[str, Floats] = defaultdict(lambda: np.zeros((2, 2)))
    for run, profiles in enumerate((first, second)):
        for name, timing in (entry for profile in profiles for entry in profile.by_name().items()):
            means[name][run] += np.divide((timing.exclusive, timing.seconds), len(profiles))
    return dict(sorted(means.items(), key=lambda entry: -np.ptp(entry[1][:, 0]))[:_MOST_ROWS])


def comparison(first: Sequence[Profile], second: Sequence[Profile]) -> str:
    """The timers that differ most between a ``first`` and a ``second`` run, as means."""
    rows = {_plain(name): means for name, means in paired(first, second).items()}
    totals = np.array([[np.mean([p.seconds for p in run])] * 2 for run in (first, second)])
    width = max(map(len, [*rows, "(all)"])) + 2
    columns = "{:>10}{:>10}{:>10}".format("first", "second", "change")
    lines = [f"{'':{width}}{'exclusive (s)':>30}{'inclusive (s)':>30}", " " * width + columns * 2]
    for name, means in [*rows.items(), ("(all)", totals)]:
        cells = (f"{a:10.3f}{b:10.3f}{b - a:+10.3f}" for a, b in means.T)
        lines.append(f"{name:{width}}{''.join(cells)}")
    return "\n".join(lines)


def _plain(name: str) -> str:
    """A timer's name stays within its row."""
    return name if name.isprintable() else repr(name)
