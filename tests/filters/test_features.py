"""BlockFeatures on input as users bring it."""

import numpy as np
import pytest
from scipy import ndimage

from parablocks.filters.parallel import BlockFeatures
from parablocks.io.vtk.files import read_dataset
from support import datasets
from support.datasets import arrays_of, points_of
from support.features import components
from support.grids import ALL_SPLITS, GRIDS, noisy
from support.outputs import all_of, labels_of
from support.running import CELLS, POINTS, complaint, configured, messages, run_all


@pytest.mark.parametrize("where", [POINTS, CELLS])
@pytest.mark.parametrize("kind", GRIDS)
def test_any_grid_has_scipys_features_in_their_places(kind, where):
    data, values = noisy(kind, where)
    grid, table = run_all(BlockFeatures, data, (where, "f"), LowerThreshold=30, BlocksPerRank=3)
    labels, rows = arrays_of(grid.GetAttributes(where))["FeatureId"], arrays_of(table.GetRowData())
    expected = components(values >= 30).ravel()
    pairs = set(zip(labels, expected, strict=True))
    assert len(pairs) == len(set(labels)) == len(set(expected)) == len(rows["Size"]) + 1
    if kind not in ("descending", "axes swapped"):  # whose points are counted along x, y and z
        assert (labels == expected).all()

    places = points_of(data) if where == POINTS else datasets.cell_centres(data)
    for n in rows["FeatureId"]:
        own, where_they_are = values.ravel()[labels == n], places[labels == n]
        assert (rows["Size"][n], rows["Minimum"][n]) == (len(own), own.min())
        low, high = rows["Bounds"][n].reshape(3, 2).T
        assert (low <= where_they_are.min(0) + 1e-5).all()
        assert (high >= where_they_are.max(0) - 1e-5).all()
        if kind != "descending":
            assert rows["Centroid"][n] == pytest.approx(where_they_are.mean(0), abs=1e-5)


def test_cells_of_an_uneven_grid_weigh_by_their_volumes():
    data, values = noisy("descending", CELLS)
    grid, table = run_all(BlockFeatures, data, (CELLS, "f"), LowerThreshold=28)
    labels, rows = arrays_of(grid.GetCellData())["FeatureId"], arrays_of(table.GetRowData())
    boxes = np.array([data.GetCell(n).GetBounds() for n in range(values.size)]).reshape(-1, 3, 2)
    volumes, each = np.ptp(boxes, axis=2).prod(axis=1), rows["FeatureId"]
    assert rows["Volume"] == pytest.approx(ndimage.sum_labels(volumes, labels, each))
    integrals = ndimage.sum_labels(volumes * values.ravel(), labels, each)
    assert rows["Integral"] == pytest.approx(integrals)
    moments = [ndimage.sum_labels(volumes * along, labels, each) for along in boxes.mean(axis=2).T]
    assert rows["Centroid"] == pytest.approx((moments / rows["Volume"]).T)


def features_on(comm, kind, where, split):
    data, _ = noisy(kind, where, blanked=0.05)
    data = ALL_SPLITS[split](data, comm.rank, comm.size) if comm else data
    rule = {"LowerThreshold": 35, "MinimumSize": 2, "Connectivity": 18, "Grow": where}
    found = run_all(
        BlockFeatures, data, (where, "f"), Periodic=(1, 0, 0), Communicator=comm, **rule
    )
    return labels_of(found, "FeatureId")


@pytest.mark.parametrize("split", ALL_SPLITS)
def test_any_split_gives_the_same_bits(ranks, size, split):
    for kind, where in (("image", POINTS), ("descending", CELLS), ("xy plane", CELLS)):
        whole = features_on(None, kind, where, split)
        assert all_of(ranks.run(size, features_on, kind, where, split)) == whole
        assert whole["table"]


def test_a_range_without_features_warns_and_a_wrong_connectivity_is_refused():
    data, _ = noisy("image", POINTS)
    with messages():
        (found := configured(BlockFeatures, data, "f", LowerThreshold=99, Grow=1)).Update()
    assert "no feature from 99" in found.GetLastWarning()
    assert set(arrays_of(found.GetOutput().GetPointData())["FeatureId"]) == {-1}
    assert "one of 6, 18, 26" in complaint(BlockFeatures, data, "f", Connectivity=8)


def test_the_iron_protein_has_scipys_features(data):
    protein = read_dataset(data / "ironProt.vtk")
    grid, _ = run_all(BlockFeatures, protein, LowerThreshold=128, Connectivity=26, BlocksPerRank=8)
    found = arrays_of(grid.GetPointData())
    expected = components(found["scalars"].reshape(68, 68, 68) >= 128, 26)
    assert (found["FeatureId"] == expected.ravel()).all() and expected.max() > 3
