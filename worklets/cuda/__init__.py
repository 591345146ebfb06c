"""The CUDA back end. It needs numba-cuda, so only ``Device.named("cuda")`` imports it."""
