"""Files in VTK's own formats as one source with time steps, for where there is no ParaView."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vtkmodules.vtkCommonCore import vtkInformation
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkFieldData, vtkMultiBlockDataSet
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.base.files import FileError
from parablocks.bridge import arrays, datasets
from parablocks.bridge.pipeline.parameters import Reals, Threshold
from parablocks.comm import Group
from parablocks.io import series
from parablocks.io.vtk import files, missing_values, vtk_readers
from parablocks.io.vtk.declarations import FilesToRead
from parablocks.io.vtk.reader import FRAME_KEYS, Reader, announce_frame
from parablocks.io.vtk.steps import SeriesStep, informed_reader, steps_of, with_their_pieces
from parablocks.io.vtk.xml_grids import direction_of
from parablocks.io.vtk.xml_structure import structure_of


class _Series(NamedTuple):
    steps: list[SeriesStep]
    first: vtkAlgorithm | None  # a reader that has seen the first header, if steps have one part
    direction: list[float] | None  # which that reader misses in a .pvti file
    components: Mapping[
        str, list[SeriesStep]
    ]  # the steps of each, if they are in files of their own


class NativeReader(Reader[_Series]):
    """Reads VTK's formats. Times are the listing's, or else the files' own, or else count."""

    FileName = FilesToRead("The files.")
    MissingValues = Reals("Values that become NaN in every array.", each=Threshold(""))

    def open(self) -> _Series:
        paths = series.expand(self.FileName)
        components = _steps_by_component(paths)
        steps = next(iter(components.values())) if components else steps_of(paths)
        if any(len(step.parts) > 1 for step in steps):
            return _Series(steps, None, None, components)
        [path] = steps[0].parts
        reader = informed_reader(path)
        if reader.GetOutputDataObject(0) is None:
            raise FileError(f"{path} is damaged, or not a {path.suffix} file.")
        is_summary = vtk_readers.format_of(path) == ".pvti"
        direction = direction_of(structure_of(path)) if is_summary else None
        return _Series(steps, reader, direction, components)

    def files_read(self) -> list[Path]:
        return with_their_pieces(super().files_read())

    def new_outputs(self, data: vtkDataObject) -> list[vtkDataObject]:
        if not (opened := self.if_opens()):
            return [datasets.empty_like(None)]
        if not opened.first:
            return [vtkMultiBlockDataSet()]
        return [datasets.empty_like(opened.first.GetOutputDataObject(0))]

    def times(self, opened: _Series) -> Sequence[float]:
        return [step.time for step in opened.steps] if len(opened.steps) > 1 else []

    def inform(self, opened: _Series, info: vtkInformation) -> None:
        if not opened.first:
            return
        known = opened.first.GetOutputInformation(0)
        if extent := known.Get(Pipeline.WHOLE_EXTENT()):
            info.Set(Pipeline.WHOLE_EXTENT(), extent, 6)
        origin, spacing, direction = map(known.Get, FRAME_KEYS)
        announce_frame(info, (origin, spacing, opened.direction or direction))

    def read(self, group: Group, opened: _Series, step: int, output: vtkDataObject) -> None:
        _, parts, time_in_file = opened.steps[step]
        if opened.components:
            data = _read_step(group, opened.components, step)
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


def _steps_by_component(paths: Sequence[Path]) -> dict[str, list[SeriesStep]]:
    """The steps of each component, for files like u_01.vti and v_01.vti; else empty."""
    named = series.files_by_component(paths)
    found = {word: steps_of([paths[n] for n in numbers]) for word, numbers in named.items()}
    times = [[step.time for step in steps] for steps in found.values()]
    firsts = [steps[0].parts[0] for steps in found.values()]
    if found and len(series.common_steps(times)) < max(map(len, times)):
        raise FileError(
            f"The series of {' and '.join(first.name for first in firsts)} hold the components of "
            "one vector, but not at the same times. Name the files of the steps that all have."
        )
    return found


def _read_step(
    group: Group, components: Mapping[str, Sequence[SeriesStep]], number: int
) -> vtkDataObject:
    """This rank's piece, with the arrays of all. Collective.

    An array that has the same name in all files gets its component's instead.
    """
    steps = [steps[number] for steps in components.values()]
    each = [files.read_parts(group, step.parts, step.time_in_file) for step in steps]
    parts = list(map(datasets.leaves, each))
    extents = [[(part.GetNumberOfPoints(), part.GetBounds()) for part in own] for own in parts]
    for step, own in zip(steps, extents, strict=True):
        if own != extents[0]:
            raise FileError(
                f"{step.parts[0]} and {steps[0].parts[0].name} hold the components of one vector "
                "at different points. Put them on one grid first."
            )
    for same in zip(*parts, strict=True):
        for on_cells in (False, True):
            _join([datasets.attributes(part, on_cells) for part in same], list(components))
    return each[0]


def _join(holders: list[vtkFieldData], words: list[str]) -> None:
    """Give the first of several parts' point or cell data the arrays of the others."""
    found = [arrays.by_name(holder) for holder in holders]
    names = [own.keys() - {arrays.GHOSTS} for own in found]
    if len(names[0]) == 1 and all(own == names[0] for own in names):
        for own, word in zip(found, words, strict=True):
            own[min(names[0])].SetName(word)
    for array in (array for own in found[1:] for array in own.values()):
        if not holders[0].HasArray(array.GetName() or ""):
            holders[0].AddArray(array)
