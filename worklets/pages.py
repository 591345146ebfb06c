"""Memory on huge pages, whose first write is far quicker than that of many small ones."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray


def aligned_bytes(size: int, alignment: int) -> NDArray[np.uint8]:
    """Unfilled memory. If aligned to a huge page, it is so large that NumPy asks for those."""
    spare = -size % alignment
    is_worth_filling = spare < alignment * 7 // 8  # a short end is quicker on small pages
    memory = np.empty(size + alignment + (spare if is_worth_filling else 0), np.uint8)
    return memory[-memory.ctypes.data % alignment :][:size]
