"""The keywords of ``read``, which are the properties of BlockVolumeReader in snake case."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from parablocks.comm import InputError
from parablocks.io.series import Files
from parablocks.io.volume import Volume
from parablocks.io.volume_settings import VolumeSettings
from parablocks.operations.parameters import Parameter
from parablocks.operations.spelling import respelt, snake_case

PROPERTIES = {snake_case(each.name): each for each in VolumeSettings.declared(Parameter)}
KEYWORDS = {each.name: keyword for keyword, each in PROPERTIES.items()}

_COMMAND_LINE_OPTION = re.compile(r" \(--[^)]*\)")


class ReadKeywords(VolumeSettings):
    """The settings that some ``keywords`` give. ``None`` stands for the default."""

    def __init__(self, keywords: Mapping[str, object] | None = None) -> None:
        given = {key: value for key, value in (keywords or {}).items() if value is not None}
        self._keywords = given | _in_the_readers_terms(given)
        for keyword, value in self._keywords.items():
            setattr(self, PROPERTIES[keyword].name, value)
            try:
                getattr(self, PROPERTIES[keyword].name)
            except InputError as error:
                raise InputError(respelt(str(error), KEYWORDS)[0]) from None

    def changed(self) -> list[str]:
        """The keywords whose values are not the defaults."""
        return [key for key, each in PROPERTIES.items() if each.stored(self) != each.initial]

    def with_vector(self, components: Sequence[str]) -> ReadKeywords:
        """These, with any ``components`` to be joined."""
        if not components:
            return self
        return ReadKeywords(self._keywords | {"vector_components": components})

    def volume_of(self, files: Files, **others: object) -> Volume:
        """If the usual grid lacks the components that are to be joined, theirs is opened."""
        try:
            return super().volume_of(files, **others)
        except InputError:
            if self.VectorComponents and not (self.Grid or others.get("grid")):
                with suppress(InputError):
                    return super().volume_of(files, **others | {"grid": self.VectorComponents[0]})
            raise


def _in_the_readers_terms(given: Mapping[str, Any]) -> dict[str, object]:
    """What stands for a plane's two dimensions, and for one of NumPy's types."""
    found: dict[str, object] = {}
    if isinstance(sizes := given.get("dimensions"), Sequence | np.ndarray) and len(sizes) == 2:
        found["dimensions"] = (*sizes, 1)
    declared, wanted = PROPERTIES["data_scalar_type"], given.get("data_scalar_type")
    if wanted is not None and not declared.allows(declared.normal(wanted)):
        with suppress(TypeError, ValueError):  # its declaration will refuse it
            dtype = np.dtype(wanted)
            found["data_scalar_type"] = dtype.name
            if dtype.str.startswith(">"):
                found["data_byte_order"] = "BigEndian"
    return found


def in_keywords(message: str) -> str:
    """A message of the reader, for those who set its properties as keywords of ``read``."""
    message, named = respelt(_COMMAND_LINE_OPTION.sub("", message), KEYWORDS)
    if not named:
        return message
    return f"{message} Write parablocks.read(data, {', '.join(f'{name}=...' for name in named)})."


@contextmanager
def naming_keywords() -> Iterator[None]:
    """An error of the reader in this block is put ``in_keywords``."""
    try:
        yield
    except InputError as error:
        error.args = (in_keywords(str(error)),)
        raise
