"""Pieces with out-of-date ghosts give the result of the whole, however the ghosts are marked."""

import functools
import itertools

import numpy as np
import pytest

from parablocks.bridge.incoming import from_vtk
from parablocks.bridge.vtk_outputs import VtkOutputs
from parablocks.comm import Group
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.samples import samples_of
from parablocks.filters import BlockThreshold
from parablocks.filters.parallel import (
    BlockEntropy,
    BlockFeatures,
    BlockFTLE,
    BlockKMeans,
    BlockMorseSmale,
    BlockPathlines,
    BlockStreamlines,
    BlockVoronoi,
)
from parablocks.operations.outputs import NewArray
from parablocks.operations.sample_writers import SampleWriter
from support import datasets, ghosts
from support.datasets import add, arrays_of, cloud, leaves
from support.flows import Unsteady
from support.ghosts import KINDS, MARKINGS
from support.lines import lines_of, paths_of
from support.outputs import all_of, complex_of, exponents_of, labels_of, tessellation_of
from support.running import CELLS, POINTS, complaint, run, run_all

SEEDS = np.random.default_rng(0).random((12, 3)) * [0.5, 2.4, 2.8]
SCALARS = (POINTS, "f"), (CELLS, "cell f")


def as_rows(lines):
    return {(key, name, a.tobytes()) for key, line in lines.items() for name, a in line.items()}


def labelled(outputs, where, name):
    """The label of each point or cell that is no ghost, under its id."""
    found = set()
    for part in leaves(outputs[0]):
        columns = arrays_of(part.GetAttributes(where))
        rows = zip(columns["id"].tolist(), map(repr, columns[name].tolist()), strict=True)
        found |= {row for row in rows if row[0] >= 0}
    return found


def kept_cells(output):
    """The cells that are no ghosts, and the values at all points."""
    cells, points = [], set()
    for part in (part for part in leaves(output) if part.GetNumberOfCells()):
        own = arrays_of(part.GetCellData())
        cells += own["id"][own.get("vtkGhostType", 0 * own["id"]) & 1 == 0].tolist()
        own = arrays_of(part.GetPointData())
        points |= set(zip(own["id"].tolist(), own["f"].tolist(), strict=True))
    return cells, points


def results(data, kind, comm=None):
    """What each filter makes of ``data``, as sets that can be joined over the ranks."""
    found, rules = {}, {"Communicator": comm}
    for vectors in (POINTS, "v"), (CELLS, "cell v"):
        lines = run(
            BlockStreamlines, data, vectors, SeedSource=cloud(SEEDS), MaximumSteps=40, **rules
        )
        found["lines", vectors] = as_rows(lines_of(lines))
    for where, name in SCALARS:
        outputs = run_all(BlockKMeans, data, Variables=[name], K=3, **rules)
        found["clusters", name] = labelled(outputs, where, "ClusterId")
        found["centres", name] = labels_of(outputs, "ClusterId")["table"]
        cells, points = kept_cells(
            run(BlockThreshold, data, (where, name), LowerThreshold=-0.9, **rules)
        )
        found["kept", name] = set(cells)
        found["kept points", name] = points
        found["kept count", name] = {comm.allreduce(len(cells)) if comm else len(cells)}
        if kind in ("curvilinear", "unstructured"):
            continue
        outputs = run_all(BlockFeatures, data, (where, name), LowerThreshold=0.5, **rules)
        found["features", name] = labelled(outputs, where, "FeatureId")
        found["sizes", name] = {tuple(arrays_of(outputs[1].GetRowData())["Size"])} - {()}
        outputs = run_all(BlockEntropy, data, (where, name), Radius=1, **rules)
        found["entropy", name] = labelled(outputs, where, "Entropy")
        outputs = run_all(BlockMorseSmale, data, (where, name), **rules)
        found["pairs", name] = complex_of(outputs, labels=False)["pairs"]
    return found | tessellation_of(run(BlockVoronoi, data, **rules))


@functools.cache
def results_of_whole(kind, has_holes):
    return results(ghosts.whole(kind, has_holes), kind)


def results_of_pieces(comm, kind, marking, has_holes):
    return results(ghosts.pieces(kind, marking, comm, has_holes), kind, comm)


def assert_same(found, expected):
    assert all(expected.values())
    assert [key for key in expected if found[key] != expected[key]] == []


def some_of(kinds, markings):
    """All pairs, of which the quick tests have one for each kind."""
    quick = set(zip(kinds, list(markings)[::-1], strict=False))
    return [
        pytest.param(*pair, marks=() if pair in quick else pytest.mark.full)
        for pair in itertools.product(kinds, markings)
    ]


@pytest.mark.parametrize("has_holes", [pytest.param(False, marks=pytest.mark.full), True])
@pytest.mark.parametrize(("kind", "marking"), some_of(KINDS, MARKINGS))
def test_pieces_on_one_rank_give_the_result_of_the_whole(kind, marking, has_holes):
    expected = results_of_whole(kind, has_holes)
    assert_same(results_of_pieces(None, kind, marking, has_holes), expected)


@pytest.mark.both_builds
@pytest.mark.parametrize(
    ("kind", "marking"), [("image", "hidden cells"), ("unstructured", "points with one owner")]
)
def test_pieces_on_several_ranks_give_the_result_of_the_whole(ranks, size, kind, marking):
    found = all_of(ranks.run(size, results_of_pieces, kind, marking, True))
    assert_same(found, results_of_whole(kind, True))


@pytest.mark.parametrize(
    ("kind", "marking"), some_of(("rectilinear", "unstructured"), ("cells", "points"))
)
def test_ghosts_beyond_the_edge_of_the_grid_are_left_out(kind, marking):
    found = results(ghosts.pieces(kind, marking, beyond_edge=True), kind)
    assert_same(found, results_of_whole(kind, False))


def test_the_same_pieces_on_every_rank_count_once(ranks):
    def body(comm):
        return results(ghosts.pieces("image", "hidden cells", None, True), "image", comm)

    found, expected = all_of(ranks.run(2, body)), results_of_whole("image", True)
    assert_same(found, expected)


@pytest.mark.parametrize("marking", ["hidden cells", "points with one owner"])
@pytest.mark.parametrize("kind", ["image", "unstructured"])
def test_particles_in_an_unsteady_flow_never_meet_a_ghost(kind, marking):
    def moved(make):
        steps, rules = Unsteady([0, 0.1, 0.2], lambda _: make()), {"EndTime": 0.2, "TimeStep": 0.02}
        paths = run(BlockPathlines, steps, "v", SeedSource=cloud(SEEDS), **rules)
        image = run(BlockFTLE, steps, "v", SamplingDimensions=(6, 6, 6), **rules)
        return {"paths": as_rows(paths_of(paths))} | exponents_of(image)

    assert_same(moved(lambda: ghosts.pieces(kind, marking)), moved(lambda: ghosts.whole(kind)))


@pytest.mark.parametrize("marking", ["hidden cells", "points"])
def test_images_whose_origins_are_rounded_find_each_others_ghosts(marking):
    data = ghosts.pieces("image with its own origin", marking)
    table = run_all(BlockFeatures, data, (CELLS, "id"), LowerThreshold=0)[1]
    assert arrays_of(table.GetRowData())["Size"].tolist() == [4 * 8 * 10]
    table = run_all(BlockKMeans, data, Variables=["f"])[1]
    assert arrays_of(table.GetRowData())["Size"].sum() == 5 * 9 * 11


@pytest.mark.parametrize("where", [0, 1])
def test_marks_that_a_reader_has_left_amid_a_grid_hide_nothing(where):
    marked = ghosts.whole("image")
    marks = np.zeros(np.subtract(ghosts.SHAPE, where), np.uint8)
    marks[..., 4:6] = ghosts.DUPLICATE
    add(marked.GetAttributes(where), "vtkGhostType", marks.ravel())
    assert results(marked, "image") == results(ghosts.whole("image"), "image")


def test_hidden_cells_beyond_the_edge_stay_holes_and_count_nowhere():
    data = ghosts.pieces("image", "hidden cells", beyond_edge=True)
    for (where, name), count in zip(SCALARS, (5 * 9 * 11, 4 * 8 * 10), strict=True):
        table = run_all(BlockFeatures, data, (where, name))[1]
        assert arrays_of(table.GetRowData())["Size"].tolist() == [count]
        table = run_all(BlockKMeans, data, Variables=[name])[1]
        assert arrays_of(table.GetRowData())["Size"].sum() == count


def test_a_hole_that_a_finer_grid_fills_stays_a_hole():
    coarse, fine = (
        datasets.image((4, 4, 4), spacing=(3, 3, 3)),
        datasets.image((4, 4, 4), (3, 3, 3)),
    )
    for grid in (coarse, fine):
        add(grid.GetCellData(), "f", np.ones(27))
    add(coarse.GetCellData(), "vtkGhostType", np.uint8(32) * (np.arange(27) == 13))
    output = run(BlockThreshold, datasets.composite([coarse, fine]), (CELLS, "f"))
    assert [part.GetNumberOfCells() for part in leaves(output)] == [26, 27]


def test_the_input_keeps_its_marks_and_values():
    def contents(data):
        holders = (part.GetAttributes(where) for part in leaves(data) for where in (POINTS, CELLS))
        return [{name: a.tobytes() for name, a in arrays_of(own).items()} for own in holders]

    data = ghosts.pieces("image", "hidden cells and points")
    before = contents(data)
    results(data, "image")
    assert contents(data) == before


def test_a_grid_whose_ghosts_are_whole_layers_is_not_copied():
    parts = leaves(ghosts.pieces("image", "hidden cells"))
    samples = samples_of(from_vtk(Group(), parts), SelectedArray(True, "cell f", 1))
    given = [arrays_of(part.GetCellData())["cell f"] for part in parts]
    for block in samples.field.blocks.values():
        assert any(np.shares_memory(block.arrays["cell f"], values) for values in given)


@pytest.mark.parametrize(
    ("dtype", "nothing"),
    [(np.float32, np.nan), (np.float64, np.nan), (np.int64, -1), (np.int8, -1), (np.uint8, 255)],
)
def test_a_ghost_beyond_the_grid_gets_no_result_in_any_type(dtype, nothing):
    data = ghosts.pieces("image", "cells", beyond_edge=True)
    samples = samples_of(from_vtk(Group(), leaves(data)), SelectedArray(False, "f", 1))
    cores = samples.field.layout.cores.items()
    ones = samples.field.holding({gid: {"r": np.ones(core.shape, dtype)} for gid, core in cores})
    outputs = VtkOutputs(data, [output := data.NewInstance()])
    SampleWriter(outputs, samples).add_field(0, {"r": NewArray("r", dtype)}, ones)
    found = np.unique(arrays_of(leaves(output)[0].GetPointData())["r"])
    assert np.array_equal(found, np.unique(np.array([1, nothing], dtype)), equal_nan=True)


def test_marks_of_the_wrong_length_are_refused():
    data = ghosts.whole("image")
    add(data.GetCellData(), "vtkGhostType", np.ones(3, np.uint8))
    assert "'vtkGhostType' has 3 values for 320 cells" in complaint(BlockKMeans, data)
