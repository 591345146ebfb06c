"""Real Catalyst, under our solver and under ParaView's wavelet_miniapp."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from parablocks import installation, launch
from parablocks.analysis.performance import load_profile
from parablocks.filters import BlockThreshold, parallel
from parablocks.io.vtk.files import read_dataset
from parablocks.io.vtk.native_reader import NativeReader
from support import HAS_MPI, earth
from support.datasets import arrays_of, points_of
from support.lines import assert_identical, lines_of, paths_of
from support.marks import full
from support.programs import PARABLOCKS, colourful_share, example, outcome, pvbatch, succeed
from support.running import run_all
from support.simulations import map_bytes
from support.tracks import columns_of

pytestmark = pytest.mark.paraview

DYE, VELOCITY = ["POINTS", "dye"], ["POINTS", "velocity"]
PROPERTIES = {
    "BlockThreshold": {"Scalars": DYE, "LowerThreshold": 0.4, "UpperThreshold": 9},
    "BlockEntropy": {"Field": DYE, "Radius": 2},
    "BlockMorseSmale": {"Scalars": DYE},
    "BlockMergeTree": {"Scalars": DYE, "TreeType": "Split"},
    "BlockStreamlines": {"Vectors": VELOCITY, "NumberOfSeeds": 20, "MaximumSteps": 30},
    "BlockPathlines": {"Vectors": VELOCITY, "NumberOfSeeds": 20, "ReleaseInterval": 0.05},
    "BlockFTLE": {"Vectors": VELOCITY, "SamplingDimensions": [7, 6, 5]},
    "BlockLagrangian": {"Vectors": VELOCITY, "Interval": 4},
    "BlockPerformance": {},
    "BlockFeatures": {"Scalars": DYE, "LowerThreshold": 0.4, "UpperThreshold": 9},
    "BlockFeatureTracks": {"Scalars": DYE, "LowerThreshold": 0.4},
    "BlockKMeans": {"Variables": ["velocity"], "K": 3},
    "BlockVoronoi": {},
}
BOTH_SIMULATIONS = """
import os, runpy, sys
from paraview import simple

def simulate(folder, run, program, *arguments):
    os.makedirs(folder, exist_ok=True)
    os.chdir(folder)
    sys.argv = [program, *arguments]
    run(program, run_name="__main__")
    os.chdir("..")
    for proxy in [*simple.GetExtractors(), *list(simple.GetSources().values())[::-1]]:
        simple.Delete(proxy)

_, solver, script = sys.argv
simulate("solver", runpy.run_path, solver, "--script", script, "--steps", "6", "--cells", "8")
miniapp = "paraview.demos.wavelet_miniapp"
simulate("miniapp", runpy.run_module, miniapp, "-s", script, "-t", "7", "--size", "11")
"""


def afterwards(folder, name, **more):
    """The outputs of a filter that reads the saved steps."""
    properties = PROPERTIES[name] | more
    array = [properties.pop(key)[1] for key in ("Scalars", "Field", "Vectors") if key in properties]
    kind, steps = getattr(parallel, name, BlockThreshold), sorted(folder.glob("step_*.pvti"))
    assert len(steps) == 7
    (source := NativeReader()).SetFileName(steps if hasattr(kind, "TimeSource") else steps[-1])
    return run_all(kind, source, *array, **properties)


def cells_of(mesh):
    """The corners of each, with their dye. A ghost cell counts once."""
    rows = np.column_stack([points_of(mesh), arrays_of(mesh.GetPointData())["dye"]])
    ids = (mesh.GetCell(n).GetPointIds() for n in range(mesh.GetNumberOfCells()))
    return sorted({rows[[own.GetId(n) for n in range(8)]].tobytes() for own in ids})


def assert_as_afterwards(folder):
    def saved(name, port=0):
        return read_dataset(folder / f"{name}.{port}.pblk")

    [kept] = afterwards(folder, "BlockThreshold")
    assert cells_of(read_dataset(folder / "kept_06.pvtu")) == cells_of(kept) != []
    assert len(list(folder.glob("kept_*.pvtu"))) == 2
    for name, port, arrays in [
        ("BlockEntropy", 0, ["Entropy"]),
        ("BlockMorseSmale", 3, ["AscendingManifold", "DescendingManifold"]),
        ("BlockMergeTree", 2, ["SegmentationId", "Simplified"]),
        ("BlockFTLE", 0, ["FTLE", "FlowMap"]),
        ("BlockFeatures", 0, ["FeatureId"]),
        ("BlockKMeans", 0, ["ClusterId"]),
    ]:
        ours, expected = (
            arrays_of(d.GetPointData()) for d in (saved(name, port), afterwards(folder, name)[port])
        )
        for array in arrays:
            assert (
                np.array_equal(ours[array], expected[array], equal_nan=True)
                and np.isfinite(ours[array]).any()
            )
    for name, lines in (("BlockStreamlines", lines_of), ("BlockPathlines", paths_of)):
        expected = lines(afterwards(folder, name)[0])
        assert len(expected) >= 15
        assert_identical(lines(saved(name)), expected)
    tracks = columns_of(afterwards(folder, "BlockFeatureTracks"))
    np.testing.assert_equal(columns_of([saved("BlockFeatureTracks", n) for n in range(3)]), tracks)
    assert np.diff(tracks[0]["offsets"]).max() > 2
    tessellations = saved("BlockVoronoi"), *afterwards(folder, "BlockVoronoi")
    ours, expected = (np.sort(arrays_of(mesh.GetCellData())["Volume"]) for mesh in tessellations)
    assert ours.tolist() == expected.tolist()
    afterwards(folder, "BlockLagrangian", Directory=folder / "later")
    assert (
        map_bytes(folder / "maps") == map_bytes(folder / "later")
        and len(map_bytes(folder / "maps")) == 2
    )
    return arrays_of(saved("BlockPerformance", 1).GetRowData())


@pytest.mark.parametrize("size", [full(1), 2, full(3), full(4)] if HAS_MPI else [1])
def test_results_in_situ_equal_those_from_the_saved_steps(tmp_path, size):
    (driver := tmp_path / "both.py").write_text(BOTH_SIMULATIONS)
    command = pvbatch(
        driver,
        example("vortex.py"),
        Path(__file__).with_name("catalyst_all.py"),
        ranks=size,
        symmetric=True,
    )
    status, output = outcome(command, tmp_path, PROPERTIES=json.dumps(PROPERTIES))
    assert status == 0 and not re.search(r"ERR\||failed|Block\w+:", output), output
    for simulation in ("solver", "miniapp"):
        table = assert_as_afterwards(tmp_path / simulation)
        assert len(table["Rank"]) == size and (table["carry (s)"] > 0).all()


@pytest.mark.full
def test_the_example_draws_its_pictures_and_restarts_on_other_ranks(tmp_path):
    command = [*PARABLOCKS, "insitu", "-o", tmp_path, "--cells", 12, "--checkpoint", 10]
    assert "failed" not in succeed([*command, "--steps", 14, "-n", 1 + HAS_MPI])
    for picture in ("flow", "domain", "ranks"):
        assert colourful_share(tmp_path / f"{picture}_000000.png") > 0.005
    assert len(load_profile(tmp_path / "profile.json").profiles) == 1 + HAS_MPI
    _, said = outcome(
        [*command, "--steps", 12, "-n", 1, "--restart", "--script", example("catalyst_flow.py")]
    )
    assert "reached step 12" in said and "No flow map covers" not in said
    [only] = tmp_path.glob("maps/*.vti")
    assert arrays_of(read_dataset(only).GetFieldData())["FlowMapTimes"][:2] == pytest.approx(
        [0, 0.2]
    )


HEAD = """# script-version: 2.0
from paraview import catalyst, simple
from parablocks import insitu
from parablocks.bridge.pipeline import host
options, rank = catalyst.Options(), getattr(host.communicator(), "rank", 0)
data = simple.TrivialProducer(registrationName="input")
"""
SCRIPTS = {
    "unloadable": """assert rank == 0, "planted at the start"
def catalyst_execute(info): simple.BlockEntropy(data).UpdatePipeline()""",
    "clumsy": """entropy = simple.BlockEntropy(data, Field=["POINTS", "dye"])
def catalyst_execute(info):
    assert rank == 0 or info.timestep == 2, f"planted at {info.timestep}"
    bits = insitu.FieldValue(entropy, "GlobalEntropy")(info)
    print("entropy", bits, file=open(f"{rank}", "a"))""",
    "wrong": "simple.CreateExtractor('VTI', simple.BlockEntropy(data, Field=['POINTS', 'nope']))",
    "lazy": """options.GlobalTrigger.Frequency = 100
simple.BlockLagrangian(data, Vectors=["POINTS", "velocity"], Interval=2)
def catalyst_execute(info): assert info.timestep == 0""",
    "idle": """wind = ["POINTS", "velocity"]
simple.BlockLagrangian(data, Vectors=wind, Interval=3, Directory="idle")
paths = simple.BlockPathlines(data, Vectors=wind, NumberOfSeeds=9, LoadBalancing="Always")
surface = simple.Contour(data, ContourBy="dye", Isosurfaces=[1.5])
def catalyst_execute(info):
    if info.timestep == 1: insitu.checkpoint()
def catalyst_finalize():
    simple.SaveData("paths.pvtp", paths)
    surface.UpdatePipeline()""",
    "rival": "simple.BlockLagrangian(data, Vectors=['POINTS', 'velocity'])",
    "stopping": """def catalyst_execute(info):
    if info.timestep == 4 and rank: __import__("sys").exit("Enough")""",
}
FAILS_BEFORE_DRAWING = """
simple.Show(data)
def catalyst_execute(info):
    assert rank == 0 or info.timestep == 0, "planted"
    simple.Render()
"""
ON_ALL_RANKS = """
import numpy as np
from mpi4py import MPI
from parablocks import insitu
from parablocks.analysis import Grid
from parablocks.bridge.pipeline import failures

failures.SECONDS_FOR_OTHER_ANALYSES = 1
grid, start = Grid.uniform((4, 4, 5)), (2 * MPI.COMM_WORLD.rank, 0, 0)
with insitu.Catalyst("drawing.py") as catalyst:
    for step in range(3):
        piece = insitu.GridPiece(grid, {"dye": np.ones((3, 4, 4))}, start=start)
        catalyst.publish(step, step, piece)
"""
ON_SOME_RANKS = """
import sys, weakref
import numpy as np
from mpi4py import MPI
from parablocks import insitu
from parablocks.analysis import Grid

comm, grid = MPI.COMM_WORLD.Split(MPI.COMM_WORLD.rank > 0), Grid.uniform((4, 4, 5))
if MPI.COMM_WORLD.rank:
    try:
        with insitu.Catalyst([f"{name}.py" for name in sys.argv[1:]], comm) as catalyst:
            for step in range(9):
                arrays = {"dye": np.indices((3, 4, 4))[2] * 1.0, "velocity": np.ones((3, 4, 4, 3))}
                piece = insitu.GridPiece(grid, arrays, start=(2 * comm.rank, 0, 0))
                catalyst.publish(step, step / 10, piece)
                alive = list(map(weakref.ref, arrays.values()))
                del arrays, piece
                assert all(array() is None for array in alive), step
    except insitu.SimulationStopped as stopped:
        print(f"stopped at {step}: {stopped}\\n", end="")
"""


@pytest.mark.mpi
def test_on_a_communicator_of_its_own_failures_are_told_once_and_the_simulation_goes_on(tmp_path):
    for name, text in SCRIPTS.items():
        (tmp_path / f"{name}.py").write_text(HEAD + text)
    (tmp_path / "run.py").write_text(ON_SOME_RANKS)
    status, said = outcome(
        launch.python(["run.py", *SCRIPTS], 3), tmp_path, **installation.mpi_settings()
    )
    assert status == 0 and said.count("stopped at 4: An analysis has called") == 2, said
    for words in (
        "Error: planted at the start",
        "Error: planted at 0",
        "array 'nope'",
        "Another BlockLagrangian writes",
        "clumsy.py failed 4 times",
    ):
        assert said.count(words) == 1, said
    assert not re.search("planted at 1|lazy", said) and "ERR|" not in said
    assert [(tmp_path / rank).read_text() for rank in "01"] == ["entropy 2.0\n"] * 2
    assert [len(map_bytes(tmp_path / n)) for n in ("maps", "idle", "idle/checkpoints")] == [2] * 3
    times = arrays_of(read_dataset(tmp_path / "paths.pvtp").GetPointData())["IntegrationTime"]
    assert (times.min(), times.max()) == (0, 0.4)


@pytest.mark.mpi
def test_ranks_that_wait_in_paraview_for_a_failed_script_are_ended(tmp_path):
    (tmp_path / "drawing.py").write_text(HEAD + FAILS_BEFORE_DRAWING)
    (tmp_path / "run.py").write_text(ON_ALL_RANKS)
    status, said = outcome(pvbatch("run.py", symmetric=True), tmp_path)
    assert status != 0 and said.count("drawing.py failed at step 1 on rank 1") == 1, said
    assert "Error: planted" in said and "so the run is ended" in said


def test_under_another_simulation_a_filter_fails_once_and_a_script_can_stop_it(tmp_path):
    (tmp_path / "wrong.py").write_text(HEAD + SCRIPTS["wrong"])
    (tmp_path / "stops.py").write_text(
        HEAD + "scheduler = insitu.Scheduler(stop_on_error=True)\n"
        "scheduler.add(lambda step: 1 / (step.timestep - 3 + 9 * rank))\n"
        "catalyst_execute = scheduler.execute"
    )
    (tmp_path / "run.py").write_text(
        "import runpy\nrunpy.run_module('paraview.demos.wavelet_miniapp', run_name='__main__')"
    )
    status, said = outcome(
        pvbatch("run.py", "-s", "wrong.py", "-s", "stops.py", "-t", 9, "--size", 5, symmetric=True),
        tmp_path,
    )
    assert status != 0 and "timestep: 4/9" in said and "timestep: 5/9" not in said, said
    assert [said.count(words) for words in ("array 'nope'", "ZeroDivisionError")] == [1, 1], said


GLOBAL_PIPELINE = """
from paraview import catalyst, simple
from parablocks.comm import Group
from parablocks.bridge.pipeline import host
from parablocks.io.vtk.block_writer import write_data

data = simple.TrivialProducer(registrationName="input")
units = {"Coordinates": "Geographic", "VelocityUnits": "m/s", "TimeUnits": "days"}
seeds = {"SeedType": "Line", "NumberOfSeeds": 3, "Point1": [-90, 40, 0], "Point2": [-2, 60, 0]}
filters = {
    "paths": simple.BlockPathlines(data, Duration="4 days", **units, **seeds),
    "ftle": simple.BlockFTLE(data, Duration="4 days", **units),
    "features": simple.BlockFeatures(data, Coordinates="Geographic", LowerThreshold=0.5),
}
options = catalyst.Options()

def catalyst_execute(info):
    for name, source in filters.items():
        source.UpdatePipeline(info.time)
        algorithm = source.GetClientSideObject()
        with Group(host.communicator()) as group:
            last_output = algorithm.GetOutput(algorithm.GetNumberOfOutputPorts() - 1)
            write_data(group, f"{name}.pblk", last_output)
"""
GLOBAL_SIMULATION = """
import numpy as np
from mpi4py import MPI
from parablocks import insitu
from parablocks.analysis import Grid

comm, grid = MPI.COMM_WORLD, Grid.uniform((180, 90, 1), (1, -89, 0), 2)
start, stop = [(0, 91), (90, 180)][comm.rank]
arrays = {name: values[:, :, start:stop].copy() for name, values in np.load("globe.npz").items()}
with insitu.Catalyst("pipeline.py", comm) as catalyst:
    for day in range(5):
        catalyst.publish(day, day, insitu.GridPiece(grid, arrays, start=(0, 0, start)))
"""


@pytest.mark.skipif(not HAS_MPI, reason="needs MPI")
def test_a_simulation_of_the_globe_is_joined_at_the_seam_and_the_poles(tmp_path):
    flow, turned = earth.spinning((1, 0, 0))
    lat, lon = np.meshgrid(np.arange(-89.0, 90, 2), np.arange(1.0, 360, 2), indexing="ij")
    closeness = earth.unit_vectors(np.stack([lon, lat], -1))[..., 0]  # to the seam at the equator
    wind = np.stack([*flow(0, lat, lon), 0 * lat], -1)
    np.savez(tmp_path / "globe.npz", wind=wind[None], closeness=closeness[None])
    (tmp_path / "pipeline.py").write_text(GLOBAL_PIPELINE)
    (tmp_path / "simulation.py").write_text(GLOBAL_SIMULATION)
    output = succeed(pvbatch("simulation.py", ranks=2, symmetric=True), tmp_path)
    assert not re.search(r"ERR\||failed|Block\w+:", output), output

    lines = paths_of(read_dataset(tmp_path / "paths.pblk"))
    ends = [lines[key]["points"][-1] for key in sorted(lines)]
    assert earth.kilometres_between(ends, turned([(-90, 40), (-46, 50), (-2, 60)], 4)).max() < 10
    exponents = arrays_of(read_dataset(tmp_path / "ftle.pblk").GetPointData())["FTLE"]
    assert np.abs(exponents).max() < 0.02
    areas = arrays_of(read_dataset(tmp_path / "features.pblk").GetRowData())["Volume"]
    assert areas == pytest.approx([np.pi * earth.RADIUS**2], rel=0.01)
