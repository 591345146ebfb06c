"""The names of properties as Python spells them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache


@cache
def snake_case(name: str) -> str:
    """``LowerThreshold`` as ``lower_threshold``, ``Point1`` as ``point1``, ``VOI`` as ``voi``."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def respelt(message: str, keywords: Mapping[str, str]) -> tuple[str, list[str]]:
    """``message`` with the ``keywords`` in place of the properties that it names; and those used.

    A name stays as it is inside quotes, where it is the user's own text, and as a part of a path.
    """
    used: dict[str, None] = {}

    def keyword_for(match: re.Match[str]) -> str:
        if match[0] not in keywords:
            return match[0]
        used[keywords[match[0]]] = None
        return keywords[match[0]]

    quoted, word = r"(?<!\w)'[^']*'", r"(?<![\w/.-])[A-Z]\w*(?![\w/-]|\.\w)"
    return re.sub(f"{quoted}|{word}", keyword_for, message), list(used)
