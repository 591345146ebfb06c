"""Parallel reading of volumes, and the block file. Only the VTK classes need VTK."""

from importlib import import_module
from typing import Any

from parablocks.base.files import FileError
from parablocks.io.block_file import BlockFile
from parablocks.io.block_format import StoredBlock
from parablocks.io.block_writing import write_blocks
from parablocks.io.requests import BlockRequests, read_field
from parablocks.io.volume import Volume

# These are imported when they are first used, since all else here works without VTK.
_VTK_CLASSES = {
    "BlockFileReader": "block_reader",
    "BlockFileWriter": "block_writer",
    "BlockVolumeReader": "volume_reader",
}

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
    return getattr(import_module(f"{__name__}.vtk.{_VTK_CLASSES[name]}"), name)
