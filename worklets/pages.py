"""Memory on huge pages, whose first write is far quicker than that of many small ones."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

HUGE_PAGE = 2**21


def aligned_bytes(size: int, alignment: int) -> NDArray[np.uint8]:
    """Unfilled memory. With ``HUGE_PAGE``, so much is taken that NumPy asks for huge pages."""
    spare = -size % alignment
    is_worth_filling = spare < alignment * 7 // 8  # a short end is quicker on small pages
    memory = np.empty(size + alignment + (spare if is_worth_filling else 0), np.uint8)
    return memory[-memory.ctypes.data % alignment :][:size]
