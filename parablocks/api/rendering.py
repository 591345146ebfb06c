"""One call of ``render``."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from parablocks import perf
from parablocks.api.gridded import open_gridded
from parablocks.api.gridded_data import DataNeeds, GriddedData
from parablocks.api.gridded_input import GriddedInput
from parablocks.api.input_files import files_behind
from parablocks.api.keywords import Arguments
from parablocks.api.needing_vtk import needing_vtk
from parablocks.api.opening import kind_of, require_path
from parablocks.api.picture import Picture
from parablocks.api.progress_bar import showing_bar
from parablocks.api.volume_data import VolumeData
from parablocks.base.errors import ParablocksWarning
from parablocks.comm import Group, InputError
from parablocks.comm.memory import parse_size, require_memory
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.samples import samples_of
from parablocks.io.replacing import replacing
from parablocks.io.streaming import Feed
from parablocks.io.targets import InputFiles, require_writable
from parablocks.operations.array_choice import ArrayRequest, choose_array
from parablocks.operations.inputs import InputStep
from parablocks.render.casting.options import PictureOptions, declared_options
from parablocks.render.casting.pictures import format_of
from parablocks.render.casting.scene import VolumeScene, frame_paths, save_frames


class _DrawnArray(NamedTuple):
    """The array to draw, where its samples lie, and what was doubtful about it."""

    feed: Feed
    grid: Grid
    warnings: list[str]


def cast_rays(values: Mapping[str, Any]) -> Picture:
    """Run ``render`` with the ``values`` of its arguments. Collective."""
    arguments = Arguments(values)
    options = PictureOptions(**{name: values[name] for name, *_ in declared_options()})
    group = Group(arguments.comm)
    bar = showing_bar("render", values["progress"] if group.rank == 0 else False)
    with bar, perf.phase("render", analysis=True), group:
        options.check()
        path = None if values["path"] is None else require_path(values["path"])
        memory = None if values["memory"] is None else parse_size(str(values["memory"]), "memory")
        if not group.same((repr(astuple(options)), path, memory, kind_of(arguments.data))):
            raise InputError("The arguments of render differ between the ranks. Give all the same.")
        inputs = InputFiles(lambda: [*files_behind(arguments.data), options.preset])
        for target in frame_paths(path, options.orbit) if path and group.rank == 0 else ():
            format_of(target)
            inputs.protect(require_writable(target))

        volume = _volume_in(group, arguments, options, path.parent if path else Path())
        scene = VolumeScene(group, volume.feed, volume.grid, options, memory)
        frames = _frames_of(group, scene, volume.feed, options)
        if path:
            with replacing(group, inputs):
                save_frames(group, path, options.orbit, [None if group.rank else f for f in frames])
    for text in volume.warnings if group.rank == 0 else ():
        warnings.warn(text, ParablocksWarning, stacklevel=3)
    return Picture(np.stack(frames) if options.orbit else frames[0])


def _frames_of(group: Group, scene: VolumeScene, feed: Feed, options: PictureOptions) -> list[Any]:
    """The colours of each picture, on every rank. Collective."""
    plan, count, frames = scene.plan(group.size), options.orbit or 1, []
    size = 6 * count * int(options.size[0]) * int(options.size[1])
    require_memory(group, size, "The pictures", "Lower size or orbit.")
    with feed:
        for number, picture in enumerate(scene.pictures(plan), 1):
            frames += group.allreduce([] if picture is None else [picture[..., :3].copy()])
            perf.progress.report(number / count)
    return frames


def _volume_in(
    group: Group, arguments: Arguments, options: PictureOptions, scratch: Path
) -> _DrawnArray:
    """A volume on disk is streamed. Of any other data, every rank gets the whole. Collective."""
    name = options.scalars or ""
    request = ArrayRequest(name, parameter="scalars")
    needs = DataNeeds(has_time=arguments.step is not None, name=name)
    data = open_gridded(group, arguments.data, arguments.about_data, needs)
    if data is None:
        return _held(group, _vtk_step(group, arguments), request, None)
    step = GriddedInput(data, arguments.step).current()
    if isinstance(data, VolumeData):
        chosen = choose_array(group, step, request)
        if streamed := data.streamed(step.number, chosen.name, scratch):
            return _DrawnArray(*streamed, list(data.warnings))
    return _held(group, step, request, data)


def _held(
    group: Group, step: InputStep, request: ArrayRequest, data: GriddedData | None
) -> _DrawnArray:
    chosen = choose_array(group, step, request)
    samples = samples_of(step.dataset(group, chosen), chosen)
    feed = Feed.of_arrays({chosen.name: samples.whole()})
    return _DrawnArray(feed, samples.grid, list(data.warnings) if data else [])


def _vtk_step(group: Group, arguments: Arguments) -> InputStep:
    with needing_vtk(f"{kind_of(arguments.data)} is in no format of volumes, and needs VTK."):
        from parablocks.api.vtk_data import dataset_in
    from parablocks.bridge import datasets
    from parablocks.bridge.vtk_step import VtkStep

    data = dataset_in(arguments)
    return VtkStep(datasets.populated(group, data), data)
