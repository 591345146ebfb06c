"""Writing a filter's outputs: whole, or piece by piece so that no rank holds more than a piece."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet, vtkTable

from parablocks.base.text import counted
from parablocks.bridge import arrays, contents, datasets
from parablocks.bridge.extraction import Extraction, masked_copy, needs_doubles
from parablocks.bridge.incoming import partition_of
from parablocks.bridge.outgoing import add_constants, leaf_of, spec_of
from parablocks.comm import Block, BlockField, Box, Group, Piece
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.sources import Batches, Classifier
from parablocks.io.block_writing import block_writer
from parablocks.io.csv_writing import write_csv
from parablocks.io.vtk import endings, pieces
from parablocks.io.vtk.block_writer import write_data
from parablocks.io.vtk.streamed_source import StreamedSource
from parablocks.io.vtk.xml_writing import write_xml, xml_writer
from parablocks.operations.geometry import Content
from parablocks.operations.outputs import NewArrays, Parts, Whole, as_columns
from parablocks.worklets.bits import Bits
from parablocks.worklets.devices import CPU, Device

T = TypeVar("T")
_Writer = Callable[[Group, Path, vtkDataObject], None]

WRITER_BYTES = 2**18  # that a writer takes beside the piece


def write_whole(group: Group, path: Path, data: vtkDataObject) -> str:
    """Write the format that ``path`` ends in, and return a line with its size. Collective."""
    writers: dict[str, _Writer] = {endings.BLOCKS: write_data, endings.CSV: _write_table}
    writers.get(path.suffix.lower(), write_xml)(group, path, data)
    if data.IsA("vtkTable"):
        return f"{path}: {counted(group.allreduce(data.GetNumberOfRows()), 'rows')}"
    cells = sum(part.GetNumberOfCells() for part in datasets.leaves(data))
    return f"{path}: {counted(group.allreduce(cells), 'cells')}"


def _write_table(group: Group, path: Path, table: vtkTable) -> None:
    columns = (
        (arrays.text(array.GetName()) or f"Array {number}", arrays.to_numpy(array))
        for number, array in enumerate(arrays.each(table.GetRowData()))
    )
    write_csv(group, path, columns)


@dataclass
class PieceFiles:
    """The ``GridOutputs`` and the ``CellSink`` for a streamed ``source``.

    Only the ports in ``targets`` are written, and the others' results are not even computed.
    ``models`` has an output of each port's type. ``lines`` gets one for each port that is written.
    """

    source: StreamedSource
    targets: Mapping[int, Path]
    models: Sequence[vtkDataObject]
    time: float | None
    lines: dict[int, str] = field(default_factory=dict)

    def write(self, port: int, make: Callable[[], Content | None]) -> None:
        if port in self.targets:
            self._unload()
            data = self._holding(port, make())
            self.lines[port] = write_whole(self.source.group, self.targets[port], data)

    def write_large(
        self, port: int, content_of: Callable[[T], Content], whole: Whole[T], parts: Parts[T]
    ) -> None:
        def piece_of(part: T) -> vtkDataObject:
            return self._holding(port, content_of(part))

        made = map(piece_of, parts(self.source.plan.budget // 4))
        empty = next(made)
        self._write_pieces(port, self._in_step([made]), empty)

    def add_arrays(
        self, port: int, new: NewArrays, results: Batches[Block], constants: Mapping[str, float]
    ) -> None:
        def piece_of(result: Block) -> vtkDataSet:
            grid = self._with_arrays(self.source.loaded.cut(result.core), new, [result])
            add_constants(grid, as_columns(constants))
            return grid

        self._write_pieces(port, self._in_step(map(piece_of, batch) for batch in results))

    def add_field(self, port: int, new: NewArrays, results: BlockField | None) -> None:
        def rounds(inputs: Iterable[Block]) -> Iterator[vtkDataSet | None]:
            tiles = (b.cut(t) for b in inputs for t in self.source.stored.tiles(b.core, b.box.size))
            for tile in self.source.group.in_step(tiles):
                fetched = results.fetch([tile.box] if tile else []) if results else []
                grid = self._with_arrays(tile, new, fetched) if tile else None
                del fetched
                self._unload()
                yield grid

        assert self.source.spilled
        self._write_pieces(port, rounds(self.source.spilled.blocks.values()))

    def mask(self, partitions: Batches[Partition], classify: Classifier) -> None:
        def piece_of(tile: Partition) -> vtkDataSet:
            return masked_copy(leaf_of(tile), classify(tile))

        self._write_pieces(0, self._in_step(map(piece_of, batch) for batch in partitions))

    def extract(self, partitions: Batches[Partition], classify: Classifier, device: Device) -> None:
        stored, room = self.source.stored, self.source.tile_bytes // 2  # the rest is for the tile
        in_doubles = needs_doubles(partition_of(stored.frame))

        def meshes_of(tile: Partition) -> Iterator[vtkDataSet]:
            """One for the tile; or if so much is kept that it would not fit, one for each part."""
            found = Extraction(tile, classify(tile), device, in_doubles)
            if (size := 3 * found.size() // 2) > room:  # the writers make copies of some arrays
                cells = Box.of(tile.cell_shape, np.subtract(tile.first_index, stored.points.start))
                samples = tile.count(stored.on_cells)
                del found, tile
                for part in stored.tiles(cells, samples * room // size):
                    yield from meshes_of(self.source.partition(part))
            elif found.kept.count:
                yield found.build()

        empty = Extraction(partition_of(stored.model), Bits.span(1, range(0)), CPU, in_doubles)
        meshes = (chain.from_iterable(map(meshes_of, batch)) for batch in partitions)
        self._write_pieces(0, self._in_step(meshes), empty.build())

    def _holding(self, port: int, content: Content | None) -> vtkDataObject:
        data = datasets.shallow_copy(self.models[port])
        if content is not None:
            contents.fill(data, content)
        return data

    def _unload(self) -> None:
        if self.source.spilled:
            self.source.spilled.layout.store.unload_all()

    def _with_arrays(self, tile: Piece, new: NewArrays, results: Sequence[Piece]) -> vtkDataSet:
        """The input's ``tile`` with the arrays of ``results``, which has one piece or none."""
        grid = self.source.stored.dataset(tile)
        data = datasets.attributes(grid, self.source.selected.on_cells)
        for piece in results:
            for name, spec in zip(new, map(spec_of, new.values()), strict=True):
                spec.attach(spec.holding(piece.cut(tile.box).arrays[name].reshape(-1)), data)
        return grid

    def _in_step(self, batches: Batches[vtkDataSet]) -> Iterator[vtkDataSet | None]:
        """The pieces of each batch, with ``None`` while only other ranks have some left."""
        return chain.from_iterable(map(self.source.group.in_step, batches))

    def _write_pieces(
        self, port: int, rounds: Iterable[vtkDataSet | None], empty: vtkDataSet | None = None
    ) -> None:
        """Write a block file or parallel XML. Every rank has equally many ``rounds``.

        The pieces are of the kind of ``empty``, which is written if none has anything. Without
        that, they are the tiles of the input's grid.
        """
        if not (path := self.targets.get(port)):
            return
        self._unload()
        group, stored = self.source.group, self.source.stored
        root: dict[str, object] = {"layout": "joined"}
        if empty is None:
            root = {"layout": "tiled", "extent": datasets.extent_of(stored.points)}
            empty = stored.model
        root = {"leaf": 0, "kind": pieces.kind_of(empty)} | root
        as_blocks = path.suffix.lower() == endings.BLOCKS
        if not as_blocks:
            endings.require_suitable(path, endings.obstacles_to(group, empty, in_pieces=True))
        description = {"vtk": root} if self.time is None else {"vtk": root, "time": self.time}
        with (
            block_writer(group, path, description)
            if as_blocks
            else xml_writer(group, path, root, self.time)
        ) as writer:
            cells = 0
            for piece in rounds:
                if piece is None or pieces.is_empty(piece):
                    writer.add([])
                else:
                    cells += piece.GetNumberOfCells()
                    writer.add([pieces.as_block(piece, 0)])
                del piece  # before the next is made
            cells = group.allreduce(cells)
            writer.add([pieces.as_block(empty, 0)] if group.rank == 0 and not cells else [])
        self.lines[port] = f"{path}: {counted(cells, 'cells')}"
