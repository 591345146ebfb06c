"""Blocks of a block file as one dataset or table, read straight into VTK's memory."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from vtkmodules import vtkCommonDataModel as vtk
from vtkmodules.util import vtkConstants
from vtkmodules.vtkCommonCore import vtkPoints

from parablocks.base.types import Array
from parablocks.bridge import arrays, cell_arrays, datasets, polyhedra
from parablocks.bridge.arrays import ArraySpec
from parablocks.comm import Box, Group
from parablocks.datamodel.grid_cells import cells_in
from parablocks.io.block_file import UnreadBlock, require
from parablocks.io.stored import Stored
from parablocks.io.two_phase import ReadRequest, read_together
from parablocks.io.vtk import pieces
from parablocks.io.vtk.reader import DUPLICATE

# Bits, every type of number, strings and variants.
_VTK_TYPES = {*range(1, 14), 15, 16, 17, 20}
_GEOMETRY = {
    "vtkImageData": set(),
    "vtkRectilinearGrid": set("xyz"),
    "vtkStructuredGrid": {"points"},
}


_CellsBuilder = Callable[[], vtk.vtkCellArray]  # to be called once all is read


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
        if block.header["kind"] in pieces.GRIDS:
            return self.tiled([block], block, datasets.box_of(block.header["extent"]), True)
        return self.joined([block], block)

    def tiled(
        self, blocks: Sequence[UnreadBlock], model: UnreadBlock, box: Box, as_is: bool = False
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
            out = self._array(grid, key, source, blocks, wanted.size, 0 if as_is else DUPLICATE)
            out = out.reshape(wanted.shape + out.shape[1:])
            cuts = parts if key.startswith("point") else _disjoint(wanted, list(map(cut, owned)))
            for block, all_of, some in zip(blocks, held, cuts, strict=True):
                for part in some if key in block.arrays else ():
                    stored = block.arrays[key]
                    require(stored.shape == cut(all_of).shape + out.shape[len(part.shape) :])
                    self._request(stored, out[part.within(wanted)], part.within(cut(all_of)))
        return grid

    def joined(self, blocks: Sequence[UnreadBlock], model: UnreadBlock) -> vtk.vtkDataObject:
        """``blocks`` one after another, with the arrays of ``model``."""
        kind = model.header["kind"]
        data = pieces.new(kind)
        require(kind not in pieces.GRIDS and all(b.header["kind"] == kind for b in blocks))
        points = [_length(block, "points") for block in blocks]
        lists = pieces.LISTS.get(kind, ())
        cells = [_cell_counts(blocks, name) for name in lists]
        if kind == "vtkExplicitStructuredGrid":
            box = datasets.box_of(model.header["extent"])
            require(not blocks or cells == [[cells_in(box).size]])
            data.SetExtent(datasets.extent_of(box))

        for key, source in self._keys(data, blocks, model).items():
            place = key.partition("/")[0]
            rows = [_length(block, key) for block in blocks]
            counts = {"points": [points], "point": [points], "cell": cells, "row": [rows]}[place]
            out, at = self._array(data, key, source, blocks, sum(map(sum, counts))), 0
            before = [0] * len(blocks)
            for row in counts:  # a polydata's cell data goes by list, and then by block
                for n, (block, count) in enumerate(zip(blocks, row, strict=True)):
                    if count and key in block.arrays:
                        stored = block.arrays[key]
                        require(stored.shape == (sum(r[n] for r in counts), *out.shape[1:]))
                        rows_there = slice(before[n], before[n] + count)
                        self._request(stored, out[at : at + count], (rows_there,))
                    before[n], at = before[n] + count, at + count

        builders = {name: self._list(blocks, name, points) for name in lists}

        def set_lists() -> None:
            for name, build in builders.items():
                getattr(data, f"Set{name}")(build())

        if kind == "vtkUnstructuredGrid":
            self._connect(data, blocks, builders["Cells"])
        else:
            self._finishes.append(set_lists)
        return data

    def _connect(
        self, mesh: vtk.vtkUnstructuredGrid, blocks: Sequence[UnreadBlock], cells: _CellsBuilder
    ) -> None:
        """Request an unstructured grid's cell types and faces, and set its cells after reading."""
        counts, face_counts = _cell_counts(blocks, "Cells"), _cell_counts(blocks, "Faces")
        types, at = ArraySpec.new("", np.uint8).empty(sum(counts)), 0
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
                offsets, _ = cell_arrays.as_numpy(cell_faces := faces_of_cells())
                require((is_polyhedron == (np.diff(offsets) > 0)).all())
                polyhedra.set_cells(mesh, types, cells(), faces(), cell_faces)
            elif any(counts):
                require(not is_polyhedron.any())
                mesh.SetCells(types, cells())

        self._finishes.append(finish)

    def _list(
        self,
        blocks: Sequence[UnreadBlock],
        name: str,
        bounds: list[int],
        counts: Sequence[int] = (),
    ) -> _CellsBuilder:
        """Request a list of cells. Each block's ids must be below its entry in ``bounds``."""
        given = _cell_counts(blocks, name)
        counts, lengths = counts or given, [_length(block, f"{name} ids") for block in blocks]
        largest = max(sum(lengths), sum(bounds))
        vtk_offsets = cell_arrays.new_ids(sum(counts) + 1, largest)
        vtk_ids = cell_arrays.new_ids(sum(lengths), largest)
        offsets, ids = arrays.to_numpy(vtk_offsets), arrays.to_numpy(vtk_ids)
        self.size += offsets.nbytes + ids.nbytes
        # For each block: its cells from a to b, its ids from c to d, and what its ids refer to.
        firsts = ([0, *itertools.accumulate(sizes)] for sizes in (counts, lengths, bounds))
        spans = list(zip(*map(itertools.pairwise, firsts), strict=True))
        for block, count, ((a, b), (c, d), _) in zip(blocks, given, spans, strict=True):
            require(count == b - a or count == d - c == 0)
            if count:
                ends, own = block.arrays[f"{name} offsets"], block.arrays[f"{name} ids"]
                require(all(s.dtype.kind == "i" and len(s.shape) == 1 for s in (ends, own)))
                self._request(ends, offsets[a + 1 : b + 1], (slice(1, count + 1),))
                self._request(own, ids[c:d])

        def build() -> vtk.vtkCellArray:
            offsets[0] = 0
            for count, ((a, b), (c, d), (low, high)) in zip(given, spans, strict=True):
                ends, own = offsets[a + 1 : b + 1], ids[c:d]
                if count:
                    require(ends[0] >= 0 and ends[-1] == d - c and (ends[1:] >= ends[:-1]).all())
                    require(not own.size or own.view(f"u{own.itemsize}").max() < high - low)
                ends[:] = ends + c if count else c
                if low:
                    own += low
            return cell_arrays.cell_array(vtk_offsets, vtk_ids)

        return build

    def _keys(
        self, data: vtk.vtkDataObject, blocks: Sequence[UnreadBlock], model: UnreadBlock
    ) -> dict[str, UnreadBlock]:
        """Sets up the field data. Returns the other arrays' keys, each with a block that has it."""
        keys: dict[str, UnreadBlock] = {}
        for block in (*blocks, model):
            keys |= {key: block for key in block.header["forms"] if key not in keys}
        for key in [key for key in keys if key.startswith("field/")]:
            block = keys.pop(key)
            out = self._array(data, key, block, [block], block.arrays[key].shape[0])
            self._request(block.arrays[key], out)
        return keys

    def _array(
        self,
        data: vtk.vtkDataObject,
        key: str,
        model: UnreadBlock,
        blocks: Sequence[UnreadBlock],
        rows: int,
        clear: int = 0,
    ) -> Array:
        """Add an array to ``data``, and return where its values go. ``clear`` has ghost bits."""
        spec = pieces.spec_of(model.header, key)
        stored = [block.arrays[key] for block in (model, *blocks) if key in block.arrays]
        is_ghosts, place = spec.name == arrays.GHOSTS, key.partition("/")[0]
        require(len(stored) > len(blocks) or is_ghosts)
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
            if is_ghosts and clear and out.dtype == np.uint8:
                out[...] &= ~np.uint8(clear)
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


def _cell_counts(blocks: Sequence[UnreadBlock], name: str) -> list[int]:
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
