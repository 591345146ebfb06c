"""Writing one dataset piece by piece, so that no rank need hold more than a piece."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from parablocks.bridge import datasets
from parablocks.comm import Box, Group
from parablocks.io.block_writing import block_writer
from parablocks.io.vtk import endings, pieces
from parablocks.io.vtk.xml_writing import xml_writer


def write_pieces(
    group: Group,
    path: Path,
    rounds: Iterable[Any],
    empty: Any,
    whole: Box | None = None,
    time: float | None = None,
) -> int:
    """Write a block file or parallel XML, and return the number of cells. Collective.

    Every rank has equally many ``rounds``, each a piece or ``None``. The pieces are of the kind of
    ``empty``, which is written if none has anything. Those of a grid tile the points of ``whole``.
    """
    root = {"leaf": 0, "kind": pieces.kind_of(empty), "layout": "joined"}
    if whole:
        root |= {"layout": "tiled", "extent": datasets.extent_of(whole)}
    cells = 0

    def batches() -> Iterator[list[Any]]:
        nonlocal cells
        for piece in rounds:
            batch = [] if piece is None or pieces.is_empty(piece) else [piece]
            cells += sum(part.GetNumberOfCells() for part in batch)
            del piece
            yield batch
            batch.clear()
        cells = group.allreduce(cells)
        yield [empty] * (group.rank == cells == 0)

    writing: AbstractContextManager[Any]
    if path.suffix.lower() == endings.BLOCKS:
        description = {"vtk": root} | ({} if time is None else {"time": time})
        writing = block_writer(group, path, description)
    else:
        endings.require_suitable(path, endings.obstacles_to(group, empty, in_pieces=True))
        writing = xml_writer(group, path, root, time)
    with writing as writer:
        for batch in batches():
            writer.add([pieces.as_block(piece, 0) for piece in batch])
    return cells
