"""Finding the variables that are a vector's components, by their names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

# A place where a name may say which component it is, and the words for the three.
_SPELLINGS = [
    (r"^x|x$|(?<=[\W_])x(?=[\W_])", "x y z"),
    (r"^X|X$|(?<=[\W_])X(?=[\W_])", "X Y Z"),
    (r"^u|(?<=[\W_])u$", "u v w"),
    (r"^U|(?<=[\W_])U$", "U V W"),
    (r"eastward", "eastward northward upward"),
]
# The same, for spellings that count only where those find nothing.
_RARER_SPELLINGS = [
    (r"(?<=[^\W_])u$|(?<=[\W_])u(?=[\W_])", "u v w"),
    (r"(?<=[^\W_])U$|(?<=[\W_])U(?=[\W_])", "U V W"),
    (r"east(?!ward)", "east north up"),
    (r"zonal", "zonal meridional vertical"),
    (r"Zonal", "Zonal Meridional Vertical"),
    (r"^EVEL", "EVEL NVEL WVEL"),
    (r"vozocrtx", "vozocrtx vomecrty vovecrtz"),
    (r"sozocrtx", "sozocrtx somecrty -"),
]
# The words that make a name a velocity's, even if nothing else is in it.
_VELOCITY_WORDS = ("u", "U", "EVEL", "vozocrtx", "sozocrtx")
# The vertical velocities on pressure levels of NCEP, CMIP, GRIB and NASA's models.
_IN_PRESSURE = {"uwnd": "omega", "ua": "wap", "UGRD": "VVEL", "ugrdprs": "vvelprs", "U": "OMEGA"}


class NamedVector(NamedTuple):
    name: str
    components: list[str]


def vectors_among(
    scalars: Sequence[str], standard_names: Mapping[str, str] | None = None
) -> list[NamedVector]:
    """The vectors that names show, such as "velocity" for "x-velocity" and "y-velocity".

    ``standard_names`` has those of the CF conventions, by the names of the ``scalars``.
    """
    standard = {name: meaning for name, meaning in (standard_names or {}).items() if meaning}
    counts = Counter(standard.values())  # a meaning that two share tells nothing
    by_standard_name = {meaning: name for name, meaning in standard.items() if counts[meaning] == 1}
    scalars = [name for name in scalars if not standard.get(name, "").endswith("_speed")]
    found = list(_spelled(scalars, _SPELLINGS))
    more = list(_spelled(scalars, _RARER_SPELLINGS))
    for name, meanings in _spelled(list(by_standard_name), _SPELLINGS):
        more.append(NamedVector(name, [by_standard_name[meaning] for meaning in meanings]))

    for vector in more:
        same = [known for known in found if known.components[:2] == vector.components[:2]]
        if not same:
            found.append(vector)
        elif len(same[0].components) == 2:
            same[0].components.extend(vector.components[2:])
    for _, components in found:
        if len(components) == 2 and (vertical := _IN_PRESSURE.get(components[0], "")) in scalars:
            components.append(vertical)
    return found


def _spelled(scalars: Sequence[str], spellings: list[tuple[str, str]]) -> Iterator[NamedVector]:
    present = set(scalars)
    for first in scalars:
        for pattern, words in spellings:
            for match in re.finditer(pattern, first):
                before, after = first[: match.start()], first[match.end() :]
                parts = [before + word + after for word in words.split()]
                stem = (before + after.lstrip("_-. ")).strip("_-. ")
                if parts[1] not in present or stem.lower() in ("x", "y", "z"):
                    continue
                parts = parts if parts[2] in present else parts[:2]
                if words.split()[0] in _VELOCITY_WORDS:
                    joined = "_".join(parts) if stem else "velocity"
                    yield NamedVector(stem if len(stem) > 2 else joined, parts)
                elif stem:  # else they are coordinates
                    yield NamedVector(stem, parts)
