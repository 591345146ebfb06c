"""The parts of the tracing kernels that the filters' tests reach only in some of their cases."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from parablocks.analysis import Grid
from parablocks.analysis.ftle import flow_map
from parablocks.analysis.ftle.stretching import log_stretching
from parablocks.analysis.pathlines import pathlines
from parablocks.analysis.streamlines import Seeds, Stepping, trace
from parablocks.analysis.tracing import GridFlow, Timing
from parablocks.comm import BlockField, Box, Group, Piece
from parablocks.worklets.compact import copy_runs
from parablocks.worklets.jit import kernel
from parablocks.worklets.switches import fixed

GRID = Grid.uniform((9, 8, 7))
WIND = np.array([1.0, 0.5, -0.25])


def field_of(values, blocks=1):
    piece = Piece(Box.of(GRID.shape), {"v": values})
    return BlockField.adopt(Group(), [piece], blocks_per_rank=blocks)


def windy(blocks, speed=1):
    return GridFlow(field_of(np.tile(speed * WIND, (*GRID.shape, 1)), blocks), GRID, "v")


def is_inside(points):
    return ((points >= 0) & (points <= GRID.bounds[1])).all(axis=-1)


@pytest.mark.parametrize("kind", ["f4", "f8"])
@pytest.mark.parametrize("stored_components", [3, 4])
def test_velocities_along_lines_are_scipys_in_every_cell(kind, stored_components):
    random = np.random.default_rng(0)
    values = random.normal(size=(*GRID.shape, stored_components)).astype(kind)[..., :3]
    middles = GRID.centres().positions()
    seeds = Seeds(middles, 10**9 * np.arange(len(middles)))
    lines = trace(field_of(values), GRID, "v", seeds, Stepping(max_steps=3), position_type=float)
    places = lines.points.T[::-1]
    expected = [map_coordinates(values[..., n], places, order=1, mode="nearest") for n in range(3)]
    assert lines.arrays["v"] == pytest.approx(np.transpose(expected), abs=1e-6)
    assert np.array_equal(lines.points[lines.offsets[:-1]], middles[lines.seed_ids // 10**9])


@pytest.mark.parametrize("blocks", [1, 3])
def test_many_particles_in_short_time_windows_follow_a_rising_wind(blocks):
    starts, times = np.random.default_rng(0).uniform(1, 5, (1000, 3)), np.linspace(0, 3, 7)
    seeds, timing = Seeds(starts, np.arange(1000)), Timing(0, 3, step=0.25)
    lines = pathlines(times, lambda step: windy(blocks, times[step]), seeds, timing)
    own_starts = np.repeat(starts[lines.seed_ids], np.diff(lines.offsets), axis=0)
    assert lines.points == pytest.approx(own_starts + np.outer(lines.times**2 / 2, WIND))
    assert np.array_equal(lines.reasons == 7, is_inside(starts + 4.5 * WIND))


@pytest.mark.parametrize("blocks", [1, 3])
@pytest.mark.parametrize("sign", [1, -1])
def test_each_of_many_ends_comes_back_to_its_seed(blocks, sign):
    starts = Grid.uniform((41, 37, 33), [3.013 - sign * 3.2] * 3, sign * 0.21)
    found = flow_map([], lambda _: windy(blocks), starts, Timing(0, 2, step=0.5))
    [block] = found.field.blocks.values()
    points, ends = starts.positions(), block.arrays["ends"].reshape(-1, 3)
    lasts = is_inside(points) & is_inside(points + 2 * WIND)
    assert np.array_equal(block.arrays["reasons"].ravel() == 7, lasts)
    assert np.allclose(ends[lasts], points[lasts] + 2 * WIND)
    assert np.array_equal(np.isnan(ends[:, 0]), ~is_inside(points))


@pytest.mark.parametrize(
    "stretches", [(3, 2, 1), (3, 1, 1), (3, 3, 1), (3, 3 - 1e-4, 1), (2, 2, 2), (1e9, 1, 1e-9)]
)
def test_the_stretching_of_a_linear_map_is_its_largest_singular_value(stretches):
    turn, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))
    ends = (GRID.positions() @ turn * stretches).reshape(*GRID.shape, 3)
    found = log_stretching(ends, np.ones(GRID.shape, bool), GRID.flat, np.eye(3))
    assert found == pytest.approx(np.full(GRID.shape, 2 * np.log(stretches[0])), abs=1e-7)


@pytest.mark.parametrize("kind", ["u1", "f8", "3f4"])
def test_runs_of_any_length_are_copied_as_slices_are(kind):
    counts = np.arange(70)
    starts = np.cumsum(counts) - counts
    places = np.where(counts % 7 == 0, -1, starts + counts)
    source, target, expected = np.zeros((3, 2600), kind)
    source.T[...] = np.arange(2600) % 250 + 1
    for start, place, count in zip(starts, places, counts, strict=True):
        if place >= 0:
            expected[place : place + count] = source[start : start + count]
    copy_runs(source, starts, target, places, counts)
    assert np.array_equal(target, expected)


@kernel
def _scaled(options):
    if options.is_broken:
        return options.no_such_field
    return options.scale * (2 if options.doubles else 1)


def test_a_kernel_is_compiled_without_the_branches_that_are_switched_off():
    kind = np.dtype([("is_broken", bool), ("scale", float), ("doubles", bool)], align=True)
    [options] = np.array([(False, 1.5, True)], kind)
    assert _scaled(fixed(options, is_broken=False)) == 3
    assert _scaled(fixed(options, is_broken=False, doubles=False)) == 1.5
