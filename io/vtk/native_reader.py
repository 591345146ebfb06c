"""Files in VTK's own formats as one source with time steps, for where there is no ParaView."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vtkmodules.vtkCommonDataModel import vtkMultiBlockDataSet
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.base.files import FileError
from parablocks.bridge import datasets
from parablocks.bridge.pipeline.parameters import Reals, Threshold
from parablocks.comm import Group
from parablocks.io import series
from parablocks.io.vtk import component_series, files, missing_values, vtk_readers
from parablocks.io.vtk.declarations import FilesToRead
from parablocks.io.vtk.reader import FRAME_KEYS, Reader, announce_frame
from parablocks.io.vtk.steps import Step, informed_reader, steps_of, with_their_pieces
from parablocks.io.vtk.xml_grids import direction_of
from parablocks.io.vtk.xml_outline import outline_of


class _Series(NamedTuple):
    steps: list[Step]
    first: Any  # a reader that has seen the first header; none if the steps have several parts
    direction: list[float] | None  # which that reader misses in a .pvti file
    components: Mapping[str, list[Step]]  # the steps of each, if they are in files of their own


class NativeReader(Reader[_Series]):
    """The times are those of the listing, or else the files' own. Without any, they count."""

    FileName = FilesToRead("The files.")
    MissingValues = Reals("Values that become NaN in every array.", each=Threshold(""))

    def open(self) -> _Series:
        paths = series.members(self.FileName)
        components = component_series.steps_by_component(paths)
        steps = next(iter(components.values())) if components else steps_of(paths)
        if any(len(step.parts) > 1 for step in steps):
            return _Series(steps, None, None, components)
        [path] = steps[0].parts
        reader = informed_reader(path)
        if reader.GetOutputDataObject(0) is None:
            raise FileError(f"{path} is damaged, or not a {path.suffix} file.")
        is_summary = vtk_readers.format_of(path) == ".pvti"
        direction = direction_of(outline_of(path)) if is_summary else None
        return _Series(steps, reader, direction, components)

    def files_read(self) -> list[Path]:
        return with_their_pieces(super().files_read())

    def new_outputs(self, data: Any) -> list[Any]:
        if (opened := self.if_opens()) and not opened.first:
            return [vtkMultiBlockDataSet()]
        return [datasets.empty_like(opened.first.GetOutputDataObject(0) if opened else None)]

    def times(self, opened: _Series) -> Sequence[float]:
        return [step.time for step in opened.steps] if len(opened.steps) > 1 else []

    def inform(self, opened: _Series, info: Any) -> None:
        if not opened.first:
            return
        known = opened.first.GetOutputInformation(0)
        if extent := known.Get(Pipeline.WHOLE_EXTENT()):
            info.Set(Pipeline.WHOLE_EXTENT(), extent, 6)
        origin, spacing, direction = map(known.Get, FRAME_KEYS)
        announce_frame(info, (origin, spacing, opened.direction or direction))

    def read(self, group: Group, opened: _Series, step: int, output: Any) -> None:
        _, parts, time_in_file = opened.steps[step]
        if opened.components:
            data = component_series.read_step(group, opened.components, step)
        else:
            data = files.read_parts(group, parts, time_in_file)
        if self.MissingValues:
            missing_values.mark_missing(data, self.MissingValues)
        if warnings := missing_values.fill_warnings(group, data):
            self.warn(group, " ".join(warnings))
        if not opened.first and not datasets.is_composite(data):  # other steps have more parts
            output.SetNumberOfBlocks(1)
            output.SetBlock(0, data)
            return
        if data.GetClassName() != output.GetClassName():
            first = opened.steps[0].parts[0]
            raise FileError(f"{parts[0]} holds another kind of data than {first.name}.")
        output.ShallowCopy(data)
