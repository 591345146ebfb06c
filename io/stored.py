"""An array in a file, as the two-phase reader sees it whatever the format."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

import numpy as np

from parablocks.base.types import Array, DType
from parablocks.comm.box import Index
from parablocks.io.conversion import MaskAndScale

Ranges = tuple[range, ...]  # for each axis, the indices that are meant; they ascend

_MOST_OPEN = 16


class _Closable(Protocol):
    def close(self) -> object: ...


H = TypeVar("H", bound=_Closable)


class OpenFiles(AbstractContextManager["OpenFiles"]):
    """The files that a rank has open while it reads. A long series does not use up descriptors.

    With ``exact``, no gap between runs of wanted bytes is read to save a call, since a later
    read may want it.
    """

    def __init__(self, through_mpi: bool = False, *, exact: bool = False) -> None:
        self.through_mpi, self.exact = through_mpi, exact
        self._handles: dict[Hashable, Any] = {}

    def get(self, key: Hashable, opener: Callable[[], H]) -> H:
        """The handle that is kept under ``key``, or a new one from ``opener``."""
        handle: H = self._handles.pop(key) if key in self._handles else opener()
        self._handles[key] = handle
        if len(self._handles) > _MOST_OPEN:
            self._handles.pop(next(iter(self._handles))).close()
        return handle

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._handles:
            self._handles.popitem()[1].close()


@dataclass(frozen=True, eq=False)
class Stored(ABC):
    shape: Index  # the slowest axis first
    dtype: DType  # of the values once they are read, and converted from the numbers in the file
    conversion: MaskAndScale = field(default=MaskAndScale(), kw_only=True)
    is_stream = False  # whether a chunk may be read in parts at no cost, if they come in order

    @property
    @abstractmethod
    def key(self) -> str:
        """A text that identifies this array, and is the same on every rank."""

    @property
    def conversion_key(self) -> str:
        """The part of ``key`` that tells two conversions of the same numbers apart."""
        return "" if self.conversion.is_plain else f" {self.conversion}"

    @property
    def grain(self) -> Index:
        """The shape of the chunks that cost as much to read in part as whole."""
        return (1,) * len(self.shape)

    @abstractmethod
    def read(self, files: OpenFiles, where: Ranges, out: Array) -> None:
        """Put the values at ``where`` into ``out``, which may be any view of that shape."""

    def at_hand(self, where: Ranges) -> Array | None:
        """The values at ``where``, if it has an array of them to give, which saves a copy."""
        return None

    def prefetch(self, where: Ranges) -> None:  # noqa: B027
        """Have the system load the values at ``where``, if it can. Any thread may call this."""

    def finish(self, files: OpenFiles) -> None:  # noqa: B027
        """Called after the last read of a chunk of a stream, to check the rest of it."""

    def whole(self, files: OpenFiles) -> Array:
        out = np.empty(self.shape, self.dtype)
        if out.size and self.shape:
            self.read(files, tuple(map(range, self.shape)), out)
        elif out.size:
            replace(self, shape=(1,)).read(files, (range(1),), out[None])
        return out


def slices(where: Ranges) -> tuple[slice, ...]:
    return tuple(slice(r.start, r[-1] + 1, r.step) for r in where)
