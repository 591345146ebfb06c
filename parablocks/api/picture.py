"""What ``render`` returns."""

from __future__ import annotations

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike, NDArray

from parablocks.base.types import Array

_MILLISECONDS_A_FRAME = 80


@dataclass(frozen=True, eq=False, repr=False)
class Picture:
    """A picture that a notebook shows, ``numpy.asarray`` takes, and ``parablocks.write`` saves.

    Attributes:
        pixels: Red, green and blue, in the shape (height, width, 3) with the top row first. An
            orbit has its frames in front of those, and a notebook plays them.
    """

    pixels: NDArray[np.uint8]

    @property
    def frames(self) -> NDArray[np.uint8]:
        """The pixels with an axis of frames in front, also if there is only one."""
        return self.pixels.reshape(-1, *self.pixels.shape[-3:])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.pixels, dtype) if copy else np.asarray(self.pixels, dtype)

    def __repr__(self) -> str:
        count, height, width, _ = self.frames.shape
        what = f"An orbit of {count} pictures" if count > 1 else "A picture"
        return f"{what} of {width} x {height} pixels"

    def _repr_png_(self) -> bytes:
        from PIL import Image

        first, *others = map(Image.fromarray, self.frames)
        file = io.BytesIO()
        film = {"append_images": others, "duration": _MILLISECONDS_A_FRAME, "loop": 0}
        first.save(file, "PNG", save_all=bool(others), **film)
        return file.getvalue()
