"""The patterns on more ranks than MPI can have here, and how their counts grow."""

import numpy as np
import pytest

import scale
from parablocks import perf
from parablocks.comm import Box, Group, sample_sort, subgroups
from parablocks.comm.bisection import Bisection
from virtual import Machine

STEADY = ["All-reduce", "Adopting pieces", "Merge", "Swap and gather"]


def counted_by_mpi(comm, name):
    with Group(comm) as group:
        group.keeps, before = lambda *_: None, perf.snapshot().counters
        scale.PATTERNS[name](group)
        after = perf.snapshot().counters
    return [after[key] - before.get(key, 0) for key in ("messages sent", "bytes sent")]


@pytest.mark.parametrize("name", [*STEADY, "Halo", "Bisection", "Sort"])
def test_virtual_ranks_send_what_real_ones_do(ranks, name):
    groups = Machine(12, scale.PATTERNS[name]).groups.values()
    expected = ranks.run(12, counted_by_mpi, name)
    assert [[group.counts.sent, group.counts.bytes_sent] for group in groups] == expected


@pytest.mark.parametrize("name", [*STEADY, "Until idle", "Failure", "Bisection", "Sort"])
@pytest.mark.full
def test_eight_times_the_ranks_cost_each_far_less_than_that(name):
    few, many = (scale.counted(name, ranks) for ranks in (72, 576))  # two tiers each
    for count in ("sent", "received", "bytes_sent", "votes", "chain", "metadata"):
        assert getattr(many, count) <= 3 * getattr(few, count) + 3, count


@pytest.mark.parametrize(("size", "rounds"), [(2, 1), (8, 1), (9, 2), (23, 2), (64, 2), (67, 3)])
def test_reductions_keep_rank_order_in_one_round_for_each_factor_of_eight(size, rounds):
    def reductions(group):
        everyone = subgroups.Subgroup(group.transport, range(size))
        found = group.allreduce([group.rank]), group.counts.chain
        return *found, everyone.scan([group.rank])[0], group.gather(group.rank)

    everyone, chains, lower, gathered = zip(
        *Machine(size, reductions).results.values(), strict=True
    )
    assert everyone == (list(range(size)),) * size
    assert max(chains) == rounds
    assert lower == (None, *(list(range(rank)) for rank in range(1, size)))
    assert gathered == (list(range(size)), *[[]] * (size - 1))


@pytest.mark.parametrize(("name", "most"), [("Sort", 20), ("Bisection", 30)])
def test_sort_and_bisection_take_few_rounds_on_64_ranks(name, most):
    assert scale.counted(name, 64).chain <= most


def test_bisection_of_many_points_evens_out_their_weight_through_tiers():
    def loads(group):
        random = np.random.default_rng(group.rank)
        places, weights = (4000 * random.random((2000, 3)) ** 3).astype(int), random.random(2000)
        return np.bincount(Bisection(group, places, weights).ranks, weights, group.size)

    total = sum(Machine(40, loads).results.values())
    assert total == pytest.approx(total.mean(), rel=0.02)


def sorted_and_bisected(group):
    random = np.random.default_rng(group.rank)
    count = int(random.choice([0, 3, 90]))
    keys, places = (
        random.integers(5, size=count),
        (999 * random.random((count, 3)) ** 2).astype(int),
    )
    cuts, probes = Bisection(group, places, np.ones(count)), np.arange(900).reshape(-1, 3) * 7 % 999
    probes = probes[: 0 if group.rank % 3 else None]
    reached = {rank: rows.tolist() for rank, rows in cuts.touching(probes, probes + 30)}
    ordered = sample_sort(group, keys, 100 * group.rank + np.arange(count))
    return keys, ordered, cuts.ranks, cuts.own_box(Box.of((1030,) * 3)), probes, reached


def assert_sorted_and_bisected(results):
    keys, ordered, dealt, boxes, probes, reached = zip(*results, strict=True)
    names = np.concatenate([100 * rank + np.arange(len(own)) for rank, own in enumerate(keys)])
    order = np.argsort(np.concatenate(keys), kind="stable")
    assert np.concatenate([own for _, own in ordered]).tolist() == names[order].tolist()
    assert np.ptp([len(own) for own, _ in ordered]) <= 1
    assert np.ptp(np.bincount(np.concatenate(dealt), minlength=len(keys))) <= 3
    assert sum(box.size for box in boxes) == 1030**3 and not Box.of((1030,) * 3).without(boxes)
    for places, found in zip(probes, reached, strict=True):
        for rank, box in enumerate(boxes):
            meets = ((places < box.stop) & (places + 30 >= box.start)).all(axis=1)
            assert found.get(rank, []) == np.flatnonzero(meets).tolist()


@pytest.mark.parametrize("size", [33, 70])
def test_sort_and_bisection_hold_through_tiers(size):
    results = Machine(size, sorted_and_bisected).results
    assert_sorted_and_bisected([results[rank] for rank in range(size)])


def test_they_hold_through_small_tiers_on_real_ranks(ranks):
    def work(comm):
        with pytest.MonkeyPatch.context() as patch, Group(comm) as group:
            patch.setattr(subgroups, "HALVINGS", 1)
            return sorted_and_bisected(group)

    assert_sorted_and_bisected(ranks.run(11, work))
