"""Two ways to give a shape a direction: the paper's centres of moments, and where its weight reaches furthest."""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.arcs.features import arc_features
from shaperecall.arcs.frame import Frame, spread_of

_BEARINGS = 180
_BLUR = 10.0  # degrees: smooths over single teeth and legs, and keeps the corners of a hexagon


class Centres(NamedTuple):
    """The paper's three invariant points, each as x + iy.

    Attributes
    ----------
    gravity : complex
    first : complex
        P, the mean of the pixels weighted by their distance from the centre of gravity.
    second : complex
        Q, the same with the inverse of that distance.
    """

    gravity: complex
    first: complex
    second: complex

    @property
    def frame(self) -> Frame:
        """Steps 4 to 6: the axis runs from Q to P, and their distance d is the unit of length."""
        distance, turn = cmath.polar(self.first - self.second)
        return Frame(self.gravity.real, self.gravity.imag, distance, -math.degrees(turn) % 360)


def centres_of(weights: NDArray[Any]) -> Centres:
    """The paper's steps 1 to 3: the centre of gravity, and the two centres of moments.

    Parameters
    ----------
    weights : array of shape (height, width)
        How much each pixel counts: uint8 or float.

    Returns
    -------
    Centres
        In pixels.
    """
    gravity = complex(*spread_of(weights)[:2])
    y, x = np.nonzero(weights)
    offsets, mass = x + 1j * y - gravity, weights[y, x].astype(float)
    if not offsets.any():
        return Centres(gravity, gravity, gravity)
    # The paper leaves out a pixel on the very centre; one a hair from it would swamp Q all the same.
    distances = np.maximum(abs(offsets), 0.5)
    first, second = (complex(np.average(offsets, weights=mass * distances**power)) for power in (1, -1))
    return Centres(gravity, gravity + first, gravity + second)


def reach_by_bearing(weights: NDArray[Any], frame: Frame) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The shape's first moment about the frame's origin, along each bearing.

    Parameters
    ----------
    weights : array of shape (height, width)
        How much each pixel counts: uint8 or float.
    frame : Frame

    Returns
    -------
    bearings : array of shape (180,)
        Degrees, counter-clockwise on screen.
    moments : array of shape (180,)
        Only their ratios have a meaning.
    """
    arcs = arc_features(weights, frame._replace(angle=0.0), arcs=_BEARINGS)
    spectrum = np.fft.rfft((np.arange(len(arcs)) + 0.5) @ arcs)
    spectrum *= np.exp(-0.5 * (np.arange(len(spectrum)) * math.radians(_BLUR)) ** 2)
    return (np.arange(_BEARINGS) + 0.5) * 360 / _BEARINGS, np.fft.irfft(spectrum)
