"""Going through a volume that is larger than memory, within a budget.

``Feed.of(Volume("big.nrrd"))`` reads a file, and ``Group(MPI.COMM_WORLD)`` shares the work.

>>> import numpy as np
>>> from parablocks.comm import Group
>>> from parablocks.io.streaming import Demand, Feed, cache_blocks, make_plan
>>> with Group() as group, Feed.of_arrays({"f": np.ones((8, 4, 4))}) as feed:
...     plan = make_plan(feed.source, Demand(), budget=512, ranks=group.size)
...     [int(block.arrays["f"].sum()) for block in cache_blocks(group, feed, plan)]
[32, 32, 32, 32]
"""

from parablocks.io.streaming.executor import CacheBlock, cache_blocks
from parablocks.io.streaming.feed import Feed
from parablocks.io.streaming.plan import Demand, Plan, RodCost, Source
from parablocks.io.streaming.planner import explain, make_plan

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
