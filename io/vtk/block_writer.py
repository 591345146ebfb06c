"""BlockFileWriter."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.comm import Group, InputError
from parablocks.comm.faults import FilePath
from parablocks.filters.base import Filter
from parablocks.filters.bridge import arrays, datasets
from parablocks.filters.parameters import Flag, Port
from parablocks.io.block_format import StoredBlock
from parablocks.io.block_writing import write_blocks
from parablocks.io.vtk import pieces
from parablocks.io.vtk.declarations import FileToWrite
from parablocks.io.vtk.survey import survey

COMPOSITE_FIELDS = -1  # the id of the block that has a composite's own field data


class BlockFileWriter(Filter):
    """Writes a dataset, a table or a composite of them to one block file, from all ranks at once.

    An older file of that name stays whole until the new one is.
    """

    FILES = "Block files (Parablocks)"
    ENDINGS = (".pblk",)

    Input = Port("What is to be written.", types=("vtkDataSet", "vtkTable", "vtkCompositeDataSet"))
    FileName = FileToWrite("The file, which should end in .pblk.")
    WriteTimeSteps = Flag("Write every time step, as NAME_0.pblk, NAME_1.pblk and so on.")

    def __init__(self) -> None:
        super().__init__()
        self._step = 0

    def Write(self) -> int:
        """Write the file, on all ranks together. Returns 1, or 0 if that failed."""
        self._error = f"{type(self).__name__}: The input is missing, or what makes it has failed."
        self.Modified()
        self.Update()
        return int(not self._error)

    def new_outputs(self, data: Any) -> list[Any]:
        return [pieces.new("vtkTable")]  # which stays empty: ParaView updates only outputs

    def RequestUpdateExtent(self, request: Any, inputs: Any, outputs: Any) -> int:
        info, group = inputs[0].GetInformationObject(0), Group(self.GetCommunicator())
        if not self.GetInputAlgorithm().IsA("vtkTrivialProducer"):  # which has its piece already
            info.Set(Pipeline.UPDATE_PIECE_NUMBER(), group.rank)
            info.Set(Pipeline.UPDATE_NUMBER_OF_PIECES(), group.size)
            info.Set(Pipeline.UPDATE_NUMBER_OF_GHOST_LEVELS(), 0)
        if times := self._times():
            info.Set(Pipeline.UPDATE_TIME_STEP(), times[self._step])
        return 1

    def RequestData(self, request: Any, inputs: Any, outputs: Any) -> int:
        is_written = super().RequestData(request, inputs, outputs)
        self._step = self._step + 1 if is_written and self._step + 1 < len(self._times()) else 0
        request.Set(Pipeline.CONTINUE_EXECUTING(), int(self._step > 0))
        return is_written

    def execute(self, group: Group, inputs: list[Any], outputs: list[Any]) -> None:
        if not self.FileName:
            raise InputError("No file is named. Set FileName.")
        path = Path(self.FileName)
        if self._times():
            path = path.with_stem(f"{path.stem}_{self._step}")
        write_data(group, path, inputs[0])

    def _times(self) -> tuple[float, ...]:
        """Those to write, one after another. None if it is only the current one."""
        times = self.GetInputInformation(0, 0).Get(Pipeline.TIME_STEPS())
        return times if times and self.GetWriteTimeSteps() else ()


def write_data(group: Group, path: FilePath, data: Any) -> None:
    """Write every rank's ``data`` as a block file. Collective."""
    root, chosen = survey(group, data)
    blocks = [pieces.as_block(piece, leaf) for leaf, own in enumerate(chosen) for piece in own]
    if group.rank == 0 and datasets.is_composite(data) and arrays.each(data.GetFieldData()):
        blocks.append(_fields_of(data))
    description = {"vtk": root}
    if data.GetInformation().Has(vtkDataObject.DATA_TIME_STEP()):
        description["time"] = data.GetInformation().Get(vtkDataObject.DATA_TIME_STEP())
    write_blocks(group, path, blocks, description)


def _fields_of(composite: Any) -> StoredBlock:
    holder = pieces.new("vtkTable")
    holder.GetFieldData().ShallowCopy(composite.GetFieldData())
    return pieces.as_block(holder, COMPOSITE_FIELDS)
