"""Saving a picture."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.base.files import FilePath
from parablocks.comm import Group, InputError
from parablocks.io.replacing import replacing

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_DESCRIPTION = 270  # the number of Exif's ImageDescription


@perf.phase("write")
def save_picture(
    group: Group, path: FilePath, image: NDArray[np.uint8] | None, description: str = ""
) -> None:
    """Write the colours of rank 0's ``image``. An older file stays until then. Collective.

    A ``description`` goes into the file's Exif data.
    """
    from PIL import Image

    if not (kind := FORMATS.get(Path(path).suffix.lower())):
        raise InputError(f"{path} must end in one of {', '.join(FORMATS)}.")
    exif = Image.Exif()
    exif[_DESCRIPTION] = description
    settings: dict[str, Any] = {"quality": 92, "exif": exif.tobytes() if description else b""}
    with replacing(group) as pending:
        if image is not None:
            with pending.open(path) as file:
                Image.fromarray(image).convert("RGB").save(file, kind, **settings)


def description_of(path: Path) -> str:
    """What ``save_picture`` was given. It is empty for a file that is no picture."""
    from PIL import Image

    try:
        with Image.open(path) as picture:
            return str(picture.getexif().get(_DESCRIPTION, ""))
    except (OSError, SyntaxError, Image.DecompressionBombError):  # Pillow's ways to say so
        return ""
