"""Blocks of a block file as one dataset or table, read straight into VTK's memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from vtkmodules import vtkCommonDataModel as vtk
from vtkmodules.util import vtkConstants
from vtkmodules.vtkCommonCore import vtkPoints

from parablocks.base.types import Array
from parablocks.bridge import arrays, cell_arrays, datasets, polyhedra
from parablocks.comm import Box, Group
from parablocks.datamodel.grid_cells import cells_in
from parablocks.datamodel.partition import DUPLICATE
from parablocks.io.block_file import UnreadBlock, require
from parablocks.io.stored import Stored
from parablocks.io.two_phase import ReadRequest, read_together
from parablocks.io.vtk import pieces
from parablocks.io.vtk.kinds import GRIDS, LISTS

# Bits, every type of number, strings and variants.
_VTK_TYPES = {*range(1, 14), 15, 16, 17, 20}
_GEOMETRY = {
    "vtkImageData": set(),
    "vtkRectilinearGrid": set("xyz"),
    "vtkStructuredGrid": {"points"},
}

_Blocks = Sequence[UnreadBlock]


class Assembly:
    """Sets up VTK's data objects for blocks. ``read`` then fills all their arrays in one go.

    Use it inside ``BlockFile.validating``: it checks the blocks, lest VTK crash on them.
    """

    def __init__(self) -> None:
        self.size = 0
        self._requests: list[ReadRequest] = []
        self._finishes: list[Callable[[], None]] = []

    def read(self, group: Group) -> None:
        """Read all that has been set up, and attach it to its data objects. Collective."""
        read_together(group, self._requests)
        for finish in self._finishes:
            finish()

    def whole(self, block: UnreadBlock) -> vtk.vtkDataObject:
        """One block as it was written."""
        if block.header["kind"] in GRIDS:
            return self.tiled([block], block, datasets.box_of(block.header["extent"]), True)
        return self.joined([block], block)

    def tiled(
        self, blocks: _Blocks, model: UnreadBlock, box: Box, as_is: bool = False
    ) -> vtk.vtkDataObject:
        """The points ``box`` of the grid that ``blocks`` tile, with the arrays of ``model``."""
        header = model.header
        grid = pieces.new(header["kind"])
        grid.SetExtent(datasets.extent_of(box))
        if header["kind"] == "vtkImageData":
            grid.SetOrigin(header["origin"])
            grid.SetSpacing(header["spacing"])
            grid.SetDirectionMatrix(header["direction"])
        held = [datasets.box_of(block.header["extent"]) for block in blocks]
        owned = held if as_is else [block.box for block in blocks]
        for own, all_of in zip(owned, held, strict=True):
            require(not own.size or own & all_of == own)
        parts = _disjoint(box, owned)
        keys = self._keys(grid, blocks, model)
        require(not box.size or _GEOMETRY[header["kind"]] <= keys.keys())

        for key, source in keys.items():
            cut = partial(pieces.box_of_array, key)
            wanted = cut(box)
            if key.startswith("cell/") and box.size:  # the last slice of points has the cells below
                last = np.max([cut(own).stop for own in owned], axis=0)
                wanted = wanted.moved(np.minimum(last - wanted.stop, 0))
            out = self._array(grid, key, [source, *blocks], wanted.size, not as_is)
            out = out.reshape(wanted.shape + out.shape[1:])
            cuts = parts if key.startswith("point") else _disjoint(wanted, list(map(cut, owned)))
            for block, all_of, some in zip(blocks, held, cuts, strict=True):
                for part in some if key in block.arrays else ():
                    stored = block.arrays[key]
                    require(stored.shape == cut(all_of).shape + out.shape[len(part.shape) :])
                    self._request(stored, out[part.within(wanted)], part.within(cut(all_of)))
        return grid

    def joined(self, blocks: _Blocks, model: UnreadBlock) -> vtk.vtkDataObject:
        """``blocks`` one after another, with the arrays of ``model``."""
        kind = model.header["kind"]
        data = pieces.new(kind)
        require(kind not in GRIDS and all(b.header["kind"] == kind for b in blocks))
        points = [_length(block, "points") for block in blocks]
        lists = LISTS.get(kind, ())
        cells = [_cell_counts(blocks, name) for name in lists]
        if kind == "vtkExplicitStructuredGrid":
            box = datasets.box_of(model.header["extent"])
            require(not blocks or cells == [[cells_in(box).size]])
            data.SetExtent(datasets.extent_of(box))

        for key, source in self._keys(data, blocks, model).items():
            place = key.partition("/")[0]
            rows = [_length(block, key) for block in blocks]
            counts = {"points": [points], "point": [points], "cell": cells, "row": [rows]}[place]
            out, at = self._array(data, key, [source, *blocks], sum(map(sum, counts))), 0
            before = [0] * len(blocks)
            for row in counts:  # a polydata's cell data goes by list, and then by block
                for n, (block, count) in enumerate(zip(blocks, row, strict=True)):
                    if count and key in block.arrays:
                        stored = block.arrays[key]
                        require(stored.shape == (sum(r[n] for r in counts), *out.shape[1:]))
                        rows_there = slice(before[n], before[n] + count)
                        self._request(stored, out[at : at + count], (rows_there,))
                    before[n], at = before[n] + count, at + count

        for name in lists:
            cell_list = self._list(blocks, name, points)
            if kind == "vtkUnstructuredGrid":
                self._connect(data, blocks, cell_list)
            else:
                self._finishes.append(partial(getattr(data, f"Set{name}"), cell_list))
        return data

    def _connect(self, mesh: vtk.vtkDataSet, blocks: _Blocks, cells: vtk.vtkCellArray) -> None:
        """Request an unstructured grid's cell types and faces, and set its cells after reading."""
        counts, face_counts = _cell_counts(blocks, "Cells"), _cell_counts(blocks, "Faces")
        types, at = arrays.ArraySpec.new("", np.uint8).empty(sum(counts)), 0
        for block, count in zip(blocks, counts, strict=True):
            if count:
                self._request(block.arrays["types"], arrays.to_numpy(types)[at : at + count])
            at += count
        if any(face_counts):
            faces = self._list(blocks, "Faces", [_length(block, "points") for block in blocks])
            faces_of_cells = self._list(blocks, "CellFaces", face_counts, counts)

        def finish() -> None:
            is_polyhedron = arrays.to_numpy(types) == vtk.VTK_POLYHEDRON
            if any(face_counts):
                offsets, _ = cell_arrays.as_numpy(faces_of_cells)
                require((is_polyhedron == (np.diff(offsets) > 0)).all())
                polyhedra.set_cells(mesh, types, cells, faces, faces_of_cells)
            elif any(counts):
                require(not is_polyhedron.any())
                mesh.SetCells(types, cells)

        self._finishes.append(finish)

    def _list(
        self, blocks: _Blocks, name: str, bounds: list[int], counts: Sequence[int] = ()
    ) -> vtk.vtkCellArray:
        """A list of cells, for ``read`` to fill. A block's ids must be below its ``bounds``."""
        cells, given = vtk.vtkCellArray(), _cell_counts(blocks, name)
        counts, lengths = counts or given, [_length(block, f"{name} ids") for block in blocks]
        largest = max(sum(lengths), sum(bounds))
        vtk_offsets = cell_arrays.new_ids(sum(counts) + 1, largest)
        vtk_ids = cell_arrays.new_ids(sum(lengths), largest)
        offsets, ids = arrays.to_numpy(vtk_offsets), arrays.to_numpy(vtk_ids)
        self.size += offsets.nbytes + ids.nbytes
        *ends_of, _ = np.split(offsets[1:], np.cumsum(counts, dtype=int))  # a view for each block
        *ids_of, _ = np.split(ids, np.cumsum(lengths, dtype=int))
        for block, count, ends, own in zip(blocks, given, ends_of, ids_of, strict=True):
            require(count == len(ends) or count == len(own) == 0)
            if count:
                stored_ends, stored_ids = (block.arrays[f"{name} {k}"] for k in ("offsets", "ids"))
                require(stored_ends.dtype.kind == stored_ids.dtype.kind == "i")
                self._request(stored_ends, ends, (slice(1, count + 1),))
                self._request(stored_ids, own)

        def finish() -> None:
            offsets[0] = 0
            ids_before = first_id = 0
            for count, ends, own, bound in zip(given, ends_of, ids_of, bounds, strict=True):
                if count:
                    require(ends[0] >= 0 and ends[-1] == len(own) and (ends[1:] >= ends[:-1]).all())
                    require(not own.size or own.view(f"u{own.itemsize}").max() < bound)
                ends[:] = ends + ids_before if count else ids_before
                if first_id:
                    own += first_id
                ids_before, first_id = ids_before + len(own), first_id + bound
            cells.SetData(vtk_offsets, vtk_ids)

        self._finishes.append(finish)
        return cells

    def _keys(
        self, data: vtk.vtkDataObject, blocks: _Blocks, model: UnreadBlock
    ) -> dict[str, UnreadBlock]:
        """Sets up the field data. Returns the other arrays' keys, each with a block that has it."""
        keys: dict[str, UnreadBlock] = {}
        for block in (*blocks, model):
            keys |= {key: block for key in block.header["forms"] if key not in keys}
        for key in [key for key in keys if key.startswith("field/")]:
            block = keys.pop(key)
            out = self._array(data, key, [block], block.arrays[key].shape[0])
            self._request(block.arrays[key], out)
        return keys

    def _array(
        self, data: vtk.vtkDataObject, key: str, blocks: _Blocks, rows: int, is_cut: bool = False
    ) -> Array:
        """Add an array to ``data``, and return where its values go.

        The first of ``blocks`` describes the array, and all must have it unless it marks ghosts.
        If the data ``is_cut`` anew, the stored marks of duplicates no longer hold and are cleared.
        """
        spec = pieces.spec_of(blocks[0].header, key)
        stored = [block.arrays[key] for block in blocks if key in block.arrays]
        is_ghosts, place = spec.name == arrays.GHOSTS, key.partition("/")[0]
        require(len(stored) == len(blocks) or is_ghosts)
        require(spec.vtk_type in _VTK_TYPES and spec.component_names)
        require(all(role in range(vtk.vtkDataSetAttributes.NUM_ATTRIBUTES) for role in spec.roles))
        dtype = np.result_type(*(array.dtype for array in stored))
        is_text = spec.vtk_type in (vtkConstants.VTK_STRING, vtkConstants.VTK_VARIANT)
        require(all(array.dtype.kind in ("S" if is_text else "iuf") for array in stored))
        if place not in pieces.PLACES:  # ranks may differ in the precision of their points
            require(len(spec.component_names) == (3 if key == "points" else 1))
            spec = spec.of_type(dtype)
        size = sum(array.bytes_per_file for array in stored)
        require(rows * len(spec.component_names) <= size or is_ghosts)

        array = arrays.zeroed(spec, rows) if is_ghosts else spec.empty(rows)
        is_plain = arrays.is_plain(array)
        shape = (rows, *arrays.row_shape(len(spec.component_names)))
        out = arrays.to_numpy(array) if is_plain else np.zeros(shape, dtype)
        self.size += out.nbytes

        def finish() -> None:
            if is_ghosts and is_cut and out.dtype == np.uint8:
                out[...] &= ~np.uint8(DUPLICATE)
                if not out.any():
                    return
            values = np.char.decode(out, "utf-8", "surrogateescape") if is_text and rows else out
            made = array if is_plain else spec.holding(values)
            if key == "points":
                data.SetPoints(vtkPoints())
                data.GetPoints().SetData(made)
            elif place in pieces.PLACES:
                spec.attach(made, data.GetAttributesAsFieldData(pieces.PLACES[place]))
            else:
                getattr(data, f"Set{key.upper()}Coordinates")(made)

        self._finishes.append(finish)
        return out

    def _request(self, stored: Stored, out: Array, cut: tuple[slice, ...] = ()) -> None:
        """Have ``read`` fill ``out`` with ``stored[cut]``, which must have that shape."""
        cut += (slice(None),) * (len(stored.shape) - len(cut))
        where = tuple(range(n)[part] for n, part in zip(stored.shape, cut, strict=True))
        require(tuple(map(len, where)) == out.shape)
        self._requests.append(ReadRequest(stored, where, out))


def _length(block: UnreadBlock, key: str) -> int:
    return block.arrays[key].shape[0] if key in block.arrays else 0


def _cell_counts(blocks: _Blocks, name: str) -> list[int]:
    return [max(_length(block, f"{name} offsets") - 1, 0) for block in blocks]


def _disjoint(box: Box, owned: Sequence[Box]) -> list[list[Box]]:
    """Each owner's parts of ``box``, which they must cover. A shared face goes to the one above."""
    parts: list[list[Box]] = [[] for _ in owned]
    rest = [box] if box.size else []
    for n in sorted(range(len(owned)), key=lambda n: owned[n], reverse=True):
        parts[n] = [part for left in rest if (part := left & owned[n]).size]
        rest = [part for left in rest for part in left.without([owned[n]])]
    require(not rest)
    return parts
