# script-version: 2.0
"""A Catalyst script with every filter. It saves each step, and the results at the last.

PROPERTIES in the environment has each filter's properties as JSON.
"""

import json
import os

from paraview import catalyst, simple

from parablocks import insitu
from parablocks.bridge.pipeline import host
from parablocks.comm import Group
from parablocks.io.vtk.block_writer import write_data

data = simple.TrivialProducer(registrationName="input")
if "RTData" in data.PointData.keys():  # noqa: SIM118
    data = simple.Calculator(data, ResultArrayName="dye", Function="RTData / 300")
    data = simple.Calculator(
        data, ResultArrayName="velocity", Function="dye * (coordsX * jHat - coordsY * iHat) + kHat"
    )
properties = json.loads(os.environ["PROPERTIES"])
filters = {name: getattr(simple, name)(data, **own) for name, own in properties.items()}
simple.CreateExtractor("VTI", data).Writer.FileName = "step_{timestep:02d}.pvti"
kept = simple.CreateExtractor("VTU", filters["BlockThreshold"])
kept.Writer.FileName = "kept_{timestep:02d}.pvtu"


def save(step):
    for name, source in filters.items():
        source.UpdatePipeline(step.time)
        algorithm = source.GetClientSideObject()
        with Group(host.communicator()) as group:
            for port in range(algorithm.GetNumberOfOutputPorts()):
                write_data(group, f"{name}.{port}.pblk", algorithm.GetOutput(port))


options, scheduler = catalyst.Options(), insitu.Scheduler()
options.ExtractsOutputDirectory = os.getcwd()  # noqa: PTH109
scheduler.add(kept, every=6)
scheduler.add(save, when=lambda step: step.timestep == 6)
catalyst_execute, catalyst_finalize = scheduler.execute, scheduler.finalize
