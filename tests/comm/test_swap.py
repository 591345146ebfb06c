import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parablocks.comm import (
    Contiguous,
    Decomposition,
    Group,
    InputError,
    Merge,
    RegularLayout,
    RoundRobin,
    Schedule,
    Swap,
)
from support import strategies


@given(
    strategies.sizes,
    st.sampled_from([1, 2, 6, 11, 12, 24, 64]),
    st.sampled_from([RoundRobin, Contiguous]),
    st.integers(0, 2),
    st.sampled_from([3, 100]),
    st.data(),
)
def test_a_groups_parts_make_up_what_a_merge_gives(ranks, size, blocks, deal, short, length, data):
    radices = data.draw(strategies.radices(blocks))[short:]

    def side_by_side(a, b):  # which does not commute
        return np.hstack([a, b])

    def body(comm):
        with Group(comm) as group:
            layout = RegularLayout(group, Decomposition((64, 64, 64), blocks), deal)
            values = {gid: 1000 * gid + np.arange(length)[:, None] for gid in layout.cores}
            merge = Merge(layout, radices)
            swap = Swap(group, merge.schedule, layout.assignment, combine=side_by_side)
            parts = [
                (merge.group_of(g), swap.part_of(g), v) for g, v in swap.reduce(values).items()
            ]
            return parts, merge.reduce(values, side_by_side)

    outcomes = ranks.run(size, body)
    parts = sorted((part for own, _ in outcomes for part in own), key=lambda part: part[:2])
    assert [part[:2] for part in parts] == [divmod(n, math.prod(radices)) for n in range(blocks)]
    for number, whole in (root for _, roots in outcomes for root in roots.items()):
        assert np.array_equal(np.vstack([v for n, _, v in parts if n == number]), whole)


def test_twelve_blocks_have_the_partners_of_the_papers_figure():
    schedule = Schedule([12], [4, 3])
    assert [schedule.partners(level, 6) for level in (1, 2)] == [[4, 5, 6, 7], [2, 6, 10]]


@pytest.mark.parametrize(("k", "fan_in"), [(2, 32), (8, 32), (8, 2)])
def test_large_arrays_are_summed_in_bands_and_gathered(ranks, size, k, fan_in):
    def body(comm):
        def band(n):
            return {comm.rank: np.arange(10**5 * n, 10**5 * (n + 1)) * (comm.rank + 1)}

        with pytest.MonkeyPatch.context() as patch, Group(comm) as group:
            patch.setattr("parablocks.comm.swap._FAN_IN", fan_in)
            Swap(group, Schedule([size], k)).gather(5, band, (parts := []).append)
        return parts

    gathered, *others = ranks.run(size, body)
    assert others == [[]] * (size - 1)
    expected = np.arange(5 * 10**5) * size * (size + 1) // 2
    assert np.array_equal(np.sort(np.concatenate(gathered)), expected)


@pytest.mark.parametrize("where", ["combine", "room"])
def test_a_failure_while_large_arrays_travel_is_the_error_of_all(ranks, where):
    def body(comm):
        def planted(name, function):
            return (lambda *_: 1 / 0) if (name, comm.rank) == (where, 2) else function

        with Group(comm) as group:
            swap = Swap(group, Schedule([4], 2), combine=planted("combine", np.add))
            room = planted("room", lambda *kind: np.empty(*kind[:2]))
            swap.gather(9, lambda _: {comm.rank: np.ones(10**6)}, len, allocate=room)

    assert [type(error) for error in ranks.errors(4, body)] == [ZeroDivisionError] * 4


def test_ranks_that_disagree_on_the_radices_are_refused(ranks):
    def body(comm):
        with Group(comm) as group:
            Swap(group, Schedule([4], 2 if comm.rank else 4)).reduce({comm.rank: np.ones(8)})

    assert [type(error) for error in ranks.errors(4, body)] == [InputError] * 4
