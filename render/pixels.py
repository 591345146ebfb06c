"""Kernels on runs of pixels.

Pixels are numbered row by row. A *run* is a row of three numbers: its first pixel, the one after
its last, and where its values begin in the arrays. Runs ascend, and pixels between them are empty.

Colours are 32-bit words: one a pixel for RGBA bytes, and four for floats. Without depths, that
array has no elements. A run may hold empty pixels too, as they change nothing when merged.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from parablocks.analysis.worklets.compact import Indices
from parablocks.analysis.worklets.intrinsics import as_int, copy_bytes, pointer_at, raw
from parablocks.analysis.worklets.jit import inline, kernel

START, STOP, AT = range(3)
GRANULE = 32  # pixels that are tested together

_FAR = np.float32(1)
_SAMPLES, _CROWDED = 128, 116
_EVEN_BYTES = 0x00FF00FF


@inline
def _filled(colors: Any, depths: Any, words: int, at: int, count: int) -> int:
    """With depths, how many of the pixels are not empty. Without, 0 if none is."""
    if len(depths):
        near, values = np.int32(0), pointer_at(depths, at, np.float32)
        for n in range(count):
            near = np.int32(near + (values[n] < _FAR))
        return as_int(near)
    bits, values = np.uint32(0), pointer_at(colors, at * words, np.uint32)
    for n in range(count * words):
        bits = np.uint32(bits | values[n])
    return as_int(bits)


@kernel
def find_box(colors: Any, depths: Any, words: int, height: int, width: int) -> tuple[int, ...]:
    """The first row and column that hold something, and those after the last. It reads no more."""
    top, left, bottom, right = height, width, 0, 0
    for y in range(height):
        row = y * width
        if left and _filled(colors, depths, words, row, left):
            left = 0
            while not _filled(colors, depths, words, row + left, min(GRANULE, width - left)):
                left += GRANULE
            top = min(top, y)
        edge = max(left, right)
        if edge < width and _filled(colors, depths, words, row + edge, width - edge):
            right = width
            while not _filled(colors, depths, words, row + right - 1, as_int(1)):
                right -= 1
        if top == y:
            bottom = y + 1
    for y in range(height - 1, top, -1):
        if _filled(colors, depths, words, y * width + left, right - left):
            return top, left, y + 1, right
    return top, left, bottom, right


@inline
def _append(runs: Indices, count: int, start: int, stop: int, at: int) -> int:
    """Add a run, or lengthen the last. Returns their new number."""
    last = max(count - 1, 0)
    if count and runs[last, STOP] == start and runs[last, AT] - runs[last, START] == at - start:
        runs[last, STOP] = stop
        return count
    runs[count, START], runs[count, STOP], runs[count, AT] = start, stop, at
    return count + 1


@kernel
def encode(
    colors: Any, depths: Any, words: int, box: tuple[int, ...], width: int, runs: Indices
) -> int:
    """The runs within ``box`` of a whole image. If a sample of it is crowded, it is not read."""
    top, left, bottom, right = box
    seen = count = 0
    for n in range(_SAMPLES):
        y, x = top + n * (bottom - top) // _SAMPLES, left + n * 49 % 128 * (right - left) // 128
        seen += _filled(colors, depths, words, y * width + x, as_int(1)) != 0
    step = right - left if seen >= _CROWDED else GRANULE
    for y in range(top, bottom):
        for at in range(y * width + left, y * width + right, step):
            stop = min(at + step, y * width + right)
            if seen >= _CROWDED or _filled(colors, depths, words, at, stop - at):
                count = _append(runs, count, at, stop, at)
    return count


@kernel
def drop_empty(colors: Any, depths: Any, runs: Indices, out: Indices) -> int:
    """The runs without any empty pixel, by their depths. Returns -1 if ``out`` is too short."""
    count = 0
    for start, stop, at in runs:
        for first in range(start, stop, 8 * GRANULE):
            last, offset = min(first + 8 * GRANULE, stop), at - start
            if count + 4 * GRANULE > len(out):
                return -1
            if _filled(colors, depths, as_int(0), first + offset, last - first) == last - first:
                count = _append(out, count, first, last, first + offset)
                continue
            for pixel in range(first, last):
                if raw(depths)[pixel + offset] < _FAR:
                    count = _append(out, count, pixel, pixel + 1, pixel + offset)
    return count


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
def _copy(target: Any, to: int, source: Any, at: int, count: int, words: int) -> None:
    copy_bytes(raw(target), to * words, raw(source), at * words, 4 * count * words)


@kernel
def pack(runs: Indices, words: int, source: Any, target: Any) -> None:
    """Lay the runs' values end to end."""
    to = 0
    for start, stop, at in runs:
        _copy(target, to, source, at, stop - start, words)
        to += stop - start


@inline
def _nearest(front: Any, back: Any, out: Any, count: int, words: int) -> None:
    """Each is a pointer to colours and one to depths. Ties go to the ``front``."""
    if words == 1:
        for n in range(count):
            near, other = front[1][n] if front[1][n] < _FAR else _FAR, back[1][n]
            one, two = front[0][n], back[0][n]
            out[0][n], out[1][n] = (two, other) if other < near else (one, near)
        return
    for n in range(count):
        near, other = front[1][n] if front[1][n] < _FAR else _FAR, back[1][n]
        out[1][n] = other if other < near else near
        copy_bytes(out[0], 4 * n, back[0] if other < near else front[0], 4 * n, as_int(16))


@inline
def _two_channels_over(front: int, back: int, clear: int) -> int:
    """``front + back * clear / 255`` in the even bytes, rounded, and at most 255."""
    product = np.uint32((back & _EVEN_BYTES) * clear + 0x00800080)
    behind = np.uint32(product + (product >> 8 & _EVEN_BYTES)) >> 8 & _EVEN_BYTES
    total = np.uint32((front & _EVEN_BYTES) + behind)
    return as_int((total | (total >> 8 & 0x00010001) * 255) & _EVEN_BYTES)


@inline
def _bytes_over(front: Any, back: Any, out: Any, count: int) -> None:
    for n in range(count):
        one, two = as_int(front[n]), as_int(back[n])
        clear = 255 - (one >> 24)
        odd = _two_channels_over(one >> 8, two >> 8, clear)
        out[n] = _two_channels_over(one, two, clear) | odd << 8


@inline
def _floats_over(front: Any, back: Any, out: Any, count: int) -> None:
    for n in range(count):
        clear = np.float32(1) - front[4 * n + 3]
        for at in range(4 * n, 4 * n + 4):
            out[at] = front[at] + clear * back[at]


@inline
def _pointers(layer: Any, at: int, words: int) -> tuple[Any, Any]:
    return pointer_at(layer[0], at * words, np.uint32), pointer_at(layer[1], at, np.float32)


@inline
def _combine(
    front: Any, a: int, back: Any, b: int, out: Any, to: int, count: int, words: int
) -> None:
    one, two, target = (
        _pointers(front, a, words),
        _pointers(back, b, words),
        _pointers(out, to, words),
    )
    if len(out[1]):
        _nearest(one, two, target, count, words)
    elif words == 1:
        _bytes_over(one[0], two[0], target[0], count)
    else:
        first, second = (
            pointer_at(front[0], 4 * a, np.float32),
            pointer_at(back[0], 4 * b, np.float32),
        )
        _floats_over(first, second, pointer_at(out[0], 4 * to, np.float32), count)


@kernel
def merge(front: Any, back: Any, out: Any, words: int, start: int, stop: int) -> int:
    """Walk the runs of two layers together. Each is colours, depths and runs.

    ``out`` has a place for every pixel from ``start`` to ``stop``, but empty ones are not touched.
    """
    a = b = count = 0
    pixel = start
    while a < len(front[2]) or b < len(back[2]):
        a_start, a_stop, a_at = _run(front[2], a, stop)
        b_start, b_stop, b_at = _run(back[2], b, stop)
        pixel = max(pixel, min(a_start, b_start))
        in_a, in_b = a_start <= pixel, b_start <= pixel
        end = min(a_stop if in_a else a_start, b_stop if in_b else b_start)
        a_at, b_at, to = a_at + pixel - a_start, b_at + pixel - b_start, pixel - start
        if in_a and in_b:
            _combine(front, a_at, back, b_at, out, to, end - pixel, words)
        else:
            alone, at = (front, a_at) if in_a else (back, b_at)
            _copy(out[0], to, alone[0], at, end - pixel, words)
            _copy(out[1], to, alone[1], at, end - pixel, as_int(len(out[1]) > 0))
        count, pixel = _append(out[2], count, pixel, end, to), end
        a, b = a + (in_a and end == a_stop), b + (in_b and end == b_stop)
    return count


@inline
def _run(runs: Indices, n: int, beyond: int) -> tuple[int, int, int]:
    if n == len(runs):
        return beyond, beyond, as_int(0)
    return runs[n, START], runs[n, STOP], runs[n, AT]


@kernel
def paint(
    runs: Indices, colors: Any, words: int, start: int, stop: int, background: Any, image: Any
) -> None:
    """Write the pixels from ``start`` to ``stop`` into a whole image.

    Without ``colors`` the runs are there already. Without a ``background``, it is zero.
    """
    for n in range(len(runs) + 1):
        first, last, at = _run(runs, n, stop)
        if len(background):
            _copy(image, start, background, start, first - start, words)
        else:
            gap = pointer_at(image, start * words, np.uint32)
            for word in range((first - start) * words):
                gap[word] = 0
        if len(colors):
            _copy(image, first, colors, at, last - first, words)
        start = last
