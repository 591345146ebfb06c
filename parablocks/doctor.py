"""``parablocks doctor``: each part of an installation, tried for real."""

from __future__ import annotations

import importlib.metadata
import platform
import textwrap
from collections.abc import Callable
from contextlib import suppress

from parablocks import installation, launch
from parablocks.installation import SetupError


def examine() -> bool:
    """Print a line for each check. Returns whether all is well."""
    checks: dict[str, Callable[[], str]] = {"Packages": _packages, "Kernel cache": _cache}
    try:
        installation.paraview_program("pvbatch")
    except SetupError as absent:
        _print("absent", "ParaView", f"{absent} Only the Python classes can be used.")
        checks["VTK on two ranks"] = _plain_vtk
    else:
        checks |= _checks_of_paraview()

    healthy = True
    for name, check in checks.items():
        try:
            _print("ok", name, check())
        except (SetupError, ImportError) as error:
            _print("FAILED", name, str(error))
            healthy = False
    with suppress(ImportError):  # which a check has told of
        from parablocks.worklets.devices import cuda_lacks

        if lack := cuda_lacks():
            _print("absent", "CUDA", f"{lack}. The filters run on the CPU.")
        else:
            _print("ok", "CUDA", "a GPU is visible")
    return healthy


def _checks_of_paraview() -> dict[str, Callable[[], str]]:
    try:
        ranks = 2 if launch.require_paraview() else 1
    except SetupError:  # the other checks would only repeat it
        return {"ParaView": lambda: in_pvbatch("mpi")}
    if ranks == 1:
        _print("absent", "MPI", "This ParaView was built without it, and runs on one rank.")
    return {
        "ParaView": lambda: in_pvbatch("versions"),
        "Libraries": lambda: in_pvbatch("libraries"),
        "Filters on two ranks" if ranks > 1 else "Filters": lambda: in_pvbatch("filters", ranks),
        "Rendering": lambda: in_pvbatch("rendering", ranks),
    }


def _print(verdict: str, name: str, text: str) -> None:
    print(f"{verdict:8}{name:22}{textwrap.indent(text, ' ' * 30).lstrip()}", flush=True)


def _packages() -> str:
    versions = (f"{name} {importlib.metadata.version(name)}" for name in ("parablocks", "numba"))
    return f"{', '.join(versions)}, Python {platform.python_version()}"


def _cache() -> str:
    from parablocks.worklets.kernel_cache import cache_folder

    if folder := cache_folder():
        return str(folder)
    raise SetupError("No folder can be written, so each run compiles anew. Set NUMBA_CACHE_DIR.")


def in_pvbatch(check: str, ranks: int = 1) -> str:
    """What one of the checks in ``check_paraview.py`` has to say."""
    command = launch.pvbatch([installation.script("check_paraview"), check], ranks)
    if check != "rendering":
        return launch.trial(command)
    try:
        return launch.trial(command, display=True)
    except SetupError as error:
        remedy = "Without a display, install libgl1-mesa-dri, and libegl1 or xvfb."
        raise SetupError(f"{remedy}\n{error}") from None


def _plain_vtk() -> str:
    if not (installation.has_module("vtkmodules") and installation.has_module("mpi4py")):
        raise SetupError("Without ParaView, VTK and MPI come from: pip install vtk mpi4py mpich")
    return launch.trial(launch.python([installation.script("check_vtk")], 2))
