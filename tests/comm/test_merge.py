import math
import time
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parablocks.comm import (
    BlockField,
    Box,
    Contiguous,
    Decomposition,
    Group,
    InputError,
    Merge,
    Piece,
    RegularLayout,
    RoundRobin,
    Schedule,
)
from support import strategies

counts = st.lists(st.sampled_from([1, 2, 3, 4, 6, 7]), min_size=1, max_size=4)


def blocks_in(schedule, level, number):
    if not level:
        return [number]
    members = schedule.members(level, number)
    assert {schedule.parent(level - 1, member) for member in members} == {number}
    return [block for member in members for block in blocks_in(schedule, level - 1, member)]


@given(counts, st.data())
def test_each_round_joins_boxes_of_neighbours_that_hold_every_block_once(counts, data):
    radices = data.draw(strategies.radices(math.prod(counts)))
    schedule = Schedule(counts, radices)
    for level in range(len(radices) + 1):
        groups = [blocks_in(schedule, level, n) for n in range(schedule.groups(level))]
        assert sorted(np.ravel(groups)) == list(range(math.prod(counts)))
        for group in groups:
            sides = np.ptp(np.unravel_index(group, counts), axis=1) + 1
            assert sides.prod() == len(group) == math.prod(radices[:level])


@given(st.integers(1, 5000), st.integers(2, 20))
def test_a_target_radix_is_exceeded_only_by_a_prime(blocks, target):
    radices = Schedule([blocks], target).radices
    assert math.prod(radices) == blocks
    assert all(k <= target or all(k % d for d in range(2, k)) for k in radices)


def test_eight_blocks_join_as_a_cube():
    assert Schedule((4, 4, 4), [8]).members(1, 0) == [0, 1, 4, 5, 16, 17, 20, 21]


@pytest.mark.parametrize(
    ("radices", "words"),
    [
        ([5], r"multiply to 5, which does not divide the number of blocks, 12. A complete merge"),
        ([4, 6], "multiply to 24"),
        ([2, 0], "whole numbers from 1"),
        ([1.5], "whole numbers from 1"),
        (1, "at least 2"),
    ],
)
def test_radices_that_do_not_fit_are_refused(radices, words):
    with pytest.raises(InputError, match=words):
        Schedule((3, 4), radices)


@given(
    strategies.sizes,
    st.sampled_from([1, 2, 5, 12, 13, 24, 64]),
    st.sampled_from([RoundRobin, Contiguous]),
    st.integers(0, 2),
    st.data(),
)
def test_all_blocks_get_their_groups_values_joined_in_order(ranks, size, blocks, deal, short, data):
    radices = data.draw(strategies.radices(blocks))[short:]
    decomposition = Decomposition((64, 64, 64), blocks)

    def body(comm):
        with Group(comm) as group:
            merge = Merge(layout := RegularLayout(group, decomposition, deal), radices)
            values = {gid: np.full(1 + gid % 3, gid) for gid in layout.cores}
            roots = merge.reduce(values, np.append)
            joined = merge.all_reduce(values, np.append)
        return roots, {gid: (merge.group_of(gid), value) for gid, value in joined.items()}

    outcomes, schedule = ranks.run(size, body), Schedule(decomposition.counts, radices)
    expected = [
        [gid for gid in blocks_in(schedule, len(radices), n) for _ in range(1 + gid % 3)]
        for n in range(blocks // math.prod(radices))
    ]
    roots = sorted((n, value.tolist()) for own, _ in outcomes for n, value in own.items())
    assert roots == list(enumerate(expected))
    heard = {gid: entry for _, own in outcomes for gid, entry in own.items()}
    assert sorted(heard) == list(range(blocks))
    assert all(gid in value and value.tolist() == expected[n] for gid, (n, value) in heard.items())
    assert np.ptp([len(own) for own, _ in outcomes]) <= 1  # the roots are spread over the ranks


@given(strategies.sizes, st.integers(0, 12), strategies.random_seeds)
def test_adopted_blocks_merge_whatever_their_shapes(ranks, size, cuts, seed):
    whole = strategies.numbered((8, 9, 7))
    boxes = strategies.uneven_boxes(whole.shape, cuts, seed)

    def body(comm):
        with Group(comm) as group:
            own = [Piece(b, {"f": strategies.window(whole, b)}) for b in boxes[comm.rank :: size]]
            field = BlockField.adopt(group, own)
            seen = {g: Counter(b.cut(b.core).arrays["f"].flat) for g, b in field.blocks.items()}
            return list(Merge(field.layout, 2).all_reduce(seen).values()), len(seen)

    for totals, blocks in ranks.run(size, body):
        assert totals == [Counter(whole.flat)] * blocks


def test_members_are_merged_while_a_late_one_is_still_at_work(ranks, tmp_path):
    def body(comm):
        def combine(a, b):
            (tmp_path / "begun").touch()
            return a + b

        with Group(comm) as group:
            merge = Merge(RegularLayout(group, Decomposition((4,), 4)), [4])
            deadline = time.monotonic() + 60
            while comm.rank == 3 and not (tmp_path / "begun").exists():
                assert time.monotonic() < deadline, "The root waits for all members first."
                time.sleep(0.01)
            return merge.reduce({comm.rank: [comm.rank]}, combine)

    assert ranks.run(4, body) == [{0: [0, 1, 2, 3]}, {}, {}, {}]


def test_a_failure_in_the_merge_function_is_the_error_of_all(ranks, size):
    def body(comm):
        with Group(comm) as group:
            layout = RegularLayout(group, Decomposition((12,), 12))
            Merge(layout, [2, 2, 3]).all_reduce(dict.fromkeys(layout.cores, 0), divmod)

    assert [type(error) for error in ranks.errors(size, body)] == [ZeroDivisionError] * size


@given(strategies.domains(), strategies.sizes, strategies.random_seeds)
def test_any_box_can_be_fetched_also_round_a_periodic_axis(ranks, domain, size, seed):
    (shape, periodic), whole = domain, strategies.numbered(domain[0])

    def body(comm):
        random = np.random.default_rng([seed, comm.rank])
        start = random.integers(0, shape)
        box = Box.of(1 + random.integers(0, np.where(periodic, 9, shape - start)), start)
        with Group(comm) as group:
            layout = RegularLayout(group, Decomposition(shape, 6, periodic=periodic))
            field = BlockField.distribute(layout, [Piece(Box.of(shape), {"f": whole})])
            return box, field.fetch([box])[0].cut(box).arrays["f"]

    for box, values in ranks.run(size, body):
        assert np.array_equal(values, strategies.window(whole, box))
