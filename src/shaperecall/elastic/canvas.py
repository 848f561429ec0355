"""Bring a shape of any size, place and slant onto a small square canvas."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.arcs.frame import spread_of
from shaperecall.arcs.thumbnails import Ink, Matrix

SIDE = 32
RADIUS = 8.0  # the RMS radius of a shape on the canvas
_TURNS = 24  # half a step moves the rim of a shape by less than areas may shift
_EVENED = 2 / 3  # how much slant and elongation is taken out; what is left still tells / from | and 0 from O
_THINNEST = 0.002  # of the whole variance, added to each axis, so that a line has a width to stretch

_MIDDLE = (SIDE - 1) / 2


def placement(ink: Ink, rotation: bool) -> Matrix:
    """The map from the canvas to the picture: along the shape's own axes with ``rotation``, and else upright."""
    x, y, xx, xy, yy = spread_of(ink)
    least = _THINNEST * (xx + yy) + 1 / 12  # a pixel's own variance
    xx, yy = xx + least, yy + least
    if rotation:
        turn = math.atan2(2 * xy, xx - yy) / 2
        a, b, c, d = math.cos(turn), -math.sin(turn), math.sin(turn), math.cos(turn)
    else:
        a, b, c, d = 1.0, _EVENED * xy / yy, 0.0, 1.0
    along, across = d * d * xx - 2 * b * d * xy + b * b * yy, c * c * xx - 2 * a * c * xy + a * a * yy
    size = math.sqrt(along ** (1 - _EVENED) + across ** (1 - _EVENED)) / RADIUS
    wide, high = size * along ** (_EVENED / 2), size * across ** (_EVENED / 2)
    a, b, c, d = a * wide, b * high, c * wide, d * high
    return np.array([[a, b, x - (a + b) * _MIDDLE], [c, d, y - (c + d) * _MIDDLE], [0, 0, 1]])


def canvas(ink: Ink, rotation: bool) -> Ink:
    """A thumbnail on the canvas."""
    return warped(ink, placement(ink, rotation))


def warped(ink: Ink, matrix: Matrix, shape: tuple[int, ...] = (SIDE, SIDE)) -> Ink:
    """A picture of this shape whose pixel p shows the ink at ``matrix @ p``, smoothed if that reduces it."""
    (a, b, _), (c, d, _), _ = matrix.tolist()
    excess = max(a * a + c * c, b * b + d * d) - 1
    if excess > 0.5:
        # The blur spreads past the edge of a cropped picture.
        blur, rim = 0.4 * math.sqrt(excess), math.ceil(math.sqrt(excess))
        framed = cv2.copyMakeBorder(ink, rim, rim, rim, rim, cv2.BORDER_CONSTANT)
        ink = np.asarray(cv2.GaussianBlur(framed, (0, 0), blur, borderType=cv2.BORDER_CONSTANT))
        matrix = matrix + np.array([[0, 0, rim], [0, 0, rim], [0, 0, 0]])
    return np.asarray(cv2.warpAffine(ink, matrix[:2], shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP))


def views(rotation: bool, mirror: bool) -> NDArray[np.float64]:
    """The turns and mirrorings of the canvas under which a shape counts as the same; the first is neither."""
    turns = [
        np.vstack([cv2.getRotationMatrix2D((_MIDDLE, _MIDDLE), angle, 1), (0, 0, 1)])
        for angle in np.linspace(0, 360, _TURNS if rotation else 1, endpoint=False)
    ]
    flip = np.array([[-1.0, 0, SIDE - 1], [0, 1, 0], [0, 0, 1]])
    return np.array(turns + [turn @ flip for turn in turns if mirror])
