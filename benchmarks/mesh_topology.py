"""BlockMorseSmale beside TTK 0.9.9, on two million triangles and on two million tetrahedra.

Both start from the bare mesh, so each one's time and memory include finding its edges and faces.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints

from measure import Measurement, apart, in_turns, measure, once, world
from morse_smale import TTK_PYTHON, has_ttk
from report import Row, require_agreement
from workloads import updated

SHAPES = {"triangles": (1001, 1001), "tetrahedra": (71, 71, 71)}  # of the lattice of points
TENFOLD = {"triangles": (3163, 3163), "tetrahedra": (152, 152, 152)}
NOISE = {"smooth": 0.0, "noisy": 0.05}


def headline() -> Iterator[Row]:
    if has_ttk():
        for kind, field in (("tetrahedra", "smooth"), ("triangles", "noisy")):
            mine = apart(ours, SHAPES[kind], NOISE[field])
            name = f"Morse-Smale complex, two million {kind}, {field}"
            yield _beside_ttk(name, mine, SHAPES[kind], NOISE[field])


def rows() -> Iterator[Row]:
    for kind, shape in SHAPES.items():
        for field, noise in NOISE.items():
            name = f"{kind.capitalize()}, {field}"
            runs = (partial(apart, ours, shape, noise, ranks=ranks) for ranks in (1, 2))
            alone, split = in_turns(*runs, turns=2)
            require_agreement(split.summary == alone.summary, split, alone)
            if has_ttk():
                yield _beside_ttk(name, alone, shape, noise)
            yield Row(f"{name}, two ranks", 2, split, "ours on one rank", alone)
            larger = apart(ours, TENFOLD[kind], noise)
            yield Row(f"{name}, twenty million", 1, larger, "ours on two million", alone)


def _beside_ttk(name: str, mine: Measurement, shape: tuple[int, ...], noise: float) -> Row:
    peer = apart(ttk, shape, noise, python=TTK_PYTHON)
    require_agreement(mine.summary == peer.summary, mine, peer)
    return Row(name, 1, mine, "TTK", peer)


def ours(shape: list[int], noise: float) -> Any:
    from parablocks.filters.parallel import BlockMorseSmale

    rules = {"PersistenceThreshold": 0, "Communicator": world()}
    updated(BlockMorseSmale(), simplices([16] * len(shape), 0.05, world()), **rules)
    mesh = simplices(shape, noise, world())
    return measure(lambda: updated(BlockMorseSmale(), mesh, **rules), _summary, world())


def ttk(shape: list[int], noise: float) -> Any:
    vars(np)["bool"] = bool  # its VTK is older than its NumPy
    from topologytoolkit import ttkMorseSmaleComplex

    mesh = simplices(shape, noise)
    rules = {"DebugLevel": 0, "UseAllCores": False, "ThreadNumber": 1}
    rules |= {"ComputeSaddleConnectors": False}
    # It keeps a mesh's edges and faces for later runs, so only its first run counts.
    measured, finished = once(lambda: updated(ttkMorseSmaleComplex(), mesh, **rules))
    return measured._replace(summary=_summary(finished))


def _summary(finished: Any) -> list[int]:
    """The Euler characteristic, and the number of minima."""
    data = finished.GetOutputDataObject(0).GetPointData()
    counts = np.bincount(vtk_to_numpy(data.GetArray("CellDimension")), minlength=4)
    return [int(counts @ (1, -1, 1, -1)), int(counts[0])]


def simplices(shape: Any, noise: float, comm: Any = None) -> Any:
    """A bent square or cube with waves "f" on it. On several ranks, each has a slab."""
    axes = len(shape)
    rank, ranks = (comm.rank, comm.size) if comm else (0, 1)
    first, last = ((shape[0] - 1) * n // ranks for n in (rank, rank + 1))
    ticks = [np.linspace(0, 1, n) for n in shape]
    ticks[0] = ticks[0][first : last + 1]
    x, y, z = [*np.meshgrid(*ticks, indexing="ij")[::-1], 0.0][:3]
    values = (
        np.sin(13.1 * x + 0.3) * np.cos(11.3 * y + 0.7)
        + np.sin(9.7 * y + 1.1) * np.cos(12.7 * z + 0.2)
        + np.sin(10.9 * z + 0.5) * np.cos(8.3 * x + 1.9)
        + noise * np.random.default_rng(0).standard_normal(shape)[first : last + 1]
    )
    bent = [
        a + 0.04 * np.sin(6 * b) * np.cos(5 * c) for a, b, c in ((x, y, z), (y, z, x), (z, x, y))
    ]

    # Each box is cut into the simplices along the paths from its lowest corner to its highest.
    ids = np.arange(values.size).reshape(values.shape)
    paths = [np.cumsum([0, *steps]) for steps in itertools.permutations(np.array(ids.strides) // 8)]
    corners = (ids[(slice(-1),) * axes].reshape(-1, 1, 1) + np.array(paths)).ravel()
    cells, mesh = model.vtkCellArray(), model.vtkUnstructuredGrid()
    offsets = np.arange(0, corners.size + 1, axes + 1)
    cells.SetData(*(numpy_to_vtkIdTypeArray(array, deep=True) for array in (offsets, corners)))
    mesh.SetCells(model.VTK_TETRA if axes == 3 else model.VTK_TRIANGLE, cells)

    positions, scalars = (
        numpy_to_vtk(array.astype(np.float32), deep=True)
        for array in (np.stack(bent, -1).reshape(-1, 3), values.ravel())
    )
    mesh.SetPoints(vtkPoints())
    mesh.GetPoints().SetData(positions)
    scalars.SetName("f")
    mesh.GetPointData().SetScalars(scalars)
    return mesh
