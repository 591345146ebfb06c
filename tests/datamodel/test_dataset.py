"""A dataset can be made of NumPy arrays alone, and says what it is when it is asked."""

import numpy as np
import pytest
from vtkmodules.vtkCommonDataModel import VTK_POLY_VERTEX, vtkCellArray, vtkPolyData

from parablocks.comm import Group, InputError
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import Field, SelectedArray
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.grid_cells import GridCells
from parablocks.datamodel.mesh_cells import MeshCells
from parablocks.datamodel.ownership import owned
from parablocks.datamodel.partition import HIDDEN_POINT, Partition
from parablocks.datamodel.samples import samples_of
from parablocks.filters import BlockThreshold
from support.datasets import add, arrays_of, with_points
from support.running import run

WHOLE = np.arange(35.0).reshape(1, 5, 7)
CORNERS = [(0, 0), (3, 0), (0, 2), (3, 2)]


def quarter(x, y):
    values = WHOLE[:, y : y + 3, x : x + 4]
    fields = {"f": Field(values.size, values.ravel)}
    return Partition(GridCells(values.shape), Grid.uniform((4, 3, 1), (x, y, 0)), fields)


def test_partitions_on_any_ranks_make_one_grid(ranks, size):
    def gathered(comm):
        with Group(comm) as group:
            dataset = Dataset(group, [quarter(*at) for at in CORNERS[group.rank :: group.size]])
            return dataset.is_grid, samples_of(dataset, SelectedArray(False, "f", 1)).whole()

    for is_grid, values in ranks.run(size, gathered):
        assert is_grid
        np.testing.assert_array_equal(values, WHOLE)


def test_partitions_that_leave_a_hole_are_no_grid_on_any_rank(ranks, size):
    def asked(comm):
        with Group(comm) as group:
            own = CORNERS[:3][group.rank :: group.size]
            dataset = Dataset(group, [quarter(*at) for at in own])
            with pytest.raises(InputError, match="leave a hole in the grid"):
                dataset.on_grid()
            return dataset.is_grid

    assert not any(ranks.run(size, asked))


def test_particles_in_one_place_each_count_even_in_one_poly_vertex():
    cells = MeshCells(np.array([0, 3]), np.arange(3), 3, np.array([VTK_POLY_VERTEX], np.uint8))
    [counted] = owned(Dataset(Group(), [Partition(cells, np.zeros((3, 3)))]), False, [[]])
    assert counted.tolist() == [True, True, True]


def test_a_polygon_with_a_hidden_point_is_blanked():
    triangles = vtkCellArray()
    for corners in ([0, 1, 2], [1, 3, 2]):
        triangles.InsertNextCell(3, corners)
    surface = with_points(vtkPolyData(), np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]]))
    surface.SetPolys(triangles)
    add(surface.GetPointData(), "f", np.arange(4.0))
    add(surface.GetPointData(), "vtkGhostType", np.array([0, 0, 0, HIDDEN_POINT], np.uint8))
    kept = run(BlockThreshold, surface, Scalars="f")
    assert arrays_of(kept.GetPointData())["f"].tolist() == [0, 1, 2]
