"""The base class of the filters that can keep a gradient and its pairs from run to run."""

from __future__ import annotations

from parablocks.bridge.pipeline import host
from parablocks.bridge.pipeline.algorithm import BlockFilter
from parablocks.operations.topology_input import TopologyOperation


class TopologyFilter(TopologyOperation, BlockFilter):
    def keeps_pairs(self) -> bool:
        return host.is_interactive() if self.KeepPairs is None else self.KeepPairs

    def __del__(self) -> None:
        """What is kept refers to the group that keeps it, so it would wait for the collector."""
        self.start_over()
