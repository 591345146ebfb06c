"""BlockFileWriter and BlockFileReader, and VTK's XML written from several ranks."""

import copy
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.vtkCommonCore import vtkBitArray

from parablocks.comm import Group
from parablocks.filters import BlockThreshold, JetInCrossFlow
from parablocks.filters.parallel import BlockEntropy, BlockMorseSmale, BlockStreamlines
from parablocks.io import BlockFile, BlockFileReader, BlockFileWriter, write_blocks
from parablocks.io.vtk.endings import endings_for
from parablocks.io.vtk.files import read_dataset
from parablocks.io.vtk.xml_writing import write_xml
from support import datasets
from support.contents import contents_of, specs_of
from support.running import messages, run_all
from support.volumes import read, reader_of, refusal

pytestmark = pytest.mark.both_builds


def save(file, data, comm=None):
    writer = BlockFileWriter()
    writer.SetInput(data)
    writer.SetFileName(file)
    writer.SetCommunicator(comm)
    assert writer.Write(), writer.GetLastError()


def load(comm, file, ghosts=0):
    data = read(file, comm, ghosts=ghosts, kind=BlockFileReader)
    return data.GetClassName(), contents_of(data), specs_of(data)


def total(shares):
    return sum((share[1] for share in shares), Counter())


def save_pieces(comm, file, kind):
    data = datasets.filled(datasets.KINDS[kind]())
    if kind in ("polydata", "polyhedra", "explicit"):  # whole ones, which differ between ranks
        datasets.add(data.GetPointData(), "rank", np.full(data.GetNumberOfPoints(), comm.rank))
    else:
        data = datasets.piece(data, comm.rank, comm.size, ghosts=1)
    bits = datasets.arrays_of(data.GetPointData())["id"] % 2
    datasets.add_one_by_one(data.GetPointData(), "bits", vtkBitArray, bits.tolist())
    save(file, data, comm)
    return data.GetClassName(), contents_of(data), specs_of(data)


# VTK's Crop, which makes the pieces, garbles the cell data of those in the xz plane.
@pytest.mark.parametrize("kind", sorted(datasets.KINDS.keys() - {"polygons", "xz plane", "sheet"}))
def test_a_dataset_comes_back_whole_on_other_numbers_of_ranks(ranks, tmp_path, kind):
    written = ranks.run(3, save_pieces, file := tmp_path / "a.pblk", kind)
    for readers, ghosts in ((1, 0), (2, 1), (5, 0)):
        found = ranks.run(readers, load, file, ghosts)
        assert total(found) == total(written)
        assert found[0][2] == written[0][2]
        assert kind == "explicit" or {share[0] for share in found} == {written[0][0]}


def save_split(comm, file, split):
    whole = datasets.writable(datasets.KINDS["rectilinear"]())
    save(file, datasets.SPLITS[split](whole, comm.rank, comm.size), comm)
    return None, contents_of(whole)


@pytest.mark.parametrize("split", datasets.SPLITS)
def test_a_grid_is_written_once_however_it_reaches_the_ranks(ranks, tmp_path, split):
    written = ranks.run(3, save_split, file := tmp_path / "a.pblk", split)
    found = ranks.run(2, load, file)
    assert total(found) == written[0][1]
    assert all(share[1] for share in found)


def save_outputs(comm, folder):
    jet, written = JetInCrossFlow(), []
    jet.SetResolution(5)
    jet.UpdatePiece(comm.rank, comm.size, 0)
    walls = {"ComputeAscendingSeparatrices2": 1, "Scalars": "concentration"}
    for data in (jet.GetOutput(), datasets.composite([None, jet.GetOutput()])):
        for kind, properties in (
            (BlockThreshold, {"LowerThreshold": 0.01}),
            (BlockThreshold, {"LowerThreshold": 9}),
            (BlockThreshold, {"LowerThreshold": 0.01, "OutputMode": "Mask"}),
            (BlockStreamlines, {"NumberOfSeeds": 5, "MaximumSteps": 20}),
            (BlockMorseSmale, walls),
            (BlockEntropy, {"Radius": 1}),
        ):
            for output in run_all(kind, data, Communicator=comm, **properties):
                save(folder / f"{len(written)}.pblk", output, comm)
                with Group(comm) as group:
                    write_xml(group, folder / f"{len(written)}{endings_for(output)[0]}", output)
                written.append((output.GetClassName(), contents_of(output), specs_of(output)))
    return written


def test_every_output_of_every_filter_is_carried(ranks, tmp_path):
    for number, written in enumerate(zip(*ranks.run(3, save_outputs, tmp_path), strict=True)):
        found = ranks.run(2, load, tmp_path / f"{number}.pblk")
        assert {share[0] for share in found} == {written[0][0]}
        assert total(found) == total(written)
        assert found[0][2] | found[1][2] == set().union(*(share[2] for share in written))
        [summary] = tmp_path.glob(f"{number}.*vt?")
        assert contents_of(read_dataset(summary)) == total(written)


def save_trees(comm, folder):
    own = datasets.writable(datasets.image((3, 2, 2), origin=(2 * comm.rank, 0, 0)))
    parts = datasets.composite([own], model.vtkPartitionedDataSet)
    nested = datasets.composite([datasets.composite([None, own]), None])
    collection = model.vtkPartitionedDataSetCollection()
    collection.SetPartitionedDataSet(0, parts)
    for tree in (nested, collection):
        tree.GetMetaData(0).Set(tree.NAME(), '<a & "b">')
        datasets.add(tree.GetFieldData(), "note", [4.0])
    for name, data in {
        "own": own,
        "parts": parts,
        "nested": nested,
        "collection": collection,
    }.items():
        save(folder / f"{name}.pblk", data, comm)
    with Group(comm) as group:
        write_xml(group, folder / "nested.vtm", nested)
    return None, contents_of(own)


def test_composites_keep_their_tree_and_pieces_that_do_not_tile_stay_apart(ranks, tmp_path):
    written = total(ranks.run(3, save_trees, tmp_path))
    for name in ("own", "parts", "nested", "collection"):
        assert total(ranks.run(2, load, tmp_path / f"{name}.pblk")) == written
    assert contents_of(read_dataset(tmp_path / "nested.vtm")) == written
    for name in ("nested.pblk", "collection.pblk", "nested.vtm"):
        tree = read_dataset(tmp_path / name)
        assert tree.GetMetaData(0).Get(tree.NAME()) == '<a & "b">'
        assert name.endswith("vtm") or tree.GetFieldData().GetArray("note").GetValue(0) == 4


def save_xml(comm, file):
    whole = datasets.filled(datasets.KINDS["rectilinear"]())
    whole.GetPointData().SetActiveAttribute('short, <"odd"> é', 4)
    for data in (whole.GetPointData(), whole.GetCellData()):
        data.RemoveArray("text")
    with Group(comm) as group:
        write_xml(group, file, datasets.piece(whole, comm.rank, comm.size))
    return contents_of(whole)


def test_names_with_markup_stay_text_in_xml(ranks, tmp_path):
    expected = ranks.run(2, save_xml, file := tmp_path / '<a & "b">.pvtr')[0]
    assert contents_of(read_dataset(file)) == expected


def test_blanking_survives_and_a_sub_extent_is_read_alone(tmp_path):
    grid = datasets.writable(datasets.image())
    grid.AllocateCellGhostArray().SetValue(1, model.vtkDataSetAttributes.HIDDENCELL)
    save(file := tmp_path / "a.pblk", grid)
    (reader := reader_of(file, kind=BlockFileReader)).UpdateExtent((1, 3, 0, 1, 0, 1))
    cells = datasets.arrays_of(reader.GetOutput().GetCellData())
    assert (cells["id"].tolist(), cells["vtkGhostType"].tolist()) == ([1, 2], [32, 0])


def test_a_series_of_block_files_has_the_times_that_were_written(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(5 * 8.0).reshape(5, 2, 2, 2, 1))
    for time in (1, 4):
        save(tmp_path / f"{time}.pblk", read(tmp_path / "a.npy", time=time))
    assert reader_of(tmp_path / "*.pblk", kind=BlockFileReader).GetTimestepValues() == [1, 4]
    last = read(tmp_path / "*.pblk", time=4, kind=BlockFileReader)
    assert last.GetPointData().GetScalars().GetRange() == (32, 39)


def damaged(comm, file):
    return refusal(file, comm, kind=BlockFileReader)


def test_damage_in_one_block_fails_on_every_rank(ranks, tmp_path):
    ranks.run(3, save_pieces, file := tmp_path / "a.pblk", "unstructured")
    data = bytearray(file.read_bytes())
    data[int(BlockFile(file).index["offset"][2]) - 9] ^= 1
    file.write_bytes(data)
    [error] = set(ranks.run(3, damaged, file))
    assert "a.pblk is damaged: the array" in error and "of block 1 fails its checksum" in error


def test_a_writer_without_a_name_or_a_folder_says_so(tmp_path):
    writer = BlockFileWriter()
    writer.SetInput(datasets.image())
    for name, words in (("", "Set FileName"), (tmp_path / "no" / "a.pblk", "there is no folder")):
        writer.SetFileName(name)
        with messages():
            assert not writer.Write()
        assert words in writer.GetLastError()


NONSENSE = [None, -1, 0, 3, 2**31, 2**70, 1.5, "", "vtkTable", "tiled", [], [1], {}]


def garbled(value, random):
    """``value`` with one thing somewhere in it replaced or left out."""
    if not (isinstance(value, dict | list) and value and random.random() < 0.9):
        return NONSENSE[random.integers(len(NONSENSE))]
    value, keys = copy.copy(value), list(value if isinstance(value, dict) else range(len(value)))
    key = keys[random.integers(len(keys))]
    value[key] = garbled(value[key], random)
    if random.random() < 0.1:
        del value[key]
    return value


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    file, found = tmp_path_factory.mktemp("samples") / "a.pblk", []
    grids = [
        datasets.filled(datasets.KINDS[kind]()) for kind in ("rectilinear", "xy plane", "sheet")
    ]
    meshes = [datasets.filled(datasets.KINDS[kind]()) for kind in ("polyhedra", "polydata")]
    for data in (*grids, *meshes, datasets.composite(grids)):
        save(file, data)
        found.append((list(BlockFile(file)), BlockFile(file).description))
    return file, found


@given(st.integers(0, 2**32))
def test_nonsense_with_correct_checksums_is_refused_or_harmless(samples, seed):
    (file, found), random = samples, np.random.default_rng(seed)
    for (first, *rest), description in found:
        key = random.choice(list(first.arrays))
        values = first.arrays[key]
        changed = [values[1:], values[..., None], values.view("u1"), np.full_like(values, 99)]
        choices = [
            (replace(first, header=garbled(first.header, random)), description),
            (replace(first, arrays=first.arrays | {key: changed[random.integers(4)]}), description),
            (first, garbled(description, random)),
        ]
        block, description = choices[random.integers(3)]
        write_blocks(Group(), file, [block, *rest], description)
        error = refusal(file, kind=BlockFileReader)
        assert not error or "a.pblk" in error, error
