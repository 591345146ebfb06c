"""What the modules here ask of ParaView's proxies."""

from __future__ import annotations

import inspect
from typing import Literal

from paraview import servermanager
from paraview.servermanager import Proxy, vtkPVDataInformation, vtkSMProperty, vtkSMProxy


def wrapped(proxy: vtkSMProxy) -> Proxy:
    """``proxy`` as ``paraview.simple`` has it."""
    return servermanager._getPyProxy(proxy)


def is_from_click(proxy: vtkSMProxy) -> bool:
    """In an observer: whether the GUI itself is at work on ``proxy``, and no script or state."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return frame is None and not proxy.GetSessionProxyManager().GetInLoadXMLState()


def input_information(consumer: vtkSMProxy) -> vtkPVDataInformation | None:
    """What is known of the data that a filter or a display is given; ``None`` if there is none."""
    given = consumer.GetProperty("Input")
    if not (given.GetNumberOfProxies() and given.GetProxy(0)):
        return None
    information = given.GetProxy(0).GetDataInformation(given.GetOutputPortForConnection(0))
    return information if information.GetNumberOfPoints() else None


def dimension_of(data: vtkPVDataInformation) -> Literal[2, 3] | None:
    """3 for solid cells, and 2 for others. A client cannot tell for a mesh that is not flat."""
    bounds, extent = data.GetBounds(), data.GetExtent()
    if data.DataSetTypeIsA("vtkPolyData") or any(bounds[n] == bounds[n + 1] for n in (0, 2, 4)):
        return 2
    if not data.IsDataStructured():
        return None
    return 2 if any(extent[n] == extent[n + 1] for n in (0, 2, 4)) else 3


def in_panel(values: vtkSMProperty) -> list[float]:
    """The numbers that the panel shows, which may not have been applied yet."""
    return [values.GetUncheckedElement(n) for n in range(values.GetNumberOfUncheckedElements())]


def put_in_panel(values: vtkSMProperty, numbers: list[float]) -> None:
    """Show ``numbers`` in the panel, for the next Apply."""
    for index, number in enumerate(numbers):
        values.SetUncheckedElement(index, number)
