"""What the engine needs of a vector field, whether it lies on a grid or on a mesh.

A *flow* is the field at one time. Its *space* is what stays the same from step to step: a lattice
of indices by which particles are addressed, cut into the *regions* of the blocks.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.grid import Floats
from parablocks.comm import Box, Group, InputError, Layout

Values = dict[str, NDArray[Any]]
Types = dict[str, np.dtype[Any]]  # a vector's type has its shape

BLANKED = "\0blanked"  # among a region's values, if any cell is

FRAME = np.dtype(
    [
        ("origin", float, 3),
        ("to_grid", float, (3, 3)),  # from a position to the units of the ticks
        ("edges", float, 3),  # of a cell of a uniform grid; 0 along a flat axis
        ("low", float, 3),
        ("high", float, 3),
        ("slack", float, 3),  # how far outside still counts as on the boundary
        ("period", float, 3),  # 0 where the axis does not wrap
        ("last_cell", float, 3),
        ("first_owned", float, 3),  # the block's cells
        ("last_owned", float, 3),
        ("first_held", float, 3),  # the index of the array's first point
        ("cell_strides", float, 3),  # of the array, in elements
        ("corner_strides", np.int64, 3),  # to a cell's other corners; 0 where there is none
        ("start", np.int64),
        ("is_uniform", bool),
        ("is_turned", bool),  # its axes are not those of space
    ],
    align=True,
)


class Terrain(NamedTuple):
    """For the kernel. ``later`` is laid out as ``values``. It and ``blanked`` may be empty."""

    frame: Any
    ticks: Floats
    values: NDArray[np.floating[Any]]
    later: NDArray[np.floating[Any]]
    blanked: NDArray[np.uint8]
    mesh: Any


class Selection(NamedTuple):
    """How a part's values are cut from those of the whole: by an index for each kind of array."""

    points: Any
    cells: Any = None
    on_cells: frozenset[str] = frozenset()

    def of(self, values: Mapping[str, NDArray[Any]]) -> Values:
        return {n: a[self.cells if n in self.on_cells else self.points] for n, a in values.items()}


class Region(ABC):
    """The cells that a block needs to take any sample whose index is in ``core``."""

    core: Box

    @abstractmethod
    def terrain(self, values: Values, later: Values | None) -> Terrain: ...

    @abstractmethod
    def part(self, core: Box) -> tuple[Region, Selection]:
        """The region for a smaller ``core``."""

    @abstractmethod
    def sampled(self, name: str, array: NDArray[Any], places: Floats) -> NDArray[Any]:
        """The array at ``places`` that the kernel recorded. Text is that of the nearest point."""

    @abstractmethod
    def samples_as_given(self, velocities: NDArray[Any]) -> bool:
        """Whether the kernel's samples are the array's own values, interpolated."""

    @property
    def size(self) -> int:
        """The bytes whose sending would take as long as settling on another rank, values aside."""
        return 0


class Space(ABC):
    """``spacing`` is the length of an average cell's shortest edge."""

    layout: Layout
    regions: dict[int, Region]
    spacing: float

    @abstractmethod
    def values_of(self, flow: Flow) -> dict[int, Values]:
        """Each region's arrays, from this space's own flow or one at another time. Collective."""

    @abstractmethod
    def cells_near(self, points: Floats) -> NDArray[np.int64]:
        """The index of each point in x, y, z order, or one near it."""

    @abstractmethod
    def position_type(self) -> np.dtype[Any]:
        """float32, unless that would blur the cells."""


class Flow(ABC):
    """A vector field at one time, with the other arrays that are sampled along lines."""

    group: Group
    vectors: str
    types: Types
    bounds: Floats  # the lowest and the highest x, y and z

    @abstractmethod
    def space(self) -> Space:
        """Collective."""

    @abstractmethod
    def velocities(self) -> Iterable[NDArray[Any]]:
        """Those on this rank."""

    def fastest(self) -> float:
        """The largest finite component of any velocity. Collective."""
        largest = 0.0
        for values in filter(np.size, self.velocities()):
            ends = float(np.fmin.reduce(values, None)), float(np.fmax.reduce(values, None))
            if not np.isfinite(ends).all():
                ends = 0, float(np.abs(values[np.isfinite(values)]).max(initial=0))
            largest = max(largest, -ends[0], ends[1])
        return self.group.allreduce(largest, max)


def require_traceable(types: Types, vectors: str) -> None:
    if types[vectors].shape not in ((2,), (3,)) or types[vectors].base.kind not in "iuf":
        raise InputError(f"'{vectors}' needs 2 or 3 numbers at each point, not {types[vectors]}.")
    if objects := [name for name, dtype in types.items() if dtype.hasobject]:
        raise InputError(f"'{objects[0]}' holds Python objects. Give text a NumPy string type.")


def conformed(values: Mapping[str, NDArray[Any]], types: Types, blanked: str | None) -> Values:
    """The arrays of ``types`` in those types, and the array ``blanked`` as ``BLANKED``."""
    found = {} if blanked is None else {BLANKED: values[blanked]}
    for name, dtype in types.items():
        array = values.get(name)
        if array is None or array.shape[array.ndim - len(dtype.shape) :] != dtype.shape:
            raise InputError(
                f"The array '{name}' of the first time step is missing or has other components. "
                "Leave it out with 'Pass Arrays'."
            )
        if dtype.base.kind in "biu" and not np.can_cast(array.dtype, dtype.base):
            raise InputError(
                f"The array '{name}' is {array.dtype}, which its type in the first time step, "
                f"{dtype.base}, cannot hold. Give it one type, such as with the Calculator."
            )
        found[name] = array.astype(dtype.base, copy=False)
    return found


def blanked_cells(values: Values, later: Values | None) -> NDArray[np.bool_] | None:
    """Those that are blanked at either time."""
    marks = [level[BLANKED] != 0 for level in (values, later or {}) if BLANKED in level]
    return np.asarray(marks[0] | marks[-1]) if marks else None


def changed(what: str) -> InputError:
    return InputError(
        f"The grid changes between time steps: {what}. Put all steps on one grid, such as with "
        "'Resample To Image' and fixed bounds."
    )
