"""One rank's part of a filter's command: read, run, write, and say how it went."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from parablocks import perf
from parablocks.comm import Group, InputError
from parablocks.comm.replacing import require_writable
from parablocks.commands import dashed, profiling, report
from parablocks.commands.options import given, refuse_given
from parablocks.filters.base import Filter
from parablocks.filters.bridge import datasets
from parablocks.filters.parallel.series import SeriesFilter
from parablocks.filters.parameters import Port
from parablocks.io import BlockFileWriter, BlockVolumeReader, FileError, series
from parablocks.io.vtk import files, xml_writing
from parablocks.io.vtk.block_writer import write_data
from parablocks.io.vtk.declarations import ArraySelection
from parablocks.io.vtk.listings import is_listing, listed_in
from parablocks.io.vtk.native_reader import NativeReader
from parablocks.io.vtk.reader import Reader

[BLOCKS] = BlockFileWriter.ENDINGS
_SUMMARIES = [f".p{ending}" for ending in files.XML_ENDINGS.values()]
_ENDINGS = (
    BLOCKS,
    *_SUMMARIES,
    xml_writing.COMPOSITE,
    *(f".{e}" for e in files.XML_ENDINGS.values()),
)


class Reported(Exception):
    """A filter has failed on all ranks, and has said why."""


def check_names(options: argparse.Namespace) -> list[Path]:
    """Refuse what can be seen to be wrong before any work is done. Returns the input's files."""
    members, target = series.members(options.files), options.output
    require_writable(target)
    if target.suffix.lower() not in _ENDINGS:
        raise InputError(
            f"{target} must end in {BLOCKS}, or for VTK's parallel XML in one of "
            f"{', '.join(_SUMMARIES)} and {xml_writing.COMPOSITE}."
        )
    _refuse_inputs(target, members)
    return members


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

    def __init__(self, cls: type[Filter], options: argparse.Namespace, comm: Any) -> None:
        self._filter, self._options, self._comm = cls(), options, comm
        self._is_first = comm is None or comm.rank == 0
        is_watched = sys.stderr.isatty() if options.progress is None else options.progress
        self._bar = report.Bar(is_watched and self._is_first)
        self._profiles: dict[str, perf.Profile] = {}
        self._source: Filter = self._filter

    def run(self) -> None:
        if folder := self._options.profile:
            with Group(self._comm):
                profiling.prepare(folder)
            perf.record()
        before = perf.snapshot()
        with self._stage("read"):
            self._connect()
            for declaration, value in given(self._options, type(self._filter)).items():
                is_input = isinstance(declaration, Port)
                value = files.read_dataset(value, self._comm) if is_input else value
                getattr(self._filter, f"Set{declaration.name}")(value)
        with Group(self._comm):
            targets = self._targets()
        with self._stage("compute"):
            self._update(self._filter)
        with self._stage("write"), Group(self._comm) as group:
            for port, path in targets.items():
                write = write_data if path.suffix.lower() == BLOCKS else xml_writing.write_xml
                write(group, path, self._filter.GetOutput(port))
        profile = perf.snapshot() - before
        with Group(self._comm) as group:
            lines = [
                f"{path}: {report.size_of(group, self._filter.GetOutput(port))}"
                for port, path in targets.items()
            ]
            lines += report.breakdown(group, self._profiles)
            lines += self._filter.GetLastReport().splitlines()
            if folder:
                parts = datasets.leaves(self._filter.GetInputDataObject(0, 0))
                lines += profiling.save(group, folder, profile, datasets.bounds_of(parts))
        if self._is_first:
            print(*lines, sep="\n")

    def _connect(self) -> None:
        """Give the filter one time step; or all, if it goes through time and none is chosen."""
        with Group(self._comm):
            self._members = check_names(self._options)
            reader = self._source = reader_for(self._members, self._options)
            times = reader.times(reader.opened())
            self._choose_arrays(reader)
            if self._goes_through_time() and times[1:]:
                reader.SetCommunicator(self._comm)
                reader.UpdateDataObject()
                self._filter.SetInputConnection(reader.GetOutputPort())
                return
            step = self._step(max(len(times), 1))
        self._update(reader, *times[step : step + 1])
        self._filter.SetInputData(reader.GetOutput())

    def _goes_through_time(self) -> bool:
        if not isinstance(self._filter, SeriesFilter):
            return False
        if self._options.step is not None and not self._filter.TAKES_STEADY_FLOW:
            raise InputError("--step does not apply: this command goes through the time steps.")
        return self._options.step is None

    def _step(self, count: int) -> int:
        step: int | None = self._options.step
        if step is None and count > 1 and self._is_first:
            print(f"This is the first of {count} time steps. --step chooses.", file=sys.stderr)
        if not -count <= (step or 0) < count:
            raise InputError(f"--step is {step}, but the time steps are 0 to {count - 1}.")
        return (step or 0) % count

    def _choose_arrays(self, reader: Reader[Any]) -> None:
        if not (wanted := self._options.arrays):
            return
        if not isinstance(reader, BlockVolumeReader):
            raise InputError(
                f"--arrays does not apply: {self._members[0]} is not read as a volume."
            )
        volume = reader.opened()
        for name in wanted:
            volume.variable(name)
        for selection in reader.declared(ArraySelection):
            for name in volume.names:
                selection.of(reader).SetArraySetting(name, name in wanted)

    def _targets(self) -> dict[int, Path]:
        """The file for each port that is written."""
        target, names = self._options.output, list(map(dashed, self._filter.OUTPUTS))
        ports = list(map(names.index, getattr(self._options, "outputs", None) or names))
        ending = target.suffix.lower()
        outputs = self._filter.new_outputs(self._filter.GetInputDataObject(0, 0))
        endings = {
            p: (BLOCKS,) if ending == BLOCKS else xml_writing.endings_for(outputs[p]) for p in ports
        }
        is_alone = self._comm is None or self._comm.size == 1
        fitting = {p: some[: 1 + is_alone] for p, some in endings.items()}
        first = next((port for port in ports if ending in fitting[port]), None)
        if first is None or not all(endings.values()):
            suitable = dict.fromkeys(some[0] for some in endings.values() if some)
            raise InputError(
                f"{target} cannot hold this result. Its name must end in "
                f"{' or '.join([BLOCKS, *suitable] if all(endings.values()) else [BLOCKS])}."
            )
        form = fitting[first].index(ending)  # a summary, or one file
        targets = {first: target}
        for port in (port for port in ports if port != first):
            own = fitting[port][min(form, len(fitting[port]) - 1)]
            targets[port] = target.with_name(f"{target.stem}.{names[port]}{own}")
            require_writable(targets[port])
            _refuse_inputs(targets[port], self._members)
        return targets

    def _update(self, algorithm: Filter, *time: float) -> None:
        algorithm.SetCommunicator(self._comm)
        algorithm.AddObserver(
            "ProgressEvent", lambda a, _: self._bar.show(a.GetProgress(), a.GetProgressText())
        )
        with files.overheard() as window:
            algorithm.UpdateTimeStep(*time) if time else algorithm.Update()
        if said := window.GetOutput().strip():
            self._bar.clear()
            print(said, file=sys.stderr)
        if algorithm.GetLastError() or self._source.GetLastError():
            raise Reported

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        before = perf.snapshot()
        with self._bar.stage(name), perf.phase(name):
            yield
        self._profiles[name] = perf.snapshot() - before


def _refuse_inputs(target: Path, members: list[Path]) -> None:
    listed = (chain(*listed_in(path).values()) for path in members if is_listing(path))
    if target.exists() and any(map(target.samefile, chain(members, *listed))):
        raise FileError(f"{target} is the input. Write the result to another file.")
