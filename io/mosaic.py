"""One array of a grid that lies in several blocks of a file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from parablocks.base.types import Array, Indices
from parablocks.comm import Box
from parablocks.comm.box import Index
from parablocks.io.raw import RawArray
from parablocks.io.stored import OpenFiles, Ranges, Stored
from parablocks.io.two_phase import Request


@dataclass(frozen=True, eq=False)
class Mosaic(Stored):
    """``parts[n]`` lies from ``starts[n]`` to ``stops[n]``. Parts may share their faces."""

    parts: Sequence[RawArray]
    starts: Indices
    stops: Indices

    @classmethod
    def of(cls, shape: Index, parts: Sequence[tuple[Box, RawArray]]) -> Mosaic:
        boxes, arrays = zip(*sorted(parts, key=lambda part: part[0]), strict=True)
        ends = np.array([(box.start, box.stop) for box in boxes])
        return cls(shape + arrays[0].shape[3:], arrays[0].dtype, arrays, ends[:, 0], ends[:, 1])

    @property
    def key(self) -> str:
        return self.parts[0].key

    def read(self, files: OpenFiles, where: Ranges, out: Array) -> None:
        """The part above comes last, since it owns a face."""
        wanted = Request(self, where, out)
        start, stop = wanted.box.start[:3], wanted.box.stop[:3]
        for n in np.flatnonzero(((self.starts < stop) & (self.stops > start)).all(axis=1)).tolist():
            part = self.parts[n]
            whole = Box.of(part.shape, (*self.starts[n], 0)[: len(part.shape)])
            if all(ranges := wanted.lattice.within(box := whole & wanted.box)):
                shifts = zip(ranges, whole.start, strict=True)
                inside = tuple(range(r.start - a, r.stop - a, r.step) for r, a in shifts)
                part.read(files, inside, wanted.view(box))
