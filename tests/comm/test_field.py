import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parablocks import perf
from parablocks.comm import (
    BlockField,
    Box,
    Contiguous,
    Decomposition,
    Group,
    Piece,
    RegularLayout,
    RoundRobin,
)
from parablocks.comm.adopted import first_hole
from support.strategies import domains, numbered, random_seeds, sizes, uneven_boxes, window


def piece(shape, box):
    ids = window(numbered(shape), box)
    return Piece(box, {"id": ids, "pair": np.stack([ids, -ids], -1).astype(np.float32)})


def check(blocks, shape, periodic, width=0, shared_faces=False):
    """The cores tile the grid, and each block holds exactly the values of its core and halo."""
    coats = np.zeros(shape, int)
    for block in blocks:
        coats[block.core.within(Box.of(shape))] += 1
        start = np.subtract(block.core.start, width)
        stop = np.add(block.core.stop, width) + shared_faces
        assert block.box.start == tuple(np.where(periodic, start, np.maximum(start, 0)))
        assert block.box.stop == tuple(np.where(periodic, stop, np.minimum(stop, shape)))
        for name, expected in piece(shape, block.box).arrays.items():
            assert block.arrays[name].dtype == expected.dtype
            assert np.array_equal(block.arrays[name], expected)
    assert (coats == 1).all()
    assert len({block.gid for block in blocks}) == len(blocks)


def gathered(fields):
    return [block for blocks in fields for block in blocks.values()]


@given(
    sizes,
    domains(5),
    st.integers(1, 12),
    st.sampled_from([RoundRobin, Contiguous]),
    st.integers(0, 6),
    st.booleans(),
)
def test_a_halo_of_any_width_holds_the_neighbours_values(
    ranks, size, domain, blocks, assignment, width, shared
):
    shape, periodic = domain
    widths = [width if axis < 2 else min(width, 1) for axis in range(len(shape))]

    def body(comm):
        with Group(comm) as group:
            layout = RegularLayout(
                group, Decomposition(shape, blocks, periodic=periodic), assignment
            )
            field = BlockField.distribute(layout, [piece(shape, c) for c in layout.cores.values()])
            return field.with_halo(widths, shared_faces=shared).blocks

    check(gathered(ranks.run(size, body)), shape, periodic, widths, shared)


@given(sizes, domains(), st.integers(0, 20), random_seeds, st.booleans(), st.integers(1, 3))
def test_any_tiling_is_adopted_and_gets_its_halo(ranks, size, domain, cuts, seed, shared, per_rank):
    shape, periodic = domain
    boxes = uneven_boxes(shape, cuts, seed, shared)

    def body(comm):
        with Group(comm) as group:
            pieces = [piece(shape, box) for box in boxes[comm.rank :: size]]
            field = BlockField.adopt(group, pieces, periodic=periodic, blocks_per_rank=per_rank)
            return field.with_halo(seed % 3).blocks

    check(gathered(ranks.run(size, body)), shape, periodic, seed % 3)


@pytest.mark.parametrize("shared", [False, True])
def test_blocks_too_many_for_one_table_are_found_through_the_directory(ranks, size, shared):
    shape = (12, 14, 18)
    cut = Decomposition(shape, 84)

    def body(comm):
        with Group(comm) as group:
            boxes = [cut.bounds(gid, shared_faces=shared) for gid in range(comm.rank, 84, size)]
            field = BlockField.adopt(group, [piece(shape, box) for box in boxes], periodic=True)
            holes = [first_hole(group, Box.of(shape), some) for some in (boxes, boxes[1:])]
            return field.with_halo(2).blocks, holes

    fields, holes = zip(*ranks.run(size, body), strict=True)
    assert len(gathered(fields)) == 84
    check(gathered(fields), shape, True, 2)
    for in_all, without_the_first in holes:
        assert in_all is None
        assert without_the_first.size and without_the_first.start == (0, 0, 0)


@pytest.mark.parametrize("shared_faces", [False, True])
def test_an_even_split_stays_where_it_is_without_a_copy(ranks, size, shared_faces):
    shape = (6, 8, 70)

    def body(comm):
        mine = piece(shape, Decomposition(shape, size).bounds(comm.rank, shared_faces=shared_faces))
        with Group(comm) as group:
            field = BlockField.adopt(group, [mine], blocks_per_rank=2)
            blocks = field.with_halo(shared_faces=shared_faces).blocks.values()
        return [np.shares_memory(block.arrays["id"], mine.arrays["id"]) for block in blocks]

    assert ranks.run(size, body) == [[True, True]] * size


@pytest.mark.parametrize("holders", ["first", "last", "all"])
def test_a_grid_on_one_rank_or_on_each_is_spread_evenly(ranks, size, holders):
    shape = (56, 8, 12)

    def body(comm):
        holds = {"first": comm.rank == 0, "last": comm.rank == size - 1, "all": True}[holders]
        with Group(comm) as group:
            return BlockField.adopt(group, [piece(shape, Box.of(shape))] * holds).with_halo().blocks

    fields = ranks.run(size, body)
    check(gathered(fields), shape, False)
    loads = [sum(block.core.size for block in blocks.values()) for blocks in fields]
    assert max(loads) < 1.1 * np.prod(shape) / size


def test_pieces_with_ghost_layers_are_adopted(ranks, size):
    shape = (9, 10, 14)

    def body(comm):
        with Group(comm) as group:
            mine = piece(shape, Decomposition(shape, size).bounds(comm.rank, 2))
            return BlockField.adopt(group, [mine]).with_halo(1).blocks

    check(gathered(ranks.run(size, body)), shape, False, 1)


def test_a_halo_costs_one_message_to_each_neighbouring_rank(ranks):
    shape = (12, 12, 12)

    def body(comm):
        with Group(comm) as group:
            sent = []
            for blocks in (4, 64):
                layout = RegularLayout(group, Decomposition(shape, blocks, periodic=True))
                field = BlockField.distribute(layout, [piece(shape, Box.of(shape))])
                before = perf.snapshot()
                field.with_halo(1)
                spent = perf.snapshot() - before
                sent.append(spent.counters["messages sent"])
        return sent, set(spent.timers)

    for (few_blocks, many_blocks), phases in ranks.run(4, body):
        assert many_blocks <= few_blocks
        assert {"halo", "halo/round"} <= phases


@pytest.mark.parametrize(
    ("pieces", "words"),
    [
        (lambda rank: [], "No rank has any points"),
        (lambda rank: [piece((9, 4), Box((5 * rank, 0), (5 * rank + 4, 4)))], "hole in the grid"),
        (
            lambda rank: [Piece(Box((rank, 0), (rank + 1, 2)), {"ab"[rank]: np.zeros((1, 2))})],
            "One piece has 2 axes with 'a'",
        ),
        (lambda rank: [Piece(Box.of((2, 2)), {"a": np.zeros((2, 2 + rank))})], "shape (2, 3)"),
    ],
)
def test_pieces_that_make_no_grid_are_refused_on_every_rank(ranks, pieces, words):
    def body(comm):
        with Group(comm) as group:
            BlockField.adopt(group, pieces(comm.rank))

    first, second = map(str, ranks.errors(2, body))
    assert words in first
    assert first == second


@pytest.mark.parametrize("overlap", [1, 9])
def test_a_halo_has_the_owners_values_where_a_piece_has_a_stale_copy(ranks, overlap):
    def body(comm):
        box = Box((0, 0), (9, 9)) if overlap == 9 else Box.of((5, 9), (4 * comm.rank, 0))
        with Group(comm) as group:
            field = BlockField.adopt(group, [Piece(box, {"f": np.full(box.shape, comm.rank)})])
            [block] = field.with_halo(1).blocks.values()
        return block.arrays["f"][:, 0].tolist()

    assert ranks.run(2, body) == [[0, 0, 0, 0, 1], [0, 1, 1, 1, 1, 1]]
