"""Block-parallel analysis for ParaView, VTK and plain NumPy.

There is a function for each filter, which takes an array, an xarray object, a VTK or PyVista
dataset, or a path:

>>> import parablocks as pb
>>> pb.features([[1, 1, 0, 1], [0, 0, 0, 1]], lower_threshold=1).labels.tolist()
[[0, 0, -1, 1], [-1, -1, -1, 1]]

``parablocks.filters`` holds the VTK filters, ``parablocks.analysis`` the algorithms behind both,
and ``parablocks.comm`` the block communication that they share.
"""

from typing import TYPE_CHECKING

from parablocks.base.errors import InputError, ParablocksError, ParablocksWarning, TooLargeError
from parablocks.base.loading import lazy_names
from parablocks.startup import prepare_paraview

if TYPE_CHECKING:
    from parablocks.functions import (
        entropy,
        feature_tracks,
        features,
        ftle,
        kmeans,
        lagrangian,
        merge_tree,
        morse_smale,
        pathlines,
        performance,
        read,
        streamlines,
        threshold,
        voronoi,
    )

__all__ = [
    "InputError",
    "ParablocksError",
    "ParablocksWarning",
    "TooLargeError",
    "entropy",
    "feature_tracks",
    "features",
    "ftle",
    "kmeans",
    "lagrangian",
    "merge_tree",
    "morse_smale",
    "pathlines",
    "performance",
    "read",
    "streamlines",
    "threshold",
    "voronoi",
]

# Each is imported when it is first used, so that a command or a filter does not wait for them.
_MODULES = dict.fromkeys(__all__, "functions")

if not TYPE_CHECKING:  # a type checker would take any name for a function
    __getattr__ = lazy_names(__name__, _MODULES)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


prepare_paraview()
