"""Errors that name a file and what is wrong with it."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from parablocks.base.errors import InputError, ParablocksError

FilePath = str | os.PathLike[str]


class FileError(InputError):
    """A file is missing or damaged, or cannot be written."""


@contextmanager
def blaming(path: FilePath, doing: str = "read", kind: type[Exception] = OSError) -> Iterator[None]:
    """Turn an error of ``kind`` in the block into a FileError: "``path`` cannot be ``doing``"."""
    try:
        yield
    except (ParablocksError, MemoryError):
        raise
    except kind as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise FileError(f"{path} cannot be {doing}: {cause.rstrip('.')}.") from None


def size_of(path: FilePath) -> int:
    """The size of what must be an ordinary file. Opening a pipe could wait for ever."""
    with blaming(path, kind=ValueError), blaming(path):
        status = Path(path).stat()
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "not an ordinary file"
        raise FileError(f"{path} cannot be read: it is {kind}.")
    return status.st_size


def beginning(path: FilePath, size: int) -> bytes:
    """The first ``size`` bytes of a file, or all if it has fewer."""
    size = min(size, size_of(path))
    with blaming(path), Path(path).open("rb") as file:
        return file.read(size)


def damaged(path: FilePath, cause: str) -> FileError:
    return FileError(f"{path} is damaged: {cause}. Write or copy it again.")


def unknown_version(subject: str, found: object, known: int) -> FileError:
    """The error for a file that a later release has written."""
    versions = f"of version {found}, and this Parablocks reads version {known}"
    return FileError(f"{subject} {versions}. Install a newer one.")
