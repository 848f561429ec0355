"""Golden-template comparison: a taught picture is drawn at a part's pose, and each pixel's difference is weighed."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from shaperecall.inspection import alignment
from shaperecall.inspection.criteria import Criteria
from shaperecall.inspection.raster import Floats, Levels, Mask, jacobian, mapped, shift, shrunk_square
from shaperecall.inspection.view import View

# The default edge tolerance: this many pixels, in the picture or the taught one, whichever are larger.
TOLERANCE = 1.5
# A length may be off by this share, though by no less than one edge tolerance and no more than two.
# A piece of something larger, such as a scanned board, has no length of its own and may be off by twice the share.
_SIZE_TOLERANCE = 0.01


@dataclass(frozen=True)
class Differences:
    """Maps over a view: the deviation at each pixel, and where material is missing or extra, however slightly."""

    heat: Levels
    missing: Mask
    extra: Mask


class Comparison(ABC):
    """One part beside its reference, finely aligned.

    Attributes
    ----------
    fitted : ndarray of shape (3, 3)
        The map from the taught picture to the view that fits best, stretched or not.
    homography : ndarray of shape (3, 3)
        The one at which the part is compared: without the stretch, if that is past the tolerance.
    tolerance : float
        How far an edge may stray, in pixels.
    contrast : float
        That of the part with its ground, in levels from 0 to 1.
    runs_on : bool
        Whether the part goes on beyond the taught frame, where nothing is known of it.
    valid : boolean array
        The pixels that can be judged.
    whole : boolean array
        The taught part at its pose.
    """

    contrast: float
    runs_on: bool
    valid: Mask
    whole: Mask

    def __init__(self, view: View, criteria: Criteria) -> None:
        self.view, self.reference, self.criteria = view, view.reference, criteria
        self.fitted = self.homography = view.homography
        self.hull = self.reference.hull - self.reference.centre
        self.length = 2 * float(np.hypot(*self.hull.T).max())
        scale = math.sqrt(abs(np.linalg.det(self.linear)))
        self.tolerance = TOLERANCE * max(1, scale) if criteria.tolerance is None else criteria.tolerance

    @abstractmethod
    def differences(self) -> Differences:
        """What differs from the golden picture."""

    @abstractmethod
    def covers(self) -> tuple[Levels, Levels]:
        """The part's cover as expected and as seen, both blurred alike."""

    @property
    def linear(self) -> Floats:
        """The linear part of the best fit."""
        return jacobian(self.fitted, self.reference.centre)

    @property
    def size_tolerance(self) -> float:
        """By how many pixels the part's length may be off."""
        if self.runs_on:
            return max(2 * _SIZE_TOLERANCE * self.length, self.tolerance)
        return float(np.clip(_SIZE_TOLERANCE * self.length, self.tolerance, 2 * self.tolerance))

    def size_error(self, linear: Floats, least: float, most: float) -> float:
        """How many pixels a map makes the part longer or shorter, at worst, than at any scale in a range."""
        rotation, scale = alignment.nearest_rotation(linear, self.hull)
        linear = scale * rotation if self.criteria.perspective else linear
        return 2 * alignment.mismatch(linear, np.clip(scale, least, most) * rotation, self.hull)

    def unstretched(self, homography: Floats, taught_scale: float) -> Floats:
        """A map itself, or if its stretch is a flaw, the similarity nearest to the taught size that fits one way."""
        centre = self.reference.centre
        linear = jacobian(homography, centre)
        if self.size_error(linear, 0, math.inf) <= self.size_tolerance:
            return homography
        rotation, _ = alignment.nearest_rotation(linear, self.hull)
        most, least = np.linalg.svd(linear, compute_uv=False)
        similarity = np.eye(3)
        similarity[:2, :2] = np.clip(taught_scale, least, most) * rotation
        return shift(*mapped(homography, centre)) @ similarity @ shift(*-centre)

    def _inner_frame(self, homography: Floats) -> Mask:
        """The taught frame, less the band into which something from beyond it may have strayed."""
        return shrunk_square(self.view.frame(homography), 2 * math.ceil(self.tolerance) + 1)
