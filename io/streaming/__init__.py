"""Going through a volume that is larger than memory, within a budget.

::

    with Group(MPI.COMM_WORLD) as group, Feed.of(Volume("big.nrrd")) as feed:
        plan = make_plan(feed.source, Demand(), 128 * 2**20, group.size)
        total = sum(block.arrays[name].sum() for block in cache_blocks(group, feed, plan))
"""

from parablocks.io.streaming.executor import CacheBlock, cache_blocks
from parablocks.io.streaming.explanation import explain
from parablocks.io.streaming.feed import Feed
from parablocks.io.streaming.plan import Plan
from parablocks.io.streaming.planner import make_plan
from parablocks.io.streaming.source import Demand, RodCost, Source

__all__ = [
    "CacheBlock",
    "Demand",
    "Feed",
    "Plan",
    "RodCost",
    "Source",
    "cache_blocks",
    "explain",
    "make_plan",
]
