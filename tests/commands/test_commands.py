"""The commands, where ParaView is missing or does not matter."""

import re

import numpy as np
import pytest

from parablocks.datamodel.fields import SelectedArray
from parablocks.filters import JetInCrossFlow
from parablocks.scripts import choices
from support.cells import vtk_threshold
from support.datasets import add, image, piece
from support.programs import PARABLOCKS, colourful_share, count_of_dots, outcome, succeed

WITHOUT = {"PARABLOCKS_PARAVIEW": "0"}


def number_before(words, output):
    return int(re.search(rf"([\d,]+) {words}", output)[1].replace(",", ""))


def assert_plots_show_the_complex(folder, output):
    """Each critical point is a red dot, though some hide others. The legend has one more."""
    points = number_before("critical points", output)
    assert points > 50 and points / 2 < count_of_dots(folder / "complex.png", "R") <= 1.2 * points
    assert count_of_dots(folder / "persistence.png") > 20


def test_without_paraview_the_demo_says_so_and_plots(tmp_path):
    pytest.importorskip("matplotlib")
    output = succeed([*PARABLOCKS, "demo", "-o", tmp_path], **WITHOUT)
    assert "runs on plain VTK" in output
    assert colourful_share(tmp_path / "both.png") > 0.02
    assert colourful_share(tmp_path / "volume.png") > 0.004  # a slim jet, pale at its rim
    assert colourful_share(tmp_path / "entropy.png") > 0.03
    assert_plots_show_the_complex(tmp_path, output)

    (jet := JetInCrossFlow()).Update()
    level = float(re.search(r"'concentration' from ([\d.]+\d)", output)[1])
    rule = {"LowerThreshold": level, "UpperThreshold": 9, "AllScalars": 0}
    expected = vtk_threshold(jet.GetOutput(), "concentration", **rule).GetNumberOfCells()
    assert number_before("cells with", output) == pytest.approx(expected, abs=8)  # a rounded level


def test_the_demos_threshold_and_seeds_do_not_depend_on_the_split(ranks):
    values = np.random.default_rng(0).random(80**3)  # more than it samples

    def chosen(comm):
        add((data := image((80, 80, 80))).GetPointData(), "f", values)
        data = piece(data, comm.rank, comm.size) if comm else data
        field = choices.DataWithArray(data, SelectedArray(False, "f", 1))
        return choices.high_value(comm, field, 0.1), choices.seeds(comm, field)[0].tolist()

    alone = chosen(None)
    assert alone[0] == pytest.approx(np.quantile(values, 0.9), abs=0.005)
    assert all(each == alone for each in ranks.run(3, chosen))


@pytest.mark.full
def test_without_paraview_the_demo_takes_a_mesh_in_pieces(data, tmp_path):
    pytest.importorskip("matplotlib")
    everything = "--scalars", "GlobalNodeId", "-o", tmp_path / "disk.pvtu", "-n", 2
    succeed([*PARABLOCKS, "threshold", data / "disk.vtu", *everything], **WITHOUT)
    output = succeed([*PARABLOCKS, "demo", tmp_path / "disk.pvtu", "-o", tmp_path], **WITHOUT)
    assert colourful_share(tmp_path / "both.png") > 0.02
    assert colourful_share(tmp_path / "entropy.png") > 0.02
    assert_plots_show_the_complex(tmp_path, output)


def test_without_paraview_the_doctor_checks_vtk():
    verdicts = [
        line[:30].split(None, 1)
        for line in succeed([*PARABLOCKS, "doctor"], **WITHOUT).splitlines()
    ]
    assert verdicts.pop()[1].strip() == "CUDA"
    assert {name.strip(): verdict for verdict, name in verdicts} == {
        "ParaView": "absent",
        "Packages": "ok",
        "Kernel cache": "ok",
        "VTK on two ranks": "ok",
    }


def test_the_doctor_fails_when_a_check_does():
    status, output = outcome(
        [*PARABLOCKS, "doctor"], PARABLOCKS_MPIEXEC="no-such-launcher", **WITHOUT
    )
    assert status == 1
    assert "FAILED" in output
    assert "no-such-launcher" in output


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["pvbatch", "missing.py"], "There is no script missing.py"),
        (["pvbatch", "-n", "0", __file__], "'0' is not a whole number from 1"),
        (["pvbatch", __file__], "There is no pvbatch in /nowhere"),
        (["gui"], "There is no paraview in /nowhere"),
        (["demo", "missing.vtk"], "there is no file missing.vtk"),
        (["env", "extra"], "unrecognized arguments: extra"),
    ],
)
def test_a_wrong_command_gets_its_message(arguments, words):
    status, output = outcome([*PARABLOCKS, *arguments], PARABLOCKS_PARAVIEW="/nowhere")
    assert status in (1, 2)  # ours, or argparse's
    assert words in output
    assert "Traceback" not in output


def test_env_quotes_what_it_prints():
    odd = "/a b/$(false)/'c'"
    job = 'eval "$("$1" -m parablocks env)" && ' * 2 + 'echo "$PV_PLUGIN_PATH"'
    ours, theirs = (
        succeed(["sh", "-c", job, "sh", PARABLOCKS[0]], PV_PLUGIN_PATH=odd).strip().split(":")
    )
    assert (ours.rsplit("/")[-1], theirs) == ("plugin", odd)


USE_OF_THE_FILTERS = """
from parablocks.filters import *
from parablocks.filters.parallel import *
jet = JetInCrossFlow(); jet.SetResolution(9); jet.SetNumberOfTimeSteps(2)
for kind in 'Threshold Streamlines MorseSmale Entropy Pathlines FTLE'.split():
    f = globals()['Block' + kind](); f.SetInput(jet); f.Update()
    assert f.GetOutput().GetNumberOfCells() > 0
"""
LIST_OF_KERNELS = """
import gc
for kernel in gc.get_objects():
    if type(kernel).__name__ == "CPUDispatcher" and "compile" in vars(kernel):  # it has our cache
        for signature in kernel.signatures:
            print("kernel", kernel.py_func.__module__, kernel.__name__, signature)
"""


def kernels_of(code):
    """Each kernel that ``code`` loads or compiles, with the types of its arguments."""
    said = succeed([PARABLOCKS[0], "-c", code + LIST_OF_KERNELS], **WITHOUT)
    return set(re.findall(r"^kernel (parablocks.*)", said, re.MULTILINE))


def test_warm_leaves_nothing_to_compile():
    needed = kernels_of(USE_OF_THE_FILTERS)
    warmed = kernels_of("from parablocks import cli; assert cli.main(['warm']) == 0")
    assert len(needed) > 20 and needed <= warmed


@pytest.mark.full
def test_tune_times_every_factorisation_and_names_the_quickest():
    _, _, *rows, verdict = succeed([*PARABLOCKS, "tune", "-n", 6, "--size", 64]).splitlines()
    totals = {name: sum(map(float, times)) for name, *times in map(str.split, rows)}
    assert totals.keys() == {"6", "2,3", "3,2"}
    assert totals[verdict.split()[4].rstrip(".")] == pytest.approx(min(totals.values()), abs=0.05)
