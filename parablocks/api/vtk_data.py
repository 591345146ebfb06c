"""Between the functions and VTK: what feeds a filter, and what its outputs are to a user."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vtkmodules.vtkCommonCore import vtkInformation
from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.api.given_arrays import names_files
from parablocks.api.gridded_input import step_among
from parablocks.api.keywords import Arguments
from parablocks.api.opening import unusable
from parablocks.api.point_data import is_vtk
from parablocks.api.read_keywords import ReadKeywords
from parablocks.api.vtk_reading import read_with_vtk
from parablocks.base.types import Communicator
from parablocks.bridge import datasets
from parablocks.bridge.pipeline.algorithm import DataObjects
from parablocks.bridge.seeds import read_seeds
from parablocks.comm import Group
from parablocks.io import series
from parablocks.io.vtk.reader import Reader
from parablocks.io.vtk.seed_files import read_seed_file
from parablocks.operations.inputs import GivenSeeds


def seeds_in_vtk(group: Group, seeds: Any, comm: Communicator | None) -> GivenSeeds:
    """The points of a dataset, of an algorithm's output or of a file. Collective."""
    if not is_vtk(seeds):
        seeds = read_seed_file(Path(seeds), comm)
    elif seeds.IsA("vtkAlgorithm"):
        seeds.Update()
        seeds = seeds.GetOutputDataObject(0)
    return read_seeds(group, seeds, None)


def dataset_in(arguments: Arguments) -> vtkDataObject:
    """This rank's piece of a dataset, of an algorithm's output or of a file. Collective."""
    data, comm = arguments.data, arguments.comm
    if not (is_vtk(data) or names_files(data)):
        raise unusable(data)
    arguments.refuse("VTK's data states that itself.")
    if not is_vtk(data):
        return read_with_vtk(series.expand(data), ReadKeywords(), arguments.step, comm)
    step_among(0, arguments.step)
    if not data.IsA("vtkAlgorithm"):
        return data
    group = Group(comm)
    data.UpdatePiece(group.rank, group.size, 0)
    return data.GetOutputDataObject(0)


def in_kind_of(given: object, output: vtkDataObject) -> object:
    """``output`` as PyVista's, if the input that was ``given`` is."""
    first = given[0] if isinstance(given, list | tuple) else given
    pyvista = sys.modules.get("pyvista")
    return pyvista.wrap(output) if pyvista and isinstance(first, pyvista.DataObject) else output


class ListedSteps(Reader[object]):
    """Gives datasets that are in memory as the steps at some ``times``."""

    def __init__(self, steps: Sequence[vtkDataObject], times: Sequence[float]) -> None:
        super().__init__()
        self._steps, self._times = steps, times

    def open(self) -> object:
        return self._steps

    def times(self, opened: object) -> Sequence[float]:
        return self._times

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [datasets.empty_like(self._steps[0])]

    def inform(self, opened: object, info: vtkInformation) -> None:
        if datasets.is_structured(first := self._steps[0]):
            info.Set(Pipeline.WHOLE_EXTENT(), first.GetExtent(), 6)

    def read(self, group: Group, opened: object, step: int, output: vtkDataObject) -> None:
        output.ShallowCopy(self._steps[step])
