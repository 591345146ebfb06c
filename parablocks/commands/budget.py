"""What the commands that work within a memory budget share."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from parablocks.analysis import Grid
from parablocks.base import linux
from parablocks.bridge import datasets
from parablocks.comm import Box, Group, InputError
from parablocks.comm.memory import parse_size
from parablocks.commands.job import Job
from parablocks.io import BlockFileReader, BlockVolumeReader, FileError
from parablocks.io.streaming import Plan, explain
from parablocks.io.vtk.reader import Reader
from parablocks.io.vtk.tiled import TiledGrid
from parablocks.worklets.threads import thread_count

STREAMED_FORMATS = (
    "Raw, NRRD, MetaImage, BOV, NumPy, HDF5 and netCDF files can be streamed, and block files of "
    "one grid with only point arrays or only cell arrays."
)


def add_budget_options(parser: argparse.ArgumentParser, default: str) -> None:
    add = parser.add_argument_group("volumes larger than memory").add_argument
    text = (
        f"the most that each rank may take beside Python itself, such as 128M (default: {default})"
    )
    add("--memory", type=_size, metavar="SIZE", help=text)
    add("--explain", action="store_true", help="say how the volume is read and split, and why")
    add("--dry-run", action="store_true", help="say that, and do no more; no ranks are started")
    text = "a folder for temporary files that all ranks share (default: that of OUT)"
    add("--scratch", type=Path, metavar="FOLDER", help=text)


class Budgeted(Job):
    """A job that goes through its volume as a plan says."""

    def plan(self, ranks: int, threads: int) -> tuple[Plan, list[str]]:
        """Open the input, and plan for ranks that have up to ``threads`` each. Not collective.

        It also gives lines on what else the job reads.
        """
        raise NotImplementedError

    def check_names(self) -> None:
        super().check_names()
        if not self._scratch.is_dir():
            raise FileError(f"There is no folder {self._scratch} for scratch files.")

    def dry_run(self) -> None:
        with Group(self._comm):
            self.check_names()
            ranks = self._options.ranks if self._comm is None else self._comm.size
            plan, notes = self.plan(ranks, thread_count())
        self._say(explain(plan), *notes)

    @property
    def _scratch(self) -> Path:
        return Path(self._options.scratch or self._options.output.parent)

    def _tiled(self, reader: Reader[Any], step: int, names: Sequence[str] = ()) -> TiledGrid | None:
        """The input with the arrays ``names``, or all; ``None`` if it can only be read whole."""
        opened = reader.opened()
        if isinstance(reader, BlockVolumeReader):
            self._warn(*opened.warnings)
            names = [name for name in opened.names if name in (names or opened.names)]
            grid = TiledGrid.of_volume(opened, names, step, self._scratch)
            if self._is_first and not self._options.dry_run:
                self._warn(*grid.warnings())
            return grid
        return (
            TiledGrid.of_block_file(opened[step]) if isinstance(reader, BlockFileReader) else None
        )

    def _begin(self, group: Group) -> Plan:
        # Nodes may differ in their cores, but all ranks must arrive at the same plan.
        plan, notes = self.plan(group.size, group.allreduce(thread_count(), max))
        if self._options.explain:
            self._say(explain(plan), *notes)
        if self._options.memory is not None:
            linux.return_freed_memory_at_once()
        return plan


def own_bounds(grid: Grid, plan: Plan, rank: int) -> tuple[float, ...]:
    """Those of a rank's jobs, as VTK has them."""
    boxes = [plan.job(place).reads for place in plan.places(rank) if place]
    if not (boxes and (box := (boxes[0] | boxes[-1]) & Box.of(grid.shape)).size):
        return datasets.bounds_of([])
    ends = zip(box.start, np.subtract(box.stop, 1), strict=True)
    corners = grid.points_at(np.array(list(product(*ends))))
    return tuple(np.ravel([corners.min(axis=0), corners.max(axis=0)], "F").tolist())


def _size(text: str) -> int:
    try:
        return parse_size(text, "it")
    except InputError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 128M or 2G") from None
