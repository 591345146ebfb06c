"""The error for what needs VTK where there is none."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from parablocks.comm import InputError


@contextmanager
def needing_vtk(cause: str) -> Iterator[None]:
    """Import VTK's modules inside the block. ``cause`` is a sentence that says what needs them."""
    try:
        yield
    except ModuleNotFoundError as error:
        if not (error.name or "").startswith("vtkmodules"):
            raise
        raise InputError(f"{cause} Install it: pip install vtk.") from None
