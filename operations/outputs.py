"""Where an operation's results go: into VTK's data objects, into arrays, or into files."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from parablocks.base.types import Array
from parablocks.comm import Block, BlockField
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.sources import Batches, CellSink, HeldPartitions
from parablocks.datamodel.units import DataUnits
from parablocks.operations.geometry import Columns, Content

T = TypeVar("T")

Whole = Callable[[], T]
Parts = Callable[[int], Iterator[T]]  # an empty part, and then those of about so many bytes


class NewArray(NamedTuple):
    """An array that an output gets. One that ``is_active`` is what a viewer colours by."""

    name: str
    dtype: DTypeLike
    components: int = 1
    is_active: bool = False

    def shape(self, rows: int) -> tuple[int, ...]:
        return (rows, self.components) if self.components > 1 else (rows,)


NewArrays = Mapping[str, NewArray]  # by the names that a driver has for them


class Ports(Protocol):
    """The output ports, for results that are not on the input. All methods are collective."""

    def write(self, port: int, make: Callable[[], Content | None]) -> None:
        """Output what ``make`` gives, which is small enough to be held whole."""

    def write_large(
        self, port: int, content_of: Callable[[T], Content], whole: Whole[T], parts: Parts[T]
    ) -> None:
        """Output the content of the ``whole`` result, or a piece for each of its ``parts``."""


class GridOutputs(Ports, Protocol):
    """Those of an operation that has a ``GridSource``."""

    def add_arrays(
        self, port: int, new: NewArrays, results: Batches[Block], constants: Mapping[str, float]
    ) -> None:
        """Output the input with ``results`` for the source's ``blocks``: an ``ArraySink``."""

    def add_field(self, port: int, new: NewArrays, results: BlockField | None) -> None:
        """Output the input with any ``results`` for the source's ``as_field``."""


class Outputs(ABC):
    """The outputs of a run that is held in memory. They are also its ``Ports``."""

    def allocate(self, shape: tuple[int, ...], dtype: DTypeLike, like: object = None) -> Array:
        """Memory for an array that the outputs then take without a copy.

        ``like`` is one of the input's ``likenesses``.
        """
        return np.empty(shape, dtype)

    @abstractmethod
    def set(self, port: int, content: Content) -> None:
        """Output a table or a geometry."""

    @abstractmethod
    def extend_input(
        self,
        port: int,
        on_cells: bool,
        new: Sequence[NewArray],
        values: Mapping[Partition, Sequence[Array]],
    ) -> None:
        """Output the input with ``new`` arrays. A partition that has no ``values`` gets blanks."""

    @abstractmethod
    def set_image(
        self, port: int, grid: Grid, field: BlockField, new: NewArrays, units: DataUnits
    ) -> None:
        """Output a uniform ``grid`` with the arrays of ``field``. Collective."""

    @abstractmethod
    def add_constants(self, port: int, constants: Columns) -> None:
        """Add arrays that describe an extended input or an image as a whole."""

    @abstractmethod
    def cell_sink(self, source: HeldPartitions) -> CellSink:
        """What takes the cells that are kept of ``source``, as the first output."""

    def write(self, port: int, make: Callable[[], Content | None]) -> None:
        if (content := make()) is not None:
            self.set(port, content)

    def write_large(
        self, port: int, content_of: Callable[[T], Content], whole: Whole[T], parts: Parts[T]
    ) -> None:
        self.set(port, content_of(whole()))


def make_blank(values: Array) -> Array:
    """Fill ``values`` with what stands for no result: NaN, -1, or the greatest unsigned integer."""
    if values.dtype.kind == "u":
        values.fill(np.iinfo(values.dtype).max)
    else:
        values.fill(np.nan if values.dtype.kind == "f" else -1)
    return values


def as_columns(constants: Mapping[str, float]) -> Columns:
    return {name: np.array([value]) for name, value in constants.items()}
