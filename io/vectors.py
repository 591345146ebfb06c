"""Joining the variables of a volume that are a vector's components."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from parablocks.comm import InputError
from parablocks.datamodel.components import NamedVector, vectors_among
from parablocks.datamodel.units import ComponentUnits, label_of
from parablocks.io.contents import Variable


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
    vectors = [NamedVector("vector", list(chosen))] if chosen else []
    if by_name:
        vectors += vectors_among(scalars, {name: variables[name].standard_name for name in scalars})
    extended = dict(variables)
    for name, components in vectors:
        while name in extended:
            name += "_vector"
        parts = [variables[component] for component in components]
        units = ComponentUnits(label_of([part.units for part in parts]))
        columns = tuple(part.columns[0] for part in parts)
        extended[name] = Variable(columns, zeros=3 - len(columns), units=units)
    return extended
