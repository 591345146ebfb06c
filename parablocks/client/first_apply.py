"""What the first Apply of a filter shows."""

from __future__ import annotations

from paraview import simple
from paraview.servermanager import Proxy, vtkPVXMLElement, vtkSMProxy

from parablocks.client import charts, colors
from parablocks.client.looks import LOOKS
from parablocks.client.proxies import dimension_of, input_information, wrapped


def prepare(filter_: vtkSMProxy) -> None:
    """Keep Apply from opening a view for each table.

    In ``plugin.xml``, these hints would also make a script's ``Show`` fail if it had no view yet.
    """
    hints = filter_.GetHints()  # which all filters of this kind share
    if hints.FindNestedElementByName("View") is None:
        for port in range(len(LOOKS[filter_.GetXMLName()]), filter_.GetNumberOfOutputPorts()):
            _add_hint(hints, "View", port=str(port), type="None")
            is_chart = filter_.GetOutputPortName(port) == charts.DIAGRAM
            icon = "XYChartView" if is_chart else "SpreadSheetView"
            _add_hint(hints, "PipelineIcon", port=str(port), name=icon)


def has_data(display: vtkSMProxy) -> bool:
    """An output that is empty, or whose filter has failed, has no array to be coloured by."""
    return input_information(display) is not None


def dress(display: vtkSMProxy, view: vtkSMProxy) -> None:
    """Give a new display of one of our outputs its look."""
    output = wrapped(display).Input
    looks = LOOKS[output.GetXMLName()]
    if output.Port < len(looks):
        looks[output.Port](wrapped(display), wrapped(view))


def complete(proxy: vtkSMProxy, view_proxy: vtkSMProxy) -> None:
    """Add what the displays of a filter's own outputs cannot show, and hide what covers them."""
    filter_, view = wrapped(proxy), wrapped(view_proxy)
    if filter_.GetXMLName() == "BlockFeatures" and dimension_of(filter_.GetDataInformation()) != 2:
        _show_regions(filter_, view)
    if filter_.GetXMLName() == "BlockMorseSmale":
        charts.show_persistence(filter_, view)
    _uncover(filter_, view)
    simple.SetActiveView(view)
    simple.SetActiveSource(filter_)


def _show_regions(features: Proxy, view: Proxy) -> None:
    """Features within a solid can be seen only if the rest is taken away, which needs a filter."""
    association = "POINTS" if features.PointData["FeatureId"] else "CELLS"
    regions = simple.Threshold(features, registrationName="Regions")
    regions.Scalars = [association, "FeatureId"]
    regions.ThresholdMethod, regions.UpperThreshold = "Above Upper Threshold", 0
    colors.by_labels(simple.Show(regions, view), view, "FeatureId")


def _uncover(filter_: Proxy, view: Proxy) -> None:
    """ParaView hides an input's opaque surface. Its slice or volume would cover the result too."""
    given = view.SMProxy.FindRepresentation(filter_.Input.SMProxy, filter_.Input.Port)
    are_lines = filter_.GetXMLName() in ("BlockFeatureTracks", "BlockPathlines", "BlockStreamlines")
    if given and not are_lines and wrapped(given).Representation in ("Slice", "Volume"):
        simple.Hide(filter_.Input, view)


def _add_hint(hints: vtkPVXMLElement, tag: str, /, **attributes: str) -> None:
    hint = vtkPVXMLElement()
    hint.SetName(tag)
    for name, value in attributes.items():
        hint.AddAttribute(name, value)
    hints.AddNestedElement(hint)
