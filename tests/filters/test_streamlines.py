import math

import numpy as np
import pytest
from vtkmodules import vtkCommonCore as core
from vtkmodules import vtkCommonDataModel as model

from parablocks.filters.parallel import BlockStreamlines
from support import datasets
from support.datasets import SPLITS, add, arrays_of, cloud, image, piece, points_of, uneven
from support.lines import assert_identical, gaps, lines_of, merged, vtk_lines
from support.running import CELLS, configured, messages, run

SHAPE = (13, 11, 10)
RK4 = {"IntegratorType": 1, "IntegrationDirection": 2, "InitialIntegrationStep": 0.2}

GRIDS = {
    "image": lambda: image(SHAPE, origin=(0.1, -2.3, 3), spacing=(0.7, 1.1, 0.9), start=(-3, 2, 0)),
    "turned image": lambda: image(SHAPE, origin=(0.1, 0.2, 0.3), direction=datasets.turned()),
    "rectilinear": lambda: datasets.rectilinear(*map(uneven, SHAPE)),
    "structured": lambda: datasets.structured(datasets.rectilinear(*map(uneven, SHAPE))),
    "mirrored image": lambda: image(SHAPE, spacing=(1, -1, 1)),
    "descending": lambda: datasets.rectilinear(uneven(13), uneven(11)[::-1], uneven(10)),
    "axes swapped": lambda: datasets.structured(image(SHAPE), lambda p: p[:, [2, 0, 1]]),
    "xy plane": lambda: image((13, 11, 1), origin=(0, 0, 0.3)),
    "xz plane": lambda: datasets.rectilinear(uneven(13), [2.5], uneven(11)),
    "yz plane": lambda: image((1, 13, 11)),
}


def flowing(grid):
    """``grid`` with a swirl that stays in its plane if it is flat, and a linear scalar."""
    x, y, z = (places := points_of(grid)).T / 2
    # The last bit of NumPy's own can depend on where an array lies, and so differ between ranks.
    sin, cos = np.vectorize(math.sin), np.vectorize(math.cos)
    swirl = np.stack([sin(z) + cos(y), sin(x) + cos(z), sin(y) + cos(x)], 1)
    add(grid.GetPointData(), "velocity", swirl * (np.ptp(places, axis=0) > 0))
    add(grid.GetPointData(), "linear", places @ (1, 2, 3))
    return grid


def seeds_in(grid, count=30):
    """Points inside ``grid``, as float32 values since VTK's tracer rounds to those."""
    places, random = points_of(grid), np.random.default_rng(4)
    mixed = random.choice(places, count), random.choice(places, count), places.mean(axis=0)
    return cloud(np.float32(0.5 * mixed[0] + 0.375 * mixed[1] + 0.125 * mixed[2]))


def traced(data, array="velocity", **properties):
    return lines_of(run(BlockStreamlines, data, array, **properties))


@pytest.mark.parametrize("method", [0, 1])
@pytest.mark.parametrize("unit", [1, 2])
@pytest.mark.parametrize("kind", ["image", "rectilinear", "structured", "axes swapped", "xy plane"])
def test_lines_are_those_of_vtk(kind, unit, method):
    data = flowing(GRIDS[kind]())
    rules = RK4 | {"IntegratorType": method, "IntegrationStepUnit": unit, "MaximumSteps": 25}
    ours = traced(data, SeedSource=seeds_in(data), **rules)
    theirs = vtk_lines(data, "velocity", seeds_in(data), **rules)
    assert ours.keys() == theirs.keys()
    for name in ("points", "velocity", "linear", "IntegrationTime"):
        assert np.quantile(gaps(ours, theirs, name), 0.9) < 1e-3, name
    assert np.mean([ours[key]["reason"] == theirs[key]["reason"] for key in ours]) > 0.9


def test_adaptive_lines_follow_the_same_curves_as_those_of_vtk():
    data = flowing(GRIDS["image"]())
    rules = RK4 | {"IntegratorType": 2, "MaximumSteps": 999, "MaximumStreamlineLength": 2}
    rules |= {"MaximumIntegrationStep": 0.05}
    ours = traced(data, SeedSource=seeds_in(data), **rules)
    theirs = vtk_lines(data, "velocity", seeds_in(data), **rules)
    assert ours.keys() == theirs.keys()
    for key, line in ours.items():  # the steps differ, so each point is held against a segment
        starts, steps = line["points"][:-1], np.diff(line["points"], axis=0)
        offsets = theirs[key]["points"][:-3, None] - starts
        shares = np.clip((offsets * steps).sum(-1) / (steps * steps).sum(-1), 0, 1)
        distances = np.linalg.norm(offsets - shares[..., None] * steps, axis=-1).min(axis=1)
        assert (distances < 2e-3).all()


@pytest.mark.parametrize("kind", GRIDS)
def test_any_grid_gives_the_closed_form_of_a_linear_flow(kind):
    data = flowing(GRIDS[kind]())
    places = points_of(data)
    centre, flat = places.mean(axis=0), np.ptp(places, axis=0) == 0
    normal = flat * 1.0 if flat.any() else np.array([1, 2, 2]) / 3
    add(data.GetPointData(), "spin", np.cross(normal, places - centre))
    arm = np.cross(normal, (1, 1, 1)) / np.linalg.norm(np.cross(normal, (1, 1, 1))) * 2
    rules = RK4 | {
        "IntegrationStepUnit": "Length",
        "InitialIntegrationStep": 0.05,
        "MaximumSteps": 300,
    }
    line = traced(data, "spin", SeedSource=cloud(centre + arm), **rules)[0, 1]
    angles = np.arange(301)[:, None] * 0.05 / 2
    circle = centre + arm * np.cos(angles) + np.cross(normal, arm) * np.sin(angles)
    assert line["points"] == pytest.approx(circle, abs=1e-6)
    assert line["linear"] == pytest.approx(circle @ (1, 2, 3), abs=1e-5)
    assert line["IntegrationTime"] == pytest.approx(angles[:, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("plane", "axes"), [((9, 9, 1), [0, 1]), ((9, 1, 9), [0, 2]), ((1, 9, 9), [1, 2])]
)
def test_two_components_are_those_of_the_plane(plane, axes):
    data = image(plane)
    add(data.GetPointData(), "wind", np.tile(np.int16([3, 4]), (81, 1)))
    rules = {"IntegrationDirection": "FORWARD", "MaximumStreamlineLength": 5}
    [line] = traced(data, None, SeedSource=cloud((0, 0, 0)), **rules).values()
    assert line["points"][-1, axes] == pytest.approx((3, 4))
    assert (line["wind"] == (3, 4)).all()


def test_cell_vectors_hold_throughout_their_cell():
    data = image((3, 5, 2))
    add(data.GetCellData(), "bend", np.tile([[1.0, 0, 0], [0, 2, 0]], (4, 1)))
    rules = RK4 | {"IntegrationStepUnit": "Length", "InitialIntegrationStep": 0.01}
    line = traced(data, (CELLS, "bend"), SeedSource=cloud((0.5, 0.5, 0.5)), **rules)[0, 1]
    assert line["points"][-1] == pytest.approx((1, 4, 0.5), abs=0.02)
    assert line["IntegrationTime"][-1] == pytest.approx(0.5 + 3.5 / 2, abs=0.02)
    assert line["bend"][[0, -1]].tolist() == [[1, 0, 0], [0, 2, 0]]


def test_a_line_ends_before_a_blanked_cell():
    data = datasets.structured(image((6, 2, 2)))
    add(data.GetPointData(), "velocity", np.tile([1.0, 0, 0], (24, 1)))
    data.BlankCell(3)
    line = traced(data, SeedSource=cloud((0.5, 0.5, 0.5)), **RK4)[0, 1]
    assert line["reason"] == 8
    assert 2.6 < line["points"][-1, 0] <= 3


def test_arrays_of_every_kind_are_carried_along():
    data = image((5, 2, 2))
    x = points_of(data)[:, 0].astype(int)
    add(data.GetPointData(), "velocity", np.tile(np.float32([1, 0, 0]), (20, 1)))
    add(data.GetPointData(), "whole", np.uint8(x * 50))
    datasets.add_one_by_one(data.GetPointData(), "bit", core.vtkBitArray, (x > 1).tolist())
    datasets.add_one_by_one(data.GetPointData(), "text", core.vtkStringArray, [f"é{n}" for n in x])
    rules = RK4 | {"IntegrationStepUnit": "Length", "InitialIntegrationStep": 1.2}
    [line] = traced(data, SeedSource=cloud((0, 0.5, 0.5)), **rules).values()
    assert line["whole"].tolist() == [0, 60, 120, 180]
    assert line["bit"].tolist() == [0, 0, 1, 1]
    assert line["text"].tolist() == ["é0", "é1", "é2", "é4"]


def test_a_grid_far_from_the_origin_gets_double_points():
    for origin, kind in ((0, np.float32), (5e6, np.float64)):
        data = image(origin=(origin, 0, 0))
        add(data.GetPointData(), "velocity", np.ones((data.GetNumberOfPoints(), 3), np.float32))
        assert points_of(run(BlockStreamlines, data)).dtype == kind


def test_the_input_is_not_modified():
    data = flowing(GRIDS["xy plane"]())
    before = {name: values.copy() for name, values in arrays_of(data.GetPointData()).items()}
    stamp = data.GetMTime()
    assert traced(data, BlocksPerRank=4, Periodic=(1, 1, 0), MaximumSteps=20)
    np.testing.assert_equal(arrays_of(data.GetPointData()), before)
    assert data.GetMTime() == stamp


@pytest.mark.parametrize(
    ("seeds", "speed", "words"),
    [
        ([(50, 0, 0), (np.nan, 1, 1)], 1, "4 outside the data. The data spans x 0 to 8, y 0 to 6"),
        ([(1, 1, 1)], 0, "2 where the flow stands still"),
        ([], 1, "there are no seeds"),
    ],
)
def test_when_nothing_is_traced_it_says_why(seeds, speed, words):
    data = image()
    add(data.GetPointData(), "velocity", np.full((data.GetNumberOfPoints(), 3), speed * 1.0))
    with messages() as said:
        tracer = configured(BlockStreamlines, data, SeedSource=cloud(seeds))
        tracer.Update()
    assert words in tracer.GetLastWarning()
    assert words in said()
    assert not tracer.GetLastError()


ALL_SPLITS = SPLITS | {"ghosts": lambda whole, rank, size: piece(whole, rank, size, ghosts=2)}


@pytest.mark.parametrize("split", ALL_SPLITS)
@pytest.mark.parametrize(
    "kind", ["image", "turned image", "descending", "axes swapped", "xz plane"]
)
def test_the_lines_have_the_same_bits_however_the_data_is_split(ranks, size, kind, split):
    rules = {"NumberOfSeeds": 20, "MaximumSteps": 60, "Periodic": (0, 0, kind == "image")}

    def body(comm):
        part = ALL_SPLITS[split](flowing(GRIDS[kind]()), comm.rank, size)
        return traced(part, None, Communicator=comm, BlocksPerRank=1 + size % 3, **rules)

    serial = traced(flowing(GRIDS[kind]()), **rules)
    assert len(serial) > 30
    assert_identical(merged(ranks.run(size, body)), serial)


@pytest.mark.parametrize("split", ALL_SPLITS)
def test_cell_vectors_and_blanks_give_the_same_bits_however_split(ranks, size, split):
    def whole():
        data, random = GRIDS["rectilinear"](), np.random.default_rng(0)
        add(data.GetCellData(), "v", random.random((data.GetNumberOfCells(), 3)))
        add(
            data.GetCellData(),
            "vtkGhostType",
            np.uint8(random.random(data.GetNumberOfCells()) < 0.03) * 32,
        )
        return data

    def body(comm):
        return traced(ALL_SPLITS[split](whole(), comm.rank, size), None, Communicator=comm, **RK4)

    serial = traced(whole(), None, **RK4)
    assert {line["reason"] for line in serial.values()} == {1, 8}
    assert_identical(merged(ranks.run(size, body)), serial)


@pytest.mark.parametrize("split", ["first rank", "every rank", "overlapping", "global ids"])
def test_each_seed_of_a_source_is_traced_once_wherever_it_is_held(ranks, size, split):
    places = points_of(seeds_in(GRIDS["image"]()))

    def body(comm):
        rows = np.arange(len(places))
        if split == "global ids":
            rows = rows[comm.rank :: size][::-1]
        elif split == "overlapping":
            rows = rows[30 * comm.rank // size : 30 * (comm.rank + 1) // size + 2]
        elif split == "first rank" and comm.rank:
            rows = rows[:0]
        source = cloud(places[rows])
        if split == "global ids":
            source.GetPointData().SetGlobalIds(add(source.GetPointData(), "ids", rows))
        part = piece(flowing(GRIDS["image"]()), comm.rank, size)
        return traced(part, Communicator=comm, SeedSource=source, MaximumSteps=40)

    serial = traced(flowing(GRIDS["image"]()), SeedSource=cloud(places), MaximumSteps=40)
    assert_identical(merged(ranks.run(size, body)), serial)


@pytest.mark.parametrize(
    "kind", ["image", "rectilinear", "curvilinear", "unstructured", "polydata"]
)
def test_seeds_come_from_any_dataset(kind):
    data, source = image((40, 40, 40), origin=(-15, -15, -15)), datasets.KINDS[kind]()
    add(data.GetPointData(), "velocity", np.ones((40**3, 3)))
    for seeds in (source, datasets.composite([None, source], model.vtkMultiBlockDataSet)):
        lines = traced(data, SeedSource=seeds, MaximumSteps=1, IntegrationDirection="BACKWARD")
        starts = [lines[n, -1]["points"][0] for n in range(len(lines))]
        assert starts == pytest.approx(points_of(source))


def test_a_seed_that_two_ranks_hold_up_to_rounding_is_traced_once(ranks):
    def body(comm):
        own = [(2 + comm.rank, 1, 4), (3, 1e-16 * (2 * comm.rank - 1), 5)]
        part = piece(flowing(GRIDS["image"]()), comm.rank, comm.size)
        return traced(part, Communicator=comm, SeedSource=cloud(own), IntegrationDirection=0)

    assert len(merged(ranks.run(2, body))) == 3


@pytest.mark.parametrize("kind", ["Random", "Grid", "Line", "Entropy"])
def test_a_box_of_seeds_is_moved_onto_a_flat_grid(kind):
    rules = {"Point1": (2, 3, -5), "Point2": (7, 6, 9), "SeedType": kind, "NumberOfSeeds": 20}
    lines = traced(flowing(GRIDS["xy plane"]()), IntegrationDirection=0, MaximumSteps=1, **rules)
    starts = np.array([line["points"][0] for line in lines.values()])
    assert len(starts) >= 20
    assert ((starts >= (2, 3, 0.2999)) & (starts <= (7, 6, 0.3001))).all()


@pytest.mark.parametrize(
    ("grid", "rules", "centre", "radius"),
    [
        ("image", {"Center": (2, 5, 7), "Radius": 1.5}, (2, 5, 7), 1.5),
        ("mirrored image", {}, (6, -5, 4.5), 1.2),
        ("xy plane", {"Center": (5, 4, 9), "Radius": 2}, (5, 4, 0.3), 2),
    ],
)
def test_a_sphere_of_seeds_is_where_it_is_put_or_amid_the_data(grid, rules, centre, radius):
    data = flowing(GRIDS[grid]())
    lines = traced(data, SeedType="Sphere", IntegrationDirection=0, MaximumSteps=1, **rules)
    distances = [math.dist(line["points"][0], centre) for line in lines.values()]
    assert len(distances) == 100
    assert 0.95 * radius < max(distances) <= radius


def test_the_steps_answer_to_the_names_that_stream_tracer_gives_them():
    tracer = BlockStreamlines(initial_step_length=0.3, MinimumStepLength=0.1)
    tracer.SetMaximumStepLength(0.7)
    assert (tracer.GetInitialIntegrationStep(), tracer.minimum_integration_step) == (0.3, 0.1)
    assert tracer.MaximumIntegrationStep == 0.7
    tracer.initial_integration_step = 0.4
    assert tracer.GetInitialStepLength() == tracer.initial_step_length == 0.4


def test_there_may_be_more_ranks_than_cells(ranks):
    def body(comm):
        data = image((2, 2, 1))
        add(data.GetPointData(), "velocity", np.tile([1.0, 0, 0], (4, 1)))
        return traced(piece(data, comm.rank, comm.size), Communicator=comm, SeedType="Grid")

    assert_identical(merged(ranks.run(7, body)), ranks.run(1, body)[0])
