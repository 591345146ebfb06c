"""HDF5 and netCDF, against h5py and netCDF4."""

from contextlib import suppress

import h5py
import netCDF4
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parablocks.io import FileError, Volume
from parablocks.io.formats import classic
from support.datasets import points_of, values_of
from support.volumes import (
    assert_reads,
    assert_shares,
    point_arrays,
    ramp,
    read,
    reader_of,
    refusal,
    share_of,
)

FORMATS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4"]
AXES = {"time": [6, 12], "level": [850, 500, 200], "lat": [10, 5, 0, -5], "lon": [0, 1, 2, 3, 4]}
CODINGS = {
    "packed": (
        "i2",
        {"scale_factor": np.float32(0.5), "add_offset": np.float32(3), "_FillValue": 7},
    ),
    "doubles": ("i2", {"scale_factor": 0.1}),
    "unsigned": ("i1", {"_Unsigned": "true", "scale_factor": np.float32(2), "_FillValue": -1}),
    "marked": ("f4", {"missing_value": np.float32([3, 4])}),
    "limited": ("f8", {"valid_range": [10.0, 90.0]}),
    "from": ("i4", {"valid_min": np.int32(20)}),
    "counts": ("i4", {}),
}


def write(file, axes=AXES, variables=CODINGS, form="NETCDF4", units="hours since 2020-01-01"):
    with netCDF4.Dataset(file, "w", format=form) as dataset:
        for name, values in axes.items():
            dataset.createDimension(name, None if name == "time" else len(values))
            dataset.createVariable(name, "f4", name)[:] = values
        if "time" in axes:
            dataset["time"].units = units
        for number, (name, (dtype, attributes)) in enumerate(variables.items()):
            fill = attributes.get("_FillValue")
            variable = dataset.createVariable(name, dtype, tuple(axes), fill_value=fill)
            variable[:] = (ramp(list(map(len, axes.values())), int) * 3 + number).astype(dtype)
            variable.setncatts({k: v for k, v in attributes.items() if k != "_FillValue"})
    return file


def reference(file, name):
    with netCDF4.Dataset(file) as dataset:
        values = dataset[name][:]
    return (
        values.data
        if name == "counts"
        else values.astype(np.result_type(values, "f4")).filled(np.nan)
    )


def second_step(comm, file):
    return share_of(read(file, comm, time=12, ghosts=1))


@pytest.mark.parametrize("form", FORMATS)
def test_cf_values_are_those_of_netcdf4_with_the_axes_ascending(ranks, tmp_path, form):
    file = write(tmp_path / "é a.nc", form=form)
    expected = {name: reference(file, name)[1, ::-1, ::-1] for name in CODINGS}
    assert np.isnan(expected["limited"]).any()
    assert_shares(ranks.run(3, second_step, file), expected)
    grid = read(file)
    assert grid.IsA("vtkRectilinearGrid")
    assert values_of(grid.GetZCoordinates()).tolist() == [200, 500, 850]
    assert reader_of(file).GetTimestepValues() == [6, 12]


def test_a_sub_box_with_strides_keeps_its_place(tmp_path):
    for name, levels in (("even.nc", [3, 2, 1]), ("uneven.nc", AXES["level"])):
        file = write(tmp_path / name, AXES | {"level": levels})
        whole, cut = read(file), np.s_[::2, 1:4:2, 1::3]
        expected = {name: values[cut] for name, values in point_arrays(whole).items()}
        part = assert_reads(file, expected, VOI=(1, -1, 1, 3, 0, 99), SampleRate=(3, 2, 2))
        assert part.IsA("vtkImageData") == (name == "even.nc")
        places = points_of(whole).reshape(3, 4, 5, 3)[cut]
        np.testing.assert_allclose(points_of(part), places.reshape(-1, 3))


def test_named_axes_go_where_their_names_say(tmp_path):
    file = write(tmp_path / "a.nc", {"lon": [350, 355, 0], "lat": [1, 2]}, {"counts": ("i4", {})})
    with netCDF4.Dataset(file, "a") as dataset:
        dataset["lon"].units = "degrees_east"
    grid = assert_reads(file, reference(file, "counts").T[None])
    assert grid.GetBounds() == (350, 360, 1, 2, 0, 0)


def test_what_was_never_written_is_nan(tmp_path):
    with netCDF4.Dataset(file := tmp_path / "a.nc", "w") as dataset:
        dataset.createVariable("f", "f4", dataset.createDimension("n", 3).name)[:2] = 1
    assert_reads(file, np.float32([[[1, 1, np.nan]]]))


def test_a_series_has_the_times_of_all_its_files_in_the_units_of_the_first(tmp_path):
    first = write(tmp_path / "a1.nc")
    second = write(tmp_path / "a2.nc", AXES | {"time": [0, 1, 2]}, units="days since 2020-01-02")
    assert reader_of([first, second]).GetTimestepValues() == [6, 12, 24, 48, 72]
    found = point_arrays(read([first, second], time=80))["counts"]
    np.testing.assert_array_equal(found, reference(second, "counts")[2, ::-1, ::-1])


@pytest.mark.parametrize(
    ("names", "vector"),
    [
        ("u v w", "velocity"),
        ("U V", "velocity"),
        ("u10 v10", "u10_v10"),
        ("Bx By Bz", "B"),
        ("vel_x vel_y vel_z", "vel"),
        ("MomentumX MomentumY MomentumZ", "Momentum"),
        ("eastward_wind northward_wind", "wind"),
    ],
)
def test_components_are_also_offered_as_a_vector(tmp_path, names, vector):
    parts = {name: ramp((2, 3, 4)) + n for n, name in enumerate(names.split())}
    with h5py.File(file := tmp_path / "a.h5", "w") as dataset:
        dataset.update(parts)
    joined = np.stack([*parts.values(), np.zeros((2, 3, 4), "f4")][:3], axis=-1)
    grid = assert_reads(file, parts | {vector: joined})
    assert grid.GetPointData().GetVectors().GetName() == vector
    swapped = {"vector": joined[..., [1, 0, 2]] * np.float32([1, 1, 0])}
    assert_reads(file, parts | swapped, JoinVectors=0, VectorComponents=names.split()[1::-1])


def test_only_the_arrays_that_are_on_are_read(tmp_path):
    reader = reader_of(write(tmp_path / "a.nc"))
    assert list(map(reader.GetPointArrayName, range(reader.GetNumberOfPointArrays()))) == [*CODINGS]
    reader.GetPointDataArraySelection().DisableAllArrays()
    for name, found in (("marked", ["marked"]), ("packed", ["packed", "marked"])):
        reader.SetPointArrayStatus(name, 1)
        reader.Update()
        assert list(point_arrays(reader.GetOutput())) == found


def test_hdf5_has_coordinates_from_scales_or_from_their_names(tmp_path):
    values, ticks = ramp((2, 3, 4), ">f8"), {"z": [5, 4], "y": [0, 1, 3], "x": [2, 4, 6, 8]}
    for name, prefix in (("scales.h5", "axis "), ("names.hdf5", "")):
        with h5py.File(tmp_path / name, "w") as file:
            file["fields/f"], file["fields/text"], file["fields/loop"] = values, "a", file["/"]
            file["lost"] = h5py.SoftLink("/nowhere")
            for axis, (letter, numbers) in enumerate(ticks.items()):
                file[prefix + letter] = numbers
                if prefix:
                    file[prefix + letter].make_scale()
                    file["fields/f"].dims[axis].attach_scale(file[prefix + letter])
        assert assert_reads(tmp_path / name, {"f": values[::-1]}).GetBounds() == (2, 8, 0, 3, 4, 5)


def test_a_grid_is_chosen_by_its_label_its_group_or_a_variable(tmp_path):
    small, large = ramp((2, 2, 2)), ramp((3, 4, 5))
    with h5py.File(file := tmp_path / "a.h5", "w") as dataset:
        dataset.update({"step10/f": large + 1, "step2/f": large, "step2/g": small, "more/h": large})
        dataset["list"] = np.arange(999)
    assert_reads(file, {"f": large, "h": large})
    for name in ("/step10 (3, 4, 5)", "step10", "/step10/f"):
        assert_reads(file, {"f": large + 1, "h": large}, Grid=name)
    assert_reads(file, {"g": small}, Grid="g")
    assert "no grid, group or variable 'k'. Its grids: '/more (3" in refusal(file, Grid="k")


@pytest.mark.parametrize("form", FORMATS)
def test_a_file_that_is_cut_short_is_refused(tmp_path, form):
    data = (file := write(tmp_path / "a.nc", form=form)).read_bytes()
    for size in (0, 3, 40, len(data) // 2, len(data) - 1):
        file.write_bytes(data[:size])
        with pytest.raises(
            FileError, match=r"a\.nc .*(needs|cut short|truncated|signature|checksum)"
        ):
            Volume(file)


def errors(comm, *files):
    return [refusal(file, comm) for file in files]


def test_a_damaged_chunk_and_an_enormous_claim_fail_on_every_rank(ranks, tmp_path):
    with h5py.File(damaged := tmp_path / "damaged.h5", "w") as file:
        made = file.create_dataset("f", data=ramp((9, 9, 9)), chunks=(3, 9, 9), compression="gzip")
        at = made.id.get_chunk_info(2).byte_offset
    with damaged.open("r+b") as file:
        file.seek(at + 20)
        file.write(bytes(20))
    with h5py.File(enormous := tmp_path / "enormous.h5", "w") as file:
        file.create_dataset("f", (10**5,) * 3, "f4", chunks=(9, 9, 9))
    for first, second in ranks.run(3, errors, damaged, enormous):
        assert "damaged.h5 cannot be read as HDF5 at '/f'" in first
        assert "enormous.h5 needs" in second and "TiB of memory" in second


@given(
    st.sampled_from(FORMATS[:3]), st.lists(st.tuples(st.integers(0, 900), st.binary(max_size=4)))
)
def test_no_damage_crashes_the_check_of_a_classic_header(tmp_path_factory, form, damages):
    data = bytearray(
        (file := write(tmp_path_factory.getbasetemp() / "f.nc", form=form)).read_bytes()
    )
    classic.require_whole(file)
    for at, splinter in damages:
        data[at : at + len(splinter)] = splinter
    file.write_bytes(data)
    with suppress(FileError):
        classic.require_whole(file)
