"""Tables and geometry as the functions return them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from parablocks.api.given_arrays import is_xarray
from parablocks.api.needing_vtk import needing_vtk
from parablocks.api.point_data import is_table
from parablocks.base.text import counted
from parablocks.base.types import Array
from parablocks.datamodel import dates
from parablocks.datamodel.units import DataUnits
from parablocks.io.csv_writing import single_columns
from parablocks.operations.geometry import Columns, Content, Geometry, TableData

_SHOWN_VALUES = 6  # of each column


class ResultTable(dict[str, Array]):
    """Columns by name. ``pandas.DataFrame(table)`` takes it as it is.

    A column of vectors is held as one for each component, as in ParaView's CSV files:
    ``"Centroid:0"`` and so on. ``table["Centroid"]`` gives them together.

    Attributes:
        columns: The columns by name, with the vectors whole.
        units: The units of the positions and of the times.
    """

    def __init__(self, columns: Columns, units: DataUnits = DataUnits()) -> None:
        super().__init__(single_columns(columns.items()))
        self.columns, self.units = columns, units

    @property
    def rows(self) -> int:
        """The number of rows. ``len`` counts the columns, as it does the keys of any dictionary."""
        return len(next(iter(self.columns.values()), ()))

    def to_pandas(self) -> Any:
        """The table as a ``pandas.DataFrame``."""
        import pandas

        return pandas.DataFrame(self)

    def __reduce__(self) -> tuple[type[ResultTable], tuple[Columns, DataUnits]]:
        return ResultTable, (self.columns, self.units)

    def __missing__(self, name: str) -> Array:
        if name not in self.columns:
            raise KeyError(f"There is no column {name!r}, only {', '.join(self.columns)}.")
        return self.columns[name]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self.columns

    def __repr__(self) -> str:
        with np.printoptions(threshold=_SHOWN_VALUES, precision=4, linewidth=200):
            lines = [f"{name}: {values}" for name, values in self.items()]
        return "\n  ".join([f"A table of {counted(self.rows, 'rows')}", *lines])


@dataclass(repr=False, eq=False)
class ResultGeometry(Geometry):
    """Points, with the vertices, lines, polygons or cells that join them.

    ``geometry["name"]`` is the array of that name on the points, or else on the cells.
    ``len(geometry)`` is the number of cells.

    Attributes:
        points: A row of x, y and z for each point.
        offsets: Where each cell begins in the list of all cells' points, and last where that list
            ends.
        connectivity: That list, as the numbers of the points. It is ``None`` if the cells simply
            take all points in their order, so that line ``n`` is
            ``points[offsets[n]:offsets[n + 1]]``.
        point_data: The arrays with a row for each point, by name.
        cell_data: The arrays with a row for each line or cell, by name.
    """

    @classmethod
    def of(cls, geometry: Geometry) -> ResultGeometry:
        return cls(**vars(geometry))

    def split(self) -> list[Array]:
        """The points of each line or cell."""
        points = self.points if self.connectivity is None else self.points[self.connectivity]
        return np.split(points, self.offsets[1:-1]) if len(self) else []

    def to_table(self) -> ResultTable:
        """A table with a row for each point of vertices or lines, or else a row for each cell."""
        return table_of(self)

    def to_pandas(self) -> Any:
        """The rows of ``to_table`` as a ``pandas.DataFrame``."""
        return self.to_table().to_pandas()

    def to_vtk(self) -> Any:
        """A copy as VTK's polydata or unstructured grid. ``pyvista.wrap`` takes it."""
        with needing_vtk("to_vtk needs VTK."):
            from parablocks.bridge.contents import as_vtk

        return as_vtk(self)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, name: str) -> Array:
        if name not in (arrays := self.cell_data | self.point_data):
            raise KeyError(f"There is no array {name!r}, only {', '.join(arrays)}.")
        return arrays[name]

    def __repr__(self) -> str:
        lines = [counted(len(self), self.kind)]
        if self.kind != "vertices":
            lines[0] += f" with {len(self.points):,} points"
        for name, arrays in (("point_data", self.point_data), ("cell_data", self.cell_data)):
            if arrays:
                lines.append(f".{name}: {', '.join(arrays)}")
        return "\n  ".join(lines)


def table_of(content: Content, time_column: str = "") -> ResultTable:
    """``content`` as a table. If its ``time_column`` stands for dates, "Date" has those."""
    columns = dict(content.columns if isinstance(content, TableData) else _columns_of(content))
    times = columns.get("ReleaseTime", columns.get(time_column))
    found = dates.dates_at(times, content.units) if time_column and times is not None else None
    if found is not None:
        columns["Date"] = found
    return ResultTable(columns, content.units)


def columns_in(data: Any) -> Columns | None:
    """The columns of a table, with dates and other objects as text; ``None`` if it is no table."""
    if isinstance(data, ResultTable):
        data = data.columns
    names = getattr(getattr(data, "dtype", None), "names", None)  # of a structured array
    if not (names or is_table(data)) or is_xarray(data):
        return None
    columns = {str(name): _storable(np.asanyarray(data[name])) for name in names or data}
    lengths = {len(each) if each.ndim in (1, 2) else None for each in columns.values()}
    return columns if len(lengths) == 1 and None not in lengths else None


def _storable(column: Array) -> Array:
    if column.dtype.kind not in "biuf":
        texts = [each.isoformat() if hasattr(each, "isoformat") else each for each in column.flat]
        return np.array(texts).astype(str).reshape(column.shape)
    if np.ma.is_masked(column):
        return np.asarray(np.ma.filled(column.astype(float), np.nan))
    return np.asarray(column)


def _columns_of(geometry: Geometry) -> Columns:
    if geometry.kind not in ("vertices", "lines"):
        return geometry.cell_data
    order = slice(None) if geometry.connectivity is None else geometry.connectivity
    counts = np.diff(geometry.offsets)
    columns = {name: values.repeat(counts, axis=0) for name, values in geometry.cell_data.items()}
    columns |= dict(zip("xyz", geometry.points[order].T, strict=True))
    for name, values in geometry.point_data.items():
        columns[f"{name} (array)" if name in tuple("xyz") else name] = values[order]
    return columns
