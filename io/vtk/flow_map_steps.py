"""A series of flow maps as a source of steps."""

from __future__ import annotations

import bisect
import math
from dataclasses import replace

from vtkmodules.vtkCommonDataModel import vtkDataSet

from parablocks.analysis import Grid
from parablocks.analysis.lagrangian.rebuild import VELOCITY, mean_flow
from parablocks.analysis.tracing import Flow, Timing
from parablocks.analysis.tracing.metric import Metric
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.incoming import from_vtk
from parablocks.bridge.pipeline.time_steps import TimeSteps
from parablocks.comm import Group, InputError
from parablocks.datamodel.coordinates import CoordinateSystem
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.samples import point_blocks
from parablocks.datamodel.units import DataUnits
from parablocks.io.vtk.flow_maps import SPECS, MapHeader, header_of


class FlowMapSteps:
    """A ``StepSource`` of the maps' mean velocities, made from a source of the maps. Collective.

    Attributes:
        times: Each map's start, and the last one's end.
        specs: The one array of the flows.
    """

    is_live = False

    def __init__(
        self, group: Group, maps: TimeSteps, blocks_per_rank: int, units: DataUnits
    ) -> None:
        self._group, self._maps, self._blocks, self._units = group, maps, blocks_per_rank, units
        self._starts = maps.times if len(maps.times) > 1 else ()  # one map alone states its own
        self._end = math.inf
        self._last, _ = self._map(max(len(self._starts) - 1, 0))
        self.times = (*(self._starts or [self._last.start]), self._last.end)
        spec = replace(ArraySpec.new(VELOCITY, float, 3), units=self._last.units.velocity)
        self.specs = {VELOCITY: spec}

    def limit_to(self, timing: Timing) -> None:
        """Say which span of time is wanted. Maps outside it may be missing."""
        if timing.sign < 0:
            raise InputError("Flow maps only lead forward. Set EndTime after StartTime.")
        self._end = timing.end

    def read(self, step: int) -> Flow:
        # The step at which the particles end has no map, or one that is not needed.
        last = max(bisect.bisect_left(self.times, self._end) - 1, 0)
        step = min(step, last, len(self.times) - 2)
        header, leaves = self._map(step)
        if header.end < min(self.times[step + 1], self._end) - header.slack:
            raise InputError(
                f"No flow map covers the time from {header.end:.10g} to "
                f"{self.times[step + 1]:.10g}. Keep StartTime and EndTime on one side of that."
            )
        chosen = SelectedArray(False, SPECS["ends"].name, 3)
        dataset = from_vtk(self._group, leaves)
        found = point_blocks(dataset, chosen, header.periodic, self._blocks, with_others=True)
        if SPECS["reasons"].name not in found.types:
            raise InputError(f"The flow map has no array '{SPECS['reasons'].name}'. Read it too.")
        renamed = {
            gid: {key: block.cut(block.core).arrays[spec.name] for key, spec in SPECS.items()}
            for gid, block in found.field.blocks.items()
        }
        field, duration = found.field.holding(renamed), header.end - header.start
        return mean_flow(field, found.grid, duration, self._metric(found.grid))

    def _metric(self, grid: Grid) -> Metric:
        system = CoordinateSystem.of(self._units, grid.bounds)
        return Metric(system, self._last.scales, self._last.are_eastward and system.is_geographic)

    def _map(self, step: int) -> tuple[MapHeader, list[vtkDataSet]]:
        starts, leaves = self._starts, self._maps.read(step)
        header = header_of(self._group, self._maps.data)
        if not header or header.start >= header.end:
            raise InputError(f"Step {step} of the input is no flow map, or one of no duration.")
        if starts and abs(header.start - starts[step]) > header.slack:
            raise InputError(
                f"The flow map that starts at {header.start:.10g} comes at the time "
                f"{starts[step]:.10g}. Open the maps of one run, in their order."
            )
        return header, leaves
