"""Files in VTK's own formats as one source with time steps, for where there is no ParaView."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkMultiBlockDataSet
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.comm import Group
from parablocks.comm.faults import FileError
from parablocks.filters.bridge import datasets
from parablocks.io import series
from parablocks.io.vtk import files
from parablocks.io.vtk.declarations import FilesToRead
from parablocks.io.vtk.listings import is_listing, listed_in
from parablocks.io.vtk.reader import Reader


class _Step(NamedTuple):
    parts: list[Path]
    time: float | None
    is_listed: bool = False  # so that the file itself knows nothing of that time


class _Series(NamedTuple):
    steps: list[_Step]
    first: Any  # a reader that has seen the first header; none if the steps have several parts


class NativeReader(Reader[_Series]):
    """The times are the files' own or their listing's if those ascend, and else 0, 1, 2…"""

    FileName = FilesToRead("The files.")

    def open(self) -> _Series:
        steps, informed = [], cache(_informed)
        for path in series.members(self.FileName):
            if is_listing(path):
                steps += [_Step(parts, time, True) for time, parts in listed_in(path).items()]
            else:
                times = informed(path).GetOutputInformation(0).Get(Pipeline.TIME_STEPS())
                steps += [_Step([path], time) for time in times or [None]]
        return _Series(steps, None if steps[0].parts[1:] else informed(steps[0].parts[0]))

    def files_read(self) -> list[Path]:
        return files.with_their_pieces(super().files_read())

    def new_outputs(self, data: Any) -> list[Any]:
        if (opened := self.if_opens()) and not opened.first:
            return [vtkMultiBlockDataSet()]
        return [datasets.empty_like(opened.first.GetOutputDataObject(0) if opened else None)]

    def times(self, opened: _Series) -> Sequence[float]:
        times = np.array([step.time for step in opened.steps], float)
        if not (np.diff(times) > 0).all():
            times = np.arange(len(times), dtype=float)
        return list(times.tolist()) if len(times) > 1 else []

    def inform(self, opened: _Series, info: Any) -> None:
        reader = opened.first
        if reader and (whole := reader.GetOutputInformation(0).Get(Pipeline.WHOLE_EXTENT())):
            info.Set(Pipeline.WHOLE_EXTENT(), whole, 6)

    def read(self, group: Group, opened: _Series, step: int, output: Any) -> None:
        parts, time, is_listed = opened.steps[step]
        data = files.read_parts(group, parts, None if is_listed else time)
        if data.GetClassName() != output.GetClassName():
            first = opened.steps[0].parts[0]
            raise FileError(f"{parts[0]} holds another kind of data than {first.name}.")
        output.ShallowCopy(data)


def _informed(path: Path) -> Any:
    reader = files.vtk_reader(path)
    with files.overheard():  # reading it will tell what is wrong
        reader.UpdateInformation()
    return reader
