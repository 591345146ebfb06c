"""What an operation asks of its input, whether that is a VTK pipeline or arrays.

The methods that are not abstract do what is right for plain arrays. A pipeline has more to say.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from parablocks.analysis.streamlines import Seeds
from parablocks.analysis.tracing import Flow, Timing
from parablocks.base.types import Array
from parablocks.comm import Group
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import FieldTypes, SelectedArray
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.steps import StepSource
from parablocks.datamodel.units import DataUnits
from parablocks.operations.parameters import Choice

Coordinates = Literal["auto", "cartesian", "geographic"]
Catalogue = frozenset[tuple[SelectedArray, bool]]  # each array, and whether it is the active one
Likenesses = Mapping[str, Any]  # by name, what outputs need to make arrays like the input's own


def coordinates_choice() -> Choice[Coordinates]:
    return Choice(
        "What x and y mean. Geographic takes them as longitude and latitude in degrees, on a "
        "sphere. Cartesian takes them as plain lengths. Auto is Geographic if their units are "
        "those of longitude and latitude, and on a projected map it corrects lengths by the map's "
        "scale.",
        default="Auto",
        options={"Auto": "auto", "Cartesian": "cartesian", "Geographic": "geographic"},
        group="Units",
    )


class InputStep(ABC):
    """This rank's share of the input at one time."""

    @abstractmethod
    def catalogues(self, role: str) -> set[Catalogue]:
        """The arrays of each partition. The active ones are those of "Scalars" or "Vectors"."""

    @abstractmethod
    def partitions(self, names: Sequence[str], with_others: bool = False) -> list[Partition]:
        """They have the fields ``names``; and ``with_others``, all that an output should carry."""

    @abstractmethod
    def cell_centres(self, partition: Partition) -> Array:
        """The x, y and z of each cell of one of the ``partitions``."""

    def with_components_joined(self, wanted: str) -> InputStep:
        """This step with the vector to follow, where it has only its components."""
        return self

    def require_in_every_piece(self, group: Group, array: SelectedArray) -> None:  # noqa: B027
        """Refuse if one piece of a dataset has ``array`` and another lacks it. Collective."""

    def dataset(self, group: Group, array: SelectedArray) -> Dataset:
        """The dataset, for an operation that reads only this ``array``. Collective."""
        return Dataset(group, self.partitions([array.name]), [array.name])


class InputSteps(StepSource[InputStep], Protocol):
    """The time steps of the input."""

    def current(self) -> InputStep:
        """The step that the run has been given to begin with. Collective."""


class MappedFlows(StepSource[Flow], Protocol):
    """Stored flow maps, as the steps of their mean velocities."""

    likenesses: Likenesses

    def limit_to(self, timing: Timing) -> None:
        """Say which span of time is wanted. Maps outside it may be missing."""


class GivenSeeds(NamedTuple):
    """This rank's ``seeds``. With two coordinates they lack an axis, which is -1 if unknown."""

    seeds: Seeds
    lacking_axis: int | None = None


class KeptRun(NamedTuple):
    """An analysis that has reached ``time``, and waits for a simulation's next step."""

    run: Any
    time: float
    settings: object


class StatedUnits:
    """The units that the input states."""

    def __init__(self, units: DataUnits = DataUnits()) -> None:
        self._units = units

    def of_data(self, group: Group, coordinates: Coordinates) -> DataUnits:
        """The units of the axes and the time, given the user's ``coordinates``. Collective."""
        units = self._as_stated(group)
        if coordinates != "auto":
            units = replace(units, projection="")
        if coordinates == "geographic":
            return replace(units, axes=("degrees_east", "degrees_north", units.axes[2]))
        if coordinates == "cartesian" and all("deg" in axis.lower() for axis in units.axes[:2]):
            return replace(units, axes=("", "", units.axes[2]))
        return units

    def of_vectors(self, group: Group, step: InputStep, vectors: SelectedArray, own: str) -> str:
        """The units of ``vectors``. Its ``own`` label may be empty or incomplete. Collective."""
        return own

    def doubts_without_units(self, group: Group, name: str) -> list[str]:
        """Warnings about an array that has no units, and may have lost them. Collective."""
        return []

    def require_sound_grid(self, vectors: SelectedArray) -> None:
        """Refuse a grid that its reader has made such that ``vectors`` cannot be traced."""

    def _as_stated(self, group: Group) -> DataUnits:
        return self._units


class OperationInput(ABC):
    """The input of one run. Its methods are collective."""

    @property
    @abstractmethod
    def units(self) -> StatedUnits:
        """What it states about its units."""

    @property
    def has_blocks(self) -> bool:
        """Whether it is a composite, whose blocks may be separate bodies."""
        return False

    @property
    def is_one_grid(self) -> bool:
        """Whether it is one image or rectilinear grid."""
        return True

    @abstractmethod
    def current(self) -> InputStep:
        """The step to work on, for an operation that takes one. An empty input is refused."""

    @abstractmethod
    def steps(self, *, are_kept: bool = True) -> InputSteps:
        """All steps. If they ``are_kept``, each stays valid when the next is read."""

    @abstractmethod
    def seeds(self) -> GivenSeeds | None:
        """The points of the second input, if there is one."""

    def likenesses(
        self, dataset: Dataset, types: FieldTypes, selected: SelectedArray | None = None
    ) -> Likenesses:
        """Those of the arrays whose ``types`` ``Dataset.arrays`` has given."""
        return {}

    def files(self) -> list[Path]:
        """Those that it is read from, which no output may replace. Not collective."""
        return []

    def holds_flow_maps(self) -> bool:
        return False

    def flow_maps(self, steps: InputSteps, blocks: int, units: DataUnits) -> MappedFlows:
        """The ``steps`` of an input that ``holds_flow_maps``, in ``blocks`` blocks a rank."""
        raise NotImplementedError

    def run_to_resume(self, time: float) -> KeptRun | None:
        """What was kept at an earlier step of a running simulation, if it can go on at ``time``."""
        return None

    def keep(self, time: float, run: object) -> None:  # noqa: B027
        """Keep ``run``, which has reached ``time``, for a running simulation's next step."""

    def fill_when_wanted(self, fill: Callable[[], None]) -> None:
        """Call ``fill``, which fills the outputs and must not be collective.

        If the run only keeps up with a simulation, that is put off until the outputs are read.
        """
        fill()
