"""Tasks, triggers, the budget and failures, on real ranks but without ParaView."""

import csv
import time

import numpy as np
import pytest

from parablocks import insitu
from parablocks.comm import InputError
from parablocks.filters.parallel import BlockEntropy, BlockLagrangian
from parablocks.insitu import Step
from parablocks.insitu.scheduler import Account, Clock, affordable
from support.datasets import image, piece
from support.flows import carrying, swirl
from support.running import configured
from support.simulations import live, map_bytes, stored_map


def log_of(path):
    with path.open(newline="") as file:
        return [(int(row["step"]), row["task"], row["outcome"]) for row in csv.DictReader(file)]


@pytest.mark.parametrize("costs", [(3,), (0.02, 5), (0.5, 0.5, 20)])
def test_the_budget_is_used_never_passed_and_shared_equally(costs):
    accounts, analysis, run = {Account(): cost for cost in costs}, 0, 0
    for step in range(20_000):
        run += 1
        for account in affordable(0.1, Clock(analysis, run), accounts):
            account.charge(cost := accounts[account])
            analysis, run = analysis + cost, run + cost
        assert step < 1000 or analysis <= 0.1 * run + 1e-9
    assert analysis > 0.098 * run
    spent = [account.spent for account, cost in accounts.items() if cost > 0.1]
    assert max(spent) - min(spent) <= max(costs)
    assert all(account.runs > 19_000 for account, cost in accounts.items() if cost < 0.1)


def on_a_budget(comm, folder):
    """The ranks' clocks and costs differ."""
    scheduler, ran = insitu.Scheduler(0.2, log=folder / "log.csv", comm=comm), []
    scheduler.add(recorder := live(BlockLagrangian, comm, Directory=folder, Interval=25))
    scheduler.add(
        lambda step: ran.append(("vital", step.timestep)), name="vital", every=10, essential=True
    )

    @scheduler.add(name='slow, "odd"')
    def slow(step):
        ran.append(("slow", step.timestep))
        time.sleep(0.05 * comm.rank)

    for step in range(31):
        time.sleep(0.002 * (comm.size - comm.rank))
        with insitu.lent(
            piece(carrying(image(), swirl, step / 50), comm.rank, comm.size), step / 50
        ) as data:
            recorder.SetInputData(data)
            scheduler.execute(Step(step, step / 50))
    scheduler.finalize()
    return ran


def test_all_ranks_skip_alike_and_particles_get_every_step(ranks, tmp_path):
    first, *others = ranks.run(3, on_a_budget, tmp_path)
    assert others == [first] * 2
    log, slow = log_of(tmp_path / "log.csv"), [step for name, step in first if name == "slow"]
    assert 0 < len(slow) < 31 and [step for name, step in first if name == "vital"] == [
        0,
        10,
        20,
        30,
    ]
    expected = [(step, 'slow, "odd"', "ran" if step in slow else "skipped") for step in range(31)]
    assert [row for row in log if "slow" in row[1]] == expected
    assert [stored_map(tmp_path / name)["FlowMapCounts"][1] for name in map_bytes(tmp_path)] == [
        25,
        5,
    ]


VALUES = [1, 1.25, 1.5, np.nan, 1.75, 3, 3, 0, 2.5]


@pytest.mark.parametrize(
    ("kind", "amount", "steps"),
    [(insitu.Jump, 0.5, [5, 7, 8]), (insitu.Drift, 0.5, [2, 5, 7, 8]), (insitu.Above, 2, [5, 8])],
)
def test_a_trigger_fires_its_task_in_the_same_step(kind, amount, steps):
    scheduler, fired = insitu.Scheduler(comm=None), []
    scheduler.add(
        lambda step: fired.append(step.timestep), when=kind(lambda s: VALUES[s.timestep], amount)
    )
    for step in range(len(VALUES)):
        scheduler.execute(Step(step, step))
    assert fired == steps


def on_entropy(comm):
    """Two values alike have 1 bit, and four have 2."""
    scheduler, fired = insitu.Scheduler(comm=comm), []
    entropy = configured(BlockEntropy, image(), "heat", Communicator=comm, Radius=0)
    scheduler.add(fired.append, when=insitu.Jump(insitu.FieldValue(entropy, "GlobalEntropy"), 0.99))
    scheduler.add(fired.append, when=lambda step: (comm.rank, step.timestep) == (1, 4))
    for step, columns in enumerate([2, 2, 4, 4, 4]):
        entropy.SetInputData(piece(carrying(image((columns, 6, 6)), swirl), comm.rank, comm.size))
        scheduler.execute(Step(step, step / 2))
    return fired


def test_a_jump_in_global_entropy_or_one_ranks_word_fires_on_all(ranks):
    assert ranks.run(3, on_entropy) == [[(2, 1), (4, 2)]] * 3


def test_a_fired_task_that_the_budget_holds_back_runs_later(tmp_path):
    scheduler, fired = insitu.Scheduler(0.5, log=tmp_path / "log", comm=None), []
    scheduler.add(
        lambda step: fired.append(step.timestep), name="task", when=lambda step: step.timestep < 2
    )
    scheduler.add(lambda step: time.sleep(0.2 * (step.timestep == 1)), name="debt", essential=True)
    for step in range(1000):
        time.sleep(0.02)
        scheduler.execute(Step(step, step))
        if fired[1:]:
            break
    assert fired == [0, step] and (1, "task", "skipped") in log_of(tmp_path / "log")


def failing(comm, folder, **options):
    scheduler, good = insitu.Scheduler(log=folder / "log", comm=comm, **options), []
    entropy, wrong = (
        configured(BlockEntropy, image(), a, Communicator=comm) for a in ("heat", "nope")
    )

    @scheduler.add
    def clumsy(step):
        if comm.rank == 1 and step.timestep != 1:
            raise KeyError(step.timestep)
        entropy.Update()  # where the others would wait for ever

    scheduler.add(wrong, name="wrong")
    scheduler.add(lambda step: good.append(insitu.FieldValue(entropy, "GlobalEntropy")(step)))
    for step in range(4):
        for algorithm in (entropy, wrong):
            algorithm.SetInputData(piece(carrying(image((4, 6, 6)), swirl), comm.rank, comm.size))
        scheduler.execute(Step(step, step))
    scheduler.finalize()
    return good


def heard_failing(comm, folder):
    import sys

    with (folder / f"{comm.rank}").open("w") as file:
        usual, sys.__stderr__ = sys.__stderr__, file
        try:
            return failing(comm, folder)
        finally:
            sys.__stderr__ = usual


def test_a_failure_on_one_rank_is_reported_once_and_the_other_tasks_go_on(ranks, tmp_path):
    assert ranks.run(3, heard_failing, tmp_path) == [[2] * 4] * 3
    said, *others = ((tmp_path / f"{rank}").read_text() for rank in range(3))
    assert others == ["", ""] and "in clumsy" in said
    once = (
        "clumsy failed at step 0",
        "KeyError: 0",
        "no point array 'nope'",
        "clumsy failed 3 times",
        "wrong failed 4 times",
    )
    assert [said.count(words) for words in once] == [1] * 5 and "KeyError: 2" not in said
    outcomes = [outcome for _, task, outcome in log_of(tmp_path / "log") if task == "clumsy"]
    assert outcomes == ["failed", "ran", "failed", "failed"]


def stopping(comm):
    scheduler = insitu.Scheduler(comm=comm)
    scheduler.add(lambda step: comm.rank == 2 and insitu.stop("It has blown up."))
    scheduler.execute(Step(0, 0))


def test_all_ranks_stop_if_that_is_asked_for(ranks, tmp_path):
    for error in ranks.errors(3, lambda comm: failing(comm, tmp_path, stop_on_error=True)):
        assert isinstance(error, insitu.AnalysisError) and "KeyError: 0" in str(error)
    assert (
        list(map(repr, ranks.errors(3, stopping))) == ["SimulationStopped('It has blown up.')"] * 3
    )


def test_bad_settings_are_refused():
    for make, words in [
        (lambda: insitu.Scheduler(10, comm=None), "such as 0.1 for 10%"),
        (lambda: insitu.Scheduler(comm=None).add(print, every=0), "whole number from 1"),
        (lambda: insitu.Scheduler(comm=None).add("picture"), "A str is no task"),
    ]:
        with pytest.raises(InputError, match=words):
            make()
