"""BlockLagrangian's two methods on the vortex solver, beside saving every Nth field.

The truth is SciPy's paths through the solver's velocity as a formula. If the variable
BENCHMARK_EARLIER_PYTHON names a Python with another version of Parablocks, that is timed too.
"""

from __future__ import annotations

import itertools
import os
import tempfile
import time
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkPolyData

from measure import Measurement, apart, in_turns, world
from parablocks import insitu
from parablocks.bridge.tables import points_of
from parablocks.comm import Group
from parablocks.filters.parallel import BlockLagrangian, BlockPathlines
from parablocks.io import BlockFileReader
from parablocks.io.vtk.block_writer import write_data
from parablocks.io.vtk.native_reader import NativeReader
from parablocks.scripts import solver
from report import Row, require_agreement
from workloads import updated

EARLIER_VARIABLE = "BENCHMARK_EARLIER_PYTHON"
_STEP = "A step of flow maps in situ, 1.8 million particles"

FIELDS = "Every Nth field"
METHODS = "Exchange", "Communication Free", FIELDS
SEEDS = np.random.default_rng(0).uniform(0.05, 0.95, (2000, 3)) * solver.SIZE

# Cells across the box, steps, N, points for each particle along an axis, and ranks.
RUNS = (
    (96, 50, 10, 1, 2),
    (96, 50, 10, 2, 2),
    (48, 600, 120, 1, 2),
    (48, 600, 120, 2, 2),
    (48, 600, 120, 2, 8),
)


def headline() -> Iterator[Row]:
    runs = (partial(_each_step, method) for method in ("Exchange", FIELDS))
    maps, fields = in_turns(*runs, turns=2)
    yield Row(f"{_STEP}, two ranks", 2, maps, "ours, saving every tenth field", fields)


def rows() -> Iterator[Row]:
    yield from headline()
    if earlier := os.environ.get(EARLIER_VARIABLE):
        runs = (partial(_each_step, "Exchange", 1, python) for python in (None, Path(earlier)))
        now, before = in_turns(*runs, turns=2)
        require_agreement(now.summary == before.summary, now, before)
        yield Row(_STEP, 1, now, "ours, an earlier version", before)


def _each_step(method: str, ranks: int = 2, python: Path | None = None) -> Measurement:
    """The mean time of a step in the first of the runs, and the files' checksums."""
    cells, steps, interval, stride, _ = RUNS[0]
    with tempfile.TemporaryDirectory() as folder:
        found = apart(
            record, method, folder, cells, steps, interval, stride, ranks=ranks, python=python
        )
        checksums = [zlib.crc32(path.read_bytes()) for path in sorted(Path(folder).glob("*.*"))]
    return Measurement(found.seconds / steps, 0, checksums)


def table() -> Iterator[dict[str, str]]:
    for cells, steps, interval, stride, ranks in RUNS:
        truth = _true_ends(steps * solver.Solver(Group(), cells).duration)
        with tempfile.TemporaryDirectory() as root:
            folders = {method: Path(root, method) for method in METHODS}
            runs = (
                partial(
                    apart, record, method, str(folder), cells, steps, interval, stride, ranks=ranks
                )
                for method, folder in folders.items()
            )
            for (method, folder), found in zip(
                folders.items(), in_turns(*runs, turns=2), strict=True
            ):
                files = sorted(path for path in folder.glob("*.*") if path.is_file())
                errors = cells * np.linalg.norm(_ends(files) - truth, axis=1)
                particles, dropped = found.summary
                yield {
                    "Cells, steps, N": f"{2 * cells}×{cells}², {steps}, {interval}",  # noqa: RUF001
                    "Ranks": f"{ranks}",
                    "Method": method,
                    "Particles": f"{particles:,}" * bool(particles),
                    "In situ (s)": f"{found.seconds:.2f}",
                    "Dropped": f"{dropped:.2%}" * bool(particles),
                    "Saved (MB)": f"{sum(path.stat().st_size for path in files) / 1e6:.0f}",
                    "Mean error": f"{errors.mean():.2g}",
                    "Worst error": f"{errors.max():.2g}",
                }


def record(method: str, folder: str, cells: int, steps: int, interval: int, stride: int) -> Any:
    """The seconds that the slowest rank spends outside the solver; the first step is left out."""
    comm, recorder, seconds, dropped = world(), BlockLagrangian(), 0.0, []
    sizes = np.multiply(solver.SIZE, cells // stride) + 1
    settings = {"Method": method, "Directory": folder, "Interval": interval, "Communicator": comm}
    for name, value in (
        settings | {"SamplingDimensions": sizes, "TimeSource": "Simulation"}
    ).items():
        getattr(recorder, f"Set{name}")(value)
    Path(folder).mkdir(exist_ok=True)
    with Group(comm) as group:
        running = solver.Solver(group, cells)
        for step in range(steps + 1):
            block = running.block
            group.barrier()  # so that nobody's wait for the solver is counted
            began = time.perf_counter()
            flow = insitu.GridPiece.of(running.grid, block)
            flow = insitu.GridPiece(
                flow.grid, {"f": block.arrays["velocity"]}, {}, flow.start, flow.owned
            )
            with insitu.lent(flow, running.time) as data:
                if method != FIELDS:
                    recorder.SetInputData(data)
                    recorder.Update()
                elif step % interval == 0:
                    write_data(group, Path(folder, f"{step:06}.pblk"), data)
            seconds += (time.perf_counter() - began) * bool(step)
            if step and step % interval == 0 and method != FIELDS:
                dropped.append(
                    recorder.GetOutput().GetFieldData().GetArray("DroppedParticles").GetValue(0)
                )
            running.advance()
        particles = int(sizes.prod()) * (method != FIELDS)
        return Measurement(
            group.allreduce(seconds, max), 0, [particles, np.mean(dropped or 0) / sizes.prod()]
        )


def _true_ends(duration: float) -> Any:
    def velocity(time: float, state: Any) -> Any:
        return np.tensordot(
            solver.amplitudes(time), solver.modes(*state.reshape(-1, 3).T), 1
        ).ravel()

    path = solve_ivp(velocity, (0, duration), SEEDS.ravel(), "DOP853", rtol=1e-10, atol=1e-12)
    return path.y[:, -1].reshape(-1, 3)


def _ends(files: list[Path]) -> Any:
    reader, seeds = (
        BlockFileReader() if files[0].suffix == ".pblk" else NativeReader(),
        vtkPolyData(),
    )
    reader.SetFileName(files)
    seeds.SetPoints(points_of(SEEDS))
    lines = updated(BlockPathlines(), reader, SeedSource=seeds).GetOutput()
    reasons = vtk_to_numpy(lines.GetCellData().GetArray("ReasonForTermination"))
    if list(reasons) != list(itertools.repeat(7, len(SEEDS))):
        raise SystemExit(f"Not all lines from {files[0].parent} last to the end.")
    offsets = vtk_to_numpy(lines.GetLines().GetOffsetsArray())
    return vtk_to_numpy(lines.GetPoints().GetData())[offsets[1:] - 1]
