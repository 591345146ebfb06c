"""What the filters that move particles share: the flow, and the report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.analysis.tracing import Flow, Workload
from parablocks.analysis.tracing.conversion import FlowUnits, conversion_for
from parablocks.analysis.tracing.datasets import flow_of
from parablocks.analysis.tracing.engine import Balancing
from parablocks.analysis.tracing.metric import Metric
from parablocks.base.types import Floats
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.components import with_joined_vectors
from parablocks.bridge.incoming import from_vtk
from parablocks.bridge.outgoing import specs_for
from parablocks.bridge.pipeline.algorithm import BlockFilter
from parablocks.bridge.pipeline.array_choice import ArrayChoice
from parablocks.bridge.pipeline.input_units import InputUnits, coordinates_choice
from parablocks.bridge.pipeline.parameters import Choice, Flag, Port, Text, Time
from parablocks.comm import Group, InputError
from parablocks.datamodel import dates
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import FieldTypes, SelectedArray
from parablocks.datamodel.units import DataUnits, are_absent, are_known, components_of


class Reading(NamedTuple):
    """What the first step of a run settles about its flow. It holds none of the values.

    ``specs`` are those of the arrays that are read, and with ``alone`` that is only the vectors.
    """

    vectors: SelectedArray
    specs: dict[str, ArraySpec]
    bounds: Floats
    metric: Metric
    units: FlowUnits
    alone: bool


class FlowFilter(BlockFilter):
    """A filter that follows a vector field on a grid or a mesh."""

    TAKES_ANY_VECTOR = False  # also one that is no velocity, such as a magnetic field

    Input = Port(
        "An image, a rectilinear or curvilinear grid, a mesh of tetrahedra, hexahedra, wedges and "
        "pyramids, or a composite of them."
    )
    Vectors = ArrayChoice(
        "The point or cell array to follow, with 3 components, or 2 in a plane.",
        role="Vectors",
        components=(2, 3),
    )
    VelocityUnits = Text(
        "The units of the vectors, such as 'cm/s', or one for each component, as in 'm/s, m/s, "
        "m/day upward'. Empty means those that the array states. With 'none', or if it states "
        "none, the numbers are traced as they are."
    )
    Coordinates = coordinates_choice()
    TimeUnits = Text(
        "The units of the input's times, such as 'hours' or 'days since 2020-01-01'. Empty means "
        "those that it states.",
        advanced=True,
    )
    AllowInvertedCells = Flag(
        "Trace through a mesh even if some of its cells are inside out.", advanced=True
    )

    def __init__(self) -> None:
        super().__init__()
        self._workloads: list[Workload] = []

    def GetWorkloads(self) -> list[Workload]:
        """On rank 0, what each rank did in the last run."""
        return [] if self.GetLastError() else self._workloads

    def GetLastReport(self) -> str:
        rows = [("rank", "steps", "hand-offs", "idle (s)", "blocks in")]
        for rank, (steps, hand_offs, idle, blocks) in enumerate(self.GetWorkloads()):
            rows.append((f"{rank}", f"{steps:,}", f"{hand_offs:,}", f"{idle:.3f}", f"{blocks}"))
        return "\n".join("{:<6}{:>15}{:>13}{:>10}{:>11}".format(*row) for row in rows) * bool(
            rows[1:]
        )

    def RequestUpdateExtent(self, request: Any, inputs: Any, outputs: Any) -> int:
        for info in filter(None, (port.GetInformationObject(0) for port in inputs)):
            # Ghost cells that a view asks for would only be stripped again.
            info.Set(Pipeline.UPDATE_NUMBER_OF_GHOST_LEVELS(), 0)
        return super().RequestUpdateExtent(request, inputs, outputs)

    def data_units(self, group: Group, stated: InputUnits) -> DataUnits:
        """Those of the input's axes and time, with what the user has set. Collective."""
        units = stated.of_data(group, self.Coordinates)
        if not (time := self.TimeUnits.strip()):
            return units
        units = replace(units, time=time)
        if dates.seconds_in(dates.unit_of_time(units)) is None:
            raise InputError(f"TimeUnits is '{time}', which is no unit of time such as 'hours'.")
        return units

    def time_in(self, units: DataUnits, name: str) -> float:
        """The value of the ``Time`` parameter ``name``, in the ``units`` of the data's time."""
        parameter: Time = getattr(type(self), name)
        return parameter.in_units(self, units)

    def first_flow(
        self, group: Group, parts: Sequence[Any], *, alone: bool, is_steady: bool
    ) -> tuple[Flow, Reading]:
        """The flow in ``parts``, which are those of the input as it is now. Collective."""
        parts = list(map(with_joined_vectors, parts))
        vectors, stated = self.Vectors.resolve(self, group, parts), InputUnits(self)
        stated.require_sound_grid(vectors)
        dataset = _with_cells(group, parts, vectors, alone)
        flow, types = self._flow_of(dataset, vectors, alone, self.Periodic)
        specs = specs_for(dataset, types, vectors)
        own = stated.of_vectors(group, parts, vectors, specs[vectors.name].units)
        units = FlowUnits(self.data_units(group, stated), self._velocity_units() or own)
        metric, units, doubts = conversion_for(
            flow, units, is_steady=is_steady, takes_any_vector=self.TAKES_ANY_VECTOR
        )
        if not units.velocity and any((*units.data.axes, units.data.time)):
            doubts += stated.doubts_without_units(group, vectors.name)
        for doubt in doubts:
            self.warn(group, doubt)
        return flow.with_metric(metric), Reading(vectors, specs, flow.bounds, metric, units, alone)

    def later_flow(
        self,
        group: Group,
        parts: Sequence[Any],
        first: Reading,
        periodic: Sequence[bool] | None = None,
    ) -> Flow:
        """The flow of another step of the same run. Collective."""
        parts = list(map(with_joined_vectors, parts))
        vectors = self.Vectors.resolve(self, group, parts, first.vectors)
        dataset = _with_cells(group, parts, vectors, first.alone)
        flow, types = self._flow_of(dataset, vectors, first.alone, periodic or self.Periodic)
        before, now = first.units.velocity, types[vectors.name].units
        is_changed = now not in ("", before) and not self.VelocityUnits.strip()
        # A component that cannot be converted was 0 at first, and must stay so.
        if is_changed or 0 in first.metric.scales:
            units = replace(first.units, velocity=now) if is_changed else first.units
            if conversion_for(flow, units, is_steady=False).metric.scales != first.metric.scales:
                raise InputError(
                    f"'{vectors.name}' is in '{before}' at the first time step, and in '{now}' at "
                    "a later one. Convert one of them, or set VelocityUnits if they are the same."
                )
        return flow.with_metric(first.metric)

    def _velocity_units(self) -> str:
        for units, _ in components_of(label := self.VelocityUnits.strip(), 3):
            if not (are_absent(units) or are_known(units)):
                raise InputError(f"VelocityUnits has '{units}', which is no unit such as 'm/s'.")
        return label

    def _flow_of(
        self, dataset: Dataset, vectors: SelectedArray, alone: bool, periodic: Sequence[bool]
    ) -> tuple[Flow, FieldTypes]:
        return flow_of(
            dataset,
            vectors,
            with_others=not alone,
            periodic=periodic,
            blocks_per_rank=self.BlocksPerRank,
            allow_inverted=self.AllowInvertedCells,
        )

    def note(self, group: Group, workload: Workload) -> None:
        self._workloads = group.gather(workload)


def _with_cells(group: Group, parts: Sequence[Any], vectors: SelectedArray, alone: bool) -> Dataset:
    leaves = [part for part in parts if part.GetNumberOfCells()]
    return from_vtk(group, leaves, [vectors.name] if alone else None)


class TracingFilter(FlowFilter):
    """One whose particles may crowd some blocks."""

    LoadBalancing: Choice[Balancing] = Choice(
        "Whether busy blocks move to idle ranks. Auto moves them when that gains more time than it "
        "takes. The result does not depend on it.",
        default="Auto",
        options={"Off": "off", "Auto": "auto", "Always": "always"},
        advanced=True,
    )
