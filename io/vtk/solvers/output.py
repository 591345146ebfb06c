"""What all formats of solvers have in common."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from vtkmodules.vtkCommonCore import vtkInformation
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkMultiBlockDataSet
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.bridge.pipeline.time_steps import times_of
from parablocks.comm import Group


class SolverOutput:
    """The files that a run has written. Opening reads their headers, and is not collective.

    VTK's readers never get a communicator, since one that fails on a rank would leave the others
    waiting. Each rank reads its share alone.

    Attributes:
        path: The main file.
        times: Those of the steps, or none if the files state none.
        information: What VTK's reader says of the extent, if the data is one structured grid.
        is_in_series: Whether other outputs hold further steps.
    """

    FORMAT = ""
    ENDINGS: tuple[str, ...] = ()
    HAS_BOUNDARIES = False  # whether it keeps patches or side sets apart from its cells
    is_in_series = False

    def __init__(self, path: Path) -> None:
        self.path = path
        self.times: tuple[float, ...] = ()
        self.information: vtkInformation | None = None

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return path.suffix.lower() in cls.ENDINGS

    def files(self) -> Iterable[Path]:
        """Every file that reading may open."""
        return [self.path]

    def empty(self) -> vtkDataObject:
        """A data object of the type that ``read`` returns."""
        return vtkMultiBlockDataSet()

    def read(self, group: Group, step: int, with_boundaries: bool) -> vtkDataObject:
        """This rank's share of a step, with all arrays. Collective.

        ``with_boundaries`` adds the patches or side sets.
        """
        raise NotImplementedError

    def time_for(self, reader: vtkAlgorithm, step: int) -> float | None:
        """The time of ``step`` as ``reader`` has it, which may have rounded it."""
        known = times_of(reader.GetOutputInformation(0))
        if not (known and self.times):
            return None
        return min(known, key=lambda time: abs(time - self.times[step]))
