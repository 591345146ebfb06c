import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from parablocks import perf
from parablocks.analysis import Grid, set_threads
from parablocks.analysis.morse_smale import morse_smale
from parablocks.comm import (
    Block,
    BlockField,
    Box,
    Decomposition,
    Group,
    InputError,
    Piece,
    RegularLayout,
)
from parablocks.io.streaming.spill import SpillFile
from support import strategies
from support.topology import (
    EVERYTHING,
    boundary_matrix,
    gudhi_pairs,
    pairs_of_arcs,
    random_fields,
    share_of,
    whole,
)


def noise(shape, seed=0):
    return np.random.default_rng(seed).random(shape).astype(np.float32)


@given(random_fields(), st.sampled_from([1, 2, 12]))
def test_the_pairs_are_gudhis_and_the_arcs_make_a_complex_that_has_them(case, blocks):
    values, periodic, threshold = case
    found = whole([share_of(values, threshold, None, blocks, periodic)])
    expected = gudhi_pairs(values, periodic, threshold)
    assert found["pairs"] == expected

    matrix = boundary_matrix(found)
    assert not (matrix @ matrix % 2).any()
    assert pairs_of_arcs(found) == expected
    euler = sum((-1) ** point["dimensions"] for point in found["points"])
    assert euler == sum((-1) ** d for d, _, death in expected if death == np.inf)
    lifetimes = [e - b for _, b, e in expected for _ in range(1 + (e < np.inf))]
    assert sorted(point["persistence"] for point in found["points"]) == sorted(lifetimes)


@settings(max_examples=30)
@given(random_fields(), strategies.sizes, st.sampled_from([1, 2, 3, 7, 12, 27, 64]), st.data())
def test_all_is_the_same_on_any_ranks_blocks_threads_and_radices(ranks, case, size, blocks, data):
    values, periodic, threshold = case
    radices, threads = data.draw(strategies.radices(blocks)), data.draw(st.integers(1, 3))

    def body(comm):
        set_threads(threads)
        try:
            return share_of(values, threshold, comm, blocks, periodic, radices)
        finally:
            set_threads(None)

    assert whole(ranks.run(size, body)) == whole([share_of(values, threshold, periodic=periodic)])


def test_every_complete_set_of_radices_gives_the_serial_answer(ranks):
    values = (noise((9, 10, 11)) * 20).round()
    every = strategies.every_list_of_radices(12)

    def body(comm):
        return [share_of(values, 3, comm, 12, radices=radices) for radices in every]

    expected = whole([share_of(values, 3)])
    assert [whole(shares) for shares in zip(*ranks.run(5, body), strict=True)] == [expected] * 8


@pytest.mark.parametrize(("radices", "groups"), [([], 8), ([2], 4), ([2, 2], 2)])
def test_a_partial_merge_is_a_valid_complex_with_its_open_points_marked(ranks, radices, groups):
    values = noise((12, 12, 12))
    found = whole(ranks.run(3, lambda comm: share_of(values, 0.2, comm, 8, radices=radices)))
    assert {point["groups"] for point in found["points"]} == set(range(groups))
    assert Counter(found["pairs"]) < Counter(gudhi_pairs(values, above=0.2))
    closed = [point for point in found["points"] if not point["is_open"]]
    assert len(found["points"]) > len(closed) == 2 * len(found["pairs"]) > 0
    assert all(np.isnan(point["persistence"]) == point["is_open"] for point in found["points"])

    matrix = boundary_matrix(found)
    assert not (matrix @ matrix % 2).any()
    assert [p for p in pairs_of_arcs(found) if p[2] - p[1] > 0.2] == gudhi_pairs(values, above=0.2)
    minima = [point["manifold_sizes"] for point in found["points"] if point["dimensions"] == 0]
    assert minima == np.bincount(np.ravel(found["labels"]["descending"])).tolist()


def test_blocks_cancel_most_of_the_noise_before_they_merge():
    before = perf.snapshot()
    share_of(noise((48, 48, 48)), 0.9, blocks=2, parts=[])
    counts = (perf.snapshot() - before).counters
    assert 0 < counts["columns merged"] < counts["critical cells"] / 10


def test_a_block_with_more_saddles_than_are_taken_at_once_has_gudhis_pairs():
    values = noise((50, 50, 50))
    assert sorted(share_of(values, 0.8, parts=[])["pairs"]) == gudhi_pairs(values, above=0.8)


def test_blocks_with_few_saddles_and_wide_borders_give_the_complex_of_one():
    z, y, x = np.ogrid[:40, :40, :40]
    values = np.sin(z / 3.1) + 1.1 * np.sin(y / 3.3 + 1) + 1.2 * np.sin(x / 3.7 + 2)
    found = whole([share_of(values, 2.1, blocks=2)])
    assert found["pairs"] == gudhi_pairs(values, above=2.1)
    assert found == whole([share_of(values, 2.1)])


def test_a_valley_that_zigzags_along_a_border_is_labelled_in_few_messages(ranks):
    # The floor falls along x, and changes between the two ranks' rows at every other point.
    y, x = np.ogrid[:402, :400]
    floor = 200 + x // 2 % 2
    is_in_valley = (y == floor) | ((x % 2 == 0) & (abs(y - 200.5) < 1))
    values = np.where(is_in_valley, 2 * x + (y == floor), 1000 + x + abs(y - 200.5))[None]

    def body(comm):
        before = perf.snapshot()
        found = share_of(values, 0, comm, 2, parts=["segmentation"])
        return found, (perf.snapshot() - before).counters["messages sent"]

    for found, messages in ranks.run(2, body):
        assert not np.any(found["labels"]["descending"])  # all flows to the one minimum
        assert messages < 60  # the valley crosses the border 200 times


def test_without_simplification_each_point_belongs_to_the_minimum_of_steepest_descent():
    values = noise((7, 8, 9))
    found, padded = share_of(values, 0, blocks=4), np.pad(values, 1, constant_values=2)
    minima = [p["cell_ids"] for p in found["points"] if p["dimensions"] == 0]
    moves = np.concatenate([np.zeros((1, 3), int), np.eye(3, dtype=int), -np.eye(3, dtype=int)])
    for start in np.ndindex(values.shape):
        at = np.array(start)
        while move := padded[tuple((at + 1 + moves).T)].argmin():
            at += moves[move]
        label = np.array(found["labels"]["descending"])[start]
        assert minima[label] == np.ravel_multi_index(at, values.shape)


@pytest.mark.parametrize("threshold", [0, 0.08])
def test_segments_are_connected_and_hold_their_extremum_and_the_arcs_to_it(threshold):
    values = noise((11, 12, 13))
    found = share_of(values, threshold, blocks=6)
    labels = {name: np.array(array) for name, array in found["labels"].items()}
    for name, dimension, kind in (("descending", 0, 0), ("ascending", 3, 2)):
        extrema = [point for point in found["points"] if point["dimensions"] == dimension]
        assert labels[name].max() == len(extrema) - 1 > 0
        for label, point in enumerate(extrema):
            inside = labels[name] == label
            assert (ndimage.label(inside)[1], inside.sum()) == (1, point["manifold_sizes"])
            assert inside.flat[point["vertex_ids"]] or threshold
            for arc in found["arcs"]:
                if (arc["types"], arc["destination_ids"]) == (kind, point["cell_ids"]):
                    assert arc["path"][-1] == point["points"]
                    assert inside[tuple(np.array(arc["path"][1:], int).T[::-1])].all()
    both = np.stack([labels["ascending"].ravel(), labels["descending"].ravel()], axis=1)
    assert np.array_equal(
        np.unique(both, axis=0, return_inverse=True)[1].ravel(), labels["joint"].ravel()
    )


def test_unsimplified_arcs_take_small_steps_and_never_turn_back():
    values = noise((9, 9, 9))
    arcs = share_of(values, 0, blocks=3)["arcs"]
    assert {arc["types"] for arc in arcs} == {0, 1, 2}
    for arc in arcs:
        path = np.array(arc["path"])[:, ::-1]
        assert set(np.abs(np.diff(path, axis=0)).sum(axis=1)) <= {0.5, 1}
        corners = zip(np.floor(path).astype(int), np.ceil(path).astype(int) + 1, strict=True)
        heights = [values[tuple(map(slice, *box))].max() for box in corners]
        assert heights == sorted(heights, reverse=arc["types"] == 0)
        assert (arc["minima"], arc["maxima"]) == (min(heights), max(heights))


def test_a_product_of_waves_has_the_points_and_walls_of_its_closed_form():
    wave = np.cos(2 * np.pi * (np.arange(8) + 0.2) / 8)
    values = wave + 1.1 * wave[:, None] + 1.2 * wave[:, None, None]
    found = whole([share_of(values, 0, blocks=8, periodic=True)])
    peaks = sorted((p["dimensions"], p["vertex_ids"]) for p in found["points"])
    corners = itertools.product((0, 4), repeat=3)
    assert peaks == sorted((at.count(0), np.ravel_multi_index(at, (8, 8, 8))) for at in corners)
    assert not any(point["on_boundary"] for point in found["points"])
    for number, squares in itertools.groupby(found["walls"], lambda square: square[0]):
        corners = np.array([square[2] for square in squares])
        assert len(corners) == 64, number  # each is a whole plane through the torus
        assert sorted(np.ptp(corners, axis=(0, 1))) == [0, 8, 8]
    assert number == 5


@pytest.mark.parametrize("threshold", [0, 0.3])
def test_the_rim_of_a_descending_wall_has_the_saddles_that_its_connectors_reach(threshold):
    found = whole([share_of(noise((9, 9, 9), 1), threshold, blocks=5)])
    lower = {tuple(p["points"]): p["cell_ids"] for p in found["points"] if p["dimensions"] == 1}
    for saddle in (point for point in found["points"] if point["dimensions"] == 2):
        squares = np.array([s for _, source, s in found["walls"] if source == saddle["cell_ids"]])
        edges = Counter(map(tuple, ((squares + np.roll(squares, 1, axis=1)) / 2).reshape(-1, 3)))
        rim = [lower[edge] for edge, count in edges.items() if count % 2 and edge in lower]
        arcs = [a for a in found["arcs"] if a["destination_ids"] == saddle["cell_ids"]]
        assert sorted(rim) == sorted(arc["source_ids"] for arc in arcs)
        assert all(tuple(point) in edges for arc in arcs for point in arc["path"][::2])


def test_an_ascending_wall_crosses_the_saddles_that_connect_to_it():
    found = whole([share_of(noise((9, 9, 9), 2), 0.3, blocks=5, periodic=True)])
    upper = {tuple(p["points"]): p["cell_ids"] for p in found["points"] if p["dimensions"] == 2}
    for saddle in (point for point in found["points"] if point["dimensions"] == 1):
        squares = np.array([s for _, source, s in found["walls"] if source == saddle["cell_ids"]])
        sides = Counter(map(tuple, ((squares + np.roll(squares, 1, 1)) / 2 % 9).reshape(-1, 3)))
        rim = [upper[side] for side, count in sides.items() if count % 2 and side in upper]
        arcs = [
            a for a in found["arcs"] if (a["types"], a["source_ids"]) == (1, saddle["cell_ids"])
        ]
        assert sorted(rim) == sorted(arc["destination_ids"] for arc in arcs)


def test_spilled_blocks_give_in_batches_what_blocks_in_memory_give_whole(tmp_path):
    values, grid = noise((12, 12, 12)), Grid.uniform((12, 12, 12))
    whole_box, blocks = Box.of(values.shape), Decomposition(values.shape, 8)
    layout, spilled = RegularLayout(Group(), blocks), {}
    layout.store = SpillFile(tmp_path)
    for gid, core in layout.cores.items():
        box = blocks.bounds(gid, 1)
        arrays = {"f": layout.store.spill(values[box.within(whole_box)], gid)}
        spilled[gid] = Block(box, arrays, gid, core)
    held = BlockField.distribute(RegularLayout(Group(), blocks), [Piece(whole_box, {"f": values})])
    found, expected = (
        morse_smale(field, grid, "f", 0.2, parts=EVERYTHING)
        for field in (BlockField(layout, spilled), held)
    )

    for name, batches, columns in (
        ("arcs", found.arc_batches, ["points", "ids"]),
        ("walls", found.wall_batches, ["ids", "source_ids"]),
    ):
        empty, *others = batches(2000)
        assert max(sum(array.nbytes for array in vars(b).values()) for b in others) < 4000
        for column in columns:
            parts = [getattr(batch, column) for batch in (empty, *others)]
            assert len(parts[0]) == 0 and len(parts) > 2
            assert np.array_equal(np.concatenate(parts), getattr(getattr(expected, name), column))
    for name in ("critical_points", "pairs"):
        np.testing.assert_equal(vars(getattr(found, name)), vars(getattr(expected, name)))
    ours, theirs = (each.segmentation.fetch([whole_box])[0].arrays for each in (found, expected))
    assert all(np.array_equal(ours[name], labels) for name, labels in theirs.items())
    assert [len(batch.ids) for batch in expected.arc_batches(2000)] == [0, len(expected.arcs.ids)]


def test_a_constant_field_is_one_minimum():
    found = share_of(np.full((5, 6, 7), 3.0), 0, blocks=8)
    assert found["pairs"] == [(0, 3, np.inf)]
    assert [(p["cell_ids"], p["manifold_sizes"]) for p in found["points"]] == [(0, 210)]
    assert found["arcs"] == found["walls"] == []


def test_infinities_are_the_most_extreme_values_and_both_zeros_are_equal():
    row = np.array([-np.inf, np.inf, 0.0, -0.0, 0.0, 5, -np.inf, -np.inf, 7, 1], np.float32)
    pairs = share_of(np.tile(row, (1, 2, 1)), 0, blocks=3)["pairs"]
    assert pairs == [(0, -np.inf, np.inf), (0, -np.inf, np.inf), (0, 0, 5), (0, 1, 7)]


@pytest.mark.parametrize("scale", [1e-300, 1e-12, 1e300])
def test_doubles_that_are_equal_as_floats_keep_their_order(scale):
    values = (noise((6, 7, 8)).astype(float) - 0.5) * scale + (scale == 1e-12)
    values[2, 3, 4:6] = np.nan, -np.nan
    assert share_of(values, 0, blocks=2)["pairs"] == gudhi_pairs(values)


@pytest.mark.parametrize(
    ("shape", "options", "words"),
    [
        ((1, 1, 9), {}, "must be 2D or 3D"),
        ((4, 4, 4), {"blocks": 8, "radices": [3]}, "does not divide the number of blocks, 8"),
        ((4, 4, 4), {"parts": ["ridges"]}, "no part 'ridges'"),
    ],
)
def test_bad_input_is_refused(shape, options, words):
    with pytest.raises(InputError, match=words):
        share_of(noise(shape), 0, **options)
