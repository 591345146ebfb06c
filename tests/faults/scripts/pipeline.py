"""A script for pvbatch: a reader, a filter, and the block file's writer."""

import sys

from paraview import simple

reader = simple.BlockVolumeReader(FileName="../inputs/waves.npy")
found = simple.BlockFeatures(reader, LowerThreshold=float(sys.argv[-1]), UpperThreshold=9)
simple.BlockFileWriter(found, FileName="out.pblk").UpdatePipeline()
