"""Cells, lines and images stay where they are, for any origin, spacing and direction."""

import numpy as np
import pytest
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter

from parablocks.filters import BlockThreshold
from parablocks.filters.parallel import BlockFTLE, BlockStreamlines
from support.cells import described
from support.datasets import (
    add,
    arrays_of,
    cloud,
    image,
    leaves,
    piece,
    points_of,
    rectilinear,
    structured,
    turned,
)
from support.running import CELLS, run

SHAPE = (5, 4, 3)
UTM = (500000, 5572094, 0)
MIRROR, SWAP = np.diag([1, -1, 1]), np.eye(3)[[1, 0, 2]]

# Each grid, and the volume or area of every one of its cells.
GRIDS = {
    "far away": (lambda: image(SHAPE, UTM, (0.2, 0.2, 0.2)), 0.008),
    "far extent": (lambda: image(SHAPE, spacing=(0.1, 1, 1), start=(10**7, 0, 0)), 0.1),
    "a little way off": (lambda: image(SHAPE, (1000.03, 0, 0), (0.1, 0.1, 0.1)), 0.001),
    "tiny": (lambda: image(SHAPE, spacing=(1e-50, 1e-50, 1e-50)), 1e-150),
    "huge": (lambda: image(SHAPE, spacing=(1e40, 1e40, 1e40)), 1e120),
    "negative spacing": (lambda: image(SHAPE, spacing=(1, -2, 3)), 6),
    "two negative spacings": (lambda: image(SHAPE, spacing=(-1, -2, 3)), 6),
    "mirrored": (lambda: image(SHAPE, spacing=(1, 2, 3), direction=MIRROR), 6),
    "axes swapped": (lambda: image(SHAPE, spacing=(1, 2, 3), direction=SWAP), 6),
    "turned": (lambda: image(SHAPE, spacing=(1, 2, 3), direction=turned()), 6),
    "turned far away": (
        lambda: image(SHAPE, UTM, (0.2, 0.2, 1), direction=turned() @ MIRROR),
        0.04,
    ),
    "sheared": (lambda: image(SHAPE, direction=[[1, 0.5, 0], [0, 1, 0], [0, 0, 1]]), 1),
    "turned plane": (lambda: image((5, 4, 1), spacing=(1, 2, 1), direction=turned()), 2),
    "high plane": (lambda: image((5, 4, 1), (0, 0, 1234567.891), (0.5, -0.5, 1)), 0.25),
    "descending": (lambda: rectilinear([0, 1, 2], [4, 2, 0], [0, 3, 6]), 6),
    "descending far away": (lambda: rectilinear([0, 1], 5572094 - 0.2 * np.arange(4), [0, 1]), 0.2),
    "left-handed curvilinear": (lambda: structured(image(SHAPE), lambda p: p @ SWAP * 2), 8),
}


def numbered(grid):
    add(grid.GetCellData(), "id", np.arange(grid.GetNumberOfCells()))
    add(grid.GetPointData(), "id", np.arange(grid.GetNumberOfPoints()))
    return grid


def point_type(data):
    return points_of(data).dtype


@pytest.mark.both_builds
@pytest.mark.parametrize("kind", GRIDS)
def test_thresholded_cells_keep_their_corners_and_a_positive_volume(kind):
    make, size = GRIDS[kind]
    grid = numbered(make())
    kept = run(BlockThreshold, grid, (CELLS, "id"), LowerThreshold=1)
    places, found = points_of(grid), described(kept)
    edge = np.abs(places[1] - places[0]).max()
    assert np.abs(found["places"] - places[found["point", "id"]]).max() <= 1e-4 * edge
    for cell, corners in enumerate(found["point", "id"].reshape(len(found["types"]), -1), 1):
        given = grid.GetCell(cell)
        assert set(corners) == {given.GetPointId(n) for n in range(given.GetNumberOfPoints())}

    sizes = arrays_of(run(vtkCellSizeFilter, kept).GetCellData())
    assert len(sizes["Volume"]) == grid.GetNumberOfCells() - 1
    assert sizes["Volume"] + sizes["Area"] == pytest.approx(size, rel=1e-5, abs=0)


def test_a_probe_finds_the_right_cell_in_a_thresholded_turned_image():
    grid = numbered(image(SHAPE, spacing=(1, -2, 3), direction=turned()))
    kept = run(BlockThreshold, grid, (CELLS, "id"))
    centres = described(kept)["places"].reshape(-1, 8, 3).mean(axis=1)
    locator = model.vtkCellLocator()
    locator.SetDataSet(kept)
    locator.BuildLocator()
    assert [locator.FindCell(centre.tolist()) for centre in centres] == list(range(len(centres)))


@pytest.mark.parametrize(
    "grid",
    [
        image((1025, 3, 3), (-0.5, -0.5, -0.5), (1 / 1023, 0.1, 0.3)),
        image((3, 9000, 1)),
        image(SHAPE, UTM),
        rectilinear([0, 0.1, 0.3], [0, 0.1], [0, 1000.1, 5000.7]),
    ],
    ids=["unit cube", "photograph", "whole metres", "degrees by metres"],
)
def test_an_ordinary_grid_keeps_its_voxels_and_float32_points(grid):
    kept = run(BlockThreshold, numbered(grid), (CELLS, "id"), LowerThreshold=1)
    assert point_type(kept) == np.float32
    assert kept.GetCellType(0) in (model.VTK_VOXEL, model.VTK_PIXEL)


def test_all_ranks_take_doubles_if_the_cells_of_one_need_them(ranks, size):
    def whole():
        return numbered(rectilinear([*range(20), 1e6, 1e6 + 0.01], [0, 1], [0, 1]))

    def kept_on(comm):
        own = piece(whole(), comm.rank, comm.size)
        kept = run(BlockThreshold, own, (CELLS, "id"), Communicator=comm)
        return [point_type(part) for part in leaves(kept) if part.GetNumberOfPoints()]

    near_end = piece(whole(), 0, 2)
    assert point_type(run(BlockThreshold, near_end, (CELLS, "id"))) == np.float32
    assert {kind for share in ranks.run(size, kept_on) for kind in share} == {np.dtype(float)}


def drifting(grid):
    """With a float32 flow of one unit along x in a unit of time."""
    add(grid.GetPointData(), "v", np.tile(np.float32([1, 0, 0]), (grid.GetNumberOfPoints(), 1)))
    return grid


@pytest.mark.parametrize("origin", [UTM, (10000, 0, 0)])
def test_lines_far_from_the_origin_keep_their_places(origin):
    seed = np.add(origin, (0.11, 0.23, 0.13))
    grid = drifting(image(SHAPE, origin, (0.2, 0.2, 0.2)))
    line = run(BlockStreamlines, grid, "v", SeedSource=cloud([seed]))
    times = arrays_of(line.GetPointData())["IntegrationTime"]
    assert len(times) > 3
    assert np.abs(points_of(line) - (seed + np.outer(times, [1, 0, 0]))).max() < 2e-5


@pytest.mark.parametrize("kind", ["far away", "negative spacing", "turned far away", "sheared"])
def test_the_image_of_exponents_lies_on_its_input(kind):
    grid = drifting(GRIDS[kind][0]())
    found = run(BlockFTLE, grid, "v", EndTime=0.01)
    assert np.abs(points_of(found) - points_of(grid)).max() < 1e-8
