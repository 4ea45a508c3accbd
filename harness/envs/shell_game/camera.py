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
    bearing: float = 0.0
    """How far it has gone round the table, towards the viewer's right."""

    @property
    def focal_length(self) -> float:
        """In pixels."""
        return self.height / 2 / tan(radians(self.vertical_fov) / 2)

    @property
    def position(self) -> tuple[float, float, float]:
        x, y, z = (-self.distance * self._axes[2]).tolist()
        return x, y, z + self.aim_height

    def project(self, points: ArrayLike) -> NDArray[np.float64]:
        """Points (..., 3) as pixels (..., 2), right and down from the picture's top left corner."""
        seen = self._seen(points)
        centre = np.array([self.width, self.height]) / 2
        return np.asarray(centre + seen[..., :2] / seen[..., 2:] * self.focal_length, np.float64)

    def fitted_to(self, points: ArrayLike) -> "Camera":
        """Moved along its line of sight to the nearest place from which it sees all of `points` (n, 3)."""
        seen = self._seen(points)
        depths_needed = np.abs(seen[:, :2]) * self.focal_length / (self.width / 2, self.height / 2)
        return self._replace(distance=self.distance + float(np.max(depths_needed - seen[:, 2:])))

    @property
    def _axes(self) -> NDArray[np.float64]:
        """Right, down and ahead."""
        up, level = sin(radians(self.elevation)), cos(radians(self.elevation))
        aside, along = sin(radians(self.bearing)), cos(radians(self.bearing))
        return np.array([[along, aside, 0], [up * aside, -up * along, -level], [-level * aside, level * along, -up]])

    def _seen(self, points: ArrayLike) -> NDArray[np.float64]:
        return (np.asarray(points, dtype=np.float64) - self.position) @ self._axes.T
