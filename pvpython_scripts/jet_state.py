"""Saves both filters on the built-in jet as a state file, which then needs no other file.

parablocks pvbatch jet_state.py state_files/jet.pvsm
"""

import sys

from paraview import simple

jet = simple.JetInCrossFlow(registrationName="Jet")
jet.UpdatePipeline()
core = simple.BlockThreshold(jet, registrationName="Vortex cores", LowerThreshold=0.3)
lines = simple.BlockStreamlines(jet, registrationName="Streamlines", NumberOfSeeds=120)
lines.Point1, lines.Point2 = [-1, -1.2, 0.1], [1, 1.2, 2.5]

view = simple.CreateRenderView(ViewSize=[1200, 800])
simple.CreateLayout("Jet").AssignView(0, view)
simple.Show(jet, view, Representation="Outline")
simple.ColorBy(simple.Show(core, view), ("POINTS", "concentration"))
simple.ColorBy(simple.Show(lines, view), ("POINTS", "velocity", "Magnitude"))
simple.GetColorTransferFunction("velocity").ApplyPreset("Viridis (matplotlib)", True)
view.CameraPosition, view.CameraFocalPoint, view.CameraViewUp = [-8, -31, 18], [6, 0, 4], [0, 0, 1]
simple.SaveState(sys.argv[1])
