"""Where a taught shape lies in a picture."""

import cmath
import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Pose:
    """A mirroring (left to right), then a stretch, a turn and a scaling, then a move.

    Attributes
    ----------
    x, y : float
        Where the taught shape's centroid lies. x runs right, y down, and pixel centres are on integers.
    angle : float
        Degrees in [0, 360), counter-clockwise on screen.
    scale : float
        Size relative to the taught picture; under a stretch, the mean of its two directions.
    mirrored : bool
        Whether the shape is the mirror image of the taught one.
    origin : (float, float)
        The centroid in the taught picture.
    stretch : float
        How much longer the shape is one way than the other, relative to the taught picture: 0.05 is 5%. It is 0 where
        a rigid fit is as good.
    stretch_axis : float
        The direction in the taught picture (after mirroring) that is longer, in degrees from 0 to 180.
    tilt : (float, float)
        The perspective: how fast the homogeneous divisor grows, for each pixel right and down from ``origin``.
    """

    x: float
    y: float
    angle: float = 0.0
    scale: float = 1.0
    mirrored: bool = False
    origin: tuple[float, float] = (0.0, 0.0)
    stretch: float = 0.0
    stretch_axis: float = field(default=0.0, repr=False)
    tilt: tuple[float, float] = field(default=(0.0, 0.0), repr=False)

    @property
    def matrix(self) -> NDArray[np.float64]:
        """The 2 x 3 map from the taught picture to the image, with the stretch, as ``cv2.warpAffine`` takes it."""
        turn = cmath.rect(self.scale, -math.radians(self.angle))
        shear = turn * cmath.rect(self.stretch / (2 + self.stretch), -2 * math.radians(self.stretch_axis))
        right, down = (turn + shear) * (-1 if self.mirrored else 1), 1j * (turn - shear)
        linear = np.array([[right.real, down.real], [right.imag, down.imag]])
        return np.column_stack([linear, (self.x, self.y) - linear @ self.origin])

    @property
    def homography(self) -> NDArray[np.float64]:
        """The 3 x 3 map, with any perspective, as ``cv2.warpPerspective`` takes it."""
        lean = np.array([*self.tilt, -np.dot(self.tilt, self.origin)])
        return np.asarray(np.vstack([self.matrix, (0, 0, 1)]) + np.outer((self.x, self.y, 1), lean))

    @classmethod
    def from_homography(cls, homography: ArrayLike, origin: tuple[float, float]) -> Self:
        """The pose of a map from a taught picture to an image.

        Parameters
        ----------
        homography : array of shape (3, 3) or (2, 3)
        origin : (float, float)
            The centroid in the taught picture, in pixels.

        Returns
        -------
        Pose
        """
        matrix = np.vstack([np.asarray(homography, float), (0, 0, 1)])[:3]
        matrix /= matrix[2] @ (*origin, 1)
        x, y = matrix[:2] @ (*origin, 1)
        linear = matrix[:2, :2] - np.outer((x, y), matrix[2, :2])
        mirrored = bool(np.linalg.det(linear) < 0)
        right, down = complex(*linear[:, 0]) * (-1 if mirrored else 1), complex(*linear[:, 1])
        tilt = float(matrix[2, 0]), float(matrix[2, 1])
        return cls.from_complex(complex(x, y), (right - 1j * down) / 2, (right + 1j * down) / 2, mirrored, origin, tilt)

    @classmethod
    def from_complex(
        cls,
        centre: complex,
        turn: complex,
        shear: complex,
        mirrored: bool,
        origin: tuple[float, float],
        tilt: tuple[float, float],
    ) -> Self:
        """The pose that takes a step z from the origin, after mirroring, to ``centre + turn * z + shear * conj(z)``.

        Parameters
        ----------
        centre : complex
            Where the origin lies, as x + iy in pixels.
        turn, shear : complex
            The similarity, and the stretch.
        mirrored, origin, tilt
            As the attributes.

        Returns
        -------
        Pose
        """
        ratio = shear / turn if abs(shear) > 1e-12 * abs(turn) else 0j
        angle = round(-math.degrees(cmath.phase(turn)), 10) % 360
        stretch, axis = 2 * abs(ratio) / (1 - abs(ratio)), -math.degrees(cmath.phase(ratio)) / 2 % 180
        return cls(centre.real, centre.imag, angle, abs(turn), mirrored, origin, stretch, axis, tilt)
