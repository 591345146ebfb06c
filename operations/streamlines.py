"""What BlockStreamlines does."""

from __future__ import annotations

import math
from functools import partial
from typing import Literal

from parablocks.analysis.streamlines import Stepping, trace_flow
from parablocks.analysis.tracing.stepping import USUAL_TERMINAL_SPEED
from parablocks.comm import Group
from parablocks.operations.inputs import OperationInput
from parablocks.operations.operation import ResultPart
from parablocks.operations.outputs import Outputs
from parablocks.operations.parameters import Choice, Flag, Integer, Real, device_choice
from parablocks.operations.particles import ParticleOperation, balancing_choice
from parablocks.operations.parts import Included
from parablocks.operations.seeding import Seeding, why_no_lines
from parablocks.operations.time_parameters import Interval, time_in
from parablocks.operations.traced_lines import LineWriter

_adaptive = partial(
    Real,
    least=0,
    shown_if=("IntegratorType", "Runge-Kutta 4-5"),
    group="Integration",
    advanced=True,
)


class StreamlinesOperation(ParticleOperation):
    """Traces streamlines through a vector field that is split over ranks.

    Each seed gives one whole polyline for each direction, and the lines are the same on any number
    of ranks. A line ends where it meets NaN or a blanked cell.
    """

    RESULT = (
        ResultPart(
            "lines",
            0,
            "geometry",
            "The lines, with the time and the input's arrays at their points.",
        ),
        ResultPart("table", 0, "table", "A row for each point of the lines."),
    )
    TAKES_ANY_VECTOR = CARRIES_ARRAYS = True

    LoadBalancing = balancing_choice()
    seeding = Included(Seeding)
    IntegrationDirection: Choice[Literal["forward", "backward", "both"]] = Choice(
        "Whether lines run with the flow, against it, or one each way.",
        default="BOTH",
        options={"FORWARD": "forward", "BACKWARD": "backward", "BOTH": "both"},
        group="Integration",
    )
    IntegratorType: Choice[Literal["rk2", "rk4", "rk45"]] = Choice(
        "The method of integration. Runge-Kutta 4-5 adapts the length of its steps, and the "
        "others keep it fixed.",
        default="Runge-Kutta 4-5",
        options={"Runge-Kutta 2": "rk2", "Runge-Kutta 4": "rk4", "Runge-Kutta 4-5": "rk45"},
        group="Integration",
    )
    IntegrationStepUnit: Choice[Literal["length", "cell"]] = Choice(
        "The unit of the steps' lengths. Length is the data's own unit, and Cell Length is the "
        "diagonal of the cell that the particle is in.",
        default="Cell Length",
        options={"Length": "length", "Cell Length": "cell"},
        first=1,
        advanced=True,
        group="Integration",
    )
    InitialIntegrationStep = Real(
        "The length of a step, in the IntegrationStepUnit. For Runge-Kutta 4-5 it is the length "
        "of the first step. 0 means 0.2, but less across thin cells, so that no cell is skipped.",
        least=0,
        group="Integration",
        alias="InitialStepLength",
    )
    MinimumIntegrationStep = _adaptive(
        "The shortest step that Runge-Kutta 4-5 may take. 0 means 0.01, but less across thin "
        "cells.",
        alias="MinimumStepLength",
    )
    MaximumIntegrationStep = _adaptive(
        "The longest step that Runge-Kutta 4-5 may take. 0 means 0.5, but less across thin cells.",
        alias="MaximumStepLength",
    )
    MaximumError = _adaptive(
        "The error that one step of Runge-Kutta 4-5 may make, as a length. 0 means a millionth of "
        "the cell's size along each of its axes."
    )
    MaximumSteps = Integer(
        "A line ends after this many steps.", default=2000, least=1, group="Termination"
    )
    MaximumStreamlineLength = Real(
        "A line ends at this length. 0 sets no limit.", least=0, group="Termination"
    )
    MaximumTime = Interval(
        "A line ends when its IntegrationTime reaches this. 0 sets no limit.",
        least=0,
        group="Termination",
    )
    TerminalSpeed = Real(
        "A line ends where the flow is no faster than this. Where cells are smaller than 0.001, "
        "the default shrinks in proportion to their size.",
        default=USUAL_TERMINAL_SPEED,
        least=0,
        advanced=True,
        group="Termination",
    )
    ComputeVorticity = Flag(
        "Add the point arrays Vorticity, Rotation, AngularVelocity and Normals. With them, the "
        "Ribbon filter shows how the flow turns about a line.",
        group="Output",
    )
    RotationScale = Real(
        "AngularVelocity and Rotation are multiplied by this, and so is the twist of a ribbon.",
        default=1,
        advanced=True,
        group="Output",
        shown_if=("ComputeVorticity", 1),
    )
    Device = device_choice("Where particles are moved through an image or a rectilinear grid.")

    def operate(self, group: Group, given: OperationInput, outputs: Outputs) -> None:
        flow, setup = self.flow_reader.first_flow(
            group, given, given.current(), with_others=True, is_steady=True
        )
        is_usual_speed = self.TerminalSpeed == USUAL_TERMINAL_SPEED
        stepping = Stepping(
            method=self.IntegratorType,
            direction=self.IntegrationDirection,
            unit=self.IntegrationStepUnit,
            step=self.InitialIntegrationStep or None,
            min_step=self.MinimumIntegrationStep or None,
            max_step=self.MaximumIntegrationStep or None,
            max_error=self.MaximumError or None,
            max_steps=self.MaximumSteps,
            max_length=self.MaximumStreamlineLength or math.inf,
            max_time=time_in(self, "MaximumTime", setup.units.data) or math.inf,
            terminal_speed=None if is_usual_speed else self.TerminalSpeed,
        )
        writer = LineWriter(outputs, setup)
        lines = trace_flow(
            flow,
            self.seeding.seeds(group, given, flow),
            stepping,
            balancing=self.LoadBalancing,
            device=self.Device,
            vorticity=self.ComputeVorticity,
            rotation_scale=self.RotationScale,
            position_type=self.seeding.OutputPointsPrecision,
            allocate=writer.allocate,
        )
        writer.write(group, lines)
        self.gather_workloads(group, lines.workload)
        if self.ComputeVorticity and setup.request.vectors.on_cells:
            self.warn(
                group,
                f"'{flow.vectors}' is constant in each cell, so its Vorticity is 0. Apply 'Cell "
                "Data to Point Data' first, and follow the point array.",
            )
        if not lines.total:
            self.warn(group, why_no_lines(lines, flow.bounds))
