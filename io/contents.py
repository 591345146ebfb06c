"""What one file of a volume holds, in the same terms for every format."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import DTypeLike

from parablocks.base.types import Array, DType
from parablocks.comm import InputError
from parablocks.comm.box import Index
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.units import ComponentUnits, DataUnits
from parablocks.io.coding import Coding
from parablocks.io.stored import Ranges, Stored
from parablocks.io.two_phase import Request

_ORDER = "zyxc"  # of the axes of what is read


@dataclass(frozen=True)
class ReadOptions:
    """What a file may not say about itself. Triples are in x, y, z order.

    ``dimensions``, ``dtype``, ``components`` and ``header_bytes`` describe a bare raw file, which
    without ``header_bytes`` must be the size of its values. ``origin``, ``spacing`` and ``name``
    stand in where a format has none. ``axes`` names those of an array, slowest first, with the
    letters of "tezyxc". ``grid`` chooses among the grids of an HDF5 or netCDF file, and ``member``
    among the members of an ensemble, from 0. ``vector`` names variables to join as the array
    "vector", and ``join_vectors`` joins those named like components. With ``ignore_times`` the
    steps count from 0, whatever times the files state. ``missing_values`` become NaN. Without
    ``exact_integers``, 64-bit integers beside missing values become floats even if that rounds.
    """

    dimensions: tuple[int, ...] | None = None
    dtype: DTypeLike = "<f4"
    components: int = 1
    header_bytes: int | None = None
    origin: tuple[float, ...] = (0.0, 0.0, 0.0)
    spacing: tuple[float, ...] = (1.0, 1.0, 1.0)
    name: str = ""
    axes: str = ""
    grid: str = ""
    vector: tuple[str, ...] = ()
    join_vectors: bool = True
    ignore_times: bool = False
    member: int | None = None
    missing_values: Sequence[float] = ()
    exact_integers: bool = True


@dataclass(frozen=True)
class Column:
    """A stored array, with a letter of "tzyxc" for each axis, or "-" for one of length 1.

    Along each axis with the letter "e" one index is read: the next of ``picks``.
    """

    stored: Stored
    axes: str
    picks: tuple[int, ...] = ()

    def size(self, letter: str) -> int:
        return self.stored.shape[self.axes.index(letter)] if letter in self.axes else 1

    @property
    def dimensions(self) -> Index:
        return tuple(map(self.size, "xyz"))

    def at_step(self, step: int) -> Column:
        """The same without an axis of time: it holds that one step."""
        if "t" not in self.axes:
            return self
        before = self.axes[: self.axes.index("t")].count("e")
        picks = (*self.picks[:before], step, *self.picks[before:])
        return Column(self.stored, self.axes.replace("t", "e"), picks)

    def request(self, window: Ranges, step: int, out: Array) -> Request:
        """For ``out``, whose axes are z, y, x and components. Ranges of ``window`` may descend."""
        wanted = dict(zip(_ORDER, (*window, range(out.shape[3])), strict=True))
        out = np.flip(out, tuple(axis for axis, r in enumerate(window) if r.step < 0))
        present = [_ORDER.index(letter) for letter in self.axes if letter in _ORDER]
        out = np.moveaxis(out, present, range(len(present)))
        out = out[tuple(slice(None) if axis < len(present) else 0 for axis in range(4))]
        out = out[tuple(slice(None) if letter in _ORDER else None for letter in self.axes)]
        wanted |= {"t": range(step, step + 1), "-": range(1)}
        picked = (range(pick, pick + 1) for pick in self.picks)
        where = (next(picked) if letter == "e" else wanted[letter] for letter in self.axes)
        return Request(self.stored, tuple(r[::-1] if r.step < 0 else r for r in where), out)


@dataclass(frozen=True)
class Variable:
    """The components of ``columns`` side by side, and then ``zeros`` more.

    Missing values are NaN, except among 64-bit integers that a float would round. Those stay as
    they are stored, and ``missing.is_missing(values)`` tells which they are.
    """

    columns: tuple[Column, ...]
    zeros: int = 0
    missing: Coding | None = None
    units: ComponentUnits = ComponentUnits()
    standard_name: str = ""

    @property
    def components(self) -> int:
        return sum(column.size("c") for column in self.columns) + self.zeros

    @property
    def dtype(self) -> DType:
        return np.result_type(*(column.stored.dtype for column in self.columns))

    def requests(self, window: Ranges, step: int, out: Array) -> Iterator[Request]:
        first = 0
        for column in self.columns:
            yield column.request(window, step, out[..., first : first + column.size("c")])
            first += column.size("c")
        out[..., first:] = 0


@dataclass(frozen=True)
class Contents:
    """What a file's header says about its grid, its variables and its time steps.

    Attributes:
        grid: Where the samples lie. With ``on_cells`` they are the centres of cells.
        times: One for each of the ``steps``, or ``None`` if the file states none.
        descending: The letters of the axes that are stored against the order of ``grid``.
        grids: The labels of all the file's grids, this one first.
    """

    format: str
    grid: Grid
    variables: Mapping[str, Variable]
    steps: int = 1
    times: tuple[float, ...] | None = None
    units: DataUnits = DataUnits()
    descending: str = ""
    grids: tuple[str, ...] = ()
    warnings: list[str] = field(default_factory=list)
    on_cells: bool = False

    @property
    def first_column(self) -> Column:
        return next(iter(self.variables.values())).columns[0]


def sole_variable(
    name: str, column: Column, member: int | None, units: str = ""
) -> dict[str, Variable]:
    """The variables of a file that has one array, of which ``member`` is read."""
    sizes = {"e": column.size("e")} if "e" in column.axes else {}
    column = replace(column, picks=picks_of(member or 0, sizes))
    return {name: Variable((column,), units=ComponentUnits(units))}


def picks_of(member: int, sizes: Mapping[str, int]) -> tuple[int, ...]:
    """The index along each of the named axes that are neither space nor time, the last fastest."""
    count = math.prod(sizes.values())
    if not sizes and member:
        raise InputError(f"Member is {member}, but the grid has no axis of members.")
    if not 0 <= member < count:
        along = ", ".join(map(repr, sizes))
        raise InputError(f"Member is {member}, but the members along {along} are 0 to {count - 1}.")
    return tuple(map(int, np.unravel_index(member, tuple(sizes.values())))) if sizes else ()


def axes_of(shape: Index, chosen: str = "") -> str | None:
    """The letters for an array that names no axes: those ``chosen``, or the likeliest.

    ``None`` if there are none that fit.
    """
    if chosen := "".join(chosen.lower().replace(",", " ").split()):
        if len(set(chosen)) < len(chosen) or not set(chosen) <= set("tezyxc"):
            raise InputError(f"Axes is '{chosen}' and must be distinct letters of 'tezyxc'.")
        return chosen if len(chosen) == len(shape) and set(chosen) & set("zyx") else None
    if len(shape) <= 3:
        return "zyx"[3 - len(shape) :] or None
    has_components = shape[-1] <= 4 or (shape[-1] in (6, 9) and shape[-1] < min(shape[-4:-1]))
    letters = "tzyxc"[-len(shape) :] if has_components else "tzyx"
    spare = len(shape) - len(letters)
    if spare == 1 and not has_components and shape[0] > 1:
        return "tczyx" if shape[1] <= 9 else None
    return "-" * spare + letters if set(shape[:spare]) <= {1} else None


def doubts(name: str, column: Column) -> list[str]:
    """A warning if guessed axes could as well be components that are stored one after another."""
    if column.axes == "tzyx" and column.size("t") in (2, 3):
        return [
            f"The first axis of {name}, of length {column.size('t')}, is read as time. If it is "
            "the components, set Axes to czyx; to keep it, to tzyx."
        ]
    return []
