"""The Python functions on VTK's and PyVista's data, and on the files that VTK reads."""

import sys

import numpy as np
import pytest
from scipy import ndimage
from vtkmodules.vtkFiltersCore import vtkAppendFilter, vtkThreshold
from vtkmodules.vtkImagingCore import vtkRTAnalyticSource
from vtkmodules.vtkIOXML import (
    vtkXMLImageDataWriter,
    vtkXMLPolyDataWriter,
    vtkXMLUnstructuredGridWriter,
)

import parablocks as pb
from parablocks.filters import JetInCrossFlow
from support.datasets import add, arrays_of, cloud, composite, image, points_of
from support.programs import succeed
from support.running import messages

pd = pytest.importorskip("pandas")  # which ParaView lacks

VALUES = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((7, 8, 9)), 1)
LABELS = ndimage.label(VALUES >= 0.1)[0].ravel() - 1


def grid(speed=1.0, is_mesh=False):
    data = image(VALUES.shape[::-1])
    if is_mesh:
        append = vtkAppendFilter()
        append.AddInputData(data)
        append.Update()
        data = append.GetOutput()
    add(data.GetPointData(), "heat", VALUES.ravel())
    add(data.GetPointData(), "wind", np.tile([speed, 0, 0], (VALUES.size, 1)))
    return data


def save(data, path):
    kinds = {
        "i": vtkXMLImageDataWriter,
        "p": vtkXMLPolyDataWriter,
        "u": vtkXMLUnstructuredGridWriter,
    }
    writer = kinds[str(path)[-1]]()
    writer.SetFileName(str(path))
    writer.SetInputData(data)
    writer.Write()
    return path


@pytest.mark.parametrize("is_mesh", [False, True])
@pytest.mark.parametrize("from_file", [False, True])
def test_labels_come_back_on_a_dataset_of_the_same_type(is_mesh, from_file, tmp_path):
    data = grid(is_mesh=is_mesh)
    ending = ".vti" if data.IsA("vtkImageData") else ".vtu"
    given = save(data, tmp_path / f"data{ending}") if from_file else data
    found = pb.features(given, lower_threshold=0.1)
    assert found.labels.GetClassName() == data.GetClassName()
    assert np.array_equal(arrays_of(found.labels.GetPointData())["FeatureId"], LABELS)
    assert pd.DataFrame(found.table).Size.tolist() == np.bincount(LABELS + 1)[1:].tolist()
    assert not data.GetPointData().HasArray("FeatureId")


def test_each_part_on_the_samples_has_its_own_array_active():
    found = pb.morse_smale(grid(), compute_ascending_segmentation=False)
    assert found.labels.GetPointData().GetScalars().GetName() == "MorseSmaleManifold"
    assert found.descending.GetPointData().GetScalars().GetName() == "DescendingManifold"
    assert not hasattr(found, "ascending")


def test_an_algorithm_is_data_and_a_threshold_keeps_what_vtk_keeps():
    wavelet, peer = vtkRTAnalyticSource(), vtkThreshold()
    peer.SetInputConnection(wavelet.GetOutputPort())
    peer.SetLowerThreshold(200)
    peer.Update()
    found = pb.threshold(wavelet, lower_threshold=200)
    assert found.cells.GetNumberOfCells() == peer.GetOutput().GetNumberOfCells()
    masked = pb.threshold(wavelet, lower_threshold=200, output_mode="Mask")
    assert not hasattr(masked, "cells") and not hasattr(found, "mask")
    mask = arrays_of(masked.mask.GetCellData())["ThresholdMask"]
    assert mask.sum() == peer.GetOutput().GetNumberOfCells()


@pytest.mark.parametrize("as_files", [False, True])
@pytest.mark.parametrize("seeds", [[[1, 2, 3]], cloud([[1, 2, 3]]), "seeds.csv", "seeds.vtp"])
def test_pathlines_go_through_a_list_of_steps_from_any_seeds(
    as_files, seeds, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "seeds.csv").write_text("z,y,x\n3,2,1\n")
    save(cloud([[1, 2, 3]]), "seeds.vtp")
    steps = [grid(speed, is_mesh=True) for speed in (0.0, 1.0, 2.0)]
    if as_files:
        files = [save(step, f"flow{n}.vtu") for n, step in enumerate(steps)]
        found = pb.pathlines("flow*.vtu", seeds=seeds)
        with pytest.raises(pb.InputError, match=r"3 time steps.* step="):
            pb.streamlines(files)
        assert pb.streamlines(files, step=-1, seeds=seeds).table["wind:0"] == pytest.approx(2)
    else:
        found = pb.pathlines(steps, times=[0, 1, 2], seeds=seeds)
    assert points_of(found.lines)[-1] == pytest.approx([3, 2, 3])
    assert found.table["x"] == pytest.approx(1 + found.table["IntegrationTime"] ** 2 / 2)


def test_a_step_of_a_source_is_chosen_by_its_number():
    jet = JetInCrossFlow(resolution=6, number_of_time_steps=3)
    found = pb.entropy(jet, field="velocity", step=1).overall
    jet.UpdateTimeStep(10)
    assert found == pb.entropy(jet.output, field="velocity").overall
    assert found != pb.entropy(jet, field="velocity", step=0).overall


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        (grid(), {"scalars": "wind"}, "^scalars: 'wind' has 3 components"),
        (grid(), {"spacing": 2}, "spacing does not apply"),
        (grid(), {"step": 2}, "step is 2"),
        (composite([]), {}, "The input is empty"),
        ([grid(), grid(is_mesh=True)], {"step": 0}, "all be of one type"),
        ("nothing.vtu", {}, "nothing.vtu"),
    ],
)
def test_an_error_is_raised_and_not_shown(data, keywords, message):
    with messages() as shown, pytest.raises(pb.InputError, match=message):
        pb.features(data, **keywords)
    assert shown() == ""


def test_a_damaged_file_raises_the_readers_error(tmp_path):
    path = save(grid(is_mesh=True), tmp_path / "data.vtu")
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(pb.InputError, match=r"data\.vtu"):
        pb.features(path)


def test_a_filters_warning_is_pythons():
    with pytest.warns(pb.ParablocksWarning, match="^Nothing was traced"):
        assert pb.streamlines(grid(), seeds=[[99, 0, 0]]).table.rows == 0


def test_pyvistas_data_comes_back_as_pyvistas():
    """PyVista changes which classes VTK makes, so it gets a process of its own."""
    script = """
import numpy as np, pyvista as pv, parablocks as pb
ball = pv.Sphere()
ball["height"] = ball.points[:, 2]
found = pb.morse_smale(ball, scalars="height")
assert type(found.labels) is pv.PolyData and found.labels.n_points == ball.n_points
assert sorted(found.critical_points["CellDimension"]) == [0, 2]
blocks = pv.MultiBlock({"ball": ball})
labels = pb.features(blocks, scalars="height", lower_threshold=0).labels
assert np.array_equal(labels["ball"]["FeatureId"] == 0, ball["height"] >= 0)
assert type(pb.threshold(pv.Wavelet(), lower_threshold=200).cells) is pv.UnstructuredGrid
wavelet = pv.Wavelet()["RTData"].reshape(21, 21, 21)  # an array that answers for its VTK object
assert np.array_equal(pb.features(wavelet, lower_threshold=200).labels >= 0, wavelet >= 200)
print(found)
"""
    assert "PolyData with 2 points" in succeed([sys.executable, "-c", script])


def test_the_components_of_a_datasets_vectors_may_be_named():
    grid = image((9, 9, 9))
    for name, speed in zip("abc", (1.0, 2.0, 3.0), strict=True):
        add(grid.GetPointData(), name, np.full(9**3, speed))
    found = pb.pathlines([grid, grid], vectors=("c", "a", "b"), seeds=[[1, 1, 1]])
    np.testing.assert_allclose(points_of(found.lines)[-1], [4, 2, 3], atol=1e-6)
    assert list(arrays_of(grid.GetPointData())) == ["a", "b", "c"]
    with pytest.raises(pb.InputError, match=r"vectors is .* here: 'a', 'b', 'c'"):
        pb.streamlines(grid, vectors=("a", "d"))
