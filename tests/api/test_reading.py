"""Paths as the data of a function, and ``read``: against what the files' own libraries wrote."""

import inspect
import sys

import netCDF4
import numpy as np
import pytest
from scipy import ndimage
from vtkmodules.vtkIOXML import vtkXMLImageDataWriter

import parablocks as pb
from parablocks.io import BlockVolumeReader
from parablocks.operations.parameters import Parameter
from parablocks.operations.spelling import snake_case
from support.datasets import add, arrays_of, image
from support.programs import succeed

STEPS = np.random.default_rng(7).integers(0, 10, (3, 5, 6, 7)).astype(np.float32)
VALUES = STEPS[0]


def labels_of(inside):
    return ndimage.label(inside)[0] - 1


@pytest.fixture
def ocean(tmp_path):
    """A file whose y descends, and comes before z. It has a second grid."""
    with netCDF4.Dataset(path := tmp_path / "ocean.nc", "w") as file:
        for name, ticks in (("time", [0, 6, 12]), ("y", range(5, 0, -1)), ("z", range(6))):
            file.createDimension(name, len(ticks))
            file.createVariable(name, "f8", name)[:] = ticks
        file.createDimension("x", 7)
        file["time"].units = "hours since 2020-01-01"
        file.createVariable("heat", "f4", ("time", "y", "z", "x"))[:] = STEPS
        file.createVariable("floor", "f4", ("y", "x"))[:] = VALUES[:, 0]
    return path


@pytest.mark.parametrize("order", ["C", "F"])
def test_labels_of_a_file_lie_as_numpy_loads_it(tmp_path, order):
    np.save(path := tmp_path / "values.npy", np.asarray(VALUES, order=order))
    found = pb.features(path, lower_threshold=7, spacing=(1, 2, 3))
    np.testing.assert_array_equal(found.labels, labels_of(VALUES >= 7))
    assert found.table["Bounds"].max(axis=0)[1::2].tolist() == [6, 10, 12]


def test_a_function_settles_the_axes_of_a_bare_file_as_of_an_array(tmp_path):
    np.save(path := tmp_path / "wind.npy", np.ones((3, 8, 9, 2)) * [1, 0])
    found = pb.pathlines(str(path), seeds=[[1, 2]])
    np.testing.assert_allclose(found.lines.points[-1], [3, 2, 0], atol=1e-5)


def test_a_pattern_and_a_list_are_time_steps(tmp_path):
    paths = [tmp_path / f"step{number}.npy" for number in (8, 9, 10)]
    for path, values in zip(paths, STEPS, strict=True):
        np.save(path, values)
    for given in (tmp_path / "step*.npy", paths):
        found = pb.features(given, lower_threshold=7, step=-1)
        np.testing.assert_array_equal(found.labels, labels_of(STEPS[2] >= 7))


def test_the_ranks_pieces_tile_the_array_as_the_file_stores_it(ranks, size, ocean):
    def run(comm):
        found = pb.features(ocean, lower_threshold=7, step=1, comm=comm)
        return found.offset, found.labels

    owners, labels = np.zeros(VALUES.shape, int), np.zeros(VALUES.shape, int)
    for offset, piece in ranks.run(size, run):
        where = tuple(map(slice, offset, np.add(offset, piece.shape)))
        labels[where] = piece
        owners[where] += 1
    along_the_grid = labels_of(STEPS[1, ::-1].swapaxes(0, 1) >= 7)
    np.testing.assert_array_equal(labels, along_the_grid.swapaxes(0, 1)[::-1])
    assert (owners == 1).all()


def test_a_rank_without_a_share_gets_an_empty_piece(ranks, tmp_path):
    np.save(path := tmp_path / "tiny.npy", np.ones((2, 2)))
    shapes = ranks.run(3, lambda comm: pb.features(path, comm=comm).labels.shape)
    assert sorted(shapes) == [(0, 0), (0, 0), (2, 2)]


def test_a_volume_tells_what_it_has_and_reads_arrays_as_they_are_stored(ocean):
    volume = pb.read(ocean)
    assert volume.names == ["heat"] and volume.times == (0, 6, 12)
    np.testing.assert_array_equal(volume["heat"], STEPS)
    np.testing.assert_array_equal(volume["floor"], VALUES[:, 0])
    summary = repr(volume)
    assert all(words in summary for words in ("ocean.nc", "3 steps", "2020-01-01T12:00", "heat"))
    with pytest.raises(pb.InputError, match="no array 'salt', only 'heat'"):
        volume["salt"]


def test_a_function_takes_a_volume_with_its_steps_or_with_the_one_that_was_chosen(ocean):
    last = pb.read(ocean, step=-1)
    assert last.times == (12,)
    np.testing.assert_array_equal(last["heat"], STEPS[2])
    np.testing.assert_array_equal(pb.read(ocean, step=2)["floor"], VALUES[:, 0])
    for found in (
        pb.features(last, lower_threshold=7),
        pb.features(pb.read(ocean), lower_threshold=7, step=2),
    ):
        np.testing.assert_array_equal(found.labels >= 0, STEPS[2] >= 7)
    assert pb.features(ocean, scalars="floor", lower_threshold=7).labels.shape == (5, 7)


def test_raw_values_are_read_with_the_readers_properties(tmp_path):
    VALUES.astype(">i2").tofile(path := tmp_path / "values.001")
    volume = pb.read(
        path,
        dimensions=(7, 6, 5),
        data_scalar_type=">i2",
        scalar_array_name="f",
        voi=(1, -1, 0, 3, 0, -1),
        sample_rate=(2, 1, 1),
        missing_values=[9],
    )
    expected = np.where(VALUES == 9, np.nan, VALUES)[:, :4, 1::2]
    np.testing.assert_array_equal(volume["f"], expected)
    found = pb.features(volume, lower_threshold=7)
    np.testing.assert_array_equal(found.labels, labels_of(expected >= 7))


def test_a_fill_value_that_is_not_declared_is_warned_of_with_its_keyword(tmp_path):
    np.save(path := tmp_path / "values.npy", np.where(VALUES > 6, 1e20, VALUES))
    with pytest.warns(pb.ParablocksWarning, match=r"read\(data, missing_values=...\)"):
        pb.features(path)


def test_every_property_of_the_reader_is_a_keyword_with_its_help():
    declared = {snake_case(each.name) for each in BlockVolumeReader.declared(Parameter)}
    keywords = inspect.signature(pb.read).parameters
    assert set(keywords) == declared - {"file_name"} | {"path", "step", "comm"}
    assert all(f"{name}: " in pb.read.__doc__ for name in keywords)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"step": 3}, "step is 3, but the time steps are 0 to 2"),
        ({"member": "first"}, "member is 'first'"),
        ({"voi": (9, 9, 0, 0, 0, 0)}, "voi is .* leaves nothing"),
        ({"grid": "salt"}, "no grid, group or variable 'salt'"),
    ],
)
def test_a_keyword_that_does_not_fit_is_refused(ocean, keywords, message):
    with pytest.raises(pb.InputError, match=message):
        pb.read(ocean, **keywords)


def test_vtks_files_are_read_as_its_datasets(tmp_path):
    for number, values in enumerate(STEPS):
        add((grid := image((7, 6, 5))).GetPointData(), "heat", values.ravel())
        writer = vtkXMLImageDataWriter()
        writer.SetInputData(grid)
        writer.SetFileName(str(tmp_path / f"step{number}.vti"))
        writer.Write()
    for step in (None, 2):
        found = pb.read(tmp_path / "step*.vti", step=step)
        assert (arrays_of(found.GetPointData())["heat"] == STEPS[step or 0].ravel()).all()
    with pytest.raises(pb.InputError, match="member is for volumes"):
        pb.read(tmp_path / "step0.vti", member=1)


def test_volumes_need_neither_vtk_nor_mpi_nor_xarray(ocean):
    code = (
        "import sys, parablocks as pb; pb.features(pb.read(sys.argv[1]), step=0); "
        "assert not {'vtkmodules', 'mpi4py', 'xarray'} & set(sys.modules)"
    )
    succeed([sys.executable, "-c", code, ocean])
