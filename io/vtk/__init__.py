"""The readers and writers as VTK algorithms. Their public names are in ``parablocks.io``."""
