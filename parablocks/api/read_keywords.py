"""The keywords of ``read``, which are the properties of BlockVolumeReader in snake case."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from parablocks.comm import InputError
from parablocks.io.volume_settings import VolumeSettings
from parablocks.operations.parameters import Parameter
from parablocks.operations.spelling import respelt, snake_case

_PROPERTIES = {snake_case(each.name): each.name for each in VolumeSettings.declared(Parameter)}

_COMMAND_LINE_OPTION = re.compile(r" \(--[^)]*\)")


class ReadKeywords(VolumeSettings):
    """The settings that some ``keywords`` give."""

    def __init__(self, keywords: Mapping[str, object] | None = None) -> None:
        for keyword, value in (keywords or {}).items():
            setattr(self, _PROPERTIES[keyword], value)


def in_keywords(message: str) -> str:
    """A message of the reader, for those who set its properties as keywords of ``read``."""
    keywords = {name: keyword for keyword, name in _PROPERTIES.items()}
    message, named = respelt(_COMMAND_LINE_OPTION.sub("", message), keywords)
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
