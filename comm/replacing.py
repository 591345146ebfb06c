"""Files are written under temporary names, and take their own only once all are whole."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from parablocks import perf
from parablocks.comm.faults import FileError, FilePath, blaming
from parablocks.comm.group import Group
from parablocks.comm.wire import Buffer

_LONGEST_STEM = 50  # characters, so that the temporary name fits where the name does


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


class Drafts:
    """This rank's temporary files, each beside its target."""

    def __init__(self) -> None:
        self._targets: dict[Path, Path] = {}

    def new(self, target: FilePath) -> Path:
        """An empty file that is to become ``target``."""
        path = require_writable(target)
        draft = path.with_name(f".{path.name[:_LONGEST_STEM]}.{secrets.token_hex(4)}.part")
        with blaming(target, "written"):
            draft.touch(exist_ok=False)
            self._targets[draft] = path
            if path.exists():
                shutil.copymode(path, draft)
        return draft

    def sync(self) -> None:
        for draft, path in self._targets.items():
            with blaming(path, "written"):
                _sync(draft)

    def rename(self) -> None:
        for draft, path in self._targets.items():
            with blaming(path, "written"):
                draft.replace(path)
        for folder in {path.parent for path in self._targets.values()}:
            with suppress(OSError):  # not every file system can
                _sync(folder)

    def discard(self) -> None:
        for draft in self._targets:
            with suppress(OSError):
                draft.unlink()


@contextmanager
def replacing(group: Group) -> Iterator[Drafts]:
    """All ranks' drafts replace their targets if no rank fails in the block. Collective."""
    drafts = Drafts()
    try:
        yield drafts
        drafts.sync()
        group.allreduce(0)
        drafts.rename()
    finally:
        drafts.discard()
    group.allreduce(0)


@contextmanager
def shared_draft(group: Group, target: FilePath) -> Iterator[int]:
    """A descriptor of one draft that all ranks write, and that replaces ``target``. Collective."""
    with replacing(group) as drafts:
        [draft] = group.allreduce([drafts.new(target)] if group.rank == 0 else [])
        with blaming(target, "written"):
            descriptor = os.open(draft, os.O_WRONLY)
            try:
                group.allreduce(0)  # a failure removes the draft: all must have it open by then
                yield descriptor
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def write_at(descriptor: int, offset: int, data: bytes | Buffer) -> None:
    """It calls the system, not MPI-IO, which hides that a disk is full."""
    rest = memoryview(data if isinstance(data, bytes) else data.data)
    while rest:
        count = os.pwrite(descriptor, rest, offset)
        rest, offset = rest[count:], offset + count
    perf.count("bytes written", len(data))


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
