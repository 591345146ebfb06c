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
from parablocks.comm import Group
from parablocks.io.replacing import replacing
from parablocks.io.vtk.flow_map_writing import MapHeader

_NEAR = 1.9  # of its last step, by which a checkpoint may lie before the restarted run's first


class Restart(NamedTuple):
    """How a run goes on from what the folder holds."""

    number: int = 0  # of the run's first map
    last: MapHeader | None = None  # of the checkpoint or the map that is continued
    checkpoint: Path | None = None  # from which the particles go on; without one a new map begins
    stale: Sequence[Path] = ()  # an earlier run's files of later times
    has_other_seeds: bool = False  # whether the ``last`` map is on another grid


class MapFolder:
    def __init__(self, path: str) -> None:
        self.path = Path(path).absolute()
        self._made: set[Path] = set()

    def map_file(self, number: int) -> Path:
        return self.path / f"flow_map_{number:06}.vti"

    def checkpoint_file(self, header: MapHeader) -> Path:
        return self.path / "checkpoints" / f"map_{header.number:06}_step_{header.steps:06}.vti"

    def maps(self) -> list[Path]:
        return _matching(self.path, r"flow_map_\d+")

    def checkpoints(self) -> list[Path]:
        return _matching(self.path / "checkpoints", r"map_\d+_step_\d+")

    def make(self, group: Group, file: Path) -> Path:
        """Make the folder of ``file``, and return ``file``. Collective."""
        if file.parent not in self._made:
            with replacing(group) as pending:  # so that a run that fails leaves no new folder
                if group.rank == 0:
                    pending.make_folder(file.parent)
            self._made.add(file.parent)
        elif group.rank == 0:  # old checkpoints may be deleted, with their folder, during a run
            with blaming(file.parent, "made"):
                file.parent.mkdir(parents=True, exist_ok=True)
        return file

    def restart_at(self, group: Group, time: float, grid: Grid, exchanged: bool) -> Restart:
        """How a run would go on whose first step is at ``time``. Changes nothing. Collective."""
        own = [self._restart(time, grid, exchanged)] if group.rank == 0 else []
        return group.allreduce(own)[0]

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

    def _restart(self, time: float, grid: Grid, exchanged: bool) -> Restart:
        if not (self.maps() or self.checkpoints()):
            return Restart()
        from parablocks.io.vtk.flow_maps import read_map  # which needs VTK, as new maps do not

        maps, seeds_of = {}, {}
        for path in self.maps():
            maps[path], seeds_of[path], _ = read_map(path)
        later, usable = [], []
        for path in self.checkpoints():
            header, seeds, _ = read_map(path)
            is_near = time - header.end <= _NEAR * header.last_step
            if header.end > time + 1e-3 * header.last_step:
                later.append(path)
            elif is_near and header.exchanged == exchanged and _are_alike(seeds, grid):
                usable.append((header, path))
        if usable:
            header, path = max(usable)
            # The short map with which a run ended is only completed.
            stale = [p for p, h in maps.items() if h.number >= header.number and h != header]
            return Restart(header.number, header, path, stale + later)
        kept = {path: header for path, header in maps.items() if header.start < time - header.slack}
        stale = [path for path in maps if path not in kept] + later
        if not kept:
            return Restart(stale=stale)
        last, file = max((header, path) for path, header in kept.items())
        has_other_seeds = not _are_alike(seeds_of[file], grid)
        return Restart(last.number + 1, last, None, stale, has_other_seeds)


def _matching(folder: Path, stem: str) -> list[Path]:
    with blaming(folder):
        return sorted(path for path in folder.glob("*.vti") if re.fullmatch(stem, path.stem))


def _are_alike(a: Grid, b: Grid) -> bool:
    return a.shape == b.shape and np.allclose(a.bounds, b.bounds, 0, 1e-3 * a.finest)
