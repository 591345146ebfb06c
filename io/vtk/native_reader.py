"""Files that VTK's readers take, their time steps, and a source of them that needs no ParaView."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vtkmodules.vtkCommonCore import vtkInformation
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkFieldData, vtkMultiBlockDataSet
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks import perf
from parablocks.base.files import FileError
from parablocks.bridge import arrays, datasets
from parablocks.bridge.pipeline.time_steps import times_of
from parablocks.bridge.vtk_version import VTK_VERSION
from parablocks.comm import Group
from parablocks.io import series
from parablocks.io.vtk import legacy, missing_values, solvers, vtk_readers, vtkhdf, xml_checks
from parablocks.io.vtk.active_arrays import activate_usual_arrays
from parablocks.io.vtk.declarations import FilesToRead
from parablocks.io.vtk.listings import is_listing, listed_steps, with_their_pieces
from parablocks.io.vtk.reader import FRAME_KEYS, Reader, announce_frame
from parablocks.io.vtk.solvers import SolverOutput, blocks
from parablocks.io.vtk.soundness import require_sound
from parablocks.io.vtk.xml_reading import direction_of, read_xml
from parablocks.operations.parameters import Reals, Texts, Threshold

# In the field data. ParaView writes the first and VisIt the second.
_TIME_NAMES = ("TimeValue", "TIME", "Time", "time")
_REMEDY = "Name other files, or give each its time in a .pvd or .series file."

# The VTKHDF reader of ParaView 5.11 first takes an image's field data for values on its points, and
# fails. If those arrays are switched off it still reads them, and rightly.
_MISREADS_FIELD_DATA = VTK_VERSION < (9, 3)


class SeriesStep(NamedTuple):
    """A time step and its files. ``time_in_file`` selects it in a file that has several."""

    time: float
    parts: list[Path]
    time_in_file: float | None = None


class _Series(NamedTuple):
    steps: list[SeriesStep]
    kind: vtkDataObject | None  # of the first file, if steps have one part
    information: vtkInformation | None  # what VTK's reader has found in its header
    direction: list[float] | None  # which that reader misses in a .pvti file
    components: dict[str, list[SeriesStep]]  # the steps of each, if they are in files of their own


class NativeReader(Reader[_Series]):
    """Reads VTK's formats and solvers'. Times are the listing's, or the files' own, or count."""

    FileName = FilesToRead("The files.")
    MissingValues = Reals("Values that become NaN in every array.", each=Threshold(""))
    MeshRegions = Texts(
        "The regions of a mesh to read, by name or by a pattern such as 'wall*'. If this is "
        "empty, all are read except the boundary patches of OpenFOAM and CGNS, and the side sets "
        "of Exodus."
    )

    with_boundaries = False  # whether it reads patches even if MeshRegions is empty
    last_output: SolverOutput | None = None  # kept, since it may have its mesh for the next step

    def open(self) -> _Series:
        paths = series.expand(self.FileName)
        components = _steps_by_component(paths)
        steps = next(iter(components.values())) if components else steps_of(paths)
        if any(len(step.parts) > 1 for step in steps):
            return _Series(steps, None, None, None, components)
        [path] = steps[0].parts
        self.last_output = None
        if output := self._solver_output([path]):
            return _Series(steps, output.empty(), output.information, None, components)
        reader = _informed_reader(path)
        if (kind := reader.GetOutputDataObject(0)) is None:
            raise FileError(f"{path} is damaged, or not a {path.suffix} file.")
        is_summary = vtk_readers.format_of(path) == ".pvti"
        direction = direction_of(xml_checks.XmlStructure(path)) if is_summary else None
        return _Series(steps, kind, reader.GetOutputInformation(0), direction, components)

    def files_read(self) -> list[Path]:
        return list(with_their_pieces(super().files_read()))

    def new_outputs(self, data: vtkDataObject) -> list[vtkDataObject]:
        if not (opened := self.if_opens()):
            return [datasets.empty_like(None)]
        if opened.kind is None:
            return [vtkMultiBlockDataSet()]
        return [datasets.empty_like(opened.kind)]

    def times(self, opened: _Series) -> Sequence[float]:
        return [step.time for step in opened.steps] if len(opened.steps) > 1 else []

    def inform(self, opened: _Series, info: vtkInformation) -> None:
        if (known := opened.information) is None:
            return
        if extent := known.Get(Pipeline.WHOLE_EXTENT()):
            info.Set(Pipeline.WHOLE_EXTENT(), extent, 6)
        origin, spacing, direction = map(known.Get, FRAME_KEYS)
        announce_frame(info, (origin, spacing, opened.direction or direction))

    def read(self, group: Group, opened: _Series, step: int, output: vtkDataObject) -> None:
        _, parts, time_in_file = opened.steps[step]
        if opened.components:
            data = _read_components(group, opened.components, step)
        elif source := self._solver_output(parts):
            source.is_in_series = len(opened.steps) > 1
            with_boundaries = self.with_boundaries or bool(self.MeshRegions)
            data = solvers.read_step(group, source, time_in_file, with_boundaries)
        else:
            data = read_parts(group, parts, time_in_file)
        if self.MeshRegions:
            data = blocks.only_named(data, self.MeshRegions)
        if self.MissingValues:
            missing_values.mark_missing(data, self.MissingValues)
        if warnings := missing_values.fill_warnings(group, data):
            self.warn(group, " ".join(warnings))
        if opened.kind is None and not datasets.is_composite(data):  # other steps have more parts
            output.SetNumberOfBlocks(1)
            output.SetBlock(0, data)
            return
        if data.GetClassName() != output.GetClassName():
            first = opened.steps[0].parts[0]
            raise FileError(f"{parts[0]} holds another kind of data than {first.name}.")
        output.ShallowCopy(data)

    def _solver_output(self, parts: Sequence[Path]) -> SolverOutput | None:
        if not (self.last_output and [self.last_output.path] == parts):
            cls = solvers.format_of(parts[0]) if len(parts) == 1 else None
            self.last_output = cls(parts[0]) if cls else None
        return self.last_output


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


def _read_components(
    group: Group, components: Mapping[str, Sequence[SeriesStep]], number: int
) -> vtkDataObject:
    """This rank's piece, with the arrays of all. Collective.

    An array that has the same name in all files gets its component's instead.
    """
    steps = [steps[number] for steps in components.values()]
    each = [read_parts(group, step.parts, step.time_in_file) for step in steps]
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


def steps_of(paths: Sequence[Path]) -> list[SeriesStep]:
    """The steps of the files and listings ``paths``, in the order of time. Not collective."""
    steps: list[SeriesStep] = []
    stated: list[tuple[Path, float | None]] = []
    for path in paths:
        for listed, parts in listed_steps(path) if is_listing(path) else [(None, [path])]:
            own = _times_in(parts[0]) if listed is None and len(parts) == 1 else ()
            for time in own or [listed]:
                steps.append(SeriesStep(math.nan, parts, time if len(own) > 1 else None))
                stated.append((parts[0], time))
    return [steps[at]._replace(time=time) for time, at in series.in_time_order(stated, _REMEDY)]


def _times_in(path: Path) -> tuple[float, ...]:
    if cls := solvers.format_of(path):
        return cls(path).times
    if vtk_readers.format_of(path) == vtk_readers.LEGACY:
        time = legacy.stated_time(path, _TIME_NAMES)
    elif times := times_of(_informed_reader(path).GetOutputInformation(0)):
        return times
    elif vtk_readers.is_xml(path):
        # Many programs state the time in each piece, and not in the summary.
        first = next(filter(vtk_readers.holds_its_values, with_their_pieces([path])), path)
        return () if first == path else _times_in(first)
    else:
        time = vtkhdf.stated_time(path, _TIME_NAMES)
    return () if time is None else (time,)


def _informed_reader(path: Path) -> vtkAlgorithm:
    """VTK's reader for ``path``, once it has seen the header. Not collective."""
    reader = vtk_readers.reader_for(path)
    if vtk_readers.is_xml(path):
        xml_checks.require_whole(xml := xml_checks.XmlStructure(path))
        fields = [*xml.root.iterfind("*/FieldData/*"), *xml.root.iterfind("FieldData/*")]
        names = {array.get("Name") for array in fields if array.get("NumberOfTuples", "1") == "1"}
        reader.SetActiveTimeDataArrayName(next((n for n in _TIME_NAMES if n in names), "TimeValue"))
    elif vtk_readers.format_of(path) == vtk_readers.LEGACY:
        legacy.require_whole_header(path)
    else:
        vtkhdf.require_whole(path)
    with vtk_readers.blaming_vtk(path):
        reader.UpdateInformation()
    return reader


def read_parts(group: Group, paths: Sequence[Path], time: float | None = None) -> vtkDataObject:
    """This rank's piece of one file; or a composite of several, which are dealt to the ranks."""
    if len(paths) == 1:
        return _read_with_vtk(group, paths[0], time)
    whole = vtkMultiBlockDataSet()
    whole.SetNumberOfBlocks(len(paths))
    for number in group.share(len(paths)):
        whole.SetBlock(number, _read_with_vtk(Group(), paths[number]))
    return whole


@perf.phase("read")
def _read_with_vtk(group: Group, path: Path, time: float | None = None) -> vtkDataObject:
    """This rank's piece of a file in one of VTK's formats. Of some, one rank gets all."""
    if cls := solvers.format_of(path):
        return solvers.read_step(group, cls(path), time)
    if vtk_readers.is_xml(path):
        data = read_xml(group, path, time)
    elif vtk_readers.format_of(path) == vtk_readers.LEGACY:
        data = legacy.read_legacy(group, path)
    else:
        data = _read_vtkhdf(group, path, time)
    for part in datasets.parts_of(data):
        if part.IsA("vtkDataSet"):
            require_sound(path, part)
    return data


def _read_vtkhdf(group: Group, path: Path, time: float | None) -> vtkDataObject:
    reader = vtk_readers.reader_for(path)
    vtkhdf.require_whole(path, group.size)
    if _MISREADS_FIELD_DATA:
        with vtk_readers.blaming_vtk(path):
            reader.UpdateInformation()
        reader.GetFieldDataArraySelection().DisableAllArrays()
    data = vtk_readers.read_piece(group, path, reader, time)
    activate_usual_arrays(group, data, keeps_active=True)
    return data
