"""BlockEntropy beside scikit-image's rank filter: the noisy 128³ float32 field."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from skimage.filters import rank
from vtkmodules.util.numpy_support import vtk_to_numpy

from measure import apart, in_turns, measure
from parablocks.filters.parallel import BlockEntropy
from report import Row, require_agreement
from workloads import image, noisy, updated

SIZE = 128


def rows() -> Iterator[Row]:
    for bins, radius in product((64, 256), (2, 6)):
        mine, peer = in_turns(*(partial(apart, who, bins, radius) for who in (ours, scikit)))
        require_agreement(np.allclose(mine.summary, peer.summary, 1e-10), mine, peer)
        yield Row(f"Entropy, {bins} bins, {2 * radius + 1}³", 1, mine, "scikit-image", peer)


def headline() -> Iterator[Row]:
    mine, peer = in_turns(*(partial(apart, who, 64, 4) for who in (ours, scikit)), turns=1)
    require_agreement(np.allclose(mine.summary, peer.summary, 1e-10), mine, peer)
    yield Row(f"Entropy in 9³ windows, {SIZE}³", 1, mine, "scikit-image", peer)


def ours(bins: int, radius: int) -> Any:
    def local(data: Any) -> Any:
        grid = updated(BlockEntropy(), data, Bins=bins, Radius=radius).GetOutput()
        return vtk_to_numpy(grid.GetPointData().GetArray("Entropy"))

    local(image(noisy(16)))
    data = image(noisy(SIZE))
    return measure(lambda: local(data), _summary)


def scikit(bins: int, radius: int) -> Any:
    """It is given the values already binned."""
    field = noisy(SIZE).astype(float)
    levels = np.minimum((field - field.min()) * bins / np.ptp(field), bins - 1).astype(np.uint8)
    return measure(lambda: rank.entropy(levels, np.ones((2 * radius + 1,) * 3, bool)), _summary)


def _summary(entropies: Any) -> list[float]:
    return [float(entropies.sum()), *entropies.ravel()[::997].tolist()]
