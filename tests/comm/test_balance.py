import numpy as np
import pytest

from parablocks.comm import (
    BlockField,
    Box,
    Contiguous,
    Decomposition,
    Group,
    InputError,
    Piece,
    RegularLayout,
)
from parablocks.comm.bisection import Bisection

SHAPE = 12, 16, 20
WHOLE = np.arange(np.prod(SHAPE)).reshape(SHAPE)


def bisected(comm, places, weights):
    with Group(comm) as group:
        mine = slice(group.rank, None, group.size)
        cuts = Bisection(group, places[mine], weights[mine])
        reached = {rank: rows.tolist() for rank, rows in cuts.touching(places, places + 9)}
        return cuts.ranks, cuts.own_box(Box.of((1010,) * 3)), reached


def test_bisection_gives_each_rank_a_box_of_equal_weight(ranks, size):
    random = np.random.default_rng(0)
    places, weights = (1000 * random.random((6000, 3)) ** 3).astype(int), random.random(6000)
    dealt, boxes, reached = zip(*ranks.run(size, bisected, places, weights), strict=True)
    loads = sum(np.bincount(own, weights[n::size], size) for n, own in enumerate(dealt))
    assert loads == pytest.approx(weights.sum() / size, rel=0.02)
    assert Box.of((1010,) * 3).without(boxes) == [] and sum(box.size for box in boxes) == 1010**3
    for rank, box in enumerate(boxes):
        meets = ((places < box.stop) & (places + 9 >= box.start)).all(axis=1)
        assert reached[0][rank] == np.flatnonzero(meets).tolist()


def slabs_in_reverse(comm):
    with Group(comm) as group:
        places = np.arange(100)[:, None] + 100 * (group.size - 1 - group.rank)
        return set(Bisection(group, places, np.ones(100)).ranks.tolist())


def test_what_is_even_already_stays_where_it_is(ranks):
    assert ranks.run(4, slabs_in_reverse) == [{0}, {1}, {2}, {3}]


def balanced(comm, seconds):
    """All work is in the first 24 of 96 blocks."""
    with Group(comm) as group:
        layout = RegularLayout(group, Decomposition(SHAPE, 96), Contiguous)
        field = BlockField.distribute(layout, [Piece(Box.of(SHAPE), {"f": WHOLE})])
        moved = field.balanced({gid: seconds for gid in field.blocks if gid < 24})
        for block in moved.with_halo(1).blocks.values():
            assert (block.arrays["f"] == WHOLE[block.box.within(Box.of(SHAPE))]).all()
        links = {link.gid: link.rank for some in moved.layout.links().values() for link in some}
        return sorted(moved.blocks), links, moved is field


def test_busy_blocks_move_with_their_data_and_neighbours_learn_where(ranks):
    held, links, _ = zip(*ranks.run(4, balanced, 1.0), strict=True)
    assert [sum(gid < 24 for gid in gids) for gids in held] == [6] * 4
    owners = {gid: rank for rank, gids in enumerate(held) for gid in gids}
    assert sorted(owners) == list(range(96))
    assert all(owners[gid] == gid // 24 for gid in range(24, 96))
    assert all(known.items() <= owners.items() for known in links)


def test_blocks_stay_if_the_move_would_cost_more_than_it_gains(ranks):
    assert all(is_same for *_, is_same in ranks.run(4, balanced, 1e-6))
    assert all(isinstance(error, InputError) for error in ranks.errors(4, balanced, np.nan))


def recovered(comm):
    with Group(comm) as group:
        try:
            with group.attempt():
                group.allreduce(1 / (group.size - 1 - group.rank))
        except ZeroDivisionError:
            return group.allreduce(1)


def test_a_group_goes_on_after_a_failed_attempt(ranks, size):
    assert ranks.run(size, recovered) == [size] * size
