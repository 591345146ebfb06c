"""Block-parallel communication after DIY, with NumPy and MPI only. See docs/comm.md.

A grid is decomposed into *blocks*, which are *assigned* to the ranks of a ``Group`` and *linked* to
their neighbours. Each block has a global id, its ``gid``. Boxes, shapes and indices are in the axis
order of the arrays that they describe.
"""

from parablocks.base.errors import AbortedError, InputError, ParablocksError, TooLargeError
from parablocks.comm.assignment import Assignment, Contiguous, Listed, RoundRobin
from parablocks.comm.balance import Balance, Load, Move, migrate
from parablocks.comm.box import Box
from parablocks.comm.decomposition import Decomposition
from parablocks.comm.field import Block, BlockField, Piece, trade_layers
from parablocks.comm.group import Group
from parablocks.comm.layout import Layout, Link, RegularLayout
from parablocks.comm.merge import Merge
from parablocks.comm.rounds import Rounds
from parablocks.comm.schedule import Schedule
from parablocks.comm.sort import quantiles, sample_sort
from parablocks.comm.swap import Swap, Traffic
from parablocks.comm.until_idle import Outbox, exchange_until_idle

__all__ = [
    "AbortedError",
    "Assignment",
    "Balance",
    "Block",
    "BlockField",
    "Box",
    "Contiguous",
    "Decomposition",
    "Group",
    "InputError",
    "Layout",
    "Link",
    "Listed",
    "Load",
    "Merge",
    "Move",
    "Outbox",
    "ParablocksError",
    "Piece",
    "RegularLayout",
    "RoundRobin",
    "Rounds",
    "Schedule",
    "Swap",
    "TooLargeError",
    "Traffic",
    "exchange_until_idle",
    "migrate",
    "quantiles",
    "sample_sort",
    "trade_layers",
]
