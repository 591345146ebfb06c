"""NRRD, with its data attached (``.nrrd``) or in other files (``.nhdr``)."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from parablocks.base.files import FileError, blaming, size_of
from parablocks.base.types import Floats
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.units import DataUnits
from parablocks.io.contents import (
    Column,
    Contents,
    ReadOptions,
    axes_of,
    require_room_for_steps,
    sole_variable,
)
from parablocks.io.conversion import BasisChange, MaskAndScale
from parablocks.io.encoded import Encoding
from parablocks.io.formats.axes import axis_of
from parablocks.io.formats.bare import NAME
from parablocks.io.formats.text import Line, TextHeader, lines_of, plain, without_comment
from parablocks.io.raw import AT_THE_END, RawArray, raw_array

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
    **dict.fromkeys(("gzip", "gz"), "deflate"),
    **dict.fromkeys(("bzip2", "bz2"), "bzip2"),
    **dict.fromkeys(("ascii", "text", "txt"), "text"),
    "hex": "hex",
}
_USED = (
    *("dimension", "type", "sizes", "encoding", "endian", "data file", "line skip", "byte skip"),
    *("kinds", "spacings", "axis mins", "axis maxs", "centers", "centerings", "labels", "units"),
    *("space origin", "space directions", "measurement frame", "space units", "sample units"),
)
_HARMLESS = (
    *("content", "number", "block size", "min", "max", "old min", "old max"),
    *("space", "space dimension", "thicknesses"),
)

_LIST = re.compile(r"list(\s+\d)?", re.IGNORECASE)
_VECTORS = r"|none|\d?vector|point"  # an axis of no stated kind may be one too
_COVARIANT_VECTORS = r"covariantvector|3gradient|3?normal"
_TENSORS = r"[23]d(masked)?(symmetric)?matrix"


Vector = tuple[float, ...]


def contents_of(path: Path, options: ReadOptions) -> Contents:
    header, pairs, rest, end = _parsed(path)
    sizes = header.integers(header.integer("dimension"), "sizes")  # the fastest axis first
    encoding = header.choice(_ENCODINGS, "encoding")
    dtype = np.dtype(header.choice(_TYPES, "type"))
    if dtype.itemsize > 1 and encoding != "text":
        if not header.has("endian"):
            raise FileError(
                f"{path} has no field 'endian', which NRRD requires for {dtype.name} values. Add "
                "the line 'endian: little' or 'endian: big'."
            )
        dtype = np.dtype(header.choice({"little": "<", "big": ">"}, "endian") + dtype.str[1:])

    paths = header.files("data file", rest, sizes[-1]) if header.has("data file") else [path]
    lines = header.integer("line skip", default=0, least=0)
    starts = [_after_lines(file, end if file == path else 0, lines) for file in paths]
    skipped = header.integer("byte skip", default=0, least=AT_THE_END)
    if encoding in ("text", "hex") and skipped > 0:
        starts, skipped = [start + skipped for start in starts], 0
    stored = raw_array(paths, tuple(sizes[::-1]), dtype, starts, skipped, encoding)

    directions, kinds = _directions(header, len(sizes)), _kinds(header, pairs, len(sizes))
    axes = _axes(header, sizes, kinds, directions, options.axes)
    # The "vectors" of a diffusion-weighted image are its measurements, one for each gradient.
    if "c" in axes and pairs.get("modality") != "DWMRI":
        stored = _in_grid_space(header, stored, axes[::-1].index("c"), kinds[axes.index("c")])
    column = Column(stored, axes[::-1])

    origins, spacings = _axis_ranges(header, sizes, axes)
    spatial = [axes.index(letter) for letter in "xyz" if letter in axes]
    if directions and all(directions[axis] for axis in spatial):
        if any(any(directions[axis][3:]) for axis in spatial):
            raise header.fault(("space directions",), "axes in space that do not move in time")
        steps = [directions[axis][:3] for axis in spatial]
    else:
        steps = [(0.0,) * n + (spacings[axis],) for n, axis in enumerate(spatial)]
    stated_origin = _space_origin(header, directions)
    origin = list(stated_origin) or [origins[axis] for axis in spatial]

    times = None
    if "t" in axes:
        at = axes.index("t")
        require_room_for_steps(path, sizes[at])
        start, step, keys = origins[at], spacings[at], ("spacings", "axis mins")
        is_stated = not all(math.isnan(_per_axis(header, key, len(sizes))[at]) for key in keys)
        if directions and any(directions[at]):
            # One coordinate of the file's space is time: the one along which this axis goes.
            coordinate = int(np.argmax(np.abs(directions[at])))
            step, is_stated = directions[at][coordinate], True
            if coordinate < len(stated_origin):
                start, origin[coordinate] = origin[coordinate], 0.0
        if is_stated:
            times = tuple(start + step * n for n in range(sizes[at]))
        times = _index_values(pairs, at, sizes[at]) or times
    grid = Grid.from_steps(column.dimensions, origin, steps)
    value_units = header.verbatim("sample units").strip('" ')
    variables = sole_variable(options.name or NAME, column, options.member, value_units)
    return Contents("NRRD", grid, variables, column.size("t"), times, _units(header, axes))


def _units(header: TextHeader, axes: str) -> DataUnits:
    along = dict(zip(axes, _quoted(header, "units", len(axes)), strict=True))
    in_space = [along.get(letter, "") for letter in "xyz"]
    for count in (2, 3, 4):
        if any(stated := _quoted(header, "space units", count)):
            in_space = [*stated, ""][:3]
    return DataUnits(tuple(in_space), time=along.get("t", ""))


def _parsed(path: Path) -> tuple[TextHeader, dict[str, str], Iterator[Line], int]:
    """The fields, the writer's own keys, the lines after the header, and the byte where it ends."""
    header, pairs, lines, end = TextHeader(path), {}, lines_of(path), 0
    is_detached = path.suffix.lower() == ".nhdr"
    first = next((line for line in lines if without_comment(line.text)), None)
    if first is None or not plain(first.text).startswith("nrrd"):
        raise FileError(f"{path} does not begin with NRRD000, as a NRRD header does.")
    for line in lines:
        end = line.end
        is_last = not line.text if header.has("encoding") else "\0" in without_comment(line.text)
        if is_last and not is_detached:  # attached data follows, or has begun
            break
        if _is_pair(line.text):
            key, _, value = line.text.partition(":=")
            pairs[plain(key)] = value.strip()
        elif header.add(line, ":") == "datafile" and _LIST.fullmatch(header.text("data file")):
            break
    header.require_understood(_USED, _HARMLESS)
    if is_detached:
        header.text("data file")
    return header, pairs, lines, end


def _is_pair(text: str) -> bool:
    """Whether a line is a writer's own key:=value, and no field or comment with := in its text."""
    key, separator, _ = text.partition(":=")
    is_field = ":" in key and plain(key.partition(":")[0]) in map(plain, _USED + _HARMLESS)
    return bool(separator) and not is_field and not text.startswith("#")


def _after_lines(path: Path, start: int, count: int) -> int:
    if not count:
        return start
    size = size_of(path)
    with blaming(path), path.open("rb") as file:
        file.seek(start)
        while count and file.tell() < size:
            if file.readline(2**20).endswith(b"\n"):
                count -= 1
        return file.tell()


def _directions(header: TextHeader, count: int) -> list[Vector]:
    """The step along each axis, which is empty for one that is not in space."""
    if not header.has("space directions"):
        return []
    found = re.findall(r"\(([^()]*)\)|none", header.text("space directions"), re.IGNORECASE)
    with suppress(ValueError):
        steps = [tuple(map(float, re.findall(r"[^\s,]+", vector))) for vector in found]
        if len(steps) == count and {len(step) for step in steps if step} in ({1}, {2}, {3}, {4}):
            return [() if any(map(math.isnan, step)) else step for step in steps]
    raise header.fault(("space directions",), f"{count} vectors such as (1,0,0), or none")


def _space_origin(header: TextHeader, directions: list[Vector]) -> Vector:
    """The field "space origin". It is empty if the header states none, or only NaN."""
    if plain(header.text("space origin", default="none")) == "none":
        return ()
    count = min(len(header.words("space origin")), 4)
    if header.has("space dimension"):
        count = header.integer("space dimension")
    elif directions:
        count = max(map(len, directions)) or count
    origin = header.reals(count, "space origin")
    return () if all(map(math.isnan, origin)) else tuple(origin)


def _kinds(header: TextHeader, pairs: dict[str, str], count: int) -> list[str]:
    """The kind of each axis. It is "time" if its label, its units or 3D Slicer say so."""
    kinds = list(map(plain, header.words("kinds"))) if header.has("kinds") else [""] * count
    if len(kinds) != count:
        raise header.fault(("kinds",), f"{count} words")
    labels, units = (_quoted(header, key, count) for key in ("labels", "units"))
    for axis, kind in enumerate(kinds):
        letter = axis_of(labels[axis], {"units": units[axis]})
        is_sequence = f"axis{axis}indexvalues" in pairs
        if kind in ("", "none", "domain", "list") and (letter == "t" or is_sequence):
            kinds[axis] = "time"
    return kinds


def _quoted(header: TextHeader, key: str, count: int) -> list[str]:
    """The text of each axis, in a field such as: "x" "y" "time"."""
    found = re.findall(r'"([^"]*)"', header.verbatim(key))
    return found if len(found) == count else [""] * count


def _index_values(pairs: dict[str, str], axis: int, size: int) -> Vector:
    """The times of a sequence that 3D Slicer wrote; none if they are absent or are no numbers."""
    with suppress(ValueError):
        if len(words := pairs.get(f"axis{axis}indexvalues", "").split()) == size:
            return tuple(map(float, words))
    return ()


def _axes(
    header: TextHeader, sizes: list[int], kinds: list[str], directions: list[Vector], chosen: str
) -> str:
    """A letter for each axis, the fastest first."""
    letters = []
    for axis, kind in enumerate(kinds):
        is_open = kind in ("", "none", "domain", "space")
        if is_open and not (directions and not any(directions[axis][:3])):
            letters.append("?")
        elif kind == "time" or (directions and any(directions[axis][3:])):
            letters.append("t")
        elif sizes[axis] == 1:
            letters.append("-")
        else:
            is_time = axis > 0 and (is_open or kind == "list") and "time" not in kinds
            letters.append("t" if is_time else "c")
    open_sizes = [size for size, letter in zip(sizes, letters, strict=True) if letter == "?"]
    guessed = iter((axes_of(tuple(open_sizes[::-1])) or "")[::-1])
    axes = "".join(next(guessed, "?") if letter == "?" else letter for letter in letters)
    if chosen:
        axes = (axes_of(tuple(sizes), chosen) or "?")[::-1]
    if "?" in axes or "x" not in axes or axes.count("c") > 1 or axes.count("t") > 1:
        raise header.fault(("sizes",), "1 to 3 axes in space, and at most components and time")
    return axes


def _axis_ranges(
    header: TextHeader, sizes: list[int], axes: str
) -> tuple[list[float], list[float]]:
    """The first sample and the spacing of each axis, for a header without space directions.

    Unless the header says otherwise, samples lie at the centres of cells, as Teem and ITK take
    them to, and the first time is the start of its axis.
    """
    centers = header.words("centers", "centerings")
    given = (_per_axis(header, key, len(sizes)) for key in ("spacings", "axis mins", "axis maxs"))
    origins, spacings = [], []
    for axis, (size, spacing, low, high) in enumerate(zip(sizes, *given, strict=True)):
        center = plain(centers[axis]) if axis < len(centers) else ""
        if center not in ("cell", "node", "none", ""):
            raise header.fault(("centers", "centerings"), "cell, node or ??? for each axis")
        is_cell = center == "cell" or (center != "node" and axes[axis] != "t")
        if math.isnan(spacing):
            spacing = (high - low) / (size if is_cell else max(size - 1, 1))
        if math.isnan(spacing) or (size == 1 and not spacing):
            spacing = 1.0
        first = low + spacing / 2 if is_cell else low
        spacings.append(spacing)
        origins.append(0.0 if math.isnan(first) else first)
    return origins, spacings


def _per_axis(header: TextHeader, key: str, count: int) -> list[float]:
    return header.reals(count, key, default=[math.nan] * count)


def _in_grid_space(header: TextHeader, stored: RawArray, axis: int, kind: str) -> RawArray:
    """``stored`` with its components, which lie along ``axis``, turned into the grid's space.

    The measurement frame is the basis in which the file gives those of vectors and tensors.
    ``kind`` is that of the axis, without case and punctuation. Lists and colours stay as they are.
    """
    if not header.has("measurement frame"):
        return stored
    if not (size := header.text("measurement frame").count("(")):
        raise header.fault(("measurement frame",), "vectors such as (1,0,0)")
    frame = np.reshape(header.reals(size * size, "measurement frame"), (size, size)).T  # by columns
    if np.isnan(frame).all() or np.array_equal(frame, np.eye(size)):
        return stored
    if not np.isfinite(frame).all() or np.linalg.matrix_rank(frame) < size:
        raise header.fault(("measurement frame",), "vectors that span the space")
    count = stored.shape[axis]
    if re.fullmatch(_TENSORS, kind):
        matrix = _for_tensors(frame, "masked" in kind, "symmetric" in kind)
        if len(matrix) != count:
            raise header.fault(("measurement frame",), "the dimension of the tensors")
    elif re.fullmatch(_VECTORS, kind) and count == size:
        matrix = frame
    elif re.fullmatch(_COVARIANT_VECTORS, kind) and count == size:
        matrix = np.asarray(np.linalg.inv(frame).T, float)
    else:
        return stored
    change = BasisChange(axis, tuple(map(tuple, matrix.tolist())))
    dtype = np.result_type(stored.dtype, np.float32)
    return replace(stored, dtype=dtype, conversion=MaskAndScale(stored.dtype, change=change))


def _for_tensors(frame: Floats, is_masked: bool, is_symmetric: bool) -> Floats:
    """The matrix that takes the stored components of a tensor T to those of frame T frame'."""
    size = len(frame)
    places = [(i, j) for i in range(size) for j in range(i if is_symmetric else 0, size)]
    first = 1 if is_masked else 0  # the mask comes before the components, and stays as it is
    matrix = np.eye(first + len(places))
    for column, (i, j) in enumerate(places, first):
        unit = np.zeros((size, size))
        unit[i, j] = 1
        if is_symmetric:
            unit[j, i] = 1
        turned = frame @ unit @ frame.T
        matrix[first:, column] = [turned[place] for place in places]
    return matrix
