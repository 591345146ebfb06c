"""The options of a picture, which ``parablocks render`` and ``parablocks.render`` share."""

# ruff: noqa: RUF009 (``_drawn`` and ``_camera`` return ``field``s)

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, TypeVar

import numpy as np

from parablocks.base.files import FilePath
from parablocks.comm import InputError
from parablocks.render.casting.caster import DEFAULT_SIZE
from parablocks.render.casting.presets import DEFAULT_PRESET

T = TypeVar("T")
Numbers = Sequence[float]


class PictureOption(NamedTuple):
    """What an option means, and what it takes.

    Attributes:
        values: A word for each value. With "..." at the end they repeat, and a switch has none.
        kind: ``float`` for finite numbers, ``int`` for whole ones from ``least``, or ``str``.
    """

    values: str
    help: str
    kind: type = float
    least: int = 1
    is_of_camera: bool = False

    @property
    def words(self) -> list[str]:
        return self.values.removesuffix("...").split()

    @property
    def repeats(self) -> bool:
        return self.values.endswith("...")

    def allows(self, value: Any) -> bool:
        if not self.words:
            return isinstance(value, numbers.Integral | np.bool_) and value in (0, 1)
        if self.kind is str:
            return isinstance(value, str | os.PathLike)
        given = np.array(value, object)
        if not (self.repeats or given.shape == ((len(self.words),) if self.words[1:] else ())):
            return False
        if self.kind is int:
            return all(isinstance(n, numbers.Integral) and int(n) >= self.least for n in given.flat)
        return all(isinstance(n, numbers.Real) and np.isfinite(float(n)) for n in given.flat)

    def allowed(self) -> str:
        """The valid values, in words."""
        if not self.words or self.kind is str:
            return "text" if self.words else "True or False"
        is_one, start = len(self.words) == 1, f" from {self.least}" if self.kind is int else ""
        count = "a" if is_one else "pairs of" if self.repeats else len(self.words)
        kind = "whole number" if self.kind is int else "finite number"
        return f"{count} {kind}{'' if is_one else 's'}{start}"


def _drawn(default: T, values: str, text: str, kind: type = float, least: int = 1) -> T:
    return field(default=default, metadata={"option": PictureOption(values, text, kind, least)})


def _camera(default: T, values: str, text: str, kind: type = float) -> T:
    option = PictureOption(values, text, kind, is_of_camera=True)
    return field(default=default, metadata={"option": option})


@dataclass(frozen=True, kw_only=True)
class PictureOptions:
    """What is drawn, and from where."""

    scalars: str | None = _drawn(
        None, "ARRAY", "The array to draw. By default it is the active or the first scalar.", str
    )
    component: int | None = _drawn(
        None,
        "N",
        "Which component of a vector is drawn, counted from 0. By default it is the magnitude.",
        int,
        least=0,
    )
    preset: FilePath = _drawn(
        DEFAULT_PRESET,
        "NAME",
        "The name of one of ParaView's colour maps, or a .json file that ParaView has exported.",
        str,
    )
    range: Numbers | None = _drawn(
        None,
        "LOW HIGH",
        "The values at the two ends of the colour map. By default they span nearly all the data.",
    )
    opacity: Numbers | Sequence[Numbers] | None = _drawn(
        None,
        "VALUE OPACITY...",
        "Pairs of a value and its opacity. By default the commonest values are transparent.",
    )
    unit_distance: float | None = _drawn(
        None,
        "N",
        "The thickness of a layer that has the given opacities. By default it is a cell's "
        "diagonal.",
    )
    sample_distance: float | None = _drawn(
        None,
        "N",
        "The distance between the samples along a ray. By default it is half a cell or less.",
    )
    shade: bool = _drawn(True, "", "Light the volume by its gradient.")
    background: Numbers = _drawn(
        (0.09, 0.1, 0.13),
        "R G B",
        "The colour of the background: red, green and blue, each from 0 to 1.",
    )

    size: Sequence[int] = _camera(
        DEFAULT_SIZE, "WIDTH HEIGHT", "The width and the height of the picture, in pixels.", int
    )
    direction: Numbers | None = _camera(
        None,
        "X Y Z",
        "The direction in which the camera looks, from far enough to see the whole volume. By "
        "default it looks from a corner.",
    )
    position: Numbers | None = _camera(
        None, "X Y Z", "The position of the camera, which may be within the volume."
    )
    focal_point: Numbers | None = _camera(
        None,
        "X Y Z",
        "The point that the camera looks at. By default it is the centre of the volume.",
    )
    view_up: Numbers = _camera((0, 0, 1), "X Y Z", "The direction that is up in the picture.")
    view_angle: float = _camera(
        30,
        "DEGREES",
        "The camera's angle of view from the top of the picture to the bottom, in degrees.",
    )
    parallel: bool = _camera(False, "", "Project in parallel, not in perspective.")
    zoom: float = _camera(1, "N", "The factor by which the picture is magnified.")
    orbit: int | None = _camera(
        None,
        "FRAMES",
        "The number of pictures to take on a circle around the focal point. The names of their "
        "files end in _000, _001 and so on.",
        int,
    )

    def check(self, spelled: Callable[[str], str] = str) -> None:
        """Refuse what is wrong whatever the data is. Errors have the options' names ``spelled``."""
        for name, default, option in declared_options():
            value = getattr(self, name)
            if not (value is default or option.allows(value)):
                raise InputError(f"{spelled(name)} is {value!r} and must be {option.allowed()}.")
        if self.opacity is not None and np.size(self.opacity) % 2:
            raise InputError(
                f"{spelled('opacity')} takes pairs of a value and its opacity. One is left over."
            )
        if self.range is not None and self.range[0] >= self.range[1]:
            raise InputError(f"{spelled('range')} is {self.range}, and must go from low to high.")
        for name in ("zoom", "unit_distance", "sample_distance"):
            if (value := getattr(self, name)) is not None and value <= 0:
                raise InputError(f"{spelled(name)} is {value:g} and must be above 0.")
        if all(each is not None for each in (self.direction, self.position, self.focal_point)):
            one, two, three = map(spelled, ("direction", "position", "focal_point"))
            raise InputError(f"Give only two of {one}, {two} and {three}.")


def declared_options() -> Iterator[tuple[str, Any, PictureOption]]:
    """The name, the default and the description of each of the ``PictureOptions``."""
    return ((each.name, each.default, each.metadata["option"]) for each in fields(PictureOptions))
