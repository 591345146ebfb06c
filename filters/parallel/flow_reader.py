"""The part of a filter that reads its input as a flow, in the right units."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from vtkmodules.vtkCommonCore import vtkInformation
from vtkmodules.vtkCommonDataModel import vtkDataSet
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.analysis.tracing import Flow, Metric
from parablocks.analysis.tracing.columns.cell_values import cell_values_of
from parablocks.analysis.tracing.conversion import FlowUnits, conversion_for
from parablocks.analysis.tracing.datasets import (
    FlowRequest,
    dimension_to_trace,
    dimensions_in,
    flow_of,
)
from parablocks.analysis.tracing.map_scale import TRUE_LENGTHS
from parablocks.base.types import Floats
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.incoming import partition_of
from parablocks.bridge.outgoing import specs_for
from parablocks.bridge.pipeline.array_choice import ArrayChoice
from parablocks.bridge.pipeline.input_units import InputUnits, coordinates_choice
from parablocks.bridge.pipeline.parts import FilterPart
from parablocks.comm import Group, InputError
from parablocks.datamodel import dates
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.staggering import may_hold_cell_values
from parablocks.datamodel.units import DataUnits, are_absent, are_known, components_of
from parablocks.operations.parameters import Flag, Port, Text

Leaves = list[vtkDataSet]  # this rank's datasets of one step


class FlowSetup(NamedTuple):
    """What the first step of a run settles about its flow. It holds none of the values."""

    request: FlowRequest
    specs: dict[str, ArraySpec]  # of the arrays that are read
    bounds: Floats
    metric: Metric
    units: FlowUnits


class FlowReader(FilterPart):
    """Makes a ``Flow`` of the datasets of a step, on a grid or a mesh. It is all collective."""

    Input = Port("Any grid, mesh or surface, AMR, or a composite of them.")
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
        "Trace through a mesh even if some of its cells are inside out, as slivers often are.",
        default=True,
        advanced=True,
    )
    SlopesOnFaces = Flag(
        "On a model's C grid, let the flow through each face change along that face. If this is "
        "off it is constant there, as in Parcels, which is less exact.",
        default=True,
        advanced=True,
    )
    SurfaceStreamlines = Flag(
        "Keep the particles on the input's faces, such as the patches of a wall, and ignore its "
        "solids. An input that has only faces is always traced so."
    )

    def request(self, inputs: list[vtkInformation]) -> None:
        for info in inputs:  # ghost cells that a view asks for would only be stripped again
            info.Set(Pipeline.UPDATE_NUMBER_OF_GHOST_LEVELS(), 0)

    def data_units(self, group: Group, stated: InputUnits | None = None) -> DataUnits:
        """The units of the input's axes and time, with what the user has set."""
        units = (stated or InputUnits(self.filter)).of_data(group, self.Coordinates)
        if not (time := self.TimeUnits.strip()):
            return units
        units = replace(units, time=time)
        if dates.seconds_in(dates.unit_of_time(units)) is None:
            raise InputError(f"TimeUnits is '{time}', which is no unit of time such as 'hours'.")
        return units

    def first_flow(
        self,
        group: Group,
        leaves: Leaves,
        *,
        with_others: bool,
        is_steady: bool = False,
    ) -> tuple[Flow, FlowSetup]:
        """Read the first step of a run, and ``with_others`` the arrays to sample along lines."""
        leaves = self.Vectors.with_components_joined(self.filter, leaves)
        vectors, stated = self.Vectors.resolve(self.filter, group, leaves), InputUnits(self.filter)
        stated.require_sound_grid(vectors)
        periodic, blocks = self.filter.Periodic, self.filter.BlocksPerRank
        partitions = _partitions_with(vectors, leaves)
        dimension = dimension_to_trace(group, partitions, self.SurfaceStreamlines)
        request = FlowRequest(
            vectors, with_others, periodic, blocks, self.AllowInvertedCells, dimension
        )
        dataset = _dataset_of(group, partitions, request)
        if dataset.hierarchy and not is_steady:  # a single level may get more
            request = request._replace(as_mesh=True)
        data_units = self.data_units(group, stated)
        cell_values = cell_values_of(dataset, vectors, data_units.are_geographic)
        if cell_values:
            cell_values = cell_values._replace(has_slopes=bool(self.SlopesOnFaces))
        request = request._replace(units=data_units, cell_values=cell_values)
        flow, types = flow_of(dataset, request)
        request = request._replace(as_mesh=flow.grid is None)
        specs = specs_for(dataset, {n: t for n, t in types.items() if n != TRUE_LENGTHS}, vectors)
        own = stated.of_vectors(group, leaves, vectors, specs[vectors.name].units)
        units = FlowUnits(data_units, self._velocity_units() or own)
        takes_any_vector = self.filter.TAKES_ANY_VECTOR
        metric, units, warnings = conversion_for(flow, units, is_steady, takes_any_vector)
        if not units.velocity and any((*units.data.axes, units.data.time)):
            warnings += stated.doubts_without_units(group, vectors.name)
        for warning in warnings:
            self.filter.warn(group, warning)
        return flow.with_metric(metric), FlowSetup(request, specs, flow.bounds, metric, units)

    def later_flow(self, group: Group, leaves: Leaves, first: FlowSetup) -> Flow:
        """Read another step of the run whose ``first`` step has been read."""
        leaves = self.Vectors.with_components_joined(self.filter, leaves)
        vectors = self.Vectors.resolve(self.filter, group, leaves, first.request.vectors)
        request = first.request._replace(vectors=vectors)
        flow, types = flow_of(
            _dataset_of(group, _partitions_with(vectors, leaves), request), request
        )
        before, now = first.units.velocity, types[vectors.name].units
        is_changed = now not in ("", before) and not self.VelocityUnits.strip()
        # A component that cannot be converted was 0 at first, and must stay so.
        if is_changed or 0 in first.metric.scales:
            units = replace(first.units, velocity=now) if is_changed else first.units
            metric, _, _ = conversion_for(flow, units, is_steady=False)
            if metric.scales != first.metric.scales:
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


def _partitions_with(vectors: SelectedArray, leaves: Leaves) -> list[Partition]:
    """Those that have cells and the ``vectors``, which a solid beside the fluid may lack."""
    partitions = (partition_of(leaf) for leaf in leaves if leaf.GetNumberOfCells())
    return [partition for partition in partitions if partition.find(vectors)]


def _dataset_of(group: Group, partitions: list[Partition], request: FlowRequest) -> Dataset:
    traced = [each for each in partitions if request.dimension in dimensions_in(each)]
    if request.with_others:
        return Dataset(group, traced)
    own = (name for each in traced for name in each.point_fields if may_hold_cell_values(name))
    return Dataset(group, traced, {request.vectors.name, *own})
