"""Parallel reading of volumes, and the block file. Only the VTK classes need VTK."""

from typing import TYPE_CHECKING

from parablocks.base.files import FileError
from parablocks.base.loading import lazy_names
from parablocks.io.block_file import BlockFile
from parablocks.io.block_format import StoredBlock
from parablocks.io.block_writing import write_blocks

if TYPE_CHECKING:
    from parablocks.io.requests import BlockRequests, read_field
    from parablocks.io.volume import Volume

# These are imported when they are first used. The first three need VTK, and the others bring in
# every format, which would slow the start of a filter that only writes a file.
_MODULES = {
    "BlockFileReader": "vtk.block_reader",
    "BlockFileWriter": "vtk.block_writer",
    "BlockVolumeReader": "vtk.volume_reader",
    "BlockRequests": "requests",
    "read_field": "requests",
    "Volume": "volume",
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

__getattr__ = lazy_names(__name__, _MODULES)
