"""The units of a filter's input: what its data states, as far as the pipeline has left that true.

VTK hands field data down a pipeline whatever the filters do, so the units there are wrong once the
points have been moved. And ParaView's own netCDF reader gives no units of coordinates at all, so
those are looked up in its file.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet, vtkFieldData
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.base.files import blaming
from parablocks.bridge import arrays, datasets
from parablocks.bridge.components import components_named
from parablocks.bridge.pipeline import host, upstream
from parablocks.bridge.units import read_units, units_beside
from parablocks.bridge.vtk_step import VtkStep
from parablocks.comm import Group, InputError
from parablocks.datamodel import conventions
from parablocks.datamodel.conventions import Attributes, Coordinate
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.units import ComponentUnits, DataUnits, label_of
from parablocks.operations.inputs import InputStep, StatedUnits

if TYPE_CHECKING:
    import netCDF4

_TRANSFORMS = "vtkTransformFilter", "vtkTransformPolyDataFilter", "vtkImageChangeInformation"
_WARPS = "vtkWarpScalar", "vtkWarpVector"
# The classes that carry an array's values to other places or times, and may drop its units.
_CARRIERS = re.compile(
    "Resample|Probe|PointDataToCellData|CellDataToPointData|TemporalInterpolator|TemporalSnap"
    "|Redistribute|DistributedData|Ghost|Append|Extract|Clip|Cutter|MergeBlocks|Triangle|Clean"
    "|Threshold|Pass|Cache|PostFilter"
)


class InputUnits(StatedUnits):
    """The units of the first input of ``filter_``, as the pipeline has it now."""

    def __init__(self, filter_: vtkAlgorithm) -> None:
        self._source, self._data = host.input_algorithm(filter_), filter_.GetInputDataObject(0, 0)
        self._above = [*upstream.algorithms_above(self._source), self._source]
        self._netcdf = next(filter(None, map(_NetcdfSource.of, self._above)), None)

    def _as_stated(self, group: Group) -> DataUnits:
        units = read_units(self._data)
        for algorithm in reversed(self._above):  # some filters drop the field data
            units = units.otherwise(read_units(upstream.output_of(algorithm)))
        if self._netcdf and not self._netcdf.output.IsA("vtkPointSet"):
            units = self._netcdf.contents.units.otherwise(units)
        if any(map(_moves_points, self._above)):
            units = replace(units, axes=DataUnits().axes, positive="", projection="")
        if any(each.IsA("vtkTemporalShiftScale") and each.GetScale() != 1 for each in self._above):
            units = replace(units, time="", calendar="")
        return group.allreduce(units, DataUnits.otherwise)

    def of_vectors(self, group: Group, step: InputStep, vectors: SelectedArray, own: str) -> str:
        if own and not self._netcdf:
            return own
        assert isinstance(step, VtkStep)
        label = ""
        if parts := step.leaves:
            names = self._merged_into(vectors.name)
            is_joined = datasets.find_array(datasets.leaves(self._data)[0], vectors) is None
            if not names and is_joined:
                names = components_named(parts[0], vectors.on_cells, vectors.name)
            data = datasets.attributes(parts[0], vectors.on_cells)
            label = label_of([self._of_array(data, name) for name in names or [vectors.name]])
        return group.allreduce(label, max) or own

    def doubts_without_units(self, group: Group, name: str) -> list[str]:
        """A warning if the array had units further up, and no calculator has replaced it."""
        labels = (_label_in(upstream.output_of(algorithm), name) for algorithm in self._above)
        lost = group.allreduce(max(labels, default=""), max)
        if not lost or self.is_computed(name):
            return []
        return [
            f"'{name}' was in '{lost}', but a filter on the way has dropped that, so its numbers "
            "are traced as they are. Set VelocityUnits to what holds now, or to 'none'."
        ]

    def require_sound_grid(self, vectors: SelectedArray) -> None:
        """Refuse the grids of ParaView's netCDF reader in which nothing can be traced."""
        if not self._netcdf:
            return
        reader, output = self._netcdf.reader, self._netcdf.output
        if output.IsA("vtkImageData") and np.isnan(output.GetSpacing()).any():
            raise InputError(
                "The netCDF reader cannot make an image of a single level. Set its 'Output Type' "
                "to Rectilinear."
            )
        is_spherical = output.IsA("vtkPointSet") and reader.GetSphericalCoordinates()
        is_wrapped = is_spherical and self._netcdf.contents.units.are_geographic
        if is_wrapped and not self.is_computed(vectors.name):
            raise InputError(
                "The netCDF reader has wrapped the grid round a sphere, but the velocities are "
                "still eastward and northward. Switch off its 'Spherical Coordinates'."
            )

    def _of_array(self, data: vtkFieldData, name: str) -> ComponentUnits:
        array = arrays.by_name(data).get(name)
        attributes: Attributes = {"units": "" if array is None else arrays.units_of(array)}
        if not (attributes["units"] or self.is_computed(name)):
            attributes = {"units": _carried(self._source, name) or units_beside(self._data, name)}
            if self._netcdf:
                attributes = {**attributes, **self._netcdf.contents.attributes.get(name, {})}
        return conventions.units_of_variable(name, attributes)

    def _merged_into(self, name: str) -> list[str]:
        """The arrays of which Merge Vector Components has made ``name``."""
        for algorithm in () if self.is_computed(name) else self._above:
            is_merger = algorithm.IsA("vtkMergeVectorComponents")
            if is_merger and (algorithm.GetOutputVectorName() or "combinationVector") == name:
                parts = (getattr(algorithm, f"Get{axis}ArrayName")() for axis in "XYZ")
                return list(map(arrays.text, parts))
        return []

    def is_computed(self, name: str) -> bool:
        """Whether a calculator has written the array, so that its old units mean nothing."""
        names = [a.GetResultArrayName() for a in self._above if a.IsA("vtkArrayCalculator")]
        names += [a.GetArrayName() for a in self._above if a.IsA("vtkPythonCalculator")]
        return name in names


def _carried(algorithm: vtkAlgorithm, name: str) -> str:
    """The units that the array had before ``algorithm``, if nothing has changed its meaning."""
    if not _CARRIERS.search(algorithm.GetClassName()):
        return ""
    for port in range(algorithm.GetNumberOfInputPorts())[::-1]:  # a probe's values come second
        if algorithm.GetNumberOfInputConnections(port):
            before = host.input_algorithm(algorithm, port)
            data = algorithm.GetInputDataObject(port, 0)
            if label := _label_in(data, name) or _carried(before, name):
                return label
    return ""


def _label_in(data: vtkDataObject, name: str) -> str:
    parts = [] if data is None else [p for p in datasets.parts_of(data) if p.IsA("vtkDataSet")]
    holders = (holder for part in parts for holder in (part.GetPointData(), part.GetCellData()))
    found = (arrays.by_name(holder).get(name) for holder in holders)
    return max((arrays.units_of(array) for array in found if array is not None), default="")


def _moves_points(algorithm: vtkAlgorithm) -> bool:
    if algorithm.IsA("vtkArrayCalculator"):
        return bool(algorithm.GetCoordinateResults())
    return any(map(algorithm.IsA, _TRANSFORMS + _WARPS))


@dataclass
class _NetcdfSource:
    """VTK's own netCDF reader, its output, and what its file states."""

    reader: vtkAlgorithm
    output: vtkDataObject

    @classmethod
    def of(cls, algorithm: vtkAlgorithm) -> _NetcdfSource | None:
        reader = algorithm.GetReader() if algorithm.IsA("vtkMetaReader") else algorithm
        if reader is None or not reader.IsA("vtkNetCDFCFReader") or not reader.GetFileName():
            return None
        return cls(reader, upstream.output_of(algorithm))

    @cached_property
    def contents(self) -> _NetcdfContents:
        import netCDF4  # slow to load, and most runs do without

        with blaming(path := arrays.text(self.reader.GetFileName())):
            file = netCDF4.Dataset(path)
        with file:
            attributes = {name: vars(variable) for name, variable in file.variables.items()}
            return _NetcdfContents(_units_in(file, self.output), attributes)


class _NetcdfContents(NamedTuple):
    units: DataUnits
    attributes: Mapping[str, Attributes]  # of each variable


def _units_in(file: netCDF4.Dataset, output: vtkDataSet) -> DataUnits:
    """The units of the axes and the time of the first array that ``output`` has from ``file``."""
    found = file.variables
    names = [*arrays.by_name(output.GetPointData()), *arrays.by_name(output.GetCellData())]
    if (field := next((found[name] for name in names if name in found), None)) is None:
        return DataUnits()
    axes = [_coordinate(found[n]) if n in found else None for n in field.dimensions[::-1]]
    times = [a for a in axes if a and " since " in conventions.text(a.attributes, "units")]
    axes = [axis for axis in axes if not any(axis is time for time in times)]
    mapping = found.get(conventions.text(vars(field), "grid_mapping"), file)
    units = conventions.units_of_axes([*axes, None, None][:3], vars(file) | vars(mapping))
    timed = times[0].attributes if times else {}
    time, calendar = (conventions.text(timed, key) for key in ("units", "calendar"))
    return replace(units, time=time, calendar=calendar)


def _coordinate(variable: netCDF4.Variable) -> Coordinate:
    """As VTK's reader gives it, which negates an axis that is positive down."""
    attributes, values = vars(variable), np.asarray(variable[:], float)
    if conventions.text(attributes, "positive").lower() == "down":
        attributes, values = {**attributes, "positive": "up"}, -values
    return Coordinate(variable.name, attributes, values)
