"""Going through a volume in cache blocks."""

import itertools
import threading
import time

import h5py
import numpy as np
import pytest

from parablocks import perf
from parablocks.comm import Box, Group, InputError
from parablocks.comm.domain import Halo
from parablocks.io import FileError, Volume
from parablocks.io.streaming import Demand, Feed, Source, cache_blocks, make_plan
from parablocks.io.streaming.planner import smallest_budget
from support.formats import write_formats

VALUES = np.random.default_rng(0).integers(0, 999, (19, 14, 17)).astype(np.float32)
WHOLE, HALO = Box.of(VALUES.shape), Halo((1, 2, 0), (2, 1, 1))


@pytest.fixture(scope="module")
def formats(tmp_path_factory):
    return write_formats(tmp_path_factory.mktemp("formats"), VALUES)


def gone_through(comm, feed, demand, spare=0, axis=None):
    """The plan, this rank's blocks, and its counters."""
    with Group(comm) as group, feed:
        budget = smallest_budget(feed.source, demand, group.size) + spare
        plan, before = (
            make_plan(feed.source, demand, budget, group.size, axis=axis),
            perf.snapshot(),
        )
        blocks = [
            (block.core, block.box, {name: a.copy() for name, a in block.arrays.items()})
            for block in cache_blocks(group, feed, plan)
        ]
        return plan, blocks, (perf.snapshot() - before).counters


def assert_covers(outcomes, expected, halo=HALO):
    """Each value is in one core, and each block has the right values as far as the halo."""
    whole, covered = Box.of(expected.shape[:3]), np.zeros(expected.shape[:3], int)
    for plan, blocks, _ in outcomes:
        assert len(blocks) == plan.steps
        for core, box, arrays in (block for block in blocks if block[0].size):
            assert (needed := core.grown(*halo) & whole) & box == needed
            np.testing.assert_array_equal([*arrays.values()][-1], expected[box.within(whole)])
            covered[core.within(whole)] += 1
    assert (covered == 1).all()


def total(outcomes, counter):
    return sum(counters.get(counter, 0) for _, _, counters in outcomes)


@pytest.mark.parametrize("dependencies", [(0, 0, 0), (-1, 1, -1)])
def test_every_format_arrives_whole_and_no_byte_is_read_twice(
    ranks, size, formats, tmp_path, dependencies
):
    def through_all(comm):
        feeds = (Feed.of(Volume(file, **how), scratch=tmp_path) for file, how in formats.values())
        return [gone_through(comm, feed, Demand(dependencies, HALO), 2000) for feed in feeds]

    for (name, (file, _)), *outcomes in zip(
        formats.items(), *ranks.run(size, through_all), strict=True
    ):
        assert_covers(outcomes, VALUES)
        stored = VALUES.nbytes
        if name == "gzip slices.nhdr":
            stored = sum(path.stat().st_size for path in file.parent.glob("gzip.[0-9]*"))
        elif name in ("gzip.nrrd", "bzip2.nrrd", "ascii.nrrd"):
            stored = len(file.read_bytes().partition(b"\n\n")[2])
        copy = VALUES.nbytes * outcomes[0][0].is_copied
        if name != "ascii.nrrd":  # whose end is not looked for
            assert total(outcomes, "bytes read") == stored + copy, name
        assert total(outcomes, "bytes written") == copy, name
    assert not list(tmp_path.iterdir())


def test_a_stream_is_copied_only_if_it_cannot_be_followed(formats):
    source = Feed.of(Volume(formats["gzip.nrrd"][0])).source
    least = (
        smallest_budget(Source(source.shape, 4), Demand(fixed_bytes=2**20)) + source.buffer_bytes
    )
    copied = [
        make_plan(source, Demand((way, 0, 0), fixed_bytes=2**20), least + spare, ranks).is_copied
        for way, ranks, spare in [(1, 1, 0), (0, 1, 0), (-1, 1, 0), (-1, 1, 2**15), (0, 2, 2**15)]
    ]
    assert copied == [False, False, True, False, True]


def test_chunks_are_never_cut_and_are_copied_if_a_layer_of_them_is_too_large(tmp_path):
    values = np.random.default_rng(1).random((72, 150, 160), np.float32)
    with h5py.File(tmp_path / "f.h5", "w") as file:
        file.create_dataset("f", data=values, chunks=(16, 20, 20))
    volume = Volume(tmp_path / "f.h5")
    feed = Feed.of(volume.sampled(Box((3, 0, 0), (72, 150, 160)), (2, 1, 1)), scratch=tmp_path)
    plan, blocks, counters = outcome = gone_through(None, feed, Demand(), 3 * 2**19, axis=0)
    assert (plan.is_copied, [core.start[0] for core, _, _ in blocks]) == (False, [0, 7, 15, 23, 31])
    assert counters["bytes read"] == values[3::2].nbytes
    assert_covers([outcome], values[3::2], Demand().halo)

    feed = Feed.of(volume, scratch=tmp_path)
    outcome = gone_through(None, feed, Demand(halo=HALO))
    assert outcome[0].is_copied
    assert_covers([outcome], values)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_the_reads_and_messages_are_those_that_the_plan_expects(ranks, size, formats, axis):
    def counted(comm):
        feed = Feed.of(Volume(formats["c.npy"][0]))
        outcome = gone_through(comm, feed, Demand((1, -1, 1), HALO), max(9000 // size, 500), axis)
        before = perf.snapshot()
        with Group(comm) as group:
            list(cache_blocks(group, feed, make_plan(feed.source, Demand(), 2**20, group.size)))
        outcome[2]["others"] = (perf.snapshot() - before).counters.get("messages sent", 0)
        return outcome

    plan = (outcomes := ranks.run(size, counted))[0][0]
    assert_covers(outcomes, VALUES)
    assert plan.steps > 1
    assert total(outcomes, "reads") == plan.reads
    assert total(outcomes, "bytes read") == VALUES.nbytes
    assert total(outcomes, "messages sent") - total(outcomes, "others") == 2 * plan.messages


def test_a_joined_vector_shares_the_reads_of_its_components(tmp_path):
    with h5py.File(tmp_path / "f.h5", "w") as file:
        for n, name in enumerate("uvw"):
            file[name] = VALUES + n
    feed = Feed.of(Volume(tmp_path / "f.h5"), ["u", "v", "w", "velocity"])
    outcome = gone_through(None, feed, Demand(halo=HALO))
    assert_covers([outcome], VALUES[..., None] + np.arange(3))
    assert total([outcome], "bytes read") == 3 * VALUES.nbytes


@pytest.mark.parametrize("name", ["c.npy", "gzip.nrrd", "chunked.h5"])
def test_a_wrapped_feed_goes_on_round_its_periodic_axes(formats, tmp_path, name):
    feed = Feed.of(Volume(formats[name][0]), scratch=tmp_path).wrapped((True, False, True), HALO)
    expected = np.pad(VALUES, [(1, 2), (0, 0), (0, 1)], "wrap")
    assert_covers([gone_through(None, feed, Demand(halo=HALO))], expected)


def test_results_pass_along_every_dependency(ranks, size):
    """Running sums along all three axes need those of the faces upstream."""

    def summed(comm, directions):
        feed, demand, found = Feed.of_arrays({"f": VALUES}), Demand(directions, result_bytes=8), []
        with Group(comm) as group:
            plan = make_plan(
                feed.source, demand, smallest_budget(feed.source, demand, size) + 500, group.size
            )
            assert plan.steps > 1
            for block in cache_blocks(group, feed, plan):
                sums = block.arrays["f"].astype(float)
                for axis, before in block.results.items():
                    along = np.moveaxis(sums, axis, 0)[:: directions[axis]]
                    along[...] = along.cumsum(axis=0) + (0 if before is None else before)
                    block.results[axis] = along[-1].copy()
                found.append((block.core, sums))
        return found

    def all_ways(comm):
        return [summed(comm, directions) for directions in ways]

    ways = [*itertools.product((1, -1), repeat=3), (0, 1, -1), (-1, 0, 0)]
    for directions, *shares in zip(ways, *ranks.run(size, all_ways), strict=True):
        expected, found = VALUES.astype(float), np.zeros(VALUES.shape)
        for axis in np.flatnonzero(directions):
            along = np.moveaxis(expected, axis, 0)[:: directions[axis]]
            along[...] = along.cumsum(axis=0)
        for core, sums in itertools.chain(*shares):
            found[core.within(WHOLE)] += sums
        np.testing.assert_array_equal(found, expected)


def test_ranks_along_a_dependency_work_at_the_same_time(ranks):
    """Rank r meets its neighbours within its block 2 - r. If they took turns, that would hang."""

    def meet(comm):
        feed, demand = Feed.of_arrays({"f": VALUES}), Demand((1, 1, 1), HALO, result_bytes=1)
        with Group(comm) as group:
            plan = make_plan(feed.source, demand, smallest_budget(feed.source, demand, 3) + 3000, 3)
            for step, _ in enumerate(cache_blocks(group, feed, plan)):
                if step == 2 - comm.rank:
                    meeting, deadline = comm.Ibarrier(), time.monotonic() + 60
                    while not meeting.Test():
                        assert time.monotonic() < deadline
                        time.sleep(0.001)
        return plan.split, plan.steps > 2

    assert ranks.run(3, meet) == [((1, 1, 3), True)] * 3


def test_the_next_block_is_read_while_this_one_is_worked_on():
    class Watched(Feed):
        def read(self, files, piece):
            super().read(files, piece)
            reads.release()

    feed, reads = Watched.of_arrays({"f": VALUES}), threading.Semaphore(0)
    plan = make_plan(feed.source, Demand(), 4000)
    for step, _ in enumerate(cache_blocks(Group(), feed, plan)):
        wanted = 2 if step == 0 else step + 1 < plan.steps
        assert all(reads.acquire(timeout=60) for _ in range(wanted))
        assert not reads.acquire(blocking=False)


@pytest.mark.parametrize("name", ["bare.raw", "gzip.nrrd"])
def test_a_file_that_ends_early_is_the_same_error_on_every_rank(ranks, formats, tmp_path, name):
    original, how = formats[name]
    (file := tmp_path / name).write_bytes(original.read_bytes())

    def cut_short(comm):
        feed = Feed.of(Volume(file, **how), scratch=tmp_path)
        comm.Barrier()
        if comm.rank == 0:
            file.write_bytes(original.read_bytes()[:-6])
        comm.Barrier()
        gone_through(comm, feed, Demand((1, 1, 1), HALO, result_bytes=1), 3000)

    errors = ranks.errors(3, cut_short)
    assert {(type(e), str(file) in str(e), "cut short" in str(e)) for e in errors} == {
        (FileError, True, True)
    }
    assert list(tmp_path.iterdir()) == [file]


def test_a_plan_for_other_ranks_is_refused():
    feed = Feed.of_arrays({"f": VALUES})
    with pytest.raises(InputError, match="is for 2 ranks"):
        next(cache_blocks(Group(), feed, make_plan(feed.source, Demand(), 2**20, 2)))
