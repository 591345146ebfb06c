"""Every filter, reader and writer of the plugin, for what is generated from their declarations."""

from __future__ import annotations

import inspect
import re

from parablocks import filters, io
from parablocks.bridge.pipeline.algorithm import Filter
from parablocks.filters import parallel


def filter_classes() -> dict[str, type[Filter]]:
    """The classes by their public names, such as ``parablocks.filters.BlockThreshold``."""
    public = {
        f"{package.__name__}.{name}": getattr(package, name)
        for package in (filters, parallel, io)
        for name in package.__all__
    }
    return {path: c for path, c in public.items() if isinstance(c, type) and issubclass(c, Filter)}


def paragraphs(cls: type[Filter]) -> list[str]:
    """What a filter is for, in a sentence, and then the rest of its description."""
    return [" ".join(part.split()) for part in (inspect.getdoc(cls) or "").split("\n\n")]


def label(name: str) -> str:
    """A name with spaces between its words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", name)
