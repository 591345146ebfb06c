"""Ranks that disagree, and sources that fail on one of them: one error on all, and no hang."""

from collections import Counter

import pytest
from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonDataModel import vtkPartitionedDataSet
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
from vtkmodules.vtkFiltersCore import vtkAppendFilter, vtkPassThrough
from vtkmodules.vtkIOLegacy import vtkDataSetReader, vtkStructuredPointsReader
from vtkmodules.vtkIOXML import vtkXMLImageDataReader

from parablocks import catalog, launch
from parablocks.bridge.pipeline.algorithm import Filter
from parablocks.comm import Group
from parablocks.filters import BlockThreshold, JetInCrossFlow
from parablocks.filters.parallel import (
    BlockEntropy,
    BlockFeatures,
    BlockFTLE,
    BlockKMeans,
    BlockLagrangian,
    BlockPathlines,
    BlockStreamlines,
)
from parablocks.installation import mpi_settings
from parablocks.io import BlockFileWriter
from parablocks.operations.array_choice import ArrayChoice
from parablocks.operations.parameters import Choice, Flag, Integer, Port, Real
from support.programs import outcome
from support.running import messages

CLASSES = list(catalog.filter_classes().values())


def jet_piece(comm, time=0.0):
    jet = JetInCrossFlow(resolution=4, number_of_time_steps=3, duration=2)
    jet.UpdateTimeStep(time, comm.rank, comm.size, 0)
    return jet.GetOutput()


class Source(VTKPythonAlgorithmBase):
    """Gives each rank its piece of the jet, and on the last rank fails at ``bad_time``."""

    def __init__(self, comm, bad_time=0.0):
        super().__init__(nInputPorts=0, outputType="vtkImageData")
        self.comm, self.bad_time = comm, bad_time

    def RequestInformation(self, request, inputs, outputs):
        info = outputs.GetInformationObject(0)
        info.Set(Pipeline.TIME_STEPS(), (0, 1, 2), 3)
        info.Set(Pipeline.TIME_RANGE(), (0, 2), 2)
        return 1

    def RequestData(self, request, inputs, outputs):
        time = outputs.GetInformationObject(0).Get(Pipeline.UPDATE_TIME_STEP())
        self.GetOutputData(outputs, 0).ShallowCopy(jet_piece(self.comm, time))
        return int(time != self.bad_time or self.comm.rank != self.comm.size - 1)


def passed_on(algorithm):
    between = vtkPassThrough()
    between.SetInputConnection(algorithm.GetOutputPort())
    return between


def error_of(algorithm):
    with messages():
        algorithm.Update()
    return algorithm.GetLastError()


def another_value(parameter):
    """A valid one that is not the default, for the parameters of the plainest kinds."""
    if isinstance(parameter, Choice):
        return next(n for n in parameter.numbered if n != parameter.normal(parameter.default))
    return next(value for value in (0, 1, 2, 4, 6, 26) if is_another(parameter, value))


def is_another(parameter, value):
    value = parameter.normal(value)
    return parameter.allows(value) and value != parameter.normal(parameter.default)


@pytest.mark.parametrize("cls", CLASSES)
def test_a_property_that_differs_on_one_rank_is_named_on_all(ranks, cls):
    plain = [p for kind in (Choice, Flag, Integer, Real) for p in cls.declared(kind)]
    changes = {parameter.name: another_value(parameter) for parameter in plain}
    changes |= {choice.name: "other" for choice in cls.declared(ArrayChoice)}
    changes |= {name: "other" for name in ("FileName", "Variables") if hasattr(cls, name)}

    def body(comm):
        errors = {}
        for name, value in changes.items():
            algorithm = cls(communicator=comm, **({name: value} if comm.rank == 2 else {}))
            if cls.declared(Port):
                algorithm.SetInputData(jet_piece(comm))
            errors[name] = error_of(algorithm)
        return errors

    first, *others = ranks.run(3, body)
    assert others == [first, first]
    for name, error in first.items():
        assert error.startswith(f"{cls.__name__}: {name} is ")
        assert error.count(" on rank 0 and ") == error.count(" on rank 2.") == 1


@pytest.mark.both_builds
def test_a_change_on_one_rank_after_a_run_is_refused_and_can_be_taken_back(ranks):
    def body(comm):
        cells = BlockThreshold(input_data=jet_piece(comm), communicator=comm, lower_threshold=0)
        clusters = BlockKMeans(input=cells, communicator=comm, k=2)
        errors = [error_of(clusters), error_of(clusters)]
        for algorithm, name in ((clusters, "k"), (cells, "lower_threshold")):
            for step in (1, -1):
                if comm.rank == 1:
                    setattr(algorithm, name, getattr(algorithm, name) + step)
                errors.append(error_of(clusters))
        return errors, clusters.GetOutput().GetNumberOfCells()

    outcomes = ranks.run(3, body)
    for errors, _ in outcomes:
        assert "K is 2 on rank 0 and 3 on rank 1." in errors[2]
        assert "LowerThreshold is 0.0 on rank 0 and 1.0 on rank 1." in errors[4]
        assert errors[:2] + errors[3::2] == [""] * 4
    assert sum(cells for _, cells in outcomes) > 0


def test_ranks_that_run_different_filters_are_told_so(ranks):
    def body(comm):
        cls = BlockEntropy if comm.rank else BlockFeatures
        return error_of(cls(input_data=jet_piece(comm), communicator=comm))

    for error in ranks.run(2, body):
        assert "Rank 0 runs BlockFeatures while rank 1 runs BlockEntropy" in error


class Idle(Filter):
    Level = Integer("Anything.")

    def new_outputs(self, data):
        return [vtkPartitionedDataSet()]

    def execute(self, group, inputs, outputs):
        pass


@pytest.mark.both_builds
@pytest.mark.parametrize("is_nested", [False, True])
def test_comparing_properties_takes_no_more_rounds_than_an_empty_group(ranks, is_nested):
    def body(comm):
        calls = Counter()

        class Counting(type(comm)):
            def __getattribute__(self, name):
                if name.lower().endswith(("barrier", "reduce", "gather", "cast", "send", "dup")):
                    calls[name] += 1
                return super().__getattribute__(name)

            def Dup(self):
                return Counting(super().Dup())

        counting, algorithm = Counting(comm), Idle()
        algorithm.SetCommunicator(counting)
        with Group(counting if is_nested else None):
            with Group(counting):  # the first asks which ranks share a node
                pass
            calls.clear()
            algorithm.Update()
            return dict(calls), algorithm.GetLastError()

    # One round opens a group, and one closes it.
    assert ranks.run(3, body) == [({"Iallreduce": 2, "Dup": 1}, "")] * 3


@pytest.mark.parametrize("is_partitioned", [False, True])
@pytest.mark.parametrize("cls", [cls for cls in CLASSES if cls.declared(ArrayChoice)])
def test_an_array_that_one_piece_lacks_is_named_on_all_ranks(ranks, cls, is_partitioned):
    [choice] = cls.declared(ArrayChoice)
    name = "velocity" if choice.role == "Vectors" else "concentration"

    def body(comm):
        class Lacking(Source):
            def RequestData(self, request, inputs, outputs):
                time = outputs.GetInformationObject(0).Get(Pipeline.UPDATE_TIME_STEP())
                piece, output = jet_piece(comm, time), self.GetOutputData(outputs, 0)
                piece.GetPointData().RemoveArray(name if comm.rank == 1 else "")
                output.SetPartition(0, piece) if is_partitioned else output.ShallowCopy(piece)
                return 1

        source = Lacking(comm)
        source.OutputType = "vtkPartitionedDataSet" if is_partitioned else "vtkImageData"
        return error_of(cls(input=source, communicator=comm, **{choice.name: name}))

    [error] = set(ranks.run(3, body))
    assert f"The piece on rank 1 has no array '{name}'" in error


def straight(source, comm):
    return BlockFeatures(input=source, communicator=comm)


def through_vtk(source, comm):
    return BlockFeatures(input=passed_on(passed_on(source)), communicator=comm)


def through_ours(source, comm):
    entropy = BlockEntropy(input=passed_on(source), communicator=comm, field="concentration")
    return BlockThreshold(input=passed_on(entropy), communicator=comm, scalars="concentration")


def through_ours_alone(source, comm):
    return BlockKMeans(input=BlockThreshold(input=source, communicator=None), communicator=comm)


def beside_seeds_of_ours(source, comm):
    seeds = BlockThreshold(input_data=jet_piece(comm), communicator=comm, lower_threshold=0.01)
    return BlockStreamlines(input=source, seed_source=seeds, communicator=comm)


def by_two_paths(source, comm):
    seeds = BlockThreshold(input=source, communicator=comm, lower_threshold=0.01)
    return BlockStreamlines(input=source, seed_source=seeds, communicator=comm)


def as_seeds(source, comm):
    return BlockStreamlines(input_data=jet_piece(comm), seed_source=source, communicator=comm)


@pytest.mark.both_builds
@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("is_pulled_by_vtk", [False, True])
@pytest.mark.parametrize(
    "pipeline",
    [
        *(straight, through_vtk, through_ours, through_ours_alone),
        *(beside_seeds_of_ours, by_two_paths, as_seeds),
    ],
)
def test_a_source_that_fails_on_one_rank_fails_all_until_it_is_mended(
    ranks, pipeline, is_pulled_by_vtk, count
):
    def body(comm):
        source = Source(comm)
        last = pipeline(source, comm)
        root, errors = passed_on(last) if is_pulled_by_vtk else last, []
        for attempt in range(3):
            if attempt == 2 and comm.rank == count - 1:
                source.bad_time = None
                source.Modified()
            with messages():
                root.Update()
            errors.append((last.GetLastError(), last.GetOutput().GetNumberOfPoints()))
        return errors

    first, second, mended = zip(*ranks.run(count, body), strict=True)
    for outcomes in (first, second):
        [(error, points)] = set(outcomes)
        assert "Source, which feeds it, has failed" in error and not points
        assert ("on rank 2" in error) == (count == 3)
    assert {error for error, _ in mended} == {""}
    assert sum(points for _, points in mended) > 0


@pytest.mark.both_builds
def test_two_filters_on_one_failing_source_both_fail_and_say_so_once(ranks):
    def body(comm):
        source, both = Source(comm), vtkAppendFilter()
        branches = [cls(input=source, communicator=comm) for cls in (BlockThreshold, BlockKMeans)]
        for branch in branches:
            both.AddInputConnection(branch.GetOutputPort())
        with messages() as said:
            both.Update()
        return [branch.GetLastError() for branch in branches], said()

    (errors, said), (other_errors, said_elsewhere) = ranks.run(2, body)
    assert errors == other_errors and all("has failed on rank 1" in error for error in errors)
    assert (said.split(), said_elsewhere) == (" ".join(errors).split(), "")


@pytest.mark.both_builds
@pytest.mark.parametrize(
    ("reader_class", "name"),
    [
        (vtkXMLImageDataReader, "fails-at-information.vti"),
        (vtkDataSetReader, "fails-at-data-object.vtk"),
        (vtkStructuredPointsReader, "only-complains.vtk"),
    ],
)
def test_a_file_that_one_rank_cannot_read_is_named_on_all(ranks, tmp_path, reader_class, name):
    def body(comm):
        reader = reader_class()
        reader.SetFileName(str(tmp_path / name))
        source = reader if comm.rank == 1 else Source(comm, bad_time=None)
        cells = BlockThreshold(input=passed_on(source), communicator=comm)
        writer = BlockFileWriter(input=cells, communicator=comm, file_name=tmp_path / "out.pblk")
        with messages():
            return [(writer.Write(), writer.GetLastError()) for _ in range(2)]

    for attempt in zip(*ranks.run(3, body), strict=True):
        [(is_written, error)] = set(attempt)
        assert not is_written and "has failed on rank 1" in error and name in error
    assert not list(tmp_path.iterdir())


@pytest.mark.both_builds
def test_a_missing_file_is_named_on_all_when_vtks_filter_asks_for_ours(ranks, tmp_path):
    def body(comm):
        reader = vtkXMLImageDataReader()
        reader.SetFileName(str(tmp_path / "missing.vti"))
        source = reader if comm.rank == 1 else Source(comm, bad_time=None)
        cells = BlockThreshold(input=passed_on(source), communicator=comm)
        with messages():
            passed_on(cells).Update()
        return cells.GetLastError()

    [error] = set(ranks.run(2, body))
    assert "has failed on rank 1" in error and "missing.vti" in error


@pytest.mark.both_builds
@pytest.mark.parametrize("bad_time", [0.0, 2.0])
@pytest.mark.parametrize("cls", [BlockPathlines, BlockFTLE, BlockLagrangian])
def test_a_time_step_that_fails_on_one_rank_fails_all(ranks, cls, bad_time):
    def body(comm):
        source = Source(comm, bad_time)
        ours = BlockThreshold(input=source, communicator=comm, output_mode="Mask")
        settings = {"directory": ""} if cls is BlockLagrangian else {}
        inputs = passed_on(source), passed_on(ours)
        return [error_of(cls(input=each, communicator=comm, **settings)) for each in inputs]

    for errors in zip(*ranks.run(3, body), strict=True):
        [error] = set(errors)
        assert "Source, which feeds it, has failed on rank 2" in error


STUCK_IN_BETWEEN = """
from mpi4py import MPI
from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase as Algorithm
from parablocks.bridge.pipeline import upstream
from parablocks.filters import BlockThreshold

upstream.SECONDS_FOR_OTHER_RANKS = 0.5
class Source(Algorithm):
    def RequestData(self, *_): return int(MPI.COMM_WORLD.rank == 0)
class Collective(Algorithm):
    def RequestData(self, *_): return MPI.COMM_WORLD.allreduce(1)

between = Collective()
source = Source(nInputPorts=0)
between.SetInputConnection(source.GetOutputPort())
BlockThreshold(input=between, communicator=MPI.COMM_WORLD).Update()
"""


@pytest.mark.mpi
def test_ranks_that_wait_in_anothers_parallel_filter_are_ended():
    command = launch.python(["-c", STUCK_IN_BETWEEN], 2)
    status, output = outcome(command, **mpi_settings())
    assert status != 0
    assert output.count("Source, which feeds it, has failed on rank 1") == 1
