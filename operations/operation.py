"""The base classes of the operations."""

from __future__ import annotations

from typing import ClassVar, Literal, NamedTuple

from parablocks.comm import Group
from parablocks.datamodel.fields import SelectedArray
from parablocks.operations.inputs import OperationInput
from parablocks.operations.outputs import Outputs
from parablocks.operations.parameters import Choice, Flag, HasDeclarations, Integer, Triple


class NamedArray(NamedTuple):
    """How a user has named an array: by ``name``, or as the one that is ``active_as`` a role."""

    name: str = ""
    on_cells: bool | None = None  # either, if ``None``
    active_as: str | None = None


class ResultPart(NamedTuple):
    """An attribute of what an operation's Python function returns.

    Attributes:
        name, help: The attribute's name, and what it holds.
        port: The output that it is taken from.
        kind: That output's table or geometry; or its ``array`` on the samples, or of one number.
        array: For a table, the column of any times that are moments, and so may have dates.
    """

    name: str
    port: int
    kind: Literal["table", "geometry", "samples", "number"]
    help: str
    array: str = ""


class Operation(HasDeclarations):
    """A subclass declares its ports and parameters, and defines ``operate``.

    Its docstring describes the filter and the function. The other methods are those that a VTK
    filter has in its own way.
    """

    OUTPUTS: ClassVar[tuple[str, ...]] = ("Output",)  # the names of the output ports
    RESULT: ClassVar[tuple[ResultPart, ...]] = ()

    # What its Python function has to know of it.
    TAKES_CELLS: ClassVar[bool] = False  # whether it looks at each cell by itself
    TAKES_POSITIONS: ClassVar[bool] = False  # whether it needs only points, and no grid
    CARRIES_ARRAYS: ClassVar[bool] = False  # whether a new geometry gets the input's other arrays

    chosen_array: SelectedArray | None = None  # what the last run has worked on
    automatic_array: SelectedArray | None = None  # the same, if none was named
    _named_array = NamedArray()
    _warnings: tuple[str, ...] = ()

    def operate(self, group: Group, given: OperationInput, outputs: Outputs) -> None:
        """Fill ``outputs``, on all ranks at once."""
        raise NotImplementedError

    def warn(self, group: Group, text: str) -> None:
        """Add to the run's warnings."""
        self._warnings += (text,)

    def given_warnings(self) -> tuple[str, ...]:
        return self._warnings

    def name_array(self, name: str, on_cells: bool | None) -> None:
        """Say which array to work on."""
        self._named_array = NamedArray(name, on_cells)

    def named_array(self) -> NamedArray:
        return self._named_array


class BlockOperation(Operation):
    """An operation whose blocks talk to each other."""

    BlocksPerRank = Integer(
        "How many blocks each rank cuts its data into. The result does not depend on it.",
        default=1,
        least=1,
        advanced=True,
        group="Parallel",
    )
    Periodic = Triple(
        "Which of the grid's three axes are periodic. On such an axis, the first point is the "
        "neighbour of the last.",
        each=Flag(""),
        advanced=True,
        group="Cells",
    )


class TimeOperation(BlockOperation):
    """An operation that goes through the time steps of its input."""

    TAKES_STEADY_FLOW: ClassVar[bool] = False  # whether one step will do

    TimeSource = Choice(
        "Where the time steps come from. With Time Steps, the filter asks its input for each of "
        "them, as from a series of files. With Simulation, each update brings one new step, and "
        "the filter continues from the one before. Auto is Simulation under Catalyst, and "
        "otherwise Time Steps.",
        default="Auto",
        options={"Auto": None, "Time Steps": False, "Simulation": True},
        advanced=True,
        group="Time",
    )
