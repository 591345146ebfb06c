"""Runs the user's script in pvbatch, so that any failure ends all ranks with a non-zero status.

The job comes in a variable, since pvbatch would take some of a script's options for its own.
"""

from __future__ import annotations

import json
import os
import runpy
import sys
import time
import traceback
from pathlib import Path
from typing import Any

# A rank that fails in symmetric mode waits this long for the others to say why they did.
# Rank 0 often speaks for all, and may lag on a busy node, so the others wait longer.
_GRACE_SECONDS, _GRACE_FOR_RANK_0 = 0.5, 10


def main() -> None:
    job = json.loads(os.environ.pop("PARABLOCKS_JOB"))
    try:
        from parablocks import stopping

        with stopping.on_signals():
            _run_job(job)
    except ImportError as error:
        sys.exit(
            f"parablocks: ParaView cannot import Parablocks: {error}. ParaView's Python is "
            f"{sys.version_info.major}.{sys.version_info.minor}, and Parablocks is installed for "
            f"{job['python']}. Install it in an environment made from ParaView's Python."
        )


def _run_job(job: dict[str, Any]) -> None:
    from parablocks.bridge.pipeline import host

    if host.rank_count() != job["ranks"]:
        sys.exit(
            f"parablocks: {job['ranks']} ranks were started, but pvbatch sees {host.rank_count()}. "
            "Either this ParaView has no MPI, or PARABLOCKS_MPIEXEC must name its own mpiexec."
        )

    if job["radix_k"]:
        from parablocks.render.views import use_radix_k_everywhere

        use_radix_k_everywhere(job["radix_k"])

    sys.argv = job["arguments"]
    sys.path[0] = str(Path(sys.argv[0]).resolve().parent)
    if status := _run(sys.argv[0]):
        sys.stdout.flush()
        sys.stderr.flush()
        if job["symmetric"] and job["ranks"] > 1:  # the others may be waiting for this rank
            time.sleep(_GRACE_FOR_RANK_0 if host.communicator().rank else _GRACE_SECONDS)
            host.communicator().Abort(status)
        host.fail_batch_run(status)


def _run(script: str) -> int:
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != script:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 1
    return 0


if __name__ == "__main__":
    main()
