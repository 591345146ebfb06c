"""What the busiest rank sends, receives and keeps in each pattern, on up to 32,768 ranks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from parablocks.comm import (
    BlockField,
    Box,
    Contiguous,
    Decomposition,
    Merge,
    Piece,
    RegularLayout,
    Schedule,
    Swap,
    exchange_until_idle,
    sample_sort,
    trade_layers,
)
from parablocks.comm.bisection import Bisection
from virtual import Counts, Machine

RANKS = 512, 32768
BLOCKS_PER_RANK, SIDE = 32, 16
_SAMPLED_RANKS = 64


def table() -> Iterator[dict[str, str]]:
    for name in PATTERNS:
        for ranks in RANKS:
            most = counted(name, ranks)
            yield {
                "Pattern": name,
                "Ranks": f"{ranks:,}",
                "Sent": f"{most.sent:,}",
                "Received": f"{most.received:,}",
                "Sent (kB)": f"{most.bytes_sent / 1000:,.1f}",
                "Received (kB)": f"{most.bytes_received / 1000:,.1f}",
                "Votes": f"{most.votes}",
                "Chain": f"{most.chain}",
                "Metadata (kB)": f"{most.metadata / 1000:,.1f}",
            }


def counted(name: str, ranks: int) -> Counts:
    if PATTERNS[name] is not halo:
        return Machine(ranks, PATTERNS[name]).most()
    # A million blocks' links outgrow one process. A rank sends before it waits, and gets as much.
    some = np.random.default_rng(0).permutation(ranks)[:_SAMPLED_RANKS].tolist()
    most = Machine(ranks, halo, some).most()
    most.received, most.bytes_received, most.chain = most.sent, most.bytes_sent, 1
    return most


def _cubes(blocks: int) -> Decomposition:
    counts = Decomposition((blocks,) * 3, blocks).counts
    return Decomposition([SIDE * count for count in counts], blocks, counts=counts, periodic=True)


def _layout(group: Any) -> RegularLayout:
    if (blocks := BLOCKS_PER_RANK * group.size) not in _SHARED:
        _SHARED[blocks] = _cubes(blocks)
    return RegularLayout(group, _SHARED[blocks], Contiguous)


def allreduce(group: Any) -> int:
    return group.allreduce(group.rank)


def halo(group: Any) -> None:
    layout = _layout(group)
    group.keeps(layout, layout.links())
    trade_layers(layout, layout.domain.halo(1), lambda _, box: {"f": np.zeros(box.shape, "f4")})


def adoption(group: Any) -> None:
    if group.size not in _SHARED:
        _SHARED[group.size] = _cubes(group.size)
    box = _SHARED[group.size].bounds(group.rank, shared_faces=True)
    box &= Box.of(_SHARED[group.size].domain.shape)
    values = np.broadcast_to(np.float32(0), box.shape)
    group.keeps(BlockField.adopt(group, [Piece(box, {"f": values})]).layout)


def particles(group: Any) -> None:
    def work(gid: int, items: Any, outbox: Any) -> None:
        going = items[items[:, 3] > 0] + (SIDE, 0, SIDE, -1)
        outbox.send_to_owners(going, going[:, :3])

    layout = _layout(group)
    group.keeps(layout)
    items = np.array([(*core.centre, 4) for core in layout.cores.values()][:2]).repeat(50, axis=0)
    exchange_until_idle(layout, items, items[:, :3], work)


def merge(group: Any) -> Any:
    layout = _layout(group)
    group.keeps(tree := Merge(layout))
    return tree.reduce(dict.fromkeys(layout.cores, np.ones(64, np.int64)))


def swap(group: Any) -> int:
    rounds, parts = Swap(group, Schedule.complete(group.size)), []
    group.keeps(rounds)
    rounds.gather(1, lambda _: {group.rank: np.ones(max(RANKS), np.uint8)}, parts.append)
    return sum(map(len, parts))


def bisection(group: Any) -> Any:
    centres = np.array([core.centre for core in _layout(group).cores.values()])
    found = Bisection(group, centres, np.random.default_rng(group.rank).random(len(centres)))
    group.keeps(found)
    return found.ranks


def sort(group: Any) -> Any:
    return sample_sort(group, np.random.default_rng(group.rank).random(1000))[0][[0, -1]]


def failure(group: Any) -> None:
    if group.rank < group.size - 1:
        group.transport.wait(lambda: group.transport.take(0))
    group.transport._send_abort()


_SHARED: dict[int, Decomposition] = {}  # which every rank would work out alike
PATTERNS = {
    "All-reduce": allreduce,
    "Adopting pieces": adoption,
    "Halo": halo,
    "Until idle": particles,
    "Merge": merge,
    "Swap and gather": swap,
    "Bisection": bisection,
    "Sort": sort,
    "Failure": failure,
}
