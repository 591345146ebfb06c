"""Outputs replace the old ones together or not at all.

Each file is written as a hidden temporary file beside its target. Once those of all ranks are on
the disk, rank 0 moves the old files aside, renames the temporary ones, and only then deletes the
old. If a step fails it moves everything back, and if it is killed, its ``cleanup_process`` does.
Old and new files are never mixed, even if the machine stops half way.
"""

from __future__ import annotations

import os
import secrets
import shutil
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

from parablocks import perf
from parablocks.base import cleanup
from parablocks.base.files import FileError, FilePath, blaming
from parablocks.comm import AbortedError, Group
from parablocks.comm.wire import Buffer
from parablocks.io import cleanup_process
from parablocks.io.targets import InputFiles, require_writable

_LONGEST_STEM = 50  # characters, so that the temporary name fits where the name does
_SECONDS_FOR_RANK_0 = 2  # how long a rank that must exit waits for rank 0 to finish renaming

_lock = threading.RLock()  # held while files are made, renamed or removed
_abandoned = threading.Event()
_all_pending: weakref.WeakSet[PendingFiles] = weakref.WeakSet()
_enclosing: ContextVar[PendingFiles | None] = ContextVar("enclosing", default=None)


@dataclass
class _Changes:
    """What is to happen in the file system. All paths are absolute."""

    targets: dict[Path, Path] = field(default_factory=dict)  # by temporary file, in writing order
    moves: dict[Path, Path] = field(default_factory=dict)  # the new names of old files
    removals: list[Path] = field(default_factory=list)
    new_folders: set[Path] = field(default_factory=set)
    leftovers: set[Path] = field(default_factory=set)  # other files that discarding deletes

    def include(self, other: _Changes) -> None:
        self.targets |= other.targets
        self.moves |= other.moves
        self.removals += other.removals
        self.new_folders |= other.new_folders
        self.leftovers |= other.leftovers


class _Rename(NamedTuple):
    source: Path
    destination: Path
    undoing: int  # the number of the order to the cleanup process


class PendingFiles:
    """This rank's temporary files, and the old files that go when they take their names.

    No file among rank 0's ``inputs`` is replaced, moved or removed.
    """

    def __init__(self, inputs: InputFiles | None = None) -> None:
        self.inputs = inputs or InputFiles()
        self._changes = _Changes()
        self._renamed: list[_Rename] = []  # so far, in a replacement that is under way
        self._is_idle = threading.Event()  # cleared while rank 0 may be renaming these files
        self._is_idle.set()
        with _lock:
            _all_pending.add(self)

    def new(self, target: FilePath) -> Path:
        """An empty file that is to become ``target``."""
        with _unless_abandoned(), blaming(target, "written"):
            path = require_writable(target)
            temporary = _hidden_beside(path, "part")
            self._changes.targets[temporary] = path
            cleanup_process.order_removal(temporary)
            temporary.touch(exist_ok=False)
            if path.exists():
                shutil.copymode(path, temporary)
        return temporary

    @contextmanager
    def open(self, target: FilePath) -> Iterator[BinaryIO]:
        """A new temporary file of ``target``, open for writing."""
        with blaming(target, "written"), self.new(target).open("r+b") as file:
            yield file

    def make_folder(self, folder: Path, is_new: bool = False) -> None:
        """Make ``folder`` and those above it. They go again on ``discard``.

        ``is_new`` says that it was missing when the run began, though another rank may have made
        it since. Then whichever rank is the last to discard its files removes it.
        """
        folder = folder.absolute()
        with _unless_abandoned(), blaming(folder, "made as a folder"):
            missing = {path for path in (folder, *folder.parents) if not os.path.lexists(path)}
            if is_new:
                missing.add(folder)
            for new_folder in sorted(missing - self._changes.new_folders):
                self._changes.new_folders.add(new_folder)
                cleanup_process.order_removal_of_folder(new_folder)
            folder.mkdir(parents=True, exist_ok=True)

    def share(self, temporary: Path) -> None:
        """Have this rank, too, remove another rank's ``temporary`` if the run is stopped."""
        with _unless_abandoned():
            self._changes.leftovers.add(temporary)

    def remove(self, old: Path) -> None:
        """Have the file ``old`` deleted in the replacement, unless it is an input."""
        self._changes.removals.append(old.absolute())

    def move(self, old: Path, destination: Path) -> None:
        """Have the file ``old`` moved in the replacement, to a name that is free."""
        self._changes.moves[old.absolute()] = destination.absolute()

    def sync(self) -> None:
        """Wait until the files are on the disk. Some file systems say only now that it is full."""
        for temporary, path in self._changes.targets.items():
            _require_not_abandoned()
            with blaming(path, "written"):
                _sync(temporary)

    def hand_to(self, other: PendingFiles) -> None:
        """Leave it to ``other`` to rename or to discard these files."""
        with _unless_abandoned():
            other._changes.include(self._changes)
            self._changes = _Changes()

    def replace(self, group: Group) -> None:
        """Give all ranks' files their names, or else raise and change nothing. Collective."""
        self._is_idle.clear()
        try:
            everyones = group.gather(self._changes)
            if group.rank == 0:
                with _unless_abandoned():
                    for changes in everyones[1:]:
                        self._changes.include(changes)
                        for temporary in changes.targets:  # which an undoing would bring back
                            cleanup_process.order_removal(temporary)
                    self._rename_all()
            group.allreduce(0)
            self._changes = _Changes()
        finally:
            self._is_idle.set()

    def discard(self) -> None:
        """Remove the temporary files, and the folders that were made for them."""
        with _lock:
            self._undo_renames()
            for path in (*self._changes.targets, *self._changes.leftovers):
                with suppress(OSError):
                    path.unlink()
            for folder in sorted(self._changes.new_folders, reverse=True):
                with suppress(OSError):  # it is not empty
                    folder.rmdir()
            self._changes = _Changes()

    def _rename_all(self) -> None:
        changes = self._changes
        # If a target was written twice, the later file counts.
        pending = {target: temporary for temporary, target in changes.targets.items()}
        for path in (*pending, *changes.moves):
            self.inputs.protect(require_writable(path))
        unwritten = (path for path in changes.removals if path.resolve() not in pending)
        removals = [path for path in unwritten if self.inputs.find(path) is None]
        # A lone file is replaced in one step, so that a reader never finds it missing.
        is_lone = len(pending) == 1 and not (removals or changes.moves)
        set_aside = []
        try:
            for old, destination in changes.moves.items():
                self._move_away(old, destination)
            for old in () if is_lone else (*reversed(pending), *removals):
                if os.path.lexists(old):
                    set_aside.append(_hidden_beside(old, "old"))
                    self._move_away(old, set_aside[-1])
            for target, temporary in pending.items():
                if not is_lone:
                    cleanup_process.order_removal(target, self._note_rename(temporary, target))
                with blaming(target, "replaced"):
                    temporary.replace(target)
            cleanup_process.withdraw((each.undoing for each in self._renamed), set_aside)
        except BaseException as error:
            self._undo_renames()
            if stranded := [str(path) for path in set_aside if os.path.lexists(path)]:
                names = ", ".join(stranded)
                raise FileError(f"{error} The old files could not be put back: {names}.") from None
            raise
        # From here on the new files stay, and all that is left to discard is the old ones.
        superseded = changes.targets.keys() - pending.values()
        self._renamed = []
        self._changes = _Changes(leftovers={*set_aside, *superseded})
        for folder in {target.parent for target in pending}:
            _sync_folder(folder)
        self.discard()

    def _move_away(self, old: Path, destination: Path) -> None:
        cleanup_process.order_move(destination, old, self._note_rename(old, destination))
        with blaming(old, "replaced"):
            old.replace(destination)

    def _note_rename(self, source: Path, destination: Path) -> int:
        """This comes first, as a signal may come at any time. Returns a number for the undoing."""
        self._renamed.append(_Rename(source, destination, cleanup_process.new_number()))
        return self._renamed[-1].undoing

    def _undo_renames(self) -> None:
        while self._renamed:
            source, destination, undoing = self._renamed[-1]
            if not os.path.lexists(source):
                with suppress(OSError):  # an old file then stays under its hidden name
                    destination.replace(source)
            cleanup_process.withdraw([undoing])
            self._renamed.pop()


@contextmanager
def deferring_to(pending: PendingFiles) -> Iterator[PendingFiles]:
    """Inside the block, whatever is written through ``replacing`` waits among ``pending``.

    The block ends by replacing the files. Whatever is still pending after it is discarded.
    """
    token = _enclosing.set(pending)
    try:
        yield pending
    finally:
        _enclosing.reset(token)
        pending.discard()


@contextmanager
def replacing(group: Group, inputs: InputFiles | None = None) -> Iterator[PendingFiles]:
    """All ranks' new files replace their targets if no rank fails in the block. Collective.

    Inside another such block, or one of ``deferring_to``, they wait for the end of that one, and
    its ``inputs`` count unless others are given.
    """
    outer = _enclosing.get()
    with deferring_to(PendingFiles(inputs or (outer.inputs if outer else None))) as pending:
        yield pending
        pending.sync()
        if outer:
            group.allreduce(0)
            pending.hand_to(outer)
        else:
            pending.replace(group)


def abandon_pending_files() -> None:
    """Remove this process's temporary files and allow no more: it is about to exit on a signal.

    Any thread may call it. A replacement that is under way is completed or undone first. From then
    on, whatever tries to write raises ``AbortedError``.
    """
    with _lock:
        _abandoned.set()
        abandoned = list(_all_pending)
        for pending in abandoned:
            pending.discard()
    for pending in abandoned:  # the launcher kills rank 0 as soon as another rank exits
        pending._is_idle.wait(_SECONDS_FOR_RANK_0)


cleanup.ACTIONS.append(abandon_pending_files)


@contextmanager
def shared_temporary(group: Group, target: FilePath) -> Iterator[int]:
    """A descriptor of one file that all ranks write, and that replaces ``target``. Collective."""
    with replacing(group) as pending:
        [temporary] = group.allreduce([pending.new(target)] if group.rank == 0 else [])
        with blaming(target, "written"):
            descriptor = os.open(temporary, os.O_WRONLY)
            try:
                group.allreduce(0)  # a failure removes the file: all must have it open by then
                pending.share(temporary)
                yield descriptor
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def write_at(descriptor: int, offset: int, data: bytes | Buffer) -> None:
    """Write with the system's call. MPI-IO would hide that a disk is full."""
    rest = memoryview(data if isinstance(data, bytes) else data.data)
    while rest:
        count = os.pwrite(descriptor, rest, offset)
        rest, offset = rest[count:], offset + count
    perf.count("bytes written", len(data))


@contextmanager
def _unless_abandoned() -> Iterator[None]:
    with _lock:
        _require_not_abandoned()
        yield


def _require_not_abandoned() -> None:
    if _abandoned.is_set():
        raise AbortedError("The run was stopped, and nothing more is written.")


def _hidden_beside(path: Path, ending: str) -> Path:
    return path.with_name(f".{path.name[:_LONGEST_STEM]}.{secrets.token_hex(4)}.{ending}")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # not every file system can
        _sync(folder)
