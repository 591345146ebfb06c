"""Whatever is like an array, as the data of a function: against SciPy and closed forms."""

import h5py
import numpy as np
import pytest
from scipy import ndimage

import parablocks as pb
from parablocks.analysis import Grid

VALUES = np.random.default_rng(3).integers(0, 10, (6, 7, 8)).astype(float)


def labels_of(inside):
    return ndimage.label(inside)[0] - 1


def read_only(values, folder):
    np.save(folder / "values.npy", values)
    return np.load(folder / "values.npy", mmap_mode="r")


def in_hdf5(values, folder):
    return h5py.File(folder / "values.h5", "w").create_dataset("values", data=values)


def in_dask(values, folder):
    return pytest.importorskip("dask.array").from_array(values, chunks=4)


KINDS = {
    "list": lambda values, _: values.tolist(),
    "half": lambda values, _: values.astype(np.float16),
    "big-endian": lambda values, _: values.astype(">f8"),
    "Fortran": lambda values, _: np.asfortranarray(values),
    "strided": lambda values, _: values.repeat(2, axis=2)[..., ::2],
    "dictionary": lambda values, _: {"heat": values},
    "memmap": read_only,
    "h5py": in_hdf5,
    "dask": in_dask,
}


@pytest.mark.parametrize("kind", KINDS)
def test_any_kind_of_array_has_scipys_labels(kind, tmp_path):
    found = pb.features(KINDS[kind](VALUES, tmp_path), lower_threshold=7)
    assert type(found.labels) is np.ndarray
    np.testing.assert_array_equal(found.labels, labels_of(VALUES >= 7))


@pytest.mark.parametrize("inside", [VALUES >= 7, VALUES[0] >= 7, VALUES[0, 0] >= 5])
def test_flags_are_labelled_in_one_two_and_three_dimensions(inside):
    np.testing.assert_array_equal(pb.features(inside, lower_threshold=1).labels, labels_of(inside))


def test_results_keep_the_order_that_axes_names_and_positions_begin_with_x():
    values = np.zeros((8, 6, 7))  # x, z, y
    values[5, 1, 3] = 1
    found = pb.features(values, lower_threshold=1, axes="xzy", spacing=(1, 10, 100), origin=0.5)
    np.testing.assert_array_equal(found.labels, values - 1)
    assert found.table["Centroid"].tolist() == [[5.5, 30.5, 100.5]]


def test_cells_start_at_the_origin_and_have_their_whole_volume():
    found = pb.features([[1, 0], [0, 0]], lower_threshold=1, on_cells=True, spacing=(2, 3))
    assert found.table["Centroid"].tolist() == [[1, 1.5, 0]]
    assert found.table["Volume"].tolist() == [6]


def test_the_function_settles_whether_the_last_axis_is_components():
    values = np.ones((9, 10, 3)) * [1, 0, 0]
    assert pb.features(values, lower_threshold=1).labels.shape == (9, 10, 3)
    [line] = pb.streamlines(values, seeds=[[2, 4]]).lines.split()[:1]
    assert np.ptp(line, axis=0).round().tolist()[1:] == [0, 0]
    with pytest.raises(pb.InputError, match=r"axes='zyx' or axes='yxc'"):
        pb.entropy(values)
    assert pb.entropy(values, spacing=(1, 1)).entropy.shape == (9, 10)


def test_a_step_is_taken_from_the_first_axis():
    found = pb.features(VALUES, lower_threshold=7, step=-2)
    np.testing.assert_array_equal(found.labels, labels_of(VALUES[-2] >= 7))


@pytest.mark.parametrize("dtype", [np.float64, np.int16])
def test_masked_values_are_missing_and_their_results_are_masked(dtype):
    values = np.ma.masked_equal(VALUES.astype(dtype), 9)
    labels = pb.features(values, lower_threshold=7).labels
    np.testing.assert_array_equal(labels.mask, VALUES == 9)
    np.testing.assert_array_equal(labels.data, labels_of((VALUES >= 7) & (VALUES < 9)))
    np.testing.assert_array_equal(values.data, VALUES)
    assert not np.shares_memory(labels.mask, values.mask)


def test_masked_integers_that_a_float_would_round_stay_exact():
    values = np.ma.array(np.full((6, 6), 2**60))
    values[1, 1:3], values[5, 5] = 2**60 + 1, np.ma.masked
    assert pb.features(values, lower_threshold=2**60 + 1).table["Size"].tolist() == [2]


@pytest.mark.parametrize(("names", "vectors"), [("uv", None), ("ab", ("a", "b"))])
def test_components_in_a_dictionary_are_joined_and_keep_their_masks(names, vectors):
    east = np.ma.array(np.ones((3, 10, 20)))
    east[:, :, 15:] = np.ma.masked
    data = dict(zip(names, (east, np.zeros(east.shape)), strict=True))
    found = pb.pathlines(data, vectors=vectors, seeds=[[1, 2], [10, 2]], times=[0, 4, 8])
    free, stopped = (line[-1] for line in found.lines.split())
    np.testing.assert_allclose(free, [9, 2, 0], atol=1e-5)
    assert 13 < stopped[0] <= 15


def test_a_named_array_is_taken_from_among_others_of_any_shape(tmp_path):
    np.savez(tmp_path / "run.npz", z=np.arange(6), heat=VALUES, title="a run")
    with np.load(tmp_path / "run.npz") as arrays:
        found = pb.features(arrays, scalars="heat", lower_threshold=7)
    np.testing.assert_array_equal(found.labels, labels_of(VALUES >= 7))


def test_a_flow_for_ftle_is_over_time_if_it_has_an_axis_more_than_components():
    y, x = np.mgrid[-4:5, -4:5] / 4
    saddle = np.stack([x, -y], axis=-1)
    place = {"spacing": 0.25, "origin": (-1, -1), "duration": 0.5}
    for flow in (saddle, np.stack([saddle] * 2)):
        found = pb.ftle(flow, **place).ftle
        assert found.shape == (9, 9) and found[4, 4] == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        (VALUES, {"axes": "zy"}, r"axes is 'zy'.*\(6, 7, 8\)"),
        (VALUES, {"axes": "zzx"}, "axes is 'zzx'"),
        (VALUES[..., None], {}, r"shape \(6, 7, 8, 1\).*axes="),
        (VALUES, {"spacing": (1, 2)}, "spacing is .* each of x, y, z"),
        (VALUES, {"spacing": 0}, "spacing is 0"),
        (VALUES, {"origin": (0, np.nan, 0)}, "origin is"),
        (VALUES, {"offset": (0, -1, 0)}, "offset is"),
        (VALUES, {"offset": (1, 0, 0)}, "No rank's piece has .* offset"),
        (VALUES[:0], {}, "no values"),
        (VALUES * 1j, {}, "complex128.*real part"),
        ([[1, 2], [3]], {}, "data cannot be made an array"),
        ({"a": VALUES, "b": VALUES[1:]}, {}, "'a' has the shape .* and 'b'"),
        ({"a": VALUES, "b": "text"}, {}, r"data\['b'\] holds"),
    ],
)
def test_what_cannot_be_an_array_on_a_grid_is_refused_by_its_keyword(data, keywords, message):
    with pytest.raises(pb.InputError, match=message):
        pb.features(data, **keywords)


@pytest.mark.parametrize("times", [[0, 1], [0, 2, 1], ["a", "b", "c"]])
def test_times_must_ascend_and_be_one_for_each_step(times):
    with pytest.raises(pb.InputError, match="times must be 3"):
        pb.pathlines(np.ones((3, 4, 5, 2)), times=times)


def test_a_grid_for_a_shape_has_a_point_for_each_value():
    grid = Grid.for_shape((2, 3), origin=(10, 20), spacing=(1, 5))
    assert grid.shape == (1, 2, 3) and grid.positions()[-1].tolist() == [12, 25, 0]


# Under MPI


@pytest.mark.parametrize("on_cells", [False, True])
@pytest.mark.parametrize("layers", [2, 6])
def test_every_rank_that_gives_the_whole_gets_the_whole(ranks, size, layers, on_cells):
    values = np.ma.masked_equal(VALUES[:layers], 9)

    def run(comm):
        return pb.features(values, lower_threshold=7, on_cells=on_cells, comm=comm).labels

    for labels in ranks.run(size, run):
        np.testing.assert_array_equal(labels.mask, values.mask)
        np.testing.assert_array_equal(labels.data, labels_of(values.filled(0) >= 7))


@pytest.mark.parametrize("shared", [0, 1])
def test_pieces_meet_with_or_without_a_shared_plane_and_lose_no_cell(ranks, size, shared):
    def run(comm):
        start, stop = (7 * n // max(comm.size - 1, 1) for n in (comm.rank, comm.rank + 1))
        piece = VALUES[:, start : stop + shared]  # of several ranks, the last has nothing
        place = {"offset": (0, start, 0), "comm": comm}
        found = pb.features(piece, lower_threshold=7, **place)
        cells = pb.threshold(piece, lower_threshold=1, **place).cells
        return found.offset, found.labels, len(cells.offsets) - 1

    found, expected = ranks.run(size, run), labels_of(VALUES >= 7)
    for (_, start, _), labels, _ in found:
        np.testing.assert_array_equal(labels, expected[:, start : start + labels.shape[1]])
    assert sum(labels.shape[1] for _, labels, _ in found) >= 7
    corners = np.lib.stride_tricks.sliding_window_view(VALUES >= 1, (2, 2, 2))
    assert sum(cells for *_, cells in found) == corners.all(axis=(3, 4, 5)).sum()


def test_ranks_whose_arrays_differ_are_told_of_offset(ranks):
    errors = ranks.errors(3, lambda comm: pb.features(VALUES + comm.rank, comm=comm))
    assert all(isinstance(error, pb.InputError) and "offset=" in str(error) for error in errors)


def test_pieces_that_lie_on_one_another_are_refused(ranks):
    errors = ranks.errors(3, lambda comm: pb.features(VALUES, offset=(comm.rank, 0, 0), comm=comm))
    assert all("no more than a plane" in str(error) for error in errors)
