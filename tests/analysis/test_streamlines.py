import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import solve_ivp
from scipy.interpolate import RegularGridInterpolator

from parablocks.analysis import Grid, set_threads
from parablocks.analysis.streamlines import (
    Reason,
    Stepping,
    given_seeds,
    grid_seeds,
    line_seeds,
    random_seeds,
    sphere_seeds,
    trace,
)
from parablocks.comm import BlockField, Box, Decomposition, Group, Piece, RegularLayout
from support import strategies
from support.lines import assert_identical, merged

CUBE = Grid.uniform((9, 9, 9), origin=(-2, -2, -2), spacing=0.5)


def sampled(flow, grid=CUBE):
    k, j, i = np.meshgrid(*grid.ticks[::-1], indexing="ij")
    x, y, z = np.moveaxis(np.stack([i, j, k], -1) @ grid.basis.T + grid.origin, -1, 0)
    return np.stack(np.broadcast_arrays(x, *flow(x, y, z))[1:], -1).astype(float)


def helix(x, y, z):
    """It is linear, so the grid holds it exactly."""
    return -y, x, 0.2


def swirl(x, y, z):
    return np.sin(z) + np.cos(2 * y), np.sin(2 * x) + np.cos(z), np.sin(y) + np.cos(x)


def traced(velocity, seeds, grid=CUBE, comm=None, blocks=1, periodic=False, **stepping):
    with Group(comm) as group:
        layout = RegularLayout(group, Decomposition(grid.shape, blocks, periodic=periodic))
        field = BlockField.distribute(layout, [Piece(Box.of(grid.shape), {"v": velocity})])
        lines = trace(field, grid, "v", given_seeds(group, seeds), Stepping(**stepping))
    found = {}
    for n, seed in enumerate(lines.seed_ids):
        rows = slice(*lines.offsets[n : n + 2])
        found[seed, int(np.sign(lines.times[rows][-1]))] = {
            "points": lines.points[rows],
            "times": lines.times[rows],
            "v": lines.arrays["v"][rows],
            "reason": lines.reasons[n],
        }
    assert len(found) == len(lines.seed_ids)
    return found


def helix_error(**stepping):
    """How far from the closed form a line of length 6 ends, and its number of points."""
    line = traced(sampled(helix), [(1, 0, -1)], unit="length", max_length=6, **stepping)[0, 1]
    angle = 6 / np.hypot(1, 0.2)
    exact = np.cos(angle), np.sin(angle), -1 + 0.2 * angle
    return np.linalg.norm(line["points"][-1] - exact), len(line["points"])


@pytest.mark.parametrize(("method", "order"), [("rk2", 2), ("rk4", 4), ("rk45", 5)])
def test_each_method_converges_at_its_order(method, order):
    steps = (0.06, 0.03, 0.015) if order == 5 else (0.03, 0.015, 0.0075)  # above rounding
    errors = [helix_error(method=method, step=h, min_step=h, max_step=h)[0] for h in steps]
    assert -np.diff(np.log2(errors)) == pytest.approx(order, abs=0.15)


def test_the_adaptive_method_takes_the_steps_that_its_tolerance_needs():
    runs = {e: helix_error(max_error=e, min_step=1e-4, max_step=2) for e in (1e-4, 1e-7, 1e-10)}
    for tolerance, (error, points) in runs.items():
        assert error < tolerance * points
    assert runs[1e-4][1] < runs[1e-7][1] < runs[1e-10][1] < 250


@pytest.mark.parametrize("uneven", [False, True])
def test_lines_agree_with_scipy_on_the_interpolated_field(uneven):
    ticks = np.linspace(-2, 2, 9) + uneven * 0.15 * np.sin(np.arange(9) * 2)
    grid = Grid.rectilinear(ticks, ticks, ticks) if uneven else CUBE
    velocity = sampled(swirl, grid)
    at = RegularGridInterpolator((ticks,) * 3, velocity.transpose(2, 1, 0, 3))
    seeds = np.random.default_rng(2).uniform(-0.5, 0.5, (3, 3))
    lines = traced(
        velocity, seeds, grid, unit="length", max_error=1e-10, min_step=1e-4, max_length=1.2
    )
    assert len(lines) == 6
    for (seed, sign), line in lines.items():
        slope = lambda _, p: sign * at(p)[0] / np.linalg.norm(at(p))  # noqa: B023, E731
        end = solve_ivp(slope, (0, 1.2), seeds[seed], rtol=1e-9, atol=1e-9).y[:, -1]
        assert line["points"][-1] == pytest.approx(end, abs=2e-6)
        assert line["v"] == pytest.approx(at(line["points"]), abs=1e-12)


@pytest.mark.parametrize("method", ["rk2", "rk4", "rk45"])
@pytest.mark.parametrize(
    ("limit", "reason", "distance"),
    [
        ({"max_steps": 7}, Reason.OUT_OF_STEPS, 0.7),
        ({"max_length": 1.234}, Reason.OUT_OF_LENGTH, 1.234),
        ({"max_time": 0.33}, Reason.OUT_OF_TIME, 0.66),
        ({}, Reason.OUT_OF_DOMAIN, 1.9),
    ],
)
def test_each_limit_ends_a_line_exactly(method, limit, reason, distance):
    steps = {"unit": "length", "step": 0.1, "max_step": 0.1, "method": method}
    lines = traced(sampled(lambda x, y, z: (2, 0, 0)), [(0.05, 0.3, 0)], **steps, **limit)
    for sign in (1, -1):
        reach = distance + 0.1 * (not limit and sign < 0)
        assert lines[0, sign]["reason"] == reason
        assert lines[0, sign]["points"][-1] == pytest.approx((0.05 + sign * reach, 0.3, 0))
        assert lines[0, sign]["times"][-1] == pytest.approx(sign * reach / 2)


def test_a_line_stops_at_a_sink_and_before_missing_data():
    rules = {"direction": "forward", "terminal_speed": 0.05, "max_error": 1e-6}
    [line] = traced(sampled(lambda x, y, z: (-x, -y, -z)), [(1, 1, 1)], **rules).values()
    assert line["reason"] == Reason.STAGNATION
    assert np.linalg.norm(line["points"][-1]) < 0.05 < np.linalg.norm(line["points"][-2])

    holed = sampled(lambda x, y, z: (np.where(x > 1.2, np.nan, 1), 0, 0))
    [line] = traced(holed, [(0, 0.1, 0.1)], direction="forward", method="rk4").values()
    assert line["reason"] == Reason.MISSING_DATA
    assert 0.8 < line["points"][-1, 0] <= 1
    assert np.isfinite(line["v"]).all()


def test_a_periodic_line_is_that_through_the_repeated_field():
    velocity = np.random.default_rng(0).random((4, 5, 6, 3)) - 0.2
    small, large = Grid.uniform((6, 5, 4)), Grid.uniform((54, 45, 36), origin=(-24, -20, -16))
    rules = {"method": "rk4", "max_length": 14}
    wrapped = traced(velocity, [(5.5, 1, 3.5)], small, blocks=6, periodic=True, **rules)
    unrolled = traced(np.tile(velocity, (9, 9, 9, 1)), [(5.5, 1, 3.5)], large, **rules)
    for key, line in unrolled.items():
        assert line["reason"] == Reason.OUT_OF_LENGTH
        assert wrapped[key]["points"] == pytest.approx(line["points"], abs=1e-9)


@settings(max_examples=30)
@given(
    strategies.sizes,
    st.sampled_from([1, 2, 5, 27, 100]),
    st.sampled_from(["rk2", "rk4", "rk45"]),
    st.sampled_from([0.3, 3.5]),
    st.booleans(),
    st.booleans(),
    st.integers(1, 3),
)
def test_lines_have_the_same_bits_on_any_ranks_blocks_and_threads(
    ranks, size, blocks, method, step, periodic, uneven, threads
):
    ticks = np.linspace(-2, 2, 9) ** 3 / 4
    grid = Grid.rectilinear(ticks, ticks, ticks) if uneven else CUBE
    velocity, seeds = sampled(swirl, grid), np.random.default_rng(1).uniform(-2.1, 2.1, (90, 3))
    seeds[:10] /= 100  # in the smallest cells, from which even a long step stays in the grid
    rules = {
        "method": method,
        "step": step,
        "max_step": step,
        "max_steps": 70,
        "periodic": periodic,
    }

    def body(comm):
        set_threads(threads)
        try:
            return traced(velocity, seeds, grid, comm, blocks, **rules)
        finally:
            set_threads(None)

    expected = traced(velocity, seeds, grid, **rules)
    assert expected
    assert_identical(merged(ranks.run(size, body)), expected)


def test_seeds_on_block_faces_edges_and_corners_are_traced_once(ranks, size):
    seeds = sampled(lambda x, y, z: (x, y, z)).reshape(-1, 3)  # every point of the grid

    def body(comm):
        inward = sampled(lambda x, y, z: (0.1 - x, 0.2 - y, 0.3 - z))
        return traced(inward, seeds, comm=comm, blocks=27, direction="forward", max_steps=3)

    lines = merged(ranks.run(size, body))
    assert np.array_equal([lines[n, 1]["points"][0] for n in range(len(seeds))], seeds)


def test_a_line_along_a_block_edge_is_whole(ranks, size):
    def body(comm):
        along = sampled(lambda x, y, z: (1, 0, 0))
        return traced(
            along, [(-2, 0, 0)], comm=comm, blocks=8, method="rk4", unit="length", step=0.25
        )

    [line] = merged(ranks.run(size, body)).values()
    assert line["points"][:, 0] == pytest.approx(np.linspace(-2, 2, 17))


def test_lines_longer_than_one_call_of_the_kernel_are_whole():
    seeds = [(1, 0, z) for z in np.linspace(-1, 1, 40)]
    circles = sampled(lambda x, y, z: (-y, x, 0))
    lines = traced(circles, seeds, method="rk4", unit="length", step=0.01, max_steps=20_000)
    assert len(lines) == 80
    for (_, sign), line in lines.items():
        assert np.abs(line["points"][:, 1] - np.sin(sign * 0.01 * np.arange(20_001))).max() < 1e-5


def test_built_in_seeds_lie_where_they_should_on_any_ranks(ranks, size):
    box = [(0, 10, 5), (4, 12, 5)]

    def body(comm):
        with Group(comm) as group:
            made = random_seeds(group, 5, box, 9), grid_seeds(group, (2, 2, 9), box)
            return *made, line_seeds(group, 3, box)

    fractions = np.random.default_rng(9).random((5, 3))
    expected = (
        (0, 10, 5) + fractions * (4, 2, 0),
        [(1, 10.5, 5), (3, 10.5, 5), (1, 11.5, 5), (3, 11.5, 5)],
        [(0, 10, 5), (2, 11, 5), (4, 12, 5)],
    )
    for shares, places in zip(zip(*ranks.run(size, body), strict=True), expected, strict=True):
        assert np.array_equal(np.concatenate([share.points for share in shares]), places)
        assert np.concatenate([share.ids for share in shares]).tolist() == list(range(len(places)))


@pytest.mark.parametrize(("radii", "dimension"), [(2, 3), ((2, 0, 2), 2)])
def test_seeds_fill_a_sphere_evenly_and_alike_on_any_ranks(ranks, size, radii, dimension):
    def body(comm):
        with Group(comm) as group:
            return sphere_seeds(group, 2000, (1, 2, 3), radii, 7)

    whole, shares = body(None), ranks.run(size, body)
    assert np.array_equal(np.concatenate([share.points for share in shares]), whole.points)
    assert np.concatenate([share.ids for share in shares]).tolist() == list(range(2000))
    x, _, z = (offsets := (whole.points - (1, 2, 3)) / 2).T
    volumes_within = np.linalg.norm(offsets, axis=1) ** dimension
    assert volumes_within.max() <= 1
    assert stats.kstest(volumes_within, "uniform").pvalue > 0.01
    assert stats.kstest(np.arctan2(z, x), "uniform", (-np.pi, 2 * np.pi)).pvalue > 0.01
