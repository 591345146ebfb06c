"""What the filters share that start a particle at each point of an image, which is their output."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkImageData
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.analysis import Grid
from parablocks.analysis.tracing import Flow, GridFlow
from parablocks.bridge import arrays, datasets
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.pipeline.parameters import Extent, Integer, Real, Triple
from parablocks.comm import BlockField, Box, Decomposition, Group, InputError
from parablocks.datamodel.coordinates import FULL_CIRCLE, Seam
from parablocks.datamodel.grid_cells import cells_in
from parablocks.filters.parallel.series import SeriesFilter

_POINTS_ON_A_MESH = 64


class SamplingFilter(SeriesFilter):
    SamplingDimensions = Triple(
        "The number of points along each axis. 0 means as many as an image or a rectilinear grid "
        f"has, and {_POINTS_ON_A_MESH} for any other input.",
        each=Integer(""),
    )
    SamplingBounds = Extent(
        "The lowest and highest x, y and z of the points. If all are 0, they cover the input.",
        each=Real(""),
        advanced=True,
    )

    def new_outputs(self, data: Any) -> list[Any]:
        return [vtkImageData()]

    def RequestInformation(self, request: Any, inputs: Any, outputs: Any) -> int:
        info = outputs.GetInformationObject(0)
        whole = inputs[0].GetInformationObject(0).Get(Pipeline.WHOLE_EXTENT())
        with suppress(InputError):  # the run will tell of it
            own = datasets.box_of(whole).shape[::-1] if whole else None
            sizes = np.where(np.equal(own or 0, 1), 1, self._dimensions(own)).tolist()
            info.Set(Pipeline.WHOLE_EXTENT(), datasets.extent_of(Box.of(sizes[::-1])), 6)
        for key in (vtkDataObject.ORIGIN(), vtkDataObject.SPACING(), vtkDataObject.DIRECTION()):
            info.Remove(key)
        return super().RequestInformation(request, inputs, outputs)

    def RequestData(self, request: Any, inputs: Any, outputs: Any) -> int:
        """Whatever was asked for, all ranks have made it: none must run again alone."""
        status, info = super().RequestData(request, inputs, outputs), self.GetOutputInformation(0)
        if extent := info.Get(Pipeline.UPDATE_EXTENT()):
            self.GetOutput().GetInformation().Set(vtkDataObject.ALL_PIECES_EXTENT(), extent, 6)
        return status

    def check_size(self, group: Group, grid: Grid) -> None:
        announced = datasets.box_of(self.GetOutputInformation(0).Get(Pipeline.WHOLE_EXTENT()))
        if (np.greater(announced.shape, 1) & grid.flat[::-1]).any():
            self.warn(
                group,
                "The image's size was announced before the input turned out to be flat. "
                f"To save it as .vti or .pvti, set SamplingDimensions to {grid.shape[::-1]}.",
            )

    def _dimensions(self, own: tuple[int, ...] | None) -> tuple[int, ...]:
        """``own`` is the input's number of points along x, y and z, if it has such."""
        data = self.GetInputDataObject(0, 0)
        if not (own and data and (data.IsA("vtkImageData") or data.IsA("vtkRectilinearGrid"))):
            own = (_POINTS_ON_A_MESH,) * 3
        low, high = np.reshape(self.SamplingBounds, (3, 2)).T
        is_flat = np.equal(own, 1) | ((low == high) & any(self.SamplingBounds))
        sizes = zip(self.SamplingDimensions, own, is_flat, strict=True)
        return tuple(1 if flat else wanted or usual for wanted, usual, flat in sizes)

    def lattice(self, flow: Flow) -> Grid:
        own = flow.grid if isinstance(flow, GridFlow) else None
        sizes = np.array(self._dimensions(own.shape[::-1] if own else None))
        has_bounds, system = any(self.SamplingBounds), flow.metric.system
        seam = flow.seam if isinstance(flow, GridFlow) else Seam.OPEN
        if has_bounds or not (own and own.is_uniform):
            given = np.reshape(self.SamplingBounds, (3, 2)).T
            low, high = given if has_bounds else flow.bounds
            if not (np.isfinite([low, high]).all() and (low <= high).all()):
                raise InputError(f"SamplingBounds is {self.SamplingBounds}, which is no box.")
            if seam is Seam.OPEN:  # count longitudes as a regional grid does
                middle = (low + high)[None] / 2
                [shift] = system.within(middle, flow.bounds) - middle
                low, high = low + shift, high + shift
            low, high = np.where(flow.bounds[0] == flow.bounds[1], flow.bounds, [low, high])
            whole = Grid.uniform(1 + (low < high), low, high - low)
            whole = replace(whole, origin=own.nearest_in_plane(low[None])[0]) if own else whole
        else:
            whole = own
        # One point alone along an axis lies in its middle.
        cells, sizes = np.subtract(whole.shape[::-1], 1), np.where(whole.flat, 1, sizes)
        origin = whole.origin + whole.basis @ np.where(sizes == 1, cells / 2, 0)
        if not has_bounds and system.is_geographic and system.lengths[2] and sizes[2] == 1:
            origin[2] = min(flow.bounds[:, 2], key=abs)  # the level that is nearest the surface
        scale = np.where(sizes == 1, 1, cells / np.maximum(sizes - 1, 1))
        basis = whole.basis * scale
        if not has_bounds and seam is Seam.ONE_CELL and sizes[0] not in (1, whole.shape[2]):
            basis[0, 0] = np.copysign(FULL_CIRCLE / sizes[0], basis[0, 0])
        return replace(Grid.uniform(sizes), origin=origin, basis=basis)


def fill_image(
    group: Group, image: Any, grid: Grid, field: BlockField, specs: Mapping[str, ArraySpec]
) -> None:
    """Each rank gets a box of the cells, so that pieces share their faces. Collective."""
    cells = Decomposition(cells_in(Box.of(grid.shape)).shape, group.size).core(group.rank)
    box = cells.grown((0, 0, 0), (1, 1, 1)) & Box.of(grid.shape) if cells.size else cells
    image.SetExtent(datasets.extent_of(box))
    datasets.set_frame(image, grid)
    pieces = field.fetch([box] * bool(box.size))
    for name, spec in specs.items():
        spec.attach(array := spec.empty(box.size), image.GetPointData())
        for piece in pieces:
            arrays.to_numpy(array).reshape(piece.arrays[name].shape)[...] = piece.arrays[name]
