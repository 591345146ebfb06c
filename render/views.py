"""The hook on a ParaView view, and ParaView's colour maps. ParaView is imported only when used."""

from __future__ import annotations

import json
import sys
from functools import cache
from typing import TYPE_CHECKING, Any

from parablocks.comm import InputError, Schedule
from parablocks.comm.schedule import Radices
from parablocks.render.compositor import FrameStatistics

if TYPE_CHECKING:
    from paraview.modules.vtkRemotingServerManager import vtkSMProxy, vtkSMProxyManager
    from paraview.servermanager import Proxy

    from parablocks.render.hook import RadixKHook

_hooked: dict[vtkSMProxy, RadixK] = {}  # by the view's proxy


class RadixK:
    """Radix-k compositing on one view, as ``use_radix_k`` returns it."""

    def __init__(
        self, view: vtkSMProxy, proxy: vtkSMProxy | None = None, hook: RadixKHook | None = None
    ) -> None:
        self._view, self._proxy, self._hook = view, proxy, hook

    @property
    def frames(self) -> list[FrameStatistics]:
        """This rank's figures for each frame, up to the last 10,000. Each tile is a frame."""
        return list(self._hook.frames) if self._hook else []

    def remove(self) -> None:
        """Leave the view to IceT again."""
        if _hooked.get(self._view) is self:
            del _hooked[self._view]
        if self._proxy:
            self._proxy.GetProperty("View").RemoveAllProxies()
            self._proxy.UpdateVTKObjects()
        if self._hook:
            self._hook.SetView(None)
        self._view = self._proxy = None


def use_radix_k(view: Proxy | vtkSMProxy, k: Radices = None) -> RadixK:
    """From now on, composite a render view by radix-k, in pvbatch or Catalyst.

    A second call replaces the first. On one rank it does nothing.

    Args:
        view: A render view of ``paraview.simple``.
        k: A target radix, or a list of radices whose product is the number of ranks.

    Returns:
        The hook, which has each frame's figures and can be removed.
    """
    from paraview.servermanager import vtkProcessModule

    from parablocks.render.hook import RadixKHook, icet_pass

    view = getattr(view, "SMProxy", view)
    if not (hasattr(view, "IsA") and view.IsA("vtkSMRenderViewProxy")):
        kind = view.GetXMLName() if hasattr(view, "GetXMLName") else type(view).__name__
        raise InputError(f"Radix-k composites render views, and this is a {kind}.")
    session = view.GetSession()
    ranks = session.GetNumberOfProcesses(session.RENDER_SERVER)
    if ranks == 1:
        return RadixK(view)
    if session.IsA("vtkSMSessionClient"):
        raise InputError(
            "Radix-k cannot composite under pvserver, which sends the client IceT's picture. The "
            "view is left to IceT. Run the script in pvbatch."
        )
    radices = Schedule.complete(ranks, k).radices
    if not icet_pass(view.GetRenderer()):
        raise InputError(
            "Tone mapping and eye-dome lighting work on IceT's own picture, so this view is left "
            "to IceT. Radix-k needs a view without them."
        )

    if view in _hooked:
        _hooked[view].remove()
    if vtkProcessModule.GetSymmetricMPIMode():  # all ranks run this, so no proxy is needed
        proxy, hook = None, RadixKHook()
        for radix in radices:
            hook.AddRadices(radix)
        hook.SetView(view.GetClientSideObject())
    else:
        proxy = _hook_proxy(view, radices)
        hook = proxy.GetClientSideObject()
    _hooked[view] = RadixK(view, proxy, hook)
    _observe_views()
    return _hooked[view]


def use_radix_k_everywhere(k: Radices = None) -> None:
    """Put the hook on each render view as it is made."""
    from parablocks.bridge.pipeline import host

    if host.rank_count() > 1:
        _observe_views().radices = Schedule.complete(host.rank_count(), k).radices


def _hook_proxy(view: vtkSMProxy, radices: tuple[int, ...]) -> vtkSMProxy:
    manager = view.GetSessionProxyManager()
    if not manager.HasDefinition("misc", "RadixKHook"):
        raise InputError("The plugin is not loaded. Start the script with 'parablocks pvbatch'.")
    proxy = manager.NewProxy("misc", "RadixKHook")
    proxy.UnRegister(None)
    for place, radix in enumerate(radices):
        proxy.GetProperty("Radices").SetElement(place, radix)
    proxy.GetProperty("View").AddProxy(view)
    proxy.UpdateVTKObjects()
    return proxy


class _ViewObserver:
    """Takes the hook off views that are deleted; with ``radices``, also puts it on new ones."""

    def __init__(self) -> None:
        from paraview.modules.vtkRemotingServerManager import vtkSMProxyManager

        self.radices: tuple[int, ...] | None = None
        self._seen: set[vtkSMProxy] = set()
        for event in ("RegisterEvent", "UnRegisterEvent"):
            vtkSMProxyManager.GetProxyManager().AddObserver(event, self._update)

    def _update(self, manager: vtkSMProxyManager, _: str) -> None:
        from paraview.modules.vtkRemotingServerManager import vtkSMProxyIterator

        if (session := manager.GetActiveSessionProxyManager()) is None:
            return
        place, views = vtkSMProxyIterator(), set()
        place.SetSessionProxyManager(session)
        place.SetModeToOneGroup()
        place.Begin("views")
        while not place.IsAtEnd():
            views.add(place.GetProxy())
            place.Next()
        new, gone, self._seen = views - self._seen, self._seen - views, views
        for view in sorted(gone & _hooked.keys(), key=lambda view: view.GetGlobalID()):
            _hooked[view].remove()
        for view in new if self.radices else ():
            try:
                if view.IsA("vtkSMRenderViewProxy"):
                    use_radix_k(view, self.radices)
            except InputError as refusal:
                print(f"parablocks: {refusal}", file=sys.__stderr__)


_observe_views = cache(_ViewObserver)  # the first call makes the one observer


def installed_presets() -> list[dict[str, Any]]:
    """ParaView's colour maps as its files describe them; none if its Python is not at hand."""
    try:
        from paraview.modules.vtkRemotingViews import vtkSMTransferFunctionPresets
    except ImportError:
        return []
    presets = vtkSMTransferFunctionPresets.GetInstance()
    return [json.loads(presets.GetPresetAsString(n)) for n in range(presets.GetNumberOfPresets())]


def preset_name(name: str) -> str:
    """What the running ParaView calls a colour map, for ``ApplyPreset``.

    Before ParaView 6.1, "Viridis", "Inferno", "Plasma" and "Magma" had " (matplotlib)" after their
    names. Either spelling may be given.
    """
    from paraview.modules.vtkRemotingViews import vtkSMTransferFunctionPresets

    short = name.removesuffix(" (matplotlib)")
    long = f"{short} (matplotlib)"
    return long if vtkSMTransferFunctionPresets.GetInstance().HasPreset(long) else short
