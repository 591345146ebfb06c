"""The program that a filter finds itself in: its ranks, and its exit status."""

from __future__ import annotations

import ctypes
from functools import cache
from pathlib import Path
from typing import Any

from vtkmodules.vtkParallelCore import vtkMultiProcessController

DEFAULT = object()


def communicator() -> Any:
    """The mpi4py communicator of VTK's global controller; ``None`` on a single rank."""
    controller = vtkMultiProcessController.GetGlobalController()
    if controller is None or not controller.IsA("vtkMPIController"):
        return None
    if controller.GetNumberOfProcesses() == 1:
        return None
    from vtkmodules.vtkParallelMPI4Py import vtkMPI4PyCommunicator

    return vtkMPI4PyCommunicator.ConvertToPython(controller.GetCommunicator())


@cache
def fail_batch_run() -> None:
    """In pvbatch, which exits with 0 whatever a filter reports, make the exit status 1."""
    if not Path("/proc/self/exe").resolve().name.startswith("pvbatch"):
        return
    # C's exit handlers run last first, and only after ParaView has shut down Python and MPI.
    libc = ctypes.CDLL(None)
    at_exit = libc["__cxa_atexit"]
    at_exit(libc["_exit"], ctypes.c_void_p(1), None)
    at_exit(libc["fflush"], None, None)
