"""Prints, in JSON, which Python a ParaView has, and which of the given modules it brings."""

import importlib
import json
import runpy
import sys
from pathlib import Path


def _version_of(module: str) -> str:
    """Empty if the module is missing. ParaView's packages need not have metadata to ask."""
    try:
        return str(getattr(importlib.import_module(module), "__version__", "unknown"))
    except ImportError:
        return ""


if __name__ == "__main__":
    loader = runpy.run_path(str(Path(__file__).with_name("loader.py")))
    description = {
        "version": loader["PYTHON"],
        "name": loader["name_of_this_python"](),
        "modules": {name: version for name in sys.argv[1:] if (version := _version_of(name))},
    }
    print(json.dumps(description))
