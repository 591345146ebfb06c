"""A run of BlockLagrangian: when particles start, and when they are written."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from parablocks.analysis.lagrangian.mapper import FlowMapper, probe_error, probes_of
from parablocks.analysis.tracing import Flow
from parablocks.analysis.tracing.stepping import Reason
from parablocks.comm import BlockField, Group, InputError
from parablocks.filters.parallel.map_folder import MapFolder, Restart
from parablocks.io.vtk.flow_map_writing import MapHeader, write_map
from parablocks.operations.inputs import InputStep
from parablocks.operations.output_image import FLOW_MAP
from parablocks.operations.outputs import Outputs

# By what share of its speed a flow may differ from the one that the folder's last map has probed.
_SAME_MOMENT = 0.01  # which allows for a restart from values of lower precision
_SOME_STEPS_LATER = 0.3

# Reads a step as the flow that a FlowMapper takes.
FlowOfStep = Callable[[Group, InputStep], Flow | None]


@dataclass
class Recording:
    """Takes particles through the steps that it is given, and writes maps and checkpoints."""

    mapper: FlowMapper
    flow_of: FlowOfStep
    template: MapHeader  # what all the run's headers have in common
    interval: int
    checkpoint_interval: int
    follows_simulation: bool
    folder: MapFolder | None
    restart: Restart
    new_outputs: Callable[[], Outputs]  # gives those that take the latest map

    def __post_init__(self) -> None:
        self.warnings = list[str]()  # that the filter has yet to show
        self.is_intact = False  # whether it could go on, if the step under way failed now
        self._has_started, self._number = False, self.restart.number
        self._steps, self._all_steps, self._finished_at = 0, -1, np.nan
        self._failure: Exception | None = None

    @property
    def is_finished(self) -> bool:
        return self._finished_at == self.mapper.time

    @property
    def is_next_step_collective(self) -> bool:
        """Whether the next step has work for all ranks together, whatever the method."""
        is_last = self._steps + 1 >= self.interval
        return not self._has_started or is_last or self._saves_at(self._all_steps + 1)

    def add_step(self, group: Group, time: float, step: InputStep) -> None:
        """Without exchange, a step uses ``group`` only if ``is_next_step_collective``."""
        is_collective, self._all_steps = self.is_next_step_collective, self._all_steps + 1
        if is_collective or self.mapper.exchanges:
            self._raise_failure()
            flow = self.flow_of(group, step)
            group.barrier()  # so that all ranks are intact or none is
            self.is_intact = False
            if self._has_started:
                self._advance(group, time, flow)
            else:
                self._start(group, time, flow)
        else:
            self._steps += 1
            try:
                if not self._failure:
                    self.mapper.advance(time, self.flow_of(group, step))
            except Exception as error:  # the other ranks hear of it when they next meet
                self._failure = error

    def checkpoint(self, group: Group) -> None:
        """Save the particles, if they have moved. Collective."""
        self._raise_failure()
        if (folder := self.folder) and self._has_started and self._all_steps:
            file = folder.make(group, folder.checkpoint_file(self._header()))
            self._save(file, self.mapper.ends(group), *FLOW_MAP, "slopes", "rates", "levels")

    def finish(self, group: Group, checkpoint: bool = True) -> None:
        """Write the map under way, short as it is. Collective."""
        self._raise_failure()
        if not self.is_finished:
            if self._steps:
                self._write(group)
            if checkpoint:
                self.checkpoint(group)
            self._finished_at = self.mapper.time

    def _start(self, group: Group, time: float, flow: Flow | None) -> None:
        """Seed the particles or read a checkpoint, unless an earlier map still covers ``time``."""
        mapper, restart, last = self.mapper, self.restart, self.restart.last
        is_covered = last and _is_after(last.end, time)
        if is_covered and not (restart.checkpoint or restart.has_other_seeds):
            if not self._all_steps:  # the earlier run's last map is good for a while yet
                self._seed(group, time, flow)
            return
        restart = self._cleared_for(group, time, flow)
        self._has_started, self._number, last = True, restart.number, restart.last
        if restart.checkpoint:
            from parablocks.io.vtk.flow_maps import read_map  # which needs VTK

            header, _, piece = read_map(restart.checkpoint, mapper.box(flow))
            mapper.resume(header.start, header.end, piece, flow)
            mapper.step = header.last_step
            self._steps, self._all_steps = header.steps, header.all_steps
            self._show(group, mapper.ends(group))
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
        self._show(group, self.mapper.ends(group))

    def _cleared_for(self, group: Group, time: float, flow: Flow | None) -> Restart:
        """Set aside the files that this run must not be mixed with. Returns how it then begins."""
        if not (folder := self.folder):
            return self.restart
        if cause := self._why_not_continue(group, time, flow):
            if not self.follows_simulation:
                raise InputError(
                    f"{folder.path} holds flow maps that this input does not continue: {cause}. "
                    "Give it another Directory."
                )
            # A simulation cannot be run again as easily, so it goes on.
            aside = folder.set_aside(group)
            self.warnings.append(f"The earlier flow maps were moved to {aside}, because {cause}.")
            return Restart()
        if self.restart.stale:
            aside = folder.set_aside(group, self.restart.stale)
            self.warnings.append(
                f"An earlier run's files for the time after {time:.10g} were moved to {aside}."
            )
        return self.restart

    def _why_not_continue(self, group: Group, time: float, flow: Flow | None) -> str:
        """Why the folder's maps cannot be of this flow; empty if they can. Collective."""
        if self.restart.has_other_seeds:
            return "they have other seeds"
        last, scales = self.restart.last, self.template.metric.scales
        if last and not np.allclose(last.metric.scales, scales, rtol=1e-9, atol=0):
            return "their velocities were taken in other units"
        if not (last and last.probes):  # older maps have none
            return ""
        is_later, is_live = _is_after(time, last.end), self.follows_simulation
        if is_later and not (is_live or self.restart.checkpoint):
            return f"they end at the time {last.end:.10g}, for which the input has no step"
        has_drifted = is_later or (is_live and self._all_steps > 0)
        probes = np.reshape(last.probes, (-1, 6))
        velocities = self.mapper.velocities_at(group, probes[:, :3], time, flow)
        if probe_error(probes, velocities) > (_SOME_STEPS_LATER if has_drifted else _SAME_MOMENT):
            return f"their flow had other velocities at the time {last.end:.10g}"
        return ""

    def _advance(self, group: Group, time: float, flow: Flow | None) -> None:
        self.mapper.advance(time, flow)
        self._steps += 1
        if self._steps >= self.interval:
            self._write(group)
            self._number, self._steps = self._number + 1, 0
            self.mapper.seed(time, flow)
        if self._saves_at(self._all_steps):
            self.checkpoint(group)

    def _write(self, group: Group) -> None:
        if not group.same(self._header()):
            raise InputError("The ranks' inputs have different times. Check what feeds it.")
        field = self.mapper.ends(group)
        if folder := self.folder:
            self._save(folder.make(group, folder.map_file(self._number)), field, *FLOW_MAP)
        self._show(group, field)

    def _save(self, file: Path, field: BlockField, *keys: str) -> None:
        probes = tuple(probes_of(field, self.mapper.grid).ravel().tolist())
        rows = self.mapper.in_rows(field.only(*keys))
        write_map(file, self.mapper.grid, rows, self._header()._replace(probes=probes), *keys)

    def _show(self, group: Group, field: BlockField) -> None:
        reasons = (block.arrays["reasons"] for block in field.blocks.values())
        dropped = group.allreduce(sum(int((own == Reason.DROPPED).sum()) for own in reasons))
        outputs, header = self.new_outputs(), self._header()
        outputs.set_image(0, self.mapper.grid, field.only(*FLOW_MAP), FLOW_MAP, header.units.data)
        outputs.add_constants(0, header.fields() | {"DroppedParticles": np.array([dropped])})

    def _header(self) -> MapHeader:
        mapper = self.mapper
        timed = self.template._replace(start=mapper.start, end=mapper.time, last_step=mapper.step)
        return timed._replace(number=self._number, steps=self._steps, all_steps=self._all_steps)

    def _saves_at(self, step: int) -> bool:
        return bool(self.checkpoint_interval) and step % self.checkpoint_interval == 0

    def _raise_failure(self) -> None:
        if self._failure:
            raise self._failure


def _is_after(time: float, other: float) -> bool:
    """Whether ``time`` is later than ``other`` by more than rounding."""
    return time > other + 1e-9 * abs(time)
