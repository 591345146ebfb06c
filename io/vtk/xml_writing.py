"""VTK's parallel XML from all ranks: a file for each piece, and a summary that lists them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks import perf
from parablocks.base.types import DType
from parablocks.bridge import arrays, datasets
from parablocks.comm import Group, InputError
from parablocks.datamodel.partition import DUPLICATE
from parablocks.io.block_format import StoredBlock
from parablocks.io.replacing import PendingFiles, replacing
from parablocks.io.targets import require_writable
from parablocks.io.vtk import endings, pieces, tree, vtk_readers, xml_format
from parablocks.io.vtk.kinds import GRIDS, LISTS
from parablocks.io.vtk.piece_folder import MARK, PieceFolder
from parablocks.io.vtk.piece_layout import layout_of_pieces
from parablocks.perf import progress

_TIME = "field/TimeValue"  # by which ParaView orders a series of files
_NO_FIELDS = StoredBlock(0, {}, {"forms": {}})
_COORDINATES = ("points", "x", "y", "z")
_GHOSTS = (f"point/{arrays.GHOSTS}", f"cell/{arrays.GHOSTS}")


class _ListedPiece(NamedTuple):
    leaf: int
    source: str
    extent: tuple[int, ...] | None


def write_xml(group: Group, path: Path, data: vtkDataObject) -> None:
    """Write every rank's ``data``. Pieces go into a folder named like ``path``. Collective."""
    root, blocks = layout_of_pieces(group, data)
    obstacles = endings.obstacles_to(group, data, in_pieces=group.allreduce(len(blocks)) > 1)
    if root.get("layout") == "partitioned" and not datasets.is_composite(data):
        cause = "the pieces do not fit together as one dataset"
        obstacles |= dict.fromkeys(endings.endings_for(data), cause)
    elif root.get("kind") in GRIDS and "extent" not in root:
        summary, _ = endings.endings_for(data)
        obstacles[summary] = "the grid is empty, which ParaView would take for an error"
    endings.require_suitable(path, obstacles)
    if data.IsA("vtkTable") and path.suffix.lower() != endings.COMPOSITE:
        blocks = _as_one_table(group, blocks)
    fields = pieces.fields_of(data) if datasets.is_composite(data) else None
    with xml_writer(group, path, root, pieces.time_of(data), fields) as writer:
        writer.add(blocks)


@contextmanager
def xml_writer(
    group: Group, path: Path, root: tree.Node, time: float | None, fields: StoredBlock | None = None
) -> Iterator[_OneFileWriter | _PiecesWriter]:
    """Write pieces a few at a time. The files are complete when the ``with`` ends.

    The ending of ``path`` must suit the data. ``fields`` is a composite's own field data.
    """
    require_writable(path)
    with replacing(group) as pending:
        if path.suffix.lower() in endings.ONE_FILE:
            yield _OneFileWriter(path, pending, time)
        else:
            yield (writer := _PiecesWriter(group, path, root, pending, time))
            writer.finish(fields)


class _OneFileWriter(NamedTuple):
    """Writes data that is one piece, on whichever rank has it."""

    path: Path
    pending: PendingFiles
    time: float | None

    @perf.phase("write")
    def add(self, blocks: Sequence[StoredBlock]) -> None:
        for block in blocks:
            with self.pending.open(self.path) as file:
                xml_format.write_piece(file, _with_time(_with_geometry(block), self.time))


class _PiecesWriter:
    """Writes a file for each piece, collectively. Rank 0 writes the summary."""

    def __init__(
        self, group: Group, path: Path, root: tree.Node, pending: PendingFiles, time: float | None
    ) -> None:
        self._group, self._root, self._pending, self._time = group, root, pending, time
        self._folder = PieceFolder(path)
        self._listed: list[_ListedPiece] = []
        self._schema: _Schema | None = None
        self._first: StoredBlock | None = None  # only the time of the first piece
        self._count = 0
        findings = []  # rank 0's, which the sum below hands to all
        if group.rank == 0:
            ours, foreign = self._folder.old_pieces(pending.inputs, count=1)
            findings.append((foreign, not self._folder.path.exists()))
            for old in ours:
                pending.remove(old)
        [(self._foreign, self._is_folder_new)] = group.allreduce(findings)

    @perf.phase("write")
    def add(self, blocks: Sequence[StoredBlock]) -> None:
        """Write this rank's ``blocks``. A block's id is the number of its leaf."""
        before, added = self._group.offset(len(blocks))
        first, self._count = self._count + before, self._count + added
        blocks = list(map(_with_geometry, blocks))
        if added and not (self._schema or self._folder.is_composite):
            own = reduce(_merged, map(_Schema.of, blocks), None)
            self._schema = self._group.allreduce(own, _merged)
        for number, block in enumerate(blocks, first):
            progress.report((number - first) / len(blocks) if len(blocks) > 1 else None, "Writing")
            if self._schema:
                block = _with_time(self._schema.conformed(block), self._time)
            self._write(block, number)

    def finish(self, fields: StoredBlock | None) -> None:
        if not (gathered := self._group.gather((self._listed, self._first))):
            return
        listed = [entry for own, _ in gathered for entry in own]
        if self._schema:
            [first] = (block for _, block in gathered if block is not None)
            document = self._summary(self._schema, listed, first)
        else:
            document = self._composite(listed, _with_time(fields or _NO_FIELDS, self._time))
        with self._pending.open(self._folder.summary) as file:
            file.write(xml_format.text_of(document) + b"\n")

    def _write(self, block: StoredBlock, number: int) -> None:
        ending = vtk_readers.XML_ENDINGS[block.header["kind"].removeprefix("vtk")]
        path = self._folder.piece(block.gid, number, f".{ending}")
        if path in self._foreign:
            raise self._folder.in_the_way(path)
        self._pending.make_folder(path.parent, self._is_folder_new)
        with self._pending.open(path) as file:
            xml_format.write_piece(file, block, MARK)
        source = f"{path.parent.name}/{path.name}"
        self._listed.append(_ListedPiece(block.gid, source, block.header.get("extent")))
        if number == 0:
            self._first = _only_time(block)

    def _summary(self, schema: _Schema, listed: list[_ListedPiece], time: StoredBlock) -> Element:
        body = Element(f"P{schema.kind.removeprefix('vtk')}", schema.frame, GhostLevel="0")
        if schema.kind in GRIDS:
            body.set("WholeExtent", xml_format.spaced(self._root["extent"]))
        xml_format.add_fields(body, time)
        xml_format.add_data(body, schema.kind, schema.notes, schema.types, prefix="P")
        for entry in listed:
            element = SubElement(body, "Piece", Source=entry.source)
            if entry.extent:
                element.set("Extent", xml_format.spaced(entry.extent))
        return xml_format.new_document(body)

    def _composite(self, listed: list[_ListedPiece], fields: StoredBlock) -> Element:
        body, sources = Element(tree.MULTIBLOCK), defaultdict(list)
        for entry in listed:
            sources[entry.leaf].append(entry.source)
        body.extend(_children(self._root.get("children", [self._root]), sources))
        document = xml_format.new_document(body)
        xml_format.add_fields(document, fields)
        return document


def _with_time(block: StoredBlock, time: float | None) -> StoredBlock:
    """``block`` with ``time`` in its field data, unless it states one already."""
    if time is None or _TIME in block.arrays:
        return block
    return pieces.with_array(block, _TIME, np.array([time], float))


def _only_time(block: StoredBlock) -> StoredBlock:
    if _TIME not in block.arrays:
        return _NO_FIELDS
    notes = {_TIME: block.header["forms"][_TIME]}
    return StoredBlock(0, {_TIME: block.arrays[_TIME].copy()}, {"forms": notes})


def _as_one_table(group: Group, blocks: list[StoredBlock]) -> list[StoredBlock]:
    """All rows on rank 0. Of a table in several pieces, VTK's reader keeps only the last."""
    gathered = [block for own in group.gather(blocks) for block in own]
    if len(gathered) < 2:
        return gathered
    first = gathered[0]
    keys = [key for key in first.arrays if key.startswith("row/")]
    columns = {key: np.concatenate([block.arrays[key] for block in gathered]) for key in keys}
    return [replace(first, arrays={**first.arrays, **columns})]


def _children(nodes: list[tree.Node], by_leaf: Mapping[int, list[str]]) -> Iterator[Element]:
    for index, node in enumerate(nodes):
        sources = by_leaf.get(node.get("leaf", -1), [])
        if "children" in node:
            element = Element("Block")
            element.extend(_children(node["children"], by_leaf))
        elif len(sources) > 1:
            element = Element("Piece")
            for number, source in enumerate(sources):
                SubElement(element, "DataSet", index=str(number), file=source)
        else:
            element = Element("DataSet", {"file": sources[0]} if sources else {})
        element.set("index", str(index))
        if "name" in node:
            element.set("name", node["name"])
        yield element


@dataclass(frozen=True)
class _Schema:
    """What a summary declares of its pieces: their arrays by key, but for the field data.

    VTK's readers take it on trust, so all pieces must match it.
    """

    kind: str
    frame: dict[str, str]
    notes: dict[str, xml_format.Note]
    types: dict[str, DType]
    has_polyhedra: bool

    @classmethod
    def of(cls, block: StoredBlock) -> _Schema:
        header = block.header
        notes = {key: note for key, note in header["forms"].items() if not key.startswith("field/")}
        types = {key: block.arrays[key].dtype for key in notes}
        frame, has_polyhedra = xml_format.frame_of(header), "Faces ids" in block.arrays
        return cls(header["kind"], frame, notes, types, has_polyhedra)

    def conformed(self, block: StoredBlock) -> StoredBlock:
        """``block`` with exactly these arrays in this order. A grid loses its ghost layers."""
        found = dict(block.arrays)
        for key in _Schema.of(block).notes:
            dtype = self.types.get(key)
            if dtype is None or (key in _COORDINATES and not np.can_cast(found[key].dtype, dtype)):
                raise InputError(f"The pieces differ in their array '{key}'. Write .vtm or .pblk.")
            if key in _COORDINATES:
                found[key] = found[key].astype(dtype, copy=False)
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
        return _without_ghost_layers(block) if self.kind in GRIDS else block


def _merged(one: _Schema | None, other: _Schema | None) -> _Schema | None:
    """The schema of both. Pieces may differ in precision, and in having ghosts or polyhedra."""
    if not (one and other):
        return one or other
    notes, types = dict(one.notes), dict(one.types)
    for key, dtype in other.types.items():
        notes.setdefault(key, other.notes[key])
        types[key] = np.promote_types(types.get(key, dtype), dtype)
    return _Schema(one.kind, one.frame, notes, types, one.has_polyhedra or other.has_polyhedra)


def _with_geometry(block: StoredBlock) -> StoredBlock:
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
    if (kind := block.header["kind"]) in GRIDS:
        return pieces.box_of_array(key, datasets.box_of(block.header["extent"])).shape
    if not key.startswith("cell/"):
        return (len(block.arrays["points"]),)
    lists = (block.arrays.get(f"{name} offsets") for name in LISTS[kind])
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
            found[key] = found[key] & ~DUPLICATE
    return replace(block, arrays=found, header=block.header | {"extent": datasets.extent_of(own)})
