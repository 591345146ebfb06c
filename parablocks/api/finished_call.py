"""What is kept of a call beside its result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from parablocks.api.array_outputs import ArrayOutput
from parablocks.api.gridded_data import GriddedData
from parablocks.comm import InputError
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.units import DataUnits
from parablocks.operations.operation import Operation


@dataclass(frozen=True)
class FinishedCall:
    """One call of a function on this rank, as far as plotting and writing its result need it.

    Attributes:
        name: The function's.
        operation: What has run, with its parameters.
        outputs: For each port an ``ArrayOutput``, or VTK's data object; ``None`` if it is off.
        data: The input: ``GriddedData``, or VTK's data object.
        partitions: Of ``GriddedData``, this rank's of the last step that was read.
        array: The input's array that was worked on, if there is one such.
        units: Those of the input's axes and time.
        ranks: How many have made the call.
    """

    name: str
    operation: Operation
    outputs: Sequence[ArrayOutput | Any]
    data: GriddedData | Any
    partitions: Sequence[Partition]
    array: SelectedArray | None
    units: DataUnits
    ranks: int

    def with_outputs(self) -> FinishedCall:
        """Itself, unless it is the copy that has lost them."""
        if not self.outputs:
            raise InputError(
                "This result is a copy, which has only its attributes. Plot or write the result "
                "that the function returned."
            )
        return self
