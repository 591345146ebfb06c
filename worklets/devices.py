"""Which device does the work."""

from __future__ import annotations

import importlib.util
from typing import Literal

from parablocks.base.errors import InputError
from parablocks.base.node import node_share

DeviceName = Literal["auto", "cpu", "cuda"]


def uses_cuda(name: DeviceName) -> bool:
    """If so, this rank has taken one of its node's GPUs. "auto" is the CPU."""
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"The device is {name!r} and must be 'auto', 'cpu' or 'cuda'.")
    if name != "cuda":
        return False
    if lack := cuda_lacks():
        raise InputError(f"CUDA cannot be used: {lack}. Set Device to Auto or CPU to do without.")
    from numba import cuda

    cuda.select_device(node_share().rank % len(cuda.gpus))
    return True


def cuda_lacks() -> str:
    """What keeps CUDA from working in this process; nothing if it does."""
    if not importlib.util.find_spec("numba_cuda"):
        return "numba-cuda is not installed (pip install 'parablocks[cuda]')"
    try:
        from numba import cuda

        if cuda.is_available() and len(cuda.gpus):
            return ""
    except Exception as error:  # each of NVIDIA's libraries has errors of its own
        return f"it does not start ({' '.join(str(error).split())})"
    return (
        "no NVIDIA GPU with a working driver is visible (see nvidia-smi, and CUDA_VISIBLE_DEVICES)"
    )
