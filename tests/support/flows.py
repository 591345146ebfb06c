"""Flows for tracing: meshes of each kind of cell, and a VTK source that changes with time."""

import itertools
import math

import numpy as np
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from support.datasets import add, image, points_of, structured, with_points

# With AVX-512, the last bit of NumPy 1.24's sines depends on where in memory the arrays lie.
sin, cos = np.vectorize(math.sin), np.vectorize(math.cos)

# How a cube is cut up. Its corners are numbered x + 2y + 4z, and 8 is its middle.
_CUTS = {
    "hexahedra": (model.VTK_HEXAHEDRON, ["01324576"]),
    "wedges": (model.VTK_WEDGE, ["021465", "123567"]),
    "pyramids": (model.VTK_PYRAMID, ["01328", "46758", "04518", "23768", "02648", "15738"]),
    "tetrahedra": (model.VTK_TETRA, ["0137", "0327", "0267", "0647", "0457", "0517"]),
}
MESHES = [*_CUTS, "mixed", "curvilinear"]


def bent(points):
    return points + 0.12 * sin(1.3 * points[:, [1, 2, 0]] + 0.7 * points[:, [2, 0, 1]])


def solid(kind, size=7, warp=bent, origin=-2):
    """The cube of side 4, warped. In a mixed mesh unlike cells meet, and overlap a little."""
    cube = image((size,) * 3, (origin,) * 3, (4 / (size - 1),) * 3)
    if kind == "curvilinear":
        return structured(cube, warp)
    ids, points = np.arange(size**3).reshape((size,) * 3), warp(points_of(cube))
    corners = ids[:-1, :-1, :-1].reshape(-1, 1) + ids[:2, :2, :2].ravel()
    if kind in ("pyramids", "mixed"):  # VTK's tracer loses its way at points that no cell uses
        points = np.concatenate([points, points[corners].mean(axis=1)])
    corners = np.column_stack([corners, size**3 + np.arange(len(corners))])
    cuts = itertools.cycle(_CUTS.values() if kind == "mixed" else [_CUTS[kind]])
    cells = [
        (vtk_type, cube_corners[list(map(int, shape))])
        for cube_corners, (vtk_type, shapes) in zip(corners, cuts, strict=False)
        for shape in shapes
    ]
    return unstructured(points, cells)


def unstructured(points, cells):
    """``cells`` has a type and the points of each."""
    lists, mesh = model.vtkCellArray(), with_points(model.vtkUnstructuredGrid(), points)
    offsets, ids = (
        np.cumsum([0, *(len(c) for _, c in cells)]),
        np.concatenate([c for _, c in cells]),
    )
    lists.SetData(*(numpy_to_vtkIdTypeArray(a.astype(np.int64), deep=True) for a in (offsets, ids)))
    mesh.SetCells(numpy_to_vtk(np.array([kind for kind, _ in cells], np.uint8), deep=True), lists)
    return mesh


def swirl(x, y, z, t=0):
    return sin(z + t) + cos(2 * y), sin(2 * x) + cos(z), sin(y - t) + cos(x)


def spiral(x, y, z, t=0):
    """It is linear in space and in time, so every grid and mesh holds it exactly."""
    return -(1 + t / 4) * y, (1 + t / 4) * x - 0.1 * z, 0.1 * t + 0.05 * x


def carrying(dataset, flow, time=0, places=None):
    """A copy of ``dataset`` with the point arrays "v", and "heat", which is x + 2t."""
    copy, points = dataset.NewInstance(), points_of(dataset) if places is None else places.T
    copy.ShallowCopy(dataset)
    add(copy.GetPointData(), "v", np.stack(np.broadcast_arrays(*flow(*points.T, time)), axis=1))
    add(copy.GetPointData(), "heat", points[:, 0] + 2 * time)
    return copy


class Unsteady(VTKPythonAlgorithmBase):
    """Gives ``make(time)`` at each of ``times``, and notes in ``asked`` which it was asked for."""

    def __init__(self, times, make):
        super().__init__(0, nOutputPorts=1, outputType=make(times[0]).GetClassName())
        self.times, self.make, self.asked = list(times), make, []

    def RequestInformation(self, request, inputs, outputs):
        info, first = outputs.GetInformationObject(0), self.make(self.times[0])
        info.Set(Pipeline.TIME_STEPS(), self.times, len(self.times))
        info.Set(Pipeline.TIME_RANGE(), [self.times[0], self.times[-1]], 2)
        if hasattr(first, "GetExtent"):
            info.Set(Pipeline.WHOLE_EXTENT(), first.GetExtent(), 6)
        return 1

    def RequestData(self, request, inputs, outputs):
        self.asked.append(outputs.GetInformationObject(0).Get(Pipeline.UPDATE_TIME_STEP()))
        model.vtkDataObject.GetData(outputs).ShallowCopy(self.make(self.asked[-1]))
        return 1
