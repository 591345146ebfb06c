"""The policy on failure: what is said, by whom and how often, and whether the run goes on.

A ``Group`` has already made a failure on one rank the same error on all. The rest depends on the
program that hosts the code, and is decided here. Other modules only report.

============  ===================================  =========  ==================================
Host          The error is shown                   The run    Exit status
============  ===================================  =========  ==================================
The GUI       in VTK's output window, by rank 0    goes on    unchanged
Plain Python  likewise                             goes on    unchanged
A function    not: it is raised                    ends       unchanged
pvbatch       likewise                             goes on    1, when the script has ended
A command     on standard error, by rank 0         ends       1
A simulation  on standard error, the first time;   goes on    unchanged; 1 if it is asked to stop
              later failures are only counted                 and cannot catch an exception
============  ===================================  =========  ==================================

An error may also strike one rank outside any group. Then that rank shows it, and ends all ranks
with the status 1. So does a failed rank for which the others may be waiting in VTK's or ParaView's
own collective work, once a deadline has passed.

An error that was raised on purpose is shown as its message. Any other is a bug, so the rank that
met it adds a traceback. Signals are no failures: ``parablocks.stopping`` handles them.
"""

from __future__ import annotations

import os
import sys
import threading
import time
import traceback
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.base import launcher, linux
from parablocks.base.types import Communicator
from parablocks.bridge import arrays
from parablocks.bridge.pipeline import host
from parablocks.comm import Group, ParablocksError
from parablocks.comm.group import is_shared
from parablocks.comm.transport import PeerFailed, do_all_come, library

# A rank whose script has failed waits this long for the others to say why they did.
# Rank 0 often speaks for all, and may lag on a busy node, so the others wait longer.
_GRACE_SECONDS, _GRACE_FOR_RANK_0 = 0.5, 10

# How long a rank whose in situ analysis has failed waits for the others to finish theirs.
# It is generous, since they may only be slow, and giving up costs the simulation its run.
SECONDS_FOR_OTHER_ANALYSES = 600.0

# Parts of the paths of code that only calls an analysis, and is left out of its traceback.
_CALLERS = "/paraview/catalyst/", "importlib", __file__, str(Path(__file__).parents[2] / "insitu")

_attempt: ContextVar[_Attempt | None] = ContextVar("the guarded work", default=None)
_caller: ContextVar[_Caller | None] = ContextVar("the Python function", default=None)


# Wording


def signed(filter_: object, text: str) -> str:
    """``text`` after the filter's name, without the bytes of a file name that VTK refuses."""
    return f"{type(filter_).__name__}: {arrays.legible(text)}"


def explained(error: BaseException) -> tuple[str, str]:
    """The cause of ``error`` in words; and its traceback, unless it was raised on purpose."""
    if isinstance(error, ParablocksError):
        return str(error), ""
    if isinstance(error, PeerFailed):
        return "Another rank has failed.", ""
    if isinstance(error, KeyboardInterrupt):
        return "Aborted.", ""
    if isinstance(error, MemoryError):
        return "The memory ran out. Run on more nodes, or on less data.", ""
    return f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error))


def say(text: str) -> None:
    """ParaView may swallow what is printed, and shows ``sys.stderr`` as an error of its own."""
    print(f"parablocks: {text}", file=sys.__stderr__, flush=True)


def _free_frames(error: BaseException | None) -> None:
    """An error and its frames form a cycle, which keeps their data until garbage is collected."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


# A filter, in any host


class FilterReporter:
    """Shows the warnings and errors of one filter, each once until the filter is changed."""

    def __init__(self) -> None:
        self._recent_warnings: deque[tuple[str, int]] = deque(maxlen=8)  # with the filter's MTime
        self._last_error = ("", 0)  # likewise
        self._has_failed_in_situ = False

    def warn(self, filter_: vtkAlgorithm, group: Group, text: str) -> None:
        message = signed(filter_, text)
        if caller := _caller.get():
            caller.warnings += [] if text in caller.warnings else [text]
        elif (message, filter_.GetMTime()) not in self._recent_warnings:
            self._recent_warnings.append((message, filter_.GetMTime()))
            if group.rank == 0:
                host.show(message + "\n", is_error=False)

    def fail(self, filter_: vtkAlgorithm, group: Group, error: BaseException) -> str:
        """Report the ``error`` that all ranks have got. Returns the filter's last error."""
        cause, details = explained(error)
        if (caller := _caller.get()) and not isinstance(error, PeerFailed):
            caller.errors.append(error)
            return signed(filter_, cause)
        _free_frames(error)
        message, attempt = signed(filter_, cause), _attempt.get()
        text = f"{message}\n{arrays.legible(details)}"
        if isinstance(error, PeerFailed):  # in a group round this one, which will report it
            if attempt:
                attempt.skipped_filters.append(filter_)
        elif attempt:
            attempt.errors.append(text.strip())
        elif not self._has_failed_in_situ:
            is_own_bug = details and not isinstance(error.__cause__, ParablocksError)
            is_new = self._last_error != (message, filter_.GetMTime())  # ParaView 6 tries again
            if is_new and (group.rank == 0 or is_own_bug):
                host.show(text, is_error=True)
            self._has_failed_in_situ = host.is_fed_by_simulation(filter_)
            if not self._has_failed_in_situ:
                host.fail_batch_run()
        return message

    def fail_alone(
        self, filter_: vtkAlgorithm, comm: Communicator | None, error: BaseException
    ) -> str:
        """Report an ``error`` that only this rank has got. Returns the filter's last error.

        The others would wait for this rank for ever. So all are ended, unless a Python function
        raises the error.
        """
        if comm is not None and comm.Get_size() > 1 and not _caller.get():
            cause, details = explained(error)
            say(f"{signed(filter_, cause)} This was on rank {comm.Get_rank()}.\n{details}".strip())
            abort(comm)
        return self.fail(filter_, Group(), error)

    def note_end_of_run(self, filter_: vtkAlgorithm, error: str) -> None:
        self._last_error = error, filter_.GetMTime()


def fail_frame(group: Group, error: Exception) -> None:
    """Report the ``error`` that all ranks have got while compositing, as a filter's would be."""
    cause, details = explained(error)
    if group.rank == 0:
        host.show(f"Radix-k compositing: {details or cause}\n", is_error=True)
    host.fail_batch_run()


def deadline_for_other_ranks(error: str, seconds: float, place: str) -> threading.Timer:
    """A running timer that ends the run with ``error``. Cancel it when the other ranks answer.

    They may be waiting for this rank in ``place``, where they cannot be told that it has failed.
    """

    def end_run() -> NoReturn:
        silence = f"The other ranks have not answered for {seconds:g} seconds"
        text = f"{error}\n{silence}, and may be waiting in {place}, so the run is ended."
        print(text, file=sys.__stderr__, flush=True)
        os._exit(1)  # MPI's launcher then ends the others. This thread must not call MPI itself.

    timer = threading.Timer(seconds, end_run)
    timer.daemon = True
    timer.start()
    return timer


# A script in pvbatch


def end_unjoined_batch_run() -> None:
    """End a pvbatch that was started as one of several ranks, and finds itself alone."""
    if linux.program_name() == "pvbatch":
        try:
            launcher.require_joined(host.rank_count(), "pvbatch")
        except ParablocksError as error:
            say(str(error))
            abort()


def end_script(script: str, error: BaseException, all_ranks_run_it: bool) -> None:
    """Report what has ended ``script`` as Python would, and give pvbatch the exit status."""
    status = 1
    if not isinstance(error, SystemExit):
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != script:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
    elif error.code is None or isinstance(error.code, int):
        status = error.code or 0
    else:
        print(error.code, file=sys.stderr)
    if status:
        _flush()
        if all_ranks_run_it and (comm := host.communicator()):  # the others may wait for this one
            time.sleep(_GRACE_FOR_RANK_0 if comm.rank else _GRACE_SECONDS)
            comm.Abort(status)
        host.fail_batch_run(status)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()


# A Python function


@dataclass
class _Caller:
    warnings: list[str]
    errors: list[BaseException] = field(default_factory=list)


@contextmanager
def raising(warnings: list[str]) -> Iterator[None]:
    """The filters inside the block show nothing. The first error is raised at its end.

    Their warnings are added to ``warnings``.
    """
    token = _caller.set(caller := _Caller(warnings))
    try:
        yield
    finally:
        _caller.reset(token)
    if caller.errors:
        raise caller.errors[0]


# A command


class Reported(Exception):
    """A filter has failed on all ranks, and has said why."""


def require_success(filter_: vtkAlgorithm) -> None:
    """End a command if the last run of one of its filters has failed."""
    if filter_.GetLastError():
        raise Reported


def end_command(error: Exception, comm: Communicator | None) -> int:
    """Report the ``error`` that has ended this rank's part of a command. Returns the status."""
    is_on_purpose = isinstance(error, ParablocksError | Reported)
    patience = _GRACE_FOR_RANK_0 if is_on_purpose or is_shared(error) else _GRACE_SECONDS
    is_alone = comm is not None and not do_all_come(comm, patience)
    is_own_bug = not (is_on_purpose or isinstance(error, MemoryError | OSError))
    if is_own_bug and not isinstance(error.__cause__, ParablocksError):
        traceback.print_exception(error)
    elif not isinstance(error, Reported) and (is_alone or Group(comm).rank == 0):
        cause = str(error)
        if isinstance(error, MemoryError) and not is_on_purpose:
            cause = f"The memory ran out. {cause}"
        print(f"parablocks: {cause}", file=sys.stderr)
    if is_alone:
        abort(comm)
    if comm is not None and linux.program_name() != "pvbatch":
        library().Finalize()  # all ranks have failed together, so none needs to abort the others
    return 1


# A simulation under Catalyst


class SimulationStopped(ParablocksError):
    """An analysis has asked for the simulation to stop."""


class AnalysisError(SimulationStopped):
    """An analysis has failed, and ``stop_on_error`` was set."""


class _AttemptFailed(ParablocksError):
    """What went wrong on one rank, in words that travel to the others."""


def stop(reason: str) -> NoReturn:
    """End the simulation, from a Catalyst script.

    ``Catalyst.publish`` raises ``SimulationStopped`` on all ranks. Any other simulation is
    aborted, with status 1.

    Args:
        reason: The error's message.
    """
    if cannot_raise():
        say(f"The simulation is stopped. {reason}")
        abort()
    raise SimulationStopped(reason)


def stop_instead_of_exit(status: object = None, /) -> NoReturn:
    """What ``sys.exit`` means in an analysis."""
    raise SimulationStopped(f"An analysis has called sys.exit({status!r}).") from None


def cannot_raise() -> bool:
    """Whether Catalyst runs this for a simulation that cannot catch an exception."""
    detail = sys.modules.get("paraview.catalyst.detail")
    return bool(detail and detail.IsInsitu() and not _attempt.get())


def abort(comm: Communicator | None = None) -> NoReturn:
    """End all ranks. ``SystemExit`` would shut Python down under Catalyst, which then crashes."""
    _flush()
    if comm := comm or host.communicator():
        comm.Abort(1)
    os._exit(1)


class Guard:
    """Keeps an analysis that fails from ending the simulation, and from filling its log."""

    def __init__(self, comm: Communicator | None, stop_on_error: bool) -> None:
        self._comm, self._stop_on_error = comm, stop_on_error
        self._is_first_rank = comm is None or comm.Get_rank() == 0
        self.failures: Counter[str] = Counter()  # by the name of the work

    def run(self, name: str, when: str, work: Callable[[], object]) -> bool:
        """Whether ``work``, and each filter in it, succeeded on every rank. Collective."""
        try:
            self._run_together(name, when, work)
            return True
        except _AttemptFailed as failure:
            text = f"{name} failed {when}.\n{failure}"
            _free_frames(failure)
        outer = _attempt.get()  # a Scheduler's task runs within Catalyst's script
        if self._stop_on_error or (outer and outer.stop_on_error):
            raise AnalysisError(text)
        self.failures[name] += 1
        if self.failures[name] == 1 and self._is_first_rank:
            say(f"{text}\nThe simulation goes on. Further failures of it are only counted.")
        return False

    def _run_together(self, name: str, when: str, work: Callable[[], object]) -> None:
        with ExitStack() as after_group, Group(self._comm) as group:
            try:
                _Attempt(self._stop_on_error).run(work)
            except (_AttemptFailed, SimulationStopped) as cause:
                if group.size > 1:
                    error = f"parablocks: {name} failed {when} on rank {group.rank}.\n{cause}"
                    place = "ParaView's collective work, such as rendering"
                    deadline = deadline_for_other_ranks(error, SECONDS_FOR_OTHER_ANALYSES, place)
                    after_group.callback(deadline.cancel)
                raise

    def sum_up(self) -> None:
        for name, count in self.failures.items():
            if count > 1 and self._is_first_rank:
                say(f"{name} failed {count:,} times in all.")


@dataclass
class _Attempt:
    """This rank's part of guarded work. Its filters leave their errors here, and show none."""

    stop_on_error: bool
    errors: list[str] = field(default_factory=list)
    skipped_filters: list[vtkAlgorithm] = field(default_factory=list)  # another rank had failed

    def run(self, work: Callable[[], object]) -> None:
        token = _attempt.set(self)
        try:
            work()
        except SimulationStopped:
            raise
        except SystemExit as request:
            stop_instead_of_exit(request.code)
        except Exception as error:  # after a filter's failure, it is most likely a consequence
            if not self.skipped_filters:
                self.errors.append(_described_without_callers(error))
            _free_frames(error)
        finally:
            _attempt.reset(token)
            for filter_ in self.skipped_filters:  # up to date for VTK, but not on the failed rank
                filter_.Modified()
        if self.errors:
            raise _AttemptFailed(self.errors[0])


def _described_without_callers(error: Exception) -> str:
    if isinstance(error, ParablocksError):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [f for f in report.stack if not any(part in f.filename for part in _CALLERS)]
    return "".join(report.format()).strip()
