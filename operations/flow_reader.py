"""The part of an operation that reads its input as a flow, in the right units."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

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
from parablocks.comm import Group, InputError
from parablocks.datamodel import dates
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.staggering import may_hold_cell_values
from parablocks.datamodel.units import DataUnits, are_absent, are_known, components_of
from parablocks.operations.array_choice import ArrayChoice
from parablocks.operations.conditions import Not
from parablocks.operations.inputs import (
    InputStep,
    Likenesses,
    OperationInput,
    StatedUnits,
    coordinates_choice,
)
from parablocks.operations.parameters import Flag, Port, Text
from parablocks.operations.parts import OperationPart

_MAY_BE_MESH = Not(("Input", "vtkImageData", "vtkRectilinearGrid"))


class FlowSetup(NamedTuple):
    """What the first step of a run settles about its flow. It holds none of the values."""

    request: FlowRequest
    likenesses: Likenesses  # of the arrays that are read
    bounds: Floats
    metric: Metric
    units: FlowUnits


class FlowReader(OperationPart):
    """Makes a ``Flow`` of a step of the input, on a grid or a mesh. It is all collective."""

    Input = Port("Any grid, mesh or surface, AMR, or a composite of them.")
    Vectors = ArrayChoice(
        "The point or cell array to follow, with 3 components, or 2 in a plane.",
        role="Vectors",
        components=(2, 3),
    )
    VelocityUnits = Text(
        "The units of the vectors, such as 'cm/s', or one unit for each component, as in 'm/s, "
        "m/s, m/day upward'. If this is empty, the units that the array states are used. If it "
        "states none, or if this is 'none', the numbers are not converted.",
        group="Units",
    )
    Coordinates = coordinates_choice()
    TimeUnits = Text(
        "The units of the input's times, such as 'hours' or 'days since 2020-01-01'. If this is "
        "empty, the units that the input states are used.",
        advanced=True,
        group="Units",
    )
    AllowInvertedCells = Flag(
        "Trace through a mesh even if some of its cells are inside out, as very thin cells often "
        "are. If this is off, such cells are an error.",
        default=True,
        advanced=True,
        group="Cells",
        shown_if=_MAY_BE_MESH,
    )
    SlopesOnFaces = Flag(
        "For an ocean or weather model that stores velocities on the faces of its cells (a C "
        "grid): let the flow through a face vary along that face. If this is off, it is constant "
        "on each face, as in Parcels, which is less exact.",
        default=True,
        advanced=True,
        group="Cells",
        shown_if=Not(("Input", "vtkUnstructuredGrid", "vtkPolyData")),
    )
    SurfaceStreamlines = Flag(
        "Trace along the input's 2D cells, such as the patches of a wall, and ignore its 3D "
        "cells. An input that has only 2D cells is always traced in this way.",
        group="Cells",
        shown_if=_MAY_BE_MESH,
    )

    def data_units(self, group: Group, stated: StatedUnits) -> DataUnits:
        """The units of the input's axes and time, with what the user has set."""
        units = stated.of_data(group, self.Coordinates)
        if not (time := self.TimeUnits.strip()):
            return units
        units = replace(units, time=time)
        if dates.seconds_in(dates.unit_of_time(units)) is None:
            raise InputError(f"TimeUnits is '{time}', which is no unit of time such as 'hours'.")
        return units

    def first_flow(
        self,
        group: Group,
        given: OperationInput,
        step: InputStep,
        *,
        with_others: bool,
        is_steady: bool = False,
    ) -> tuple[Flow, FlowSetup]:
        """Read the first step of a run, and ``with_others`` the arrays to sample along lines."""
        step = step.with_components_joined(self.owner.named_array().name)
        vectors, stated = self.Vectors.resolve(self.owner, group, step), given.units
        stated.require_sound_grid(vectors)
        periodic, blocks = self.owner.Periodic, self.owner.BlocksPerRank
        partitions = _partitions_with(vectors, step, with_others)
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
        own_types = {name: each for name, each in types.items() if name != TRUE_LENGTHS}
        likenesses = given.likenesses(dataset, own_types, vectors)
        own = stated.of_vectors(group, step, vectors, types[vectors.name].units)
        units = FlowUnits(data_units, self._velocity_units() or own)
        takes_any_vector = self.owner.TAKES_ANY_VECTOR
        metric, units, warnings = conversion_for(flow, units, is_steady, takes_any_vector)
        if not units.velocity and any((*units.data.axes, units.data.time)):
            warnings += stated.doubts_without_units(group, vectors.name)
        for warning in warnings:
            self.owner.warn(group, warning)
        return flow.with_metric(metric), FlowSetup(request, likenesses, flow.bounds, metric, units)

    def later_flow(self, group: Group, step: InputStep, first: FlowSetup) -> Flow:
        """Read another step of the run whose ``first`` step has been read."""
        step = step.with_components_joined(self.owner.named_array().name)
        vectors = self.Vectors.resolve(self.owner, group, step, first.request.vectors)
        request = first.request._replace(vectors=vectors)
        partitions = _partitions_with(vectors, step, request.with_others)
        flow, types = flow_of(_dataset_of(group, partitions, request), request)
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


def _partitions_with(vectors: SelectedArray, step: InputStep, with_others: bool) -> list[Partition]:
    """Those that have cells and the ``vectors``, which a solid beside the fluid may lack."""
    partitions = step.partitions([vectors.name], with_others)
    return [each for each in partitions if each.cells.count and each.find(vectors)]


def _dataset_of(group: Group, partitions: list[Partition], request: FlowRequest) -> Dataset:
    traced = [each for each in partitions if request.dimension in dimensions_in(each)]
    if request.with_others:
        return Dataset(group, traced)
    own = (name for each in traced for name in each.point_fields if may_hold_cell_values(name))
    return Dataset(group, traced, {request.vectors.name, *own})
