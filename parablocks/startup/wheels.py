"""Lets PyPI's h5py, netCDF4 and pyproj use their own copies of HDF5, netCDF and PROJ in ParaView.

ParaView's programs are linked to other versions of those libraries, whose functions have the same
names and would be called instead. h5py then fails to import, and the others may crash.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from parablocks.base import linux

_PACKAGES = "h5py", "netCDF4", "pyproj"


def keep_apart_from_paraview() -> None:
    """Call it once, before they are imported. Builds that are not wheels are left alone."""
    sys.meta_path.insert(0, _WheelFinder())


class _WheelFinder:
    """Finds the compiled modules of those wheels where Python would."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package = name.partition(".")[0]
        if not (path and package in _PACKAGES and _has_own_libraries(Path(path[0]))):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, ExtensionFileLoader):
            spec.loader = _WheelLoader(name, spec.loader.path)
        return spec


class _WheelLoader(ExtensionFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        with linux.own_libraries_first():
            return super().create_module(spec)


def _has_own_libraries(package: Path) -> bool:
    """A wheel keeps them beside its package, in a folder such as ``h5py.libs``."""
    return any(
        package.with_name(f"{n}.libs").is_dir() for n in (package.name, package.name.lower())
    )
