"""A file of VTK's is read whole, or refused by name. VTK's own writers make the files."""

import base64
import os
import re

import h5py
import numpy as np
import pytest
from vtkmodules.vtkCommonDataModel import vtkMultiBlockDataSet
from vtkmodules.vtkFiltersCore import vtkAppendFilter

from parablocks.comm import InputError, ParablocksError
from parablocks.io.vtk.files import read_dataset
from parablocks.io.vtk.native_reader import NativeReader
from support import datasets
from support.contents import contents_of
from support.datasets import arrays_of
from support.vtk_writers import ENCODINGS, write_legacy, write_serial_xml

pytestmark = pytest.mark.both_builds

HEADER = "# vtk DataFile Version 3.0\nby hand\nASCII\n"
IMAGE = HEADER + "DATASET STRUCTURED_POINTS\nDIMENSIONS 2 1 1\nSPACING 1 1 1\nORIGIN 0 0 0\n"
MESH = HEADER + "DATASET UNSTRUCTURED_GRID\nPOINTS 2 float\n0 0 0 1 1 1\n"
GRIDS = {
    "image": lambda: datasets.image((3, 2, 2)),
    "rectilinear": lambda: datasets.rectilinear([0, 1, 3.5], [0, 1], [0, 2]),
    "structured": lambda: datasets.structured(datasets.image((3, 2, 2))),
    "mesh": lambda: as_mesh(datasets.image((3, 2, 2))),
}


def as_mesh(grid):
    append = vtkAppendFilter()
    append.AddInputData(grid)
    append.Update()
    return append.GetOutput()


def numbered(grid):
    count = grid.GetNumberOfPoints()
    datasets.add(grid.GetFieldData(), "TimeValue", [0.125])
    datasets.add(grid.GetCellData(), "cell", np.arange(grid.GetNumberOfCells()) + 100.25)
    datasets.add(grid.GetPointData(), "two words", np.arange(2.0 * count).reshape(-1, 2) + 1)
    grid.GetPointData().GetArray(0).SetComponentName(1, "second")
    datasets.add(grid.GetPointData(), "last", np.arange(count) + 100.25)
    return grid


def whole_after_cuts(path, stride=1, opened=None):
    """What is read of each shortened file that is not refused, by the number of bytes left."""
    read = {}
    for size in range(path.stat().st_size - 1, -1, -stride):
        os.truncate(path, size)
        try:
            read[size] = read_dataset(opened or path)
        except InputError as error:
            assert str(path) in str(error)  # noqa: PT017
    return read


def all_arrays(data):
    holders = data.GetFieldData(), data.GetPointData(), data.GetCellData()
    return {name: own.tolist() for holder in holders for name, own in arrays_of(holder).items()}


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    "kind",
    ["mesh", *(pytest.param(k, marks=pytest.mark.full) for k in GRIDS if k != "mesh")],
)
def test_no_cut_of_a_legacy_file_gives_a_wrong_value(tmp_path, kind, binary):
    grid = numbered(GRIDS[kind]())
    path = write_legacy(tmp_path / "a.vtk", grid, binary)
    content, expected = path.read_bytes(), all_arrays(grid)
    assert all_arrays(read_dataset(path)) == expected
    for size, data in whole_after_cuts(path).items():
        # What is left is a valid file if it ends between two sections.
        follows = rb"\s*($|CELLS|SPACING|ORIGIN|DIRECTION|POINT_DATA|CELL_DATA|METADATA)"
        assert re.match(follows, content[size:]), content[:size]
        assert all_arrays(data).items() <= expected.items()


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("version", [42, 51])
def test_every_kind_of_dataset_and_array_in_a_legacy_file_passes(tmp_path, binary, version):
    for kind in datasets.KINDS.keys() - {"explicit"}:
        data = datasets.filled(datasets.KINDS[kind]())
        path = write_legacy(tmp_path / "a.vtk", data, binary, version)
        assert set(all_arrays(read_dataset(path))) == set(all_arrays(data))


@pytest.mark.parametrize("binary", [False, True])
def test_a_legacy_composite_that_lacks_its_end_is_refused(tmp_path, binary):
    blocks = datasets.composite([numbered(GRIDS["mesh"]()), None, numbered(GRIDS["image"]())])
    path = write_legacy(tmp_path / "a.vtk", blocks, binary)
    assert isinstance(data := read_dataset(path), vtkMultiBlockDataSet)
    assert data.GetNumberOfPoints() == 24
    end = path.read_bytes().rindex(b"ENDCHILD") + len("ENDCHILD")
    assert min(whole_after_cuts(path, stride=13), default=end) >= end


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_no_cut_of_an_xml_file_gives_a_wrong_value(tmp_path, encoding):
    grid = numbered(GRIDS["mesh"]())
    path = write_serial_xml(tmp_path / "a.vtu", grid, encoding)
    expected = contents_of(read_dataset(path))
    assert all_arrays(read_dataset(path)) == all_arrays(grid)
    assert all(contents_of(data) == expected for data in whole_after_cuts(path, 17).values())


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    ("kind", "name", "stated", "absurd"),
    [
        ("image", "a.vti", b"0 2 0 1 0 1", b"0 99999 0 99999 0 99999"),
        ("image", "a.vti", b'WholeExtent="0 2', b'WholeExtent="0 2000000000'),
        ("image", "a.vti", b'NumberOfTuples="1"', b'NumberOfTuples="1000000000000"'),
        ("rectilinear", "a.vtr", b'Components="2"', b'Components="2000000000"'),
        ("mesh", "a.vtu", b'NumberOfPoints="12"', b'NumberOfPoints="1000000000000"'),
        ("mesh", "a.vtu", b'NumberOfCells="2"', b'NumberOfCells="1000000000000"'),
        ("mesh", "a.vtu", b'NumberOfCells="2"', b'NumberOfCells="-2"'),
    ],
)
def test_an_absurd_size_in_xml_is_refused(tmp_path, encoding, kind, name, stated, absurd):
    path = write_serial_xml(tmp_path / name, numbered(GRIDS[kind]()), encoding)
    path.write_bytes(path.read_bytes().replace(stated, absurd))
    with pytest.raises(InputError, match=f"{name} (is damaged|cannot be understood)"):
        read_dataset(path)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (IMAGE + "POINT_DATA 2\nFIELD f 1\ns 1 2 float\n1", "within the array 's', after 1 of 2"),
        (IMAGE + "POINT_DATA 2\nFIELD f 2\ns 1 2 float\n1 2\n", "cut short"),
        (IMAGE + "POINT_DATA 2\nFIELD f 2\ns 1 2 float\n1\nt 1 2 float\n3 4\n", "line 12"),
        (IMAGE + "POINT_DATA 2\n", "cut short at POINT_DATA"),
        (IMAGE + "FIELD f 1\ns 1 1000000000000 float\n1 2\n", "of 1,000,000,000,000 values"),
        (HEADER + "DATASET POLYDATA\nPOINTS 1000000000000 float\n0 0 0\n", "within POINTS"),
        (HEADER + "DATASET POLYDATA\nPOINTS 0 float\nLINES 2000000000 1\n0\n", "do not fit"),
        (HEADER + "DATASET STRUCTURED_GRID\nDIMENSIONS 9 9 9\nPOINTS 1 float\n0 0 0\n", "729"),
        (MESH + "CELLS 1 3\n2000000000 0 1\nCELL_TYPES 1\n3\n", "more points than there are"),
        (MESH + "CELLS 2 4\n1 0 1 1\nCELL_TYPES 1\n1\n", "1 CELL_TYPES for 2 CELLS"),
        ("", "empty"),
    ],
)
def test_a_legacy_file_is_refused_with_the_cause(tmp_path, text, words):
    (path := tmp_path / "a.vtk").write_text(text)
    with pytest.raises(InputError, match=f"a.vtk is damaged: .*{words}"):
        read_dataset(path)
    (reader := NativeReader()).SetFileName(path)
    reader.Update()
    assert re.search(words, reader.GetLastError())


def test_a_legacy_file_as_people_write_it_keeps_all_arrays(tmp_path):
    text = IMAGE + (
        "FIELD a 1\nfirst%20one 1 1 string\nsome%20text\nFIELD b 1\nCYCLE 1 1 int\n7\n"
        "point_data 2\nGLOBAL_IDS g int\n1 2\nGLOBAL_IDS h int\n3 4\n"
        "SCALARS glued float\nLOOKUP_TABLE default\n1.5-2.5E-01\nFIELD c 1\nTIME 1 1 double\n0.1"
    )
    (path := tmp_path / "a.vtk").write_bytes(text.replace("\n", "\r\n").encode())
    data = read_dataset(path)
    fields, points = arrays_of(data.GetFieldData()), arrays_of(data.GetPointData())
    assert {name: values.tolist() for name, values in points.items()} == {
        "g": [1, 2],
        "h": [3, 4],
        "glued": [1.5, -0.25],
    }
    assert (fields["CYCLE"], fields["TIME"]) == (7, 0.1)
    assert fields["first one"][0].strip() == "some text"


@pytest.mark.parametrize("summary", ["a.pvtu", "a.vtm"])
def test_a_damaged_piece_is_named_on_every_rank(tmp_path, ranks, summary):
    for number in range(3):
        write_serial_xml(tmp_path / f"{number}.vtu", numbered(GRIDS["mesh"]()), "raw")
    (tmp_path / "a.pvtu").write_text(
        '<VTKFile type="PUnstructuredGrid"><PUnstructuredGrid><PPoints>'
        '<PDataArray type="Float64" NumberOfComponents="3"/></PPoints>'
        + "".join(f'<Piece Source="{number}.vtu"/>' for number in range(3))
        + "</PUnstructuredGrid></VTKFile>"
    )
    (tmp_path / "a.vtm").write_text(
        '<VTKFile type="vtkMultiBlockDataSet" version="1.0"><vtkMultiBlockDataSet>'
        + "".join(f'<DataSet index="{number}" file="{number}.vtu"/>' for number in range(3))
        + "</vtkMultiBlockDataSet></VTKFile>"
    )
    assert read_dataset(tmp_path / summary).GetNumberOfCells() == 6
    piece = tmp_path / "2.vtu"
    piece.write_bytes(piece.read_bytes().replace(b'Points="12"', b'Points="1000000000000"'))
    errors = ranks.errors(2, lambda comm: read_dataset(tmp_path / summary, comm))
    assert all("2.vtu is damaged" in str(error) for error in errors)


@pytest.mark.parametrize("header", ["UInt32", "UInt64"])
@pytest.mark.parametrize("form", ["ascii", "binary", "raw", "base64"])
def test_an_absurd_last_offset_is_refused(tmp_path, form, header):
    def read(last_offset):
        appended = b""

        def array(name, values, components=1):
            nonlocal appended
            stored = np.dtype(header.lower()).type(values.nbytes).tobytes() + values.tobytes()
            start = f'<DataArray Name="{name}" type="Int64" NumberOfComponents="{components}"'
            if form == "ascii":
                return f'{start} format="ascii"> {" ".join(map(str, values))} </DataArray>'
            if form == "binary":
                return f'{start} format="binary"> {base64.b64encode(stored).decode()} </DataArray>'
            offset = len(appended)
            appended += stored if form == "raw" else base64.b64encode(stored)
            return f'{start} format="appended" offset="{offset}"/>'

        points = array("p", np.arange(6), 3)
        lines = array("connectivity", np.arange(2)) + array("offsets", np.array([last_offset]))
        text = (
            f'<VTKFile type="PolyData" version="1.0" byte_order="LittleEndian" '
            f'header_type="{header}"><PolyData><Piece NumberOfPoints="2" NumberOfLines="1">'
            f"<Points>{points}</Points><Lines>{lines}</Lines></Piece></PolyData>"
        ).encode()
        if appended:
            text += b'<AppendedData encoding="%b">_%b</AppendedData>' % (form.encode(), appended)
        (tmp_path / "a.vtp").write_bytes(text + b"</VTKFile>")
        return read_dataset(tmp_path / "a.vtp")

    assert read(2).GetNumberOfLines() == 1
    with pytest.raises(InputError, match="'connectivity' should have 1,000,000,000,000 values"):
        read(10**12)


@pytest.mark.parametrize(
    ("name", "body", "words"),
    [
        ("a.vtm", '<DataSet index="1000000000000" file="0.vtu"/>', "a.vtm needs .* of memory"),
        ("a.vtm", '<DataSet index="0" file="a.vtm"/>', "as a piece of itself"),
        (
            "a.pvtu",
            '<PPointData><PDataArray Name="last" NumberOfComponents="2000000000"/></PPointData>'
            '<Piece Source="0.vtu"/>',
            "a.pvtu claims 2,000,000,000",
        ),
    ],
)
def test_an_absurd_summary_is_refused(tmp_path, name, body, words):
    write_serial_xml(tmp_path / "0.vtu", numbered(GRIDS["mesh"]()))
    (tmp_path / name).write_text(f"<VTKFile><Whole>{body}</Whole></VTKFile>")
    with pytest.raises(ParablocksError, match=words):
        read_dataset(tmp_path / name)


def write_vtkhdf(path, extent=(10, 13, 20, 22, 0, 1), **dataset):
    with h5py.File(path, "w") as file:
        root = file.create_group("VTKHDF")
        root.attrs.update(Version=[1, 0], Type=np.bytes_("ImageData"), WholeExtent=extent)
        root.attrs.update(Origin=[0.0] * 3, Spacing=[2.0] * 3, Direction=np.eye(3).ravel())
        root.create_dataset("PointData/f", **(dataset or {"data": np.ones((2, 3, 4))}))
    return path


@pytest.mark.parametrize("name", ["a.hdf", "a.h5", "a.vtkhdf"])
def test_vtkhdf_is_known_under_any_name_and_refused_if_cut(tmp_path, name):
    path = write_vtkhdf(tmp_path / name, (0, 3, 0, 2, 0, 1))
    assert read_dataset(path).GetBounds() == (0, 6, 0, 4, 0, 2)
    assert not whole_after_cuts(path, stride=997)


@pytest.mark.parametrize("dataset", [{}, {"shape": (10**5,) * 3, "dtype": "f4", "chunks": True}])
def test_an_absurd_extent_in_vtkhdf_is_refused(tmp_path, dataset):
    with pytest.raises(InputError, match=r"a\.hdf is damaged: /VTKHDF/PointData/f should have"):
        read_dataset(write_vtkhdf(tmp_path / "a.hdf", (0, 99999) * 3, **dataset))


def test_vtkhdf_whose_values_are_in_a_missing_file_is_refused(tmp_path):
    layout = h5py.VirtualLayout((2, 3, 4), float)
    layout[:] = h5py.VirtualSource("gone.h5", "f", (2, 3, 4))
    with h5py.File(write_vtkhdf(tmp_path / "a.vtkhdf"), "r+") as file:
        file.create_virtual_dataset("VTKHDF/PointData/g", layout)
    with pytest.raises(InputError, match=r"in gone\.h5, which is missing"):
        read_dataset(tmp_path / "a.vtkhdf")


def test_every_real_file_of_vtks_passes_the_checks(data):
    paths = [path for path in data.rglob("*") if re.fullmatch(r"\.(vt.|hdf)", path.suffix)]
    assert len(paths) > 10
    for path in paths:
        assert sum(part.GetNumberOfCells() for part in datasets.leaves(read_dataset(path))) > 0
