import itertools

import numpy as np
import pytest
from vtkmodules import vtkCommonCore as core
from vtkmodules import vtkCommonDataModel as model

from parablocks.filters import BlockThreshold
from support import datasets
from support.cells import assert_same_cells, by_id, vtk_threshold
from support.datasets import KINDS, SPLITS, add, arrays_of, filled, image
from support.running import CELLS, POINTS, configured, run

RANGE = {"LowerThreshold": 0.125, "UpperThreshold": 0.875}


def agrees(data, array, **properties):
    ours = run(BlockThreshold, data, array, **properties)
    assert_same_cells(ours, vtk_threshold(without_turned_voxels(data), array, **properties))
    return ours


def without_turned_voxels(data):
    """VTK gives a turned image voxels, which cannot be turned, and the same points hexahedra."""
    if not data.IsA("vtkImageData") or data.GetDirectionMatrix().IsIdentity():
        return data
    grid = datasets.structured(data)
    grid.CopyAttributes(data)
    return grid


def kept_ids(data, array, **properties):
    return arrays_of(run(BlockThreshold, data, array, **properties).GetCellData())["id"].tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_every_rule_keeps_what_vtk_keeps(kind):
    data, counts = filled(KINDS[kind]()), set()
    for where, method, every, continuous, invert in itertools.product(
        (POINTS, CELLS), range(3), *[(0, 1)] * 3
    ):
        rule = {"AllScalars": every, "UseContinuousCellRange": continuous, "Invert": invert}
        ours = agrees(data, (where, "value"), ThresholdMethod=method, **RANGE, **rule)
        counts.add(ours.GetNumberOfCells())
    assert len(counts) > 6


@pytest.mark.parametrize("kind", KINDS)
def test_all_cells_or_none_may_pass(kind):
    data = filled(KINDS[kind]())
    everything = agrees(data, "value", LowerThreshold=0, UpperThreshold=1)
    assert everything.GetNumberOfCells() == data.GetNumberOfCells()
    assert agrees(data, "value", LowerThreshold=2, UpperThreshold=3).GetNumberOfPoints() == 0


@pytest.mark.parametrize("where", [POINTS, CELLS])
@pytest.mark.parametrize(("mode", "component"), [(0, 0), (0, 2), (0, 3), (1, 0), (2, 0)])
def test_vectors_are_tested_as_in_vtk(where, mode, component):
    if component == 3 and core.vtkVersion.GetVTKVersion() < "9.3":
        pytest.skip("This vtkThreshold has no magnitude.")
    choice = {"ComponentMode": mode, "SelectedComponent": component}
    for every in (0, 1):
        agrees(filled(image()), (where, "vector"), AllScalars=every, **RANGE, **choice)


def test_the_component_after_the_last_is_the_magnitude():
    data = filled(image())
    lengths = np.linalg.norm(arrays_of(data.GetCellData())["vector"], axis=1)
    found = kept_ids(data, (CELLS, "vector"), SelectedComponent=3, LowerThreshold=1)
    assert found == np.flatnonzero(lengths >= 1).tolist()


@pytest.mark.parametrize("kind", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"])
def test_every_type_of_number_is_compared_as_in_vtk(kind):
    data = filled(image())
    values = np.random.default_rng(0).integers(0, 12, data.GetNumberOfPoints()).astype(kind)
    values[::31] = (np.finfo if kind[0] == "f" else np.iinfo)(kind).max
    add(data.GetPointData(), "typed", values)
    assert agrees(data, "typed", LowerThreshold=0.5, UpperThreshold=11).GetNumberOfCells()


def test_a_float32_value_is_not_rounded_to_meet_the_threshold():
    data = filled(image((3, 1, 1)))
    add(data.GetCellData(), "tenth", np.float32([0.1, 0.05]))
    assert kept_ids(data, (CELLS, "tenth"), UpperThreshold=0.1) == [1]


def test_nan_is_in_no_range():
    data = filled(image((5, 1, 1)))
    add(data.GetPointData(), "holed", [1, np.nan, 1, np.inf, 1])
    assert kept_ids(data, "holed") == [2, 3]
    assert kept_ids(data, "holed", Invert=1) == [0, 1]
    assert kept_ids(data, "holed", AllScalars=0) == [0, 1, 2, 3]


def test_a_continuous_range_works_below_zero():
    """vtkThreshold starts a cell's maximum at the smallest positive number, and keeps too much."""
    data = filled(image((4, 1, 1)))
    add(data.GetPointData(), "cold", [-9.0, -8, -1, -0.5])
    rule = {"AllScalars": 0, "UseContinuousCellRange": 1}
    assert kept_ids(data, "cold", LowerThreshold=-5, UpperThreshold=-4, **rule) == [1]


def test_bit_arrays_are_carried_and_can_be_tested():
    data = filled(image())
    bits = np.arange(data.GetNumberOfCells()) % 3 == 0
    datasets.add_one_by_one(data.GetCellData(), "bits", core.vtkBitArray, bits.tolist())
    assert kept_ids(data, (CELLS, "bits"), LowerThreshold=1) == np.flatnonzero(bits).tolist()
    cells = run(BlockThreshold, data, "value", **RANGE).GetCellData()
    assert cells.GetArray("bits").IsA("vtkBitArray")
    assert np.array_equal(arrays_of(cells)["bits"], bits[arrays_of(cells)["id"]])


def test_roles_component_names_and_field_data_are_kept():
    output = run(BlockThreshold, filled(image()), **RANGE)
    assert output.GetPointData().GetScalars().GetName() == "value"
    assert output.GetCellData().GetVectors().GetComponentName(1) == "north"
    assert arrays_of(output.GetFieldData())["time"] == [1.5]


def test_a_polyhedron_keeps_its_faces():
    def faces(grid):
        for cell in map(grid.GetCell, range(grid.GetNumberOfCells())):
            for face in map(cell.GetFace, range(cell.GetNumberOfFaces())):
                yield [grid.GetPoint(face.GetPointId(n)) for n in range(3)]

    data = filled(KINDS["polyhedra"]())
    ours = run(BlockThreshold, data, "value", **RANGE)
    assert list(faces(ours)) == list(faces(vtk_threshold(data, "value", **RANGE)))


@pytest.mark.parametrize("invert", [0, 1])
def test_blanked_cells_are_never_kept(invert):
    data = filled(datasets.structured(image()))
    data.BlankCell(3)
    data.BlankPoint(100)
    limits = {"LowerThreshold": 2} if invert else {}
    visible = [n for n in range(data.GetNumberOfCells()) if data.IsCellVisible(n)]
    assert len(visible) < data.GetNumberOfCells() - 1
    assert kept_ids(data, "value", Invert=invert, **limits) == visible


def test_ghost_cells_stay_ghosts():
    output = agrees(datasets.piece(filled(image()), 0, 2, ghosts=1), "value", **RANGE)
    assert set(arrays_of(output.GetCellData())["vtkGhostType"]) == {0, 1}


@pytest.mark.parametrize("kind", [model.vtkMultiBlockDataSet, model.vtkPartitionedDataSet])
def test_a_composite_keeps_its_tree(kind):
    parts = [filled(KINDS[name]()) for name in ("image", "unstructured", "polydata")]
    blocks_without_array = [image()] if kind is model.vtkMultiBlockDataSet else []
    tree = datasets.composite([parts[0], None, *parts[1:], *blocks_without_array], kind)
    nested = datasets.composite([tree]) if kind is model.vtkMultiBlockDataSet else tree
    nested.GetMetaData(0).Set(nested.NAME(), "first")
    output = run(BlockThreshold, nested, "value", **RANGE)
    assert output.GetClassName() == nested.GetClassName()
    assert output.GetMetaData(0).Get(nested.NAME()) == "first"
    first, second, third, *others = datasets.leaves(output)
    assert [other.GetNumberOfCells() for other in others] == [0] * len(blocks_without_array)
    for ours, part in zip((first, second, third), parts, strict=True):
        assert_same_cells(ours, vtk_threshold(part, "value", **RANGE))


def test_an_amr_dataset_gives_the_cells_that_are_not_refined():
    from vtkmodules.vtkFiltersAMR import vtkAMRGaussianPulseSource

    pulse = vtkAMRGaussianPulseSource()
    pulse.Update()
    amr, array = pulse.GetOutput(), (CELLS, "Gaussian-Pulse")
    grids = datasets.leaves(amr)
    visible = [sum(map(g.IsCellVisible, range(g.GetNumberOfCells()))) for g in grids]
    assert sum(visible) < amr.GetNumberOfCells()
    found = datasets.leaves(run(BlockThreshold, amr, array))
    assert [grid.GetNumberOfCells() for grid in found] == visible
    masked = datasets.leaves(run(BlockThreshold, amr, array, OutputMode="Mask"))
    assert [arrays_of(grid.GetCellData())["ThresholdMask"].sum() for grid in masked] == visible


@pytest.mark.parametrize("kind", KINDS)
def test_a_mask_is_a_byte_a_cell_on_the_same_grid(kind):
    data = filled(KINDS[kind]())
    output = run(BlockThreshold, data, "value", OutputMode="Mask", **RANGE)
    mask = arrays_of(output.GetCellData())["ThresholdMask"]
    expected = arrays_of(vtk_threshold(data, "value", **RANGE).GetCellData())["id"]
    assert output.GetClassName() == data.GetClassName()
    assert output.GetPointData().GetArray("value") is data.GetPointData().GetArray("value")
    assert (mask.dtype, np.flatnonzero(mask).tolist()) == (np.uint8, expected.tolist())
    assert not data.GetCellData().HasArray("ThresholdMask")


def test_the_output_follows_a_change_of_mode_and_outlives_the_filter():
    data = filled(image())
    threshold, kinds = configured(BlockThreshold, data, **RANGE), []
    for mode in ("Cells", "Mask", "Cells"):
        threshold.SetOutputMode(mode)
        threshold.Update()
        kinds.append(threshold.GetOutput().GetClassName())
    assert kinds == ["vtkUnstructuredGrid", "vtkImageData", "vtkUnstructuredGrid"]
    output = threshold.GetOutput()
    del threshold
    assert_same_cells(output, vtk_threshold(data, "value", **RANGE))


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("kind", ["turned image", "rectilinear", "unstructured"])
def test_the_cells_have_the_same_bits_however_the_data_is_split(ranks, size, kind, split):
    def body(comm):
        part = SPLITS[split](filled(KINDS[kind]()), comm.rank, size)
        return by_id(run(BlockThreshold, part, Communicator=comm, AllScalars=0, LowerThreshold=0.9))

    serial = by_id(run(BlockThreshold, filled(KINDS[kind]()), AllScalars=0, LowerThreshold=0.9))
    assert len(serial) > 20
    assert sorted(itertools.chain(*ranks.run(size, body))) == serial
