"""Bringing each feature's tallies together, and numbering the features.

A rank keeps the features whose keys lie in its share of all keys, so the order of the ranks is
that of the features.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from parablocks import perf
from parablocks.analysis.features.components import Labels
from parablocks.analysis.features.tallies import SIZE
from parablocks.base.types import Indices
from parablocks.comm import Group
from parablocks.comm.query import Query, joined


class FeatureParts(NamedTuple):
    """Feature ``f`` has the tallies ``rows[order[starts[f]:starts[f + 1]]]``."""

    rows: Indices
    order: Indices
    starts: Indices


class Numbering(NamedTuple):
    """``ids`` has, for each block, the feature of each tally or -1. ``parts`` are this rank's."""

    ids: dict[int, Labels]
    parts: FeatureParts
    total: int


@perf.phase("number")
def numbered(
    group: Group,
    keys: Mapping[int, Indices],
    tallies: Mapping[int, Indices],
    columns: int,
    limit: int,
    least_size: int,
) -> Numbering:
    """Number the features from each block's ``tallies``, which have ``columns``. Collective.

    Those with the same key, which is below ``limit``, are parts of one feature.
    """
    own_keys = joined([keys[gid] for gid in tallies] or [np.zeros(0, np.int64)])
    own_rows = joined(list(tallies.values()) or [np.zeros((0, columns), np.int64)])
    query = Query(group, own_keys // -(-limit // group.size), own_keys, own_rows)
    received, rows = query.columns

    order = np.argsort(received, kind="stable")
    starts = np.flatnonzero(np.diff(received[order], prepend=-1, append=limit))
    counts, ids = np.diff(starts), np.full(len(received), -1, np.int32)
    if least_size > 1 and len(received):
        is_kept = np.add.reduceat(rows[order, SIZE], starts[:-1]) >= least_size
        order, counts = order[is_kept.repeat(counts)], counts[is_kept]
    first, count = group.offset(len(counts))
    ids[order] = np.arange(first, first + len(counts), dtype=np.int32).repeat(counts)
    by_block = np.split(query.answer(ids), np.cumsum(list(map(len, tallies.values())), dtype=int))
    parts = FeatureParts(rows, order, np.append(0, np.cumsum(counts)))
    return Numbering(dict(zip(tallies, by_block, strict=False)), parts, count)
