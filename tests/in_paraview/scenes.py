"""Runs in pvbatch: saves each scene through IceT, through radix-k, and through IceT again."""

import json
import sys
from pathlib import Path

from paraview import servermanager, simple

from parablocks.render import use_radix_k

folder, k = Path(sys.argv[1]), json.loads(sys.argv[2])
SIZE = [240, 180]
settings = simple.GetSettingsProxy("RenderViewSettings")
settings.UseFXAA = 0  # a screenshot puts this back on its view
data = simple.Wavelet(WholeExtent=[-8, 8, -8, 8, -8, 8])
surface = simple.Contour(data, ContourBy="RTData", Isosurfaces=[150, 220])
colours = simple.GetColorTransferFunction("RTData", AutomaticRescaleRangeMode="Never")
opacity = simple.GetOpacityTransferFunction("RTData")
for function in (colours, opacity):
    function.RescaleTransferFunction(40, 280)


def scene(source, **looks):
    view = simple.CreateRenderView(ViewSize=SIZE, UseColorPaletteForBackground=0)
    shown = simple.Show(source, view, ColorArrayName=["POINTS", "RTData"], LookupTable=colours)
    for name, value in looks.items():
        setattr(shown, name, value)
    simple.Render(view)
    view.CameraPosition, view.CameraFocalPoint = [25, 21, 40], [0, 0, 0]
    return view


def compare(name, views, target=None, **options):
    def save(how):
        rules = {"ImageResolution": SIZE} | options
        simple.SaveScreenshot(str(folder / f"{name}.{how}.png"), target or views[0], **rules)

    for view in views:  # the orientation axes and the grid's labels lag a frame behind
        simple.Render(view)
    save("icet")
    for view in views:  # IceT's last picture must not show through ours
        view.CameraPosition = [-25, 21, 40]
        simple.Render(view)
        view.CameraPosition = [25, 21, 40]
    hooks = [use_radix_k(view, k) for view in views]
    for view in views:
        simple.Render(view)
    save("ours")
    frames[name] = [[frame.rounds[0].bytes_sent for frame in hook.frames] for hook in hooks]
    for hook in hooks:
        hook.remove()
    save("again")
    assert [len(hook.frames) for hook in hooks] == list(map(len, frames[name]))


frames = {}
opaque, translucent = scene(surface), scene(surface, Opacity=0.4)
volume = scene(
    data, ScalarOpacityFunction=opacity, ScalarOpacityUnitDistance=4, Representation="Volume"
)
for name, view in (("opaque", opaque), ("translucent", translucent), ("volume", volume)):
    compare(name, [view])

if len(sys.argv) > 3:
    for name, view in (("opaque", opaque), ("translucent", translucent)):
        compare(f"{name} on nothing", [view], TransparentBackground=1)
        view.BackgroundColorMode, view.Background2 = "Gradient", [0.9, 0.7, 0.1]
        compare(f"{name} on a gradient", [view])
        compare(f"{name} in tiles", [view], ImageResolution=[720, 540])

    simple.Show(simple.Text(Text="A note"), opaque)
    simple.GetDisplayProperties(surface, opaque).SetScalarBarVisibility(opaque, True)
    opaque.AxesGrid.Visibility = 1
    compare("opaque with annotations", [opaque])

    layout, views = (
        simple.CreateLayout("Two"),
        [scene(surface), scene(surface, Specular=1)],
    )
    layout.SplitHorizontal(0, 0.4)
    for place, view in enumerate(views, 1):
        layout.AssignView(place, view)
    layout.SetSize(401, 180)
    compare("opaque in a layout", views, layout, ImageResolution=[401, 180])

    settings.UseFXAA = 1
    compare("opaque and smooth", [scene(surface)])
    quarters = simple.CreateView("OrthographicSliceView", ViewSize=SIZE)
    simple.Show(data, quarters, ColorArrayName=["POINTS", "RTData"], LookupTable=colours)
    quarters.CameraPosition = [25, 21, 40]
    compare("slices in quarters", [quarters])

if servermanager.vtkProcessModule.GetProcessModule().GetPartitionId() == 0:
    (folder / "frames.json").write_text(json.dumps(frames))
