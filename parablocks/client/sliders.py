"""Lets the slider of a persistence threshold run over the array's range, if it is absolute."""

from __future__ import annotations

import math

from paraview.servermanager import vtkSMProperty, vtkSMProxy

from parablocks.client.proxies import in_panel, input_information


def attach(filter_: vtkSMProxy) -> None:
    """Look after the slider of ``filter_``, if it has one."""
    if filter_.GetProperty("PersistenceRange") is None:
        return

    def on_change(changed: vtkSMProperty, event: str) -> None:
        _fit_slider(changed.GetParent())

    for name in ("ThresholdIsAbsolute", "Scalars"):
        filter_.GetProperty(name).AddObserver("UncheckedPropertyModifiedEvent", on_change)
    filter_.AddObserver("UpdateDataEvent", lambda updated, event: _fit_slider(updated))
    _fit_slider(filter_)


def _fit_slider(filter_: vtkSMProxy) -> None:
    is_absolute = any(in_panel(filter_.GetProperty("ThresholdIsAbsolute")))
    span = _span_of_scalars(filter_) if is_absolute else 1
    filter_.GetProperty("PersistenceRange").SetElements2(0, span if 0 < span < math.inf else 1)


def _span_of_scalars(filter_: vtkSMProxy) -> float:
    association, name = map(filter_.GetProperty("Scalars").GetUncheckedElement, (3, 4))
    data = input_information(filter_)
    array = data.GetArrayInformation(name, int(association)) if data and name else None
    low, high = array.GetComponentFiniteRange(0) if array else (0, 0)
    return float(high - low)
