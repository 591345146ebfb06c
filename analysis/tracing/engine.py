"""The block-parallel engine: launch, advance and hand on, in epochs with balancing between them.

A block is a region during some time steps. A particle leaves it across a face, an edge or a corner
in space, or at its end in time, where it waits for the next steps to be read. In an epoch, every
particle moves up to a common pause. ``_run_epoch`` is the algorithm; the rest prepares for it.
"""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache, reduce
from typing import Literal, NamedTuple

import numpy as np

from parablocks import perf
from parablocks.analysis.tracing import particles as at
from parablocks.analysis.tracing.advect import sort_out
from parablocks.analysis.tracing.blocks import USUAL_SECONDS, Progress, TracingBlock, rebalanced
from parablocks.analysis.tracing.end_points import COLUMNS, EndPoints
from parablocks.analysis.tracing.flows import Flow, Selection, Space, Values
from parablocks.analysis.tracing.seeds import BYTES_PER_PARTICLE, Seeds
from parablocks.analysis.tracing.stepping import require_choice
from parablocks.analysis.tracing.tracer import BlockWindow, Tracer
from parablocks.analysis.tracing.windows import Windows, clock_step, windows_of_epoch
from parablocks.base.types import Floats, Indices
from parablocks.comm import Box, InputError, Outbox, exchange_until_idle
from parablocks.comm.balance import LEAST_SECONDS
from parablocks.comm.memory import require_memory
from parablocks.comm.query import ask, joined

Balancing = Literal["off", "auto", "always"]

_FIRST_EPOCH, _GROWTH = 16, 8  # in steps
_LOOKAHEAD = 512  # steps for which the waiting particles are expected to stay where they are
_FEW_SEEDS = 256  # which are not worth sorting
_CHUNK = 2**14  # particles: what NumPy makes of so many stays in the cache


class Workload(NamedTuple):
    """What one rank did.

    Attributes:
        steps: The integration steps that it took.
        hand_offs: How often a particle passed from one of its blocks to any other.
        idle_seconds: How long it waited for particles.
        blocks_received: How many blocks load balancing gave it.
    """

    steps: int
    hand_offs: int
    idle_seconds: float
    blocks_received: int


Report = Callable[[int], None] | None  # hears how many particles have stopped on this rank


class Engine:
    """Moves particles from block to block. ``load``, ``launch`` and ``run`` are collective."""

    def __init__(
        self, space: Space, balancing: Balancing, tracer: Tracer | None = None, particles: int = 0
    ) -> None:
        """Without a ``tracer`` to record their paths, only the particles' ends are kept.

        ``particles`` is the number that all ranks will launch at first, if that is known.
        """
        require_choice("balancing", balancing, ("off", "auto", "always"))
        self.group, self.tracer = space.layout.group, tracer or Tracer({}, "")
        self.space, self._layout = space, space.layout
        self._balancing = balancing if self.group.size > 1 else "off"
        regions = space.regions.items()
        self._blocks = {gid: TracingBlock(region, self.group.rank, gid) for gid, region in regions}
        self._launched: list[Floats] = []  # new particles that may belong to any block
        self._others: Floats = np.zeros((0, 0))  # scratch for particles that stop or leave
        self._ends: list[Floats] = []  # the particles that have stopped here
        self._stopped = self._steps = self._hand_offs = self._received = 0
        self._idle = self._steps_each = 0.0
        self._particles, self._steps_before = particles, 0  # of all ranks, at the last pause

    def load(self, step: int, flow: Flow, *, copy: bool = False) -> None:
        """Give each block its values of a time step, wherever it has moved to."""
        homes = self.space.values_of(flow)
        if copy:
            homes = {gid: values.copy() for gid, values in homes.items()}
            for region in self.space.regions.values():
                region.stop_borrowing()

        def cut_out(request: tuple[int, Sequence[Selection]]) -> Values:
            home, cuts = request
            return reduce(lambda values, cut: cut.of(values), cuts, homes[home])

        requests = ((b.home_rank, gid, (b.home, b.cuts)) for gid, b in self._blocks.items())
        has_moved = self._layout is not self.space.layout
        for gid, values in ask(self.group, requests, cut_out) if has_moved else homes.items():
            self._blocks[gid].levels[step] = values

    def forget(self, steps: Sequence[int]) -> None:
        for block in self._blocks.values():
            block.levels = {step: v for step, v in block.levels.items() if step not in steps}

    def relaunch(self, ends: EndPoints, rules: np.void, start: float) -> None:
        """Add particles that go on forward in time from where an earlier run has left them."""
        particles, order = self.launch(Seeds(ends.points, ends.keys), [1], rules, start)
        particles[:, at.SLOPES : at.SLOPES + 3] = ends.slopes[order]
        particles[:, at.CELL_RATE], particles[:, at.LEVEL] = ends.rates[order], ends.levels[order]
        if not rules["has_lag"]:  # which takes a sample of the new field at the start
            particles[:, at.STAGE] = particles[:, at.POINTS] = 1

    def launch(
        self, seeds: Seeds, signs: Sequence[int], rules: np.void, start: float = 0
    ) -> tuple[Floats, Indices | slice]:
        """Add this rank's seeds to the next run, which will have ``rules`` of the same kind.

        Returns the new particles and the seeds' order, in which neighbours share caches.
        """
        if len(seeds.ids) and not 0 <= seeds.ids.min() <= seeds.ids.max() < at.LARGEST_ID:
            raise InputError(f"Seed ids run from {seeds.ids.min()} and must be from 0 to 2**53.")
        size = len(seeds.ids) * BYTES_PER_PARTICLE * len(signs)
        require_memory(self.group, size, "Starting the seeds", "Use fewer, or more nodes.")
        order: Indices | slice = slice(None)
        if not seeds.are_in_order and len(seeds.ids) >= _FEW_SEEDS:
            order = _order_in_space(self.space, seeds.points)
            seeds = Seeds(seeds.points.take(order, axis=0), seeds.ids[order])
        particles = at.launch(seeds, signs, rules, start)

        # A stretch of particles that are all in one block here stays where it is in memory.
        homes = [self._locate(particles[n : n + _CHUNK]) for n in range(0, len(particles), _CHUNK)]
        rest = particles
        for home, chunks in itertools.groupby(homes):
            size = _CHUNK * len(list(chunks))
            (self._launched if home is None else self._blocks[home].waiting).append(rest[:size])
            rest = rest[size:]
        return particles, order

    def _locate(self, particles: Floats) -> int | None:
        """Give new particles their cells. Returns the block here that has all, if one does."""
        cells = self.space.cells_near(particles[:, at.POSITION : at.POSITION + 3])
        particles[:, at.CELL : at.CELL + 3] = cells
        axes = cells.T[::-1]
        box = Box(tuple(int(own.min()) for own in axes), tuple(int(own.max()) + 1 for own in axes))
        return next((gid for gid, core in self._layout.cores.items() if core & box == box), None)

    def run(
        self, windows: Windows, start: float = 0, steps_after: float = 0, report: Report = None
    ) -> None:
        """Take all particles through ``windows``, up to the last one's pause.

        ``start`` is the time, or 0 for streamlines. ``steps_after`` more are to come in later runs.
        """
        rules = windows[-1].rules
        step, end = max(clock_step(window.rules) for window in windows), float(rules["pause"])
        for pause in self._pauses(start, step, end):
            self._run_epoch(windows, start, pause, report)
            self._steps_each, start = self._steps_each + (pause - start) / step, pause
            steps_left = (end - pause) / step + steps_after
            if self._balancing != "off" and steps_left > 0:
                levels_per_step = step * rules["rate"]
                if not self._balance(steps_left, len(windows) + 1, levels_per_step):
                    return

    def _balance(self, steps_left: float, levels: int, levels_per_step: float) -> bool:
        """Move blocks, with their time steps, if that pays. Returns whether any particle waits."""
        progress = Progress.of(self.group, self._blocks.values())
        ahead = min(steps_left, max(_LOOKAHEAD, 8 * self._steps_each))
        if (stopped := self._particles - progress.waiting) > 0:  # the rest may soon do the same
            ahead = min(ahead, max(progress.steps - self._steps_before, 1) / stopped)
        self._particles, self._steps_before = progress.waiting, progress.steps
        if not progress.waiting:
            return False
        always, all_levels = self._balancing == "always", levels + ahead * levels_per_step
        if moved := rebalanced(self._layout, self._blocks, progress, ahead, all_levels, always):
            self._layout, self._blocks, received = moved
            self._received += received
        return True

    def ends(self) -> Iterator[EndPoints]:
        """The particles that have stopped here, and those that wait for a later run, in parts."""
        self._ends = [joined(self._ends)] if self._ends else []
        waiting = (some for block in self._blocks.values() for some in block.waiting)
        for particles in (*self._ends, *waiting, *self._launched):
            for first in range(0, len(particles), _CHUNK):
                yield EndPoints.of(particles[first : first + _CHUNK])

    def take_stopped(self) -> EndPoints:
        """Remove and return the particles that have stopped here before the pause."""
        stopped, self._ends = EndPoints.joined(map(EndPoints.of, self._ends)), []
        return stopped

    def clear(self) -> None:
        """Drop this rank's particles."""
        self._ends, self._launched = [], []
        for block in self._blocks.values():
            block.waiting = []

    def workload(self) -> Workload:
        return Workload(self._steps, self._hand_offs, self._idle, self._received)

    def _pauses(self, start: float, step: float, end: float) -> Iterator[float]:
        """Epochs are short at first, when an uneven load shows, and then longer and longer."""
        while self._balancing != "off":
            length = step * max(_FIRST_EPOCH, (_GROWTH - 1) * self._steps_each)
            if self._balancing == "auto" and self._particles:  # a pause must be worth its rounds
                length = max(length, step * (LEAST_SECONDS // (self._particles * USUAL_SECONDS)))
            if (start := start + length) + length / 2 >= end:
                break
            yield start
        yield end

    def _run_epoch(self, windows: Windows, start: float, pause: float, report: Report) -> None:
        """Advance all particles up to ``pause``, handing them on as they leave a block."""
        windows, longest = windows_of_epoch(windows, start, pause)
        working = 0.0

        @cache
        def block_window_of(gid: int, window: int) -> BlockWindow:
            region, (rules, steps) = self._blocks[gid].region, windows[window]
            levels = [self._blocks[gid].levels[step] for step in steps]
            return BlockWindow(rules, region, levels, region.flow_arrays(*levels))

        def advance(gid: int, particles: Floats, outbox: Outbox) -> None:
            nonlocal working
            began, block = time.perf_counter(), self._blocks[gid]
            for window in range(len(windows)):
                if len(particles):
                    block_window = block_window_of(gid, window)
                    particles = at.by_columns(particles)
                    self._integrate(block, block_window, particles)
                    particles = self._hand_on(block, block_window, particles, outbox)
            if len(particles):
                block.waiting.append(particles)
            if report:
                report(self._stopped)
            working += time.perf_counter() - began

        def waiting() -> Iterator[tuple[int, Floats]]:
            for gid, block in self._blocks.items():
                some, block.waiting = block.waiting, []
                yield from ((gid, particles) for particles in some)

        new = np.ascontiguousarray(joined(self._launched or [np.zeros((0, at.SLOPES))]))
        self._launched, began = [], time.perf_counter()
        batch, cells = self.tracer.batch(longest), at.wanted_cells(new)
        exchange_until_idle(self._layout, new, cells, advance, batch=batch, waiting=waiting())
        self._idle += time.perf_counter() - began - working

    def _integrate(self, block: TracingBlock, block_window: BlockWindow, particles: Floats) -> None:
        """Move ``particles`` for a while, and measure that work."""
        self.tracer.prepare(block_window, particles)
        began = time.perf_counter()
        steps = self.tracer.advance(block_window, particles)
        block.seconds += time.perf_counter() - began
        block.steps += steps
        self._steps += steps

    def _hand_on(
        self, block: TracingBlock, block_window: BlockWindow, particles: Floats, outbox: Outbox
    ) -> Floats:
        """Note those that have stopped, and send on those that go on. Returns the ones left."""
        if len(self._others) < len(particles) or self._others.shape[1] != particles.shape[1]:
            self._others = np.empty(particles.shape)
        stopped, going = sort_out(at.Batch.of(particles), block_window.rules, self._others)
        if stopped:
            self._ends.append(self._others[:stopped, :COLUMNS].copy())
            self._stopped += stopped
        if going:
            others = self._others[-going:]
            leaves = ~block.region.core.holds(cells := at.wanted_cells(others))
            others[leaves, at.HOST] = at.NOWHERE
            outbox.send_to_owners(others, cells)
            self._hand_offs += (count := int(leaves.sum()))
            perf.count("hand-offs", count)
        left = particles[: len(particles) - stopped - going]
        are_few = 4 * len(left) <= len(particles)  # and must not keep the memory of many
        return left.copy("F") if are_few else left


def _order_in_space(space: Space, points: Floats) -> Indices:
    """Sort by 32³ bins, whose numbers are short enough for NumPy's radix sort."""
    shift = max(max(space.layout.domain.shape).bit_length() - 5, 1)
    x, y, z = (space.cells_near(points) >> shift).T
    return np.argsort((x + (y << 5) + (z << 10)).astype(np.uint16), kind="stable")
