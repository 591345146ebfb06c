"""The persistence diagram and the persistence curve, in two charts beside a 3D view."""

from __future__ import annotations

from paraview import simple
from paraview.servermanager import Proxy

from parablocks.client.colors import BLUE

DIAGRAM, _CURVE = "Persistence Diagram", "Persistence Curve"
_SHARE_OF_3D_VIEW = 0.65
_NONE, _SOLID, _CIRCLE = "0", "1", "4"  # VTK's styles of lines and markers

# For a Programmable Filter on the table of pairs. After a partial merge, several ranks have some.
_COUNT_PAIRS = """\
import numpy
from vtkmodules.vtkCommonDataModel import vtkTable
from vtkmodules.vtkParallelCore import vtkMultiProcessController
from paraview.modules.vtkPVVTKExtensionsMisc import vtkPVMergeTables, vtkReductionFilter

gather = vtkReductionFilter()
gather.SetController(vtkMultiProcessController.GetGlobalController())
gather.SetPostGatherHelper(vtkPVMergeTables())
pairs = vtkTable()
pairs.ShallowCopy(inputs[0].VTKObject)
gather.SetInputData(pairs)
gather.Update()
column = gather.GetOutputDataObject(0).GetColumnByName("Persistence")
persistence = numpy.sort(numpy.array(column if column else [], float))
levels = numpy.unique(persistence[numpy.isfinite(persistence) & (persistence > 0)])
cancelled = [persistence.searchsorted(levels, side) for side in ("left", "right")]
left = len(persistence) - numpy.column_stack(cancelled).ravel()  # a step down at each level
output.RowData.append(levels.repeat(2)[left > 0], "Persistence")
output.RowData.append(left[left > 0], "Number of pairs")
"""


def show_persistence(morse_smale: Proxy, view: Proxy) -> None:
    """Plot the pairs of a BlockMorseSmale. A second one takes over the charts of the first."""
    beside, split, share = view, "SplitHorizontal", _SHARE_OF_3D_VIEW
    for title, plot, is_computed in (
        (DIAGRAM, _plot_diagram, morse_smale.ComputePersistenceDiagram),
        (_CURVE, _plot_curve, morse_smale.ComputePersistencePairs),
    ):
        if is_computed:
            chart = _empty_chart(title)
            _place(chart, beside, split, share)
            plot(morse_smale, chart)
            simple.Render(chart)
            beside, split, share = chart, "SplitVertical", 0.5


def _plot_diagram(morse_smale: Proxy, chart: Proxy) -> None:
    chart.BottomAxisTitle, chart.LeftAxisTitle = "Birth", "Death"
    dots = simple.Show(morse_smale[DIAGRAM], chart, AttributeType="Point Data")
    dots.UseIndexForXAxis, dots.XArrayName = 0, "Points_X"
    dots.SeriesVisibility = ["Points_X", "Points_Y"]  # the first is the diagonal
    dots.SeriesColor = ["Points_X", "0.6", "0.6", "0.6", "Points_Y", *map(str, BLUE)]
    dots.SeriesLineStyle = ["Points_X", _SOLID, "Points_Y", _NONE]
    dots.SeriesMarkerStyle = ["Points_X", _NONE, "Points_Y", _CIRCLE]
    dots.SeriesMarkerSize = ["Points_Y", "6"]


def _plot_curve(morse_smale: Proxy, chart: Proxy) -> None:
    chart.BottomAxisTitle, chart.LeftAxisTitle = "Persistence", "Number of pairs"
    counts = simple.ProgrammableFilter(morse_smale["Pairs"], registrationName=_CURVE)
    counts.Script = _COUNT_PAIRS
    line = simple.Show(counts, chart, AttributeType="Row Data")
    line.UseIndexForXAxis, line.XArrayName = 0, "Persistence"
    line.SeriesVisibility = ["Number of pairs"]
    line.SeriesColor = ["Number of pairs", *map(str, BLUE)]
    chart.BottomAxisLogScale = chart.LeftAxisLogScale = 1


def _empty_chart(title: str) -> Proxy:
    chart = simple.FindView(title) or simple.CreateView("XYChartView", registrationName=title)
    chart.ChartTitle, chart.ChartTitleFontSize, chart.ShowLegend = title, 14, 0
    chart.BottomAxisTitleFontSize = chart.LeftAxisTitleFontSize = 12
    simple.HideAll(chart)
    return chart


def _place(chart: Proxy, beside: Proxy, split: str, share: float) -> None:
    """A new ``chart`` gets the frame of ``beside``, but for the ``share`` which that keeps."""
    if simple.GetLayout(chart) is None and (layout := simple.GetLayout(beside)):
        first = getattr(layout, split)(layout.GetViewLocation(beside), share)
        layout.AssignView(first + 1, chart)
