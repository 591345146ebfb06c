"""Real Catalyst: a budget, the timers' cost, memory, and what a step costs late in a long run."""

from __future__ import annotations

import csv
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter, process_time
from typing import Any

import numpy as np

from measure import Measurement, apart, megabytes, world
from parablocks import insitu, perf
from parablocks.analysis import Grid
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

FOLLOWER = """
from paraview import catalyst, simple

flow, options = simple.TrivialProducer(registrationName="input"), catalyst.Options()
wind, dye = ["POINTS", "wind"], ["POINTS", "dye"]
seeds = dict(SeedType="Line", NumberOfSeeds=200, Point1=[0.1, 0, 0], Point2=[0.9, 0, 0])
leaving = seeds | dict(Point1=[0.75, 0.75, -0.5], Point2=[0.75, 0.75, 0.5])
follower = simple.{follower}

def catalyst_execute(info):
    if {is_asked}:
        follower.UpdatePipeline(info.time)
"""
FOLLOWERS = {
    "BlockPathlines": ("BlockPathlines(flow, Vectors=wind, **seeds)", False),
    "BlockPathlines with its output": ("BlockPathlines(flow, Vectors=wind, **seeds)", True),
    "Streaklines": (
        "BlockPathlines(flow, Vectors=wind, OutputMode=1, ReleaseInterval=0.02, **leaving)",
        False,
    ),
    "BlockFTLE": ("BlockFTLE(flow, Vectors=wind, SamplingDimensions=[9, 9, 9])", False),
    "BlockLagrangian": ("BlockLagrangian(flow, Vectors=wind, Interval=10)", False),
    "BlockFeatureTracks": ("BlockFeatureTracks(flow, Scalars=dye, LowerThreshold=0.9)", False),
}


def table() -> Iterator[dict[str, str]]:
    for contender in (budgeted, long_run):
        for name, figure in apart(contender, ranks=2, pvbatch=True).summary.items():
            yield {"What": name, "Measured": figure}
    for name in FOLLOWERS:
        [figure] = apart(early_and_late, name, ranks=1, pvbatch=True).summary.values()
        yield {"What": f"Processor time of a step of {name}", "Measured": figure}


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


def early_and_late(name: str) -> Measurement:
    """One of the ``FOLLOWERS`` in a turning flow of 17³ points, for 2,000 steps on one rank."""
    grid = Grid.uniform((17, 17, 17), origin=(-1, -1, -1), spacing=1 / 8)
    x, y, z = grid.positions().T.reshape(3, *grid.shape)
    arrays = {"wind": np.stack([-y, x, 0 * z], axis=-1), "dye": np.cos(7 * x) * np.cos(7 * y)}
    follower, is_asked = FOLLOWERS[name]
    os.chdir(tempfile.mkdtemp(prefix="parablocks-"))
    Path("follower.py").write_text(FOLLOWER.format(follower=follower, is_asked=is_asked))
    clock = []
    with insitu.Catalyst("follower.py", stop_on_error=True) as catalyst:
        for step in range(2001):
            catalyst.publish(step, 0.02 * step, insitu.GridPiece(grid, arrays))
            clock.append(process_time())
    shutil.rmtree(Path.cwd())
    early, late = (10 * (clock[last] - clock[last - 100]) for last in (200, 2000))
    return Measurement(0, 0, {name: f"{early:.1f} ms up to step 200, {late:.1f} ms up to 2,000"})
