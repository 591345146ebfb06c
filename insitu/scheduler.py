"""What runs at which step of a simulation: by its turn, by a trigger, and within a budget."""

from __future__ import annotations

import csv
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from parablocks import perf
from parablocks.base.files import FilePath
from parablocks.base.types import Communicator
from parablocks.bridge.pipeline import following, host
from parablocks.bridge.pipeline.failures import Guard, SimulationStopped, abort, cannot_raise, say
from parablocks.comm import Group, InputError
from parablocks.insitu import sources
from parablocks.perf import timers

_LOG = "schedule.csv"
_LOG_COLUMNS = "step", "time", "task", "outcome", "seconds", "share"


class Clock(NamedTuple):
    """The seconds of analysis so far, and of the whole run."""

    analysis: float
    run: float


@dataclass(eq=False, kw_only=True)
class Account:
    """The time that one task has taken."""

    runs: int = 0
    spent: float = 0.0
    cost: float = 0.0  # the seconds that its next run is expected to take
    is_owed: bool = False  # it was skipped, and has not run since

    def charge(self, seconds: float) -> None:
        self.runs, self.spent = self.runs + 1, self.spent + seconds
        self.cost, self.is_owed = seconds, False


def affordable(share: float, clock: Clock, accounts: Iterable[Account]) -> list[Account]:
    """The tasks that can run now and leave the analysis within its ``share`` of the run.

    They queue by the time that they will have had, so each gets an equal part, and what one does
    not use goes to the others. None passes one that does not fit: cheap work would starve it.
    No clock is read here, so all ranks decide alike.
    """
    granted, planned = [], 0.0
    for account in sorted(accounts, key=lambda account: account.spent + account.cost):
        planned += account.cost
        if clock.analysis + planned > share * (clock.run + planned):
            break
        granted.append(account)
    return granted


@dataclass(eq=False)
class _Task(Account):
    """A task without ``every`` runs when it is owed. A trigger is a task that ``fires`` another."""

    name: str
    work: sources.Work
    every: int | None
    is_essential: bool
    fires: _Task | None = None
    skips: int = 0

    def is_due(self, step: sources.Step) -> bool:
        return self.is_owed if self.every is None else step.timestep % self.every == 0


class Scheduler:
    """Runs a Catalyst script's tasks. Set ``catalyst_execute`` and ``catalyst_finalize`` to it.

    Filters that follow the simulation are updated at every step, whatever it costs.

    Args:
        budget: The share of the run that analysis may take, such as 0.1. Tasks are skipped for it.
        log: A CSV file of all that is run or skipped; by default "schedule.csv", with a budget.
        stop_on_error: Whether a task that fails stops the simulation.
        comm: The simulation's ranks; by default ParaView's.
    """

    def __init__(
        self,
        budget: float | None = None,
        *,
        log: FilePath | None = None,
        stop_on_error: bool = False,
        comm: Communicator | None = host.DEFAULT,
    ) -> None:
        if budget is not None and not 0 < budget <= 1:
            raise InputError(f"The budget is {budget}, and must be a share such as 0.1 for 10%.")
        self._budget, self._comm = budget, host.communicator() if comm is host.DEFAULT else comm
        self._guard = Guard(self._comm, stop_on_error)
        self._log = Path(log or _LOG).absolute() if log or budget else None
        self._tasks: list[_Task] = []
        self._followers: dict[sources.Source, _Task] = {}
        self._rows: list[list[object]] = []  # of the log, for this step
        self._start, self._clock = Clock(timers.analysis_seconds(), perf_counter()), Clock(0, 0)

    def add(
        self,
        task: sources.Source | sources.Work | None = None,
        *,
        name: str = "",
        every: int = 1,
        when: sources.Work | None = None,
        essential: bool = False,
    ) -> sources.Source | sources.Work:
        """Add a task, and return it. Without a ``task`` this is a decorator.

        Args:
            task: A function of the ``Step``, a filter or an extractor.
            name: What the log and the timers call it; by default its own name.
            every: It is due at the steps whose numbers are multiples of this.
            when: A trigger that is asked at those steps. The task runs if it says so on any rank.
            essential: Whether the budget must never skip it.
        """
        if task is None:
            return partial(self.add, name=name, every=every, when=when, essential=essential)
        if not (isinstance(every, int) and every >= 1):
            raise InputError(f"'every' is {every!r}, and must be a whole number from 1.")
        usual_name, work = sources.work_of(task)
        taken = {each.name for each in (*self._tasks, *self._followers.values())}
        name = name or usual_name
        if name in taken:
            name = next(new for n in itertools.count(2) if (new := f"{name} ({n})") not in taken)
        if following.is_follower(sources.algorithm_of(task)):
            if every != 1 or when:
                raise InputError(f"{name} needs every step. Schedule an extractor of it instead.")
            self._follow(name, task)
        elif when is None:
            self._tasks.append(_Task(name, work, every, essential))
        else:
            fired = _Task(name, work, None, essential)
            self._tasks += [_Task(f"{name} (trigger)", when, every, essential, fired), fired]
        return task

    def execute(self, info: sources.Step) -> None:
        """One step. ``info`` is Catalyst's, or a ``Step``. Collective."""
        try:
            self._execute(sources.Step(int(info.timestep), float(info.time)))
        except SimulationStopped as stopped:
            if not cannot_raise():
                raise
            with Group(self._comm) as group:
                if group.rank == 0:
                    say(f"The simulation is stopped. {stopped}")
            try:
                self.finalize()
            finally:
                abort()

    def finalize(self) -> None:
        """Finish the flow maps, and say what was skipped. Collective."""
        for recorder in sources.recorders(self._followers):
            self._guard.run(self._followers[recorder].name, "at the end", recorder.Finish)
        self._guard.sum_up()
        if self._budget and (self._comm is None or self._comm.Get_rank() == 0):
            skipped = (f"{t.name} {t.skips:,} times" for t in self._tasks if t.skips)
            say(
                f"Analysis took {self.share:.1%} of the run, with a budget of {self._budget:.1%}. "
                f"Skipped: {', '.join(skipped) or 'nothing'}."
            )

    @property
    def share(self) -> float:
        """The analysis's share of the run, up to the end of the last step."""
        return self._clock.analysis / self._clock.run if self._clock.run else 0.0

    @perf.phase("schedule", analysis=True)
    def _execute(self, step: sources.Step) -> None:
        for name, source in following.followers().items():
            self._follow(name, source)
        with Group(self._comm) as group:
            self._read_clock(group)
            seen = (algorithm.time_input.has_seen(step.time) for algorithm in self._followers)
            are_behind = self._followers and not group.all(all(seen))
            followers = list(self._followers.values()) if are_behind else []
            plain = [task for task in self._tasks if task.every]
            self._run_some(group, step, [*followers, *plain])
            self._run_some(group, step, [task for task in self._tasks if not task.every])
            if group.rank == 0:
                self._write_log()
        self._rows = []

    def _run_some(self, group: Group, step: sources.Step, tasks: list[_Task]) -> None:
        due = [task for task in tasks if task.is_due(step)]
        granted: Sequence[Account] = due
        if self._budget and due:
            # Those that were skipped keep their place in the queue, also while they are not due.
            waiting = (t for t in self._tasks if not t.is_essential and (t.is_owed or t in due))
            granted = affordable(self._budget, self._clock, waiting)
        for task in due:
            if task.is_essential or task in granted or not task.runs:  # its cost is yet unknown
                self._run(group, step, task)
            else:
                task.is_owed, task.skips = True, task.skips + 1
                self._note(step, task, "skipped", task.cost)

    def _run(self, group: Group, step: sources.Step, task: _Task) -> None:
        before, answers = self._clock, []

        def work() -> None:
            with perf.phase(task.name):
                answer = task.work(step)
            answers.append(bool(task.fires and answer))

        succeeded = self._guard.run(task.name, f"at step {step.timestep}", work)
        outcome = "ran" if succeeded else "failed"
        if task.fires and succeeded and group.any(answers[0]):
            task.fires.is_owed, outcome = True, "fired"
        self._read_clock(group)
        task.charge(seconds := self._clock.run - before.run)
        self._note(step, task, outcome, seconds)

    def _note(self, step: sources.Step, task: _Task, outcome: str, seconds: float) -> None:
        self._rows.append([*step, task.name, outcome, f"{seconds:.6f}", f"{self.share:.4f}"])

    def _read_clock(self, group: Group) -> None:
        """Take the least of all ranks' times: the others have also waited for the slowest rank."""
        analysis = timers.analysis_seconds() - self._start.analysis
        own = Clock(analysis, run=perf_counter() - self._start.run)
        self._clock = group.allreduce(own, lambda a, b: Clock(*map(min, a, b)))

    def _follow(self, name: str, source: sources.Source) -> None:
        if (algorithm := sources.algorithm_of(source)) not in self._followers:
            self._followers[algorithm] = _Task(name, partial(sources.keep_up, source), 1, True)

    def _write_log(self) -> None:
        if not (self._log and self._rows):
            return
        try:
            self._log.parent.mkdir(parents=True, exist_ok=True)
            with self._log.open("a", newline="", encoding="utf-8", errors="replace") as file:
                writer = csv.writer(file)
                if not file.tell():
                    writer.writerow(_LOG_COLUMNS)
                writer.writerows(self._rows)
        except OSError as error:
            say(f"{self._log} cannot be written: {error.strerror}. The run goes on without it.")
            self._log = None
