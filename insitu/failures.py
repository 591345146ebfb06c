"""What the scheduler needs of the policy on failure."""

from parablocks.bridge.pipeline.failures import Guard, SimulationStopped, abort, is_unheard, say

__all__ = ["Guard", "SimulationStopped", "abort", "is_unheard", "say"]
