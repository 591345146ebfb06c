"""BlockKMeans and BlockVoronoi on input as users bring it."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from sklearn.cluster import KMeans
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonDataModel import VTK_POLYHEDRON

from parablocks.filters.parallel import BlockKMeans, BlockVoronoi
from support import datasets
from support.datasets import KINDS, SPLITS, add, arrays_of, cloud, filled, points_of
from support.flows import solid
from support.outputs import all_of, labels_of, tessellation_of
from support.running import complaint, configured, messages, run, run_all
from support.tessellations import in_order, qhull_volumes

ALL_SPLITS = SPLITS | {"ghosts": lambda whole, rank, size: datasets.piece(whole, rank, size, 1)}


@pytest.mark.parametrize("association", ["Points", "Cells"])
@pytest.mark.parametrize("kind", ["turned image", "rectilinear", "curvilinear", "polydata"])
def test_any_dataset_has_scikit_learns_clusters(kind, association):
    data, where = filled(KINDS[kind]()), int(association == "Cells")
    given, has_places = arrays_of(data.GetAttributes(where)), kind != "polydata" or not where
    places = datasets.cell_centres(data) if where else points_of(data)
    rows = np.c_[given["vector"], given["value"], places][:, : 4 + 3 * has_places]
    expected = KMeans(3, init=rows[:3], n_init=1, max_iter=50, tol=0).fit(rows)
    rule = {"K": 3, "InitialCenters": rows[:3], "Tolerance": 0, "Association": association}
    labelled, table = run_all(
        BlockKMeans, data, Variables=["vector", "value"], UseCoordinates=has_places, **rule
    )
    assert (arrays_of(labelled.GetAttributes(where))["ClusterId"] == expected.labels_).all()
    found = arrays_of(table.GetRowData())
    centres = np.column_stack([found[name] for name in list(found)[3:]])
    assert centres == pytest.approx(expected.cluster_centers_, abs=1e-5)
    assert "ClusterId" not in arrays_of(data.GetAttributes(where))


def test_by_default_the_active_scalars_are_clustered_or_else_the_positions():
    for data, name in ((filled(datasets.image()), "value"), (datasets.image(), "Coordinates")):
        assert list(arrays_of(run_all(BlockKMeans, data)[1].GetRowData()))[3:] == [name]


def analysed(comm, kind, split):
    data = filled(datasets.image() if kind == "image" else solid("pyramids", 4))
    data = ALL_SPLITS[split](data, comm.rank, comm.size) if comm else data
    found = {}
    for where in ("Points", "Cells"):
        rule = {"Variables": "vector", "UseCoordinates": 1, "Standardize": 1, "Association": where}
        outputs = run_all(BlockKMeans, data, Communicator=comm, **rule)
        found |= {(where, key): rows for key, rows in labels_of(outputs, "ClusterId").items()}
    return found | tessellation_of(run(BlockVoronoi, data, Communicator=comm))


@pytest.mark.parametrize("split", ALL_SPLITS)
@pytest.mark.parametrize("kind", ["image", "unstructured"])
def test_a_point_that_pieces_share_counts_once(ranks, size, kind, split):
    assert all_of(ranks.run(size, analysed, kind, split)) == analysed(None, kind, split)


def test_vtk_takes_the_cells_for_qhulls_polyhedra():
    points = in_order(np.random.default_rng(0).random((150, 3)))
    data = filled(cloud(points))
    mesh = run(BlockVoronoi, data, Bounds=[0, 1] * 3, Periodic=(0, 1, 0))
    found, volumes = arrays_of(mesh.GetCellData()), qhull_volumes(points, periodic=(0, 1, 0))
    assert found["Volume"] == pytest.approx(volumes)
    assert found["Density"] == pytest.approx(1 / volumes)
    for name, values in arrays_of(data.GetPointData()).items():
        assert (found[name] == values).all()
    for n, volume in enumerate(volumes):
        cell = mesh.GetCell(n)
        assert cell.GetCellType() == VTK_POLYHEDRON
        assert cell.GetNumberOfPoints() - cell.GetNumberOfEdges() + cell.GetNumberOfFaces() == 2
        assert ConvexHull(vtk_to_numpy(cell.GetPoints().GetData())).volume == pytest.approx(volume)


def test_voids_may_be_none_and_points_without_a_cell_are_told_of():
    points = np.random.default_rng(0).random((50, 3))
    assert run(BlockVoronoi, cloud(points), MinimumVolume=2).GetNumberOfCells() == 0
    points[3] = np.nan
    with messages():
        (found := configured(BlockVoronoi, cloud(points))).Update()
    assert "1 points are NaN" in found.GetLastWarning()
    assert found.GetOutput().GetNumberOfCells() == 49


@pytest.mark.parametrize(
    ("kind", "properties", "words"),
    [
        (BlockKMeans, {"K": 4}, "3 rows without NaN, too few for 4"),
        (BlockKMeans, {"Variables": ["f", "g"]}, "Arrays here: 'f'"),
        (BlockVoronoi, {}, "z has all points in one place, so Bounds must"),
        (BlockVoronoi, {"Periodic": 1}, "x is periodic, so Bounds must"),
    ],
)
def test_refusals_name_the_cause(kind, properties, words):
    data = cloud([(0, 0, 0), (1, 0, 0), (0, 1, 0)])
    add(data.GetPointData(), "f", [1.0, 2, 3])
    assert words in complaint(kind, data, **properties)
