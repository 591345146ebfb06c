"""Finding the variables that are a vector's components, by their names."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from parablocks.comm import InputError
from parablocks.io.contents import Variable

# A place where a name may say which component it is, and the words for the three.
_SPELLINGS = [
    (r"^x|x$|(?<=[\W_])x(?=[\W_])", "x y z"),
    (r"^X|X$|(?<=[\W_])X(?=[\W_])", "X Y Z"),
    (r"^u|(?<=[\W_])u$", "u v w"),
    (r"^U|(?<=[\W_])U$", "U V W"),
    (r"eastward", "eastward northward upward"),
]


def with_vectors(
    variables: Mapping[str, Variable], chosen: Sequence[str], by_name: bool
) -> dict[str, Variable]:
    """``variables``, a vector of those ``chosen``, and with ``by_name`` those that names show."""
    scalars = [name for name, variable in variables.items() if variable.components == 1]
    if chosen and (len(chosen) not in (2, 3) or not set(chosen) <= set(scalars)):
        raise InputError(
            f"A vector needs 2 or 3 of the scalars {', '.join(map(repr, scalars))}, "
            f"not {', '.join(map(repr, chosen))}."
        )
    extended = dict(variables)
    for name, parts in [("vector", chosen)] * bool(chosen) + list(_named(scalars)) * by_name:
        while name in extended:
            name += "_vector"
        columns = tuple(variables[part].columns[0] for part in parts)
        extended[name] = Variable(columns, zeros=3 - len(columns))
    return extended


def _named(scalars: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    """Such as ("velocity", ["x-velocity", "y-velocity", "z-velocity"])."""
    present = set(scalars)
    for first in scalars:
        for pattern, words in _SPELLINGS:
            for match in re.finditer(pattern, first):
                before, after = first[: match.start()], first[match.end() :]
                parts = [before + word + after for word in words.split()]
                stem = (before + after.lstrip("_-. ")).strip("_-. ")
                if parts[1] not in present or stem.lower() in ("x", "y", "z"):
                    continue
                parts = parts if parts[2] in present else parts[:2]
                if words[0] in "uU":
                    yield stem if len(stem) > 2 else "_".join(parts) if stem else "velocity", parts
                elif stem:  # else they are coordinates
                    yield stem, parts
