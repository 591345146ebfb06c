"""Starting quickly: modules that are imported when first used, and work that loads or compiles."""

from __future__ import annotations

import gc
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, TypeVar

T = TypeVar("T")

_FRAME_SLOTS = 2**16  # of 8 bytes. CPython rounds up to a power of two, which leaves as many free


def lazy_names(package: str, modules: Mapping[str, str]) -> Callable[[str], Any]:
    """The ``__getattr__`` of a ``package``, which imports each name from its one of ``modules``."""

    def import_name(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(undisturbed(lambda: import_module(f"{package}.{modules[name]}")), name)

    return import_name


def undisturbed(work: Callable[[], T]) -> T:
    """Do ``work`` that calls deeply and makes many lasting objects, as imports and compilers do.

    The garbage collector pauses, since it would go through those objects again and again.
    """
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return _on_a_large_stack(work)
    finally:
        if was_collecting:
            gc.enable()


def _on_a_large_stack(work: Callable[[], T]) -> T:
    """CPython keeps its frames in chunks of 16 KiB, and a loop at the end of one asks the system
    for a new chunk at every call. This frame is made so large that its chunk holds all below it.
    """
    return work()


_on_a_large_stack.__code__ = _on_a_large_stack.__code__.replace(co_stacksize=_FRAME_SLOTS)
