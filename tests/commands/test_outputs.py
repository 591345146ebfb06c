"""A command never writes over what it reads, and its outputs replace the old ones together."""

import json
import os
import resource
import shlex
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from vtkmodules import vtkCommonCore as core
from vtkmodules import vtkIOXML

from parablocks import perf
from parablocks.comm import Group
from parablocks.commands.main import job_for, parser_for
from parablocks.filters import BlockThreshold
from parablocks.filters.parallel import BlockPerformance
from parablocks.io import BlockFileReader, BlockFileWriter
from parablocks.io.vtk.files import read_dataset
from parablocks.io.vtk.xml_writing import write_xml
from support import datasets
from support.datasets import add, add_one_by_one, arrays_of, leaves
from support.running import messages
from support.volumes import reader_of

FIELD = np.random.default_rng(0).random((7, 8, 9), np.float32)
HEADER = "NDims = 3\nDimSize = 9 8 7\nElementType = MET_FLOAT\n{}ElementDataFile = {}\n"
MIRRORED = "TransformMatrix = -1 0 0 0 -1 0 0 0 1\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("f.npy", FIELD)
    np.save("v.npy", np.stack([FIELD] * 3, axis=-1))
    yield tmp_path
    perf.record(0)


def snapshot():
    """All files and folders here, also hidden ones."""
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def with_vtk(name, data):
    Path(name).parent.mkdir(exist_ok=True)
    writer = getattr(vtkIOXML, f"vtkXML{data.GetClassName()[3:]}Writer")()
    writer.SetInputData(data)
    writer.SetFileName(name)
    assert writer.Write()


def raw_under(name, more=""):
    """A header whose data file has the name of an output."""
    Path(name).parent.mkdir(exist_ok=True)
    FIELD.tofile(name)
    Path("h.mhd").write_text(HEADER.format(more, name))


def series_in_sim():
    for step in range(3):
        with_vtk(f"sim/sim_{step}.vti", read_dataset("v.npy"))
    entries = (f'<DataSet timestep="{n}" file="sim/sim_{n}.vti"/>' for n in range(3))
    Path("sim.pvd").write_text(f"<VTKFile><Collection>{''.join(entries)}</Collection></VTKFile>")


def pieces_in_a():
    write_xml(Group(), Path("a.pvti"), read_dataset("f.npy"))
    shutil.copy("a.pvti", "copy.pvti")


def preset_under(name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(json.dumps([{"Name": "mine", "RGBPoints": [0, 0, 0, 0, 1, 1, 1, 1]}]))


@pytest.mark.parametrize(
    ("prepare", "line"),
    [
        (series_in_sim, "ftle sim.pvd -o sim.pvti"),
        (series_in_sim, "ftle sim/sim_*.vti -o sim.pvti -n 2"),
        (series_in_sim, "entropy sim.pvd -o sim/sim_2.vti"),
        (pieces_in_a, "entropy copy.pvti -o a.pvti"),
        (pieces_in_a, "entropy a.pvti -o a/a_0.vti"),
        (lambda: raw_under("o.pblk"), "entropy h.mhd -o o.pblk"),
        (lambda: raw_under("o/o_9.vtu"), "threshold h.mhd -o o.pvtu --memory 9M"),
        (lambda: raw_under("o.table.pblk"), "features h.mhd -o o.pblk"),
        (lambda: raw_under("o.segmentation.pblk"), "morse-smale h.mhd -o o.pblk --memory 9M"),
        (lambda: raw_under("o.table/o.table_0.vtt"), "features h.mhd -o o.pvti"),
        (lambda: raw_under("o_001.png"), "render h.mhd -o o.png --orbit 2"),
        (lambda: raw_under("p/ranks.png"), "entropy h.mhd -o o.pblk --profile p"),
        (
            lambda: (
                Path("seeds.csv").write_text("1,1,1\n") and Path("o.vtp").symlink_to("seeds.csv")
            ),
            "streamlines v.npy --seed-source seeds.csv -o o.vtp",
        ),
        (lambda: None, "performance f.npy -o o.pblk --profile-file f.npy"),
        (lambda: Path("o.pblk").symlink_to("f.npy"), "entropy f.npy -o o.pblk"),
        (lambda: os.link("f.npy", "o.png"), "render f.npy -o o.png"),
        (
            lambda: preset_under("p/profile.json"),
            "render f.npy -o o.png --preset p/profile.json --profile p",
        ),
        (
            lambda: with_vtk("s.vtp", datasets.cloud([[1, 1, 1]])),
            "streamlines v.npy --seed-source s.vtp -o s.vtp",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_input_is_refused_as_an_output_before_any_work(folder, command, prepare, line):
    prepare()
    before, timers = snapshot(), perf.snapshot()
    status, said = command(*line.split())
    assert status == 1 and "is the input" in said
    assert snapshot() == before
    begun = {timing.name for timing in (perf.snapshot() - timers).timers.values()}
    assert "write" not in begun and ("compute" not in begun or "--memory" in line)


def test_a_step_among_the_flow_maps_is_not_moved_or_replaced(folder, command):
    for step in range(2):
        with_vtk(f"maps/flow_map_{step:06}.vti", read_dataset("v.npy"))
    before = snapshot()
    status, said = command("lagrangian", "maps/*.vti", "-o", "o.pblk")
    assert status == 1 and "is the input" in said
    assert snapshot() == before


def test_two_results_cannot_share_a_file(folder, command):
    status, said = command("performance", "f.npy", "-o", "o.pblk", "--profile-file", "./o.pblk")
    assert status == 1 and "two of the results" in said


@contextmanager
def files_of_at_most(size):
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize(
    "line",
    [
        "morse-smale {} -o c.pblk",
        "morse-smale {} -o c.pvtp",
        "entropy {} -o c.pvtt --memory 9M",
    ],
)
def test_a_full_disk_at_a_later_output_leaves_all_as_it_was(folder, command, line):
    np.save("ramp.npy", np.arange(40.0**3).reshape(40, 40, 40))
    assert command(*line.format("f.npy").split())[0] == 0
    for more in ([], ["-o", "fresh.vtm", "--profile", "fresh profile"]):
        before = snapshot()
        with files_of_at_most(2**16):
            status, said = command(*line.format("ramp.npy").split(), *more)
        assert status == 1 and "cannot be written: File too large" in said
        assert snapshot() == before


def run_on(comm, folder, line):
    name, *rest = shlex.split(line.format(folder))
    job_for(name, parser_for(name).parse_args(rest), comm).run()


def test_old_pieces_go_and_other_files_stay(ranks, folder, command):
    ranks.run(3, run_on, folder, "threshold {0}/f.npy -o {0}/a.pvtu --lower-threshold 0")
    Path("a.pvtu").unlink()  # so that only the pieces themselves say whose they are
    for name in ("notes.txt", "a_7.vtu", "a_1.vti"):
        Path("a", name).write_text("mine")
    assert Path("a/a_2.vtu").exists()
    assert command("threshold", "f.npy", "-o", "a.pvtu")[0] == 0
    assert sorted(path.name for path in Path("a").iterdir()) == [
        "a_0.vtu",
        "a_1.vti",
        "a_7.vtu",
        "notes.txt",
    ]


def test_pieces_that_the_old_summary_lists_go_if_they_are_named_like_ours(folder, command):
    listed = ["a/a_0.vtu", "a/a_5.vtu", "a/mesh.vtu"]
    Path("a").mkdir()
    for name in listed:
        Path(name).write_text("old")
    entries = "".join(f'<Piece Source="{name}"/>' for name in listed)
    Path("a.pvtu").write_text(
        f"<VTKFile><PUnstructuredGrid>{entries}</PUnstructuredGrid></VTKFile>"
    )
    assert command("threshold", "f.npy", "-o", "a.pvtu")[0] == 0
    assert sorted(path.name for path in Path("a").iterdir()) == ["a_0.vtu", "mesh.vtu"]


def test_a_file_that_is_only_named_like_a_piece_is_not_replaced(folder, command):
    series_in_sim()
    before = snapshot()
    status, said = command("entropy", "f.npy", "-o", "sim.pvti")
    assert status == 1 and "sim/sim_0.vti would be replaced" in said
    assert snapshot() == before


@pytest.mark.parametrize("ending", ["png", "jpg"])
def test_a_shorter_orbit_takes_the_later_frames_of_the_old_one_away(folder, command, ending):
    line = "render", "f.npy", "--size", 8, 8, "-o"
    assert command(*line, f"o_007.{ending}")[0] == 0
    Path(f"o_008.{ending}").write_text("mine")
    for frames in (4, 2):
        assert command(*line, f"o.{ending}", "--orbit", frames)[0] == 0
    assert sorted(path.stem for path in folder.glob("o_*")) == ["o_000", "o_001", "o_007", "o_008"]


def writer_for(source, name, **properties):
    writer = BlockFileWriter()
    writer.SetInputConnection(source.GetOutputPort())
    for key, value in {"FileName": name, **properties}.items():
        getattr(writer, f"Set{key}")(value)
    return writer


def steps(count):
    for step in range(count):
        np.save(f"step {step}.npy", FIELD + count)
    return reader_of([f"step {step}.npy" for step in range(count)])


def test_a_writer_refuses_a_file_that_its_pipeline_reads(folder):
    assert writer_for(steps(3), "s.pblk", WriteTimeSteps=1).Write()
    pieces_in_a()
    (theirs := vtkIOXML.vtkXMLPImageDataReader()).SetFileName("a.pvti")
    ours = reader_of("s_[12].pblk", kind=BlockFileReader)
    (threshold := BlockThreshold()).SetInputConnection(ours.GetOutputPort())
    (performance := BlockPerformance()).SetInputConnection(threshold.GetOutputPort())
    performance.SetProfileFile("s_1.pblk")
    before = snapshot()
    for writer in (
        writer_for(threshold, "s_2.pblk"),
        writer_for(threshold, "s.pblk", WriteTimeSteps=1),
        writer_for(theirs, "a/a_0.vti"),
        performance,
    ):
        with messages():
            writer.Update()
        assert "is the input" in writer.GetLastError()
    assert snapshot() == before


def test_a_writers_time_steps_replace_the_old_series_together(folder):
    assert writer_for(steps(4), "s.pblk", WriteTimeSteps=1).Write()
    writer = writer_for(steps(3), "s.pblk", WriteTimeSteps=1)
    os.truncate("step 2.npy", 999)
    before = snapshot()
    with messages():
        assert not writer.Write()
    assert snapshot() == before
    assert writer_for(steps(2), "s.pblk", WriteTimeSteps=1).Write()
    assert sorted(path.name for path in folder.glob("*s_*")) == ["s_0.pblk", "s_1.pblk"]


@pytest.mark.parametrize(
    "line", ["features h.mhd", "entropy h.mhd --memory 9M", "threshold h.mhd --output-mode mask"]
)
def test_a_mirrored_volume_is_refused_as_pvti_and_stays_in_place_as_vtm(folder, command, line):
    raw_under("h.raw", MIRRORED)
    timers = perf.snapshot()
    status, said = command(*line.split(), "-o", "o.pvti")
    assert status == 1 and "turned or mirrored" in said and ".vtm" in said
    assert "compute" not in (perf.snapshot() - timers).timers or "--memory" in line
    assert command(*line.split(), "-o", "o.vtm")[0] == 0
    (reader := vtkIOXML.vtkXMLMultiBlockDataReader()).SetFileName("o.vtm")
    reader.Update()
    reader.GetOutput().GetBounds(bounds := [0.0] * 6)
    assert bounds == [-8, 0, -7, 0, 0, 6]


def test_a_side_output_takes_an_ending_that_can_hold_it_and_displaces_the_usual_file(
    folder, command
):
    raw_under("h.raw", MIRRORED)
    for name in ("f.npy", "h.mhd"):
        assert command("features", name, "-o", "o.pvtt")[0] == 0
    [labels] = folder.rglob("*vti")
    assert read_dataset(labels).GetBounds() == (-8, 0, -7, 0, 0, 6)


def with_every_kind_of_array():
    grid = read_dataset("f.npy")
    for holder, count in (
        (grid.GetPointData(), grid.GetNumberOfPoints()),
        (grid.GetCellData(), grid.GetNumberOfCells()),
        (grid.GetFieldData(), 2),
    ):
        add(holder, "large", np.arange(count) + 2**62 + 1)
        add_one_by_one(holder, "text", core.vtkStringArray, map(str, range(count)))
        add_one_by_one(holder, "bits", core.vtkBitArray, (n % 2 for n in range(count)))
    return grid


@pytest.mark.both_builds
@pytest.mark.parametrize(
    "line",
    [
        "threshold --lower-threshold 0",
        "threshold --output-mode mask",
        "entropy",
        "features",
        "kmeans --variables ImageFile",
        "performance",
        "morse-smale --outputs segmentation",
    ],
)
def test_a_command_keeps_every_array_of_its_input(folder, command, line):
    with_vtk("all.vti", grid := with_every_kind_of_array())
    name, *rest = line.split()
    status, said = command(name, "all.vti", "-o", "o.vtm", *rest)
    assert status == 0, said
    [result] = leaves(read_dataset("o.vtm"))
    for place in range(3):
        given, found = (arrays_of(d.GetAttributesAsFieldData(place)) for d in (grid, result))
        for array, values in given.items():
            assert sorted(found[array].tolist()) == sorted(values.tolist())


@pytest.mark.parametrize(
    ("line", "option"),
    [
        ("threshold f.npy -o o.pblk", "--scalars"),
        ("threshold f.npy -o o.pblk --memory 9M --dry-run", "--scalars"),
        ("entropy f.npy -o o.pblk --memory 9M", "--field"),
        ("streamlines v.npy -o o.pblk", "--vectors"),
        ("kmeans f.npy -o o.pblk", "--variables"),
        ("render f.npy -o o.png --size 8 8", "--scalars"),
        ("render f.vti -o o.png --size 8 8", "--scalars"),
    ],
)
def test_a_command_says_which_array_it_chose(folder, command, line, option):
    with_vtk("f.vti", read_dataset("f.npy"))
    status, said = command(*line.split())
    assert status == 0 and said.count(f"Using the point array 'ImageFile'. {option} chooses.") == 1
    status, said = command(*line.split(), option, "ImageFile")
    assert status == 0 and "Using" not in said


@pytest.mark.parametrize("more", [[], ["--memory", "9M"]])
def test_a_result_states_the_time_of_its_step(folder, command, more):
    steps(3)
    assert command("threshold", "step *.npy", "--step", 2, "-o", "o.pvtu", *more)[0] == 0
    assert arrays_of(read_dataset("o.pvtu").GetFieldData())["TimeValue"].tolist() == [2]
