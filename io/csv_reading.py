"""CSV tables with a line of names and then the rows, as we and spreadsheets save them."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from parablocks.base.files import FileError, blaming, size_of
from parablocks.base.types import Array

_SEPARATORS = ",", ";", "\t"  # the one that the line of names has most often counts


def read_csv(path: Path) -> dict[str, Array]:
    """The columns by name. Those named "v:0", "v:1" and so on become the one column "v"."""
    size_of(path)
    with (
        blaming(path),
        blaming(path, "read as UTF-8", UnicodeError),
        blaming(path, "read as a table", csv.Error),
        path.open(encoding="utf-8-sig", newline="") as file,
    ):
        separator = max(_SEPARATORS, key=re.sub('"[^"]*"', "", file.readline()).count)
        file.seek(0)
        lines = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
        names, *rows = [*filter(None, lines)] or [[]]
    names = [name.strip() for name in names]
    if len(names) > 1:  # a spreadsheet may save rows that have no values
        rows = [row for row in rows if any(row)]
    if odd := next((n for n, row in enumerate(rows, 1) if len(row) != len(names)), 0):
        raise FileError(
            f"Row {odd} of {path} does not have a field for each of its {len(names)} names."
        )
    if len(set(names)) < len(names):
        raise FileError(f"{path} must begin with a line of names that differ, and has {names}.")
    fields = list(zip(*rows, strict=True)) or [()] * len(names)
    decimal = "," if separator == ";" else "."  # semicolons are used where the comma is taken
    named = ((name, own) for name, own in zip(names, fields, strict=True) if name or any(own))
    return _with_vectors({_as_text(name): _column_of(own, decimal) for name, own in named})


def _column_of(fields: Sequence[str], decimal: str) -> Array:
    """Whole numbers, floats, switches or text: the first that all ``fields`` are."""
    for dtype in (np.int64, np.uint64) if fields else ():
        with suppress(ValueError, OverflowError):
            return np.array(list(map(int, fields)), dtype)
    if any(fields) or not fields:
        with suppress(ValueError):
            return np.array([float(field.replace(decimal, ".") or "nan") for field in fields])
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
