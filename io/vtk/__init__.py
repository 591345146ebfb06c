"""The readers and writers as VTK algorithms. Their public names are in ``parablocks.io``."""

from parablocks.io.vtk.block_reader import BlockFileReader
from parablocks.io.vtk.block_writer import BlockFileWriter
from parablocks.io.vtk.volume_reader import BlockVolumeReader

__all__ = ["BlockFileReader", "BlockFileWriter", "BlockVolumeReader"]
