"""Whether the cells and the sizes that an OpenFOAM mesh gives its faces are possible.

VTK's reader uses these labels as indices and as sizes. In ParaView 5.11 a negative one crashes it,
and a huge one does so in any version.
"""

from __future__ import annotations

import gzip
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from parablocks.base.files import blaming, damaged
from parablocks.base.types import Array

_CHUNK = 2**20
# The header's entries; and after any comments, the length of the list.
_OPENING = re.compile(rb"FoamFile\s*\{([^}]*)\}(?:\s|//[^\n]*\n)*(\d{1,18})\s*\(")

_BEST_COMPRESSION = 1032  # of gzip
_MOST_POINTS = 10**6  # of one face
# A negative or huge size before a face's parenthesis. Text is searched backwards, which is quicker.
_ABSURD_SIZE = re.compile(rb"\(\s*(\d{7,30}|\d+-)")


def require_possible_labels(mesh: Path) -> None:
    """Check the lists in the folder ``mesh``, as far as it has them."""
    for file in filter(Path.is_file, (mesh / "points", mesh / "points.gz")):
        with blaming(file, kind=Exception), _opened_list(file):
            pass  # which has checked its length
    for file in filter(Path.is_file, (mesh / "faces", mesh / "faces.gz")):
        with blaming(file, kind=Exception):
            if (size := next(_absurd_sizes_in(file), None)) is not None:
                raise damaged(file, f"it gives a face {size:,} points")
    faces = 0  # owner has a label for each, and there are more of them than cells
    files = (mesh / name for name in ("owner", "owner.gz", "neighbour", "neighbour.gz"))
    for file in filter(Path.is_file, files):
        with blaming(file, kind=Exception):
            for count, labels in _labels_in(file):
                faces = max(faces, count)
                # Old versions of OpenFOAM give -1 as the neighbour of a face on the boundary.
                if len(wrong := labels[(labels < -1) | (labels >= faces)]):
                    raise damaged(file, f"it gives a face the cell {wrong[0]}, which cannot exist")


def _absurd_sizes_in(file: Path) -> Iterator[int]:
    """A compact list has the offsets of all faces first. Any other has a size before each face."""
    with _opened_list(file) as (entries, _, stream):
        if b"faceCompactList" in entries:
            last = np.zeros(1, np.int64)
            for _, offsets in _labels_in(file):
                sizes = np.diff(joined := np.append(last, offsets))
                yield from sizes[(sizes < 0) | (sizes >= _MOST_POINTS)].tolist()
                last = joined[-1:]
        elif re.search(rb"format\s+ascii", entries):
            before = b""
            while chunk := stream.read(_CHUNK) + stream.readline(_CHUNK):
                yield from (
                    int(size[::-1]) for size in _ABSURD_SIZE.findall((before + chunk)[::-1])
                )
                before = chunk[-40:]  # a long face has its size on a line of its own


@contextmanager
def _opened_list(file: Path) -> Iterator[tuple[bytes, int, io.BufferedIOBase]]:
    """The header's entries, the list's length, and the stream at its first item.

    A rarer form of list has neither entries nor a length.
    """
    with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as stream:
        if opening := _OPENING.search(stream.read(2**14)):
            count, most = int(opening[2]), file.stat().st_size
            if count > (most * _BEST_COMPRESSION if file.suffix == ".gz" else most):
                raise damaged(file, f"it claims {count:,} items, which are not all there")
            stream.seek(opening.end())
            yield opening[1], count, stream
        else:
            yield b"", 0, stream


def _labels_in(file: Path) -> Iterator[tuple[int, Array]]:
    """The list's length with its labels, a chunk at a time."""
    with _opened_list(file) as (entries, count, stream):
        if not entries:
            return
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
