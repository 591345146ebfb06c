"""Lets ParaView's Python find Parablocks and Numba. Python imports this module as it starts.

Their folders go last on the path, so that ParaView's own NumPy, VTK and mpi4py always win.
"""

import contextlib
import importlib.machinery
import importlib.util
import os
import site
import sys


def _run_hidden_sitecustomize() -> None:
    """This module hides the one that the system or the user may have."""
    for folder in sys.path:
        spec = importlib.machinery.PathFinder.find_spec("sitecustomize", [folder])
        if spec and spec.loader and not str(spec.origin).endswith("/startup/sitecustomize.py"):
            spec.loader.exec_module(importlib.util.module_from_spec(spec))
            return


if __name__ == "sitecustomize":
    _run_hidden_sitecustomize()
    for _folder in filter(None, os.environ.get("PARABLOCKS_SITE", "").split(os.pathsep)):
        site.addsitedir(_folder)
    with contextlib.suppress(ImportError):  # whatever uses it will tell of that
        importlib.import_module("parablocks")  # it keeps pvbatch from hanging
