"""The Morse-Smale complex of masks, of very large integers, and of grids that lie anywhere."""

import itertools

import numpy as np
import pytest
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData

from parablocks.filters.parallel import BlockMorseSmale
from support.datasets import arrays_of
from support.topology import gudhi_pairs, share_of, whole

ARCS = ["descending arcs", "ascending arcs"]


def mask(shape, ones=0.5):
    return (np.random.default_rng(0).random(shape) < ones).astype(np.uint8)


def image_of(values):
    image, array = vtkImageData(), numpy_to_vtk(values.ravel(), deep=True)
    image.SetDimensions(values.shape[::-1])
    array.SetName("f")
    image.GetPointData().SetScalars(array)
    return image


def outputs_of(image, **properties):
    found = BlockMorseSmale()
    found.SetCommunicator(None)
    found.SetInputData(image)
    for name, value in properties.items():
        getattr(found, f"Set{name}")(value)
    found.Update()
    assert not found.GetLastError()
    return [found.GetOutput(port) for port in range(5)]


def lines_of(data):
    """For each separatrix's id, the ids of the cells that it passes."""
    offsets = vtk_to_numpy(data.GetLines().GetOffsetsArray())
    cells = np.split(arrays_of(data.GetPointData())["CellId"], offsets[1:-1])
    return dict(zip(arrays_of(data.GetCellData())["SeparatrixId"].tolist(), cells, strict=True))


# A thin, long mask has separatrices of over a million steps in all, on a small grid.
LONG = (520, 7, 7)


@pytest.mark.parametrize("side", [48, 64])
def test_the_separatrices_of_a_mask_have_fewer_points_than_its_grid(side):
    assert outputs_of(image_of(mask((side,) * 3)))[1].GetNumberOfPoints() < side**3


@pytest.mark.parametrize(
    ("ones", "periodic"), [(0.5, (0, 0, 0)), pytest.param(0.4, (1, 1, 1), marks=pytest.mark.full)]
)
def test_a_joined_separatrix_and_those_that_continue_it_make_the_full_one(ones, periodic):
    image = image_of(mask(LONG, ones))
    joined = outputs_of(image, Periodic=periodic, BlocksPerRank=3)[1]
    full = outputs_of(image, Periodic=periodic, FullSeparatrices=1)[1]
    assert 5 * joined.GetNumberOfPoints() < full.GetNumberOfPoints()

    found, expected = (arrays_of(data.GetCellData()) for data in (joined, full))
    assert (expected.pop("ContinuedBy") == -1).all()
    order, full_order = (np.argsort(columns["SeparatrixId"]) for columns in (found, expected))
    for name, column in expected.items():
        assert np.array_equal(found[name][order], column[full_order]), name

    lines, full_lines = lines_of(joined), lines_of(full)
    for number, other in zip(found["SeparatrixId"], found["ContinuedBy"], strict=True):
        line = lines[number]
        if other != -1:
            [at] = np.flatnonzero(lines[other][:-1] == line[-1])
            line = np.append(line, full_lines[other][at + 1 :])
        assert other < number
        assert np.array_equal(line, full_lines[number])


def test_joined_separatrices_to_maxima_lead_to_the_maxima_of_the_full_ones():
    values = np.pad(mask((900, 7, 7)), 1)
    joined, full = (outputs_of(image_of(values), FullSeparatrices=on)[1] for on in (0, 1))
    found, expected = (arrays_of(data.GetCellData()) for data in (joined, full))
    assert (found.pop("ContinuedBy")[found["SeparatrixType"] == 2] != -1).any()
    assert all(np.array_equal(column, expected[name]) for name, column in found.items())
    passed = [np.unique(arrays_of(data.GetPointData())["CellId"]) for data in (joined, full)]
    assert np.array_equal(*passed)


def test_a_mask_has_gudhis_pairs_and_the_same_joined_separatrices_on_any_split(ranks):
    values = mask(LONG)
    expected = whole([share_of(values, 0, parts=ARCS)])
    assert expected["pairs"] == gudhi_pairs(values)
    assert any(arc["continued_by"] != -1 for arc in expected["arcs"])
    assert whole(ranks.run(3, lambda comm: share_of(values, 0, comm, 7, parts=ARCS))) == expected


def test_the_separatrices_of_a_small_mask_all_reach_their_extrema():
    found = share_of(mask((16, 16, 16)), 0, blocks=2, parts=ARCS)
    places = {point["cell_ids"]: point["points"] for point in found["points"]}
    assert len(found["arcs"]) > 100
    assert all(arc["path"][-1] == places[arc["destination_ids"]] for arc in found["arcs"])


@pytest.mark.parametrize(
    ("dtype", "offset"), [("i8", 2**62), ("i8", -(2**63)), ("u8", 2**63 - 20), ("u8", 2**64 - 41)]
)
def test_integers_beyond_doubles_have_the_complex_of_the_same_small_ones(dtype, offset):
    small = np.random.default_rng(1).integers(0, 40, (8, 9, 10))
    large = (small.astype(object) + offset).astype(dtype)
    settings = {"PersistenceThreshold": 0.1, "ComputeSaddleConnectors": 1, "BlocksPerRank": 4}
    found, expected = (outputs_of(image_of(values), **settings) for values in (large, small))

    pairs = arrays_of(found[4].GetRowData())
    never = int(np.iinfo(dtype).max)
    columns = (pairs[name].tolist() for name in ("Dimension", "Birth", "Death", "Persistence"))
    assert list(zip(*columns, strict=True)) == [
        (dimension, int(birth) + offset, int(death) + offset if death < np.inf else never, lifetime)
        for dimension, birth, death in gudhi_pairs(small, above=3.9)
        for lifetime in [death - birth]
    ]
    shifted = {"f", "SeparatrixFunctionMinimum", "SeparatrixFunctionMaximum"}
    for port, kind in ((0, "Point"), (1, "Point"), (1, "Cell"), (3, "Point")):
        ours, theirs = (arrays_of(getattr(o[port], f"Get{kind}Data")()) for o in (found, expected))
        for name, column in theirs.items():
            values = column.tolist()
            if name in shifted:
                values = [int(value) + offset for value in values]
            assert ours[name].tolist() == values, name


def test_blanked_cells_make_a_hole_in_large_integers_and_do_not_round_them():
    small = np.random.default_rng(1).integers(0, 40, (6, 7, 8))
    hidden = np.random.default_rng(2).random(small.shape) < 0.1
    image, array = vtkImageData(), numpy_to_vtk(2**62 + small.ravel(), deep=True)
    image.SetDimensions(9, 8, 7)
    array.SetName("f")
    image.GetCellData().SetScalars(array)
    for cell in np.flatnonzero(hidden):
        image.BlankCell(int(cell))
    pairs = arrays_of(outputs_of(image, PersistenceThreshold=0, BlocksPerRank=3)[4].GetRowData())
    found = zip(pairs["Dimension"], pairs["Birth"] - 2**62, pairs["Persistence"], strict=True)
    expected = gudhi_pairs(np.where(hidden, np.nan, small))
    assert list(found) == [(kind, birth, death - birth) for kind, birth, death in expected]


def test_a_difference_beyond_doubles_is_compared_with_the_threshold_exactly():
    lowest, highest = -(2**63), 2**63 - 1
    row = np.array([lowest, 2**60 + 1, 0, 2**60 + 1, 1, highest, lowest + 1])
    pairs = share_of(np.tile(row, (1, 2, 1)), 2.0**60, blocks=2)["pairs"]
    assert pairs == [(0, lowest, highest), (0, lowest + 1, highest), (0, 0, 2**60 + 1)]


TURNED = np.linalg.qr(np.random.default_rng(2).random((3, 3)))[0]


@pytest.mark.parametrize(
    ("origin", "spacing", "direction"),
    [
        ((5e5, 4.2e6, 100), (0.01, 0.02, 0.005), np.eye(3)),
        ((-3e7, 1, 2), (1, -2, 0.5), TURNED),
        ((0, 0, 0), (1e-60, 2e-60, 1e-60), TURNED),
        ((0, 0, 0), (1e60, 1e60, 3e60), np.eye(3)[[1, 0, 2]]),
        ((0, 0, 0), (1000, 1000, 1e-4), TURNED),
    ],
)
def test_points_lines_and_walls_are_where_vtk_puts_their_indices(origin, spacing, direction):
    values = np.random.default_rng(3).random((6, 7, 8))
    settings = {"ComputeSaddleConnectors": 1, "ComputeDescendingSeparatrices2": 1}
    plain, image = image_of(values), image_of(values)
    image.SetOrigin(origin)
    image.SetSpacing(spacing)
    image.SetDirectionMatrix(direction.ravel())
    for indexed, placed in itertools.islice(
        zip(outputs_of(plain, **settings), outputs_of(image, **settings), strict=True), 3
    ):
        indices, points = (vtk_to_numpy(data.GetPoints().GetData()) for data in (indexed, placed))
        expected = np.empty(indices.shape)
        for index, position in zip(indices.tolist(), expected, strict=True):
            image.TransformContinuousIndexToPhysicalPoint(index, position)
        errors_in_cells = (points - expected) @ direction / spacing
        assert len(points) > 50
        assert np.abs(errors_in_cells).max() < 1e-3
