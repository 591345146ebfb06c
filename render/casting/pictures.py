"""Saving a picture."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.comm import Group, InputError
from parablocks.comm.faults import FilePath
from parablocks.comm.replacing import replacing

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}


@perf.phase("write")
def save_picture(group: Group, path: FilePath, image: NDArray[np.uint8] | None) -> None:
    """Write the colours of rank 0's ``image``. An older file stays until then. Collective."""
    from PIL import Image

    if not (kind := FORMATS.get(Path(path).suffix.lower())):
        raise InputError(f"{path} must end in one of {', '.join(FORMATS)}.")
    with replacing(group) as drafts:
        if image is not None:
            with drafts.open(path) as file:
                Image.fromarray(image).convert("RGB").save(file, kind, quality=92)
