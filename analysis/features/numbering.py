"""Bringing each feature's tallies together, and numbering the features.

A rank keeps the features whose keys lie in its share of all keys, so the order of the ranks is
that of the features.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.features.components import Labels
from parablocks.analysis.features.tallies import SIZE
from parablocks.analysis.grid import Floats
from parablocks.analysis.worklets.compact import Indices
from parablocks.comm import Group
from parablocks.comm.until_idle import rows_by_key


class Parts(NamedTuple):
    """Feature ``f`` has the tallies ``rows[order[starts[f]:starts[f + 1]]]``."""

    rows: Floats
    order: Indices
    starts: Indices


class Numbering(NamedTuple):
    """``ids`` has the feature of each tally that was given, or -1. ``parts`` are this rank's."""

    ids: Labels
    parts: Parts
    count: int


@perf.phase("number")
def numbered(group: Group, keys: Indices, rows: Floats, limit: int, least_size: int) -> Numbering:
    """Tallies with the same key, which is below ``limit``, are of one feature. Collective."""
    keepers = keys // -(-limit // group.size)
    sent: dict[int, Any] = {int(keepers[0]): slice(None)} if len(keys) else {}
    if (keepers != keepers[:1]).any():
        sent = {int(keepers[some[0]]): some for some in rows_by_key(keepers)}
    heard = group.exchange({rank: (keys[some], rows[some]) for rank, some in sent.items()})
    names = end_to_end([own for own, _ in heard.values()], keys)
    rows = end_to_end([own for _, own in heard.values()], rows)

    order = np.argsort(names, kind="stable")
    starts = np.flatnonzero(np.diff(names[order], prepend=-1, append=limit))
    counts, ids = np.diff(starts), np.full(len(names), -1, np.int32)
    if least_size > 1 and len(names):
        is_kept = np.add.reduceat(rows[order, SIZE], starts[:-1]) >= least_size
        order, counts = order[is_kept.repeat(counts)], counts[is_kept]
    first, count = group.offset(len(counts))
    ids[order] = np.arange(first, first + len(counts), dtype=np.int32).repeat(counts)

    replies = np.split(ids, np.cumsum([len(own) for own, _ in heard.values()]))
    ids = np.empty(len(keys), np.int32)
    for rank, reply in group.exchange(dict(zip(heard, replies, strict=False))).items():
        ids[sent[rank]] = reply
    return Numbering(ids, Parts(rows, order, np.append(0, np.cumsum(counts))), count)


def end_to_end(arrays: Sequence[NDArray[Any]], like: NDArray[Any]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate([like[:0], *arrays])
