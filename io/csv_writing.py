"""Tables as CSV, such that a spreadsheet shows text as text and a program gets every digit."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from parablocks import perf
from parablocks.base.types import Array
from parablocks.comm import Group, InputError
from parablocks.io.replacing import replacing
from parablocks.io.targets import require_writable

Columns = list[tuple[str, Array]]

_ROWS_AT_ONCE = 2**14
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# What a spreadsheet would not leave as it is, even within quotes.
_NOT_TEXT = re.compile(
    r"[\t\r\n'].*"  # so that one apostrophe at the start is always ours
    r"|\s*[-=+@\uff0d\uff1d\uff0b\uff20].*"  # a formula
    rf"|(?=.*\d)([\W\de]|{_MONTH}|[ap]m)+"  # a number, an amount, a date or a time
    r"|\s*(true|false|#[a-z/0]+[!?]?)\s*",
    re.IGNORECASE | re.DOTALL,
)


@perf.phase("write")
def write_csv(group: Group, path: Path, table: Iterable[tuple[str, Array]]) -> None:
    """Write the rows of all ranks, in the order of the ranks. Rank 0 gathers them. Collective.

    The ``table`` is the name and the values of each column.
    """
    require_writable(path)
    with replacing(group) as pending:
        if not (gathered := group.gather(list(single_columns(table)))):
            return
        parts = [part for part in gathered if part and len(part[0][1])] or [max(gathered, key=len)]
        names = [name for name, _ in parts[0]]
        if any([name for name, _ in part] != names for part in parts):
            raise InputError(f"{path} cannot hold this table: its pieces have different columns.")
        texts = (v.tolist() for part in parts for _, v in part if v.dtype.kind == "U")
        is_ascii = all("".join(each).isascii() for each in (names, *texts))
        with pending.open(path) as file:
            # Excel takes a file for UTF-8 only after this mark, which many programs stumble over.
            file.write(b"" if is_ascii else b"\xef\xbb\xbf")
            file.write(_line_of(list(map(as_text, names))))
            for part in parts:
                file.writelines(map(_line_of, _rows_of([values for _, values in part])))


def as_text(text: str) -> str:
    """``text`` as a field. It gets an apostrophe if it would pass for a formula or a number."""
    if _NOT_TEXT.fullmatch(text):
        text = f"'{text}"
    if re.fullmatch(r"[\w:]+", text):
        return text
    return '"' + text.replace('"', '""') + '"'


def single_columns(table: Iterable[tuple[str, Array]]) -> Iterator[tuple[str, Array]]:
    """A vector has a column for each component, named as ParaView names them."""
    for name, values in table:
        if values.ndim == 1:
            yield name, values
        else:
            yield from ((f"{name}:{n}", column) for n, column in enumerate(np.transpose(values)))


def _rows_of(columns: list[Array]) -> Iterator[tuple[str, ...]]:
    """A float has the fewest digits that give it back exactly, when it is read as a double."""
    for first in range(0, len(columns[0]) if columns else 0, _ROWS_AT_ONCE):
        fields = []
        for values in columns:
            spell = as_text if values.dtype.kind == "U" else repr
            fields.append(map(spell, values[first : first + _ROWS_AT_ONCE].tolist()))
        yield from zip(*fields, strict=True)


def _line_of(fields: list[str] | tuple[str, ...]) -> bytes:
    return ",".join(fields).encode(errors="replace") + b"\r\n"
