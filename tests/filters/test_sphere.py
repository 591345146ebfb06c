"""Particles, exponents and features on longitudes and latitudes."""

import lzma

import netCDF4
import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

from parablocks.filters.parallel import (
    BlockFeatures,
    BlockFTLE,
    BlockLagrangian,
    BlockPathlines,
    BlockStreamlines,
)
from parablocks.io.vtk.native_reader import NativeReader
from support import earth
from support.datasets import arrays_of, points_of
from support.earth import DAY, RADIUS, ends_of, finished, kilometres_between, seeds_at
from support.flows import Unsteady, carrying, solid
from support.lines import assert_identical, lines_of, merged, paths_of
from support.outputs import all_of, exponents_of
from support.simulations import feed, live, map_bytes
from support.volumes import read, reader_of

GLOBES = {
    "from 0": (np.arange(0, 360, 2), np.arange(-90, 91, 2)),
    "repeated column": (np.arange(-180, 181, 2), np.arange(90, -91, -2)),
    "centres": (np.arange(21, 380, 2), np.arange(-89, 90, 2)),
    "two repeated": (np.arange(-1, 362, 2), np.arange(-89, 90, 2)),
    "odd": (np.float32(np.arange(175) * 360 / 175), np.arange(-89, 90, 2)),
    "gaussian": (
        np.arange(0, 360, 2),
        np.degrees(np.arcsin(np.polynomial.legendre.leggauss(96)[0])),
    ),
}
SEEDS = [(90, 0), (-90, 40), (270, 40), (89, -70), (359.5, 10), (-179.9, -30), (10, 90), (77, 89.9)]
OVER_THE_POLES, TURNED = earth.spinning((1, 0, 0))


def globe(folder, name="centres", flow=OVER_THE_POLES, **more):
    return earth.on_sphere(folder / "globe.nc", flow, *GLOBES[name], **more)


@pytest.mark.parametrize("name", GLOBES)
def test_a_rigid_rotation_takes_particles_over_the_poles_and_the_seam(tmp_path, name):
    paths = finished(BlockPathlines, globe(tmp_path, name), SeedSource=seeds_at(SEEDS))
    # They travel up to 67,000 km, on a grid of 220 km.
    assert kilometres_between(ends_of(paths), TURNED(SEEDS, 20)).max() < 30


def test_a_streamline_on_the_globe_is_a_circle_round_the_axis(tmp_path):
    step = read(globe(tmp_path))
    tracer = finished(BlockStreamlines, step, SeedSource=seeds_at(SEEDS), MaximumTime="12 days")
    lines = lines_of(tracer.GetOutput())
    assert len(lines) == 2 * len(SEEDS)
    for (seed, _), line in lines.items():
        along_axis = earth.unit_vectors(line["points"])[:, 0]
        assert np.ptp(along_axis) < 2e-3
        assert kilometres_between(line["points"][-1], earth.unit_vectors(SEEDS[seed])) < 250


def gyre(day, lat, lon):
    return 0.3 - 0.02 * (lat + 35) + 0.01 * day, 0.02 * (lon - 320) - 0.005 * day


def region(folder, flow=gyre, **more):
    degrees = np.arange(300, 340.1, 0.5), np.arange(-50, -19.9, 0.5)
    return earth.on_sphere(folder / "region.nc", flow, *degrees, (0, 4, 10), **more)


@pytest.mark.parametrize("turn", [0, -360])
def test_a_drift_is_scipys_however_the_seeds_count_longitude(tmp_path, turn):
    seeds = np.array([(310, -30), (325, -44)])
    paths = finished(
        BlockPathlines, region(tmp_path), SeedSource=seeds_at(seeds + np.array([turn, 0]))
    )
    expected = [earth.by_scipy(gyre, seed, 0, 10) for seed in seeds]
    assert ends_of(paths)[:, :2] == pytest.approx(np.array(expected), abs=1e-6)


def test_the_files_own_radius_counts(tmp_path):
    file = region(tmp_path, lambda day, lat, lon: (0 * lat, 1 + 0 * lat))
    with netCDF4.Dataset(file, "a") as opened:
        opened.createVariable("crs", "S1").earth_radius = 3_389_500.0
        opened["uo"].grid_mapping = opened["vo"].grid_mapping = "crs"
    [end] = ends_of(finished(BlockPathlines, file, SeedSource=seeds_at((310, -45))))
    assert end[1] == pytest.approx(-45 + np.degrees(10 * DAY / 3_389_500))


def test_a_particle_stops_at_the_coast(tmp_path):
    file = region(tmp_path, lambda day, lat, lon: (np.where(lon == 312, np.nan, 5), 0 * lat))
    [line] = paths_of(
        finished(BlockPathlines, file, SeedSource=seeds_at((310, -30))).GetOutput()
    ).values()
    assert line["reason"] == 8 and 311 < line["points"][-1, 0] <= 311.5


def test_a_mesh_in_degrees_is_on_the_sphere_too():

    mesh = solid("pyramids", 4, warp=lambda points: points * 10 + (0, 40, 0))
    steps = Unsteady([0, 5], lambda time: carrying(mesh, lambda x, y, z, t: (1 + 0 * x, 0, 0)))
    stated = {"Coordinates": "Geographic", "VelocityUnits": "m/s", "TimeUnits": "days"}
    [end] = ends_of(finished(BlockPathlines, steps, SeedSource=seeds_at((-10, 45)), **stated))
    assert end[0] == pytest.approx(-10 + np.degrees(5 * DAY / RADIUS / np.cos(np.pi / 4)))


def test_the_coads_winds_take_particles_where_scipy_does(data, tmp_path):
    file = tmp_path / "coads.cdf"
    file.write_bytes(lzma.decompress((data / "meshes/coads_climatology.cdf.xz").read_bytes()))
    with netCDF4.Dataset(file) as opened:
        axes = [np.array(opened[name][:]) for name in ("TIME", "COADSY", "COADSX")]
        winds = np.stack([opened[name][:].filled(np.nan) for name in ("UWND", "VWND")], -1)
    between = RegularGridInterpolator((axes[0] / 24, *axes[1:]), winds.astype(float))
    seeds, start = [(-30, 20), (200, 15), (80, -20), (-140, -10), (170, 35)], axes[0][0] / 24
    paths = finished(BlockPathlines, file, SeedSource=seeds_at(seeds), Duration="3 days")
    expected = [
        earth.by_scipy(lambda *at: between(at), (lon % 360, lat), start, start + 3, rtol=1e-7)
        for lon, lat in seeds
    ]
    assert kilometres_between(ends_of(paths), earth.unit_vectors(expected)).max() < 1


@pytest.mark.parametrize("name", ["centres", "repeated column", "two repeated"])
def test_a_rigid_rotation_stretches_nothing(tmp_path, name):
    image = finished(BlockFTLE, globe(tmp_path, name), Duration="2 days").GetOutput()
    exponents = arrays_of(image.GetPointData())["FTLE"]
    is_at_a_pole = np.abs(points_of(image)[:, 1]) == 90
    assert np.abs(exponents[~is_at_a_pole]).max() < 0.02


def test_the_exponent_of_a_shear_is_that_in_metres(tmp_path):
    """Each circle of latitude turns rigidly, by 2 degrees more for each degree north in all."""

    def shear(day, lat, lon):
        return np.radians(0.1 * lat) * RADIUS * np.cos(np.radians(lat)) / DAY, 0 * lat

    image = finished(BlockFTLE, globe(tmp_path, flow=shear)).GetOutput()
    latitudes = points_of(image)[:, 1]
    strain = 2 * np.cos(np.radians(latitudes))
    expected = np.log(strain / 2 + np.sqrt(1 + strain**2 / 4)) / 20
    found = arrays_of(image.GetPointData())["FTLE"]
    assert found[np.abs(latitudes) < 85] == pytest.approx(
        expected[np.abs(latitudes) < 85], abs=2e-4
    )


def test_sampling_bounds_may_count_longitude_from_minus_180(tmp_path):
    images = [
        finished(BlockFTLE, region(tmp_path), SamplingBounds=(west, west + 5, -40, -35, 0, 0))
        for west in (315, -45)
    ]
    east, west = (arrays_of(image.GetOutput().GetPointData())["FTLE"] for image in images)
    assert np.isfinite(east).all() and np.array_equal(east, west)


@pytest.mark.parametrize("name", ["centres", "repeated column", "two repeated", "gaussian"])
def test_a_cap_on_the_seam_is_one_feature_with_its_true_area_and_centre(tmp_path, name):
    centre, (longitudes, latitudes) = (GLOBES[name][0][0] + 5, 50), GLOBES[name]

    def closeness(lat, lon):
        return earth.unit_vectors(np.stack([lon, lat], -1)) @ earth.unit_vectors(centre)

    axes = {"lat": (latitudes, earth.NORTH), "lon": (longitudes, earth.EAST)}
    file = earth.write(tmp_path / "cap.nc", axes, {"closeness": (closeness, {})})
    cap, everything = (finished(BlockFeatures, file, LowerThreshold=low) for low in (0.85, -2))
    table = arrays_of(cap.GetOutput(1).GetRowData())
    assert table["Volume"] == pytest.approx([2 * np.pi * RADIUS**2 * 0.15], rel=0.01)
    assert table["Centroid"][0, :2] == pytest.approx(centre, abs=0.2)
    arrays = arrays_of(cap.GetOutput().GetPointData())
    assert np.array_equal(arrays["FeatureId"], np.where(arrays["closeness"] >= 0.85, 0, -1))
    [area] = arrays_of(everything.GetOutput(1).GetRowData())["Volume"]
    assert area == pytest.approx(4 * np.pi * RADIUS**2, rel=1e-4)


def test_a_feature_in_the_ocean_has_its_volume_in_cubic_metres(tmp_path):
    axes = {
        "depth": ([0.05, 0.15], {"units": "km", "positive": "down"}),
        "lat": (np.arange(0.5, 30), earth.NORTH),
        "lon": (np.arange(0.5, 90), earth.EAST),
    }
    file = earth.write(tmp_path / "box.nc", axes, {"heat": (1, {})})
    [volume] = arrays_of(finished(BlockFeatures, file).GetOutput(1).GetRowData())["Volume"]
    assert volume == pytest.approx(RADIUS**2 * np.pi / 2 * np.sin(np.pi / 6) * 200)


def on_some_ranks(comm, file, blocks):
    common = {"BlocksPerRank": blocks}
    seeds = seeds_at(SEEDS if not comm or not comm.rank else np.zeros((0, 2)))
    paths = finished(BlockPathlines, file, comm, SeedSource=seeds, Duration=6, **common)
    with_ghosts = read(file, comm, ghosts=1)
    lines = finished(BlockStreamlines, with_ghosts, comm, MaximumSteps=200, **common)
    ftle = finished(BlockFTLE, file, comm, SamplingDimensions=(24, 13, 1), Duration=2, **common)
    blobs = finished(BlockFeatures, with_ghosts, comm, Scalars="uo", LowerThreshold=9, **common)
    table = {
        (name, column.tobytes())
        for name, column in arrays_of(blobs.GetOutput(1).GetRowData()).items()
        if len(column)
    }
    rest = exponents_of(ftle.GetOutput()) | {"table": table}
    return paths_of(paths.GetOutput()), lines_of(lines.GetOutput()), rest


@pytest.mark.parametrize("name", ["centres", "repeated column"])
def test_any_ranks_blocks_and_ghosts_give_the_same_bits(ranks, size, tmp_path, name):
    file = globe(tmp_path, name)
    paths, lines, rest = on_some_ranks(None, file, 1)
    assert len(paths) == len(SEEDS) and len(lines) == 200 and len(rest["table"]) == 8
    shares = list(zip(*ranks.run(size, on_some_ranks, file, 3), strict=True))
    assert_identical(merged(shares[0]), paths)
    assert_identical(merged(shares[1]), lines)
    assert all_of(shares[2]) == rest


def test_a_simulation_on_the_globe_gives_the_paths_of_its_files(tmp_path):
    file = globe(tmp_path, days=(0, 1, 2))
    paths = live(BlockPathlines, array="uo_vo", SeedSource=seeds_at(SEEDS), Duration="2 days")
    assert not feed(paths, (0, 1, 2), lambda day: read(file, time=day))
    expected = finished(BlockPathlines, file, SeedSource=seeds_at(SEEDS))
    assert_identical(paths_of(paths.GetOutput()), paths_of(expected.GetOutput()))


def recorded(comm, file, folder, method):
    maps = finished(BlockLagrangian, file, comm, Directory=folder, Interval=2, Method=method)
    assert not maps.GetLastError() + maps.GetLastWarning()


@pytest.mark.parametrize("method", ["Exchange", "Communication Free"])
def test_flow_maps_keep_the_sphere_and_the_dates(tmp_path, method):
    recorded(None, globe(tmp_path, days=np.arange(9) / 2), tmp_path / "maps", method)
    maps = reader_of(tmp_path / "maps" / "*.vti", kind=NativeReader)
    span = {"StartDate": "2020-01-02", "Duration": "72 hours"}
    paths = finished(BlockPathlines, maps, SeedSource=seeds_at(SEEDS), **span)
    assert kilometres_between(ends_of(paths), TURNED(SEEDS, 3)).max() < 25


def test_flow_maps_of_the_globe_are_the_same_from_any_ranks(ranks, size, tmp_path):
    file = globe(tmp_path, days=(0, 0.5, 1))
    recorded(None, file, tmp_path / "one", "Exchange")
    ranks.run(size, recorded, file, tmp_path / "more", "Exchange")
    assert map_bytes(tmp_path / "more") == map_bytes(tmp_path / "one") != {}
