"""A filter's command with all its data in memory: read, run, write."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks.base.types import Communicator
from parablocks.bridge import datasets
from parablocks.bridge.pipeline.algorithm import DataObjects, Filter
from parablocks.bridge.pipeline.failures import require_success
from parablocks.comm import Group, InputError
from parablocks.commands import dashed
from parablocks.commands.job import Job, not_a_volume, reader_for
from parablocks.commands.options import given
from parablocks.filters.parallel import BlockFTLE, BlockPathlines, BlockStreamlines
from parablocks.io import BlockVolumeReader
from parablocks.io.vtk import endings, output_files, seed_files
from parablocks.io.vtk.declarations import ArraySelection
from parablocks.io.vtk.native_reader import NativeReader
from parablocks.io.vtk.piece_folder import PieceFolder
from parablocks.io.vtk.piece_writing import write_whole
from parablocks.io.vtk.reader import Reader
from parablocks.operations.array_choice import ArrayChoice, ArrayNames
from parablocks.operations.parameters import Port

MAP_ENDING = ".png"
MAPPED = (BlockFTLE, BlockPathlines, BlockStreamlines)  # whose results can be drawn from above


class FilterJob(Job):
    def __init__(
        self, cls: type[Filter], options: argparse.Namespace, comm: Communicator | None
    ) -> None:
        super().__init__(options, comm)
        self._filter = cls()
        self._source: Filter = self._filter
        self._time: float | None = None  # of the input's step, if the filter gets only one

    def check_names(self) -> None:
        super().check_names()
        if (target := self._options.output).suffix.lower() not in endings.ALL and not self._draws:
            is_drawn = isinstance(self._filter, MAPPED)
            picture = f" For a picture, end it in {MAP_ENDING}." if is_drawn else ""
            raise InputError(
                f"{target} must end in {endings.BLOCKS}, or for VTK's parallel XML in one of "
                f"{', '.join(endings.SUMMARIES)} and {endings.COMPOSITE}. A table may also be "
                f"{endings.CSV}.{picture}"
            )
        self._check_pieces(target)

    def files_read(self) -> list[Path]:
        found = super().files_read()
        for declaration, value in given(self._options, type(self._filter)).items():
            if isinstance(declaration, Port):
                found += seed_files.seed_files_read(value)
        return found

    def work(self) -> list[str]:
        with self._stage("read"):
            self._connect()
            self._set_properties()
        with Group(self._comm) as group:
            expected = self._expected_outputs(self._filter.GetInputDataObject(0, 0))
            if not self._draws:
                self._targets(group, expected, in_pieces=group.size > 1)
        with self._stage("compute"):
            self._update(self._filter)
            self._tell_filters_choice()
            require_success(self._source)
        self._remarks = self._filter.GetLastReport().splitlines()
        self._bounds = datasets.bounds_of(datasets.leaves(self._filter.GetInputDataObject(0, 0)))
        with self._stage("write"), Group(self._comm) as group:
            if self._draws:
                from parablocks.commands.maps import write_map  # Matplotlib is slow to load

                data, is_steady = (
                    self._filter.GetInputData(),
                    isinstance(self._filter, BlockStreamlines),
                )
                return [
                    write_map(
                        group, self._options.output, data, self._filter.GetOutput(), is_steady
                    )
                ]
            outputs = list(map(self._filter.GetOutput, range(len(expected))))
            if self._time is not None:
                for output in outputs:
                    output.GetInformation().Set(vtkDataObject.DATA_TIME_STEP(), self._time)
            targets = self._targets(group, outputs, in_pieces=group.size > 1)
            files = [(path, outputs[port]) for port, path in targets.items()]
            output_files.remove_displaced(group, self._options.output, files)
            return [write_whole(group, path, output) for path, output in files]

    @property
    def _draws(self) -> bool:
        is_picture: bool = self._options.output.suffix.lower() == MAP_ENDING
        return is_picture and isinstance(self._filter, MAPPED)

    def _tell_filters_choice(self) -> None:
        if chosen := self._filter.automatic_array:
            option = [*self._filter.declared(ArrayChoice), *self._filter.declared(ArrayNames)][0]
            self._tell_choice(chosen, dashed(option.name))

    def _set_properties(self) -> None:
        for declaration, value in given(self._options, type(self._filter)).items():
            is_input = isinstance(declaration, Port)
            value = seed_files.read_seed_file(value, self._comm) if is_input else value
            getattr(self._filter, f"Set{declaration.name}")(value)

    def _connect(self) -> None:
        """Give the filter one time step; or all, if it goes through time and none is chosen."""
        with Group(self._comm):
            reader = self._source = reader_for(self._members, self._options)
            self._ask_for_boundaries(reader)
            times = reader.times(reader.opened())
            self._choose_arrays(reader)
            goes_through_time, step = hasattr(self._filter, "time_input"), self._options.step
            if goes_through_time and step is not None and not self._filter.TAKES_STEADY_FLOW:
                raise InputError("--step does not apply: this command goes through the time steps.")
            if goes_through_time and step is None and len(times) > 1:
                reader.SetCommunicator(self._comm)
                reader.UpdateDataObject()
                self._filter.SetInputConnection(reader.GetOutputPort())
                return
            _, self._time = self._step(reader)
        self._update(reader, self._time)
        self._filter.SetInputData(reader.GetOutput())

    def _ask_for_boundaries(self, reader: Reader[object]) -> None:
        """Streamlines on surfaces need the patches that a solver keeps apart from its cells."""
        options = {
            option.name: value for option, value in given(self._options, type(self._filter)).items()
        }
        if options.get("SurfaceStreamlines") and isinstance(reader, NativeReader):
            reader.with_boundaries = True

    def _choose_arrays(self, reader: Reader[object]) -> None:
        if not (wanted := self._options.arrays):
            return
        if not isinstance(reader, BlockVolumeReader):
            raise not_a_volume("arrays", self._members[0])
        volume = reader.opened()
        for name in wanted:
            volume.variable(name)
        for selection in reader.declared(ArraySelection):
            for name in volume.names:
                selection.of(reader).SetArraySetting(name, name in wanted)

    def _expected_outputs(self, data: vtkDataObject) -> DataObjects:
        """Stand-ins for the outputs of the input ``data``, to refuse a file's ending early."""
        outputs = self._filter.new_outputs(data)
        if hasattr(self._filter, "output_image"):
            if data.IsA("vtkImageData") and not self._filter.output_image.has_bounds:
                direction = data.GetDirectionMatrix().GetData()
                if not data.GetNumberOfPoints():  # only the header has been read so far
                    self._source.UpdateInformation()
                    direction = self._source.GetOutputInformation(0).Get(vtkDataObject.DIRECTION())
                outputs[0].SetDirectionMatrix(tuple(direction or np.eye(3).ravel()))
            return outputs
        for port, output in enumerate(outputs):
            is_labelled_input = output.GetClassName() == data.GetClassName()
            if is_labelled_input and not hasattr(self._filter, "time_input"):
                outputs[port] = data
            else:
                output.GetFieldData().PassData(data.GetFieldData())
        return outputs

    def _targets(self, group: Group, outputs: DataObjects, in_pieces: bool) -> dict[int, Path]:
        """The file for each port that is written. Refuses any that may not be. Collective."""
        names = list(map(dashed, self._filter.OUTPUTS))
        wanted = getattr(self._options, "outputs", None) or names
        named = {name: outputs[names.index(name)] for name in wanted}
        files = output_files.files_for(group, self._options.output, named, in_pieces)
        targets = {names.index(name): path for name, path in files.items()}
        if self._is_first:
            filters_own: list[Path] = getattr(self._filter, "files_replaced", list)()
            self._check_targets([*targets.values(), *filters_own])
            for target in targets.values():
                self._check_pieces(target)
        group.barrier()
        return targets

    def _check_pieces(self, target: Path) -> None:
        if self._is_first and target.suffix.lower() in (*endings.SUMMARIES, endings.COMPOSITE):
            PieceFolder(target).old_pieces(self._inputs, count=self._ranks)
