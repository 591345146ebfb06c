"""A small process that puts the files in order after this one has ended, however that was.

Being killed is no rare case: mpiexec kills the other ranks when one has ended, MPICH's kills all
when its terminal closes, and SIGTERM kills a script that has no handler. So a shell in a session of
its own collects *orders*, which are commands such as "remove this file". When its input ends, it
runs those that have not been withdrawn, the latest first. All paths must be absolute.
"""

from __future__ import annotations

import atexit
import itertools
import os
import shlex
import socket
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

# Each record is ": NUMBER; { COMMAND; } #//" between zero bytes. These programs may be killed too.
# Even then, no order may run that has been withdrawn, or that has only half of its path:
# - `sort` comes first and holds all back until the end, so only the oldest records can be lost.
# - `grep` drops a record that has been cut short. No path has the two slashes.
# - `sh` refuses a command whose closing brace is missing.
# A batch system sends its signals to every process of a job, so those are ignored.
_PIPELINE = r"trap '' INT TERM USR1 USR2; sort -rz | grep -az ' #//$' | tr '\0' '\n' | sh"

_numbers = itertools.count()


def new_number() -> int:
    """One for an order that may have to be withdrawn. Note it down before giving the order."""
    return next(_numbers)


def order_removal(file: Path, number: int | None = None) -> None:
    """Have ``file`` removed if it is still there."""
    _order(new_number() if number is None else number, _removal(file))


def order_move(source: Path, destination: Path, number: int) -> None:
    """Have ``source`` renamed if it is there."""
    _order(number, f"! {_exists(source)} || mv -f {_quoted(source)} {_quoted(destination)}")


def order_removal_of_folder(folder: Path) -> None:
    """Have ``folder`` removed if it is empty, and this process has been killed."""
    _order(new_number(), f'[ "$has_exited" ] || rmdir {_quoted(folder)}')


def withdraw(orders: Iterable[int], then_remove: Iterable[Path] = ()) -> None:
    """Withdraw ``orders``, and have other files removed instead. All of that holds, or none."""
    commands = [*(f"withdrawn_{number}=1" for number in orders), *map(_removal, then_remove)]
    if commands:
        _send(new_number(), "; ".join(commands))


def _order(number: int, command: str) -> None:
    _send(number, f'[ "$withdrawn_{number}" ] || {command}')


def _removal(file: Path) -> str:
    return f"! {_exists(file)} || rm -f {_quoted(file)}"  # the test needs no process, as rm does


def _exists(path: Path) -> str:
    return f"{{ [ -e {_quoted(path)} ] || [ -L {_quoted(path)} ]; }}"


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))


def _send(number: int, command: str) -> None:
    if connection := _connection(os.getpid()):
        record = f"\0: {number:015}; {{ {command}; }} #//\0"
        with suppress(OSError):  # somebody has killed it, or this process is exiting
            connection.sendall(os.fsencode(record), socket.MSG_NOSIGNAL)


@cache
def _connection(process: int) -> socket.socket | None:
    """A forked ``process`` gets a cleanup process of its own."""
    with suppress(OSError):  # none can be started, and writing the files matters more
        return _start(process)
    return None


def _start(process: int) -> socket.socket:
    ours, theirs = socket.socketpair()
    with theirs:
        shell = subprocess.Popen(
            ["/bin/sh", "-c", _PIPELINE],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"},
            start_new_session=True,
        )
    # A fork that kept it open would put off the cleanup, which might then undo a later run's work.
    os.register_at_fork(after_in_child=ours.close)
    atexit.register(_finish, ours, shell, process)
    return ours


def _finish(connection: socket.socket, shell: subprocess.Popen[bytes], process: int) -> None:
    if os.getpid() == process:
        _send(new_number(), "has_exited=1")
        with connection, suppress(OSError):  # somebody has killed it
            connection.shutdown(socket.SHUT_WR)
        shell.wait()
