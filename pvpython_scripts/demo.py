"""Traces and thresholds a file, or a jet in cross-flow, and saves pictures.

parablocks pvbatch -n 4 --symmetric demo.py FOLDER [FILE]
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy as np
from paraview import simple

from parablocks.comm import InputError, ParablocksError
from parablocks.filters import host
from parablocks.filters.array_choice import Chosen
from parablocks.scripts import choices

SIZE = [1400, 840]


def main(folder: str, file: str | None = None) -> None:
    comm = host.communicator()
    source = _opened(file) if file else simple.JetInCrossFlow()
    found = choices.survey(comm, _piece(source))
    scalars = found.scalars or found.vectors
    assert scalars

    cells = simple.BlockThreshold(source, Scalars=_selection(scalars))
    cells.SelectedComponent = scalars.components  # the magnitude
    cells.ThresholdMethod = "Above Upper Threshold"
    cells.UpperThreshold = level = choices.high_value(comm, _piece(source), scalars)
    cells.AllScalars = 0
    _say(f"BlockThreshold keeps {_count(cells):,} cells with '{scalars.name}' from {level:g}.")

    flow, vectors = _flow(source, found)
    seeds, slow = choices.seeds(comm, _piece(flow), vectors)
    lines = simple.BlockStreamlines(flow, Vectors=_selection(vectors), TerminalSpeed=slow)
    lines.SeedSource = simple.PolyPointSource(Points=seeds.ravel().tolist())
    _say(f"BlockStreamlines traces {_count(lines):,} lines along '{vectors.name}'.")

    view = _view(source)
    surface = _coloured(cells, view, scalars, "Inferno (matplotlib)", 0.35)
    strands = _coloured(lines, view, vectors._replace(on_cells=False), "Viridis (matplotlib)", 0.2)
    strands.LineWidth = 1.6
    for name, shown in (
        ("threshold", [surface]),
        ("streamlines", [strands]),
        ("both", [surface, strands]),
    ):
        for display in (surface, strands):
            display.Visibility = display in shown
            display.SetScalarBarVisibility(view, display in shown)
        # With its near wall cut away, the surface does not hide the lines within.
        surface.BackfaceRepresentation = "Cull Frontface" if name == "both" else "Follow Frontface"
        picture = Path(folder, f"{name}.png")
        if not simple.SaveScreenshot(str(picture), view, ImageResolution=SIZE):
            sys.exit(f"{picture} could not be written.")
        _say(f"Saved {picture}")


def _opened(file: str) -> Any:
    try:
        return simple.OpenDataFile(file)
    except RuntimeError:
        raise InputError(f"ParaView cannot read {file}.") from None


def _flow(source: Any, found: choices.Survey) -> tuple[Any, Chosen]:
    """A grid with vectors, made from what there is."""
    if found.vectors:
        vectors = found.vectors
    elif found.parts:
        vectors = Chosen(found.parts[0].on_cells, "Vector", 3)
        source = simple.MergeVectorComponents(source, OutputVectorName=vectors.name)
        source.AttributeType = "Cell Data" if vectors.on_cells else "Point Data"
        source.XArray, source.YArray, source.ZArray = (part.name for part in found.parts)
    else:
        assert found.scalars
        vectors = Chosen(found.scalars.on_cells, "Gradient", 3)
        source = simple.Gradient(source, ScalarArray=_selection(found.scalars))
    if not choices.is_grid(host.communicator(), _piece(source)):
        _say("The data is not on an axis-aligned grid, so it is resampled for tracing.")
        return simple.ResampleToImage(source), vectors._replace(on_cells=False)
    return source, vectors


def _view(source: Any) -> Any:
    """A view of the data's outline, across its longest side; face on if it is flat."""
    view = simple.CreateRenderView(ViewSize=SIZE, OrientationAxesVisibility=0)
    view.UseColorPaletteForBackground, view.Background = 0, [0.07, 0.08, 0.11]
    outline = simple.Show(source, view, Representation="Outline")
    outline.ColorArrayName, outline.AmbientColor = ["POINTS", ""], [0.4, 0.42, 0.48]

    low, high = choices.bounds(host.communicator(), _piece(source))
    size, axes = high - low, np.eye(3)
    if size.min() == 0:
        up, towards = axes[np.argsort(size, kind="stable")[[1, 0]]]
    else:
        up, towards = axes[2], (-0.45, -1, 0.45) if size[0] >= size[1] else (1, -0.45, 0.45)
    view.CameraFocalPoint, view.CameraViewUp = list((low + high) / 2), list(up)
    view.CameraPosition = list((low + high) / 2 + np.multiply(towards, size.max()))
    simple.Render(view)
    view.ResetCamera(True)
    return view


def _coloured(source: Any, view: Any, array: Chosen, preset: str, darkest: float) -> Any:
    """Show ``source`` in colours of its own, without the preset's darkest part."""
    display = simple.Show(source, view)
    colours = simple.GetColorTransferFunction(preset, AutomaticRescaleRangeMode="Never")
    colours.ApplyPreset(preset, True)
    stops = np.reshape(colours.RGBPoints, (-1, 4))
    colours.RGBPoints = stops[int(darkest * len(stops)) :].ravel().tolist()
    # In symmetric mode, ParaView on each rank knows only the range of that rank's piece.
    colours.RescaleTransferFunction(*choices.span(host.communicator(), _piece(source), array))
    display.ColorArrayName, display.LookupTable = _selection(array), colours
    bar = simple.GetScalarBar(colours, view)
    bar.Title, bar.ComponentTitle, bar.RangeLabelFormat = array.name, "", "%.3g"
    return display


def _piece(source: Any) -> Any:
    """This rank's part of the output."""
    source.UpdatePipeline()
    return source.GetClientSideObject().GetOutputDataObject(0)


def _count(source: Any) -> int:
    cells, comm = _piece(source).GetNumberOfCells(), host.communicator()
    source.UpdatePropertyInformation()
    if source.GetPropertyValue("LastError"):
        sys.exit(1)
    return int(comm.allreduce(cells) if comm else cells)


def _selection(array: Chosen) -> list[str]:
    return ["CELLS" if array.on_cells else "POINTS", array.name]


def _say(text: str) -> None:
    if (comm := host.communicator()) is None or comm.rank == 0:
        print(text, flush=True)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except ParablocksError as error:
        _say(str(error))
        sys.exit(1)
