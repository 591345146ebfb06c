"""Where ParaView and MPI are, and the settings with which they find the plugin."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import json
import os
import shlex
import shutil
import sys
from pathlib import Path

from parablocks.startup import loader

PACKAGE = Path(__file__).resolve().parent


class SetupError(Exception):
    """Something that a command needs is missing or does not work."""


def paraview_program(name: str) -> Path:
    """One of ParaView's programs, from the folder in PARABLOCKS_PARAVIEW or else on PATH."""
    folder = os.environ.get("PARABLOCKS_PARAVIEW", "")
    if folder == "0":
        raise SetupError("ParaView is switched off by PARABLOCKS_PARAVIEW=0.")
    searched = os.pathsep.join([folder, f"{folder}/bin"]) if folder not in ("", "1") else None
    if found := shutil.which(name, path=searched):
        return Path(found).absolute()
    raise SetupError(
        f"There is no {name} {f'in {folder}' if searched else 'on PATH'}. Install ParaView "
        "(apt install paraview python3-paraview), or set PARABLOCKS_PARAVIEW to its folder."
    )


def mpiexec(program: Path) -> list[str]:
    """The command that starts ranks of ``program``. The one beside it is most likely its own."""
    if chosen := shlex.split(os.environ.get("PARABLOCKS_MPIEXEC", "")):
        if not shutil.which(chosen[0]):
            raise SetupError(f"PARABLOCKS_MPIEXEC names {chosen[0]}, and there is no such program.")
        return chosen
    if found := shutil.which("mpiexec", path=program.parent) or shutil.which("mpiexec"):
        return [found]
    raise SetupError(
        "There is no mpiexec. Install MPI, or name its launcher in PARABLOCKS_MPIEXEC."
    )


def plugin_settings() -> dict[str, str]:
    """The variables by which ParaView finds the plugin. What the paths hold now comes last."""
    in_front = {"PV_PLUGIN_PATH": PACKAGE / "plugin", "PYTHONPATH": PACKAGE / "startup"}
    settings = {loader.VARIABLE: as_json()}
    for name, folder in in_front.items():
        present = filter(None, os.environ.get(name, "").split(os.pathsep))
        settings[name] = os.pathsep.join(dict.fromkeys([str(folder), *present]))
    return settings


def as_json() -> str:
    """This installation, as the loader in ParaView needs to know it."""
    script = Path(sys.executable).with_name("parablocks")
    command = [str(script)] if script.exists() else [sys.executable, "-m", "parablocks"]
    this = loader.Installation(
        str(PACKAGE), loader.PYTHON, _site_folders(), str(loader.data_folder()), command
    )
    return json.dumps(this._asdict())


def mpi_settings() -> dict[str, str]:
    """What an MPI needs for any number of ranks with threads, and a budget, unless it is set."""
    wanted = {
        # Else UCX keeps a record of each mapping that is given back, and memory grows without end.
        "UCX_RCACHE_MAX_UNRELEASED": "1M",
        # Else Open MPI connects to each X server on the node, and dies if one of them ends.
        "HWLOC_COMPONENTS": "-gl",
        "UCX_DEBUG_SIGNO": "0",  # else UCX takes SIGHUP for a request to log more, and goes on
        "SLURM_KILL_BAD_EXIT": "1",  # or srun lets the other ranks wait for one that has died
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_hwloc_base_binding_policy": "none",
    }
    # Open MPI 5 knows only the older names. Later ones deprecate those, but do not read them, and
    # so do not complain, if the newer names are set too.
    for older, newer, value in (
        ("PRTE_MCA_rmaps_default_mapping_policy", "PRTE_MCA_mapby", ":oversubscribe"),
        ("PRTE_MCA_hwloc_default_binding_policy", "PRTE_MCA_bindto", "none"),
    ):
        wanted[older] = wanted[newer] = os.environ.get(older, value)
    if os.geteuid() == 0:
        wanted |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    return {name: os.environ.get(name, value) for name, value in wanted.items()}


def has_module(name: str) -> bool:
    return importlib.util.find_spec(name) is not None


def script(name: str) -> str:
    """The path of one of the example scripts that come with the package."""
    spec = importlib.util.find_spec(f"parablocks.scripts.{name}")
    assert spec and spec.origin
    return spec.origin


def _site_folders() -> list[str]:
    """The folders on this Python's path that Parablocks and what it needs are installed in."""
    names = "parablocks numba llvmlite numpy scipy h5py netCDF4 pillow tqdm xxhash".split()
    return [
        folder
        for folder in dict.fromkeys(sys.path)
        # A checkout has metadata too, but its io/ must never be on the path.
        if Path(folder).is_absolute() and not Path(folder, "pyproject.toml").exists()
        if any(any(importlib.metadata.distributions(name=name, path=[folder])) for name in names)
    ]
