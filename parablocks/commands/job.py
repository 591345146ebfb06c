"""One rank's part of a command: opening its input, its stages, and saying how it went."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from parablocks import perf
from parablocks.comm import Group, InputError
from parablocks.comm.targets import require_writable
from parablocks.commands import profiling, report
from parablocks.commands.options import given, refuse_given
from parablocks.filters.base import Filter
from parablocks.io import BlockVolumeReader, FileError, series
from parablocks.io.vtk import files
from parablocks.io.vtk.listings import is_listing, listed_in
from parablocks.io.vtk.native_reader import NativeReader
from parablocks.io.vtk.reader import Reader


class Reported(Exception):
    """A filter has failed on all ranks, and has said why."""


def reader_for(members: list[Path], options: argparse.Namespace) -> Reader[Any]:
    """The reader for these files, set up as the command line says."""
    reader = files.own_reader(members[0]) or NativeReader()
    if not isinstance(reader, BlockVolumeReader):
        refuse_given(options, BlockVolumeReader, f"{members[0]} is not read as a volume")
    reader.SetFileName(members)
    for declaration, value in given(options, BlockVolumeReader).items():
        getattr(reader, f"Set{declaration.name}")(value)
    return reader


class Job:
    """Each stage is a group of its own, so that a filter's group is never inside another."""

    def __init__(self, options: argparse.Namespace, comm: Any) -> None:
        self._options, self._comm = options, comm
        self._is_first = comm is None or comm.rank == 0
        is_watched = sys.stderr.isatty() if options.progress is None else options.progress
        self._bar = report.Bar(is_watched and self._is_first)
        self._profiles: dict[str, perf.Profile] = {}
        self._members: list[Path] = []
        self._bounds: Sequence[float] = ()  # of this rank's data, for a profile

    def check_names(self) -> None:
        """Refuse what can be seen to be wrong before any work is done. Not collective."""
        self._members = series.members(self._options.files)
        self._check_target(self._options.output)

    def work(self) -> list[str]:
        """Go through the stages. Returns a line for each file that is written."""
        raise NotImplementedError

    def remarks(self) -> list[str]:
        return []

    def run(self) -> None:
        with Group(self._comm):
            self.check_names()
            if folder := self._options.profile:
                profiling.prepare(folder)
                perf.record()
        before = perf.snapshot()
        lines = self.work()
        profile = perf.snapshot() - before
        with Group(self._comm) as group:
            lines += [*report.breakdown(group, self._profiles), *self.remarks()]
            if folder:
                lines += profiling.save(group, folder, profile, self._bounds)
        self._say(*lines)

    def _say(self, *lines: str) -> None:
        if self._is_first:
            self._bar.clear()
            print(*lines, sep="\n", flush=True)

    def _warn(self, *warnings: str) -> None:
        if self._is_first and warnings:
            self._bar.clear()
            print(*warnings, sep="\n", file=sys.stderr)

    def _check_target(self, target: Path) -> None:
        require_writable(target)
        listed = (chain(*listed_in(path).values()) for path in self._members if is_listing(path))
        if target.exists() and any(map(target.samefile, chain(self._members, *listed))):
            raise FileError(f"{target} is the input. Write the result to another file.")

    def _step(self, count: int) -> int:
        step: int | None = self._options.step
        if step is None and count > 1 and self._is_first:
            print(f"This is the first of {count} time steps. --step chooses.", file=sys.stderr)
        if not -count <= (step or 0) < count:
            raise InputError(f"--step is {step}, but the time steps are 0 to {count - 1}.")
        return (step or 0) % count

    def _update(self, algorithm: Filter, *time: float, is_alone: bool = False) -> None:
        algorithm.SetCommunicator(None if is_alone else self._comm)
        algorithm.AddObserver(
            "ProgressEvent", lambda a, _: self._bar.show(a.GetProgress(), a.GetProgressText())
        )
        with files.overheard() as window:
            algorithm.UpdateTimeStep(*time) if time else algorithm.Update()
        if said := window.GetOutput().strip():
            self._bar.clear()
            print(said, file=sys.stderr)
        if algorithm.GetLastError():
            raise Reported

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        before = perf.snapshot()
        with self._bar.stage(name), perf.phase(name):
            yield
        self._profiles[name] = perf.snapshot() - before
