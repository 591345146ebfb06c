"""``parablocks render``."""

from __future__ import annotations

import argparse
import math
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataSet

from parablocks.analysis import Grid
from parablocks.base.files import blaming, size_of
from parablocks.bridge import datasets
from parablocks.bridge.incoming import from_vtk
from parablocks.bridge.pipeline.array_choice import ArrayRequest, choose_array
from parablocks.comm import Group, InputError, TooLargeError
from parablocks.comm.memory import format_size, free_memory
from parablocks.commands.arguments import count
from parablocks.commands.budget import STREAMED_FORMATS, BudgetedJob
from parablocks.commands.job import reader_for
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.samples import samples_of
from parablocks.io import BlockVolumeReader
from parablocks.io.replacing import replacing
from parablocks.io.streaming import Feed, Plan
from parablocks.render.casting import Camera, Lighting, RayCaster, preset, save_picture
from parablocks.render.casting.camera import FROM_A_CORNER
from parablocks.render.casting.caster import DEFAULT_SIZE
from parablocks.render.casting.pictures import FORMATS, description_of
from parablocks.render.casting.presets import DEFAULT_PRESET

_BACKGROUND = (0.09, 0.1, 0.13)
_FRAME = "A frame of an orbit that Parablocks drew"


def _add(group: argparse._ArgumentGroup, name: str, values: str, text: str, **how: Any) -> None:
    """Add an option that takes a number for each word of ``values``, unless ``how`` differs."""
    if len(names := values.split()) > 1:
        how = {"type": _number, "nargs": len(names), "metavar": tuple(names)} | how
    elif names:
        how = {"type": _number, "metavar": values} | how
    group.add_argument(name, help=text, **how)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = partial(_add, parser.add_argument_group("what is drawn"))
    add("--scalars", "ARRAY", "the array (default: the active or the first scalar)", type=str)
    add("--component", "N", "of a vector, from 0 (default: its magnitude)", type=int)
    text = "a colour map of ParaView's, or a .json file that it exported (default: %(default)s)"
    add("--preset", "NAME", text, type=str, default=DEFAULT_PRESET)
    add("--range", "LOW HIGH", "the values at the map's ends (default: those of nearly all data)")
    text = "pairs of a value and its opacity (default: the commonest values are transparent)"
    add("--opacity", "N", text, nargs="+")
    text = "the thickness that has those opacities (default: a cell's diagonal)"
    add("--unit-distance", "N", text)
    add("--sample-distance", "N", "between the samples of a ray (default: half a cell or less)")
    text = "light the volume by its gradient (default: on)"
    add("--shade", "", text, action=argparse.BooleanOptionalAction, default=True)
    add("--background", "R G B", "from 0 to 1 (default: a dark grey)", default=_BACKGROUND)

    add = partial(_add, parser.add_argument_group("the camera"))
    text = "in pixels (default: {} {})".format(*DEFAULT_SIZE)
    add("--size", "WIDTH HEIGHT", text, type=count, default=DEFAULT_SIZE)
    add("--direction", "X Y Z", "the way it looks at all of the volume (default: from a corner)")
    add("--position", "X Y Z", "where it is instead, which may be within the volume")
    add("--focal-point", "X Y Z", "what it looks at (default: the centre)")
    add("--view-up", "X Y Z", "(default: 0 0 1)", default=(0, 0, 1))
    add("--view-angle", "DEGREES", "from top to bottom (default: 30)", default=30)
    add("--parallel", "", "project in parallel, not in perspective", action="store_true")
    add("--zoom", "N", "magnify so many times", default=1)
    text = "take so many pictures on a circle round the focal point, as OUT_000.png and so on"
    add("--orbit", "FRAMES", text, type=count)


class RenderJob(BudgetedJob):
    def check_names(self) -> None:
        super().check_names()
        options = self._options
        if options.output.suffix.lower() not in FORMATS:
            raise InputError(f"{options.output} must end in one of {', '.join(FORMATS)}.")
        if len(options.opacity or ()) % 2:
            raise InputError(
                "--opacity takes pairs of a value and its opacity, but one is left over."
            )
        if options.range and options.range[0] >= options.range[1]:
            raise InputError(f"--range is {options.range}, and must go from low to high.")
        if options.zoom <= 0:
            raise InputError(f"--zoom is {options.zoom:g} and must be above 0.")
        if options.direction and options.position and options.focal_point:
            raise InputError("Give only two of --direction, --position and --focal-point.")
        self._preset = preset(options.preset)
        self._check_targets(self._paths())

    def files_read(self) -> list[Path]:
        return [*super().files_read(), Path(self._options.preset)]  # which may be a .json file

    def plan(self, group: Group, ranks: int, threads: int) -> tuple[Plan, dict[str, str]]:
        options = self._options
        self._feed, self._grid, held = self._opened()
        memory = options.memory
        if memory is None and group.size < ranks:  # a dry run
            memory = free_memory() // (2 * ranks)
        self._caster = RayCaster(
            group,
            self._feed,
            self._grid,
            memory=memory,
            spent=held,
            component=options.component,
            step=options.sample_distance,
        )
        first, frames = self._camera(), options.orbit or 1
        self._cameras = [first, *(first.turned(360 * n / frames) for n in range(1, frames))]
        notes = {}
        if not (options.range and (options.opacity or self._preset.opacities is not None)):
            share = self._caster.sampled_share()
            notes["Before that"] = f"{share:.0%} of it is read for the transfer function"
        if frames > 1:
            notes["After that"] = "each of the other pictures has a plan of its own"
        return self._caster.plans(self._cameras, options.size, ranks)[0], notes

    def work(self) -> list[str]:
        options, paths = self._options, self._paths()
        with self._stage("compute"), Group(self._comm) as group:
            plan = self._begin(group)
            with self._feed:
                if plan.is_copied:
                    self._feed.copy_to_scratch(group, plan.budget)
                opacities = options.opacity and np.reshape(options.opacity, (-1, 2))
                transfer = self._caster.transfer(
                    self._preset, options.range, opacities, options.unit_distance
                )
                lighting, background = Lighting() if options.shade else None, options.background
                draw = partial(self._caster.render, lighting=lighting, background=background)
                for camera, path in zip(self._cameras, paths, strict=True):
                    image = draw(camera, transfer, options.size)
                    save_picture(group, path, image, _FRAME if options.orbit else "")
                    del image
            if options.orbit:
                self._remove_other_frames(group, paths)
        low, high = np.array(transfer.colors)[[0, -1], 0]
        where = f"{paths[0]} to {paths[-1].name}" if len(paths) > 1 else paths[0]
        [name], (width, height) = self._feed.kinds, options.size
        return [f"{where}: {width} x {height} pixels of '{name}' from {low:.6g} to {high:.6g}"]

    def _paths(self) -> list[Path]:
        out, frames = self._options.output, self._options.orbit
        digits = max(len(str((frames or 1) - 1)), 3)
        return [out.with_stem(f"{out.stem}_{n:0{digits}}") for n in range(frames or 0)] or [out]

    def _remove_other_frames(self, group: Group, paths: list[Path]) -> None:
        """Remove the frames of an earlier, longer orbit, which would join the film. Collective."""
        out = self._options.output
        pattern = re.compile(rf"{re.escape(out.stem)}_\d+{re.escape(out.suffix)}")
        with replacing(group) as pending, blaming(out.parent):
            others = set(out.parent.iterdir()) - set(paths) if self._is_first else set()
            for path in others:
                is_frame = pattern.fullmatch(path.name) and path.is_file()
                if is_frame and description_of(path) == _FRAME:
                    pending.remove(path)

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
        chosen = choose_array(Group(), grids, ArrayRequest(self._options.scalars or ""))
        if not self._options.scalars:
            self._tell_choice(chosen, "scalars")
        return chosen

    def _require_room(self, size: int) -> None:
        if self._options.memory is not None and size > self._options.memory:
            raise TooLargeError(
                f"{self._members[0]} is read whole, which takes at least {format_size(size)} and "
                f"so more than the budget. {STREAMED_FORMATS}"
            )

    def _camera(self) -> Camera:
        options = self._options
        position, focus, direction = options.position, options.focal_point, options.direction
        if position and not (focus or direction):
            focus = self._grid.at(np.full((1, 3), 0.5))[0]
        if position and focus is not None:
            direction = np.subtract(focus, position)
        fitted = Camera.looking_at(
            self._grid,
            FROM_A_CORNER if direction is None else direction,
            options.view_up,
            view_angle=options.view_angle,
            parallel=options.parallel,
            aspect=options.size[0] / options.size[1],
            from_all_sides=bool(options.orbit),
        )
        arm = np.subtract(fitted.position, fitted.focal_point)
        if focus is None:
            focus = position - arm if position else fitted.focal_point
        half = math.atan(math.tan(math.radians(options.view_angle) / 2) / options.zoom)
        scale = fitted.parallel_scale and fitted.parallel_scale / options.zoom
        position = position or focus + arm
        return Camera(position, focus, options.view_up, 2 * math.degrees(half), scale)


def _number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    raise argparse.ArgumentTypeError(f"'{text}' is not a finite number")
