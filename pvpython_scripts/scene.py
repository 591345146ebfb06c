"""The demo's view, for a script that runs on every rank."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from paraview import simple

from parablocks.bridge.pipeline import host
from parablocks.comm import ParablocksError
from parablocks.datamodel.fields import SelectedArray
from parablocks.render import use_radix_k
from parablocks.scripts import choices

_SIZE, _BACKGROUND = [1400, 840], [0.07, 0.08, 0.11]


class Scene:
    """A view of the outline of ``data``, across its longest side; face on if it is flat."""

    def __init__(self, data: Any) -> None:
        view = self.view = simple.CreateRenderView(ViewSize=_SIZE, OrientationAxesVisibility=0)
        view.UseColorPaletteForBackground, view.Background = 0, _BACKGROUND
        self.compositing = use_radix_k(view)
        outline = simple.Show(data, view, Representation="Outline")
        outline.ColorArrayName, outline.AmbientColor = ["POINTS", ""], [0.4, 0.42, 0.48]
        self._displays: list[Any] = []

        low, high = choices.bounds(host.communicator(), piece(data))
        size, axes = high - low, np.eye(3)
        if size.min() == 0:
            up, towards = axes[np.argsort(size, kind="stable")[[1, 0]]]
        else:
            up, towards = axes[2], (-0.45, -1, 0.45) if size[0] >= size[1] else (1, -0.45, 0.45)
        view.CameraFocalPoint, view.CameraViewUp = list((low + high) / 2), list(up)
        view.CameraPosition = list((low + high) / 2 + np.multiply(towards, size.max()))
        simple.Render(view)
        view.ResetCamera(True)

    def add(
        self, source: Any, array: SelectedArray, preset: str, darkest: float = 0, **looks: Any
    ) -> Any:
        """Show ``source`` in colours of its own, without the preset's darkest part."""
        display = simple.Show(source, self.view, **looks)
        colours = simple.GetColorTransferFunction(f"colours {len(self._displays)}")
        colours.AutomaticRescaleRangeMode = "Never"
        colours.ApplyPreset(preset, True)
        stops = np.reshape(colours.RGBPoints, (-1, 4))
        colours.RGBPoints = stops[int(darkest * len(stops)) :].ravel().tolist()
        # In symmetric mode, ParaView on each rank knows only the range of that rank's piece.
        colours.RescaleTransferFunction(*choices.span(host.communicator(), piece(source), array))
        display.ColorArrayName, display.LookupTable = selection(array), colours
        bar = simple.GetScalarBar(colours, self.view)
        bar.Title, bar.ComponentTitle, bar.RangeLabelFormat = array.name, "", "%.3g"
        self._displays.append(display)
        return display

    def save(self, picture: Path, *shown: Any) -> None:
        """A picture of these displays alone."""
        for display in self._displays:
            display.Visibility = display in shown
            display.SetScalarBarVisibility(self.view, display in shown)
        if not simple.SaveScreenshot(str(picture), self.view, ImageResolution=_SIZE):
            raise ParablocksError(f"{picture} could not be written.")
        say(f"Saved {picture}")


def box_view(bounds: Sequence[float]) -> Any:
    """A view with a fixed camera on an outline, for data that is not there yet or that changes."""
    view = simple.CreateRenderView(ViewSize=[900, 540], OrientationAxesVisibility=0)
    view.UseColorPaletteForBackground, view.Background = 0, _BACKGROUND
    simple.Show(simple.OutlineSource(Bounds=bounds), view, DiffuseColor=[0.4, 0.42, 0.48])
    low, high = np.reshape(bounds, (3, 2)).T
    view.CameraFocalPoint, view.CameraViewUp = list((low + high) / 2), [0, 0, 1]
    away = np.multiply((-0.55, -1.25, 0.75), np.linalg.norm(high - low))
    view.CameraPosition = list((low + high) / 2 + away)
    return view


def piece(source: Any) -> Any:
    """This rank's part of a source's output, or of an output port's."""
    source.UpdatePipeline()
    return source.GetClientSideObject().GetOutputDataObject(source.Port)


def selection(array: SelectedArray) -> list[str]:
    return ["CELLS" if array.on_cells else "POINTS", array.name]


def say(text: str) -> None:
    if (comm := host.communicator()) is None or comm.rank == 0:
        print(text, flush=True)
