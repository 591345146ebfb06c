"""Our scripts in ``vtkPVInSitu``, under a simulation that is not ours; and steps that they skip."""

import os
import pickle
import re
from pathlib import Path

import pytest

from parablocks import installation, launch
from parablocks.analysis.performance import load_profile
from parablocks.launch import virtual_display
from support import ROOT, domains
from support.marks import full
from support.programs import colourful_share, example, outcome, pvbatch
from support.simulations import map_bytes, stored_map

pytestmark = [pytest.mark.paraview, pytest.mark.mpi]

TESTS = str(ROOT / "tests")
HEAD = """# script-version: 2.0
import pickle
from paraview import catalyst, simple
from parablocks.bridge.pipeline import host
from support import domains

options, rank = catalyst.Options(), getattr(host.communicator(), "rank", 0)
data = simple.TrivialProducer(registrationName="input")

def make(name, **more):
    return getattr(simple, name)(data, **domains.FILTERS[name][0] | more)

def save(label, filters, *time):
    found = {}
    for name, source in filters.items():
        source.UpdatePipeline(*time)
        found[name] = domains.summary(name, source.GetClientSideObject())
    with open(f"{label}.{rank}.pickle", "wb") as file:
        pickle.dump(found, file)
"""
# The simulation calls Catalyst at the cycles 10, 20, 30 and 40.
SCRIPTS = {
    "last": """options.GlobalTrigger.Frequency = 40
filters = {name: make(name) for name in domains.FILTERS}
def catalyst_execute(info): save("last", filters, info.time)""",
    "never": """paths = make("BlockPathlines")
make("BlockLagrangian", Directory="maps", Interval=2)
def catalyst_execute(info): pass
def catalyst_finalize(): save("never", {"BlockPathlines": paths})""",
}
# What ParaView says at each step if it is built without Conduit.
STEERING = re.compile(r".*module IOCatalystConduit is disabled.*\n")


def catalyst2(folder, size, *arguments, **settings):
    """What the simulation prints. It finds the plugin as 'parablocks env' lets it."""
    command = launch.python([Path(__file__).with_name("catalyst2.py"), *arguments], size)
    settings |= installation.mpi_settings() | installation.plugin_settings()
    settings["PYTHONPATH"] += os.pathsep + TESTS
    status, said = outcome(command, folder, **settings)
    said = STEERING.sub("", said)
    assert status == 0 and not re.search(r"ERR\||WARN\|.*vtk(?!OutputWindow)|Traceback", said), said
    return said


def assert_as_from_saved_steps(folder, label, size, kind="uniform"):
    shares = [pickle.loads((folder / f"{label}.{n}.pickle").read_bytes()) for n in range(size)]
    found = {name: set().union(*(share[name] for share in shares)) for name in shares[0]}
    assert [name for name in found if found[name] != domains.from_saved_steps(name, kind)] == []


@pytest.mark.parametrize("size", [full(1), 3])
def test_filters_get_the_steps_that_their_script_skips_and_give_the_saved_results(tmp_path, size):
    for name, text in SCRIPTS.items():
        (tmp_path / f"{name}.py").write_text(HEAD + text)
    said = catalyst2(tmp_path, size, "domains", 10, 10, "last.py", "never.py")
    assert not re.search(r"failed|Block\w+:", said), said
    for label in SCRIPTS:
        assert_as_from_saved_steps(tmp_path, label, size)
    maps = [stored_map(tmp_path / "maps" / name) for name in map_bytes(tmp_path / "maps")]
    assert [each["FlowMapCounts"][1] for each in maps] == [2, 1]


LATE = """def catalyst_execute(info):
    global paths
    if info.timestep == 0: paths = make("BlockPathlines")"""


@pytest.mark.full
def test_a_step_that_could_not_be_given_is_told_of(tmp_path):
    (tmp_path / "late.py").write_text(HEAD + LATE)
    assert catalyst2(tmp_path, 1, "domains", 0, 1, "late.py").count("has missed steps") == 1


OLDER_ADAPTOR = """
import sys
from paraview.catalyst import bridge
from support import domains

bridge.initialize()
for script in sys.argv[1:]:
    bridge.add_pipeline(script, 2)
for cycle, time in enumerate(domains.TIMES):
    bridge.coprocess(time, cycle, domains.whole("uniform", time))
bridge.finalize()
"""
SELDOM = """paths = make("BlockPathlines")
simple.CreateExtractor("VTP", paths).Trigger.Frequency = 3
def catalyst_finalize(): save("seldom", {"BlockPathlines": paths})"""


def test_the_older_adaptor_gives_every_step_unless_the_global_trigger_hides_some(tmp_path):
    (tmp_path / "seldom.py").write_text(HEAD + SELDOM)
    (tmp_path / "hidden.py").write_text(
        HEAD + 'options.GlobalTrigger.Frequency = 3\nmake("BlockFTLE")'
    )
    (tmp_path / "run.py").write_text(OLDER_ADAPTOR)
    command = pvbatch("run.py", "seldom.py", "hidden.py", ranks=1)
    status, said = outcome(command, tmp_path, PYTHONPATH=TESTS)
    assert status == 0 and re.findall(r"(\w+): It has missed", said) == ["BlockFTLE"], said
    assert_as_from_saved_steps(tmp_path, "seldom", 1)


BLUEPRINTS = """
import sys
from mpi4py import MPI
from parablocks import insitu
from parablocks.comm import InputError
from support import domains

comm = MPI.COMM_WORLD
for run in range(2):  # the filters of the first must not be given the second's steps
    with insitu.Catalyst(sys.argv[1 + run :], comm, stop_on_error=True) as catalyst:
        for step, time in enumerate(domains.TIMES, 1):
            mesh, arrays = domains.as_blueprint("structured", time, comm.rank, comm.size)
            if comm.rank == 2:
                heat = mesh["domain_1"]["fields/f/values"]
                mesh["domain_1"]["fields/f/values"] = heat[1:]
            try:
                catalyst.publish(step, time, mesh)
            except InputError as error:
                print(error, file=open(f"refused.{comm.rank}", "w"))
            if comm.rank == 2:
                mesh["domain_1"]["fields/f/values"] = heat
            tree = {"state": {"cycle": 10 * step, "time": time}}
            tree["channels/input"] = {"type": "mesh", "data": mesh}
            catalyst.publish({"catalyst": tree if mesh else {}})
            for array in arrays:
                array[...] = 1
"""


def test_a_python_simulation_publishes_blueprints_and_goes_on_after_an_invalid_one(tmp_path):
    for name, text in SCRIPTS.items():
        (tmp_path / f"{name}.py").write_text(HEAD + text)
    (tmp_path / "run.py").write_text(BLUEPRINTS)
    command = pvbatch("run.py", "last.py", "never.py", ranks=3, symmetric=True)
    status, said = outcome(command, tmp_path, PYTHONPATH=TESTS)
    assert status == 0 and not re.search(r"ERR\||failed|missed", said), said
    for label in SCRIPTS:
        assert_as_from_saved_steps(tmp_path, label, 3, "structured")
    [refusal] = {(tmp_path / f"refused.{rank}").read_text() for rank in range(3)}
    assert "'domain_1/fields/f/values' has" in refusal


@pytest.mark.full
@pytest.mark.parametrize("size", [1, 2])
def test_the_example_pipelines_draw_their_pictures_under_another_simulation(tmp_path, size):
    scripts = example("catalyst_flow.py"), example("catalyst_performance.py")
    with virtual_display() as display:
        assert "failed" not in catalyst2(tmp_path, size, "solver", 0, 1, *scripts, **display)
    for picture in ("flow", "domain", "ranks"):
        assert colourful_share(tmp_path / f"{picture}_000000.png") > 0.005
    assert len(load_profile(tmp_path / "profile.json").profiles) == size
    [name] = map_bytes(tmp_path / "maps")
    assert stored_map(tmp_path / "maps" / name)["FlowMapCounts"][1] == 2
