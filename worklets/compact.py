"""Moving rows of any type: compaction by a set of bits, and copying runs. Rows are just bytes."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from parablocks.base.types import Array, Indices
from parablocks.worklets.bits import ELEMENT_GRAIN, ONE, Bits, Pointer, Word, Words, first_run
from parablocks.worklets.intrinsics import as_int, copy_bytes, lowest_one, prefetch, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import for_each

Bytes = NDArray[np.uint8]

_RUNS_AHEAD = 24  # at which a run's place begins to be loaded into the cache

# A word with this many members has long runs, which are cheaper to copy whole than row by row.
_DENSE = 56
_AHEAD = 32  # words


def compact(keep: Bits, rows: Array, out: Array | None = None) -> Array:
    """Pick the rows that are in a set, as ``rows[keep.mask()]`` does.

    The method follows how much passes, 64 rows at a time: none are skipped, few are picked out one
    by one, and many are copied as runs.

    Args:
        keep: A bit for each row.
        rows: An array of any type, whose first axis counts the rows.
        out: A contiguous array for ``keep.count`` such rows; by default a new one.

    Returns:
        ``out``, with the kept rows in their order.
    """
    if out is None:
        out = np.empty((keep.count, *rows.shape[1:]), rows.dtype)
    if (len(rows), len(out)) != (keep.size, keep.count) or _row_size(rows) != _row_size(out):
        raise ValueError(f"Cannot keep {keep.count} of {keep.size}: {rows.shape} to {out.shape}.")
    arguments = keep.words, keep.before, _bytes(rows), _bytes(out), _row_size(rows)
    for_each(_compact, keep.used, *arguments, grain=ELEMENT_GRAIN)
    return out


def copy_runs(
    source: Array, starts: Indices, target: Array, places: Indices, counts: Indices
) -> None:
    """``target[place:][:count] = source[start:][:count]`` for each run with a place from 0."""
    runs = (np.ascontiguousarray(column, np.int64) for column in (starts, places, counts))
    arguments = _bytes(source), _bytes(target), tuple(runs), _row_size(source)
    for_each(_copy_runs, len(counts), *arguments, grain=2**11)


def fill_ramp(out: Array) -> None:
    """Fill ``out`` with 0, 1, 2, and so on."""
    for_each(_ramp, len(out), out, grain=2**19)


def _bytes(rows: Array) -> Bytes:
    return np.ascontiguousarray(rows).reshape(-1).view(np.uint8)


def _row_size(rows: Array) -> int:
    return rows.itemsize * math.prod(rows.shape[1:])


@inline
def _pick(word: Word, source: Pointer, first: int, target: Pointer, place: int, size: int) -> None:
    while word:
        copy_bytes(target, place * size, source, (first + lowest_one(word)) * size, size)
        word &= word - ONE
        place += 1


@kernel
def _compact(
    begin: int, end: int, words: Words, before: Indices, rows: Bytes, out: Bytes, size: int
) -> None:
    source, target = raw(rows), raw(out)
    for w in range(begin, end):
        if w + _AHEAD < end and words[w + _AHEAD]:  # gaps confuse the CPU's own prefetching
            for line in range(min(size, 8)):
                prefetch(source, 64 * ((w + _AHEAD) * size + line))
        word, place = words[w], before[w]
        sparse = before[w + 1] - place < _DENSE
        if not word:
            continue
        # With the size spelt out, a row is one move and not a call.
        if sparse and size == 4:
            _pick(word, source, 64 * w, target, place, as_int(4))
        elif sparse and size == 8:
            _pick(word, source, 64 * w, target, place, as_int(8))
        elif sparse and size == 12:
            _pick(word, source, 64 * w, target, place, as_int(12))
        elif sparse and size == 1:
            _pick(word, source, 64 * w, target, place, as_int(1))
        else:
            while word:
                start, length, word = first_run(word)
                copy_bytes(target, place * size, source, (64 * w + start) * size, length * size)
                place += length


@kernel
def _copy_runs(
    begin: int, end: int, source: Bytes, target: Bytes, runs: tuple[Indices, ...], size: int
) -> None:
    starts, places, counts = runs
    rows, out = raw(source), raw(target)
    for i in range(begin, end):
        ahead = raw(places)[min(i + _RUNS_AHEAD, end - 1)] * size
        prefetch(out, ahead)
        prefetch(out, ahead + 2 * size - 1)
        to, start, length = raw(places)[i] * size, raw(starts)[i] * size, raw(counts)[i] * size
        if to < 0:
            continue
        if 16 <= length <= 64:  # a few moves that overlap are quicker than a call
            for done in range(0, length - 16, 16):
                copy_bytes(out, to + done, rows, start + done, 16)
            copy_bytes(out, to + length - 16, rows, start + length - 16, 16)
        else:
            copy_bytes(out, to, rows, start, length)


@kernel
def _ramp(begin: int, end: int, out: Array) -> None:
    target = raw(out)
    for i in range(begin, end):
        target[i] = i
