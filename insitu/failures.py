"""An analysis that fails must not take the simulation with it, nor fill its log."""

from __future__ import annotations

import os
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from contextvars import ContextVar
from typing import NoReturn

from parablocks.base.types import Communicator
from parablocks.bridge.pipeline import host
from parablocks.bridge.pipeline.failures import collected, let_go
from parablocks.comm import Group, ParablocksError

_guard: ContextVar[Guard | None] = ContextVar("the enclosing guard", default=None)


class SimulationStopped(ParablocksError):
    """An analysis has asked for the simulation to stop."""


class AnalysisError(SimulationStopped):
    """An analysis has failed, and ``stop_on_error`` was set."""


class _Failure(ParablocksError):
    """What went wrong on one rank, in words that travel to the others."""


def stop(reason: str) -> NoReturn:
    """End the simulation, from a Catalyst script.

    ``Catalyst.publish`` raises ``SimulationStopped`` on all ranks. Any other simulation is
    aborted, with status 1.
    """
    if is_unheard():
        say(f"The simulation is stopped. {reason}")
        abort()
    raise SimulationStopped(reason)


def say(text: str) -> None:
    """ParaView may swallow what is printed, and shows ``sys.stderr`` as an error of its own."""
    print(f"parablocks: {text}", file=sys.__stderr__, flush=True)


class Guard:
    """Runs work on all ranks. ``failures`` counts by the work's name; only the first is shown."""

    def __init__(self, comm: Communicator | None, stop_on_error: bool) -> None:
        self._comm, self._stops = comm, stop_on_error
        self._speaks = comm is None or comm.Get_rank() == 0
        self.failures: Counter[str] = Counter()

    def run(self, name: str, when: str, work: Callable[[], object]) -> bool:
        """Whether ``work``, and each filter in it, succeeded on every rank. Collective."""
        outer = _guard.get()
        token = _guard.set(self)
        try:
            with Group(self._comm):
                _attempt(work)
            return True
        except _Failure as failure:
            text = f"{name} failed {when}.\n{failure}"
            let_go(failure)
        finally:
            _guard.reset(token)
        if self._stops or (outer and outer._stops):
            raise AnalysisError(text)
        self.failures[name] += 1
        if self.failures[name] == 1 and self._speaks:
            say(f"{text}\nThe simulation goes on. Further failures of it are only counted.")
        return False

    def sum_up(self) -> None:
        for name, count in self.failures.items():
            if count > 1 and self._speaks:
                say(f"{name} failed {count:,} times in all.")


def is_unheard() -> bool:
    """Whether Catalyst runs this for a simulation that will not hear of an exception."""
    detail = sys.modules.get("paraview.catalyst.detail")
    return bool(detail and detail.IsInsitu() and not _guard.get())


def abort() -> NoReturn:
    """End all ranks. ``SystemExit`` would shut Python down under Catalyst, which then crashes."""
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    if comm := host.communicator():
        comm.Abort(1)
    os._exit(1)


def _attempt(work: Callable[[], object]) -> None:
    with collected() as failures:
        try:
            work()
        except SimulationStopped:
            raise
        except SystemExit as request:
            raise SimulationStopped(f"An analysis has called sys.exit({request.code!r}).") from None
        except Exception as error:  # after a filter's failure, it is most likely a consequence
            if not failures.unrun:
                failures.errors.append(_described(error))
            let_go(error)
    if failures.errors:
        raise _Failure(failures.errors[0])


def _described(error: Exception) -> str:
    if isinstance(error, ParablocksError):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    ours = ("/paraview/catalyst/", "importlib", __file__.rpartition("/")[0])
    report.stack[:] = [f for f in report.stack if not any(part in f.filename for part in ours)]
    return "".join(report.format()).strip()
