"""What a step costs a filter that follows a simulation, counted in the points that it joins."""

import numpy as np
import pytest

from parablocks import insitu, perf
from parablocks.filters.parallel import BlockFeatureTracks, BlockPathlines
from support.datasets import image, piece
from support.flows import Unsteady, carrying
from support.lines import assert_identical, merged, paths_of
from support.running import run
from support.simulations import live

TIMES = np.arange(25) / 8
CIRCLING = {"SeedType": "Line", "NumberOfSeeds": 9, "Point1": (0.2, 0, 0), "Point2": (1.8, 0, 0)}
LEAVING = CIRCLING | {"Point1": (1.7, 1.7, -1), "Point2": (1.7, 1.7, 1), "ReleaseInterval": 1 / 16}
CASES = {
    "paths": (BlockPathlines, "v", CIRCLING),
    "paths that end": (BlockPathlines, "v", LEAVING),
    "streaks": (BlockPathlines, "v", LEAVING | {"OutputMode": "Streaklines"}),
    "tracks": (BlockFeatureTracks, "heat", {"LowerThreshold": 0}),
}


def turning(time):
    return carrying(image((9, 9, 5), (-2, -2, -1), (0.5,) * 3), lambda x, y, z, t: (-y, x, 0), time)


def followed(comm, case):
    """The filter, and how many points it has joined at each step."""
    kind, array, properties = CASES[case]
    scheduler, joined = insitu.Scheduler(comm=comm, stop_on_error=True), []
    scheduler.add(algorithm := live(kind, comm, array, **properties))
    for step, time in enumerate(TIMES):
        before = perf.snapshot()
        with insitu.lent(piece(turning(time), comm.rank, comm.size), time) as data:
            algorithm.SetInputData(data)
            scheduler.execute(insitu.Step(step, time))
        joined.append((perf.snapshot() - before).counters.get("points joined", 0))
    return algorithm, joined


def work_of(comm, case):
    algorithm, joined = followed(comm, case)
    return joined, algorithm.GetOutput().GetNumberOfPoints()


@pytest.mark.parametrize("case", CASES)
def test_a_late_step_does_no_more_work_than_an_early_one(ranks, case):
    joined, points = (np.sum(own, axis=0) for own in zip(*ranks.run(2, work_of, case), strict=True))
    assert points > 0 and joined[20:].max() <= joined[4:12].max()


def read_by_one_rank_first(comm, case):
    algorithm, _ = followed(comm, case)
    alone = paths_of(algorithm.GetOutput()) if comm.rank == 1 else None
    algorithm.Update()
    lines = paths_of(algorithm.GetOutput())
    if alone is not None:
        assert_identical(alone, lines)
    return lines


@pytest.mark.parametrize("case", ["paths", "paths that end"])
def test_the_paths_are_whole_whenever_a_rank_reads_them(ranks, case):
    kind, array, properties = CASES[case]
    expected = paths_of(run(kind, Unsteady(TIMES, turning), array, **properties))
    assert len(expected) >= 9
    assert_identical(merged(ranks.run(3, read_by_one_rank_first, case)), expected)
