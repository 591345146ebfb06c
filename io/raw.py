"""Arrays whose values follow one another in a file, or in several files of equal size."""

from __future__ import annotations

import errno
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from parablocks import perf
from parablocks.base import linux
from parablocks.base.files import FileError, blaming, size_of
from parablocks.base.types import Array, DType
from parablocks.comm.box import Box, Index
from parablocks.comm.transport import library
from parablocks.comm.wire import Buffer, bytes_of
from parablocks.io import tiles
from parablocks.io.conversion import BasisChange
from parablocks.io.encoded import MOST_GROWTH, Decoder, Encoding
from parablocks.io.stored import OpenFiles, Ranges, Stored
from parablocks.worklets.bits import kernel_type

AT_THE_END = -1

# What cannot be read in place goes through a buffer that stays in the processor's cache.
_SIEVE_BYTES = 2**19
_WIDEST_GAP = 2**16  # of unwanted bytes that are read rather than skipped
_DECODED_VALUES = 2**15  # at a time, where the values are not the stored numbers themselves
_MOST_BYTES = 2**30  # in one call: MPI counts in 32 bits


class OpenFile:
    """A file that this rank reads on its own, perhaps through MPI-IO. Failures are ``OSError``s.

    MPI's collective calls are not used: they would wait for ever for a rank that has failed.
    """

    def __init__(self, path: str | os.PathLike[str], through_mpi: bool = False) -> None:
        self._descriptor = os.open(path, os.O_RDONLY)
        self._handle = None
        if through_mpi:
            mpi = library()
            # By its own name, ROMIO would take whatever is before a colon for a file system.
            name = linux.path_of_descriptor(self._descriptor)
            try:
                self._handle = mpi.File.Open(mpi.COMM_SELF, name)
            except mpi.Exception as error:
                os.close(self._descriptor)
                raise OSError(errno.EIO, f"MPI-IO says '{error}'") from None

    def read_at(self, offset: int, buffer: Buffer) -> int:
        """Fill ``buffer`` and return its size, or less if the file ends first."""
        done = 0
        while done < len(buffer):
            count = self._read_some(offset + done, buffer[done : done + _MOST_BYTES])
            if count <= 0:
                break
            done += count
        perf.count("reads")
        perf.count("bytes read", done)
        return done

    def read_rows(self, offset: int, step: int, rows: Array) -> bool:
        """Fill each of ``rows``, which lie ``step`` bytes apart. Returns whether all were there."""
        size = rows[0].nbytes
        for at, row in zip(range(offset, offset + len(rows) * step, step), rows, strict=True):
            is_whole = os.preadv(self._descriptor, (row,), at) == size
            if not is_whole and self.read_at(at, bytes_of(row)) < size:
                return False
        perf.count("reads", len(rows))
        perf.count("bytes read", rows.nbytes)
        return True

    def close(self) -> None:
        if self._handle is not None:
            self._handle.Close()
        os.close(self._descriptor)

    def _read_some(self, offset: int, buffer: Buffer) -> int:
        if self._handle is None:
            return os.preadv(self._descriptor, [buffer.data], offset)
        status = library().Status()
        try:
            self._handle.Read_at(offset, buffer, status)
        except library().Exception as error:
            raise OSError(errno.EIO, f"MPI-IO says '{error}'") from None
        return int(status.Get_count())


@dataclass(frozen=True, eq=False)
class RawArray(Stored):
    """Each of ``paths`` holds an equal share of the bytes, from its entry in ``offsets``."""

    stored_type: DType
    paths: tuple[Path, ...]
    offsets: tuple[int, ...]

    @property
    def key(self) -> str:
        where = f"{self.paths[0]} {self.paths[-1]} {len(self.paths)} {self.offsets[0]}"
        return f"{where} {self.shape} {self.stored_type.str}{self.conversion_key}"

    @property
    def bytes_per_file(self) -> int:
        return math.prod(self.shape) * self.stored_type.itemsize // len(self.paths)

    def read(self, files: OpenFiles, where: Ranges, out: Array) -> None:
        if self.conversion.is_plain:
            self._read_numbers(files, where, out)
            return
        ones, change = (1,) * out.ndim, self.conversion.change
        grain = tuple(n if change and a == change.axis else 1 for a, n in enumerate(out.shape))
        tile = tiles.tile_shape(out.shape, grain, ones, _DECODED_VALUES)
        for _, box in tiles.cut_by_tiles(whole := Box.of(out.shape), tile, out.shape):
            cut = box.within(whole)
            part = tuple(r[span] for r, span in zip(where, cut, strict=True))
            if change:
                self._read_in_new_basis(files, part, out[cut], change)
            else:
                self._read_decoded(files, part, out[cut])

    def prefetch(self, where: Ranges) -> None:
        first, last = (
            int(np.ravel_multi_index([r[end] for r in where], self.shape)) for end in (0, -1)
        )
        is_one_run = last + 1 - first == math.prod(map(len, where))
        if is_one_run and len(self.paths) == 1 and not self.is_stream:
            size = self.stored_type.itemsize
            offset = self.offsets[0] + first * size
            linux.load_into_page_cache(self.paths[0], offset, (last + 1 - first) * size)

    def _read_decoded(self, files: OpenFiles, where: Ranges, out: Array) -> None:
        is_own_type = out.dtype == self.stored_type
        numbers = out if is_own_type else np.empty(out.shape, self.stored_type)
        self._read_numbers(files, where, numbers)
        self.conversion.decode(numbers, out)

    def _read_in_new_basis(
        self, files: OpenFiles, where: Ranges, out: Array, change: BasisChange
    ) -> None:
        """Each component that is wanted is made of all that are stored."""
        axis, count = change.axis, self.shape[change.axis]
        before, after = where[:axis], where[axis + 1 :]
        values = np.empty((*map(len, before), count, *map(len, after)), self.dtype)
        if not after:
            self._read_decoded(files, (*before, range(count)), values)
        else:
            for number, part in enumerate(np.split(values, count, axis)):
                # Each has files of its own, so that a compressed stream is not read backwards.
                own_files = files.get((self.key, number), OpenFiles)
                self._read_decoded(own_files, (*before, range(number, number + 1), *after), part)
        for place, number in enumerate(where[axis]):
            np.moveaxis(out, axis, 0)[place] = change.component(number, values)

    def _read_numbers(self, files: OpenFiles, where: Ranges, out: Array) -> None:
        size = self.stored_type.itemsize
        strides = [size * math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]
        first = sum(r.start * stride for r, stride in zip(where, strides, strict=True))
        steps = tuple(r.step * stride for r, stride in zip(where, strides, strict=True))
        cut = (a for a, r in enumerate(where) if (len(r) + 1) * r.step <= self.shape[a])
        self._by_runs(files, first, steps, out, max(cut, default=0) if files.exact else 0)

    def _by_runs(self, files: OpenFiles, first: int, steps: Index, out: Array, axis: int) -> None:
        """Read with a call for each run, which is what ``out`` has from ``axis`` on."""
        are_rows = axis == 1 and type(self) is RawArray and len(self.paths) == 1
        if not axis:
            self._gather(files, first, steps, out)
        elif are_rows and self._is_in_place(self._span(steps[1:], out[0]), out[0]):
            with blaming(path := self.paths[0]):
                file = files.get(path, lambda: OpenFile(path))
                if not file.read_rows(self.offsets[0] + first, steps[0], out):
                    raise FileError(f"{path} is cut short.")
        else:
            for at, part in enumerate(out):
                self._by_runs(files, first + at * steps[0], steps[1:], part, axis - 1)

    def _span(self, steps: Index, out: Array) -> int:
        reaches = ((count - 1) * step for count, step in zip(out.shape, steps, strict=True))
        return self.stored_type.itemsize + sum(reaches)

    def _is_in_place(self, span: int, out: Array) -> bool:
        """Whether ``span`` bytes of the file can go straight into ``out``."""
        return span == out.nbytes and out.flags.c_contiguous and out.dtype == self.stored_type

    def _gather(self, files: OpenFiles, first: int, steps: Index, out: Array) -> None:
        """Read the values that lie ``steps`` bytes apart, in as few pieces as waste little."""
        while out.ndim > 1 and len(out) == 1:
            out, steps = out[0], steps[1:]
        span = self._span(steps, out)
        if self._is_in_place(span, out):
            self.fill(files, first, bytes_of(out))
            return
        row = span - (len(out) - 1) * steps[0]
        is_sparse = len(out) > 1 and steps[0] - row > _WIDEST_GAP
        if (span <= _SIEVE_BYTES and not is_sparse) or out.size == 1:
            sieve = np.empty(span, np.uint8)
            self.fill(files, first, sieve)
            out[...] = np.ndarray(out.shape, self.stored_type, sieve, 0, steps)
            return
        rows = 1 if is_sparse else max(_SIEVE_BYTES // steps[0], 1)
        for at in range(0, len(out), rows):
            self._gather(files, first + at * steps[0], steps, out[at : at + rows])

    def fill(self, files: OpenFiles, position: int, buffer: Buffer) -> None:
        """Fill ``buffer`` with the array's bytes from ``position``."""
        each = self.bytes_per_file
        while len(buffer):
            number, at = divmod(position, each)
            part, buffer = buffer[: each - at], buffer[each - at :]
            self._fill_from(files, number, at, part)
            position += len(part)

    def _fill_from(self, files: OpenFiles, number: int, at: int, buffer: Buffer) -> None:
        read_exactly(files, self.paths[number], self.offsets[number] + at, buffer)


@dataclass(frozen=True, eq=False)
class EncodedArray(RawArray):
    """Compressed or written as text, so that a file can be read only from its beginning.

    The array starts ``skipped`` bytes into what each file decodes to, or is ``AT_THE_END`` of it.
    """

    encoding: Encoding
    skipped: int
    _lengths: dict[Path, int] = field(default_factory=dict, repr=False)
    is_stream = True

    @property
    def grain(self) -> Index:
        by_slice = len(self.paths) > 1 and len(self.paths) % self.shape[0] == 0
        return (1, *self.shape[1:]) if by_slice else self.shape

    def finish(self, files: OpenFiles) -> None:
        self._decoder(files).finish()

    def _fill_from(self, files: OpenFiles, number: int, at: int, buffer: Buffer) -> None:
        path = self.paths[number]
        decoder, skipped = self._decoder(files), self.skipped
        if skipped == AT_THE_END:
            # No compressed format states its length reliably, so it takes a pass to learn it.
            if path not in self._lengths:
                self._lengths[path] = decoder.length_of(path, self.offsets[number])
            skipped = max(self._lengths[path] - self.bytes_per_file, 0)
        if decoder.read_at(path, self.offsets[number], skipped + at, buffer) < len(buffer):
            raise FileError(
                f"{path} is cut short: its {self.encoding} data gives {decoder.position:,} bytes, "
                f"but the header needs {skipped + self.bytes_per_file:,}."
            )

    def _decoder(self, files: OpenFiles) -> Decoder:
        needed = max(self.skipped, 0) + self.bytes_per_file
        return files.get(self.key, lambda: Decoder(self.encoding, self.stored_type, needed))


def read_exactly(files: OpenFiles, path: Path, offset: int, buffer: Buffer) -> None:
    with blaming(path):
        count = files.get(path, lambda: OpenFile(path, files.through_mpi)).read_at(offset, buffer)
    if count < len(buffer):
        raise FileError(f"{path} is cut short: it ends before byte {offset + len(buffer):,}.")


def raw_array(
    paths: Sequence[Path],
    shape: Index,
    dtype: DType,
    starts: Sequence[int] | None = None,
    skipped: int = 0,
    encoding: Encoding | None = None,
) -> RawArray:
    """The array in ``paths``, once it is sure that they are large enough to hold it.

    Each file's data begins at its entry in ``starts``, and the array ``skipped`` bytes into that,
    or ``AT_THE_END``.
    """
    each, left_over = divmod(math.prod(shape), len(paths))
    if left_over:
        raise FileError(
            f"{described(shape, dtype)} does not divide among {len(paths)} files from {paths[0]}."
        )
    what = described(shape, dtype) + (f" in {len(paths)} files" if len(paths) > 1 else "")
    needed, offsets = each * dtype.itemsize + max(skipped, 0), []
    for path, start in zip(paths, starts or [0] * len(paths), strict=True):
        size = size_of(path)
        if encoding and needed > (size - start) * MOST_GROWTH[encoding]:
            raise FileError(f"{path} has {size:,} bytes, too few for {what} as {encoding} data.")
        if encoding:
            offsets.append(start)
        elif size < start + needed:
            header = start + max(skipped, 0)
            what += f" after a header of {header:,} bytes" if header else ""
            raise FileError(f"{path} has {size:,} bytes, but {what} needs {start + needed:,}.")
        else:
            offsets.append(size - needed if skipped == AT_THE_END else start + skipped)
    if skipped == AT_THE_END and encoding in ("text", "hex"):
        raise FileError(f"{paths[0]} holds {encoding} data, which cannot be found from its end.")
    common = shape, kernel_type(dtype), dtype, tuple(paths), tuple(offsets)
    return EncodedArray(*common, encoding, skipped) if encoding else RawArray(*common)


def described(shape: Index, dtype: DType) -> str:
    """Such as "64 x 64 x 93 int16", with the fastest axis first."""
    return f"{' x '.join(map(str, shape[::-1]))} {dtype.name}"
