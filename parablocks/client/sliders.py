"""Gives the sliders of thresholds their ends."""

from __future__ import annotations

import math

from paraview.servermanager import (
    vtkSMDoubleRangeDomain,
    vtkSMDoubleVectorProperty,
    vtkSMProperty,
    vtkSMProxy,
)

from parablocks.client.proxies import in_panel, input_information

# In lengths of a slider, which has up to 1000 steps. A step's number must fit into 32 bits.
_FARTHEST = 1e6


def attach(filter_: vtkSMProxy) -> None:
    """Look after the sliders of ``filter_``, if it has any. Its panel must not exist yet."""
    if filter_.GetProperty("PersistenceRange") is not None:
        _follow_persistence_range(filter_)
    for name in ("LowerThreshold", "UpperThreshold", "PersistenceThreshold"):
        threshold = filter_.GetProperty(name)
        if threshold is not None and threshold.GetDomain("range") is not None:
            _stretch_to_far_values(threshold)


def _stretch_to_far_values(threshold: vtkSMDoubleVectorProperty) -> None:
    """Debian's ParaView 6.1 aborts on a slider whose value is far beyond its ends, such as 1e299.

    A slider takes its ends from the first domain in the order of their names, so ours is called
    "ends". The domain "range" still gives the defaults. A slider learns of a new value at once,
    but of new ends only later. So it must stay ready for each value that Undo can bring back.
    """
    domain, ends = vtkSMDoubleRangeDomain(), vtkSMDoubleVectorProperty()
    threshold.AddDomain("ends", domain)
    applied: set[float] = set()

    def update(changed: vtkSMDoubleVectorProperty, event: str = "") -> None:
        applied.add(changed.GetElement(0))
        usual = changed.GetDomain("range")
        values = [min(applied), max(applied), *in_panel(changed)]
        ends.SetElements2(*_stretched(usual.GetMinimum(0), usual.GetMaximum(0), values))
        domain.Update(ends)

    for event in ("DomainModifiedEvent", "ModifiedEvent", "UncheckedPropertyModifiedEvent"):
        threshold.AddObserver(event, update)
    update(threshold)


def _stretched(low: float, high: float, values: list[float]) -> tuple[float, float]:
    """The range from ``low`` to ``high``, with those of ``values`` that are too far from it."""
    if not all(map(math.isfinite, [low, high, *values])):
        return 0, 0  # only a slider without a length can bear infinity
    far = [value for value in values if abs(value - low) > _FARTHEST * abs(high - low)]
    return min([low, *far]), max([high, *far])


def _follow_persistence_range(filter_: vtkSMProxy) -> None:
    """Let the slider run over the array's range, if the threshold is absolute."""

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
