"""The block-parallel driver: bin, exchange halos of bins, slide windows, and merge histograms."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parablocks import perf
from parablocks.analysis.entropy.binning import Bins, binning
from parablocks.analysis.entropy.window import Windows
from parablocks.base.types import Indices
from parablocks.comm import BlockField, Box, InputError, Layout, Merge
from parablocks.comm.domain import Domain
from parablocks.comm.memory import require_memory
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.values import own_values
from parablocks.perf import progress
from parablocks.worklets.intrinsics import raw
from parablocks.worklets.jit import kernel


class BlockRow(NamedTuple):
    """The entropy of the ``samples`` values that a block owns and that are not missing."""

    gid: int
    rank: int
    core: Box
    samples: int
    entropy: float


@dataclass(frozen=True)
class Entropy:
    """``local`` has the array "entropy". ``blocks`` has all rows on rank 0, and none elsewhere.

    An entropy is NaN where no value is counted.
    """

    local: BlockField
    blocks: list[BlockRow]
    overall: float


@perf.phase("entropy")
def entropy(
    field: BlockField, grid: Grid, name: str, bins: int | None = None, radius: int = 3
) -> Entropy:
    """The entropy of the array ``name``, in windows ``radius`` points each way. Collective.

    Scalars fall in equal bins over their finite range, 64 by default. Vectors are binned by their
    direction: by default in 60 sectors on a flat grid or if they have two components, and else in
    360 patches. NaN, infinities and zero vectors are not counted.
    """
    layout = field.layout
    radii = radii_in(layout.domain, radius)
    binned, bins = binning(field, grid, name, bins)
    widths = tuple(2 * reach + 1 for reach in radii)
    size = sum(18 * core.size + 4 * core.grown(radii, radii).size for core in layout.cores.values())
    size += Windows.bytes_for(widths, bins)
    require_memory(layout.group, size, "The entropy", "Lower the radius, or run on more nodes.")

    progress.report(0.05, "Binning")
    cores = {}
    for gid, block in field.blocks.items():
        values, missing = own_values(block, name)
        cores[gid] = binned(values)
        if missing is not None:
            cores[gid][missing] = bins
    rows, overall = by_block(layout, {gid: histogram_of(own, bins) for gid, own in cores.items()})

    progress.report(0.2, "Sliding windows")
    windows, local = Windows(widths, bins), {}
    with_halos = field.holding({gid: {"bins": own} for gid, own in cores.items()}).with_halo(radii)
    for gid, block in with_halos.blocks.items():
        local[gid] = {"entropy": windows.round(block.core, block.arrays["bins"], block.box)}
    return Entropy(field.holding(local), rows, overall)


def radii_in(domain: Domain, radius: int) -> list[int]:
    """How far a window reaches along each axis."""
    if radius < 0:
        raise InputError(f"The radius is {radius} and must be 0 or more.")
    axes = zip(domain.shape, domain.periodic, strict=True)
    return [radius if wraps and points > 1 else min(radius, points - 1) for points, wraps in axes]


def histogram_of(values: Bins, bins: int) -> Indices:
    counts = np.zeros((4, bins + 1), np.int64)
    _count(values.reshape(-1), counts)
    return np.asarray(counts.sum(axis=0)[:bins])


def by_block(layout: Layout, histograms: Mapping[int, Indices]) -> tuple[list[BlockRow], float]:
    """The rows on rank 0, and the entropy of all. Collective."""
    group, tallies = layout.group, {}
    for gid, histogram in histograms.items():
        row = BlockRow(gid, group.rank, layout.cores[gid], int(histogram.sum()), _bits(histogram))
        tallies[gid] = histogram, [row]
    roots = Merge(layout).reduce(tallies, lambda a, b: (a[0] + b[0], a[1] + b[1]))
    [overall] = group.allreduce([_bits(histogram) for histogram, _ in roots.values()])
    return sorted(row for _, rows in roots.values() for row in rows), overall


def _bits(histogram: Indices) -> float:
    total = int(histogram.sum())
    terms = (count / total * math.log2(total / count) for count in histogram.tolist() if count)
    return math.fsum(terms) if total else math.nan


@kernel
def _count(bins: Bins, counts: Indices) -> None:
    """Into four histograms by turns, since neighbours often share a bin and would wait for it."""
    for n in range(len(bins)):
        raw(counts)[(n & 3) * counts.shape[1] + raw(bins)[n]] += 1
