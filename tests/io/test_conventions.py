"""Layouts and names as other programs make them."""

import h5py
import netCDF4
import numpy as np
import pytest

from parablocks.io import Volume, series
from support.volumes import assert_reads, point_arrays, ramp, read, reader_of, refusal

UNITS = {"lon": "degrees_east", "lat": "degrees_north"}


def netcdf(path, sizes, **attributes):
    """The variable "f" on axes that all have coordinates."""
    with netCDF4.Dataset(path, "w") as file:
        for name, size in sizes.items():
            axis = file.createVariable(name, "f8", file.createDimension(name, size).name)
            axis[:], axis.units = np.arange(size), UNITS.get(name, "1")
        file.createVariable("f", "f4", tuple(sizes))[:] = ramp(tuple(sizes.values()))
        file["f"].setncatts(attributes)
    return path


@pytest.mark.parametrize(
    "names",
    [
        ["Re100.1", "Re100.2", "Re100.10", "Re100.11"],
        ["run1.2", "run1.11"],
        ["run1.2", "run1.10", "run2.1"],
        ["a0.2", "a0.10"],
        ["t0.05", "t0.25", "t0.5"],
        ["t0.5", "t1.0", "t1.25", "t1.5", "t10.0"],
        ["t1.05", "t1.1"],
    ],
)
def test_counters_and_decimals_both_sort_by_their_meaning(tmp_path, names):
    for name in names:
        (tmp_path / f"{name}.npy").touch()
    assert [path.stem for path in series.expand(tmp_path / "*.npy")] == names


def test_a_reader_keeps_nothing_of_its_run_before(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["a"] = file["b"] = ramp((3, 4, 5))
    reader = reader_of(tmp_path / "a.h5")
    reader.Update()
    reader.SetPointArrayStatus("a", 0)
    reader.Update()
    assert list(point_arrays(reader.GetOutput())) == ["b"]


@pytest.mark.parametrize(
    ("sizes", "order"),
    [
        ({"layer": 2, "lon": 4, "lat": 3}, (0, 2, 1)),
        ({"lat": 3, "lon": 4, "layer": 12}, (2, 0, 1)),
        ({"lon": 4, "lat": 5, "sigma": 3}, (2, 1, 0)),
    ],
)
def test_longitude_and_latitude_are_x_and_y_beside_any_other_axis(tmp_path, sizes, order):
    assert_reads(netcdf(tmp_path / "a.nc", sizes), ramp(tuple(sizes.values())).transpose(order))


def test_an_upright_slice_stays_upright(tmp_path):
    assert_reads(netcdf(tmp_path / "a.nc", {"z": 3, "x": 4}), ramp((3, 1, 4)))


def test_times_are_found_as_scalars_and_under_other_names(tmp_path):
    for number, time in enumerate((6, 48)):
        with netCDF4.Dataset(netcdf(tmp_path / f"a{number}.nc", {"y": 2, "x": 3}), "a") as file:
            file.createVariable("time", "f8")[...] = time
        with h5py.File(tmp_path / f"a{number}.h5", "w") as file:
            file["t"], file["fields/f"] = time, ramp((2, 3, 4))
    assert Volume(tmp_path / "a*.nc").times == Volume(tmp_path / "a*.h5").times == (6, 48)
    assert Volume(netcdf(tmp_path / "b.nc", {"ocean_time": 2, "lat": 3, "lon": 4})).times == (0, 1)
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file["t"], file["f"] = [0.5, 2], ramp((2, 3, 4, 5))
    assert Volume(tmp_path / "b.h5").times == (0.5, 2)


def test_coordinates_are_found_in_fortran_order_and_as_auxiliaries(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({axis: 2 * np.arange(n) for n, axis in enumerate("txyz", 2)})
        file["f"] = ramp((2, 3, 4, 5))
    assert assert_reads(tmp_path / "a.h5", ramp((2, 3, 4, 5))[0].T).GetBounds()[1::2] == (4, 6, 8)
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        for name, axis, ticks in (("lat", "j", [5, 6, 9]), ("lon", "i", [1, 2])):
            file.createVariable(name, "f8", file.createDimension(axis, len(ticks)).name)[:] = ticks
        file.createVariable("f", "f4", ("j", "i")).coordinates = "lat lon"
    assert read(tmp_path / "a.nc").GetBounds() == (1, 2, 5, 9, 0, 0)


def test_a_valid_range_of_floats_is_about_the_unpacked_values(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["f"] = np.int16([-800, -700, -300, -299])
        file["f"].attrs.update(scale_factor=0.5, add_offset=500.0, valid_range=[150.0, 350.0])
    assert_reads(tmp_path / "a.h5", np.array([[[np.nan, 150, 350, np.nan]]]))


def test_a_missing_file_behind_an_hdf5_file_is_named(tmp_path):
    layout = h5py.VirtualLayout((2, 5, 6, 7), "f4")
    for step in (0, 1):
        layout[step] = h5py.VirtualSource(f"part{step}.h5", "f", (5, 6, 7))
    with h5py.File(tmp_path / "part0.h5", "w") as part, h5py.File(tmp_path / "a.h5", "w") as file:
        part["f"], file["g"] = ramp((5, 6, 7)), h5py.ExternalLink("gone.h5", "g")
        file.create_virtual_dataset("f", layout)
    assert_reads(tmp_path / "a.h5", ramp((5, 6, 7)))
    assert "in part1.h5, which is missing" in refusal(tmp_path / "a.h5", time=1)
    assert "links to gone.h5" in Volume(tmp_path / "a.h5").warnings[-1]


def test_hdf5_is_known_after_a_user_block(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["f"] = ramp((2, 3, 4))
    assert_reads(tmp_path / "a.mat", ramp((2, 3, 4)))


def test_a_header_that_accounts_for_half_its_file_gets_a_warning(tmp_path):
    ramp((2, 3, 4), "f8").tofile(tmp_path / "a.raw")
    (file := tmp_path / "a.bov").write_text(
        "DATA_FILE: a.raw\nDATA_SIZE: 4 3 2\nDATA_FORMAT: FLOAT"
    )
    given, surplus = Volume(file, dimensions=(9, 9, 9)).warnings
    assert "those given do not count" in given and "2 times as long as a.bov says" in surplus
