"""ParaView's colour maps, by name or from the files that it exports."""

from __future__ import annotations

import difflib
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parablocks.base.files import FileError, beginning
from parablocks.base.types import Floats
from parablocks.comm import InputError
from parablocks.render.views import installed_presets

Description = dict[str, Any]  # a colour map, as in ParaView's JSON files

DEFAULT_PRESET = "Cool to Warm"

_SAMPLES = 1024
_LARGEST_FILE = 2**26

# Those that need neither ParaView nor VTK: colours at their places, with straight lines between.
_OWN = {
    "Cool to Warm": (
        "0 3b4cc0, 17 4f69d9, 34 6485ec, 50 7a9df8, 65 8eb1fe, 81 a4c3ff, 96 b8d0f9, 111 cbd9ef, "
        "128 dddddd, 144 ecd3c6, 159 f4c6af, 174 f8b497, 190 f59d7e, 201 f08b6d, 213 e8765c, "
        "224 de614c, 237 cf453c, 244 c63433, 250 bd222c, 254 b71128, 256 b40426"
    ),
    "Black-Body Radiation": "0 000000, .4 e60000, .8 e6e600, 1 ffffff",
    "Black, Blue and White": "0 000000, .333 000080, .666 0080ff, 1 ffffff",
    "Cold and Hot": "0 00ffff, .45 0000ff, .5 000080, .55 ff0000, 1 ffff00",
    "Grayscale": "0 000000, 1 ffffff",
    "X Ray": "0 ffffff, 1 000000",
    "Blue to Red Rainbow": "0 0000ff, 1 00ffff, 2 00ff00, 3 ffff00, 4 ff0000",
    "Jet": "0 00008f, 7 0000ff, 23 00ffff, 31 80ff80, 39 ffff00, 55 ff0000, 63 800000",
    "Rainbow Desaturated": (
        "0 4747db, 1 00005c, 2 00ffff, 3 008000, 4 ffff00, 5 ff6100, 6 6b0000, 7 e04d4d"
    ),
}
_OWN["Warm to Cool"] = ", ".join(f"-{pair}" for pair in _OWN["Cool to Warm"].split(", ")[::-1])
_MATPLOTLIBS = [f"{name} (matplotlib)" for name in ("Viridis", "Inferno", "Plasma", "Magma")]
_MATPLOTLIBS.append("Turbo")


class Preset(NamedTuple):
    """Rows for a ``Transfer``, with values from 0 to 1. Most presets have no ``opacities``."""

    colors: Floats
    opacities: Floats | None = None


def preset(name: str) -> Preset:
    """The colour map of that ``name``, in any case and punctuation; or the first in a .json file.

    Where ParaView's Python is at hand, all of its continuous maps are known.
    """
    if name.lower().endswith(".json"):
        return _from_file(Path(name))
    for known, text in _OWN.items():
        if _plain(name) == _plain(known):
            pairs = map(str.split, text.split(","))
            rows = [[float(at), *np.divide(list(bytes.fromhex(code)), 255)] for at, code in pairs]
            return _between(np.array(rows))
    if _plain(name) in map(_plain, _MATPLOTLIBS):
        return _between(_from_matplotlib(_plain(name)))
    installed = [description for description in installed_presets() if "RGBPoints" in description]
    for description in installed:
        if _plain(name) == _plain(description["Name"]):
            return _sampled(description)
    names = [*_OWN, *_MATPLOTLIBS]
    near = difflib.get_close_matches(name, names + [each["Name"] for each in installed]) or names
    raise InputError(
        f"There is no preset '{name}'. Try {', '.join(map(repr, dict.fromkeys(near)))}, or export "
        "one from ParaView as a .json file."
    )


def _plain(name: str) -> str:
    return re.sub(r"matplotlib|[^a-z0-9]", "", name.lower())


def _between(rows: Floats) -> Preset:
    """Sample the straight lines between ``rows`` of a place, red, green and blue."""
    values = np.linspace(rows[0, 0], rows[-1, 0], _SAMPLES)
    levels = [np.interp(values, rows[:, 0], part) for part in rows.T[1:]]
    return Preset(np.column_stack([np.linspace(0, 1, _SAMPLES), *levels]))


def _from_matplotlib(name: str) -> Floats:
    try:
        from matplotlib import colormaps
    except ImportError:
        raise InputError(f"The preset '{name}' needs Matplotlib: pip install matplotlib.") from None
    levels = np.arange(colormaps[name].N)
    return np.column_stack([levels, colormaps[name](levels)[:, :3]])


def _from_file(path: Path) -> Preset:
    text = beginning(path, _LARGEST_FILE)
    try:
        found = json.loads(text)
        return _sampled(found[0] if isinstance(found, list) else found)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        raise FileError(
            f"{path} is not a continuous colour map as ParaView exports it, with 'RGBPoints'."
        ) from None


def _sampled(description: Description) -> Preset:
    """Sample a colour map with VTK, which knows colour spaces, midpoints and sharpness."""
    from vtkmodules.vtkCommonDataModel import vtkPiecewiseFunction
    from vtkmodules.vtkRenderingCore import vtkColorTransferFunction

    colors, opacities = vtkColorTransferFunction(), vtkPiecewiseFunction()
    space = description.get("ColorSpace", "RGB").upper().replace("CIELAB", "LAB")
    spaces = ("RGB", "HSV", "LAB", "DIVERGING", "CIEDE2000", "STEP")
    colors.SetColorSpace(spaces.index(space.replace("WRAPPED", "HSV").replace("LAB/", "")))
    colors.SetHSVWrap(space == "WRAPPED")
    for row in _rows(description["RGBPoints"]):
        colors.AddRGBPoint(*row)
    places = np.linspace(0, 1, _SAMPLES)
    values = np.interp(places, (0, 1), colors.GetRange())
    table = np.column_stack([places, np.clip(list(map(colors.GetColor, values)), 0, 1)])
    if "Points" not in description:
        return Preset(table)
    for row in _rows(description["Points"]):
        opacities.AddPoint(*row)
    shares = list(map(opacities.GetValue, np.interp(places, (0, 1), opacities.GetRange())))
    return Preset(table, np.column_stack([places, np.clip(shares, 0, 1)]))


def _rows(numbers: ArrayLike) -> Floats:
    rows = np.array(numbers, float).reshape(-1, 4)
    if not (len(rows) and np.isfinite(rows).all() and rows[:, 1:].min() >= 0):
        raise ValueError
    rows[:, 1:] = np.minimum(rows[:, 1:], 1)
    return rows
