"""Pictures: compositing by radix-k, on NumPy arrays and in ParaView's views; charts of profiles."""

from parablocks.render.charts import comparison_bars, domain_by_time, rank_bars
from parablocks.render.compositor import FrameStatistics, composite, last_frame
from parablocks.render.views import RadixK, use_radix_k

__all__ = [
    "FrameStatistics",
    "RadixK",
    "comparison_bars",
    "composite",
    "domain_by_time",
    "last_frame",
    "rank_bars",
    "use_radix_k",
]
