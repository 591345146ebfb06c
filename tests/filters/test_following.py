"""Filters that a simulation feeds step by step: their results, their set-up, and its arrays."""

import tracemalloc

import numpy as np
import pytest

from parablocks import perf
from parablocks.bridge import datasets
from parablocks.bridge.incoming import from_vtk
from parablocks.comm import Group
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.samples import samples_of
from parablocks.filters.parallel import (
    BlockEntropy,
    BlockFTLE,
    BlockLagrangian,
    BlockPathlines,
    BlockStreamlines,
)
from support.datasets import add, arrays_of, image, piece
from support.flows import Unsteady, carrying, solid, swirl
from support.lines import assert_identical, lines_of, merged, paths_of
from support.outputs import all_of, exponents_of
from support.running import configured, run
from support.simulations import feed, live

TIMES = [1, 1.1, 1.15, 1.4, 1.5, 1.75]
SPACES = {
    "image": lambda: image((9, 9, 9), (-2, -2, -2), (0.5,) * 3),
    "mesh": lambda: solid("wedges", 4),
}
CASES = {
    "paths": (BlockPathlines, "image", {"NumberOfSeeds": 40, "ReleaseInterval": 0.3}),
    "span": (BlockPathlines, "mesh", {"StartTime": 1.12, "EndTime": 1.45, "TimeStep": 0.04}),
    "streaks": (
        BlockPathlines,
        "image",
        {"OutputMode": "Streaklines", "ReleaseInterval": 0.07, "LoadBalancing": "Always"},
    ),
    "ftle": (BlockFTLE, "image", {"StartTime": 1.1}),
}


def contents(case, output):
    if case == "ftle":
        return exponents_of(output)
    return paths_of(output, "ReleaseTime" if case == "streaks" else "IntegrationTime")


def in_situ(comm, case):
    kind, space, properties = CASES[case]
    algorithm, whole, found = live(kind, comm, **properties), SPACES[space](), []
    for times in (TIMES[:4], TIMES[3:]):  # one step comes twice
        said = feed(
            algorithm, times, lambda t: piece(carrying(whole, swirl, t), comm.rank, comm.size)
        )
        assert not said, said
        found.append(contents(case, algorithm.GetOutput()))
    return found


@pytest.mark.parametrize("case", CASES)
def test_at_each_step_the_result_is_that_of_the_saved_steps_so_far(ranks, size, case):
    kind, space, properties = CASES[case]
    whole = SPACES[space]()
    for count, shares in zip(
        (4, 6), zip(*ranks.run(size, in_situ, case), strict=True), strict=True
    ):
        end = {"EndTime": min(properties.get("EndTime", 9), TIMES[count - 1])}
        source = Unsteady(TIMES, lambda time: carrying(whole, swirl, time))
        expected = contents(case, run(kind, source, "v", **properties | end))
        assert expected
        if case == "ftle":
            assert all_of(shares) == expected
        else:
            assert_identical(merged(shares), expected)


@pytest.mark.parametrize(
    ("kind", "properties", "words"),
    [
        (BlockFTLE, {"StartTime": 1.5, "EndTime": 1}, "cannot run backward"),
        (BlockPathlines, {"StartTime": 0.5}, "before the first step here, 1."),
        (BlockPathlines, {"OutputMode": "Streaklines"}, "need a release interval"),
    ],
)
def test_what_a_running_simulation_cannot_give_is_refused(kind, properties, words):
    whole = SPACES["image"]()
    assert words in feed(live(kind, **properties), TIMES[:1], lambda t: carrying(whole, swirl, t))


def set_ups(comm, space):
    """Of each run; and the last run's lines, on data that has moved."""
    tracer, counts = (
        configured(BlockStreamlines, image(), "v", Communicator=comm, MaximumSteps=9),
        [],
    )
    wholes = [SPACES[space]()] * 3 + [
        image((9, 9, 9), (-1, -2, -2), (0.5,) * 3)
        if space == "image"
        else solid("wedges", 4, origin=-1)
    ]
    for time, whole in enumerate(wholes):
        before = perf.snapshot()
        feed(
            tracer,
            [time],
            lambda t, whole=whole: piece(carrying(whole, swirl, t), comm.rank, comm.size),
        )
        spent = perf.snapshot() - before
        counts.append(spent.counters.get("set-ups", 0) + ("partition" in spent.by_name()))
    expected = run(BlockStreamlines, carrying(whole, swirl, 3), "v", MaximumSteps=9)
    return counts, lines_of(tracer.GetOutput()), lines_of(expected)


@pytest.mark.parametrize("space", SPACES)
def test_set_up_is_done_again_only_when_the_grid_changes(ranks, space):
    counts, shares, expected = zip(*ranks.run(3, set_ups, space), strict=True)
    assert {tuple(map(bool, own)) for own in counts} == {(True, False, False, True)}
    assert_identical(merged(shares), expected[0])


def test_recording_a_step_copies_no_field():
    whole = carrying(
        image((65,) * 3, (-2, -2, -2), (1 / 16,) * 3), lambda x, y, z, t: (-y, x, 0 * z)
    )
    recorder = live(BlockLagrangian, Directory="", SamplingDimensions=5)
    steps = {time: carrying(whole, lambda x, y, z, t: (-y, x, 0 * z)) for time in (0, 0.01, 0.02)}
    feed(recorder, [0, 0.01], steps.get)
    tracemalloc.start()
    try:
        assert not feed(recorder, [0.02], steps.get)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < arrays_of(whole.GetPointData())["v"].nbytes / 10


def views_of_cells(comm):
    whole = image((9, 7, 6))
    add(whole.GetCellData(), "f", np.arange(240.0))
    own = piece(whole, comm.rank, comm.size)
    with Group(comm) as group:
        samples = samples_of(
            from_vtk(group, datasets.leaves(own)), SelectedArray(True, "f", 1), (0, 0, 0), 2
        )
    given = arrays_of(own.GetCellData())["f"]
    return [np.shares_memory(block.arrays["f"], given) for block in samples.field.blocks.values()]


def test_cell_values_are_analysed_where_they_lie(ranks):
    assert ranks.run(2, views_of_cells) == [[True, True]] * 2


def test_a_filter_on_another_communicator_forgets_its_layout(ranks):
    def entropies(comm):
        whole = carrying(SPACES["image"](), swirl)
        found, algorithm = [], configured(BlockEntropy, whole, "heat")
        for own in (comm, None, comm):
            algorithm.SetCommunicator(own)
            algorithm.Update()
            found.append(arrays_of(algorithm.GetOutput().GetPointData())["Entropy"].tobytes())
        return len(set(found))

    assert ranks.run(3, entropies) == [1] * 3


def test_a_rank_that_was_dealt_waiting_particles_needs_no_lines_of_its_own(ranks):
    def crowded(comm):
        whole = SPACES["image"]()
        seeds = {"NumberOfSeeds": 30, "Point1": (-1.9, -1.9, -1.9), "Point2": (-1.2, -1.2, -1.2)}
        tracer = live(BlockPathlines, comm, LoadBalancing="Always", **seeds)
        said = feed(
            tracer, [1, 1.01], lambda t: piece(carrying(whole, swirl, t), comm.rank, comm.size)
        )
        return said, tracer.GetOutput().GetNumberOfLines(), tracer.GetWorkloads()[-1:]

    said, lines, (last, *_) = zip(*ranks.run(3, crowded), strict=True)
    assert (said, sum(lines)) == (("",) * 3, 30) and last[0].blocks_received and not last[0].steps
