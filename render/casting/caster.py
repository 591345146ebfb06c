"""The driver: each rank casts its rays through its cache blocks, and radix-k joins the pictures."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.base.types import Floats
from parablocks.comm import Box, Group, InputError
from parablocks.comm.memory import free_share
from parablocks.comm.schedule import Radices
from parablocks.datamodel.grid import Grid
from parablocks.io.streaming import Demand, Feed, Plan, cache_blocks, make_plan
from parablocks.io.streaming.planner import smallest_budget, too_small
from parablocks.render.casting import marching, rays, survey, voxels
from parablocks.render.casting.camera import Camera
from parablocks.render.casting.presets import DEFAULT_PRESET, Preset, preset
from parablocks.render.casting.rays import SIDE, View
from parablocks.render.casting.transfer import Table, Transfer
from parablocks.render.casting.voxels import Voxels
from parablocks.render.compositor import composite_in
from parablocks.worklets.lanes import PACK
from parablocks.worklets.threads import for_each

Size = tuple[int, int]

DEFAULT_SIZE = (768, 768)

_MOST_FOR_BLOCKS = 2**33  # with more, a block could have more values than int32 can count
_FEWEST_STEPS = 640  # along the diagonal by default; with fewer, the layers of samples show
_MOST_STEPS = 2**23  # along a ray: they are counted in float32
_BAND_PIXELS = 2**14  # that are composited at once, at least
_BAND_COPIES = 6
_TABLES_BYTES = 2**20


@dataclass(frozen=True)
class Lighting:
    """A headlight. The shares are those of ``vtkVolumeProperty``, with a specular power of 16."""

    ambient: float = 0.3
    diffuse: float = 0.7
    specular: float = 0.2

    def __post_init__(self) -> None:
        if not all(0 <= share < math.inf for share in vars(self).values()):
            raise InputError(f"No share of the light may be below 0, but it is {self}.")


class RayCaster:
    """Takes pictures of the one array of ``feed``, whose samples lie on ``grid``. Collective.

    No rank takes more than ``memory`` bytes, of which the caller has ``spent`` some; by default,
    than half of its share of what is free.
    A vector is shown by its ``component``, or else by its magnitude. Samples are ``step`` apart, by
    default half the shortest side of a mean cell, or less in a small grid.
    NaN and infinities are transparent.
    """

    def __init__(
        self,
        group: Group,
        feed: Feed,
        grid: Grid,
        *,
        memory: int | None = None,
        spent: int = 0,
        component: int | None = None,
        step: float | None = None,
    ) -> None:
        _require_volume(feed, grid, component)
        self._group, self._feed, self._grid, self._component = group, feed, grid, component
        self.memory = free_share(group) // 2 if memory is None else memory
        sides = np.linalg.norm(grid.basis * rays.units(grid), axis=0)
        length = math.hypot(*sides * np.subtract(grid.shape[::-1], 1))
        self.cell_diagonal = math.hypot(*sides)
        usual = min(max(sides.min(), length / sum(grid.shape)) / 2, length / _FEWEST_STEPS)
        self.step = float(usual if step is None else step)
        if not 3 * length / _MOST_STEPS < self.step < math.inf:
            raise InputError(
                f"The distance between samples is {self.step:g}, and must be above "
                f"{3 * length / _MOST_STEPS:g} in this volume."
            )
        self._spent, self._length = spent, length
        self._kept: tuple[object, list[Voxels]] = None, []

    def transfer(
        self,
        colors: Preset | None = None,
        value_range: Sequence[float] | None = None,
        opacities: Floats | None = None,
        unit_distance: float | None = None,
    ) -> Transfer:
        """A preset over ``value_range``. What is not given is made to suit a survey of the data."""
        colors = colors or preset(DEFAULT_PRESET)
        found = cache(lambda: survey.survey(self._group, self._feed, self._room, self._component))
        low, high = value_range or survey.telling_range(found())

        def stretched(rows: Floats) -> Floats:
            return np.column_stack([np.linspace(low, high, len(rows)), rows[:, 1:]])

        if opacities is None and colors.opacities is not None:
            opacities = stretched(colors.opacities)
        elif opacities is None:
            crossing = self._length / math.sqrt(3) / self.cell_diagonal
            opacities = survey.telling_opacities(found(), low, high, crossing)
        return Transfer(stretched(colors.colors), opacities, unit_distance)

    def surveyed_share(self) -> float:
        """How much of the volume ``transfer`` reads. Not collective."""
        return math.prod(survey.planes_of(self._feed).shape) / math.prod(self._feed.shape)

    def plans(self, cameras: Sequence[Camera], size: Size, ranks: int) -> list[Plan]:
        """How these pictures would be read, if the budget will do for all. Not collective."""
        source, demands = self._feed.source, [self._demand(camera, size) for camera in cameras]
        distinct = {
            *demands,
            replace(survey.DEMAND, fixed_bytes=survey.DEMAND.fixed_bytes + self._spent),
        }
        if (least := max(smallest_budget(source, each, ranks) for each in distinct)) > self.memory:
            raise too_small(self.memory, least)
        plans = {each: self._plan(each, ranks) for each in set(demands)}
        return [plans[each] for each in demands]

    @property
    def _room(self) -> int:
        return min(self.memory - self._spent, _MOST_FOR_BLOCKS)

    def _plan(self, demand: Demand, ranks: int) -> Plan:
        budget = min(self.memory, demand.fixed_bytes + _MOST_FOR_BLOCKS)
        return make_plan(self._feed.source, demand, budget, ranks)

    def _demand(self, camera: Camera, size: Size) -> Demand:
        if len(size) != 2 or min(size) < 1:
            raise InputError(f"The picture's size is {size} and must be two numbers from 1.")
        view = rays.view_of(camera, self._grid, size, self.step)
        pixels = math.prod(-(-side // SIDE) * SIDE for side in size)
        band = 16 * _BAND_COPIES * min(max(_BAND_PIXELS, SIDE * size[0]), pixels)
        thinnest = min(self._grid.shape)
        return Demand(
            rays.dependencies(view),
            voxels.HALO,
            value_bytes=5 if thinnest > 32 else -(-5 * (thinnest + 2) ** 3 // thinnest**3),
            fixed_bytes=(16 + 4) * pixels + band + _TABLES_BYTES + self._spent,
        )

    @perf.phase("render")
    def render(
        self,
        camera: Camera,
        transfer: Transfer,
        size: Size = DEFAULT_SIZE,
        *,
        lighting: Lighting | None = Lighting(),
        background: Sequence[float] = (0, 0, 0),
        k: Radices = None,
    ) -> NDArray[np.uint8] | None:
        """The picture on rank 0, top row first; ``None`` on the others.

        It is (height, width, 4): the colours over ``background``, and the volume's own opacity.
        """
        if np.shape(background) != (3,) or not all(0 <= level <= 1 for level in background):
            raise InputError(f"The background is {background} and must be 3 numbers from 0 to 1.")
        plan = self._plan(self._demand(camera, size), self._group.size)
        view = rays.view_of(camera, self._grid, size, self.step)
        table = transfer.table(self.step, self.cell_diagonal)
        metric = self.step * np.linalg.inv(self._grid.basis * rays.units(self._grid)).T
        shares = map(float, vars(lighting or Lighting()).values())
        look = marching.Look(table.entries, lighting is not None, *shares, metric.copy())  # type: ignore[call-arg]
        travel = 2 - plan.axis, plan.directions[plan.axis]

        picture = np.zeros((-(-size[1] // SIDE), view.columns, 4, PACK), np.float32)
        picture[:, :, 3] = 1
        for block in self._blocks(plan, table):
            with perf.phase("cast"):
                packets = picture.size // (4 * PACK)
                for_each(marching.cast, packets, view, block, look, travel, picture, grain=64)
            del block
        return _joined(
            self._group, picture, _front_to_back(plan, view, self._grid), size, background, k
        )

    def _blocks(self, plan: Plan, table: Table) -> Iterator[Voxels]:
        """If there is only one, it is kept for the next picture, and so is the split it has."""
        key = plan.split, plan.steps, table.low, table.scale, table.shown_before.tobytes()
        key += tuple(plan.directions[axis] for axis in range(3) if plan.split[axis] > 1)  # type: ignore[assignment]
        if key == self._kept[0]:
            yield from self._kept[1]
            return
        self._kept, kept = (None, []), []
        whole = Box.of(n - 1 for n in self._grid.shape)
        for block in cache_blocks(self._group, self._feed, plan):
            if (cells := block.core & whole).size:
                [values] = block.arrays.values()
                kept.append(
                    voxels.voxels_of(values, block.box, cells, self._grid, self._component, table)
                )
                yield kept[0] if plan.steps == 1 else kept.pop()
        self._kept = key if plan.steps == 1 else None, kept


def _require_volume(feed: Feed, grid: Grid, component: int | None) -> None:
    if len(feed.kinds) != 1 or feed.shape != grid.shape:
        raise InputError(
            f"A picture needs one array on its grid of shape {grid.shape}, but here are "
            f"{list(feed.kinds)} of shape {feed.shape}."
        )
    if grid.flat.any():
        raise InputError(
            f"The grid has {' x '.join(map(str, grid.shape[::-1]))} values, so it is flat and has "
            "no volume to render."
        )
    [(name, kind)] = feed.kinds.items()
    if component is not None and not 0 <= component < math.prod(kind.shape):
        raise InputError(
            f"The component is {component}, but '{name}' has 0 to {math.prod(kind.shape) - 1}."
        )


def _front_to_back(plan: Plan, view: View, grid: Grid) -> list[int]:
    """Each rank has a column of jobs. Along any ray, the columns get further from the camera's."""
    eye = (view.origin[0] + view.nearest * view.heading[0]) * rays.units(grid)
    cell = [np.searchsorted(t - t[0], at) - 1 for t, at in zip(grid.ticks, eye, strict=True)][::-1]

    def distance(rank: int) -> int:
        if (seat := plan.seat(rank)) is None:
            return 0
        if not view.spread:
            return sum(seat)
        core = plan.job(seat).core
        gaps = (
            max(a - at, at - b + 1, 0) for a, b, at in zip(core.start, core.stop, cell, strict=True)
        )
        return sum(int(gap) for axis, gap in enumerate(gaps) if plan.split[axis] > 1)

    return sorted(range(plan.ranks), key=distance)


def _joined(
    group: Group,
    picture: Any,
    order: list[int],
    size: Size,
    background: Sequence[float],
    k: Radices,
) -> NDArray[np.uint8] | None:
    """Band by band, so that compositing takes little memory."""
    (width, height), rows = size, max(_BAND_PIXELS // (SIDE * size[0]), 1)
    image = None if group.rank else np.empty((height, width, 4), np.uint8)
    for row in range(0, len(picture), rows):
        packets = picture[row : row + rows].reshape(-1, picture.shape[1], 4, SIDE, SIDE)
        band = packets.transpose(0, 3, 1, 4, 2).reshape(len(packets) * SIDE, -1, 4).copy()
        band[..., 3] = 1 - band[..., 3]
        if group.size > 1:
            band = composite_in(group, band, None, order, k)
        if image is not None:
            band[..., :3] += (1 - band[..., 3:]) * np.array(background, np.float32)
            part = image[row * SIDE : (row + rows) * SIDE]
            part[...] = np.minimum(band[: len(part), :width] * 255 + 0.5, 255)
    return image
