"""Flow maps that are made while a simulation runs, and the flow that they give back afterwards."""

from parablocks.analysis.lagrangian.mapper import FlowMapper
from parablocks.analysis.lagrangian.rebuild import mean_flow

__all__ = ["FlowMapper", "mean_flow"]
