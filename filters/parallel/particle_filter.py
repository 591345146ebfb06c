"""The base of the filters that move particles."""

from __future__ import annotations

from parablocks.analysis.tracing.engine import Balancing, Workload
from parablocks.bridge.pipeline.parts import FilterWithParts, Included
from parablocks.comm import Group
from parablocks.filters.parallel.flow_reader import FlowReader
from parablocks.operations.parameters import Choice


class ParticleFilter(FilterWithParts):
    """Reads a flow, and reports what each rank did."""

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


def balancing_choice() -> Choice[Balancing]:
    """The property ``LoadBalancing``, of a filter whose particles may crowd some blocks."""
    return Choice(
        "Whether busy blocks move to idle ranks. Auto moves them when that gains more time than it "
        "takes. The result does not depend on it.",
        default="Auto",
        options={"Off": "off", "Auto": "auto", "Always": "always"},
        advanced=True,
    )
