"""With ``--symmetric``, a rank whose script fails would leave the others waiting in a filter."""

from __future__ import annotations

import inspect
import sys
from types import TracebackType


def end_all_ranks_on_failure() -> None:
    """Call it once, in pvbatch. The exception is still shown as before."""
    show = sys.excepthook

    def show_and_end(
        kind: type[BaseException], error: BaseException, frames: TracebackType | None
    ) -> None:
        show(kind, error, frames)
        # ParaView also shows the exceptions of Catalyst and of its filters so, and then goes on.
        has_ended_script = len(inspect.stack(0)) == 1
        if has_ended_script and _is_symmetric():
            from parablocks.bridge.pipeline import failures

            failures.end_script(sys.argv[0], SystemExit(1), all_ranks_run_it=True)

    sys.excepthook = show_and_end


def _is_symmetric() -> bool:
    from paraview.modules.vtkRemotingCore import vtkProcessModule

    return bool(vtkProcessModule.GetSymmetricMPIMode())
