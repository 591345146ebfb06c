"""The Python functions on arrays: against SciPy and closed forms, and against the filters."""

import inspect
import pickle
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import ndimage, spatial

import parablocks as pb
from parablocks.functions_source import function_classes
from parablocks.operations.array_choice import ArrayChoice
from parablocks.operations.parameters import Parameter
from parablocks.operations.spelling import snake_case
from support.datasets import add, arrays_of, image, points_of
from support.programs import succeed

pd = pytest.importorskip("pandas")  # which ParaView lacks

FILTERS = function_classes()
SPACING, ORIGIN = (0.5, 1, 2), (3, -1, 10)


def smooth(shape=(9, 11, 13), seed=0):
    return ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape), 1.2)


def swirl(shape=(9, 11, 13)):
    return np.stack([smooth(shape, seed) for seed in range(3)], axis=-1)


def as_image(values):
    grid = image(values.shape[2::-1], ORIGIN, SPACING)
    name = "velocity" if values.ndim > 3 else "values"
    add(grid.GetPointData(), name, values.reshape(-1, *values.shape[3:]))
    grid.GetPointData().SetActiveScalars(name)
    return grid


def assert_same_columns(found, expected):
    assert list(found) == list(expected)
    for name, values in expected.items():
        np.testing.assert_array_equal(found[name], values, err_msg=name)


@pytest.mark.parametrize("shape", [(20, 30), (9, 11, 13)])
def test_features_are_scipys_components_with_their_volumes_and_centroids(shape):
    values, spacing = smooth(shape), SPACING[: len(shape)]
    found = pb.features(values, lower_threshold=0.1, spacing=spacing)
    labels, count = ndimage.label(values >= 0.1)
    assert count > 2 and np.array_equal(found.labels, labels - 1)
    assert found.table["Volume"] == pytest.approx(
        np.bincount(labels.ravel())[1:] * np.prod(spacing)
    )
    centres = np.array(ndimage.center_of_mass(labels > 0, labels, range(1, count + 1)))
    assert found.table["Centroid"][:, : len(shape)] == pytest.approx(centres[:, ::-1] * spacing)


CASES = {
    "threshold": (smooth, {"lower_threshold": 0.05}),
    "features": (smooth, {"lower_threshold": 0.1, "connectivity": 26}),
    "entropy": (smooth, {"radius": 2, "bins": 8}),
    "morse_smale": (smooth, {"compute_descending_separatrices2": True}),
    "merge_tree": (smooth, {"tree_type": "Split"}),
    "kmeans": (smooth, {"k": 3}),
    "streamlines": (swirl, {"number_of_seeds": 7, "compute_vorticity": True}),
    "ftle": (swirl, {"end_time": 3.0, "sampling_dimensions": (5, 4, 3)}),
}


@pytest.mark.parametrize("name", CASES)
def test_a_function_on_an_array_gives_what_its_filter_gives_on_an_image(name):
    make, keywords = CASES[name]
    found = getattr(pb, name)(make(), spacing=SPACING, origin=ORIGIN, **keywords)
    filter_ = FILTERS[name](input_data=as_image(make()), **keywords)
    filter_.Update()
    parts = [part for part in filter_.RESULT if hasattr(found, part.name)]
    assert len(parts) >= len(filter_.RESULT) - 1
    for part in parts:
        own, output = getattr(found, part.name), filter_.GetOutput(part.port)
        if part.kind == "samples":
            expected = arrays_of(output.GetPointData())[part.array]
            np.testing.assert_array_equal(own.reshape(expected.shape), expected)
        elif part.kind == "geometry":
            assert len(own) == output.GetNumberOfCells() > 0
            np.testing.assert_array_equal(own.points, points_of(output))
            np.testing.assert_array_equal(
                own.split()[-1], points_of(output.GetCell(len(own) - 1).GetPoints())
            )
            assert own.to_vtk().GetCellType(0) == output.GetCellType(0)
            assert_same_columns(own.point_data, arrays_of(output.GetPointData()))
            assert_same_columns(own.cell_data, arrays_of(output.GetCellData()))
        elif output.IsA("vtkTable") and part.kind == "table":
            assert_same_columns(own.columns, arrays_of(output.GetRowData()))


def test_a_mask_marks_the_cells_whose_corners_all_pass_or_the_voxels_that_do():
    values = smooth((12, 15))
    passes = values >= 0
    corners = passes[1:, 1:] & passes[:-1, 1:] & passes[1:, :-1] & passes[:-1, :-1]
    keywords = {"lower_threshold": 0, "output_mode": "Mask"}
    assert np.array_equal(pb.threshold(values, **keywords).mask, corners)
    assert np.array_equal(pb.threshold(values, on_cells=True, **keywords).mask, passes)
    with pytest.raises(AttributeError, match="switched off mask"):
        _ = pb.threshold(values).mask


def test_pathlines_follow_a_wind_that_grows_and_carry_the_arrays_that_are_named():
    times = np.array([0, 1, 3.0])
    u, heat = np.ones((3, 6, 20)) * times[:, None, None], np.ones((3, 6, 1)) * np.arange(20)
    data = {"east": u, "north": 0 * u, "heat": heat, "salt": heat}
    seeds = pd.DataFrame({"y": [2, 3], "x": [1, 5]})
    found = pb.pathlines(data, vectors=("east", "north"), seeds=seeds, times=times, arrays="heat")
    table = pd.DataFrame(found.table)
    expected = seeds.x.to_numpy()[table.SeedIds] + table.IntegrationTime**2 / 2
    assert table.IntegrationTime.max() == 3 and "salt" not in table
    assert np.allclose(table.x, expected) and np.allclose(table.heat, expected)


def test_a_blob_that_moves_is_one_track():
    values = np.zeros((4, 5, 12))
    for step in range(4):
        values[step, 1:4, step : step + 3] = 1
    found = pb.feature_tracks(values, lower_threshold=1, times=[0, 2, 4, 6])
    assert found.table["TrackId"].tolist() == [0] * 4 and found.table["Time"].tolist() == [
        0,
        2,
        4,
        6,
    ]
    assert found.tracks.split()[0][:, 0].tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("as_table", [False, True])
def test_kmeans_takes_a_row_for_each_sample(as_table):
    rows = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([[0, 0], [30, 0]], 30, axis=0)
    data = pd.DataFrame({"a": rows[:, 0], "b": rows[:, 1], "note": "text"}) if as_table else rows
    labels = pb.kmeans(data, k=2).labels
    assert labels.tolist() == [labels[0]] * 30 + [1 - labels[0]] * 30


@pytest.mark.parametrize("dimension", [2, 3])
def test_voronoi_volumes_are_those_of_qhull(dimension):
    points = np.random.default_rng(1).random((300, dimension))
    table, diagram = pb.voronoi(points).table, spatial.Voronoi(points)
    middle = np.abs(points - 0.5).max(axis=1).argmin()
    hull = spatial.ConvexHull(diagram.vertices[diagram.regions[diagram.point_region[middle]]])
    [row] = np.flatnonzero(table["Site:0"] == points[middle, 0])
    assert table["Volume"][row] == pytest.approx(hull.volume)


def test_flow_maps_of_an_array_are_written_and_rebuild_its_paths(tmp_path):
    wind = np.broadcast_to([0.5, 0.25], (5, 8, 9, 2))
    found = pb.lagrangian(wind, interval=2, directory=tmp_path)
    assert found.flow_map[1, 2] == pytest.approx([3, 1.5, 0])
    [line] = pb.pathlines(tmp_path / "*.vti", seeds=[[1, 1]]).table["x"][-1:]
    assert line == pytest.approx(3)


def test_performance_knows_the_functions_that_have_run():
    pb.entropy(smooth())
    found = pb.performance(smooth())
    assert found.table["entropy (s)"][0] > 0 and found.busy.shape == (8, 10, 12)


def test_a_table_goes_into_pandas_and_a_result_prints_a_short_summary():
    found = pb.features(smooth(), lower_threshold=0.1)
    frame = pd.DataFrame(found.table)
    assert len(frame) == found.labels.max() + 1 and "Centroid" in found.table
    assert np.array_equal(frame["Centroid:2"], found.table["Centroid"][:, 2])
    assert f".table: {len(frame)} rows of FeatureId" in repr(found) and "labels" in dir(found)
    assert len(repr(pb.morse_smale(smooth())).splitlines()) < 12


def test_a_result_can_be_sent_to_another_process():
    found = pb.morse_smale(smooth())
    copy = pickle.loads(pickle.dumps(found))
    assert repr(copy) == repr(found) and np.array_equal(copy.labels, found.labels)
    assert_same_columns(copy.pairs, found.pairs)


@pytest.mark.parametrize("name", FILTERS)
def test_every_property_is_a_keyword_with_its_default_and_its_help(name):
    function, cls = getattr(pb, name), FILTERS[name]
    keywords = inspect.signature(function).parameters
    assert name in dir(pb) and all(f" {keyword}: " in function.__doc__ for keyword in keywords)
    assert all(snake_case(each.name) in keywords for each in cls.declared(ArrayChoice))
    for each in cls.declared(Parameter):
        assert each.normal(keywords[snake_case(each.name)].default) == each.initial


@pytest.mark.parametrize("name", FILTERS)
def test_a_bad_value_of_any_keyword_raises_and_names_it(name):
    function, cls = getattr(pb, name), FILTERS[name]
    data = swirl((3, 6, 7))[..., :2] if hasattr(cls, "Vectors") else smooth((6, 7, 3))
    data = data[0] if name == "voronoi" else data
    usual = {"directory": ""} if name == "lagrangian" else {}
    for keyword in list(inspect.signature(function).parameters)[1:]:
        with pytest.raises(pb.InputError, match=rf"\b{keyword}\b"):
            function(data, **usual | {keyword: object()})


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("features", {"scalars": "Periodic"}, "^scalars: There is no array 'Periodic'"),
        ("features", {"step": 9}, "step is 9, but the time steps are 0 to 2"),
        ("entropy", {"radius": -1}, "radius is -1 and must be a whole number from 0"),
        ("pathlines", {"duration": "a while"}, "^duration: 'a while' is no duration"),
        ("pathlines", {"start_date": "2020-01-01"}, "^start_date: .* set time_units"),
        ("pathlines", {"seeds": [[1, 2, 3, 4]]}, r"^seeds has the shape \(1, 4\)"),
        ("pathlines", {"seeds": [[1, np.nan]]}, "seeds has .* at index 0"),
        ("pathlines", {"seeds": [[1, 1]], "seed_source": [[1, 1]]}, "Give only one"),
        ("streamlines", {"axes": "tyxc"}, "3 time steps, .* step="),
        ("streamlines", {"arrays": ["heat"], "step": 0}, "arrays has 'heat'"),
    ],
)
def test_an_error_says_which_keyword_to_change(name, keywords, message):
    data = swirl((3, 6, 7))[..., :2] if "lines" in name else smooth((3, 6, 7))
    with pytest.raises(pb.InputError, match=message):
        getattr(pb, name)(data, **keywords)


@pytest.mark.parametrize("data", [None, 3.5, object(), {}, [], [["a"]], np.zeros((0, 3))])
def test_what_is_no_data_is_refused(data):
    with pytest.raises(pb.InputError, match="data"):
        pb.features(data)


def test_a_doubtful_result_is_a_warning_at_the_callers_line():
    with pytest.warns(pb.ParablocksWarning, match="lower_threshold, 2, is above upper_") as caught:
        found = pb.threshold(smooth(), lower_threshold=2, upper_threshold=1)
    assert caught[0].filename == __file__ and found.warnings == [str(caught[0].message)]
    assert len(found.cells) == 0 and found.cells.split() == []


def test_an_array_is_neither_copied_nor_changed():
    values = smooth((40, 100, 100))
    values.flags.writeable = False
    for _ in range(2):  # the first run loads the kernels
        tracemalloc.start()
        found = pb.features(values, lower_threshold=0.3)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert found.labels.nbytes < peak < values.nbytes


def test_arrays_need_neither_vtk_nor_mpi(tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["vtkmodules", "vtk", "mpi4py", "xarray", "pandas"]))
import numpy as np, parablocks as pb
values = np.random.default_rng(0).random((5, 6, 7, 3))
np.save("values.npy", values[..., 0])
for function in pb.threshold, pb.features, pb.feature_tracks, pb.entropy, pb.morse_smale:
    print(function(values[..., 0]))
print(pb.merge_tree("values.npy"), pb.kmeans(values), pb.voronoi(values.reshape(-1, 3)))
print(pb.streamlines(values), pb.pathlines(values[..., :2], seeds=[[1, 1]]), pb.ftle(values))
print(pb.lagrangian(values[..., :2], interval=2), pb.performance(values))
open("mesh.vtu", "w").write("<VTKFile/>")
for call in lambda: pb.features("mesh.vtu"), lambda: pb.lagrangian(values[..., :2]):
    try:
        call()
    except pb.InputError as error:
        print(error)
"""
    said = succeed([sys.executable, "-c", script], tmp_path)
    assert said.count("parablocks.") == 13 and said.count("VTK. Install it") == 2


def test_a_progress_bar_is_shown_if_asked_for_and_not_in_a_log(capsys):
    pb.morse_smale(smooth())
    assert capsys.readouterr().err == ""
    pb.morse_smale(smooth(), progress=True)
    assert "morse_smale   0% |" in capsys.readouterr().err


def test_the_features_of_a_mask_are_its_true_regions():
    mask = smooth() > 0.1
    np.testing.assert_array_equal(pb.features(mask).labels + 1, ndimage.label(mask)[0])
    np.testing.assert_array_equal(pb.features(mask, upper_threshold=0).labels >= 0, ~mask)


def test_keywords_in_space_may_leave_out_z():
    ends = [[1, 0, 1], [0, 0, 0], [1, 0, 0]]
    labels = pb.features(ends, lower_threshold=1, periodic=(True, False)).labels
    assert labels.tolist() == [[0, -1, 0], [-1, -1, -1], [1, -1, -1]]
    areas = pb.voronoi([[1, 1], [3, 1]], bounds=[(0, 6), (0, 2)]).table["Volume"]
    np.testing.assert_allclose(areas, [4, 8])
    box = {"seed_type": "Grid", "point1": (1, 1), "point2": (3, 4), "seed_counts": (2, 3)}
    assert (
        len(pb.streamlines(np.ones((6, 7, 2)), integration_direction="FORWARD", **box).lines) == 6
    )
    image = {"sampling_dimensions": (4, 3), "sampling_bounds": (1, 2, 1, 2)}
    assert pb.ftle(np.ones((6, 7, 2)), duration=1, **image).ftle.shape == (3, 4)


def test_critical_points_go_into_pandas():
    y, x = np.mgrid[:5, :6]
    points = pb.morse_smale((x - 3) ** 2 + (y - 2) ** 2).critical_points.to_pandas()
    assert points[["x", "y", "CellDimension"]].to_numpy().tolist() == [[3, 2, 0]]
