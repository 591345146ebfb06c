"""Ctrl-C, SIGTERM and SIGHUP: one line, the signal's status, and no file or process left."""

import os
import re
import signal
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from signal import SIGHUP, SIGINT, SIGKILL, SIGTERM

import numpy as np
import pytest

from parablocks import installation, launch
from parablocks.filters import BlockThreshold, JetInCrossFlow
from support.programs import PARABLOCKS, TIMEOUT, pvbatch, succeed, wait_until
from support.running import messages

pytestmark = pytest.mark.both_builds
LINE = "parablocks: Aborted."


def processes_with(mark):
    """The ids of the live processes that have ``mark`` in their environment."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if mark.encode() in (process / "environ").read_bytes():
                found.append(int(process.name))
    return found


def interrupted(command, folder, number, send=os.killpg, **settings):
    """The status and the lines of a command that gets a signal in the middle of its work.

    That is when it compiles, or has a draft in ``folder``. It returns when no process is left.
    """
    mark, log = f"run-{uuid.uuid4()}", folder.with_name(f"{folder.name}.log")
    environment = os.environ | installation.mpi_settings() | settings | {"MARK": mark}

    def is_at_work():
        return "compiling" in log.read_text() or list(folder.rglob(".*.part"))

    with log.open("w") as output:
        job = subprocess.Popen(
            ["env", "--default-signal", *map(str, command)],  # the tests may ignore some
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        wait_until(lambda: job.poll() is not None or is_at_work())
        assert job.poll() is None, log.read_text()
        send(job.pid, number)
        job.wait(TIMEOUT)
        wait_until(lambda: not processes_with(mark))
    finally:
        for process in processes_with(mark):
            os.kill(process, SIGKILL)
    return job.returncode, [line for line in log.read_text().splitlines() if "compil" not in line]


def interrupted_command(tmp_path, launcher, options, number, send=os.killpg):
    """With an empty cache, it has kernels to compile."""
    (folder := tmp_path / "run").mkdir()
    np.save(folder / "in.npy", np.arange(27.0).reshape(3, 3, 3))
    (folder / "out.pblk").write_text("old")
    command = [*launcher, *"morse-smale in.npy -o out.pblk --scalars ImageFile".split(), *options]
    outcome = interrupted(command, folder, number, send, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    assert sorted(path.name for path in folder.iterdir()) == ["in.npy", "out.pblk"]
    assert (folder / "out.pblk").read_text() == "old"
    return outcome


def rarely(*values):
    return pytest.param(*values, marks=pytest.mark.full)


@pytest.mark.mpi
@pytest.mark.parametrize(
    ("count", "number", "send"),
    [
        (2, SIGINT, os.killpg),
        rarely(2, SIGTERM, os.killpg),
        rarely(2, SIGTERM, os.kill),
        rarely(3, SIGHUP, os.killpg),
        rarely(1, SIGINT, os.killpg),
        rarely(1, SIGHUP, os.kill),
    ],
)
def test_a_signal_ends_a_command_with_one_line_and_nothing_left(tmp_path, count, number, send):
    outcome = interrupted_command(tmp_path, PARABLOCKS, ["-n", count], number, send)
    assert outcome == (128 + number, [LINE])


@pytest.mark.mpi
@pytest.mark.full
@pytest.mark.parametrize("number", [SIGHUP, SIGINT, SIGTERM])
def test_nothing_is_left_under_the_users_own_mpiexec(tmp_path, number):
    launcher = [*installation.mpiexec(Path(sys.executable)), "-n", 2, *PARABLOCKS]
    status, lines = interrupted_command(tmp_path, launcher, [], number)
    assert status != 0
    # MPICH's mpiexec dies of SIGHUP, and takes its ranks with it. From version 5 on, Open MPI's
    # passes on no more of their output once it has had a signal.
    is_silent = re.search(r"Open MPI\) [5-9]", succeed([launcher[0], "--version"]))
    if status != -SIGHUP and not is_silent:
        assert [line for line in lines if not line.startswith("[mpiexec@")] == [LINE]


IN_A_LONG_CALL = """
import hashlib, pathlib
from parablocks.io.replacing import PendingFiles

drafts = PendingFiles()
drafts.make_folder(pathlib.Path("pieces"), is_new=True)
drafts.new("pieces/a piece's\\nname")
hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)  # like a kernel, and for a quarter of an hour
"""


def test_a_call_that_python_cannot_interrupt_is_ended_too(tmp_path):
    script = (
        f"from parablocks import stopping\nwith stopping.on_signals(): exec({IN_A_LONG_CALL!r})"
    )
    assert interrupted([sys.executable, "-c", script], tmp_path, SIGTERM) == (143, [LINE])
    assert not list(tmp_path.iterdir())


@pytest.mark.mpi
@pytest.mark.parametrize("number", [SIGHUP, rarely(SIGINT), rarely(SIGTERM)])
def test_a_script_without_handlers_leaves_no_draft_under_mpiexec(tmp_path, number):
    def send_to_both_at_work(group, number):
        wait_until(lambda: len(list(tmp_path.rglob(".*.part"))) == 2)
        os.killpg(group, number)

    # Python's own handler of Ctrl-C would wait for the end of the long call.
    script = f"import signal; signal.signal(signal.SIGINT, signal.SIG_DFL){IN_A_LONG_CALL}"
    command = launch.python(["-c", script], 2)
    status, _ = interrupted(command, tmp_path, number, send_to_both_at_work)
    assert status != 0
    wait_until(lambda: not list(tmp_path.iterdir()))  # the cleanup processes outlive the ranks


@pytest.mark.paraview
@pytest.mark.parametrize(("count", "symmetric"), [(2, False), rarely(2, True), rarely(1, False)])
def test_ctrl_c_ends_pvbatch_and_its_display(tmp_path, count, symmetric):
    (folder := tmp_path / "run").mkdir()
    (script := tmp_path / "script.py").write_text(f"import paraview.simple\n{IN_A_LONG_CALL}")
    command = pvbatch(script, ranks=count, symmetric=symmetric)
    assert interrupted(command, folder, SIGINT, DISPLAY="") == (130, [LINE])
    wait_until(lambda: not list(folder.iterdir()))


def test_ctrl_c_inside_a_filter_stops_the_script_that_updates_it():
    class Interrupted(BlockThreshold):
        def execute(self, group, inputs, outputs):
            signal.default_int_handler(SIGINT, None)

    with messages(), pytest.raises(KeyboardInterrupt):
        Interrupted(input=JetInCrossFlow(resolution=2)).Update()
