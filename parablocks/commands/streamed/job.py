"""What the streamed filters share: the volume, the plan, and writing piece by piece."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from parablocks.bridge.pipeline.parameters import Parameter
from parablocks.comm import Group, InputError
from parablocks.commands.budget import STREAMED_FORMATS, Budgeted, own_bounds
from parablocks.commands.filter_job import FilterJob
from parablocks.commands.job import reader_for
from parablocks.commands.output_files import remove_displaced
from parablocks.datamodel.fields import has_number
from parablocks.io.streaming import CacheBlock, Feed, Plan, cache_blocks
from parablocks.io.vtk.piece_writing import write_pieces
from parablocks.io.vtk.vtk_readers import capturing_vtk_output

WRITING_BYTES = 2**18  # that a writer takes beside the piece
LARGEST_WORKSPACE = 2**28  # larger pieces would gain nothing


class StreamedJob(FilterJob, Budgeted):
    """The filter itself is not run. It holds the settings, and makes the outputs' arrays."""

    def plan_for(self, ranks: int, threads: int) -> tuple[Plan, list[str]]:
        """``plan``, once the volume is open."""
        raise NotImplementedError

    def stream(self, group: Group, plan: Plan, targets: dict[int, Path]) -> dict[int, str]:
        """Write the ports that have ``targets``, and return a line on each."""
        raise NotImplementedError

    def plan(self, ranks: int, threads: int) -> tuple[Plan, list[str]]:
        reader = reader_for(self._members, self._options)
        times = reader.times(reader.opened())
        self._choose_arrays(reader)
        step = self._step(max(len(times), 1))
        if not (volume := self._tiled(reader, step, self._options.arrays or ())):
            raise InputError(
                f"--memory does not apply: {self._members[0]} is read whole. {STREAMED_FORMATS}"
            )
        self._volume, self._time = volume, times[step] if times else None
        self._set_properties()
        for parameter in self._filter.declared(Parameter):
            getattr(self._filter, parameter.name)  # which checks it
        self._chosen, self._name = self._volume.choose(self._filter)
        self._tell_choice(self._filter)
        return self.plan_for(ranks, threads)

    def work(self) -> list[str]:
        with self._stage("compute"), Group(self._comm) as group:
            plan = self._begin(group)
            outputs = self._expected_outputs(self._volume.model)
            targets = self._targets(group, outputs, in_pieces=True)
            remove_displaced(group, self._options.output, targets, outputs)
            self._bounds = own_bounds(self._volume.grid, plan, group.rank)
            with self._volume.feed, capturing_vtk_output():
                lines = self.stream(group, plan, targets)
            self._warn(*filter(None, [self._filter.GetLastWarning()]))
        return [lines[port] for port in targets]

    def _blocks(self, group: Group, feed: Feed, plan: Plan) -> Iterator[CacheBlock]:
        """Those of one pass. At its end, an array that is all NaN is refused, as in memory."""
        number = np.array([np.nan])
        for block in cache_blocks(group, feed, plan):
            planes = block.cut(block.core).arrays[self._name] if block.core.size else ()
            if np.isnan(number[0]) and any(map(has_number, planes)):
                number[0] = 0
            yield block
        self._chosen.require_numbers(group, [number])

    def _rounds(
        self, group: Group, feed: Feed, plan: Plan, pieces_of: Callable[[CacheBlock], Iterable[Any]]
    ) -> Iterator[Any]:
        """The pieces that each block makes, with ``None`` while other ranks still have some."""
        for block in self._blocks(group, feed, plan):
            yield from group.in_step(pieces_of(block))

    def _new(self, kind: type[Any]) -> Any:
        """An output with the input's field data, which VTK hands on."""
        data = kind()
        data.GetFieldData().PassData(self._volume.model.GetFieldData())
        return data

    def _write(self, group: Group, path: Path, rounds: Iterable[Any], empty: Any) -> str:
        whole = self._volume.points if empty.IsA(self._volume.model.GetClassName()) else None
        return f"{path}: {write_pieces(group, path, rounds, empty, whole, self._time):,} cells"
