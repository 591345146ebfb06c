# script-version: 2.0
"""A Catalyst pipeline for vortex.py: flow maps, pictures, and a trigger."""

from paraview import catalyst, simple

from parablocks import insitu
from parablocks.render import use_radix_k
from parablocks.scripts.scene import box_view

flow = simple.TrivialProducer(registrationName="input")
velocity, dye = ["POINTS", "velocity"], ["POINTS", "dye"]

# A real solver would set a budget such as 0.1. This one is cheaper than its particles alone.
scheduler = insitu.Scheduler(budget=None, log="schedule.csv")

# The scheduler gives it every step. Afterwards: parablocks ftle maps/*.vti -o ftle.pvti
simple.BlockLagrangian(flow, Vectors=velocity, Interval=40, SamplingDimensions=[49, 25, 25])

use_radix_k(view := box_view([0, 2, 0, 1, 0, 1]))
blob = simple.BlockThreshold(flow, Scalars=dye, LowerThreshold=0.5, UpperThreshold=2)
simple.Show(blob, view, ColorArrayName=["POINTS", ""], DiffuseColor=[1, 0.55, 0.1])
lines = simple.BlockStreamlines(flow, Vectors=velocity, NumberOfSeeds=40, MaximumSteps=150)
simple.Show(lines, view, ColorArrayName=["POINTS", ""], DiffuseColor=[0.4, 0.75, 1])
picture = simple.CreateExtractor("PNG", view, registrationName="picture")
picture.Writer.FileName, picture.Writer.ImageResolution = "flow_{timestep:06d}.png", view.ViewSize
scheduler.add(picture, every=50)

# The dye's critical points are saved whenever its entropy has changed by 0.15 bits.
entropy = insitu.FieldValue(simple.BlockEntropy(flow, Field=dye, Radius=0), "GlobalEntropy")
features = simple.BlockMorseSmale(flow, Scalars=dye, PersistenceThreshold=0.2)
points = simple.CreateExtractor("VTP", features, registrationName="critical points")
points.Writer.FileName = "critical_points_{timestep:06d}.pvtp"
scheduler.add(points, every=20, when=insitu.Drift(entropy, by=0.15))

options = catalyst.Options()
options.ExtractsOutputDirectory = "."
catalyst_execute, catalyst_finalize = scheduler.execute, scheduler.finalize
