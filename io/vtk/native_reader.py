"""Files in VTK's own formats as one source with time steps, for where there is no ParaView."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.comm import Group
from parablocks.filters.bridge import datasets
from parablocks.io import series
from parablocks.io.faults import FileError
from parablocks.io.vtk import files
from parablocks.io.vtk.declarations import FilesToRead
from parablocks.io.vtk.reader import Reader


class _Step(NamedTuple):
    path: Path
    time: float | None
    reader: Any  # which has seen the header


class NativeReader(Reader[list[_Step]]):
    """The times are the files' own if those ascend, and else 0, 1, 2…"""

    FileName = FilesToRead("The files.")

    def open(self) -> list[_Step]:
        steps = []
        for path in series.members(self.FileName):
            reader = files.vtk_reader(path)
            with files.overheard():  # reading it will tell what is wrong
                reader.UpdateInformation()
            times = reader.GetOutputInformation(0).Get(Pipeline.TIME_STEPS()) or [None]
            steps += [_Step(path, time, reader) for time in times]
        return steps

    def new_outputs(self, data: Any) -> list[Any]:
        steps = self.if_opens()
        return [datasets.empty_like(steps[0].reader.GetOutputDataObject(0) if steps else None)]

    def times(self, opened: list[_Step]) -> Sequence[float]:
        times = np.array([step.time for step in opened], float)
        if not (np.diff(times) > 0).all():
            times = np.arange(len(times), dtype=float)
        return list(times.tolist()) if len(times) > 1 else []

    def inform(self, opened: list[_Step], info: Any) -> None:
        if whole := opened[0].reader.GetOutputInformation(0).Get(Pipeline.WHOLE_EXTENT()):
            info.Set(Pipeline.WHOLE_EXTENT(), whole, 6)

    def read(self, group: Group, opened: list[_Step], step: int, output: Any) -> None:
        path, time, _ = opened[step]
        data = files.read_with_vtk(group, path, time)
        if data.GetClassName() != output.GetClassName():
            raise FileError(f"{path} holds another kind of data than {opened[0].path.name}.")
        output.ShallowCopy(data)
