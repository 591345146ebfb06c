"""Whether the cells that an OpenFOAM mesh gives its faces can exist.

VTK's reader uses these labels as indices and as sizes. In ParaView 5.11 a negative one crashes it,
and a huge one does so in any version.
"""

from __future__ import annotations

import gzip
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from parablocks.base.files import blaming, damaged
from parablocks.base.types import Array

_CHUNK = 2**20
# The header's entries; and after any comments, the length of the list.
_OPENING = re.compile(rb"FoamFile\s*\{([^}]*)\}(?:\s|//[^\n]*\n)*(\d{1,18})\s*\(")


def require_possible_labels(mesh: Path) -> None:
    """Check the files owner and neighbour in the folder ``mesh``, if it has them."""
    faces = 0  # owner has a label for each, and there are more of them than cells
    files = (mesh / name for name in ("owner", "owner.gz", "neighbour", "neighbour.gz"))
    for file in filter(Path.is_file, files):
        with blaming(file, kind=Exception):
            for count, labels in _labels_in(file):
                faces = max(faces, count)
                # Old versions of OpenFOAM give -1 as the neighbour of a face on the boundary.
                if len(wrong := labels[(labels < -1) | (labels >= faces)]):
                    raise damaged(file, f"it gives a face the cell {wrong[0]}, which cannot exist")


def _labels_in(file: Path) -> Iterator[tuple[int, Array]]:
    """The list's length with its labels, a chunk at a time. A rarer form of list gives none."""
    with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as stream:
        if not (opening := _OPENING.search(stream.read(2**14))):
            return
        stream.seek(opening.end())
        entries, count = opening[1], int(opening[2])
        if re.search(rb"format\s+binary", entries):
            order = ">" if b"MSB" in entries else "<"
            dtype = np.dtype(f"{order}i{8 if b'label=64' in entries else 4}")
            for done in range(0, count, _CHUNK):
                size = min(count - done, _CHUNK)
                yield count, np.frombuffer(stream.read(size * dtype.itemsize), dtype, size)
            return
        while text := stream.read(_CHUNK) + stream.readline(_CHUNK):
            numbers, ending, _ = text.partition(b")")
            if numbers.translate(None, b"0123456789- \t\r\n"):  # such as a comment
                return
            yield count, np.array(numbers.split(), np.int64)
            if ending:
                return
