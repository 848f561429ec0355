"""A shape's own axes, and the picture as seen from them."""

import cmath
import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.pictures.filters import halved, interpolated


class Frame(NamedTuple):
    """Axes that move, turn and grow with a shape.

    Attributes
    ----------
    x, y : float
        The origin, in pixels.
    radius : float
        The unit of length, in pixels.
    angle : float
        The direction of the first axis: degrees, counter-clockwise on screen.
    """

    x: float
    y: float
    radius: float
    angle: float = 0.0


def frame_of(weights: NDArray[Any]) -> Frame:
    """The centre of gravity, root-mean-square radius and principal axis (modulo 180 degrees).

    Parameters
    ----------
    weights : array of shape (height, width)
        How much each pixel counts: uint8 or float.

    Returns
    -------
    Frame
        That of a blank picture is in its middle, with a radius of 0.
    """
    x, y, xx, xy, yy = spread_of(weights)
    return Frame(x, y, math.sqrt(max(xx + yy, 0)), math.degrees(math.atan2(-2 * xy, xx - yy)) / 2 % 180)


def spread_of(weights: NDArray[Any]) -> tuple[float, float, float, float, float]:
    """The centre of gravity, and the second moments about it.

    Parameters
    ----------
    weights : array of shape (height, width)
        How much each pixel counts: uint8 or float.

    Returns
    -------
    x, y : float
        In pixels.
    xx, xy, yy : float
        In squared pixels.
    """
    # OpenCV would take an array of two columns for a list of points.
    moments = cv2.moments(weights if weights.shape[1] != 2 else np.pad(weights, ((0, 0), (0, 1))))
    if moments["m00"] <= 0:
        return (weights.shape[1] - 1) / 2, (weights.shape[0] - 1) / 2, 0.0, 0.0, 0.0
    x, y, xx, xy, yy = (moments[name] / moments["m00"] for name in ("m10", "m01", "mu20", "mu11", "mu02"))
    return x, y, xx, xy, yy


def sampled(weights: NDArray[Any], frame: Frame, points: NDArray[np.complex64], spacing: float) -> NDArray[np.float32]:
    """The weights at a 2-D grid of points x + iy in the frame, with x and y from -1 to 1, about ``spacing`` apart.

    Outside the picture the weight is 0. A large shape is averaged down first, so that no thin stroke falls between
    the points.

    Parameters
    ----------
    weights : array of shape (height, width)
        How much each pixel counts: uint8 or float.
    frame : Frame
    points : complex64 array
    spacing : float
        In units of the frame's radius, as the points are.

    Returns
    -------
    float32 array of the shape of ``points``
    """
    margin = 1.5 * frame.radius + 2  # past the corners of the grid, however it is turned
    left, top, right, bottom = (max(int(at + side), 0) for side in (-margin, margin) for at in (frame.x, frame.y))
    window: NDArray[Any] = np.asarray(weights[top : bottom + 1, left : right + 1], np.float32)
    if not window.size:
        return np.zeros(points.shape, np.float32)
    origin, unit = complex(frame.x - left, frame.y - top), cmath.rect(frame.radius, -math.radians(frame.angle))
    while abs(unit) * spacing > 2:
        window, origin, unit = halved(window, cv2.BORDER_REPLICATE), origin / 2, unit / 2
    framed = np.asarray(cv2.copyMakeBorder(window, 1, 1, 1, 1, cv2.BORDER_CONSTANT), np.float32)
    return interpolated(framed, (points * unit + (origin + 1 + 1j)).astype(np.complex64, copy=False))
