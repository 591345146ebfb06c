"""BlockFileWriter."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.base.files import FileError, FilePath
from parablocks.bridge import arrays, datasets
from parablocks.bridge.pipeline import host
from parablocks.bridge.pipeline.algorithm import DataObjects, Filter
from parablocks.bridge.pipeline.collective import InputPorts, OutputPorts
from parablocks.bridge.pipeline.input_files import files_upstream
from parablocks.bridge.pipeline.time_steps import TimeSteps
from parablocks.comm import Group, InputError
from parablocks.io.block_file import BlockFile
from parablocks.io.block_writing import write_blocks
from parablocks.io.replacing import replacing
from parablocks.io.targets import InputFiles
from parablocks.io.vtk import pieces
from parablocks.io.vtk.declarations import FileToWrite
from parablocks.io.vtk.listings import with_their_pieces
from parablocks.io.vtk.piece_layout import layout_of_pieces
from parablocks.operations.parameters import Flag, Port

COMPOSITE_FIELDS = -1  # the id of the block that has a composite's own field data


class BlockFileWriter(Filter):
    """Writes a dataset, a table or a composite of them to one block file, from all ranks at once.

    An older file of the same name is replaced only when the new one is complete. The files of
    several time steps replace the older ones together. The writer refuses to overwrite a file that
    the pipeline reads.
    """

    FILES = "Block files (Parablocks)"
    ENDINGS = (".pblk",)

    Input = Port(
        "The dataset, table or composite to write.",
        types=("vtkDataSet", "vtkTable", "vtkCompositeDataSet"),
    )
    FileName = FileToWrite("The file, which should end in .pblk.")
    WriteTimeSteps = Flag("Write every time step, as NAME_0.pblk, NAME_1.pblk and so on.")

    def Write(self) -> int:
        """Write the file, on all ranks together. Returns 1, or 0 if that failed."""
        self._error = f"{type(self).__name__}: The input is missing, or what makes it has failed."
        self.Modified()
        self.Update()
        return int(not self._error)

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [pieces.new("vtkTable")]  # which stays empty: ParaView updates only outputs

    def RequestUpdateExtent(self, request: object, inputs: InputPorts, outputs: OutputPorts) -> int:
        info, group = inputs[0].GetInformationObject(0), Group(self.GetCommunicator())
        if not host.input_algorithm(self).IsA("vtkTrivialProducer"):  # which has its piece already
            info.Set(Pipeline.UPDATE_PIECE_NUMBER(), group.rank)
            info.Set(Pipeline.UPDATE_NUMBER_OF_PIECES(), group.size)
            info.Set(Pipeline.UPDATE_NUMBER_OF_GHOST_LEVELS(), 0)
        if times := self._times():
            info.Set(Pipeline.UPDATE_TIME_STEP(), times[0])
        return 1

    def execute(self, group: Group, inputs: DataObjects, outputs: DataObjects) -> None:
        if not self.FileName:
            raise InputError("No file is named. Set FileName.")
        path, times = Path(self.FileName), self._times()
        targets = [_file_of(path, step) for step in range(len(times))] or [path]
        read = InputFiles(lambda: with_their_pieces(files_upstream(self)))
        with replacing(group, read) as pending:
            if group.rank == 0:
                for target in targets:
                    read.protect(target, "Set FileName to another file.")
                for old in _steps_from(path, len(times)) if times else ():
                    pending.remove(old)
            write_data(group, targets[0], inputs[0], 0 if times else None)
            for step in range(1, len(times)):
                [data] = _UncopiedSteps(self, group).at(times[step])
                write_data(group, targets[step], data, step)

    def _times(self) -> tuple[float, ...]:
        """The times to write, one after another. It is empty if only the current one is written."""
        times = self.GetInputInformation(0, 0).Get(Pipeline.TIME_STEPS())
        return times if times and self.GetWriteTimeSteps() else ()


class _UncopiedSteps(TimeSteps):
    """A writer is done with each step before the next, and takes tables and empty data too."""

    def current(self) -> DataObjects:
        return [self.data]


def write_data(group: Group, path: FilePath, data: vtkDataObject, step: int | None = None) -> None:
    """Write every rank's ``data`` as a block file, perhaps a ``step`` of a series. Collective."""
    root, blocks = layout_of_pieces(group, data)
    if group.rank == 0 and datasets.is_composite(data) and arrays.each(data.GetFieldData()):
        blocks.append(pieces.fields_of(data, COMPOSITE_FIELDS))
    description: dict[str, object] = {"vtk": root}
    if (time := pieces.time_of(data)) is not None:
        description["time"] = time
    if step is not None:
        description["step"] = step
    write_blocks(group, path, blocks, description)


def _file_of(path: Path, step: int) -> Path:
    return path.with_stem(f"{path.stem}_{step}")


def _steps_from(path: Path, first: int) -> Iterator[Path]:
    """The files that were written as the steps of ``path``, from step ``first`` on."""
    with suppress(FileError):  # there are no more
        for step in itertools.count(first):
            description = BlockFile(file := _file_of(path, step)).description
            if not (isinstance(description, dict) and description.get("step") == step):
                return
            yield file
