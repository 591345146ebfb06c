"""Where the samples of a volume lie."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from parablocks.base.types import Array, Floats
from parablocks.comm import InputError
from parablocks.datamodel.grid import Grid
from parablocks.io.stored import Ranges

Triple = tuple[float, ...]

_IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
_LONGEST_AXIS = 2**31 - 2  # VTK counts in 32 bits

# Coordinates are even if they are off by less than this part of a step, or by their rounding.
_EVEN, _NEVER_EVEN = 1e-4, 1e-2


@dataclass(frozen=True)
class Geometry:
    """The meanings are those of ``vtkImageData``, in x, y, z order, unless there are ``ticks``.

    With ``on_cells`` the samples are cells, and ``origin`` is the centre of the first.
    """

    dimensions: tuple[int, ...]
    origin: Triple = (0.0, 0.0, 0.0)
    spacing: Triple = (1.0, 1.0, 1.0)
    direction: tuple[float, ...] = _IDENTITY
    ticks: tuple[Floats, ...] | None = None
    on_cells: bool = False

    def __post_init__(self) -> None:
        if max(self.dimensions) > _LONGEST_AXIS:
            raise InputError(f"An axis of {max(self.dimensions):,} points is too long for a grid.")
        with np.errstate(all="ignore"):
            Grid.uniform((2, 2, 2), self.origin, self.spacing, self.direction)

    @classmethod
    def along(cls, dimensions: Sequence[int], origin: Triple, steps: Sequence[Triple]) -> Geometry:
        """A grid with these ``steps`` along its first axes. The others stand square to them."""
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
        corner = (*origin, 0.0, 0.0, 0.0)[:3]
        return cls(tuple(dimensions), corner, (*lengths.tolist(),), (*rows.T.ravel().tolist(),))

    @classmethod
    def through(cls, ticks: Sequence[Array]) -> Geometry:
        """The grid with these ascending coordinates: an image if they are even."""
        dimensions, exact = tuple(map(len, ticks)), [values.astype(float) for values in ticks]
        if not all(map(_is_even, ticks)):
            return cls(dimensions, ticks=tuple(exact))
        spacing = (float(t[-1] - t[0]) / (len(t) - 1) if len(t) > 1 else 1.0 for t in exact)
        return cls(dimensions, tuple(float(t[0]) for t in exact), tuple(spacing))

    def sampled(self, window: Ranges) -> Geometry:
        """That of the samples in ``window``, which is in z, y, x order."""
        kept = window[::-1]
        dimensions = tuple(map(len, kept))
        if self.ticks is not None:
            ticks = (t[r.start : r.stop : r.step] for t, r in zip(self.ticks, kept, strict=True))
            return replace(self, dimensions=dimensions, ticks=tuple(ticks))
        spacing = tuple(size * r.step for size, r in zip(self.spacing, kept, strict=True))
        origin = self.place([r.start for r in kept])
        return replace(self, dimensions=dimensions, origin=origin, spacing=spacing)

    def place(self, index: Sequence[float]) -> Triple:
        """Where ``index`` lies in an image."""
        offset = np.reshape(self.direction, (3, 3)) @ np.multiply(self.spacing, index)
        return tuple((self.origin + offset).tolist())

    def is_like(self, other: Geometry) -> bool:
        """Whether both have the same samples, but for the rounding of their coordinates."""
        if (self.dimensions, self.on_cells) != (other.dimensions, other.on_cells):
            return False
        own, others = self.grid(), other.grid()
        slack = np.inf if own.flat.all() else _NEVER_EVEN * own.finest
        return np.allclose(own.edge_points(), others.edge_points(), 1e-6, slack)

    def grid(self) -> Grid:
        if self.ticks is not None:
            return Grid.rectilinear(*self.ticks)
        return Grid.uniform(self.dimensions, self.origin, self.spacing, self.direction)


def _is_even(ticks: Array) -> bool:
    exact = ticks.astype(float)
    line, step = np.linspace(exact[0], exact[-1], max(len(exact), 2), retstep=True)
    rounding = 2 * np.finfo(ticks.dtype).eps * np.abs(exact).max() if ticks.dtype.kind == "f" else 0
    slack = np.clip(rounding, _EVEN * step, _NEVER_EVEN * step)
    return bool(np.abs(exact - line[: len(exact)]).max() <= slack)
