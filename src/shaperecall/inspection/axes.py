"""The axes along which a person would measure a part."""

import math

import cv2
import numpy as np

from shaperecall.pictures.raster import Floats

_AS_TIGHT = 1.005  # a rectangle this much larger than the smallest is as good
_NEARLY_AS_TIGHT = 1.15
_TAPERED = 0.85  # a hull that fills less of its rectangle is no plate: its sides need not run along the part


def axes_of(points: Floats, *, is_upright: bool = True) -> Floats:
    """Unit vectors along a part's length, rightwards or upwards, and along its width, a quarter turn to the left.

    They are the picture's own if the part may have been laid upright, and those fit the outline's points as tightly as
    any. Otherwise they are the principal axes of a tapered part, such as a screw, and the sides of the smallest
    rectangle around any other.
    """
    hull = cv2.convexHull(points.astype(np.float32))
    moments = cv2.moments(hull)
    principal = math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    turns = np.array([0, principal, math.radians(cv2.minAreaRect(hull)[2])])
    candidates = np.array([[np.cos(turns), np.sin(turns)], [-np.sin(turns), np.cos(turns)]]).transpose(2, 0, 1)
    extents = np.ptp(candidates @ hull.reshape(-1, 2).T, axis=2)
    areas = extents.prod(1)
    is_tapered = moments["m00"] < _TAPERED * areas[2]
    choice = np.argmax(areas <= areas[2] * np.array([_AS_TIGHT * is_upright, _NEARLY_AS_TIGHT * is_tapered, 1]))
    axes = candidates[choice]
    # Of two sides that are all but equal, the length is the more nearly horizontal.
    x, y = axes[np.argmax(extents[choice] * (1 + 0.01 * np.abs(axes[:, 0])))]
    return np.array([[x, y], [y, -x]] if x > y else [[-x, -y], [-y, x]])
