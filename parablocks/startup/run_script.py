"""Runs the user's script in pvbatch, so that any failure ends all ranks with a non-zero status.

The job comes in a variable, since pvbatch would take some of a script's options for its own.
"""

from __future__ import annotations

import json
import os
import runpy
import sys
from pathlib import Path
from typing import Any


def _run_job(job: dict[str, Any]) -> None:
    from parablocks.bridge.pipeline import failures, host

    if job["ranks"] == 1:  # or as many as the launcher of this command has started
        failures.end_unjoined_batch_run()
    elif host.rank_count() != job["ranks"]:
        sys.exit(
            f"parablocks: {job['ranks']} ranks were started, but pvbatch sees {host.rank_count()}. "
            "Either this ParaView has no MPI, or PARABLOCKS_MPIEXEC must name its own mpiexec."
        )

    if job["radix_k"]:
        from parablocks.render.views import use_radix_k_everywhere

        use_radix_k_everywhere(job["radix_k"])

    sys.argv = job["arguments"]
    script = sys.argv[0]
    sys.path[0] = str(Path(script).resolve().parent)
    try:
        runpy.run_path(script, run_name="__main__")
    except BaseException as error:
        failures.end_script(script, error, all_ranks_run_it=job["symmetric"])


if __name__ == "__main__":
    try:
        from parablocks import stopping

        with stopping.on_signals():
            _run_job(json.loads(os.environ.pop("PARABLOCKS_JOB")))
    except ImportError:
        from paraview import simple

        simple.JetInCrossFlow()  # on which the plugin's loader ends all ranks, with the remedy
        raise
