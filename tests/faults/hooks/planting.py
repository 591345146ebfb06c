"""Inside a process of a run: list the lines of the product that it visits, or fail at one of them.

The variable FAULTS_ORDERS says which, as JSON. What the process finds goes to files in the folder
that the orders name. A *place* is "FILE:FUNCTION:N", for the Nth line after the function's first.
"""

import atexit
import errno
import json
import os
import signal
import sys
import threading
import time
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path

ROOT = f"{Path(__file__).resolve().parents[3]}/"

# ValueError, KeyError and their like are left out, since Python uses them as answers. One that
# came from `float(text)` would not be a fault, but the false news that the text is no number.
EXCEPTIONS = {
    "AssertionError": lambda: AssertionError("planted"),
    "MemoryError": lambda: MemoryError("planted"),
    "OSError": lambda: OSError(errno.EIO, "planted"),
    "RuntimeError": lambda: RuntimeError("planted"),
}

# The phases at the end of a run, by the function whose first call begins each.
PHASES = {"io/replacing.py:replacing": "writing", "io/replacing.py:replace": "closing"}


def begin():
    if not (orders := json.loads(os.environ.get("FAULTS_ORDERS", "null"))):
        return
    process = os.environ.get("PMI_RANK") or os.environ.get("OMPI_COMM_WORLD_RANK") or "launcher"
    if "pvbatch" in Path("/proc/self/exe").resolve().name and process == "launcher":
        process = "0"
    if "fault" not in orders:
        _trace(_surveying(Path(orders["reports"], f"{process}.visits")))
    elif orders["fault"]["process"] == process:
        _trace(_lying_in_wait(orders["fault"], Path(orders["reports"]), Path(orders["disk"])))


def _trace(function):
    threading.settrace(function)
    sys.settrace(function)


def _function_of(code):
    return f"{code.co_filename.removeprefix(ROOT)}:{code.co_name}"


def _is_ours(code):
    return code.co_filename.startswith(ROOT) and not code.co_filename.startswith(
        (f"{ROOT}.", f"{ROOT}tests/")
    )


def _surveying(report):
    """The report has, for each place, its line, its visits, and its visits before each phase."""
    visits, before = Counter(), {}

    def on_call(frame, event, argument):
        if not _is_ours(frame.f_code):
            return None
        if (phase := PHASES.get(_function_of(frame.f_code))) and phase not in before:
            before[phase] = visits.copy()
        return on_line

    def on_line(frame, event, argument):
        if event == "line":
            visits[frame.f_code, frame.f_lineno] += 1
        return on_line

    def save():
        _trace(None)
        places = {
            f"{_function_of(code)}:{line - code.co_firstlineno}": {
                "line": line,
                "visits": count,
                "before": {phase: then[code, line] for phase, then in before.items()},
            }
            for (code, line), count in visits.items()
            if code.co_name != "<module>"
        }
        report.write_text(json.dumps(places))

    atexit.register(save)
    return on_call


def _lying_in_wait(fault, reports, disk):
    file, name, _ = fault["place"].split(":")
    visits = 0

    def on_call(frame, event, argument):
        code = frame.f_code
        return on_line if code.co_name == name and code.co_filename == ROOT + file else None

    def on_line(frame, event, argument):
        nonlocal visits
        if event == "line" and frame.f_lineno == fault["line"]:
            visits += 1
            if visits == fault["visit"]:
                _trace(None)
                callers = (_function_of(each.f_code) for each, _ in traceback.walk_stack(frame))
                (reports / "fired").write_text("\n".join(callers))
                _strike(fault, disk)
        return on_line

    return on_call


def _strike(fault, disk):
    kind, detail = fault["kind"], fault["detail"]
    if kind == "exception":
        raise EXCEPTIONS[detail]()
    if kind == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    elif kind == "full disk":
        _fill(disk, pages_left=detail)
    else:
        name, receiver = detail.split(" to ")
        launcher = int(os.environ["FAULTS_LAUNCHER"])
        process = {"itself": os.getpid(), "launcher": launcher, "group": -launcher}[receiver]
        os.kill(process, signal.Signals[name])
        time.sleep(0.02)  # so that it arrives near this place


def _fill(disk, pages_left):
    with (disk / "ballast").open("wb", buffering=0) as ballast:
        with suppress(OSError):
            while True:
                ballast.write(bytes(2**18))
        ballast.truncate(max(ballast.tell() - pages_left * os.statvfs(disk).f_bsize, 0))
