"""What a summary declares of its pieces. VTK's readers take it on trust, so all must match it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from parablocks.base.types import DType
from parablocks.bridge import arrays, datasets
from parablocks.comm import InputError
from parablocks.io.block_format import StoredBlock
from parablocks.io.vtk import pieces, xml_format
from parablocks.io.vtk.reader import DUPLICATE

_COORDINATES = ("points", "x", "y", "z")
_GHOSTS = (f"point/{arrays.GHOSTS}", f"cell/{arrays.GHOSTS}")


@dataclass(frozen=True)
class Schema:
    """The arrays that every piece has, by their keys in a block. Field data is not among them."""

    kind: str
    frame: dict[str, str]
    notes: dict[str, xml_format.Note]
    types: dict[str, DType]
    has_polyhedra: bool

    @classmethod
    def of(cls, block: StoredBlock) -> Schema:
        header = block.header
        notes = {key: note for key, note in header["forms"].items() if not key.startswith("field/")}
        types = {key: block.arrays[key].dtype for key in notes}
        frame, has_polyhedra = xml_format.frame_of(header), "Faces ids" in block.arrays
        return cls(header["kind"], frame, notes, types, has_polyhedra)

    def merged(self, other: Schema) -> Schema:
        """The schema of both. Pieces may differ in precision, and in having ghosts or polyhedra."""
        notes, types = dict(self.notes), dict(self.types)
        for key, dtype in other.types.items():
            notes.setdefault(key, other.notes[key])
            types[key] = np.promote_types(types.get(key, dtype), dtype)
        has_polyhedra = self.has_polyhedra or other.has_polyhedra
        return replace(self, notes=notes, types=types, has_polyhedra=has_polyhedra)

    def conformed(self, block: StoredBlock) -> StoredBlock:
        """``block`` with exactly these arrays in this order. A grid loses its ghost layers."""
        found = dict(block.arrays)
        for key in Schema.of(block).notes:
            if key not in self.types or (
                key in _COORDINATES and not np.can_cast(found[key].dtype, self.types[key])
            ):
                raise InputError(f"The pieces differ in their array '{key}'. Write .vtm or .pblk.")
        for key in _COORDINATES:
            if key in found:
                found[key] = found[key].astype(self.types[key], copy=False)
        for key in _GHOSTS:
            if key in self.notes and key not in found:
                found[key] = np.zeros(_shape_of(block, key), self.types[key])
        if self.has_polyhedra and "Faces ids" not in found:
            # VTK's reader mixes up the faces unless every piece has a list of them.
            [cells] = _shape_of(block, "cell/")
            found["CellFaces offsets"] = np.zeros(cells + 1, np.int64)
            found["CellFaces ids"] = np.zeros(0, np.int64)
        fields = {key: note for key, note in block.header["forms"].items() if key not in self.notes}
        block = replace(block, arrays=found, header=block.header | {"forms": self.notes | fields})
        return _without_ghost_layers(block) if self.kind in pieces.GRIDS else block


def with_geometry(block: StoredBlock) -> StoredBlock:
    """``block`` with empty coordinates if it has none, since its file needs an array for them."""
    kind = block.header["kind"]
    if kind == "vtkRectilinearGrid":
        for axis in "xyz":
            if axis not in block.arrays:
                block = pieces.with_array(block, axis, np.zeros(0, np.float32))
    elif kind not in ("vtkImageData", "vtkTable") and "points" not in block.arrays:
        block = pieces.with_array(block, "points", np.zeros((0, 3), np.float32))
    return block


def _shape_of(block: StoredBlock, key: str) -> tuple[int, ...]:
    """The shape of an array with one component on the points or on the cells."""
    kind, on_cells = block.header["kind"], key.startswith("cell/")
    if kind in pieces.GRIDS:
        return pieces.box_of_array(key, datasets.box_of(block.header["extent"])).shape
    if not on_cells:
        return (len(block.arrays["points"]),)
    lists = (block.arrays.get(f"{name} offsets") for name in pieces.LISTS[kind])
    return (sum(len(offsets) - 1 for offsets in lists if offsets is not None),)


def _without_ghost_layers(block: StoredBlock) -> StoredBlock:
    held, own = datasets.box_of(block.header["extent"]), block.box
    if not own.size:
        return block
    found = dict(block.arrays)
    for key in (key for key in found if not key.startswith("field/")):
        cut = pieces.box_of_array(key, own).within(pieces.box_of_array(key, held))
        found[key] = found[key][cut]
    for key in _GHOSTS:
        if key in found and found[key].dtype == np.uint8:
            found[key] = found[key] & ~np.uint8(DUPLICATE)
    return replace(block, arrays=found, header=block.header | {"extent": datasets.extent_of(own)})
