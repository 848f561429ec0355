"""The first paper's features: how much of a shape lies on each arc of each ring about its centre."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaperecall.arcs.frame import Frame, sampled

CIRCLE = 30  # the radius, in pixels, of the circle that holds the paper's normalised pictures
REACH = 2.2  # RMS radii that hold nearly all of nearly any shape; a disc ends at 1.41 and a bar at 1.73
_SAMPLES_ROUND = 128  # about one to a pixel, two thirds of the way out


def arc_features(
    weights: NDArray[Any],
    frame: Frame,
    *,
    rings: int = 15,
    arcs: int = 8,
    reach: float = REACH,
    equal_area: bool = False,
) -> NDArray[np.float32]:
    """Sum the weights over each arc of each ring about a frame's origin.

    Parameters
    ----------
    weights : array of shape (height, width)
    frame : Frame
    rings, arcs : int
        How many rings, and how many arcs to a ring.
    reach : float
        The outer radius of the last ring, in units of ``frame.radius``.
    equal_area : bool
        Whether the rings have equal areas, instead of equal widths.

    Returns
    -------
    float32 array of shape (rings, arcs)
        The innermost ring comes first. Arcs run counter-clockwise from the frame's axis, so turning the shape by one
        arc rolls each row by one. Area is counted in pixels of the paper's circle of radius 30, whatever the shape's
        size.
    """
    points, by_ring, by_arc = _polar_grid(rings, arcs, equal_area)
    return by_ring @ sampled(weights, frame._replace(radius=frame.radius * reach), points, 1 / CIRCLE) @ by_arc


@lru_cache(maxsize=16)
def _polar_grid(
    rings: int, arcs: int, equal_area: bool
) -> tuple[NDArray[np.complex64], NDArray[np.float32], NDArray[np.float32]]:
    """Points in the unit disc, and the matrices that sum their rows into rings and their columns into arcs."""
    per_ring, per_arc = math.ceil(CIRCLE / rings), math.ceil(_SAMPLES_ROUND / arcs)
    borders = np.linspace(0, 1, rings * per_ring + 1) ** (0.5 if equal_area else 1)
    turns = (np.arange(arcs * per_arc) + 0.5) / (arcs * per_arc)
    points = np.outer((borders[1:] + borders[:-1]) / 2, np.exp(-2j * np.pi * turns))
    areas = np.diff(np.pi * (CIRCLE * borders) ** 2) / len(turns)
    by_ring = np.eye(rings).repeat(per_ring, axis=1) * areas
    by_arc = np.eye(arcs).repeat(per_arc, axis=0)
    return points.astype(np.complex64), by_ring.astype(np.float32), by_arc.astype(np.float32)
