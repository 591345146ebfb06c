"""Going through a volume as a plan says, while a thread reads the next block."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from parablocks import perf
from parablocks.comm import Box, Group, InputError, Piece
from parablocks.comm.box import Index
from parablocks.comm.channel import OrderedChannel
from parablocks.comm.memory import require_memory
from parablocks.io.stored import OpenFiles
from parablocks.io.streaming.feed import Feed
from parablocks.io.streaming.plan import Plan

_NOWHERE = Box.of((0, 0, 0))
_POLL_SECONDS = 1e-3  # between polls for messages while the disk is busy


@dataclass(frozen=True)
class CacheBlock(Piece):
    """This rank's job in a cache block.

    Attributes:
        core: The part of the volume that this job works on.
        box: The core with its halo.
        arrays: The values in ``box``, by name.
        results: For each axis along which results are passed, what the job upstream left in its
            own, or ``None`` if this is the first. What is left here goes downstream.
    """

    core: Box
    results: dict[int, Any]


def cache_blocks(group: Group, feed: Feed, plan: Plan) -> Iterator[CacheBlock]:
    """Go through this rank's jobs, in an order that keeps the plan's dependencies. Collective.

    A block's arrays are overwritten once the next is asked for. Every rank gets as many blocks as
    the plan has steps, and must go through all; a core may be empty. A rank waits only for those
    upstream, so with results to pass on the ranks work as a pipeline.

    Args:
        group: The ranks.
        feed: The arrays to go through.
        plan: A plan that ``make_plan`` has made for these ranks and this feed.
    """
    if (plan.ranks, plan.source.shape) != (group.size, feed.shape):
        raise InputError(
            f"The plan is for {plan.ranks} ranks and the shape {plan.source.shape}, but here are "
            f"{group.size} and {feed.shape}."
        )
    require_memory(group, plan.memory - plan.workspace, "The plan", "Lower the budget.")
    if plan.is_copied:
        feed.copy_to_scratch(group, plan.budget)
    places, links = list(plan.places(group.rank)), _Links(group, plan)
    size = math.prod(plan.held_shape)  # one buffer is worked on while the other is read into
    buffers = [{n: np.empty(size, kind) for n, kind in feed.kinds.items()} for _ in places[:2]]
    reader = _reader(os.getpid())

    with OpenFiles(exact=True) as files, ExitStack() as at_exit:

        def fetch(step: int) -> Piece:
            job = plan.job(place) if (place := places[step]) else None
            box, views = job.holds if job else _NOWHERE, {}
            for name, buffer in buffers[step % 2].items():
                views[name] = buffer[: box.size].reshape(box.shape + buffer.shape[1:])
            held = Piece(box, views)
            if job:
                feed.read(files, held.cut(job.reads))
            if step == len(places) - 1:
                feed.finish(files)
            return held

        coming = reader.submit(fetch, 0)
        at_exit.callback(lambda: wait([coming]))  # the files stay open for a read under way
        for step, place in enumerate(places):
            perf.progress.report(step / len(places))
            held = _arrived(group, coming)
            if place:
                links.trade_layers(place, held)
            if step + 1 < len(places):  # only now is the other buffer free
                coming = reader.submit(fetch, step + 1)
            results = links.take_results(place) if place else {}
            core = plan.job(place).core if place else _NOWHERE
            yield CacheBlock(held.box, held.arrays, core, results)
            if place:
                links.pass_results(place, results)
    links.close()
    group.barrier()  # a scratch copy may go only when no rank reads it


@cache
def _reader(process: int) -> ThreadPoolExecutor:
    """One thread for all passes. A new one could map its stack before the last has freed its own.

    It is keyed on the process, since threads do not survive a fork.
    """
    return ThreadPoolExecutor(1, "parablocks-read")


@perf.phase("read")
def _arrived(group: Group, coming: Future[Piece]) -> Piece:
    while not wait([coming], _POLL_SECONDS).done:
        group.transport.poll()
    return coming.result()


class _Links:
    """The channels between a rank's jobs and their neighbours, for halo layers and results."""

    def __init__(self, group: Group, plan: Plan) -> None:
        self._plan, demand = plan, plan.demand
        self._layers = {a: OrderedChannel[Piece](group) for a in range(3) if demand.overlap(a)}
        passing = filter(demand.passes_along, range(3))
        self._results = {axis: OrderedChannel[object](group) for axis in passing}

    @perf.phase("halo")
    def trade_layers(self, place: Index, held: Piece) -> None:
        plan = self._plan
        for axis, channel in self._layers.items():
            if before := plan.neighbour(place, axis, -1):
                layers = channel.receive(plan.rank_at(before))
                for name, array in layers.arrays.items():
                    held.arrays[name][layers.box.within(held.box)] = array
            if after := plan.neighbour(place, axis, 1):
                channel.send(plan.rank_at(after), held.cut(plan.job(after).inflow(axis)))

    def take_results(self, place: Index) -> dict[int, object]:
        results: dict[int, object] = dict.fromkeys(self._results)
        for axis, channel in self._results.items():
            if before := self._plan.neighbour(place, axis, -1):
                results[axis] = channel.receive(self._plan.rank_at(before))
        return results

    def pass_results(self, place: Index, results: dict[int, object]) -> None:
        for axis, channel in self._results.items():
            if after := self._plan.neighbour(place, axis, 1):
                channel.send(self._plan.rank_at(after), results.get(axis))

    def close(self) -> None:
        for channels in (self._layers, self._results):
            for channel in channels.values():
                channel.close()
