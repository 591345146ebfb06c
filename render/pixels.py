"""Kernels on runs of pixels.

Pixels are numbered row by row. A *run* is a row of three numbers: its first pixel, the one after
its last, and where its values begin in the arrays. Runs ascend, and pixels between them are empty.

Colours are 32-bit words: one a pixel for RGBA bytes, and four for floats. Without depths, that
array has no elements. A run may hold empty pixels too, as they change nothing when merged.
"""

from __future__ import annotations

from typing import Final

import numpy as np
from numpy.typing import NDArray

from parablocks.base.types import Array, Indices
from parablocks.worklets import intrinsics
from parablocks.worklets.bits import Pointer
from parablocks.worklets.intrinsics import as_int, copy_bytes, pointer_at, prefetch, raw
from parablocks.worklets.jit import inline, kernel

Colors = NDArray[np.uint32]
Depths = NDArray[np.float32]
Values = tuple[Colors, Depths]
Pointers = tuple[Pointer, Pointer]  # into colours and depths
Layer = tuple[Colors, Depths, Indices]  # with the runs
COLORS: Final = 0  # the parts of those tuples
DEPTHS: Final = 1
RUNS: Final = 2

START, STOP, AT = range(3)  # the columns of a run
# The last merge by depth writes colours alone, and so must leave all empty pixels out of its runs.
# An overlay need not: its layers have the same runs, and the front one is the background.
# Blended bytes are rounded to the nearest, or down.
NEAREST, NEAREST_COLORS, NEAREST_OVERLAID, BLEND, BLEND_DOWN = range(5)
GRANULE = 32  # pixels that are tested together

_FAR = np.float32(1)
_CROWD_ROWS = 16
_SAMPLES = 12  # along each side
_BLOCK = 2048  # pixels that stay in the first cache
_EVEN_BYTES = 0x00FF00FF
_LINE, _AHEAD = 16, 1024  # words in a cache line, and words that are asked for before their turn
_CLEAR = np.zeros(_LINE, np.uint32)


@inline
def _filled(colors: Colors, depths: Depths, words: int, at: int, count: int) -> int:
    """With depths, how many of the pixels are not empty. Without, 0 if none is."""
    if len(depths):
        near, values = np.int32(0), pointer_at(depths, at, np.float32)
        for n in range(count):
            near = np.int32(near + (values[n] < _FAR))
        return as_int(near)
    bits, values = np.uint32(0), pointer_at(colors, at * words, np.uint32)
    for first in range(0, count * words, count):
        for n in range(count):
            bits = np.uint32(bits | values[first + n])
    return as_int(bits)


@inline
def _prefetch_ahead(colors: Colors, depths: Depths, words: int, at: int) -> None:
    """Start loading a granule further on, of what ``_filled`` reads."""
    if len(depths):
        for n in range(0, GRANULE, _LINE):
            prefetch(raw(depths), at + _AHEAD + n)
    else:
        for n in range(0, GRANULE * words, _LINE):
            prefetch(raw(colors), at * words + _AHEAD + n)


@inline
def _append(runs: Indices, count: int, start: int, stop: int, at: int) -> int:
    """Add a run, or lengthen the last. Returns their new number."""
    last = max(count - 1, 0)
    if count and runs[last, STOP] == start and runs[last, AT] - runs[last, START] == at - start:
        runs[last, STOP] = stop
        return count
    runs[count, START], runs[count, STOP], runs[count, AT] = start, stop, at
    return count + 1


@inline
def _is_crowded(
    colors: Colors, depths: Depths, words: int, top: int, bottom: int, width: int
) -> bool:
    """Whether there is something at each of a few pixels, from the left edge to the right."""
    for n in range(_CROWD_ROWS):
        pixel = min(top + n, bottom - 1) * width + n * (width - 1) // (_CROWD_ROWS - 1)
        if not _filled(colors, depths, words, pixel, as_int(1)):
            return False
    return True


@kernel
def encode(
    colors: Colors, depths: Depths, words: int, height: int, width: int, runs: Indices
) -> tuple[int, int, int]:
    """The runs of a whole image: their number, and their first column and that after the last.

    Rows that seem crowded are one run, and are not read.
    """
    count, left, right = as_int(0), width, 0
    for top in range(0, height if width else 0, _CROWD_ROWS):
        bottom = min(top + _CROWD_ROWS, height)
        if _is_crowded(colors, depths, words, top, bottom, width):
            count = _append(runs, count, top * width, bottom * width, top * width)
            left, right = 0, width
            continue
        for row in range(top * width, bottom * width, width):
            for x in range(0, width, GRANULE):
                end = min(x + GRANULE, width)
                _prefetch_ahead(colors, depths, words, row + x)
                if end - x == GRANULE:  # a known length makes a few vector operations of the loop
                    filled = _filled(colors, depths, words, row + x, as_int(GRANULE))
                else:
                    filled = _filled(colors, depths, words, row + x, end - x)
                if filled:
                    count = _append(runs, count, row + x, row + end, row + x)
                    left, right = min(left, x), max(right, end)
    return count, left, right


@kernel
def sampled_share(colors: Colors, depths: Depths, words: int, height: int, width: int) -> float:
    """About what share of an image its runs would cover, from a lattice of granules."""
    filled, length = 0, min(width, GRANULE)
    for j in range(_SAMPLES if height * width else 0):
        for i in range(_SAMPLES):
            y, x = (2 * j + 1) * height // (2 * _SAMPLES), i * (width - length) // (_SAMPLES - 1)
            filled += _filled(colors, depths, words, y * width + x, length) != 0
    return filled / _SAMPLES**2


@kernel
def clip(runs: Indices, start: int, stop: int, out: Indices) -> int:
    """The parts of ``runs`` from pixel ``start`` to ``stop``."""
    count = 0
    for first, last, at in runs:
        if max(first, start) < min(last, stop):
            skipped = max(start - first, 0)
            count = _append(out, count, first + skipped, min(last, stop), at + skipped)
    return count


@inline
def _copy(target: Array, to: int, source: Array, at: int, count: int, words: int) -> None:
    copy_bytes(raw(target), to * words, raw(source), at * words, 4 * count * words)


@kernel
def compact(runs: Indices) -> int:
    """Set each run's place to the one it has after ``pack``. Returns their total length."""
    size = 0
    for n in range(len(runs)):
        runs[n, AT] = size
        size += runs[n, STOP] - runs[n, START]
    return size


@kernel
def pack(runs: Indices, words: int, source: Values, target: Values) -> None:
    """Copy the runs' colours and depths to ``target``, end to end."""
    to = 0
    for start, stop, at in runs:
        _copy(target[COLORS], to, source[COLORS], at, stop - start, words)
        _copy(target[DEPTHS], to, source[DEPTHS], at, stop - start, as_int(len(source[DEPTHS]) > 0))
        to += stop - start


@inline
def _nearest(front: Pointers, back: Pointers, out: Pointers, count: int, words: int) -> int:
    """Write the colour of the nearer pixel. Returns how many pixels are empty in both."""
    empty = np.int32(0)
    for n in range(count if words == 1 else 0):  # one output a loop, or LLVM will not vectorise it
        near, one, two = _clamped(front[DEPTHS][n]), front[COLORS][n], back[COLORS][n]
        out[COLORS][n] = two if back[DEPTHS][n] < near else one
        empty = np.int32(empty + ((near == _FAR) > (back[DEPTHS][n] < _FAR)))
    for n in range(0 if words == 1 else count):
        near = _clamped(front[DEPTHS][n])
        nearer = back[COLORS] if back[DEPTHS][n] < near else front[COLORS]
        copy_bytes(out[COLORS], 4 * n, nearer, 4 * n, as_int(16))
        empty = np.int32(empty + ((near == _FAR) > (back[DEPTHS][n] < _FAR)))
    return as_int(empty)


@inline
def _clamped(depth: np.float32) -> np.float32:
    return depth if depth < _FAR else _FAR


@inline
def _two_channels_over(front: int, back: int, clear: int, bias: int) -> int:
    """``front + back * clear / 255`` in the even bytes. ``bias`` 128 rounds, and 1 floors."""
    product = np.uint32((back & _EVEN_BYTES) * clear + bias * 0x00010001)
    behind = np.uint32(product + (product >> 8 & _EVEN_BYTES)) >> 8 & _EVEN_BYTES
    total = np.uint32((front & _EVEN_BYTES) + behind)
    return as_int((total | (total >> 8 & 0x00010001) * 255) & _EVEN_BYTES)


@inline
def _bytes_over(front: Pointer, back: Pointer, out: Pointer, count: int, bias: int) -> None:
    for n in range(count):
        one, two = as_int(front[n]), as_int(back[n])
        clear = 255 - (one >> 24)
        odd = _two_channels_over(one >> 8, two >> 8, clear, bias)
        out[n] = _two_channels_over(one, two, clear, bias) | odd << 8


@inline
def _pointers(layer: Layer, at: int, words: int) -> Pointers:
    colors = pointer_at(layer[COLORS], at * words, np.uint32)
    return colors, pointer_at(layer[DEPTHS], at, np.float32)


@inline
def _combine(
    front: Pointers, back: Pointers, out: Pointers, count: int, words: int, mode: int
) -> int:
    """Merge ``count`` pixels as ``mode`` says. Returns how many are empty by their depths."""
    if mode >= BLEND and words == 1:
        bias = as_int(128 if mode == BLEND else 1)
        _bytes_over(front[COLORS], back[COLORS], out[COLORS], count, bias)
    elif mode >= BLEND:
        for n in range(count):
            intrinsics.floats_over(front[COLORS], back[COLORS], out[COLORS], 4 * n)
    else:
        for n in range(count if mode == NEAREST else 0):
            near = _clamped(front[DEPTHS][n])
            out[DEPTHS][n] = back[DEPTHS][n] if back[DEPTHS][n] < near else near
        return _nearest(front, back, out, count, words)
    return as_int(0)


@kernel
def merge(
    front: Layer, back: Layer, out: Layer, words: int, mode: int, start: int, stop: int
) -> int:
    """Walk the runs of two layers together, and return how many the result has.

    ``out`` has a place for each pixel from ``start`` to ``stop``. Only the runs' are written.
    """
    a = b = count = as_int(0)
    pixel = start
    while a < len(front[RUNS]) or b < len(back[RUNS]):
        a_start, a_stop, a_at = _run(front[RUNS], a, stop)
        b_start, b_stop, b_at = _run(back[RUNS], b, stop)
        pixel = max(pixel, min(a_start, b_start))
        in_a, in_b = a_start <= pixel, b_start <= pixel
        end = min(a_stop if in_a else a_start, b_stop if in_b else b_start, pixel + _BLOCK)
        a_at, b_at, to = a_at + pixel - a_start, b_at + pixel - b_start, pixel - start
        one = _pointers(front, a_at, words) if in_a else _pointers(back, b_at, words)
        two = _pointers(back, b_at, words) if in_b else one
        target = _pointers(out, to, words)

        if (in_a and in_b) or mode == NEAREST_COLORS:
            empty = _combine(one, two, target, end - pixel, words, mode)
        else:
            empty, size = as_int(0), 4 * (end - pixel)
            copy_bytes(target[COLORS], as_int(0), one[COLORS], as_int(0), words * size)
            copy_bytes(target[DEPTHS], as_int(0), one[DEPTHS], as_int(0), (mode == NEAREST) * size)
        if empty and mode == NEAREST_COLORS:
            count = _append_filled(out[RUNS], count, one[DEPTHS], two[DEPTHS], pixel, end, to)
        else:
            count = _append(out[RUNS], count, pixel, end, to)
        pixel, a, b = end, a + (in_a and end == a_stop), b + (in_b and end == b_stop)
    return count


@inline
def _append_filled(
    runs: Indices, count: int, one: Pointer, two: Pointer, start: int, stop: int, at: int
) -> int:
    """Add the runs of the pixels that are not empty in both of two arrays of depths."""
    n, size = as_int(0), stop - start
    while n < size:
        while n < size and not (one[n] < _FAR or two[n] < _FAR):
            n += 1
        first = n
        while n + 8 <= size and _all_filled(one, two, n):
            n += 8
        while n < size and (one[n] < _FAR or two[n] < _FAR):
            n += 1
        if n > first:
            count = _append(runs, count, start + first, start + n, at + first)
    return count


@inline
def _all_filled(one: Pointer, two: Pointer, first: int) -> bool:
    seen = True
    for n in range(first, first + 8):
        seen &= (one[n] < _FAR) | (two[n] < _FAR)
    return seen


@inline
def _run(runs: Indices, n: int, beyond: int) -> tuple[int, int, int]:
    if n == len(runs):
        return beyond, beyond, as_int(0)
    return runs[n, START], runs[n, STOP], runs[n, AT]


@inline
def _fill(image: Colors, start: int, stop: int, source: Pointer, step: int) -> None:
    """``image[n] = source[n * step]``. Whole cache lines go straight to memory."""
    first = min(start + (-as_int(image.ctypes.data) // 4 - start) % _LINE, stop)
    last = stop - (stop - first) % _LINE
    for n in range(start, first):
        image[n] = source[n * step]
    for n in range(first, last, _LINE):
        prefetch(source, (n + _AHEAD) * step)
        intrinsics.stream_line(raw(image), n, source, n * step)
    for n in range(last, stop):
        image[n] = source[n * step]


@kernel
def paint(
    layer: Layer, words: int, start: int, stop: int, background: Colors, image: Colors
) -> None:
    """Write the pixels from ``start`` to ``stop`` into a whole image.

    Without colours the runs are there already. Without a ``background``, it is zero.
    """
    colors, _, runs = layer
    source, step = (raw(background), 1) if len(background) else (raw(_CLEAR), 0)
    for n in range(len(runs) + 1):
        first, last, at = _run(runs, n, stop)
        _fill(image, start * words, first * words, source, step)
        if len(colors):
            _copy(image, first, colors, at, last - first, words)
        start = last
