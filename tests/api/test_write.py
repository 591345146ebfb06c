"""``write``: what other libraries and ``read`` find in its files, and what it leaves alone."""

import sys

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import parablocks as pb
from support.programs import PARABLOCKS, colourful_share, succeed

pd = pytest.importorskip("pandas")
pyvista = pytest.importorskip("pyvista")
xarray = pytest.importorskip("xarray")

VALUES = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((9, 11, 13)), 1.2)
PLACED = {"spacing": (0.5, 1, 2), "origin": (3, -1, 10)}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def dataset_in(path):
    return pyvista.wrap(pb.read(path))


def currents():
    places = {
        "time": pd.date_range("2020-01-01", periods=3),
        "lat": ("lat", np.arange(10.0, 0, -1), {"units": "degrees_north"}),
        "lon": ("lon", np.arange(12.0), {"units": "degrees_east"}),
    }
    east = np.full((3, 10, 12), 0.5)
    east[:, :2, :2] = np.nan
    parts = {"u": east, "v": 0 * east}
    return xarray.Dataset(
        {n: (list(places), v, {"units": "m/s"}) for n, v in parts.items()}, places
    )


@pytest.mark.parametrize("ending", ["vti", "pblk", "csv"])
def test_a_result_gets_the_files_that_the_command_writes(tmp_path, ending):
    np.save("f.npy", VALUES)
    for folder in ("ours", "its"):
        (tmp_path / folder).mkdir()
    succeed([*PARABLOCKS, "morse-smale", "f.npy", "-o", f"its/a.{ending}"], tmp_path)
    files = pb.write(f"ours/a.{ending}", pb.morse_smale("f.npy"))
    assert names_in(tmp_path / "ours") == names_in(tmp_path / "its")
    assert len(files) == 6
    for file in files:
        ours, its = (pb.read(f"{folder}/{file.name}") for folder in ("ours", "its"))
        if file.suffix == ".csv":
            pd.testing.assert_frame_equal(pd.DataFrame(ours), pd.DataFrame(its))
        else:
            ours, its = pyvista.wrap(ours), pyvista.wrap(its)
            for name in its.keys() if its.IsA("vtkTable") else its.array_names:
                np.testing.assert_array_equal(ours[name], its[name])


def test_labels_open_in_pyvista_at_the_places_of_the_input():
    pb.write("a.vti", pb.features(VALUES, lower_threshold=0.1, **PLACED))
    image = pyvista.read("a.vti")
    assert (image.spacing, image.origin) == (PLACED["spacing"], PLACED["origin"])
    assert np.array_equal(image["values"], VALUES.ravel())
    assert np.array_equal(image["FeatureId"] + 1, ndimage.label(VALUES >= 0.1)[0].ravel())


def test_the_result_of_a_mesh_and_each_of_its_parts_come_back():
    ball = pyvista.Icosphere(nsub=2)
    ball["f"] = ball.points[:, 2]
    found = pb.morse_smale(ball, scalars="f")
    pb.write("all.pblk", found)
    pb.write("labels.vtp", found.labels)
    pb.write("pairs.vtt", found.pairs)
    assert pyvista.read("labels.vtp").n_cells == dataset_in("all.segmentation.pblk").n_cells == 320
    assert dataset_in("all.pblk").points[:, 2][0] == ball["f"].min()
    assert dataset_in("pairs.vtt")["Dimension"].tolist() == [0, 2]


def test_lines_on_dates_go_to_a_table_a_dataset_and_a_map():
    drift = pb.pathlines(currents(), seeds=[[4, 4], [5, 6]])
    for name, part in {"a.csv": drift.table, "b.csv": drift.lines, "a.vtp": drift.lines}.items():
        pb.write(name, part)
    pb.write("a.png", drift)
    assert np.array_equal(pyvista.read("a.vtp").points, drift.lines.points)
    assert np.allclose(pd.read_csv("b.csv").x, drift.table["x"])
    assert np.array_equal(pb.read("a.csv")["Date"].astype("M8[us]"), drift.table["Date"])
    assert colourful_share("a.png") > 0.005


def test_a_table_comes_back_with_its_types_its_vectors_and_its_text():
    table = {
        "id": np.array([2**63 + 1, 5], np.uint64),
        "size": np.array([0.1, np.inf]),
        "place": np.array([[1.0, 2, 3], [4, np.nan, 6]]),
        "is open": np.array([True, False]),
        "name": np.array(["=1+1", "007"]),
    }
    pb.write("a.csv", table)
    back = pb.read("a.csv").columns
    assert [(name, each.dtype) for name, each in back.items()] == [
        (name, each.dtype) for name, each in table.items()
    ]
    np.testing.assert_equal(back, table)

    pb.write("b.csv", frame := pd.DataFrame({"a": [1, 2], "b": ["x", 'y,\n"z"']}))
    pd.testing.assert_frame_equal(pd.read_csv("b.csv"), frame)


@pytest.mark.parametrize("text", ["a,b\n1\n", "a,a\n1,2\n", 'a\n"1', "a\n\udcff"])
def test_a_damaged_table_is_refused(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, errors="surrogateescape")
    with pytest.raises(pb.InputError, match=r"a\.csv"):
        pb.read("a.csv")


@pytest.mark.parametrize("array", [VALUES, VALUES.T, VALUES[0] > 0, np.ma.masked_less(VALUES, 0)])
def test_an_array_is_numpys_file(array):
    pb.write("a.npy", array)
    np.testing.assert_array_equal(np.load("a.npy"), np.ma.filled(array, np.nan))
    [name] = volume = pb.read("a.npy")
    np.testing.assert_array_equal(volume[name], np.ma.filled(array, np.nan))


def test_arrays_and_a_volume_on_disk_become_grids():
    pb.write("a.vti", {"f": VALUES, "g": -VALUES}, **PLACED, on_cells=True)
    image = pyvista.read("a.vti")
    assert image.bounds == (3, 9.5, -1, 10, 10, 28)
    assert np.array_equal(image.cell_data["g"], -VALUES.ravel())

    np.save("b.npy", VALUES)
    pb.write("b.pblk", pb.read("b.npy", data_spacing=(1, 2, 3)))
    assert dataset_in("b.pblk").spacing == (1, 2, 3)


def test_an_xarray_object_keeps_its_places_and_its_units():
    pb.write("a.nc", currents())
    with xarray.open_dataset("a.nc") as back:
        xarray.testing.assert_identical(back, currents())
    pb.write("a.vti", currents(), step=-1)
    ends = pb.streamlines(pb.read("a.vti"), seeds=[[4, 4]]).table
    expected = pb.streamlines(currents(), seeds=[[4, 4]], step=-1).table
    np.testing.assert_allclose(ends["IntegrationTime"], expected["IntegrationTime"])


def test_a_picture_is_saved():
    pb.write("a.png", picture := pb.render(VALUES, size=(20, 10)))
    assert np.array_equal(Image.open("a.png"), picture)


@pytest.mark.parametrize("ending", ["pvti", "pblk"])
def test_ranks_write_one_file_of_whole_arrays_or_of_pieces(ranks, size, tmp_path, ending):
    def body(comm):
        own = np.array_split(np.arange(11), comm.size)[comm.rank]
        piece = {"data": VALUES[:, own], "offset": (0, own[0], 0), "comm": comm}
        pb.write(tmp_path / "piece.npy", **piece)
        pb.write(tmp_path / "whole.npy", VALUES, comm)
        pb.write(tmp_path / f"array.{ending}", **piece)
        pb.write(
            tmp_path / f"whole.{ending}", pb.features(VALUES, lower_threshold=0, comm=comm), comm
        )
        pb.write(
            tmp_path / f"piece.{ending}", found := pb.features(lower_threshold=0, **piece), comm
        )
        pb.write(tmp_path / "table.csv", found.table, comm)
        flow = np.broadcast_to([1.0, 0], (2, 6, 7, 2))
        pb.write(tmp_path / f"ftle.{ending}", pb.ftle(flow, comm=comm), comm)

    ranks.run(size, body)
    labels, count = ndimage.label(VALUES >= 0)
    assert np.array_equal(dataset_in(f"array.{ending}")["values"], VALUES.ravel())
    assert len(pd.read_csv("table.csv")) == count
    assert dataset_in(f"ftle.{ending}").dimensions == (7, 6, 1)
    for name in ("piece", "whole"):
        assert np.array_equal(np.load(f"{name}.npy"), VALUES)
        assert np.array_equal(dataset_in(f"{name}.{ending}")["FeatureId"] + 1, labels.ravel())
        assert dataset_in(f"{name}.{ending}").bounds == (0, 12, 0, 10, 0, 8)


def test_a_failure_on_one_rank_is_raised_on_all_and_leaves_the_old_file(ranks, tmp_path):
    (tmp_path / "a.csv").write_text("old")

    def body(comm):
        pb.write(tmp_path / "a.csv", {"a": [1]} if comm.rank else VALUES, comm)

    assert all("is for a table" in str(error) for error in ranks.errors(3, body))
    assert names_in(tmp_path) == ["a.csv"] and (tmp_path / "a.csv").read_text() == "old"


def test_pieces_without_an_offset_are_not_taken_for_the_whole(ranks, tmp_path):
    errors = ranks.errors(2, lambda comm: pb.write(tmp_path / "a.npy", VALUES[comm.rank], comm))
    assert all("say with offset=" in str(error) for error in errors)


def test_nothing_is_written_over_the_file_that_it_came_from(tmp_path, monkeypatch):
    pb.write("a.npy", VALUES)
    pb.write("b.vti", VALUES)
    pb.write("c.nc", currents())
    pb.write("d.segmentation.vti", VALUES)
    (tmp_path / "link.vti").symlink_to("b.vti")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with xarray.open_dataset("c.nc") as opened:
        cases = [
            ("a.npy", pb.features("a.npy").labels),
            ("b.vti", pb.features("b.vti")),
            ("link.vti", pb.features(pb.read("b.vti")).labels),
            ("c.nc", pb.features(opened.u, step=0).labels),
            ("d.vtp", pb.morse_smale("d.segmentation.vti")),
        ]
        monkeypatch.chdir("/")
        for name, data in cases:
            with pytest.raises(pb.InputError, match="is the input"):
                pb.write(tmp_path / name, data)
        monkeypatch.chdir(tmp_path)
        with pytest.raises(pb.InputError, match="is the input"):
            pb.write("a.npy", pb.read("a.npy"))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "make", "words"),
    [
        ("a.txt", lambda: VALUES, "must end in one of .pblk"),
        ("a.vtu", lambda: VALUES, "must end in .pblk or .pvti or .vti"),
        ("a.csv", lambda: VALUES, "is for a table"),
        ("a.nc", lambda: VALUES, "is for an xarray object"),
        ("a.npy", lambda: pb.features(VALUES), "is for one array"),
        ("a.png", lambda: pb.features(VALUES), "savefig"),
        ("a.vti", currents, "Choose it with step="),
        ("a.vti", object, "data is of the type object"),
        ("nowhere/a.npy", lambda: VALUES, "there is no folder"),
        (VALUES, lambda: "a.npy", "path is of the type ndarray"),
    ],
)
def test_what_a_file_cannot_hold_is_refused_and_leaves_nothing(tmp_path, name, make, words):
    with pytest.raises(pb.InputError, match=words):
        pb.write(name, make())
    assert names_in(tmp_path) == []


def test_a_table_and_an_array_need_no_vtk(tmp_path):
    script = """
import sys
sys.modules["vtkmodules"] = sys.modules["mpi4py"] = None
import parablocks as pb
found = pb.features([[1, 0, 1]] * 2, lower_threshold=1)
pb.write("a.csv", found.table), pb.write("a.npy", found.labels)
assert pb.read("a.csv")["Size"].tolist() == [2, 2] and pb.features("a.npy").labels.shape == (2, 3)
"""
    succeed([sys.executable, "-c", script], tmp_path)


def test_seeds_memory_maps_and_the_files_of_computed_arrays_are_inputs_too(tmp_path):
    pb.write("a.npy", VALUES)
    pb.write("c.nc", currents())
    (tmp_path / "seeds.csv").write_text("x,y\n5,5\n")
    (tmp_path / "seeds.txt").write_text("5 5\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    mapped = np.load("a.npy", mmap_mode="r")
    with xarray.open_dataset("c.nc") as opened:
        cases = [
            ("seeds.csv", pb.pathlines(opened, seeds="seeds.csv").table),
            ("seeds.csv", pb.pathlines(currents(), seeds=pb.read("seeds.csv")).table),
            ("a.npy", pb.features(mapped[1:]).labels),
            ("a.npy", pb.features({"heat": mapped}).labels),
            ("c.nc", pb.features(opened.u[0] * 2).labels),
        ]
        for name, data in cases:
            with pytest.raises(pb.InputError, match="is the input"):
                pb.write(name, data)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    for _ in range(2):  # the second time, there is a file to compare with the inputs
        pb.write("lines.csv", pb.pathlines(currents(), seeds="seeds.txt").table)


def test_one_ranks_share_of_a_result_is_not_written_as_the_whole(ranks, tmp_path):
    def body(comm):
        pb.write(tmp_path / "a.vti", pb.features(VALUES, lower_threshold=0, comm=comm))

    assert all("result of 2 ranks, and comm has 1" in str(e) for e in ranks.errors(2, body))
    assert not names_in(tmp_path)
