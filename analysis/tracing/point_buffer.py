"""Where traced points wait until they are joined: in pages, each a stretch of one line."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from parablocks.base.types import Array, DType, Flags, Indices
from parablocks.worklets.compact import copy_runs

# Columns are the arrays along the lines. These are not named, so no array's name can clash.
POINTS, TIMES, VORTICITY = range(3)
Key = int | str
Columns = Mapping[Key, DType]  # a vector's type has its shape
Arrays = dict[Key, Array]


class Pages(NamedTuple):
    """Stretches of lines, which lie in some rows of ``columns``.

    Attributes:
        keys, firsts: For each page, its line's key, and the number in that line of its first point.
        rows, counts: Its first row, and its length.
    """

    keys: Indices
    firsts: Indices
    rows: Indices
    counts: Indices
    columns: Arrays

    def only(self, chosen: Flags) -> Pages:
        """A copy of the ``chosen`` pages, without rows to spare."""
        keys, firsts, rows, counts = (numbers[chosen] for numbers in self[:4])
        places, total = np.cumsum(counts) - counts, counts.sum()
        out = {key: np.empty((total, *c.shape[1:]), c.dtype) for key, c in self.columns.items()}
        for key, column in self.columns.items():
            copy_runs(column, rows, out[key], places, counts)
        return Pages(keys, firsts, places, counts, out)


class PointBuffer:
    """Room for ``rows`` points."""

    def __init__(self, columns: Columns, rows: int) -> None:
        self.columns = {key: np.empty(rows, dtype) for key, dtype in columns.items()}
        self.rows, self.rows_used, self._pages_used = rows, 0, 0
        self._table = np.empty((4, rows), np.int64)

    @property
    def pages(self) -> Pages:
        keys, firsts, rows, counts = self._table[:, : self._pages_used]
        return Pages(keys, firsts, rows, counts, self.columns)

    def clear(self) -> None:
        """Forget the points, so that their rows are used again."""
        self.rows_used = self._pages_used = 0

    def enter(self, pages: Indices, size: int) -> int:
        """The next rows hold the kernel's ``pages``, of ``size`` each. Returns their points."""
        keys, firsts, rows, counts = self._table[:, self._pages_used :][:, : len(pages)]
        keys[:], firsts[:], counts[:] = pages.T
        rows[:] = np.arange(self.rows_used, self.rows_used + len(pages) * size, size)
        self._pages_used += len(pages)
        self.rows_used += len(pages) * size
        return int(counts.sum())
