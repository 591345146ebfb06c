"""The Morse-Smale complex keeps to --memory and to the system's limits, or is refused."""

import json
import re
import sys

import numpy as np
import pytest

from parablocks.comm import Group
from parablocks.comm.memory import (
    GrowingNeed,
    OverBudgetError,
    charge_to_budget,
    require_memory,
    within_budget,
)
from parablocks.io.vtk.files import read_dataset
from support.contents import contents_of
from support.datasets import arrays_of
from support.programs import succeed

# Runs each command line, and again with the budget that a refusal names. It prints each run's
# budget, by how much its resident memory grew at the peak, and its status.
MEASURED = """
import contextlib, ctypes, gc, io, json, re, sys
from pathlib import Path
from parablocks import cli
from parablocks.comm.memory import parse_size

def resident(entry):
    return 1024 * int(re.search(entry + r":\\s+(\\d+)", Path("/proc/self/status").read_text())[1])

def run(line, budget):
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from here
    before = resident("VmRSS")
    with contextlib.redirect_stdout(said := io.StringIO()), contextlib.redirect_stderr(said):
        status = cli.main(["morse-smale", *line.split(), "-o", "a.pblk", "--memory", budget])
    named = re.search(r"Use --memory (\\w+),", said.getvalue())
    return [parse_size(budget, ""), resident("VmHWM") - before, status], named and named[1]

run(f"small.npy {sys.argv[1]}", "64M")  # loads the kernels
runs = []
for line in sys.argv[2:]:
    first, named = run(line, "8M")
    runs.append([first, *([run(line, named)[0]] if named else [])])
print(json.dumps(runs))
"""

WALLS = "--compute-saddle-connectors --compute-ascending-separatrices2"


@pytest.mark.parametrize(
    "lines",
    [["labels.npy"], pytest.param(["noise.npy", f"noise.npy {WALLS}"], marks=pytest.mark.full)],
)
def test_a_complex_beyond_the_budget_is_refused_within_it_and_the_named_one_holds(tmp_path, lines):
    noise = np.random.default_rng(0).random((48, 48, 48), np.float32)
    np.save(tmp_path / "small.npy", noise[:20, :20, :20])
    np.save(tmp_path / "noise.npy", noise)
    np.save(tmp_path / "labels.npy", (3 * noise).astype(np.uint8))
    said = succeed([sys.executable, "-c", MEASURED, WALLS, *lines], tmp_path)
    for refused, held in json.loads(re.search(r"\[\[\[.*", said)[0]):
        assert (refused[2], held[2]) == (1, 0)
        assert all(peak <= budget for budget, peak, _ in (refused, held))
        assert held[0] < 10 * held[1]


def test_joined_separatrices_are_the_same_when_they_are_traced_in_batches(tmp_path, command):
    np.save(tmp_path / "f.npy", (np.random.default_rng(0).random((520, 7, 7)) > 0.5).astype("u1"))
    line = "morse-smale", tmp_path / "f.npy", "--outputs", "1-separatrices", "-o"
    assert command(*line, tmp_path / "a.pblk")[0] == 0
    assert command(*line, tmp_path / "b.pblk", "--memory", "4M")[0] == 0
    expected, found = (read_dataset(tmp_path / name) for name in ("a.pblk", "b.pblk"))
    assert (arrays_of(expected.GetCellData())["ContinuedBy"] != -1).any()
    assert contents_of(found) == contents_of(expected)


def test_streamed_integers_beyond_doubles_keep_their_values(tmp_path, command):
    np.save(tmp_path / "f.npy", 2**62 + np.tile([1, 9, 4, 7, 5], (3, 1)))
    line = "morse-smale", tmp_path / "f.npy", "--outputs", "pairs", "--memory", "4M"
    assert command(*line, "--persistence-threshold", 0.3, "-o", tmp_path / "a.pblk")[0] == 0
    pairs = arrays_of(read_dataset(tmp_path / "a.pblk").GetRowData())
    assert pairs["Birth"].tolist() == [2**62 + 1, 2**62 + 4]
    assert pairs["Persistence"].tolist() == [np.inf, 5]


def test_a_budget_counts_what_was_charged_and_what_a_need_has_grown_to():
    with within_budget(1000):
        charge_to_budget(300)
        require_memory(Group(), 700, "This")
        need = GrowingNeed("That")
        need.add(400)
        with pytest.raises(OverBudgetError, match="That needs at least 1001 bytes"):
            need.add(301)
    require_memory(Group(), 2000, "This")


LIMITED = """
import re, resource
from pathlib import Path
import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData
from parablocks.filters.parallel import BlockMorseSmale

def outcome(side):
    image = vtkImageData()
    image.SetDimensions(side, side, side)
    values = numpy_to_vtk((np.random.default_rng(0).random(side**3) > 0.5).astype("u1"), deep=True)
    values.SetName("f")
    image.GetPointData().SetScalars(values)
    found = BlockMorseSmale()
    found.SetFullSeparatrices(1)
    found.SetInputData(image)
    found.Update()
    return found.GetLastError() or "done"

outcome(40)
for megabytes in (30, 60, 120, 180, 220, 260, 600):
    used = 1024 * int(re.search(r"VmSize:\\s+(\\d+)", Path("/proc/self/status").read_text())[1])
    resource.setrlimit(resource.RLIMIT_AS, (used + megabytes * 2**20, -1))
    print("outcome:", outcome(52), flush=True)
"""


def test_under_any_limit_on_its_addresses_the_filter_is_refused_or_done_and_never_aborted(tmp_path):
    *refused, last = re.findall("outcome: (.*)", succeed([sys.executable, "-c", LIMITED], tmp_path))
    assert last == "done"
    assert all(text == "done" or "is available" in text for text in refused), refused
    assert any("Making the outputs needs" in text for text in refused), refused
