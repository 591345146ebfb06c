"""Radix-k in ParaView's views, beside IceT in the same views."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from support.marks import full
from support.programs import (
    PARABLOCKS,
    colourful_share,
    on_pvserver,
    outcome,
    pixels_of,
    pvbatch,
    succeed,
)

pytestmark = pytest.mark.paraview
SCENES = Path(__file__).with_name("scenes.py")
SHOW = """
from paraview.simple import *
view = CreateRenderView(ViewSize=[200, 150], UseFXAA=0)
surface = Contour(Wavelet(), ContourBy="RTData", Isosurfaces=[150])
Show(surface, view, ColorArrayName=["POINTS", ""], DiffuseColor=[1, 0.4, 0])
Render(view)
view.CameraPosition = [25, 21, 50]
"""
COUNT = """
from parablocks import perf
timers = perf.snapshot().timers
print("composited", timers["composite"].calls if "composite" in timers else 0)
"""


def written(path, *parts):
    path.write_text("\n".join(parts))
    return path


def composited(output):
    return int(re.search(r"composited (\d+)", output)[1])


@pytest.mark.parametrize(
    ("ranks", "symmetric", "k", "more"),
    [full(2, False, None, True), (3, True, None, False), full(4, False, [2, 2], False)],
)
@pytest.mark.mpi
def test_the_pictures_are_icets(tmp_path, ranks, symmetric, k, more):
    arguments = tmp_path, json.dumps(k), *["more"] * more
    succeed(pvbatch(SCENES, *arguments, ranks=ranks, symmetric=symmetric))
    frames = json.loads((tmp_path / "frames.json").read_text())
    assert len(frames) == (13 if more else 3)
    for name, views in frames.items():
        icet, ours, again = (
            pixels_of(tmp_path / f"{name}.{how}.png") for how in ("icet", "ours", "again")
        )
        # Of two ranks, the first sends no pixels if the other's picture is sparse.
        assert all(sent and (ranks == 2 or max(sent) > 1000) for sent in views), name
        assert colourful_share(tmp_path / f"{name}.ours.png") > 0.003, name
        assert np.abs(ours - icet).max() <= (0 if name.startswith("opaque") else 2), name
        assert np.array_equal(again, icet), name


@pytest.mark.mpi
@pytest.mark.full
def test_an_unchanged_script_saves_the_same_animation_with_the_flag(tmp_path):
    steps = """
Delete(CreateRenderView())
CreateXYPlotView()
track = GetAnimationTrack("ContourValues", 0, surface)
track.KeyFrames = [CompositeKeyFrame(KeyTime=t, KeyValues=[130 + 70 * t]) for t in (0, 1)]
GetAnimationScene().NumberOfFrames = 3
import sys; SaveAnimation(sys.argv[1] + ".png", view, ImageResolution=[200, 150])
"""
    script = written(tmp_path / "script.py", SHOW, steps, COUNT)
    assert composited(succeed(pvbatch(script, "icet", ranks=4), tmp_path)) == 0
    flagged = [*PARABLOCKS, "pvbatch", "-n", 4, "--radix-k", script, "ours"]
    assert composited(succeed(flagged, tmp_path)) > 3
    icet, ours = (
        list(map(pixels_of, sorted(tmp_path.glob(f"{how}.*")))) for how in ("icet", "ours")
    )
    assert len(ours) == 3 and not np.array_equal(ours[0], ours[2])
    assert np.array_equal(ours, icet)


@pytest.mark.mpi
@pytest.mark.full
def test_translucent_surfaces_before_a_skybox_look_as_on_one_rank(tmp_path):
    steps = """
GetSettingsProxy("RenderViewSettings").UseFXAA = 0
SaveScreenshot("sky.png", view, ImageResolution=[64, 32])
view = CreateView("RenderView", registrationName="RenderView1", UseColorPaletteForBackground=0)
view.BackgroundColorMode, view.BackgroundTexture = "Skybox", CreateTexture("sky.png")
Show(surface, view, ColorArrayName=["POINTS", ""], DiffuseColor=[0, 0.4, 1], Opacity=0.5)
Render(view)
view.CameraPosition = [25, 21, 50]
import sys; SaveScreenshot(sys.argv[1], view, ImageResolution=[200, 150])
"""
    script = written(tmp_path / "script.py", SHOW, steps)
    for ranks in (1, 3):
        command = [*PARABLOCKS, "pvbatch", "-n", ranks, "--radix-k", script, f"{ranks}.png"]
        assert outcome(command, tmp_path)[0] == 0
    apart = np.abs(pixels_of(tmp_path / "1.png") - pixels_of(tmp_path / "3.png")).max(axis=1)
    assert (apart > 30).mean() < 0.002


@pytest.mark.mpi
@pytest.mark.full
def test_catalysts_image_extractor_goes_through_it(tmp_path):
    pipeline = """
import os
from paraview import catalyst
from paraview.simple import *
from parablocks.render import use_radix_k

view = CreateRenderView(ViewSize=[200, 150], UseFXAA=0, CameraPosition=[25, 21, 50])
surface = Contour(TrivialProducer(registrationName="input"), ContourBy="RTData", Isosurfaces=[150])
Show(surface, view, ColorArrayName=["POINTS", ""], DiffuseColor=[1, 0.4, 0])
if os.environ["HOW"] == "ours":
    use_radix_k(view)
CreateExtractor("PNG", view).Writer.ImageResolution = [200, 150]
options = catalyst.Options()
options.ExtractsOutputDirectory = os.environ["HOW"]
"""
    simulation = """
from paraview.catalyst import bridge
from vtkmodules.vtkImagingCore import vtkRTAnalyticSource
from parablocks.bridge.pipeline import host

bridge.initialize()
bridge.add_pipeline("pipeline.py", 2)
source, world = vtkRTAnalyticSource(), host.communicator()
for step in range(2):
    source.SetMaximum(255 + 30 * step)
    source.UpdatePiece(world.rank, world.size, 0)
    bridge.coprocess(step, step, source.GetOutput(), wholeExtent=source.GetWholeExtent())
bridge.finalize()
"""
    written(tmp_path / "pipeline.py", pipeline)
    command = pvbatch(written(tmp_path / "run.py", simulation, COUNT), ranks=3, symmetric=True)
    (_, before), (status, after) = (outcome(command, tmp_path, HOW=how) for how in ("icet", "ours"))
    assert (status, composited(before)) == (0, 0) and composited(after) >= 2, after
    icet, ours = (sorted((tmp_path / how).glob("*.png")) for how in ("icet", "ours"))
    assert len(ours) == 2 and colourful_share(ours[0]) > 0.05
    assert np.array_equal(*(list(map(pixels_of, files)) for files in (ours, icet)))


REFUSALS = """
from parablocks.render import use_radix_k
for target, k in [(view, None), (view, [3]), (CreateXYPlotView(), None)]:
    try:
        use_radix_k(target, k)
    except ValueError as error:
        print(error)
SaveScreenshot("picture.png", view, ImageResolution=[200, 150])
"""


def test_on_one_rank_it_does_nothing(tmp_path):
    script = written(tmp_path / "script.py", SHOW, REFUSALS, COUNT)
    assert composited(succeed(pvbatch(script, ranks=1), tmp_path)) == 0
    assert colourful_share(tmp_path / "picture.png") > 0.05


@pytest.mark.mpi
def test_what_cannot_be_hooked_is_refused_and_selections_still_work(tmp_path):
    select = """
SelectSurfaceCells(Rectangle=[0, 0, 199, 149], View=view)
chosen = ExtractSelection(surface)
chosen.UpdatePipeline()
assert chosen.GetDataInformation().GetNumberOfCells() > 300
"""
    output = succeed(
        pvbatch(written(tmp_path / "script.py", SHOW, REFUSALS, select, COUNT)), tmp_path
    )
    assert "must multiply to the number of ranks, 2" in output
    assert "render views, and this is a XYChartView" in output
    assert composited(output) > 0


@pytest.mark.mpi
@pytest.mark.full
def test_under_pvserver_it_refuses_and_the_picture_is_still_drawn(tmp_path):
    connect = "import sys; from paraview.simple import *; Connect('localhost', int(sys.argv[1]))"
    output = on_pvserver([written(tmp_path / "script.py", connect, SHOW, REFUSALS)], tmp_path)
    assert "cannot composite under pvserver" in output
    assert colourful_share(tmp_path / "picture.png") > 0.05
