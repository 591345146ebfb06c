"""The filters that keep a gradient and its pairs give what a new filter gives."""

import gc

import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy

from parablocks.analysis.morse_smale.gradient import BlockGradient
from parablocks.filters.parallel import BlockMergeTree, BlockMorseSmale
from support.datasets import add, explicit, image, piece, points_of
from support.marks import full
from support.mesh_topology import EVERY_OUTPUT
from support.rows import all_rows
from support.running import configured, messages, run_all
from support.sample_meshes import MESH_SPLITS, MESHES, noisy
from support.topology import found_anew

LABELS = "DescendingManifold", "AscendingManifold", "MorseSmaleManifold"
FILTERS = {
    "complex": (BlockMorseSmale, EVERY_OUTPUT, 3, LABELS),
    "tree": (BlockMergeTree, {"TreeType": "Split"}, 2, ("SegmentationId", "Simplified")),
}


def updated(algorithm):
    """The outputs, and whether a gradient was computed for them."""
    _, is_new = found_anew(algorithm.Update)
    assert not algorithm.GetLastError()
    return list(map(algorithm.GetOutput, range(algorithm.GetNumberOfOutputPorts()))), is_new


def share_of(name, split, comm):
    if name == "grid":
        return piece(noisy(image((9, 8, 7))), comm.rank, comm.size)
    return MESH_SPLITS[split](noisy(MESHES[name]()), comm.rank, comm.size)


@pytest.mark.parametrize("kind", FILTERS)
@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("grid", None),
        ("mixed", "scattered"),
        ("surface", "every rank"),
        *(full("tetrahedra", split) for split in MESH_SPLITS),
    ],
)
def test_a_higher_or_a_lower_threshold_gives_the_bits_of_a_new_filter(
    ranks, size, kind, name, split
):
    def body(comm):
        cls, rules, *labels = FILTERS[kind]
        data, rules = share_of(name, split, comm), rules | {"Communicator": comm}
        kept, found = configured(cls, data, "f", KeepPairs="On", **rules), []
        for threshold in (0.2, 0.6, 0, 0.2):
            kept.SetPersistenceThreshold(threshold)
            outputs, is_new = updated(kept)
            fresh = run_all(cls, data, "f", PersistenceThreshold=threshold, **rules)
            found.append((is_new, all_rows(outputs, *labels) == all_rows(fresh, *labels)))
        return found

    assert ranks.run(size, body) == [[(True, True), *[(False, True)] * 3]] * size


def other_values(algorithm, data):
    vtk_to_numpy(data.GetPointData().GetArray("f"))[::5] = 7  # in place, and VTK is not told


def other_array(algorithm, data):
    add(data.GetPointData(), "g", np.cos(np.arange(data.GetNumberOfPoints(), dtype="f4")))
    algorithm.SetInputArrayToProcess(0, 0, 0, 0, "g")


def other_places(algorithm, data):
    if data.IsA("vtkImageData"):
        data.SetSpacing(1, 2, 3)
    else:
        vtk_to_numpy(data.GetPoints().GetData())[:] = 2 * points_of(data)


def blanked_cells(algorithm, data):
    add(
        data.GetCellData(),
        "vtkGhostType",
        32 * (np.arange(data.GetNumberOfCells()) < 40).astype("u1"),
    )


@pytest.mark.parametrize("change", [other_values, other_array, other_places, blanked_cells])
@pytest.mark.parametrize("made", [lambda grid: grid, explicit], ids=["grid", "mesh"])
def test_a_changed_input_is_not_served_from_what_was_kept(made, change):
    data = noisy(made(image((7, 6, 5))))
    kept, fresh = (configured(BlockMorseSmale, data, "f", KeepPairs=k) for k in (True, False))
    kept.Update()
    for algorithm in (kept, fresh):
        algorithm.SetPersistenceThreshold(0.1)
    change(kept, data)
    fresh.name_array(kept.named_array().name, False)
    (found, is_new), (expected, _) = updated(kept), updated(fresh)
    assert is_new and all_rows(found, 3, LABELS) == all_rows(expected, 3, LABELS)


def test_a_join_tree_is_not_served_from_a_split_tree():
    tree = configured(BlockMergeTree, noisy(image((7, 6, 5))), "f", KeepPairs="On")
    tree.Update()
    tree.SetTreeType("Split")
    assert updated(tree)[1]


def test_an_abort_drops_what_was_kept():
    kept = configured(BlockMorseSmale, noisy(image((7, 6, 5))), "f", KeepPairs="On")
    kept.Update()
    kept.SetPersistenceThreshold(0.3)
    tag = kept.AddObserver("ProgressEvent", lambda caller, _: caller.SetAbortExecute(1))
    with messages():
        kept.Update()
    assert "Aborted" in kept.GetLastError()
    kept.RemoveObserver(tag)
    kept.SetAbortExecute(0)
    kept.SetPersistenceThreshold(0.2)
    assert updated(kept)[1]


@pytest.mark.parametrize("made", [lambda grid: grid, explicit], ids=["grid", "mesh"])
def test_what_was_kept_is_freed_at_once_with_its_input_or_its_filter(made):
    def blocks():
        return sum(issubclass(type(each), BlockGradient) for each in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before, kept = blocks(), BlockMorseSmale(scalars="f", keep_pairs="On")
        for size in (5, 6):
            kept.SetInputData(noisy(made(image((7, 6, size)))))
            kept.Update()
            assert blocks() == before + 1
        del kept
        assert blocks() == before
    finally:
        gc.enable()


def test_plain_python_keeps_nothing_by_default():
    plain = configured(BlockMorseSmale, noisy(image((7, 6, 5))), "f")
    plain.Update()
    plain.SetPersistenceThreshold(0.3)
    assert updated(plain)[1]
