import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parablocks.comm import (
    Box,
    Contiguous,
    Decomposition,
    Group,
    InputError,
    RegularLayout,
    RoundRobin,
)
from support.strategies import domains, window


def painted(decomposition):
    """Each point's block, found by painting the cores; and how often each point was painted."""
    shape = decomposition.domain.shape
    gids, coats = np.full(shape, -1), np.zeros(shape, int)
    for gid in range(decomposition.blocks):
        place = decomposition.core(gid).within(Box.of(shape))
        gids[place] = gid
        coats[place] += 1
    return gids, coats


@given(domains(), st.integers(1, 40))
def test_every_point_has_exactly_one_owner(domain, blocks):
    decomposition = Decomposition(domain[0], blocks)
    gids, coats = painted(decomposition)
    assert (coats == 1).all()
    assert decomposition.owners(np.argwhere(coats)).tolist() == gids.ravel().tolist()


@given(domains(30), st.integers(1, 40))
def test_blocks_differ_by_at_most_one_point_on_an_axis(domain, blocks):
    shapes = [Decomposition(domain[0], blocks).core(gid).shape for gid in range(blocks)]
    assert np.ptp(shapes, axis=0).max() <= 1


@given(domains(), st.integers(1, 20), st.integers(0, 9), st.booleans())
def test_bounds_add_ghosts_and_a_shared_face_up_to_the_edge(domain, blocks, ghost, shared):
    shape, periodic = domain
    decomposition = Decomposition(shape, blocks, periodic=periodic)
    for gid in range(blocks):
        core, bounds = (
            decomposition.core(gid),
            decomposition.bounds(gid, ghost, shared_faces=shared),
        )
        for axis in range(len(shape) if core.size else 0):
            wanted = range(core.start[axis] - ghost, core.stop[axis] + ghost + shared)
            expected = [i for i in wanted if periodic[axis] or 0 <= i < shape[axis]]
            assert list(range(bounds.start[axis], bounds.stop[axis])) == expected


@given(domains(), st.integers(1, 20), st.integers(1, 4))
def test_links_are_the_blocks_that_a_halo_reaches(domain, blocks, width):
    shape, periodic = domain
    decomposition = Decomposition(shape, blocks, periodic=periodic)
    gids, _ = painted(decomposition)
    for gid, links in RegularLayout(Group(), decomposition).links(width).items():
        halo = decomposition.bounds(gid, width)
        assert {link.gid for link in links} | {gid} == set(window(gids, halo).ravel())
        reached = sum((link.core.moved(link.shift) & halo).size for link in links)
        assert reached == halo.size - decomposition.core(gid).size


@pytest.mark.parametrize(("axes", "neighbours"), [(2, 8), (3, 26), (4, 80)])
def test_a_periodic_block_has_all_its_neighbours(axes, neighbours):
    layout = RegularLayout(Group(), Decomposition((6,) * axes, 3**axes, periodic=True))
    assert len({link.gid for link in layout.links()[0]}) == neighbours


@pytest.mark.parametrize(
    ("shape", "blocks", "fixed", "counts"),
    [
        ((64, 64, 64), 8, None, (2, 2, 2)),
        ((10, 10, 1000), 8, None, (1, 1, 8)),
        ((1, 90, 60), 6, None, (1, 3, 2)),
        ((64, 64, 64), 7, None, (7, 1, 1)),
        ((64, 64, 64), 16, (1, 0, 0), (1, 4, 4)),
        ((8, 64, 64, 64), 32, (4, 0, 0, 0), (4, 2, 2, 2)),
    ],
)
def test_free_axes_are_cut_for_the_least_surface(shape, blocks, fixed, counts):
    assert Decomposition(shape, blocks, counts=fixed).counts == counts


def test_a_billion_blocks_need_no_table():
    decomposition = Decomposition((10**5,) * 3, 10**9)
    assert decomposition.core(10**9 - 1) == Box((99_900,) * 3, (10**5,) * 3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"shape": (4, 4), "blocks": 0}, "0 blocks"),
        ({"shape": (4, 0), "blocks": 1}, "at least one point"),
        ({"shape": (4, 4), "blocks": 6, "counts": (4, 0)}, "6 blocks cannot be laid out"),
        ({"shape": (4, 4), "blocks": 2, "periodic": (1, 0, 0)}, "has 3 values.* 2 axes"),
    ],
)
def test_an_impossible_decomposition_is_refused(arguments, words):
    with pytest.raises(InputError, match=words):
        Decomposition(**arguments)


@given(st.sampled_from([RoundRobin, Contiguous]), st.integers(1, 50), st.integers(1, 12))
def test_an_assignment_deals_each_block_once_and_evenly(kind, blocks, size):
    assignment = kind(blocks, size)
    hands = [list(assignment.blocks_of(rank)) for rank in range(size)]
    assert sorted(itertools.chain(*hands)) == list(range(blocks))
    assert {len(hand) for hand in hands} <= {blocks // size, math.ceil(blocks / size)}
    for rank, hand in enumerate(hands):
        assert (assignment.rank_of(np.array(hand, np.int64)) == rank).all()


def test_round_robin_deals_like_cards_and_contiguous_in_runs():
    assert RoundRobin(6, 3).rank_of(np.arange(6)).tolist() == [0, 1, 2, 0, 1, 2]
    assert Contiguous(6, 3).rank_of(np.arange(6)).tolist() == [0, 0, 1, 1, 2, 2]
