"""``render``, against the command and against where things are."""

import inspect
import io
import sys

import numpy as np
import pytest
from PIL import Image

import parablocks as pb
from parablocks.render.casting.options import declared_options
from support.programs import PARABLOCKS, succeed

pyvista = pytest.importorskip("pyvista")
xarray = pytest.importorskip("xarray")

_z, _y, _x = np.indices((20, 25, 30))
BALLS = sum(
    height * np.exp(-((_x - x) ** 2 + (_y - 12) ** 2 + (_z - z) ** 2) / 15)
    for height, x, z in [(1, 6, 10), (-1, 23, 10), (0.8, 15, 16)]
).astype(np.float32)
SMALL = {"size": (64, 48)}


def pixels_in(file):
    with Image.open(file) as image:
        return np.asarray(image)


def as_image(values, spacing=(1, 1, 1)):
    image = pyvista.ImageData(dimensions=values.shape[::-1], spacing=spacing)
    image["f"] = values.ravel()
    return image


def assert_alike(one, other):
    assert np.abs(np.asarray(one, int) - np.asarray(other, int)).max() <= 1


def test_the_picture_is_neither_mirrored_nor_upside_down():
    picture = pb.render(BALLS, **SMALL, direction=np.array([0, 1, 0]), parallel=True)
    pixels = np.asarray(picture, int)
    red = pixels[..., 0] - pixels[..., 2]
    assert pixels.shape == (48, 64, 3)
    assert red[24, 15] > 50 > -50 > red[24, 48]  # the positive ball is at low x
    assert red[11, 32] > 50 > red[36, 32]


def test_the_keywords_are_the_commands_options_and_give_its_picture(tmp_path):
    keywords = inspect.signature(pb.render).parameters
    assert all(keywords[name].default == default for name, default, _ in declared_options())

    np.save(tmp_path / "f.npy", BALLS)
    line = (
        "render f.npy -o a.png --size 64 48 --preset Jet --opacity 0 0 1 0.5 --zoom 1.5 --no-shade"
    )
    succeed([*PARABLOCKS, *line.split()], tmp_path)
    rules = {"preset": "Jet", "opacity": [(0, 0), (1, 0.5)], "zoom": 1.5, "shade": False}
    picture = pb.render(BALLS, tmp_path / "b.png", **SMALL, **rules)
    for other in (tmp_path / "a.png", tmp_path / "b.png", io.BytesIO(picture._repr_png_())):
        assert_alike(picture, pixels_in(other))


def test_every_kind_of_data_gives_the_same_picture(tmp_path):
    spacing = 1, 2, 1.5
    np.save(tmp_path / "f.npy", BALLS)
    as_image(BALLS, spacing).save(tmp_path / "f.vti")
    places = {"z": 1.5 * np.arange(20), "y": 2.0 * np.arange(25), "x": 1.0 * np.arange(30)}
    labelled = xarray.DataArray(BALLS, places, list(places))
    expected = pb.render(BALLS, **SMALL, spacing=spacing)
    for data, rules in [
        (BALLS.T, {"axes": "xyz", "spacing": spacing}),
        (np.stack([0 * BALLS, BALLS]), {"step": 1, "spacing": spacing}),
        (np.stack([0 * BALLS, BALLS], axis=-1), {"component": 1, "spacing": spacing}),
        ({"f": BALLS, "g": 0 * BALLS}, {"scalars": "f", "spacing": spacing}),
        (labelled.isel(y=slice(None, None, -1)).transpose("x", "z", "y").chunk(9), {}),
        (tmp_path / "f.npy", {"spacing": spacing, "memory": "4M"}),
        (as_image(BALLS, spacing), {}),
        (tmp_path / "f.vti", {}),
    ]:
        assert_alike(pb.render(data, **SMALL, **rules), expected)


def test_masked_values_are_transparent():
    rules = {"range": (0, 1), "opacity": (0, 1), "background": (0, 1, 0)}
    assert (
        pb.render(np.ma.MaskedArray(BALLS, _z > 0), **SMALL, **rules).pixels == (0, 255, 0)
    ).all()


def test_an_orbit_has_a_frame_and_a_file_for_each_step(tmp_path):
    orbit = pb.render(BALLS, tmp_path / "a.png", **SMALL, orbit=3)
    assert np.shape(orbit) == (3, 48, 64, 3)
    assert np.array_equal(pixels_in(tmp_path / "a_002.png"), orbit.pixels[2])
    assert Image.open(io.BytesIO(orbit._repr_png_())).n_frames == 3


def test_every_rank_gets_the_picture_of_one_from_the_whole_or_from_pieces(ranks, size, tmp_path):
    def body(comm):
        own = np.array_split(np.arange(len(BALLS)), comm.size)[comm.rank]
        whole = pb.render(BALLS, tmp_path / "a.png", **SMALL, comm=comm)
        return whole, pb.render(BALLS[own], **SMALL, offset=(own[0], 0, 0), comm=comm)

    for pictures in ranks.run(size, body):
        for picture in (*pictures, pixels_in(tmp_path / "a.png")):
            assert_alike(picture, pb.render(BALLS, **SMALL))


def test_ranks_that_disagree_all_fail(ranks):
    errors = ranks.errors(2, lambda comm: pb.render(BALLS, zoom=1 + comm.rank, comm=comm))
    assert all("differ between the ranks" in str(error) for error in errors)


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ({"size": 5}, "size is 5 and must be 2 whole numbers from 1"),
        ({"zoom": "2"}, "zoom is '2' and must be a finite number"),
        ({"shade": "no"}, "shade is 'no' and must be True or False"),
        ({"range": (1, 0)}, "range is .* from low to high"),
        ({"opacity": [0, 0, 1]}, "opacity takes pairs"),
        ({"opacity": [(0, 0), (1,)]}, "opacity is"),
        ({"direction": (0, np.nan, 1)}, "direction is"),
        ({"preset": "none"}, "no preset 'none'"),
        ({"scalars": "g"}, "no array 'g'"),
        ({"memory": "much"}, "memory is 'much'"),
        ({"path": "a.bmp"}, "must end in one of .png"),
        ({"path": "nowhere/a.png"}, "there is no folder"),
        ({"data": BALLS[0]}, "no volume to render"),
        ({"data": object()}, "data is of the type object"),
    ],
)
def test_nonsense_is_refused_by_its_keyword(rules, words):
    with pytest.raises(pb.InputError, match=words):
        pb.render(**{"data": BALLS} | rules)


@pytest.mark.parametrize("first", ["pb.render", "import parablocks.render.casting"])
def test_render_is_a_function_and_the_package_and_needs_no_vtk(first):
    script = f"""
import inspect, pydoc, sys
sys.modules["vtkmodules"] = sys.modules["mpi4py"] = None
import numpy, parablocks as pb
{first}
import parablocks.render.casting as casting
from parablocks import render
from parablocks.render import composite
assert render is pb.render and pb.render.composite is composite
assert pb.render.casting.Camera is casting.Camera
assert "view_up" in inspect.signature(render).parameters and "view_up:" in pydoc.render_doc(render)
assert numpy.shape(render(numpy.ones((3, 3, 3)), size=(8, 6))) == (6, 8, 3)
"""
    succeed([sys.executable, "-c", script])
