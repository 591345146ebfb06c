"""The VTK filters. Those whose blocks talk to each other are in ``filters.parallel``."""

from typing import TYPE_CHECKING

from parablocks.base.loading import lazy_names

if TYPE_CHECKING:
    from parablocks.filters.jet import JetInCrossFlow
    from parablocks.filters.threshold import BlockThreshold

# Each is imported when it is first used, so that a program starts only the filters that it runs.
_MODULES = {
    "BlockThreshold": "threshold",
    "JetInCrossFlow": "jet",
}

__all__ = ["BlockThreshold", "JetInCrossFlow"]

__getattr__ = lazy_names(__name__, _MODULES)
