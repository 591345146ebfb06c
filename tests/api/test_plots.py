"""``plot``: what is drawn where, judged by the pixels and by the axes."""

import pickle
import sys
import warnings

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgb
from scipy import ndimage

import parablocks as pb
from parablocks.functions_source import function_classes
from support.marks import full
from support.programs import succeed

pyvista = pytest.importorskip("pyvista")
xarray = pytest.importorskip("xarray")

matplotlib.use("Agg")

BLUE, ORANGE, LAND = map(to_rgb, ("tab:blue", "tab:orange", "0.8"))


@pytest.fixture(autouse=True)
def _without_warnings_or_open_figures():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", pb.ParablocksWarning)
        yield
    pyplot.close("all")


def pixels_of(axes):
    axes.figure.canvas.draw()
    return np.asarray(axes.figure.canvas.buffer_rgba())[..., :3] / 255


def colour_at(axes, *place):
    pixels = pixels_of(axes)
    x, y = axes.transData.transform(place).astype(int)
    return pytest.approx(tuple(pixels[len(pixels) - 1 - y, x]), abs=0.03)


def colourful_share(axes):
    return (np.ptp(pixels_of(axes), axis=2) > 0.2).mean()


def smooth(*shape, seed=0):
    values = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape), 2)
    return values / values.std()


def two_patches():
    values = np.zeros((20, 30))
    values[2:6, 3:9] = values[12:18, 20:26] = 1
    return values


def as_mesh(values):
    grid = pyvista.ImageData(dimensions=(*values.shape[1::-1], 1))
    rows = values.reshape(grid.n_points, -1)
    grid["f"] = np.pad(rows, ((0, 0), (0, 1))) if values.ndim > 2 else rows.ravel()
    return grid.triangulate()


def results_on(kind, tmp_path):
    """A way to make the result of each function, on a plane, a volume or a mesh."""
    shape = (12, 14) if kind != "volume" else (8, 9, 10)
    given = as_mesh if kind == "mesh" else np.asarray
    field, steps = given(smooth(*shape)), [given(each) for each in smooth(3, *shape)]
    flow = given(np.stack([smooth(*shape, seed=n) for n in range(len(shape))], axis=-1))
    sites, seeds = (
        np.random.default_rng(0).random((40, 2 if kind == "plane" else 3)),
        [[4] * len(shape)],
    )
    walls = {"compute_descending_separatrices2": True}
    return {
        "entropy": lambda: pb.entropy(field, radius=1),
        "feature_tracks": lambda: pb.feature_tracks(steps, lower_threshold=0.2),
        "features": lambda: pb.features(field, lower_threshold=0.2),
        "ftle": lambda: pb.ftle([flow] * 2, times=[0, 1]),
        "kmeans": lambda: pb.kmeans(field, k=3),
        "lagrangian": lambda: pb.lagrangian([flow] * 3, directory=tmp_path),
        "merge_tree": lambda: pb.merge_tree(field),
        "morse_smale": lambda: pb.morse_smale(field, **walls),
        "pathlines": lambda: pb.pathlines([flow] * 2, seeds=seeds),
        "performance": lambda: pb.performance(field),
        "streamlines": lambda: pb.streamlines(flow, seeds=seeds),
        "threshold": lambda: pb.threshold(field, lower_threshold=0),
        "voronoi": lambda: pb.voronoi(pyvista.wrap(sites) if kind == "mesh" else sites),
    }


@pytest.mark.parametrize("name", function_classes())
@pytest.mark.parametrize("kind", ["plane", full("volume"), full("mesh")])
def test_every_part_of_every_result_can_be_drawn(kind, name, tmp_path):
    result = results_on(kind, tmp_path)[name]()
    assert colourful_share(result.plot()) > 0
    for part in function_classes()[name].RESULT:
        if part.kind != "number" and hasattr(result, part.name):
            _, own = pyplot.subplots(figsize=(3, 2))
            assert result.plot(part.name, ax=own) is own
            own.figure.canvas.draw()


@pytest.mark.parametrize("given", [np.asarray, as_mesh], ids=["array", "mesh"])
def test_features_of_a_plane_are_where_they_are_in_colours_of_their_own(given):
    axes = pb.features(given(two_patches()), lower_threshold=1).plot()
    assert (colour_at(axes, 5, 4), colour_at(axes, 23, 15)) == (BLUE, ORANGE)
    assert colour_at(axes, 5, 15) not in (BLUE, ORANGE)


def test_a_plane_across_y_has_z_upward_in_its_own_coordinates():
    found = pb.features(two_patches()[:, None], lower_threshold=1, spacing=(2, 1, 3))
    axes = found.plot()
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("x", "z")
    assert colour_at(axes, 2 * 23, 3 * 15) == ORANGE


def test_a_map_shows_the_surface_with_its_land_in_degrees():
    heat = np.stack([np.zeros((20, 30)), two_patches()])[:, ::-1]
    heat[:, :5, :5] = np.nan  # in the north-west
    depth = "depth", [50, 5], {"units": "m", "positive": "down"}
    places = {"depth": depth, "lat": np.arange(-21.0, -41, -1), "lon": np.arange(-30.0, 0)}
    sea = xarray.DataArray(heat, places, list(places))
    sea.lat.attrs["units"], sea.lon.attrs["units"] = "degrees_north", "degrees_east"
    axes = pb.features(sea, lower_threshold=1).plot()
    assert (colour_at(axes, -28, -23), colour_at(axes, -25, -36)) == (LAND, BLUE)
    assert axes.get_title().endswith("z = 5 m")
    assert "20°W" in [label.get_text() for label in axes.get_xticklabels()]


def test_a_volume_gets_3d_axes_and_on_flat_ones_its_middle():
    values = np.zeros((9, 20, 30))
    values[4] = two_patches()
    found = pb.features(values, lower_threshold=1)
    assert (axes := found.plot()).name == "3d" and colourful_share(axes) > 0.003
    assert colour_at(found.plot(ax=pyplot.subplots()[1]), 23, 15) == ORANGE


def test_a_closed_surface_hides_the_critical_points_on_its_far_side():
    ball = pyvista.Icosphere(nsub=4)
    ball["f"] = ball.points @ [0.4, -0.75, 0.5]  # which rises towards the viewer
    axes = pb.morse_smale(ball, scalars="f").plot()
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["maxima"]


def test_the_diagram_has_a_dot_for_each_pair():
    found = pb.morse_smale(np.tile([1.0, 9, 4, 7, 5], (3, 1)))
    for part in ("pairs", "diagram"):
        [dots] = found.plot(part).collections
        assert dots.get_offsets()[1:].tolist() == [[4, 9], [5, 7]]


def test_a_tree_has_each_leaf_in_a_column_of_its_own():
    axes = pb.merge_tree(np.tile([1.0, 9, 4, 7, 5], (3, 1))).plot()
    assert axes.collections[-1].get_offsets().tolist() == [[0, 1], [1, 4], [2, 5]]


@pytest.mark.parametrize("shape", [(9,), (8, 9), (7, 8, 9)])
def test_an_empty_result_gives_empty_axes(shape):
    values = np.ones(shape)
    for found in (pb.features(values, lower_threshold=2), pb.threshold(values, lower_threshold=2)):
        assert colourful_share(found.plot()) < (0.5 if len(shape) == 2 else 1e-4)
    pb.streamlines(np.ones((8, 9, 2)), seeds=[[50, 50]]).plot().figure.canvas.draw()


def test_a_name_with_dollars_stays_text():
    pb.threshold({r"$\nonsense$": two_patches()}).plot().figure.canvas.draw()


def test_what_cannot_be_drawn_is_refused_with_the_remedy():
    found = pb.features(two_patches(), lower_threshold=1)
    with pytest.raises(pb.InputError, match=r"part is 'lines'.*'labels', 'table'"):
        found.plot("lines")
    with pytest.raises(pb.InputError, match="ax is of the type Figure"):
        found.plot(ax=pyplot.figure())
    with pytest.raises(pb.InputError, match="needs flat axes"):
        found.plot("table", ax=pyplot.figure().add_subplot(projection="3d"))
    with pytest.raises(pb.InputError, match="is a copy"):
        pickle.loads(pickle.dumps(found)).plot()


def test_a_plot_of_an_array_needs_neither_vtk_nor_a_display(tmp_path):
    script = """
import sys
sys.modules["vtkmodules"] = sys.modules["mpi4py"] = None
import numpy, parablocks
values = numpy.random.default_rng(0).random((6, 7, 8))
parablocks.features(values, lower_threshold=0.8).plot().figure.savefig("a.png")
"""
    succeed([sys.executable, "-c", script], tmp_path, DISPLAY="", MPLBACKEND="")
    assert (tmp_path / "a.png").stat().st_size > 10_000
