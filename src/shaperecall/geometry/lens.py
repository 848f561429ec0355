"""A pinhole camera with lens distortion, and maps between planes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_STEPS, _CONVERGED = 200, 1e-10


class Lens(NamedTuple):
    """The camera model of OpenCV: a pinhole, with Brown's radial and tangential distortion.

    Attributes
    ----------
    fx, fy, cx, cy : float
        The focal lengths and the principal point, in pixels.
    k1, k2, p1, p2, k3 : float
        The radial (k) and tangential (p) coefficients.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    k1: float
    k2: float
    p1: float
    p2: float
    k3: float

    @property
    def matrix(self) -> NDArray[np.float64]:
        """The 3 x 3 camera matrix."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def coefficients(self) -> NDArray[np.float64]:
        """The distortion, in OpenCV's order."""
        return np.array([self.k1, self.k2, self.p1, self.p2, self.k3])

    def distort(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Where this lens shows what a pinhole shows at these (..., 2) pixels."""
        return self._pixels(self._bend(self._rays(points)))

    def undistort(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """The inverse of `distort`, by fixed-point iteration. It may fail far outside the picture."""
        rays = seen = self._rays(points)
        with np.errstate(all="ignore"):
            for _ in range(_STEPS):
                miss = seen - self._bend(rays)
                rays = rays + miss
                if not (np.abs(miss) > _CONVERGED).any():
                    break
            return self._pixels(rays)

    def _bend(self, rays: NDArray[np.complex128]) -> NDArray[np.complex128]:
        squared, tangential = np.abs(rays) ** 2, complex(self.p2, self.p1)
        radial = 1 + squared * (self.k1 + squared * (self.k2 + squared * self.k3))
        return np.asarray(rays * radial + 2 * tangential * squared + tangential.conjugate() * rays**2)

    def _rays(self, points: NDArray[np.float64]) -> NDArray[np.complex128]:
        return np.asarray((points[..., 0] - self.cx) / self.fx + 1j * (points[..., 1] - self.cy) / self.fy)

    def _pixels(self, rays: NDArray[np.complex128]) -> NDArray[np.float64]:
        return np.stack([rays.real * self.fx + self.cx, rays.imag * self.fy + self.cy], axis=-1)


def border_points(size: tuple[int, int], per_side: int = 32) -> NDArray[np.float64]:
    """Points around a picture of this (width, height), in order, on its outermost pixels."""
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * np.subtract(size, 1.0)
    sides = np.linspace(corners, np.roll(corners, -1, axis=0), per_side, endpoint=False, axis=1)
    return np.asarray(sides.reshape(-1, 2))
