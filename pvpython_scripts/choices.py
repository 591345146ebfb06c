"""What the demo shows of a dataset that it has never seen: arrays, a threshold, and seeds.

The functions that take a communicator are collective.
"""

from __future__ import annotations

import operator
from typing import NamedTuple

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet, vtkTable
from vtkmodules.vtkFiltersCore import vtkCellCenters

from parablocks.analysis.tracing.datasets import dimension_to_trace
from parablocks.base.types import Array, Communicator, Floats
from parablocks.bridge import arrays, datasets
from parablocks.bridge.incoming import from_vtk, partition_of
from parablocks.bridge.units import read_units
from parablocks.bridge.vtk_step import catalogue
from parablocks.comm import Group, InputError
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.units import DataUnits
from parablocks.datamodel.usual_arrays import is_bookkeeping, velocity_among

_SEEDS = 160
_PAIRS = 120
_SHARE_SEEDED = 0.02  # of the points, where the flow is fastest
_SAMPLE = 200_000
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # its fraction in 64 bits, which mixes a hash well
_RELIEF = 0.3  # the height of an ocean or an atmosphere in a picture, against its shorter side


class DataWithArray(NamedTuple):
    """This rank's piece of some data, and the array in it that is of interest."""

    data: vtkDataObject
    array: SelectedArray


class ArraysToShow(NamedTuple):
    main: SelectedArray  # a scalar that is not constant, if there is one
    vectors: SelectedArray | None


class DemoComplex(NamedTuple):
    """A Morse-Smale complex: all its pairs, and the points and lines of the most persistent."""

    array_name: str
    pairs: vtkTable
    critical_points: vtkDataObject
    separatrices: vtkDataObject


class DemoResults(NamedTuple):
    """This rank's pieces of what the demo draws."""

    data: vtkDataObject
    highest_cells: DataWithArray
    streamlines: DataWithArray
    entropy: DataWithArray
    high_entropy: DataWithArray
    volume: DataWithArray  # the main array, on a grid
    morse_smale: DemoComplex


def say(comm: Communicator | None, text: str) -> None:
    if comm is None or comm.rank == 0:
        print(text, flush=True)


def arrays_to_show(comm: Communicator | None, data: vtkDataObject) -> ArraysToShow:
    """Prefers the velocity, then active arrays, then those on points."""
    with Group(comm) as group:
        parts = datasets.populated(group, data)
        here = {
            (not is_active, array)
            for part in parts
            for role in ("Scalars", "Vectors")
            for array, is_active in catalogue(part, role)
            if not is_bookkeeping(array.name)
        }
        ranked = [array for _, array in sorted(group.allreduce(here, operator.or_))]
    scalars = [array for array in ranked if array.components == 1]
    vectors = [array for array in ranked if array.components == 3]
    if not scalars and not vectors:
        raise InputError("The data has no scalars and no vectors, so there is nothing to show.")
    velocity = velocity_among(array.name for array in vectors)
    vectors.sort(key=lambda array: array.name != velocity)
    candidates = [*scalars, *vectors]
    varying = (array for array in candidates if np.ptp(span(comm, DataWithArray(data, array))))
    return ArraysToShow(next(varying, candidates[0]), next(iter(vectors), None))


def is_grid(comm: Communicator | None, data: vtkDataObject) -> bool:
    """Whether every filter takes ``data`` as it is."""
    with Group(comm) as group:
        leaves = datasets.leaves(data)
        return group.any(leaves) and from_vtk(group, leaves, ()).is_grid


def is_solid(comm: Communicator | None, data: vtkDataObject) -> bool:
    """Whether streamlines can be traced through its cells, even if they make no grid."""
    with Group(comm) as group:
        parts = [part for part in datasets.leaves(data) if part.GetNumberOfCells()]
        return dimension_to_trace(group, list(map(partition_of, parts)), on_surface=False) >= 2


def high_value(comm: Communicator | None, field: DataWithArray, share: float) -> float:
    """A threshold that keeps the top ``share`` of a scalar, or of a vector's magnitude."""
    values, _ = _sample(comm, field, levels=2)  # the finest cells of AMR are too small to be seen
    raised = values[values > values.min()]  # a constant background says nothing
    return float(np.quantile(raised if len(raised) else values, 1 - share))


def persistence_threshold(comm: Communicator | None, pairs: vtkTable) -> float:
    """A threshold that leaves few enough of a table's pairs to make a picture."""

    def longest(some: Floats, others: Floats) -> Floats:
        return np.sort(np.append(some, others))[-_PAIRS - 1 :]

    with Group(comm) as group:
        here = arrays.to_numpy(pairs.GetColumnByName("Persistence"))
        return float(group.allreduce(longest(np.zeros(1), here[np.isfinite(here)]), longest)[0])


def seeds(comm: Communicator | None, field: DataWithArray) -> tuple[Floats, float]:
    """Seeds where the flow is fast, and a speed below which it is not worth following."""
    speeds, places = _sample(comm, field)
    fastest = np.argsort(-speeds, kind="stable")[: max(int(_SHARE_SEEDED * len(speeds)), _SEEDS)]
    chosen = np.random.default_rng(0).permutation(fastest)[:_SEEDS]
    return places[chosen], float(np.median(speeds[chosen])) / 20


def span(comm: Communicator | None, field: DataWithArray) -> tuple[float, float]:
    """About the lowest and the highest value, or magnitude."""
    try:
        values, _ = _sample(comm, field)
    except InputError:
        return 0, 1
    return float(values.min()), float(values.max())


def bounds(comm: Communicator | None, data: vtkDataObject) -> Floats:
    """The lowest and the highest x, y and z, as two rows."""
    with Group(comm) as group:
        own = np.reshape(datasets.bounds_of(datasets.leaves(data)) or [np.nan] * 6, (3, 2)).T
        return np.asarray(group.allreduce(own * [[1], [-1]], np.fmin) * [[1], [-1]])


def stretch(comm: Communicator | None, data: vtkDataObject) -> Floats:
    """The factors on x, y and z with which to draw: degrees and depths have no common unit."""
    with Group(comm) as group:
        units = group.allreduce(read_units(data), DataUnits.otherwise)
    if not units.are_on_a_planet:
        return np.ones(3)
    low, high = bounds(comm, data)
    factors = np.ones(3)
    if units.are_geographic:
        factors[0] = np.cos(np.radians((low[1] + high[1]) / 2))
    width, depth, height = (high - low) * factors
    if height and min(width, depth):
        factors[2] = _RELIEF * min(width, depth) / height
    if units.z_direction == "down":
        factors[2] *= -1
    return factors


def values_of(dataset: vtkDataSet, array: SelectedArray) -> Array:
    return arrays.to_numpy(datasets.find_array(dataset, array))


def _sample(
    comm: Communicator | None, field: DataWithArray, levels: float = np.inf
) -> tuple[Floats, Floats]:
    """Finite values or magnitudes from all ranks, with their places, on any split the same.

    Of AMR, only the first ``levels`` count.
    """
    data, array = field
    with Group(comm) as group:
        leaves = [leaf for leaf in datasets.leaves(data) if (datasets.level_of(leaf) or 0) < levels]
        parts = [part for part in leaves if datasets.find_array(part, array) is not None]
        here = _thinned(np.zeros((0, 4)), *(_thinned(_rows(part, array)) for part in parts))
        rows = np.unique(group.allreduce(here, _thinned), axis=0)
    if not len(rows):
        raise InputError(f"'{array.name}' has no finite value.")
    return rows[:, 0], rows[:, 1:]


def _rows(dataset: vtkDataSet, array: SelectedArray) -> Floats:
    """A row for each finite sample: its value or magnitude, and then its x, y and z."""
    values = values_of(dataset, array).astype(float)
    if values.ndim > 1:
        values = np.linalg.norm(values, axis=1)
    places = _cell_centres(dataset) if array.on_cells else datasets.positions(dataset)
    rows = np.column_stack([values, places])
    return np.asarray(rows[np.isfinite(rows).all(axis=1)])


def _thinned(*tables: Floats) -> Floats:
    """The distinct rows with the lowest hashes. Which those are does not depend on the split."""
    rows = np.concatenate(tables)
    hashes = np.zeros(len(rows), np.uint64)
    for column in rows.view(np.uint64).T:
        hashes = (hashes ^ column) * _GOLDEN_RATIO
        hashes ^= hashes >> np.uint64(32)
    lowest = np.arange(len(rows))
    if len(rows) > 2 * _SAMPLE:  # twice, since some may be copies
        lowest = np.argpartition(hashes, 2 * _SAMPLE)[: 2 * _SAMPLE]
    _, distinct = np.unique(hashes[lowest], return_index=True)
    return np.asarray(rows[lowest[distinct[:_SAMPLE]]])


def _cell_centres(dataset: vtkDataSet) -> Array:
    centres = arrays.ArraySpec.new("", float, 3).empty(dataset.GetNumberOfCells())
    vtkCellCenters.ComputeCellCenters(dataset, centres)
    return arrays.to_numpy(centres)
