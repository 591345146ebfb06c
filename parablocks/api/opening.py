"""What a function makes of its data, as far as that needs no VTK."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from parablocks.api.given_arrays import holds_xarrays, is_like_arrays, is_xarray
from parablocks.api.gridded import open_gridded
from parablocks.api.gridded_data import DataNeeds, GriddedData
from parablocks.api.keywords import Arguments
from parablocks.api.point_data import PointCloud, is_table, is_vtk
from parablocks.comm import Group, InputError
from parablocks.operations.array_choice import ArrayChoice, ArrayNames
from parablocks.operations.operation import Operation, TimeOperation


def kind_of(data: object) -> str:
    """In words that are the same for all ranks' pieces of one input."""
    if (first := _first_of(data)) is None:
        return "not given"
    if _is_path(first):
        return f"'{os.fspath(first)}'"
    if is_vtk(first):
        return "VTK's"
    return "xarray's" if is_xarray(first) else "in arrays"


def open_data(group: Group, operation: Operation, arguments: Arguments) -> GriddedData | None:
    """The data of a call; ``None`` if VTK is needed for it. Collective."""
    data, keywords = arguments.data, arguments.about_data
    if isinstance(operation, TimeOperation) and operation.TimeSource:
        raise InputError(
            "TimeSource is Simulation, which only a filter can follow from step to step."
        )
    if is_vtk(_first_of(data)):
        return None
    _select_what_is_true(operation, data)
    is_bare = is_like_arrays(data) and not (is_xarray(data) or _is_path(data))
    if operation.TAKES_POSITIONS and (is_bare or _is_xarray_of_rows(data)):
        return _cloud_for(operation, data)
    takes_rows = bool(operation.declared(ArrayNames))
    if takes_rows and (is_bare or _is_xarray_of_rows(data)):
        data, axes = _as_rows(data, operation)
        keywords = replace(keywords, axes=keywords.axes or axes)
    opened = open_gridded(group, data, keywords, _needs_of(operation, arguments))
    if opened is None and not _is_path(data):
        raise unusable(data)
    if opened and takes_rows:
        _require_variables(operation, opened)
    return opened


def unusable(data: object) -> InputError:
    """The error for ``data`` of no known kind."""
    return InputError(
        f"data is of the type {type(data).__name__}, and must be an array, an xarray object, "
        "a dataset of VTK or PyVista, or a path."
    )


def require_path(path: object) -> Path:
    """The argument ``path`` of a function that writes a file."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path is of the type {type(path).__name__}, and must name a file.")
    return Path(path).expanduser()


def _needs_of(operation: Operation, arguments: Arguments) -> DataNeeds:
    choices, names = operation.declared(ArrayChoice), operation.declared(ArrayNames)
    named = [operation.named_array().name, *(getattr(operation, each.name) for each in names)]
    has_time = isinstance(operation, TimeOperation)
    may_be_steady = isinstance(operation, TimeOperation) and operation.TAKES_STEADY_FLOW
    return DataNeeds(
        components=choices[0].components if choices else (),
        has_time=has_time or arguments.step is not None,
        may_be_steady=may_be_steady and arguments.step is None,
        takes_cells=operation.TAKES_CELLS,
        name=named[0] or next(iter(named[-1]), ""),
        vector=tuple(arguments.components),
    )


def _select_what_is_true(operation: Any, data: object) -> None:
    """For a mask, the range that has everything would make one feature of it all."""
    ends = [getattr(operation, name, None) for name in ("LowerThreshold", "UpperThreshold")]
    if ends == [-np.inf, np.inf] and getattr(getattr(data, "dtype", None), "kind", "") == "b":
        operation.LowerThreshold = 1


def _is_xarray_of_rows(data: Any) -> bool:
    """Whether it is a matrix or a table, and no field on a grid."""
    if not is_xarray(data):
        return False
    from parablocks.api.xarray_data import is_matrix

    return len(data.sizes) == 1 if is_table(data) else is_matrix(data)


def _cloud_for(operation: Any, data: object) -> PointCloud:
    """Points in a plane get a box of height 1, so that their cells' volumes are the areas."""
    cloud, bounds = PointCloud(data), np.reshape(operation.Bounds, (3, 2))
    if cloud.lacking_axis is not None and not bounds[cloud.lacking_axis].any():
        bounds[cloud.lacking_axis] = -0.5, 0.5
        operation.Bounds = bounds
    return cloud


def _as_rows(data: Any, operation: Any) -> tuple[object, str | None]:
    """The data of k-means, with its axes if it is a matrix that has a row for each sample.

    Of a table, all columns of numbers are taken unless some are named.
    """
    if not is_table(data):
        return data, "xc" if np.ndim(data) == 2 else None
    columns = {str(name): data[name] for name in data.keys()}  # noqa: SIM118
    if not holds_xarrays(columns):
        columns = {name: np.asanyarray(column) for name, column in columns.items()}
    numbers = {name: column for name, column in columns.items() if column.dtype.kind in "biuf"}
    operation.Variables = operation.Variables or list(numbers)
    return numbers, None


def _require_variables(operation: Any, data: GriddedData) -> None:
    """Of several arrays none is active, and k-means would cluster the grid's positions."""
    names = [repr(array.name) for array in data.arrays(0)]
    if len(names) > 1 and not (operation.Variables or operation.UseCoordinates):
        raise InputError(f"Variables must name the arrays to cluster by, of {', '.join(names)}.")


def _is_path(data: object) -> bool:
    """Whether it is a path or a pattern, or a list of them."""
    return isinstance(_first_of(data), str | os.PathLike)


def _first_of(data: Any) -> Any:
    return data[0] if isinstance(data, list | tuple) and data else data
