"""Saving a picture."""

from __future__ import annotations

import errno
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.base.files import FilePath
from parablocks.comm import Group, InputError
from parablocks.io.replacing import replacing

_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_DESCRIPTION = 270  # the number of Exif's ImageDescription


@perf.phase("write")
def save_picture(
    group: Group, path: FilePath, image: NDArray[np.uint8] | None, description: str = ""
) -> None:
    """Write the colours of rank 0's image. An older file stays until that succeeds. Collective.

    Args:
        group: The ranks.
        path: A file that ends in .png, .jpg or .jpeg.
        image: As ``RayCaster.render`` returns it.
        description: Text for the file's Exif data.
    """
    from PIL import Image

    kind, exif = format_of(path), Image.Exif()
    exif[_DESCRIPTION] = description
    tags = exif.tobytes() if description else b""
    with replacing(group) as pending:
        if image is not None:
            with pending.open(path) as file:
                Image.fromarray(image).convert("RGB").save(file, kind, quality=92, exif=tags)


def format_of(path: FilePath) -> str:
    """Pillow's name for the format that ``path`` ends in."""
    if not (kind := _FORMATS.get(Path(path).suffix.lower())):
        raise InputError(f"{path} must end in one of {', '.join(_FORMATS)}.")
    return kind


def description_of(path: Path) -> str:
    """The description that ``save_picture`` was given; empty for a file that is no picture."""
    from PIL import Image

    try:
        with Image.open(path) as picture:
            return str(picture.getexif().get(_DESCRIPTION, ""))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:  # Pillow's ways to say so
        if getattr(error, "errno", None) == errno.EIO:  # but this is the disk's
            raise
        return ""
