"""Names for the types that recur in every layer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]  # of any element type
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
DType: TypeAlias = np.dtype[Any]

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm as Communicator
else:
    Communicator = object  # importing mpi4py would start MPI, which a serial run does without

__all__ = ["Array", "Communicator", "DType", "Flags", "Floats", "Indices"]
