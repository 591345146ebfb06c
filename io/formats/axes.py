"""Which axis of an HDF5 or netCDF variable is which.

The letters are t for time, z, y and x for space, c for components, and e for an axis along which
one index is chosen, such as the members of an ensemble.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from parablocks.comm.box import Index
from parablocks.datamodel.conventions import Attributes, text
from parablocks.datamodel.units import DEGREES_EAST, DEGREES_NORTH
from parablocks.io.contents import Column, axes_of
from parablocks.io.formats import times
from parablocks.io.formats.entries import Dimension, FileEntry

# For each letter, what a standard name or else a dimension's own name looks like.
_NAMES = {
    "x": r"n?x|n?lon|(grid_)?longitude|projection_x_coordinate|rlon|west_east(_stag)?",
    "y": r"n?y|n?lat|(grid_)?latitude|projection_y_coordinate|rlat|south_north(_stag)?",
    "z": r"n?z|p?lev(el)?|depth|height|altitude|air_pressure|bottom_top(_stag)?",
    "c": r"comp(onent)?s?|channels?",
    "t": (
        r"(n_?|num_?)?(t|(\w+_|valid|lead|ref|sim|x)?time(_\w+|\d+|s|(step|stamp|slice|point)s?|index)?"
        r"|t?_?steps?|frames?|snap(shot)?s?|dumps?|rec(ord)?s?|iter(ation)?s?|cycles?"
        r"|dates?|datetimes?|(second|minute|hour|day|week|month|season|year)s?)"
        r"|t[\dt]|epochs?|t_(dim|axis|index)|mt|juld|doy|day_?of_?year|lead|forecast_(period|hour)|fhr"
        r"|[ijn]time|init|initial_time\d*(_\w+)?|forecast_time\d*"
    ),
    "e": (
        r"(n_?|num_?)?(ens(emble)?(_?(mem(ber)?s?|number|id|\d+))?|mem(ber)?s?(_id)?|reali[sz]ations?"
        r"|number|perturbations?|runs?|samples?|draws?|models?|scenarios?|experiments?|expver|eps"
        r"|percentiles?|quantiles?|thresholds?|bands?|(radiation_)?(wavelength|frequency)"
        r"|species|tracers?|categor(y|ies)|pft)"
    ),
}
_UNITS = {"t": rf"\w+ since .*|{times.DURATION}", "x": DEGREES_EAST, "y": DEGREES_NORTH}
_UNITS_OF_SPACE = r"[kcm]?m|(kilo)?met(er|re)s?|[hk]?pa|[dm]?bar|millibars?"
_UNIDATA_TYPES = {"time": "t", "runtime": "t", "timeoffset": "t", "ensemble": "e"}


def axis_of(name: str, attributes: Attributes) -> str | None:
    """The letter for a dimension, from its name and its coordinate variable's ``attributes``."""
    if (stated := text(attributes, "axis").lower()) in tuple("tzyxe"):
        return stated
    if letter := _UNIDATA_TYPES.get(text(attributes, "_CoordinateAxisType").lower()):
        return letter
    units = text(attributes, "units").lower()
    for letter, pattern in _UNITS.items():
        if re.fullmatch(pattern, units):
            return letter
    if text(attributes, "positive").lower() in ("up", "down"):
        return "z"
    is_in_space = re.fullmatch(_UNITS_OF_SPACE, units) is not None
    for word in (text(attributes, "standard_name"), name, text(attributes, "long_name")):
        for letter, pattern in _NAMES.items():
            is_possible = letter in "xyz" or not is_in_space
            if is_possible and re.fullmatch(pattern, word.replace(" ", "_"), re.IGNORECASE):
                return letter
    return None


def letters_of(entry: FileEntry, by_path: Mapping[str, FileEntry]) -> str | None:
    """A letter for each axis of a variable, or "-" for one of length 1; ``None`` if none fit."""
    shape, dimensions = entry.stored.shape, entry.dimensions
    coordinates = [by_path.get(dimension.coordinate) for dimension in dimensions]
    attributes = [coordinate.attributes if coordinate else {} for coordinate in coordinates]
    stated = list(map(_stated, dimensions, coordinates))
    is_record = len(shape) > 2 and dimensions[0].is_record and not stated[0] and "t" not in stated
    if is_record and not re.fullmatch(_UNITS_OF_SPACE, text(attributes[0], "units").lower()):
        stated[0] = "t"
    if stated == ["e"]:  # a plain list, such as one of samples
        stated = [None]

    # Of several axes of time, such as a forecast's start and its lead, one gives the steps.
    def score(axis: int) -> tuple[bool, bool]:
        return shape[axis] > 1, not times.is_reference(dimensions[axis].name, attributes[axis])

    in_time = [axis for axis, letter in enumerate(stated) if letter == "t"]
    for axis in in_time:
        if axis != max(in_time, key=score):
            stated[axis] = "e"

    if not (rest := [axis for axis, letter in enumerate(stated) if letter != "e"]):
        return None
    ends_in_place = bool(dimensions[rest[-1]].coordinate)
    found = _completed(tuple(shape[a] for a in rest), [stated[a] for a in rest], ends_in_place)
    if found is None:
        return None
    letters = dict(zip(rest, found, strict=True))
    return "".join(letters.get(axis, "e" if size > 1 else "-") for axis, size in enumerate(shape))


def axis_warnings(name: str, column: Column) -> list[str]:
    """A warning if guessed axes could as well be components that are stored one after another."""
    if column.axes == "tzyx" and column.size("t") in (2, 3):
        return [
            f"The first axis of {name}, of length {column.size('t')}, is read as time. If it is "
            "the components, set Axes to czyx; to keep it, to tzyx."
        ]
    return []


def _stated(dimension: Dimension, coordinate: FileEntry | None) -> str | None:
    letter = axis_of(dimension.name, coordinate.attributes if coordinate else {})
    if letter is None and coordinate:
        letter = axis_of(coordinate.name, coordinate.attributes)
    return "e" if letter is None and dimension.has_labels else letter


def _completed(shape: Index, stated: list[str | None], ends_in_place: bool) -> str | None:
    """The axes' letters. Those in space that the file does not name go by their order.

    ``ends_in_place`` says that the last axis has coordinates, and so is not the components.
    """
    letters = {stated.index(letter): letter for letter in "tc" if letter in stated}
    rest = [axis for axis in range(len(shape)) if axis not in letters]
    if len(rest) > 3 or (len(rest) == 3 and stated[rest[-1]] is None and "x" in stated):
        # Beside axes that say that they are in space, the others are components or time.
        unnamed = [axis for axis in rest if stated[axis] is None]
        for axis in unnamed if len(unnamed) < len(rest) else ():
            is_coordinate = ends_in_place and len(rest) == 3
            is_last = axis == rest[-1] and shape[axis] <= 9 and not is_coordinate
            letter = "c" if is_last or "t" in letters.values() else "t"
            if shape[axis] == 1:
                letter = "-"
            if (len(rest) > 3 or is_last) and (letter == "-" or letter not in letters.values()):
                letters[axis] = letter
                rest.remove(axis)
    if (guessed := axes_of(tuple(shape[axis] for axis in rest))) is None:
        return None
    named = list(filter(None, (stated[axis] for axis in rest)))
    if len(set(named)) == len(named) > 1 and len(rest) <= 3 and set(named) <= set("zyx"):
        spare = (letter for letter in "zyx" if letter not in named)
        guessed = "".join(stated[axis] or next(spare) for axis in rest)
    if "t" in letters.values() and "c" not in guessed:
        guessed = guessed.replace("t", "c")
    letters |= dict(zip(rest, guessed, strict=True))
    axes = "".join(letters[axis] for axis in range(len(shape)))
    return axes if axes.count("t") < 2 and axes.count("c") < 2 else None
