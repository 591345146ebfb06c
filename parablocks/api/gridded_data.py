"""What a function needs of an array, an xarray object or a volume on disk. None of it needs VTK."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from parablocks.base.types import Array
from parablocks.comm import Group
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.units import DataUnits


@dataclass(frozen=True)
class DataKeywords:
    """The keywords of a function that describe its data. ``None`` stands for one that is not given.

    Attributes:
        spacing, origin: In x, y, z order. One spacing stands for all axes; a plane may have two.
        axes: An array's axes, slowest first, in the letters t, z, y, x, and c for components.
        times: Those of an array's steps.
        on_cells: Whether an array's values are those of cells, and not of points.
        offset: Under MPI, the index in the whole of the first sample of this rank's array, in the
            order of the array's axes of space. Without it every rank gives the whole.
    """

    spacing: float | Sequence[float] | None = None
    origin: Sequence[float] | None = None
    axes: str | None = None
    times: Sequence[float] | None = None
    on_cells: bool = False
    offset: Sequence[int] | None = None


@dataclass(frozen=True)
class DataNeeds:
    """What a function expects of its data, which settles what the axes of a bare array are.

    Attributes:
        components: The sizes that its array may have. None means any.
        name: That of the array, if the user has named one. Of a file's grids, it chooses one.
        vector: The arrays that the user wants joined, as the array ``name``.
        has_time: Whether it goes through time steps.
        may_be_steady: Whether it can also do without them.
        takes_cells: Whether it takes each cell by itself, as a threshold does. The ranks' pieces
            of an array are then made to share a plane, so that no cell lies between two.
    """

    components: tuple[int, ...] = ()
    has_time: bool = False
    may_be_steady: bool = False
    takes_cells: bool = False
    name: str = ""
    vector: tuple[str, ...] = ()

    @property
    def takes_only_vectors(self) -> bool:
        return bool(self.components) and 1 not in self.components


class GriddedData(ABC):
    """Arrays on one grid, perhaps over time, of which each rank of a group takes a part.

    Attributes:
        times: Those of the steps, ascending. It is empty if the data has no time.
        units: Those of the axes and of the time.
        warnings: What seems doubtful in the data. Reading ``partitions`` may add to them.
    """

    times: tuple[float, ...] = ()
    units: DataUnits = DataUnits()
    warnings: Sequence[str] = ()

    @abstractmethod
    def arrays(self, step: int) -> list[SelectedArray]:
        """All that the step offers, with the vectors that can be joined. No values are read."""

    @abstractmethod
    def partitions(self, step: int, names: Sequence[str]) -> list[Partition]:
        """This rank's part of a step, with only the arrays ``names`` and those that they need.

        The list has one partition, or none. Its fields state their units. Collective.
        """

    @abstractmethod
    def in_kind(self, name: str, values: Array | None, on_cells: bool) -> object:
        """A result as the user's data is: of its type, in its shape and order of axes. Collective.

        ``values`` has a row for each point, or cell, of this rank's partition; ``None`` if there
        is no partition.
        """

    @abstractmethod
    def offset(self, on_cells: bool) -> tuple[int, ...]:
        """The index in the whole at which this rank's results start, along their axes of space."""

    @abstractmethod
    def image_in_kind(self, name: str, values: Array, grid: Grid) -> object:
        """A result on another, uniform ``grid``, of which ``values`` has all of z, y and x."""


class GriddedSource(ABC):
    """What has been opened ahead of any function, and can be the data of many."""

    @abstractmethod
    def as_data(self, group: Group, keywords: DataKeywords, needs: DataNeeds) -> GriddedData:
        """It as the data of one call."""
