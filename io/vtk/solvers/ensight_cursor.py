"""Going through a file of EnSight, in text or in binary, without reading its values."""

from __future__ import annotations

import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from parablocks.base.files import blaming, damaged
from parablocks.base.types import Array

LINE = 80  # bytes, in a binary file
_WORDS_AT_ONCE = 4096
_MOST_PARTS = 2**16


@contextmanager
def mapped(path: Path) -> Iterator[mmap.mmap]:
    with blaming(path), path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with content:
        yield content


class Cursor:
    """Goes through lines and numbers. In a binary file every number has four bytes."""

    def __init__(self, path: Path, content: mmap.mmap, is_binary: bool) -> None:
        self.path, self.is_binary = path, is_binary
        self._content, self._at, self._integer = content, 0, "<i4"

    def has_ended(self) -> bool:
        return re.compile(rb"[\s\0]*\Z").match(self._content, self._at) is not None

    def description(self) -> None:
        """Go past a line, which may be empty."""
        if self.is_binary:
            self._take(LINE)
        else:
            self._match(rb"[^\n]*\n")

    def keywords(self) -> list[str]:
        line = self._take(LINE) if self.is_binary else self._match(rb"\s*\S[^\n]*\n?")
        return line.partition(b"\0")[0].decode(errors="replace").lower().split() or [""]

    def part_number(self) -> int:
        """It is the first number in a file of EnSight Gold, and shows the byte order."""
        if not self.is_binary:
            number = self.count()
            self._match(rb"[^\n]*\n?")
            return number
        stored = self._take(4)
        self._integer = "<i4" if int.from_bytes(stored, "little") < _MOST_PARTS else ">i4"
        return int(np.frombuffer(stored, self._integer)[0])

    def count(self) -> int:
        return int(self.integers(1)[0])

    def first_count(self) -> int:
        """EnSight 6 begins with a count, and has the byte order in which that fits the file."""
        if self.is_binary:
            stored = self._content[self._at : self._at + 4]
            little, big = int.from_bytes(stored, "little"), int.from_bytes(stored, "big")
            self._integer = ">i4" if big < little and 12 * little > len(self._content) else "<i4"
        return self.count()

    def integers(self, count: int) -> Array:
        start = self._at
        self.skip(count)
        stored = self._content[start : self._at]
        with blaming(self.path, "understood", ValueError):
            values = np.frombuffer(stored, self._integer) if self.is_binary else stored.split()
            return np.array(values, np.int64)

    def skip_extents(self) -> None:
        """In text these are two to a line, perhaps without a space between them."""
        if self.is_binary:
            self.skip(6)
        else:
            self._match(rb"(?:[^\n]*\n){3}")

    def skip(self, count: int) -> None:
        if count < 0:
            raise damaged(self.path, f"it states a size of {count}")
        if self.is_binary:
            self._advance(4 * count)
            return
        for done in range(0, count, _WORDS_AT_ONCE):
            self._match(rb"(?:\s*\S+(?!\S)){%d}" % min(count - done, _WORDS_AT_ONCE))

    def skip_rows(self, count: int, in_row: int, width: int) -> None:
        """Go past numbers that in text are ``in_row`` to a line, each ``width`` characters wide."""
        if self.is_binary or count <= 0:
            self.skip(count)
            return
        full, last = divmod(count - 1, in_row)
        if self._content[self._at - 1 : self._at] != b"\n":  # a count has been read from this line
            self.description()
        for done in range(0, full, _WORDS_AT_ONCE):
            self._match(rb"(?:[^\n]*\n){%d}" % min(full - done, _WORDS_AT_ONCE))
        self._match(rb"[^\n]*\n|[^\n]{%d,}" % ((last + 1) * width))

    def _take(self, size: int) -> bytes:
        self._advance(size)
        return self._content[self._at - size : self._at]

    def _match(self, pattern: bytes) -> bytes:
        found = re.compile(pattern).match(self._content, self._at)
        size = found.end() - self._at if found else len(self._content) + 1
        del found  # which would keep the file mapped
        return self._take(size)

    def _advance(self, size: int) -> None:
        self._at += size
        if self._at > len(self._content):
            raise damaged(self.path, f"it is cut short, after {len(self._content):,} bytes")
