"""The table of features, from the tallies of their parts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from parablocks import perf
from parablocks.analysis.features import sums, table_rows, tallies
from parablocks.analysis.features.components import Labels
from parablocks.analysis.features.joining import FeatureTallies
from parablocks.analysis.keys import exact_type
from parablocks.base.types import Array, DType, Floats, Indices
from parablocks.comm import Box, InputError
from parablocks.comm.domain import Domain
from parablocks.datamodel import coordinates, precision
from parablocks.datamodel.coordinates import CoordinateSystem, Seam, coordinates_of, cosine
from parablocks.datamodel.grid import Grid
from parablocks.worklets.bits import Bits
from parablocks.worklets.threads import for_each


class FeatureTable(NamedTuple):
    """A row for each feature. Positions are x, y, z.

    Attributes:
        sizes: The number of the feature's samples.
        volumes: The sum of their volumes.
        centroids: The centre of that volume.
        bounds: The bounds of its samples, in VTK's order.
        minima, maxima: Its extreme values: float64, unless the values are 64-bit integers.
        integrals: The sum of value times volume.
    """

    sizes: Indices
    volumes: Floats
    centroids: Floats
    bounds: Floats
    minima: Array
    maxima: Array
    integrals: Floats

    @classmethod
    def empty(cls, count: int, value_type: DTypeLike = np.float64) -> FeatureTable:
        sizes, volumes, integrals = np.empty(count, np.int64), np.empty(count), np.empty(count)
        centroids, bounds = np.empty((count, 3)), np.empty((count, 6))
        minima, maxima = np.empty(count, value_type), np.empty(count, value_type)
        return cls(sizes, volumes, centroids, bounds, minima, maxima, integrals)


def cell_widths(corners: Grid) -> tuple[list[Floats], list[bool]]:
    """The widths of a grid's cells along x, y and z, and along which of those they are flat."""
    widths = [np.diff(ticks) if len(ticks) > 1 else np.ones(1) for ticks in corners.ticks]
    return widths, corners.flat.tolist()  # a single layer of cells is not flat


class Measures:
    """How the features of one field are measured, whose values have the type ``dtype``.

    Each sample stands for a box. ``widths`` are those of the boxes along x, y and z, in the units
    of the grid's ticks. Along the axes that are ``flat``, the boxes have no thickness.
    """

    def __init__(
        self,
        grid: Grid,
        domain: Domain,
        dtype: DType,
        widths: Sequence[Floats] | None,
        flat: Sequence[bool] | None,
        system: CoordinateSystem,
    ) -> None:
        self._grid, self._domain, self.value_type = grid, domain, exact_type(dtype)
        self._system = system
        self._is_even = grid.is_uniform and not (system.is_geographic or system.projection)
        self.bytes_per_point = 8 if self._is_even else 32
        self._flat = grid.flat if flat is None else np.array(flat, bool)
        usual = (
            np.ones(len(t)) if grid.is_uniform or len(t) == 1 else np.gradient(t)
            for t in grid.ticks
        )
        in_ticks = in_space = list(usual if widths is None else widths)
        self.columns = tallies.COLUMNS if self._is_even else table_rows.DIRECTION
        if system.is_geographic:
            if widths is None and system.seam_of(grid) is not Seam.OPEN:  # they sum to a circle
                x, circle = grid.ticks[0], coordinates.FULL_CIRCLE / abs(grid.basis[0, 0])
                in_ticks[0] = np.gradient([x[-1] - circle, *x, x[0] + circle])[1:-1]
            in_space = self._widths_on_sphere(in_ticks, of_cells=widths is not None)
            self.columns += 3 * sums.WIDTH
        self._widths, self._periods = in_space[::-1], [w.sum() for w in in_ticks[::-1]]
        self._is_oblique = precision.coordinates_along(grid.basis.T[~grid.flat]) is None
        if self._is_oblique:
            self.columns += 6
        if any(domain.periodic):
            self.columns += 3

    @property
    def periods(self) -> Floats:
        """For each axis that wraps round, the vector by which space repeats itself, as a row."""
        periods = (self._grid.basis * self._periods[::-1]).T
        if self._system.seam_of(self._grid) is not Seam.OPEN:
            periods[0] = coordinates.FULL_CIRCLE, 0, 0  # which rounded coordinates would just miss
        return np.asarray(periods[list(self._domain.periodic[::-1])])

    @perf.phase("measure")
    def tally(self, members: Bits, labels: Labels, count: int, values: Array, core: Box) -> Indices:
        """The tally of each label, without its shifts."""

        def tallied(terms: Array) -> Indices:
            terms = np.broadcast_to(terms, core.shape) if terms.shape != core.shape else terms
            return tallies.tallied(members, labels, count, terms, core, self._grid.shape)

        rows = tallied(values)
        if self._is_oblique:
            bounds = tallies.bounds_in_space(members, labels, count, self._grid, core)
            return np.hstack([rows, bounds])
        if self._is_even:
            return rows
        indices = np.ogrid[core.within(self._domain.box)]
        z, y, x = (widths[at] for widths, at in zip(self._widths, indices, strict=True))
        places = [ticks[at] for ticks, at in zip(self._grid.ticks[::-1], indices, strict=True)]
        factors = [np.ones(1), *places, values]
        if self._system.is_geographic:
            degrees = (coordinates_of(self._grid, axis)[indices[2 - axis]] for axis in (0, 1))
            factors.extend(np.moveaxis(coordinates.directions(*degrees), -1, 0))
        if (projection := self._system.projection) and not self._flat[:2].any():
            on_map = (coordinates_of(self._grid, axis)[indices[2 - axis]] for axis in (0, 1))
            x = x * projection.true_areas(*on_map)
        with np.errstate(over="ignore"):
            more = [tallied(z * y * x * factor)[:, tallies.TOTAL :] for factor in factors]
        return np.hstack([rows, *more])

    def describe(self, parts: FeatureTallies, out: FeatureTable) -> None:
        """Compute the rows of the features that have these ``parts``, at the start of ``out``."""
        grid, count = self._grid, len(parts.starts) - 1
        on_sphere = self._system.is_geographic
        frame = np.vstack([grid.basis.T[::-1], grid.origin])
        geometry = table_rows.SampleGeometry(
            ticks=tuple(np.ascontiguousarray(ticks) for ticks in grid.ticks[::-1]),
            periods=tuple(np.where(self._domain.periodic, self._periods, 0.0).tolist()),
            frame=np.ascontiguousarray(frame, float),
            unit=1.0 if on_sphere else _volume_between(grid.basis[:, ~self._flat]),
            is_even=self._is_even,
            on_sphere=on_sphere,
            is_oblique=self._is_oblique,
            has_floats=self.value_type.kind == "f",
            is_unsigned=self.value_type.kind == "u",
        )
        columns = out._replace(minima=out.minima.view(np.int64), maxima=out.maxima.view(np.int64))
        for_each(table_rows.describe, count, parts, geometry, tuple(columns), grain=2**14)
        if on_sphere:
            out.centroids[:count] = self._system.within(out.centroids[:count], grid.bounds)

    def _widths_on_sphere(self, widths: Sequence[Floats], of_cells: bool) -> list[Floats]:
        """For x, y and z, factors whose product is a box's length, area or volume in metres.

        A z that is no length, such as a pressure, counts in its own units. The shell is taken to
        be thin, as in models of the ocean and the atmosphere.
        """
        grid, system, flat = self._grid, self._system, self._flat
        if grid.is_turned:
            raise InputError(
                "The grid is turned against the meridians. Apply 'Resample To Image', or set "
                "Coordinates to Cartesian."
            )
        x, y, z = (w * abs(unit) for w, unit in zip(widths, np.diag(grid.basis), strict=True))
        latitudes = coordinates_of(grid, 1)
        if flat[1]:
            along_y = np.ones(1) if flat[0] else cosine(latitudes)
        else:
            south, north = np.clip(_sides(latitudes, y, of_cells), -90, 90)
            half = np.radians(north - south) / 2
            band = 2 * half if flat[0] else 2 * np.sin(half) * cosine((north + south) / 2)
            along_y = system.radius * band
        along_x = np.ones(1) if flat[0] else system.radius * np.radians(x)
        return [along_x, along_y, np.ones(1) if flat[2] else z * (abs(system.lengths[2]) or 1)]


def _sides(latitudes: Floats, widths: Floats, of_cells: bool) -> Floats:
    """The southern and northern edges: evenly round a cell's centre, or half way between points."""
    if of_cells:
        return np.array([latitudes - widths / 2, latitudes + widths / 2])
    padded = np.pad(latitudes, 1, "reflect", reflect_type="odd")
    between = (padded[:-1] + padded[1:]) / 2
    return np.sort([between[:-1], between[1:]], axis=0)


def _volume_between(sides: Floats) -> float:
    """The length, area or volume that the columns span."""
    lengths = np.hypot.reduce(sides, axis=0)
    directions = sides / lengths
    return float(lengths.prod() * np.sqrt(np.linalg.det(directions.T @ directions)))
