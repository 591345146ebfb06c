"""The base of the operations that move particles."""

from __future__ import annotations

from parablocks.analysis.tracing.engine import Balancing, Workload
from parablocks.comm import Group
from parablocks.operations.flow_reader import FlowReader
from parablocks.operations.operation import BlockOperation
from parablocks.operations.parameters import Choice
from parablocks.operations.parts import Included


class ParticleOperation(BlockOperation):
    """Reads a flow, and keeps what each rank did."""

    TAKES_ANY_VECTOR = False  # even one that is no velocity, such as a magnetic field

    flow_reader = Included(FlowReader)
    _workloads: tuple[Workload, ...] = ()

    def gather_workloads(self, group: Group, own: Workload) -> None:
        self._workloads = tuple(group.gather(own))


def balancing_choice() -> Choice[Balancing]:
    """The property ``LoadBalancing``, of a filter whose particles may crowd some blocks."""
    return Choice(
        "Whether blocks with many particles move to ranks that have little to do. Auto moves them "
        "if that is expected to save more time than it takes. The result does not depend on it.",
        default="Auto",
        options={"Off": "off", "Auto": "auto", "Always": "always"},
        advanced=True,
        group="Parallel",
    )
