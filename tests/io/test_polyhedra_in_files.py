"""Polyhedra are read with their faces by any VTK, or refused before its readers can crash."""

import re

import pytest
from vtkmodules.vtkCommonDataModel import VTK_POLYHEDRON, VTK_TETRA

from parablocks.bridge.datasets import leaves
from parablocks.io import FileError
from parablocks.io.vtk.files import read_dataset
from support.sample_meshes import mesh_of
from support.vtk_writers import ENCODINGS, write_legacy, write_serial_xml

pytestmark = pytest.mark.both_builds

CORNERS = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]]
FACES = [[1, 2, 3], [1, 4, 2], [2, 4, 3], [3, 4, 1]]
STREAM = "4  3 1 2 3  3 1 4 2  3 2 4 3  3 3 4 1"
WRONG_STREAMS = [
    ("9" + STREAM[1:], "another number of faces"),
    ("3" + STREAM[1:], "another number of faces"),
    (STREAM.replace("3 2 4 3", "9 2 4 3"), "claims 9 points"),
    (STREAM.replace("3 2 4 3", "3 2 7 3"), "has the point 7, of only 5"),
]
LISTS = {
    "face_connectivity": "1 2 3 1 4 2 2 4 3 3 4 1",
    "face_offsets": "3 6 9 12",
    "polyhedron_to_faces": "0 1 2 3",
    "polyhedron_offsets": "0 4",
}
SUMMARIES = {
    "a.pvtu": '<VTKFile type="PUnstructuredGrid"><PUnstructuredGrid><PPoints>'
    '<PDataArray type="Float32" NumberOfComponents="3"/></PPoints>'
    '<Piece Source="piece.vtu"/></PUnstructuredGrid></VTKFile>',
    "a.vtm": '<VTKFile type="vtkMultiBlockDataSet" version="1.0"><vtkMultiBlockDataSet>'
    '<Block index="1"><DataSet index="2" file="piece.vtu"/></Block>'
    "</vtkMultiBlockDataSet></VTKFile>",
    "a.vtpc": '<VTKFile type="vtkPartitionedDataSetCollection" version="1.0">'
    '<vtkPartitionedDataSetCollection><Partitions index="0"><DataSet index="0" file="piece.vtu"/>'
    "</Partitions></vtkPartitionedDataSetCollection></VTKFile>",
}


def mesh():
    return mesh_of(CORNERS, [(VTK_TETRA, [0, 1, 2, 3]), (VTK_POLYHEDRON, FACES)])


def faces_in(path):
    return faces_of(read_dataset(path).GetCell(1))


def faces_of(cell):
    faces = map(cell.GetFace, range(cell.GetNumberOfFaces()))
    return [[face.GetPointId(n) for n in range(3)] for face in faces]


def write_vtu(path, pieces=1, **faces):
    """The mesh as it might be typed, with these arrays for its faces, once in each piece."""
    lists = {"connectivity": "0 1 2 3 1 2 3 4", "offsets": "4 8", "types": "10 42", **faces}
    piece = (
        '<Piece NumberOfPoints="5" NumberOfCells="2"><Points>'
        '<DataArray type="Float32" NumberOfComponents="3" format="ascii">'
        + " ".join(str(x) for corner in CORNERS for x in corner)
        + "</DataArray></Points><Cells>"
        + "".join(
            f'<DataArray type="Int64" Name="{name}" format="ascii">{values}</DataArray>'
            for name, values in lists.items()
        )
        + "</Cells></Piece>"
    )
    grid = f"<UnstructuredGrid>{piece * pieces}</UnstructuredGrid>"
    version = "2.3" if "face_connectivity" in faces else "1.0"
    path.write_text(f'<VTKFile type="UnstructuredGrid" version="{version}">{grid}</VTKFile>')
    return path


def write_summaries(folder):
    for name, text in SUMMARIES.items():
        (folder / name).write_text(text)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_sound_faces_are_read_in_any_encoding(tmp_path, encoding):
    assert faces_in(write_serial_xml(tmp_path / "a.vtu", mesh(), encoding)) == FACES


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("version", [42, 51])
def test_sound_faces_are_read_from_a_legacy_file(tmp_path, binary, version):
    assert faces_in(write_legacy(tmp_path / "a.vtk", mesh(), binary, version)) == FACES


@pytest.mark.parametrize(("stream", "words"), WRONG_STREAMS)
def test_a_wrong_face_stream_in_xml_is_refused(tmp_path, stream, words):
    assert faces_in(write_vtu(tmp_path / "a.vtu", faces=STREAM, faceoffsets="-1 17")) == FACES
    with pytest.raises(FileError, match=words):
        read_dataset(write_vtu(tmp_path / "a.vtu", faces=stream, faceoffsets="-1 17"))


@pytest.mark.parametrize("version", [42, 51])
@pytest.mark.parametrize(("stream", "words"), WRONG_STREAMS)
def test_a_wrong_face_stream_in_a_legacy_file_is_refused(tmp_path, version, stream, words):
    path = write_legacy(tmp_path / "a.vtk", mesh(), version=version)
    path.write_text(re.sub(r"\s+".join(STREAM.split()), stream, path.read_text()))
    with pytest.raises(FileError, match=words):
        read_dataset(path)


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("face_connectivity", "1 2 3 1 4 2 2 4 3 3 4 900", "has the point 900"),
        ("face_offsets", "3 9 6 12", "'face_offsets' is out of order"),
        ("polyhedron_to_faces", "0 1 2 900", "'face_offsets' should have 901 values"),
        ("polyhedron_to_faces", "0 1 -2 3", "has the face -2"),
        ("polyhedron_offsets", "0 900", "'polyhedron_to_faces' should have 900 values"),
    ],
)
def test_wrong_lists_of_faces_are_refused(tmp_path, name, values, words):
    with pytest.raises(FileError, match=words):
        read_dataset(write_vtu(tmp_path / "a.vtu", **(LISTS | {name: values})))


@pytest.mark.parametrize("opened", ["piece.vtu", *SUMMARIES])
@pytest.mark.parametrize("size", [1, 2, 4])
def test_the_lists_of_newer_files_give_the_faces_in_any_vtk(tmp_path, ranks, opened, size):
    write_vtu(tmp_path / "piece.vtu", pieces=3, **LISTS)
    write_summaries(tmp_path)

    def corners_of_faces(comm):
        return [
            [[list(part.GetPoint(n)) for n in face] for face in faces_of(part.GetCell(cell))]
            for part in leaves(read_dataset(tmp_path / opened, comm))
            for cell in range(1, part.GetNumberOfCells(), 2)
        ]

    expected = [[CORNERS[n] for n in face] for face in FACES]
    assert [cell for own in ranks.run(size, corners_of_faces) for cell in own] == [expected] * 3


def test_polyhedra_without_faces_are_refused(tmp_path):
    with pytest.raises(FileError, match="polyhedra, but not their faces"):
        read_dataset(write_vtu(tmp_path / "a.vtu"))


@pytest.mark.parametrize("opened", ["piece.vtu", *SUMMARIES])
def test_a_piece_with_wrong_faces_is_named_on_every_rank(tmp_path, ranks, opened):
    write_vtu(tmp_path / "piece.vtu", faces=WRONG_STREAMS[0][0], faceoffsets="-1 17")
    write_summaries(tmp_path)
    errors = ranks.errors(2, lambda comm: read_dataset(tmp_path / opened, comm))
    assert all("piece.vtu is damaged" in str(error) for error in errors)
