"""Traces streamlines through an OpenFOAM case, finds where it is slowest, and saves a picture.

parablocks pvbatch -n 4 openfoam.py rotorDisk/rotorDisk.foam rotor.png
"""

import argparse
from pathlib import Path

from paraview import simple

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("case", type=Path, help="a .foam file in the case's folder; it may be empty")
parser.add_argument("picture")
parser.add_argument("--seeds", type=int, default=150)
parser.add_argument("--slow", type=float, default=0.3, help="as a part of the range of speeds")
options = parser.parse_args()

case = simple.OpenFOAMReader(FileName=str(options.case))
if (options.case.parent / "processor0").is_dir():
    case.CaseType = "Decomposed Case"
case.UpdatePipelineInformation()
view = simple.CreateRenderView(ViewSize=[1200, 800], OrientationAxesVisibility=0)
view.ViewTime = time = max(case.TimestepValues[:] or [0])

lines = simple.BlockStreamlines(case, NumberOfSeeds=options.seeds, Vectors=["POINTS", "U"])

speed = simple.Calculator(case, AttributeType="Cell Data", Function="mag(U)")
speed.ResultArrayName = "Speed"
speed.UpdatePipeline(time)
slowest, fastest = speed.CellData["Speed"].GetRange()
features = simple.BlockFeatures(speed, Scalars=["CELLS", "Speed"], LowerThreshold=slowest)
features.UpperThreshold = slowest + options.slow * (fastest - slowest)
wakes = simple.BlockThreshold(features, Scalars=["CELLS", "FeatureId"], LowerThreshold=0)
wakes.UpperThreshold = float("inf")

for result in (lines, wakes):
    result.UpdatePipeline(time)
    result.UpdatePropertyInformation()
if not (lines.GetPropertyValue("LastError") or wakes.GetPropertyValue("LastError")):
    count = simple.OutputPort(features, 1).GetDataInformation().GetNumberOfRows()
    print(f"Regions slower than {features.UpperThreshold:.3g} at time {time:g}: {count}")

    simple.Show(case, view, Representation="Outline")
    # ParaView cuts a translucent scene apart for the ranks. Version 6 warns of each long line and
    # polygon that it cuts, so they are first split into segments and triangles.
    skin = simple.Triangulate(simple.ExtractSurface(wakes))
    simple.Show(skin, view, ColorArrayName=["CELLS", ""], DiffuseColor=[1, 0.7, 0.2], Opacity=0.5)
    display = simple.Show(simple.Triangulate(lines), view, LineWidth=1.5)
    simple.ColorBy(display, ("POINTS", "U", "Magnitude"))
    display.RescaleTransferFunctionToDataRange()
    display.SetScalarBarVisibility(view, True)
    view.CameraPosition, view.CameraViewUp = [1, -0.45, 0.5], [0, 0, 1]
    simple.Render(view)
    view.ResetCamera(True)
    simple.SaveScreenshot(options.picture, view)
