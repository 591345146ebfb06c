"""xarray's objects as the data of a function: against SciPy, closed forms and their own files."""

import tracemalloc

import netCDF4
import numpy as np
import pytest
from scipy import ndimage

import parablocks as pb
from support.cf_files import DAY, RADIUS
from support.models import islands, ring, seeds_on, written

xr = pytest.importorskip("xarray")

DATES = np.array(["2020-01-01", "2020-01-06", "2020-01-11"], "datetime64[ns]")
PLACES = {
    "lat": ("lat", [40.0, 20, 10, 0, -10, -20], {"units": "degrees_north"}),
    "lon": ("lon", np.arange(0.0, 70, 10), {"units": "degrees_east"}),
}


def heat():
    values = np.random.default_rng(5).integers(0, 10, (3, 4, 6, 7)).astype(float)
    coordinates = {"time": DATES, "depth": ("depth", [1.0, 2, 4, 8], {"units": "m"}), **PLACES}
    return xr.DataArray(values, coordinates, ("time", "depth", "lat", "lon"), name="heat")


def current(times=DATES):
    """1 m/s to the east."""
    east = np.ones((3, 6, 7))
    dimensions, units = ("time", "lat", "lon"), {"units": "m/s"}
    variables = {"u": (dimensions, east, units), "v": (dimensions, 0 * east, units)}
    return xr.Dataset(variables, {"time": times, **PLACES})


def assert_same_regions(labels, inside):
    """Features are numbered along the grid, which may be stored in another order."""
    expected, count = ndimage.label(inside)
    pairs = set(zip(np.ravel(labels).tolist(), expected.ravel().tolist(), strict=True))
    assert len(pairs) == len(np.unique(labels)) == count + 1


def assert_same_tables(one, other):
    assert list(one) == list(other) and one.rows
    for name in one:
        np.testing.assert_array_equal(one[name], other[name], err_msg=name)


CUTS = {
    "a step": lambda array: array.isel(time=1),
    "a step that keeps its axis": lambda array: array[1:2].transpose("lon", "time", ...),
    "any order": lambda array: array[1].transpose("lat", "lon", "depth"),
    "a level": lambda array: array.isel(time=1, depth=2),
    "a section": lambda array: array.isel(time=1, lon=3),
    "no names": lambda array: xr.DataArray(array.values[1]),
    "dask": lambda array: array[1].chunk({"lat": 4}),
}


@pytest.mark.parametrize("cut", CUTS)
def test_labels_have_the_dimensions_and_coordinates_of_the_data(cut):
    array = CUTS[cut](heat())
    labels = pb.features(array, lower_threshold=7).labels
    assert labels.dims == array.dims and labels.coords.identical(array.coords)
    assert_same_regions(labels.values, array.values >= 7)


def test_a_chosen_step_is_a_scalar_coordinate_even_if_the_times_descend():
    labels = pb.features(heat()[::-1].to_dataset(), lower_threshold=7, step=0).labels
    assert labels.coords.identical(heat()[0].coords)
    assert_same_regions(labels.values, heat().values[0] >= 7)


def test_positions_are_those_of_descending_and_uneven_coordinates():
    array = xr.zeros_like(heat()[0])
    array.loc[{"depth": 4, "lat": 20, "lon": 30}] = 1
    np.testing.assert_allclose(
        pb.features(array, lower_threshold=1).table["Centroid"], [[30, 20, 4]]
    )


def test_a_named_variable_chooses_its_grid():
    data = xr.Dataset({"heat": heat()[0], "ice": heat()[1, 0].drop_vars(["time", "depth"])})
    assert pb.features(data, scalars="ice", lower_threshold=7).labels.dims == ("lat", "lon")


TIMES = {
    "datetime64": DATES,
    "timedelta": DATES - DATES[0],
    "cftime": netCDF4.num2date([0, 5, 10], "days since 2001-02-28", "360_day"),
    "undecoded": ("time", [0, 120, 240], {"units": "hours since 2020-01-01"}),
}


@pytest.mark.parametrize("kind", TIMES)
def test_a_metre_a_second_covers_its_degrees_in_ten_days(kind):
    found = pb.pathlines(current(TIMES[kind]), seeds=[[5, 0]], duration="10 days")
    expected = [5 + np.degrees(10 * DAY / RADIUS), 0, 0]
    np.testing.assert_allclose(found.lines.points[-1], expected, atol=1e-4)


def test_components_may_be_named_or_lie_along_any_dimension():
    named = current().rename(u="a", v="b")
    expected = pb.pathlines(current(), seeds=[[5, 0]]).lines.points
    stacked = named.to_array("which").assign_attrs(units="m/s")
    for data, vectors in ((named, ("a", "b")), (stacked, None)):
        found = pb.pathlines(data, vectors=vectors, seeds=[[5, 0]])
        np.testing.assert_array_equal(found.lines.points, expected)


def test_an_image_has_coordinates_in_the_datas_names_and_directions():
    found = pb.ftle(current(), sampling_dimensions=(4, 3, 1)).ftle
    assert found.dims == ("lat", "lon") and found.lat.units == "degrees_north"
    assert found.lat.values.tolist() == [40, 10, -20]
    assert found.lon.values.tolist() == [0, 20, 40, 60] and "time" not in found.coords


def test_a_mask_of_cells_lies_between_the_coordinates():
    array = heat()[0, 0]
    mask = pb.threshold(array, lower_threshold=2, output_mode="Mask").mask
    passes = (array >= 2).rolling(lat=2, lon=2).min()[1:, 1:]
    np.testing.assert_array_equal(mask, passes)
    assert mask.lat.values.tolist() == [30, 15, 5, -5, -15] and mask.depth == 1


@pytest.mark.parametrize("decoded", [True, False])
def test_packing_fill_values_and_a_valid_range_hold_as_for_the_file(tmp_path, decoded):
    array = heat()[0].where(lambda values: values != 8).assign_attrs(valid_range=np.int16([0, 17]))
    array.encoding = {"dtype": "int16", "scale_factor": 0.5, "_FillValue": 16}
    array.to_netcdf(tmp_path / "heat.nc")
    with xr.open_dataset(tmp_path / "heat.nc", decode_cf=decoded) as data:
        labels = pb.features(data, lower_threshold=7).labels
    assert_same_regions(labels.values, heat().values[0] == 7)


def test_a_valid_range_does_not_hold_for_values_that_were_computed_from_it():
    array = (heat()[0] - 273).assign_attrs(valid_range=[273, 283])
    assert_same_regions(pb.features(array, lower_threshold=-266).labels.values, heat()[0] >= 7)


def test_only_the_named_array_and_the_step_are_loaded():
    loaded = []

    def counted(block, label, block_id):
        loaded.append((label, block_id[0]))
        return block

    def lazy(label):
        steps = heat().chunk({"time": 1})
        return steps.copy(data=steps.data.map_blocks(counted, label, meta=np.zeros(0)))

    pb.features(xr.Dataset({"a": lazy("a"), "b": lazy("b")}), scalars="b", step=2)
    assert loaded == [("b", 2)]


def test_an_array_in_memory_is_not_copied():
    array = xr.DataArray(np.zeros((64, 128, 128)), dims=("z", "y", "x"))
    array[5, 5, 5] = 1
    peaks = []
    for data in (array, array, array.values):
        tracemalloc.start()
        pb.features(data, lower_threshold=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[2] + array.nbytes / 10


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"spacing": 2}, "spacing is for data that does not say"),
        ({"offset": (0, 0, 0)}, "offset is for NumPy"),
        ({"scalars": "salt"}, "no array 'salt'.*'heat'"),
    ],
)
def test_a_keyword_that_does_not_fit_is_refused(keywords, message):
    with pytest.raises(pb.InputError, match=message):
        pb.features(heat()[0], **keywords)


def test_the_remedy_for_several_members_works():
    members = heat().rename(time="member").drop_vars("member")
    with pytest.warns(pb.ParablocksWarning, match=r"parablocks.read\(data, member=...\)"):
        pb.features(members, lower_threshold=7)
    labels = pb.features(pb.read(members, member=2), lower_threshold=7).labels
    assert_same_regions(labels.values, members.values[2] >= 7)


@pytest.mark.parametrize("layout", ["roms", "pop", "wrf", "sgrid", "nemo", "mitgcm"])
def test_a_models_dataset_gives_the_paths_of_its_files(tmp_path, layout):
    files = written(tmp_path, layout, land=islands())
    seeds = seeds_on(files, *ring(cells=(3,), count=3))
    data = xr.merge(map(xr.open_dataset, files.files), compat="override", join="exact")
    given = pb.read(data, grid_file=files.grid_file) if files.grid_file else data
    found, expected = (pb.pathlines(d, seeds=seeds, duration="1 day") for d in (given, files.files))
    assert_same_tables(found.table, expected.table)
    labels = pb.features(given, scalars=files.temperature, step=1).labels
    assert labels.dims == data[files.temperature].dims[1:]
    assert labels.coords.identical(data[files.temperature][1].coords)


@pytest.mark.parametrize(
    ("file", "scalars", "lower"),
    [
        ("ostia_monthly.nc", None, 302),
        ("meshes/Nordic_subset.nc", "temp", 6),
        ("meshes/Nordic_subset.nc", "zeta", 0.2),
    ],
)
def test_a_real_dataset_gives_the_features_of_its_file(data, file, scalars, lower):
    keywords = {"scalars": scalars, "lower_threshold": lower, "step": 1}
    with xr.open_dataset(data / file) as dataset:
        found, expected = pb.features(dataset, **keywords), pb.features(data / file, **keywords)
    np.testing.assert_array_equal(found.labels, expected.labels)
    assert_same_tables(found.table, expected.table)


def test_ranks_may_have_loaded_different_variables_of_one_file(ranks, tmp_path):
    current().to_netcdf(path := tmp_path / "current.nc")

    def run(comm):
        with xr.open_dataset(path) as data:
            if comm.rank == 0:
                data.load()
            return pb.pathlines(data, seeds=[[5, 0]], comm=comm).lines.points

    expected = pb.pathlines(current(), seeds=[[5, 0]]).lines.points
    np.testing.assert_array_equal(np.concatenate(ranks.run(3, run)), expected)


def test_every_rank_gets_whole_labels_and_pieces_are_refused(ranks, size):
    array = heat()[0]
    for labels in ranks.run(size, lambda c: pb.features(array, lower_threshold=7, comm=c).labels):
        assert labels.coords.identical(array.coords)
        assert_same_regions(labels.values, array.values >= 7)
    errors = ranks.errors(2, lambda comm: pb.features(array[comm.rank :: 2], comm=comm))
    assert all("differs between the ranks" in str(error) for error in errors)


def test_a_dictionary_of_data_arrays_keeps_their_coordinates_and_units():
    flow = current()
    found = pb.pathlines({"u": flow.u, "v": flow.v.T}, seeds=[[5, 0]], duration="10 days")
    expected = [5 + np.degrees(10 * DAY / RADIUS), 0, 0]
    np.testing.assert_allclose(found.lines.points[-1], expected, atol=1e-4)
    with pytest.raises(pb.InputError, match="must have the same coordinates"):
        pb.pathlines({"u": flow.u, "v": flow.v[:, 1:]})
    staggered = {name: flow[name].assign_coords(place=flow[name] + 1) for name in "uv"}
    with pytest.raises(pb.InputError, match="give the paths of their files") as refusal:
        pb.pathlines(staggered)
    assert "override" not in str(refusal.value)
    with pytest.raises(pb.InputError, match=r"xarray\.concat"):
        pb.feature_tracks(list(heat()))
    steps = {"before": heat()[0], "after": heat()[1]}
    labels = pb.features(steps, scalars="after", lower_threshold=7).labels
    assert_same_regions(labels, steps["after"].values >= 7)


def test_kmeans_clusters_the_rows_of_a_matrix_and_never_a_datasets_positions_unasked():
    rows = xr.DataArray([[0, 0, 1], [9, 9, 9], [0, 1, 0], [9, 8, 9]], dims=("sample", "feature"))
    table = rows.assign_coords(feature=["a", "b", "c"]).to_dataset("feature")
    for data in (rows, table):
        labels = pb.kmeans(data, k=2).labels
        assert labels.dims == ("sample",)
        assert (labels == labels[0]).values.tolist() == [True, False, True, False]
    with pytest.raises(pb.InputError, match=r"variables must name .* 'u', 'v'"):
        pb.kmeans(current(), step=0)


def test_voronoi_takes_the_rows_of_a_matrix_or_a_table():
    rows = xr.DataArray([[1, 1], [3, 1]], dims=("point", "axis"))
    for data in (rows, rows.assign_coords(axis=["x", "y"]).to_dataset("axis")):
        volumes = pb.voronoi(data, bounds=(0, 6, 0, 2, 0, 0)).table["Volume"]
        np.testing.assert_allclose(volumes, [4, 8])


def test_a_keyword_may_be_a_data_array_of_one_value():
    values, flow = heat()[0], current()
    labels = pb.features(values, lower_threshold=values.quantile(0.8)).labels
    assert_same_regions(labels, values.values >= np.quantile(values.values, 0.8))
    table = pb.pathlines(flow, seeds=[[5, 0]], start_time=flow.time[1]).table
    assert table["Date"][0] == DATES[1]


def test_remedies_are_those_of_a_function():
    with pytest.raises(pb.InputError, match=r"as in vectors=\("):
        pb.pathlines(current().rename(u="a", v="b"))
    with pytest.raises(pb.InputError, match="For one, use streamlines"):
        pb.pathlines(current().isel(time=0))
    with pytest.raises(pb.InputError, match="For one, use features"):
        pb.feature_tracks(heat()[0])
