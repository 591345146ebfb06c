"""The persistence pairs as a table, and as the points of a persistence diagram."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.keys import GREATEST_KEY
from parablocks.analysis.morse_smale import addresses
from parablocks.analysis.morse_smale.addresses import Records
from parablocks.analysis.morse_smale.cells import Cells, code_of, key_of
from parablocks.analysis.morse_smale.codes import NOTHING, ORDER_SHIFT
from parablocks.analysis.morse_smale.critical_points import CriticalPointIndex
from parablocks.analysis.morse_smale.gradient import DiscreteGradient
from parablocks.analysis.morse_smale.order import sorted_rows
from parablocks.base.types import Array, Flags, Floats, Indices
from parablocks.worklets.intrinsics import as_int, raw
from parablocks.worklets.jit import kernel


@dataclass(frozen=True)
class Pairs:
    """The persistence pairs on a rank, a row each: by dimension, then by birth, then by death.

    Attributes:
        dimensions: The dimension of the homology class.
        births, deaths: The values at its two critical points. An essential class dies at infinity,
            or at the largest integer if the values are integers.
        persistence: Their difference; infinite for an essential class.
        birth_ids, death_ids: The ids of the two cells. An essential class dies at -1.
        birth_points, death_points: The centres of the two cells. An essential class dies at NaN.
    """

    dimensions: NDArray[np.int8]
    births: Array
    deaths: Array
    persistence: Floats
    birth_ids: Indices
    death_ids: Indices
    birth_points: Array
    death_points: Array


@dataclass(frozen=True)
class Diagram:
    """The same pairs, in which an essential class ends at the field's highest point.

    Attributes:
        dimensions, persistence: As in ``Pairs``, for each pair.
        is_finite: Whether the pair has a death of its own, as an essential class does not.
        values, point_ids, points: For each pair's birth and then its death, the value, the id and
            the position of the cell's highest point.
        top_dimension: That of the maxima.
    """

    dimensions: NDArray[np.int8]
    is_finite: Flags
    persistence: Floats
    values: Array
    point_ids: Indices
    points: Array
    top_dimension: int


@perf.phase("pairs")
def list_pairs(
    gradient: DiscreteGradient, critical: CriticalPointIndex
) -> tuple[Pairs, Diagram | None]:
    """The pairs of the groups whose root is this rank, and the diagram if wanted. Collective."""
    codec, rows = gradient.settings.codec, critical.birth_rows
    found = critical.survivors.take(rows)
    ends = np.where(found["is_paired"], found["partner"], GREATEST_KEY)
    order = sorted_rows(found["value"], ends, groups=critical.points.dimensions[rows])
    found, rows = found.take(order), rows[order]

    is_essential, deaths = ~found["is_paired"], codec.decode(found["partner"])
    places = gradient.geometry.places_of(
        np.where(is_essential, found["address"], found["partner_address"])
    )
    deaths[is_essential] = np.inf if codec.dtype.kind == "f" else np.iinfo(codec.dtype).max
    places.ids[is_essential], places.points[is_essential] = -1, np.nan
    pairs = Pairs(
        dimensions=critical.points.dimensions[rows],
        births=critical.points.values[rows],
        deaths=deaths,
        persistence=critical.points.persistence[rows],
        birth_ids=critical.points.cell_ids[rows],
        death_ids=places.ids,
        birth_points=critical.points.points.take(rows, axis=0),
        death_points=places.points,
    )
    return pairs, _diagram(gradient, found) if "diagram" in gradient.settings.parts else None


def _diagram(gradient: DiscreteGradient, births: Records) -> Diagram:
    codec, is_finite = gradient.settings.codec, births["is_paired"].copy()
    top_value, top_address = _highest_point(gradient)
    last_values = np.where(is_finite, births["partner"], top_value)
    last_cells = np.where(is_finite, births["partner_address"], top_address)
    cells = np.column_stack([births["address"], last_cells]).ravel()
    return Diagram(
        dimensions=addresses.dimensions_of(births["address"]),
        is_finite=is_finite,
        persistence=codec.persistence(births["value"], last_values),
        values=codec.decode(np.column_stack([births["value"], last_values]).ravel()),
        point_ids=gradient.point_ids(cells),
        points=gradient.geometry.places_of(cells & gradient.geometry.point_bits).points,
        top_dimension=gradient.settings.dimension,
    )


def _highest_point(gradient: DiscreteGradient) -> tuple[int, int]:
    """Its encoded value, and its address. Collective."""
    found = []
    for block in gradient.blocks.values():
        if (key := _highest_key(block.cells, block.rows, block.row_length)) != NOTHING:
            [highest] = block.records_of(np.array([key]))
            found.append((int(highest["value"]), int(highest["address"])))
    return gradient.layout.group.fold(found, max) or (0, 0)


@kernel
def _highest_key(cells: Cells, rows: Indices, length: int) -> int:
    highest = NOTHING
    for row in rows:
        for point in range(row, row + length):
            if raw(cells.order)[point] > highest >> ORDER_SHIFT and code_of(cells, 8 * point):
                highest = key_of(cells, 8 * point, as_int(0))
    return highest
