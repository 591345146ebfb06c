"""``parablocks render``."""

from __future__ import annotations

import argparse
import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataSet

from parablocks.analysis import Grid
from parablocks.base.files import size_of
from parablocks.bridge import datasets
from parablocks.bridge.incoming import from_vtk
from parablocks.bridge.vtk_step import VtkStep
from parablocks.comm import Group, TooLargeError
from parablocks.comm.memory import format_size, free_memory
from parablocks.commands.arguments import count
from parablocks.commands.budget import STREAMED_FORMATS, BudgetedJob
from parablocks.commands.job import reader_for
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.samples import samples_of
from parablocks.io import BlockVolumeReader
from parablocks.io.streaming import Feed, Plan
from parablocks.operations.array_choice import ArrayRequest, choose_array
from parablocks.render.casting import preset
from parablocks.render.casting.options import PictureOption, PictureOptions, declared_options
from parablocks.render.casting.pictures import format_of
from parablocks.render.casting.scene import VolumeScene, frame_paths, save_frames


def add_options(parser: argparse.ArgumentParser) -> None:
    drawn, camera = map(parser.add_argument_group, ("what is drawn", "the camera"))
    for name, default, option in declared_options():
        add = (camera if option.is_of_camera else drawn).add_argument
        text = option.help if default is None else f"{option.help} Default: {_shown(default)}."
        add(_spelled(name), default=default, help=text, **_taking(option))


class RenderJob(BudgetedJob):
    def check_names(self) -> None:
        super().check_names()
        options = self._options
        format_of(options.output)
        self._picture = PictureOptions(**{n: getattr(options, n) for n, *_ in declared_options()})
        self._picture.check(_spelled)
        preset(options.preset)
        self._check_targets(frame_paths(options.output, options.orbit))

    def files_read(self) -> list[Path]:
        return [*super().files_read(), Path(self._options.preset)]  # which may be a .json file

    def plan(self, group: Group, ranks: int, threads: int) -> tuple[Plan, dict[str, str]]:
        self._feed, self._grid, held = self._opened()
        memory = self._options.memory
        if memory is None and group.size < ranks:  # a dry run
            memory = free_memory() // (2 * ranks)
        self._scene = VolumeScene(group, self._feed, self._grid, self._picture, memory, held)
        notes = {}
        if self._scene.samples_values:
            share = self._scene.caster.sampled_share()
            notes["Before that"] = f"{share:.0%} of it is read for the transfer function"
        if (self._picture.orbit or 1) > 1:
            notes["After that"] = "each of the other pictures has a plan of its own"
        return self._scene.plan(ranks), notes

    def work(self) -> list[str]:
        out, orbit = self._options.output, self._picture.orbit
        with self._stage("compute"), Group(self._comm) as group:
            plan = self._begin(group)
            with self._feed:
                save_frames(group, out, orbit, self._scene.pictures(plan))
        low, high = np.array(self._scene.transfer.colors)[[0, -1], 0]
        paths = frame_paths(out, orbit)
        where = f"{paths[0]} to {paths[-1].name}" if len(paths) > 1 else paths[0]
        [name], (width, height) = self._feed.kinds, self._picture.size
        return [f"{where}: {width} x {height} pixels of '{name}' from {low:.6g} to {high:.6g}"]

    def _opened(self) -> tuple[Feed, Grid, int]:
        """The array, its grid, and the bytes that are held of it already."""
        reader = reader_for(self._members, self._options)
        if isinstance(reader, BlockVolumeReader):
            reader.SetExactIntegers(0)  # a picture needs only floats, with NaN for what is missing
        step, time = self._step(reader)
        if stored := self._stored_grid(reader, step):
            chosen = self._scalars([stored.model])
            stored.require_streamable(chosen.name)
            return stored.feed.part([chosen.name]), stored.grid, 0

        self._require_room(size_of(self._members[min(step, len(self._members) - 1)]))
        self._update(reader, time, is_alone=True)
        grids = datasets.populated(Group(), reader.GetOutput())
        chosen = self._scalars(grids)
        self._require_room(held := 1024 * reader.GetOutput().GetActualMemorySize())
        samples = samples_of(from_vtk(Group(), grids, [chosen.name]), chosen)
        self._reader = reader  # whose arrays these are
        return Feed.of_arrays({chosen.name: samples.whole()}), samples.grid, held

    def _scalars(self, grids: list[vtkDataSet]) -> SelectedArray:
        chosen = choose_array(Group(), VtkStep(grids), ArrayRequest(self._options.scalars or ""))
        if not self._options.scalars:
            self._tell_choice(chosen, "scalars")
        return chosen

    def _require_room(self, size: int) -> None:
        if self._options.memory is not None and size > self._options.memory:
            raise TooLargeError(
                f"{self._members[0]} is read whole, which takes at least {format_size(size)} and "
                f"so more than the budget. {STREAMED_FORMATS}"
            )


def _spelled(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _taking(option: PictureOption) -> dict[str, Any]:
    """The keywords of ``add_argument`` for the values of ``option``."""
    if not option.words:
        return {"action": argparse.BooleanOptionalAction}
    parse = {float: _number, int: count if option.least else int}.get(option.kind, str)
    if len(option.words) == 1:
        return {"type": parse, "metavar": option.values}
    nargs = "+" if option.repeats else len(option.words)
    return {"type": parse, "metavar": tuple(option.words), "nargs": nargs}


def _shown(default: object) -> str:
    if isinstance(default, bool):
        return "on" if default else "off"
    return " ".join(map(str, default)) if isinstance(default, tuple) else str(default)


def _number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    raise argparse.ArgumentTypeError(f"'{text}' is not a finite number")
