"""A function's call that runs the VTK filter."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.api import array_axes
from parablocks.api.finished_call import FinishedCall
from parablocks.api.gridded_input import step_among
from parablocks.api.keywords import JOINED, Arguments
from parablocks.api.point_data import is_vtk
from parablocks.api.results import Result
from parablocks.api.tables import table_of
from parablocks.api.vtk_data import ListedSteps, in_kind_of
from parablocks.bridge import arrays, contents, datasets
from parablocks.bridge.components import with_vector_of
from parablocks.bridge.pipeline import failures
from parablocks.bridge.pipeline.algorithm import Filter
from parablocks.bridge.pipeline.input_units import InputUnits
from parablocks.bridge.pipeline.time_steps import times_of
from parablocks.bridge.seeds import seed_source
from parablocks.comm import Group, InputError
from parablocks.datamodel.components import NamedVector
from parablocks.io import series
from parablocks.io.vtk import files
from parablocks.io.vtk.native_reader import NativeReader
from parablocks.io.vtk.reader import Reader
from parablocks.io.vtk.vtk_readers import capturing_vtk_output
from parablocks.operations.inputs import GivenSeeds
from parablocks.operations.operation import ResultPart, TimeOperation
from parablocks.perf.progress import Watcher

R = TypeVar("R", bound=Result[Any])


class FilterCall:
    """Runs ``filter_`` as ``arguments`` say. Its methods open ``group`` themselves."""

    def __init__(
        self, filter_: Filter, arguments: Arguments, group: Group, watcher: Watcher
    ) -> None:
        self._filter, self._arguments, self._group = filter_, arguments, group
        self._watcher = watcher
        self._takes_all_steps = isinstance(filter_, TimeOperation) and arguments.step is None
        self._warnings: list[str] = []
        arguments.configure(filter_)

    def on_vtk_data(self, result_type: type[R], name: str, seeds: GivenSeeds | None) -> R:
        """The result for VTK's or PyVista's data, or for a file that VTK reads."""
        filter_, data = self._filter, self._arguments.data
        with self._group:
            source = self._source_of(data)
            time = self._time_to_take(source)
        if time is not None:
            self._update(source, time)
            source = source.GetOutputDataObject(0)
        filter_.SetInput(source)
        if seeds is not None:
            filter_.SetSeedSource(seed_source(seeds))
        self._update(filter_)

        outputs = [filter_.GetOutput(port) for port in range(len(filter_.OUTPUTS))]
        with self._group as group:
            units = InputUnits(filter_).of_data(group, "auto")
            makers = {
                p.name: m for p in filter_.RESULT if (m := self._maker_of(p, outputs[p.port]))
            }
        given = filter_.GetInputData()
        array = filter_.chosen_array
        finished = FinishedCall(name, filter_, outputs, given, (), array, units, group.size)
        return result_type(finished, makers, self._warnings)

    def _source_of(self, data: Any) -> Any:
        """A data object, or an algorithm."""
        arguments = self._arguments
        if arguments.components:
            data = _with_joined(data, NamedVector(JOINED, arguments.components))
        source: Reader[Any]
        if isinstance(data, list | tuple) and is_vtk(data[0]):
            arguments.refuse("VTK's data states that itself.", "times")
            if len({each.GetClassName() if is_vtk(each) else "" for each in data}) > 1:
                raise InputError("data is a list of time steps, which must all be of one type.")
            source = ListedSteps(data, array_axes.times_of(len(data), arguments.about_data.times))
        else:
            arguments.refuse("VTK's data states that itself.")
            if is_vtk(data):
                return data
            source = files.reader_of(series.expand(data))
            if isinstance(source, NativeReader):
                source.with_boundaries = bool(arguments.values.get("surface_streamlines"))
            source.opened()
        source.SetCommunicator(arguments.comm)
        return source

    def _time_to_take(self, source: Any) -> float | None:
        """That of the one step to work on; ``None`` if there is no choice, or all are taken."""
        if self._takes_all_steps:
            return None
        times: tuple[float, ...] = ()
        if source.IsA("vtkAlgorithm"):
            source.UpdateInformation()
            times = times_of(source.GetOutputInformation(0))
        step = step_among(len(times), self._arguments.step)
        return times[step] if len(times) > 1 else None

    def _update(self, algorithm: vtkAlgorithm, time: float | None = None) -> None:
        self._filter.SetCommunicator(self._arguments.comm)
        observer = algorithm.AddObserver(
            "ProgressEvent", lambda a, _: self._watcher(a.GetProgress(), a.GetProgressText())
        )
        try:
            with capturing_vtk_output(), failures.raising(self._warnings):
                if time is None:
                    algorithm.Update()
                else:
                    algorithm.UpdateTimeStep(time)
        finally:
            algorithm.RemoveObserver(observer)

    def _maker_of(self, part: ResultPart, output: vtkDataObject) -> Callable[[], object] | None:
        """What gives one ``part`` of the result; ``None`` if that is switched off. Collective."""
        if part.kind == "table":
            return lambda: table_of(contents.content_in(output), part.array)
        if part.kind == "number":
            return arrays.to_numpy(output.GetFieldData().GetArray(part.array)).item
        # An output that has the input's samples is no geometry, as a threshold's mask is not.
        names = {
            p.array for p in self._filter.RESULT if p.port == part.port and p.kind == "samples"
        }
        if part.kind == "samples":
            if not self._has_any(output, {part.array}):
                return None
            output = _with_active(output, part.array)
        elif names and self._has_any(output, names):
            return None
        return partial(in_kind_of, self._arguments.data, output)

    def _has_any(self, output: vtkDataObject, names: set[str]) -> bool:
        leaves = datasets.leaves(output)
        holders = [data for leaf in leaves for data in (leaf.GetPointData(), leaf.GetCellData())]
        return self._group.any(any(data.HasArray(name) for data in holders for name in names))


def _with_joined(data: Any, vector: NamedVector) -> Any:
    """A dataset, or a list of time steps, with the ``vector``."""
    if isinstance(data, list | tuple):
        return [_with_joined(step, vector) for step in data]
    if not (is_vtk(data) and data.IsA("vtkDataObject")):
        raise InputError(
            "Vectors must be one name for this file or algorithm. To name its components, give "
            "its dataset, as parablocks.read returns it, or a list of those of its steps."
        )
    return with_vector_of(data, vector)


def _with_active(output: vtkDataObject, name: str) -> vtkDataObject:
    """A shallow copy of a plain dataset, whose active scalars are the array ``name``."""
    if datasets.is_composite(output):
        return output
    copy = datasets.shallow_copy(output)
    for data in (copy.GetPointData(), copy.GetCellData()):
        if data.HasArray(name):
            data.SetActiveScalars(name)
    return copy
