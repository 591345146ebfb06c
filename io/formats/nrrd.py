"""NRRD, with its data attached (``.nrrd``) or in other files (``.nhdr``)."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from parablocks.comm.faults import FileError, blaming, size_of
from parablocks.io.contents import Column, Contents, ReadOptions, axes_of
from parablocks.io.encoded import Encoding
from parablocks.io.formats.bare import NAME
from parablocks.io.formats.text import Header, Line, lines_of, plain, without_comment
from parablocks.io.geometry import Geometry
from parablocks.io.raw import AT_THE_END, raw_array

_SPELLINGS = {
    "i1": "int8, int8_t, signed char, char",
    "u1": "uint8, uint8_t, uchar, unsigned char",
    "i2": "int16, int16_t, short, short int, signed short, signed short int",
    "u2": "uint16, uint16_t, ushort, unsigned short, unsigned short int",
    "i4": "int32, int32_t, int, signed int",
    "u4": "uint32, uint32_t, uint, unsigned int",
    "i8": "int64, int64_t, long long, long long int, signed long long, signed long long int",
    "u8": "uint64, uint64_t, ulonglong, unsigned long long, unsigned long long int",
    "f4": "float, float32",
    "f8": "double, float64",
}
_TYPES = {word: code for code, words in _SPELLINGS.items() for word in words.split(", ")}
_ENCODINGS: dict[str, Encoding | None] = {
    "raw": None,
    "gzip": "deflate",
    "gz": "deflate",
    "bzip2": "bzip2",
    "bz2": "bzip2",
    "ascii": "text",
    "text": "text",
    "txt": "text",
    "hex": "hex",
}


def contents_of(path: Path, options: ReadOptions) -> Contents:
    header, rest, end = _parsed(path)
    sizes = header.integers(header.integer("dimension"), "sizes")  # the fastest axis first
    encoding = header.choice(_ENCODINGS, "encoding")
    dtype = np.dtype(header.choice(_TYPES, "type"))
    if dtype.itemsize > 1 and encoding != "text":
        is_little = header.choice({"little": True, "big": False}, "endian", default=True)
        dtype = dtype.newbyteorder("<" if is_little else ">")

    paths = header.files("data file", rest, sizes[-1]) if header.has("data file") else [path]
    lines = header.integer("line skip", default=0, least=0)
    starts = [_after_lines(file, end if file == path else 0, lines) for file in paths]
    skipped = header.integer("byte skip", default=0, least=AT_THE_END)
    if encoding in ("text", "hex") and skipped > 0:
        starts, skipped = [start + skipped for start in starts], 0
    stored = raw_array(paths, tuple(sizes[::-1]), dtype, starts, skipped, encoding)

    directions = _directions(header, len(sizes))
    axes = _axes(header, sizes, directions, options.axes)
    column = Column(stored, axes[::-1])
    origins, spacings = _axis_ranges(header, sizes)
    spatial = [axes.index(letter) for letter in "xyz" if letter in axes]
    if directions and all(directions[axis] for axis in spatial):
        steps = [directions[axis][:3] for axis in spatial]
    else:
        steps = [(0.0,) * n + (spacings[axis],) for n, axis in enumerate(spatial)]
    origin = tuple(origins[axis] for axis in spatial)
    if header.has("space origin"):
        origin = tuple(header.reals(min(len(header.words("space origin")), 3), "space origin"))
    geometry = Geometry.along(column.dimensions, origin, steps)
    times = None
    if "t" in axes:
        at = axes.index("t")
        times = tuple(origins[at] + spacings[at] * n for n in range(sizes[at]))
    return Contents.of("NRRD", options.name or NAME, column, geometry, times=times)


def _parsed(path: Path) -> tuple[Header, Iterator[Line], int]:
    """The header, the lines after it, and the byte at which they start."""
    header, lines, end = Header(path), lines_of(path), 0
    first = next((line for line in lines if without_comment(line.text)), None)
    if first is None or not plain(first.text).startswith("nrrd"):
        raise FileError(f"{path} does not begin with NRRD000, as a NRRD header does.")
    for line in lines:
        end = line.end
        if not line.text and path.suffix.lower() != ".nhdr" and header.has("encoding"):
            break
        is_list = ":=" not in line.text and header.add(line, ":") == "datafile"
        if is_list and re.fullmatch(r"list(\s+\d)?", header.text("data file"), re.IGNORECASE):
            break
    if path.suffix.lower() == ".nhdr":
        header.text("data file")
    return header, lines, end


def _after_lines(path: Path, start: int, count: int) -> int:
    if not count:
        return start
    size = size_of(path)
    with blaming(path), path.open("rb") as file:
        file.seek(start)
        while count and file.tell() < size:
            count -= file.readline(2**20).endswith(b"\n")
        return file.tell()


def _directions(header: Header, count: int) -> list[tuple[float, ...]]:
    """The step along each axis, which is empty for one that is not in space."""
    if not header.has("space directions"):
        return []
    found = re.findall(r"\(([^()]*)\)|none", header.text("space directions"), re.IGNORECASE)
    try:
        steps = [tuple(map(float, re.findall(r"[^\s,]+", vector))) for vector in found]
        if len(steps) == count and {len(step) for step in steps if step} in ({1}, {2}, {3}, {4}):
            return [() if any(map(math.isnan, step)) else step for step in steps]
    except ValueError:
        pass
    raise header.fault(("space directions",), f"{count} vectors such as (1,0,0), or none")


def _axes(
    header: Header, sizes: list[int], directions: list[tuple[float, ...]], chosen: str
) -> str:
    """A letter for each axis, the fastest first."""
    kinds = list(map(plain, header.words("kinds"))) if header.has("kinds") else [""] * len(sizes)
    if len(kinds) != len(sizes):
        raise header.fault(("kinds",), f"{len(sizes)} words")
    letters = []
    for axis, kind in enumerate(kinds):
        is_open = kind in ("", "none", "domain", "space")
        if is_open and not (directions and not any(directions[axis][:3])):
            letters.append("?")
        elif sizes[axis] == 1:
            letters.append("-")
        else:
            is_time = kind == "time" or (axis > 0 and (is_open or kind == "list"))
            letters.append("t" if is_time else "c")
    open_sizes = [size for size, letter in zip(sizes, letters, strict=True) if letter == "?"]
    guessed = iter((axes_of(tuple(open_sizes[::-1])) or "")[::-1])
    axes = "".join(next(guessed, "?") if letter == "?" else letter for letter in letters)
    if chosen:
        axes = (axes_of(tuple(sizes), chosen) or "?")[::-1]
    if "?" in axes or "x" not in axes or axes.count("c") > 1 or axes.count("t") > 1:
        raise header.fault(("sizes",), "1 to 3 axes in space, and at most components and time")
    return axes


def _axis_ranges(header: Header, sizes: list[int]) -> tuple[list[float], list[float]]:
    """The first sample and the spacing of each axis, for a header without space directions."""

    def each(key: str) -> list[float]:
        return header.reals(len(sizes), key) if header.has(key) else [math.nan] * len(sizes)

    centred = header.words("centers", "centerings") if header.has("centers", "centerings") else []
    origins, spacings = [], []
    ranges = zip(sizes, each("spacings"), each("axis mins"), each("axis maxs"), strict=True)
    for axis, (size, spacing, low, high) in enumerate(ranges):
        is_cell = [plain(word) for word in centred[axis : axis + 1]] == ["cell"]
        if math.isnan(spacing):
            spacing = (high - low) / max(size - 1 + is_cell, 1)
        spacings.append(1.0 if math.isnan(spacing) or (size == 1 and not spacing) else spacing)
        origins.append(0.0 if math.isnan(low) else low + is_cell * spacings[-1] / 2)
    return origins, spacings
