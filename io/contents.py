"""What one file of a volume holds, in the same terms for every format."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from parablocks.base.types import Array, DType
from parablocks.comm import Group, InputError
from parablocks.comm.box import Index
from parablocks.comm.memory import require_memory
from parablocks.datamodel.axis_order import in_grid_order
from parablocks.datamodel.components import NamedVector, vectors_among
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.units import ComponentUnits, DataUnits, label_of
from parablocks.io.conversion import MaskAndScale
from parablocks.io.stored import Ranges, Stored
from parablocks.io.two_phase import ReadRequest

if TYPE_CHECKING:
    from parablocks.io.formats.entries import Header

_ORDER = "zyxc"  # of the axes of what is read
_BYTES_PER_STEP = 600  # of the Python objects that list it


@dataclass(frozen=True)
class ReadOptions:
    """What a file may not say about itself. Triples are in x, y, z order.

    Attributes:
        dimensions, dtype, components: The size and the type of a bare raw file.
        header_bytes: The bytes before its values. Without it, the file must hold nothing else.
        origin, spacing, name: These stand in where a format has none.
        axes: An array's axes, slowest first, in the letters of "tezyxc".
        grid: Which grid of an HDF5 or netCDF file is read.
        vector: Variables to join as the array "vector".
        join_vectors: Whether variables that are named like components are joined too.
        ignore_times: Whether the steps count from 0, whatever times the files state.
        member: Which member of an ensemble is read, from 0.
        missing_values: Values that become NaN.
        exact_integers: Whether 64-bit integers with missing values stay so if a float would round.
        grid_file: A netCDF file with the coordinates, masks and depths that the others lack.
        index_space: Whether a model's output is read as it is stored, and not at its true places.
        vector_frame: Whether a model's vectors point along its "grid", or "east" and north.
        in_memory: The header of a dataset that is no file, by the name that stands for it.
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
    grid_file: str = ""
    index_space: bool = False
    vector_frame: Literal["", "grid", "east"] = ""
    in_memory: Mapping[Path, Header] = field(default_factory=dict)


class StoredOrder(NamedTuple):
    """How an array lies in its file.

    Attributes:
        axes: The letters of its axes, as for a ``Column``.
        dimensions: Their names, if the format has such. One that is not known is empty.
        descending: The letters of those that run against the grid.
    """

    axes: str
    dimensions: tuple[str, ...] = ()
    descending: str = ""


@dataclass(frozen=True)
class Column:
    """A stored array, with a letter of "tzyxc" for each axis, or "-" for one of length 1.

    Along each axis with the letter "e" one index is read: the next of ``picks``. Along that with
    the letter "c" it has only some ``components``, if those are given.
    """

    stored: Stored
    axes: str
    picks: tuple[int, ...] = ()
    components: range | None = None

    def size(self, letter: str) -> int:
        if letter == "c" and self.components:
            return len(self.components)
        return self.stored.shape[self.axes.index(letter)] if letter in self.axes else 1

    @property
    def dimensions(self) -> Index:
        return tuple(map(self.size, "xyz"))

    def at_step(self, step: int) -> Column:
        """This column at one time step, without an axis of time."""
        if "t" not in self.axes:
            return self
        before = self.axes[: self.axes.index("t")].count("e")
        picks = (*self.picks[:before], step, *self.picks[before:])
        return replace(self, axes=self.axes.replace("t", "e"), picks=picks)

    def request(self, window: Ranges, step: int, out: Array) -> ReadRequest:
        """The request for ``out``, of axes z, y, x and components. ``window`` may descend."""
        wanted = dict(zip(_ORDER, (*window, self.components or range(out.shape[3])), strict=True))
        out = np.flip(out, tuple(axis for axis, r in enumerate(window) if r.step < 0))
        present = [_ORDER.index(letter) for letter in self.axes if letter in _ORDER]
        out = np.moveaxis(out, present, range(len(present)))
        out = out[tuple(slice(None) if axis < len(present) else 0 for axis in range(4))]
        out = out[tuple(slice(None) if letter in _ORDER else None for letter in self.axes)]
        wanted |= {"t": range(step, step + 1), "-": range(1)}
        picked = (range(pick, pick + 1) for pick in self.picks)
        where = (next(picked) if letter == "e" else wanted[letter] for letter in self.axes)
        return ReadRequest(self.stored, tuple(r[::-1] if r.step < 0 else r for r in where), out)

    def at_hand(self, window: Ranges, step: int) -> Array | None:
        """What ``Stored.at_hand`` gives for ``window``, along z, y, x and any components."""
        nowhere = np.broadcast_to(False, (*map(len, window), self.size("c")))
        values = self.stored.at_hand(self.request(window, step, nowhere).where)
        if values is None:
            return None
        descending = tuple(axis for axis, indices in enumerate(window) if indices.step < 0)
        return np.flip(in_grid_order(values, self.axes), descending)


@dataclass(frozen=True)
class Variable:
    """The components of ``columns`` side by side, and then ``zeros`` components that are 0.

    Missing values are NaN, except among 64-bit integers that a float would round. Those stay as
    they are stored, and ``missing.is_missing(values)`` tells which they are.
    """

    columns: tuple[Column, ...]
    zeros: int = 0
    missing: MaskAndScale | None = None
    units: ComponentUnits = ComponentUnits()
    standard_name: str = ""
    is_derived: bool = False  # whether it is made of other variables
    dimensions: tuple[str, ...] = ()  # the names of its first column's axes, if they have any

    @property
    def components(self) -> int:
        return sum(column.size("c") for column in self.columns) + self.zeros

    @property
    def dtype(self) -> DType:
        return np.result_type(*(column.stored.dtype for column in self.columns))

    def requests(self, window: Ranges, step: int, out: Array) -> Iterator[ReadRequest]:
        first = 0
        for column in self.columns:
            yield column.request(window, step, out[..., first : first + column.size("c")])
            first += column.size("c")
        out[..., first:] = 0


@dataclass(frozen=True)
class Contents:
    """What a file's header says about its grid, its variables and its time steps."""

    format: str
    grid: Grid  # where the samples lie
    variables: Mapping[str, Variable]
    steps: int = 1
    times: tuple[float, ...] | None = None  # one for each step, if the file states them
    units: DataUnits = DataUnits()
    descending: str = ""  # the letters of the axes that are stored against the order of the grid
    grids: tuple[str, ...] = ()  # the labels of all the file's grids, this one first
    warnings: list[str] = field(default_factory=list)
    on_cells: bool = False  # whether the samples are the centres of cells
    group: str = "/"  # the one in the file that has the grid
    chosen: str = ""  # a variable on the grid, if the user has chosen that
    model: str = ""  # the name of the ocean or weather model that has written it
    order: StoredOrder | None = None  # that of all variables, if their columns do not show it

    # The variables that are read along with a vector: for each, that and its first two components.
    companions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def first_column(self) -> Column:
        return next(iter(self.variables.values())).columns[0]


def require_room_for_steps(path: Path, count: int) -> None:
    """Each time step is listed in memory, and a small compressed file can claim any number."""
    what = f"Listing the {count:,} time steps of {path}"
    require_memory(Group(), _BYTES_PER_STEP * count, what, "Check the sizes that it states.")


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


def with_vectors(
    variables: Mapping[str, Variable], chosen: Sequence[str], by_name: bool
) -> dict[str, Variable]:
    """``variables``, a vector of those ``chosen``, and with ``by_name`` those that names show."""
    scalars = [name for name, variable in variables.items() if variable.components == 1]
    vectors = []
    if chosen:
        require_components(chosen, scalars)
        vectors.append(NamedVector("vector", list(chosen)))
    if by_name:
        vectors += vectors_among(scalars, {name: variables[name].standard_name for name in scalars})
    extended = dict(variables)
    for name, components in vectors:
        while name in extended:
            name += "_vector"
        parts = [variables[component] for component in components]
        units = ComponentUnits(label_of([part.units for part in parts]))
        columns = tuple(part.columns[0] for part in parts)
        vector = Variable(columns, zeros=3 - len(columns), units=units, is_derived=True)
        extended[name] = replace(vector, dimensions=parts[0].dimensions)
    return extended


def require_components(chosen: Sequence[str], scalars: Sequence[str]) -> None:
    if len(chosen) not in (2, 3) or not set(chosen) <= set(scalars):
        raise InputError(
            f"A vector needs 2 or 3 of the scalars {', '.join(map(repr, scalars))}, "
            f"not {', '.join(map(repr, chosen))}."
        )
