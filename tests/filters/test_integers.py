"""64-bit integers are compared and carried exactly. Python's own integers are the reference."""

import math
from collections import Counter

import numpy as np
import pytest
from vtkmodules import vtkCommonCore as core

from parablocks.filters import BlockThreshold
from parablocks.filters.parallel import BlockEntropy, BlockFeatures, BlockStreamlines
from support.datasets import add, arrays_of, cloud, image, points_of
from support.flows import solid
from support.running import CELLS, configured, messages, run, run_all

# A type, and the first of a hundred values that float64 cannot tell apart.
BASES = [("i8", 2**53), ("i8", -(2**63)), ("i8", 2**63 - 100), ("u8", 2**64 - 100)]


def row_of_cells(values, kind):
    grid = image((len(values) + 1, 2, 2))
    add(grid.GetCellData(), "f", np.array(values, kind))
    return grid


def kept_values(grid, **rule):
    kept = run(BlockThreshold, grid, (CELLS, "f"), **rule)
    return arrays_of(kept.GetCellData())["f"].tolist()


@pytest.mark.parametrize(("kind", "base"), BASES)
def test_a_threshold_tells_neighbouring_integers_apart(kind, base):
    values = [base + n for n in range(100)]
    grid = row_of_cells(values, kind)
    for lower, upper in [
        (base + 1, base + 1),
        (base + 3, base + 70),
        (np.dtype(kind).type(base + 97), math.inf),
        (-(10**400), base + 5),
        (float(base + 50), 1e299),
        (-0.5, 2.0**63),
    ]:
        expected = [
            n for n in values if (lower if isinstance(lower, float) else int(lower)) <= n <= upper
        ]
        assert kept_values(grid, LowerThreshold=lower, UpperThreshold=upper) == expected


def test_an_integer_threshold_is_not_rounded_to_meet_a_float():
    grid = row_of_cells([2**53, 2**53 + 2, 2**53 + 4], "f8")
    assert kept_values(grid, LowerThreshold=2**53 + 1, UpperThreshold=2**53 + 3) == [2**53 + 2]


def test_a_range_that_is_upside_down_by_one_is_told_in_full():
    rule = {"LowerThreshold": 2**60 + 1, "UpperThreshold": 2**60}
    with messages():
        threshold = configured(BlockThreshold, row_of_cells([1], "i8"), (CELLS, "f"), **rule)
        threshold.Update()
    assert f"{2**60 + 1}, is above UpperThreshold, {2**60}" in threshold.GetLastWarning()


@pytest.mark.both_builds
def test_integers_that_vtk_stores_by_component_are_carried_exactly():
    grid, pairs = row_of_cells([0, 1, 2], "i8"), core.vtkSOADataArrayTemplate["int64"]()
    pairs.SetName("pairs")
    pairs.SetNumberOfComponents(2)
    pairs.SetNumberOfTuples(3)
    for n in range(6):
        pairs.SetValue(n, 2**62 + n)
    grid.GetCellData().AddArray(pairs)
    kept = arrays_of(run(BlockThreshold, grid, (CELLS, "f"), LowerThreshold=1).GetCellData())
    assert kept["pairs"].ravel().tolist() == [2**62 + n for n in range(2, 6)]


@pytest.mark.skipif(not hasattr(core, "vtkAffineArray"), reason="This VTK has no implicit arrays.")
@pytest.mark.parametrize(("kind", "base"), [("int64", -(2**62) - 5), ("uint64", 2**64 - 3)])
def test_integers_that_vtk_works_out_on_demand_are_compared_exactly(kind, base):
    grid, ramp = image((4, 2, 2)), core.vtkAffineArray[kind]()
    ramp.ConstructBackend(1, base)
    ramp.SetNumberOfTuples(3)
    ramp.SetName("f")
    grid.GetCellData().AddArray(ramp)
    assert kept_values(grid, LowerThreshold=base + 1) == [base + 1, base + 2]


def features_of(grid, **rule):
    labelled, table = run_all(BlockFeatures, grid, (CELLS, "f"), BlocksPerRank=2, **rule)
    return arrays_of(labelled.GetCellData())["FeatureId"].tolist(), arrays_of(table.GetRowData())


@pytest.mark.parametrize(("kind", "base"), BASES)
def test_features_are_found_and_measured_to_the_last_digit(kind, base):
    grid = row_of_cells([base + n for n in (5, 7, 4, 9, 10, 6)], kind)
    labels, rows = features_of(grid, LowerThreshold=base + 5, UpperThreshold=base + 9)
    assert labels == [0, 0, -1, 1, -1, 2]
    assert rows["Minimum"].tolist() == [base + 5, base + 9, base + 6]
    assert rows["Maximum"].tolist() == [base + 7, base + 9, base + 6]
    assert rows["Integral"].tolist() == [float(n) for n in (2 * base + 12, base + 9, base + 6)]


def test_integers_that_nearly_cancel_have_their_exact_integral():
    _, rows = features_of(row_of_cells([2**62 + 1, 2, -(2**62)], "i8"))
    assert rows["Integral"].tolist() == [3]


@pytest.mark.parametrize(("kind", "base"), BASES)
def test_features_grow_up_to_a_ridge_that_is_one_higher(kind, base):
    peak = 0 if base > 2**60 else 2**62
    sign = 1 if peak == 0 else -1
    values = [peak, *(base + 50 + sign * n for n in (1, 2, 3, 4, 6, 5)), peak]
    labels, _ = features_of(
        row_of_cells(values, kind), LowerThreshold=peak, UpperThreshold=peak, Grow=1
    )
    assert labels == [0, 0, 0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize("ends", [(20, 22), (20, 23), (19.75, 22), (20, 22.25), (36.5, math.inf)])
def test_small_integers_grow_as_the_same_floats_do(ends):
    values = np.random.default_rng(0).integers(0, 40, 200)
    rule = {"LowerThreshold": ends[0], "UpperThreshold": ends[1], "Grow": 1}
    labels, _ = features_of(row_of_cells(values, "i8"), **rule)
    assert labels == features_of(row_of_cells(values, "f8"), **rule)[0]


def shannon(values, bins):
    low, span = min(values), max(values) - min(values)
    counts = Counter(min((n - low) * bins // span, bins - 1) for n in values).values()
    return -sum(n / len(values) * math.log2(n / len(values)) for n in counts)


def entropy_of(grid, bins):
    found = run(BlockEntropy, grid, (CELLS, "f"), Bins=bins, BlocksPerRank=2)
    return arrays_of(found.GetFieldData())["GlobalEntropy"][0]


@pytest.mark.parametrize(("kind", "base"), BASES)
@pytest.mark.parametrize("bins", [7, 300])
def test_entropy_bins_a_narrow_range_of_large_integers(kind, base, bins):
    values = [base + n * n % 97 for n in range(100)]
    assert entropy_of(row_of_cells(values, kind), bins) == pytest.approx(shannon(values, bins))


def test_integers_stay_exact_beside_a_blanked_cell():
    values = [2**62 + n for n in (1, 2, 3, 4, 5)]
    grid = row_of_cells([*values[:2], 2**63 - 1, *values[2:]], "i8")
    add(grid.GetCellData(), "vtkGhostType", np.uint8([0, 0, 32, 0, 0, 0]))
    labels, rows = features_of(grid, LowerThreshold=2**62 + 5, Grow=1)
    assert labels == [-1, -1, -1, 0, 0, 0]
    assert (rows["Minimum"].tolist(), rows["Maximum"].tolist()) == ([values[2]], [values[4]])
    assert entropy_of(grid, 4) == pytest.approx(shannon(values, 4))


@pytest.mark.parametrize("kind", ["i8", "u8"])
def test_entropy_bins_the_whole_range_of_a_type_to_the_last_digit(kind):
    low, high = int(np.iinfo(kind).min), int(np.iinfo(kind).max)
    edges = [low + (high - low) * n // 7 for n in range(1, 7)]
    values = [low, high, *(edge + step for n, edge in enumerate(edges) for step in range(-1, n))]
    assert entropy_of(row_of_cells(values, kind), 7) == pytest.approx(shannon(values, 7))


@pytest.mark.parametrize("space", ["image", "mesh"])
@pytest.mark.parametrize(("kind", "base"), [("i8", 2**62), ("i8", 99 - 2**63), ("u8", 2**64 - 99)])
def test_lines_carry_large_integers_to_the_last_digit(space, kind, base):
    grid = image((5, 5, 5), (-2, -2, -2)) if space == "image" else solid("tetrahedra", 5, np.array)
    xs = points_of(grid)[:, 0]
    add(grid.GetPointData(), "v", np.tile([1.0, 0, 0], (len(xs), 1)))
    add(grid.GetPointData(), "ramp", np.array([base + 10 * int(x) for x in xs], kind))
    add(grid.GetPointData(), "same", np.full((len(xs), 2), base + 1, kind))
    line = run(BlockStreamlines, grid, "v", SeedSource=cloud([(0.013, 0.3, 0.4)]))
    found = arrays_of(line.GetPointData())
    assert set(found["same"].ravel().tolist()) == {base + 1}
    steps = np.array([n - base for n in found["ramp"].tolist()])
    assert len(steps) > 4 and np.abs(steps - 10 * points_of(line)[:, 0]).max() < 0.501
