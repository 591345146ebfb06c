"""The block-parallel driver: bin the values, merge the histograms, and look round each sample."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Protocol, TypeVar

from parablocks import perf
from parablocks.analysis.entropy.binning import BinnedArray, binning, count_bins
from parablocks.base.types import Array
from parablocks.comm import Group, InputError
from parablocks.datamodel.sources import Conversion
from parablocks.datamodel.values import MaskedValues

Row = TypeVar("Row")
Local_co = TypeVar("Local_co", covariant=True)
Local = TypeVar("Local")

OVERALL = "GlobalEntropy"  # the name of the constant that a sink gets


class Neighbourhoods(Protocol[Row, Local_co]):
    """The samples of a grid or a mesh, with the kernels for those. It is all collective."""

    group: Group
    array: BinnedArray

    def values(self) -> Iterable[MaskedValues]:
        """Go through this rank's values, in parts. Over all ranks, each value comes once."""

    def convert(self, to_bins: Conversion, bins: int) -> None:
        """Replace the values by their bins."""

    def merge_histograms(self, bins: int) -> tuple[list[Row], float]:
        """Return a row for each block, on rank 0, and the entropy of the whole field."""

    def local_entropies(self, bins: int) -> Local_co:
        """The entropy round each sample."""


@perf.phase("entropy")
def measure_entropy(
    samples: Neighbourhoods[Row, Local],
    sink: Callable[[Local, Mapping[str, float]], None],
    bins: int | None,
) -> tuple[list[Row], float]:
    """Measure the entropy round each sample, in each block, and over the whole field. Collective.

    Args:
        samples: The field, on a grid or on a mesh.
        sink: Is called with the entropy round each sample, and with that of the whole field
            under the name ``OVERALL``.
        bins: The number of bins, or ``None`` for the default that suits the array.

    Returns:
        A row for each block, on rank 0; and the entropy of the whole field.
    """
    count = count_bins(samples.array, bins)
    to_bins = binning(samples.group, samples.array, count, samples.values)

    # The histograms come first, since every piece of the result states the entropy of the whole.
    perf.progress.report(0.05, "Binning")
    samples.convert(to_bins, count)
    rows, overall = samples.merge_histograms(count)

    perf.progress.report(0.2, "Sliding windows")
    sink(samples.local_entropies(count), {OVERALL: overall})
    return rows, overall


def require_radius(radius: int) -> None:
    if radius < 0:
        raise InputError(f"The radius is {radius} and must be 0 or more.")


def bits_of(histogram: Array) -> float:
    """The entropy of a histogram of integers, or NaN if it is empty."""
    total = int(histogram.sum())
    terms = (count / total * math.log2(total / count) for count in histogram.tolist() if count)
    return math.fsum(terms) if total else math.nan
