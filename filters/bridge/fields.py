"""A VTK input as a ``BlockField`` on a ``Grid``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes

from parablocks import perf
from parablocks.analysis import Grid
from parablocks.comm import BlockField, Group, InputError, Piece
from parablocks.filters.array_choice import Chosen
from parablocks.filters.bridge import arrays, datasets, lattice
from parablocks.filters.bridge.arrays import Form, Values

# Values that name a point mean nothing between points.
_NAMING_ROLES = {vtkDataSetAttributes.GLOBALIDS, vtkDataSetAttributes.PEDIGREEIDS}

Catalogue = dict[str, tuple[Form, np.dtype[Any]]]


@dataclass(frozen=True)
class GridInput:
    """``field`` has the arrays of ``forms``, and one named ``blanked`` if any cell is."""

    grid: Grid
    field: BlockField
    forms: dict[str, Form]
    blanked: str | None
    parts: list[lattice.Part]


@perf.phase("input")
def read_grids(
    group: Group,
    grids: Sequence[Any],
    chosen: Chosen,
    periodic: Sequence[bool],
    blocks_per_rank: int,
    *,
    alone: bool = False,
) -> GridInput:
    """The array ``chosen``; unless ``alone``, also the point arrays that all have. Collective."""
    grid, parts = lattice.place(group, grids)
    contents, forms = common_arrays(group, [part.dataset for part in parts], chosen, alone)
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
    return GridInput(grid, field, forms, blanked, parts)


def common_arrays(
    group: Group, parts: Sequence[Any], chosen: Chosen | None, alone: bool
) -> tuple[list[dict[str, Values]], dict[str, Form]]:
    """Each dataset's values of the arrays that all have, and their forms. Collective."""
    contents = [_contents(part, chosen, alone) for part in parts]
    if chosen:
        chosen.require_numbers(group, (content[chosen.name][1] for content in contents))
    here = [{name: (form, v.dtype) for name, (form, v) in c.items()} for c in contents]
    [common] = group.allreduce(_shared(here), lambda a, b: _shared(a + b))
    values = [{n: c[n][1].astype(t, copy=False) for n, (_, t) in common.items()} for c in contents]
    return values, {name: form for name, (form, _) in common.items()}


def _contents(dataset: Any, chosen: Chosen | None, alone: bool) -> dict[str, tuple[Form, Values]]:
    data, contents = dataset.GetPointData(), {}
    for array in () if alone else arrays.each(data):
        form = Form.of(array, data)
        is_whole = array.GetNumberOfTuples() == dataset.GetNumberOfPoints()
        is_naming = chosen and _NAMING_ROLES & set(form.roles)
        if is_whole and form.name != arrays.GHOSTS and not is_naming:
            contents[form.name] = form, arrays.to_numpy(array)
    if chosen is None:
        return contents
    if (array := chosen.find(dataset)) is None:
        raise InputError(
            f"The part of the input with the bounds {dataset.GetBounds()} has no array "
            f"'{chosen.name}'. Leave it out with 'Extract Block'."
        )
    contents[chosen.name] = Form.of(array, data), arrays.to_numpy(array)
    return contents


def _shared(catalogues: list[Catalogue]) -> list[Catalogue]:
    """One catalogue of the arrays that all have alike, in a type that holds each part's values."""
    shared = dict(catalogues[0]) if catalogues else {}
    for catalogue in catalogues[1:]:
        for name, (form, dtype) in list(shared.items()):
            other, other_type = catalogue.get(name, (None, dtype))
            if other is None or len(other.component_names) != len(form.component_names):
                del shared[name]
            elif other.vtk_type == form.vtk_type:
                shared[name] = form, np.promote_types(dtype, other_type)
            elif "U" in (dtype.kind, other_type.kind):
                del shared[name]
            else:
                wider = np.promote_types(dtype, other_type)
                shared[name] = Form.new(name, wider, len(form.component_names)), wider
    return [shared] if catalogues else []
