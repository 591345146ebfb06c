"""Where the points of a regular or rectilinear grid are."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from parablocks.base.types import DType, Flags, Floats, Indices
from parablocks.comm import Box, InputError
from parablocks.datamodel.precision import needs_doubles


@dataclass(frozen=True, eq=False)
class Grid:
    """Point (i, j, k) lies at ``origin + basis @ (ticks[0][i], ticks[1][j], ticks[2][k])``.

    Make one with ``Grid.uniform`` or ``Grid.rectilinear``. An axis with one point is flat. The
    ticks of a uniform grid are whole numbers, which in a partition need not start at 0.
    """

    origin: Floats
    basis: Floats
    ticks: tuple[Floats, ...]
    is_uniform: bool

    @classmethod
    def uniform(
        cls,
        dimensions: ArrayLike,
        origin: ArrayLike = (0, 0, 0),
        spacing: ArrayLike = 1.0,
        direction: ArrayLike = ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    ) -> Grid:
        """Evenly spaced points, with the meanings of ``vtkImageData``; all in x, y, z order."""
        sizes = np.asarray(dimensions, int)
        if sizes.shape != (3,) or sizes.min() < 1:
            raise InputError(f"A grid needs three dimensions of 1 or more, not {dimensions!r}.")
        steps = np.where((sizes == 1) & np.equal(spacing, 0), 1.0, spacing)
        basis = np.reshape(direction, (3, 3)) * steps
        corner = np.array(origin, float)
        if not (np.isfinite([corner, *basis]).all() and np.linalg.slogdet(basis)[0]):
            raise InputError(
                f"A grid with origin {corner.tolist()}, spacing {steps.tolist()} and direction "
                f"{np.ravel(direction).tolist()} has no proper cells. Correct them."
            )
        return cls(corner, basis, tuple(np.arange(n, dtype=float) for n in sizes), True)

    @classmethod
    def rectilinear(cls, x: ArrayLike, y: ArrayLike, z: ArrayLike = (0.0,)) -> Grid:
        """Points at every combination of the coordinates, each of which must ascend."""
        ticks = tuple(np.array(values, float).ravel() for values in (x, y, z))
        for name, values in zip("xyz", ticks, strict=True):
            if not (values.size and np.isfinite(values).all() and (np.diff(values) > 0).all()):
                raise InputError(f"The {name} coordinates must be finite and ascend: {values}.")
        return cls(np.zeros(3), np.eye(3), ticks, False)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an array of point values: (z, y, x)."""
        return tuple(len(ticks) for ticks in self.ticks[::-1])

    @property
    def flat(self) -> Flags:
        """Which of x, y and z have a single point."""
        return np.array([len(ticks) == 1 for ticks in self.ticks])

    @property
    def is_turned(self) -> bool:
        """Whether its axes are other than x, y and z, in that order."""
        return is_turned(self.basis)

    @property
    def directions(self) -> Floats:
        """A vector along each of its axes, from the first point on, as rows."""
        signs = [-1 if ticks[-1] < ticks[0] else 1 for ticks in self.ticks]
        return np.asarray((self.basis * signs).T)

    def wraps(self, periodic: Sequence[bool]) -> list[bool]:
        """Which of z, y and x wrap round, given the wishes for x, y and z. A flat axis does not."""
        return [bool(on and n > 1) for on, n in zip(periodic[::-1], self.shape, strict=True)]

    @property
    def finest(self) -> float:
        """The shortest edge of any cell."""
        edges = zip(self.ticks, np.linalg.norm(self.basis, axis=0), strict=True)
        return float(min((np.diff(t).min() * unit for t, unit in edges if len(t) > 1), default=1))

    @property
    def bounds(self) -> Floats:
        """The lowest and the highest x, y and z, as two rows."""
        corners = self.at(np.array(list(itertools.product((0.0, 1.0), repeat=3))))
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    def at(self, fractions: Floats) -> Floats:
        """The positions at the given fractions of the way along the grid's three axes."""
        # No matrix product: BLAS rounds a row differently depending on how many rows there are.
        positions = np.tile(self.origin, (len(fractions), 1))
        for share, ticks, axis in zip(fractions.T, self.ticks, self.basis.T, strict=True):
            positions += np.outer(ticks[0] + share * (ticks[-1] - ticks[0]), axis)
        return positions

    def points_at(self, indices: NDArray[np.integer[Any]]) -> Floats:
        """The positions of the points whose array indices, (z, y, x), are the rows given."""
        positions = np.tile(self.origin, (len(indices), 1))
        for column, ticks, axis in zip(indices.T[::-1], self.ticks, self.basis.T, strict=True):
            positions += np.outer(ticks[column], axis)
        return positions

    def positions(self, points: Indices | None = None) -> Floats:
        """The positions of the ``points`` with these numbers, x fastest; by default of all."""
        along_x, along_y, along_z = self.steps()
        if points is None:
            return np.reshape(along_x + (along_y[:, None] + along_z[:, None, None]), (-1, 3))
        k, j, i = np.unravel_index(points, self.shape)
        return np.asarray(along_x[i] + (along_y[j] + along_z[k]))

    def cropped(self, box: Box) -> Grid:
        """The points of a uniform grid within ``box``, as a grid whose ticks start at 0."""
        i, j, k = (table[n] for table, n in zip(self.steps(), box.start[::-1], strict=True))
        if not (np.isfinite([i + j + k, *self.basis]).all() and np.linalg.slogdet(self.basis)[0]):
            raise InputError(
                f"A grid with origin {self.origin.tolist()} and the steps {self.basis.T.tolist()} "
                "has no proper cells. Correct its origin, spacing and direction."
            )
        return Grid.uniform(box.shape[::-1], i + (j + k), direction=self.basis)

    def edge_points(self) -> Floats:
        """The points along the three edges from the first, which settle where all others are."""
        steps = [np.outer(*pair) for pair in zip(self.ticks, self.basis.T, strict=True)]
        first = self.origin + sum(step[0] for step in steps)
        return np.concatenate([first + (step - step[0]) for step in steps])

    def nearest_in_plane(self, positions: Floats) -> Floats:
        """``positions`` moved straight onto a flat grid's plane; unchanged for any other grid."""
        start = self.points_at(np.zeros((1, 3), int))
        for axis in np.flatnonzero(self.flat):
            heights = ((positions - start) * np.linalg.inv(self.basis)[axis]).sum(axis=1)
            positions = positions - np.outer(heights, self.basis[:, axis])
        return positions

    def centres(self) -> Grid:
        """The grid of this one's cell centres."""
        if self.is_uniform:
            ticks = tuple(t[: max(len(t) - 1, 1)] for t in self.ticks)
            return replace(
                self, origin=self.origin + (self.basis * ~self.flat).sum(1) / 2, ticks=ticks
            )
        return replace(
            self, ticks=tuple((t[:-1] + t[1:]) / 2 if len(t) > 1 else t for t in self.ticks)
        )

    def closed_ticks(self, axis: int, wraps: bool) -> Floats:
        """The ticks of x, y or z; if it ``wraps``, with one more where the first point recurs."""
        ticks = self.ticks[axis]
        if not wraps or len(ticks) == 1:
            return ticks
        return np.append(ticks, ticks[-1] + (ticks[1] - ticks[0] + ticks[-1] - ticks[-2]) / 2)

    def steps(self) -> list[Floats]:
        """Three tables with a row for each tick: point (i, j, k) is the sum of a row from each."""
        i, j, k = (np.outer(*pair) for pair in zip(self.ticks, self.basis.T, strict=True))
        return [np.asarray(table, float) for table in (i, j, k + self.origin)]

    def position_type(self) -> DType:
        """The type for points in the grid: float32, unless that would misplace them in a cell."""
        return np.dtype(
            np.float64 if needs_doubles(self.steps(), inside_cells=True) else np.float32
        )


def is_turned(basis: Floats) -> bool:
    """Whether any column of ``basis`` leaves its own axis. One that is mirrored does not."""
    return bool(np.any(basis * (1 - np.eye(3))))
