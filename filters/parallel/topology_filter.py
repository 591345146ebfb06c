"""The base class of the filters that can keep a gradient and its pairs from run to run."""

from __future__ import annotations

from parablocks.bridge.pipeline import host
from parablocks.bridge.pipeline.algorithm import BlockFilter
from parablocks.operations.parameters import Choice
from parablocks.operations.topology_input import TopologyOperation


class BetweenRuns(Choice[bool | None]):
    """A choice that matters only to a filter that runs again, and so not to a command."""


class TopologyFilter(TopologyOperation, BlockFilter):
    KeepPairs = BetweenRuns(
        "Keep the gradient and all pairs in memory, so that a new threshold is quick. Auto does so "
        "in the GUI and on pvserver. The result does not depend on it.",
        default="Auto",
        options={"Off": False, "On": True, "Auto": None},
        advanced=True,
    )

    def keeps_pairs(self) -> bool:
        return host.is_interactive() if self.KeepPairs is None else self.KeepPairs
