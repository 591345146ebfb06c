"""How many values an array in one of VTK's XML files holds, learnt without reading them."""

from __future__ import annotations

import base64
import binascii
import re
from typing import BinaryIO, Literal
from xml.etree.ElementTree import Element

from parablocks.base.files import FileError, size_of
from parablocks.io.vtk.xml_outline import Outline

_BEST_COMPRESSION = 10_000  # LZMA shrinks zeros about 7,000 times, and zlib 1,000 times


def count_in(element: Element, attribute: str, default: int = 0) -> int:
    text = element.get(attribute, "").strip() or str(default)
    if not text.isdecimal():
        raise ValueError(f"{attribute} is '{text[:30]}'")
    return int(text)


def bits_of(array: Element) -> int:
    """Those of one value. A text has at least its terminating zero."""
    digits = re.search(r"\d+$", array.get("type", ""))
    if digits:
        return int(digits[0])
    return 1 if array.get("type") == "Bit" else 8


class Storage:
    """Where the values of a file's arrays lie, and how they are encoded."""

    def __init__(self, outline: Outline, file: BinaryIO) -> None:
        self._outline, self._file = outline, file
        self._is_compressed = bool(outline.root.get("compressor"))
        self._word_size = 8 if outline.root.get("header_type") == "UInt64" else 4
        is_big_endian = outline.root.get("byte_order") == "BigEndian"
        self._order: Literal["big", "little"] = "big" if is_big_endian else "little"
        self._start = self._stop = 0  # of the appended data
        self._is_raw = False
        if outline.appended_tag_at is not None:
            self._find_appended_data(outline.appended_tag_at)

    def require(self, array: Element, count: int) -> None:
        """Refuse ``array`` unless it can hold ``count`` values."""
        form = array.get("format")
        if form not in ("ascii", "binary", "appended"):  # a summary's arrays have no values
            return
        room = self._outline.text_lengths.get(array, 0)
        if form == "ascii":
            capacity = (room + 1) // 2
        else:
            first, is_raw = (array.text or "").encode(), False
            if form == "appended":
                start = min(self._start + count_in(array, "offset"), self._stop)
                self._file.seek(start)
                first, room, is_raw = self._file.read(32), self._stop - start, self._is_raw
            if not is_raw:
                first, room = _from_base64(first), room * 3 // 4
            capacity = 8 * self._bytes_held(array, first, room) // bits_of(array)
        if capacity < count:
            raise self._damaged(
                f"{_title(array)} should have {count:,} values, and has at most {capacity:,}"
            )

    def last_integer(self, array: Element) -> int | None:
        """The last value of an array that ``require`` has passed; ``None`` if it is compressed."""
        form, size = array.get("format"), bits_of(array) // 8
        end = self._outline.text_ends.get(array, "").strip()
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
        words = [
            int.from_bytes(first[at : at + size], self._order) for at in range(0, 3 * size, size)
        ]
        if self._is_compressed:
            blocks, block_size, last_size = words
            held = (blocks - 1) * block_size + (last_size or block_size) if blocks else 0
            fits = blocks * size <= room and held <= room * _BEST_COMPRESSION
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
        tail_at = self._file.seek(max(size_of(self._outline.path) - 4096, tag_at))
        closing = re.search(rb"</\s*(VTKFile|AppendedData)\s*>", self._file.read())
        if not closing:
            raise self._damaged("it is cut short before its closing tag")
        self._stop = tail_at + closing.start()

    def _damaged(self, cause: str) -> FileError:
        return FileError(f"{self._outline.path} is damaged: {cause}. Write or copy it again.")


def _title(array: Element) -> str:
    return f"the array '{array.get('Name')}'" if array.get("Name") else "an array"


def _base64_length(size: int) -> int:
    return 4 * -(-size // 3)


def _from_base64(text: bytes) -> bytes:
    """As much as can be decoded of the beginning of ``text``."""
    groups = re.match(rb"(?:[A-Za-z0-9+/=]{4})*", text)
    assert groups
    try:
        return b"".join(base64.b64decode(group) for group in re.findall(rb"....", groups[0]))
    except binascii.Error:
        return b""
