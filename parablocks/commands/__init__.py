"""The commands that work on files: one for each filter, ``render`` and ``info``.

This module imports no VTK, so that ``parablocks --help`` is quick and works without it.
"""

from __future__ import annotations

import re
from xml.etree import ElementTree

from parablocks.installation import PACKAGE

__all__: list[str] = []

RENDER = "Draw a volume by ray casting, also one that is larger than memory."
INFO = "Say what a file holds: its grid, arrays and time steps."


def summaries() -> dict[str, str]:
    """Each command, with what it does. The filters are those that ``plugin.xml`` lists."""
    proxies = ElementTree.parse(PACKAGE / "plugin" / "plugin.xml").findall("*[@name='filters']/*")
    found = {
        command_for(proxy.attrib["name"]): proxy.findall("Documentation")[0].attrib["short_help"]
        for proxy in proxies
    }
    return found | {"render": RENDER, "info": INFO}


def command_for(filter_name: str) -> str:
    return dashed(filter_name.removeprefix("Block"))


def dashed(name: str) -> str:
    """``LowerThreshold`` or ``Critical Points`` as a command line has it."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])| ", "-", name).lower()
