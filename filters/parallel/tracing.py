"""What the filters that move particles share: the flow, its time steps, and the report."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.analysis.tracing import Flow, GridFlow, Timing, Workload
from parablocks.analysis.tracing.engine import Balancing
from parablocks.comm import Group, InputError
from parablocks.comm.errors import NotOneGridError
from parablocks.filters.array_choice import ArrayChoice, Chosen
from parablocks.filters.base import BlockFilter
from parablocks.filters.bridge import datasets
from parablocks.filters.bridge.arrays import Form
from parablocks.filters.bridge.fields import read_grids
from parablocks.filters.bridge.meshes import read_meshes
from parablocks.filters.bridge.time_steps import TimeSteps, announce, times_of
from parablocks.filters.parameters import LARGEST_REAL, Choice, Flag, Integer, Port, Real


class FlowFilter(BlockFilter):
    """A filter that follows a vector field on a grid or a mesh."""

    Input = Port(
        "An image, a rectilinear or curvilinear grid, a mesh of tetrahedra, hexahedra, wedges and "
        "pyramids, or a composite of them."
    )
    Vectors = ArrayChoice(
        "The point or cell array to follow, with 3 components, or 2 in a plane.",
        role="Vectors",
        components=(2, 3),
    )
    LoadBalancing: Choice[Balancing] = Choice(
        "Whether busy blocks move to idle ranks. Auto moves them when that gains more time than it "
        "takes. The result does not depend on it.",
        default="Auto",
        options={"Off": "off", "Auto": "auto", "Always": "always"},
        advanced=True,
    )
    AllowInvertedCells = Flag(
        "Trace through a mesh even if some of its cells are inside out.", advanced=True
    )

    def __init__(self) -> None:
        super().__init__()
        self._workloads: list[Workload] = []

    def GetWorkloads(self) -> list[Workload]:
        """What each rank did in the last run."""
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

    def flow_of(
        self, group: Group, parts: Sequence[Any], vectors: Chosen, alone: bool = False
    ) -> tuple[Flow, dict[str, Form]]:
        """The flow in ``parts``, and the forms of its arrays; if ``alone``, only the vectors."""
        blocks = self.BlocksPerRank
        if group.allreduce(all(map(datasets.is_structured, parts)), min):
            with suppress(NotOneGridError):
                with group.attempt():
                    found = read_grids(group, parts, vectors, self.Periodic, blocks, alone=alone)
                flow = GridFlow(
                    found.field,
                    found.grid,
                    vectors.name,
                    per_cell=vectors.on_cells,
                    blanked=found.blanked,
                )
                return flow, found.forms
        if any(self.Periodic):
            raise InputError("Periodic needs one image or rectilinear grid, and this is a mesh.")
        options = {"blocks_per_rank": blocks, "allow_inverted": self.AllowInvertedCells}
        return read_meshes(group, parts, vectors, alone, **options)

    def note(self, group: Group, workload: Workload) -> None:
        self._workloads = group.allreduce([workload])


class TimeFilter(FlowFilter):
    """One that goes through its input's time steps. Its output is the same at every time."""

    StartTime = Real(
        "When the particles set out. -inf is the data's first time, and inf its last.",
        default=-math.inf,
    )
    EndTime = Real(
        "When they stop; by default at the data's last time. Before StartTime, they run backward.",
        default=math.inf,
    )
    TimeStep = Real(
        "The duration of a step. 0 cuts the time between two of the data's steps into four or "
        "more, in each of which the fastest flow crosses at most half an average cell.",
        least=0,
    )
    IntegratorType: Choice[Literal["rk2", "rk4"]] = Choice(
        "The method.",
        default="Runge-Kutta 4",
        options={"Runge-Kutta 2": "rk2", "Runge-Kutta 4": "rk4"},
        advanced=True,
    )
    TimeStepsInMemory = Integer(
        "How many of the data's steps make a time block. With more, ranks wait less for each "
        "other. The result does not depend on it.",
        default=2,
        least=2,
        advanced=True,
    )

    def RequestInformation(self, request: Any, inputs: Any, outputs: Any) -> int:
        announce(outputs.GetInformationObject(0), ())
        return 1

    def RequestUpdateExtent(self, request: Any, inputs: Any, outputs: Any) -> int:
        """All inputs are asked for the first step, since they may share a source."""
        if len(times := self.times()) > 1:
            first = times[0]
            with suppress(InputError):  # the run will tell of it
                first = times[self.timing(times).steps_of(times)[0]]
            for info in filter(None, (port.GetInformationObject(0) for port in inputs)):
                info.Set(Pipeline.UPDATE_TIME_STEP(), first)
        return super().RequestUpdateExtent(request, inputs, outputs)

    def times(self) -> tuple[float, ...]:
        return times_of(self.GetInputInformation(0, 0))

    def timing(self, times: Sequence[float]) -> Timing:
        """An infinite time stands for the first or the last of ``times``."""
        start, end = (
            time if is_set(time) else times[0 if time < 0 else -1]
            for time in (self.StartTime, self.EndTime)
        )
        return Timing(
            start, end, self.TimeStep or None, self.IntegratorType, self.TimeStepsInMemory
        )


def is_set(time: float) -> bool:
    return abs(time) < LARGEST_REAL


class InputSeries:
    """A ``Series`` over a filter's input. ``first`` is held only until it has been asked for."""

    def __init__(self, filter_: TimeFilter, group: Group, alone: bool) -> None:
        self._filter, self._group, self._alone = filter_, group, alone
        self.times = filter_.times()
        if not group.same(self.times):
            raise InputError("The ranks' inputs have different time steps. Check what feeds it.")
        self._steps = TimeSteps(filter_, group)
        is_steady = len(self.times) < 2
        data = filter_.GetInputDataObject(0, 0)
        parts = datasets.populated(group, data) if is_steady else self._steps.current()
        self._vectors = filter_.Vectors.resolve(filter_, group, parts)
        flow, self.forms = filter_.flow_of(group, parts, self._vectors, alone)
        self._first = [flow]

    @property
    def first(self) -> Flow:
        return self._first[0]

    def __call__(self, step: int) -> Flow:
        if self._first:
            return self._first.pop()
        parts = self._steps.at(self.times[step])
        vectors = self._filter.Vectors.resolve(self._filter, self._group, parts, self._vectors)
        return self._filter.flow_of(self._group, parts, vectors, self._alone)[0]
