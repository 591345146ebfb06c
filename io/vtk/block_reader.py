"""BlockFileReader."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from vtkmodules import vtkCommonDataModel as vtk
from vtkmodules.vtkCommonCore import vtkInformation
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.base.files import FileError
from parablocks.bridge import datasets
from parablocks.comm import Box, Group
from parablocks.comm.memory import require_memory
from parablocks.io import series
from parablocks.io.block_file import BlockFile, UnreadBlock, require
from parablocks.io.stored import OpenFiles
from parablocks.io.vtk import tree
from parablocks.io.vtk.assembly import Assembly
from parablocks.io.vtk.block_writer import COMPOSITE_FIELDS, BlockFileWriter
from parablocks.io.vtk.declarations import FilesToRead
from parablocks.io.vtk.kinds import KINDS
from parablocks.io.vtk.reader import PieceRequest, Reader, announce_frame, mark_ghosts

_KINDS = (*KINDS, *tree.PARTITIONED, tree.MULTIBLOCK, tree.COLLECTION)


class DataFile(BlockFile):
    """A block file that ``BlockFileWriter`` made. ``whole`` is its points, if it is one grid."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        if not (isinstance(self.description, dict) and "vtk" in self.description):
            raise FileError(f"{path} holds no VTK data. Read it with parablocks.io.BlockFile.")
        with self.validating("the description"):
            self.root: tree.Node = self.description["vtk"]
            self.kind: str = _KINDS[_KINDS.index(self.root["kind"])]
            self.time = float(self.description.get("time", np.nan))
            self.whole = _box(self.root) if self.root.get("layout") == "tiled" else None
            self.frame: list[list[float]] = []  # an image's origin, spacing and direction
            if self.whole and self.kind == "vtkImageData":
                with OpenFiles() as files:
                    header = self.unread_block(files, 0).header
                for name, size in (("origin", 3), ("spacing", 3), ("direction", 9)):
                    self.frame.append(np.array(header[name], float).reshape(size).tolist())

    @cached_property
    def numbers(self) -> dict[int, list[int]]:
        """The numbers of the blocks of each leaf."""
        found: dict[int, list[int]] = {}
        for number, gid in enumerate(self.index["gid"].tolist()):
            found.setdefault(gid, []).append(number)
        return found


class BlockFileReader(Reader[list[DataFile]]):
    """Reads a block file (.pblk), as BlockFileWriter writes it, on any number of ranks.

    A grid is cut anew into one piece for each rank. Other data keeps the blocks in which it was
    written, and those are shared out among the ranks.
    """

    FILES, ENDINGS = BlockFileWriter.FILES, BlockFileWriter.ENDINGS

    FileName = FilesToRead("A file; or time steps, as a list or as a pattern such as step*.pblk.")

    def open(self) -> list[DataFile]:
        first, *others = files = [DataFile(path) for path in series.expand(self.FileName)]
        for file in others:
            if (file.kind, file.whole) != (first.kind, first.whole):
                raise FileError(
                    f"{file.path} holds another kind or size of data than {first.path.name}, the "
                    "first of the series."
                )
        return files

    def new_outputs(self, data: vtk.vtkDataObject) -> list[vtk.vtkDataObject]:
        files = self.if_opens()
        return [getattr(vtk, files[0].kind if files else "vtkPolyData")()]

    def times(self, opened: list[DataFile]) -> Sequence[float]:
        times = [file.time for file in opened]
        if np.isfinite(times).all() and (np.diff(times) > 0).all():
            return times
        return list(map(float, range(len(times)))) if len(times) > 1 else []

    def inform(self, opened: list[DataFile], info: vtkInformation) -> None:
        if whole := opened[0].whole:
            info.Set(Pipeline.WHOLE_EXTENT(), datasets.extent_of(whole), 6)
        announce_frame(info, opened[0].frame)

    def read(
        self, group: Group, opened: list[DataFile], step: int, output: vtk.vtkDataObject
    ) -> None:
        file, piece = opened[step], self.piece(group)
        with file.validating("its data"), OpenFiles() as files:
            share = _Share(file, files, piece, self.wanted_box() if file.whole else None)
            data = tree.build_composite(file.root, share.leaf)
            field_blocks = share.unread_blocks(file.numbers.get(COMPOSITE_FIELDS, []))
            fields = list(map(share.assembly.whole, field_blocks))
            require_memory(group, share.assembly.size, f"Reading {file.path}")
            share.assembly.read(group)
            for grid, own in share.grids:
                mark_ghosts(grid, own)
            if data is not None:
                require(data.IsA(file.kind))
                output.ShallowCopy(data)
            for holder in fields:
                output.GetFieldData().ShallowCopy(holder.GetFieldData())


class _Share:
    """Sets up one piece's share of each leaf of a file."""

    def __init__(
        self, file: DataFile, files: OpenFiles, piece: PieceRequest, within: Box | None
    ) -> None:
        self._file, self._files, self._piece, self._within = file, files, piece, within
        self.assembly = Assembly()
        self.grids: list[tuple[vtk.vtkDataObject, Box]] = []

        # The blocks that are not cut anew are dealt out leaf by leaf, so that few leaves are split.
        leaves = (node for node in tree.nodes_of(file.root) if "leaf" in node)
        dealt = (node for node in leaves if node["layout"] != "tiled")
        order = [number for node in dealt for number in file.numbers[node["leaf"]]]
        self._dealt = {order[at] for at in piece.share(len(order))}

    def unread_blocks(self, numbers: Sequence[int]) -> list[UnreadBlock]:
        return [self._file.unread_block(self._files, number) for number in numbers]

    def leaf(self, node: tree.Node) -> vtk.vtkDataObject:
        numbers, is_root = self._file.numbers[node["leaf"]], node is self._file.root
        own = [number for number in numbers if number in self._dealt]
        if node["layout"] == "partitioned":
            parts = getattr(vtk, tree.PARTITIONED[tree.PARTITIONED.index(node["kind"])])()
            parts.SetNumberOfPartitions(len(numbers))
            for number, block in zip(own, self.unread_blocks(own), strict=True):
                parts.SetPartition(numbers.index(number), self.assembly.whole(block))
            return parts
        if node["layout"] == "tiled":
            return self._tile(node, numbers, is_root)
        if node["layout"] == "joined" and (own or is_root):
            model = self._file.unread_block(self._files, (own or numbers)[0])
            return self.assembly.joined(self.unread_blocks(own), model)
        return self.assembly.whole(*self.unread_blocks(own)) if own else None

    def _tile(self, node: tree.Node, numbers: list[int], is_root: bool) -> vtk.vtkDataObject:
        own, held = self._piece.of(_box(node), self._within)
        if not (held.size or is_root):
            return None
        index = self._file.index[numbers]
        touch = ((index["start"] < held.stop) & (index["stop"] > held.start)).all(axis=1)
        blocks = self.unread_blocks(np.compress(touch, numbers).tolist() if held.size else [])
        grid = self.assembly.tiled(blocks, self._file.unread_block(self._files, numbers[0]), held)
        self.grids.append((grid, own))
        return grid


def _box(node: tree.Node) -> Box:
    extent = tuple(node["extent"])
    require(len(extent) == 6 and all(type(n) is int and abs(n) < 2**31 - 1 for n in extent))
    return datasets.box_of(extent)
