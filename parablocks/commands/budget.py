"""Commands that work within a memory budget: their options, their plan, and a filter's run."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np

from parablocks.analysis import Grid
from parablocks.base import linux
from parablocks.bridge.vtk_step import VtkStep
from parablocks.comm import Box, Group, InputError
from parablocks.comm.memory import parse_size
from parablocks.commands.filter_job import FilterJob
from parablocks.commands.job import Job, reader_for
from parablocks.datamodel.sources import Resources
from parablocks.io import BlockFileReader, BlockVolumeReader, FileError
from parablocks.io.streaming import Plan, explain
from parablocks.io.vtk.output_files import remove_displaced
from parablocks.io.vtk.piece_writing import WRITER_BYTES, PieceFiles
from parablocks.io.vtk.reader import Reader
from parablocks.io.vtk.stored_grid import StoredGrid
from parablocks.io.vtk.streamed_source import StreamedSource
from parablocks.io.vtk.vtk_readers import capturing_vtk_output
from parablocks.operations.array_choice import ArrayChoice
from parablocks.operations.parameters import Parameter
from parablocks.worklets.threads import thread_count

STREAMED_FORMATS = (
    "Raw, NRRD, MetaImage, BOV, NumPy, HDF5 and netCDF files can be streamed, and block files of "
    "one grid with only point arrays or only cell arrays."
)


def add_budget_options(parser: argparse.ArgumentParser, default: str) -> None:
    add = parser.add_argument_group("volumes larger than memory").add_argument
    text = (
        "stream the volume through at most this much memory on each rank, such as 128M; Python "
        "and its libraries come on top of that (default: {})"
    )
    add("--memory", type=_size, metavar="SIZE", help=text.format(default))
    text = "print the plan for reading and splitting the volume, and then run it"
    add("--explain", action="store_true", help=text)
    text = "print the plan for -n ranks, without starting them or running it"
    add("--dry-run", action="store_true", help=text)
    text = "a folder for temporary files, which all ranks must see (default: the folder of OUT)"
    add("--scratch", type=Path, metavar="FOLDER", help=text)


class BudgetedJob(Job):
    """A job that goes through its volume as a plan says."""

    _grid: Grid

    def plan(self, group: Group, ranks: int, threads: int) -> tuple[Plan, dict[str, str]]:
        """Open the input, set ``_grid``, and plan for ``ranks`` with up to ``threads`` each.

        Returns the plan, and more lines for ``explain``. In a dry run ``group`` is one rank.
        """
        raise NotImplementedError

    def check_names(self) -> None:
        super().check_names()
        if not self._scratch.is_dir():
            raise FileError(f"There is no folder {self._scratch} for scratch files.")

    def dry_run(self) -> None:
        with Group(self._comm):
            self.check_names()
            plan, notes = self.plan(Group(), self._ranks, thread_count())
        self._say(explain(plan, notes))

    @property
    def _scratch(self) -> Path:
        return Path(self._options.scratch or self._options.output.parent)

    def _stored_grid(
        self, reader: Reader[object], step: int, names: Sequence[str] | None = None
    ) -> StoredGrid | None:
        """The input with the arrays ``names``, or all; ``None`` if it can only be read whole."""
        if isinstance(reader, BlockFileReader):
            return StoredGrid.of_block_file(reader.opened()[step])
        if not isinstance(reader, BlockVolumeReader):
            return None
        volume = reader.opened()
        self._warn(*volume.warnings)
        names = [name for name in volume.names if not names or name in names]
        stored = StoredGrid.of_volume(volume, names, step, self._scratch)
        if self._is_first and not self._options.dry_run:
            self._warn(*stored.warnings())
        return stored

    def _begin(self, group: Group) -> Plan:
        # Nodes may differ in their cores, but all ranks must arrive at the same plan.
        plan, notes = self.plan(group, group.size, group.allreduce(thread_count(), max))
        if self._options.explain:
            self._say(explain(plan, notes))
        if self._options.memory is not None:
            linux.return_freed_memory_at_once()
        self._bounds = _own_bounds(self._grid, plan, group.rank)
        return plan


class StreamedJob(FilterJob, BudgetedJob):
    """A filter's command with ``--memory``. It calls the filter directly, not through VTK.

    The filter's ``needs`` says what its driver will need, without reading values or communicating.
    Its ``analyse`` runs the driver, as ``execute`` has it do with a held source and held outputs.
    """

    def plan(self, group: Group, ranks: int, threads: int) -> tuple[Plan, dict[str, str]]:
        filter_, reader = self._filter, reader_for(self._members, self._options)
        self._choose_arrays(reader)
        step, self._time = self._step(reader)
        if not (stored := self._stored_grid(reader, step, self._options.arrays)):
            raise InputError(
                f"--memory does not apply: {self._members[0]} is read whole. {STREAMED_FORMATS}"
            )
        self._set_properties()
        for parameter in filter_.declared(Parameter):
            getattr(filter_, parameter.name)  # which checks it
        selected = filter_.declared(ArrayChoice)[0].resolve(
            filter_, Group(), VtkStep([stored.model])
        )
        stored.require_streamable(selected.name)
        self._tell_filters_choice()
        periodic = getattr(filter_, "Periodic", (False, False, False))
        blocks = getattr(filter_, "BlocksPerRank", 1)
        source = StreamedSource(group, stored, selected, self._scratch, periodic, blocks)
        self._streamed, self._grid = source, stored.grid
        sample_bytes = stored.feed.source.value_bytes
        resources = Resources(self._options.memory, ranks, threads, sample_bytes, WRITER_BYTES)
        notes = source.make_plan(filter_.needs(source, resources), resources)
        return source.plan, notes

    def work(self) -> list[str]:
        with self._stage("compute"), Group(self._comm) as group:
            self._begin(group)
            models = self._expected_outputs(self._streamed.stored.model)
            targets = self._targets(group, models, in_pieces=True)
            expected = [(path, models[port]) for port, path in targets.items()]
            remove_displaced(group, self._options.output, expected)
            files = PieceFiles(self._streamed, targets, models, self._time)
            with self._streamed.stored.feed, capturing_vtk_output():
                self._filter.analyse(self._streamed, files)
                for port in [port for port in targets if port not in files.lines]:
                    files.write(port, lambda: None)  # the filter has switched it off
            self._warn(*filter(None, [self._filter.GetLastWarning()]))
        return [files.lines[port] for port in targets]


def _own_bounds(grid: Grid, plan: Plan, rank: int) -> tuple[float, ...]:
    """The bounds of all that a rank reads, in VTK's order."""
    boxes = [plan.job(place).reads for place in plan.places(rank) if place]
    if not (boxes and (box := (boxes[0] | boxes[-1]) & Box.of(grid.shape)).size):
        return ()
    ends = zip(box.start, np.subtract(box.stop, 1), strict=True)
    corners = grid.points_at(np.array(list(product(*ends))))
    return tuple(np.ravel([corners.min(axis=0), corners.max(axis=0)], "F").tolist())


def _size(text: str) -> int:
    try:
        return parse_size(text, "it")
    except InputError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 128M or 2G") from None
