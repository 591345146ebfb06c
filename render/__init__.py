"""Pictures: compositing by radix-k, on NumPy arrays and in ParaView's views; charts of profiles.

``casting`` has the ray caster, which the function ``parablocks.render`` runs, and ``plots`` draws
the functions' results.
"""

from typing import TYPE_CHECKING

from parablocks.base.loading import lazy_names

if TYPE_CHECKING:
    from parablocks.render.charts import comparison_bars, domain_by_time, rank_bars
    from parablocks.render.compositor import FrameStatistics, composite, last_frame
    from parablocks.render.views import RadixK, preset_name, use_radix_k

__all__ = [
    "FrameStatistics",
    "RadixK",
    "comparison_bars",
    "composite",
    "domain_by_time",
    "last_frame",
    "preset_name",
    "rank_bars",
    "use_radix_k",
]

# Each is imported when it is first used, since this package is imported with ``parablocks``.
_MODULES = {
    **dict.fromkeys(("comparison_bars", "domain_by_time", "rank_bars"), "charts"),
    **dict.fromkeys(("FrameStatistics", "composite", "last_frame"), "compositor"),
    **dict.fromkeys(("RadixK", "preset_name", "use_radix_k"), "views"),
}

__getattr__ = lazy_names(__name__, _MODULES)
