"""The validity pyramid of Ravichandran and Yegnanarayana: a rigid object's pixels have neighbours, noise has none."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

BLOCK = 3


def validity(ink: NDArray[np.uint8]) -> NDArray[np.float32]:
    """How far each pixel can be trusted as part of a rigid object.

    Parameters
    ----------
    ink : uint8 array of shape (height, width)
        How much of each pixel is covered, from 0 to 255.

    Returns
    -------
    float32 array of the same shape
        From 0 to 1: the pixel's ink, times the density of its 3 x 3 block, times that of the 3 x 3 blocks about it.
        Each pixel is the centre of its own block, so the weights move with the picture.
    """
    weights = density(ink, BLOCK)
    weights *= density(ink, BLOCK**2)
    weights *= ink
    weights *= np.float32(255**-3)
    return weights


def density(values: NDArray[Any], side: int) -> NDArray[np.float32]:
    """The mean over the square of this side about each pixel."""
    return np.asarray(cv2.boxFilter(values, cv2.CV_32F, (side, side)), np.float32)
