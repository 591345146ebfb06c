"""One rank's part of a command: opening its input, its stages, and saying how it went."""

from __future__ import annotations

import argparse
import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn, TextIO

import numpy as np
from tqdm import tqdm

from parablocks import perf
from parablocks.base.types import Communicator
from parablocks.bridge.pipeline.algorithm import Filter
from parablocks.bridge.pipeline.failures import require_success
from parablocks.comm import Group, InputError
from parablocks.commands import dashed, profiling
from parablocks.commands.options import given
from parablocks.datamodel.fields import SelectedArray
from parablocks.io import BlockVolumeReader, FileError, series
from parablocks.io.replacing import PendingFiles, deferring_to
from parablocks.io.targets import InputFiles, require_writable
from parablocks.io.vtk import files
from parablocks.io.vtk.native_reader import NativeReader
from parablocks.io.vtk.reader import Reader
from parablocks.io.vtk.vtk_readers import capturing_vtk_output
from parablocks.perf import progress

_BAR = "{desc:7} {percentage:3.0f}% |{bar:24}| {elapsed}{postfix}"
_REMEDY_IN_PARAVIEW = re.compile(r"([Aa]pply|use) '[A-Z]")

# The phases of a filter in which it only moves data or waits for it.
_COMMUNICATING = {"adopt", "redistribute", "halo", "fetch", "round", "flush", "wait", "migrate"}


def reader_for(members: list[Path], options: argparse.Namespace) -> Reader[object]:
    """The reader for these files, set up as the command line says."""
    reader = files.reader_of(members)
    for declaration, value in given(options, BlockVolumeReader).items():
        if not hasattr(reader, setter := f"Set{declaration.name}"):
            raise not_a_volume(dashed(declaration.name), members[0])
        getattr(reader, setter)(value)
    if options.mesh_regions:
        if not isinstance(reader, NativeReader):
            raise InputError(f"--mesh-regions does not apply: {members[0]} has no named blocks.")
        reader.SetMeshRegions(options.mesh_regions)
    return reader


def not_a_volume(option: str, file: Path) -> InputError:
    return InputError(f"--{option} does not apply: {file} is not read as a volume.")


class Job:
    """One rank's part of a command. A subclass defines ``work``, which goes through the stages.

    Each stage is a group of its own, so that a filter's group is never inside another. What they
    write goes to temporary files, which replace the old files at the end of the run.
    """

    def __init__(self, options: argparse.Namespace, comm: Communicator | None) -> None:
        self._options, self._comm = options, comm
        self._is_first = comm is None or comm.rank == 0
        self._ranks: int = options.ranks if comm is None else comm.size  # once they are started
        is_watched = sys.stderr.isatty() if options.progress is None else options.progress
        self._hides_bar = not (is_watched and self._is_first)
        self._bar: tqdm[NoReturn] | None = None  # of the present stage; it leaves no trace
        self._profiles: dict[str, perf.Profile] = {}
        self._members: list[Path] = []
        self._inputs = InputFiles(self.files_read)
        self._remarks: list[str] = []  # lines to print last
        self._bounds: Sequence[float] = ()  # of this rank's data, for a profile

    def check_names(self) -> None:
        """Refuse what can be seen to be wrong before any work is done. Not collective."""
        self._members = series.expand(self._options.files)
        self._check_targets([self._options.output])

    def files_read(self) -> list[Path]:
        """Every file that the run may open. Not collective."""
        return reader_for(self._members, self._options).files_read()

    def work(self) -> list[str]:
        """Go through the stages. Returns a line for each file that is written."""
        raise NotImplementedError

    def run(self) -> None:
        with deferring_to(PendingFiles(self._inputs)) as pending:
            with Group(self._comm):
                self.check_names()
                if folder := self._options.profile:
                    if self._is_first:
                        profiling.prepare(pending, profiling.files_in(folder))
                    perf.record()
            before = perf.snapshot()
            lines = self.work()
            profile = perf.snapshot() - before
            with Group(self._comm) as group:
                lines += [*_breakdown(group, self._profiles), *self._remarks]
                if folder:
                    lines += profiling.save(group, folder, profile, self._bounds)
                pending.replace(group)
        self._say(*lines)

    def _say(self, *lines: str) -> None:
        if self._is_first:
            self._print(lines, sys.stdout)

    def _warn(self, *warnings: str) -> None:
        if self._is_first and warnings:
            self._print(warnings, sys.stderr)

    def _print(self, lines: Iterable[str], stream: TextIO) -> None:
        if self._bar is not None:
            self._bar.clear()
        print(*lines, sep="\n", file=stream, flush=True)

    def _tell_choice(self, chosen: SelectedArray, option: str) -> None:
        """Say which array was taken, since the command line named none."""
        place = "cell" if chosen.on_cells else "point"
        self._say(f"Using the {place} array {chosen.name!r}. --{option} chooses.")

    def _check_targets(self, targets: Iterable[Path]) -> None:
        """Refuse a file that cannot be written, is read, or would be written twice.

        Only rank 0 looks, so call this inside a group.
        """
        if not self._is_first:
            return
        folder = self._options.profile
        taken = set(map(os.path.realpath, profiling.files_in(folder) if folder else ()))
        for target in targets:
            path = str(require_writable(target))
            self._inputs.protect(target)
            if path in taken:
                raise FileError(f"{target} would get two of the results. Give each its own file.")
            taken.add(path)

    def _step(self, reader: Reader[object]) -> tuple[int, float | None]:
        """The number of the step to read, and its time if it has one."""
        times = reader.times(reader.opened())
        step, count = self._options.step or 0, max(len(times), 1)
        if self._options.step is None and count > 1:
            self._warn(f"This is the first of {count} time steps. --step chooses.")
        if not -count <= step < count:
            raise InputError(f"--step is {step}, but the time steps are 0 to {count - 1}.")
        return step % count, times[step] if times else None

    def _update(self, algorithm: Filter, time: float | None = None, is_alone: bool = False) -> None:
        algorithm.SetCommunicator(None if is_alone else self._comm)
        algorithm.AddObserver(
            "ProgressEvent", lambda a, _: self._show_progress(a.GetProgress(), a.GetProgressText())
        )
        with capturing_vtk_output() as window:
            if time is None:
                algorithm.Update()
            else:
                algorithm.UpdateTimeStep(time)
        if said := window.GetOutput().strip():
            self._print([said], sys.stderr)
        if _REMEDY_IN_PARAVIEW.search(algorithm.GetLastError()):
            self._warn(
                "That filter is in ParaView. Save its result there, an image as .vti and a mesh as "
                ".vtu or .vtm, and give this command that file."
            )
        require_success(algorithm)

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        before = perf.snapshot()
        # tqdm's own lock is a semaphore. From Python 3.14 on, that starts a process on each rank,
        # which warns of a leak if the command is aborted.
        tqdm.set_lock(threading.RLock())
        self._bar = tqdm(
            desc=name, total=1, bar_format=_BAR, leave=False, disable=self._hides_bar, miniters=0
        )
        with self._bar, progress.watched_by(self._show_progress), perf.phase(name):
            yield
        self._profiles[name] = perf.snapshot() - before

    def _show_progress(self, fraction: float | None, text: str | None) -> None:
        if self._bar is not None:
            if text:
                self._bar.set_postfix_str(text[:36], refresh=False)
            self._bar.update(0 if fraction is None else min(fraction, 1) - self._bar.n)


def _breakdown(group: Group, stages: Mapping[str, perf.Profile]) -> list[str]:
    """The seconds of each stage, as the mean over the ranks. Collective."""
    names = "read", "compute", "communicate", "write"
    seconds = dict.fromkeys(names, 0.0) | {n: p.timers[n].seconds for n, p in stages.items()}
    for path, timing in stages["compute"].timers.items():
        *outer, last = map(_kind_of, path.split("/"))
        if last and not any(outer):
            seconds["compute"] -= timing.seconds
            seconds[last] += timing.seconds
    means = group.allreduce(np.array([seconds[name] for name in names])) / group.size
    lines = [f"{n:12}{s:9.3f} s {s / means.sum():5.0%}" for n, s in zip(names, means, strict=True)]
    ranks = f"{group.size} ranks" if group.size > 1 else "1 rank"
    return [*lines, f"{'total':12}{means.sum():9.3f} s  on {ranks}"]


def _kind_of(timer: str) -> str | None:
    """The stage that a timer inside the computation counts for; ``None`` if it is computing."""
    if timer in _COMMUNICATING:
        return "communicate"
    if timer in ("read", "copy") or timer.endswith("Reader"):
        return "read"
    return "write" if timer == "write" else None
