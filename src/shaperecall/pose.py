"""Where a taught shape lies in a picture."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Pose:
    """A mirroring (left to right), then a turn and a scaling, then a move.

    Attributes
    ----------
    x, y : float
        Where the taught shape's centroid lies. x runs right, y down, and pixel centres are on integers.
    angle : float
        Degrees in [0, 360), counter-clockwise on screen.
    scale : float
        Size relative to the taught picture.
    mirrored : bool
        Whether the shape is the mirror image of the taught one.
    origin : (float, float)
        The centroid in the taught picture.
    """

    x: float
    y: float
    angle: float = 0.0
    scale: float = 1.0
    mirrored: bool = False
    origin: tuple[float, float] = (0.0, 0.0)

    @property
    def matrix(self) -> NDArray[np.float64]:
        """The 2 x 3 map from the taught picture to the image, as ``cv2.warpAffine`` takes it."""
        turn = math.radians(self.angle)
        cos, sin = self.scale * math.cos(turn), self.scale * math.sin(turn)
        hand = -1 if self.mirrored else 1
        linear = np.array([[hand * cos, sin], [-hand * sin, cos]])
        return np.column_stack([linear, (self.x, self.y) - linear @ self.origin])
