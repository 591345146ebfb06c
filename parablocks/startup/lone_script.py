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
    if "mpi4py.MPI" in sys.modules:
        _guard_world(sys.modules["mpi4py.MPI"])
    else:
        sys.meta_path.insert(0, _MpiFinder())


class _MpiFinder:
    """Finds ``mpi4py.MPI`` where Python would, and has it guarded once it is loaded."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name != "mpi4py.MPI":
            return None
        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        if spec:
            load = spec.loader.exec_module

            def load_and_guard(module: ModuleType) -> None:
                load(module)
                _guard_world(module)

            spec.loader.exec_module = load_and_guard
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


def _let_other_ranks_go() -> None:
    """They end when rank 0's session does, so there must have been one."""
    process = None if "paraview.simple" in sys.modules else _lone_process()
    if process and not process.GetSession():
        from paraview.modules.vtkRemotingServerManager import vtkSMSession

        process.UnRegisterSession(vtkSMSession.ConnectToSelf())
