"""Keeps the seeds' line, box and sphere on the data, and the box in step with its two corners.

The corners stay 0, which means all of the data, until the user moves the box.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from paraview.servermanager import vtkSMProperty, vtkSMProxy

from parablocks.base.types import Floats
from parablocks.client.proxies import in_panel, input_information, put_in_panel

_PANEL_CHANGED = "UncheckedPropertyModifiedEvent"
_USUAL_RADIUS = 0.1  # of the data's longest side, as in the filters


def attach(filter_: vtkSMProxy) -> None:
    """Look after the widgets of ``filter_``, if it has any."""
    if filter_.GetProperty("HasBoxWidget") is None:
        return
    filter_.GetProperty("HasBoxWidget").SetElement(0, 1)
    observers = _SeedObservers()
    for name in ("Point1", "Point2", "Input"):
        observers.add(filter_.GetProperty(name), _PANEL_CHANGED, _show_box)
    for name in ("BoxPosition", "BoxLength", "BoxIsRelative", "BoxReference"):
        observers.add(filter_.GetProperty(name), _PANEL_CHANGED, _take_box)
    observers.add(filter_.GetProperty("SeedType"), _PANEL_CHANGED, _place_on_data)
    observers.add(filter_, "UpdateDataEvent", _show_box)
    observers.run(_show_box, filter_)


class _SeedObservers:
    """The observers of one filter. None is set off by the changes that another makes."""

    def __init__(self) -> None:
        self._is_running = False

    def add(
        self, subject: vtkSMProperty | vtkSMProxy, event: str, step: Callable[[vtkSMProxy], None]
    ) -> None:
        def observe(caller: vtkSMProperty | vtkSMProxy, event: str) -> None:
            # An observer that held the filter would keep it, and its output, for ever.
            self.run(step, caller.GetParent() if caller.IsA("vtkSMProperty") else caller)

        subject.AddObserver(event, observe)

    def run(self, step: Callable[[vtkSMProxy], None], filter_: vtkSMProxy) -> None:
        if not self._is_running:
            self._is_running = True
            try:
                step(filter_)
            finally:
                self._is_running = False


def _show_box(filter_: vtkSMProxy) -> None:
    low, high = _box_of_seeds(filter_)
    filter_.GetProperty("BoxIsRelative").SetElement(0, 0)
    filter_.GetProperty("BoxPosition").SetElements3(*low)
    filter_.GetProperty("BoxLength").SetElements3(*(high - low))


def _take_box(filter_: vtkSMProxy) -> None:
    position, length = _in_panel(filter_, "BoxPosition", "BoxLength")
    corners = np.array([position, position + length])
    if _in_panel(filter_, "BoxIsRelative").any():
        corners = position + length * _in_panel(filter_, "BoxReference").reshape(3, 2).T
    if not _is_same_box(corners, _box_of_seeds(filter_)):
        is_all = _is_same_box(corners, _box_of_data(filter_))
        _put_corners(filter_, np.zeros((2, 3)) if is_all else corners)


def _place_on_data(filter_: vtkSMProxy) -> None:
    """Give a newly chosen line or sphere the place that its zeros stand for."""
    seed_type, (low, high) = filter_.GetProperty("SeedType"), _box_of_data(filter_)
    if seed_type.GetUncheckedElement(0) == seed_type.GetElement(0):  # a script has chosen it
        return
    labels = seed_type.FindDomain("vtkSMEnumerationDomain")
    shape = labels.GetEntryTextForValue(seed_type.GetUncheckedElement(0))
    if shape == "Line" and not _in_panel(filter_, "Point1", "Point2").any():
        _put_corners(filter_, np.array([low, high]))
    if shape == "Sphere" and not any(in_panel(radius := filter_.GetProperty("Radius"))):
        if not _in_panel(filter_, "Center").any():
            put_in_panel(filter_.GetProperty("Center"), list((low + high) / 2))
        put_in_panel(radius, [_USUAL_RADIUS * (high - low).max()])


def _is_same_box(box: Floats, other: Floats) -> bool:
    """A position and a length give the far corner back only up to rounding."""
    return np.allclose(box, other, rtol=1e-14, atol=1e-12 * np.ptp(other, axis=0).max())


def _box_of_seeds(filter_: vtkSMProxy) -> Floats:
    corners = _in_panel(filter_, "Point1", "Point2")
    return np.sort(corners, axis=0) if corners.any() else _box_of_data(filter_)


def _box_of_data(filter_: vtkSMProxy) -> Floats:
    data = input_information(filter_)
    return np.reshape(data.GetBounds() if data else (0.0, 1.0) * 3, (3, 2)).T


def _in_panel(filter_: vtkSMProxy, *names: str) -> Floats:
    return np.array([in_panel(filter_.GetProperty(name)) for name in names])


def _put_corners(filter_: vtkSMProxy, corners: Floats) -> None:
    for name, corner in zip(("Point1", "Point2"), corners, strict=True):
        put_in_panel(filter_.GetProperty(name), list(corner))
