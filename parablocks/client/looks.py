"""How each output of each filter looks when the GUI first shows it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from paraview.servermanager import Proxy

from parablocks.client import colors
from parablocks.client.colors import BLUE, CYAN, GREEN, RED, WHITE, YELLOW
from parablocks.client.proxies import dimension_of, input_information

Look = Callable[[Proxy, Proxy], None]  # it is given a display and its view

_MINIMUM, _MAXIMUM = ("minimum", BLUE), ("maximum", RED)
_DESCENDING, _ASCENDING = ("descending", BLUE), ("ascending", RED)

# By the dimension of the data, where that is known.
_CRITICAL_POINTS = {
    2: (_MINIMUM, ("saddle", WHITE), _MAXIMUM),
    3: (_MINIMUM, ("1-saddle", CYAN), ("2-saddle", YELLOW), _MAXIMUM),
    None: (_MINIMUM, ("1-saddle", CYAN), ("2-saddle (2D: maximum)", YELLOW), _MAXIMUM),
}
_SEPARATRICES = {
    2: (_DESCENDING, _ASCENDING),
    3: (_DESCENDING, ("connector", GREEN), _ASCENDING),
    None: (_DESCENDING, ("connector (2D: ascending)", GREEN), _ASCENDING),
}
_TREE_NODES = _MINIMUM, ("join", CYAN), ("split", YELLOW), _MAXIMUM, ("degenerate", WHITE)


def _chosen_array(display: Proxy, view: Proxy) -> None:
    """A threshold's cells, or its mask."""
    if display.Input.OutputMode == "Mask":
        _field("ThresholdMask", display, view)
    else:
        colors.by_quantity(display, display.Input.Scalars.GetArrayName())


def _streamlines(display: Proxy, view: Proxy) -> None:
    _as_lines(display, 2)
    display.Input.UpdatePropertyInformation()
    automatic = display.Input.GetPropertyValue("LastArray")
    colors.by_quantity(display, automatic or display.Input.Vectors.GetArrayName())


def _pathlines(display: Proxy, view: Proxy) -> None:
    _as_lines(display, 2)
    are_paths = display.Input.OutputMode == "Pathlines"
    colors.by_quantity(display, "IntegrationTime" if are_paths else "ReleaseTime")


def _field(name: str, display: Proxy, view: Proxy) -> None:
    _cut_open(display)
    colors.by_quantity(display, name)


def _voronoi_cells(display: Proxy, view: Proxy) -> None:
    display.SetRepresentationType("Surface With Edges")
    colors.by_quantity(display, "Volume")


def _time_of_ranks(display: Proxy, view: Proxy) -> None:
    display.SetRepresentationType("Surface")
    colors.by_quantity(display, "BusyTime")


def _clusters(display: Proxy, view: Proxy) -> None:
    _cut_open(display)
    colors.by_labels(display, view, "ClusterId")


def _segments(name: str, display: Proxy, view: Proxy) -> None:
    """The segments of a solid would hide all that lies within, so it is only outlined."""
    display.SetRepresentationType("Surface" if _dimension(display) == 2 else "Outline")
    colors.by_labels(display, view, name)


def _segments_behind(name: str, display: Proxy, view: Proxy) -> None:
    """Faint, so that the points and lines that lie in them stand out."""
    _segments(name, display, view)
    if display.Representation == "Surface":
        display.Opacity = 0.35


def _lines_by_label(name: str, display: Proxy, view: Proxy) -> None:
    _as_lines(display, 3)
    colors.by_labels(display, view, name)


def _critical_points(display: Proxy, view: Proxy) -> None:
    _as_spheres(display)
    colors.by_steps(display, view, "CellDimension", _CRITICAL_POINTS[_dimension(display)])


def _separatrices(display: Proxy, view: Proxy) -> None:
    _as_lines(display, 2)
    kinds = dict(enumerate(_SEPARATRICES[_dimension(display)]))
    colors.by_kinds(display, ("CELLS", "SeparatrixType"), kinds)


def _walls(display: Proxy, view: Proxy) -> None:
    display.Opacity = 0.3
    colors.by_kinds(display, ("CELLS", "SeparatrixType"), {1: _ASCENDING, 2: _DESCENDING})


def _tree_nodes(display: Proxy, view: Proxy) -> None:
    _as_spheres(display)
    colors.by_steps(display, view, "CriticalType", _TREE_NODES)


def _cut_open(display: Proxy) -> None:
    """An image in 3D shows a slice through its middle. Other data shows its surface."""
    data = display.Input.GetDataInformation()
    is_image = data.DataSetTypeIsA("vtkImageData") and not data.IsCompositeDataSet()
    display.SetRepresentationType("Slice" if is_image and dimension_of(data) == 3 else "Surface")


def _as_spheres(display: Proxy) -> None:
    display.RenderPointsAsSpheres, display.PointSize, display.Ambient = 1, 14, 0.15


def _as_lines(display: Proxy, width: float) -> None:
    """Lit as usual, a line that runs toward the eye would be dark."""
    display.LineWidth, display.Ambient, display.Diffuse = width, 0.6, 0.4


def _dimension(display: Proxy) -> int | None:
    """That of the data from which the filter has made what ``display`` shows."""
    data = input_information(display.Input.SMProxy)
    return dimension_of(data) if data else None


# For each filter, the looks of its first outputs. The first Apply shows none of the later ones.
LOOKS: dict[str, tuple[Look, ...]] = {
    "BlockEntropy": (partial(_field, "Entropy"),),
    "BlockFeatures": (partial(_segments, "FeatureId"),),
    "BlockFeatureTracks": (partial(_lines_by_label, "TrackId"),),
    "BlockFTLE": (partial(_field, "FTLE"),),
    "BlockKMeans": (_clusters,),
    "BlockLagrangian": (partial(_field, "FlowMap"),),
    "BlockMergeTree": (
        _tree_nodes,
        partial(_lines_by_label, "SegmentationId"),
        partial(_segments_behind, "SegmentationId"),
    ),
    "BlockMorseSmale": (
        _critical_points,
        _separatrices,
        _walls,
        partial(_segments_behind, "MorseSmaleManifold"),
    ),
    "BlockPathlines": (_pathlines,),
    "BlockPerformance": (_time_of_ranks,),
    "BlockStreamlines": (_streamlines,),
    "BlockThreshold": (_chosen_array,),
    "BlockVoronoi": (_voronoi_cells,),
}
