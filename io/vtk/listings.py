"""Files that list other files with their times: ParaView's ``.pvd`` and ``.series``."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from parablocks.comm.faults import FileError, beginning, blaming, size_of

ENDINGS = (".pvd", ".series")


def is_listing(path: Path) -> bool:
    return path.suffix.lower() in ENDINGS


def named_in(path: Path) -> list[Path]:
    return [part for parts in listed_in(path).values() for part in parts]


def listed_in(path: Path) -> dict[float, list[Path]]:
    """The files of each time, which ascend. All exist."""
    content, steps = beginning(path, size_of(path)), defaultdict(list)
    entries = _of_collection if path.suffix.lower() == ".pvd" else _of_series
    with blaming(path, "understood", Exception):
        for time, name in entries(content):
            if not (math.isfinite(time) and name):
                raise ValueError("each entry needs a file's name and a finite time")
            steps[time].append(path.parent / name.replace("\\", "/"))
    if not steps:
        raise FileError(f"{path} lists no files.")
    for parts in steps.values():
        for part in parts:
            size_of(part)
    return dict(sorted(steps.items()))


def _of_collection(content: bytes) -> Iterator[tuple[float, str]]:
    for entry in ElementTree.fromstring(content).iter("DataSet"):
        yield float(entry.get("timestep") or 0), entry.get("file", "")


def _of_series(content: bytes) -> Iterator[tuple[float, str]]:
    for number, entry in enumerate(json.loads(content).get("files", ())):
        yield float(entry.get("time", number)), entry.get("name", "")
