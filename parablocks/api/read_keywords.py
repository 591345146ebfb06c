"""The keywords of ``read``, which are the properties of BlockVolumeReader in snake case."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from parablocks.bridge.pipeline.properties import snake_case
from parablocks.comm import InputError
from parablocks.io.volume_settings import VolumeSettings
from parablocks.operations.parameters import Parameter

_PROPERTIES = {snake_case(each.name): each.name for each in VolumeSettings.declared(Parameter)}

# A property's name in a message, unless it is part of a path or is quoted as the name of an array.
_MENTION = re.compile(rf"(?<![\w/'.-])({'|'.join(_PROPERTIES.values())})(?![\w/'-]|\.\w)")
_COMMAND_LINE_OPTION = re.compile(r" \(--[^)]*\)")


class ReadKeywords(VolumeSettings):
    """The settings that some ``keywords`` give."""

    def __init__(self, keywords: Mapping[str, object] | None = None) -> None:
        for keyword, value in (keywords or {}).items():
            setattr(self, _PROPERTIES[keyword], value)

    def Modified(self) -> None:
        """Is called when a parameter changes."""


def in_keywords(message: str) -> str:
    """A message of the reader, for those who set its properties as keywords of ``read``."""
    message = _COMMAND_LINE_OPTION.sub("", message)
    named = dict.fromkeys(snake_case(name) for name in _MENTION.findall(message))
    message = _MENTION.sub(lambda match: snake_case(match[0]), message)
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
