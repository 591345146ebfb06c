"""How much memory a complex will take beside its blocks, found out within the memory of one block.

Each block cancels the pairs that it can settle alone. What is left bounds the critical points of
the complex, and so its arcs and labels. The longest arc and the largest wall are estimated
generously, since only tracing them would tell.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from parablocks.analysis.morse_smale import flow, paths
from parablocks.analysis.morse_smale.cells import KEPT
from parablocks.analysis.morse_smale.census import BYTES_KEPT, BYTES_PER_CRITICAL_POINT
from parablocks.analysis.morse_smale.driver import BYTES_PER_CRITICAL_CELL, Request, critical_cells
from parablocks.analysis.morse_smale.pairing import BYTES_PER_COLUMN, Pairing
from parablocks.analysis.morse_smale.patch import Patch
from parablocks.analysis.morse_smale.segmentation import BYTES_PER_LABEL_PAIR
from parablocks.analysis.morse_smale.walls import BYTES_PER_WALL_CELL
from parablocks.comm import Layout, Merge

_ENTRIES_PER_COLUMN = 5  # noise has 2 to 4
_LABEL_PAIRS_PER_POINT = 3  # for each critical point
_ARC_BYTES_PER_POINT = 2  # for the longest arc, which is traced in one go


@dataclass(frozen=True)
class Counts:
    """Over all blocks: the critical ``cells``, and those that are ``left`` when each has paired
    what it can. ``columns`` is the most that one merge has to settle.
    """

    cells: int
    left: int
    columns: int


def count_cells(layout: Layout, patches: Mapping[int, Patch], threshold: float) -> Counts:
    """It spoils the ``patches`` for further use. Collective."""
    dimension = sum(points > 1 for points in layout.domain.shape)
    columns = Pairing(layout, Merge(layout), patches, threshold).run_in_blocks(dimension)
    left = sum(
        np.count_nonzero(patch.codes_of(keys) & KEPT)
        for patch in patches.values()
        for keys in patch.critical
    )
    totals = layout.group.allreduce(np.array([sum(critical_cells(patches)), left, *columns]))
    return Counts(cells=int(totals[0]), left=int(totals[1]), columns=int(totals[2:].max()))


def bytes_of_complex(shape: Collection[int], counts: Counts, request: Request) -> int:
    """What the rank that takes most will need, for a grid of ``shape``."""
    points, parts = math.prod(shape), request.parts
    merging = counts.columns * (BYTES_PER_COLUMN + _ENTRIES_PER_COLUMN * flow.BYTES_PER_FOUND)
    needs = [merging, BYTES_PER_CRITICAL_POINT * counts.left]
    if counts.cells > points:  # then no block leaves room for pairing its own cells
        needs.append(BYTES_PER_CRITICAL_CELL * counts.cells)

    later = [0]
    if "descending arcs" in parts or "ascending arcs" in parts:
        later.append(2 * paths.BYTES_PER_WALKER * counts.left + _ARC_BYTES_PER_POINT * points)
    if "segmentation" in parts:
        later.append(BYTES_PER_LABEL_PAIR * min(_LABEL_PAIRS_PER_POINT * counts.left, points))
    if {"connectors", "descending walls", "ascending walls"} & set(parts):
        largest_wall = min(points, 20 * round(points ** (2 / 3)))
        later.append(merging + (BYTES_PER_WALL_CELL + flow.BYTES_PER_FOUND) * largest_wall)
    return max(*needs, BYTES_KEPT * counts.left + max(later))
