"""Tables from CSV files such as ``csv_writing`` writes, with a line of names and then the rows."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from parablocks.base.files import FileError, blaming, size_of
from parablocks.base.types import Array


def read_csv(path: Path) -> dict[str, Array]:
    """The columns by name. Those named "v:0", "v:1" and so on become the one column "v"."""
    size_of(path)
    with (
        blaming(path),
        blaming(path, "read as UTF-8", UnicodeError),
        blaming(path, "read as a table", csv.Error),
        path.open(encoding="utf-8-sig", newline="") as file,
    ):
        names, *rows = [*filter(None, csv.reader(file, strict=True))] or [[]]
    if odd := next((n for n, row in enumerate(rows, 1) if len(row) != len(names)), 0):
        raise FileError(
            f"Row {odd} of {path} does not have a field for each of its {len(names)} names."
        )
    if len(set(names)) < len(names):
        raise FileError(f"{path} must begin with a line of names that differ, and has {names}.")
    fields = list(zip(*rows, strict=True)) or [()] * len(names)
    return _with_vectors(dict(zip(map(_as_text, names), map(_column_of, fields), strict=True)))


def _column_of(fields: Sequence[str]) -> Array:
    """Whole numbers, floats, switches or text: the first that all ``fields`` are."""
    for dtype in (np.int64, np.uint64) if fields else ():
        with suppress(ValueError, OverflowError):
            return np.array(list(map(int, fields)), dtype)
    if any(fields) or not fields:
        with suppress(ValueError):
            return np.array([float(field or "nan") for field in fields])
    if set(fields) <= {"True", "False"}:
        return np.array([field == "True" for field in fields])
    return np.array(list(map(_as_text, fields)))


def _as_text(field: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking text for a number."""
    return field.removeprefix("'")


def _with_vectors(columns: dict[str, Array]) -> dict[str, Array]:
    found: dict[str, Array] = {}
    while columns:
        name, parts = next(iter(columns)), list[Array]()
        if (first := re.fullmatch("(.+):0", name)) and first[1] not in columns | found:
            name = first[1]
            while (part := f"{name}:{len(parts)}") in columns:
                parts.append(columns.pop(part))
        found[name] = np.column_stack(parts) if parts else columns.pop(name)
    return found
