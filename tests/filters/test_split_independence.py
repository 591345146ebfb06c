"""BlockKMeans and BlockVoronoi on coincident points, lattices, far boxes and unlike pieces."""

import itertools

import numpy as np
import pytest
from vtkmodules.vtkCommonDataModel import vtkPartitionedDataSet
from vtkmodules.vtkFiltersCore import vtkAppendFilter

from parablocks.analysis.voronoi import voronoi
from parablocks.comm import Group
from parablocks.filters.parallel import BlockKMeans, BlockVoronoi
from support import datasets
from support.datasets import add, arrays_of, cloud, composite, image, leaves, points_of
from support.outputs import all_of, labels_of, tessellation_of
from support.running import complaint, run, run_all

RADII, LAYERS, ANGLES = 4, 3, 13


def sector(first, last, form):
    """Part of a cylinder with its axis, whose last angle repeats the first if it is closed."""
    r, z, t = np.meshgrid(range(RADII), range(LAYERS), range(first, last + 1), indexing="ij")
    angle = t % 12 * np.pi / 6 if form == "closed" else t * np.pi / 12
    start = (0 if form == "own extents" else first, 0, 0)
    places = np.stack([r * np.cos(angle), r * np.sin(angle), z], -1)
    grid = datasets.structured(
        image((last + 1 - first, LAYERS, RADII), start=start), lambda _: places
    )
    add(grid.GetPointData(), "id", ((r * LAYERS + z) * ANGLES + t).ravel())
    add(grid.GetPointData(), "f", (np.sin(r) + z / 5).ravel())
    if form != "unstructured":
        return grid
    append = vtkAppendFilter()
    append.AddInputData(grid)
    append.Update()
    return append.GetOutput()


def analysed(comm, form, cuts):
    """The pieces are dealt to the ranks from the last one down."""
    parts = [sector(*ends, form) for ends in itertools.pairwise(cuts)][::-1]
    data = composite(parts[comm.rank :: comm.size] if comm else parts, vtkPartitionedDataSet)
    clusters = labels_of(run_all(BlockKMeans, data, Variables="f", Communicator=comm), "ClusterId")
    return clusters | tessellation_of(run(BlockVoronoi, data, Communicator=comm))


@pytest.mark.parametrize("form", ["open", "closed", "own extents", "unstructured"])
def test_a_cylinders_axis_counts_the_same_on_any_split(ranks, size, form):
    whole = analysed(None, form, (0, 12))
    assert analysed(None, form, (0, 5, 6, 12)) == whole
    assert all_of(ranks.run(size, analysed, form, (0, 4, 8, 12))) == whole


@pytest.mark.parametrize(("form", "on_axis"), [("open", ANGLES), ("unstructured", 1)])
def test_coincident_points_of_a_grid_all_count_and_those_of_a_mesh_once(form, on_axis):
    data, count = sector(0, 12, form), LAYERS * ((RADII - 1) * ANGLES + on_axis)
    table = run_all(BlockKMeans, data, Variables="f")[1]
    assert arrays_of(table.GetRowData())["Size"].sum() == count
    multiplicities = arrays_of(run(BlockVoronoi, data).GetCellData())["Multiplicity"]
    assert (multiplicities.sum(), multiplicities.max()) == (count, on_axis)


def test_coincident_points_of_a_mesh_that_differ_in_value_all_count():
    table = run_all(BlockKMeans, sector(0, 12, "unstructured"), Variables="id")[1]
    assert arrays_of(table.GetRowData())["Size"].sum() == RADII * LAYERS * ANGLES


def test_images_with_their_own_origins_count_a_shared_face_once():
    parts = [image((4, 3, 2), origin=(n * 0.3, 0, 0), spacing=(0.1, 1, 1)) for n in range(4)]
    assert points_of(parts[0])[3, 0] != points_of(parts[1])[0, 0]
    table = run_all(BlockKMeans, composite(parts))[1]
    assert arrays_of(table.GetRowData())["Size"].sum() == 13 * 3 * 2


def lattice(shape, spacing):
    return np.array(list(np.ndindex(shape))) * np.array(spacing, float)


TURN = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
LATTICES = {
    "flat": lattice((7, 6, 7), (1e4, 1e4, 1e-2)),
    "turned and far": lattice((7, 7, 6), 0.1) @ TURN + 4e6,
    "shaken": lattice((6, 6, 6), 0.1) + np.random.default_rng(0).normal(0, 1e-11, (216, 3)),
}


def cells_on(comm, points, blocks):
    with Group(comm) as group:
        own, box = points[group.rank :: group.size], (points.min(axis=0), points.max(axis=0))
        found = voronoi(group, own, *box, blocks_per_rank=blocks)
    corners = np.split(found.polyhedra.points, found.polyhedra.first_points[1:])
    rows = zip(found.sites, found.volumes, corners, strict=False)
    return {"cells": {(site.tobytes(), volume, own.tobytes()) for site, volume, own in rows}}


@pytest.mark.parametrize("name", LATTICES)
def test_a_lattices_cells_have_the_same_bits_in_any_blocks(ranks, size, name):
    whole = cells_on(None, LATTICES[name], 1)
    assert cells_on(None, LATTICES[name], 64) == whole
    assert all_of(ranks.run(size, cells_on, LATTICES[name], 7)) == whole


def test_a_flat_lattice_has_the_volumes_of_its_boxes():
    points = LATTICES["flat"]
    low, high = points.min(axis=0), points.max(axis=0)
    found = voronoi(Group(), points, low, high, blocks_per_rank=7)
    halves = np.where((found.sites == low) | (found.sites == high), 0.5, 1).prod(axis=1)
    assert found.volumes == pytest.approx(1e6 * halves, rel=1e-13)


@pytest.mark.parametrize("periodic", [0, 1])
def test_cells_far_from_the_origin_are_those_near_it_moved(periodic):
    points = np.random.default_rng(0).integers(0, 2**10, (80, 3)) / 2**10
    shift = np.array([5e5, -4e9, 1e12])
    near, far = (
        run(
            BlockVoronoi, cloud(points + low), Bounds=np.c_[low, low + 1].ravel(), Periodic=periodic
        )
        for low in (0 * shift, shift)
    )
    expected, found = arrays_of(near.GetCellData()), arrays_of(far.GetCellData())
    assert (found["Site"] == expected["Site"] + shift).all()
    assert found["Volume"] == pytest.approx(expected["Volume"], rel=1e-12)
    assert (np.abs(points_of(far) - shift - points_of(near)) <= np.spacing(abs(shift))).all()


def carrying(*columns):
    """A cloud for each column of values, side by side."""
    parts = [cloud(np.random.default_rng(n).random((len(c), 3))) for n, c in enumerate(columns)]
    for part, column in zip(parts, columns, strict=True):
        add(part.GetPointData(), "n", column)
    return composite(parts)


@pytest.mark.parametrize(
    "columns",
    [
        (np.int64([2**62 + 1, -3]), np.int64([2**62 + 2])),
        (np.int64([2**62 + 1, 3]), np.uint64([2**64 - 1])),
        (np.int64([2**62 + 1, -3]), np.uint64([2**62 + 3])),
        (np.int64([2**62 + 1, -3]), np.float32([7])),
    ],
)
def test_long_integers_reach_the_voronoi_cells_exactly(columns):
    found = arrays_of(run(BlockVoronoi, carrying(*columns)).GetCellData())["n"]
    assert sorted(found.tolist()) == sorted(n for column in columns for n in column.tolist())


def test_long_integers_beside_fractions_are_refused_instead_of_rounded():
    data = carrying(np.int64([2**62 + 1, 3]), np.float32([0.5]))
    assert "'n' has 64-bit integers in one part" in complaint(BlockVoronoi, data)


def test_long_integers_are_clustered_by_their_exact_differences():
    data = carrying(2**62 + np.int64([0, 1, 20]), 2**62 + np.int64([2, 21, 22]))
    table = run_all(BlockKMeans, data, Variables="n", K=2)[1]
    assert arrays_of(table.GetRowData())["Inertia"].tolist() == [2, 2]


@pytest.mark.parametrize("variables", [["n"], []])
def test_an_array_that_one_piece_lacks_is_named_on_all_ranks(ranks, size, variables):
    def body(comm):
        data = carrying(np.arange(9.0), np.arange(9.0))
        leaves(data)[0].GetPointData().SetActiveScalars("n")
        if comm.rank == comm.size - 1:
            leaves(data)[1].GetPointData().RemoveArray("n")
        return complaint(BlockKMeans, data, Variables=variables, Communicator=comm)

    [error] = set(ranks.run(size, body))
    assert "has no array 'n'" in error
