"""``parablocks setup``: the libraries of Parablocks, for a ParaView that brings its own Python.

Such a ParaView may have neither pip nor a Python program, so this Python's pip fetches wheels for
it. Parablocks itself is not copied. It is pure Python, and the loader imports it from where it is.
"""

from __future__ import annotations

import importlib.metadata
import json
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from parablocks import installation, launch
from parablocks.installation import SetupError
from parablocks.startup import loader

_MODULE_NAMES = {"cf-units": "cf_units", "pillow": "PIL"}  # where a project's name is another


@dataclass(frozen=True)
class ParaViewPython:
    version: str  # such as "3.12"
    name: str  # of its folder of libraries
    modules: dict[str, str]  # the versions of those of our libraries that ParaView brings


def install_libraries() -> Path:
    """Install what ParaView's Python lacks, in place of an earlier folder for it, if any."""
    requirements = _requirements()
    python = _describe_paraview(list(requirements))
    if tuple(map(int, python.version.split("."))) < loader.OLDEST_PYTHON:
        raise SetupError(loader.TOO_OLD.format(python.version))
    if not installation.has_module("pip"):
        raise SetupError(f"This needs pip. Add it with: {sys.executable} -m ensurepip")
    wanted = [text for module, text in requirements.items() if module not in python.modules]
    if "numpy" in python.modules:  # so that pip chooses versions which work with it
        wanted.append(f"numpy=={python.modules['numpy']}")
    print(f"Installing for ParaView's Python {python.version}: {', '.join(wanted)}", flush=True)

    folder = loader.data_folder() / python.name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        pip += ["--python-version", python.version, "--only-binary", ":all:", "--no-compile"]
        pip += ["--no-warn-conflicts", "--no-user", "--target", f"{scratch}/new"]
        if launch.run([*pip, *wanted], display=False):
            raise SetupError("pip has failed, and has said why above. Nothing was changed.")
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        Path(scratch, "new").rename(folder)
    return folder


def is_in_use() -> bool:
    """Whether there is a ParaView, and ``install_libraries`` has been run for it."""
    if not any(loader.data_folder().glob("python*")):  # which spares most users the question
        return False
    try:
        return (loader.data_folder() / _describe_paraview([]).name).is_dir()
    except SetupError:
        return False


def _requirements() -> dict[str, str]:
    """What Parablocks needs, such as "scipy>=1.8", by the name of its module."""
    found = {}
    for text in importlib.metadata.requires("parablocks") or ():
        if "extra ==" not in text:
            project = re.split(r"[^\w-]", text)[0]
            found[_MODULE_NAMES.get(project, project)] = text
    return found


def _describe_paraview(modules: list[str]) -> ParaViewPython:
    program = installation.paraview_program("pvpython")
    script = installation.PACKAGE / "startup" / "describe_python.py"
    # In a job script's environment, our own libraries would pass for ParaView's.
    said = launch.trial(["env", "-u", loader.VARIABLE, str(program), str(script), *modules])
    return ParaViewPython(**json.loads(said.splitlines()[-1]))
