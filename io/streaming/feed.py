"""The arrays that a plan goes through, whatever their format: how they are stored, and reading."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from parablocks.base.files import FilePath
from parablocks.base.types import Array, DType
from parablocks.comm import Box, Group, InputError, Piece
from parablocks.comm.domain import Domain, Halo
from parablocks.io.contents import Column, Variable
from parablocks.io.raw import EncodedArray, RawArray
from parablocks.io.stored import OpenFiles, Ranges
from parablocks.io.streaming.plan import Source
from parablocks.io.streaming.reading import HeldArray, ScratchCopy, buffer_bytes, read_in_pieces
from parablocks.io.two_phase import ReadRequest
from parablocks.io.volume import Volume
from parablocks.worklets.bits import kernel_type


class Feed(AbstractContextManager["Feed"]):
    """Arrays to stream. Make one with ``of`` or ``of_arrays``, and use it in a ``with`` block.

    Attributes:
        shape: The number of values along z, y and x.
        source: How the arrays are stored, which ``make_plan`` needs to know.
        kinds: Each array's type, whose shape is that of its components.
    """

    def __init__(
        self, variables: Mapping[str, Variable], window: Ranges, index: int, scratch: FilePath
    ) -> None:
        if not variables:
            raise InputError("There is no array to read.")
        self._variables, self._window, self._index = variables, window, index
        self._domain = Domain.of(tuple(map(len, window)))
        self._box, self._copy = self._domain.box, ScratchCopy(Path(scratch))
        self.kinds: dict[str, DType] = {
            name: np.dtype((v.dtype, (v.components,) if v.components > 1 else ()))
            for name, v in variables.items()
        }

    @classmethod
    def of(
        cls,
        volume: Volume,
        names: Sequence[str] | None = None,
        step: int = 0,
        scratch: FilePath = ".",
    ) -> Feed:
        """The arrays of a volume at one time step.

        Args:
            volume: The files.
            names: The arrays to read; by default all.
            step: The number of the time step.
            scratch: A folder that all ranks share. If a plan needs a copy of the data, it lies
                there until the end of the ``with`` block.
        """
        names = volume.names if names is None else names
        variables = {name: volume.variable(name, step) for name in names}
        return cls(variables, *volume.window(Box.of(volume.shape), step), scratch)

    @classmethod
    def of_arrays(cls, arrays: Mapping[str, Array]) -> Feed:
        """Arrays that every rank has, with the axes z, y, x and perhaps components."""
        shapes = {array.shape[:3] for array in arrays.values()}
        are_numbers = all(a.ndim in (3, 4) and a.dtype.kind in "biuf" for a in arrays.values())
        if len(shapes) != 1 or not are_numbers:
            found = ", ".join(f"{a.dtype} of shape {a.shape}" for a in arrays.values()) or "none"
            raise InputError(f"The arrays must be numbers on one grid of z, y, x, but are {found}.")
        variables = {
            name: Variable((Column(HeldArray(a.shape, kernel_type(a.dtype), a), "zyxc"[: a.ndim]),))
            for name, a in arrays.items()
        }
        return cls(variables, tuple(map(range, shapes.pop())), 0, ".")

    def __exit__(self, *_: object) -> None:
        self._copy.discard()

    @property
    def shape(self) -> tuple[int, ...]:
        return self._box.shape

    def part(self, names: Sequence[str] | None = None, strides: Sequence[int] = (1, 1, 1)) -> Feed:
        """Some of the arrays, at every so many indices. The two share a scratch copy."""
        chosen = {name: self._variables[name] for name in names or self._variables}
        window = tuple(r[n // 2 :: n] for r, n in zip(self._window, strides, strict=True))
        smaller = Feed(chosen, window, self._index, "")
        smaller._copy = self._copy
        return smaller

    def wrapped(self, periodic: Sequence[bool], halo: Halo) -> Feed:
        """The feed with ``halo`` layers, which are read twice, wrapped round ``periodic`` axes."""
        wider = self.part()
        wider._domain = Domain.of(self.shape, periodic)
        wider._box = wider._domain.around(self._box, halo)
        return wider

    @cached_property
    def source(self) -> Source:
        first, *_ = columns = [column for column, _ in self._wholes]
        order = sorted(range(3), key=lambda axis: first.axes.find("zyx"[axis]))
        value_bytes = sum(kind.itemsize for kind in self.kinds.values())
        source = Source(self.shape, value_bytes, tuple(order), arrays=sum(map(_planes, columns)))
        source = replace(source, buffer_bytes=max(buffer_bytes(c.stored) for c in columns))
        if isinstance(stored := first.stored, RawArray) and len(stored.paths) > 1:
            per_file = math.prod(stored.shape) // len(stored.paths)
            source = replace(source, longest_rod=max(per_file, 1))
        if all(max(column.stored.grain) == 1 for column in columns):
            return source
        is_one_stream = isinstance(stored, EncodedArray) and len(stored.paths) == 1
        is_in_order = self._box == self._domain.box and all(r.step > 0 for r in self._window)
        if is_one_stream and is_in_order and len(columns) == source.arrays == 1:
            return replace(source, forward_only=True)
        return replace(source, chunk_cuts=tuple(map(self._seams, range(3))))

    def read(self, files: OpenFiles, piece: Piece) -> None:
        """Fill the arrays of ``piece``. Not collective."""
        box = piece.box.moved(self._box.start)
        for part, shift in self._domain.images(box):
            done: dict[
                tuple[str, Ranges], Array
            ] = {}  # a joined vector shares its components' arrays
            for request in self._requests(part, piece, part.moved(shift).within(box)):
                if (key := (request.stored.key, request.where)) in done:
                    request.out[...] = done[key]
                else:
                    read_in_pieces(files, self._copy.instead_of(request))
                    if request.out.dtype == request.stored.dtype:
                        done[key] = request.out

    def finish(self, files: OpenFiles) -> None:
        """Check what is left of the streams that were read."""
        for _, whole in self._wholes:
            whole.stored.finish(files)

    def copy_to_scratch(self, group: Group, budget: int) -> None:
        """From now on read a plain copy, which is made unless it is there. Collective."""
        room = (budget - self.source.buffer_bytes) // 2
        self._copy.add(group, [whole for _, whole in self._wholes], room)

    def _requests(self, box: Box, piece: Piece, cut: tuple[slice, ...]) -> Iterator[ReadRequest]:
        window = tuple(r[a:b] for r, a, b in zip(self._window, box.start, box.stop, strict=True))
        for name, array in piece.arrays.items():
            out = array[cut] if array.ndim > 3 else array[cut][..., None]
            yield from self._variables[name].requests(window, self._index, out)

    @cached_property
    def _wholes(self) -> list[tuple[Column, ReadRequest]]:
        """Each stored array, with a request for all that is wanted of it."""
        each = (column for variable in self._variables.values() for column in variable.columns)
        columns = {(column.stored.key, column.components): column for column in each}
        wholes = []
        for column in columns.values():
            nowhere = np.broadcast_to(False, (*self._domain.shape, column.size("c")))
            wholes.append((column, column.request(self._window, self._index, nowhere)))
        return wholes

    def _seams(self, axis: int) -> tuple[int, ...]:
        """The indices at which every array begins a new chunk."""
        letter, window = "zyx"[axis], np.array(self._window[axis])
        indices = window.take(np.arange(self._box.start[axis], self._box.stop[axis]), mode="wrap")
        is_seam = np.ones(len(indices) + 1, bool)
        for column, _ in self._wholes:
            if letter in column.axes:
                grain = column.stored.grain[column.axes.index(letter)]
                is_seam[1:-1] &= np.diff(indices // grain) != 0
        return tuple(np.flatnonzero(is_seam).tolist())


def _planes(column: Column) -> int:
    """How many separate stretches of the file its components are."""
    return 1 if column.axes.rstrip("-").endswith("c") else column.size("c")
