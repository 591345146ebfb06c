"""Whether a file may be written: its folder takes it, and the run does not read it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from parablocks.base.files import FileError, FilePath, blaming


def require_writable(target: FilePath) -> Path:
    """Where ``target`` really is, if a file may be put there."""
    with blaming(target, "written", ValueError), blaming(target, "written"):
        path = Path(os.path.realpath(target))
        if path.exists() and not path.is_file():
            cause = "it is a folder" if path.is_dir() else "it is not an ordinary file"
        elif not path.parent.is_dir():
            cause = f"there is no folder {path.parent}"
        elif not os.access(path.parent, os.W_OK | os.X_OK):
            cause = f"the folder {path.parent} is read-only"
        elif path.exists() and not os.access(path, os.W_OK):
            cause = "it is read-only"
        else:
            return path
    raise FileError(f"{target} cannot be written: {cause}.")


class InputFiles:
    """The files that a run reads. They are recognised under any name, so also through links.

    ``list_paths`` is called only once a target turns out to exist, since listing the pieces of a
    long series takes time.
    """

    def __init__(self, list_paths: Callable[[], Iterable[FilePath]] = tuple) -> None:
        self._list_paths = list_paths

    def find(self, path: FilePath) -> FilePath | None:
        """The name under which the run reads ``path``, if it does."""
        identity = _identity(path)
        return self._by_identity.get(identity) if identity else None

    def protect(self, target: FilePath, remedy: str = "Write the result to another file.") -> None:
        """Raise ``FileError`` if ``target`` is one of the inputs."""
        if (name := self.find(target)) is None:
            return
        if os.path.abspath(name) == os.path.abspath(target):  # noqa: PTH100
            raise FileError(f"{target} is the input, or a part of it. {remedy}")
        raise FileError(f"{target} is the input {name} under another name. {remedy}")

    @cached_property
    def _by_identity(self) -> dict[tuple[int, int] | None, FilePath]:
        return {_identity(path): path for path in self._list_paths()}


def _identity(path: FilePath) -> tuple[int, int] | None:
    """The device and the inode of a file, or ``None`` if there is no such file."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
