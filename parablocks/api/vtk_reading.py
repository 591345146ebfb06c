"""What ``read`` does for VTK's formats, solvers' and the block file."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path

from parablocks.api.gridded_input import step_among
from parablocks.api.read_keywords import PROPERTIES, ReadKeywords, naming_keywords
from parablocks.base.errors import ParablocksWarning
from parablocks.base.types import Communicator
from parablocks.bridge.pipeline import failures
from parablocks.comm import Group, InputError
from parablocks.io.vtk.files import reader_of
from parablocks.io.vtk.vtk_readers import capturing_vtk_output


def read_with_vtk(
    files: Sequence[Path], settings: ReadKeywords, step: int | None, comm: Communicator | None
) -> object:
    """This rank's piece of one ``step``, which must be given if there are several. Collective."""
    with Group(comm) as group:
        reader = reader_of(files)
        reader.SetCommunicator(comm)
        for keyword in settings.changed():
            if not hasattr(reader, name := PROPERTIES[keyword].name):
                raise InputError(f"{keyword} is for volumes, and {files[0]} is none.")
            setattr(reader, name, PROPERTIES[keyword].stored(settings))
        with naming_keywords():
            times = reader.times(reader.opened())
        number = step_among(len(times), step)

    doubts: list[str] = []
    with capturing_vtk_output(), failures.raising(doubts):
        if times:
            reader.UpdateTimeStep(times[number])
        else:
            reader.Update()
    for text in doubts if group.rank == 0 else ():
        warnings.warn(text, ParablocksWarning, stacklevel=4)
    return reader.GetOutput()
