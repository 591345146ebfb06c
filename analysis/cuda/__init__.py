"""The CUDA device. It needs numba-cuda, so it is imported only once ``uses_cuda`` has said yes."""
