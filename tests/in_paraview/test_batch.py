"""``parablocks pvbatch``: arguments, exit status, the example scripts and the state file."""

import json
import lzma
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from vtkmodules.vtkIOXML import vtkXMLImageDataWriter, vtkXMLRectilinearGridWriter

from parablocks.io.vtk.files import read_dataset
from support import HAS_MPI, ROOT, datasets
from support.cells import by_id, vtk_threshold
from support.entropies import bits, levels, local_bits
from support.flows import carrying
from support.marks import full
from support.programs import (
    PARABLOCKS,
    assert_demo_pictures,
    colourful_share,
    example,
    outcome,
    pixels_of,
    pvbatch,
    succeed,
)
from support.topology import gudhi_pairs

pytestmark = pytest.mark.paraview
PREAMBLE = "import sys\nfrom paraview.simple import *\njet = JetInCrossFlow(Resolution=6)"


@pytest.fixture
def script(tmp_path):
    def write(text):
        path = tmp_path / "a script's name.py"
        path.write_text(f"{PREAMBLE}\n{text}\n")
        return path

    return write


NAN = "PythonCalculator(jet, Expression='concentration * numpy.nan', ArrayName='Result')"
BAD_INPUTS = {
    "BlockThreshold(jet, Scalars=['POINTS', 'nope'])": "no point array 'nope'",
    "BlockStreamlines(jet, Vectors=['POINTS', 'concentration'])": "has 1 component",
    "BlockThreshold(Contour(jet, ContourBy='concentration', Isosurfaces=[9]))": "is empty",
    f"BlockThreshold({NAN}, Scalars=['POINTS', 'Result'])": "is NaN",
    "BlockStreamlines(jet, InitialIntegrationStep=-1)": "must be a number from 0",
    "BlockStreamlines(jet, NumberOfSeeds=2 * 10**9)": "of memory, but",
    "BlockMorseSmale(jet, MergeRadices=[3])": "does not divide the number of blocks",
    "BlockPathlines(jet)": "has no time steps",
}


@pytest.mark.parametrize("symmetric", [False, True])
def test_bad_input_gets_its_message_once_and_a_failing_status(script, symmetric):
    text = "\n".join(f"{pipeline}.UpdatePipeline()" for pipeline in BAD_INPUTS)
    status, output = outcome(pvbatch(script(text), symmetric=symmetric))
    assert status == 1
    for words in BAD_INPUTS.values():
        assert output.count(words) == 1, output


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.mpi
def test_a_script_that_fails_on_one_rank_ends_them_all(script, symmetric):
    text = (
        "from mpi4py import MPI\n"
        "if MPI.COMM_WORLD.rank == 0: raise KeyError('planted')\n"
        "BlockThreshold(jet).UpdatePipeline()"
    )
    status, output = outcome(pvbatch(script(text), ranks=3, symmetric=symmetric))
    assert status == 1
    assert "KeyError: 'planted'" in output


@pytest.mark.mpi
def test_rank_0_gets_to_say_why_all_have_failed_even_if_it_lags(script):
    text = (
        "import time; from mpi4py import MPI\n"
        "if MPI.COMM_WORLD.rank == 0: time.sleep(3); print('the cause')\n"
        "sys.exit(1)"
    )
    status, output = outcome(pvbatch(script(text), symmetric=True))
    assert status == 1 and "the cause" in output


def test_what_a_script_has_printed_is_kept_if_it_is_killed(script):
    text = "import os; print('half way'); os.kill(os.getpid(), 9)"
    assert "half way" in outcome(pvbatch(script(text), ranks=1))[1]


def test_a_script_gets_its_arguments_and_sets_the_status(script):
    arguments = ["-n", "--help", "-v", "two words", "$HOME; 'é'", "--symmetric"]
    path = script("import json; print(json.dumps(sys.argv)); sys.exit(7)")
    status, output = outcome(pvbatch(path, *arguments))
    assert (status, json.loads(output.splitlines()[0])) == (7, [str(path), *arguments])


@pytest.mark.mpi
def test_an_mpiexec_that_starts_lone_ranks_is_noticed(script, tmp_path):
    (lone := tmp_path / "lone").write_text('#!/bin/sh\nshift 2\nexec "$@"\n')
    lone.chmod(0o755)
    status, output = outcome(pvbatch(script("")), PARABLOCKS_MPIEXEC=lone)
    assert status == 1
    assert "2 ranks were started, but pvbatch sees 1" in output


def test_loading_the_plugin_compiles_nothing_and_first_use_says_that_it_does(script, tmp_path):
    text = (
        "BlockStreamlines(jet); cells = BlockThreshold(jet)\n"
        "print('loaded', flush=True); cells.UpdatePipeline()"
    )
    command = pvbatch(script(text), ranks=1)
    first, second = (succeed(command, NUMBA_CACHE_DIR=tmp_path / "cache") for _ in range(2))
    assert first.index("loaded") < first.index("is compiling")
    assert "compiling" not in second


@pytest.mark.mpi
def test_the_settings_of_env_load_the_plugin_in_a_job_script(script):
    path = script("print(BlockThreshold(jet).GetXMLLabel())")
    job = 'eval "$("$1" -m parablocks env)" && mpiexec -n 2 pvbatch "$2"'
    assert "Block Threshold" in succeed(["sh", "-c", job, "sh", PARABLOCKS[0], path])


def test_the_example_scripts_run(tmp_path):
    writer, file = vtkXMLRectilinearGridWriter(), tmp_path / "flow.vtr"
    writer.SetInputData(grid := datasets.writable(datasets.KINDS["rectilinear"]()))
    writer.SetFileName(str(file))
    writer.Write()
    succeed(
        pvbatch(example("threshold.py"), file, "value", 0.1, 0.9, tmp_path / "kept.pvtu", ranks=3)
    )
    expected = vtk_threshold(grid, (1, "value"), LowerThreshold=0.1, UpperThreshold=0.9)
    assert by_id(read_dataset(tmp_path / "kept.pvtu")) == by_id(expected)
    succeed(pvbatch(example("streamlines.py"), file, tmp_path / "lines.png"))
    assert colourful_share(tmp_path / "lines.png") > 0.01


@pytest.mark.full
def test_the_scripts_for_the_complex_and_the_entropy_run(tmp_path):
    writer, file = vtkXMLRectilinearGridWriter(), tmp_path / "flow.vtr"
    writer.SetInputData(grid := datasets.writable(datasets.KINDS["rectilinear"]()))
    grid.GetCellData().Initialize()
    writer.SetFileName(str(file))
    writer.Write()
    values = datasets.arrays_of(grid.GetPointData())["value"].reshape(datasets.SHAPE[::-1])

    succeed(pvbatch(example("morse_smale.py"), file, "pairs.csv", "all.png", ranks=3), tmp_path)
    table = np.genfromtxt(tmp_path / "pairs.csv", delimiter=",", names=True)
    assert table[["Dimension", "Birth", "Death"]].tolist() == gudhi_pairs(values)
    assert colourful_share(tmp_path / "all.png") > 0.005

    said = succeed(pvbatch(example("entropy.py"), file, "value", "bits.pvtr", ranks=3), tmp_path)
    assert f"{bits(levels(values, 64)):.6f} bits" in said
    saved = datasets.arrays_of(read_dataset(tmp_path / "bits.pvtr").GetPointData())["Entropy"]
    assert saved == pytest.approx(local_bits(levels(values, 64), 3).ravel())


@pytest.mark.full
def test_the_scripts_for_pathlines_and_ftle_run(tmp_path):
    files = [tmp_path / f"saddle.{time}.vti" for time in range(3)]
    grid = datasets.image((9, 9, 9), (-4, -4, -4))
    for file in files:
        writer = vtkXMLImageDataWriter()
        writer.SetInputData(carrying(grid, lambda x, y, z, t: (x / 4, -y / 4, 0)))
        writer.SetFileName(str(file))
        writer.Write()
    said = succeed(pvbatch(example("ftle.py"), "ftle.pvti", *files, "--end", 1), tmp_path)
    assert "FTLE from 0.25 to 0.25" in said
    exponents = datasets.arrays_of(read_dataset(tmp_path / "ftle.pvti").GetPointData())["FTLE"]
    assert np.nanmedian(exponents) == pytest.approx(0.25, abs=1e-3)

    succeed(pvbatch(example("pathlines.py"), "frame.png", *files, "--frames", 3), tmp_path)
    middle, last = (pixels_of(tmp_path / f"frame.000{n}.png") for n in (1, 2))
    assert (middle != last).any(axis=1).mean() > 0.001


def test_a_class_of_a_filter_upstream_can_still_be_imported_afterwards(script):
    text = (
        "BlockThreshold(TemporalShiftScale(Wavelet())).UpdatePipeline()\n"
        "from vtkmodules.vtkFiltersHybrid import vtkTemporalShiftScale\n"
        "print('made', vtkTemporalShiftScale().GetClassName())"
    )
    assert "made vtkTemporalShiftScale" in succeed(pvbatch(script(text), ranks=1))


def our_settings(state):
    return [
        (proxy.get("type"), setting.get("name"), [e.get("value") for e in setting.iter("Element")])
        for proxy in ElementTree.parse(state).iter("Proxy")
        if proxy.get("type", "").startswith(("Block", "Jet"))
        for setting in proxy.iter("Property")
        if not setting.get("name").startswith("Last")
    ]


def cells_in_states(script, folder):
    """Those of each source in each state. A picture is saved beside each."""
    loader = script(
        "from pathlib import Path\n"
        "for state in sorted(Path(sys.argv[1]).glob('*.pvsm')):\n"
        "    ResetSession(); LoadState(str(state))\n"
        "    SaveScreenshot(f'{state}.png', GetRenderViews()[0], ImageResolution=[600, 400])\n"
        "    for (name, _), source in sorted(GetSources().items()):\n"
        "        print('cells', name, source.GetDataInformation().GetNumberOfCells())"
    )
    status, output = outcome(pvbatch(loader, folder))
    # ParaView 6.1 warns whenever it clips a polyline, as it does in the first release's pathlines.
    complaint = r"Traceback|ERR\||WARN\|(?! vtkTableBasedClipDataSet|.*texture)"
    assert status == 0 and not re.search(complaint, output), output
    return list(map(int, re.findall(r"cells .* (\d+)", output)))


def test_the_state_files_of_the_first_release_load(script, tmp_path):
    for packed in Path(__file__).with_name("states_0.1.0").glob("*.xz"):
        (tmp_path / packed.stem).write_bytes(lzma.decompress(packed.read_bytes()))
    counts = cells_in_states(script, tmp_path)
    assert len(counts) == 12 and min(counts) > 20
    assert all(colourful_share(f"{state}.png") > 0.005 for state in tmp_path.glob("*.pvsm"))


@pytest.mark.full
def test_the_state_files_load_elsewhere_and_are_what_their_script_makes(script, tmp_path):
    stored, fresh = shutil.copytree(ROOT / "state_files", tmp_path / "moved"), tmp_path / "fresh"
    fresh.mkdir()
    succeed(pvbatch(example("save_states.py"), fresh, ranks=1))
    counts = cells_in_states(script, stored)
    sources = ".//ProxyCollection[@name='sources']/Item"
    saved = sum(len(ElementTree.parse(state).findall(sources)) for state in stored.glob("*.pvsm"))
    assert len(counts) == saved > 10 and min(counts) > 20
    for state in stored.glob("*.pvsm"):
        assert our_settings(state) == our_settings(fresh / state.name) != []
        assert not re.search(r'value="/\w', state.read_text())
        assert colourful_share(f"{state}.png") > 0.005


@pytest.mark.parametrize("name", [full("cth.vtr"), full("disk.vtu"), "ironProt.vtk"])
def test_the_demo_draws_its_pictures(data, tmp_path, name):
    """The test of an installation runs it on the jet."""
    said = succeed([*PARABLOCKS, "demo", data / name, "-o", tmp_path])
    assert ("Radix-k composited" in said) == HAS_MPI
    assert_demo_pictures(tmp_path)


def test_the_demo_refuses_a_file_that_is_no_data(tmp_path):
    (tmp_path / "notes.xyzzy").write_text("nothing")
    status, output = outcome([*PARABLOCKS, "demo", tmp_path / "notes.xyzzy", "-o", tmp_path])
    assert status == 1
    assert "ParaView cannot read" in output


def test_the_doctor_finds_all_well():
    report = succeed([*PARABLOCKS, "doctor"])
    *checks, cuda = report.splitlines()
    verdicts = ["absent"] * (not HAS_MPI) + ["ok"] * 6
    assert [line.split()[0] for line in checks] == verdicts and "CUDA" in cuda


DEFAULTS = """
from parablocks import catalog
from parablocks.operations.parameters import Port
noted = ProgrammableFilter(PointDatatoCellData(jet, PassPointData=1), CopyArrays=1)
noted.Script = "output.FieldData.append(numpy.zeros(2), 'note')"
noted.UpdatePipeline()
assert "note" in noted.FieldData.keys()
for cls in catalog.filter_classes().values():
    if cls.declared(Port) and cls.__name__ not in NEED_MORE:
        made = globals()[cls.__name__](noted)
        made.UpdatePipeline()
        listed = (p.SMProperty.FindDomain("vtkSMArrayListDomain") for p in made)
        offered = {d.GetString(n) for d in listed if d for n in range(d.GetNumberOfStrings())}
        print(cls.__name__, made.GetDataInformation().GetNumberOfPoints() > 0, "note" in offered)
"""


def test_filters_work_with_their_defaults_and_offer_no_field_data(script):
    names = "BlockFileWriter", "BlockFeatureTracks", "BlockLagrangian", "BlockPathlines"
    need_more = f"NEED_MORE = {names}"
    found = re.findall(r"Block\w+ (\w+ \w+)$", succeed(pvbatch(script(need_more + DEFAULTS))), re.M)
    assert found == ["True False"] * 10
