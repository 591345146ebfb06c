"""A volume of 16 times the budget, from a cold page cache, in a process that cannot take more.

The cap is the system's limit on a process's data, set to what the interpreter has after a small
run plus the budget. PARABLOCKS_SCRATCH names the folder for the files.
"""

from __future__ import annotations

import contextlib
import io
import os
import re
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from measure import Measurement, apart, in_turns, megabytes, once, world
from parablocks import perf
from parablocks.comm import Group
from parablocks.commands.main import job_for, parser_for
from parablocks.io import Volume
from parablocks.io.streaming import Demand, Feed, cache_blocks, make_plan
from parablocks.render.casting.voxels import HALO
from parablocks.worklets.threads import in_parallel, thread_count
from report import print_table, require_agreement
from workloads import smooth

SIZE, BUDGET = 512, 2**25
COMMANDS = {
    "render": "-o out.png",
    "threshold": "-o out.pblk --lower-threshold 1.2",
    "entropy": "-o out.pblk",
    "morse-smale": "-o out.pblk",
}


def table() -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory(dir=os.environ.get("PARABLOCKS_SCRATCH", "build")) as name:
        folder, field = Path(name).absolute(), smooth(SIZE)
        np.save(folder / "small.npy", smooth(48))
        np.save(folder / "zyx.npy", field)
        np.save(folder / "xyz.npy", np.asfortranarray(field))
        del field
        print_table(_shapes(folder))
        for command in COMMANDS:
            for ranks in (1, 2):
                run = partial(
                    apart, commanded, str(folder), command, ranks=ranks, threads=2 // ranks
                )
                capped, free = run(True), run(False)
                require_agreement(capped.summary["said"] == free.summary["said"], capped, free)
                yield {
                    "Command": command,
                    "Ranks": str(ranks),
                    "Interpreter (MiB)": f"{capped.summary['fixed']:.0f}",
                    "Peak beyond it (MiB)": f"{capped.summary['peak']:.1f}",
                    "Seconds": f"{capped.seconds:.3g}",
                    "In memory (MiB)": f"{free.summary['peak']:.0f}",
                    "In memory (s)": f"{free.seconds:.3g}",
                }


def _shapes(folder: Path) -> Iterator[dict[str, str]]:
    for order in ("zyx", "xyz"):
        file, axes = str(folder / f"{order}.npy"), (None, *map("zyx".index, order))
        *quick, along_rods = (partial(apart, shaped, file, axis) for axis in axes)
        found = [*in_turns(*quick, turns=7), along_rods()]
        for name, each in zip(("Planned", *order), found, strict=True):
            require_agreement(each.summary["sum"] == found[0].summary["sum"], each, found[0])
            yield {
                "Stored": order,
                "Blocks along": f"{name}: {each.summary['axis']}" if name == "Planned" else name,
                "Reads expected": f"{each.summary['expected']:,}",
                "Reads": f"{each.summary['reads']:,}",
                "MiB read": f"{each.summary['bytes'] / 2**20:.0f}",
                "Seconds": f"{each.seconds:.3g}",
                "Over the best": f"{each.seconds / min(found).seconds:.2f}",
            }


def shaped(file: str, axis: int | None) -> Any:
    """Go through the volume with the ray caster's halo, and add up its bits."""

    def summed(path: Path) -> dict[str, Any]:
        feed, before = Feed.of(Volume(path)), perf.snapshot()
        plan = make_plan(feed.source, Demand((1, 1, 1), HALO, fixed_bytes=2**20), BUDGET, axis=axis)
        cores = (block.cut(block.core).arrays for block in cache_blocks(Group(), feed, plan))
        total = sum(int(a.view(np.uint32).sum(dtype=np.uint64)) for c in cores for a in c.values())
        counters = (perf.snapshot() - before).counters
        counted = {"reads": counters["reads"], "bytes": counters["bytes read"]}
        return {"sum": total, "axis": "zyx"[plan.axis], "expected": plan.reads} | counted

    return _cold(summed, Path(file), is_capped=True)


def commanded(folder: str, command: str, is_capped: bool) -> Any:
    def run(path: Path) -> dict[str, Any]:
        line = [str(path), *COMMANDS[command].split(), *["--memory", str(BUDGET)] * is_capped]
        with contextlib.redirect_stdout(said := io.StringIO()):
            job_for(command, parser_for(command).parse_args(line), world()).run()
        return {"said": re.findall(r"^out\.\S+ .*", said.getvalue(), re.MULTILINE)}

    os.chdir(folder)
    return _cold(run, Path("zyx.npy"), is_capped)


def _cold(work: Callable[[Path], dict[str, Any]], file: Path, is_capped: bool) -> Measurement:
    # The limit counts a thread's 8 MiB of stack, touched or not, and a small run may start none.
    in_parallel(time.sleep, [0.1] * thread_count())
    work(file.with_stem("small"))
    os.sync()
    with file.open("rb") as opened:
        os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    fixed = megabytes("VmRSS")
    if is_capped:
        cap = int(megabytes("VmData") * 2**20) + BUDGET
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    found, summary = once(lambda: work(file), world())
    peak = megabytes("VmHWM") - fixed
    peak = max(world().allgather(peak)) if world() else peak
    return found._replace(summary=summary | {"fixed": fixed, "peak": peak})
