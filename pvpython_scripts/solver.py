"""A small MPI solver on ``parablocks.comm``: swaying vortices in a closed box stir a blob of dye.

The velocity is three solenoidal modes with amplitudes that change in time. The dye is carried by a
Lax-Wendroff scheme with a little upwinding, and a stiff reaction keeps its edge sharp. That costs
time only where the edge is, so the ranks' loads differ.
"""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from parablocks import comm, perf
from parablocks.analysis import Grid
from parablocks.base.types import Floats
from parablocks.io import BlockFile, StoredBlock, write_blocks

SIZE = 2, 1, 1  # of the box
_COURANT, _UPWINDING, _REACTION_STEPS = 0.2, 0.15, 20

# NumPy's own may differ in the last bit with a value's place in the array, and so by rank.
_sin, _cos = np.vectorize(math.sin), np.vectorize(math.cos)


def modes(x: Floats, y: Floats, z: Floats) -> Floats:
    """Two vortices side by side, one round both, and a roll across them: (3, ..., 3)."""
    sx, cx, sy, cy = _sin(np.pi * x), _cos(np.pi * x), _sin(np.pi * y), _cos(np.pi * y)
    hx, gx, sz, cz = _sin(np.pi * x / 2), _cos(np.pi * x / 2), _sin(np.pi * z), _cos(np.pi * z)
    lift = 1 - cz / 4
    each = [
        (-sx * cy * lift, cx * sy * lift, 0),
        (-hx * cy, gx * sy / 2, 0),
        (0, sy * cz * hx, -cy * sz * hx),
    ]
    return np.array([np.stack(np.broadcast_arrays(*mode, x + y + z)[:3], axis=-1) for mode in each])


def amplitudes(time: float) -> tuple[float, float, float]:
    return 0.8, 0.6 * math.sin(4 * time), 0.5 * math.cos(2.6 * time)


class Solver:
    """``block`` has this rank's "velocity" and "dye", with their halo. All is collective."""

    def __init__(self, group: comm.Group, cells: int) -> None:
        """The box has ``cells`` across its short sides."""
        self.grid = Grid.uniform(np.multiply(SIZE, cells) + 1, spacing=1 / cells)
        self.step, self.duration = 0, _COURANT / cells
        decomposition = comm.Decomposition(self.grid.shape, group.size)
        self._layout = comm.RegularLayout(group, decomposition)
        if not self._layout.cores:
            raise comm.InputError(f"{cells} cells are too few for {group.size} ranks.")
        box = decomposition.bounds(group.rank, 1, shared_faces=True)
        whole = comm.Box.of(self.grid.shape)
        z, y, x = (indices / cells for indices in np.ogrid[box.within(whole)])
        self._modes = modes(x, y, z)
        distance = np.sqrt((x - 0.6) ** 2 + (y - 0.35) ** 2 + (z - 0.5) ** 2)
        arrays = {"velocity": np.empty((*box.shape, 3)), "dye": np.clip(3 - 10 * distance, 0, 1)}
        self.block = comm.Block(box, arrays, group.rank, decomposition.core(group.rank))
        self._rounds: comm.Rounds[comm.Piece] = comm.Rounds(self._layout, 2)
        self._stir()

    @property
    def time(self) -> float:
        return self.step * self.duration

    def advance(self) -> None:
        self._carry()
        self._react()
        self._exchange()
        self.step += 1
        self._stir()

    def save(self, path: Path) -> None:
        own = self.block.cut(self.block.core)
        stored = StoredBlock(self.block.gid, {"dye": own.arrays["dye"]}, box=own.box)
        write_blocks(self._layout.group, path, [stored], {"step": self.step})

    def restore(self, path: Path) -> None:
        """From what any number of ranks have saved."""
        file = BlockFile(path)
        pieces = [comm.Piece(each.box, each.arrays) for each in file.share(self._layout.group)]
        field = comm.BlockField.distribute(self._layout, pieces).with_halo(1, shared_faces=True)
        self.block.arrays["dye"][...] = field.blocks[self.block.gid].arrays["dye"]
        self.step = file.description["step"]
        self._stir()

    @perf.phase("stir")
    def _stir(self) -> None:
        velocity = self.block.arrays["velocity"]
        velocity[...] = 0
        for amplitude, mode in zip(amplitudes(self.time), self._modes, strict=True):
            velocity += amplitude * mode

    @perf.phase("carry")
    def _carry(self) -> None:
        """The outermost points get no flux across: they are halo, or a wall."""
        dye, before = self.block.arrays["dye"], self.block.arrays["dye"].copy()
        for axis in range(3):
            speed = np.moveaxis(self.block.arrays["velocity"][..., 2 - axis], axis, 0)
            courant, old = _COURANT * speed[1:-1], np.moveaxis(before, axis, 0)
            slope, bend = (old[2:] - old[:-2]) / 2, old[2:] - 2 * old[1:-1] + old[:-2]
            smoothing = courant * courant / 2 + _UPWINDING * np.abs(courant)
            np.moveaxis(dye, axis, 0)[1:-1] += smoothing * bend - courant * slope

    @perf.phase("react")
    def _react(self) -> None:
        dye = self.block.arrays["dye"]
        edge = dye[at_edge := (dye > 1e-3) & (dye < 1 - 1e-3)]
        for _ in range(_REACTION_STEPS):
            edge += 4 * self.duration / _REACTION_STEPS * edge * (1 - edge) * (2 * edge - 0.7)
        dye[at_edge] = edge
        perf.count("points reacting", len(edge))

    @perf.phase("halo")
    def _exchange(self) -> None:
        block, domain = self.block, self._layout.domain
        dye = comm.Piece(block.box, {"dye": block.arrays["dye"]})
        for link in self._rounds.links[block.gid]:
            part = domain.around(link.core, domain.halo(1, shared_faces=True)) & block.core
            if part.size:
                self._rounds.send(link, dye.cut(part))
        for piece in self._rounds.exchange()[block.gid]:
            dye.cut(piece.box).arrays["dye"][...] = piece.arrays["dye"]
