"""The commands that go from a file to a file."""

import json
import os
import pty
import re
import subprocess
from contextlib import suppress

import numpy as np
import pytest

from parablocks import commands, perf
from parablocks.comm import Group
from parablocks.commands.main import filter_commands, parser_for
from parablocks.filters import BlockThreshold
from parablocks.filters.parallel import (
    BlockEntropy,
    BlockFeatures,
    BlockFTLE,
    BlockKMeans,
    BlockMorseSmale,
    BlockPathlines,
    BlockStreamlines,
)
from parablocks.io.vtk.files import read_dataset
from parablocks.io.vtk.xml_writing import write_xml
from parablocks.operations.parameters import Parameter
from support.contents import contents_of
from support.datasets import arrays_of, points_of
from support.programs import PARABLOCKS, TIMEOUT, colourful_share, outcome, succeed
from support.running import run, run_all
from support.volumes import read, reader_of


@pytest.fixture
def folder(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    np.save(tmp_path / "f.npy", random.random((7, 8, 9), np.float32))
    for step in (2, 10):
        np.save(tmp_path / f"v {step}.npy", random.random((7, 8, 9, 3), np.float32) + step)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def assert_holds(file, expected):
    assert contents_of(read_dataset(file)) == contents_of(expected) != {}


def test_threshold_on_three_ranks_writes_the_serial_cells_and_tells_its_times(folder):
    options = "--lower-threshold", 0.1, "--upper-threshold", 0.9
    output = succeed([*PARABLOCKS, "threshold", "f.npy", "-o", "a.pvtu", "-n", 3, *options])
    kept = run(BlockThreshold, read("f.npy"), LowerThreshold=0.1, UpperThreshold=0.9)
    assert_holds("a.pvtu", kept)
    assert f"a.pvtu: {kept.GetNumberOfCells()} cells" in output
    *parts, total = re.findall(r"^(\w+) +([\d.]+) s", output, re.MULTILINE)
    assert [name for name, _ in parts] == ["read", "compute", "communicate", "write"]
    assert sum(float(s) for _, s in parts) == pytest.approx(float(total[1]), abs=0.003)


def test_morse_smale_on_two_ranks_writes_each_output_beside_the_first(folder):
    options = "--persistence-threshold", 0.2, "--merge-radices", 2
    succeed([*PARABLOCKS, "morse-smale", "f.npy", "-o", "a.pblk", "-n", 2, *options])
    found = run_all(BlockMorseSmale, read("f.npy"), PersistenceThreshold=0.2)
    for port, name in enumerate(map(commands.dashed, BlockMorseSmale.OUTPUTS)):
        if port != 2:  # off by default
            assert_holds(f"a.{name}.pblk" if port else "a.pblk", found[port])


def test_streamlines_take_a_step_of_a_series_and_seeds_from_a_file(folder, command):
    np.save("seeds.npy", np.zeros((2, 3, 2)))
    options = "--step", -1, "--seed-source", "seeds.npy", "--integration-direction", "forward"
    assert command("streamlines", "v 10.npy", "v 2.npy", "-o", "a.vtp", *options)[0] == 0
    properties = {"SeedSource": read("seeds.npy"), "IntegrationDirection": 0}
    assert_holds("a.vtp", run(BlockStreamlines, read("v 10.npy"), **properties))


def test_entropy_takes_a_raw_brick_and_its_own_result(folder, command):
    np.load("f.npy").astype(">f8").tofile("f.raw")
    layout = "--dimensions", 9, 8, 7, "--type", "double", "--byte-order", "big-endian"
    assert command("entropy", "f.raw", "-o", "a.pblk", "--bins", 5, *layout)[0] == 0
    brick = read("f.raw", Dimensions=(9, 8, 7), DataScalarType="double", DataByteOrder=0)
    assert_holds("a.pblk", bits := run(BlockEntropy, brick, Bins=5))
    options = "--scalars", "Entropy", "--lower-threshold", 2, "--upper-threshold", "inf"
    assert command("threshold", "a.pblk", "-o", "b.vtu", *options)[0] == 0
    kept = run(BlockThreshold, bits, "Entropy", LowerThreshold=2, UpperThreshold=np.inf)
    assert_holds("b.vtu", kept)


def test_pathlines_on_two_ranks_go_through_a_series_and_report_each_rank(folder):
    np.save("v 18.npy", np.load("v 2.npy"))
    output = succeed([*PARABLOCKS, "pathlines", "v *.npy", "-o", "a.pblk", "-n", 2])
    assert_holds("a.pblk", lines := run(BlockPathlines, reader_of("v *.npy")))
    steps = [int(row.split()[1].replace(",", "")) for row in output.splitlines()[-2:]]
    assert sum(steps) == lines.GetNumberOfPoints() - lines.GetNumberOfLines()


def test_ftle_takes_a_series_of_vtk_files_or_one_step_as_steady(folder, command):
    for step in (2, 10):
        write_xml(Group(), folder / f"v {step}.vti", read(f"v {step}.npy"))
    assert command("ftle", "v *.vti", "-o", "a.vti", "--end-time", 0.2)[0] == 0
    assert_holds("a.vti", run(BlockFTLE, reader_of("v *.npy"), EndTime=0.2))
    assert command("ftle", "v *.vti", "-o", "a.vti", "--end-time", 0.2, "--step", 1)[0] == 0
    assert_holds("a.vti", run(BlockFTLE, read("v 10.npy"), EndTime=0.2))
    for step in (10, 2):
        os.truncate(f"v {step}.vti", 99)
        status, text = command("ftle", "v *.vti", "-o", "b.vti")
        assert status == 1 and f"v {step}.vti is damaged" in text and not os.path.lexists("b.vti")


def test_features_kmeans_and_voronoi_write_the_serial_results(folder, command):
    rule = "--lower-threshold", 0.8, "--connectivity", 26, "--grow"
    succeed([*PARABLOCKS, "features", "f.npy", "-o", "a.pvti", "-n", 2, *rule])
    found = run_all(BlockFeatures, read("f.npy"), LowerThreshold=0.8, Connectivity=26, Grow=1)
    assert_holds("a.pvti", found[0])
    assert_holds("a.table.pvtt", found[1])

    rule = "--variables", "ImageFile", "--use-coordinates", "--k", 3
    assert command("kmeans", "f.npy", "-o", "b.pblk", *rule)[0] == 0
    assert_holds(
        "b.pblk", run(BlockKMeans, read("f.npy"), Variables=["ImageFile"], UseCoordinates=1, K=3)
    )

    rule = "--bounds", -1, 9, -1, 8, -1, 7, "--periodic", 1, 0, 0, "--minimum-volume", 1.2
    for name in ("c.pblk", "c.pvtu"):
        assert command("voronoi", "f.npy", "-o", name, *rule)[0] == 0
        volumes = arrays_of(read_dataset(name).GetCellData())["Volume"]
        assert volumes.sum() == pytest.approx(10 * 9 * 8 - 7 * 6 * 5)


def test_info_describes_each_kind_of_file(folder, command):
    status, text = command("info", "v *.npy")
    assert status == 0
    assert all(part in text for part in ("2 files", "9 x 8 x 7 points", "float32 x 3", "2, from 0"))
    for name in ("a.pblk", "a.pvti"):
        command(
            "entropy", "f.npy", "-o", name, "--outputs", commands.dashed(BlockEntropy.OUTPUTS[0])
        )
        text = command("info", name)[1]
        assert "vtkImageData, 9 x 8 x 7 points" in text and re.search(r"Entropy: .*\(point\)", text)
    assert command("info", *folder.glob("*.*"))[1].count("  format") == 4
    assert "all correct" in command("info", "a.pblk", "--verify")[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.npy", "-o", "a.pblk"], "missing.npy cannot be read: No such file"),
        (["f.npy", "-o", "nowhere/a.pblk"], "there is no folder"),
        (["f.npy", "-o", "a.txt"], "a.txt must end in .pblk"),
        (["f.npy", "-o", "a.pvti"], "must end in .pblk or .pvtu"),
        (["f.npy", "-o", "a.pblk", "--step", 1], "the time steps are 0 to 0"),
        (["f.npy", "-o", "a.pblk", "--scalars", "g"], "'g'"),
        (["f.npy", "-o", "a.pblk", "--arrays", "g"], "has no array 'g'"),
        (["f.npy", "-o", "a.pblk", "--threshold-method", "up"], "'up' is not"),
    ],
)
def test_a_wrong_command_line_says_why_and_writes_nothing(folder, command, arguments, words):
    before = set(folder.iterdir())
    status, text = command("threshold", *arguments)
    assert status and words in text
    assert set(folder.iterdir()) == before


def test_the_input_is_never_overwritten(folder, command):
    command("entropy", "f.npy", "-o", "a.pblk")
    before = (folder / "a.pblk").read_bytes()
    assert "is the input" in command("threshold", "a.pblk", "-o", folder / "a.pblk")[1]
    assert (folder / "a.pblk").read_bytes() == before


def test_a_short_file_fails_all_ranks_with_one_message(folder):
    os.truncate("f.npy", 999)
    status, output = outcome([*PARABLOCKS, "entropy", "f.npy", "-o", "a.pblk", "-n", 2])
    assert status == 1 and output.count("f.npy has 999 bytes") == len(output.splitlines()) == 1


def test_a_terminal_shows_progress(folder):
    ours, theirs = pty.openpty()
    subprocess.run(["stty", "cols", "80", "rows", "24"], stdin=theirs, check=True)
    arguments = [*PARABLOCKS, "entropy", "f.npy", "-o", "a.pblk", "-n", "2"]
    subprocess.run(arguments, stdin=subprocess.DEVNULL, stderr=theirs, check=True, timeout=TIMEOUT)
    os.close(theirs)
    shown = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while more := terminal.read(4096):
            shown += more
    assert set(re.findall(rb"(\w+) +\d+% \|", shown)) == {b"read", b"compute", b"write"}


def test_every_filter_has_a_command_with_an_option_for_each_parameter():
    assert commands.summaries().keys() == {*filter_commands(), "render", "info"}
    assert {"threshold", "streamlines", "morse-smale", "entropy"} <= filter_commands().keys()
    for name, cls in filter_commands().items():
        text = parser_for(name).format_help()
        assert all(f"--{commands.dashed(p.name)}" in text for p in cls.declared(Parameter))


def test_the_help_of_a_command_says_what_it_does_without_a_step():
    def step_help(name):
        text = " ".join(parser_for(name).format_help().split())
        return re.findall(r"--step STEP .*?\(default: (.*?)\)", text)

    assert step_help("threshold") == step_help("render") == ["the first"]
    assert step_help("ftle") == ["all steps"]
    assert step_help("pathlines") == []


def test_a_file_that_the_input_lists_is_never_overwritten(folder, command):
    write_xml(Group(), folder / "a.vti", read("f.npy"))
    (folder / "run.pvd").write_text('<VTKFile><DataSet file="a.vti"/></VTKFile>')
    before = (folder / "a.vti").read_bytes()
    status, output = command("entropy", "run.pvd", "-o", "a.vti")
    assert status == 1 and "a.vti is the input" in output
    assert (folder / "a.vti").read_bytes() == before


@pytest.mark.full
def test_profiles_are_saved_drawn_and_compared(folder, command):
    said = succeed([*PARABLOCKS, "entropy", "f.npy", "-o", "a.pblk", "-n", 3, "--profile", "a"])
    assert len(re.findall(r"^\d +[\d.]+ +[\d.]+  \w", said, re.MULTILINE)) == 3
    events = json.loads((folder / "a/profile.json").read_text())["traceEvents"]
    assert {event["pid"] for event in events if event["name"] == "windows"} == {1, 2, 3}
    assert command("profile", "a")[1].strip() in said
    assert command("threshold", "f.npy", "-o", "b.pblk", "--profile", "b")[0] == 0
    perf.record(0)
    status, table = command("profile", "a", "b/profile.json", "-o", "both")
    assert status == 0 and re.search(r"^BlockEntropy .* 0.000 +-[\d.]+$", table, re.MULTILINE)
    for picture in ("a/ranks", "a/domain", "both/comparison"):
        assert colourful_share(folder / f"{picture}.png") > 0.01
    assert command("profile", "f.npy") == (
        1,
        "parablocks: f.npy is not a Parablocks profile, or is damaged.\n",
    )


def test_flow_maps_are_made_from_files_and_give_lines(folder, command):
    for step in range(5):
        np.save(f"wind {step}.npy", np.full((4, 4, 9, 3), (0.5, 0, 0)))
    assert command("lagrangian", "wind *.npy", "-o", "last.vti", "--interval", 2)[0] == 0
    assert (
        command(
            "pathlines",
            "maps/*.vti",
            "-o",
            "a.vtp",
            "--point1",
            1,
            1,
            1,
            "--point2",
            1,
            1,
            1,
            "--number-of-seeds",
            1,
        )[0]
        == 0
    )
    assert points_of(read_dataset("a.vtp")).tolist() == [[1, 1, 1], [2, 1, 1], [3, 1, 1]]
    assert (
        "--step does not apply"
        in command("lagrangian", "wind *.npy", "-o", "b.vti", "--step", 1)[1]
    )
