"""Arrays, an xarray object or a volume on disk, as an operation reads them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

from parablocks.api.gridded_data import GriddedData
from parablocks.base.types import Array
from parablocks.comm import InputError
from parablocks.datamodel.partition import Partition
from parablocks.operations.inputs import (
    Catalogue,
    GivenSeeds,
    InputStep,
    OperationInput,
    StatedUnits,
)


@dataclass
class GriddedInput(OperationInput):
    """The input of one call.

    Attributes:
        data: What has been opened.
        step: The one step to take, if the user has chosen one.
        others: The arrays that an output should carry beside the one that is worked on.
        given_seeds: The second input, if there is one.
        list_files: Gives the files that the data comes from.
        last_read: This rank's partitions of the step that was read last.
    """

    data: GriddedData
    step: int | None = None
    others: Sequence[str] = ()
    given_seeds: GivenSeeds | None = None
    list_files: Callable[[], list[Path]] = list
    last_read: Sequence[Partition] = ()

    @property
    def units(self) -> StatedUnits:
        return StatedUnits(self.data.units)

    def current(self) -> GriddedStep:
        return GriddedStep(self, step_among(len(self.data.times), self.step))

    def steps(self, *, are_kept: bool = True) -> _GriddedSteps:
        return _GriddedSteps(self)

    def files(self) -> list[Path]:
        return self.list_files()

    def seeds(self) -> GivenSeeds | None:
        return self.given_seeds


@dataclass
class GriddedStep(InputStep):
    """One step of the ``given`` input. Nothing is read but what ``partitions`` asks for."""

    given: GriddedInput
    number: int

    def catalogues(self, role: str) -> set[Catalogue]:
        """An array is active if it is the only one."""
        arrays = self.given.data.arrays(self.number)
        return {frozenset((array, len(arrays) == 1) for array in arrays)}

    def partitions(self, names: Sequence[str], with_others: bool = False) -> list[Partition]:
        given = self.given
        present = [array.name for array in given.data.arrays(self.number)]
        if unknown := [name for name in given.others if name not in present]:
            offer = ", ".join(map(repr, present))
            raise InputError(f"arrays has {unknown[0]!r}, but the data has only {offer}.")
        wanted = dict.fromkeys([*names, *given.others] if with_others else names)
        given.last_read = ()  # its memory may be needed
        given.last_read = partitions = given.data.partitions(self.number, list(wanted))
        return partitions

    def cell_centres(self, partition: Partition) -> Array:
        if not partition.grid:
            raise InputError("UseCoordinates needs points here, since the grid is curvilinear.")
        return partition.grid.centres().positions()


class _GriddedSteps:
    """The ``InputSteps`` of the ``given`` input. With a chosen step, that is steady."""

    is_live = False

    def __init__(self, given: GriddedInput) -> None:
        self._given, self.times = given, given.data.times if given.step is None else ()

    def current(self) -> GriddedStep:
        return self.read(0) if self.times else self._given.current()

    def read(self, step: int) -> GriddedStep:
        return GriddedStep(self._given, step) if self.times else self._given.current()


def step_among(count: int, step: int | None) -> int:
    """The number of the one step to take of ``count``, which is 0 for data without time."""
    if step is None and count > 1:
        raise InputError(
            f"The data has {count} time steps, and this function takes one. Choose it with step=, "
            "from 0; -1 is the last."
        )
    count = max(count, 1)
    if step is not None and not (isinstance(step, Integral) and -count <= step < count):
        raise InputError(f"step is {step!r}, but the time steps are 0 to {count - 1}.")
    return int(step or 0) % count
