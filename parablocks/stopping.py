"""Ctrl-C, SIGTERM and SIGHUP end a command at once, with one line and nothing left behind.

Python runs a signal's handler only between two of its own steps, and a kernel, the compiler or MPI
may not return for minutes. So a thread waits for the signal as well. Whichever comes first removes
the unfinished files, ends the programs that this one has started, and exits.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import NoReturn

from parablocks.base import cleanup, launcher, linux

SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP

_HAS_PARENT = "PARABLOCKS_HAS_PARENT"  # set for the programs that a command starts
_SECONDS_FOR_OTHER_RANKS = 0.3  # to tidy up: mpiexec kills them as soon as one rank has exited
_SECONDS_FOR_CHILDREN = 5  # to end by themselves, before they are killed

# SIGTERM lets the ranks tidy up. One that waits for the dead rank in MPI_Init needs SIGKILL.
_WATCH_AND_END_STEP = f"""
read _ && exit
trap '' TERM
scancel --signal=TERM "$0"
sleep {_SECONDS_FOR_CHILDREN}
scancel --signal=KILL "$0"
"""

_is_stopping = threading.Event()
_exiting = threading.RLock()  # taken for good by the thread that ends the process
_starting = threading.Lock()  # held from the start of a child until it is in `_children`
_children: list[_Child] = []


@contextmanager
def on_signals() -> Iterator[None]:
    """Inside the block the signals end the process, except those that are ignored, as by nohup."""
    earlier_descriptor, earlier_handlers = _take_over_signals()
    try:
        with _ending_other_tasks_if_killed():
            yield
    finally:
        if _is_stopping.is_set():
            _wait_for_exit()
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)
        signal.set_wakeup_fd(earlier_descriptor)


@contextmanager
def _ending_other_tasks_if_killed() -> Iterator[None]:
    """Unlike mpiexec, srun lets the other ranks wait for one that has died.

    So an idle shell waits for a line from here, and ends the step if its input closes without one.
    """
    if not (step := launcher.slurm_step()):
        yield
        return
    command, quiet = ["/bin/sh", "-c", _WATCH_AND_END_STEP, step], subprocess.DEVNULL
    watcher = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
    try:
        yield
    finally:
        watcher.communicate(b"\n")


def _take_over_signals() -> tuple[int, dict[int, signal._HANDLER]]:
    """Returns the earlier wake-up descriptor, and the earlier handlers."""
    not_ignored = [number for number in SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    descriptor = signal.set_wakeup_fd(_pipe_to_waiting_thread(os.getpid()))
    handlers: dict[int, signal._HANDLER] = {
        number: signal.signal(number, _handle) for number in not_ignored
    }
    if launcher.is_rank():  # it may have inherited what `_Child` has blocked for mpiexec
        signal.pthread_sigmask(signal.SIG_UNBLOCK, not_ignored)
    return descriptor, handlers


def on_signals_if_under_mpiexec() -> None:
    """As ``on_signals``, for the rest of the process, unless a script has a handler of its own."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if launcher.is_launched() and is_main_thread and not callable(signal.getsignal(signal.SIGTERM)):
        _take_over_signals()


@contextmanager
def started(
    command: Sequence[str],
    settings: dict[str, str],
    stdout: int | None = None,
    stderr: int | None = None,
) -> Iterator[subprocess.Popen[str]]:
    """A running program with further environment ``settings``, which a signal ends too."""
    with _starting:
        child = _Child(command, os.environ | settings | {_HAS_PARENT: "1"}, stdout, stderr)
        _children.append(child)
    try:
        with child.witness, child.process:
            yield child.process
    finally:
        _children.remove(child)


def stop(number: int) -> NoReturn:
    """End the process, with the status that a shell gives for the signal ``number``."""
    _is_stopping.set()
    for action in cleanup.ACTIONS:
        action()
    if not _exiting.acquire(blocking=False):
        _wait_for_exit()
    with _starting:
        children = _children[::-1]
    for child in children:
        child.end()
    if _HAS_PARENT not in os.environ and launcher.in_job().rank == 0:
        erasure = b"\r\033[K" if os.isatty(2) else b""  # of the progress bar
        with suppress(OSError):  # the terminal may be gone
            os.write(2, erasure + b"parablocks: Aborted.\n")
    if launcher.is_rank():
        time.sleep(_SECONDS_FOR_OTHER_RANKS)
        is_unknown_to_mpich = launcher.is_from_mpich() and "mpi4py.MPI" not in sys.modules
        if is_unknown_to_mpich and not children:
            end_all_ranks()
    os._exit(128 + number)


def end_all_ranks() -> NoReturn:
    """End this rank in the one way that every mpiexec answers by ending the others.

    MPICH's overlooks a rank that merely exits before it has started MPI, whatever its status.
    """
    os.kill(os.getpid(), signal.SIGKILL)
    _wait_for_exit()


class _Child:
    """A program that gets exactly one signal, SIGTERM, however this process is stopped.

    On Ctrl-C MPICH's mpiexec prints advice, and on SIGHUP it kills its ranks, so both are blocked.
    On a second SIGTERM Open MPI's deserts its ranks, so it must not get one from here if the whole
    process group has had one. The ``witness`` is an idle member of that group, whose status tells.
    """

    def __init__(
        self, command: Sequence[str], env: dict[str, str], out: int | None, err: int | None
    ) -> None:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGHUP])
        try:
            # Under a launcher, the child needs the descriptor on which MPI reaches that.
            self.process = subprocess.Popen(
                command, env=env, text=True, stdout=out, stderr=err, close_fds=False
            )
            self.witness = subprocess.Popen(["/bin/sh", "-c", "read _"], stdin=subprocess.PIPE)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def end(self) -> None:
        assert self.witness.stdin
        self.witness.stdin.close()
        if _status_of(self.witness) != -signal.SIGTERM:
            self.process.terminate()
        _hurry_open_mpi(self.process.pid)
        _status_of(self.process)


def _hurry_open_mpi(mpiexec: int) -> None:
    """Open MPI lets the ranks work on for a second, so those on this node are told directly.

    They get SIGHUP, on which pvbatch does not print a stack trace.
    """
    with suppress(OSError):  # some have ended already
        for rank in linux.children_with(mpiexec, "OMPI_COMM_WORLD_RANK"):
            os.kill(rank, signal.SIGHUP)


def _status_of(process: subprocess.Popen[str] | subprocess.Popen[bytes]) -> int | None:
    """Wait for ``process``, and kill it if it takes too long.

    ``Popen.wait`` would need a lock that the interrupted main thread may hold.
    """
    deadline = time.monotonic() + _SECONDS_FOR_CHILDREN
    with suppress(ChildProcessError):  # the main thread has seen it end
        while not (ended := os.waitpid(process.pid, os.WNOHANG))[0]:
            if time.monotonic() > deadline:
                process.kill()
            time.sleep(0.01)
        return os.waitstatus_to_exitcode(ended[1])
    return process.returncode


def _handle(number: int, frame: object) -> None:
    """Stop in the main thread, which must not go on and complain that its files are gone."""
    for each in SIGNALS:
        signal.signal(each, _ignore)
    if not _starting.locked():  # or else the waiting thread does it, a moment later
        stop(number)


def _ignore(number: int, frame: object) -> None:
    """For a second signal, which must not cut the tidying short."""


@cache
def _pipe_to_waiting_thread(process: int) -> int:
    """One thread serves all commands. It is keyed on the process, since a fork loses threads."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    threading.Thread(target=_wait_for_signal, args=[reading], daemon=True).start()
    return writing


def _wait_for_signal(descriptor: int) -> None:
    """Python writes the number of each signal to this pipe, at once and in any thread."""
    with open(descriptor, "rb", buffering=0) as pipe:
        while received := pipe.read(1):
            if signal.getsignal(received[0]) in (_handle, _ignore):  # a script may have its own
                stop(received[0])


def _wait_for_exit() -> NoReturn:
    while True:
        time.sleep(1)
