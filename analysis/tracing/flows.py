"""What the engine needs of a vector field, whether it lies on a grid or on a mesh.

A *flow* is the field at one time. Its *space* is what stays the same from step to step: a lattice
of indices by which particles are addressed, cut into the *regions* of the blocks.
"""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.tracing.metric import PLAIN, Metric
from parablocks.base.types import Array, DType, Flags, Floats, Indices
from parablocks.comm import Box, Group, InputError, Layout

F = TypeVar("F", bound="Flow")

Values = dict[str, Array]
Types = dict[str, DType]  # a vector's type has its shape

BLANKED = "\0blanked"  # among a region's values, if any cell is

_NEARLY_CUBIC = 1.5  # the longest edge of such a cell, over its shortest

FRAME = np.dtype(
    [
        ("origin", float, 3),
        ("to_grid", float, (3, 3)),  # from a position to the units of the ticks
        ("gradients", float, (3, 3)),  # from a move to the cells of a uniform grid that it crosses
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


class FlowArrays(NamedTuple):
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

    def of(self, values: Mapping[str, Array]) -> Values:
        return {n: a[self.cells if n in self.on_cells else self.points] for n, a in values.items()}


class Region(ABC):
    """The cells that a block needs to take any sample whose index is in ``core``."""

    core: Box

    @abstractmethod
    def flow_arrays(self, values: Values, later: Values | None) -> FlowArrays: ...

    @abstractmethod
    def part(self, core: Box) -> tuple[Region, Selection]:
        """The region for a smaller ``core``."""

    @abstractmethod
    def sampled(self, name: str, array: Array, places: Floats) -> Array:
        """The array at ``places`` that the kernel recorded. Text is that of the nearest point."""

    @abstractmethod
    def samples_as_given(self, velocities: Array) -> bool:
        """Whether the kernel's samples are the array's own values, interpolated."""

    @property
    def size(self) -> int:
        """The bytes whose sending would take as long as settling on another rank, values aside."""
        return 0


class Space(ABC):
    """The cells of a flow.

    Attributes:
        spacing: The size of an average cell: on a grid, its shortest edge.
        spacings: Its edges along its three axes. That along a flat axis is 0.
        directions: The matrix that takes a move to its lengths along those axes.
        is_even: Whether all cells are the same.
    """

    layout: Layout
    regions: dict[int, Region]
    spacing: float
    spacings: Floats
    directions: Floats
    is_even: bool

    def into_cubes(self) -> Floats:
        """The matrix that stretches space until an average cell is a cube of size ``spacing``.

        It leaves cells that are nearly cubes as they are, and takes a flat axis to nothing.
        """
        spanning = self.spacings > 0
        if self.spacings.max() <= _NEARLY_CUBIC * self.spacings[spanning].min():
            return np.diag(self.directions[spanning].any(axis=0).astype(float))
        stretch = np.divide(self.spacing, self.spacings, out=np.zeros(3), where=spanning)
        return np.asarray(stretch[:, None] * self.directions)

    @abstractmethod
    def values_of(self, flow: Flow) -> dict[int, Values]:
        """Each region's arrays, from this space's own flow or one at another time. Collective."""

    @abstractmethod
    def cells_near(self, points: Floats) -> Indices:
        """The index of each point in x, y, z order, or one near it."""

    @abstractmethod
    def position_type(self) -> DType:
        """float32, unless that would blur the cells."""


class Flow(ABC):
    """A vector field at one time, with the other arrays that are sampled along lines."""

    group: Group
    vectors: str
    types: Types
    bounds: Floats  # the lowest and the highest x, y and z
    metric: Metric = PLAIN

    @property
    def axes(self) -> list[int]:
        """Which of x, y and z each component of the vectors lies along."""
        return list(range(self.types[self.vectors].shape[0]))

    def with_metric(self: F, metric: Metric) -> F:
        """The same flow, whose velocities move particles as ``metric`` says."""
        flow = copy.copy(self)
        flow.metric = metric
        return flow

    def moves_along(self, axis: int) -> bool:
        """Whether any velocity has a part along x, y or z, which is not flat. Collective."""
        if axis not in self.axes or self.bounds[0, axis] == self.bounds[1, axis]:
            return False
        parts = (values[..., self.axes.index(axis)] for values in self.velocities())
        return self.group.any(any((np.abs(part) > 0).any() for part in parts))

    @abstractmethod
    def space(self) -> Space:
        """Collective."""

    @abstractmethod
    def velocities(self) -> Iterable[Array]:
        """Those on this rank."""


def require_traceable(types: Types, vectors: str) -> None:
    if types[vectors].shape not in ((2,), (3,)) or types[vectors].base.kind not in "iuf":
        raise InputError(f"'{vectors}' needs 2 or 3 numbers at each point, not {types[vectors]}.")
    if objects := [name for name, dtype in types.items() if dtype.hasobject]:
        raise InputError(f"'{objects[0]}' holds Python objects. Give text a NumPy string type.")


def conformed(values: Mapping[str, Array], types: Types, blanked: str | None) -> Values:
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


def blanked_cells(values: Values, later: Values | None) -> Flags | None:
    """Those that are blanked at either time."""
    marks = [level[BLANKED] != 0 for level in (values, later or {}) if BLANKED in level]
    return np.asarray(marks[0] | marks[-1]) if marks else None


def changed(what: str) -> InputError:
    return InputError(
        f"The grid changes between time steps: {what}. Put all steps on one grid, such as with "
        "'Resample To Image' and fixed bounds."
    )
