"""Ranks post requests for blocks, over any files and variables, and then read them together."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from parablocks.base.types import Array
from parablocks.comm import Block, BlockField, Box, Group, InputError, Layout
from parablocks.comm.domain import Width
from parablocks.comm.memory import require_memory
from parablocks.io.two_phase import ReadRequest, read_together
from parablocks.io.volume import Volume

REMEDY = "Read fewer arrays, a sub-box or a stride, or run on more nodes."


class BlockRequests:
    """Boxes of any volumes that the ranks of ``group`` want, and then read together.

    Requests may overlap in any way, on one rank and between ranks: nothing is read twice.
    """

    def __init__(self, group: Group) -> None:
        self._group = group
        self._posted: list[ReadRequest] = []

    def post(
        self, volume: Volume, name: str, box: Box, step: int = 0, out: Array | None = None
    ) -> Array:
        """Ask for ``box`` of the variable ``name`` of ``volume``, at the time step ``step``.

        Returns:
            The array that ``read`` will fill, which is ``out`` if that is given. Its axes are z, y,
            x, and the components if there are several.
        """
        variable = volume.variable(name, step)
        shape = shape_of(volume, name, box, step)
        if out is None:
            require_memory(Group(), bytes_of(volume, [name], box, step), f"'{name}'", REMEDY)
            out = np.empty(shape, variable.dtype)
        elif out.shape != shape:
            raise InputError(f"'{name}' needs an array of shape {shape}, not {out.shape}.")
        if out.size:
            with_components = out if out.ndim > 3 else out[..., None]
            self._posted += variable.requests(*volume.window(box, step), with_components)
        return out

    def take(self, volume: Volume, name: str, box: Box, step: int = 0) -> Array:
        """As ``post``; but of a dataset that is in memory, it may give a view of the values."""
        variable = volume.variable(name, step)
        if box.size and len(variable.columns) == 1:
            values = variable.columns[0].at_hand(*volume.window(box, step))
            if values is not None:
                return values
        return self.post(volume, name, box, step)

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
    """Read a volume onto the blocks of ``layout``, which must have its shape. Collective.

    Args:
        layout: The blocks to fill.
        volume: The files.
        names: The variables; by default all.
        step: The number of the time step.
        ghost: The width of each block's halo, for all axes or for z, y and x.
        shared_faces: Whether a block also has the first layer of the blocks above it.

    Returns:
        This rank's blocks, with their halos filled.
    """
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
