"""The VTK filters. Those whose blocks talk to each other are in ``filters.parallel``."""

from parablocks.filters.jet import JetInCrossFlow
from parablocks.filters.threshold import BlockThreshold

__all__ = ["BlockThreshold", "JetInCrossFlow"]
