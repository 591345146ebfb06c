"""Reading a file at any offset, through MPI-IO where there is MPI."""

from __future__ import annotations

import errno
import os

from parablocks import perf
from parablocks.base import linux
from parablocks.base.types import Array
from parablocks.comm.transport import library
from parablocks.comm.wire import Buffer, bytes_of

_MOST_BYTES = 2**30  # in one call: MPI counts in 32 bits


class OpenFile:
    """A file that this rank reads on its own. Every failure is an ``OSError``.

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
