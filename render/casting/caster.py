"""The driver: each rank casts its rays through its cache blocks, and radix-k joins the pictures."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.base.types import Array, Floats
from parablocks.comm import Box, Group, InputError
from parablocks.comm.memory import free_share
from parablocks.comm.schedule import Radices
from parablocks.datamodel.grid import Grid
from parablocks.io.streaming import Demand, Feed, Plan, cache_blocks, make_plan
from parablocks.io.streaming.planner import smallest_budget, too_small
from parablocks.render.casting import auto_transfer, marching, rays, voxels
from parablocks.render.casting.camera import Camera
from parablocks.render.casting.presets import DEFAULT_PRESET, Preset, preset
from parablocks.render.casting.rays import SIDE, RayGrid
from parablocks.render.casting.transfer import LookupTable, Transfer
from parablocks.render.casting.voxels import Voxels, voxels_of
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
    """A headlight, with the ``ambient``, ``diffuse`` and ``specular`` of ``vtkVolumeProperty``.

    The specular power is 16.
    """

    ambient: float = 0.3
    diffuse: float = 0.7
    specular: float = 0.2

    def __post_init__(self) -> None:
        if not all(0 <= share < math.inf for share in vars(self).values()):
            raise InputError(f"No share of the light may be below 0, but it is {self}.")


class RayCaster:
    """Takes pictures of a volume, in which NaN and infinities are transparent. Collective.

    Args:
        group: The ranks.
        feed: The values, as a feed of one array.
        grid: Where the values lie.
        memory: The most bytes that a rank takes; by default half of its share of what is free.
        spent: How many of those bytes the caller has already taken.
        component: Which one of a vector is shown; by default its magnitude.
        step: The distance between the samples of a ray. By default it is half the shortest side of
            an average cell, or less in a small grid.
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
        self._kept_key: object = None
        self._kept: list[Voxels] = []

    def transfer(
        self,
        colors: Preset | None = None,
        value_range: Sequence[float] | None = None,
        opacities: Floats | None = None,
        unit_distance: float | None = None,
    ) -> Transfer:
        """Make a transfer function. What is not given is chosen from a sample of the values.

        Args:
            colors: A colour map, as ``preset`` returns it.
            value_range: The values at the two ends of that map.
            opacities, unit_distance: As for ``Transfer``.
        """
        colors = colors or preset(DEFAULT_PRESET)
        group, feed = self._group, self._feed
        budget = min(self.memory - self._spent, _MOST_FOR_BLOCKS)
        found = cache(lambda: auto_transfer.sample_values(group, feed, budget, self._component))
        low, high = value_range or auto_transfer.default_range(found())

        def stretched(rows: Floats) -> Floats:
            return np.column_stack([np.linspace(low, high, len(rows)), rows[:, 1:]])

        if opacities is None and colors.opacities is not None:
            opacities = stretched(colors.opacities)
        elif opacities is None:
            crossing = self._length / math.sqrt(3) / self.cell_diagonal
            opacities = auto_transfer.default_opacities(found(), low, high, crossing)
        return Transfer(stretched(colors.colors), opacities, unit_distance)

    def sampled_share(self) -> float:
        """How much of the volume ``transfer`` reads. Not collective."""
        planes = auto_transfer.sampled_planes(self._feed)
        return math.prod(planes.shape) / math.prod(self._feed.shape)

    def plans(self, cameras: Sequence[Camera], size: Size, ranks: int) -> list[Plan]:
        """How these pictures would be read, if the budget will do for all. Not collective."""
        source, demands = self._feed.source, [self._demand(camera, size) for camera in cameras]
        sampling = auto_transfer.DEMAND
        distinct = {*demands, replace(sampling, fixed_bytes=sampling.fixed_bytes + self._spent)}
        if (least := max(smallest_budget(source, each, ranks) for each in distinct)) > self.memory:
            raise too_small(self.memory, least)
        plans = {each: self._plan(each, ranks) for each in set(demands)}
        return [plans[each] for each in demands]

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
        value = 5 if thinnest > 32 else -(-5 * (thinnest + 2) ** 3 // thinnest**3)
        fixed = (16 + 4) * pixels + band + _TABLES_BYTES + self._spent
        return Demand(rays.dependencies(view), voxels.HALO, value_bytes=value, fixed_bytes=fixed)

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
        """Cast the rays of ``camera`` through the volume, coloured by ``transfer``.

        Args:
            camera: From where the picture is taken.
            transfer: The colour and the opacity of each value.
            size: The picture's width and height.
            lighting: The light, or ``None`` for no shading.
            background: The red, green and blue of the background, from 0 to 1.
            k: The radices of the compositing.

        Returns:
            On rank 0, an array of (height, width, 4) with the top row first. It has the colours
            over the background, and the volume's own opacity. The other ranks get ``None``.
        """
        if np.shape(background) != (3,) or not all(0 <= level <= 1 for level in background):
            raise InputError(f"The background is {background} and must be 3 numbers from 0 to 1.")
        plan = self._plan(self._demand(camera, size), self._group.size)
        view = rays.view_of(camera, self._grid, size, self.step)
        table = transfer.table(self.step, self.cell_diagonal)
        metric = self.step * np.linalg.inv(self._grid.basis * rays.units(self._grid)).T
        ambient, diffuse, specular = map(float, vars(lighting or Lighting()).values())
        is_shaded, metric = lighting is not None, np.ascontiguousarray(metric)
        shading = marching.Shading(table.entries, is_shaded, ambient, diffuse, specular, metric)
        travel = 2 - plan.axis, plan.directions[plan.axis]

        picture = np.zeros((-(-size[1] // SIDE), view.columns, 4, PACK), np.float32)
        picture[:, :, 3] = 1
        for block in self._blocks(plan, table):
            with perf.phase("cast"):
                packets = picture.size // (4 * PACK)
                for_each(marching.cast, packets, view, block, shading, travel, picture, grain=64)
            del block
        order = _front_to_back(plan, view, self._grid)
        return self._composited(picture, order, size, background, k)

    def _blocks(self, plan: Plan, table: LookupTable) -> Iterator[Voxels]:
        """This rank's blocks in turn. A single one is kept for the next picture of this plan."""
        directions = [plan.directions[axis] for axis in range(3) if plan.split[axis] > 1]
        shown = table.low, table.scale, table.shown_before.tobytes()
        if (key := (plan.split, plan.steps, directions, shown)) == self._kept_key:
            yield from self._kept
            return
        self._kept_key, self._kept = None, []
        grid, whole, kept = self._grid, Box.of(n - 1 for n in self._grid.shape), []
        for block in cache_blocks(self._group, self._feed, plan):
            if (cells := block.core & whole).size:
                [values] = block.arrays.values()
                kept.append(voxels_of(values, block.box, cells, grid, self._component, table))
                yield kept[0] if plan.steps == 1 else kept.pop()
        if plan.steps == 1:
            self._kept_key, self._kept = key, kept

    def _composited(
        self, picture: Array, order: list[int], size: Size, background: Sequence[float], k: Radices
    ) -> NDArray[np.uint8] | None:
        """Blend the ranks' pictures over ``background``, in bands so as to take little memory."""
        group, (width, height) = self._group, size
        rows = max(_BAND_PIXELS // (SIDE * size[0]), 1)
        image = None if group.rank else np.empty((height, width, 4), np.uint8)
        for row in range(0, len(picture), rows):
            packets = picture[row : row + rows].reshape(-1, picture.shape[1], 4, SIDE, SIDE)
            band = packets.transpose(0, 3, 1, 4, 2).reshape(len(packets) * SIDE, -1, 4).copy()
            band[..., 3] = 1 - band[..., 3]
            blended = composite_in(group, band, None, order, k) if group.size > 1 else band
            if image is not None and blended is not None:
                blended[..., :3] += (1 - blended[..., 3:]) * np.array(background, np.float32)
                part = image[row * SIDE : (row + rows) * SIDE]
                part[...] = np.minimum(blended[: len(part), :width] * 255 + 0.5, 255)
            del band, blended
        return image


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


def _front_to_back(plan: Plan, view: RayGrid, grid: Grid) -> list[int]:
    """The ranks in blending order. Each has a column of blocks, and nearer columns come first."""
    eye = (view.origin[0] + view.nearest * view.heading[0]) * rays.units(grid)
    cell = [np.searchsorted(t - t[0], at) - 1 for t, at in zip(grid.ticks, eye, strict=True)][::-1]

    def distance(rank: int) -> int:
        if (place := plan.seat(rank)) is None:
            return 0
        if not view.spread:
            return sum(place)
        core = plan.job(place).core
        gaps = np.max([np.subtract(core.start, cell), np.subtract(cell, core.stop) + 1], axis=0)
        return sum(max(int(gap), 0) for axis, gap in enumerate(gaps) if plan.split[axis] > 1)

    return sorted(range(plan.ranks), key=distance)
