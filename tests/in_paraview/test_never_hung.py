"""pvbatch ends, and says why, when only one of its ranks can go on."""

import sys

import pytest

from support.programs import outcome, pvbatch, succeed

pytestmark = [pytest.mark.paraview, pytest.mark.mpi]
ASKS_FOR_SYMMETRIC = "Start pvbatch with --symmetric."

FAILS_ON_RANK_1 = """
from mpi4py import MPI
from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkFiltersSources import vtkSphereSource

class Fragile(VTKPythonAlgorithmBase):
    def __init__(self):
        super().__init__(nInputPorts=0)

    def RequestInformation(self, request, inputs, outputs):
        outputs.GetInformationObject(0).Set(self.CAN_HANDLE_PIECE_REQUEST(), 1)
        return 1

    def RequestData(self, request, inputs, outputs):
        sphere, world = vtkSphereSource(), MPI.COMM_WORLD
        sphere.UpdatePiece(world.rank, world.size, 0)
        self.GetOutputData(outputs, 0).ShallowCopy(sphere.GetOutput())
        return int(world.rank != 1)
"""
SOURCE_XML = """
<ServerManagerConfiguration><ProxyGroup name="sources">
  <SourceProxy name="Fragile" class="fragile.Fragile" si_class="vtkSIPythonSourceProxy"/>
</ProxyGroup></ServerManagerConfiguration>
"""
AFTER_A_FRAGILE_SOURCE = """
from os.path import abspath
from paraview.simple import *
LoadPlugin(abspath("fragile.xml"), ns=globals())  # ParaView 6.1 takes no relative path
cells = BlockThreshold(Calculator(Fragile(), Function="1"), Scalars=["POINTS", "Result"])
clusters = BlockKMeans(cells)
for attempt in range(2):
    clusters.UpdatePipeline()
print(f"points: {clusters.GetDataInformation().GetNumberOfPoints()}")
"""


@pytest.mark.parametrize("symmetric", [False, pytest.param(True, marks=pytest.mark.full)])
def test_a_source_that_fails_on_one_rank_ends_pvbatch(tmp_path, symmetric):
    (tmp_path / "fragile.py").write_text(FAILS_ON_RANK_1)
    (tmp_path / "fragile.xml").write_text(SOURCE_XML)
    (tmp_path / "run.py").write_text(AFTER_A_FRAGILE_SOURCE)
    status, output = outcome(pvbatch("run.py", symmetric=symmetric), tmp_path, PYTHONPATH=tmp_path)
    assert status == 1 and "points: 0" in output
    assert output.count("Fragile, which feeds it, has failed on rank 1") == 1, output


NEEDS_EVERY_RANK = """
from mpi4py import MPI
from parablocks.comm import Group, InputError
from parablocks.filters import JetInCrossFlow

JetInCrossFlow(resolution=2).Update()
try:
    Group(MPI.COMM_WORLD).__enter__()
except InputError as error:
    print(error)
MPI.COMM_WORLD.bcast(1)
"""


def test_a_script_that_needs_symmetric_is_told_so_by_filters_groups_and_mpi(tmp_path):
    (tmp_path / "run.py").write_text(NEEDS_EVERY_RANK)
    status, output = outcome(pvbatch("run.py"), tmp_path)
    assert status == 1 and output.count(ASKS_FOR_SYMMETRIC) == 3


@pytest.mark.full
def test_a_script_that_never_uses_paraview_ends_under_the_users_mpiexec(tmp_path):
    (tmp_path / "run.py").write_text("print('done')")
    job = 'eval "$("$1" -m parablocks env)" && mpiexec -n 2 pvbatch run.py'
    assert succeed(["sh", "-c", job, "sh", sys.executable], tmp_path).split() == ["done"]
