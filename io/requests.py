"""Ranks post requests for blocks, over any files and variables, and then read them together."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from parablocks.base.types import Array
from parablocks.comm import Block, BlockField, Box, Group, InputError, Layout
from parablocks.comm.domain import Width
from parablocks.comm.memory import require_memory
from parablocks.io.two_phase import Request, read_together
from parablocks.io.volume import Volume

REMEDY = "Read fewer arrays, a sub-box or a stride, or run on more nodes."


class BlockRequests:
    """Requests may overlap in any way, here and between ranks: nothing is read twice."""

    def __init__(self, group: Group) -> None:
        self._group = group
        self._posted: list[Request] = []

    def post(
        self, volume: Volume, name: str, box: Box, step: int = 0, out: Array | None = None
    ) -> Array:
        """The array that ``read`` will fill with ``box`` of a variable: ``out``, or a new one.

        Its axes are z, y, x, and the components if there are several.
        """
        variable = volume.variable(name, step)
        shape = shape_of(volume, name, box, step)
        if out is None:
            require_memory(Group(), bytes_of(volume, [name], box, step), f"'{name}'", REMEDY)
            out = np.empty(shape, variable.dtype)
        elif out.shape != shape:
            raise InputError(f"'{name}' needs an array of shape {shape}, not {out.shape}.")
        if out.size:
            self._posted += volume.requests(
                name, box, step, out if out.ndim > 3 else out[..., None]
            )
        return out

    def read(self) -> None:
        """Fill all that any rank has posted. Collective."""
        posted, self._posted = self._posted, []
        read_together(self._group, posted)


def shape_of(volume: Volume, name: str, box: Box, step: int) -> tuple[int, ...]:
    components = volume.variable(name, step).components
    return (*box.shape, components) if components > 1 else box.shape


def bytes_of(volume: Volume, names: Sequence[str], box: Box, step: int) -> int:
    variables = (volume.variable(name, step) for name in names)
    return box.size * sum(v.components * v.dtype.itemsize for v in variables)


def read_field(
    layout: Layout,
    volume: Volume,
    names: Sequence[str] | None = None,
    *,
    step: int = 0,
    ghost: Width = 0,
    shared_faces: bool = False,
) -> BlockField:
    """The arrays ``names``, or all, on the blocks of ``layout`` with their halos. Collective."""
    domain, names = layout.domain, volume.names if names is None else names
    if domain.shape != volume.shape:
        raise InputError(f"The layout has shape {domain.shape}, and the volume {volume.shape}.")
    halo = domain.halo(ghost, shared_faces)
    boxes = {gid: domain.around(core, halo) for gid, core in layout.cores.items()}
    size = sum(bytes_of(volume, names, box, step) for box in boxes.values())
    require_memory(layout.group, size, f"Reading {volume.files[0]}", REMEDY)

    requests, blocks = BlockRequests(layout.group), {}
    for gid, box in boxes.items():
        arrays = {
            name: np.empty(shape_of(volume, name, box, step), volume.variable(name, step).dtype)
            for name in names
        }
        for part, shift in domain.images(box):
            for name, array in arrays.items():
                requests.post(volume, name, part, step, array[part.moved(shift).within(box)])
        blocks[gid] = Block(box, arrays, gid, layout.cores[gid])
    requests.read()
    return BlockField(layout, blocks)
