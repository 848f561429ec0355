"""Homographies as 3 x 3 arrays, and what they do to points and pictures."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.pictures.raster import Floats, Levels


def shift(x: float, y: float) -> Floats:
    """The homography of a move."""
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1.0]])


def scaling(x: float, y: float | None = None) -> Floats:
    """The homography of resizing a picture by a factor, or by two. Its outer corner stays where it is."""
    return shift(-0.5, -0.5) @ np.diag([x, x if y is None else y, 1]) @ shift(0.5, 0.5)


def inverse(homography: Floats) -> Floats:
    """The homography that undoes another."""
    return np.asarray(np.linalg.inv(homography), np.float64)


def mapped(homography: Floats, points: NDArray[Any]) -> Floats:
    """Points of shape (..., 2) under a homography."""
    projected = points @ homography[:, :2].T + homography[:, 2]
    return np.asarray(projected[..., :2] / projected[..., 2:], np.float64)


def jacobian(homography: Floats, point: Floats) -> Floats:
    """The 2 x 2 linear map that a homography amounts to at a point."""
    depth = homography[2] @ (*point, 1)
    return np.asarray((homography[:2, :2] - np.outer(mapped(homography, point), homography[2, :2])) / depth)


def warped(picture: Levels, homography: Floats, shape: tuple[int, ...], *, repeat: bool = False) -> Levels:
    """A picture under a homography, in a frame of this height and width. Beyond it lies 0, or its border repeated."""
    height, width = picture.shape[:2]
    scale = math.sqrt(abs(np.linalg.det(jacobian(homography, np.array([width / 2, height / 2])))))
    channels = picture.shape[2:]
    if scale < 0.7:  # average first, so that no stroke falls between the pixels
        size = math.ceil(width * scale), math.ceil(height * scale)
        picture = np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.float32)
        homography = homography @ scaling(width / size[0], height / size[1])
    border = cv2.BORDER_REPLICATE if repeat else cv2.BORDER_CONSTANT
    moved = cv2.warpPerspective(picture, homography, (shape[1], shape[0]), borderMode=border)
    return np.asarray(moved, np.float32).reshape(*shape[:2], *channels)
