"""A filter's command with all its data in memory: read, run, write."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from parablocks.comm import Group, InputError
from parablocks.commands import dashed, report
from parablocks.commands.job import Job, Reported, reader_for
from parablocks.commands.options import given
from parablocks.filters.base import Filter
from parablocks.filters.bridge import datasets
from parablocks.filters.parallel.series import SeriesFilter
from parablocks.filters.parameters import Port
from parablocks.io import BlockFileWriter, BlockVolumeReader
from parablocks.io.vtk import files, xml_writing
from parablocks.io.vtk.block_writer import write_data
from parablocks.io.vtk.declarations import ArraySelection
from parablocks.io.vtk.reader import Reader

[BLOCKS] = BlockFileWriter.ENDINGS
_SUMMARIES = [f".p{ending}" for ending in files.XML_ENDINGS.values()]
_ENDINGS = (
    BLOCKS,
    *_SUMMARIES,
    xml_writing.COMPOSITE,
    *(f".{e}" for e in files.XML_ENDINGS.values()),
)


class FilterJob(Job):
    def __init__(self, cls: type[Filter], options: argparse.Namespace, comm: Any) -> None:
        super().__init__(options, comm)
        self._filter = cls()
        self._source: Filter = self._filter

    def check_names(self) -> None:
        super().check_names()
        if (target := self._options.output).suffix.lower() not in _ENDINGS:
            raise InputError(
                f"{target} must end in {BLOCKS}, or for VTK's parallel XML in one of "
                f"{', '.join(_SUMMARIES)} and {xml_writing.COMPOSITE}."
            )

    def work(self) -> list[str]:
        with self._stage("read"):
            self._connect()
            self._set_properties()
        with Group(self._comm) as group:
            targets = self._targets(self._filter.GetInputDataObject(0, 0), group.size > 1)
        with self._stage("compute"):
            self._update(self._filter)
            if self._source.GetLastError():
                raise Reported
        self._bounds = datasets.bounds_of(datasets.leaves(self._filter.GetInputDataObject(0, 0)))
        with self._stage("write"), Group(self._comm) as group:
            return [
                write_whole(group, path, self._filter.GetOutput(port))
                for port, path in targets.items()
            ]

    def remarks(self) -> list[str]:
        return self._filter.GetLastReport().splitlines()

    def _set_properties(self) -> None:
        for declaration, value in given(self._options, type(self._filter)).items():
            is_input = isinstance(declaration, Port)
            value = files.read_dataset(value, self._comm) if is_input else value
            getattr(self._filter, f"Set{declaration.name}")(value)

    def _connect(self) -> None:
        """Give the filter one time step; or all, if it goes through time and none is chosen."""
        with Group(self._comm):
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

    def _targets(self, data: Any, in_pieces: bool) -> dict[int, Path]:
        """The file for each port that is written."""
        target, names = self._options.output, list(map(dashed, self._filter.OUTPUTS))
        ports = list(map(names.index, getattr(self._options, "outputs", None) or names))
        ending = target.suffix.lower()
        outputs = self._filter.new_outputs(data)
        endings = {
            p: (BLOCKS,) if ending == BLOCKS else xml_writing.endings_for(outputs[p]) for p in ports
        }
        fitting = {p: some[: 2 - in_pieces] for p, some in endings.items()}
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
            self._check_target(targets[port])
        return targets


def write_whole(group: Group, path: Path, data: Any) -> str:
    """Returns the line that tells of it. Collective."""
    (write_data if path.suffix.lower() == BLOCKS else xml_writing.write_xml)(group, path, data)
    return f"{path}: {report.size_of(group, data)}"
