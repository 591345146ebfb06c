"""Files replace the old ones together or not at all."""

import os
import signal
import subprocess
import sys

import pytest

from parablocks.base.files import FileError
from parablocks.comm import Group
from parablocks.io.replacing import (
    PendingFiles,
    deferring_to,
    replacing,
    shared_temporary,
    write_at,
)
from parablocks.io.targets import InputFiles
from support.programs import outcome, succeed, wait_until


def files_in(folder):
    """Hidden files too. A folder has no text."""
    return {
        str(path.relative_to(folder)): path.read_text() if path.is_file() else None
        for path in folder.rglob("*")
    }


def write_all(comm, folder, loser):
    """Each rank replaces one file and adds one. Rank ``loser``'s last file cannot be renamed."""
    with Group(comm) as group, deferring_to(PendingFiles()) as pending:
        with replacing(group) as inner:
            inner.make_folder(folder / "new" / "deep", is_new=True)
            inner.new(folder / f"old {comm.rank}").write_text("new")
            (last := inner.new(folder / "new" / "deep" / str(comm.rank))).write_text("new")
        if comm.rank == 0:
            pending.remove(folder / "stale")
            pending.move(folder / "kept", folder / "new" / "kept")
        if comm.rank == loser:
            last.unlink()
        pending.replace(group)


@pytest.fixture
def folder(tmp_path):
    for name in ("old 0", "old 1", "old 2", "stale", "kept"):
        (tmp_path / name).write_text(name)
    return tmp_path


def test_all_ranks_files_take_their_names_and_the_stale_one_goes(ranks, folder):
    ranks.run(3, write_all, folder, None)
    new = {f"{name}{rank}": "new" for name in ("old ", "new/deep/") for rank in range(3)}
    assert files_in(folder) == new | {"new": None, "new/deep": None, "new/kept": "kept"}


@pytest.mark.parametrize("loser", [0, 2])
def test_a_rename_that_fails_half_way_is_undone_for_all_ranks(ranks, folder, loser):
    before = files_in(folder)
    [error] = set(map(str, ranks.errors(3, write_all, folder, loser)))
    assert f"deep/{loser} cannot be replaced" in error
    assert files_in(folder) == before


def test_an_input_is_neither_replaced_nor_removed_under_any_name(folder):
    os.link(folder / "kept", folder / "hard")
    (folder / "soft").symlink_to("kept")
    before, inputs = files_in(folder), InputFiles(lambda: [folder / "soft"])
    for name in ("kept", "hard", "soft"):
        with pytest.raises(FileError, match="is the input"), replacing(Group(), inputs) as pending:
            pending.new(folder / name)
    with replacing(Group(), inputs) as pending:
        pending.remove(folder / "kept")
    assert files_in(folder) == before


def test_a_file_written_twice_gets_the_later_bytes(folder):
    expected = files_in(folder) | {"old 0": "second"}
    with replacing(group := Group()):
        for text in (b"first", b"second"):
            with shared_temporary(group, folder / "old 0") as descriptor:
                write_at(descriptor, 0, text)
        assert (folder / "old 0").read_text() == "old 0"
    assert files_in(folder) == expected


ABANDONED_WHILE_WRITING = """
import os, threading
from pathlib import Path
from parablocks.comm import AbortedError, Group
from parablocks.io.replacing import abandon_pending_files, replacing, shared_temporary

with replacing(Group()) as pending, shared_temporary(Group(), "old 0"):
    pending.make_folder(Path("pieces"))
    pending.new("pieces/0")
    thread = threading.Thread(target=abandon_pending_files)
    thread.start()
    thread.join()
    try:
        pending.new("late")
    except AbortedError:
        os._exit(0)
    os._exit(1)
"""

# A signal handler may run between any two renames. Python's audit events say where those are.
ABANDONED_WHILE_RENAMING = """
import os, sys
from parablocks.comm import Group
from parablocks.io.replacing import abandon_pending_files, replacing

def stop_at_last_rename(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("old 2") and not stopped:
        stopped.append(True)
        abandon_pending_files()
        os._exit(0)

stopped = []
sys.addaudithook(stop_at_last_rename)
with replacing(Group()) as pending:
    for number in range(3):
        pending.new(f"old {number}")
os._exit(1)
"""


@pytest.mark.parametrize(
    "program", [ABANDONED_WHILE_WRITING, ABANDONED_WHILE_RENAMING], ids=["writing", "renaming"]
)
def test_abandoning_leaves_the_old_files_and_nothing_else(folder, program):
    before = files_in(folder)
    succeed([sys.executable, "-c", program], folder)
    assert files_in(folder) == before


KILLED_WHILE_RENAMING = """
import os, signal, sys
from pathlib import Path
from parablocks.comm import Group
from parablocks.io.replacing import replacing

def die_in_turn(event, arguments):
    if event in ("os.rename", "os.remove") and next(steps) == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)

with replacing(Group()) as pending:
    for name in ("old 0", "it's $(new);\\n# ", "kept"):
        pending.new(name).write_text("new")
    pending.move(Path("kept"), Path("moved"))
    pending.remove(Path("stale"))
    steps = iter(range(99))
    sys.addaudithook(die_in_turn)
"""


@pytest.mark.parametrize("steps", range(8))
def test_a_process_that_is_killed_while_renaming_leaves_the_old_files_or_the_new(folder, steps):
    """There are six renames, and after those the two old files are deleted."""
    expected = files_in(folder)
    if steps >= 6:
        del expected["stale"]
        expected |= dict.fromkeys(("old 0", "it's $(new);\n# ", "kept"), "new") | {"moved": "kept"}
    status, _ = outcome([sys.executable, "-c", KILLED_WHILE_RENAMING, steps], folder)
    assert status == -signal.SIGKILL
    wait_until(lambda: {path.name for path in folder.iterdir()} == set(expected))
    assert files_in(folder) == expected


CLEANUP_IS_KILLED = """
import os, signal, sys, time
from pathlib import Path
from parablocks.comm import Group
from parablocks.io.replacing import replacing

def children_of(process):
    return Path(f"/proc/{process}/task/{process}/children").read_text().split()

with replacing(Group()) as pending:
    for number in range(200):
        pending.new(f"{number} #").write_text("new")
[shell] = children_of(os.getpid())
while len(children_of(shell)) < 4:
    time.sleep(0.01)
time.sleep(0.1)  # for the orders to arrive
os.kill(int(children_of(shell)[int(sys.argv[1])]), signal.SIGKILL)
"""


@pytest.mark.parametrize("program", range(4))
def test_finished_files_stay_whichever_program_of_the_cleanup_is_killed(tmp_path, program):
    succeed([sys.executable, "-c", CLEANUP_IS_KILLED, program], tmp_path)
    assert files_in(tmp_path) == {f"{number} #": "new" for number in range(200)}


KILLED_BEFORE_ITS_FORK = """
import os, signal, sys
from parablocks.comm import Group
from parablocks.io.replacing import replacing

with replacing(Group()) as pending:
    pending.new("out")
    if os.fork():
        os.kill(os.getpid(), signal.SIGKILL)
    sys.stdin.read()
    os._exit(0)
"""


def test_a_fork_that_lives_on_does_not_put_off_the_cleanup_until_after_later_runs(tmp_path):
    command = [sys.executable, "-c", KILLED_BEFORE_ITS_FORK]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE) as process:
        assert process.wait() == -signal.SIGKILL
        wait_until(lambda: not any(tmp_path.iterdir()))
