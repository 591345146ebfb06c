"""The plugin in ParaView's own programs, with no launcher and no variables of ours."""

import os
import select
import shutil
import sys
from pathlib import Path

import pytest

from parablocks import catalog, installation, plugin_file
from parablocks.base import linux
from parablocks.launch import virtual_display
from parablocks.startup import loader
from support import ROOT
from support.programs import (
    PARABLOCKS,
    bare,
    outcome,
    serving,
    started,
    succeed,
    wait_until,
)

pytestmark = pytest.mark.paraview

ODD_NAME = "my 'plug\"ins & <é> \\n"

# Its arguments are the plugins to load. The variable PORT names a server.
PREAMBLE = """
import os, sys
from paraview.simple import *

if "PORT" in os.environ:
    Connect("localhost", int(os.environ["PORT"]))
for path in sys.argv[1:]:
    LoadPlugin(path, ns=globals())
"""
THRESHOLD = """
wavelet, names = Wavelet(), set(globals())
ours = BlockThreshold(wavelet, Scalars=["POINTS", "RTData"], LowerThreshold=150, UpperThreshold=200)
assert set(globals()) - names == {"ours", "names", "wavelet"}
theirs = Threshold(wavelet, Scalars=["POINTS", "RTData"], LowerThreshold=150, UpperThreshold=200)
ours.UpdatePipeline(), theirs.UpdatePipeline()
kept, expected = (proxy.GetDataInformation().GetNumberOfCells() for proxy in (ours, theirs))
assert kept == expected > 0
print("agrees")
"""
EVERY_PROXY = f"""
jet = JetInCrossFlow()
for name in {[cls.__name__ for cls in catalog.filter_classes().values()]}:
    SetActiveSource(jet if "Reader" not in name and name != "JetInCrossFlow" else None)
    proxy = globals()[name]()
    proxy.UpdatePipeline()
    assert proxy.GetDataInformation().GetNumberOfCells() == 0
print("went on")
"""
OWN_FILTER = """
from parablocks.authoring import FieldFilter

class Doubling(FieldFilter):
    'Doubles the values.'

    def compute(self, field, name, grid):
        cores = {gid: block.cut(block.core).arrays[name] for gid, block in field.blocks.items()}
        return field.holding({gid: {"Twice": 2 * core} for gid, core in cores.items()})
"""
DESCRIBE = "import doubling, parablocks.authoring as a; print(a.plugin_xml(doubling.Doubling))"


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written") / ODD_NAME
    return Path(succeed([*PARABLOCKS, "plugin", "-o", folder]).splitlines()[-1])


@pytest.fixture
def script(tmp_path):
    def write(text):
        (tmp_path / "run.py").write_text(PREAMBLE + text)
        return tmp_path / "run.py"

    return write


@pytest.fixture
def for_another_python(tmp_path, monkeypatch):
    """The plugin that an installation for Python 3.99 would write."""
    with monkeypatch.context() as patch:
        patch.setattr(loader, "PYTHON", "3.99")
        patch.setenv("XDG_DATA_HOME", str(tmp_path))
        return plugin_file.write(tmp_path / "plugin")


def test_pvpython_loads_it_even_twice_and_keeps_its_own_numpy(plugin, script, tmp_path):
    where = "import numpy; print(numpy.__file__)"
    own = succeed([*bare("pvpython"), "-c", where])
    copy = shutil.copy(plugin, tmp_path)
    (tmp_path / "parablocks").mkdir()  # as when a script lies beside a checkout
    run = [*bare("pvpython"), script(THRESHOLD + where), plugin, plugin, copy]
    assert succeed(run) == f"agrees\n{own}"


@pytest.mark.parametrize("options", [[], ["--symmetric"]])
def test_pvbatch_loads_it_on_all_ranks(plugin, script, options):
    assert "agrees" in succeed([*bare("pvbatch", 2), *options, script(THRESHOLD), plugin])


def test_a_users_own_plugin_finds_the_package_too(script, tmp_path):
    (tmp_path / "doubling.py").write_text(OWN_FILTER)
    (tmp_path / "own.xml").write_text(succeed([sys.executable, "-c", DESCRIBE], tmp_path))
    use = """
twice = Doubling(wavelet := Wavelet())
twice.UpdatePipeline()
assert twice.PointData["Twice"].GetRange()[1] == 2 * wavelet.PointData["RTData"].GetRange()[1]
"""
    succeed([*bare("pvbatch", 2), script(use), tmp_path / "own.xml"], PYTHONPATH=tmp_path)


def test_it_loads_from_the_plugin_path_and_a_failed_filter_fails_pvbatch(plugin, script):
    failing = "BlockStreamlines(wavelet, Vectors=['POINTS', 'RTData']).UpdatePipeline()"
    run = [*bare("pvbatch"), script(THRESHOLD + failing)]
    status, output = outcome(run, PV_PLUGIN_PATH=plugin.parent)
    assert status == 1 and "agrees" in output and output.count("BlockStreamlines:") == 1


@pytest.mark.mpi
@pytest.mark.full
def test_a_script_that_needs_symmetric_is_still_told_so(plugin, script):
    lone = script("JetInCrossFlow()\nfrom mpi4py import MPI\nMPI.COMM_WORLD.Barrier()")
    assert "Start pvbatch with --symmetric." in outcome([*bare("pvbatch", 2), lone, plugin])[1]


@pytest.mark.mpi
@pytest.mark.full
def test_an_exception_on_one_rank_ends_those_that_wait_in_a_filter(plugin, script):
    failing = """
lines = BlockStreamlines(JetInCrossFlow(Resolution=4))
1 / servermanager.vtkProcessModule.GetProcessModule().GetPartitionId()
lines.UpdatePipeline()
"""
    status, output = outcome([*bare("pvbatch", 2), "--symmetric", script(failing), plugin])
    assert status == 1 and output.count("ZeroDivisionError") == 1


@pytest.mark.parametrize("ranks", [pytest.param(1, marks=pytest.mark.full), 2])
def test_a_client_loads_it_on_pvserver(plugin, script, ranks):
    with virtual_display() as display, serving(bare("pvserver", ranks), **display) as port:
        run = [*bare("pvpython"), script(THRESHOLD), plugin]
        assert succeed(run, PORT=port, **display) == "agrees\n"


@pytest.mark.skipif(Path(sys.prefix).resolve() != ROOT / ".venv", reason="It needs the checkout's.")
def test_the_checkouts_plugin_xml_finds_the_environment_beside_it(script):
    assert succeed([*bare("pvpython"), script(THRESHOLD), ROOT / "plugin.xml"]) == "agrees\n"


def test_a_stray_plugin_xml_gives_one_message_for_all_filters(script, tmp_path):
    stray = shutil.copy(ROOT / "plugin.xml", tmp_path)
    output = succeed([*bare("pvpython"), script(EVERY_PROXY), stray])
    assert "No module named 'parablocks'" in output and "parablocks setup\n" in output
    assert len(output.splitlines()) == 5 and "went on" in output


def test_the_wrong_python_ends_a_job_with_one_message(for_another_python, script):
    status, output = outcome([*bare("pvbatch", 2), script(THRESHOLD), for_another_python])
    assert status == 1 and output.count("installed for 3.99") == 1 and " setup\n" in output
    assert "installed for 3.99. Run 'parablocks setup'" in output  # the GUI shows only this line
    assert not any(word in output for word in ("ERR|", "Traceback", "Stack trace"))


@pytest.mark.mpi
@pytest.mark.full
@pytest.mark.parametrize("command", [["doctor"], ["plugin"], ["pvbatch", "-n", "2", "run.py"]])
def test_a_command_of_the_wrong_python_gives_one_message(command, script, tmp_path):
    script(THRESHOLD)
    other = "from parablocks import cli; cli.loader.PYTHON = '3.99'; raise SystemExit(cli.main())"
    run = [sys.executable, "-c", other, *command]
    status, output = outcome(run, tmp_path, XDG_DATA_HOME=tmp_path)
    assert status == 1 and output.count("installed for 3.99") == 1 and "trace" not in output.lower()
    assert not any(tmp_path.rglob("*.xml"))


@pytest.mark.full
def test_a_client_hears_once_of_the_wrong_python_on_the_server(for_another_python, script):
    with virtual_display() as display, serving(bare("pvserver", 2), **display) as port:
        run = [*bare("pvpython"), script(EVERY_PROXY), for_another_python]
        output = outcome(run, PORT=port, **display)[1]
    assert output.count("installed for 3.99") == 1 and "went on" in output


@pytest.mark.mpi
@pytest.mark.full
def test_a_server_whose_second_rank_lacks_the_package_ends_and_says_why(script, tmp_path):
    stray = shutil.copy(ROOT / "plugin.xml", tmp_path)
    only_first = (
        f'[ "${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}" = 0 ] || unset {loader.VARIABLE}; exec "$@"'
    )
    *launcher, server = bare("pvserver", 2)
    log = tmp_path / "server.log"
    command = [*launcher, "sh", "-c", f"{only_first} 2>>{log}", "sh", server]
    settings = {loader.VARIABLE: installation.as_json()}
    with virtual_display() as display, serving(command, **settings, **display) as port:
        output = outcome([*bare("pvpython"), script(EVERY_PROXY), stray], PORT=port, **display)[1]
    assert log.read_text().count("Rank 1 of the server") == 1 and "went on" not in output


def test_a_package_that_has_changed_or_gone_gives_one_message(script, tmp_path, monkeypatch):
    monkeypatch.setattr(plugin_file, "digest", lambda: "that of an earlier version")
    run = [*bare("pvbatch", 2), script(THRESHOLD + "JetInCrossFlow()"), plugin_file.write(tmp_path)]
    status, output = outcome(run)
    assert status == 0 and output.count("Run 'parablocks plugin' again") == 1 and "agrees" in output

    monkeypatch.setattr(installation, "PACKAGE", tmp_path / "gone")
    status, output = outcome([*bare("pvbatch"), script(THRESHOLD), plugin_file.write(tmp_path)])
    assert status == 1 and output.startswith(f"parablocks: Parablocks is no longer in {tmp_path}")
    assert len(output.splitlines()) == 1


@pytest.mark.full
def test_the_wheels_of_hdf5_and_proj_work_beside_paraviews_own(tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path]
    succeed([*pip, "h5py<3.17", "netCDF4<1.7.3", "pyproj<3.8"])  # which still take NumPy 1
    check = [*PARABLOCKS, "pvbatch", installation.script("check_paraview"), "libraries"]
    [h5py] = tmp_path.glob("h5py-*.dist-info")
    assert h5py.stem.replace("-", " ") in succeed(check, PYTHONPATH=tmp_path)


def test_the_gui_compiles_in_the_background_for_as_long_as_it_lives(tmp_path):
    command = [*PARABLOCKS, "gui", "--dr"]
    with virtual_display() as display, started(command, NUMBA_CACHE_DIR=tmp_path, **display) as gui:
        wait_until(lambda: any(tmp_path.glob("*/*.kernel")))
        wait_until(lambda: Path(f"/proc/{gui.pid}/comm").read_text().startswith("paraview"))
        compiler = next(linux.children_with(gui.pid, "NUMBA_CACHE_DIR"))  # the eldest
        assert b"warm.py" in Path(f"/proc/{compiler}/cmdline").read_bytes()
        assert os.getpriority(os.PRIO_PROCESS, compiler) > os.getpriority(os.PRIO_PROCESS, gui.pid)
        handle = os.pidfd_open(compiler)
        gui.kill()
        assert select.select([handle], [], [], 10)[0], "The compiler has outlived the GUI."
        os.close(handle)
