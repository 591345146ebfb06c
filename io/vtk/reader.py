"""What the readers share: opening, time steps, and which piece is this rank's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from vtkmodules.vtkCommonCore import vtkInformation
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet
from vtkmodules.vtkCommonExecutionModel import vtkExtentTranslator
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.base.types import Communicator
from parablocks.bridge import arrays, datasets
from parablocks.bridge.pipeline import host
from parablocks.bridge.pipeline.algorithm import DataObjects, Filter
from parablocks.bridge.pipeline.collective import InputPorts, OutputPorts
from parablocks.bridge.pipeline.time_steps import announce, wanted_step
from parablocks.comm import Box, Group
from parablocks.datamodel.grid_cells import cells_in
from parablocks.datamodel.partition import DUPLICATE
from parablocks.io import series

T = TypeVar("T")

FRAME_KEYS = vtkDataObject.ORIGIN(), vtkDataObject.SPACING(), vtkDataObject.DIRECTION()


class PieceRequest(NamedTuple):
    """Piece ``number`` of ``count``, with ``ghosts`` layers of cells round it."""

    number: int
    count: int  # type: ignore[assignment]
    ghosts: int

    def of(self, whole: Box, within: Box | None = None) -> tuple[Box, Box]:
        """The piece's points without and with ghosts. It is cut as VTK's own sources cut it."""
        wanted = whole if within is None else whole & within
        cutter = vtkExtentTranslator()
        cutter.SetWholeExtent(datasets.extent_of(wanted))
        cutter.SetNumberOfPieces(self.count)
        cutter.SetPiece(self.number)
        if not (wanted.size and cutter.PieceToExtent()):
            return Box.of((0, 0, 0)), Box.of((0, 0, 0))
        own = datasets.box_of(cutter.GetExtent())
        layers = (self.ghosts if self.count > 1 else 0,) * 3
        return own, own.grown(layers, layers) & wanted

    def share(self, total: int) -> range:
        """This piece's even share of ``total`` things. Piece 0 is never left out."""
        first, end = (math.ceil(total * n / self.count) for n in (self.number, self.number + 1))
        return range(first, end)


class Reader(Filter, Generic[T]):
    """The base of the readers. A subclass opens its files as a ``T``.

    ParaView asks for information on one rank alone, so each rank opens the files for itself. A
    failure is kept for the run, where all ranks hear of it.
    """

    ENDINGS: tuple[str, ...] = ()  # of the files that File > Open gives it
    SHARED_ENDINGS: tuple[str, ...] = ()  # of those that ParaView's own readers come first for
    FILES = ""
    _opened: tuple[int, T] | None = None  # with the reader's MTime when it was opened
    _failure: tuple[int, Exception] | None = None  # likewise, of ``if_opens``

    def open(self) -> T:
        raise NotImplementedError

    def times(self, opened: T) -> Sequence[float]:
        """The times of the steps. It is empty if the data has no time."""
        raise NotImplementedError

    def inform(self, opened: T, info: vtkInformation) -> None:
        """Put the whole extent, if there is one, into the pipeline's information."""
        raise NotImplementedError

    def read(self, group: Group, opened: T, step: int, output: vtkDataObject) -> None:
        raise NotImplementedError

    def files_read(self) -> list[Path]:
        """Every file that it may open, so that nothing is written over one. Not collective."""
        return series.expand(self.GetFileName() or ())

    def opened(self) -> T:
        if self._opened is None or self._opened[0] != self.GetMTime():
            self._opened = self.GetMTime(), self.open()
        return self._opened[1]

    def if_opens(self) -> T | None:
        """For the passes that cannot fail. Their answers are then wrong, so the run will fail."""
        try:
            return self.opened()
        except Exception as error:
            self._failure = self.GetMTime(), error
            return None

    def GetTimestepValues(self) -> list[float] | None:
        return None if (opened := self.if_opens()) is None else list(self.times(opened)) or None

    def RequestInformation(self, request: object, inputs: InputPorts, outputs: OutputPorts) -> int:
        info = outputs.GetInformationObject(0)
        info.Set(self.CAN_HANDLE_PIECE_REQUEST(), 1)
        announce(info, self.GetTimestepValues() or ())
        info.Remove(Pipeline.WHOLE_EXTENT())
        if datasets.is_structured(self.GetOutput()):
            info.Set(Pipeline.WHOLE_EXTENT(), (0, -1) * 3, 6)
        if (opened := self.if_opens()) is not None:
            self.inform(opened, info)
        return 1

    def collaborators(self) -> Communicator | None:
        """The ranks that read together. Unless it is asked for a piece each, a rank reads alone."""
        pieces = self.GetOutputInformation(0).Get(Pipeline.UPDATE_NUMBER_OF_PIECES())
        is_alone = self._communicator is host.DEFAULT and pieces != host.rank_count()
        return None if is_alone else self.GetCommunicator()

    def execute(self, group: Group, inputs: DataObjects, outputs: DataObjects) -> None:
        if self._failure and self._failure[0] == self.GetMTime():  # even if it would open now
            raise self._failure[1]
        opened, info = self.opened(), self.GetOutputInformation(0)
        step = wanted_step(info, times := self.times(opened))
        self.read(group, opened, step, outputs[0])
        if times:
            outputs[0].GetInformation().Set(vtkDataObject.DATA_TIME_STEP(), times[step])
        if datasets.is_structured(outputs[0]) and (extent := info.Get(Pipeline.UPDATE_EXTENT())):
            outputs[0].GetInformation().Set(vtkDataObject.ALL_PIECES_EXTENT(), extent, 6)

    def piece(self, group: Group) -> PieceRequest:
        """What the pipeline asks for. Asked for the whole, the ranks of ``group`` share it."""
        info = self.GetOutputInformation(0)
        count = info.Get(Pipeline.UPDATE_NUMBER_OF_PIECES())
        ghosts = info.Get(Pipeline.UPDATE_NUMBER_OF_GHOST_LEVELS())
        if count <= 1:
            return PieceRequest(group.rank, group.size, ghosts)
        return PieceRequest(info.Get(Pipeline.UPDATE_PIECE_NUMBER()), count, ghosts)

    def wanted_box(self) -> Box | None:
        extent = self.GetOutputInformation(0).Get(Pipeline.UPDATE_EXTENT())
        return datasets.box_of(extent) if extent else None


def announce_frame(info: vtkInformation, frame: Sequence[Sequence[float] | None]) -> None:
    """Tell the pipeline an image's origin, spacing and direction, as far as they are known."""
    for key, values in zip(FRAME_KEYS, frame, strict=False):
        if values:
            info.Set(key, values, len(values))


def mark_ghosts(grid: vtkDataSet, own: Box) -> None:
    """Mark the points of ``grid`` beyond ``own`` as duplicates, and the cells beyond them."""
    held = datasets.box_of(grid.GetExtent())
    if held == own or not held.size:
        return
    for on_cells in (False, True):
        data = datasets.attributes(grid, on_cells)
        outer, inner = (cells_in(held), cells_in(own)) if on_cells else (held, own)
        if not data.HasArray(arrays.GHOSTS):
            data.AddArray(arrays.zeroed(arrays.ArraySpec.new(arrays.GHOSTS, np.uint8), outer.size))
        marks = arrays.to_numpy(data.GetArray(arrays.GHOSTS)).reshape(outer.shape)
        for layer in outer.without([inner]):
            marks[layer.within(outer)] |= DUPLICATE
