"""The block-parallel driver: bin, exchange halos of bins, slide windows, and merge histograms."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parablocks import perf
from parablocks.analysis.entropy.binning import Bins, binning, count_bins
from parablocks.analysis.entropy.window import Windows
from parablocks.base.types import Indices
from parablocks.comm import Block, BlockField, Box, InputError, Layout, Merge
from parablocks.comm.box import Index
from parablocks.comm.domain import Domain
from parablocks.comm.memory import require_memory
from parablocks.datamodel import sources
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.sources import ArraySink, GridSource, Resources, TileNeeds
from parablocks.worklets.intrinsics import raw
from parablocks.worklets.jit import kernel

OVERALL = "GlobalEntropy"  # the name of the constant that a sink gets
_SMALLEST_SIDE = 16  # of a tile


class BlockRow(NamedTuple):
    """The entropy of one block.

    Attributes:
        gid, rank, core: The block's global id, its rank, and the points that it owns.
        samples, entropy: How many of its values are counted, and their entropy.
    """

    gid: int
    rank: int
    core: Box
    samples: int
    entropy: float


@dataclass(frozen=True)
class Entropy:
    """The entropy at three scales, in bits. It is NaN where no value is counted.

    Attributes:
        local: The input's blocks, with the array "entropy": that of the window round each point.
        blocks: A row for each block of all ranks, on rank 0. The other ranks have none.
        overall: That of the whole field.
    """

    local: BlockField
    blocks: list[BlockRow]
    overall: float


def entropy(
    field: BlockField, grid: Grid, name: str, bins: int | None = None, radius: int = 3
) -> Entropy:
    """Measure the entropy of an array: round each point, in each block, and over all. Collective.

    Scalars fall in equal bins over their finite range. Vectors are binned by their direction. NaN,
    infinities and zero vectors are not counted.

    Args:
        field, grid: This rank's blocks, with arrays in (z, y, x) order, and where the points are.
        name: The array, which has 1 to 3 components.
        bins: Their number. The default is 64 for scalars, 60 for vectors that have two components
            or lie on a flat grid, and 360 for others.
        radius: How many points a window reaches each way.

    Returns:
        This rank's share of the results.
    """
    local = []

    def keep(results: sources.Batches[Block], constants: object) -> None:
        local.append(sources.collect(field.layout, results))

    rows, overall = measure_entropy(sources.HeldGrid(field, grid, name), keep, bins, radius)
    return Entropy(local[0], rows, overall)


@perf.phase("entropy")
def measure_entropy(
    source: GridSource, sink: ArraySink, bins: int | None, radius: int
) -> tuple[list[BlockRow], float]:
    """Give ``sink`` the array "entropy". Returns the blocks' rows, and the whole's entropy."""
    radii, widths = _window(source.domain, radius)
    count = count_bins(source, bins)
    to_bins, cores = binning(source, count), source.layout.cores.values()
    if not source.needs:  # a streamed source has planned for its memory
        size = sum(18 * core.size + 4 * core.grown(radii, radii).size for core in cores)
        size += Windows.bytes_for(widths, count)
        require_memory(source.group, size, "The entropy", "Lower the radius, or run on more nodes.")

    # The histograms come first, since every piece of the result states the entropy of the whole.
    perf.progress.report(0.05, "Binning")
    source.convert(to_bins)
    rows, overall = _merge(source.layout, source.sum_by_block(lambda own: _histogram(own, count)))

    perf.progress.report(0.2, "Sliding windows")
    windows = Windows(widths, count)

    def slide(block: Block) -> Block:
        local = windows.entropies(block.core, block.arrays[source.name], block.box)
        return Block(block.core, {"entropy": local}, block.gid, block.core)

    sink((map(slide, batch) for batch in source.blocks(radii)), {OVERALL: overall})
    return rows, overall


def entropy_needs(
    source: GridSource, resources: Resources, bins: int | None, radius: int, blocks_per_rank: int
) -> TileNeeds:
    """What ``measure_entropy`` needs of a streamed source."""
    (_, widths), count = _window(source.domain, radius), count_bins(source, bins)
    # For each value of a tile: its copies as floats and in the piece, bins, and entropies.
    value_bytes = 8 * max(source.dtype.shape, default=1) + resources.sample_bytes + 4 + 16
    smallest = np.minimum(source.domain.shape, _SMALLEST_SIDE) + widths
    histograms = 8 * count * (8 + 27 * blocks_per_rank)
    fixed = resources.threads * Windows.bytes_for(widths, count) + histograms
    passes = "for its histogram" if source.dtype.shape else "for its range, and for its histogram"
    return TileNeeds(value_bytes, value_bytes * int(smallest.prod()), fixed, widths, passes)


def _window(domain: Domain, radius: int) -> tuple[list[int], Index]:
    """How far a window reaches along each axis, and its widths."""
    if radius < 0:
        raise InputError(f"The radius is {radius} and must be 0 or more.")
    axes = zip(domain.shape, domain.periodic, strict=True)
    radii = [radius if wraps and points > 1 else min(radius, points - 1) for points, wraps in axes]
    return radii, tuple(2 * reach + 1 for reach in radii)


def _histogram(values: Bins, bins: int) -> Indices:
    counts = np.zeros((4, bins + 1), np.int64)
    _count(values.reshape(-1), counts)
    return np.asarray(counts.sum(axis=0)[:bins])


def _merge(layout: Layout, histograms: Mapping[int, Indices]) -> tuple[list[BlockRow], float]:
    """The blocks' rows on rank 0, and the entropy of all. Collective."""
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
    """Count into four histograms by turns: neighbours often share a bin, and would wait for it."""
    for n in range(len(bins)):
        raw(counts)[(n & 3) * counts.shape[1] + raw(bins)[n]] += 1
