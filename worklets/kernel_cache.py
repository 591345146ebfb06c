"""Compiled kernels on disk, shared safely by any processes and processors.

Numba's own cache keeps an index for each function, which two processes that save at once can leave
pointing at each other's code. Here there is no index. Each compiled kernel is one file, named by
its fingerprint, which appears whole or not at all and carries a checksum.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import pickle
import secrets
import tempfile
import time
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from numba.core import caching, compiler, serialize, sigutils
from numba.core.base import BaseContext
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher

from parablocks.base.loading import undisturbed
from parablocks.perf import progress
from parablocks.worklets.fingerprint import fingerprint

_CHECKSUM_BYTES = hashlib.sha256().digest_size

# How long to wait for another process that compiles the same kernel. It may have been suspended.
_PATIENCE_SECONDS = 60
_NAP_SECONDS = 0.05


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """Takes the place of Numba's cache in ``kernel``."""

    def __init__(self, kernel: Dispatcher, folder: Path) -> None:
        self._kernel, self._folder = kernel, folder
        self._compile = kernel.compile
        self._locks = ExitStack()

    def install(self) -> None:
        self._kernel._cache = self
        self._kernel.compile = self._compile_and_unlock

    def load_overload(
        self, signature: object, context: BaseContext
    ) -> compiler.CompileResult | None:
        """The compiled kernel, or ``None`` if this process is to compile it."""
        path = self._path_for(signature)
        saved = _read(path)
        if saved is None:
            self._wait_for_turn(path)
            saved = _read(path)
        if saved is None:
            return None
        return compiler.CompileResult._rebuild(context, *pickle.loads(saved))

    def save_overload(self, signature: object, result: compiler.CompileResult) -> None:
        if result.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        path, content = self._path_for(signature), serialize.dumps(result._reduce())
        temporary = path.with_suffix(f".{secrets.token_hex(8)}.tmp")
        with suppress(OSError):  # on a full disk the kernel still runs
            try:
                temporary.write_bytes(hashlib.sha256(content).digest() + content)
                temporary.replace(path)
            finally:
                temporary.unlink(missing_ok=True)

    def _path_for(self, signature: object) -> Path:
        argument_types, _ = sigutils.normalize_signature(signature)
        processor = self._kernel.targetctx.codegen().magic_tuple()
        digest = fingerprint(self._kernel, tuple(argument_types), processor)
        return self._folder / f"{self._kernel.__name__}-{digest}.kernel"

    def _compile_and_unlock(self, signature: object) -> object:
        # Threads take turns here, so that none closes a lock file on which another waits.
        with global_compiler_lock, self._locks:
            return undisturbed(lambda: self._compile(signature))

    def _wait_for_turn(self, path: Path) -> None:
        """Let one process compile while the others wait. That saves work, and guards nothing."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        lock_path = path.with_suffix(".lock")
        with suppress(OSError):  # some file systems have no locks
            lock = self._locks.enter_context(lock_path.open("ab"))
            self._locks.callback(_remove, lock_path)
            while time.monotonic() < deadline and _read(path) is None:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    return
                except BlockingIOError:
                    progress.report(text="Compiling kernels")
                    time.sleep(_NAP_SECONDS)


def _read(path: Path) -> bytes | None:
    """What was saved in ``path``, unless it is missing or damaged."""
    try:
        saved = path.read_bytes()
    except OSError:
        return None
    checksum, content = saved[:_CHECKSUM_BYTES], saved[_CHECKSUM_BYTES:]
    return content if hashlib.sha256(content).digest() == checksum else None


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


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
