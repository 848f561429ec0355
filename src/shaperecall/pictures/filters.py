"""Filters that stay on one core for a small picture.

OpenCV's GaussianBlur, pyrDown and remap wake its threads at any size. These then spin for longer than a whole query
takes, which doubles its CPU time.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import kernel

_BINOMIAL = np.array([1, 4, 6, 4, 1]) / 16


def blurred(picture: NDArray[Any], deviation: float) -> NDArray[Any]:
    """With a Gaussian."""
    weights = cv2.getGaussianKernel(2 * int(2.5 * deviation) + 1, deviation)
    return cv2.sepFilter2D(picture, -1, weights, weights)


def halved(picture: NDArray[Any], border: int = cv2.BORDER_DEFAULT) -> NDArray[Any]:
    """Every other row and column, after smoothing with a deviation of 1."""
    return cv2.sepFilter2D(picture, -1, _BINOMIAL, _BINOMIAL, borderType=border)[::2, ::2].copy()


@kernel
def interpolated(picture: NDArray[np.float32], places: NDArray[np.complex64]) -> NDArray[np.float32]:
    """The tones at a 2-D grid of places x + iy, bilinear. Beyond the picture, its border goes on."""
    tones, (height, width) = np.empty(places.shape, np.float32), picture.shape
    for row in range(places.shape[0]):
        for n in range(places.shape[1]):
            x = min(max(places[row, n].real, np.float32(0)), np.float32(width - 1))
            y = min(max(places[row, n].imag, np.float32(0)), np.float32(height - 1))
            left, top, across, down = np.uint32(x), np.uint32(y), x - np.floor(x), y - np.floor(y)
            right, bottom = np.uint32(left + (across > 0)), np.uint32(top + (down > 0))
            upper = picture[top, left] + across * (picture[top, right] - picture[top, left])
            lower = picture[bottom, left] + across * (picture[bottom, right] - picture[bottom, left])
            tones[row, n] = upper + down * (lower - upper)
    return tones
