"""Bringing each feature's tallies together, and numbering the features.

A rank keeps the features whose keys lie in its share of all keys, so the order of the ranks is
that of the features.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from parablocks import perf
from parablocks.analysis.features.components import Labels
from parablocks.analysis.features.tallies import SIZE
from parablocks.base.types import Indices
from parablocks.comm import Group
from parablocks.comm.query import Query


class Parts(NamedTuple):
    """Feature ``f`` has the tallies ``rows[order[starts[f]:starts[f + 1]]]``."""

    rows: Indices
    order: Indices
    starts: Indices


class Numbering(NamedTuple):
    """``ids`` has the feature of each tally that was given, or -1. ``parts`` are this rank's."""

    ids: Labels
    parts: Parts
    total: int


@perf.phase("number")
def numbered(group: Group, keys: Indices, rows: Indices, limit: int, least_size: int) -> Numbering:
    """Tallies with the same key, which is below ``limit``, are of one feature. Collective."""
    query = Query(group, keys // -(-limit // group.size), keys, rows)
    names, rows = query.columns

    order = np.argsort(names, kind="stable")
    starts = np.flatnonzero(np.diff(names[order], prepend=-1, append=limit))
    counts, ids = np.diff(starts), np.full(len(names), -1, np.int32)
    if least_size > 1 and len(names):
        is_kept = np.add.reduceat(rows[order, SIZE], starts[:-1]) >= least_size
        order, counts = order[is_kept.repeat(counts)], counts[is_kept]
    first, count = group.offset(len(counts))
    ids[order] = np.arange(first, first + len(counts), dtype=np.int32).repeat(counts)
    return Numbering(query.answer(ids), Parts(rows, order, np.append(0, np.cumsum(counts))), count)
