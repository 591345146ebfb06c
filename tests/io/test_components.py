"""A vector's components are found: among a file's variables, and in separate series of files."""

import numpy as np
import pytest

from parablocks.filters.parallel import BlockPathlines
from parablocks.io import FileError, Volume
from parablocks.io.vtk.native_reader import NativeReader
from support import earth
from support.datasets import add, image
from support.earth import DAYS, SPEED, ends_of, finished, seeds_at
from support.volumes import point_arrays, read, reader_of
from support.vtk_writers import write_serial_xml

PLANE = {"lat": ([0, 1, 2], earth.NORTH), "lon": ([0, 1, 2, 3], earth.EAST)}


def vectors_in(file, time=None):
    grid = read(file, time=time)
    return [tuple(v.reshape(-1, 3)[0]) for v in point_arrays(grid).values() if v.size == 36]


@pytest.mark.parametrize(
    "names",
    [
        *("UWND VWND", "uo vo wo", "u10 v10", "10u 10v", "water_u water_v", "ssu ssv", "ugos vgos"),
        *("UVEL VVEL WVEL", "vozocrtx vomecrty vovecrtz", "uwnd vwnd omega", "ua va wap"),
        *("zonal_wind meridional_wind", "east_vel north_vel", "wind_u_10m wind_v_10m", "EVEL NVEL"),
    ],
)
def test_the_usual_names_are_joined(tmp_path, names):
    variables = {name: (n + 1, SPEED) for n, name in enumerate(names.split())}
    expected = (1, 2, 3 if len(variables) == 3 else 0)
    assert vectors_in(earth.write(tmp_path / "a.nc", PLANE, variables)) == [expected]


def test_standard_names_join_what_the_names_do_not_and_leave_out_a_speed(tmp_path):
    meanings = {"a": "northward_wind", "b": "eastward_wind"}
    meanings |= {"u10": "x_wind", "v10": "y_wind", "w10": "wind_speed"}
    variables = {k: (n + 1, {"standard_name": m}) for n, (k, m) in enumerate(meanings.items())}
    assert vectors_in(earth.write(tmp_path / "a.nc", PLANE, variables)) == [(3, 4, 0), (2, 1, 0)]


def series(folder, name, days_of_files, value, plane=PLANE, units=DAYS, **more):
    for number, days in enumerate(days_of_files):
        variables = {name: (lambda time, *_: value + time, SPEED)} | more
        earth.write(folder / f"sea_{name}_{number}.nc", {"time": (days, units)} | plane, variables)
    return folder / "sea_*.nc"


@pytest.mark.parametrize("more", [{}, {"mask": (1, {})}])
def test_two_series_that_are_cut_differently_open_as_one_flow(tmp_path, more):
    series(tmp_path, "uo", [(0, 1), (2, 3)], 10, **more)
    later = {"units": "days since 2020-01-02"}
    files = series(tmp_path, "vo", [(-1,), (0, 1, 2)], 21, units=later, **more)
    volume = Volume(files)
    assert volume.times == (0, 1, 2, 3) and not volume.warnings
    assert [vectors_in(files, day) for day in range(4)] == [[(10 + n, 20 + n, 0)] for n in range(4)]


def test_a_step_that_one_series_lacks_is_left_out_with_a_warning(tmp_path):
    series(tmp_path, "uo", [(0, 1, 2)], 0)
    volume = Volume(series(tmp_path, "vo", [(0, 1)], 0))
    assert volume.times == (0, 1) and "only 2 have all the variables" in volume.warnings[0]


def test_series_at_other_times_or_points_are_refused(tmp_path):
    series(tmp_path, "uo", [(0, 1)], 0)
    with pytest.raises(FileError, match="no time in common"):
        Volume(series(tmp_path, "vo", [(0.5, 1.5)], 0))
    staggered = PLANE | {"lat": ([0.5, 1.5, 2.5], earth.NORTH)}
    with pytest.raises(FileError, match="at different points"):
        Volume(series(tmp_path, "vo", [(0, 1)], 0, staggered))


def test_a_restart_that_changes_the_variables_is_still_one_series(tmp_path):
    for name, days in (("salt", (0, 1)), ("heat", (1, 2))):
        variables = {"uo": (0, {}), name: (0, {})}
        earth.write(tmp_path / f"run_{days[0]}.nc", {"time": (days, DAYS)} | PLANE, variables)
    assert Volume(tmp_path / "run_*.nc").times == (0, 1, 2)


def save_npy(path, value):
    np.save(path.with_suffix(".npy"), np.full((3, 4), float(value)))


def save_vti(path, value, name="data"):
    grid = image((4, 3, 1))
    add(grid.GetPointData(), name, np.full(12, float(value)))
    write_serial_xml(path.with_suffix(".vti"), grid)


@pytest.mark.parametrize("save", [save_npy, save_vti, lambda p, v: save_vti(p, v, p.name[0])])
def test_files_that_are_named_for_the_components_open_as_one_flow(tmp_path, save):
    for step in range(3):
        save(tmp_path / f"u_{step:03}", step)
        save(tmp_path / f"v_{step:03}", 0.5)
    files = sorted(tmp_path.iterdir())
    reader = reader_of(files) if save is save_npy else reader_of(files, kind=NativeReader)
    [end] = ends_of(finished(BlockPathlines, reader, SeedSource=seeds_at((0.5, 0.5))))
    assert end == pytest.approx([2.5, 1.5, 0])


def test_series_without_times_must_be_equally_long(tmp_path):
    for name in ("u_0", "u_1", "v_0"):
        save_npy(tmp_path / name, 0)
    with pytest.raises(FileError, match="as many files of each"):
        Volume(tmp_path / "*.npy")
