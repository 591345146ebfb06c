"""The parts of a block file, which docs/block-file.md specifies.

| preamble | block | block | ... | index | description | trailer |
"""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xxhash

from parablocks.base.types import Array, DType
from parablocks.comm import Box
from parablocks.comm.wire import Buffer

MAGIC = b"\x89PBLK\r\n\x1a"
VERSION = 1
SPAN = 2**18  # bytes of an array for each checksum

CHECKSUM = struct.Struct("<Q")
PREAMBLE = struct.Struct("<8sQ")  # the magic and the version
TRAILER = struct.Struct("<QQQ")  # where the index starts, its blocks, the description's bytes
ENTRY = np.dtype(
    [
        ("gid", "<i8"),
        ("offset", "<u8"),
        ("header_size", "<u8"),
        ("start", "<i8", 3),
        ("stop", "<i8", 3),
        ("checksum", "<u8"),
    ]
)

TYPE = re.compile(r"\|[biu]1|<[iu][248]|<f[248]|<c8|<c16|\|S[1-9][0-9]{0,8}")


@dataclass(frozen=True)
class StoredBlock:
    """One block of a block file.

    Attributes:
        gid: The block's global id, which goes into the file's index.
        box: Its place in a grid, which goes into the index too.
        arrays: Arrays of numbers or bytes, of any shape, by name.
        header: Anything that JSON can hold.
    """

    gid: int
    arrays: Mapping[str, Array] = field(default_factory=dict)
    header: Any = None
    box: Box = Box((0, 0, 0), (0, 0, 0))  # noqa: RUF009


def checksum(data: bytes | Buffer, offset: int) -> int:
    """A hash that is seeded with the ``offset`` in the file, so that misplaced bytes fail it."""
    return xxhash.xxh3_64_intdigest(data if isinstance(data, bytes) else data.data, offset)


def sealed(data: bytes, offset: int) -> bytes:
    return data + CHECKSUM.pack(checksum(data, offset))


def array_size(shape: tuple[int, ...], dtype: DType) -> int:
    """The bytes that an array takes in the file, with its checksums."""
    size = math.prod(shape) * dtype.itemsize
    return size + CHECKSUM.size * -(-size // SPAN)
