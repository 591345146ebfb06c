"""The ray caster, against closed forms, a plain NumPy ray caster, and itself in core."""

import itertools
import json

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

from parablocks import perf
from parablocks.analysis import Grid
from parablocks.comm import Group, InputError
from parablocks.io import Volume
from parablocks.io.streaming import Feed
from parablocks.io.streaming.planner import smallest_budget
from parablocks.render.casting import Camera, Lighting, RayCaster, Transfer, preset

SIZE = 45, 38
_z, _y, _x = np.indices((34, 38, 41))
WAVES = (np.sin(_x / 3) * np.cos(_y / 4) + np.sin(_z / 3.5 + _x / 9)).astype(np.float32)
TURNED = Grid.uniform(
    (41, 38, 34), (5, -3, 2), (1, 1.3, 0.8), [(0.6, -0.8, 0), (0.8, 0.6, 0), (0, 0, -1)]
)
EVEN = Grid.uniform((41, 38, 34))
UNEVEN = Grid.rectilinear(*(100 + np.arange(n) ** 1.3 / 3 for n in (41, 38, 34)))
COLORS = [(-2, 0, 0.2, 1), (0.8, 0.2, 1, 0.2), (2, 1, 0.2, 0)]
SHELLS = Transfer(COLORS, [(-1.5, 0.1), (-1.2, 0), (0.6, 0), (1.5, 0.6)])
WHITE = [(0, 1, 1, 1)]


def picture(values, grid, camera, transfer, size=SIZE, step=0.4, component=None, **look):
    caster = RayCaster(Group(), Feed.of_arrays({"f": values}), grid, step=step, component=component)
    return caster.render(camera, transfer, size, **look).astype(int)


def rays(camera, size):
    """Each pixel's start and unit direction."""
    ahead = np.subtract(camera.focal_point, camera.position)
    ahead = ahead / np.linalg.norm(ahead)
    right = np.cross(ahead, camera.view_up)
    right /= np.linalg.norm(right)
    v, u = (np.indices(size[::-1]) + 0.5 - np.reshape(size[::-1], (2, 1, 1)) / 2) / (size[1] / 2)
    aside = u[..., None] * right - v[..., None] * np.cross(right, ahead)
    if camera.parallel_scale:
        return camera.position + camera.parallel_scale * aside, ahead + 0 * aside
    directions = ahead + np.tan(np.radians(camera.view_angle / 2)) * aside
    return camera.position + 0 * aside, directions / np.linalg.norm(directions, axis=2)[..., None]


def chords(starts, directions, low, high):
    with np.errstate(divide="ignore"):
        ends = np.sort([(np.array(end) - starts) / directions for end in (low, high)], axis=0)
    return np.maximum(ends[0].max(axis=2), 0), ends[1].min(axis=2)


def plainly_cast(values, grid, camera, transfer, step, lighting):
    """Every sample of every ray, with nothing skipped."""
    starts, directions = rays(camera, SIZE)
    inverse = np.linalg.inv(grid.basis)
    starts, paces = (starts - grid.origin) @ inverse.T, directions @ inverse.T
    enters, leaves = chords(starts, paces, *np.transpose([t[[0, -1]] for t in grid.ticks]))
    enters, leaves = (np.where(enters < leaves, end, 0) for end in (enters, leaves))
    table = np.stack([values, *np.gradient(values.astype(float))[::-1]], axis=3)
    sample = RegularGridInterpolator(grid.ticks[::-1], table, bounds_error=False, fill_value=None)
    light, passing = np.zeros((*SIZE[::-1], 3)), np.ones(SIZE[::-1])
    for n in range(int((leaves - enters).max() / step) + 1):
        at = enters + (n + 0.5) * step
        found = sample((starts + at[..., None] * paces)[..., ::-1])
        opacity = np.interp(found[..., 0], *np.transpose(transfer.opacities)) * (at < leaves)
        opacity = 1 - (1 - opacity) ** (step / transfer.unit_distance)
        places, *channels = np.transpose(transfer.colors)
        color = np.stack([np.interp(found[..., 0], places, c) for c in channels], axis=2)
        if lighting:
            gradient = found[..., 1:] @ inverse
            facing = np.abs((gradient * directions).sum(2)) / np.linalg.norm(gradient, axis=2)
            color *= (lighting.ambient + lighting.diffuse * facing)[..., None]
            color = np.minimum(color + lighting.specular * facing[..., None] ** 16, 1)
        light += (passing * opacity)[..., None] * color
        passing *= 1 - opacity
    return 255 * np.dstack([light, 1 - passing])


def views(grid):
    """From each octant in both projections, along each axis, and from within."""
    for n, octant in enumerate(itertools.product((1, -1), repeat=3)):
        for parallel in (False, True):
            yield Camera.looking_at(grid, np.roll((1, 0.7, 0.5), n) * octant, parallel=parallel)
    for direction in (*np.eye(3), (0, -1, -1), (-1, 1, 0)):
        yield Camera.looking_at(grid, direction, parallel=True)
    for place, direction in (((0.4, 0.55, 0.45), (1, 0.3, 0.1)), ((0.7, 0.3, 0.6), (0, 1, -0.4))):
        [position] = grid.at(np.array([place]))
        yield Camera(position, position + direction, view_angle=120)
        yield Camera(position, position - direction, parallel_scale=20)


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("inside", [False, True])
def test_a_uniform_box_absorbs_as_beer_and_lambert_say(parallel, inside):
    position = (4, 2, 3) if inside else (-30, -17, 22)
    camera = Camera(position, (5, 3, 2), parallel_scale=6 if parallel else None)
    grid, transfer = Grid.uniform((11, 4, 9), spacing=(1, 2, 0.5)), Transfer(WHITE, [(0, 0.2)], 1.5)
    found = picture(np.zeros(grid.shape), grid, camera, transfer, step=0.005, lighting=None)
    enters, leaves = chords(*rays(camera, SIZE), (0, 0, 0), (10, 6, 4))
    expected = 255 * (1 - 0.8 ** (np.maximum(leaves - enters, 0) / 1.5))
    assert expected.max() > 120
    assert np.abs(found - expected[..., None]).max() < 0.7


def test_absorption_that_grows_along_the_ray_has_its_closed_form():
    """With an absorption of v / 100 at the value v = x, a ray from 0 to 20 has a depth of 2."""
    grid, values = Grid.uniform((21, 3, 3)), np.linspace(0, 20, 200)
    transfer = Transfer(WHITE, np.column_stack([values, 1 - np.exp(-values / 100)]), 1)
    camera = Camera((-5, 1, 1), (0, 1, 1), parallel_scale=0.5)
    ramp = np.indices(grid.shape)[2].astype(np.uint8)
    found = picture(ramp, grid, camera, transfer, (4, 4), 0.25, lighting=None, background=(0, 0, 1))
    absorbed = round(255 * (1 - np.exp(-2)))
    assert (found == (absorbed, absorbed, 255, absorbed)).all()


@pytest.mark.parametrize(
    ("grid", "lighting"), [(TURNED, Lighting()), (TURNED, None), (UNEVEN, None)]
)
def test_skipping_and_ending_early_give_the_picture_of_all_samples(grid, lighting):
    transfer = Transfer(SHELLS.colors, SHELLS.opacities, 1.2)
    for camera in [*views(grid)][3::7]:
        expected = plainly_cast(WAVES, grid, camera, transfer, 0.4, lighting)
        assert expected[..., 3].max() > 250
        found = picture(WAVES, grid, camera, transfer, lighting=lighting)
        assert np.abs(found - expected).max() < 2.5


def test_ticks_that_are_even_shade_as_an_image_does():
    image = Grid.uniform((41, 38, 34), (7, 0, 0), (2, 1, 0.5))
    ticks = Grid.rectilinear(7 + 2 * np.arange(41), np.arange(38), np.arange(34) / 2)
    camera = Camera.looking_at(image, (1, 2, -1))
    assert (
        np.abs(picture(WAVES, image, camera, SHELLS) - picture(WAVES, ticks, camera, SHELLS)).max()
        <= 1
    )


@pytest.mark.parametrize("grid", [EVEN, UNEVEN], ids=["image", "rectilinear"])
def test_out_of_core_is_in_core_from_every_side_and_from_within(ranks, size, grid, tmp_path):
    holed = np.where((_x - 20) ** 2 + (_z - 9) ** 2 < 20, np.nan, WAVES)
    np.save(tmp_path / "f.npy", holed if grid is EVEN else np.asfortranarray(holed))

    def streamed(comm):
        found = []
        with Group(comm) as group, Feed.of(Volume(tmp_path / "f.npy")) as feed:
            for n, camera in enumerate(views(grid)):
                demand = RayCaster(group, feed, grid).plans([camera], SIZE, size)[0].demand
                memory = smallest_budget(feed.source, demand, size) + n % 3 * 2**15 // size
                caster = RayCaster(group, feed, grid, memory=memory, step=0.4)
                before = perf.snapshot()
                found.append(
                    (caster.render(camera, SHELLS, SIZE), (perf.snapshot() - before).counters)
                )
        return found

    shares = ranks.run(size, streamed)
    for camera, (image, _), *counted in zip(views(grid), shares[0], *shares, strict=True):
        expected = picture(holed, grid, camera, SHELLS)
        assert expected[..., 3].mean() > 20
        assert np.abs(image - expected).max() <= 1
        assert sum(counters.get("bytes read", 0) for _, counters in counted) == WAVES.nbytes


def test_a_kept_volume_is_read_once_for_an_orbit(ranks, size):
    def orbit(comm):
        with Group(comm) as group:
            caster = RayCaster(group, Feed.of_arrays({"f": WAVES}), EVEN, step=0.4)
            before = perf.snapshot()
            images = [caster.render(camera, SHELLS, SIZE) for camera in cameras]
            timers = (perf.snapshot() - before).timers
            return images, timers["render/voxels"].calls if "render/voxels" in timers else 0

    cameras = [Camera.looking_at(EVEN, (1, 0.2, -0.3)).turned(45 * n) for n in range(8)]
    (images, *_), made = zip(*ranks.run(size, orbit), strict=True)
    assert 0 < max(made) <= (1 if size == 1 else 3)
    for camera, image in zip(cameras, images, strict=True):
        assert np.abs(image - picture(WAVES, EVEN, camera, SHELLS)).max() <= 1


def test_the_view_sets_the_dependencies():
    caster = RayCaster(Group(), Feed.of_arrays({"f": WAVES}), EVEN)
    cameras = [
        Camera.looking_at(EVEN, direction, parallel=parallel)
        for direction, parallel in [((1, 0, -1), True), ((0, -1, 0), True), ((1, -2, 3), False)]
    ]
    found = [plan.demand.dependencies for plan in caster.plans(cameras, SIZE, 1)]
    assert found == [(-1, 0, 1), (0, -1, 0), (1, -1, 1)]


def test_any_type_and_any_scale_of_values_gives_the_same_picture():
    levels, camera = np.rint(30 * WAVES + 64).astype(np.int64), Camera.looking_at(EVEN, (1, 1, -1))

    def scaled(values, offset=0, factor=1, **more):
        rows = [np.array(rows, float) for rows in (SHELLS.colors, SHELLS.opacities)]
        for each in rows:
            each[:, 0] = (30 * each[:, 0] + 64) * factor + offset
        return picture(values, EVEN, camera, Transfer(*rows), **more)

    expected, vectors = scaled(levels), levels[..., None] * np.array([0.6, 0, -0.8])
    for found in (
        *(scaled(levels.astype(kind)) for kind in ("i1", "u2", "f2", "u8")),
        scaled(levels + 10**12, offset=10**12),
        scaled(levels * 1e-200, factor=1e-200),
        scaled((levels * 1e-35).astype(np.float32), factor=1e-35),
        scaled(vectors),
        scaled(vectors, factor=0.6, component=0),
    ):
        assert np.abs(found - expected).max() <= 1


def test_missing_values_are_transparent():
    values = np.choose(_x % 3, [np.nan, np.inf, -np.inf])
    assert not picture(
        values, EVEN, Camera.looking_at(EVEN, (1, 1, 1)), Transfer(WHITE, [(0, 1)])
    ).any()


@pytest.mark.parametrize("parallel", [False, True])
def test_a_fitted_camera_shows_all_of_the_volume_throughout_an_orbit(parallel):
    camera = Camera.looking_at(
        TURNED, (1, 0.5, -0.4), parallel=parallel, aspect=0.5, from_all_sides=True
    )
    for degrees in range(0, 360, 50):
        seen = picture(WAVES, TURNED, camera.turned(degrees), Transfer(WHITE, [(0, 1)]), (60, 120))[
            ..., 3
        ]
        assert seen[1:-1, 1:-1].sum() == seen.sum()
        assert seen.any(axis=0).mean() > 0.6


def test_an_orbit_from_straight_above_moves_the_camera():
    turned = Camera((0, 0, 5), (0, 0, 0)).turned(90)
    assert np.abs(turned.position) == pytest.approx((5, 0, 0))


def test_a_picture_may_take_most_of_a_large_budget():
    caster = RayCaster(Group(), Feed.of_arrays({"f": WAVES}), EVEN, memory=20 * 2**30)
    [plan] = caster.plans([Camera.looking_at(EVEN)], (25000, 25000), 1)
    assert 20 * 25000**2 < plan.memory <= 20 * 2**30


@pytest.mark.parametrize(
    "values",
    [
        WAVES,
        np.exp(-((_x - 20) ** 2 + (_y - 20) ** 2 + (_z - 15) ** 2) / 60),
        -1.0 * (np.hypot(_x - 20, _y - 20) < 8),
        np.full(WAVES.shape, 7.0),
        np.where(_x < 10, np.nan, np.exp(9 * WAVES)),
    ],
    ids=["waves", "blob", "mask", "constant", "skewed"],
)
def test_the_default_transfer_function_shows_something_and_not_a_solid_block(values):
    caster = RayCaster(Group(), Feed.of_arrays({"f": values}), EVEN)
    camera = Camera.looking_at(EVEN, (1, 0.7, -0.5))
    opacity = caster.render(camera, caster.transfer(), SIZE)[..., 3]
    box = picture(WAVES, EVEN, camera, Transfer(WHITE, [(0, 1)]))[..., 3] > 0
    assert (opacity[box] > 128).mean() > 0.03
    assert (opacity[box] < 250).mean() > 0.3


def test_a_survey_of_some_planes_is_the_same_for_any_budget_and_finds_a_lone_value(ranks):
    def surveyed(comm, memory):
        waves = np.broadcast_to(
            np.sin(np.arange(300 * 256) / 99).reshape(300, 256, 1), (300, 256, 256)
        )
        lone = np.zeros(waves.shape, np.uint8)
        lone[0, 5, 5] = 9
        with Group(comm) as group:
            grid = Grid.uniform((256, 256, 300))
            casters = [
                RayCaster(group, Feed.of_arrays({"f": v}), grid, memory=memory)
                for v in (waves, lone)
            ]
            return casters[0].sampled_share(), [vars(caster.transfer()) for caster in casters]

    share, transfers = surveyed(None, None)
    assert share == 0.5
    assert transfers[1]["colors"][[0, -1], 0].tolist() == [0, 9]
    np.testing.assert_equal(ranks.run(3, surveyed, 2**22)[1][1], transfers)


def test_a_preset_is_found_by_a_loose_name_or_in_paraviews_file(tmp_path):
    assert preset("cool-to-warm").colors[[0, -1], 1:] * 255 == pytest.approx(
        np.array([(59, 76, 192), (180, 4, 38)]), abs=0.1
    )
    assert preset("VIRIDIS").colors[0, 1:] == pytest.approx((0.267, 0.005, 0.329), abs=1e-3)
    exported = {"RGBPoints": [10, 1, 0, 0, 30, 0, 0, 1], "Points": [10, 0, 0.5, 0, 30, 0.5, 0.5, 0]}
    (tmp_path / "own.json").write_text(json.dumps([exported | {"ColorSpace": "RGB"}]))
    colors, opacities = preset(str(tmp_path / "own.json"))
    places = colors[:, 0]
    assert colors[:, 1:] == pytest.approx(np.column_stack([1 - places, 0 * places, places]))
    assert opacities[:, 1] == pytest.approx(places / 2)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Camera((0, 0, 0), (0, 0, 0)), "no direction"),
        (lambda: Camera((0, 0, np.nan), (1, 0, 0)), "3 finite numbers"),
        (lambda: Camera((0, 0, 0), (1, 0, 0), view_angle=180), "between 0 and 180"),
        (lambda: Transfer(WHITE, [(1, 0), (0, 1)]), "ascend"),
        (lambda: Transfer(WHITE, [(0, 2)]), "from 0 to 1"),
        (lambda: preset("cool to warn"), "Try 'Cool to Warm'"),
        (lambda: picture(WAVES[:1], Grid.uniform((41, 38, 1)), None, None), "it is flat"),
        (lambda: picture(WAVES, EVEN, None, None, component=1), "has 0 to 0"),
        (lambda: picture(WAVES, EVEN, None, None, step=0), "between samples is 0"),
        (
            lambda: RayCaster(Group(), Feed.of_arrays({"f": WAVES * np.nan}), EVEN).transfer(),
            "finite",
        ),
    ],
)
def test_nonsense_is_refused(make, words):
    with pytest.raises(InputError, match=words):
        make()
