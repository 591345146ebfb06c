"""Files and views through ParaView, for the demo and other scripts that run on every rank."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from paraview import simple
from paraview.servermanager import Proxy
from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks.base.types import Communicator
from parablocks.bridge.pipeline import failures
from parablocks.comm import InputError, ParablocksError
from parablocks.datamodel.fields import SelectedArray
from parablocks.render import preset_name, use_radix_k
from parablocks.scripts import choices
from parablocks.scripts.choices import DataWithArray, DemoResults, say

_SIZE, _BACKGROUND = [1400, 840], [0.07, 0.08, 0.11]

# For these ParaView takes the first of several readers, which seldom fits the file.
_AMBIGUOUS = (".nc", ".nc4", ".cdf", ".h5", ".hdf5")


def read(file: str) -> vtkDataObject:
    """This rank's piece of any file that ParaView reads."""
    if Path(file).suffix.lower() in _AMBIGUOUS:
        data = piece(reader := simple.BlockVolumeReader(FileName=file))
        failures.require_success(reader.GetClientSideObject())
        return data
    try:
        return piece(simple.OpenDataFile(file))
    except RuntimeError:
        raise InputError(f"ParaView cannot read {file}.") from None


def draw(comm: Communicator | None, results: DemoResults, folder: Path) -> None:
    """Save the demo's pictures. Collective."""
    scene = Scene(comm, results.data)
    surface = scene.add(results.highest_cells, "Inferno", 0.35)
    scene.save(folder / "threshold.png", surface)
    lines = scene.add(results.streamlines, "Viridis", 0.2, LineWidth=1.6)
    scene.save(folder / "streamlines.png", lines)
    # With its near wall cut away, the surface does not hide the lines within.
    surface.BackfaceRepresentation = "Cull Frontface"
    scene.save(folder / "both.png", surface, lines)
    scene.save(folder / "entropy.png", scene.add(results.high_entropy, "Plasma", 0.1))

    found = results.morse_smale
    kinds = DataWithArray(found.critical_points, SelectedArray(False, "CellDimension", 1))
    heights = DataWithArray(found.separatrices, SelectedArray(True, "Persistence", 1))
    points = scene.add(kinds, "Cool to Warm", PointSize=13, RenderPointsAsSpheres=1)
    ridges = scene.add(heights, "Viridis", 0.3, LineWidth=2)
    scene.save(folder / "complex.png", points, ridges)
    try:
        from parablocks.scripts.plots import save_persistence_diagram
    except ImportError:
        say(comm, "The persistence diagram is left out: ParaView's Python has no Matplotlib.")
    else:
        save_persistence_diagram(comm, found, folder)
    if frames := scene.compositing.frames:
        seconds = frames[-1].seconds
        say(comm, f"Radix-k composited {len(frames)} frames, the last in {seconds:.4f} s.")


class Scene:
    """A view of the outline of ``data``, across its longest side; face on if it is thin."""

    def __init__(self, comm: Communicator | None, data: vtkDataObject) -> None:
        self._comm, self._stretch = comm, choices.stretch(comm, data)
        low, high = np.sort(choices.bounds(comm, data) * self._stretch, axis=0)
        view = self.view = _view_of_box(np.transpose([low, high]).ravel().tolist(), _SIZE)
        self.compositing = use_radix_k(view)
        self._displays: list[Proxy] = []

        size, axes = high - low, np.eye(3)
        if size.min() <= 0.1 * np.median(size):
            up, towards = axes[np.argsort(size, kind="stable")[[1, 0]]]
        else:
            up, towards = axes[2], (-0.45, -1, 0.45) if size[0] >= size[1] else (1, -0.45, 0.45)
        view.CameraFocalPoint, view.CameraViewUp = list((low + high) / 2), list(up)
        view.CameraPosition = list((low + high) / 2 + np.multiply(towards, size.max()))
        simple.Render(view)
        view.ResetCamera(True)

    def add(self, field: DataWithArray, preset: str, darkest: float = 0, **looks: object) -> Proxy:
        """Show ``field`` in colours of its own, without the preset's darkest part."""
        source, array = simple.TrivialProducer(), field.array
        source.GetClientSideObject().SetOutput(field.data)
        display = simple.Show(source, self.view, Scale=self._stretch.tolist(), **looks)
        colours = simple.GetColorTransferFunction(f"colours {len(self._displays)}")
        colours.AutomaticRescaleRangeMode = "Never"
        colours.ApplyPreset(preset_name(preset), True)
        stops = np.reshape(colours.RGBPoints, (-1, 4))
        colours.RGBPoints = stops[int(darkest * len(stops)) :].ravel().tolist()
        # In symmetric mode, ParaView on each rank knows only the range of that rank's piece.
        colours.RescaleTransferFunction(*choices.span(self._comm, field))
        display.ColorArrayName = ["CELLS" if array.on_cells else "POINTS", array.name]
        display.LookupTable = colours
        bar = simple.GetScalarBar(colours, self.view)
        bar.Title, bar.ComponentTitle = array.name, ""
        bar.RangeLabelFormat = bar.LabelFormat  # ParaView 5 and 6 spell formats differently
        self._displays.append(display)
        return display

    def save(self, picture: Path, *shown: Proxy) -> None:
        """A picture of these displays alone."""
        for display in self._displays:
            display.Visibility = display in shown
            display.SetScalarBarVisibility(self.view, display in shown)
        if not simple.SaveScreenshot(str(picture), self.view, ImageResolution=_SIZE):
            raise ParablocksError(f"{picture} could not be written.")
        say(self._comm, f"Saved {picture}")


def box_view(bounds: Sequence[float]) -> Proxy:
    """A view with a fixed camera on an outline, for data that is not there yet or that changes."""
    view = _view_of_box(bounds, [900, 540])
    low, high = np.reshape(bounds, (3, 2)).T
    view.CameraFocalPoint, view.CameraViewUp = list((low + high) / 2), [0, 0, 1]
    away = np.multiply((-0.55, -1.25, 0.75), np.linalg.norm(high - low))
    view.CameraPosition = list((low + high) / 2 + away)
    return view


def piece(source: Proxy) -> vtkDataObject:
    """This rank's part of a source's output, or of an output port's."""
    source.UpdatePipeline()
    return source.GetClientSideObject().GetOutputDataObject(source.Port)


def _view_of_box(bounds: Sequence[float], size: list[int]) -> Proxy:
    view = simple.CreateRenderView(ViewSize=size, OrientationAxesVisibility=0)
    view.UseColorPaletteForBackground, view.Background = 0, _BACKGROUND
    simple.Show(simple.OutlineSource(Bounds=bounds), view, DiffuseColor=[0.4, 0.42, 0.48])
    return view
