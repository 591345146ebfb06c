"""Under our launcher, Python imports this module as it starts, long before the plugin is used."""

import contextlib
import importlib.machinery
import importlib.util
import os
import runpy
import sys
from pathlib import Path


def _run_hidden_sitecustomize() -> None:
    """This module hides the one that the system or the user may have."""
    for folder in sys.path:
        spec = importlib.machinery.PathFinder.find_spec("sitecustomize", [folder])
        if spec and spec.loader and not str(spec.origin).endswith("/startup/sitecustomize.py"):
            spec.loader.exec_module(importlib.util.module_from_spec(spec))
            return


def _import_parablocks() -> None:
    """A script can then import it before it has made a filter, and pvbatch is kept from hanging."""
    loader = runpy.run_path(str(Path(__file__).with_name("loader.py")))
    if installation := loader["from_json"](os.environ.get(loader["VARIABLE"])):
        with contextlib.suppress(loader["LoadError"], ImportError):  # a filter will tell of it
            loader["import_package"](installation)


if __name__ == "sitecustomize":
    _run_hidden_sitecustomize()
    _import_parablocks()
