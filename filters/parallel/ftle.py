"""BlockFTLE."""

from __future__ import annotations

from typing import Any

from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes

from parablocks import perf
from parablocks.analysis.ftle.driver import FlowMapRun
from parablocks.analysis.tracing.speeds import crossing_time
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.pipeline.parameters import Flag
from parablocks.bridge.units import write_units
from parablocks.comm import Group
from parablocks.filters.parallel.sampling import SamplingFilter, fill_image
from parablocks.filters.parallel.series import Input, TimeFilter, is_set
from parablocks.io.vtk import flow_maps

_SPECS = {
    "ftle": ArraySpec.new("FTLE", float, roles=(vtkDataSetAttributes.SCALARS,)),
    **flow_maps.SPECS,
}


class BlockFTLE(SamplingFilter, TimeFilter):
    """Measures how fast neighbouring particles part: the finite-time Lyapunov exponent.

    A particle starts at each point of an image, and only its end is kept. Ridges of the forward
    exponent repel the flow, and those of the backward one attract it. An input without time steps
    is a steady flow. It may also be a running simulation, or the flow maps of BlockLagrangian.
    """

    TAKES_STEADY_FLOW = True

    KeepStoppedParticles = Flag(
        "Count a particle that leaves the data, or meets missing values, where it stopped. That "
        "makes false ridges; otherwise its exponent is NaN."
    )

    def execute(self, group: Group, inputs: list[Any], outputs: list[Any]) -> None:
        given = Input(self, group, alone=True)
        with perf.phase("trace"):
            run = given.earlier_run or self._new_run(given)
            given.drive(run)
            found = run.flow_map(self.KeepStoppedParticles)
        fill_image(group, outputs[0], run.grid, found.field, _SPECS)
        write_units(outputs[0], given.units)
        self.check_size(group, run.grid)
        self.note(group, found.workload)
        if run.march.has_begun and not found.lasted:
            self.warn(
                group,
                f"No particle stays in the data from time {run.start:g} to {run.march.now:g}. "
                "Shorten that time, or check the SamplingBounds.",
            )

    def _new_run(self, given: Input) -> FlowMapRun:
        flow = given.flows.first
        timing = (
            given.timing() if not given.is_steady else self.timing(self._span(given), given.units)
        )
        return FlowMapRun(flow, self.lattice(flow), timing, self.LoadBalancing)

    def _span(self, given: Input) -> tuple[float, float]:
        """A steady flow runs from 0, until its fastest part has crossed a quarter of the box."""
        start, end = self.moment("Start", given.units), self.moment("End", given.units)
        start = start if is_set(start) else 0
        if self.Duration.strip():
            return start, start
        if is_set(end):
            return start, start + 1
        return start, start + (crossing_time(given.flows.first) / 4 or 1)
