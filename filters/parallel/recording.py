"""A run of BlockLagrangian: when particles start, and when they are written."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkImageData

from parablocks.analysis import Grid
from parablocks.analysis.lagrangian import FlowMapper
from parablocks.analysis.lagrangian.probes import difference, probes_of
from parablocks.analysis.tracing import Flow
from parablocks.analysis.tracing.stepping import Reason
from parablocks.bridge import tables
from parablocks.comm import BlockField, Group, InputError
from parablocks.filters.parallel.map_folder import Folder, Outset
from parablocks.filters.parallel.sampling import fill_image
from parablocks.filters.parallel.tracing import Reading
from parablocks.io.vtk.flow_maps import SPECS, Header, read_map, write_map

# By what share of its speed a flow may differ from the one that the folder's last map has probed.
_SAME_MOMENT = 0.01  # which allows for a restart from values of lower precision
_SOME_STEPS_LATER = 0.3


class Plan(NamedTuple):
    interval: int
    checkpoint_interval: int
    exchanges: bool
    periodic: tuple[bool, ...]
    folder: Folder | None
    follows_simulation: bool
    reading: Reading


class Recording:
    """``latest`` is the latest map as an image. ``flow_in`` makes the mapper's flow of a step."""

    def __init__(
        self,
        group: Group,
        plan: Plan,
        time: float,
        whole: Flow,
        grid: Grid,
        flow_in: Callable[[Group, list[Any]], Flow | None],
    ) -> None:
        self._plan, self._flow_in = plan, flow_in
        self.mapper = FlowMapper(whole, grid, exchange=plan.exchanges)
        self.latest = vtkImageData()
        outset = plan.folder.open_at(group, time, grid, plan.exchanges) if plan.folder else Outset()
        self.warnings = list[str]()
        self._outset: Outset | None = outset  # until the particles have set out
        self._number, self._steps, self._all_steps = outset.number, 0, -1
        self.is_intact = False  # whether it could go on, if the step under way failed now
        self._failure: Exception | None = None
        self._finished_at = np.nan

    @property
    def is_finished(self) -> bool:
        return self._finished_at == self.mapper.time

    @property
    def meets_next(self) -> bool:
        """Whether the next step has work for all ranks together, whatever the method."""
        is_last = self._steps + 1 >= self._plan.interval
        return bool(self._outset) or is_last or self._saves_at(self._all_steps + 1)

    def take(self, group: Group, time: float, parts: list[Any]) -> None:
        """One step. Without exchange, ``group`` is used only if it ``meets_next``."""
        meets, self._all_steps = self.meets_next, self._all_steps + 1
        if meets or self._plan.exchanges:
            self._raise_failure()
            flow = self._flow_in(group, parts)
            group.barrier()  # so that all ranks are intact or none is
            self.is_intact = False
            if self._outset:
                self._set_out(group, self._outset, time, flow)
            else:
                self._advance(group, time, flow)
        else:
            self._steps += 1
            try:
                if not self._failure:
                    self.mapper.advance(time, self._flow_in(group, parts))
            except Exception as error:  # the other ranks hear of it when they next meet
                self._failure = error

    def checkpoint(self, group: Group) -> None:
        """Collective."""
        self._raise_failure()
        if (folder := self._plan.folder) and not self._outset and self._all_steps:
            file = folder.make(group, folder.checkpoint_file(self._header()))
            self._save(file, self.mapper.collect(group), *SPECS, "slopes", "rates")

    def finish(self, group: Group, checkpoint: bool = True) -> None:
        """Write the map under way, short as it is. Collective."""
        self._raise_failure()
        if not self.is_finished:
            if self._steps:
                self._write(group)
            if checkpoint:
                self.checkpoint(group)
            self._finished_at = self.mapper.time

    def _set_out(self, group: Group, outset: Outset, time: float, flow: Flow | None) -> None:
        mapper, last = self.mapper, outset.last
        if last and not (outset.checkpoint or outset.has_other_seeds) and _is_after(last.end, time):
            if not self._all_steps:  # the earlier run's last map is good for a while yet
                self._seed(group, time, flow)
            return
        outset = self._cleared_for(group, outset, time, flow)
        self._outset, self._number, last = None, outset.number, outset.last
        if outset.checkpoint:
            header, _, state = read_map(outset.checkpoint, mapper.box(flow))
            mapper.resume(header.start, header.end, state, flow)
            mapper.step = header.last_step
            self._steps, self._all_steps = header.steps, header.all_steps
            self._show(group, mapper.collect(group))
            if time > header.end + 1e-3 * header.last_step:
                self._all_steps += 1
                self._advance(group, time, flow)
            return
        self._seed(group, time, flow)
        if last and _is_after(time, last.end):
            self.warnings.append(
                f"No flow map covers the time from {last.end:.10g} to {time:.10g}. If "
                "that is due to a restart, set CheckpointInterval to the simulation's own."
            )

    def _seed(self, group: Group, time: float, flow: Flow | None) -> None:
        self.mapper.seed(time, flow)
        self._show(group, self.mapper.collect(group))

    def _cleared_for(self, group: Group, outset: Outset, time: float, flow: Flow | None) -> Outset:
        """Set aside the files that this run must not be mixed with. Returns how it then begins."""
        if not (folder := self._plan.folder):
            return outset
        if cause := self._why_not_continue(group, outset, time, flow):
            if not self._plan.follows_simulation:
                raise InputError(
                    f"{folder.path} holds flow maps that this input does not continue: {cause}. "
                    "Give it another Directory."
                )
            # A simulation cannot be run again as easily, so it goes on.
            aside = folder.set_aside(group)
            self.warnings.append(f"The earlier flow maps were moved to {aside}, because {cause}.")
            return Outset()
        if outset.stale:
            aside = folder.set_aside(group, outset.stale)
            self.warnings.append(
                f"An earlier run's files for the time after {time:.10g} were moved to {aside}."
            )
        return outset

    def _why_not_continue(
        self, group: Group, outset: Outset, time: float, flow: Flow | None
    ) -> str:
        """Empty if the folder's maps may be those of this flow. Collective."""
        if outset.has_other_seeds:
            return "they have other seeds"
        last, metric = outset.last, self._plan.reading.metric
        if last and not np.allclose(last.scales, metric.scales, rtol=1e-9, atol=0):
            return "their velocities were taken in other units"
        if not (last and last.probes):  # older maps have none
            return ""
        is_later, is_live = _is_after(time, last.end), self._plan.follows_simulation
        if is_later and not (is_live or outset.checkpoint):
            return f"they end at the time {last.end:.10g}, for which the input has no step"
        has_drifted = is_later or (is_live and self._all_steps > 0)
        probes = np.reshape(last.probes, (-1, 6))
        velocities = self.mapper.velocities_at(group, probes[:, :3], time, flow)
        if difference(probes, velocities) > (_SOME_STEPS_LATER if has_drifted else _SAME_MOMENT):
            return f"their flow had other velocities at the time {last.end:.10g}"
        return ""

    def _advance(self, group: Group, time: float, flow: Flow | None) -> None:
        self.mapper.advance(time, flow)
        self._steps += 1
        if self._steps >= self._plan.interval:
            self._write(group)
            self._number, self._steps = self._number + 1, 0
            self.mapper.seed(time, flow)
        if self._saves_at(self._all_steps):
            self.checkpoint(group)

    def _write(self, group: Group) -> None:
        if not group.same(self._header()):
            raise InputError("The ranks' inputs have different times. Check what feeds it.")
        field = self.mapper.collect(group)
        if folder := self._plan.folder:
            self._save(folder.make(group, folder.map_file(self._number)), field, *SPECS)
        self._show(group, field)

    def _save(self, file: Path, field: BlockField, *keys: str) -> None:
        probes = tuple(probes_of(field, self.mapper.grid).ravel().tolist())
        write_map(file, self.mapper.grid, field, self._header()._replace(probes=probes), *keys)

    def _show(self, group: Group, field: BlockField) -> None:
        self.latest = vtkImageData()
        fill_image(group, self.latest, self.mapper.grid, field.only(*SPECS), SPECS)
        reasons = (block.arrays["reasons"] for block in field.blocks.values())
        dropped = group.allreduce(sum(int((own == Reason.DROPPED).sum()) for own in reasons))
        fields = self._header().fields() | {"DroppedParticles": np.array([dropped])}
        tables.add_columns(self.latest.GetFieldData(), fields)

    def _header(self) -> Header:
        mapper, counts = self.mapper, (self._number, self._steps, self._all_steps)
        flags = self._plan.exchanges, self._plan.periodic
        metric, units = self._plan.reading.metric, self._plan.reading.units
        header = Header(mapper.start, mapper.time, mapper.step, *counts, *flags)
        return header._replace(scales=metric.scales, are_eastward=metric.are_eastward, units=units)

    def _saves_at(self, step: int) -> bool:
        return bool(self._plan.checkpoint_interval) and step % self._plan.checkpoint_interval == 0

    def _raise_failure(self) -> None:
        if self._failure:
            raise self._failure


def _is_after(time: float, other: float) -> bool:
    """By more than rounding."""
    return time > other + 1e-9 * abs(time)
