"""Runs the vortex solver with Catalyst pipelines, which write to the output folder.

parablocks insitu -n 4 --steps 1000 --checkpoint 200
parablocks pvbatch -n 4 --symmetric vortex.py --script my_pipeline.py
"""

import argparse
import os
import sys
from pathlib import Path

from parablocks import insitu
from parablocks.comm import Group, ParablocksError
from parablocks.comm.transport import all_ranks
from parablocks.scripts.solver import Solver

PIPELINES = [Path(__file__).with_name(f"catalyst_{name}.py") for name in ("flow", "performance")]
CHECKPOINT = Path("checkpoint.pblk")


def simulate(options: argparse.Namespace, scripts: list[Path]) -> None:
    comm = all_ranks()
    with (
        Group(comm) as group,
        insitu.Catalyst(scripts, comm, stop_on_error=options.stop_on_error) as catalyst,
    ):
        solver = Solver(group, options.cells)
        if options.restart:
            solver.restore(CHECKPOINT)
        first = solver.step
        while True:
            piece = insitu.GridPiece.of(solver.grid, solver.block)
            catalyst.publish(solver.step, solver.time, piece)
            if options.checkpoint and solver.step > first and solver.step % options.checkpoint == 0:
                solver.save(CHECKPOINT)
                catalyst.checkpoint()
            if solver.step >= options.steps:
                break
            solver.advance()
    if group.rank == 0:
        print(f"The solver reached step {solver.step}. The results are in {Path.cwd()}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--script", type=Path, action="append", help="a Catalyst script, in place of the examples")
    add("--steps", type=int, default=400, help="the last step (default: 400)")
    add("--cells", type=int, default=48, help="across the box (default: 48)")
    add("--output", type=Path, default=Path(), help="the folder to run in")
    add("--checkpoint", type=int, metavar="STEPS", help="save the state every so many steps")
    add("--restart", action="store_true", help="go on from the last such state")
    add("--stop-on-error", action="store_true", help="stop if an analysis fails")
    options = parser.parse_args()
    scripts = [path.absolute() for path in options.script or PIPELINES]
    options.output.mkdir(parents=True, exist_ok=True)
    os.chdir(options.output)
    try:
        simulate(options, scripts)
    except ParablocksError as error:
        sys.exit(f"parablocks: {error}" if Group(all_ranks()).rank == 0 else 1)
