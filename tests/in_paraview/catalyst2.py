"""A simulation under Catalyst 2, with a stand-in for what Debian's ParaView is built without.

It makes the calls to ``vtkPVInSitu`` that ParaView's ``ParaViewCatalyst.cxx`` makes, and knows
nothing of ``parablocks.insitu``. Its source behaves as ``vtkConduitSource`` does.

    catalyst2.py domains|solver FIRST_CYCLE STRIDE SCRIPT...
"""

import sys
from pathlib import Path

from mpi4py import MPI
from paraview.modules.vtkPVInSitu import vtkInSituInitializationHelper as catalyst
from paraview.modules.vtkPVInSitu import vtkInSituPipelinePython
from paraview.modules.vtkRemotingServerManager import vtkSMProxyManager
from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkPartitionedDataSet
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from support import datasets, domains

SOURCE = """<ServerManagerConfiguration><ProxyGroup name="sources">
<SourceProxy name="StandIn" class="__main__.Source" si_class="vtkSIPythonSourceProxy"/>
</ProxyGroup></ServerManagerConfiguration>"""


class Source(VTKPythonAlgorithmBase):
    """It offers only the present time, and can be read only during the simulation's call."""

    time = data = None

    def __init__(self):
        super().__init__(0, nOutputPorts=1, outputType="vtkPartitionedDataSet")

    def RequestInformation(self, request, inputs, outputs):
        info = outputs.GetInformationObject(0)
        info.Set(self.CAN_HANDLE_PIECE_REQUEST(), 1)
        if self.time is not None:
            info.Set(Pipeline.TIME_STEPS(), [self.time], 1)
            info.Set(Pipeline.TIME_RANGE(), [self.time] * 2, 2)
        return 1

    def RequestData(self, request, inputs, outputs):
        assert self.data is not None, "The simulation's memory was read after its step."
        vtkDataObject.GetData(outputs).ShallowCopy(self.data)
        return 1


def domain_steps(comm):
    for time in domains.TIMES:
        yield time, domains.as_from_conduit("uniform", time, comm.rank, comm.size)


def solver_steps(comm):
    """The example's solver. Each piece has its own origin, and its halo is hidden."""
    from parablocks.comm import Group
    from parablocks.scripts.solver import Solver

    for step in range(3):
        with Group(comm) as group:
            solver = Solver(group, 12)
            for _ in range(step):
                solver.advance()
        block, spacing = solver.block, 1 / 12
        origin = [spacing * index for index in block.box.start[::-1]]
        image = datasets.image(block.box.shape[::-1], origin, [spacing] * 3)
        for name, values in block.arrays.items():
            datasets.add(image.GetPointData(), name, values.reshape(block.box.size, -1))
        owned = block.core.grown((0, 0, 0), (1, 1, 1)) & block.box
        spans = owned.within(block.box)[::-1]
        image.GenerateGhostArray([end for span in spans for end in (span.start, span.stop - 1)], 1)
        if comm.size > 1:
            datasets.arrays_of(image.GetCellData())["vtkGhostType"][...] *= domains.HIDDEN_CELL
        yield solver.time, datasets.composite([image], vtkPartitionedDataSet)


def simulate(steps, first_cycle, stride, scripts):
    comm = MPI.COMM_WORLD
    paths = [[]] if "python_paths" in catalyst.Initialize.__doc__ else []
    catalyst.Initialize(comm.py2f(), *paths)
    for script in scripts:
        pipeline = vtkInSituPipelinePython()
        pipeline.SetFileName(str(Path(script).absolute()))
        catalyst.AddPipeline(pipeline)
    manager = vtkSMProxyManager.GetProxyManager().GetActiveSessionProxyManager()
    manager.GetProxyDefinitionManager().LoadConfigurationXMLFromString(SOURCE)
    catalyst.SetProducer("input", producer := manager.NewProxy("sources", "StandIn"))
    producer.UnRegister(None)
    for number, (Source.time, Source.data) in enumerate(steps(comm)):
        catalyst.MarkProducerModified("input")
        catalyst.ExecutePipelines(first_cycle + stride * number, Source.time)
        Source.data = None
    del producer, manager, pipeline
    catalyst.Finalize()


if __name__ == "__main__":
    _, which, first_cycle, stride, *scripts = sys.argv
    steps = domain_steps if which == "domains" else solver_steps
    simulate(steps, int(first_cycle), int(stride), scripts)
