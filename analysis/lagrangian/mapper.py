"""Particles that keep pace with a simulation (Malony et al., "When Parallel Performance...", 2020).

A step is Heun's. A particle carries its velocity from the step before, and both new samples are of
the present one, so no field is kept or copied.

A particle that would cross more than two cells stops before that step. It takes the step again in a
second engine, by Runge-Kutta sub-steps, and then comes back.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from parablocks import perf
from parablocks.analysis.tracing import Flow, GridFlow, Workload
from parablocks.analysis.tracing.end_points import EndPoints
from parablocks.analysis.tracing.engine import Engine
from parablocks.analysis.tracing.particles import TOO_FAST, seed_ids
from parablocks.analysis.tracing.seed_grid import (
    boxes_to_seed,
    ends_at_seeds,
    even_share,
    require_seed_grid,
    seeds_in,
)
from parablocks.analysis.tracing.seeds import Seeds
from parablocks.analysis.tracing.stepping import Reason, allow_sub_steps, new_rules
from parablocks.analysis.tracing.windows import TimeWindow
from parablocks.base.types import Flags, Floats
from parablocks.comm import BlockField, Box, Decomposition, Group, InputError, Piece, RegularLayout
from parablocks.comm.adopted import AdoptedLayout
from parablocks.comm.domain import Domain
from parablocks.datamodel.grid import Grid

_MOST_CELLS = 2  # in one step of Heun's
_SAME_PLACE = 1e-3  # of the distance between seeds
_PROBES = 64
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2  # whose multiples fall on no regular pattern of a grid
_LEAST_FOUND = 0.75  # the share of the probes that must still lie in the data


class FlowMapper:
    """Makes flow maps: ``seed`` begins one, ``advance`` takes a step, and ``collect`` gives it.

    Args:
        whole: The flow of all ranks at the first step.
        grid: A uniform grid, with a particle at each point.
        exchange: If true, the flows of later steps are of all ranks, and every method is
            collective. Otherwise each is of this rank's piece alone, or ``None`` if it has none;
            particles that leave the piece are dropped, and only reading the map is collective.

    Attributes:
        start: The time at which the map began.
        time: The time that it has reached.
        step: The duration of its last step.
    """

    def __init__(self, whole: Flow, grid: Grid, *, exchange: bool = True) -> None:
        require_seed_grid(whole.group, grid)
        self.grid, self.exchanges = grid, exchange
        self.start = self.time = self.step = 0.0
        self._engine: Engine | None = None
        self._sub_stepper: Engine | None = None
        self._metric = whole.metric
        self._stopped: list[EndPoints] = []
        self._slack = _SAME_PLACE * grid.finest
        self._bounds, self._fills_bounds = whole.open_bounds(), whole.grid is not None
        self._own = self._rows(whole.group).core(whole.group.rank)
        # The boxes in which this rank gathers the ends. On a mesh they are not worth a space.
        on_grid = isinstance(whole, GridFlow)
        self._boxes = (
            boxes_to_seed(whole.space(), grid) if on_grid else even_share(whole.group, grid)
        )

    def box(self, flow: Flow | None) -> Box:
        """The points of the grid whose particles this rank takes over from a checkpoint."""
        if self.exchanges:
            return self._own
        if flow is None:
            return Box.of((0, 0, 0))
        corners = np.array(list(itertools.product(*flow.bounds.T))) - self.grid.origin
        indices = (np.linalg.inv(self.grid.basis) @ corners.T)[::-1]
        low, high = indices.min(axis=1) - _SAME_PLACE, indices.max(axis=1) + _SAME_PLACE
        start, stop = np.ceil(low).astype(int), np.floor(high).astype(int) + 1
        box = Box(tuple(start.tolist()), tuple(stop.tolist())) & Box.of(self.grid.shape)
        return box if box.size else Box.of((0, 0, 0))

    @perf.phase("seed")
    def seed(self, time: float, flow: Flow | None) -> None:
        """Begin a new map at ``time``, when the flow is ``flow``."""
        self.start = self.time = time
        if (engine := self._cleared(flow)) and flow:
            boxes = self._boxes if self.exchanges else [self.box(flow)]
            self._sample(engine, flow, seeds_in(self.grid, boxes), time)

    def resume(self, start: float, time: float, state: Piece, flow: Flow | None) -> None:
        """Go on with a map that was collected at ``time``. ``state`` is its part in ``box``."""
        self.start, self.time = start, time
        if not ((engine := self._cleared(flow)) and flow):
            return
        ids, reasons = seeds_in(self.grid, [state.box]).ids, state.arrays["reasons"].ravel()
        points, slopes = (state.arrays[name].reshape(-1, 3) for name in ("ends", "slopes"))
        rates = state.arrays["rates"].ravel() if "rates" in state.arrays else np.zeros(len(ids))
        levels = state.arrays.get("levels", np.full(len(ids), np.nan)).ravel()
        ends = EndPoints(ids, reasons, points, slopes, rates, levels)
        goes_on = reasons == Reason.OUT_OF_TIME
        self._stopped = [ends.only(~goes_on)]
        if not self.exchanges:  # a seed on a face that two ranks share is in the box of both
            own_bounds = np.where(np.isinf(self._bounds), self._bounds, flow.bounds)
            is_elsewhere = self._outside(points, own_bounds)
            gone, goes_on = ends.only(goes_on & is_elsewhere), goes_on & ~is_elsewhere
            gone.reasons[:] = Reason.DROPPED
            self._stopped.append(gone)
        engine.relaunch(ends.only(goes_on), self._rules(engine, "heun", start, time), time)

    def velocities_at(self, group: Group, points: Floats, time: float, flow: Flow | None) -> Floats:
        """The flow at ``points``, which all ranks give alike; NaN outside it. Collective.

        It ends the map that is under way.
        """
        own = []
        if (engine := self._cleared(flow)) and flow:
            ids = np.array(group.share(len(points)) if self.exchanges else range(len(points)), int)
            self._sample(engine, flow, Seeds(points[ids], ids), time)
            own.append(EndPoints.joined(engine.ends()))
        found = np.full(points.shape, np.nan)
        for ends in group.allreduce(own):
            found[seed_ids(ends.keys)] = ends.slopes
        return found

    @perf.phase("advance")
    def advance(self, time: float, flow: Flow | None) -> None:
        """Take the particles on to the simulation's next step, which is ``flow`` at ``time``."""
        if not self.time < time < np.inf:
            raise InputError(f"The time must ascend, but {time!r} follows {self.time!r}.")
        if (flow is None) != (self._engine is None):
            raise InputError("This rank's share of the data has changed since the step before.")
        self.step, self.time, before = time - self.time, time, self.time
        if not (flow and (engine := self._engine)):
            return
        if flow.metric != self._metric:
            raise InputError(f"The units of '{flow.vectors}' have changed since the first step.")
        rules = self._rules(engine, "heun", before, time)
        stopped = self._run(engine, flow, rules)
        is_too_fast = stopped.reasons == TOO_FAST
        self._keep(stopped.only(~is_too_fast))
        if flow.group.any(is_too_fast.any()):
            arrived = self._by_sub_steps(engine, flow, stopped.only(is_too_fast), before)
            engine.relaunch(arrived, rules, time)

    def collect(self, group: Group) -> BlockField:
        """The map so far, in the arrays of ``ends_at_seeds``, slopes included. Blocks span x."""
        return self.in_rows(self.ends(group))

    def in_rows(self, field: BlockField) -> BlockField:
        """A map's arrays in blocks that span x, one on each rank, as a file has them."""
        layout = RegularLayout(field.layout.group, self._rows(field.layout.group))
        return BlockField.distribute(layout, field.blocks.values())

    @perf.phase("collect")
    def ends(self, group: Group) -> BlockField:
        """What ``collect`` gives, in blocks that lie where most of their particles are."""
        moving = self._engine.ends() if self._engine else ()
        ends = itertools.chain(self._stopped, moving)
        layout = AdoptedLayout(group, Domain.of(self.grid.shape), self._boxes)
        field = ends_at_seeds(layout, self.grid, ends, slopes=True)
        for block in field.blocks.values():
            unfollowed = np.argwhere(block.arrays["reasons"] == 0)
            seeds = self.grid.points_at(unfollowed + block.box.start)
            is_between_ranks = self._fills_bounds & ~self._outside(seeds, self._bounds)
            reasons = np.where(is_between_ranks, Reason.DROPPED, Reason.OUT_OF_DOMAIN)
            block.arrays["reasons"][tuple(unfollowed.T)] = reasons
            block.arrays["ends"][block.arrays["reasons"] == Reason.DROPPED] = np.nan
        return field

    def workload(self) -> Workload:
        loads = [engine.workload() for engine in (self._engine, self._sub_stepper) if engine]
        return Workload._make(map(sum, zip(Workload(0, 0, 0, 0), *loads, strict=True)))

    def _rows(self, group: Group) -> Decomposition:
        return Decomposition(self.grid.shape, group.size, counts=(0, 0, 1))

    def _cleared(self, flow: Flow | None) -> Engine | None:
        if flow and not self._engine:
            self._engine = Engine(flow.space(), "off")
        if self._engine:
            self._engine.clear()
        self._stopped = []
        return self._engine

    def _rules(self, engine: Engine, method: str, start: float, end: float) -> np.void:
        """The rules for one step from ``start`` to ``end``."""
        rules = new_rules(method, self._metric, engine.space)
        rules["in_time"], rules["max_time"], rules["most_cells"] = True, np.inf, _MOST_CELLS
        rules["first_time"], rules["step"] = start, end - start
        rules["window_end"] = rules["pause"] = end
        return rules

    def _sample(self, engine: Engine, flow: Flow, seeds: Seeds, time: float) -> None:
        """Start particles at ``time``, by a step that only takes their velocities."""
        before = time - max(abs(time), 1)
        rules = self._rules(engine, "stay", before, time)
        rules["most_cells"] = np.inf
        engine.launch(seeds, [1], rules, before)
        self._keep(self._run(engine, flow, rules))

    def _by_sub_steps(self, engine: Engine, flow: Flow, fast: EndPoints, start: float) -> EndPoints:
        """Take ``fast`` particles from ``start`` to the present. Returns those that arrive."""
        self._sub_stepper = self._sub_stepper or Engine(engine.space, "off")
        rules = self._rules(engine, "rk4", start, self.time)
        rules["has_lag"], rules["level_time"], rules["rate"] = True, start, 1 / self.step
        allow_sub_steps(rules, start, self.time)
        self._sub_stepper.clear()
        self._sub_stepper.relaunch(fast, rules, start)
        self._keep(self._run(self._sub_stepper, flow, rules))
        return EndPoints.joined(self._sub_stepper.ends())

    def _run(self, engine: Engine, flow: Flow, rules: np.void) -> EndPoints:
        """Take one step through ``flow``. Returns the particles that have stopped."""
        engine.load(0, flow)
        try:
            engine.run([TimeWindow(rules, (0,))], start=float(rules["first_time"]))
        finally:
            engine.forget([0])
        return engine.take_stopped()

    def _keep(self, ends: EndPoints) -> None:
        """Keep stopped particles. One that left only this rank's piece counts as dropped."""
        if not self.exchanges:
            has_left, ahead = ends.reasons == Reason.OUT_OF_DOMAIN, self.step * ends.slopes
            is_dropped = has_left & ~self._outside(ends.points + ahead, self._bounds)
            ends.reasons[is_dropped] = Reason.DROPPED
            was_here = ~(has_left & np.isnan(ends.points[:, 0]))
            perf.count("particles dropped", int((is_dropped & was_here).sum()))
            ends = ends.only(was_here)
        if len(ends.keys):
            self._stopped.append(ends)

    def _outside(self, points: Floats, bounds: Floats) -> Flags:
        beyond = np.maximum(bounds[0] - points, points - bounds[1]) > self._slack
        return np.asarray((beyond & (bounds[0] < bounds[1])).any(axis=1))


def probes_of(field: BlockField, grid: Grid) -> Floats:
    """A few velocities by which a map's flow can be known again, the same on any ranks. Collective.

    A probe is a row of six numbers: where a particle ended, and the velocity there at that time.
    """
    fractions = np.arange(1, _PROBES + 1) * _GOLDEN_RATIO % 1
    ids = np.unique((fractions * math.prod(grid.shape)).astype(np.int64))
    indices = np.column_stack(np.unravel_index(ids, grid.shape))
    own = []
    for block in field.blocks.values():
        is_here = block.box.holds(indices)
        at = tuple((indices[is_here] - block.box.start).T)
        rows = np.column_stack([ids[is_here], block.arrays["ends"][at], block.arrays["slopes"][at]])
        has_lasted = block.arrays["reasons"][at] == Reason.OUT_OF_TIME
        own += rows[has_lasted & np.isfinite(rows).all(axis=1)].tolist()
    return np.reshape(sorted(field.layout.group.allreduce(own)), (-1, 7))[:, 1:]


def probe_error(probes: Floats, velocities: Floats) -> float:
    """How far ``velocities`` at the probes' places are from theirs, as a share of the speed.

    A velocity is NaN where the flow has no data. If many are, the error is infinite.
    """
    is_found = np.isfinite(velocities).all(axis=1)
    if is_found.mean() < _LEAST_FOUND:
        return math.inf
    before, now = probes[is_found, 3:], velocities[is_found]
    speed = max(float(np.linalg.norm(before)), float(np.linalg.norm(now)))
    return float(np.linalg.norm(now - before)) / speed if speed else 0.0
