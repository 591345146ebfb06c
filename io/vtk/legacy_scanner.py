"""A walk through a legacy ``.vtk`` file that finds its arrays, and whether all of each is there.

VTK's reader trusts the sizes that a file states: it allocates them, and leaves zeros where the file
ends too soon. This walk only counts the values, which in a binary file it need not even read.
"""

from __future__ import annotations

import math
import mmap
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from parablocks.base.files import FileError, damaged

_BITS = {
    "bit": 1,
    **dict.fromkeys(("char", "signed_char", "unsigned_char"), 8),
    **dict.fromkeys(("short", "unsigned_short"), 16),
    **dict.fromkeys(("int", "unsigned_int", "float", "vtkidtype", "vtktypeint32"), 32),
    **dict.fromkeys(("long", "unsigned_long", "double", "vtktypeint64", "vtktypeuint64"), 64),
}
_TEXT_TYPES = ("string", "utf8_string")
_COMPONENTS = {
    **dict.fromkeys(("GLOBAL_IDS", "PEDIGREE_IDS", "EDGE_FLAGS"), 1),
    **dict.fromkeys(("VECTORS", "NORMALS"), 3),
    "TENSORS": 9,
    "TENSORS6": 6,
}
_NUMBERS_AFTER = {"ORIGIN": 3, "SPACING": 3, "ASPECT_RATIO": 3, "DIRECTION": 9}
_SECTIONS = ("POINT_DATA", "CELL_DATA", "ROW_DATA")
_CELL_LISTS = ("CELLS", "VERTICES", "LINES", "POLYGONS", "TRIANGLE_STRIPS")
_COORDINATES = ("X_COORDINATES", "Y_COORDINATES", "Z_COORDINATES")
# The kinds of dataset that the walk knows, with the keywords that each must have.
_REQUIRED = {
    "STRUCTURED_POINTS": ("DIMENSIONS",),
    "STRUCTURED_GRID": ("DIMENSIONS", "POINTS"),
    "RECTILINEAR_GRID": ("DIMENSIONS", *_COORDINATES),
    "UNSTRUCTURED_GRID": ("POINTS",),
    "POLYDATA": ("POINTS",),
    "TABLE": (),
}
_COMPOSITES = ("MULTIBLOCK", "MULTIPIECE", "PARTITIONED", "PARTITIONED_COLLECTION")

_SIGNATURE = b"# vtk DataFile Version"
_WORD = re.compile(rb"\s*(\S{1,1000})")
_IN_NUMBERS = b"0123456789+-.eE \t\r\n\v\f"
_NO_NUMBER = re.compile(rb"(?<!\S)(?![-+.\de]+(?!\S)|[-+]?(nan|inf))\S{1,30}", re.IGNORECASE)
_CHUNK = 2**18


@dataclass(frozen=True)
class LegacyArray:
    """Where an array lies. ``section`` is POINT_DATA or the like, or empty for field data."""

    section: str
    name: bytes
    type_name: str
    components: int
    tuples: int
    start: int
    stop: int
    is_binary: bool


@dataclass(frozen=True)
class LegacyCells:
    """The cells of an unstructured grid. Before version 5, each one's size stands among the ids."""

    points: int
    offsets: LegacyArray | None
    ids: LegacyArray
    types: LegacyArray


class _LeftToVtk(Exception):
    """The walk goes no further, and leaves the rest of the file to VTK."""


class Scanner:
    """Walks ``content``, the bytes of ``path``, and refuses it if it holds less than it claims.

    With ``header_only`` it stops before the points, and before any array on points or cells.

    Attributes:
        meshes: The cells of the unstructured grids that the walk has passed.
    """

    def __init__(self, path: Path, content: mmap.mmap, header_only: bool = False) -> None:
        self._path, self._content, self._header_only = path, content, header_only
        self._at = 0
        self.is_binary = False
        self._version, self._is_by_vtk = 0, False
        self._points = self._cell_count = 0
        self._cell_lists: list[LegacyArray] = []  # the last offsets, if there are any, and ids
        self.meshes: list[LegacyCells] = []
        self._context = "its header"  # for messages

    def arrays(self) -> Iterator[LegacyArray]:
        """The named arrays in the file's order. Those of a composite's blocks are only checked."""
        try:
            yield from self._file()
        except _LeftToVtk:
            if self._at >= len(self._content):  # the word may be the first half of a known one
                raise self._cut_short() from None
            return
        # People often leave out the last line break, but VTK never does.
        if self._is_by_vtk and not self.is_binary and not self._content[-1:].isspace():
            raise FileError(
                f"{self._path} seems to be cut short within its last number. If it is whole, "
                "end it with a line break."
            )

    def _file(self) -> Iterator[LegacyArray]:
        first = self._line().strip()
        if not first.startswith(_SIGNATURE):
            raise _LeftToVtk
        version = re.search(rb"\d+", first)
        self._version = int(version[0]) if version else 0
        self._is_by_vtk = self._line().strip() == b"vtk output" and self._version >= 4
        self.is_binary = self._keyword() == "BINARY"
        if self._peek() == "FIELD":
            yield from self._dataset(())
            return
        kind = self._keyword() if self._keyword() == "DATASET" else ""
        if kind in _COMPOSITES:
            self._children()
        elif kind in _REQUIRED:
            yield from self._dataset(_REQUIRED[kind])
        else:
            raise _LeftToVtk

    def _children(self) -> None:
        self._expect("CHILDREN")
        for _ in range(self._count()):
            self._context = "its list of blocks"
            self._expect("CHILD")
            self._line()
            if not (following := self._peek()):
                raise self._cut_short()
            if following != "ENDCHILD":
                list(self._file())
            self._expect("ENDCHILD")
        list(self._dataset(()))  # the composite's own field data

    def _dataset(self, required: tuple[str, ...]) -> Iterator[LegacyArray]:
        seen: list[str] = []
        section, rows, dimensions = "", 0, [0, 0, 0]
        while self._peek() not in ("", "ENDCHILD"):
            keyword = self._context = self._keyword()
            if self._header_only and keyword in ("POINTS", *_COORDINATES, *_SECTIONS):
                raise _LeftToVtk
            seen.append("DIMENSIONS" if keyword == "EXTENT" else keyword)
            if keyword in _SECTIONS:
                section, rows = keyword, self._count()
            elif keyword == "FIELD":
                yield from self._field(section, rows)
            elif keyword == "DIMENSIONS":
                dimensions = [self._count() for _ in range(3)]
            elif keyword == "EXTENT":
                ends = [(self._integer(), self._integer()) for _ in range(3)]
                dimensions = [max(last - first + 1, 0) for first, last in ends]
            elif section:
                yield from self._attribute(keyword, section, rows)
            else:
                self._geometry(keyword, dimensions)

        if "CELLS" in seen:
            required += ("CELL_TYPES",)
        if missing := [keyword for keyword in required if keyword not in seen]:
            raise self._damaged(f"it has no {missing[0]}, and may be cut short")
        # Before version 4, VTK wrote the headings of both sections even if they had no arrays.
        is_old_habit = self._version < 4 and "CELL_DATA" in seen and section == "POINT_DATA"
        if rows and seen[-1] in _SECTIONS and not is_old_habit:
            raise self._cut_short()

    def _geometry(self, keyword: str, dimensions: list[int]) -> None:
        if keyword in _NUMBERS_AFTER:
            for _ in range(_NUMBERS_AFTER[keyword]):
                self._word()
        elif keyword in _CELL_LISTS:
            self._cells(self._count(), self._count())
        elif keyword == "CELL_TYPES":
            if (count := self._count()) != self._cell_count:
                raise self._damaged(f"it has {count:,} CELL_TYPES for {self._cell_count:,} CELLS")
            types = self._unnamed("int", count)
            if count:
                offsets = self._cell_lists[0] if len(self._cell_lists) > 1 else None
                self.meshes.append(LegacyCells(self._points, offsets, self._cell_lists[-1], types))
        elif keyword == "POINTS":
            count = self._points = self._count_of_grid(math.prod(dimensions))
            self._values(self._type(), count, 3)
        elif keyword in _COORDINATES:
            count = self._count_of_grid(dimensions[_COORDINATES.index(keyword)])
            self._values(self._type(), count)
        elif keyword == "BLANKING":
            count = self._count()
            self._values(self._type(), count)
        elif keyword.isdecimal() and self._cell_lists:
            raise self._damaged("a list of its points or cells has more numbers than it claims")
        else:
            raise _LeftToVtk

    def _count_of_grid(self, expected: int) -> int:
        if (count := self._count()) != expected > 0:
            raise self._damaged(f"it has {count:,} {self._context}, for DIMENSIONS of {expected:,}")
        return count

    def _cells(self, count: int, size: int) -> None:
        self._cell_count = count if self._version < 5 else max(count - 1, 0)
        self._cell_lists = []
        if self._version < 5:
            if count > size:
                raise self._damaged(f"{count:,} {self._context} do not fit in {size:,} numbers")
            self._cell_numbers("int", size, max(size, self._points))
        elif count:
            for keyword, values in (("OFFSETS", count), ("CONNECTIVITY", size)):
                self._expect(keyword)
                self._cell_numbers(self._type(), values, max(size, self._points))

    def _cell_numbers(self, type_name: str, count: int, limit: int) -> None:
        """Pass ``count`` ids of points, sizes of cells or offsets, all from 0 to ``limit``."""
        if (width := _BITS.get(type_name, 0) // 8) == 0:
            raise self._damaged(f"{self._context} has the type {type_name}")
        self._cell_lists.append(listed := self._unnamed(type_name, count))
        start, stop = listed.start, listed.stop
        if self.is_binary:
            numbers = np.frombuffer(self._content, f">u{width}", count, stop - width * count)
            is_absurd = numbers.max(initial=0) > limit
            del numbers  # the file cannot be closed while an array lies in it
        else:
            more_digits = re.compile(rb"[1-9]\d{%d}" % len(str(limit)))
            is_negative = self._content.find(b"-", start, stop) >= 0
            is_absurd = is_negative or more_digits.search(self._content, start, stop) is not None
        if is_absurd:
            raise self._damaged(f"{self._context} claims more points than there are")

    def _unnamed(self, type_name: str, count: int) -> LegacyArray:
        """Pass the values of an array that is part of the geometry."""
        span = self._values(type_name, count)
        return LegacyArray("", b"unnamed", type_name, 1, count, *span, self.is_binary)

    def _attribute(self, keyword: str, section: str, rows: int) -> Iterator[LegacyArray]:
        if keyword in ("COLOR_SCALARS", "LOOKUP_TABLE"):
            self._word()
            self._values("unsigned_char", self._count(), 4 if keyword == "LOOKUP_TABLE" else rows)
            return
        if keyword not in ("SCALARS", "TEXTURE_COORDINATES", *_COMPONENTS):
            raise _LeftToVtk
        name = self._name()
        components = self._count() if keyword == "TEXTURE_COORDINATES" else _COMPONENTS.get(keyword)
        type_name = self._type()
        if components is None:
            components = self._count() if self._peek().isdigit() else 1
            self._expect("LOOKUP_TABLE")
            self._word()
        span = self._values(type_name, rows, components)
        yield LegacyArray(section, name, type_name, components, rows, *span, self.is_binary)

    def _field(self, section: str, rows: int) -> Iterator[LegacyArray]:
        self._word()
        for _ in range(self._count()):
            self._context = "a FIELD"
            if (name := self._name()) == b"NULL_ARRAY":
                continue
            components, tuples, type_name = self._count(), self._count(), self._type()
            if section and tuples not in (rows, 1):
                raise self._damaged(f"{self._context} has {tuples:,} of {section}'s {rows:,} rows")
            span = self._values(type_name, tuples, components)
            # A single value, such as a time that was added at the end, is the whole dataset's.
            owner = section if tuples == rows else ""
            yield LegacyArray(owner, name, type_name, components, tuples, *span, self.is_binary)

    def _values(self, type_name: str, tuples: int, components: int = 1) -> tuple[int, int]:
        """Pass an array's values and its metadata. Returns where the values start and stop."""
        start, count = self._at, tuples * components
        if count and (self.is_binary or type_name in _TEXT_TYPES):
            self._line()
        if type_name in _TEXT_TYPES:
            for _ in range(count):
                self._binary_string() if self.is_binary else self._line(may_end_file=True)
        elif type_name == "variant":
            for _ in range(2 * count):
                self._word()
        elif self.is_binary:
            self._bytes(-(-count * _BITS[type_name] // 8))
        else:
            self._numbers(count)
        stop = self._at
        if self._peek() == "METADATA":
            self._metadata(components)
        return start, stop

    def _numbers(self, count: int) -> None:
        """Pass ``count`` numbers in text, a chunk at a time."""
        left = count
        while left:
            size = min(_CHUNK, 32 * left + 2000)
            chunk = self._content[self._at : self._at + size]
            is_last = len(chunk) < size
            ends = _ends_of_numbers(chunk + b" " if is_last else chunk)[:left]
            if is_last and len(ends) < left:
                found = count - left + len(ends)
                raise self._damaged(
                    f"it is cut short within {self._context}, after {found:,} of {count:,} values"
                )
            passed = int(ends[-1]) if len(ends) else size
            has_letters = chunk[:passed].translate(None, _IN_NUMBERS)  # quicker than the search
            if has_letters and (strange := _NO_NUMBER.search(chunk[:passed])):
                line = self._content[: self._at + strange.start()].count(b"\n") + 1
                found_there = f"line {line} has '{strange[0].decode(errors='replace')}'"
                raise self._damaged(f"{self._context} needs {count:,} numbers, but {found_there}")
            self._at, left = self._at + passed, left - len(ends)

    def _binary_string(self) -> None:
        """Pass a string. Its first two bits tell how many bytes state its length."""
        first = self._content[self._bytes(1)]
        size = (8, 4, 2, 1)[first >> 6]
        rest = self._content[self._bytes(size - 1) : self._at]
        self._bytes(int.from_bytes(bytes([first & 0x3F]) + rest, "big"))

    def _metadata(self, components: int) -> None:
        """Pass METADATA. It ends with an empty line, but a component's name may be empty too."""
        self._word()
        self._line()
        while line := self._line().strip():
            if line.upper() == b"COMPONENT_NAMES":
                for _ in range(components):
                    self._line()

    def _bytes(self, count: int) -> int:
        """Pass ``count`` bytes. Returns where they start."""
        start, self._at = self._at, self._at + count
        if self._at > len(self._content):
            raise self._damaged(
                f"it is cut short within {self._context}, which lacks "
                f"{self._at - len(self._content):,} bytes"
            )
        return start

    def _line(self, may_end_file: bool = False) -> bytes:
        start, end = self._at, self._content.find(b"\n", self._at)
        if end < 0:
            if self._is_by_vtk or not may_end_file or start >= len(self._content):
                raise self._cut_short()
            end = len(self._content)
        self._at = end + 1
        return self._content[start : min(end, start + 1000)]

    def _peek(self) -> str:
        """The next word in capitals, which stays unread. It is empty at the end of the file."""
        match = _WORD.match(self._content, self._at)
        return match[1].decode(errors="replace").upper() if match else ""

    def _word(self) -> bytes:
        if not (match := _WORD.match(self._content, self._at)):
            raise self._cut_short()
        self._at = match.end()
        return match[1]

    def _keyword(self) -> str:
        return self._word().decode(errors="replace").upper()

    def _expect(self, keyword: str) -> None:
        if self._keyword() != keyword:
            raise _LeftToVtk

    def _name(self) -> bytes:
        name = self._word()
        self._context = f"the array '{name.decode(errors='replace')}'"
        return name

    def _type(self) -> str:
        if (name := self._keyword().lower()) not in (*_BITS, *_TEXT_TYPES, "variant"):
            raise _LeftToVtk
        return name

    def _integer(self) -> int:
        if not re.fullmatch(rb"[-+]?\d+", word := self._word()):
            text = word[:20].decode(errors="replace")
            raise self._damaged(f"{self._context} has '{text}' where a whole number belongs")
        return int(word)

    def _count(self) -> int:
        if (count := self._integer()) < 0:
            raise self._damaged(f"{self._context} has the size {count}")
        return count

    def _cut_short(self) -> FileError:
        return self._damaged(f"it is cut short at {self._context}")

    def _damaged(self, cause: str) -> FileError:
        return damaged(self._path, cause)


def _ends_of_numbers(text: bytes) -> NDArray[np.intp]:
    """Where each number ends: at a space, or at a minus sign that Fortran put right after it."""
    codes = np.frombuffer(text, np.uint8)
    before, after = codes[:-1], codes[1:]
    ends = (before > ord(" ")) & (after <= ord(" "))
    ends |= (after == ord("-")) & (before >= ord(".")) & (before <= ord("9"))
    return np.flatnonzero(ends) + 1
