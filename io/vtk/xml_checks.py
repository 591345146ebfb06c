"""The elements of one of VTK's XML files, and whether it holds the values that they claim.

VTK's readers allocate whatever sizes a file states, and abort if they cannot. They also say nothing
if raw appended data is cut short. So a file is checked before they see it.
"""

from __future__ import annotations

import base64
import binascii
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Literal
from xml.etree.ElementTree import Element
from xml.parsers import expat

from parablocks.base.files import FileError, blaming, damaged, size_of
from parablocks.bridge import datasets
from parablocks.comm import Box, Group
from parablocks.comm.memory import require_memory
from parablocks.datamodel.grid_cells import cells_in

_ARRAY_TAGS = ("DataArray", "Array", "PDataArray", "PArray")
_CELL_LISTS = ("Cells", "Verts", "Lines", "Strips", "Polys")
_BYTES_PER_BLOCK = 32
_BEST_COMPRESSION = 10_000  # LZMA shrinks zeros about 7,000 times, and zlib 1,000 times
_CHUNK = 2**16
_KEPT = 48  # characters at each end of a text, which hold an array's header or its last value
_UNFINISHED = (
    expat.errors.XML_ERROR_NO_ELEMENTS,
    expat.errors.XML_ERROR_UNCLOSED_TOKEN,
    expat.errors.XML_ERROR_PARTIAL_CHAR,
)


class _ReachedEnd(Exception):
    """There is no more XML to parse."""


class XmlStructure:
    """The elements of the file ``path`` up to its appended data, which is not XML.

    An element's ``text`` is cut to its beginning. Its length and its end are kept apart.
    """

    def __init__(self, path: Path) -> None:
        size_of(path)
        self.path, self.root = path, Element("VTKFile")
        self.text_lengths: Counter[Element] = Counter()
        self.text_ends: dict[Element, str] = {}
        self.opened_at: dict[Element, int] = {}  # the places of its two tags in the file
        self.closed_at: dict[Element, int] = {}
        self.appended_tag_at: int | None = None  # the place of <AppendedData> in the file
        self._open: list[Element] = []
        parser = self._parser = expat.ParserCreate()
        parser.buffer_text, parser.buffer_size = True, _CHUNK
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text
        try:
            with blaming(path), path.open("rb") as file, suppress(_ReachedEnd):
                while chunk := file.read(_CHUNK):
                    parser.Parse(chunk)
                parser.Parse(b"", True)
        except FileError:
            raise
        except (LookupError, ValueError) as error:  # an encoding that Python lacks
            raise damaged(path, f"its XML cannot be decoded ({error})") from None
        except expat.ExpatError as error:
            if expat.ErrorString(error.code) in _UNFINISHED:
                raise FileError(f"{path} is damaged: it is cut short. Write it again.") from None
            raise FileError(f"{path} is damaged, or not a {path.suffix} file: {error}.") from None

    def pieces(self) -> Iterator[tuple[Element, Path]]:
        """The elements of a summary or a composite that name another file, with that file."""
        for element in self.root.iter():
            if name := element.get("Source") or element.get("file"):
                yield element, self.path.parent / name

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag, attributes)
        if self._open:
            self._open[-1].append(element)
        else:
            self.root = element
        self._open.append(element)
        self.opened_at[element] = self._parser.CurrentByteIndex
        if tag == "AppendedData":
            self.appended_tag_at = self._parser.CurrentByteIndex
            raise _ReachedEnd

    def _end(self, tag: str) -> None:
        self.closed_at[self._open.pop()] = self._parser.CurrentByteIndex
        if not self._open:
            raise _ReachedEnd

    def _text(self, text: str) -> None:
        element = self._open[-1]
        self.text_lengths[element] += len(text)
        if stripped := text.rstrip():
            end = self.text_ends.get(element, "") + stripped[-_KEPT:]
            self.text_ends[element] = end[-_KEPT:] + ("" if stripped == text else " ")
        if len(beginning := element.text or "") < _KEPT:
            element.text = (beginning + text).lstrip()[:_KEPT]


def require_whole(xml: XmlStructure) -> int:
    """Refuse a file that holds less than it claims. Returns the least memory that it will take."""
    path, size = xml.path, 0
    with blaming(path), blaming(path, "understood", ValueError), path.open("rb") as file:
        storage = Storage(xml, file)
        for array, tuples in _arrays(xml.root):
            count = tuples * count_in(array, "NumberOfComponents", 1)
            size += count * _bits_of(array) // 8
            storage.require(array, count)
        for piece in xml.root.iter("Piece"):
            for kind in _CELL_LISTS:
                offsets = piece.find(f"{kind}/*[@Name='offsets']")
                ids = piece.find(f"{kind}/*[@Name='connectivity']")
                if offsets is not None and ids is not None and count_in(piece, f"NumberOf{kind}"):
                    storage.require(ids, storage.last_integer(offsets) or 0)  # the number of ids
        # A composite has room for every block up to the highest index.
        blocks = (each for each in xml.root.iterfind(".//*[@index]") if each.tag != "Value")
        highest = max((count_in(block, "index") for block in blocks), default=0)
        # VTK makes that room as soon as it reads the header.
        require_memory(Group(), _BYTES_PER_BLOCK * highest, f"Reading {path}")
        return size + _BYTES_PER_BLOCK * highest


def require_covered(xml: XmlStructure) -> None:
    """Refuse a grid whose pieces have fewer points than its whole extent."""
    for grid in xml.root.iterfind("*[@WholeExtent]"):
        with blaming(xml.path, "understood", ValueError):
            whole = extent_of(grid, "WholeExtent").size
            held = sum(extent_of(piece).size for piece in grid.iter("Piece"))
        if held and not whole:
            raise damaged(xml.path, f"its WholeExtent is empty, and it has {held:,} points")
        if held < whole:
            raise FileError(
                f"{xml.path} is damaged or incomplete: its WholeExtent has {whole:,} points, "
                f"and its pieces have {held:,}. If it is one piece of many, open their summary."
            )


def require_as_listed(piece: XmlStructure, entry: Element, summary: XmlStructure) -> None:
    """Refuse a piece that is smaller than ``summary``, which has ``entry`` for it, says."""
    with blaming(summary.path, "understood", ValueError):
        held = sum(extent_of(own).size for own in piece.root.iter("Piece"))
        if held < (listed := extent_of(entry).size):
            raise FileError(
                f"{piece.path} has {held:,} points, but {summary.path} claims {listed:,}."
            )
        for own in piece.root.iter("Piece"):
            sizes = _sizes(own)
            for tag in filter(sizes.get, ("PointData", "CellData", "RowData")):
                widths = _widths(own.iterfind(f"{tag}/*"))
                for name, width in _widths(summary.root.iterfind(f"*/P{tag}/*")).items():
                    if widths.get(name) != width:
                        raise FileError(
                            f"{summary.path} claims {width:,} components of '{name}', but its "
                            f"piece {piece.path} has {widths.get(name, 'no such array')}."
                        )


def _widths(arrays: Iterator[Element]) -> dict[str, int]:
    return {name: count_in(a, "NumberOfComponents", 1) for a in arrays if (name := a.get("Name"))}


def extent_of(element: Element, attribute: str = "Extent") -> Box:
    """The points of an element's extent. The box is empty if it states none."""
    extent = tuple(map(int, element.get(attribute, "0 -1 0 -1 0 -1").split()))
    if len(extent) != 6:
        raise ValueError(f"{attribute} must be six numbers")
    return datasets.box_of(extent)


def _arrays(root: Element) -> Iterator[tuple[Element, int]]:
    """Each array, with the least number of tuples that VTK will expect of it."""
    for field in root.iter("FieldData"):
        yield from ((array, count_in(array, "NumberOfTuples")) for array in field)
    for summary in root.iterfind("*[@WholeExtent]"):
        sizes = _sizes_of_grid(extent_of(summary, "WholeExtent"))
        for holder in summary:
            if holder.tag in ("PPointData", "PCellData", "PPoints"):
                yield from ((array, sizes.get(holder.tag[1:], 0)) for array in holder)
    for piece in root.iter("Piece"):
        sizes = _sizes(piece)
        for holder in piece:
            members = [array for array in holder if array.tag in _ARRAY_TAGS]
            for number, array in enumerate(members):
                if holder.tag == "Coordinates":
                    yield array, sizes.get(f"axis {number}", 0)
                elif holder.tag in _CELL_LISTS and array.get("Name") not in ("offsets", "types"):
                    yield array, 0  # it has no value for each cell
                else:
                    yield array, sizes.get(holder.tag, 0)


def _sizes_of_grid(box: Box) -> dict[str, int]:
    if not box.size:
        return {}
    axes = {f"axis {number}": count for number, count in enumerate(box.shape[::-1])}
    return {"PointData": box.size, "Points": box.size, "CellData": cells_in(box).size, **axes}


def _sizes(piece: Element) -> dict[str, int]:
    """The number of tuples that a piece claims for each kind of array, by the holder's tag."""
    if "Extent" in piece.attrib:
        return _sizes_of_grid(extent_of(piece))
    points = count_in(piece, "NumberOfPoints")
    cells = {kind: count_in(piece, f"NumberOf{kind}") for kind in _CELL_LISTS}
    for kind, count in ({"Points": points} | cells).items():
        if count and piece.find(f"{kind}/*") is None:
            raise ValueError(f"it claims {count:,} {kind} and holds none")
    totals = {"PointData": points, "Points": points, "CellData": sum(cells.values())}
    return totals | cells | {"RowData": count_in(piece, "NumberOfRows")}


def count_in(element: Element, attribute: str, default: int = 0) -> int:
    text = element.get(attribute, "").strip() or str(default)
    if not text.isdecimal():
        raise ValueError(f"{attribute} is '{text[:30]}'")
    return int(text)


def _bits_of(array: Element) -> int:
    """The bits of one value. A text has at least its terminating zero."""
    if digits := re.fullmatch(r"(?:U?Int|Float)(8|16|32|64)", array.get("type", "")):
        return int(digits[1])
    return 1 if array.get("type") == "Bit" else 8


class Storage:
    """Where the values of a file's arrays lie, and how they are encoded."""

    def __init__(self, xml: XmlStructure, file: BinaryIO) -> None:
        self._xml, self._file = xml, file
        self._is_compressed = bool(xml.root.get("compressor"))
        self._word_size = 8 if xml.root.get("header_type") == "UInt64" else 4
        is_big_endian = xml.root.get("byte_order") == "BigEndian"
        self._order: Literal["big", "little"] = "big" if is_big_endian else "little"
        self._start = self._stop = 0  # of the appended data
        self._is_raw = False
        if xml.appended_tag_at is not None:
            self._find_appended_data(xml.appended_tag_at)

    def require(self, array: Element, count: int) -> None:
        """Refuse ``array`` unless it can hold ``count`` values."""
        if (form := array.get("format")) not in ("ascii", "binary", "appended"):
            return  # a summary's arrays have no values
        room = self._xml.text_lengths[array]
        if form == "ascii":
            capacity = (room + 1) // 2
        else:
            first, is_raw = (array.text or "").encode(), False
            if form == "appended":
                start = min(self._start + count_in(array, "offset"), self._stop)
                self._file.seek(start)
                first, room, is_raw = self._file.read(_KEPT), self._stop - start, self._is_raw
            if not is_raw:
                first, room = _from_base64(first), room * 3 // 4
            capacity = 8 * self._bytes_held(array, first, room) // _bits_of(array)
        if capacity < count:
            raise self._damaged(
                f"{_title(array)} should have {count:,} values, and has at most {capacity:,}"
            )

    def stored(self, array: Element) -> bytes:
        """The values of ``array`` as the file has them, still encoded."""
        if array.get("format") != "appended":
            start, stop = self._xml.opened_at[array], self._xml.closed_at[array]
            self._file.seek(start)
            return self._file.read(stop - start).partition(b">")[2]
        start = self._file.seek(self._start + count_in(array, "offset"))
        others = self._xml.root.iterfind(".//*[@format='appended']")
        places = (self._start + count_in(other, "offset") for other in others)
        stop = min((place for place in places if start < place < self._stop), default=self._stop)
        return self._file.read(stop - start)

    def last_integer(self, array: Element) -> int | None:
        """The last value of an array that ``require`` has passed; ``None`` if it is compressed."""
        form, size = array.get("format"), _bits_of(array) // 8
        end = self._xml.text_ends.get(array, "").strip()
        if form == "ascii":
            return int(words[-1]) if (words := end.split()) and words[-1].isdecimal() else None
        if self._is_compressed or "Int" not in array.get("type", ""):
            return None
        if form == "binary":
            if not re.fullmatch(r"[A-Za-z0-9+/=]+", end):  # broken into lines, or empty
                return None
            tail = _from_base64(end[-24:].encode())
        else:
            tail = self._appended_tail(self._start + count_in(array, "offset"))
        return int.from_bytes(tail[-size:], self._order)

    def _appended_tail(self, start: int) -> bytes:
        """The last bytes of the uncompressed array whose header is at ``start``."""
        self._file.seek(start)
        first, header = self._file.read(32), self._word_size
        if self._is_raw:
            self._file.seek(start + header + int.from_bytes(first[:header], self._order) - 8)
            return self._file.read(8)
        held = int.from_bytes(_from_base64(first)[:header], self._order)
        if first[: _base64_length(header)].endswith(b"="):  # the header is encoded on its own
            length = _base64_length(header) + _base64_length(held)
        else:
            length = _base64_length(header + held)
        self._file.seek(start + max(length - 16, 0))
        return _from_base64(self._file.read(min(length, 16)))

    def _bytes_held(self, array: Element, first: bytes, room: int) -> int:
        """What the header in an array's ``first`` bytes says, if ``room`` bytes can hold that."""
        size = self._word_size
        words = [int.from_bytes(first[n * size :][:size], self._order) for n in range(4)]
        if self._is_compressed:
            blocks, block_size, last_size, first_packed = words
            held = (blocks - 1) * block_size + (last_size or block_size) if blocks else 0
            fits = blocks * size <= room and held <= room * _BEST_COMPRESSION
            if blocks and not (block_size and last_size <= block_size and first_packed <= room):
                raise self._damaged(f"the compressed blocks of {_title(array)} make no sense")
        else:
            held = words[0]
            fits = held <= max(room - size, 0)
        if not fits:
            raise self._damaged(f"{_title(array)} claims {held:,} bytes, which are not all there")
        return held

    def _find_appended_data(self, tag_at: int) -> None:
        self._file.seek(tag_at)
        tag, _, after = self._file.read(4096).partition(b">")
        self._is_raw = b"base64" not in tag
        self._start = tag_at + len(tag) + 1 + after.find(b"_") + 1
        tail_at = self._file.seek(max(size_of(self._xml.path) - 4096, tag_at))
        if not (closing := re.search(rb"</\s*(VTKFile|AppendedData)\s*>", self._file.read())):
            raise self._damaged("it is cut short before its closing tag")
        self._stop = tail_at + closing.start()

    def _damaged(self, cause: str) -> FileError:
        return damaged(self._xml.path, cause)


def _title(array: Element) -> str:
    return f"the array '{array.get('Name')}'" if array.get("Name") else "an array"


def _base64_length(size: int) -> int:
    return 4 * -(-size // 3)


def _from_base64(text: bytes) -> bytes:
    """As much as can be decoded of the beginning of ``text``."""
    groups = re.findall(rb"....", re.split(rb"[^A-Za-z0-9+/=]", text)[0])
    try:
        return b"".join(map(base64.b64decode, groups))
    except binascii.Error:
        return b""
