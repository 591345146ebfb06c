import os

import pytest
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkIOLegacy import vtkDataSetWriter

from parablocks.comm import Group, InputError
from parablocks.io.vtk.files import read_dataset
from parablocks.io.vtk.xml_writing import write_xml
from support.datasets import arrays_of, image, writable
from support.running import messages
from virtual import Machine

pytestmark = pytest.mark.both_builds

TWO_SCALARS = """# vtk DataFile Version 3.0
two
ASCII
DATASET STRUCTURED_POINTS
DIMENSIONS 2 1 1
POINT_DATA 2
SCALARS a int
LOOKUP_TABLE default
1 2
SCALARS b int
LOOKUP_TABLE default
3 4
"""


def test_every_array_of_a_legacy_file_is_read(tmp_path):
    (file := tmp_path / "two.VTK").write_text(TWO_SCALARS)
    found = arrays_of(read_dataset(file).GetPointData())
    assert {name: values.tolist() for name, values in found.items()} == {"a": [1, 2], "b": [3, 4]}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a.txt", "in no format"),
        ("gone.vtk", "No such file"),
        ("a.vti", "damaged"),
        ("a.vtk", "damaged"),
    ],
)
def test_what_cannot_be_read_is_refused(tmp_path, name, words):
    (tmp_path / "a.vti").write_text("not XML")
    (tmp_path / "a.txt").write_text("1 2 3")
    (tmp_path / "a.vtk").write_text(TWO_SCALARS[:-3])
    with messages(), pytest.raises(InputError, match=words):
        read_dataset(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "cut"), [("a.vti", "a.vti"), ("a.pvti", "a/a_0.vti"), ("a.vtk",) * 2]
)
def test_a_file_that_ends_within_its_last_array_is_refused(tmp_path, name, cut):
    writer, data = vtkDataSetWriter(), writable(image())
    if name == "a.vtk":
        data.GetCellData().Initialize()
        for other in ("id", "vector"):
            data.GetPointData().RemoveArray(other)
    writer.SetInputData(data)
    writer.SetFileName(str(tmp_path / name))
    writer.Write() if name == "a.vtk" else write_xml(Group(), tmp_path / name, data)
    os.truncate(tmp_path / cut, (tmp_path / cut).stat().st_size - 300)
    with pytest.raises(InputError, match="is damaged"):
        read_dataset(tmp_path / name)


def test_the_list_of_pieces_goes_to_one_rank_and_not_to_all(tmp_path):
    def write(group):
        slab = vtkImageData()
        slab.SetExtent(0, 1, 0, 1, group.rank, group.rank + 1)
        write_xml(group, tmp_path / "slabs.pvti", slab)

    few, many = (Machine(n, write).groups[n - 1].counts for n in (16, 256))
    assert many.bytes_received / many.received < 1.2 * few.bytes_received / few.received
    assert read_dataset(tmp_path / "slabs.pvti").GetExtent() == (0, 1, 0, 1, 0, 256)
