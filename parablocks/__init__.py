"""Block-parallel analysis for ParaView, VTK and plain NumPy.

There is a function for each filter, which takes an array, an xarray object, a VTK or PyVista
dataset, or a path:

>>> import parablocks as pb
>>> pb.features([[1, 1, 0, 1], [0, 0, 0, 1]], lower_threshold=1).labels.tolist()
[[0, 0, -1, 1], [-1, -1, -1, 1]]

``parablocks.filters`` holds the VTK filters, ``parablocks.analysis`` the algorithms behind both,
and ``parablocks.comm`` the block communication that they share.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from parablocks.base.errors import InputError, ParablocksError, ParablocksWarning, TooLargeError
from parablocks.base.loading import lazy_names
from parablocks.startup import prepare_paraview

if TYPE_CHECKING:
    from parablocks.api.writing import write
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
        render,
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
    "render",
    "streamlines",
    "threshold",
    "voronoi",
    "write",
]

# Each is imported when it is first used, so that a command or a filter does not wait for them.
_MODULES = dict.fromkeys(__all__, "functions") | {"write": "api.writing"}
_import_name = lazy_names(__name__, _MODULES)

# ``render`` is both a function and a package. Only a package's first import makes it an attribute
# here, so that is done now and undone. The function then carries the package's names.
_RENDER_PACKAGE = import_module("parablocks.render")
globals().pop("render", None)


def _attribute(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    found = _import_name(name)
    if name == "render":
        found.__dict__ = vars(_RENDER_PACKAGE)
        for each in _RENDER_PACKAGE.__all__:  # which the package would import only on demand
            setattr(found, each, getattr(_RENDER_PACKAGE, each))
    return found


if not TYPE_CHECKING:  # a type checker would take any name for a function
    __getattr__ = _attribute


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


prepare_paraview()
