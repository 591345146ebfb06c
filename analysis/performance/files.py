"""The profile file, which docs/performance.md specifies. It is also a trace that Perfetto opens."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from parablocks import perf
from parablocks.base.files import FileError, FilePath, blaming, size_of, unknown_version
from parablocks.comm import Group
from parablocks.io.replacing import shared_temporary, write_at
from parablocks.perf import Profile, TimerTotals, timers

VERSION = 1

Bounds = tuple[float, ...]  # the lowest and highest x, then y, then z; or none


class SavedProfile(NamedTuple):
    """What a profile's file holds.

    Attributes:
        profiles: The profile of each rank.
        bounds: The bounds of each rank's part of the domain, in VTK's order.
    """

    profiles: list[Profile]
    bounds: list[Bounds]


def save_profile(
    group: Group, path: FilePath, profile: Profile | None = None, bounds: Sequence[float] = ()
) -> None:
    """Write all ranks' profiles, and the events that ``perf.record`` has kept. Collective.

    Args:
        group: The ranks.
        path: The JSON file to write.
        profile: This rank's; by default all that it has measured so far.
        bounds: Those of this rank's part of the domain, in VTK's order.
    """
    profile, events = profile or perf.snapshot(), timers.events()
    origin = group.fold((event.began for event in events), min) or 0
    entry = {
        "seconds": profile.seconds,
        "bounds": list(map(float, bounds)),
        "timers": {path: vars(timing) for path, timing in profile.timers.items()},
        "counters": {name: float(amount) for name, amount in profile.counters.items()},
    }
    sections = {
        '{"traceEvents": [\n': _trace(group.rank, events, origin),
        f'\n],\n"parablocks": {{"version": {VERSION}, "ranks": [\n': [entry],
    }
    with shared_temporary(group, path) as descriptor:
        position = 0
        for opening, items in sections.items():
            text = (",\n" if group.rank else opening) + ",\n".join(map(json.dumps, items))
            before, size = group.offset(len(text))
            write_at(descriptor, position + before, text.encode("ascii"))
            position += size
        if group.rank == 0:
            write_at(descriptor, position, b"\n]}}\n")


def _trace(rank: int, events: list[timers.Event], origin: int) -> Iterator[dict[str, object]]:
    """Chrome's trace events. A rank is a process, counted from 1, since 0 is special."""
    process, threads = rank + 1, dict[int, int]()
    yield {"ph": "M", "name": "process_name", "args": {"name": f"rank {rank}"}, "pid": process}
    for name, thread, began, ended in sorted(events, key=lambda e: (e.began, -e.ended)):
        span = {"ts": (began - origin) / 1000, "dur": (ended - began) / 1000}
        tid = (threads.setdefault(thread, len(threads)) << 20) + process
        yield {"ph": "X", "name": name, **span, "pid": process, "tid": tid}


def load_profile(path: FilePath) -> SavedProfile:
    """Read the file at ``path`` that ``save_profile`` wrote. Refuses a later version."""
    size_of(path)
    with blaming(path):
        text = Path(path).read_bytes()
    try:
        content = json.loads(text)["parablocks"]
        if content["version"] != VERSION:
            raise unknown_version(f"{path} is a profile", content["version"], VERSION)
        if not (ranks := content["ranks"]):
            raise ValueError
        bounds = [tuple(map(float, rank["bounds"])) for rank in ranks]
        return SavedProfile(list(map(_profile, ranks)), bounds)
    except FileError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        raise FileError(f"{path} is not a Parablocks profile, or is damaged.") from None


def _profile(entry: dict[str, Any]) -> Profile:
    timings = {}
    for path, timer in entry["timers"].items():
        seconds, exclusive = float(timer["seconds"]), float(timer["exclusive"])
        timings[path] = TimerTotals(int(timer["calls"]), seconds, exclusive, str(timer["name"]))
    counters = {name: float(amount) for name, amount in entry["counters"].items()}
    return Profile(timings, counters, float(entry["seconds"]))
