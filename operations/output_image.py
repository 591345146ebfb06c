"""The part of an operation whose output is an image, with a particle starting at each point."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from parablocks.analysis import Grid
from parablocks.analysis.tracing import Flow
from parablocks.comm import InputError
from parablocks.datamodel.coordinates import FULL_CIRCLE, Seam
from parablocks.operations.outputs import NewArray
from parablocks.operations.parameters import Extent, Integer, Triple
from parablocks.operations.parts import OperationPart

FLOW_MAP = {
    "ends": NewArray("FlowMap", np.float64, 3),
    "reasons": NewArray("ReasonForTermination", np.int32),
}


_POINTS_ON_A_MESH = 64


class OutputImage(OperationPart):
    """Chooses the image's grid."""

    SamplingDimensions = Triple(
        "The number of points of the output image along x, y and z. A particle starts at each. 0 "
        "means as many as the input has, if that is an image or a rectilinear grid. For an ocean "
        "or weather model, 0 gives one layer at the surface, at least as fine as the model's "
        f"grid. For any other input it means {_POINTS_ON_A_MESH}.",
        each=Integer(""),
        group="Image",
    )
    SamplingBounds = Extent(
        "The bounds of the output image: xmin, xmax, ymin, ymax, zmin, zmax. If all are 0, the "
        "image covers the input.",
        advanced=True,
        group="Image",
    )

    last_shape: tuple[int, ...] | None = None  # of the last run's image
    _last_counts: tuple[int, ...] | None = None  # that the last run's flow has asked for

    @property
    def has_bounds(self) -> bool:
        """Whether the user has set the bounds. Otherwise the image is turned as the input is."""
        return any(self.SamplingBounds)

    def expected_dimensions(
        self, counts: tuple[int, ...] | None, is_one_grid: bool
    ) -> tuple[int, ...]:
        """The image's points along x, y and z, as far as they are known before the run.

        ``counts`` are those of the input, if it has an extent.
        """
        is_flat = np.equal(counts or 0, 1) | np.equal(self.last_shape or (0,), 1)[::-1]
        own = self._last_counts or (counts if is_one_grid else None)
        return tuple(np.where(is_flat, 1, self._dimensions(own)).tolist())

    def _dimensions(self, own: tuple[int, ...] | None) -> tuple[int, ...]:
        """The image's points along x, y and z. ``own`` are those that suit the input."""
        own = own or (_POINTS_ON_A_MESH,) * 3
        low, high = np.reshape(self.SamplingBounds, (3, 2)).T
        is_flat = (np.equal(own, 1) & (self._last_counts is None)) | (
            (low == high) & self.has_bounds
        )
        sizes = zip(self.SamplingDimensions, own, is_flat, strict=True)
        return tuple(1 if flat else wanted or usual for wanted, usual, flat in sizes)

    def grid_in(self, flow: Flow, is_one_grid: bool) -> Grid:
        """The points of the image, for an input that is ``flow``, and perhaps one plain grid."""
        own, has_bounds, system = flow.grid, self.has_bounds, flow.metric.system
        self._last_counts = None if own else flow.usual_counts
        counts = own.dimensions if own and is_one_grid else self._last_counts
        sizes = np.array(self._dimensions(counts))
        whole = own if own and own.is_uniform and not has_bounds else self._box_in(flow)
        # One point alone along an axis lies in its middle.
        cells, sizes = np.subtract(whole.shape[::-1], 1), np.where(whole.flat, 1, sizes)
        origin = whole.origin + whole.basis @ np.where(sizes == 1, cells / 2, 0)
        if not has_bounds and system.is_geographic and system.lengths[2] and sizes[2] == 1:
            origin[2] = min(flow.bounds[:, 2], key=abs)  # the level that is nearest the surface
        if not has_bounds and flow.surface is not None and sizes[2] == 1:
            origin[2] = flow.surface
        scale = np.where(sizes == 1, 1, cells / np.maximum(sizes - 1, 1))
        basis = whole.basis * scale
        if not has_bounds and flow.seam is Seam.ONE_CELL and sizes[0] not in (1, whole.shape[2]):
            basis[0, 0] = np.copysign(FULL_CIRCLE / sizes[0], basis[0, 0])
        self.last_shape = tuple(sizes[::-1].tolist())
        return replace(Grid.uniform(sizes), origin=origin, basis=basis)

    def _box_in(self, flow: Flow) -> Grid:
        """The box that the image fills, as a grid of one cell."""
        if flow.plane and not self.has_bounds:
            return flow.plane
        low, high = np.reshape(self.SamplingBounds, (3, 2)).T if self.has_bounds else flow.bounds
        if not (np.isfinite([low, high]).all() and (low <= high).all()):
            raise InputError(f"SamplingBounds is {self.SamplingBounds}, which is no box.")
        if flow.seam is Seam.OPEN:  # count longitudes as a regional grid does
            middle = (low + high)[None] / 2
            [shift] = flow.metric.system.within(middle, flow.bounds) - middle
            low, high = low + shift, high + shift
        low, high = np.where(flow.bounds[0] == flow.bounds[1], flow.bounds, [low, high])
        box = Grid.uniform(np.where(low < high, 2, 1), low, high - low)
        return replace(box, origin=flow.grid.nearest_in_plane(low[None])[0]) if flow.grid else box
