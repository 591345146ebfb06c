"""A feature's row depends on its own samples alone, also across a periodic face."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from parablocks.analysis import Grid
from parablocks.filters.parallel import BlockFeatures
from support import strategies
from support.datasets import add, arrays_of, image, rectilinear, turned
from support.features import REACH, found_in
from support.running import CELLS, run_all


@pytest.mark.parametrize("uneven", [False, True])
@pytest.mark.parametrize("other", [1e30, -1e300, 1e-300, np.inf])
def test_a_features_row_has_the_same_bits_whatever_lies_beside_it(other, uneven):
    values = np.full((3, 4, 9), np.nan)
    values[..., :6] = 1e-9 * np.random.default_rng(0).normal(size=(3, 4, 6))
    grid = Grid.rectilinear([*range(8), 1e15], range(4), range(3)) if uneven else None
    _, alone = found_in(values, grid=grid)
    values[..., 8] = other
    _, beside = found_in(values, grid=grid, blocks=4)
    assert [column[0].tobytes() for column in beside] == [column.tobytes() for column in alone]
    assert alone.integrals[0] == math.fsum(values[..., :6].ravel())
    assert alone.centroids.tolist() == [[2.5, 1.5, 1]]


@given(strategies.random_seeds, st.integers(-1074, 900), st.sampled_from([1, 30, 100]))
def test_an_integral_is_the_exact_sum_rounded_once_on_any_split(seed, lowest, spread):
    random, shape = np.random.default_rng(seed), (3, 4, 70)
    values = np.ldexp(random.normal(size=shape), lowest + random.integers(0, spread, shape))
    values[random.random(shape) < 0.2] = 0
    [integral] = found_in(values)[1].integrals
    assert integral == math.fsum(values.ravel())
    assert integral == found_in(values, blocks=7)[1].integrals[0]


def test_terms_too_small_to_count_are_dropped_alike_in_any_order():
    terms = [1e300, 3.0, -1e300, 1e280, -1e-200]
    rows = (np.reshape(order, (1, 1, 5)) for order in itertools.permutations(terms))
    [integral] = {found_in(row, blocks=1 + n % 3)[1].integrals[0] for n, row in enumerate(rows)}
    assert integral == pytest.approx(1e280, abs=2.0**-84 * 1e300)


def folded(points, shape):
    """Ones at the (z, y, x) of ``points``, brought into a periodic box."""
    values = np.zeros(shape)
    values[tuple(np.mod(points, shape).T)] = 1
    return values


def assert_in_one_piece(table, points, shape, row=0):
    """The centroid lies in the box, and so does the lower end of the bounds."""
    xyz, sides = np.array(points)[:, ::-1], shape[::-1]
    xyz = xyz - xyz.min(axis=0) // sides * sides
    assert table.sizes[row] == len(points)
    assert table.centroids[row] == pytest.approx(
        xyz.sum(axis=0) % (np.multiply(sides, len(xyz))) / len(xyz)
    )
    assert table.bounds[row].tolist() == np.ravel([xyz.min(axis=0), xyz.max(axis=0)], "F").tolist()


@pytest.mark.parametrize("centre", [(16, 16, 6), (0, 31, 25), (7, 1, 16)])
@pytest.mark.parametrize("blocks", [1, 12])
def test_a_ball_wider_than_half_the_box_is_measured_in_one_piece(centre, blocks):
    steps = np.indices((23, 23, 23)).reshape(3, -1).T - 11
    ball, shape = centre + steps[(steps**2).sum(axis=1) <= 11**2], (32, 32, 32)
    _, table = found_in(folded(ball, shape), 1, periodic=True, blocks=blocks)
    assert table.centroids.tolist() == [list(centre[::-1])]
    assert_in_one_piece(table, ball, shape)


def long_rod(comm=None, blocks=1):
    """It passes through the box three times along x, and never meets itself."""
    rod, shape = [(2, 17 + n // 3, 5 + n) for n in range(30)], (4, 20, 10)
    options = {"periodic": True, "connectivity": 18, "blocks": blocks, "comm": comm}
    return found_in(folded(rod, shape), 1, **options)[1], rod, shape


@pytest.mark.parametrize("blocks", [1, 2, 16])
def test_a_rod_longer_than_the_box_is_measured_in_one_piece(blocks):
    assert_in_one_piece(*long_rod(blocks=blocks))


def test_ranks_put_a_rod_together(ranks, size):
    assert_in_one_piece(*ranks.run(size, long_rod, 3 * size)[0])


@pytest.mark.parametrize("blocks", [1, 2, 9])
def test_a_feature_stays_in_the_box_only_along_the_axes_that_it_reaches_round(blocks):
    pipe = [(1, y, x) for y in (-1, 0, 1, 2) for x in range(8)]
    _, table = found_in(folded(pipe, (3, 9, 8)), 1, periodic=True, blocks=blocks)
    assert table.centroids.tolist() == [[3.5, 0.5, 1]]
    assert table.bounds.tolist() == [[0, 7, 8, 11, 1, 1]]


@pytest.mark.parametrize("blocks", [1, 4])
def test_a_grown_feature_is_measured_in_one_piece(blocks):
    values = np.array([[[8, 7, 6, 5, 4, 3, 2, 1, 4, 9, 5, 0, 9, 8.5]]])
    labels, table = found_in(values, 9, periodic=(False, False, True), blocks=blocks, grow=True)
    assert labels.ravel().tolist() == [1] * 7 + [0] * 4 + [1] * 3
    assert_in_one_piece(table, [(0, 0, x) for x in range(11, 21)], values.shape, row=1)


def table_of(grid, values, **rule):
    add(grid.GetCellData(), "f", np.array(values, float))
    table = run_all(BlockFeatures, grid, (CELLS, "f"), LowerThreshold=1, **rule)[1]
    return arrays_of(table.GetRowData())


def test_the_period_of_uneven_cells_is_the_length_of_their_grid():
    grid = rectilinear([10, 11, 14, 15, 17, 22], [0, 1], [0, 1])
    rows = table_of(grid, [1, 1, 1, 0, 1], Periodic=(1, 0, 0), BlocksPerRank=2)
    assert rows["Volume"].tolist() == [10]  # from 17 to 27
    assert rows["Centroid"][0, 0] == pytest.approx(22)
    assert rows["Bounds"][0, :2].tolist() == [19.5, 26.5]


def test_a_single_layer_of_cells_has_a_volume_and_a_plane_has_an_area():
    assert table_of(image((3, 2, 2), spacing=(2, -3, 5)), [1, 1])["Volume"].tolist() == [60]
    assert table_of(image((3, 2, 1), spacing=(2, -3, 5)), [1, 1])["Volume"].tolist() == [12]


@pytest.mark.parametrize("shift", [0, 7])
def test_the_bounds_in_a_turned_grid_are_those_of_the_samples(shift):
    shape, grid = (3, 9, 10), Grid.uniform((10, 9, 3), (5e5, 2, 3), (0.2, -1, 2), turned())
    diagonal = np.array([(1, n, shift + n) for n in range(7)])
    options = {"grid": grid, "connectivity": 18, "periodic": True, "blocks": 4}
    _, table = found_in(folded(diagonal, shape), 1, **options)
    places = grid.origin + diagonal[:, ::-1] @ grid.basis.T
    expected = np.ravel([places.min(axis=0), places.max(axis=0)], "F")
    assert table.bounds[0] == pytest.approx(expected, rel=0, abs=1e-9)


def unfolded(members, connectivity):
    """The points of one feature as a walk over it finds them, unless it meets itself on an axis."""
    steps = np.argwhere(ndimage.generate_binary_structure(3, REACH[connectivity])) - 1
    first = np.argwhere(members)[0]
    places, waiting, all_round = {tuple(first): first}, [first], np.zeros(3, bool)
    while waiting:
        for place in waiting.pop() + steps:
            point = tuple(place % members.shape)
            if point in places:
                all_round |= places[point] != place
            elif members[point]:
                places[point] = place
                waiting.append(place)
    return np.where(all_round, list(places), list(places.values()))


@given(strategies.random_seeds, st.sampled_from([6, 18, 26]), st.integers(1, 9), st.booleans())
def test_any_feature_is_measured_as_a_walk_over_it_finds_it(seed, connectivity, blocks, grow):
    random = np.random.default_rng(seed)
    values = random.random(random.integers(2, 8, 3))
    lower = np.quantile(values, {6: 0.72, 18: 0.87, 26: 0.9}[connectivity])
    options = {"connectivity": connectivity, "blocks": blocks, "grow": grow}
    labels, table = found_in(values, lower, periodic=True, **options)
    for row in range(labels.max() + 1):
        assert_in_one_piece(table, unfolded(labels == row, connectivity), values.shape, row)


@pytest.mark.parametrize("size", [5e-324, 3e-310, -1e-30, 1, -7e6, 1e300])
def test_long_runs_of_similar_values_sum_as_single_points_do(size):
    values = size * (1 + np.random.default_rng(0).random((1, 2, 100)))
    _, along_x = found_in(values)
    _, along_z = found_in(values.T.copy())
    assert along_x.integrals[0] == along_z.integrals[0] == math.fsum(values.ravel())
    assert (along_x.minima[0], along_x.maxima[0]) == (values.min(), values.max())


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("others", [0.0, 2.5, -2.5, 1e-9, np.inf])
def test_a_long_run_has_the_extremes_of_its_values_down_to_the_sign_of_zero(dtype, others):
    values = np.full((1, 2, 70), others, dtype)
    values[0, 0, 20:23] = 0.0, -0.0, 0.0
    table = found_in(values)[1]
    in_order = sorted(values.ravel().tolist(), key=lambda x: (x, math.copysign(1, x)))
    assert np.r_[table.minima, table.maxima].tobytes() == np.r_[in_order[0], in_order[-1]].tobytes()
    assert table.integrals[0] == math.fsum(in_order)
