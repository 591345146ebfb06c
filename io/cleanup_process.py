"""Removes this process's unfinished files if it is killed before it can do so itself.

That is no rare case: mpiexec kills the other ranks when one has ended, MPICH's kills all when its
terminal closes, and SIGTERM kills a script that has no handler. So a small shell pipeline in a
session of its own reads the files' names, and deletes those that are left when its input ends.
"""

from __future__ import annotations

import atexit
import os
import signal
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

# `sort` holds all names back until the end, and puts a folder after the files in it.
_PIPELINE = "LC_ALL=C sort -rz | xargs -0 rm -df --"


def remove_if_killed(path: Path) -> None:
    """Register an absolute path: a file whose name is never used again, or a folder."""
    with suppress(OSError):  # writing the file matters more than this
        os.write(_cleanup_pipe(os.getpid()), os.fsencode(path) + b"\0")


@cache
def _cleanup_pipe(process: int) -> int:
    """Start the cleanup process, and return the pipe to it. A forked process gets its own."""
    reading, writing = os.pipe()  # both stay open here, so that writing can never raise SIGPIPE
    os.set_blocking(writing, False)
    cleanup = subprocess.Popen(
        ["/bin/sh", "-c", _PIPELINE],
        stdin=reading,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    atexit.register(_stop, cleanup, process)
    return writing


def _stop(cleanup: subprocess.Popen[bytes], process: int) -> None:
    if os.getpid() == process:
        with suppress(ProcessLookupError):
            os.killpg(cleanup.pid, signal.SIGKILL)
        cleanup.wait()
