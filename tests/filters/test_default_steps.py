"""Neither the accuracy nor the cost of the default steps depends on the shape of the cells."""

import numpy as np
import pytest

from parablocks.filters.parallel import BlockFTLE, BlockLagrangian, BlockPathlines, BlockStreamlines
from support.datasets import arrays_of, image, points_of, rectilinear
from support.earth import ends_of, finished, seeds_at
from support.flows import Unsteady, carrying, solid
from support.lines import lines_of, paths_of

FORWARD = {"IntegrationDirection": "FORWARD"}


def steady(grid, flow, end):
    return Unsteady([0, end], lambda time: carrying(grid, flow))


def steps_of(algorithm):
    return algorithm.GetWorkloads()[0].steps


@pytest.mark.parametrize("width", [1, 30, 1e4])
@pytest.mark.parametrize("method", ["Runge-Kutta 2", "Runge-Kutta 4-5"])
@pytest.mark.parametrize("kind", ["image", "rectilinear"])
def test_no_streamline_jumps_a_layer_of_missing_data(kind, method, width):
    across = np.arange(4) * width
    grid = image((4, 4, 40), spacing=(width, width, 1))
    grid = grid if kind == "image" else rectilinear(across, across, np.arange(40) ** 1.5 / 4)
    layer = np.unique(points_of(grid)[:, 2])[20]
    data = carrying(grid, lambda x, y, z, t: (0, 0, np.where(z == layer, np.nan, 1)))
    seeds = seeds_at([(width, width, z) for z in np.linspace(0.1, 10, 15)])
    tracer = finished(BlockStreamlines, data, SeedSource=seeds, IntegratorType=method, **FORWARD)
    lines = lines_of(tracer.GetOutput()).values()
    assert len(lines) == 15
    assert all(line["reason"] == 8 and line["points"][-1, 2] < layer for line in lines)


def circle(x, y, z, t):
    return -y, x, 0


@pytest.mark.parametrize(
    "scale", [(1e-9, 1e-9, 1e-9), (1e18, 1e18, 1e18), (1, 1, 1e4), (1e3, 1, 1e-2)]
)
@pytest.mark.parametrize("kind", ["image", "mesh"])
def test_a_streamline_is_as_good_and_as_cheap_in_any_units(kind, scale):
    def traced(scale):
        grid = image((9, 9, 9), np.multiply(scale, -2), np.multiply(scale, 0.5))
        grid = grid if kind == "image" else solid("hexahedra", 9, lambda points: points * scale)
        stretched = carrying(
            grid, lambda x, y, z, t: (-y * scale[0] / scale[1], x * scale[1] / scale[0], 0)
        )
        seed = seeds_at(np.multiply((1, 0, 0.1), scale))
        tracer = finished(BlockStreamlines, stretched, SeedSource=seed, MaximumSteps=300, **FORWARD)
        x, y, _ = (lines_of(tracer.GetOutput())[0, 1]["points"] / scale).T
        return np.abs(np.hypot(x, y) - 1).max(), np.ptp(np.unwrap(np.arctan2(y, x)))

    (error, angle), (_, usual_angle) = traced(scale), traced((1, 1, 1))
    assert error < 1e-3 and usual_angle / 2 < angle < 2 * usual_angle


def test_a_step_that_the_user_sets_is_a_part_of_the_diagonal():
    data = carrying(image((3, 3, 200), spacing=(30, 40, 1)), lambda x, y, z, t: (0, 0, 1 + 0 * z))
    rules = {"IntegratorType": "Runge-Kutta 4", "InitialIntegrationStep": 0.2}
    tracer = finished(BlockStreamlines, data, SeedSource=seeds_at((9, 9, 0)), **rules, **FORWARD)
    heights = lines_of(tracer.GetOutput())[0, 1]["points"][:, 2]
    assert np.diff(heights) == pytest.approx(0.2 * np.linalg.norm((30, 40, 1)))


def test_thin_layers_do_not_slow_a_horizontal_flow():
    def cost(thickness):
        grid = image((20, 20, 4), (-1e5, -1e5, 0), (1e4, 1e4, thickness))
        return steps_of(finished(BlockFTLE, carrying(grid, circle), EndTime=1))

    assert cost(10) == pytest.approx(cost(1e4), rel=0.01)


def test_a_vortex_in_the_fine_core_of_a_grid_keeps_its_radius():
    def vortex(x, y, z, t):
        spin = 0.003 / (x * x + y * y + 0.003**2)
        return -spin * y, spin * x, 0

    ticks = np.sinh(np.linspace(-6, 6, 81)) / np.sinh(6)
    steps = steady(rectilinear(ticks, ticks, [0]), vortex, 1)
    [end] = ends_of(finished(BlockPathlines, steps, SeedSource=seeds_at((0.002, 0))))
    assert np.linalg.norm(end) == pytest.approx(0.002, rel=0.005)


@pytest.mark.parametrize("wild", [1e4, 1e20])
def test_a_wild_value_slows_only_the_particles_that_meet_it(wild):
    def spoilt(x, y, z, t):
        return np.where((x == 9) & (y == 9), wild, -y), x, 0

    grid, seeds = image((21, 21, 1), (-10, -10, 0)), seeds_at([(2, 0), (0, 5)])
    clean, found = (
        finished(BlockPathlines, steady(grid, flow, 3), SeedSource=seeds)
        for flow in (circle, spoilt)
    )
    assert steps_of(found) == steps_of(clean)
    assert np.array_equal(ends_of(found), ends_of(clean))


def test_a_fast_particle_does_not_jump_missing_data():
    def jet(x, y, z, t):
        return np.where(x == 30, np.nan, np.where((y == 50) & (x < 40), 500, 1)), 0, 0

    paths = finished(
        BlockPathlines, steady(image((100, 100, 1)), jet, 1), SeedSource=seeds_at((1, 50))
    )
    [line] = paths_of(paths.GetOutput()).values()
    assert line["reason"] == 8 and 27 < line["points"][-1, 0] <= 29
    assert np.diff(line["points"][:, 0]).max() <= 1


@pytest.mark.parametrize("method", ["Exchange", "Communication Free"])
def test_a_flow_map_takes_sub_steps_where_particles_are_fast(method):
    def quickening(x, y, z, t):
        return -y * (1 + t), x * (1 + t), 0

    grid = image((41, 41, 1), (-20, -20, 0))
    steps = Unsteady([0, 0.5, 1], lambda time: carrying(grid, quickening, time))
    maps = finished(BlockLagrangian, steps, Directory="", Method=method)
    assert not maps.GetLastError() + maps.GetLastWarning()
    seeds = points_of(maps.GetOutput()) @ (1, 1j, 0)
    ends = arrays_of(maps.GetOutput().GetPointData())["FlowMap"] @ (1, 1j, 0)
    is_fast = (np.abs(seeds) > 7) & (np.abs(seeds) < 19)
    assert np.abs(ends - seeds * np.exp(1.5j))[is_fast].max() < 0.01
