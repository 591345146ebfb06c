"""Blocks of a block file as one dataset or table, read straight into VTK's memory."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from vtkmodules.util import vtkConstants
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import VTK_POLYHEDRON, vtkDataSetAttributes

from parablocks.base.types import Array
from parablocks.bridge import arrays, cell_arrays, datasets, polyhedra
from parablocks.bridge.arrays import ArraySpec
from parablocks.comm import Box, Group
from parablocks.datamodel.grid_cells import cells_in
from parablocks.io.block_file import Outline, require
from parablocks.io.stored import Stored
from parablocks.io.two_phase import Request, read_together
from parablocks.io.vtk import pieces

# Bits, every type of number, strings and variants.
_VTK_TYPES = {*range(1, 14), 15, 16, 17, 20}
_DUPLICATE = vtkDataSetAttributes.DUPLICATECELL  # for points it is the same bit

Finish = Callable[[], None]


class Assembly:
    """Data objects are set up first. ``read`` then fills all their arrays in one go.

    Use it inside ``BlockFile.trusting``: it checks that blocks make sense, lest VTK crash on them.
    """

    def __init__(self) -> None:
        self.size = 0
        self._requests: list[Request] = []
        self._finishes: list[Finish] = []

    def read(self, group: Group) -> None:
        """Collective."""
        read_together(group, self._requests)
        for finish in self._finishes:
            finish()

    def whole(self, block: Outline) -> Any:
        """One block as it was written."""
        if block.header["kind"] in pieces.GRIDS:
            return self.tiled([block], block, datasets.box_of(block.header["extent"]), True)
        return self.joined([block], block)

    def tiled(
        self, blocks: Sequence[Outline], model: Outline, box: Box, as_is: bool = False
    ) -> Any:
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
        require(
            all(own & all_of == own for own, all_of in zip(owned, held, strict=True) if own.size)
        )
        parts = _disjoint(box, owned)
        keys = self._keys(grid, blocks, model)
        require(not box.size or _GEOMETRY[header["kind"]] <= keys.keys())

        for key, source in keys.items():
            cut = _CUTS[key.partition("/")[0]]
            wanted = cut(box)
            if key.startswith("cell/") and box.size:  # the last slice of points has the cells below
                last = np.max([cut(own).stop for own in owned], axis=0)
                wanted = wanted.moved(np.minimum(last - wanted.stop, 0))
            out = self._array(grid, key, source, blocks, wanted.size, _DUPLICATE * (not as_is))
            out = out.reshape(wanted.shape + out.shape[1:])
            cuts = parts if cut is _same else _disjoint(wanted, [cut(own) for own in owned])
            for block, all_of, some in zip(blocks, held, cuts, strict=True):
                for part in some if key in block.arrays else ():
                    stored = block.arrays[key]
                    require(stored.shape == cut(all_of).shape + out.shape[len(part.shape) :])
                    self._transport(stored, part.within(cut(all_of)), out[part.within(wanted)])
        return grid

    def joined(self, blocks: Sequence[Outline], model: Outline) -> Any:
        """``blocks`` one after another, with the arrays of ``model``."""
        kind = model.header["kind"]
        data = pieces.new(kind)
        require(kind not in pieces.GRIDS and all(b.header["kind"] == kind for b in blocks))
        points = [_length(block, "points") for block in blocks]
        lists = pieces.LISTS.get(kind, ())
        cells = [[max(_length(b, f"{name} offsets") - 1, 0) for b in blocks] for name in lists]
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
                        self._transport(
                            stored, (slice(before[n], before[n] + count),), out[at : at + count]
                        )
                    before[n], at = before[n] + count, at + count

        made = {name: self._list(blocks, name, points) for name in lists}
        if kind == "vtkUnstructuredGrid":
            self._connect(data, blocks, made["Cells"], cells[0], points)
        else:
            for name, built in made.items():
                self._finishes.append(lambda n=name, b=built: getattr(data, f"Set{n}")(b()))  # type: ignore[misc]
        return data

    def _connect(
        self,
        mesh: Any,
        blocks: Sequence[Outline],
        cells: Callable[[], Any],
        counts: list[int],
        points: list[int],
    ) -> None:
        types, at = ArraySpec.new("", np.uint8).empty(sum(counts)), 0
        for block, count in zip(blocks, counts, strict=True):
            if count:
                require(block.arrays["types"].shape == (count,))
                self._transport(block.arrays["types"], (), arrays.to_numpy(types)[at : at + count])
            at += count
        faces = [max(_length(block, "Faces offsets") - 1, 0) for block in blocks]
        lists = [cells]
        if any(faces):
            lists += [
                self._list(blocks, "Faces", points),
                self._list(blocks, "CellFaces", faces, counts),
            ]

        def finish() -> None:
            made = [build() for build in lists]
            has_faces = np.diff(cell_arrays.as_numpy(made[2])[0]) > 0 if any(faces) else False
            require(((arrays.to_numpy(types) == VTK_POLYHEDRON) == has_faces).all())
            if any(faces):
                polyhedra.set_cells(mesh, types, *made)
            elif any(counts):
                mesh.SetCells(types, *made)

        self._finishes.append(finish)

    def _list(
        self,
        blocks: Sequence[Outline],
        name: str,
        bounds: list[int],
        counts: list[int] | None = None,
    ) -> Callable[[], Any]:
        """What makes a ``vtkCellArray`` once all is read. A block's ids are below its bound."""
        given = [max(_length(block, f"{name} offsets") - 1, 0) for block in blocks]
        counts, lengths = counts or given, [_length(block, f"{name} ids") for block in blocks]
        largest = max(sum(lengths), sum(bounds))
        made = (
            cell_arrays.new_ids(sum(counts) + 1, largest),
            cell_arrays.new_ids(sum(lengths), largest),
        )
        offsets, ids = map(arrays.to_numpy, made)
        self.size += offsets.nbytes + ids.nbytes
        firsts = ([0, *itertools.accumulate(sizes)] for sizes in (counts, lengths, bounds))
        spans = list(zip(*map(itertools.pairwise, firsts), strict=True))
        for block, count, ((a, b), (c, d), _) in zip(blocks, given, spans, strict=True):
            require(count == b - a or count == d - c == 0)
            if count:
                stored = block.arrays[f"{name} offsets"], block.arrays[f"{name} ids"]
                require(all(s.dtype.kind == "i" and len(s.shape) == 1 for s in stored))
                self._transport(stored[0], (slice(1, count + 1),), offsets[a + 1 : b + 1])
                self._transport(stored[1], (), ids[c:d])

        def build() -> Any:
            offsets[0] = 0
            for count, ((a, b), (c, d), (low, high)) in zip(given, spans, strict=True):
                ends, own = offsets[a + 1 : b + 1], ids[c:d]
                if count:
                    require(ends[0] >= 0 and ends[-1] == d - c and (ends[1:] >= ends[:-1]).all())
                    require(not own.size or own.view(f"u{own.itemsize}").max() < high - low)
                ends[:] = ends + c if count else c
                if low:
                    own += low
            return cell_arrays.cell_array(*made)

        return build

    def _keys(self, data: Any, blocks: Sequence[Outline], model: Outline) -> dict[str, Outline]:
        """Sets up the field data. Returns the other arrays' keys, each with a block that has it."""
        keys: dict[str, Outline] = {}
        for block in (*blocks, model):
            keys |= {key: block for key in block.header["forms"] if key not in keys}
        for key in [key for key in keys if key.startswith("field/")]:
            block = keys.pop(key)
            out = self._array(data, key, block, [block], block.arrays[key].shape[0])
            require(out.shape == block.arrays[key].shape)
            self._transport(block.arrays[key], (), out)
        return keys

    def _array(
        self,
        data: Any,
        key: str,
        model: Outline,
        blocks: Sequence[Outline],
        rows: int,
        clear: int = 0,
    ) -> Array:
        """Gives ``data`` an array, and returns where its values go. ``clear`` has ghost bits."""
        spec = pieces.spec_of(model.header, key)
        stored = [block.arrays[key] for block in (model, *blocks) if key in block.arrays]
        is_ghosts, place = spec.name == arrays.GHOSTS, key.partition("/")[0]
        require(len(stored) > len(blocks) or is_ghosts)
        require(spec.vtk_type in _VTK_TYPES and spec.component_names)
        require(all(role in range(vtkDataSetAttributes.NUM_ATTRIBUTES) for role in spec.roles))
        dtype = np.result_type(*(array.dtype for array in stored))
        is_text = spec.vtk_type in (vtkConstants.VTK_STRING, vtkConstants.VTK_VARIANT)
        require(all(array.dtype.kind in ("S" if is_text else "iuf") for array in stored))
        if place not in pieces.PLACES:  # ranks may differ in the precision of their points
            require(len(spec.component_names) == (3 if key == "points" else 1))
            spec = spec.of_type(dtype)
        require(
            rows * len(spec.component_names) <= sum(a.bytes_per_file for a in stored) or is_ghosts
        )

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

    def _transport(self, stored: Stored, cut: tuple[slice, ...], out: Array) -> None:
        cut += (slice(None),) * (len(stored.shape) - len(cut))
        where = tuple(range(n)[part] for n, part in zip(stored.shape, cut, strict=True))
        require(tuple(map(len, where)) == out.shape)
        self._requests.append(Request(stored, where, out))


def _length(block: Outline, key: str) -> int:
    return block.arrays[key].shape[0] if key in block.arrays else 0


def _disjoint(box: Box, owned: Sequence[Box]) -> list[list[Box]]:
    """Each owner's parts of ``box``, which they must cover. A shared face goes to the one above."""
    parts: list[list[Box]] = [[] for _ in owned]
    rest = [box] if box.size else []
    for n in sorted(range(len(owned)), key=lambda n: owned[n], reverse=True):
        parts[n] = [part for left in rest if (part := left & owned[n]).size]
        rest = [part for left in rest for part in left.without([owned[n]])]
    require(not rest)
    return parts


def _same(box: Box) -> Box:
    return box


def _along(axis: int) -> Callable[[Box], Box]:
    return lambda box: Box(box.start[axis : axis + 1], box.stop[axis : axis + 1])


# From a box of points to the box of an array.
_CUTS = {"point": _same, "points": _same, "cell": cells_in}
_CUTS |= {name: _along(axis) for axis, name in enumerate("zyx")}
_GEOMETRY = {
    "vtkImageData": set(),
    "vtkRectilinearGrid": set("xyz"),
    "vtkStructuredGrid": {"points"},
}
