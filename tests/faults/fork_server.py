"""A program that runs commands one at a time, and sees each to the end of its last process.

It is started in a mount namespace of its own, where it makes a small disk. Each line of its input
is a request in JSON, and gets one line as the answer. ``hooks/sitecustomize.py`` tells how the
Pythons of a command become forks of this process, which has VTK and the kernels loaded already.
"""

import ctypes
import fcntl
import gc
import json
import marshal
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from parablocks.base import launcher

DISK_SIZE = "8M"
PR_SET_CHILD_SUBREAPER = 36
LOW_DESCRIPTORS = 128  # kept free here for those that a fork takes over from its stand-in


class Forked(BaseException):
    """Takes a fork out of the server's loops, to run a command line."""


def serve(folder):
    requests, answers = map(high_descriptor, (0, 1))
    requests, answers = os.fdopen(requests), os.fdopen(answers, "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    while os.open(os.devnull, os.O_RDONLY) < LOW_DESCRIPTORS:
        pass
    # What killed ranks leave in shared memory goes with this namespace.
    for place, size in ((folder / "disk", DISK_SIZE), ("/dev/shm", "2G")):
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", place], check=True)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans become its children
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(str(folder / "socket"))
    listener.listen()
    print(os.getpid(), file=answers)
    for request in map(json.loads, requests):
        answer = rehearse(**request) if "arguments" in request else run(listener, **request)
        print(json.dumps(answer), file=answers)


def high_descriptor(descriptor):
    return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, LOW_DESCRIPTORS + 1)


def rehearse(arguments, folder):
    """Run a command line in this process, which so loads all that it needs."""
    os.chdir(folder)
    with suppress(SystemExit):
        run_as_python(arguments)
    assert "mpi4py.MPI" not in sys.modules, "Each fork must start MPI for itself."
    sys.stdout.flush()
    gc.freeze()  # or else each fork would copy all memory, to look for garbage in it


def run_as_python(arguments):
    if arguments[0] == "-m":
        sys.argv = arguments[1:]
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = arguments
        runpy.run_path(arguments[0], run_name="__main__")


def run(listener, command, environment, folder, log, seconds):
    """The command's status; or ``None`` if one of its processes outlasts ``seconds``."""
    others, stand_ins, statuses = children(), {}, {}
    os.chdir(folder)
    first = os.posix_spawn(
        "/bin/sh",
        ["sh", "-c", 'export FAULTS_LAUNCHER=$$; exec "$@" >"$0" 2>&1', log, *command],
        environment,
        setsid=True,
        setsigdef=signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP},
    )
    deadline = time.monotonic() + seconds
    while running := children() - others:
        if time.monotonic() > deadline:
            for process in running:
                os.kill(process, signal.SIGKILL)
        if select.select([listener], [], [], 0.01)[0]:
            stand_in = listener.accept()[0]
            stand_ins[fork_for(stand_in)] = stand_in
        for process in running:
            ended, status = os.waitpid(process, os.WNOHANG)
            if ended:
                statuses[process] = os.waitstatus_to_exitcode(status)
            if ended in stand_ins:
                with stand_ins.pop(ended) as stand_in, suppress(OSError):
                    stand_in.send(b"%d" % statuses[process])
    return statuses[first] if time.monotonic() <= deadline else None


def children():
    listings = Path("/proc/self/task").glob("*/children")
    return {int(child) for listing in listings for child in listing.read_text().split()}


def fork_for(stand_in):
    message, descriptors, *_ = socket.recv_fds(stand_in, 2**17, LOW_DESCRIPTORS)
    if fork := os.fork():
        for descriptor in descriptors:
            os.close(descriptor)
        return fork
    try:
        process = marshal.loads(message)
        take_the_place_of(process, *descriptors)
        stand_in.send(b"fork %d" % os.getpid())
    except (EOFError, OSError):  # the stand-in has been killed already
        os._exit(1)
    raise Forked(process["arguments"])


def take_the_place_of(process, lifeline, *descriptors):
    os.setsid()
    os.set_inheritable(lifeline, False)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    os.closerange(3, LOW_DESCRIPTORS)
    for passed, number in zip(descriptors, process["descriptors"], strict=True):
        os.dup2(passed, number)
        os.close(passed)
    os.chdir(process["folder"])
    os.environ.clear()
    os.environ.update(process["environment"])
    if os.environ["FAULTS_LAUNCHER"] == str(process["id"]):
        os.environ["FAULTS_LAUNCHER"] = str(os.getpid())
    for function in vars(launcher).values():  # which have looked at the server's environment
        if hasattr(function, "cache_clear"):
            function.cache_clear()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # as in any Python that starts
    signal.pthread_sigmask(signal.SIG_SETMASK, process["blocked"])


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).with_name("hooks"))
    import planting

    try:
        serve(Path(sys.argv[1]))
        sys.exit()
    except Forked as fork:
        [command_line] = fork.args
    planting.begin()
    run_as_python(command_line)
