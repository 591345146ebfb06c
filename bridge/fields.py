"""A VTK input as a ``BlockField`` on a ``Grid``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes

from parablocks import perf
from parablocks.analysis import Grid
from parablocks.base.types import Array, DType
from parablocks.bridge import arrays, datasets, ghosts, lattice
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.selected_array import SelectedArray
from parablocks.comm import BlockField, Group, InputError, Piece

# Values that name a point mean nothing between points.
_NAMING_ROLES = {vtkDataSetAttributes.GLOBALIDS, vtkDataSetAttributes.PEDIGREEIDS}


class _Entry(NamedTuple):
    """An array of several parts. ``may_round`` says that ``dtype`` is too narrow for some's."""

    spec: ArraySpec
    dtype: DType
    may_round: bool = False


Catalogue = dict[str, _Entry]


@dataclass(frozen=True)
class GridInput:
    """``field`` has the arrays of ``specs``, and one named ``blanked`` if any cell is."""

    grid: Grid
    field: BlockField
    specs: dict[str, ArraySpec]
    blanked: str | None
    parts: list[lattice.Part]


def read_grids(
    group: Group,
    grids: Sequence[Any],
    chosen: SelectedArray,
    periodic: Sequence[bool],
    blocks_per_rank: int,
    *,
    alone: bool = False,
) -> GridInput:
    """The array ``chosen``; unless ``alone``, also the point arrays that all have. Collective."""
    grids = ghosts.settled(group, grids, [chosen.name] if alone else None)
    return read_settled_grids(group, grids, chosen, periodic, blocks_per_rank, alone=alone)


@perf.phase("input")
def read_settled_grids(
    group: Group,
    grids: Sequence[Any],
    chosen: SelectedArray,
    periodic: Sequence[bool],
    blocks_per_rank: int,
    *,
    alone: bool,
) -> GridInput:
    """As ``read_grids``, for datasets that have come through ``ghosts.settled``."""
    grid, parts = lattice.place(group, grids)
    contents, specs = common_arrays(group, [part.dataset for part in parts], chosen, alone)
    hidden = [datasets.blanked_cells(part.dataset) for part in parts]
    blanked = arrays.GHOSTS if group.any(any(hidden)) else None
    pieces = []
    for part, content, cells in zip(parts, contents, hidden, strict=True):
        values = {
            name: (part.on_cells if chosen.on_cells and name == chosen.name else part.on_points)(a)
            for name, a in content.items()
        }
        if blanked is not None:
            unblanked = np.zeros(part.box.shape, bool)
            values[blanked] = unblanked if cells is None else part.on_cells(cells.mask())
        pieces.append(Piece(part.box, values))

    field = BlockField.adopt(
        group, pieces, periodic=grid.wraps(periodic), blocks_per_rank=blocks_per_rank
    )
    return GridInput(grid, field, specs, blanked, parts)


def common_arrays(
    group: Group, parts: Sequence[Any], chosen: SelectedArray | None, alone: bool
) -> tuple[list[dict[str, Array]], dict[str, ArraySpec]]:
    """Each dataset's values of the arrays that all have, and their forms. Collective."""
    contents = [_contents(part, chosen, alone) for part in parts]
    if chosen:
        chosen.require_numbers(group, (content[chosen.name][1] for content in contents))
    here = [{name: _Entry(spec, v.dtype) for name, (spec, v) in c.items()} for c in contents]
    [common] = group.allreduce(_shared(here), lambda a, b: _shared(a + b))
    values: list[dict[str, Array]] = [{} for _ in contents]
    specs = {}
    for name, (spec, dtype, may_round) in common.items():
        columns = [content[name][1] for content in contents]
        if may_round:
            dtype = _exact_type(group, name, columns)
            spec = spec.of_type(dtype)
        specs[name] = spec
        for own, column in zip(values, columns, strict=True):
            own[name] = column.astype(dtype, copy=False)
    return values, specs


def _exact_type(group: Group, name: str, columns: list[Array]) -> DType:
    """A type for all ranks' ``columns``, of which only some are 64-bit integers. Collective."""
    for dtype in map(np.dtype, (np.float64, np.int64, np.uint64)):
        if group.all(all(_fits(column, dtype) for column in columns)):
            return dtype
    raise InputError(
        f"'{name}' has 64-bit integers in one part of the input and another type in another, and "
        "no type holds all their values exactly. Give the array one type in all parts."
    )


def _fits(values: Array, dtype: DType) -> bool:
    if values.dtype == dtype or (values.dtype.kind == dtype.kind == "f"):
        return True
    with np.errstate(invalid="ignore"):
        converted = values.astype(dtype)
        comes_back = converted.astype(values.dtype) == values
    return bool((comes_back & ((converted < 0) == (values < 0))).all())


def _contents(
    dataset: Any, chosen: SelectedArray | None, alone: bool
) -> dict[str, tuple[ArraySpec, Array]]:
    data, contents = dataset.GetPointData(), {}
    for array in () if alone else arrays.each(data):
        spec = ArraySpec.of(array, data)
        is_whole = array.GetNumberOfTuples() == dataset.GetNumberOfPoints()
        is_naming = chosen and _NAMING_ROLES & set(spec.roles)
        if is_whole and spec.name != arrays.GHOSTS and not is_naming:
            contents[spec.name] = spec, arrays.to_numpy(array)
    if chosen is None:
        return contents
    array = required_array(dataset, chosen)
    contents[chosen.name] = ArraySpec.of(array, data), arrays.to_numpy(array)
    return contents


def required_array(dataset: Any, chosen: SelectedArray) -> Any:
    """The VTK array ``chosen`` of a part of the input, which must have it as the others do."""
    if (array := chosen.find(dataset)) is None:
        raise InputError(
            f"The part of the input with the bounds {dataset.GetBounds()} has no array "
            f"'{chosen.name}'. Give every part the array, or leave this one out with "
            "'Extract Block'."
        )
    return array


def _shared(catalogues: list[Catalogue]) -> list[Catalogue]:
    """One catalogue of the arrays that all have alike, in a type that holds each part's values."""
    shared = dict(catalogues[0]) if catalogues else {}
    for catalogue in catalogues[1:]:
        for name, one in list(shared.items()):
            if name in catalogue and (both := _joined(one, catalogue[name])):
                shared[name] = both
            else:
                del shared[name]
    return [shared] if catalogues else []


def _joined(one: _Entry, other: _Entry) -> _Entry | None:
    """The entry for two parts' arrays of one name; ``None`` if they are not alike."""
    components = len(one.spec.component_names)
    is_text = one.dtype.kind == "U", other.dtype.kind == "U"
    is_same_type = one.spec.vtk_type == other.spec.vtk_type
    if components != len(other.spec.component_names) or (any(is_text) and not is_same_type):
        return None
    wider = np.promote_types(one.dtype, other.dtype)
    has_long_integers = any(e.dtype.kind in "iu" and e.dtype.itemsize == 8 for e in (one, other))
    may_round = one.may_round or other.may_round or (has_long_integers and wider.kind == "f")
    spec = one.spec if is_same_type else one.spec.of_type(wider)
    if spec.units != other.spec.units:  # a flow in such units is refused, with both in the message
        stated = {*spec.units.split(" or "), *other.spec.units.split(" or ")} - {""}
        spec = replace(spec, units=" or ".join(sorted(stated)))
    return _Entry(spec, wider, may_round)
