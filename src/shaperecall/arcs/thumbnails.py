"""Keep a taught shape small."""

import math
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

THUMBNAIL = 96  # the longest side at which a taught shape is kept: finer than any estimator looks

Matrix: TypeAlias = NDArray[np.float64]  # 3 x 3, acting on (x, y, 1)
Ink: TypeAlias = NDArray[np.uint8]


def thumbnail(ink: Ink) -> Ink:
    """The ink, cropped and no larger than `THUMBNAIL`, at full strength however thin its lines have become."""
    left, top, width, height = cv2.boundingRect(ink)
    small = shrunk(ink[top : top + max(height, 1), left : left + max(width, 1)], THUMBNAIL)
    return np.asarray(cv2.convertScaleAbs(small, alpha=255 / max(int(small.max()), 1)))


def shrunk(ink: Ink, longest: int) -> Ink:
    """The picture, averaged down if a side is longer than this."""
    scale = longest / max(ink.shape)
    if scale >= 1:
        return ink
    size = [min(math.ceil(side * scale), longest) for side in ink.shape[::-1]]
    return np.asarray(cv2.resize(ink, size, interpolation=cv2.INTER_AREA))


def enlargement(small: Ink, left: int, top: int, width: int, height: int) -> Matrix:
    """The map from a shrunk picture to the box that it shows."""
    across, down = width / small.shape[1], height / small.shape[0]
    return np.array([[across, 0, left + (across - 1) / 2], [0, down, top + (down - 1) / 2], [0, 0, 1]])
