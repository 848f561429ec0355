"""Bring a thing of any size, place and slant onto a small square canvas, by the moments of its edges."""

import math
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.arcs.frame import spread_of
from shaperecall.arcs.thumbnails import Ink, Matrix

SIDE = 32
RADIUS = 11.0  # the RMS radius of the edges on the canvas, in pixels
_SMOOTHING = 1 / 40  # of a picture's side: noise then has far weaker edges than the thing
_TURNS = 24  # half a step moves the rim of a shape by no more than registration makes up
_TILT = 18  # degrees
_EVENED = 2 / 3  # how much elongation is taken out; what is left still tells 0 from O
_UPRIGHTED = 0.5  # the same for slant, and / from |
_THINNEST = 0.03  # of the whole variance, added to each axis, so that the steps of a thin line are not magnified
_LEAST_BLUR = 0.3  # pixels; a narrower Gaussian changes next to nothing

_MIDDLE = (SIDE - 1) / 2


def edge_strength(picture: NDArray[Any]) -> NDArray[np.float32]:
    """The length of the gradient at each pixel, at a smoothness that grows with the picture."""
    smooth, slope = _filters(math.isqrt(picture.size))
    along_x = cv2.sepFilter2D(picture, cv2.CV_32F, slope, smooth, borderType=cv2.BORDER_REPLICATE)
    along_y = cv2.sepFilter2D(picture, cv2.CV_32F, smooth, slope, borderType=cv2.BORDER_REPLICATE)
    return np.asarray(np.sqrt(along_x**2 + along_y**2))  # cv2.magnitude rounds differently from call to call


@cache
def _filters(side: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The two halves of Sobel's filter, each under a Gaussian."""
    deviation = _SMOOTHING * side
    gaussian = cv2.getGaussianKernel(2 * round(2.5 * deviation) + 1, deviation).ravel()
    return np.convolve(gaussian, [1, 2, 1]), np.convolve(gaussian, [-1, 0, 1])


def noise_gain(pixels: int, averaged: int) -> float:
    """How much of white noise is left in the slopes of a picture of ``averaged`` pixels, shrunk to ``pixels``."""
    smooth, slope = _filters(math.isqrt(pixels))
    return float(np.linalg.norm(smooth) * np.linalg.norm(slope)) * math.sqrt(pixels / averaged)


def placement(picture: Ink, rotation: bool) -> Matrix:
    """The map from the canvas to the picture: along the thing's own axes with ``rotation``, and else upright.

    Edges need no cut between thing and ground. Where they fill the picture, as in sonar, the canvas shows all of it.
    """
    x, y, xx, xy, yy = spread_of(edge_strength(picture))
    least = _THINNEST * (xx + yy) + 1 / 12  # a pixel's own variance
    xx, yy = xx + least, yy + least
    if rotation:
        turn = math.atan2(2 * xy, xx - yy) / 2
        a, b, c, d = math.cos(turn), -math.sin(turn), math.sin(turn), math.cos(turn)
    else:
        a, b, c, d = 1.0, _UPRIGHTED * xy / yy, 0.0, 1.0
    along, across = d * d * xx - 2 * b * d * xy + b * b * yy, c * c * xx - 2 * a * c * xy + a * a * yy
    size = math.sqrt(along ** (1 - _EVENED) + across ** (1 - _EVENED)) / RADIUS
    wide, high = size * along ** (_EVENED / 2), size * across ** (_EVENED / 2)
    a, b, c, d = a * wide, b * high, c * wide, d * high
    return np.array([[a, b, x - (a + b) * _MIDDLE], [c, d, y - (c + d) * _MIDDLE], [0, 0, 1]])


def canvas(picture: Ink, rotation: bool) -> Ink:
    """An example on the canvas."""
    return warped(picture, placement(picture, rotation))


def warped(picture: Ink, matrix: Matrix, shape: tuple[int, ...] = (SIDE, SIDE)) -> Ink:
    """A picture of this shape whose pixel p shows the tone at ``matrix @ p``, smoothed if that reduces it.

    Past its edge, the source keeps the tones of the edge.
    """
    (a, b, _), (c, d, _), _ = matrix.tolist()
    across, down = (0.4 * math.sqrt(max(step - 1, 0.01)) for step in (a * a + b * b, c * c + d * d))
    if max(across, down) > _LEAST_BLUR:
        rim = math.ceil(3 * max(across, down))  # the blur spreads past the edge
        framed = cv2.copyMakeBorder(picture, rim, rim, rim, rim, cv2.BORDER_REPLICATE)
        picture = np.asarray(cv2.GaussianBlur(framed, (0, 0), across, None, down, cv2.BORDER_REPLICATE))
        matrix = matrix + np.array([[0, 0, rim], [0, 0, rim], [0, 0, 0]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(picture, matrix[:2], shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE))


def views(rotation: bool, mirror: bool, tones: bool) -> NDArray[np.float64]:
    """The turns and mirrorings of the canvas under which a thing counts as the same; the first is neither.

    Among ``tones``, the ground's edges keep the frame from standing a thing upright, so slight tilts are tried too.
    """
    angles = np.linspace(0, 360, _TURNS, endpoint=False) if rotation else (0, _TILT, -_TILT) if tones else (0,)
    turns = [np.vstack([cv2.getRotationMatrix2D((_MIDDLE, _MIDDLE), angle, 1), (0, 0, 1)]) for angle in angles]
    flip = np.array([[-1.0, 0, SIDE - 1], [0, 1, 0], [0, 0, 1]])
    return np.array(turns + [turn @ flip for turn in turns if mirror])
