"""Without ``--symmetric``, pvbatch runs a script on rank 0 alone. This keeps that from hanging.

The other ranks only do what ParaView tells them to for a proxy. So a script that talks to them
through MPI gets an error, and one that never uses ParaView still lets them go at its end.

This module is imported as Python starts, before VTK can be. So it imports what it needs late.
"""

from __future__ import annotations

import atexit
import functools
import importlib.machinery
import importlib.util
import inspect
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

from parablocks.base.errors import InputError

if TYPE_CHECKING:
    from paraview.modules.vtkRemotingCore import vtkProcessModule

# The methods of a communicator that need another rank, in lower case and without a leading "i".
_NEED_OTHER_RANKS = (
    *("allgather", "allreduce", "alltoall", "barrier", "bcast", "gather", "reduce", "scatter"),
    *("scan", "exscan", "recv", "sendrecv", "ssend", "probe", "mprobe"),
    *("dup", "clone", "split", "create_cart", "create_graph", "create_dist_graph"),
)


def guard() -> None:
    """Call it once, in pvbatch."""
    atexit.register(_let_other_ranks_go)
    for name, adapt in (("mpi4py.MPI", _guard_world), ("paraview.simple", _guard_load_state)):
        if name in sys.modules:
            adapt(sys.modules[name])
        else:
            sys.meta_path.insert(0, _AdaptingFinder(name, adapt))


class _AdaptingFinder:
    """Finds the module ``name`` where Python would, and gives it to ``adapt`` once it is loaded."""

    def __init__(self, name: str, adapt: Callable[[ModuleType], None]) -> None:
        self._name, self._adapt = name, adapt

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name != self._name:
            return None
        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        if spec:
            load = spec.loader.exec_module

            def load_and_adapt(module: ModuleType) -> None:
                load(module)
                self._adapt(module)

            spec.loader.exec_module = load_and_adapt
        return spec  # type: ignore[no-any-return]


def _lone_process() -> vtkProcessModule | None:
    """ParaView's process module, if this is the only one of several ranks that runs the script."""
    from paraview.modules.vtkRemotingCore import vtkProcessModule

    process = vtkProcessModule.GetProcessModule()
    if process is None or process.GetSymmetricMPIMode() or process.GetPartitionId() > 0:
        return None
    return process if process.GetNumberOfLocalPartitions() > 1 else None


def _guard_world(mpi: Any) -> None:
    if not (process := _lone_process()):
        return

    def guarded(method: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(method)
        def call(*arguments: object, **keywords: object) -> object:
            # A session is active while ParaView works for a proxy, which it does on all ranks.
            if not process.GetActiveSession():
                raise InputError(
                    "This script needs to run on every rank, but pvbatch runs it on rank 0 alone. "
                    "Start pvbatch with --symmetric."
                )
            return method(*arguments, **keywords)

        return call

    names = (
        n for n in dir(mpi.Intracomm) if n.lower().removeprefix("i").startswith(_NEED_OTHER_RANKS)
    )
    methods = {name: guarded(getattr(mpi.Intracomm, name)) for name in names}
    mpi.COMM_WORLD = type("Intracomm", (mpi.Intracomm,), methods)(mpi.COMM_WORLD)


def _guard_load_state(simple: Any) -> None:
    """Have ``LoadState`` read its file on the data server, which in pvbatch is all ranks.

    By default ParaView 6.1 reads it on rank 0 alone, and then waits for ever for the others.
    The function itself is changed, since a script may have imported it already.
    """
    parameters = inspect.signature(simple.LoadState).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    if "location" in defaults and _lone_process():  # ParaView 5.11 has no such choice
        defaults["location"] = simple.servermanager.vtkPVSession.DATA_SERVER
        simple.LoadState.__defaults__ = tuple(defaults.values())


def _let_other_ranks_go() -> None:
    """In ParaView 5.11 they end when rank 0's session does, so there must be one.

    It is left open. If it were closed, later versions would tell the ranks to end a second time,
    and wait for ever.
    """
    process = None if "paraview.simple" in sys.modules else _lone_process()
    if process and not process.GetSession():
        from paraview.modules.vtkRemotingServerManager import vtkSMSession

        vtkSMSession.ConnectToSelf()
