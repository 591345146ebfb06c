"""Pathlines and FTLE from flow maps."""

import shutil

import numpy as np
import pytest
from scipy.linalg import expm
from vtkmodules.vtkIOXML import vtkXMLImageDataReader, vtkXMLImageDataWriter

from parablocks.filters.parallel import BlockFTLE, BlockLagrangian, BlockPathlines
from parablocks.io.vtk.native_reader import NativeReader
from support.datasets import arrays_of, cloud, image, piece
from support.flows import carrying, sin
from support.lines import assert_identical, merged, paths_of
from support.running import complaint, run
from support.simulations import feed, live, stored_map

SHEAR = np.array([[0.3, -0.5, 0], [0.4, -0.2, 0.1], [0, 0.2, -0.1]])
SEEDS = np.random.default_rng(1).uniform(-0.8, 0.8, (30, 3))
TIMES = np.linspace(2, 3, 41).tolist()


def sheared(x, y, z, t):
    return SHEAR @ np.array([x, y, z])


def record(comm, folder, flow=sheared, shape=(17, 17, 17), **properties):
    whole, place = (
        image(shape, (-2, -2, -2), (0.25,) * 3),
        (comm.rank, comm.size) if comm else (0, 1),
    )
    recorder = live(BlockLagrangian, comm, Directory=folder, Interval=8, **properties)
    assert not feed(recorder, TIMES, lambda time: piece(carrying(whole, flow, time), *place))


@pytest.fixture(scope="module")
def folders(ranks, tmp_path_factory):
    found = {name: tmp_path_factory.mktemp("maps") for name in ("exchanged", "with gaps")}
    record(None, found["exchanged"])
    options = {"Method": "Communication Free", "SamplingDimensions": 30}
    ranks.run(8, lambda comm: record(comm, found["with gaps"], **options))
    return found


def maps(folder, comm=None, pattern="*.vti"):
    reader = NativeReader()
    reader.SetFileName(sorted(folder.glob(pattern)))
    reader.SetCommunicator(comm)
    return reader


def rebuilt(comm, folder, seeds=SEEDS, **properties):
    options = {"SeedSource": cloud(seeds), "Communicator": comm} | properties
    return paths_of(run(BlockPathlines, maps(folder, comm), **options))


@pytest.mark.parametrize("name", ["exchanged", "with gaps"])
def test_a_linear_flow_comes_back_whole_even_where_particles_were_dropped(folders, name):
    reasons = stored_map(folders[name] / "flow_map_000000.vti")["ReasonForTermination"]
    assert ((reasons == 9).sum() > 30) == (name == "with gaps")
    lines = rebuilt(None, folders[name])
    assert len(lines) == len(SEEDS)
    for (seed, _), line in lines.items():
        assert line["IntegrationTime"].tolist() == TIMES[::8] and line["reason"] == 7
        exact = [expm(SHEAR * (time - 2)) @ SEEDS[seed] for time in TIMES[::8]]
        assert line["points"] == pytest.approx(np.array(exact), abs=3e-5)


@pytest.mark.parametrize(
    ("pattern", "span", "duration"),
    [("*.vti", {}, 1), ("*2.vti", {}, 0.2), ("*.vti", {"StartTime": 2.2, "EndTime": 2.8}, 0.6)],
)
def test_ftle_is_the_closed_form(folders, pattern, span, duration):
    options = {"SamplingBounds": (-0.8, 0.8) * 3, "SamplingDimensions": 5} | span
    found = run(BlockFTLE, maps(folders["with gaps"], None, pattern), **options)
    exact = np.log(np.linalg.norm(expm(SHEAR * duration), 2)) / duration
    assert arrays_of(found.GetPointData())["FTLE"] == pytest.approx(np.full(125, exact), abs=1e-4)


def test_rebuilt_lines_are_the_same_on_any_ranks(ranks, size, folders):
    expected = rebuilt(None, folders["with gaps"], 2.4 * SEEDS)
    assert_identical(merged(ranks.run(size, rebuilt, folders["with gaps"], 2.4 * SEEDS)), expected)


def test_maps_of_a_periodic_plane_take_particles_round_and_round(tmp_path):
    def waves(x, y, z, t):
        return 9 + sin(np.pi * y / 2), 0, 0

    record(None, tmp_path, waves, (16, 16, 1), Periodic=(1, 1, 0), SamplingDimensions=(5, 8, 1))
    seeds = np.array([[1.9, y, -2] for y in (-2, -1, 0.5, 1.5)])
    for (seed, _), line in rebuilt(None, tmp_path, seeds).items():
        x, y, z = seeds[seed]
        assert line["points"][-1] == pytest.approx([x + 9 + np.sin(np.pi * y / 2), y, z])


def test_what_maps_cannot_give_is_refused(folders, tmp_path):
    whole = folders["exchanged"]
    assert "only lead forward" in complaint(BlockFTLE, maps(whole), StartTime=3, EndTime=2)
    assert "outside the data" in complaint(BlockFTLE, maps(whole), EndTime=3.5)
    assert "flow maps already" in complaint(BlockLagrangian, maps(whole), Directory=whole)
    some = shutil.copytree(whole, tmp_path / "some")
    (some / "flow_map_000002.vti").unlink()
    assert "covers the time from 2.4 to 2.6" in complaint(BlockPathlines, maps(some))
    assert rebuilt(None, some, EndTime=2.4).keys() == rebuilt(None, whole).keys()
    reader, writer = vtkXMLImageDataReader(), vtkXMLImageDataWriter()
    reader.SetFileName(last := str(some / "flow_map_000004.vti"))
    reader.Update()
    reader.GetOutput().GetFieldData().GetArray("FlowMapVersion").SetValue(0, 2)
    writer.SetInputData(reader.GetOutput())
    writer.SetFileName(last)
    writer.Write()
    assert "Install a newer one" in complaint(BlockFTLE, maps(some))
