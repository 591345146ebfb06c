"""The three ways in which a display is coloured: by a quantity, by named kinds, and by labels."""

from __future__ import annotations

from collections.abc import Mapping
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
# ParaView's time for a list of categories grows with the square of its length.
_FEWEST_CATEGORIES, _MOST_CATEGORIES = 256, 1000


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
    simple.ColorBy(display, array, separate=True)
    _set_categories(display.LookupTable, kinds)


def by_labels(display: Proxy, view: Proxy, name: str) -> None:
    """Colour the numbers from 0 so that neighbours differ, however many a later Apply brings."""
    if not (association := _association_of(display, name)):
        return
    simple.ColorBy(display, (association, name), separate=True)
    colors = display.LookupTable
    colors.NanColor = _GREY
    legend = simple.GetScalarBar(colors, view)
    legend.Title, legend.ComponentTitle, legend.DrawAnnotations, legend.Visibility = name, "", 0, 0
    _cover_labels(display, name)

    def on_new_data(updated: vtkSMProxy, event: str) -> None:
        if (display := wrapped(updated)).ColorArrayName.GetArrayName() == name:
            _cover_labels(display, name)

    display.SMProxy.AddObserver("UpdateDataEvent", on_new_data)


def has_labels(display: Proxy) -> bool:
    """Whether ``by_labels`` has coloured ``display``, so that its legend would say nothing."""
    return bool(display.LookupTable and len(display.LookupTable.Annotations) >= _FEWEST_CATEGORIES)


def _cover_labels(display: Proxy, name: str) -> None:
    source, colors = display.Input, display.LookupTable
    array = source.PointData[name] or source.CellData[name]
    count = max(int(array.GetRange()[1]) + 1 if array else 0, _FEWEST_CATEGORIES)
    if count > _MOST_CATEGORIES:
        _set_stripes(colors, count)
    elif count > len(colors.Annotations) // 2 or not colors.InterpretValuesAsCategories:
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
    colors.InterpretValuesAsCategories, colors.AutomaticRescaleRangeMode = 0, "Never"
    colors.NumberOfTableValues = _MOST_CATEGORIES
    colors.UseBelowRangeColor, colors.BelowRangeColor = 1, _GREY
    colors.RGBPoints = [number for label, color in stops for number in (label, *color)]


def _association_of(display: Proxy, name: str) -> str | None:
    if name in display.Input.PointData.keys():  # noqa: SIM118
        return "POINTS"
    return "CELLS" if name in display.Input.CellData.keys() else None  # noqa: SIM118
