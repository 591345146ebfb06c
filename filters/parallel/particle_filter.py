"""The base of the filters that move particles."""

from __future__ import annotations

from parablocks.analysis.tracing.engine import Balancing, Workload
from parablocks.bridge.pipeline.algorithm import BlockFilter
from parablocks.bridge.pipeline.collective import InputPorts, OutputPorts
from parablocks.bridge.pipeline.parameters import Choice
from parablocks.bridge.pipeline.parts import Included, parts_of
from parablocks.comm import Group
from parablocks.filters.parallel.flow_reader import FlowReader


class ParticleFilter(BlockFilter):
    """Hands VTK's passes on to the filter's parts, and reports what each rank did."""

    TAKES_ANY_VECTOR = False  # even one that is no velocity, such as a magnetic field

    flow_reader = Included(FlowReader)
    _workloads: tuple[Workload, ...] = ()

    def GetWorkloads(self) -> list[Workload]:
        """On rank 0, what each rank did in the last run."""
        return [] if self.GetLastError() else list(self._workloads)

    def GetLastReport(self) -> str:
        if not (workloads := self.GetWorkloads()):
            return ""
        rows = [("rank", "steps", "hand-offs", "idle (s)", "blocks in")]
        for rank, (steps, hand_offs, idle, blocks) in enumerate(workloads):
            rows.append((f"{rank}", f"{steps:,}", f"{hand_offs:,}", f"{idle:.3f}", f"{blocks}"))
        return "\n".join("{:<6}{:>15}{:>13}{:>10}{:>11}".format(*row) for row in rows)

    def gather_workloads(self, group: Group, own: Workload) -> None:
        self._workloads = tuple(group.gather(own))

    def RequestInformation(self, request: object, inputs: InputPorts, outputs: OutputPorts) -> int:
        for part in parts_of(self):
            part.announce(inputs[0].GetInformationObject(0), outputs.GetInformationObject(0))
        return 1

    def RequestUpdateExtent(self, request: object, inputs: InputPorts, outputs: OutputPorts) -> int:
        connected = [info for port in inputs if (info := port.GetInformationObject(0))]
        for part in parts_of(self):
            part.request(connected)
        return super().RequestUpdateExtent(request, inputs, outputs)

    def RequestData(self, request: object, inputs: InputPorts, outputs: OutputPorts) -> int:
        status = super().RequestData(request, inputs, outputs)
        for part in parts_of(self):
            part.after_run()
        return status

    def start_over(self) -> None:
        super().start_over()
        for part in parts_of(self):
            part.start_over()


def balancing_choice() -> Choice[Balancing]:
    """The property ``LoadBalancing``, of a filter whose particles may crowd some blocks."""
    return Choice(
        "Whether busy blocks move to idle ranks. Auto moves them when that gains more time than it "
        "takes. The result does not depend on it.",
        default="Auto",
        options={"Off": "off", "Auto": "auto", "Always": "always"},
        advanced=True,
    )
