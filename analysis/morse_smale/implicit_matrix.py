"""The boundary matrix between saddles, whose columns are formed only as far as they are needed.

A column starts as the cells beside its saddle. Its highest entry is replaced again and again:
one that the gradient matches by the other sides of its partner, and one that is paired by the rest
of its column. The first that cannot be replaced is the pivot. Noise is thus paired within a few
cells. Paths are counted modulo 2 as they meet, and never listed.

Most columns of noise are *short*: a few steps of the gradient lead to their pivot. Those steps are
taken first, in the order of memory. In its turn, such a column need only find its pivot free. It is
not stored either, but formed again if a later column needs it.

With ``walls``, only the pairs that are known to be cancelled take part, and a column also collects
its wall: the cells that it has passed, and the kept saddles on its rim. Their keys have the sign
bit ``IN_WALL`` set, so they sort below all others and never become pivots.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.morse_smale.cells import (
    CellList,
    Cells,
    beside,
    code_of,
    first_way,
    key_of,
    later_ways,
    matched_way,
    slot_of,
    way_back,
    ways_from,
)
from parablocks.analysis.morse_smale.codes import (
    CELL,
    CRITICAL,
    KEPT,
    NO_WAY,
    NOTHING,
    dimension_of,
)
from parablocks.analysis.morse_smale.heap import (
    LIST_LENGTH,
    add,
    finish,
    take_highest,
    take_highest_listed,
    toggle,
    write,
)
from parablocks.analysis.morse_smale.reduction import UNSETTLED
from parablocks.base.types import Indices
from parablocks.worklets.intrinsics import as_int, count_ones, raw, scratch_words
from parablocks.worklets.jit import inline, kernel

IN_WALL = -(2**63)
ENDLESS = 2**62  # steps

_LONGEST_COMPRESSED, _STEPS_TO_COMPRESS = 256, 4096  # entries, and steps for each


class ImplicitMatrix(NamedTuple):
    """The matrix of a block's ``cells``, with the columns that are reduced so far.

    Attributes:
        numbering: A word for each 32 slots. Its low half has a bit for each critical row, and its
            high half counts those of the words before.
        reduced_at: For each critical row, where the column of which it is the pivot lies in the
            pool; or that column's cell, negated, if it is short; or 0.
        elsewhere: The mark of a row that is matched or paired on its other side.
    """

    cells: Cells
    numbering: Indices
    reduced_at: NDArray[np.int32]
    rows: int
    flip: int
    elsewhere: int
    walls: bool


@kernel
def number_rows(cells: Cells, critical: CellList, numbering: Indices) -> None:
    """Fill a matrix's ``numbering``, which must be all 0."""
    for row in critical:
        slot = slot_of(cells, as_int(row))
        raw(numbering)[slot >> 5] |= 1 << (slot & 31)
    before = 0
    for n in range(len(numbering)):
        word = raw(numbering)[n]
        raw(numbering)[n], before = before << 32 | word, before + count_ones(np.uint64(word))


@inline
def number_of(matrix: ImplicitMatrix, row: int) -> int:
    """A critical row's place in ``reduced_at``."""
    slot = slot_of(matrix.cells, row)
    word = raw(matrix.numbering)[slot >> 5]
    return as_int((word >> 32) + count_ones(np.uint64(word & (1 << (slot & 31)) - 1)))


@inline
def _add_row(matrix: ImplicitMatrix, heap: Indices, row: int) -> None:
    code = code_of(matrix.cells, row)
    in_wall = matrix.walls and code & KEPT != 0
    if in_wall or not code & matrix.elsewhere:
        key = key_of(matrix.cells, row, matrix.flip)
        if key != NOTHING:
            toggle(heap, key | IN_WALL if in_wall else key)


@inline
def add_sides(matrix: ImplicitMatrix, heap: Indices, cell: int, but: int) -> None:
    """Add the rows beside ``cell``, but for the one that the way ``but`` leads to."""
    if matrix.walls:
        toggle(heap, key_of(matrix.cells, cell, matrix.flip) | IN_WALL)
    ways = ways_from(matrix.cells, cell, matrix.flip != 0)
    while ways:
        way, ways = first_way(matrix.cells, ways), later_ways(matrix.cells, ways)
        if way != but:
            _add_row(matrix, heap, beside(matrix.cells, cell, way))


@inline
def next_pivot(matrix: ImplicitMatrix, heap: Indices, pool: Indices, steps: int) -> int:
    """Take the highest entry that cannot be replaced; or NOTHING, after so many ``steps``."""
    for _ in range(steps):
        key = take_highest(heap)
        row = (key ^ matrix.flip) & CELL
        code = 0 if key < 0 else code_of(matrix.cells, row)
        if not code:
            return key
        if code & CRITICAL:
            place = as_int(raw(matrix.reduced_at)[number_of(matrix, row)])
            if not place:
                return key
            if place > 0:
                add(heap, pool, place)
                continue
            toggle(heap, key)  # the short column will lead to it again, and so cancel it
            column, but = -place, as_int(NO_WAY)
        else:
            way = matched_way(matrix.cells, row, code)
            column, but = beside(matrix.cells, row, way), way_back(matrix.cells, row, way)
        add_sides(matrix, heap, column, but)
    return NOTHING


@kernel
def find_short(matrix: ImplicitMatrix, columns: CellList, out: CellList) -> None:
    """The own critical row that a few steps lead to from each column; or else UNSETTLED.

    So few keys are quicker in a list than in a heap.
    """
    cells, keys, left_out = matrix.cells, scratch_words(), matrix.elsewhere | KEPT * matrix.walls
    for n in range(len(columns)):
        for at in range(LIST_LENGTH):
            keys[at] = NOTHING
        column, row, size, out[n] = as_int(columns[n]), NOTHING, 0, UNSETTLED
        ways = ways_from(cells, column, matrix.flip != 0)
        while True:
            while ways and size < LIST_LENGTH:
                side, ways = beside(cells, column, first_way(cells, ways)), later_ways(cells, ways)
                counts = as_int((code_of(cells, side) & left_out == 0) & (side != row))
                keys[size] = key_of(cells, side, matrix.flip) | counts - 1  # or else NOTHING
                size += counts
            key, copies = take_highest_listed(keys)
            row = (key ^ matrix.flip) & CELL
            code = 0 if ways or key == NOTHING else code_of(cells, row)
            if not code:
                break
            if copies & 1 and code & CRITICAL:
                out[n] = row
                break
            if copies & 1:
                column = beside(cells, row, matched_way(cells, row, code))
                ways = ways_from(cells, column, matrix.flip != 0)


@kernel
def compress_columns(
    begin: int, end: int, heap: Indices, pool: Indices, matrix: ImplicitMatrix, pivots: Indices
) -> int:
    """Replace the columns of some ``pivots``, which ascend, with the rows that they end in.

    Each uses those before it. A column that would take long, or be long, stays as it is.
    """
    for n in range(begin, end):
        heap[0], length = 0, as_int(0)
        toggle(heap, pivots[n])
        while length <= _LONGEST_COMPRESSED:
            key = next_pivot(matrix, heap, pool, as_int(_STEPS_TO_COMPRESS))
            if key == NOTHING:
                break
            length = write(pool, length, key)
        if not heap[0]:
            place = finish(heap, pool, length)
            if not place:
                return n
            raw(matrix.reduced_at)[number_of(matrix, (pivots[n] ^ matrix.flip) & CELL)] = place
    return end


@kernel
def follow_chains(
    begin: int,
    end: int,
    heap: Indices,
    out: Indices,
    matrix: ImplicitMatrix,
    pool: Indices,
    offsets: Indices,
    starts: Indices,
    places: Indices,
) -> int:
    """Write to ``out`` the open and foreign rows that each chain of ``starts`` leads to."""
    for n in range(begin, end):
        heap[0] = 0
        for at in range(offsets[n], offsets[n + 1]):
            if dimension_of(starts[at]) == matrix.rows:
                _add_row(matrix, heap, starts[at])
            else:
                add_sides(matrix, heap, starts[at], as_int(NO_WAY))
        length = as_int(0)
        while True:
            key = next_pivot(matrix, heap, pool, as_int(ENDLESS))
            if key == NOTHING:
                break
            length = write(out, length, key)
        places[n] = finish(heap, out, length)
        if not places[n]:
            return n
    return end
