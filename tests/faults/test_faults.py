"""Faults at random places of real runs: none may hang, end with status 0, or damage a file.

Each seed stands for one fault that has really struck, and has ended its run. A draw may fail to do
that, for one of the reasons in ``Outcome``. Its run is judged too, and the seed draws again.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import asdict
from functools import cache
from pathlib import Path

import pytest
from faults.drawing import KINDS, Fault, draw
from faults.sandbox import UNSHARE, Sandbox
from faults.scenarios import ANYWHERE, GOING_ON, IN_PVBATCH, ON_PYPI_VTK, SCENARIOS
from faults.trials import Outcome, Trials

pytestmark = pytest.mark.mpi

MOST_ATTEMPTS = 40
IN_MAKE_TEST = 0, 1, 2, 3, 4


def cases(seeds, scenarios, *marks):
    """The seeds take turns in the kinds of fault, and go through the scenarios."""
    names = list(scenarios)
    for seed in seeds:
        name = names[seed // len(KINDS) % len(names)]
        rarely = () if seed in IN_MAKE_TEST else (pytest.mark.full,)
        yield pytest.param(seed, name, id=f"{seed}", marks=(*marks, *rarely))


@pytest.fixture(scope="module")
def trials_of():
    if subprocess.run([*UNSHARE, "true"]).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("It needs a mount namespace.")
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(Path(folder))
        yield cache(lambda name: Trials(sandbox, SCENARIOS[name]))
        sandbox.close()


@pytest.fixture(scope="module")
def tally(request):
    yield (counts := Counter())
    plugins = request.config.pluginmanager
    with plugins.get_plugin("capturemanager").global_and_fixture_disabled():
        print(*(f"\n{count:5} faults {outcome.value}" for outcome, count in counts.items()))


@pytest.fixture
def plant(request, trials_of, tally):
    """Draws a fault, or takes that of PARABLOCKS_FAULT, and gives the outcome of a run with it."""

    def try_out(scenario, seed, attempt):
        trials = trials_of(scenario)
        fault = draw(seed, attempt, KINDS[seed % len(KINDS)], trials.visits)
        if attempt == 0 and (given := os.environ.get("PARABLOCKS_FAULT")):
            fault = Fault(**json.loads(given))
        try:
            outcome = trials.try_out(fault)
        except AssertionError as error:
            setting = f"PARABLOCKS_FAULT={shlex.quote(json.dumps(asdict(fault)))}"
            again = shlex.join([str(Path(sys.executable).with_name("pytest")), request.node.nodeid])
            text = f"Seed {seed}, in {scenario}: {error}\nTo repeat it:\n{setting} {again}"
            raise pytest.fail.Exception(text, pytrace=False) from None
        tally[outcome] += 1
        return outcome

    return try_out


@pytest.mark.parametrize(
    ("seed", "scenario"),
    [
        *cases(range(640), ON_PYPI_VTK),
        *cases(range(640, 980), ANYWHERE, pytest.mark.paraview),
        *cases(range(980, 1000), IN_PVBATCH, pytest.mark.paraview),
    ],
)
def test_a_fault_ends_its_run_and_damages_nothing(plant, seed, scenario):
    outcomes = (plant(scenario, seed, attempt) for attempt in range(MOST_ATTEMPTS))
    assert Outcome.FAILED in outcomes, "None of the faults that it drew has ended its run."


@pytest.mark.parametrize(("seed", "scenario"), list(cases(range(1000, 1040), GOING_ON)))
def test_a_simulation_that_goes_on_after_a_fault_says_so(plant, seed, scenario):
    """Status 0 is the policy here, so these faults are not among the thousand."""
    plant(scenario, seed, attempt=0)
