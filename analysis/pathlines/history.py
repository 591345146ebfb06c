"""The paths so far of particles that follow a simulation.

After each step, the new points go to the rank that keeps their line, and are appended there. So
the cost of a step does not depend on how long the lines are, and a rank can join its lines alone.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Generic, TypeVar

import numpy as np

from parablocks import perf
from parablocks.analysis.tracing.engine import Engine
from parablocks.analysis.tracing.point_buffer import Pages
from parablocks.analysis.tracing.stepping import Reason
from parablocks.analysis.tracing.stitch import Allocator, Lines, TracedParts, stitch
from parablocks.analysis.tracing.time_loop import TimeLoop
from parablocks.base.types import Array, DType
from parablocks.comm import Group
from parablocks.comm.memory import require_memory
from parablocks.comm.query import send_items

Name = TypeVar("Name")


class PathHistory:
    """Takes over what ``engine`` records. A line is kept by the rank ``key % size``."""

    def __init__(self, engine: Engine, time_loop: TimeLoop) -> None:
        self._engine, self._time_loop, self._has_lines = engine, time_loop, False
        whole_number = np.dtype(np.int64)
        self._points = _GrowingTable(engine.tracer.columns)
        self._pages = _GrowingTable(dict.fromkeys(Pages._fields[:4], whole_number))
        self._ends = _GrowingTable(dict.fromkeys(("keys", "reasons"), whole_number))

    @perf.phase("collect")
    def collect(self) -> bool:
        """Take the new points and ends. Returns whether any rank has a line yet. Collective."""
        engine, group = self._engine, self._engine.group
        outgoing: list[tuple[int, Pages | dict[str, Array]]] = []
        for pages in (buffer.pages for buffer in engine.tracer.point_buffers):
            keepers = np.where(pages.counts > 0, pages.keys % group.size, -1)
            ranks = np.unique(keepers[keepers >= 0]).tolist()
            outgoing += [(rank, pages.only(keepers == rank)) for rank in ranks]
        engine.tracer.forget_points()
        stopped = self._time_loop.take_stopped()
        keepers = stopped.keys % group.size
        for rank in np.unique(keepers).tolist():
            own = stopped.only(keepers == rank)
            outgoing.append((rank, {"keys": own.keys, "reasons": own.reasons}))

        has_line = False
        for received in send_items(group, outgoing):
            if isinstance(received, Pages):
                has_line |= bool((received.firsts + received.counts > 1).any())
                self._pages.append(received._asdict() | {"rows": received.rows + self._points.size})
                self._points.append(received.columns)
            else:
                self._ends.append(received)
        self._has_lines = self._has_lines or group.any(has_line)
        return self._has_lines

    def lines(self, group: Group, allocate: Allocator) -> Lines:
        """This rank's lines. Only to count them does it meet the other ranks of ``group``."""
        keys, firsts, rows, counts = self._pages.columns().values()
        stopped, reasons = self._ends.columns().values()
        started = keys[firsts == 0]
        ends = [(started, np.full(len(started), int(Reason.OUT_OF_TIME))), (stopped, reasons)]
        pages = Pages(keys, firsts, rows, counts, self._points.columns())
        own = TracedParts(self._engine.tracer.columns, [pages], ends, self._engine.workload())
        lines = stitch(Group(), own, allocate)
        untraced = dict(sorted(group.allreduce(Counter(lines.untraced)).items()))
        return replace(lines, total=group.allreduce(lines.total), untraced=untraced)


class _GrowingTable(Generic[Name]):
    """Columns to which rows are appended. Their room doubles, so old rows are seldom moved."""

    def __init__(self, types: Mapping[Name, DType]) -> None:
        self.size, self._types = 0, types
        self._room = {name: np.empty(0, dtype) for name, dtype in types.items()}

    def columns(self) -> dict[Name, Array]:
        return {name: room[: self.size] for name, room in self._room.items()}

    def append(self, rows: Mapping[Name, Array]) -> None:
        for name, room in self._room.items():
            end = self.size + len(rows[name])
            if end > len(room):
                dtype, remedy = self._types[name], "Use fewer seeds or steps, or more nodes."
                require_memory(Group(), 2 * end * dtype.itemsize, "Keeping the paths", remedy)
                self._room[name] = np.empty(2 * end, dtype)
                self._room[name][: self.size] = room[: self.size]
            self._room[name][self.size : end] = rows[name]
        self.size = end
