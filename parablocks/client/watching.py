"""Notices new filters and displays in the GUI, and hands ours to the other modules here.

Only what a click has made gets our looks. What a script, a state file or Redo has made is left as
it is.
"""

from __future__ import annotations

from paraview import servermanager
from paraview.servermanager import vtkSMProperty, vtkSMProxy, vtkSMProxyManager

from parablocks.client import colors, first_apply, seed_widgets, sliders
from parablocks.client.looks import LOOKS
from parablocks.client.proxies import is_from_click, wrapped

ProxyKey = tuple[int, int]  # the ids of a session and of a proxy, which Undo and Redo keep


class GuiWatcher:
    """Watches this session and all later ones. It holds no proxy, so none outlives Delete."""

    def __init__(self) -> None:
        self._seen: set[ProxyKey] = set()
        self._filters_to_complete: set[ProxyKey] = set()
        self._displays_to_dress: set[ProxyKey] = set()  # their outputs have been empty so far
        self._displays_to_draw: set[ProxyKey] = set()

    def begin(self) -> None:
        vtkSMProxyManager.GetProxyManager().AddObserver("RegisterEvent", self._on_registered)

    def _on_registered(self, manager: vtkSMProxyManager, event: str) -> None:
        """Python is not told which proxy is new."""
        if (session := manager.GetActiveSessionProxyManager()) is None:
            return
        for view in _registered(session, "views"):
            if view.IsA("vtkSMRenderViewProxy") and _needs_observers(view):
                self._seen.update(_key(display) for display, _ in _our_displays(view))
                view.GetProperty("Representations").AddObserver("ModifiedEvent", self._on_shown)
                view.AddObserver("UpdateDataEvent", self._on_updated)
                view.AddObserver("StartEvent", self._before_drawing)
        for source in _registered(session, "sources"):
            if source.GetXMLName() in LOOKS and _needs_observers(source):
                seed_widgets.attach(source)
                sliders.attach(source)
                if self._is_new(source) and is_from_click(source):
                    first_apply.prepare(source)
                    self._filters_to_complete.add(_key(source))

    def _on_shown(self, displays: vtkSMProperty, event: str) -> None:
        """A look that is given now is part of what the Python trace records."""
        view = displays.GetParent()
        for display, _ in _our_displays(view):
            if self._is_new(display) and is_from_click(display):
                self._displays_to_dress.add(_key(display))
                self._dress_if_ready(display, view)

    def _on_updated(self, view: vtkSMProxy, event: str) -> None:
        """Apply updates the view when it has shown all outputs. Undo covers what is done now."""
        for display, filter_ in _our_displays(view):
            self._dress_if_ready(display, view)
            if _key(display) in self._displays_to_draw and _take(
                self._filters_to_complete, filter_
            ):
                first_apply.complete(filter_, view)

    def _before_drawing(self, view: vtkSMProxy, event: str) -> None:
        """By now ParaView has shown the legend of each new display."""
        for display, _ in _our_displays(view):
            if _take(self._displays_to_draw, display):
                colors.hide_legend_of_labels(wrapped(display), wrapped(view))

    def _dress_if_ready(self, display: vtkSMProxy, view: vtkSMProxy) -> None:
        if _key(display) in self._displays_to_dress and first_apply.has_data(display):
            self._displays_to_dress.remove(_key(display))
            first_apply.dress(display, view)
            self._displays_to_draw.add(_key(display))

    def _is_new(self, proxy: vtkSMProxy) -> bool:
        is_new = _key(proxy) not in self._seen
        self._seen.add(_key(proxy))
        return is_new


def _key(proxy: vtkSMProxy) -> ProxyKey:
    sessions = servermanager.vtkProcessModule.GetProcessModule()
    return sessions.GetSessionID(proxy.GetSession()), proxy.GetGlobalID()


def _take(keys: set[ProxyKey], proxy: vtkSMProxy) -> bool:
    """Remove ``proxy`` from ``keys``. Returns whether it was there."""
    was_there = _key(proxy) in keys
    keys.discard(_key(proxy))
    return was_there


def _needs_observers(proxy: vtkSMProxy) -> bool:
    """True once for each object. A proxy that Redo makes again is another object."""
    is_first = not hasattr(proxy, "has_parablocks_observers")
    proxy.has_parablocks_observers = True  # VTK keeps this for as long as the object lives in C++
    return is_first


def _registered(session: servermanager.vtkSMSessionProxyManager, group: str) -> list[vtkSMProxy]:
    found, proxies = [], servermanager.vtkSMProxyIterator()
    proxies.SetSessionProxyManager(session)
    proxies.SetModeToOneGroup()
    proxies.Begin(group)
    while not proxies.IsAtEnd():
        found.append(proxies.GetProxy())
        proxies.Next()
    return found


def _our_displays(view: vtkSMProxy) -> list[tuple[vtkSMProxy, vtkSMProxy]]:
    """Each display in ``view`` of an output of ours, with its filter."""
    return [
        (display, source)
        for display in _proxies_in(view.GetProperty("Representations"))
        for source in _proxies_in(display.GetProperty("Input"))
        if source.GetXMLName() in LOOKS
    ]


def _proxies_in(listing: vtkSMProperty | None) -> list[vtkSMProxy]:
    if listing is None:
        return []
    return list(filter(None, map(listing.GetProxy, range(listing.GetNumberOfProxies()))))
