"""Saves the example state files. They show the built-in jet, and so need no other file.

parablocks pvbatch save_states.py state_files
"""

import sys
from pathlib import Path

from paraview import simple
from paraview.servermanager import Proxy

from parablocks.render import preset_name


def jet(flow: Proxy, view: Proxy) -> None:
    core = simple.BlockThreshold(flow, registrationName="Vortex cores", LowerThreshold=0.3)
    lines = simple.BlockStreamlines(flow, registrationName="Streamlines", NumberOfSeeds=120)
    lines.Point1, lines.Point2 = [-1, -1.2, 0.1], [1, 1.2, 2.5]
    simple.ColorBy(simple.Show(core, view), ("POINTS", "concentration"))
    simple.ColorBy(simple.Show(lines, view), ("POINTS", "velocity", "Magnitude"))


def morse_smale(flow: Proxy, view: Proxy) -> None:
    found = simple.BlockMorseSmale(flow, registrationName="Complex", PersistenceThreshold=0.02)
    found.ComputeDescendingSeparatrices1 = 0
    points = simple.Show(found[0], view, PointSize=14, RenderPointsAsSpheres=1)
    simple.ColorBy(points, ("POINTS", "CellDimension"))
    simple.ColorBy(simple.Show(found[1], view, LineWidth=3), ("CELLS", "Persistence"))


def entropy(flow: Proxy, view: Proxy) -> None:
    bits = simple.BlockEntropy(flow, registrationName="Entropy", Field=["POINTS", "velocity"])
    bits.UpdatePipeline()  # so that the upper threshold starts within its slider's range
    varied = simple.BlockThreshold(bits, registrationName="High entropy", LowerThreshold=5)
    lines = simple.BlockStreamlines(flow, registrationName="Seeded by entropy", SeedType="Entropy")
    simple.ColorBy(simple.Show(varied, view), ("POINTS", "Entropy"))
    simple.ColorBy(simple.Show(lines, view), ("POINTS", "velocity", "Magnitude"))


def pathlines(flow: Proxy, view: Proxy) -> None:
    """Play it to see the particles move. They are traced once."""
    flow.Resolution, flow.NumberOfTimeSteps = 40, 21
    lines = simple.BlockPathlines(flow, registrationName="Pathlines", ReleaseInterval=2)
    lines.Point1, lines.Point2 = [-1, -1.2, 0.1], [1, 1.2, 2]
    # ParaView 6 warns when it clips a line of more than two points.
    segments = simple.Triangulate(lines, registrationName="Segments")
    trails = simple.IsoVolume(segments, registrationName="Trails", ThresholdRange=[8, 10])
    trails.InputScalars = ["POINTS", "IntegrationTime"]
    simple.ColorBy(simple.Show(trails, view, LineWidth=2), ("POINTS", "velocity", "Magnitude"))
    animation = simple.GetAnimationScene()
    animation.UpdateAnimationUsingDataTimeSteps()
    for index, lag in enumerate([2, 0]):
        simple.GetAnimationTrack(trails.GetProperty("ThresholdRange"), index).KeyFrames = [
            simple.CompositeKeyFrame(KeyTime=share, KeyValues=flow.Duration * share - lag)
            for share in (0, 1)
        ]
    animation.AnimationTime = 10


for show in (jet, morse_smale, entropy, pathlines):
    simple.ResetSession()
    source = simple.JetInCrossFlow(registrationName="Jet")
    source.UpdatePipeline()
    scene = simple.CreateRenderView(ViewSize=[1200, 800], CameraViewUp=[0, 0, 1])
    scene.CameraPosition, scene.CameraFocalPoint = [-8, -31, 18], [6, 0, 4]
    simple.CreateLayout("Jet").AssignView(0, scene)
    simple.Show(source, scene, Representation="Outline")
    show(source, scene)
    simple.GetColorTransferFunction("velocity").ApplyPreset(preset_name("Viridis"), True)
    simple.SaveState(str(Path(sys.argv[1], f"{show.__name__}.pvsm")))
