"""Tracing through AMR, where the finest level wins."""

import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkStringArray, vtkVersion
from vtkmodules.vtkFiltersCore import vtkCellDataToPointData

from parablocks.analysis.streamlines import Reason
from parablocks.bridge import datasets
from parablocks.filters.parallel import BlockFTLE, BlockLagrangian, BlockPathlines, BlockStreamlines
from parablocks.io.vtk.files import read_dataset
from support.amr import NESTED, Patch, amr, finest_levels, held_by
from support.datasets import add, add_one_by_one, arrays_of, cloud, points_of, turned
from support.flows import Unsteady, spiral, swirl
from support.lines import assert_identical, gaps, lines_of, merged, paths_of, vtk_lines
from support.marks import full
from support.real_meshes import unpacked
from support.running import CELLS, complaint, run
from support.simulations import feed, live, stored_map

PLACE = {"spacing": 0.5, "origin": (-2, -2, -2)}
RK4 = {"IntegratorType": 1, "IntegrationDirection": 2, "InitialIntegrationStep": 0.2}
SEEDS = np.float32(np.random.default_rng(1).uniform(-1.4, 1.4, (40, 3)))
VECTORS = {"points": "v", "cells": (CELLS, "cell v")}
MOVED = (*NESTED[:2], Patch(1, (6, 4, 2), (14, 12, 10)))
FLAT = [p._replace(start=(*p.start[:2], 0), stop=(*p.stop[:2], 0)) for p in NESTED]


def flowing(patches=NESTED, flow=swirl, time=0, dtype="f8", **options):
    """AMR from -2 to 2, with the arrays "v" and "heat", which is x + 2t."""

    def vectors(places):
        return np.stack(np.broadcast_arrays(*flow(*places.T, time)), axis=1).astype(dtype)

    return amr(patches, {"v": vectors, "heat": lambda p: p[:, 0] + 2 * time}, **PLACE | options)


def traced(data, array="v", seeds=SEEDS, **properties):
    properties = {"SeedSource": cloud(seeds), "MaximumSteps": 40} | properties
    return lines_of(run(BlockStreamlines, data, array, **properties))


def joined(lines, name):
    return np.concatenate([line[name] for line in lines.values()])


@pytest.mark.both_builds
@pytest.mark.parametrize("place", VECTORS)
def test_lines_are_those_of_vtk(place):
    if place == "points" and vtkVersion.GetVTKVersion().startswith("9.6."):
        pytest.skip("At a patch's face, VTK 9.6 strays from the lines of VTK 9.2 and 9.7.")
    patches = [Patch(0, (0, 0, 0), (8, 8, 8)), Patch(1, (2, 2, 4), (12, 12, 12)), NESTED[-1]]
    data = flowing(patches, dtype="f4", blanked=True)
    ours = traced(data, VECTORS[place], **RK4)
    theirs = vtk_lines(data, VECTORS[place], cloud(SEEDS), 40, **RK4)
    assert len(ours) == len(theirs) == 80 and gaps(ours, theirs).max() < 1e-4
    assert max(abs(len(ours[key]["points"]) - len(theirs[key]["points"])) for key in ours) <= 2


@pytest.mark.parametrize("ratio", [2, 3, (4, 1, 2)])
@pytest.mark.parametrize("ghosts", [0, 1])
def test_each_point_has_the_cell_vector_of_the_finest_level(ratio, ghosts):
    sizes = np.ones(3, int) * ratio
    patches = [
        Patch(0, (0, 0, 0), (8, 8, 8), ghosts),
        Patch(1, tuple(sizes * (1, 2, 2)), tuple(sizes * (6, 7, 6)), ghosts),
        Patch(2, tuple(sizes**2 * (3, 3, 3)), tuple(sizes**2 * (5, 5, 4)), ghosts),
    ]
    lines = traced(flowing(patches, ratio=ratio), VECTORS["cells"])
    places = (joined(lines, "points") + 2) * 2
    levels = finest_levels(patches, ratio)[tuple((places * sizes**2).astype(int).T[::-1])]
    cells = sizes ** levels[:, None]
    centres = (np.floor(places * cells) + 0.5) / cells / 2 - 2
    assert set(levels) == {0, 1, 2}
    assert np.allclose(joined(lines, "cell v"), np.transpose(swirl(*centres.T)))
    assert np.allclose(joined(lines, "heat"), joined(lines, "points")[:, 0])


@pytest.mark.parametrize("plane", [(0, 1, 2), (0, 2, 1), (2, 0, 1)])
@pytest.mark.parametrize("components", [2, 3])
def test_flat_amr_in_any_plane_gives_circles(plane, components):
    """The axes of ``FLAT`` go to those of the ``plane``. A third component is ignored."""
    order, spanning = np.argsort(plane), sorted(plane[:2])
    patches = [Patch(p.level, *np.array([p.start, p.stop])[:, order].tolist()) for p in FLAT]

    def vectors(places):
        found = np.ones(places.shape)
        found[:, spanning] = places[:, spanning[::-1]] * (-1, 1)
        return found[:, spanning] if components == 2 else found

    lines = traced(
        amr(patches, {"v": vectors}, **PLACE),
        seeds=np.column_stack([SEEDS[:, :2], np.full(40, -2)])[:, order],
        ComputeVorticity=1,
    )
    assert {line["reason"] for line in lines.values()} == {Reason.OUT_OF_STEPS}
    for line in lines.values():
        assert np.ptp(np.linalg.norm(line["points"][:, spanning], axis=1)) < 1e-4
        assert (line["points"][:, plane[2]] == -2).all()
    assert np.allclose(np.abs(joined(lines, "Vorticity")), 2 * np.eye(3)[plane[2]])


def test_amr_that_is_turned_gives_the_same_lines_turned():
    data, turn = flowing(), np.reshape(turned(), (3, 3))
    expected = traced(data, **RK4)
    for grid in datasets.leaves(data):
        grid.SetDirectionMatrix(turn.ravel())
        grid.SetOrigin(turn @ grid.GetOrigin())
        add(grid.GetPointData(), "v", arrays_of(grid.GetPointData())["v"] @ turn.T)
    found = traced(data, seeds=SEEDS @ turn.T, **RK4)
    assert np.allclose(joined(found, "points") @ turn, joined(expected, "points"))
    assert "Switch Periodic off" in complaint(BlockStreamlines, data, "v", Periodic=(1, 0, 0))


def test_vorticity_and_text_come_from_the_finest_cell():
    data = flowing(flow=spiral)
    for grid in datasets.leaves(data):
        label = arrays_of(grid.GetPointData())["heat"]
        add_one_by_one(grid.GetPointData(), "label", vtkStringArray, map(str, label))
    lines = traced(data, ComputeVorticity=1)
    assert np.allclose(joined(lines, "Vorticity"), (0.1, -0.05, 2))
    misses = np.abs(joined(lines, "label").astype(float) - joined(lines, "points")[:, 0])
    assert 0.2 < misses.max() <= 0.25


def test_a_line_ends_at_a_hole_in_the_finest_level_and_beyond_the_patches():
    data = flowing([NESTED[0], Patch(1, (2, 2, 2), (6, 8, 8))], lambda x, *_: (1 + 0 * x, 0, 0))
    fine = datasets.leaves(data)[1]
    fine.BlankCell(fine.ComputeCellId([2, 0, 0]))
    seeds = np.array([[-2, -1.4, -1.4], [-2, -1.1, -1.4], [-2, 2, 2]])
    lines = traced(data, seeds=seeds, IntegrationDirection=0)
    assert [lines[n, 1]["reason"] for n in range(3)] == [8, 1, 1]
    assert -1.3 < lines[0, 1]["points"][-1, 0] < -1 < lines[1, 1]["points"][-1, 0] < -0.5


def test_a_line_through_many_levels_has_the_steps_and_the_digits_of_each():
    patches = [Patch(n, (4 * 2**n - 2,) * 3, (4 * 2**n + 2,) * 3) for n in range(26)]
    data = flowing(patches, lambda x, *_: (1 + 0 * x, 0, 0), dtype="f4", origin=(-1, -1, -1))
    seeds, options = np.ones((1, 3)), RK4 | {"IntegrationDirection": 0, "MaximumSteps": 500}
    [line] = traced(data, seeds=seeds, **options).values()
    steps = np.diff(line["points"][:, 0]) / (0.2 * 3**0.5 * 0.5)
    assert set(np.log2(steps).round(3)) == set(range(-25, 1))


def wavy(x, y, z, t):
    return 1 + 0.3 * swirl(0, np.pi * y / 4, 0)[0], 0.5 * swirl(np.pi * x / 4, 0, 0)[1], 0 * z


@pytest.mark.parametrize("place", VECTORS)
def test_a_periodic_line_is_that_through_copies_of_the_patches(place):
    copies = [
        Patch(p.level, *(np.add([p.start, p.stop], (8 * n * 2**p.level, 0, 0))).tolist())
        for p in NESTED
        for n in range(3)
    ]
    options = {"MaximumStreamlineLength": 4, "MaximumSteps": 200} | RK4
    expected = traced(flowing(copies, wavy, origin=(-6, -2, -2)), VECTORS[place], **options)
    found = traced(flowing(flow=wavy), VECTORS[place], Periodic=(1, 0, 0), **options)
    assert np.abs(joined(found, "points")[:, 0]).max() > 4
    assert np.allclose(joined(found, "points"), joined(expected, "points"))


def test_cell_vectors_that_are_moved_to_the_points_have_a_vorticity():
    data = run(vtkCellDataToPointData, flowing(flow=spiral, blanked=True))
    spins = joined(traced(data, "cell v", ComputeVorticity=1), "Vorticity")[:, 2]
    assert np.isclose(spins.max(), 2) and spins.min() > 0.9  # a patch's outer cells have half


def traced_in_parts(comm, dealing, place, patches, properties):
    data = flowing(patches, dtype="f4", held=held_by(comm, patches, dealing))
    seeds = np.concatenate([SEEDS, [[2, 0, 0], [-2, 0.5, 2], [-0.5, -1, 0]]])
    return traced(data, VECTORS[place], seeds, Communicator=comm, **properties)


@pytest.mark.parametrize(
    ("dealing", "place", "patches", "properties"),
    [
        ("scattered", "points", NESTED, {"LoadBalancing": "Always", "ComputeVorticity": 1}),
        ("replicated", "cells", NESTED, {"BlocksPerRank": 3, "Periodic": (1, 1, 1)}),
        full("compact", "cells", [p._replace(ghosts=1) for p in NESTED], {}),
        full("last rank", "points", [Patch(0, (0, 0, 0), (70, 8, 8)), *NESTED[2:]], {}),
        full("shared root", "points", NESTED, {"BlocksPerRank": 2}),
    ],
)
def test_any_split_gives_the_same_bits(ranks, size, dealing, place, patches, properties):
    plain = {name: v for name, v in properties.items() if name in ("Periodic", "ComputeVorticity")}
    [expected] = ranks.run(1, traced_in_parts, "compact", place, patches, plain)
    found = merged(ranks.run(size, traced_in_parts, dealing, place, patches, properties))
    assert len(expected) > 80
    assert_identical(found, expected)


def regridded(comm=None, flow=spiral):
    """It has one level at first, and then two, three and two."""

    def step(time):
        patches = (NESTED[:2], MOVED, NESTED, NESTED, MOVED)[int(2 * time)]
        return flowing(patches, flow, time, held=comm and held_by(comm, patches))

    return Unsteady([0, 0.5, 1, 1.5, 2], step)


def paths_in(comm, place, flow):
    options = {"SeedSource": cloud(SEEDS / 2), "Communicator": comm, "LoadBalancing": "Always"}
    return paths_of(run(BlockPathlines, regridded(comm, flow), VECTORS[place], **options))


def test_pathlines_through_regridded_amr_follow_the_closed_form():
    from scipy.integrate import solve_ivp

    paths = paths_in(None, "points", spiral)
    assert len(paths) == len(SEEDS)
    for path in paths.values():
        times, points = path["IntegrationTime"], path["points"]
        exact = solve_ivp(lambda t, p: spiral(*p, t), (0, 2), points[0], t_eval=times, rtol=1e-9)
        assert times[-1] == 2 and np.abs(points - exact.y.T).max() < 1e-4
        assert np.allclose(path["heat"], points[:, 0] + 2 * times)


@pytest.mark.parametrize("place", ["points", full("cells")])
def test_pathlines_have_the_same_bits_on_any_split(ranks, size, place):
    assert_identical(merged(ranks.run(size, paths_in, place, swirl)), paths_in(None, place, swirl))


def saddle(x, y, z, t):
    return 0.3 * x, -0.3 * y, 0 * z


@pytest.mark.full
@pytest.mark.parametrize("is_flat", [False, True])
def test_the_ftle_of_a_saddle_is_its_rate(is_flat):
    data = Unsteady([0, 2], lambda t: flowing(FLAT, saddle)) if is_flat else regridded(flow=saddle)
    image = run(BlockFTLE, data, "v", SamplingDimensions=(9, 9, 1 if is_flat else 9))
    exponents = arrays_of(image.GetPointData())["FTLE"]
    assert np.allclose(exponents[np.abs(points_of(image)[:, 0]) < 0.6], 0.3, 1e-4)


def recorded(comm, folder, method, is_flat):
    def step(time):
        patches = FLAT if is_flat else (NESTED[:2], MOVED, NESTED)[round(10 * time) % 3]
        return flowing(patches, saddle, held=held_by(comm, patches))

    sizes = 7, 7, 1 if is_flat else 7
    options = {"Directory": folder, "Interval": 4, "Method": method, "SamplingDimensions": sizes}
    recorder = live(BlockLagrangian, comm, **options)
    said = feed(recorder, [0, 0.1, 0.2, 0.3, 0.4], step)
    recorder.Finish()
    return said


@pytest.mark.full
@pytest.mark.parametrize(
    ("method", "is_flat"), [("Exchange", False), ("Exchange", True), ("Communication Free", True)]
)
def test_the_flow_map_of_a_simulation_that_regrids(ranks, size, tmp_path, method, is_flat):
    assert not any(ranks.run(size, recorded, tmp_path, method, is_flat))
    found = stored_map(tmp_path / "flow_map_000000.vti")
    expected = found["seeds"] * np.exp([0.12, -0.12, 0])
    lasted = found["ReasonForTermination"] == Reason.OUT_OF_TIME
    stays = np.abs(expected).max(axis=1) <= 2
    assert np.allclose(found["FlowMap"][lasted], expected[lasted], atol=1e-3)
    assert (lasted == stays).all() if method == "Exchange" else lasted.sum() > 0.6 * stays.sum()


def enzo(file, comm=None, dealing=None):
    """All levels, with the vector "v" on the cells. A rank keeps only its own patches."""
    patches = datasets.leaves(whole := read_dataset(file))
    for number, patch in enumerate(patches):
        parts = (patch.GetCellData().GetArray(f"{axis}-velocity") for axis in "xyz")
        add(patch.GetCellData(), "v", np.column_stack(list(map(vtk_to_numpy, parts))))
        if comm and number not in held_by(comm, patches, dealing):
            patch.Initialize()
    return whole


ENZO_SEEDS = np.float32(0.75 + SEEDS * np.geomspace(0.001, 0.17, 40)[:, None])


def traced_in_enzo(comm, file, dealing):
    return traced(enzo(file, comm, dealing), (CELLS, "v"), ENZO_SEEDS, Communicator=comm)


@pytest.fixture
def enzo_file(data, tmp_path):
    return unpacked(data, "enzo", tmp_path)


@pytest.mark.both_builds
def test_lines_in_enzo_are_those_of_vtk(enzo_file):
    data, array = enzo(enzo_file), (CELLS, "v")
    ours = traced(data, array, ENZO_SEEDS, **RK4)
    theirs = vtk_lines(data, array, cloud(ENZO_SEEDS), 40, **RK4)
    assert len(ours) == 80 and np.quantile(gaps(ours, theirs), 0.9) < 1e-5


@pytest.mark.full
@pytest.mark.parametrize("dealing", ["compact", "scattered"])
def test_lines_in_enzo_have_the_same_bits_on_any_split(ranks, size, enzo_file, dealing):
    found = merged(ranks.run(size, traced_in_enzo, enzo_file, dealing))
    assert_identical(found, traced_in_enzo(None, enzo_file, None))
