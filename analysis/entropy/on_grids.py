"""Entropy on a grid: exchange halos of bins, and slide a window over each block."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parablocks.analysis.entropy.binning import BinnedArray, Bins, count_bins, plane_of
from parablocks.analysis.entropy.driver import bits_of, measure_entropy, require_radius
from parablocks.analysis.entropy.window import Windows
from parablocks.base.types import Indices
from parablocks.comm import Block, BlockField, Box
from parablocks.comm.box import Index
from parablocks.comm.domain import Domain
from parablocks.comm.memory import require_memory
from parablocks.datamodel import sources
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.sources import Batches, Conversion, GridSource, Resources, TileNeeds
from parablocks.datamodel.values import MaskedValues
from parablocks.worklets.intrinsics import raw
from parablocks.worklets.jit import kernel

_SMALLEST_SIDE = 16  # of a tile


class BlockRow(NamedTuple):
    """The entropy of one block.

    Attributes:
        gid: The block's global id.
        rank: The rank that holds it.
        core: The points that it owns.
        samples: How many of its values are counted.
        entropy: The entropy of those values, in bits.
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
        field: This rank's blocks, with arrays in (z, y, x) order.
        grid: Where the field's points are.
        name: The array, which has 1 to 3 components.
        bins: The number of bins. The default is 64 for scalars, 60 for vectors that have two
            components or lie on a flat grid, and 360 for others.
        radius: How many points a window reaches each way.

    Returns:
        This rank's share of the results.
    """
    local = []

    def keep(results: sources.Batches[Block], constants: object) -> None:
        local.append(sources.collect(field.layout, results))

    rows, overall = measure_entropy(
        GridWindows(sources.HeldGrid(field, grid, name), radius), keep, bins
    )
    return Entropy(local[0], rows, overall)


class GridWindows:
    """The ``Neighbourhoods`` of a grid: cubes that reach ``radius`` points each way."""

    def __init__(self, source: GridSource, radius: int) -> None:
        self._radii, self._widths = _window(source.domain, radius)
        self._source, self.group, self.array = source, source.group, _array_of(source)

    def values(self) -> Iterable[MaskedValues]:
        return self._source.values()

    def convert(self, to_bins: Conversion, bins: int) -> None:
        source, radii = self._source, self._radii
        if not source.needs:  # a streamed source has planned for its memory
            cores = source.layout.cores.values()
            size = sum(18 * core.size + 4 * core.grown(radii, radii).size for core in cores)
            size += Windows.bytes_for(self._widths, bins)
            require_memory(
                self.group, size, "The entropy", "Lower the radius, or run on more nodes."
            )
        source.convert(to_bins)

    def merge_histograms(self, bins: int) -> tuple[list[BlockRow], float]:
        cores, rank = self._source.layout.cores, self.group.rank
        histograms = self._source.sum_by_block(lambda own: _histogram(own, bins))
        own = [BlockRow(g, rank, cores[g], int(h.sum()), bits_of(h)) for g, h in histograms.items()]
        whole = self.group.allreduce(sum(histograms.values(), np.zeros(bins, np.int64)))
        return sorted(row for rows in self.group.gather(own) for row in rows), bits_of(whole)

    def local_entropies(self, bins: int) -> Batches[Block]:
        windows, name = Windows(self._widths, bins), self._source.name

        def slide(block: Block) -> Block:
            local = windows.entropies(block.core, block.arrays[name], block.box)
            return Block(block.core, {"entropy": local}, block.gid, block.core)

        return (map(slide, batch) for batch in self._source.blocks(self._radii))


def entropy_needs(
    source: GridSource, resources: Resources, bins: int | None, radius: int, blocks_per_rank: int
) -> TileNeeds:
    """What ``measure_entropy`` needs of a streamed source."""
    (_, widths), count = _window(source.domain, radius), count_bins(_array_of(source), bins)
    # For each value of a tile: its copies as floats and in the piece, bins, and entropies.
    value_bytes = 8 * max(source.dtype.shape, default=1) + resources.sample_bytes + 4 + 16
    smallest = np.minimum(source.domain.shape, _SMALLEST_SIDE) + widths
    histograms = 8 * count * (8 + 27 * blocks_per_rank)
    fixed = resources.threads * Windows.bytes_for(widths, count) + histograms
    passes = "for its histogram" if source.dtype.shape else "for its range, and for its histogram"
    return TileNeeds(value_bytes, value_bytes * int(smallest.prod()), fixed, widths, passes)


def _array_of(source: GridSource) -> BinnedArray:
    grid = source.grid
    plane = plane_of(*grid.basis[:, ~grid.flat].T) if grid.flat.sum() == 1 else None
    return BinnedArray(source.name, source.dtype, plane)


def _window(domain: Domain, radius: int) -> tuple[list[int], Index]:
    """How far a window reaches along each axis, and its widths."""
    require_radius(radius)
    axes = zip(domain.shape, domain.periodic, strict=True)
    radii = [radius if wraps and points > 1 else min(radius, points - 1) for points, wraps in axes]
    return radii, tuple(2 * reach + 1 for reach in radii)


def _histogram(values: Bins, bins: int) -> Indices:
    counts = np.zeros((4, bins + 1), np.int64)
    _count(values.reshape(-1), counts)
    return np.asarray(counts.sum(axis=0)[:bins])


@kernel
def _count(bins: Bins, counts: Indices) -> None:
    """Count into four histograms by turns: neighbours often share a bin, and would wait for it."""
    for n in range(len(bins)):
        raw(counts)[(n & 3) * counts.shape[1] + raw(bins)[n]] += 1
