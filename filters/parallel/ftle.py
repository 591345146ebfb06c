"""BlockFTLE."""

from __future__ import annotations

from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSetAttributes, vtkImageData

from parablocks import perf
from parablocks.analysis.ftle.driver import FlowMapRun
from parablocks.analysis.tracing import Flow, Timing
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.pipeline.algorithm import DataObjects
from parablocks.bridge.pipeline.parts import Included
from parablocks.bridge.pipeline.time_input import TimeInput
from parablocks.bridge.units import write_units
from parablocks.comm import Group
from parablocks.filters.parallel.flow_steps import FlowSteps, RunInSitu
from parablocks.filters.parallel.output_image import OutputImage, fill_image
from parablocks.filters.parallel.particle_filter import ParticleFilter, balancing_choice
from parablocks.filters.parallel.time_span import TimeSpan
from parablocks.io.vtk import flow_maps
from parablocks.operations.parameters import Flag

_SPECS = {
    "ftle": ArraySpec.new("FTLE", float, roles=(vtkDataSetAttributes.SCALARS,)),
    **flow_maps.SPECS,
}


class BlockFTLE(ParticleFilter):
    """Measures how fast neighbouring particles part: the finite-time Lyapunov exponent.

    A particle starts at each point of an image, and only its end is kept. Ridges of the forward
    exponent repel the flow, and those of the backward one attract it. An input without time steps
    is a steady flow. It may also be a running simulation, or the flow maps of BlockLagrangian.
    """

    TAKES_STEADY_FLOW = True

    time_input: Included[TimeInput[RunInSitu[FlowMapRun]]] = Included(TimeInput)
    LoadBalancing = balancing_choice()
    time_span = Included(TimeSpan)
    output_image = Included(OutputImage)
    KeepStoppedParticles = Flag(
        "Count a particle that leaves the data, or meets missing values, where it stopped. That "
        "makes false ridges; otherwise its exponent is NaN."
    )

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [vtkImageData()]

    def execute(self, group: Group, inputs: DataObjects, outputs: DataObjects) -> None:
        def new_run(flow: Flow, timing: Timing) -> FlowMapRun:
            return FlowMapRun(flow, self.output_image.grid_in(flow), timing, self.LoadBalancing)

        flows = FlowSteps[FlowMapRun](group, self, with_others=False)
        with perf.phase("trace"):
            run = flows.trace(new_run)
            found = run.flow_map(self.KeepStoppedParticles)
        fill_image(group, outputs[0], run.grid, found.field, _SPECS)
        write_units(outputs[0], flows.setup.units.data)
        self.output_image.announce_anew(run.grid)
        self.gather_workloads(group, found.workload)
        if run.time_loop.has_begun and not found.lasted:
            self.warn(
                group,
                f"No particle stays in the data from time {run.start:g} to "
                f"{run.time_loop.now:g}. Shorten that time, or check the SamplingBounds.",
            )
