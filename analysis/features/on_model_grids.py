"""Features on the curvilinear grid of an ocean or weather model.

They are labelled on its indices, as on any grid, and joined across the seam of one that goes round
the globe. They are measured as on a mesh: each sample has its own position and its own volume.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from parablocks.analysis.features import tallies
from parablocks.analysis.features.components import Labels
from parablocks.analysis.features.driver import FeatureRule, TableMaker, require_fit
from parablocks.analysis.features.joining import FeatureTallies
from parablocks.analysis.features.mesh_table import MeshMeasures
from parablocks.analysis.features.on_grids import Features, measured_features
from parablocks.analysis.features.table import FeatureTable
from parablocks.base.types import Array, DType, Floats, Indices
from parablocks.comm import BlockField, Box
from parablocks.datamodel import index_space
from parablocks.datamodel.column_volumes import positions_and_volumes
from parablocks.datamodel.coordinates import CoordinateSystem
from parablocks.datamodel.units import DataUnits
from parablocks.datamodel.values import array_types
from parablocks.worklets.bits import Bits


def model_features(
    field: BlockField,
    name: str,
    positions: BlockField,
    units: DataUnits,
    rule: FeatureRule,
    allocate_table: TableMaker = FeatureTable.empty,
) -> Features:
    """Label and measure the components of the points whose values are in the rule's range.

    They are numbered from 0, in the order of their first points by k, j and i. Collective.

    Args:
        field, name: The blocks of the grid's indices, and the array of scalars.
        positions, units: Blocks with the ``POSITIONS`` of the same points, and what those are in.
        rule, allocate_table: As for ``features``.

    Returns:
        The labels of all points. A column that repeats another has the labels of that.
    """
    layout, dtype = field.layout, array_types(field, None, name)[name]
    require_fit(name, dtype, rule.connectivity)
    bounds = index_space.bounds_of(positions)
    system = CoordinateSystem.of(units, bounds)
    if columns := index_space.closed_columns(positions, system.is_geographic):
        field, positions = (index_space.with_rows_closed(f, columns) for f in (field, positions))
    cores = list(field.layout.cores.values())
    samples = dict(zip(cores, positions_and_volumes(positions, cores, system), strict=True))
    measures = _SampleMeasures(
        samples, field.layout.domain.shape, dtype, system, bounds, bool(columns)
    )
    found = measured_features(field, name, measures, rule, allocate_table=allocate_table)
    if not columns:
        return found
    pieces = found.labels.fetch(
        [core.moved((0, 0, -columns.start)) for core in layout.cores.values()]
    )
    labels = {gid: piece.arrays for gid, piece in zip(layout.cores, pieces, strict=True)}
    return replace(found, labels=BlockField(layout, {}).holding(labels))


class _SampleMeasures:
    """The ``GridMeasures`` of points that have the positions and volumes ``samples``, by block.

    A tally is a grid's, by which components are joined, followed by a mesh's.
    """

    bytes_per_point = 128

    def __init__(
        self,
        samples: dict[Box, tuple[Floats, Floats]],
        shape: tuple[int, ...],
        dtype: DType,
        system: CoordinateSystem,
        bounds: Floats,
        is_periodic: bool,
    ) -> None:
        self._samples, self._shape, self._of_mesh = (
            samples,
            shape,
            MeshMeasures(dtype, system, bounds),
        )
        self._end = tallies.COLUMNS + self._of_mesh.columns
        self.value_type, self.columns = (
            self._of_mesh.value_type,
            self._end + (3 if is_periodic else 0),
        )

    @property
    def periods(self) -> Floats:
        return self._of_mesh.periods

    def tally(self, members: Bits, labels: Labels, count: int, values: Array, core: Box) -> Indices:
        on_grid = tallies.tallied(members, labels, count, values, core, self._shape)
        (positions, volumes), chosen = self._samples[core], labels >= 0
        places = np.ascontiguousarray(positions[chosen].T, float)
        own, _ = self._of_mesh.tally_at(
            places, volumes[chosen], labels[chosen], count, values[chosen]
        )
        return np.hstack([on_grid, own])

    def describe(self, parts: FeatureTallies, out: FeatureTable) -> None:
        parts = parts.in_one()
        rows = np.ascontiguousarray(parts.rows[:, tallies.COLUMNS : self._end])
        self._of_mesh.describe(parts._replace(rows=rows), out)
