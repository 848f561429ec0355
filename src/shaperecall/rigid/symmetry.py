"""The turns that bring a shape onto itself."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from shaperecall.pictures.filters import interpolated
from shaperecall.rigid.shapes import Shape

ANGLES = 360
# Two outlines are the same if they lie within this many pixels of each other, as two drawings of one edge do.
SAME = 0.9
# The most near-symmetric turns that a match is checked against.
RIVALS = 24


class Turns(NamedTuple):
    """``symmetry`` turns leave the shape as it is. The ``rivals``, unit complex numbers, nearly do."""

    symmetry: int
    rivals: tuple[complex, ...]


def turns_of(shape: Shape) -> Turns:
    """Turn the outline about the centroid, and see how far it lies from where it was."""
    inked = (shape.ink > 127).view(np.uint8)
    inside, outside = (cv2.distanceTransform(side, cv2.DIST_L2, 3) for side in (inked, 1 - inked))
    depth = inside - outside + np.where(inked, -0.5, 0.5).astype(np.float32)

    limit = SAME + 0.002 * shape.radius

    def strays(turns: np.ndarray, places: np.ndarray) -> np.ndarray:
        turned = np.outer(turns, places).astype(np.complex64)
        apart = np.abs(interpolated(depth, turned * shape.radius + shape.centre))
        return np.where(shape.cares(turned), apart, 1.01 * limit)  # a mask breaks a symmetry, but only just

    places = shape.points["place"][:: 1 + len(shape.points) // 4096]
    turns = np.exp(2j * np.pi * np.arange(ANGLES) / ANGLES)
    misfit = np.minimum(strays(turns, places[:: 1 + len(places) // 96]), 0.1 * shape.radius).mean(1) / shape.radius

    def holds(angles: np.ndarray) -> bool:
        stray = strays(np.exp(1j * angles), places)
        return bool((np.mean(stray > limit, axis=1) < 0.004).all())

    if misfit.max() * shape.radius < limit and holds(np.arange(1.0, 7.0)):  # radians: no fraction of a circle
        return Turns(0, ())
    dips = np.flatnonzero((misfit < np.roll(misfit, 1)) & (misfit <= np.roll(misfit, -1)) & (misfit < 0.03))
    orders = range(len(dips), 1, -1)
    likely = (n for n in orders if misfit[round(ANGLES / n)] * shape.radius < limit + 0.005 * shape.radius)
    symmetry = next((n for n in likely if holds(math.tau / n * np.unique([1, n // 2]))), 1)
    dips = dips[(dips > 2) & (dips < ANGLES / symmetry - 2)]
    return Turns(symmetry, tuple(turns[dips[np.argsort(misfit[dips])[:RIVALS]]].tolist()))
