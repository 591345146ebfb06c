"""The order of a series' steps, and the files that reading it opens."""

from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest

from parablocks.io import FileError, Volume, series
from support.volumes import point_arrays, ramp, read, reader_of, refusal


def ordered(*times):
    return series.in_time_order([(Path(f"f{n}"), time) for n, time in enumerate(times)])


def test_steps_go_by_their_times_and_the_later_of_two_equal_ones_wins():
    assert ordered(3, 0.1 + 0.2, 1, 0.3, 1) == [(0.3, 3), (1, 4), (3, 0)]
    assert ordered(None, None) == [(0, 0), (1, 1)]


@pytest.mark.parametrize(
    ("times", "words"),
    [
        ((None, 1, 2), "f0 states no time, but f1"),
        ((0, None, 2), "f1 states no time, but f0"),
        ((0, np.nan), "f1 has a step whose time is missing"),
        ((7, 7, 7), "state the time 7"),
    ],
)
def test_times_that_give_no_order_are_refused(times, words):
    with pytest.raises(FileError, match=words):
        ordered(*times)


def write_hours(path, hours, value):
    with netCDF4.Dataset(path, "w") as file:
        for name, size in (("time", len(hours)), ("y", 2), ("x", 2)):
            file.createDimension(name, size)
        file.createVariable("time", "f8", "time")[:] = hours
        file["time"].units = "hours since 2020-01-01"
        file.createVariable("f", "f8", ("time", "y", "x"))[:] = value


def test_a_time_that_two_files_share_comes_from_the_later(tmp_path):
    write_hours(tmp_path / "day1.nc", [0, 12, 24], 1)
    write_hours(tmp_path / "day2.nc", [24, 36, 48], 2)
    times = reader_of(files := tmp_path / "day*.nc").GetTimestepValues()
    assert times == [0, 12, 24, 36, 48]
    assert [point_arrays(read(files, time=time))["f"].max() for time in times] == [1, 1, 2, 2, 2]


def test_a_first_file_without_a_time_is_named_and_the_remedy_works(tmp_path):
    ramp((2, 2, 2), "u1").tofile(tmp_path / "a.raw")
    for number, line in enumerate(["", "TIME: 5", "TIME: 7"]):
        (tmp_path / f"a{number}.bov").write_text(f"DATA_FILE: a.raw\nDATA_SIZE: 2 2 2\n{line}")
    assert "a0.bov states no time" in refusal(tmp_path / "*.bov")
    assert reader_of(tmp_path / "*.bov", IgnoreFileTimes=1).GetTimestepValues() == [0, 1, 2]


def test_the_data_files_of_every_header_count_as_read(tmp_path):
    for step in "ab":
        for z in range(2):
            ramp((2, 2), "u1").tofile(tmp_path / f"{step}.{z}")
        (tmp_path / f"{step}.mhd").write_text(
            f"NDims = 3\nDimSize = 2 2 2\nElementType = MET_UCHAR\nElementDataFile = {step}.%d 0 1"
        )
    assert set(reader_of(tmp_path / "*.mhd").files_read()) == set(tmp_path.iterdir())


def test_all_that_an_hdf5_file_draws_on_counts_as_read(tmp_path):
    values, layout = ramp((2, 3, 4)), h5py.VirtualLayout((2, 3, 4), "f4")
    layout[:] = h5py.VirtualSource("source.h5", "f", values.shape)
    values.tofile(tmp_path / "storage.bin")
    for name, member in (
        ("source.h5", values),
        ("far.h5", values),
        ("near.h5", h5py.ExternalLink("far.h5", "f")),
    ):
        with h5py.File(tmp_path / name, "w") as file:
            file["f"] = member
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["group/linked"], file["group/loop"] = h5py.ExternalLink("near.h5", "f"), file["/"]
        file.create_virtual_dataset("virtual", layout)
        file.create_dataset("stored", values.shape, "f4", external=str(tmp_path / "storage.bin"))
    assert set(Volume(tmp_path / "a.h5").files_read()) == set(tmp_path.iterdir())
