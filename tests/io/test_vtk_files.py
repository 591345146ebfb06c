import pytest

from parablocks.comm import InputError
from parablocks.io.vtk.files import read_dataset
from support.datasets import arrays_of
from support.running import messages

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
