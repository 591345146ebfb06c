"""NumPy's arrays as VTK's data; and the solver that publishes them."""

import weakref

import numpy as np
import pytest
from vtkmodules.vtkCommonDataModel import VTK_TETRA

from parablocks.analysis import Grid
from parablocks.comm import Box, Group, InputError
from parablocks.filters import BlockThreshold
from parablocks.filters.parallel import BlockEntropy
from parablocks.insitu import GridPiece, MeshPiece, lent
from parablocks.scripts import solver
from support.datasets import arrays_of, points_of
from support.running import configured, run

pytestmark = pytest.mark.both_builds

GRID = Grid.uniform((6, 5, 4), (1, 2, 3), 0.5)


def test_arrays_are_lent_without_a_copy_and_nothing_holds_them_afterwards():
    heat, pressure = np.arange(60.0).reshape(2, 5, 6), np.ones((1, 4, 5, 3), np.float32)
    with lent(GridPiece(GRID, {"heat": heat}, {"p": pressure}, start=(2, 0, 0)), 0.5) as data:
        assert data.GetBounds() == (1, 3.5, 2, 4, 4, 4.5)
        assert np.shares_memory(arrays_of(data.GetPointData())["heat"], heat)
        assert np.shares_memory(arrays_of(data.GetCellData())["p"], pressure)
        (entropy := configured(BlockEntropy, data, "heat")).Update()
    alive = weakref.ref(heat), weakref.ref(pressure)
    del heat, pressure
    assert [array() for array in alive] == [None, None]
    found = entropy.GetOutput().GetPointData()
    assert [found.GetArray(name).GetNumberOfTuples() for name in ("heat", "Entropy")] == [0, 60]


@pytest.mark.parametrize("dtype", ["f4", "i2"])
def test_masked_values_arrive_as_missing(dtype):
    heat = np.ma.masked_less(np.arange(120, dtype=dtype).reshape(4, 5, 6), 7)
    blueprint = {
        "coordsets/c": {"type": "uniform", "dims": {"i": 6, "j": 5, "k": 4}},
        "topologies/t": {"type": "uniform", "coordset": "c"},
        "fields/heat": {"association": "vertex", "topology": "t", "values": heat},
    }
    expected = [np.nan] * 7 + list(range(7, 120))
    with lent(GridPiece(GRID, {"heat": heat})) as data:
        np.testing.assert_array_equal(arrays_of(data.GetPointData())["heat"], expected)
    with lent(blueprint) as data:
        found = arrays_of(data.GetPartition(0).GetPointData())["heat"]
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("dtype", [">f8", "f2", "?", "i1", "u8"])
def test_any_layout_and_type_of_numbers_arrives_in_order(dtype):
    values = (np.arange(120).reshape(6, 5, 4).T % 7).astype(dtype)
    grid = Grid.rectilinear(np.arange(6) ** 2, range(5), range(4))
    with lent(GridPiece(grid, {"f": values}), 0) as data:
        assert np.array_equal(arrays_of(data.GetPointData())["f"], values.ravel())
        assert points_of(data)[5].tolist() == [25, 0, 0]


def test_ghost_layers_are_marked_and_those_beyond_the_grid_left_out():
    values = np.arange(4 * 5 * 6.0).reshape(4, 5, 6)
    with lent(GridPiece(GRID, {"f": values}, start=(0, 0, -1), owned=Box.of((4, 5, 4))), 0) as data:
        assert np.array_equal(arrays_of(data.GetPointData())["f"], values[..., 1:].ravel())
        assert arrays_of(data.GetCellData())["vtkGhostType"].tolist() == [0, 0, 0, 1] * 12


def test_meshes_and_lists_of_pieces_go_through_a_filter():
    positions = np.random.default_rng(0).random((5, 3))
    mesh = MeshPiece(
        positions, [[0, 1, 2, 3], [1, 2, 3, 4]], VTK_TETRA, cells={"f": np.array([1, 2])}
    )
    with lent([mesh, mesh], 0) as data:
        kept = run(BlockThreshold, data, LowerThreshold=1.5)
        assert np.array_equal(points_of(kept.GetPartition(1)), positions[1:])


@pytest.mark.parametrize(
    ("piece", "words"),
    [
        (GridPiece(GRID, {"f": np.ones((5, 6))}), r"array\[None\] adds z"),
        (GridPiece(GRID, {"f": np.ones((6, 5, 4))}), "reach beyond the grid"),
        (GridPiece(GRID, {"f": np.ones((4, 5, 6))}, {"g": np.ones((4, 5, 6))}), r"not \(3, 4, 5\)"),
        (GridPiece(GRID, {"f": np.ones((4, 5, 6), complex)}), "real numbers only"),
        (MeshPiece(np.ones((3, 3)), [[0, 1, 2, 3]], VTK_TETRA), "beyond the 3"),
        (np.ones(3), "no GridPiece"),
        ("heat", "no GridPiece"),
    ],
)
def test_what_cannot_be_published_is_refused(piece, words):
    with pytest.raises(InputError, match=words), lent(piece, 0):
        pass


def solved(comm, steps, checkpoint):
    with Group(comm) as group:
        running = solver.Solver(group, 10)
        if checkpoint.exists():
            running.restore(checkpoint)
        while running.step < steps:
            running.advance()
        running.save(checkpoint)
        return running.block


def test_the_solver_gives_the_same_bits_on_any_ranks_and_across_a_restart(ranks, size, tmp_path):
    whole = solved(None, 12, tmp_path / "one")
    ranks.run(2, solved, 5, tmp_path / "many")
    for block in ranks.run(size, solved, 12, tmp_path / "many"):
        for name, values in whole.cut(block.box).arrays.items():
            assert np.array_equal(block.arrays[name], values)


def test_the_solvers_flow_is_solenoidal_and_carries_the_dye():
    running = solver.Solver(Group(), 24)
    velocity, dye = running.block.arrays.values()
    slopes = [
        np.gradient(velocity[..., 2 - axis], 1 / 24, axis=axis)[1:-1, 1:-1, 1:-1]
        for axis in range(3)
    ]
    assert np.abs(sum(slopes)).max() < 0.01 * np.abs(slopes).max()

    places, expected = np.moveaxis(np.indices(dye.shape)[::-1], 0, -1) / 24, 0
    start = np.average(places.reshape(-1, 3), 0, dye.ravel())
    for _ in range(10):
        expected += running.duration * np.average(velocity.reshape(-1, 3), 0, dye.ravel())
        running.advance()
    assert np.average(places.reshape(-1, 3), 0, dye.ravel()) - start == pytest.approx(
        expected, abs=0.05 * np.abs(expected).max()
    )
