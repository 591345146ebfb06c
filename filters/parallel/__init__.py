"""The VTK filters whose blocks talk to each other."""

from parablocks.filters.parallel.streamlines import BlockStreamlines

__all__ = ["BlockStreamlines"]
