"""Velocities are converted against their axes and the time, and dates are dates."""

import datetime

import numpy as np
import pytest
from vtkmodules.vtkCommonCore import vtkDataArray
from vtkmodules.vtkCommonTransforms import vtkTransform
from vtkmodules.vtkFiltersCore import (
    vtkArrayCalculator,
    vtkCellDataToPointData,
    vtkPassThrough,
    vtkPointDataToCellData,
)
from vtkmodules.vtkFiltersGeneral import vtkMergeVectorComponents, vtkTransformFilter
from vtkmodules.vtkFiltersHybrid import vtkTemporalInterpolator
from vtkmodules.vtkImagingCore import vtkExtractVOI
from vtkmodules.vtkIONetCDF import vtkNetCDFCFReader

from parablocks.comm import Group
from parablocks.filters import BlockThreshold
from parablocks.filters.parallel import BlockFTLE, BlockPathlines, BlockStreamlines
from parablocks.io.vtk.files import read_dataset
from parablocks.io.vtk.piece_writing import write_whole
from support import earth
from support.datasets import arrays_of, composite
from support.earth import DAY, DAYS, RADIUS, SPEED, ends_of, finished, seeds_at
from support.lines import lines_of, paths_of
from support.running import configured
from support.volumes import read, reader_of

KILOMETRES, METRES = {"units": "km"}, {"units": "m"}
DEPTH = {"units": "m", "positive": "down"}
SEED = (10, 20, 500)
NORTHWARD = np.degrees(DAY / RADIUS)  # in a day, at 1 m/s


def box(
    folder, u=(0, SPEED), w=(0, SPEED), along=KILOMETRES, z=METRES, time=((0, 2), DAYS), **more
):
    axes = {
        "time": time,
        "z": ([0, 400, 1000], z),
        "y": ([0, 50, 100], along),
        "x": ([0, 50, 100], along),
    }
    return earth.write(folder / "box.nc", axes, {"u": u, "v": (0, u[1]), "w": w} | more)


def drifted(source, seed=SEED, **properties):
    return finished(BlockPathlines, source, SeedSource=seeds_at(seed), **properties)


def move(source, seed=SEED, **properties):
    return ends_of(drifted(source, seed, **properties))[0] - seed


@pytest.mark.parametrize(
    ("units", "metres_a_second"),
    [
        *(
            (spelling, 1)
            for spelling in ("m/s", "m s-1", "M/S", "m s**-1", "meter second-1", "ms-1")
        ),
        *((spelling, 0.01) for spelling in ("cm/s", "centimeter/s", "CM/SEC")),
        ("km/h", 1 / 3.6),
        ("knots", 1852 / 3600),
        ("m/day", 1 / DAY),
    ],
)
def test_a_speed_is_converted_to_kilometres_a_day(tmp_path, units, metres_a_second):
    file = box(tmp_path, u=(0.25, {"units": units}))
    assert move(file) == pytest.approx([0.25 * metres_a_second * 2 * DAY / 1000, 0, 0])


@pytest.mark.parametrize(
    ("z", "w", "change"),
    [
        (METRES, SPEED, 172.8),
        (DEPTH, SPEED | {"standard_name": "upward_sea_water_velocity"}, -172.8),
        (DEPTH, SPEED | {"standard_name": "downward_sea_water_velocity"}, 172.8),
        (DEPTH, SPEED | {"positive": "up"}, -172.8),
        (METRES | {"standard_name": "depth"}, SPEED | {"long_name": "Upward velocity"}, -172.8),
        (METRES | {"positive": "up"}, {"units": "cm/s", "positive": "down"}, -1.728),
        ({"units": "hPa"}, {"units": "Pa/s"}, 1.728),
        ({"units": "millibars", "positive": "up"}, {"units": "Pa s**-1"}, 1.728),
    ],
)
def test_the_vertical_velocity_follows_its_own_axis_and_its_sign(tmp_path, z, w, change):
    assert move(box(tmp_path, w=(0.001, w), z=z)) == pytest.approx([0, 0, change])


def test_a_vertical_velocity_of_unknown_sign_on_depths_is_warned_of_with_a_remedy(tmp_path):
    file, remedy = box(tmp_path, w=(0.001, SPEED), z=DEPTH), "m s-1, m s-1, m s-1 upward"
    assert f"set VelocityUnits to '{remedy}'" in drifted(file).GetLastWarning()
    assert move(file, VelocityUnits=remedy)[2] == pytest.approx(-172.8)


@pytest.mark.parametrize(
    ("stated", "named"),
    [
        ({"w": (0.1, SPEED), "z": {"units": "hPa"}}, ("'m s-1'", "'hPa'")),
        ({"u": (1, {"units": "kg m-2 s-1"})}, ("'kg m-2 s-1'", "'km'")),
        ({"w": (lambda t, *_: t, SPEED), "z": {"units": "hPa"}}, ("'m s-1'", "'hPa'")),
    ],
)
def test_units_that_cannot_be_reconciled_are_both_named(tmp_path, stated, named):
    error = drifted(box(tmp_path, **stated)).GetLastError()
    assert all(word in error for word in (*named, "VelocityUnits"))


def test_the_users_units_override_the_files(tmp_path):
    file = box(tmp_path, u=(10, SPEED))
    assert move(file, VelocityUnits="cm/s")[0] == pytest.approx(17.28)
    assert move(file, VelocityUnits="none")[0] == pytest.approx(20)
    assert move(file, TimeUnits="minutes")[0] == pytest.approx(1.2)
    assert "no unit such as" in drifted(file, VelocityUnits="parsnips").GetLastError()
    assert "no unit of time" in drifted(file, TimeUnits="m").GetLastError()


def test_an_array_without_units_is_traced_as_it_is(tmp_path):
    assert move(box(tmp_path, u=(10, {}), w=(5, {}))) == pytest.approx([20, 0, 10])


def sea(folder, units=SPEED, lon=earth.EAST, lat=earth.NORTH):
    axes = {"time": ((0, 1), DAYS), "lat": (np.arange(40.0), lat), "lon": (np.arange(20.0), lon)}
    return earth.write(folder / "sea.nc", axes, {"uo": (0, units), "vo": (1, units)})


def test_degrees_without_units_of_velocity_are_warned_of(tmp_path):
    paths = drifted(sea(tmp_path, {}), (5, 5, 0))
    assert "VelocityUnits" in paths.GetLastWarning()
    assert paths_of(paths.GetOutput())[0, 0]["points"][-1] == pytest.approx([5, 6, 0])
    assert move(sea(tmp_path, {}), (5, 5, 0), VelocityUnits="none")[1] == pytest.approx(1)


@pytest.mark.parametrize("units", [{}, {"units": "degrees"}, {"units": "Degrees"}])
def test_axes_that_are_called_lon_and_lat_are_geographic(tmp_path, units):
    assert move(sea(tmp_path, lon=units, lat=units), (5, 5, 0))[1] == pytest.approx(NORTHWARD)


def test_degrees_may_be_spelt_with_a_hyphen(tmp_path):
    file = sea(tmp_path, lon={"units": "degrees-east"}, lat={"units": "degrees-north"})
    assert move(file, (5, 5, 0))[1] == pytest.approx(NORTHWARD)


def layered(folder, depths, time="time"):
    axes = {time: ((0, 1), DAYS), "depth": (depths, DEPTH)}
    axes |= {"lat": (np.arange(9.0), earth.NORTH), "lon": (np.arange(9.0), earth.EAST)}
    return earth.write(folder / "sea.nc", axes, {"uo": (0, SPEED), "vo": (1, SPEED)})


def test_seeds_at_the_surface_lie_on_the_only_level(tmp_path):
    assert move(layered(tmp_path, [0.494]), (5, 5, 0)) == pytest.approx([0, NORTHWARD, 0.494])


def test_one_layer_of_exponents_lies_at_the_surface(tmp_path):
    ftle = finished(BlockFTLE, layered(tmp_path, [0.5, 10, 900]), SamplingDimensions=(5, 5, 1))
    assert ftle.GetOutput().GetBounds()[4:] == (0.5, 0.5)


def calculated(source, formula, name):
    calculator = configured(vtkArrayCalculator, source, Function=formula, ResultArrayName=name)
    for scalar in ("uo", "vo"):
        calculator.AddScalarArrayName(scalar)
    return calculator


@pytest.mark.both_builds
@pytest.mark.parametrize("name", ["converted", "uo_vo"])
def test_the_users_own_conversion_is_not_applied_twice(tmp_path, name):
    own = calculated(reader_of(sea(tmp_path)), "(uo*iHat + vo*jHat) * 0.75", name)
    paths = drifted(own, (5, 5, 0), Vectors=name)
    assert paths_of(paths.GetOutput())[0, 0]["points"][-1] == pytest.approx([5, 5.75, 0])


@pytest.mark.both_builds
@pytest.mark.parametrize(
    ("kind", "properties"),
    [
        (vtkPassThrough, {}),
        (vtkExtractVOI, {"VOI": (2, 15, 2, 30, 0, 0)}),
        (BlockThreshold, {"Scalars": "vo", "OutputMode": "Mask"}),
        (vtkMergeVectorComponents, {"XArrayName": "uo", "YArrayName": "vo", "ZArrayName": "uo"}),
    ],
)
def test_units_pass_through_filters(tmp_path, kind, properties):
    between = configured(kind, reader_of(sea(tmp_path)), **properties)
    vectors = "combinationVector" if kind is vtkMergeVectorComponents else "uo_vo"
    assert move(between, (5, 5, 0), Vectors=vectors)[1] == pytest.approx(NORTHWARD)


@pytest.mark.both_builds
@pytest.mark.parametrize(
    "kinds", [(vtkPointDataToCellData, vtkCellDataToPointData), (vtkTemporalInterpolator,)]
)
def test_units_hold_after_filters_that_make_the_array_anew(tmp_path, kinds):
    source = reader_of(box(tmp_path, u=(10, {"units": "cm/s"})))
    for kind in kinds:
        steps = {"DiscreteTimeStepInterval": 0.5} if kind is vtkTemporalInterpolator else {}
        source = configured(kind, source, **steps)
    assert move(source, Vectors="velocity")[0] == pytest.approx(17.28)


def test_units_that_a_transform_has_dropped_are_warned_of(tmp_path):
    source = reader_of(box(tmp_path, u=(10, {"units": "cm/s"})))
    moved = configured(vtkTransformFilter, source, Transform=vtkTransform())
    assert "was in 'cm/s" in drifted(moved, Vectors="velocity").GetLastWarning()


def test_the_units_of_the_axes_do_not_outlive_a_transform(tmp_path):
    scaling = vtkTransform()
    scaling.Scale(1000, 1000, 1)
    in_metres = configured(
        vtkTransformFilter, reader_of(box(tmp_path, u=(1e-4, SPEED))), Transform=scaling
    )
    paths = drifted(in_metres, SEED, Vectors="velocity", VelocityUnits="m/s")
    assert paths_of(paths.GetOutput())[0, 0]["points"][-1, 0] == pytest.approx(10 + 0.2 * DAY)


def vtks_reader(file, **properties):
    reader = vtkNetCDFCFReader()
    reader.SetFileName(str(file))
    reader.SetSphericalCoordinates(properties.get("spherical", 0))
    reader.UpdateMetaData()
    return reader


@pytest.mark.both_builds
def test_the_units_of_vtks_own_netcdf_reader_count(tmp_path):
    paths = drifted(vtks_reader(sea(tmp_path)), (5, 5, 0), Duration="12 hours")
    assert ends_of(paths)[0, 1] == pytest.approx(5 + NORTHWARD / 2)
    rising = box(tmp_path, w=(0.001, SPEED | {"standard_name": "upward_air_velocity"}), z=DEPTH)
    assert move(vtks_reader(rising), (10, 20, -500))[2] == pytest.approx(172.8)  # it negates depths
    sinking = box(tmp_path, w=(0.001, {"units": "Pa/s"}), z={"units": "hPa", "positive": "down"})
    assert move(vtks_reader(sinking), (10, 20, -500))[2] == pytest.approx(-1.728)


@pytest.mark.both_builds
def test_vtks_own_reader_has_dates_whatever_the_time_is_called(tmp_path):
    reader = vtks_reader(layered(tmp_path, [0, 10], "time_counter"))
    assert move(reader, (5, 5, -5), StartDate="2020-01-01T12:00")[1] == pytest.approx(NORTHWARD / 2)


@pytest.mark.both_builds
def test_a_grid_that_vtks_reader_has_made_a_ball_is_refused(tmp_path):
    error = drifted(vtks_reader(sea(tmp_path), spherical=1)).GetLastError()
    assert "Spherical Coordinates" in error


@pytest.mark.both_builds
@pytest.mark.parametrize("ending", [".pblk", ".vtr", ".pvtr", ".vtm"])
def test_units_are_saved_with_the_data(tmp_path, ending):

    rising = SPEED | {"standard_name": "upward_sea_water_velocity"}
    step = read(box(tmp_path, u=(10, {"units": "cm/s"}), w=(0.001, rising), z=DEPTH))
    with Group() as group:
        write_whole(
            group, tmp_path / f"saved{ending}", composite([step]) if ending == ".vtm" else step
        )
    saved = read_dataset(tmp_path / f"saved{ending}")
    rules = {"IntegrationDirection": "FORWARD", "MaximumTime": "1 day"}
    tracer = finished(BlockStreamlines, saved, SeedSource=seeds_at(SEED), **rules)
    assert lines_of(tracer.GetOutput())[0, 1]["points"][-1] - SEED == pytest.approx(
        [8.64, 0, -86.4]
    )
    velocities = tracer.GetOutput().GetPointData().GetVectors()
    assert velocities.GetInformation().Get(vtkDataArray.UNITS_LABEL()) == "cm/s, cm/s, m s-1 upward"


def test_a_field_that_is_no_velocity_has_streamlines(tmp_path):
    tesla = {"units": "T"}
    step = read(box(tmp_path, u=(1, tesla), w=(0.01, tesla)))
    rules = {"IntegrationDirection": "FORWARD", "SeedSource": seeds_at(SEED)}
    x, _, z = (
        lines_of(finished(BlockStreamlines, step, **rules).GetOutput())[0, 1]["points"][-1] - SEED
    )
    assert x > 25 and z == pytest.approx(0.01 * x * 1000)


def test_the_exponent_measures_kilometres_and_metres_alike(tmp_path):
    """The flow shears by 0.5 in two days, along x in kilometres and z in metres."""
    file = box(tmp_path, u=(lambda t, z, y, x: 0.5 * z / (2 * DAY), SPEED))
    image = finished(BlockFTLE, file, SamplingBounds=(10, 20, 10, 20, 100, 300)).GetOutput()
    assert arrays_of(image.GetPointData())["FTLE"] == pytest.approx(np.arcsinh(0.25) / 2)


def span_of(file, **properties):
    paths = drifted(file, **properties)
    assert not paths.GetLastError()
    [line] = paths_of(paths.GetOutput()).values()
    return tuple(line["IntegrationTime"][[0, -1]])


def months(folder, calendar="standard"):
    hours = {"units": "hours since 2020-01-01 00:00", "calendar": calendar}
    return box(folder, u=(lambda t, *_: t * 1e-6, SPEED), time=(np.arange(0, 100, 10) * 24, hours))


@pytest.mark.parametrize(
    ("properties", "days"),
    [
        ({"Duration": "10 days"}, (0, 10)),
        ({"Duration": "1 d 12 h"}, (0, 1.5)),
        ({"Duration": 48}, (0, 2)),
        ({"Duration": datetime.timedelta(weeks=1)}, (0, 7)),
        ({"Duration": np.timedelta64(2 * 86400 * 10**9, "ns")}, (0, 2)),
        ({"Duration": "-10 days"}, (90, 80)),
        ({"StartTime": "2020-03-01", "Duration": "10 days"}, (60, 70)),
        ({"StartDate": "2020-01-31T12:00Z", "EndDate": "2020-01-11"}, (30.5, 10)),
        ({"StartTime": datetime.date(2020, 2, 1), "EndTime": 24 * 40}, (31, 40)),
        ({"StartTime": np.datetime64("2020-02-01", "ns"), "Duration": "-1day"}, (31, 30)),
        ({"EndTime": "2020-01-21", "Duration": "5 days"}, (15, 20)),
    ],
)
def test_times_are_given_as_dates_and_durations(tmp_path, properties, days):
    assert span_of(months(tmp_path), **properties) == pytest.approx(np.multiply(days, 24))


def test_a_run_from_a_date_is_the_run_from_its_number(tmp_path):
    by_date = move(months(tmp_path), StartTime="2020-03-01", TimeStep="6 hours")
    assert np.array_equal(by_date, move(months(tmp_path), StartTime=60 * 24, TimeStep=6))


@pytest.mark.parametrize(
    ("calendar", "date", "day"),
    [("noleap", "2020-03-01", 59), ("360_day", "2020-03-01", 60), ("360_day", "2020-02-30", 59)],
)
def test_dates_are_in_the_files_calendar(tmp_path, calendar, date, day):
    assert span_of(months(tmp_path, calendar), StartTime=date)[0] == day * 24


@pytest.mark.parametrize(
    ("properties", "words"),
    [
        ({"StartTime": "2020-02-29"}, "no 2020-02-29 in the calendar 'noleap'"),
        ({"StartTime": "2021-01-01"}, "(2020-01-01T00:00:00) to 2160 (2020-04-01T00:00:00)"),
        ({"StartTime": "Tuesday"}, "a date such as"),
        ({"Duration": "10 metres"}, "is no duration"),
        ({"StartTime": 0, "EndTime": 9, "Duration": "1 day"}, "Leave out one"),
    ],
)
def test_a_time_that_cannot_be_is_refused(tmp_path, properties, words):
    assert words in drifted(months(tmp_path, "noleap"), **properties).GetLastError()
