"""Where the points of a regular or rectilinear grid are."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from parablocks.base.types import Array, DType, Flags, Floats, Indices
from parablocks.comm import Box, InputError
from parablocks.datamodel.precision import needs_doubles

_LONGEST_AXIS = 2**31 - 2  # VTK counts in 32 bits

_CORNERS = np.array(list(itertools.product((0.0, 1.0), repeat=3)))

# Coordinates are even if they are off by less than this part of a step, or by their rounding.
_EVEN, _NEVER_EVEN = 1e-4, 1e-2


@dataclass(frozen=True, eq=False)
class Grid:
    """Point (i, j, k) lies at ``origin + basis @ (ticks[0][i], ticks[1][j], ticks[2][k])``.

    Make one with ``for_shape``, ``uniform`` or ``rectilinear``. An axis with one point is flat.

    Attributes:
        origin: The position at which all three ticks are 0.
        basis: A 3 x 3 matrix, whose columns are the steps along the grid's axes.
        ticks: The coordinates along each axis, in x, y, z order.
        is_uniform: Whether the ticks are consecutive whole numbers. They need not start at 0.

    >>> from parablocks.analysis import Grid
    >>> Grid.for_shape((2, 3), spacing=0.5).bounds.tolist()
    [[0.0, 0.0, 0.0], [1.0, 0.5, 0.0]]
    """

    origin: Floats
    basis: Floats
    ticks: tuple[Floats, ...] | _LazyTicks
    is_uniform: bool

    @classmethod
    def for_shape(
        cls, shape: Sequence[int], origin: ArrayLike = (0, 0, 0), spacing: ArrayLike = 1.0
    ) -> Grid:
        """Evenly spaced points, one for each value of an array of ``shape``.

        Args:
            shape: That of the array, without its components: (z, y, x), (y, x) or (x,).
            origin: The x, y and z of the first point.
            spacing: The distance between points, for all axes or for x, y and z.

        For a plane, ``origin`` and ``spacing`` may leave out z.
        """
        if not 1 <= len(shape) <= 3:
            raise InputError(f"A grid has 1 to 3 axes, and not the shape {tuple(shape)}.")
        lacking = 3 - len(shape)
        if np.shape(origin) == (len(shape),):
            origin = np.append(origin, [0.0] * lacking)
        if np.shape(spacing) == (len(shape),):
            spacing = np.append(spacing, [1.0] * lacking)
        return cls.uniform((*shape[::-1], 1, 1)[:3], origin, spacing)

    @classmethod
    def uniform(
        cls,
        dimensions: ArrayLike,
        origin: ArrayLike = (0, 0, 0),
        spacing: ArrayLike = 1.0,
        direction: ArrayLike = ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    ) -> Grid:
        """Evenly spaced points, with the meanings of ``vtkImageData``; all in x, y, z order.

        Args:
            dimensions: The number of points along each axis.
            origin: The position of the first point.
            spacing: The distance between points, for all axes or for each.
            direction: A 3 x 3 matrix, whose columns point along the axes.
        """
        sizes = np.asarray(dimensions, int)
        if sizes.shape != (3,) or sizes.min() < 1:
            raise InputError(f"A grid needs three dimensions of 1 or more, not {dimensions!r}.")
        steps = np.where((sizes == 1) & np.equal(spacing, 0), 1.0, spacing)
        turn, corner = np.array(direction, float).reshape(3, 3), np.array(origin, float)
        with np.errstate(all="ignore"):
            basis = turn * steps
        if not (np.isfinite([corner, *basis]).all() and np.linalg.slogdet(basis)[0]):
            raise InputError(
                f"A grid with origin {corner.tolist()}, spacing {steps.tolist()} and direction "
                f"{np.ravel(direction).tolist()} has no proper cells. Correct them."
            )
        grid = cls.on_lattice(tuple(sizes.tolist()), corner, basis)
        # Factoring the basis again would not give these bits, nor a negative spacing.
        vars(grid).update(spacing=steps, direction=turn)
        return grid

    @classmethod
    def on_lattice(cls, dimensions: tuple[int, ...], origin: Floats, basis: Floats) -> Grid:
        """A uniform grid of an ``origin`` and a ``basis`` that are known to be sound."""
        if max(dimensions) > _LONGEST_AXIS:
            raise InputError(f"An axis of {max(dimensions):,} points is too long for a grid.")
        return cls(origin, basis, _LazyTicks(dimensions), True)

    @classmethod
    def rectilinear(cls, x: ArrayLike, y: ArrayLike, z: ArrayLike = (0.0,)) -> Grid:
        """Points at every combination of ``x``, ``y`` and ``z``, each of which must ascend."""
        ticks = tuple(np.array(values, float).ravel() for values in (x, y, z))
        for name, values in zip("xyz", ticks, strict=True):
            if not (values.size and np.isfinite(values).all() and (np.diff(values) > 0).all()):
                raise InputError(f"The {name} coordinates must be finite and ascend: {values}.")
        return cls(np.zeros(3), np.eye(3), ticks, False)

    @classmethod
    def from_steps(
        cls, dimensions: ArrayLike, origin: Sequence[float], steps: Sequence[Sequence[float]]
    ) -> Grid:
        """A uniform grid with the vectors ``steps`` along its first axes, and the rest square."""
        with np.errstate(all="ignore"):
            rows = np.zeros((3, 3))
            for row, step in zip(rows, steps, strict=False):
                row[: len(step)] = step
            lengths = np.linalg.norm(rows, axis=1)
            if len(steps) < 2:
                rows[1] = np.cross((0, 0, 1), rows[0]) if rows[0, :2].any() else (0, 1, 0)
            if len(steps) < 3:
                rows[2] = np.cross(rows[0], rows[1])
            lengths[len(steps) :] = 1
            rows = rows / np.linalg.norm(rows, axis=1)[:, None] + 0.0
        return cls.uniform(dimensions, (*origin, 0, 0, 0)[:3], lengths, rows.T.ravel())

    @classmethod
    def from_coordinates(cls, coordinates: Sequence[Array]) -> Grid:
        """The grid with these ascending x, y and z: a uniform one if they are evenly spaced."""
        exact = [values.astype(float) for values in coordinates]
        if not all(map(_is_even, coordinates)):
            return cls.rectilinear(*exact)
        spacing = [(t[-1] - t[0]) / (len(t) - 1) if len(t) > 1 else 1.0 for t in exact]
        return cls.uniform(list(map(len, exact)), [t[0] for t in exact], spacing)

    @property
    def dimensions(self) -> tuple[int, ...]:
        """The number of points along x, y and z."""
        ticks = self.ticks
        return ticks.dimensions if isinstance(ticks, _LazyTicks) else tuple(map(len, ticks))

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an array of point values, in the order z, y, x."""
        return self.dimensions[::-1]

    @cached_property
    def spacing(self) -> Floats:
        """The spacing that ``uniform`` was given, or else the lengths of the basis' columns."""
        return np.asarray(np.hypot.reduce(self.basis, axis=0))

    @cached_property
    def direction(self) -> Floats:
        """The 3 x 3 matrix that, times ``spacing``, is the basis."""
        return self.basis / self.spacing

    @property
    def flat(self) -> Flags:
        """Which of x, y and z have a single point."""
        return np.array([count == 1 for count in self.dimensions])

    @property
    def is_turned(self) -> bool:
        """Whether its axes are other than x, y and z, in that order. Mirrored ones are not."""
        return bool(np.any(self.basis * (1 - np.eye(3))))

    @property
    def directions(self) -> Floats:
        """A vector along each of its axes, from the first point on, as rows."""
        signs = [-1 if ticks[-1] < ticks[0] else 1 for ticks in self.ticks]
        return np.asarray((self.basis * signs).T)

    def wraps(self, periodic: Sequence[bool]) -> list[bool]:
        """Which of z, y and x wrap round, if x, y and z are ``periodic``. A flat axis does not."""
        return [bool(on and n > 1) for on, n in zip(periodic[::-1], self.shape, strict=True)]

    @property
    def finest(self) -> float:
        """The shortest edge of any cell."""
        edges = zip(self.ticks, np.linalg.norm(self.basis, axis=0), strict=True)
        return float(min((np.diff(t).min() * unit for t, unit in edges if len(t) > 1), default=1))

    @property
    def bounds(self) -> Floats:
        """The lowest and the highest x, y and z, as two rows."""
        corners = self.at(_CORNERS)
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    def at(self, fractions: Floats) -> Floats:
        """The positions at the given fractions of the way along the grid's three axes."""
        # No matrix product: BLAS rounds a row differently depending on how many rows there are.
        positions = self.origin[None].repeat(len(fractions), axis=0)
        for share, ticks, axis in zip(fractions.T, self.ticks, self.basis.T, strict=True):
            positions += (ticks[0] + share * (ticks[-1] - ticks[0]))[:, None] * axis
        return positions

    def points_at(self, indices: NDArray[np.integer[Any]]) -> Floats:
        """The positions of the points whose array indices, (z, y, x), are the rows given."""
        positions = self.origin[None].repeat(len(indices), axis=0)
        for column, ticks, axis in zip(indices.T[::-1], self.ticks, self.basis.T, strict=True):
            positions += ticks[column, None] * axis
        return positions

    def positions(self, points: Indices | None = None) -> Floats:
        """The positions of the ``points`` with these numbers, x fastest; by default of all."""
        along_x, along_y, along_z = self.steps()
        if points is None:
            return np.reshape(along_x + (along_y[:, None] + along_z[:, None, None]), (-1, 3))
        k, j, i = np.unravel_index(points, self.shape)
        return np.asarray(along_x[i] + (along_y[j] + along_z[k]))

    def corner_of(self, box: Box) -> Floats:
        """The position of the first point of ``box``. Refuses a grid that has no proper cells."""
        first = [ticks[n] for ticks, n in zip(self.ticks, box.start[::-1], strict=True)]
        i, j, k = (self.basis * first).T
        corner = np.asarray(i + (j + (k + self.origin)), float)
        if not (np.isfinite([corner, *self.basis]).all() and np.linalg.slogdet(self.basis)[0]):
            raise InputError(
                f"A grid with origin {self.origin.tolist()} and the steps {self.basis.T.tolist()} "
                "has no proper cells. Correct its origin, spacing and direction."
            )
        return corner

    def sampled(self, window: Sequence[range]) -> Grid:
        """The points whose indices are in ``window``, which has a range for z, y and x."""
        kept = window[::-1]
        if not self.is_uniform:
            ticks = (t[r.start : r.stop : r.step] for t, r in zip(self.ticks, kept, strict=True))
            return replace(self, ticks=tuple(ticks))
        origin, strides = self.position_of([r.start for r in kept]), [r.step for r in kept]
        return Grid.uniform(list(map(len, kept)), origin, self.spacing * strides, self.direction)

    def part(self, box: Box) -> Grid:
        """The points in ``box``, with the ticks and so the very positions that they have here."""
        ends = zip(self.ticks, box.start[::-1], box.stop[::-1], strict=True)
        return replace(self, ticks=tuple(ticks[start:stop] for ticks, start, stop in ends))

    def position_of(self, index: ArrayLike) -> Floats:
        """Where (i, j, k), which may be fractions, lies in a grid that ``uniform`` made."""
        return np.asarray(self.origin + self.direction @ np.multiply(self.spacing, index))

    def is_like(self, other: Grid) -> bool:
        """Whether both have the same points, but for the rounding of their coordinates."""
        if self.shape != other.shape:
            return False
        slack = np.inf if self.flat.all() else _NEVER_EVEN * self.finest
        return np.allclose(self.edge_points(), other.edge_points(), 1e-6, slack)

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
            half_cell = self.basis[:, ~self.flat].sum(axis=1) / 2
            ticks = tuple(t[: max(len(t) - 1, 1)] for t in self.ticks)
            return replace(self, origin=self.origin + half_cell, ticks=ticks)
        ticks = tuple((t[:-1] + t[1:]) / 2 if len(t) > 1 else t for t in self.ticks)
        return replace(self, ticks=ticks)

    def closed_ticks(self, axis: int, wraps: bool) -> Floats:
        """The ticks of x, y or z; if it ``wraps``, with one more where the first point recurs."""
        ticks = self.ticks[axis]
        if not wraps or len(ticks) == 1:
            return ticks
        return np.append(ticks, ticks[-1] + (ticks[1] - ticks[0] + ticks[-1] - ticks[-2]) / 2)

    def steps(self) -> list[Floats]:
        """Three tables with a row for each tick: point (i, j, k) is the sum of a row from each."""
        along = zip(self.ticks, self.basis.T, strict=True)
        i, j, k = (ticks[:, None] * axis for ticks, axis in along)
        return [np.asarray(table, float) for table in (i, j, k + self.origin)]

    def position_type(self) -> DType:
        """The type for points in the grid: float32, unless that would misplace them in a cell."""
        return np.dtype("f8" if needs_doubles(self.steps(), inside_cells=True) else "f4")


class _LazyTicks(Sequence[Floats]):
    """0, 1, 2… along each axis, made when first used: a file's header may claim billions."""

    def __init__(self, dimensions: tuple[int, ...]) -> None:
        self.dimensions = dimensions

    @cached_property
    def _arrays(self) -> tuple[Floats, ...]:
        return tuple(np.arange(count, dtype=float) for count in self.dimensions)

    def __len__(self) -> int:
        return len(self.dimensions)

    def __iter__(self) -> Iterator[Floats]:
        return iter(self._arrays)

    def __getitem__(self, axes: SupportsIndex | slice) -> Any:  # an array, or a tuple of them
        return self._arrays[axes]


def _is_even(ticks: Array) -> bool:
    exact = ticks.astype(float)
    line, step = np.linspace(exact[0], exact[-1], max(len(exact), 2), retstep=True)
    rounding = 2 * np.finfo(ticks.dtype).eps * np.abs(exact).max() if ticks.dtype.kind == "f" else 0
    slack = np.clip(rounding, _EVEN * step, _NEVER_EVEN * step)
    return bool(np.abs(exact - line[: len(exact)]).max() <= slack)
