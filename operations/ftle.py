"""What BlockFTLE does."""

from __future__ import annotations

from parablocks import perf
from parablocks.analysis.ftle.driver import FlowMapRun
from parablocks.analysis.tracing import Flow, Timing
from parablocks.comm import Group
from parablocks.operations.flow_steps import FlowSteps
from parablocks.operations.inputs import OperationInput
from parablocks.operations.operation import ResultPart, TimeOperation
from parablocks.operations.output_image import FLOW_MAP, OutputImage
from parablocks.operations.outputs import NewArray, Outputs
from parablocks.operations.parameters import Flag
from parablocks.operations.particles import ParticleOperation, balancing_choice
from parablocks.operations.parts import Included
from parablocks.operations.time_span import TimeSpan

_ARRAYS = {"ftle": NewArray("FTLE", float, is_active=True), **FLOW_MAP}


class FTLEOperation(TimeOperation, ParticleOperation):
    """Measures how fast neighbouring particles separate: the finite-time Lyapunov exponent.

    The output is an image. A particle starts at each of its points and moves with the flow, and the
    exponent comes from where neighbours end. Ridges of the exponent mark where the flow repels
    particles, or, if time runs backward, where it attracts them. An input without time steps is
    taken as a steady flow. The input may also be a running simulation, or the flow maps that
    BlockLagrangian has saved.
    """

    RESULT = (
        ResultPart("ftle", 0, "samples", "The exponent at each point of the output image.", "FTLE"),
        ResultPart(
            "flow_map", 0, "samples", "The position at which each particle ends.", "FlowMap"
        ),
        ResultPart(
            "reasons",
            0,
            "samples",
            "Why each particle ends: 7 if it lasted, 1 if it left the data, and 8 if it met "
            "missing values.",
            "ReasonForTermination",
        ),
    )
    TAKES_STEADY_FLOW = True

    LoadBalancing = balancing_choice()
    time_span = Included(TimeSpan)
    output_image = Included(OutputImage)
    KeepStoppedParticles = Flag(
        "Use the place at which a particle stopped, if it leaves the data or meets missing "
        "values. That draws ridges which the flow does not have. If this is off, the exponent of "
        "such a particle is NaN.",
        group="Image",
    )

    def operate(self, group: Group, given: OperationInput, outputs: Outputs) -> None:
        def new_run(flow: Flow, timing: Timing) -> FlowMapRun:
            grid = self.output_image.grid_in(flow, given.is_one_grid)
            return FlowMapRun(flow, grid, timing, self.LoadBalancing)

        flows = FlowSteps[FlowMapRun](
            group, given, self.flow_reader, self.time_span, with_others=False
        )
        with perf.phase("trace"):
            run = flows.trace(new_run)
            found = run.flow_map(self.KeepStoppedParticles)
        outputs.set_image(0, run.grid, found.field, _ARRAYS, flows.setup.units.data)
        self.gather_workloads(group, found.workload)
        if run.time_loop.has_begun and not found.lasted:
            self.warn(
                group,
                f"No particle stays in the data from time {run.start:g} to "
                f"{run.time_loop.now:g}. Shorten that time, or check the SamplingBounds.",
            )
