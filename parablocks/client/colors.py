"""The ways in which a display is coloured: by a quantity, by named kinds, and by labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import cycle, islice

import numpy as np
from paraview import simple
from paraview.servermanager import Proxy, vtkSMProxy

from parablocks.client.proxies import wrapped

Color = tuple[float, float, float]

BLUE, CYAN, YELLOW, RED = (0.2, 0.45, 1.0), (0.45, 0.9, 0.9), (1.0, 0.85, 0.3), (0.95, 0.2, 0.2)
GREEN, WHITE = (0.35, 0.8, 0.35), (0.95, 0.95, 0.95)

_GREY = (0.6, 0.6, 0.6)
_PALETTE = (
    *(BLUE, (1.0, 0.55, 0.1), GREEN, RED, (0.65, 0.4, 0.9), YELLOW, CYAN),
    *((1.0, 0.55, 0.8), (0.6, 0.4, 0.25), (0.75, 0.9, 0.4), (0.1, 0.6, 0.55)),
)
_FEWEST_CATEGORIES = 256
_MOST_CATEGORIES = 1000  # VTK goes through the whole list for each one that it adds


def by_quantity(display: Proxy, name: str) -> None:
    """Colour by an array, with the map that all displays of that array share."""
    if association := _association_of(display, name):
        simple.ColorBy(display, (association, name))
        display.RescaleTransferFunctionToDataRange(True, False)
        if display.LookupTable.GetProperty("NanColor").IsValueDefault():
            display.LookupTable.NanColor = _GREY  # ParaView's yellow would outshine the values


def by_kinds(
    display: Proxy, array: tuple[str, str], kinds: Mapping[int, tuple[str, Color]]
) -> None:
    """Give each of the few values of ``array`` a name in the legend, and a colour."""
    _set_categories(_own_map(display, array), kinds)


def by_steps(display: Proxy, view: Proxy, name: str, kinds: Sequence[tuple[str, Color]]) -> None:
    """As ``by_kinds`` for the points' values from 0, but with steps in a continuous map.

    Spheres need that: where several ranks draw, ParaView loses those that categories colour.
    """
    colors = _own_map(display, ("POINTS", name))
    stops = [(n + side, *color) for n, (_, color) in enumerate(kinds) for side in (-0.499, 0.499)]
    colors.RGBPoints = [number for stop in stops for number in stop]
    colors.NumberOfTableValues = len(kinds)
    colors.Annotations = [text for n, (kind, _) in enumerate(kinds) for text in (str(n), kind)]
    legend = simple.GetScalarBar(colors, view)
    legend.Title, legend.ComponentTitle = name, ""
    legend.DrawTickMarks = legend.DrawTickLabels = legend.AddRangeLabels = 0


def by_labels(display: Proxy, view: Proxy, name: str) -> None:
    """Colour the numbers from 0 so that neighbours differ, however many a later Apply brings."""
    if not (association := _association_of(display, name)):
        return
    colors = _own_map(display, (association, name))
    colors.NanColor = _GREY
    legend = simple.GetScalarBar(colors, view)
    legend.Title, legend.ComponentTitle, legend.DrawAnnotations, legend.Visibility = name, "", 0, 0
    map_id, covered = colors.GetGlobalID(), _count_of_labels(display, name)
    _set_labels(colors, covered)

    def on_new_data(updated: vtkSMProxy, event: str) -> None:
        """The user's changes to the map stay for as long as it fits the labels."""
        nonlocal covered
        present, count = wrapped(updated).LookupTable, _count_of_labels(wrapped(updated), name)
        fits = count == covered or count < covered <= _MOST_CATEGORIES
        if present and present.GetGlobalID() == map_id and not fits:
            _set_labels(present, covered := count)

    display.SMProxy.AddObserver("UpdateDataEvent", on_new_data)


def hide_legend_of_labels(display: Proxy, view: Proxy) -> None:
    """ParaView shows the legend of each new display. That of ``by_labels`` would say nothing."""
    if display.LookupTable and display.IsScalarBarVisible(view):
        legend = simple.GetScalarBar(display.LookupTable, view)
        legend.Visibility = legend.DrawAnnotations


def _own_map(display: Proxy, array: tuple[str, str]) -> Proxy:
    """A colour map that no other display has, so that none changes with it."""
    simple.ColorBy(display, array, separate=True)
    display.LookupTable.AutomaticRescaleRangeMode = "Never"
    return display.LookupTable


def _count_of_labels(display: Proxy, name: str) -> int:
    """Never very few, so that a saved state has colours to spare."""
    array = display.Input.PointData[name] or display.Input.CellData[name]
    return max(int(array.GetRange()[1]) + 1 if array else 0, _FEWEST_CATEGORIES)


def _set_labels(colors: Proxy, count: int) -> None:
    if count > _MOST_CATEGORIES:
        _set_stripes(colors, count)
    else:
        in_turn = enumerate(islice(cycle(_PALETTE), count))
        _set_categories(colors, {label: (str(label), color) for label, color in in_turn})


def _set_categories(colors: Proxy, kinds: Mapping[int, tuple[str, Color]]) -> None:
    colors.AnnotationsInitialized = 1  # or the GUI would look for categories, and open a dialog
    colors.Annotations = [text for value, (name, _) in kinds.items() for text in (str(value), name)]
    colors.IndexedColors = [channel for _, color in kinds.values() for channel in color]
    colors.IndexedOpacities = [1.0] * len(kinds)
    colors.InterpretValuesAsCategories = 1


def _set_stripes(colors: Proxy, count: int) -> None:
    """For too many categories: a continuous map that runs through the palette over and over."""
    stops = zip(np.linspace(0, count - 1, _MOST_CATEGORIES), cycle(_PALETTE))
    colors.InterpretValuesAsCategories = 0
    colors.NumberOfTableValues = _MOST_CATEGORIES
    colors.UseBelowRangeColor, colors.BelowRangeColor = 1, _GREY
    colors.RGBPoints = [number for label, color in stops for number in (label, *color)]


def _association_of(display: Proxy, name: str) -> str | None:
    if name in display.Input.PointData.keys():  # noqa: SIM118
        return "POINTS"
    return "CELLS" if name in display.Input.CellData.keys() else None  # noqa: SIM118
