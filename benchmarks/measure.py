"""Time and memory of one contender, in a process of its own so that none inherits from another.

A peer's environment may have an old Python and no Parablocks, so this file imports neither early.
"""

from __future__ import annotations

import gc
import importlib
import inspect
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

DEVICE_VARIABLE = "BENCHMARK_DEVICE"

_TIMEOUT_SECONDS = 1800
_MOST_RUNS, _ENOUGH_SECONDS = 15, 3.0
_PARABLOCKS = str(Path(__file__).parents[1] / ".venv/bin/parablocks")
_MARK = "measured: "


class Measurement(NamedTuple):
    """The best time, the peak memory added over all ranks, and figures that check the result."""

    seconds: float
    megabytes: float
    summary: Any


def measure(
    work: Callable[[], Any], summarise: Callable[[Any], Any], comm: Any = None, runs: int = 1
) -> Any:
    """Run ``work`` again and again for a few seconds, and at least ``runs`` times."""
    first, result = once(work, comm)
    summary, times = summarise(result), [first.seconds]
    del result
    while len(times) < _MOST_RUNS and (sum(times) < _ENOUGH_SECONDS or len(times) < runs):
        times.append(once(work, comm)[0].seconds)
    return Measurement(min(times), first.megabytes, summary)  # later runs reuse freed memory


def once(work: Callable[[], Any], comm: Any = None) -> tuple[Measurement, Any]:
    """One run of ``work``, and its result."""
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    if comm:
        comm.Barrier()
    start = time.perf_counter()
    result = work()
    seconds, added = time.perf_counter() - start, megabytes("VmHWM") - before
    if comm:
        seconds, added = max(comm.allgather(seconds)), comm.allreduce(added)
    return Measurement(seconds, added, None), result


def world() -> Any:
    """The communicator of a run on several ranks; ``None`` on one."""
    if os.environ["BENCHMARK_RANKS"] == "1":
        return None
    from mpi4py import MPI

    return MPI.COMM_WORLD


def device_name() -> Any:
    """Where threshold, compaction and streamlines on a grid are to run."""
    return os.environ.get(DEVICE_VARIABLE, "cpu")


def apart(
    contender: Callable[..., Any],
    *arguments: object,
    threads: int = 1,
    ranks: int = 1,
    python: Path | None = None,
    pvbatch: bool = False,
    settings: Mapping[str, str] = {},
) -> Measurement:
    """What ``contender(*arguments)`` measures in a new process, or in one for each rank."""
    from parablocks import installation, launch

    job = json.dumps([Path(inspect.getfile(contender)).stem, contender.__name__, arguments])
    command = [str(python), __file__, job] if python else launch.python([__file__, job], ranks)
    if pvbatch:  # ParaView's NumPy is not this one, so it needs the checkout's other environment
        command = [_PARABLOCKS, "pvbatch", "-n", str(ranks), "--symmetric", __file__, job]
    variables = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "VTK_SMP_MAX_THREADS")
    environment = os.environ | installation.mpi_settings() | dict.fromkeys(variables, str(threads))
    environment |= {"VTK_SMP_BACKEND_IN_USE": "STDThread", "OPENBLAS_NUM_THREADS": "1"}
    environment |= {"BENCHMARK_RANKS": str(ranks), **settings}
    done = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=_TIMEOUT_SECONDS
    )
    found = re.search(f"{_MARK}(.*)", done.stdout)
    if done.returncode or not found:
        sys.exit(f"{job} failed:\n{done.stdout}{done.stderr}")
    return Measurement(*json.loads(found[1]))


def in_turns(*runs: Callable[[], Measurement], turns: int = 3) -> list[Measurement]:
    """The best of each, taken in turns so that a slow spell of the machine hits all alike."""
    found: list[list[Measurement]] = [[] for _ in runs]
    for turn in range(turns):  # there and back, since a run feels the one before it
        for n in range(len(runs))[:: (-1) ** turn]:
            found[n].append(runs[n]())
    return list(map(min, found))


def megabytes(entry: str) -> float:
    found = re.search(rf"{entry}:\s+(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) / 1024


if __name__ == "__main__":
    module, name, given = json.loads(sys.argv[1])
    measurement = getattr(importlib.import_module(module), name)(*given)
    if not world() or world().rank == 0:
        print(_MARK + json.dumps(measurement))
