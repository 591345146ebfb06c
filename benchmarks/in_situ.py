"""The vortex solver under real Catalyst on two ranks: a budget, the timers' cost, and memory."""

from __future__ import annotations

import csv
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

from measure import Measurement, apart, megabytes, world
from parablocks import insitu, perf
from parablocks.comm import Group
from parablocks.scripts.solver import Solver

PIPELINE = """
from paraview import catalyst, simple
from parablocks import insitu

flow, dye, velocity = simple.TrivialProducer(registrationName="input"), "dye", "velocity"
options, scheduler = catalyst.Options(), insitu.Scheduler({budget})
for task in (
    simple.BlockThreshold(flow, Scalars=["POINTS", dye], LowerThreshold=0.5, UpperThreshold=2),
    simple.BlockEntropy(flow, Field=["POINTS", dye]),
    simple.BlockStreamlines(flow, Vectors=["POINTS", velocity], MaximumSteps=500),
    simple.BlockMorseSmale(flow, Scalars=["POINTS", dye], PersistenceThreshold=0.1),
    simple.BlockPerformance(flow),
):
    scheduler.add(task, every={every})
if {particles}:
    simple.BlockLagrangian(flow, Vectors=["POINTS", velocity], Interval=50)
    simple.BlockFTLE(flow, Vectors=["POINTS", velocity], SamplingDimensions=[17, 9, 9])
catalyst_execute, catalyst_finalize = scheduler.execute, scheduler.finalize
"""


def table() -> Iterator[dict[str, str]]:
    for contender in (budgeted, long_run):
        for name, figure in apart(contender, ranks=2, pvbatch=True).summary.items():
            yield {"What": name, "Measured": figure}


def _simulate(cells: int, steps: int, after: Callable[[int], None], **settings: Any) -> float:
    """In a new folder. Returns the share of the time in ``publish``, by the simulation's clock."""
    comm, publishing = world(), 0.0
    os.chdir(comm.bcast(tempfile.mkdtemp(prefix="parablocks-") if comm.rank == 0 else None))
    if comm.rank == 0:
        Path("pipeline.py").write_text(PIPELINE.format(**settings))
    with Group(comm) as group, insitu.Catalyst("pipeline.py") as catalyst:
        solver, start = Solver(group, cells), perf_counter()
        for step in range(steps + 1):
            group.barrier()  # so that nobody's wait for the solver is counted
            began = perf_counter()
            catalyst.publish(step, solver.time, insitu.GridPiece.of(solver.grid, solver.block))
            publishing += perf_counter() - began
            after(step)
            solver.advance()
        return group.allreduce(publishing / (perf_counter() - start), max)


def _clean_up() -> None:
    world().Barrier()
    if world().rank == 0:
        shutil.rmtree(Path.cwd())


def _clock_timers() -> Callable[[], str]:
    """From now on each call is clocked. Gives a function for their share of the time."""
    spent, start = [0.0], perf_counter()

    def clocked(function: Callable[..., None]) -> Callable[..., None]:
        def call(*arguments: Any) -> None:
            began = perf_counter()
            function(*arguments)
            spent[0] += perf_counter() - began

        return call

    def share() -> str:
        return f"{max(world().allgather(spent[0] / (perf_counter() - start))):.2%}"

    calls = perf.phase.__enter__, perf.phase.__exit__, perf.count
    perf.phase.__enter__, perf.phase.__exit__, perf.count = map(clocked, calls)
    return share


def budgeted() -> Measurement:
    """Five filters that each want every step."""
    in_timers = _clock_timers()
    share = _simulate(96, 800, lambda _: None, budget=0.1, every=1, particles=False)
    timed = in_timers()
    with Path("schedule.csv").open(newline="") as log:
        rows = list(csv.DictReader(log))
    runs = Counter(row["task"] for row in rows if row["outcome"] == "ran")
    _clean_up()
    figures = {
        "Share of the run with a 10% budget": f"{share:.1%}",
        "The same by the scheduler's log": f"{float(rows[-1]['share']):.1%}",
        "Runs in 801 steps": ", ".join(f"{name} {count}" for name, count in runs.items()),
        "Share of that run in timers and counters": timed,
    }
    return Measurement(0, 0, figures)


def long_run() -> Measurement:
    """Every filter that has a bounded output, on a grid so small that timers weigh the most."""
    in_timers, memory = _clock_timers(), {}

    def note(step: int) -> None:
        if step in (100, 500, 1000):
            size = world().allreduce(megabytes("VmRSS"))
            memory[f"Memory of both ranks at step {step:,}"] = f"{size:.0f} MB"

    _simulate(32, 1000, note, budget=None, every=10, particles=True)
    figures = {"Share of the small grid's run in timers and counters": in_timers()} | memory
    _clean_up()
    return Measurement(0, 0, figures)
