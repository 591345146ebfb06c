"""The commands, where ParaView is missing or does not matter."""

import re

import pytest

from support.programs import PARABLOCKS, colourful_share, outcome, succeed

WITHOUT = {"PARABLOCKS_PARAVIEW": "0"}


def test_without_paraview_the_demo_says_so_and_plots(tmp_path):
    pytest.importorskip("matplotlib")
    output = succeed([*PARABLOCKS, "demo", "-o", tmp_path], **WITHOUT)
    assert "runs on plain VTK" in output
    assert colourful_share(tmp_path / "both.png") > 0.02
    assert colourful_share(tmp_path / "volume.png") > 0.004  # a slim jet, pale at its rim
    assert all(
        colourful_share(tmp_path / f"{n}.png") for n in ("entropy", "complex", "persistence")
    )


def test_without_paraview_the_demo_takes_a_mesh_in_pieces(data, tmp_path):
    pytest.importorskip("matplotlib")
    everything = "--scalars", "GlobalNodeId", "-o", tmp_path / "disk.pvtu", "-n", 2
    succeed([*PARABLOCKS, "threshold", data / "disk.vtu", *everything], **WITHOUT)
    succeed([*PARABLOCKS, "demo", tmp_path / "disk.pvtu", "-o", tmp_path], **WITHOUT)
    assert all(colourful_share(tmp_path / f"{n}.png") for n in ("both", "entropy", "complex"))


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
    assert status
    assert words in output
    assert "Traceback" not in output


def test_env_quotes_what_it_prints():
    odd = "/a b/$(false)/'c'"
    job = 'eval "$("$1" -m parablocks env)" && ' * 2 + 'echo "$PV_PLUGIN_PATH"'
    ours, theirs = (
        succeed(["sh", "-c", job, "sh", PARABLOCKS[0]], PV_PLUGIN_PATH=odd).strip().split(":")
    )
    assert (ours.rsplit("/")[-1], theirs) == ("plugin", odd)


def kernels_of(command):
    """The files of the cache that a command loads or saves."""
    said = succeed(command, NUMBA_DEBUG_CACHE=1, **WITHOUT)
    return set(re.findall(r"data (?:loaded from|saved to) (.*)", said))


def test_warm_leaves_nothing_to_compile():
    use = (
        "from parablocks.filters import *; from parablocks.filters.parallel import *\n"
        "jet = JetInCrossFlow(); jet.SetResolution(9); jet.SetNumberOfTimeSteps(2)\n"
        "for kind in 'Threshold Streamlines MorseSmale Entropy Pathlines FTLE'.split():\n"
        "    f = globals()['Block' + kind](); f.SetInput(jet); f.Update()\n"
        "    assert f.GetOutput().GetNumberOfCells() > 0"
    )
    needed = kernels_of([PARABLOCKS[0], "-c", use])
    assert len(needed) > 20 and needed <= kernels_of([*PARABLOCKS, "warm"])


def test_tune_times_every_factorisation_and_names_the_quickest():
    _, _, *rows, verdict = succeed([*PARABLOCKS, "tune", "-n", 6, "--size", 64]).splitlines()
    totals = {name: sum(map(float, times)) for name, *times in map(str.split, rows)}
    assert totals.keys() == {"6", "2,3", "3,2"}
    assert totals[verdict.split()[4].rstrip(".")] == pytest.approx(min(totals.values()), abs=0.05)
