"""The turn at which a nearly symmetric part fits best.

A match of a symmetric shape is at any one of the angles at which it looks the same. But a real gear's teeth differ,
and a disc may have a small notch or a number on it. Held to the wrong tooth, a good part would fail.
"""

import math
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.geometry.angles import within
from shaperecall.geometry.homography import inverse, mapped, shift, warped
from shaperecall.geometry.pose import Pose
from shaperecall.geometry.regions import bounds_of, window_about
from shaperecall.inspection.criteria import Criteria
from shaperecall.inspection.reference import Reference
from shaperecall.pictures.raster import Floats, Levels, blurred, grey_of, grown, levels
from shaperecall.results import Match

_RADIUS = 160  # pixels: a larger part is reduced to this
_BESIDE = 4  # pixels of ground about the part that are compared with it
_BLUR = 1.0  # pixels: the difference is then smooth enough to be interpolated between whole steps of angle
_FINER = 16  # angles that are tried for each of those steps
# Another turn is taken if the difference falls to this share, and by this many pixels of full contrast more.
_WORTHWHILE, _NEGLIGIBLE = 0.95, 0.5
_ALIKE = 0.3  # of a part's own variance: one that differs from its turned self by less could be matched at that turn


class Turns:
    """Compares a part with its reference at every angle at once, by circular correlation in polar coordinates.

    Parameters
    ----------
    reference : Reference
    origin : (x, y)
        The point of the taught picture about which the part turns.
    """

    def __init__(self, reference: Reference, origin: tuple[float, float]) -> None:
        self._reference = reference
        reach = float(np.hypot(*(reference.hull - origin).T).max())
        zoom = _RADIUS / max(reach, _RADIUS)
        self._radius = math.ceil(zoom * reach) + _BESIDE
        self._steps = 2 * cv2.getOptimalDFTSize(math.ceil(math.pi * self._radius))
        # From the taught picture to a square about its origin.
        self._to_square = shift(self._radius, self._radius) @ np.diag([zoom, zoom, 1]) @ inverse(shift(*origin))
        counted = grown(reference.region, _BESIDE / zoom)
        if reference.ignore is not None:
            counted &= ~reference.ignore
        tones = reference.cover if reference.kind == "silhouette" else grey_of(levels(reference.picture))
        taught, weights = (self._polar(each, self._to_square)[..., 0] for each in (tones, counted.astype(np.float32)))
        self._weights = weights * np.arange(self._radius, dtype=np.float32) * np.float32(math.tau / self._steps)
        self._taught = (taught - np.average(taught, weights=self._weights)) / max(float(np.ptp(taught)), 1e-6)
        self._energy = float(np.vdot(self._weights, self._taught**2))
        self._spectra = np.fft.rfft([self._weights, -2 * self._weights * self._taught], axis=1).conj()
        taught_pose = Pose(*origin, origin=origin)
        turned, flipped = (self._differences(tones, replace(taught_pose, mirrored=m)) for m in (False, True))
        # A shape that is the same after any turn is also the same after one of between a third and two thirds.
        self._repeats = bool(turned[len(turned) // 3 - _FINER : -len(turned) // 3].min() < _ALIKE * self._energy)
        self._reflects = bool(flipped.min() < _ALIKE * self._energy)

    def best(self, pixels: NDArray[Any], match: Match, criteria: Criteria) -> Match:
        """A match at the turn that fits best: its own, unless another that is allowed is clearly better."""
        may_flip = criteria.mirror and self._reflects
        if not (may_flip or self._repeats or match.symmetry != 1):
            return match
        # At a wrong turn, a stretch may only have made up for the teeth that differ.
        poses = list(dict.fromkeys([match.pose, replace(match.pose, stretch=0.0, stretch_axis=0.0)]))
        unflipped = len(poses)
        poses += [replace(pose, mirrored=not pose.mirrored) for pose in poses if may_flip]
        differences = np.array([self._differences(pixels, pose) for pose in poses])
        own, degrees = differences[0, 0], np.linspace(0, 360, differences.shape[1], endpoint=False)
        for row, pose in zip(differences, poses, strict=True):
            angles = pose.angle + (degrees if pose.mirrored else -degrees)
            row[~within(angles, criteria.angle_range or (0, 360))] = np.inf
        which, step = np.unravel_index(differences.argmin(), differences.shape)
        moved = math.radians(abs(math.remainder(degrees[step], 360))) * self._radius
        if (which < unflipped and moved < _BESIDE) or differences[which, step] > _WORTHWHILE * own - _NEGLIGIBLE:
            return match
        turn = np.vstack([cv2.getRotationMatrix2D(match.pose.origin, -degrees[step], 1), (0, 0, 1)])
        homography = poses[which].homography @ turn
        box = bounds_of(mapped(homography, self._reference.outline))
        return replace(match, pose=Pose.from_homography(homography, match.pose.origin), box=box)

    def _differences(self, pixels: NDArray[Any], pose: Pose) -> Floats:
        """The sum of squared differences after each further turn, clockwise in the taught picture, of a full circle."""
        to_square = self._to_square @ inverse(pose.homography)
        corners = 2 * self._radius * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
        x0, y0, x1, y1 = window_about(mapped(inverse(to_square), corners), pixels.shape)
        colours = self._polar(levels(pixels[y0:y1, x0:x1]), to_square @ shift(x0, y0))
        # The mix of channels that is most like the taught tones, with their contrast and polarity.
        colours -= np.tensordot(self._weights, colours) / self._weights.sum()
        gains = np.tensordot(self._weights * self._taught, colours) / max(self._energy, 1e-6)
        seen = colours @ (gains / max(float(gains @ gains), 1e-12))
        spectrum = (self._spectra * np.fft.rfft([seen * seen, seen], axis=1)).sum((0, 2))
        return np.asarray(self._energy + _FINER * np.fft.irfft(spectrum, _FINER * self._steps), np.float64)

    def _polar(self, picture: Levels, to_square: Floats) -> Levels:
        """A picture with a row for each angle and a column for each radius."""
        radius, side = self._radius, 2 * self._radius + 1
        square = blurred(warped(picture, to_square, (side, side), repeat=True), _BLUR)
        polar = cv2.warpPolar(square, (radius, self._steps), (radius, radius), radius, cv2.INTER_LINEAR)
        return np.asarray(polar, np.float32).reshape(self._steps, radius, -1)
