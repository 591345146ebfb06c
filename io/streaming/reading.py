"""Reading any stored array through buffers whose size is known beforehand."""

from __future__ import annotations

import math
from dataclasses import dataclass

from parablocks.base.types import Array
from parablocks.io import tiles
from parablocks.io.block_file import BlockedArray
from parablocks.io.block_format import SPAN
from parablocks.io.raw import RawArray
from parablocks.io.stored import OpenFiles, Ranges, Stored, slices
from parablocks.io.streaming.source import SIEVE_BYTES
from parablocks.io.two_phase import ReadRequest

_PIECE_VALUES = 2**16  # that a library is asked for at once, unless a chunk has more
_DECODING_COPIES = 4  # of a piece: as stored, unpacked, in the library's cache, and converted
_PART_BYTES = 2**11  # for the records of a block of a block file
_INFLATING_BYTES = 2**22  # bzip2's tables, or the words of a piece of text


@dataclass(frozen=True, eq=False)
class HeldArray(Stored):
    """An array that is in memory already."""

    values: Array

    @property
    def key(self) -> str:
        return str(id(self.values))

    def read(self, files: OpenFiles, where: Ranges, out: Array) -> None:
        out[...] = self.values[slices(where)]


def buffer_bytes(stored: Stored) -> int:
    whole = math.prod(stored.shape) * stored.dtype.itemsize
    if isinstance(stored, HeldArray):
        return 0
    if isinstance(stored, BlockedArray):
        return min(SIEVE_BYTES, whole) + 2 * min(SPAN, whole) + _PART_BYTES * len(stored.parts)
    if isinstance(stored, RawArray):
        inflating = min(_INFLATING_BYTES, 16 * whole) if stored.is_stream else 0
        return min(SIEVE_BYTES, whole) + inflating
    values = max(math.prod(stored.grain), min(_PIECE_VALUES, math.prod(stored.shape)))
    return _DECODING_COPIES * values * stored.dtype.itemsize


def read_in_pieces(files: OpenFiles, request: ReadRequest) -> None:
    """Libraries make copies of what they are asked for, so they are asked for little at a time."""
    stored, lattice = request.stored, request.lattice
    if isinstance(stored, RawArray | BlockedArray | HeldArray):
        stored.read(files, request.where, request.out)
        return
    ones = (1,) * len(stored.shape)
    shape = tiles.tile_shape(request.box.shape, stored.grain, ones, _PIECE_VALUES)
    shape = tuple(-(-n // grain) * grain for n, grain in zip(shape, stored.grain, strict=True))
    for _, box in tiles.cut_by_tiles(request.box, shape, stored.shape):
        if all(where := lattice.within(box)):
            stored.read(files, where, request.view(box))
