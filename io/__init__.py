"""Parallel reading of volumes, and the block file. Only the VTK classes need VTK."""

from typing import Any

from parablocks.comm.faults import FileError
from parablocks.io.block_file import BlockFile
from parablocks.io.block_format import StoredBlock
from parablocks.io.block_writing import write_blocks
from parablocks.io.requests import BlockRequests, read_field
from parablocks.io.volume import Volume

_VTK_CLASSES = ("BlockFileReader", "BlockFileWriter", "BlockVolumeReader")

__all__ = [
    "BlockFile",
    "BlockFileReader",
    "BlockFileWriter",
    "BlockRequests",
    "BlockVolumeReader",
    "FileError",
    "StoredBlock",
    "Volume",
    "read_field",
    "write_blocks",
]


def __getattr__(name: str) -> Any:
    if name not in _VTK_CLASSES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from parablocks.io import vtk

    return getattr(vtk, name)
