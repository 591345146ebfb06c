"""The map primitive: one kernel over a range, on this rank's threads.

Kernels release the GIL and run on plain Python threads. Unlike Numba's own parallel loops that
compiles quickly, needs no threading library beside ParaView's, and can report progress and stop.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from parablocks.base.errors import InputError
from parablocks.base.launcher import number_in
from parablocks.base.node import node_share
from parablocks.perf import progress

T = TypeVar("T")
R = TypeVar("R")

_THREAD_VARIABLES = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS")
_CHUNKS_PER_THREAD = 16

_chosen: int | None = None


def set_threads(count: int | None) -> None:
    """Choose how many threads the analyses use on this rank from now on.

    Args:
        count: At least 1. ``None`` goes back to the default: ``NUMBA_NUM_THREADS``, or else
            ``OMP_NUM_THREADS``, or else this rank's share of its node's cores.
    """
    global _chosen
    if count is not None and count < 1:
        raise InputError(f"The number of threads must be at least 1, not {count}.")
    _chosen = count


@contextmanager
def at_most(count: int) -> Iterator[None]:
    """Use no more than ``count`` threads inside the block."""
    before = _chosen
    set_threads(min(count, thread_count()))
    try:
        yield
    finally:
        set_threads(before)


def thread_count() -> int:
    """The count from ``set_threads`` or the environment, or else this rank's share of the cores."""
    for count in (_chosen, *map(number_in, _THREAD_VARIABLES)):
        if count:
            return count
    return node_share().cores


def for_each(kernel: Callable[..., None], count: int, *arguments: object, grain: int) -> None:
    """Call ``kernel(begin, end, *arguments)`` on chunks of ``range(count)``.

    ``grain`` is the least that is worth waking a thread for.
    """
    if count <= grain:
        kernel(0, count, *arguments)
        progress.report()
        return
    threads = thread_count()
    size = max(grain, -(-count // (threads * _CHUNKS_PER_THREAD)), 1)
    kernel(0, 0, *arguments)  # compile here, where progress is watched
    map_tasks(lambda at: kernel(at, min(at + size, count), *arguments), range(0, count, size))


def map_tasks(function: Callable[[T], R], tasks: Iterable[T]) -> list[R]:
    """``function`` of each task, on this rank's threads. It must not start threads itself."""
    numbered = list(enumerate(tasks))
    waiting, results = iter(numbered), {}

    def drain(_: int) -> None:
        try:
            for number, task in waiting:
                results[number] = function(task)
                progress.report()
        finally:
            deque(waiting, 0)  # after a failure, no thread begins another task

    in_parallel(drain, range(min(thread_count(), len(numbered))))
    return [results[number] for number, _ in numbered]


def in_parallel(function: Callable[[T], R], tasks: Sequence[T]) -> list[R]:
    """``function`` of each task, a thread to each. The first runs on the calling thread."""
    if len(tasks) == 1:
        return [function(tasks[0])]
    others = [_pool(os.getpid(), thread_count()).submit(function, task) for task in tasks[1:]]
    try:
        return [function(task) for task in tasks[:1]] + [other.result() for other in others]
    finally:
        wait(others)


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed on the process, since threads do not survive a fork."""
    return ThreadPoolExecutor(threads, thread_name_prefix="parablocks")
