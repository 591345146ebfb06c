"""Files in VTK's formats as the time steps of one source, for where there is no ParaView."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.comm import Group
from parablocks.filters.bridge import datasets
from parablocks.io import series
from parablocks.io.faults import FileError
from parablocks.io.vtk import files
from parablocks.io.vtk.declarations import FilesToRead
from parablocks.io.vtk.reader import Reader


class SeriesReader(Reader[list[tuple[Path, Any]]]):
    """Each file is a step. Their times are their own if all state one, and else 0, 1, 2…"""

    FileName = FilesToRead("The files.")

    def open(self) -> list[tuple[Path, Any]]:
        """Each file with a reader that has seen its header."""
        opened = [(path, files.vtk_reader(path)) for path in series.members(self.FileName)]
        with files.overheard():  # reading it will tell what is wrong with one
            for _, reader in opened:
                reader.UpdateInformation()
        return opened

    def new_outputs(self, data: Any) -> list[Any]:
        opened = self.if_opens()
        return [datasets.empty_like(opened[0][1].GetOutputDataObject(0) if opened else None)]

    def times(self, opened: list[tuple[Path, Any]]) -> Sequence[float]:
        stated = (reader.GetOutputInformation(0).Get(Pipeline.TIME_STEPS()) for _, reader in opened)
        times = [steps[0] if steps else np.nan for steps in stated]
        return times if (np.diff(times) > 0).all() and len(times) > 1 else range(len(times))

    def inform(self, opened: list[tuple[Path, Any]], info: Any) -> None:
        if whole := opened[0][1].GetOutputInformation(0).Get(Pipeline.WHOLE_EXTENT()):
            info.Set(Pipeline.WHOLE_EXTENT(), whole, 6)

    def read(self, group: Group, opened: list[tuple[Path, Any]], step: int, output: Any) -> None:
        data = files.read_with_vtk(group, path := opened[step][0])
        if data.GetClassName() != output.GetClassName():
            raise FileError(f"{path} holds another kind of data than {opened[0][0].name}.")
        output.ShallowCopy(data)
