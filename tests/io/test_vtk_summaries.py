"""Files in pieces lose nothing, though VTK's readers of them do."""

import re

import numpy as np
import pytest
from vtkmodules.vtkCommonCore import vtkBitArray, vtkStringArray
from vtkmodules.vtkCommonDataModel import vtkTable

from parablocks.bridge.datasets import box_of, leaves
from parablocks.datamodel.grid_cells import cells_in
from parablocks.io.vtk.files import read_dataset
from support import datasets, ghosts
from support.contents import contents_of
from support.datasets import arrays_of
from support.vtk_writers import write_serial_xml

pytestmark = pytest.mark.both_builds


def write_summary(path, parts, whole=None):
    """The pieces are VTK's own, and the summary declares what the first of them has."""
    kind, rows = parts[0].GetClassName().removeprefix("vtk"), ""
    for number, part in enumerate(parts):
        piece = write_serial_xml(path.with_name(f"{number}.{path.suffix[2:]}"), part, "base64")
        extent = 'Extent="{} {} {} {} {} {}"'.format(*part.GetExtent()) if whole else ""
        rows += f'<Piece {extent} Source="{piece.name}"/>'
    first = path.with_name(f"0.{path.suffix[2:]}").read_text()
    for tag in ("PointData", "CellData", "RowData", "Points", "Coordinates"):
        if found := re.search(rf"<{tag}([^>]*)>(.*)</{tag}>", first, re.DOTALL):
            stated = re.findall(r"<(?:Data)?Array (.*?) format=", found[2])
            declared = "".join(f"<PDataArray {words}/>" for words in stated)
            rows = f"<P{tag}{found[1]}>{declared}</P{tag}>{rows}"
    extent = 'WholeExtent="{} {} {} {} {} {}"'.format(*whole.GetExtent()) if whole else ""
    path.write_text(f'<VTKFile type="P{kind}"><P{kind} {extent}>{rows}</P{kind}></VTKFile>')
    return path


def labelled(data, first=0):
    """With a number, a text and a bit for each point and cell, which follow from one another."""
    for holder, count in (
        (data.GetPointData(), data.GetNumberOfPoints()),
        (data.GetCellData(), data.GetNumberOfCells()),
    ):
        datasets.add(holder, "id", np.arange(first, first + count))
    datasets.add(data.GetFieldData(), "note", [4.5])
    return with_text(data)


def with_text(data):
    for holder in (data.GetPointData(), data.GetCellData()):
        ids = arrays_of(holder)["id"].tolist()
        datasets.add_one_by_one(holder, "text", vtkStringArray, (f"ñ{n}" for n in ids))
        datasets.add_one_by_one(holder, "bit", vtkBitArray, (n % 3 == 0 for n in ids))
    return data


def checked_cell_ids(comm, path):
    data = read_dataset(path, comm)
    if not data.GetNumberOfCells():
        return []
    assert arrays_of(data.GetFieldData())["note"] == 4.5
    for found in map(arrays_of, (data.GetPointData(), data.GetCellData())):
        assert found["text"].tolist() == [f"ñ{n}" for n in found["id"]]
        assert found["bit"].tolist() == (found["id"] % 3 == 0).tolist()
    return found["id"].tolist()


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("image", "a.vti"),
        ("xy plane", "a.pvti"),
        ("rectilinear", "a.pvtr"),
        ("curvilinear", "a.pvts"),
    ],
)
def test_text_and_bits_of_a_grid_are_read_on_any_ranks(tmp_path, ranks, kind, name):
    whole, path = labelled(datasets.KINDS[kind]()), tmp_path / name
    if name == "a.vti":
        write_serial_xml(path, whole, "base64")
    else:
        write_summary(path, [with_text(datasets.piece(whole, n, 2)) for n in range(2)], whole)
    every = list(range(whole.GetNumberOfCells()))
    assert checked_cell_ids(None, path) == every
    assert sorted(np.concatenate(ranks.run(3, checked_cell_ids, path))) == every


@pytest.mark.parametrize(
    ("kinds", "name"),
    [(["unstructured", "polyhedra", "unstructured"], "a.pvtu"), (["polydata"] * 2, "a.pvtp")],
)
def test_text_bits_and_polyhedra_of_a_mesh_are_read_on_any_ranks(tmp_path, ranks, kinds, name):
    parts = [labelled(datasets.KINDS[kind](), 1000 * n) for n, kind in enumerate(kinds)]
    for part in parts:
        part.GetPointData().SetActiveGlobalIds("id")
        part.GetCellData().SetActiveGlobalIds("id")
    path = write_summary(tmp_path / name, parts)
    every = [n for part in parts for n in arrays_of(part.GetCellData())["id"]]
    assert sorted(checked_cell_ids(None, path)) == every
    assert sorted(np.concatenate(ranks.run(3, checked_cell_ids, path))) == every
    assert contents_of(read_dataset(path)) == contents_of(datasets.composite(parts))


def test_every_piece_and_column_of_a_table_is_read(tmp_path):
    parts = [vtkTable(), vtkTable()]
    for number, part in enumerate(parts):
        datasets.add(part.GetRowData(), "n", [2 * number, 2 * number + 1])
        datasets.add_one_by_one(part.GetRowData(), "text", vtkStringArray, ["a", str(number)])
    found = arrays_of(read_dataset(write_summary(tmp_path / "a.pvtt", parts)).GetRowData())
    assert (found["n"].tolist(), found["text"].tolist()) == ([0, 1, 2, 3], ["a", "0", "a", "1"])


def test_an_image_in_pieces_is_turned_as_they_say(tmp_path):
    whole = labelled(datasets.KINDS["turned image"]())
    parts = [with_text(datasets.piece(whole, n, 2)) for n in range(2)]
    path = write_summary(tmp_path / "a.pvti", parts, whole)
    assert read_dataset(path).GetBounds() == pytest.approx(whole.GetBounds())


@pytest.mark.parametrize("marking", ["cells", "cells and shared points", "points"])
def test_pieces_that_overlap_give_the_values_of_their_owners(ranks, size, tmp_path, marking):
    parts = leaves(ghosts.pieces("image", marking))
    path = write_summary(tmp_path / "a.pvti", parts, ghosts.whole("image"))
    on_points, on_cells = marking != "cells", marking != "points"

    def check(comm):
        piece, whole = read_dataset(path, comm), ghosts.whole("image")
        box, points = box_of(piece.GetExtent()), box_of(whole.GetExtent())
        for place, is_marked, own, everything in (
            (0, on_points, box, points),
            (1, on_cells, cells_in(box), cells_in(points)),
        ):
            found, right = (arrays_of(data.GetAttributes(place)) for data in (piece, whole))
            if is_marked:
                expected = right["id"].reshape(everything.shape)[own.within(everything)]
                assert found["id"].tolist() == expected.ravel().tolist()
                assert not found["vtkGhostType"].any()

    ranks.run(size, check)
