"""The gradient and the pairs, which are found anew or kept from the run before.

Neither depends on the persistence threshold, which says only which pairs are cancelled. So they can
be kept with all pairs cancelled. Each run takes a copy, and brings back the pairs that persist.
What is kept never changes, and is used again only if the input has the same digest on every rank.
Where memory is short, nothing is kept.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import ArrayLike

from parablocks import perf
from parablocks.analysis.morse_smale.addresses import Records, concatenate
from parablocks.analysis.morse_smale.basins import own_basins
from parablocks.analysis.morse_smale.codec import exceed
from parablocks.analysis.morse_smale.codes import KEPT
from parablocks.analysis.morse_smale.gradient import BlockGradient, DiscreteGradient
from parablocks.analysis.morse_smale.pairing import SURVIVOR, Survivors, pair_critical_cells
from parablocks.analysis.morse_smale.settings import ComplexSettings
from parablocks.base.types import Array, Indices
from parablocks.comm import Layout, Merge
from parablocks.comm.memory import free_share
from parablocks.worklets.threads import map_tasks

_NAME = "gradient and pairs"  # under which the group remembers them
_BYTES_PER_CRITICAL_CELL = 3 * SURVIVOR.itemsize  # at the peak, while its record is made


@dataclass(frozen=True)
class GradientSource:
    """Gives the gradient of the blocks of a ``layout``, with its pairs.

    Attributes:
        find_gradient: Makes a new one. Collective.
        merge: It settles the pairs that no block can settle alone.
        contents: All that this rank puts into the gradient; or ``None`` if it is not to be kept.
    """

    find_gradient: Callable[[ComplexSettings], DiscreteGradient]
    merge: Merge
    layout: Layout
    contents: Iterable[ArrayLike] | None

    def simplified(self, settings: ComplexSettings) -> tuple[DiscreteGradient, Survivors]:
        """A gradient for the caller to use up, and its cells that are not cancelled. Collective."""
        group, memory = self.layout.group, self._memory_for(settings)
        if memory is not None and group.all(memory.kept):
            assert memory.kept
            return memory.kept.simplified(settings)

        perf.progress.report(0.02, "Finding the gradient")
        gradient = self.find_gradient(settings)
        perf.progress.report(0.3, "Pairing critical points")
        if memory is None or not _has_room_to_keep(gradient):
            return gradient, pair_critical_cells(gradient, self.merge)
        memory.kept = _KeptGradient(gradient, self.merge)
        return memory.kept.simplified(settings)

    def _memory_for(self, settings: ComplexSettings) -> _Memory | None:
        """The last run's, if all ranks have the same input as then; else a new one. Collective."""
        group, merge = self.layout.group, self.merge
        if self.contents is None:
            group.forget(_NAME)
            return None
        of_gradient = settings.dimension, settings.codec, settings.only_minima
        of_pairs = merge.schedule.radices, {gid: merge.group_of(gid) for gid in self.layout.cores}
        return group.remembered(_NAME, (of_gradient, of_pairs, _digests(self.contents)), _Memory)


@dataclass
class _Memory:
    """What the group remembers for one input."""

    kept: _KeptGradient | None = None


class _CriticalCells(NamedTuple):
    """A block's ``SURVIVOR`` records, of the cells that are ``alone`` and of the ``paired`` ones.

    For each of those, ``places`` says where its code is, and ``gaps`` how far its partner is.
    """

    alone: Records
    paired: Records
    places: Indices
    gaps: Array


class _KeptGradient:
    """Takes a new ``gradient`` over, finds its pairs, and cancels them all. Collective."""

    @perf.phase("keep")
    def __init__(self, gradient: DiscreteGradient, merge: Merge) -> None:
        # Pairs of equal values are cancelled at any threshold, so they need no record.
        settings = gradient.settings = replace(gradient.settings, threshold=0)
        survivors = pair_critical_cells(gradient, merge)
        self._gradient, self._cells = gradient, {}
        weakref.finalize(self, gradient.blocks.clear)  # a mesh's geometry refers back to it
        for gid, block in gradient.blocks.items():
            block.prepare_for_keeping()
            own = concatenate(SURVIVOR, survivors.pop(gid))
            alone, paired = own.compress(~own["is_paired"]), own.compress(own["is_paired"])
            places = block.code_places(block.cells_at(paired["address"]))
            block.cells.codes[places] ^= KEPT
            gaps = settings.codec.gaps(paired["value"], paired["partner"])
            self._cells[gid] = _CriticalCells(alone, paired, places, gaps)

        def keep_basins(task: tuple[BlockGradient, int]) -> None:
            block, dimension = task
            block.kept_basins[dimension] = own_basins(block, dimension)

        of_nodes = [0] if settings.only_minima else [0, settings.dimension]
        map_tasks(keep_basins, product(gradient.blocks.values(), of_nodes))

    @perf.phase("simplify")
    def simplified(self, settings: ComplexSettings) -> tuple[DiscreteGradient, Survivors]:
        gradient, survivors = self._gradient.copy(settings), {}
        for gid, own in self._cells.items():
            rows = np.flatnonzero(exceed(own.gaps, settings.threshold))
            gradient.blocks[gid].cells.codes[own.places[rows]] ^= KEPT
            survivors[gid] = [own.paired.take(rows), own.alone.copy()]
        return gradient, survivors


def _has_room_to_keep(gradient: DiscreteGradient) -> bool:
    """Whether that takes at most half of the free memory on all ranks. Collective."""
    group, size = gradient.layout.group, _BYTES_PER_CRITICAL_CELL * sum(gradient.critical_counts())
    size += sum(block.bytes_for_keeping() for block in gradient.blocks.values())
    return group.all(2 * size <= free_share(group))


@perf.phase("digest")
def _digests(contents: Iterable[ArrayLike]) -> list[object]:
    arrays = map(np.ascontiguousarray, contents)
    return [(each.dtype, each.shape, xxhash.xxh3_128_digest(each.data)) for each in arrays]
