"""Reading any stored array through buffers whose size is known beforehand.

Where its own layout cannot be gone through as a plan needs, it is read from a plain copy. That is
so for a compressed stream on several ranks or backwards, and a layer of chunks beyond the budget.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from parablocks import perf
from parablocks.base.files import blaming
from parablocks.base.types import Array
from parablocks.comm import Box, Group, wire
from parablocks.io import tiles
from parablocks.io.block_file import BlockedArray
from parablocks.io.block_format import SPAN
from parablocks.io.raw import RawArray
from parablocks.io.replacing import PendingFiles, write_at
from parablocks.io.stored import OpenFiles, Ranges, Stored, slices
from parablocks.io.streaming.plan import SIEVE_BYTES
from parablocks.io.two_phase import ReadRequest

_PIECE_VALUES = 2**16  # that a library is asked for at once, unless a chunk has more
_DECODING_COPIES = 4  # of a piece: as stored, unpacked, in the library's cache, and converted
_PART_BYTES = 2**11  # for the records of a block of a block file
_INFLATING_BYTES = 2**22  # bzip2's tables, or the words of a piece of text
_LARGEST_TILE = 2**25  # bytes that are copied at once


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


class ScratchCopy:
    """Copies of parts of stored arrays, a file each in ``folder``, in the arrays' own order."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._pending = folder, PendingFiles()
        self._copies: dict[str, list[tuple[Ranges, RawArray]]] = {}

    def instead_of(self, request: ReadRequest) -> ReadRequest:
        """The same values from a copy, if one has them."""
        for copied, copy in self._copies.get(request.stored.key, ()):
            if where := _places(request.where, copied):
                return ReadRequest(copy, where, request.out)
        return request

    @perf.phase("copy")
    def add(self, group: Group, wholes: Sequence[ReadRequest], room: int) -> None:
        """Copy what no copy has yet, about ``room`` bytes at a time. Collective."""
        for number, whole in enumerate(w for w in wholes if self.instead_of(w) is w):
            name = self._folder / "parablocks-scratch"
            [path] = group.allreduce([self._pending.new(name)] if group.rank == 0 else [])
            shape, dtype = tuple(map(len, whole.where)), whole.stored.dtype
            with blaming(path, "written"), path.open("r+b", buffering=0) as file:
                for where, values in _share(group, whole, min(room, _LARGEST_TILE), number):
                    _write(file.fileno(), shape, _places(where, whole.where), values)
                    group.transport.poll()
            group.barrier()
            copy = RawArray(shape, dtype, dtype, (path,), (0,))
            self._copies.setdefault(whole.stored.key, []).append((whole.where, copy))

    def discard(self) -> None:
        self._copies.clear()
        self._pending.discard()


def _places(wanted: Ranges, among: Ranges) -> Ranges:
    """Where ``wanted`` lies ``among`` others; nothing unless all of it does."""
    places = []
    for some, every in zip(wanted, among, strict=True):
        step, rest = divmod(some.step, every.step) if len(some) > 1 else (1, 0)
        if rest or some[0] not in every or some[-1] not in every:
            return ()
        places.append(range(every.index(some[0]), every.index(some[-1]) + 1, step))
    return tuple(places)


def _share(
    group: Group, whole: ReadRequest, room: int, turn: int
) -> Iterator[tuple[Ranges, Array]]:
    """This rank's tiles of whole chunks. A stream's chunk comes a part at a time."""
    stored, ones = whole.stored, (1,) * len(whole.where)
    count = max(room // stored.dtype.itemsize, 1)
    shape, part = (tiles.tile_shape(stored.shape, g, ones, count) for g in (stored.grain, ones))
    total = math.prod(-(-n // size) for n, size in zip(whole.box.shape, shape, strict=True))
    with OpenFiles() as files:
        for number, (_, tile) in enumerate(tiles.cut_by_tiles(whole.box, shape, stored.shape)):
            perf.progress.report(number / total, "Decoding")
            if (number + turn) % group.size != group.rank:
                continue
            cut = tiles.cut_by_tiles(tile, part, stored.shape) if stored.is_stream else [(0, tile)]
            for where in filter(all, (whole.lattice.within(box) for _, box in cut)):
                values = np.empty(tuple(map(len, where)), stored.dtype)
                read_in_pieces(files, ReadRequest(stored, where, values))
                yield where, values
            stored.finish(files)


def _write(descriptor: int, shape: tuple[int, ...], where: Ranges, values: Array) -> None:
    box = Box.of(values.shape, (r.start for r in where))
    partial = [axis for axis, size in enumerate(shape) if box.shape[axis] < size]
    for outer in np.ndindex(box.shape[: max(partial, default=0)]):
        first = np.add(box.start, outer + (0,) * (len(shape) - len(outer)))
        offset = int(np.ravel_multi_index(tuple(first), shape)) * values.itemsize
        write_at(descriptor, offset, wire.bytes_of(values[outer]))
