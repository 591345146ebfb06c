"""BlockFileWriter."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.comm import Group, InputError
from parablocks.comm.faults import FileError, FilePath
from parablocks.comm.replacing import Drafts, collecting
from parablocks.comm.targets import InputFiles
from parablocks.filters.base import Filter
from parablocks.filters.bridge import arrays, datasets
from parablocks.filters.bridge.upstream import files_upstream
from parablocks.filters.parameters import Flag, Port
from parablocks.io.block_file import BlockFile
from parablocks.io.block_writing import write_blocks
from parablocks.io.vtk import pieces
from parablocks.io.vtk.declarations import FileToWrite
from parablocks.io.vtk.survey import survey

COMPOSITE_FIELDS = -1  # the id of the block that has a composite's own field data


class BlockFileWriter(Filter):
    """Writes a dataset, a table or a composite of them to one block file, from all ranks at once.

    An older file of that name stays whole until the new one is, and the files of several time steps
    replace the older ones together. A file that the pipeline reads is refused.
    """

    FILES = "Block files (Parablocks)"
    ENDINGS = (".pblk",)

    Input = Port("What is to be written.", types=("vtkDataSet", "vtkTable", "vtkCompositeDataSet"))
    FileName = FileToWrite("The file, which should end in .pblk.")
    WriteTimeSteps = Flag("Write every time step, as NAME_0.pblk, NAME_1.pblk and so on.")

    def __init__(self) -> None:
        super().__init__()
        self._step = 0
        self._drafts = Drafts()  # the files of the time steps so far
        weakref.finalize(self, self._drafts.discard)  # if a later step never comes

    def Write(self) -> int:
        """Write the file, on all ranks together. Returns 1, or 0 if that failed."""
        self._error = f"{type(self).__name__}: The input is missing, or what makes it has failed."
        self.Modified()
        self._step = 0
        try:
            self.Update()
        finally:
            self._drafts.discard()
        return int(not self._error)

    def start_over(self) -> None:
        super().start_over()
        self._drafts.discard()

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
        path, count = Path(self.FileName), len(self._times())
        paths = [path.with_stem(f"{path.stem}_{step}") for step in range(count)] or [path]
        if self._step == 0:
            self._begin(group, paths)
        with collecting(self._drafts):
            write_data(group, paths[self._step], inputs[0], self._step if count else None)
            if self._step == len(paths) - 1:
                self._drafts.replace(group)

    def _begin(self, group: Group, paths: list[Path]) -> None:
        """Refuse to replace an input, and note the later steps of an older series, which go."""
        from parablocks.io.vtk.files import with_their_pieces  # which imports this module

        self._drafts.discard()
        self._drafts.inputs = InputFiles(lambda: with_their_pieces(files_upstream(self)))
        if group.rank != 0:
            return
        for path in paths:
            self._drafts.inputs.protect(path, "Set FileName to another file.")
        if self._times():
            for old in _steps_from(Path(self.FileName), len(paths)):
                self._drafts.remove(old)

    def _times(self) -> tuple[float, ...]:
        """Those to write, one after another. None if it is only the current one."""
        times = self.GetInputInformation(0, 0).Get(Pipeline.TIME_STEPS())
        return times if times and self.GetWriteTimeSteps() else ()


def write_data(group: Group, path: FilePath, data: Any, step: int | None = None) -> None:
    """Write every rank's ``data`` as a block file, perhaps a ``step`` of a series. Collective."""
    root, chosen = survey(group, data)
    blocks = [pieces.as_block(piece, leaf) for leaf, own in enumerate(chosen) for piece in own]
    if group.rank == 0 and datasets.is_composite(data) and arrays.each(data.GetFieldData()):
        blocks.append(pieces.fields_of(data, COMPOSITE_FIELDS))
    description: dict[str, Any] = {"vtk": root}
    if (time := pieces.time_of(data)) is not None:
        description["time"] = time
    if step is not None:
        description["step"] = step
    write_blocks(group, path, blocks, description)


def _steps_from(path: Path, first: int) -> Iterator[Path]:
    """The files that were written as the steps of ``path``, from step ``first`` on."""
    for step in itertools.count(first):
        file = path.with_stem(f"{path.stem}_{step}")
        try:
            description = BlockFile(file).description
        except FileError:
            return
        if not (isinstance(description, dict) and description.get("step") == step):
            return
        yield file
