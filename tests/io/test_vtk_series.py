"""The order and the times of a series of VTK's files."""

import json

import h5py
import numpy as np
import pytest

from parablocks.comm import InputError
from parablocks.io.vtk.files import read_dataset
from parablocks.io.vtk.native_reader import NativeReader
from support import datasets
from support.running import messages
from support.vtk_writers import write_legacy, write_serial_xml

pytestmark = pytest.mark.both_builds


def write(path, mark, time=None, name="TimeValue"):
    """An image whose values are all ``mark``, in the format that the name of ``path`` tells."""
    grid = datasets.image((2, 2, 2))
    datasets.add(grid.GetPointData(), "mark", np.full(8, mark))
    if time is not None:
        datasets.add(grid.GetFieldData(), "CYCLE", [7])
        datasets.add(grid.GetFieldData(), name, [float(time)])
    if path.suffix == ".vtk":
        write_legacy(path, grid, binary="binary" in path.name)
    elif path.suffix == ".vti":
        write_serial_xml(path, grid, "appended lz4")
    elif path.suffix == ".pvti":
        piece = write_serial_xml(path.with_suffix(".vti"), grid).name
        path.write_text(
            '<VTKFile type="PImageData"><PImageData WholeExtent="0 1 0 1 0 1">'
            '<PPointData><PDataArray type="Int64" Name="mark"/></PPointData>'
            f'<Piece Extent="0 1 0 1 0 1" Source="{piece}"/></PImageData></VTKFile>'
        )
    else:
        with h5py.File(path, "w") as file:
            root = file.create_group("VTKHDF")
            root.attrs.update(Version=[1, 0], Type=np.bytes_("ImageData"), WholeExtent=(0, 1) * 3)
            root.attrs.update(Origin=[0.0] * 3, Spacing=[1.0] * 3, Direction=np.eye(3).ravel())
            root["PointData/mark"] = np.full((2, 2, 2), mark)
            if time is not None:
                root[f"FieldData/{name}"] = [float(time)]


def marks_by_time(files):
    (reader := NativeReader()).SetFileName(files)
    found = {}
    for time in reader.times(reader.opened()):
        reader.UpdateTimeStep(time)
        assert not reader.GetLastError()
        parts = datasets.leaves(reader.GetOutput())
        found[time] = [part.GetPointData().GetArray("mark").GetValue(0) for part in parts]
    return list(found.items())


ENDINGS = ["vti", "pvti", "vtk", "binary.vtk", "vtkhdf"]


@pytest.mark.parametrize("name", ["TimeValue", "TIME", "Time"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_files_are_ordered_by_their_times_and_the_later_of_two_wins(tmp_path, ending, name):
    for number, time in enumerate([0.02, 0, 0.01, 0.01, 0.5]):
        write(tmp_path / f"{number}.{ending}", number, time, name)
    expected = [(0, [1]), (0.01, [3]), (0.02, [0]), (0.5, [4])]
    assert marks_by_time(tmp_path / f"*.{ending}") == expected
    assert read_dataset(tmp_path / f"4.{ending}").GetFieldData().GetArray(name).GetValue(0) == 0.5


@pytest.mark.parametrize("ending", ENDINGS)
def test_steps_count_if_no_file_has_a_time_and_a_lone_one_without_is_named(tmp_path, ending):
    for number in (2, 10):
        write(tmp_path / f"{number}.{ending}", number)
    assert marks_by_time(tmp_path / f"*.{ending}") == [(0, [2]), (1, [10])]
    write(tmp_path / f"2.{ending}", 2, time=4)
    with pytest.raises(InputError, match=f"10.{ending} states no time"):
        marks_by_time(tmp_path / f"*.{ending}")


def collection(folder, times, parts=None):
    rows = []
    for number, time in enumerate(times):
        write(folder / f"{number}.vti", number, time=99)
        stated = "" if time is None else f'timestep="{time}"'
        part = f'part="{parts[number]}"' if parts else ""
        rows.append(f'<DataSet {stated} {part} file="{number}.vti"/>')
    (path := folder / "a.pvd").write_text(
        f"<VTKFile><Collection>{''.join(rows)}</Collection></VTKFile>"
    )
    return path


@pytest.mark.parametrize(
    ("times", "parts", "expected"),
    [
        ([0, 1, 1, 2], None, [[0], [2], [3]]),
        ([0, 1, 2, 1, 2], "00000", [[0], [3], [4]]),
        ([0, 1, 0, 1], "0000", [[2], [3]]),
        ([0, 0, 1, 1], None, [[0, 1], [2, 3]]),
        ([0, 1, 0, 1], "0011", [[0, 2], [1, 3]]),
        ([0, 0, 1, 1, 1, 1], "010101", [[0, 1], [4, 5]]),
        ([0, 0, 1, 1, 1, 2], "010100", [[0, 1], [4], [5]]),
        ([0, 1, 1], "001", [[0], [1, 2]]),
    ],
)
def test_a_collection_tells_parts_from_the_repeats_of_a_restart(tmp_path, times, parts, expected):
    assert marks_by_time(collection(tmp_path, times, parts)) == list(enumerate(expected))


def test_a_collection_that_could_be_parts_or_repeats_is_refused(tmp_path):
    with pytest.raises(InputError, match="parts or repeats"):
        read_dataset(collection(tmp_path, [0, 1, 0, 1]))


def test_a_collection_without_times_is_one_step_of_parts(tmp_path):
    assert read_dataset(collection(tmp_path, [None] * 3)).GetNumberOfBlocks() == 3


def test_a_series_file_has_no_parts_and_may_leave_the_times_to_its_files(tmp_path):
    def listed(*times):
        files = [{"name": f"{n}.vtk", "time": time} for n, time in enumerate(times)]
        (tmp_path / "a.vtk.series").write_text(json.dumps({"files": files}))
        return marks_by_time(tmp_path / "a.vtk.series")

    for number, time in enumerate([0.5, 0.25, None]):
        write(tmp_path / f"{number}.vtk", number, time)
    assert listed(3, 4, 4) == [(3, [0]), (4, [2])]
    assert listed(None, None) == [(0.25, [1]), (0.5, [0])]
    with pytest.raises(InputError, match=r"2\.vtk states no time"):
        listed(3, 4, None)


def test_the_time_in_a_legacy_title_orders_a_series(tmp_path):
    for number, time in enumerate(["2.5e-01", "1.0e-01"]):
        write(path := tmp_path / f"{number}.vtk", number)
        first, _, rest = path.read_bytes().split(b"\n", 2)
        title = f"CONSERVED vars at time= {time}, level= 0, domain= 0".encode()
        path.write_bytes(b"\n".join([first, title, rest]))
    assert marks_by_time(tmp_path / "*.vtk") == [(0.1, [1]), (0.25, [0])]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_fill_value_is_noticed_and_can_be_marked_as_missing(tmp_path, ending):
    write(path := tmp_path / f"a.{ending}", -9999)
    (reader := NativeReader()).SetFileName(path)
    with messages() as said:
        reader.Update()
    assert "-9999 fills much of 'mark'" in said()
    reader.SetMissingValues([-9999])
    reader.Update()
    assert np.isnan(reader.GetOutput().GetPointData().GetArray("mark").GetValue(7))
