"""Whether a netCDF 3 file is whole.

The library reads zeros where one is cut short, and allocates whatever a damaged header asks for.
"""

from __future__ import annotations

import math
from pathlib import Path
from typing import BinaryIO

from parablocks.base.files import FileError, blaming, size_of

_TYPE_SIZES = dict(enumerate((1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8), 1))
_MOST_AXES = 1024


def require_whole(path: Path) -> None:
    size = size_of(path)
    with blaming(path), path.open("rb") as file:
        try:
            needed = _ClassicHeader(file, size).end_of_data()
        except (EOFError, LookupError):
            raise FileError(
                f"{path} has a netCDF header that is damaged or cut short at byte {file.tell():,}."
            ) from None
    if size < needed:
        raise FileError(f"{path} has {size:,} bytes, but its netCDF header needs {needed:,}.")


class _ClassicHeader:
    """Lists of dimensions, attributes and variables. Numbers are big-endian, and all is padded."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._size = file, size
        version = self._number(4) & 0xFF
        self._count_bytes, self._offset_bytes = {1: (4, 4), 2: (4, 8), 5: (8, 8)}[version]

    def end_of_data(self) -> int:
        records = self._count()
        lengths = [self._dimension() for _ in self._list()]
        self._skip_attributes()
        variables = [self._variable(lengths) for _ in self._list()]
        in_record = [size for _, size, repeats in variables if repeats]
        record = sum(_padded(size) for size in in_record) if len(in_record) > 1 else sum(in_record)
        ends = [start + size for start, size, repeats in variables if not repeats]
        if records:
            ends += [a + size + (records - 1) * record for a, size, repeats in variables if repeats]
        return max(ends, default=0)

    def _dimension(self) -> int:
        self._skip(self._count())
        return self._count()

    def _variable(self, lengths: list[int]) -> tuple[int, int, bool]:
        """Where it starts, its size in bytes, and whether there is one of it in each record."""
        self._skip(self._count())
        if (axes := self._count()) > _MOST_AXES:
            raise EOFError
        shape = [lengths[self._count()] for _ in range(axes)]
        self._skip_attributes()
        size = _TYPE_SIZES[self._number(4)] * math.prod(filter(None, shape))
        self._count()  # the same size, unless it is too large for this field
        return self._number(self._offset_bytes), size, shape[:1] == [0]

    def _skip_attributes(self) -> None:
        for _ in self._list():
            self._skip(self._count())
            self._skip(_TYPE_SIZES[self._number(4)] * self._count())

    def _list(self) -> range:
        self._number(4)
        count = self._count()
        if 8 * count > self._size - self._file.tell():
            raise EOFError
        return range(count)

    def _count(self) -> int:
        return self._number(self._count_bytes)

    def _number(self, size: int) -> int:
        if len(data := self._file.read(size)) < size:
            raise EOFError
        return int.from_bytes(data, "big")

    def _skip(self, size: int) -> None:
        if self._file.tell() + size > self._size:
            raise EOFError
        self._file.seek(_padded(size), 1)


def _padded(size: int) -> int:
    return -(-size // 4) * 4
