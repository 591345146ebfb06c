"""Noticing a fill value, such as 1e20 or -9999, that a file does not declare.

The judgement is made on a sample: a coarse lattice that depends only on the volume's shape, so
that it is the same on any number of ranks and in any budget of memory.
"""

from __future__ import annotations

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from parablocks.base.types import Array
from parablocks.comm import Box, Group, Piece
from parablocks.comm.box import Index
from parablocks.io.stored import OpenFiles
from parablocks.io.streaming import Feed

_SAMPLES = 2**12  # about so many
_LEAST_SHARE = 0.03  # of the sample, for a value to fill "much" of an array
_HUGE = 1e15
_CUSTOMARY = re.compile(r"-99(\.9+)?|-?(9{3,}|8{4,})(\.9+)?")
_ENDS_OF_TYPES = {-32768, -32767, 32767, 65535, -(2**31), 1 - 2**31, 2**31 - 1, 2**32 - 1}
_MOST_DECODED = 2**22  # values of a compressed array that are decoded for its sample
_FEWEST_CHUNKS = 8
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


def warnings_for_pieces(
    group: Group, shape: Index, owned: Box, arrays: Mapping[str, Array]
) -> list[str]:
    """Warnings for ``arrays``, which hold the box ``owned`` of a volume of ``shape``. Collective.

    No two ranks may own the same sample.
    """
    steps = zip(owned.start, _strides(shape), strict=True)
    cut = tuple(slice((stride // 2 - start) % stride, None, stride) for start, stride in steps)
    return warnings_for_samples(group, [(name, v[cut].ravel()) for name, v in arrays.items()])


def warnings_for_samples(group: Group, own: list[tuple[str, Array]]) -> list[str]:
    """A warning for each fill value, which names the arrays that it fills. Collective.

    ``own`` has this rank's parts of the samples, each after the name of its array.
    """
    samples, filled = defaultdict(list), defaultdict(list)
    for name, part in group.allreduce(own):
        samples[name].append(part)
    for name, parts in samples.items():
        for value in fill_values(np.concatenate(parts)):
            filled[str(value).removesuffix(".0")].append(name)
    return [
        f"The value {value} fills much of {', '.join(map(repr, names))} and looks like a fill "
        "value, but the file does not say that it is missing. If it is, set MissingValues to "
        f"{value} (--missing-values {value})."
        for value, names in filled.items()
    ]


def warnings_for_feed(feed: Feed, names: Sequence[str]) -> list[str]:
    """Warnings for arrays that will be streamed. This reads their samples. Not collective."""
    samples = []
    for name in names:
        coarse = feed.part([name], _strides(feed.shape))
        with OpenFiles(exact=True) as files:
            for box in _affordable_boxes(coarse, feed.part([name])):
                part = np.empty(box.shape, coarse.kinds[name])
                coarse.read(files, Piece(box, {name: part}))
                samples.append((name, part.ravel()))
    return warnings_for_samples(Group(), samples)


def fill_values(sample: Array) -> list[np.generic]:
    """The values at the ends of ``sample`` that fill much of it and do not belong to the rest."""
    values, counts = np.unique(sample[np.isfinite(sample)], return_counts=True)
    is_common = counts >= max(_LEAST_SHARE * counts.sum(), 2)
    found = []
    while len(values):
        # The larger end goes first, since beside it the other would not stand out.
        ends = (0, -1) if abs(float(values[0])) >= abs(float(values[-1])) else (-1, 0)
        fills = (e for e in ends if is_common[e] and _stands_out(values[e], np.delete(values, e)))
        if (end := next(fills, None)) is None:
            break
        found.append(values[end])
        values, is_common = np.delete(values, end), np.delete(is_common, end)
    return found


def _stands_out(value: np.generic, rest: Array) -> bool:
    """Whether ``value`` lies further from the ascending ``rest`` than a background would."""
    number = float(value)
    is_customary = _CUSTOMARY.fullmatch(str(value).removesuffix(".0")) is not None
    if isinstance(value, np.integer) and abs(number) >= _HUGE:
        # Identifiers are large too. Fill values lie at the ends of the type.
        limits = np.iinfo(value.dtype)
        if min(int(value) - limits.min, limits.max - int(value)) > 2:
            return False
    if not len(rest):
        return is_customary or abs(number) >= _HUGE
    low, high = float(rest[0]), float(rest[-1])
    gap, largest = max(low - number, number - high), max(abs(low), abs(high))
    is_varied = len(rest) > 2
    if is_customary or (number in _ENDS_OF_TYPES and is_varied):
        return gap > max((high - low) / 10, abs(number) / 10)
    if abs(number) >= _HUGE:
        return abs(number) > 1000 * largest
    return is_varied and abs(number) >= max(1000 * largest, 1000)


def _strides(shape: Index) -> Index:
    """The sample's strides. They are odd, so as not to fall in step with powers of two."""
    strides, wanted = [1] * len(shape), float(_SAMPLES)
    for done, axis in enumerate(np.argsort(shape, kind="stable").tolist()):
        count = min(shape[axis], wanted ** (1 / (len(shape) - done)))
        strides[axis] = int(shape[axis] / count) // 2 * 2 + 1
        wanted /= count
    return tuple(strides)


def _affordable_boxes(coarse: Feed, fine: Feed) -> list[Box]:
    """All of ``coarse``, unless much of ``fine`` would have to be decompressed for it.

    Then it is the beginning of a stream, or some chunks from all over the volume.
    """
    whole, size, source = Box.of(coarse.shape), math.prod(fine.shape), fine.source
    if size <= _MOST_DECODED or not (source.chunk_cuts or source.forward_only):
        return [whole]
    chunks = 1 if source.forward_only else math.prod(len(source.seams(a)) - 1 for a in range(3))
    if chunks == 1:
        slowest = source.long_axes[0]
        layers = max(coarse.shape[slowest] * _MOST_DECODED // size, 1)
        return [whole.halves(slowest, layers)[0]]
    spans = (itertools.pairwise(coarse.source.seams(axis)) for axis in range(3))
    boxes = [Box(*zip(*corners, strict=True)) for corners in itertools.product(*spans)]
    count = max(_MOST_DECODED * chunks // size, _FEWEST_CHUNKS)
    scattered = sorted(range(len(boxes)), key=lambda number: number * _GOLDEN_RATIO % 1)
    return [boxes[number] for number in sorted(scattered[:count])]
