"""The part of a filter whose output is an image, with a particle starting at each point."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
from vtkmodules.vtkCommonCore import vtkInformation
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkImageData
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.analysis import Grid
from parablocks.analysis.tracing import Flow
from parablocks.bridge import arrays, datasets
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.pipeline.parts import FilterPart
from parablocks.comm import BlockField, Box, Decomposition, Group, InputError
from parablocks.datamodel.coordinates import FULL_CIRCLE, Seam
from parablocks.datamodel.grid_cells import cells_in
from parablocks.operations.parameters import Extent, Integer, Triple

_POINTS_ON_A_MESH = 64


class OutputImage(FilterPart):
    """Chooses the image's grid, and tells the pipeline of it."""

    SamplingDimensions = Triple(
        "The number of points along each axis. 0 means as many as an image or a rectilinear grid "
        "has; on the grid of an ocean or weather model, one layer at the surface, as fine as the "
        f"grid or finer; and {_POINTS_ON_A_MESH} for any other input.",
        each=Integer(""),
    )
    SamplingBounds = Extent(
        "The lowest and highest x, y and z of the points. If all are 0, they cover the input.",
        advanced=True,
    )

    _was_flat: tuple[bool, ...] = (False, False, False)  # the axes of the last run's image
    _last_counts: tuple[int, ...] | None = None  # that the last run's flow has asked for

    @property
    def has_bounds(self) -> bool:
        """Whether the user has set the bounds. Otherwise the image is turned as the input is."""
        return any(self.SamplingBounds)

    def announce(self, given: vtkInformation, output: vtkInformation) -> None:
        whole = given.Get(Pipeline.WHOLE_EXTENT())
        with suppress(InputError):  # the run will tell of it
            own = datasets.box_of(whole).shape[::-1] if whole else None
            is_flat = np.equal(own or 0, 1) | self._was_flat
            data = self.filter.GetInputDataObject(0, 0)
            if not (data and (data.IsA("vtkImageData") or data.IsA("vtkRectilinearGrid"))):
                own = None
            sizes = np.where(is_flat, 1, self._dimensions(self._last_counts or own)).tolist()
            output.Set(Pipeline.WHOLE_EXTENT(), datasets.extent_of(Box.of(sizes[::-1])), 6)
        for key in (vtkDataObject.ORIGIN(), vtkDataObject.SPACING(), vtkDataObject.DIRECTION()):
            output.Remove(key)

    def after_run(self) -> None:
        """Whatever extent was asked for, all ranks have made it: none must run again alone."""
        if extent := self.filter.GetOutputInformation(0).Get(Pipeline.UPDATE_EXTENT()):
            info = self.filter.GetOutput().GetInformation()
            info.Set(vtkDataObject.ALL_PIECES_EXTENT(), extent, 6)

    def announce_anew(self, grid: Grid) -> None:
        """Correct the announced size. Only its data tells whether a mesh or a composite is flat."""
        self._was_flat, extent = tuple(grid.flat.tolist()), datasets.extent_of(Box.of(grid.shape))
        self.filter.GetOutputInformation(0).Set(Pipeline.WHOLE_EXTENT(), extent, 6)

    def _dimensions(self, own: tuple[int, ...] | None) -> tuple[int, ...]:
        """The image's points along x, y and z. ``own`` are those that suit the input."""
        own = own or (_POINTS_ON_A_MESH,) * 3
        low, high = np.reshape(self.SamplingBounds, (3, 2)).T
        is_flat = (np.equal(own, 1) & (self._last_counts is None)) | (
            (low == high) & self.has_bounds
        )
        sizes = zip(self.SamplingDimensions, own, is_flat, strict=True)
        return tuple(1 if flat else wanted or usual for wanted, usual, flat in sizes)

    def grid_in(self, flow: Flow) -> Grid:
        """The points of the image, for an input that is ``flow``."""
        own, has_bounds, system = flow.grid, self.has_bounds, flow.metric.system
        data = self.filter.GetInputDataObject(0, 0)
        self._last_counts = None if own else flow.usual_counts
        is_one_grid = data.IsA("vtkImageData") or data.IsA("vtkRectilinearGrid")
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


def fill_image(
    group: Group, image: vtkImageData, grid: Grid, field: BlockField, specs: Mapping[str, ArraySpec]
) -> None:
    """Give ``image`` this rank's box of the cells, so that pieces share faces. Collective."""
    cells = Decomposition(cells_in(Box.of(grid.shape)).shape, group.size).core(group.rank)
    box = cells.grown((0, 0, 0), (1, 1, 1)) & Box.of(grid.shape) if cells.size else cells
    image.SetExtent(datasets.extent_of(box))
    datasets.set_frame(image, grid)
    # What is here already is copied straight into the image, and only the rest is fetched.
    overlaps = ((block, block.core & box) for block in field.blocks.values())
    own = [block.cut(overlap) for block, overlap in overlaps if overlap.size]
    pieces = own + field.fetch(box.without(piece.box for piece in own))
    for name, spec in specs.items():
        spec.attach(array := spec.empty(box.size), image.GetPointData())
        for piece in pieces:
            values = piece.arrays[name]
            whole = arrays.to_numpy(array).reshape(box.shape + values.shape[3:])
            whole[piece.box.within(box)] = values
