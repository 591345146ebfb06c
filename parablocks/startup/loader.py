"""Makes Parablocks importable in ParaView's Python, or says once why it cannot be.

The plugin's XML holds the text of this file, and ParaView runs it before it makes any of our
filters. So it must do without the package, which may be gone, and must run on Python 3.9.
"""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import shlex
import signal
import site
import sys
import time
import zlib
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, NoReturn

VARIABLE = "PARABLOCKS_INSTALLATION"  # by which the launcher names its installation
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
OLDEST_PYTHON = 3, 10
TOO_OLD = "This ParaView has Python {}, and 3.10 or later is needed. Use a newer ParaView."

_HAS_RUN = "parablocks_loader"  # a name in sys.modules, since this file runs anew for each filter
_MODULES_OF_PROXIES = "bridge.pipeline.aliases", "filters", "filters.parallel", "io", "render.hook"
_SECONDS_FOR_RANK_0 = 10
_MESSAGE_TAG = 28731  # which VTK and ParaView do not use


class Installation(NamedTuple):
    """Where Parablocks is. The package is pure Python, but its libraries suit one Python only."""

    package: str  # the folder of the package
    python: str  # the version, such as "3.11", that `libraries` are for
    libraries: list[str]  # folders, with Numba and the rest
    matching: str  # the folder in which `parablocks setup` keeps libraries for other Pythons
    command: list[str]  # what starts `parablocks`; empty in a checkout that is not installed


class LoadError(Exception):
    """Why ParaView cannot run Parablocks, and the remedy."""


def load(written: str = "", digest: str = "") -> None:
    """Import Parablocks into one of ParaView's programs. Only the first call does anything.

    Args:
        written: The ``Installation`` that has written this plugin, in JSON.
        digest: That of the ``plugin.xml`` from which it was written.
    """
    if _HAS_RUN in sys.modules:
        return
    installation = from_json(written or os.environ.get(VARIABLE)) or _beside_plugin()
    is_client = _is_client_of_server()  # then the server runs the filters, and does the talking
    problem = ""
    try:
        _start(installation, "" if is_client else digest)
    except LoadError as error:
        if is_client:
            return
        problem = str(error)
    sys.modules[_HAS_RUN] = ModuleType(_HAS_RUN)
    if problem := _agreed_among_servers(problem):
        _refuse(problem)


def from_json(text: str | None) -> Installation | None:
    return Installation(**json.loads(text)) if text else None


def data_folder() -> Path:
    """Where the commands keep the plugin and the libraries for ParaView's Python."""
    home = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")  # noqa: PTH111
    return Path(home, "parablocks").absolute()


def name_of_this_python() -> str:
    """A folder's name that differs between two ParaViews which each bring their own Python."""
    return f"python{PYTHON}-{zlib.crc32(os.fsencode(Path(os.__file__).resolve())):08x}"


def import_package(installation: Installation) -> None:
    """The libraries go last on the path, so that ParaView's own NumPy, VTK and mpi4py win."""
    package, matching = Path(installation.package), Path(installation.matching)
    if not (package / "__init__.py").is_file():
        raise LoadError(
            f"Parablocks is no longer in {package}. Run 'parablocks plugin' where it is installed "
            "now, or remove the plugin."
        )
    if sys.version_info < OLDEST_PYTHON:
        raise LoadError(TOO_OLD.format(PYTHON))
    if (matching / name_of_this_python()).is_dir():
        site.addsitedir(str(matching / name_of_this_python()))
    elif installation.python == PYTHON:
        for folder in installation.libraries:
            site.addsitedir(folder)
    else:
        raise LoadError(
            f"This ParaView has Python {PYTHON}, and Parablocks is installed for "
            f"{installation.python}. {_remedy(installation)}"
        )

    checkout = package.parent
    if (checkout / "pvpython_scripts").is_dir():  # there the subpackages stand beside the package
        _import_from("parablocks", package, checkout)
        _import_from("parablocks.scripts", checkout / "pvpython_scripts")
    else:
        _import_from("parablocks", package)


def _import_from(name: str, *folders: Path) -> None:
    """Import this very package, whatever else of its name is on the path."""
    spec = importlib.util.spec_from_file_location(
        name, folders[0] / "__init__.py", submodule_search_locations=list(map(str, folders))
    )
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def _start(installation: Installation | None, digest: str) -> None:
    try:
        if installation and not hasattr(sys.modules.get("parablocks"), "startup"):
            import_package(installation)
        importlib.import_module("parablocks.startup.plugin_use").begin(digest)
    except LoadError:
        raise
    except Exception as error:  # a library that does not suit ParaView's NumPy may raise anything
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise LoadError(
            f"ParaView's Python {PYTHON} cannot import Parablocks: {cause}.\n"
            f"{_remedy(installation)}"
        ) from None


def _remedy(installation: Installation | None) -> str:
    if not (installation and installation.command and Path(installation.command[0]).exists()):
        env = "~/parablocks-env"
        return (
            "To install it, run this in its checkout, and load the plugin that is named last:\n"
            f"    python3 -m venv {env} && {env}/bin/pip install . && {env}/bin/parablocks setup"
        )
    from paraview.modules.vtkRemotingCore import vtkProcessModule

    paraview = shlex.quote(vtkProcessModule.GetProcessModule().GetSelfDir())
    command = f"PARABLOCKS_PARAVIEW={paraview} {shlex.join(installation.command)} setup"
    return f"Run 'parablocks setup' for this ParaView:\n    {command}"  # the GUI shows one line


def _beside_plugin() -> Installation | None:
    """The installation to which a loaded ``plugin.xml`` belongs: a checkout's, or a wheel's."""
    from paraview.modules.vtkRemotingCore import vtkPVPluginTracker

    plugins = vtkPVPluginTracker.GetInstance()
    for index in range(plugins.GetNumberOfPlugins()):
        if plugins.GetPluginLoaded(index) and plugins.GetPluginName(index) == "plugin":
            folder = Path(plugins.GetPluginFileName(index)).resolve().parent
            if (folder / "parablocks/startup/loader.py").is_file():
                return _installed_in(folder / ".venv", folder / "parablocks")
            if (folder.parent / "startup/loader.py").is_file():
                return _installed_in((folder / "../../../../..").resolve(), folder.parent)
    return None


def _installed_in(environment: Path, package: Path) -> Installation:
    """If there is no such environment, ParaView's Python may have the libraries itself."""
    libraries = next(environment.glob("lib/python*/site-packages"), None)
    if libraries is None:
        return Installation(str(package), PYTHON, [], str(data_folder()), [])
    python, command = libraries.parent.name.removeprefix("python"), environment / "bin/parablocks"
    return Installation(str(package), python, [str(libraries)], str(data_folder()), [str(command)])


def _is_client_of_server() -> bool:
    from paraview.modules.vtkRemotingCore import vtkProcessModule

    session = vtkProcessModule.GetProcessModule().GetActiveSession()
    return bool(session and session.IsA("vtkSMSessionClient"))


def _agreed_among_servers(problem: str) -> str:
    """The ranks of pvserver must fail together, or a filter would wait for those that have.

    Rank 0 may come here long before the others, since File > Open tries each reader on it alone.
    So it waits for none of them, and only leaves word of how it has fared.
    """
    from paraview.modules.vtkRemotingCore import vtkProcessModule
    from vtkmodules.vtkCommonCore import vtkIntArray

    servers = vtkProcessModule.PROCESS_SERVER, vtkProcessModule.PROCESS_DATA_SERVER
    if vtkProcessModule.GetProcessType() not in servers:
        return problem
    ranks = vtkProcessModule.GetProcessModule().GetGlobalController()
    rank, has_first_failed = ranks.GetLocalProcessId(), vtkIntArray()
    if rank == 0:
        has_first_failed.InsertNextValue(bool(problem))
        for other in range(1, ranks.GetNumberOfProcesses()):
            ranks.Send(has_first_failed, other, _MESSAGE_TAG)  # so small that MPI buffers it
        return problem
    ranks.Receive(has_first_failed, 0, _MESSAGE_TAG)
    if has_first_failed.GetValue(0):
        return problem or "Rank 0 of the server cannot import Parablocks."
    if problem:  # the others have the real filters, and would wait for this rank
        _end_job(
            f"Rank {rank} of the server cannot import Parablocks. Install it in a folder that all "
            f"nodes share.\n{problem}"
        )
    return ""


def _refuse(problem: str) -> None:
    from paraview.modules.vtkRemotingCore import vtkProcessModule
    from vtkmodules.vtkCommonCore import vtkOutputWindow

    process = vtkProcessModule.GetProcessModule()
    if Path(process.GetProgramPath()).name.startswith("pvbatch"):  # a simulation must go on
        _end_job(problem, process.GetPartitionId())
    if process.GetPartitionId() == 0:
        window = vtkOutputWindow.GetInstance()
        window.DisplayErrorText(f"Parablocks: {problem}\nThen start ParaView again.\n")
    _install_stand_ins(problem)


def _end_job(problem: str, rank: int = 0) -> NoReturn:
    """If rank 0 has the problem too, it speaks for all, and MPI's launcher ends the others."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # or each would print a stack trace
    if rank:
        time.sleep(_SECONDS_FOR_RANK_0)
    sys.stdout.flush()
    print(f"parablocks: {problem}", file=sys.__stderr__, flush=True)
    os._exit(1)


def _install_stand_ins(problem: str) -> None:
    """Without its class, ParaView would print an error for each property of each filter."""
    from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
    from vtkmodules.vtkCommonCore import vtkDataArraySelection, vtkStringArray

    class StandIn(VTKPythonAlgorithmBase):  # type: ignore[misc]
        """Takes any property and any input, and gives an empty output."""

        def __init__(self) -> None:
            super().__init__(nInputPorts=0)

        def ignore(self, *arguments: object) -> None:
            pass

        SetInputConnection = SetInputArrayToProcess = ignore

        def __getattr__(self, name: str) -> object:
            if name.endswith("DataArraySelection"):
                return vtkDataArraySelection
            if name.startswith("Get") and name.endswith("Names"):
                return vtkStringArray
            return self.ignore

        def CanReadFile(self, path: str) -> int:
            return 0

        def GetLastError(self) -> str:
            return problem

        def RequestData(self, *arguments: object) -> int:
            return 1

    def class_named(name: str) -> type:
        if name.startswith("__"):
            raise AttributeError(name)
        return StandIn

    sys.modules.setdefault("parablocks", ModuleType("parablocks"))
    for name in _MODULES_OF_PROXIES:
        module = sys.modules[f"parablocks.{name}"] = ModuleType(f"parablocks.{name}")
        vars(module)["__getattr__"] = class_named
