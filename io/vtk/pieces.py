"""One rank's piece of a dataset or a table as a block: a header and plain arrays.

Keys of arrays are "point/NAME", "cell/NAME", "row/NAME" and "field/NAME" for data; "points"; "x",
"y" and "z"; "types"; and "LIST offsets" and "LIST ids" for each list of cells.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from vtkmodules import vtkCommonDataModel as vtk
from vtkmodules.vtkCommonCore import vtkAbstractArray

from parablocks.base.types import Array
from parablocks.bridge import arrays, cell_arrays, datasets, polyhedra
from parablocks.bridge.incoming import partition_of
from parablocks.comm import Box, InputError
from parablocks.datamodel.grid_cells import cells_in
from parablocks.io.block_format import StoredBlock
from parablocks.io.vtk.kinds import GRIDS, KINDS, LISTS

PLACES = {
    "point": vtk.vtkDataObject.POINT,
    "cell": vtk.vtkDataObject.CELL,
    "row": vtk.vtkDataObject.ROW,
    "field": vtk.vtkDataObject.FIELD,
}

# An array's key and place, the array, and what it may be an attribute of.
_KeyedArray = tuple[str, str, vtkAbstractArray, vtk.vtkFieldData | None]


def kind_of(data: vtk.vtkDataObject) -> str:
    for kind in KINDS:
        if data.IsA(kind):
            return kind
    raise InputError(f"A {data.GetClassName()} cannot be written, only datasets and tables.")


def is_empty(data: vtk.vtkDataObject) -> bool:
    if data.IsA("vtkTable"):
        return not data.GetNumberOfRows()
    return not (data.GetNumberOfPoints() and (kind_of(data) not in GRIDS or owned(data).size))


def owned(grid: vtk.vtkDataObject) -> Box:
    """The points of a grid without its ghost layers."""
    points = datasets.box_of(grid.GetExtent())
    return partition_of(grid).owned_box.moved(points.start) if points.size else points


def box_of_array(key: str, points: Box) -> Box:
    """The indices that a grid's array ``key`` has within ``points``."""
    place = key.partition("/")[0]
    if place in ("point", "points"):
        return points
    if place == "cell":
        return cells_in(points)
    axis = ["z", "y", "x"].index(place)
    return Box(points.start[axis : axis + 1], points.stop[axis : axis + 1])


def as_block(data: vtk.vtkDataObject, gid: int) -> StoredBlock:
    """A dataset or a table as a block, whose arrays are views where they can be."""
    kind, specs, found = kind_of(data), {}, {}
    header: dict[str, object] = {"kind": kind}
    shapes: dict[str, tuple[int, ...]] = {}
    if hasattr(data, "GetExtent"):
        header["extent"] = data.GetExtent()
    if kind in GRIDS:
        box = datasets.box_of(data.GetExtent())
        shapes = {"point": box.shape, "cell": cells_in(box).shape}
    if kind == "vtkImageData":
        header |= {"origin": data.GetOrigin(), "spacing": data.GetSpacing()}
        header["direction"] = data.GetDirectionMatrix().GetData()

    for key, place, array, holder in (*_coordinates(data), *keyed_arrays(data)):
        spec, values = arrays.ArraySpec.of(array, holder), arrays.to_numpy(array)
        if place in ("point", "cell") and len(values) != data.GetNumberOfElements(PLACES[place]):
            raise InputError(
                f"'{spec.name}' has {len(values)} values for "
                f"{data.GetNumberOfElements(PLACES[place])} {place}s. The data is damaged."
            )
        if values.dtype.kind == "U":
            values = np.char.encode(values, "utf-8", "surrogateescape").astype("S")
        specs[key] = _note_of(spec)
        found[key] = values.reshape(shapes.get(place, values.shape[:1]) + values.shape[1:])
    found |= _cells(data, kind)
    box = owned(data) if kind in GRIDS else Box.of((0, 0, 0))
    return StoredBlock(gid, found, header | {"forms": specs}, box)


def fields_of(data: vtk.vtkDataObject, gid: int = 0) -> StoredBlock:
    """A block with only the field data of ``data``, which may be a composite."""
    holder = new("vtkTable")
    holder.GetFieldData().ShallowCopy(data.GetFieldData())
    return as_block(holder, gid)


def with_array(block: StoredBlock, key: str, values: Array) -> StoredBlock:
    """``block`` with one more array of numbers, which has a row for each tuple."""
    components = values.shape[1] if values.ndim > 1 else 1
    note = _note_of(arrays.ArraySpec.new(key.partition("/")[2], values.dtype, components))
    header = block.header | {"forms": block.header["forms"] | {key: note}}
    return replace(block, arrays={**block.arrays, key: values}, header=header)


def time_of(data: vtk.vtkDataObject) -> float | None:
    """The time step that the pipeline says ``data`` is."""
    information, key = data.GetInformation(), vtk.vtkDataObject.DATA_TIME_STEP()
    return information.Get(key) if information.Has(key) else None


def spec_of(header: Mapping[str, Any], key: str) -> arrays.ArraySpec:
    """The description of the array ``key`` that ``as_block`` put in ``header``."""
    noted = header["forms"][key]
    components, roles = tuple(noted["components"]), tuple(noted["roles"])
    return arrays.ArraySpec(noted["name"], noted["type"], components, roles, noted.get("units", ""))


def _note_of(spec: arrays.ArraySpec) -> dict[str, object]:
    names = [name and arrays.text(name) for name in spec.component_names]
    note = {"name": spec.name, "type": spec.vtk_type, "components": names, "roles": spec.roles}
    return {**note, "units": spec.units} if spec.units else note


def keyed_arrays(data: vtk.vtkDataObject) -> Iterator[_KeyedArray]:
    """The point, cell, row and field arrays."""
    for place, number in PLACES.items():
        holder = data.GetAttributesAsFieldData(number)
        for index, array in enumerate(arrays.each(holder) if holder else ()):
            name = arrays.text(array.GetName())
            key = f"{place}/{name}" if name else f"{place}/\n{index}"
            yield key, place, array, None if place == "field" else holder


def _coordinates(data: vtk.vtkDataObject) -> Iterator[_KeyedArray]:
    if data.IsA("vtkPointSet") and data.GetPoints():
        yield "points", "point", data.GetPoints().GetData(), None
    for axis in "xyz" if data.IsA("vtkRectilinearGrid") else ():
        if ticks := getattr(data, f"Get{axis.upper()}Coordinates")():
            yield axis, "axis", ticks, None


def _cells(data: vtk.vtkDataObject, kind: str) -> dict[str, Array]:
    lists = {}
    for name in LISTS.get(kind, ()):
        if (cells := getattr(data, f"Get{name}")()) and cells.GetNumberOfCells():
            lists[name] = cell_arrays.as_numpy(cells)
    found = {}
    if kind == "vtkUnstructuredGrid" and lists:
        found["types"] = cell_arrays.cell_types(data)
        if (found["types"] == vtk.VTK_POLYHEDRON).any():
            lists["Faces"], lists["CellFaces"] = polyhedra.faces_of(data)
    for name, (offsets, ids) in lists.items():
        found |= {f"{name} offsets": offsets, f"{name} ids": ids}
    return found


def new(kind: str) -> vtk.vtkDataObject:
    """An empty data object, of one of the ``KINDS``."""
    return getattr(vtk, KINDS[KINDS.index(kind)])()


def data_arrays(data: vtk.vtkDataObject) -> Iterator[tuple[str, vtkAbstractArray]]:
    """Each point, cell, row and field array, after the name of its place."""
    return ((place, array) for _, place, array, _ in keyed_arrays(data))
