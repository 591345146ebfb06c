"""Shannon entropy by SciPy, one window at a time."""

import numpy as np
from scipy import stats

MISSING = -1


def levels(values, bins):
    """Equal bins over the finite range, the maximum in the last."""
    finite = np.isfinite(values)
    wide = np.where(finite, values, values[finite].min()).astype(float) - values[finite].min()
    found = np.minimum(wide * bins // (wide.max() or 1), bins - 1)
    return np.where(finite, found, MISSING).astype(int)


def bits(binned):
    counts = np.unique(binned[binned != MISSING], return_counts=True)[1]
    return stats.entropy(counts, base=2) if len(counts) else np.nan


def local_bits(binned, radius, periodic=(False,) * 3):
    for axis, wraps in enumerate(periodic):
        width = [(radius * (axis == other),) * 2 for other in range(3)]
        binned = np.pad(
            binned, width, **{"mode": "wrap"} if wraps else {"constant_values": MISSING}
        )
    windows = np.lib.stride_tricks.sliding_window_view(binned, (2 * radius + 1,) * 3)
    found = [bits(windows[at]) for at in np.ndindex(windows.shape[:3])]
    return np.reshape(found, windows.shape[:3])
