"""A pinhole camera. On the table x runs to the viewer's right, y away from the viewer and z up."""

from math import cos, radians, sin, tan
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Camera(NamedTuple):
    """It looks at the point `aim_height` above the table's centre. Angles are in degrees."""

    distance: float
    elevation: float
    aim_height: float
    vertical_fov: float
    width: int = 640
    height: int = 480

    @property
    def focal_length(self) -> float:
        """In pixels."""
        return self.height / 2 / tan(radians(self.vertical_fov) / 2)

    @property
    def position(self) -> tuple[float, float, float]:
        elevation = radians(self.elevation)
        return 0.0, -self.distance * cos(elevation), self.aim_height + self.distance * sin(elevation)

    def project(self, points: ArrayLike) -> NDArray[np.float64]:
        """Points (..., 3) as pixels (..., 2), right and down from the picture's top left corner."""
        up, level = sin(radians(self.elevation)), cos(radians(self.elevation))
        right_down_ahead = np.array([[1, 0, 0], [0, -up, -level], [0, level, -up]])
        seen = (np.asarray(points, dtype=np.float64) - self.position) @ right_down_ahead.T
        centre = np.array([self.width, self.height]) / 2
        return np.asarray(centre + seen[..., :2] / seen[..., 2:] * self.focal_length, np.float64)
