"""How a property gets two names in ``paraview.simple``, even in a client without Parablocks.

ParaView gives a proxy's own property one name, but a subproxy's as many as the XML says. So each
parameter with an alias belongs to a subproxy, whose object hands its value on to the filter.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable

from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase


class AliasRelay(VTKPythonAlgorithmBase):  # type: ignore[misc]
    """Passes each call of a ``Set…`` method on to a filter."""

    def __init__(self) -> None:
        super().__init__(nInputPorts=0, nOutputPorts=0)
        self._find_filter: Callable[[], object | None] = lambda: None

    def relay_to(self, filter_: object) -> None:
        self._find_filter = weakref.ref(filter_)

    def __getattr__(self, method: str) -> object:
        if not method.startswith("Set"):
            raise AttributeError(method)
        if (filter_ := self._find_filter()) is None:
            return lambda *values: None  # they are the defaults, which the filter will start with
        return getattr(filter_, method)
