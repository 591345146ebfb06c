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
from parablocks.perf import timers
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


def budgeted() -> Measurement:
    """Five filters that each want every step."""
    share = _simulate(96, 800, lambda _: None, budget=0.1, every=1, particles=False)
    with Path("schedule.csv").open(newline="") as log:
        rows = list(csv.DictReader(log))
    runs = Counter(row["task"] for row in rows if row["outcome"] == "ran")
    _clean_up()
    figures = {
        "Share of the run with a 10% budget": f"{share:.1%}",
        "The same by the scheduler's log": f"{float(rows[-1]['share']):.1%}",
        "Runs in 801 steps": ", ".join(f"{name} {count}" for name, count in runs.items()),
    }
    return Measurement(0, 0, figures)


def long_run() -> Measurement:
    """Every filter that has a bounded output, on a grid so small that timers weigh the most."""
    spent, memory, comm = [0.0, 0], {}, world()

    def clocked(function: Callable[..., None]) -> Callable[..., None]:
        def call(*arguments: Any) -> None:
            began = perf_counter()
            function(*arguments)
            spent[0] += perf_counter() - began
            spent[1] += 1

        return call

    def note(step: int) -> None:
        if step in (100, 500, 1000):
            memory[step] = comm.allreduce(megabytes("VmRSS"))

    phase = timers.phase
    phase.__enter__, phase.__exit__, perf.count = map(
        clocked, (phase.__enter__, phase.__exit__, perf.count)
    )
    began = perf_counter()
    _simulate(32, 1000, note, budget=None, every=10, particles=True)
    share = max(comm.allgather(spent[0] / (perf_counter() - began)))
    _clean_up()
    figures = {"Share of the run in timers and counters": f"{share:.2%}, in {spent[1]:,} calls"}
    figures |= {
        f"Memory of both ranks at step {n:,}": f"{size:.1f} MB" for n, size in memory.items()
    }
    return Measurement(0, 0, figures)
