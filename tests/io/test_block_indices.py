"""A composite file that has been edited by hand loses no block."""

import pytest
from vtkmodules.vtkCommonDataModel import vtkMultiBlockDataSet
from vtkmodules.vtkIOXML import vtkXMLMultiBlockDataWriter

from parablocks.bridge.datasets import leaves
from parablocks.io import FileError
from parablocks.io.vtk.files import read_dataset
from support import datasets
from support.vtk_writers import write_serial_xml

pytestmark = pytest.mark.both_builds

KINDS = {".vtm": "vtkMultiBlockDataSet", ".vtpc": "vtkPartitionedDataSetCollection"}


def write_composite(path, tag, indices):
    """The block with the index n holds an image of n + 2 points."""
    body = ""
    for index in indices:
        write_serial_xml(path.parent / f"{index}.vti", datasets.image((index + 2, 1, 1)))
        body += f'<{tag} index="{index}"><DataSet index="0" file="{index}.vti"/></{tag}>'
    kind = KINDS[path.suffix]
    path.write_text(f'<VTKFile type="{kind}" version="1.0"><{kind}>{body}</{kind}></VTKFile>')
    return path


def sizes_in(data):
    return [part.GetNumberOfPoints() for part in leaves(data)]


@pytest.mark.parametrize("indices", [[1], [0, 2], [1, 2, 3], [5, 0, 3]])
@pytest.mark.parametrize(
    ("name", "tag"), [("a.vtm", "Block"), ("a.vtm", "Piece"), ("a.vtpc", "Partitions")]
)
def test_blocks_after_a_gap_in_the_indices_are_read(tmp_path, ranks, name, tag, indices):
    path, expected = write_composite(tmp_path / name, tag, indices), sorted(n + 2 for n in indices)
    assert sizes_in(read_dataset(path)) == expected
    shares = ranks.run(2, lambda comm: sizes_in(read_dataset(path, comm)))
    assert sorted(shares[0] + shares[1]) == expected


def test_the_other_blocks_keep_their_places_names_and_time_when_one_is_deleted(tmp_path):
    whole = vtkMultiBlockDataSet()
    datasets.add(whole.GetFieldData(), "TimeValue", [0.25])
    for index, name in enumerate(["inlet", "walls", "Düse"]):
        whole.SetBlock(index, inner := vtkMultiBlockDataSet())
        whole.GetMetaData(index).Set(whole.NAME(), name)
        inner.SetBlock(0, datasets.image((index + 2, 1, 1)))
    writer, path = vtkXMLMultiBlockDataWriter(), tmp_path / "a.vtm"
    writer.SetInputData(whole)
    writer.SetFileName(str(path))
    assert writer.Write()
    before, _, after = path.read_bytes().partition(b"<Block ")
    path.write_bytes(before + after.partition(b"</Block>")[2])

    read = read_dataset(path)
    assert (sizes_in(read), read.GetBlock(0)) == ([3, 4], None)
    assert read.GetMetaData(2).Get(whole.NAME()) == "Düse"
    assert read.GetFieldData().GetArray("TimeValue").GetValue(0) == 0.25


def test_a_repeated_index_is_refused(tmp_path):
    with pytest.raises(FileError, match="several blocks with the index 1"):
        read_dataset(write_composite(tmp_path / "a.vtm", "Block", [0, 1, 1]))
