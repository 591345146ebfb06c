"""How kernels are compiled, and where the machine code is kept.

Kernels never allocate, which lets them run without reference counts or the GIL. They are compiled
without fast-math, so a result does not depend on which lane, thread or processor computes it.
"""

from __future__ import annotations

import hashlib
import inspect
import os
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from parablocks.perf import progress

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile ``function`` when it is first called, and keep the result on disk."""
    folder = cache_folder()
    if folder is None:
        return cast(F, numba.njit(**_OPTIONS)(function))
    # Numba notices changes to a kernel's own file only, so the folder is named after all the
    # sources that may be compiled into it. Numba reads the setting as it wraps the function.
    sources = _digest(Path(inspect.getfile(function)).parent, Path(__file__).parent)
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder / sources)
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = previous


def inline(function: F) -> F:
    """Mark a helper that is compiled into the kernels that call it."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def subroutine(function: F) -> F:
    """Mark a helper that is too large to be copied to each place that calls it."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


@cache
def cache_folder() -> Path | None:
    """The first place for compiled kernels that can be written; never the installation."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    for base in (os.environ.get("NUMBA_CACHE_DIR"), home):
        if base and base[0] != "~" and (folder := _writable(Path(base, "parablocks").absolute())):
            return folder
    folder = _writable(Path(tempfile.gettempdir()) / f"parablocks-{os.getuid()}", mode=0o700)
    # The cache holds code, so in a shared place it must be this user's alone.
    if folder and folder.lstat().st_uid == os.getuid() and not folder.lstat().st_mode & 0o022:
        return folder
    return None


def _writable(folder: Path, mode: int = 0o777) -> Path | None:
    try:
        folder.mkdir(mode, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


@cache
def _digest(*folders: Path) -> str:
    digest = hashlib.sha256()
    for folder in folders:
        for source in sorted(folder.rglob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause when a kernel is not in the cache."""

    said = False

    def on_start(self, compiling: Any) -> None:
        if not compiling.data["dispatcher"].py_func.__module__.startswith("parablocks."):
            return
        progress.report(text="Compiling kernels")
        # ParaView shows sys.stderr as an error, and this is none.
        if not self.said and sys.__stderr__:
            self.said = True
            sys.__stderr__.write(
                "Parablocks is compiling kernels for first use; 'parablocks warm' does it ahead.\n"
            )
            sys.__stderr__.flush()

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
