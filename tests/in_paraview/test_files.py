"""The readers and the writer as ParaView's proxies."""

import json
from pathlib import Path

import netCDF4
import numpy as np
import pytest

from parablocks.filters.parallel import BlockStreamlines
from parablocks.io import BlockFileReader
from parablocks.io.vtk.files import read_dataset
from support.contents import contents_of
from support.programs import PARABLOCKS, on_pvserver, pvbatch, succeed
from support.running import run
from support.volumes import assert_shares, ramp, reader_of, share_of

pytestmark = pytest.mark.paraview
SCRIPT = Path(__file__).with_name("files.py")
FLOW = np.random.default_rng(0).random((2, 4, 5, 9, 3), np.float32)
HEADERS = {
    "a.mhd": "NDims = 3\nDimSize = 4 3 2\nElementType = MET_FLOAT\nElementDataFile = a.raw\n",
    "a.nhdr": "NRRD0004\ntype: float\ndimension: 3\nsizes: 4 3 2\nencoding: raw\ndatafile: a.raw\n",
    "a.bov": "DATA_FILE: a.raw\nDATA_SIZE: 4 3 2\nDATA_FORMAT: FLOAT\nCENTERING: nodal\n",
}


@pytest.fixture
def folder(tmp_path):
    ramp((2, 3, 4)).tofile(tmp_path / "a.raw")
    for name, text in HEADERS.items():
        (tmp_path / name).write_text(text)
    for step in (2, 10):
        np.save(tmp_path / f"step{step}.npy", ramp((5, 6, 7)) + step)
    with netCDF4.Dataset(tmp_path / "ocean.nc", "w") as file:
        for axis, size in zip("tzyx", FLOW.shape, strict=False):
            file.createDimension(axis, size)
        file.createVariable("t", "f8", "t")[:] = 0.5, 4
        file.createVariable("z", "f8", "z")[:] = 0, 1, 3, 7
        file.createVariable("floor", "f4", ("y", "x"))[:] = 0
        for n, name in enumerate("uvw"):
            file.createVariable(name, "f4", tuple("tzyx"))[:] = FLOW[..., n]
    return tmp_path


def check(folder):
    seen = json.loads((folder / "seen.json").read_text())
    ours = {name for name in [*HEADERS, "ocean.nc", "step2.npy"] if "BlockVolume" in seen[name]}
    assert ours - {"a.bov"} == {"step2.npy"}  # only some builds of ParaView read BOV themselves
    assert (seen["steps"], seen["times"]) == ([0, 1], [0.5, 4])
    assert sorted(seen["arrays"]) == ["u", "v", "velocity", "w"] and len(seen["grids"]) == 3

    last, ocean = (read_dataset(folder / name) for name in ("last.pblk", "ocean_1.pblk"))
    assert_shares([share_of(last)], {"ImageFile": ramp((5, 6, 7)) + 10})
    assert_shares([share_of(ocean)], {"velocity": FLOW[1, :, :, ::2]})
    assert reader_of(folder / "ocean_*.pblk", kind=BlockFileReader).GetTimestepValues() == [0.5, 4]
    assert ocean.IsA("vtkRectilinearGrid") and ocean.GetPointData().GetNumberOfArrays() == 1
    lines = contents_of(run(BlockStreamlines, ocean, NumberOfSeeds=9))
    for name in ("lines.pblk", "again.pblk"):
        assert contents_of(read_dataset(folder / name)) == lines != {}


@pytest.mark.parametrize(("ranks", "symmetric"), [(3, False), (2, True)])
def test_pvbatch_opens_and_saves(folder, ranks, symmetric):
    succeed(pvbatch(SCRIPT, folder, ranks=ranks, symmetric=symmetric))
    check(folder)


def test_pvserver_opens_and_saves(folder):
    on_pvserver([SCRIPT, folder])
    check(folder)


@pytest.mark.mpi
def test_a_command_runs_on_the_vtk_and_mpi_of_paraview(folder):
    succeed([*PARABLOCKS, "streamlines", "ocean.nc", "-o", "a.pvtp", "-n", 2], folder)
    lines = run(BlockStreamlines, read_dataset(folder / "ocean.nc"))
    assert contents_of(read_dataset(folder / "a.pvtp")) == contents_of(lines) != {}
