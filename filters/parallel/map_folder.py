"""The folder of a run's flow maps and checkpoints, and where a restarted run takes it up."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from parablocks.analysis import Grid
from parablocks.base.files import blaming
from parablocks.comm import Box, Group
from parablocks.io.replacing import replacing
from parablocks.io.vtk.flow_maps import Header, read_map

_NEAR = 1.9  # of its last step, by which a checkpoint may lie before the restarted run's first
_NONE = Box.of((0, 0, 0))


class Outset(NamedTuple):
    """Map ``number`` goes on from a ``checkpoint``, or else begins where the ``last`` map ends.

    ``last`` is the header of that checkpoint or map; there is none if nothing is to be continued.
    ``stale`` are an earlier run's files of later times.
    """

    number: int = 0
    last: Header | None = None
    checkpoint: Path | None = None
    stale: Sequence[Path] = ()
    has_other_seeds: bool = False


class Folder:
    def __init__(self, path: str) -> None:
        self.path = Path(path).absolute()
        self._made: set[Path] = set()

    def map_file(self, number: int) -> Path:
        return self.path / f"flow_map_{number:06}.vti"

    def checkpoint_file(self, header: Header) -> Path:
        return self.path / "checkpoints" / f"map_{header.number:06}_step_{header.steps:06}.vti"

    def maps(self) -> list[Path]:
        return _matching(self.path, r"flow_map_\d+")

    def checkpoints(self) -> list[Path]:
        return _matching(self.path / "checkpoints", r"map_\d+_step_\d+")

    def make(self, group: Group, file: Path) -> Path:
        """``file``, once its folder is there. Collective."""
        if file.parent not in self._made:
            with replacing(group) as pending:  # so that a run that fails leaves no new folder
                if group.rank == 0:
                    pending.make_folder(file.parent)
            self._made.add(file.parent)
        elif group.rank == 0:  # old checkpoints may be deleted, with their folder, during a run
            with blaming(file.parent, "made"):
                file.parent.mkdir(parents=True, exist_ok=True)
        return file

    def open_at(self, group: Group, time: float, grid: Grid, exchanged: bool) -> Outset:
        """How a run would go on whose first step is at ``time``. Changes nothing. Collective."""
        [outset] = group.allreduce([self._outset(time, grid, exchanged)] if group.rank == 0 else [])
        return outset

    def set_aside(self, group: Group, files: Sequence[Path] | None = None) -> Path:
        """Move ``files``, or else all, to a new folder within this one. Collective."""
        chosen = []
        with replacing(group) as pending:
            if group.rank == 0:
                names = (self.path / f"superseded_{n}" for n in itertools.count(1))
                aside = next(name for name in names if not name.exists())
                pending.make_folder(aside)
                for file in self.maps() + self.checkpoints() if files is None else files:
                    pending.move(file, aside / file.name)
                chosen.append(aside)
        return Path(*group.allreduce(chosen))

    def _outset(self, time: float, grid: Grid, exchanged: bool) -> Outset:
        maps = {path: read_map(path, _NONE)[0] for path in self.maps()}
        checkpoints = {path: read_map(path, _NONE)[:2] for path in self.checkpoints()}
        later = [p for p, (h, _) in checkpoints.items() if h.end > time + 1e-3 * h.last_step]
        usable = [
            (header, path)
            for path, (header, own) in checkpoints.items()
            if path not in later and time - header.end <= _NEAR * header.last_step
            if header.exchanged == exchanged and _are_alike(own, grid)
        ]
        if usable:
            header, path = max(usable)
            # The short map with which a run ended is only completed.
            stale = [p for p, h in maps.items() if h.number >= header.number and h != header]
            return Outset(header.number, header, path, stale + later)
        kept = [header for header in maps.values() if header.start < time - header.slack]
        stale = [path for path, header in maps.items() if header not in kept]
        if not kept:
            return Outset(stale=stale + later)
        last, file = max((header, path) for path, header in maps.items() if header in kept)
        has_other_seeds = not _are_alike(read_map(file, _NONE)[1], grid)
        return Outset(last.number + 1, last, None, stale + later, has_other_seeds)


def _matching(folder: Path, stem: str) -> list[Path]:
    with blaming(folder):
        return sorted(path for path in folder.glob("*.vti") if re.fullmatch(stem, path.stem))


def _are_alike(a: Grid, b: Grid) -> bool:
    return a.shape == b.shape and np.allclose(a.bounds, b.bounds, 0, 1e-3 * a.finest)
