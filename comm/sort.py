"""Sample sort, and exact quantiles.

Every rank sorts its own keys. Samples of them are then ranked among all keys, and new samples are
drawn only where a cut is still to be found, until each cut is exact. Equal keys are ordered by
their rank and their place there, so they are no harder to share out than distinct ones.

On many ranks the keys are partitioned in tiers, so that no rank holds a cut for every other. Only
the last tier's cuts need be exact, so the others' take about one round of samples.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parablocks import perf
from parablocks.base.errors import InputError
from parablocks.base.types import Array, DType, Floats, Indices
from parablocks.comm.group import Group
from parablocks.comm.memory import require_memory
from parablocks.comm.subgroups import Subgroup, tiers

_SAMPLES, _SAMPLES_IN_ALL = 32, 1024  # the least in a round: for each cut, and for all together
_SLACK = 0.2  # of a part's keys, by which a cut between subgroups may miss its place


class _ColumnType(NamedTuple):
    """The type of an array, and the shape of its rows."""

    dtype: DType
    row_shape: tuple[int, ...]


@perf.phase("sort")
def sample_sort(group: Group, keys: ArrayLike, *payloads: ArrayLike) -> tuple[Array, ...]:
    """Sort all ranks' keys, as a stable sort of their arrays end to end would. Collective.

    Args:
        group: The ranks.
        keys: This rank's keys, a one-dimensional array of numbers or byte strings. NaN sorts last.
        payloads: Arrays with a row for each key.

    Returns:
        This rank's even share of the sorted keys, and then each payload's rows for those.

    >>> from parablocks.comm import Group, sample_sort
    >>> sample_sort(Group(), [3, 1, 2], [30, 10, 20])
    (array([1, 2, 3]), array([10, 20, 30]))
    """
    arrays, total = _in_common_types(group, [np.asarray(array) for array in (keys, *payloads)])
    row_bytes = 8 + sum(array.itemsize * math.prod(array.shape[1:]) for array in arrays)
    require_memory(group, row_bytes * (3 * total // group.size + len(arrays[0])), "Sorting")
    arrays, subgroups = _sorted(arrays), tiers(group.transport)
    places = range(total)  # in the whole order, of the keys that this rank's subgroup has
    for subgroup in subgroups:
        if subgroup is subgroups[-1]:
            outgoing = _for_owners(subgroup, arrays, places, total, group.size)
        else:
            outgoing, places = _for_parts(subgroup, arrays, places)
        received = group.exchange({group.rank: [array[:0] for array in arrays]} | outgoing)
        del arrays, outgoing
        runs = [np.concatenate(parts) for parts in zip(*received.values(), strict=True)]
        del received
        arrays = _sorted(runs, are_runs=True)
    return tuple(arrays)


@perf.phase("quantiles")
def quantiles(group: Group, values: ArrayLike, shares: ArrayLike) -> Floats:
    """What ``np.nanquantile`` would give for the values of all ranks together. Collective.

    The ranks send each other only samples of their values, and never all of them.

    Args:
        group: The ranks.
        values: This rank's numbers.
        shares: The quantiles wanted, from 0 to 1. The result has their shape.
    """
    own, wanted = np.ravel(values), np.asarray(shares, float)
    if own.dtype.kind == "f":
        own = own[~np.isnan(own)]
    [own], total = _in_common_types(group, [own])
    if own.dtype.kind in "cS" or not ((wanted >= 0) & (wanted <= 1)).all():
        raise InputError(f"Quantiles are of real numbers, at shares from 0 to 1, not at {wanted}.")
    if not total:
        return np.full(wanted.shape, np.nan)
    places = wanted.ravel() * (total - 1)
    nearest = [*map(int, np.floor(places)), *map(int, np.ceil(places))]
    everyone = Subgroup(group.transport, range(group.size))
    found = _select(everyone, np.sort(own), nearest, total).keys
    ends = zip(found.astype(float).reshape(2, -1).T, places % 1, strict=True)
    between = [a if a == b else _interpolated(a, b, share) for (a, b), share in ends]
    return np.reshape(between, wanted.shape)


def _interpolated(a: float, b: float, share: float) -> float:
    return a if np.isinf(a) else b if np.isinf(b) else float(np.quantile([a, b], share))


def _in_common_types(group: Group, arrays: list[Array]) -> tuple[list[Array], int]:
    """``arrays`` in types that hold every rank's values, and the number of all ranks' rows.

    An empty rank's types do not count.
    """
    keys = arrays[0]
    if keys.ndim != 1 or keys.dtype.kind not in "biufcS":
        raise InputError(f"The keys must be a row of numbers, not {keys.dtype} of {keys.shape}.")
    if odd := [array.shape for array in arrays if array.shape[:1] != keys.shape]:
        raise InputError(f"There are {len(keys)} keys, but a payload has the shape {odd[0]}.")

    own = [_ColumnType(array.dtype, array.shape[1:]) for array in arrays]
    here = own if len(keys) else [], len(keys)
    columns, total = group.allreduce(here, lambda a, b: (_wider(a[0], b[0]), a[1] + b[1]))
    if not len(keys):
        return [np.zeros((0, *shape), dtype) for dtype, shape in columns or own], total
    pairs = zip(arrays, columns, strict=True)
    return [array.astype(column.dtype, copy=False) for array, column in pairs], total


def _wider(ones: list[_ColumnType], others: list[_ColumnType]) -> list[_ColumnType]:
    if not (ones and others):
        return ones or others
    if [column.row_shape for column in ones] != [column.row_shape for column in others]:
        raise InputError("The ranks' payloads differ in their number or their rows' shapes.")
    pairs = zip(ones, others, strict=True)
    return [_ColumnType(np.promote_types(a.dtype, b.dtype), a.row_shape) for a, b in pairs]


def _sorted(arrays: list[Array], are_runs: bool = False) -> list[Array]:
    """NumPy's stable sort is quick on long runs and short keys. Otherwise its unstable one is."""
    keys = arrays[0]
    is_quick = are_runs or keys.itemsize <= 2 or keys.dtype.kind in "cS" or len(keys) < 2
    if len(arrays) == 1 and (is_quick or keys.dtype.kind != "f" or np.abs(keys).min() > 0):
        return [np.sort(keys, kind="stable" if is_quick else None)]  # equal keys are then the same
    if not is_quick:
        order = _by_leading_bits(keys)
        arrays = [array.take(order, axis=0) for array in arrays]
        if (arrays[0][:-1] <= arrays[0][1:]).all():
            return arrays
    order = np.argsort(arrays[0], kind="stable")
    return [array.take(order, axis=0) for array in arrays]


def _by_leading_bits(keys: Array) -> Indices:
    """A stable order by as much of each key as fits in one word with its place."""
    if keys.dtype.kind == "f":
        with np.errstate(over="ignore"):
            signed = (np.fmin(keys.astype(float, copy=False), np.inf) + 0.0).view(np.int64)
        keys = signed ^ (signed >> 63 & 2**63 - 1)
    words, bits = keys.astype(np.uint64), len(keys).bit_length()
    words -= keys.min().astype(np.uint64)
    words >>= np.uint64(max(int(words.max()).bit_length() + bits - 64, 0))
    words <<= np.uint64(bits)
    words |= np.arange(len(keys), dtype=np.uint64)
    words.sort()
    words &= np.uint64(2**bits - 1)
    return words.view(np.int64)


def _for_parts(
    subgroup: Subgroup, arrays: list[Array], places: range
) -> tuple[dict[int, list[Array]], range]:
    """Sorted rows for each part of the subgroup, shared evenly among its ranks in order.

    The subgroup has the keys at ``places``. Also returns the places that this rank's part gets.
    """
    total, parts, ranks = len(places), subgroup.parts(), subgroup.ranks
    starts = [total * (part.start - ranks.start) // len(ranks) for part in parts[1:]]
    slack = int(_SLACK * total * min(map(len, parts)) / len(ranks))
    cuts = [0, *_select(subgroup, arrays[0], starts, total, slack).rows.tolist(), len(arrays[0])]
    before, sizes = subgroup.scan(np.diff(cuts))
    firsts = np.zeros_like(sizes) if before is None else before

    shares = {}
    for n, part in enumerate(parts):
        row, place, size = cuts[n], int(firsts[n]), int(sizes[n])
        while row < cuts[n + 1]:
            member = _owner(place, size, len(part))
            count = min(size * (member + 1) // len(part) - place, cuts[n + 1] - row)
            shares[part[member]] = [array[row : row + count] for array in arrays]
            row, place = row + count, place + count
    own = next(n for n, part in enumerate(parts) if subgroup.rank in part)
    return shares, places[int(sizes[:own].sum()) :][: int(sizes[own])]


def _for_owners(
    subgroup: Subgroup, arrays: list[Array], places: range, total: int, size: int
) -> dict[int, list[Array]]:
    """Sorted rows for each rank whose even share of all ``total`` keys is among ``places``."""
    if not places:
        return {}
    owners = range(_owner(places[0], total, size), _owner(places[-1], total, size) + 1)
    starts = [total * owner // size - places.start for owner in owners[1:]]
    cuts = [0, *_select(subgroup, arrays[0], starts, len(places)).rows.tolist(), len(arrays[0])]
    rows = zip(owners, cuts[:-1], cuts[1:], strict=True)
    return {owner: [array[a:b] for array in arrays] for owner, a, b in rows if a < b}


def _owner(place: int, total: int, ranks: int) -> int:
    """The rank whose even share of ``total`` things has the one at ``place``."""
    return ((place + 1) * ranks - 1) // total


class _Cuts(NamedTuple):
    """For each of some places in the global order: how many keys here precede it, and its key."""

    rows: Indices
    keys: Array


def _select(
    subgroup: Subgroup, keys: Array, places: Sequence[int], total: int, slack: int = 0
) -> _Cuts:
    """Find ``places`` among the subgroup's ``total`` sorted keys, or up to ``slack`` before."""
    wanted = np.array(places, np.int64)
    # Each place lies between two known ones. Row 0 counts keys of all ranks, and row 1 those here.
    lows, highs = np.zeros((2, len(wanted)), np.int64), np.tile([[total], [len(keys)]], len(wanted))
    lows[:, wanted == total], found = highs[:, wanted == total], np.zeros(len(wanted), keys.dtype)
    random, waiting = np.random.default_rng(subgroup.rank), np.flatnonzero(wanted < total)
    while len(waiting):
        own = _sampled_rows(lows[:, waiting], highs[:, waiting], random)
        drawn = [np.full(len(own), subgroup.rank), own, keys[own]]
        ranks, rows, samples = subgroup.summarise(drawn, _end_to_end)
        if not len(samples):
            continue
        ties = (np.searchsorted(keys, samples, side) for side in ("right", "left"))
        here = np.where(ranks == subgroup.rank, rows, np.where(subgroup.rank < ranks, *ties))
        everywhere = subgroup.allreduce(here)
        order = np.argsort(everywhere)
        known = np.array([everywhere, here])[:, order]

        above = np.searchsorted(known[0], wanted[waiting], "right")
        below, above = np.maximum(above - 1, 0), np.minimum(above, len(order) - 1)
        rises = (lows[0, waiting] <= known[0, below]) & (known[0, below] <= wanted[waiting])
        falls = (wanted[waiting] < known[0, above]) & (known[0, above] < highs[0, waiting])
        lows[:, waiting[rises]] = known[:, below[rises]]
        highs[:, waiting[falls]] = known[:, above[falls]]
        found[waiting] = samples[order[below]]
        waiting = waiting[~rises | (wanted[waiting] - lows[0, waiting] > slack)]
    return _Cuts(lows[1], found)


def _sampled_rows(lows: Indices, highs: Indices, random: np.random.Generator) -> Indices:
    """Evenly spaced rows between each cut's two known places. Cuts may share them."""
    spans = Counter(zip(*lows.tolist(), *highs.tolist(), strict=True))
    rows = []
    for (low, first_row, high, stop_row), cuts in spans.items():
        stride = max((high - low) // max(_SAMPLES * cuts, _SAMPLES_IN_ALL // len(spans)), 1)
        rows.append(np.arange(first_row + random.integers(stride), stop_row, stride))
    return np.concatenate(rows)


def _end_to_end(tables: list[list[Array]]) -> list[Array]:
    return [np.concatenate(column) for column in zip(*tables, strict=True)]
