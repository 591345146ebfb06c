"""From the options of a picture to its cameras, its colours and its files."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from parablocks.base.files import blaming
from parablocks.comm import Group
from parablocks.datamodel.grid import Grid
from parablocks.io.replacing import replacing
from parablocks.io.streaming import Feed, Plan
from parablocks.render.casting.camera import FROM_A_CORNER, Camera
from parablocks.render.casting.caster import Lighting, RayCaster
from parablocks.render.casting.options import PictureOptions
from parablocks.render.casting.pictures import description_of, save_picture
from parablocks.render.casting.presets import preset
from parablocks.render.casting.transfer import Transfer

Pixels = NDArray[np.uint8]

_FRAME = "A frame of an orbit that Parablocks drew"


class VolumeScene:
    """A volume as the ``options`` show it. The rest is as for a ``RayCaster``. Collective."""

    def __init__(
        self,
        group: Group,
        feed: Feed,
        grid: Grid,
        options: PictureOptions,
        memory: int | None = None,
        spent: int = 0,
    ) -> None:
        self._group, self._feed, self._options = group, feed, options
        self._size = int(options.size[0]), int(options.size[1])
        self._preset = preset(os.fspath(options.preset))
        component, step = options.component, options.sample_distance
        self.caster = RayCaster(
            group, feed, grid, memory=memory, spent=spent, component=component, step=step
        )
        first, frames = _camera_for(grid, options), options.orbit or 1
        self._cameras = [first, *(first.turned(360 * n / frames) for n in range(1, frames))]

    @property
    def samples_values(self) -> bool:
        """Whether some values are read beforehand, to choose the transfer function."""
        has_opacities = self._options.opacity is not None or self._preset.opacities is not None
        return self._options.range is None or not has_opacities

    @cached_property
    def transfer(self) -> Transfer:
        """Collective the first time."""
        options = self._options
        ends = None if options.range is None else tuple(options.range)
        opacities = None if options.opacity is None else np.reshape(options.opacity, (-1, 2))
        return self.caster.transfer(self._preset, ends, opacities, options.unit_distance)

    def plan(self, ranks: int) -> Plan:
        """How the first picture would be read, if the budget will do for all. Not collective."""
        return self.caster.plans(self._cameras, self._size, ranks)[0]

    def pictures(self, plan: Plan) -> Iterator[Pixels | None]:
        """Each picture in turn, as ``RayCaster.render`` gives it. The feed must be open."""
        lighting, background = Lighting() if self._options.shade else None, self._options.background
        if plan.is_copied:
            self._feed.copy_to_scratch(self._group, plan.budget)
        draw = partial(self.caster.render, lighting=lighting, background=background)
        return (draw(camera, self.transfer, self._size) for camera in self._cameras)


def frame_paths(path: Path, orbit: int | None) -> list[Path]:
    """The file of each frame of an ``orbit``; without one, the ``path`` itself."""
    digits = max(len(str((orbit or 1) - 1)), 3)
    return [path.with_stem(f"{path.stem}_{n:0{digits}}") for n in range(orbit or 0)] or [path]


def save_frames(
    group: Group, path: Path, orbit: int | None, pictures: Iterable[Pixels | None]
) -> None:
    """Save each of ``pictures`` as it comes, under its one of the ``frame_paths``. Collective.

    The frames of an earlier, longer orbit are removed, since they would join the film.
    """
    paths = frame_paths(path, orbit)
    names = iter(paths)
    with replacing(group) as pending:
        for picture in pictures:
            save_picture(group, next(names), picture, _FRAME if orbit else "")
            del picture  # before the next is made
        if not orbit or group.rank:
            return
        pattern = re.compile(rf"{re.escape(path.stem)}_\d+{re.escape(path.suffix)}")
        with blaming(path.parent):
            for other in set(path.parent.iterdir()) - set(paths):
                is_frame = pattern.fullmatch(other.name) and other.is_file()
                if is_frame and description_of(other) == _FRAME:
                    pending.remove(other)


def _camera_for(grid: Grid, options: PictureOptions) -> Camera:
    position, focus, direction = (
        None if given is None else np.array(given, float)
        for given in (options.position, options.focal_point, options.direction)
    )
    if position is not None and focus is None and direction is None:
        focus = grid.at(np.full((1, 3), 0.5))[0]
    if position is not None and focus is not None:
        direction = focus - position
    fitted = Camera.looking_at(
        grid,
        FROM_A_CORNER if direction is None else direction.tolist(),
        options.view_up,
        view_angle=options.view_angle,
        parallel=options.parallel,
        aspect=options.size[0] / options.size[1],
        from_all_sides=bool(options.orbit),
    )
    arm = np.subtract(fitted.position, fitted.focal_point)
    if focus is None:
        focus = np.array(fitted.focal_point) if position is None else position - arm
    if position is None:
        position = focus + arm
    half = math.atan(math.tan(math.radians(options.view_angle) / 2) / options.zoom)
    scale = fitted.parallel_scale and fitted.parallel_scale / options.zoom
    return Camera(position.tolist(), focus.tolist(), options.view_up, 2 * math.degrees(half), scale)
