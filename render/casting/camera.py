"""Where a picture is taken from."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from parablocks.base.types import Floats
from parablocks.comm import InputError
from parablocks.datamodel.grid import Grid

FROM_A_CORNER = (-0.55, 0.75, -0.37)

_CORNERS = np.indices((2, 2, 2), float).reshape(3, -1).T
_MARGIN = 1.04


@dataclass(frozen=True)
class Camera:
    """A camera, as VTK's.

    Attributes:
        position: The x, y and z of the camera.
        focal_point: The point that it looks at.
        view_up: The direction that is up in the picture.
        view_angle: The picture's height in degrees.
        parallel_scale: If it is given, the projection is parallel, and this is half the height.
    """

    position: Sequence[float]
    focal_point: Sequence[float]
    view_up: Sequence[float] = (0, 0, 1)
    view_angle: float = 30
    parallel_scale: float | None = None

    def __post_init__(self) -> None:
        for name in ("position", "focal_point", "view_up"):
            if np.shape(value := getattr(self, name)) != (3,) or not np.isfinite(value).all():
                raise InputError(f"The camera's {name} is {value} and must be 3 finite numbers.")
        if not 0 < self.view_angle < 180:
            raise InputError(f"The view angle is {self.view_angle} and must be between 0 and 180.")
        if self.parallel_scale is not None and not 0 < self.parallel_scale < math.inf:
            raise InputError(f"The parallel scale is {self.parallel_scale} and must be above 0.")
        self.axes()

    @classmethod
    def looking_at(
        cls,
        grid: Grid,
        direction: Sequence[float] = FROM_A_CORNER,
        view_up: Sequence[float] = (0, 0, 1),
        *,
        view_angle: float = 30,
        parallel: bool = False,
        aspect: float = 1,
        from_all_sides: bool = False,
    ) -> Camera:
        """The nearest camera that shows all of ``grid``, looking along ``direction``.

        Args:
            grid: Where the volume lies.
            direction: The x, y and z of the direction in which the camera looks.
            view_up, view_angle: As the camera's attributes.
            parallel: Whether the projection is parallel. Its scale is then chosen to fit the grid.
            aspect: The picture's width over its height.
            from_all_sides: Whether the grid must also fit when the camera is ``turned``.
        """
        corners = grid.at(_CORNERS)
        centre = corners.mean(axis=0)
        camera = cls(np.negative(direction, dtype=float).tolist(), (0, 0, 0), view_up, view_angle)
        turns = [camera.turned(degrees) for degrees in range(0, 360, 5)] if from_all_sides else []
        in_views = [each.axes() @ (corners - centre).T for each in [camera, *turns]]
        across, upward, ahead = np.hstack(in_views)
        heights = _MARGIN * np.maximum(np.abs(across) / aspect, np.abs(upward))
        distance = np.max(heights / math.tan(math.radians(view_angle) / 2) - _MARGIN * ahead)
        position = centre - distance * camera.axes()[2]
        scale = float(heights.max()) if parallel else None
        return cls(position.tolist(), centre.tolist(), view_up, view_angle, scale)

    def axes(self) -> Floats:
        """The unit vectors to the right, upward and ahead, as rows."""
        ahead = np.subtract(self.focal_point, self.position, dtype=float)
        if not (ahead.any() and np.any(self.view_up)):
            raise InputError("The camera has no direction to look in, or none that is up.")
        ahead = _unit(ahead)
        right = _unit(np.cross(ahead, self._up()))
        return np.array([right, np.cross(right, ahead), ahead])

    def turned(self, degrees: float) -> Camera:
        """The camera moved by ``degrees`` round the ``view_up`` axis through the focal point."""
        up, angle = self._up(), math.radians(degrees)
        arm = np.subtract(self.position, self.focal_point, dtype=float)
        height = up * (up @ arm)
        arm = height + (arm - height) * math.cos(angle) + np.cross(up, arm) * math.sin(angle)
        return replace(self, position=(arm + self.focal_point).tolist(), view_up=up.tolist())

    def _up(self) -> Floats:
        """``view_up``, unless the camera looks along it."""
        ahead = _unit(np.subtract(self.focal_point, self.position, dtype=float))
        up = _unit(np.array(self.view_up, float))
        if np.linalg.norm(np.cross(ahead, up)) >= 1e-6:
            return up
        return np.roll(up, -1) if np.ptp(up) > 0.1 else np.array([0.0, 0.0, 1.0])


def _unit(vector: Floats) -> Floats:
    return vector / math.hypot(*vector)
