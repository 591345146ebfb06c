"""Positions from a table in text, as spreadsheets, ParaView and scripts save it.

Lines above the table are passed over. A header may name the coordinates among other columns;
without one, there must be two or three columns. What could be read in two ways is refused.
"""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from parablocks.base.files import FileError, blaming, size_of
from parablocks.base.types import Floats

_SEPARATORS = ("\t", ";", "|", ",", " ")  # of two that fit equally well, the earlier counts
_SAMPLE = 200  # the number of rows from which the separator is chosen
_COMMENT = ("#", "%", "!", "//")
_ERROR_VALUE = re.compile(r"#(N/A|[A-Z/0]+[!?])")  # as a spreadsheet's formula may leave it
_OPEN_QUOTE = re.compile(r'(^|[,;\t])"([^"]|"")*$')

_NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d+)*\.?|[.,]\d+)(?:[ed][-+]?\d+)?", re.IGNORECASE)
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 may be a thousand and more
_GROUPING_SPACE = re.compile(r"(?<=\d)[ '\u00a0\u202f\u2019](?=\d{3}(?!\d))")

_PARAVIEWS_NAME = re.compile(r"(?:points?|coordinates|coords)[:_ ]?([012xyz])")
_UNIT = re.compile(r"\(.*\)|\[.*\]")
_AXIS_NAMES = (
    ("x", "lon", "long", "lng", "longitude", "easting"),
    ("y", "lat", "latitude", "northing"),
    ("z", "depth", "height", "altitude", "alt", "elevation", "level"),
)
_UNIT_WORDS = {"m", "km", "cm", "mm", "um", "ft", "in", "deg", "degrees", "dd"}
_POSITION_WORDS = {
    *("p", "pos", "position", "coord", "coords", "coordinate", "loc", "location", "point"),
    *("seed", "start", "initial", "release", "centre", "center", "centroid", "utm", "decimal"),
}
_TOTALS = ("total", "totals", "sum", "mean", "average")
_NOT_COORDINATES = ("", "id", "index", "n", "no", "nr", "number", "name", "seed", "t", "time")

TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".dat", ".xyz")


class PointTable(NamedTuple):
    """Two or three columns of ``values``, and their ``axes`` if the file names them (x is 0)."""

    values: Floats
    axes: tuple[int, ...] | None


class _TextLine(NamedTuple):
    line: int
    text: str


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_points(path: Path) -> PointTable:
    """The positions in the table ``path``. Raises ``FileError`` with the line that is at fault."""
    size_of(path)
    with blaming(path):
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise FileError(f"{path} is not text in UTF-8. Save the table as CSV UTF-8.")
    with blaming(path, "read as a table", csv.Error):
        lines = _with_numbered_names(list(_lines(text)))
        separator = max(_SEPARATORS, key=lambda candidate: _fit(lines, candidate))
        above, rows = _split_table(lines, separator)
    if not rows:
        raise FileError(f"{path} has no row with two or three numbers, such as 1.5, 2, 0.")

    header, named = _header(path, above, separator, len(rows[0].cells))
    if header:
        if wider := next((row for row in rows if any(row.cells[len(header.cells) :])), None):
            raise FileError(
                f"{path}, line {wider.line}: it has {len(wider.cells)} values, but line "
                f"{header.line} names {len(header.cells)} columns. If a comma is the decimal mark, "
                "separate the columns with semicolons."
            )
        columns = list(named.values())
    else:
        columns = _unnamed_columns(path, above, rows, separator)
    for _, cells in rows:  # only the coordinates stay
        cells[:] = [cells[column] if column < len(cells) else "" for column in columns]
    return PointTable(_values(path, rows, separator), tuple(named) or None)


def columns_by_axis(names: Sequence[str], where: str) -> dict[int, int]:
    """The column of each axis that ``names`` has one for. ``where`` begins an error."""
    found = {}
    for axis in range(3):
        likeness = [_likeness(name, axis) for name in names]
        if best := max(likeness, default=0):
            columns = [column for column, own in enumerate(likeness) if own == best]
            if len(columns) > 1:
                rivals = " and ".join(f"'{names[column]}'" for column in columns[:2])
                raise FileError(f"{where}: both {rivals} could be {'xyz'[axis]}. Rename one.")
            found[axis] = columns[0]
    return found


def _likeness(name: str, axis: int) -> int:
    """How surely a column's ``name`` means ``axis``; 0 is not at all."""
    plain = _UNIT.sub("", name).strip(" #%\"'")
    if match := _PARAVIEWS_NAME.fullmatch(plain.lower()):
        return 4 if match[1] in (str(axis), "xyz"[axis]) else 0
    words = [word for word in _words(plain) if word not in _UNIT_WORDS]
    if words == ["z"] and axis == 2:  # which goes before a depth or a height
        return 3
    essential = [word for word in words if word not in _POSITION_WORDS]
    if len(essential) != 1 or essential[0] not in _AXIS_NAMES[axis]:  # as in velocity_x
        return 0
    return 2 if len(words) == 1 else 1


def _words(text: str) -> list[str]:
    """The words in lower case. A capital after a small letter begins a word, as in PosX."""
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def _axes_mentioned(text: str) -> list[int]:
    return [axis for word in _words(text) for axis in range(3) if word in _AXIS_NAMES[axis]]


def _lines(text: str) -> Iterator[_TextLine]:
    """The lines that are not empty. A cell in quotes joins the lines that it spans."""
    numbered = enumerate(text.split("\n"), 1)
    for number, first in numbered:
        parts, is_open = [first], first.count('"') % 2 == 1 and bool(_OPEN_QUOTE.search(first))
        while is_open and (following := next(numbered, None)):
            parts.append(following[1])
            is_open = following[1].count('"') % 2 == 0
        if is_open:
            raise csv.Error(f"the quotation mark in line {number} is never closed")
        if first.strip():
            yield _TextLine(number, " ".join(parts))


def _with_numbered_names(lines: list[_TextLine]) -> list[_TextLine]:
    """Where no row begins with a number, "#1" is a seed's name and not a row that is left out."""
    if any(re.match(r'[\s"]*[-+.\d]', line.text) for line in lines):
        return lines
    return [_TextLine(line.line, re.sub(r"^#(?=\d)", "No", line.text)) for line in lines]


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    [cells] = csv.reader([line], delimiter=separator, skipinitialspace=separator != "\t")
    return [cell.strip() for cell in cells]


def _tidied(cell: str) -> str:
    if cell.isascii() and " " not in cell and "'" not in cell:
        return cell
    return _GROUPING_SPACE.sub("", cell).replace("\u2212", "-")


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_tidied(cell)))


def _is_comment(line: _TextLine) -> bool:
    return line.text.lstrip().startswith(_COMMENT) and not _ERROR_VALUE.match(line.text)


def _fit(lines: list[_TextLine], separator: str) -> tuple[bool, float]:
    """Whether ``separator`` gives a header and numbers, and how much of the table is numbers."""
    sample = [line for line in lines[: _SAMPLE * 10] if not _is_comment(line)]
    has_header, score = False, 0.0
    for line in sample[:_SAMPLE]:
        cells = list(filter(None, _cells(line.text, separator)))
        if (numbers := sum(map(_is_number, cells))) >= 2:
            score += numbers / len(cells)
        elif not score and separator != " ":  # any title has spaces
            has_header |= _names_axes(cells)
    return has_header and score > 0, score


def _names_axes(cells: list[str]) -> bool:
    return sum(any(_likeness(cell, axis) for cell in cells) for axis in range(3)) >= 2


def _split_table(lines: list[_TextLine], separator: str) -> tuple[list[_TextLine], list[_Row]]:
    """The lines above the first row of numbers, and the rows from there on."""
    above: list[_TextLine] = []
    rows: list[_Row] = []
    for line in lines:
        cells = [] if _is_comment(line) else _cells(line.text, separator)
        if rows or _is_data(cells, separator, above):
            if any(cells):
                rows.append(_Row(line.line, cells))
        elif any(cells) or _is_comment(line):
            above.append(line)
    while len(rows) > 1 and _is_note(rows[-1].cells, separator):
        rows.pop()
    return above, rows


def _is_data(cells: list[str], separator: str, above: list[_TextLine]) -> bool:
    """Whether a row begins the table. One with a slip does, lest it be taken for a title."""
    filled = list(filter(None, cells))
    if len(filled) < 2:
        return False
    last = _cells(above[-1].text, separator) if above else []
    if _names_axes(last) and len(last) == len(cells) and any(map(_is_number, filled)):
        return True
    numbers = sum(map(_is_number, filled))
    if separator == " ":  # a title such as "Seeds for 3 May 2024" has numbers too
        return numbers >= 2 and 2 * numbers > len(filled)
    return numbers >= 2 or _is_number(filled[0])


def _is_note(cells: list[str], separator: str) -> bool:
    """Whether a last row is a remark under the table, or its total."""
    filled = list(filter(None, cells))
    if filled[0].lower().rstrip(":") in _TOTALS:
        return True
    is_one_text = len(filled) == 1 or (separator == " " and len(set(filled)) == len(filled))
    return is_one_text and not any(cell[0] in "+-.0123456789" for cell in filled)


def _header(
    path: Path, above: list[_TextLine], separator: str, width: int
) -> tuple[_Row | None, dict[int, int]]:
    """The last line above the table that names two coordinates or three, and their columns."""
    for line in reversed(above[-2:]):  # a line of units may come after it
        text = line.text.lstrip("".join(_COMMENT) + " ") if _is_comment(line) else line.text
        for candidate in (separator, ",", " "):
            cells = _cells(text, candidate)
            if candidate == " ":
                cells = [cell for cell in cells if not _UNIT.fullmatch(cell)]
            is_sentence = candidate == " " or _is_comment(line)  # unless it fits the columns
            if _names_axes(cells) and (len(cells) == width or not is_sentence):
                named = columns_by_axis(cells, f"{path}, line {line.line}")
                if 0 in named or 0 not in _axes_mentioned(cells[0]):  # not "Buoys at x, y, z"
                    return _Row(line.line, cells), named
    return None, {}


def _unnamed_columns(
    path: Path, above: list[_TextLine], rows: list[_Row], separator: str
) -> list[int]:
    """The columns that hold numbers, which must be two or three."""
    columns = sorted(
        {column for row in rows for column, cell in enumerate(row.cells) if _is_number(cell)}
    )
    remedy = "Put a line such as x,y,z above the numbers, with a name for every column."
    if len(columns) not in (2, 3):
        widest = max(rows, key=lambda row: sum(map(_is_number, row.cells)))
        raise FileError(
            f"{path}, line {widest.line}: {len(columns)} columns have numbers, and no header says "
            f"which are the coordinates. {remedy}"
        )
    names = _cells(above[-1].text, separator) if above else []
    if len(names) == len(rows[0].cells) and sum(map(bool, names)) > 1:
        for axis, name in enumerate(names[column] for column in columns):
            is_other_axis = _axes_mentioned(name) not in ([], [axis])
            if is_other_axis or name.lower() in _NOT_COORDINATES:
                raise FileError(
                    f"{path}, line {above[-1].line}: the column '{name}' does not look like "
                    f"{'xyz'[axis]}. Name the coordinates x, y and z."
                )
    for line in above[-2:]:
        if (mentioned := _axes_mentioned(line.text)) != sorted(mentioned):
            raise FileError(
                f"{path}, line {line.line}: the columns may not be in the order x, y, z. {remedy}"
            )
    first, rest = rows[0].cells, [cell for row in rows[1:] for cell in row.cells]
    if first in (["0", "1"], ["0", "1", "2"]) and rest and all("." in cell for cell in rest):
        raise FileError(
            f"{path}, line {rows[0].line}: this could be a point, or the numbers of the columns "
            f"as pandas writes them. {remedy}"
        )
    return columns


def _values(path: Path, rows: list[_Row], separator: str) -> Floats:
    decimal = _decimal_mark(path, rows, separator)
    grouping = "," if decimal == "." else "."
    grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+(?:[{decimal}]\d*)?")
    values = []
    for row in rows:
        for cell in row.cells:
            text, value = _tidied(cell), math.nan
            if grouping in text and grouped.fullmatch(text):
                text = text.replace(grouping, "")
            if grouping not in text and text.count(decimal) < 2 and _NUMBER.fullmatch(text):
                value = float(text.replace(decimal, ".").lower().replace("d", "e"))
            if not math.isfinite(value):
                found = f"'{cell[:40]}' is not a number" if cell else "a coordinate is missing"
                if grouping in text and _NUMBER.fullmatch(text):
                    found += f" with the decimal mark '{decimal}', which the others have"
                raise FileError(f"{path}, line {row.line}: {found}. Correct or remove that line.")
            values.append(value)
    return np.reshape(values, (len(rows), -1))


def _decimal_mark(path: Path, rows: list[_Row], separator: str) -> str:
    """The decimal mark of the first number that leaves no doubt."""
    doubtful = None
    for row in rows:
        for text in map(_tidied, row.cells):
            marks = re.findall(r"[.,]", text) if _NUMBER.fullmatch(text) else []
            if _EITHER_MARK.fullmatch(text):
                if marks == [","]:
                    doubtful = doubtful or (row.line, text)
            elif len(marks) > 1 and len(set(marks)) == 1:  # only thousands are marked twice
                return "." if marks[0] == "," else ","
            elif marks:
                return str(marks[-1])
    if doubtful and separator != ";":  # spreadsheets use semicolons where the comma is taken
        raise FileError(
            f"{path}, line {doubtful[0]}: the comma in '{doubtful[1]}' could mark decimals or "
            "thousands. Write the numbers with a decimal point and no other mark."
        )
    return "," if doubtful else "."
