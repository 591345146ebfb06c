"""The flow map of a steady or unsteady flow, and its finite-time Lyapunov exponent."""

from parablocks.analysis.ftle.driver import FlowMap, flow_map

__all__ = ["FlowMap", "flow_map"]
