import gc
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parablocks.analysis import Grid
from parablocks.analysis.merge_tree import merge_tree
from parablocks.analysis.morse_smale import morse_smale
from parablocks.comm import BlockField, Box, Group, Piece
from support import strategies
from support.topology import (
    EVERYTHING,
    complex_in,
    found_anew,
    gudhi_pairs,
    random_fields,
    share_of,
    whole,
)


def noise(seed=0):
    return np.random.default_rng(seed).random((6, 7, 8), np.float32)


def field_of(group, values):
    return BlockField.adopt(group, [Piece(Box.of(values.shape), {"f": values})])


@given(random_fields(), strategies.sizes, st.sampled_from([1, 2, 12]), st.data())
def test_kept_pairs_give_the_complex_of_a_fresh_run(ranks, case, size, blocks, data):
    values, periodic, _ = case
    radices = data.draw(st.sampled_from([None, [2]] if blocks > 1 else [None]))
    shares = data.draw(st.permutations([0, 0.1, 0.4, 1]))
    runs = [(share * np.nanmax(values), EVERYTHING) for share in shares]
    runs.insert(0, (1, []))

    def body(comm):
        group, found = Group(comm, remembers=True), []
        for threshold, parts in runs:
            rules = blocks, periodic, radices, parts
            with group:
                kept = found_anew(lambda: complex_in(group, values, threshold, *rules, True))  # noqa: B023
            found.append((*kept, share_of(values, threshold, comm, *rules)))
        return found

    for number, by_rank in enumerate(zip(*ranks.run(size, body), strict=True)):
        kept, were_new, fresh = zip(*by_rank, strict=True)
        assert were_new == (number == 0,) * size
        assert repr(whole(kept)) == repr(whole(fresh))  # an open point's persistence is NaN
        if not radices:
            assert whole(kept)["pairs"] == gudhi_pairs(values, periodic, runs[number][0])


def test_a_value_that_changes_on_one_rank_makes_all_begin_again(ranks):
    changed = noise()
    changed[-1, -1, -1] = -5

    def body(comm):
        group = Group(comm, remembers=True)
        with group:
            complex_in(group, noise(), 0.1, 3, keep_pairs=True)
        with group:
            return complex_in(group, changed, 0.2, 3, keep_pairs=True)

    assert whole(ranks.run(3, body))["pairs"] == gudhi_pairs(changed, above=0.2)


@pytest.mark.parametrize(
    "other",
    [{"blocks": 4}, {"periodic": True}, {"radices": [2]}, {"values": noise().reshape(8, 7, 6)}],
    ids=lambda other: next(iter(other)),
)
def test_what_is_kept_does_not_serve_another_question(other):
    group, rules = Group(remembers=True), {"values": noise(), "threshold": 0.1, "blocks": 8}
    complex_in(group, **rules, keep_pairs=True)
    again = complex_in(group, **rules | other, keep_pairs=True)
    assert repr(again) == repr(share_of(**rules | other))


def test_a_moved_grid_has_moved_critical_points():
    group = Group(remembers=True)
    here, there = (
        morse_smale(field_of(group, noise()), grid, "f", keep_pairs=True).critical_points.points
        for grid in (Grid.uniform((8, 7, 6)), Grid.uniform((8, 7, 6), origin=(16, 0, 0)))
    )
    assert np.array_equal(there, here + np.array([16, 0, 0]))


def test_the_first_array_may_be_overwritten_or_freed():
    group, grid, first = Group(remembers=True), Grid.uniform((8, 7, 6)), noise()
    merge_tree(field_of(group, first), grid, "f", 0.1, keep_pairs=True)
    first[...] = 0
    (tree, _), is_new = found_anew(
        lambda: merge_tree(field_of(group, noise()), grid, "f", 0.1, keep_pairs=True)
    )
    assert not is_new
    assert np.array_equal(tree.values, noise().ravel()[tree.point_ids])

    watched = weakref.ref(first)
    del first
    gc.collect()
    assert watched() is None


def test_a_run_that_keeps_nothing_drops_what_was_kept():
    group = Group(remembers=True)
    are_new = [
        found_anew(lambda keep=keep: complex_in(group, noise(), 0.1, keep_pairs=keep))[1]
        for keep in (True, True, False, True)
    ]
    assert are_new == [True, False, True, True]


@pytest.mark.parametrize("kind", [np.int64, np.uint64])
def test_kept_pairs_of_wide_integers_are_compared_exactly(kind):
    values = np.tile(np.array([0, 2**62, 2**60 - 1, 2**61, 2**60], kind), (1, 3, 1))
    group, grid = Group(remembers=True), Grid.uniform((5, 3, 1))
    field = field_of(group, values)
    counts = [
        len(morse_smale(field, grid, "f", threshold, absolute=True, keep_pairs=True).pairs.births)
        for threshold in (2.0**60, 2.0**59, 3 * 2.0**60, np.inf)
    ]
    assert counts == [2, 3, 2, 1]  # the pairs persist for 2 ** 60, and for 3 * 2 ** 60 + 1


def test_nothing_is_kept_where_memory_is_short(monkeypatch):
    monkeypatch.setenv("PARABLOCKS_MEMORY", "40K")
    group, rules = Group(remembers=True), {"parts": [], "keep_pairs": True}
    for _ in range(2):
        found, is_new = found_anew(lambda: complex_in(group, noise(), 0.6, **rules))
        assert is_new and sorted(found["pairs"]) == gudhi_pairs(noise(), above=0.6)
