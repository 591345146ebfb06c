"""Releases particles into a flow that changes with time, and saves an animation of their trails.

parablocks pvbatch -n 4 pathlines.py jet.ogv
parablocks pvbatch -n 4 pathlines.py frames.png flow.0.vti flow.1.vti flow.2.vti --seeds 500
"""

import argparse

from paraview import simple

from parablocks.render import preset_name

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("animation", help="a film, or a picture's name to which numbers are added")
parser.add_argument("input", nargs="*", help="files with time steps (default: a jet in cross-flow)")
parser.add_argument("--seeds", type=int, default=200)
parser.add_argument("--frames", type=int, default=60)
options = parser.parse_args()

if options.input:
    flow = simple.OpenDataFile(options.input)
else:
    flow = simple.JetInCrossFlow(Resolution=40, NumberOfTimeSteps=21)
flow.UpdatePipeline()  # so that ParaView can choose the vectors
lines = simple.BlockPathlines(flow, NumberOfSeeds=options.seeds)
if not options.input:
    lines.Point1, lines.Point2, lines.ReleaseInterval = [-1, -1.2, 0.1], [1, 1.2, 2], 2

lines.UpdatePipeline()
lines.UpdatePropertyInformation()
if not lines.GetPropertyValue("LastError") and not lines.GetPropertyValue("LastWarning"):
    print(lines.GetPropertyValue("LastReport"))
    start, end = lines.PointData["IntegrationTime"].GetRange()
    view = simple.CreateRenderView(OrientationAxesVisibility=0)
    # An outline of the flow itself would read its steps again as the animation plays.
    simple.Show(simple.OutlineSource(Bounds=flow.GetDataInformation().GetBounds()), view)
    segments = simple.Triangulate(lines)  # ParaView 6 warns when it clips a longer line
    trails = simple.IsoVolume(segments, InputScalars=["POINTS", "IntegrationTime"])
    trails.ThresholdRange = [start, end]
    display = simple.Show(trails, view, LineWidth=2)
    simple.ColorBy(display, ("POINTS", lines.Vectors[1], "Magnitude"))
    display.LookupTable.ApplyPreset(preset_name("Viridis"), True)
    if not options.input:
        display.LookupTable.RescaleTransferFunction(0, 2.2)
    view.UseColorPaletteForBackground, view.Background = 0, [0.07, 0.08, 0.11]
    view.CameraPosition, view.CameraViewUp = [-0.2, -1, 0.2], [0, 0, 1]
    view.ViewSize = [960, 540]
    simple.Render(view)
    view.ResetCamera(True)

    # The lines are traced once. Each frame shows the part of them within a moving span of time.
    scene = simple.GetAnimationScene()
    scene.PlayMode, scene.NumberOfFrames = "Sequence", options.frames
    for index, lag in enumerate([(end - start) / 10, 0]):
        simple.GetAnimationTrack(trails.GetProperty("ThresholdRange"), index).KeyFrames = [
            simple.CompositeKeyFrame(KeyTime=0, KeyValues=start - lag),
            simple.CompositeKeyFrame(KeyTime=1, KeyValues=end - lag),
        ]
    simple.SaveAnimation(options.animation, view, ImageResolution=[960, 540], FrameRate=15)
