"""A function's keywords: those of its operation's declarations, and those about its data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from parablocks.api.gridded_data import DataKeywords
from parablocks.base.types import Communicator
from parablocks.comm import InputError, ParablocksError
from parablocks.operations.array_choice import ArrayChoice
from parablocks.operations.operation import Operation
from parablocks.operations.parameters import Declaration, Parameter, Port, Triple
from parablocks.operations.spelling import respelt, snake_case

JOINED = "vector"  # the name of the array that is made of named components
# What the operations advise a user of ParaView, and what that is to a user of the functions.
_REMEDIES = {
    "vector arrays. Make one with the Calculator.": (
        "vector arrays. Name the components, as in vectors=('east', 'north')."
    ),
    " Make one with the Calculator.": "",
    "Open a series of files, or use BlockStreamlines": "For one, use streamlines",
    "Open a series of files, or use BlockFeatures": "For one, use features",
}
_PLAIN_TYPES = (bool, int, float, str)
_DATA_KEYWORDS = [each.name for each in fields(DataKeywords)]


def keywords_of(cls: type[Operation]) -> dict[Declaration, tuple[str, ...]]:
    """For each declaration but the first input: its keyword, and any other that means the same."""
    found = {}
    for each in cls.declared(Declaration):
        names = tuple(map(snake_case, filter(None, (each.name, each.alias))))
        if each.name == "SeedSource":
            found[each] = ("seeds", *names)
        elif not isinstance(each, Port):
            found[each] = names
    return found


@dataclass(frozen=True)
class Arguments:
    """What one call of a function has been given, by keyword."""

    values: Mapping[str, Any]

    @property
    def data(self) -> Any:
        return self.values["data"]

    @property
    def seeds(self) -> Any:
        return self._value_of(("seeds", "seed_source")) if "seeds" in self.values else None

    @property
    def components(self) -> list[str]:
        """The arrays to join as the vectors, if the keyword names several."""
        given = self.values.get("vectors")
        is_several = isinstance(given, list | tuple) and len(given) > 1
        return list(given) if given and is_several and given[0] not in ("POINTS", "CELLS") else []

    @property
    def comm(self) -> Communicator | None:
        comm: Communicator | None = self.values["comm"]
        if comm is not None and not hasattr(comm, "Get_rank"):
            raise InputError(f"comm is {comm!r}, and must be a communicator of mpi4py, or None.")
        return comm

    @property
    def step(self) -> int | None:
        return self.values.get("step")

    @property
    def arrays(self) -> Sequence[str]:
        given = self.values.get("arrays") or ()
        if not isinstance(given, str | Sequence):
            raise InputError(f"arrays is {given!r}, and must be a list of names.")
        return [given] if isinstance(given, str) else given

    @property
    def about_data(self) -> DataKeywords:
        return DataKeywords(
            **{key: self.values[key] for key in _DATA_KEYWORDS if key in self.values}
        )

    def refuse(self, reason: str, *allowed: str) -> None:
        """Refuse any keyword that describes arrays, but for those ``allowed``."""
        for key in (*_DATA_KEYWORDS, "arrays"):
            value = self.values.get(key)
            if key not in allowed and value is not None and value is not False:
                raise InputError(f"{key} does not apply: {reason}")

    def configure(self, operation: Operation) -> None:
        """Set the parameters and the array of ``operation``, and check them."""
        for key in ("on_cells", "progress"):
            if not isinstance(value := self.values.get(key), bool | np.bool_ | None):
                raise InputError(f"{key} is {value!r}, and must be True or False.")
        for declaration, keywords in keywords_of(type(operation)).items():
            value = self._value_of(keywords, declaration)
            if keywords[0] == "vectors" and self.components:
                value = JOINED
            if isinstance(declaration, ArrayChoice) and value is not None:
                try:
                    getattr(operation, f"Set{declaration.name}")(value)
                except (TypeError, ValueError):
                    raise InputError(f"{keywords[0]} is {value!r}, and must be a name.") from None
            elif isinstance(declaration, Parameter) and not _is_default(declaration, value):
                setattr(operation, declaration.name, _completed(declaration, value))
                getattr(operation, declaration.name)

    def in_own_words(self, cls: type[Operation], message: str, at_fault: str = "") -> str:
        """``message`` with keywords for the properties, and with the one ``at_fault`` named."""
        spelling = {}
        for declaration, keywords in keywords_of(cls).items():
            used = [key for key in keywords if self.values[key] is not None]
            spelling[declaration.name] = used[-1] if used else keywords[0]
        message, named = respelt(message, spelling)
        for panel_words, own_words in _REMEDIES.items():
            message = message.replace(panel_words, own_words)
        keyword = spelling.get(at_fault)
        if keyword and keyword not in named and not message.startswith(f"{keyword} "):
            return f"{keyword}: {message}"
        return message

    @contextmanager
    def naming_keywords(self, cls: type[Operation]) -> Iterator[None]:
        """An error inside the block is put ``in_own_words``."""
        try:
            yield
        except ParablocksError as error:
            error.args = (self.in_own_words(cls, str(error), getattr(error, "parameter", "")),)
            raise

    def _value_of(self, keywords: Sequence[str], declaration: Declaration | None = None) -> Any:
        """What was given under any of ``keywords``, which all mean the same."""
        given = [self.values[key] for key in keywords if self.values[key] is not None]
        is_parameter = isinstance(declaration, Parameter)
        if len(given) > 1 and not (is_parameter and _is_default(declaration, given[0])):
            raise InputError(f"{' and '.join(keywords)} are the same. Give only one of them.")
        return given[-1] if given else None


def _is_default(parameter: Any, value: object) -> bool:
    """Whether ``value`` is plainly the default, as most are. Those need no time to be set."""
    if isinstance(value, tuple):
        return all(type(each) in _PLAIN_TYPES for each in value) and value == parameter.initial
    return value is None or (type(value) in _PLAIN_TYPES and value == parameter.default)


def _completed(parameter: Parameter[Any], value: Any) -> object:
    """A number for an array without axes; and with the default for z, if only x and y are given."""
    if getattr(value, "ndim", None) == 0:
        return np.asarray(value)[()]
    if (
        isinstance(parameter, Triple)
        and len(given := parameter.normal(value)) * 3 == parameter.SIZE * 2
    ):
        return given + parameter.initial[len(given) :]
    return value
