"""Golden-template comparison: a taught picture is drawn at a part's pose, and each pixel's difference is weighed."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shaperecall.geometry.homography import jacobian, mapped, shift
from shaperecall.inspection import alignment
from shaperecall.inspection.criteria import Criteria
from shaperecall.inspection.view import View
from shaperecall.pictures.ground import shaded_cover
from shaperecall.pictures.raster import Floats, Levels, Mask, blurred, grown, shrunk_square

# The default edge tolerance: this many pixels, in the picture or the taught one, whichever are larger.
TOLERANCE = 1.5
# A length may be off by this share, though by no less than one edge tolerance and no more than two.
# A piece of something larger, such as a scanned board, has no length of its own and may be off by twice the share.
_SIZE_TOLERANCE = 0.01
_MOST_SMOOTHING = 1.5  # edge tolerances: in a picture that needs more, noise moves edges as far as a flaw does
_SIZE_PRECISION = 0.25  # pixels: a smaller error in a length cannot be told from none


@dataclass(frozen=True)
class Differences:
    """Maps over a view: the deviation at each pixel, and where material is missing or extra, however slightly.

    ``suspect`` is where the deviation, though it passes, belongs to any flaw that it adjoins.
    """

    heat: Levels
    missing: Mask
    extra: Mask
    suspect: Mask | bool = False


class Comparison:
    """One part beside its reference, finely aligned.

    Attributes
    ----------
    fitted : ndarray of shape (3, 3)
        The map from the taught picture to the view that fits best, stretched or not.
    homography : ndarray of shape (3, 3)
        The one at which the part is compared: without the stretch, if that is past the tolerance.
    scale, taught_scale : float
        The match's scale, and that at which the part has the taught size.
    scales : (float, float)
        The least and the most that pass.
    tolerance : float
        How far an edge may stray, in pixels.
    contrast : float
        That of the part with its ground, in levels from 0 to 1.
    blur : float
        How much more blurred than the taught picture the part is compared, for focus and noise, in pixels.
    smoothing : float
        The part of that which the noise calls for.
    runs_on : bool
        Whether the part goes on beyond the taught frame, where nothing is known of it.
    valid : boolean array
        The pixels that can be judged.
    whole : boolean array
        The taught part at its pose.
    """

    contrast: float
    blur = smoothing = 0.0
    most_blur = 1.8  # in edge tolerances
    runs_on = False
    valid: Mask
    whole: Mask

    def __init__(self, view: View, criteria: Criteria) -> None:
        self.view, self.reference, self.criteria = view, view.reference, criteria
        self.fitted = self.homography = view.homography
        self.taught_scale = self.reference.scale_in(criteria.pixel_size)
        least, most = criteria.scale_range or (1, 1)
        self.scales = least * self.taught_scale, most * self.taught_scale
        self.hull = self.reference.hull - self.reference.centre
        self.length = 2 * float(np.hypot(*self.hull.T).max())
        self.scale = math.sqrt(abs(np.linalg.det(self.linear)))
        self.tolerance = TOLERANCE * max(1, self.scale) if criteria.tolerance is None else criteria.tolerance

    def covers(self) -> tuple[Levels, Levels]:
        """The part's cover as expected and as seen, both blurred alike."""
        return self.view.drawn(self.reference.cover, self.homography), self._seen_cover

    def accounted(self) -> Mask:
        """Where material is the part's own, and so not foreign."""
        return self.whole

    def material(self, differs: Mask) -> tuple[Mask, Mask]:
        """Of the pixels that differ, those where material is missing, and those where it is extra."""
        if self.reference.kind == "patch" or not differs.any():
            return np.zeros_like(differs), np.zeros_like(differs)
        there = self._seen_cover > 0.5
        return differs & self.whole & ~there, differs & ~self.whole & there

    @cached_property
    def _seen_cover(self) -> Levels:
        ground = ~grown(self.whole, 4) & self.valid & ~self.view.theirs
        return shaded_cover(blurred(self.view.picture, 0.5), self.whole, ground, self.reference.kind == "silhouette")

    @property
    def linear(self) -> Floats:
        """The linear part of the best fit; for a part that runs on, whose ends are not there to fit, the match's."""
        return jacobian(self.view.homography if self.runs_on else self.fitted, self.reference.centre)

    @property
    def size_tolerance(self) -> float:
        """By how many pixels the part's length may be off."""
        if self.runs_on:
            return max(2 * _SIZE_TOLERANCE * self.length, self.tolerance)
        return max(float(np.clip(_SIZE_TOLERANCE * self.length, self.tolerance, 2 * self.tolerance)), _SIZE_PRECISION)

    @property
    def overhang(self) -> float:
        """How many pixels of the part lie outside the picture."""
        hull = mapped(self.homography, self.reference.counted_hull) + np.array([self.view.x, self.view.y])
        return float(max(-hull.min(), (hull - self.view.size[::-1] + 1).max(), 0))

    @property
    def overhang_tolerance(self) -> float:
        """How many may. A part that runs out of the taught frame has no edge of its own there to be seen."""
        return 2 * self.tolerance if self.runs_on else 0.5

    @property
    def is_clear(self) -> bool:
        """Whether the picture is sharp and quiet enough for a flaw that is just past the tolerance to show."""
        tolerance = max(TOLERANCE * self.scale, TOLERANCE, self.criteria.tolerance or 0)
        return self.blur <= self.most_blur * tolerance and self.smoothing <= _MOST_SMOOTHING * tolerance

    def size_error(self, linear: Floats, least: float, most: float) -> float:
        """How many pixels a map makes the part longer or shorter, at worst, than at any scale in a range."""
        rotation, scale = alignment.nearest_rotation(linear, self.hull)
        linear = scale * rotation if self.criteria.perspective else linear
        return 2 * alignment.mismatch(linear, np.clip(scale, least, most) * rotation, self.hull)

    def is_stretched(self, linear: Floats) -> bool:
        """Whether a map's size is wrong, and a good share of that is a stretch."""
        is_wrong = self.size_error(linear, *self.scales) > self.size_tolerance
        return is_wrong and self.size_error(linear, 0, math.inf) > self.size_tolerance / 2

    def unstretched(self, homography: Floats) -> Floats:
        """A map itself, or if its stretch is a flaw, the similarity nearest to the taught size that fits one way."""
        linear = jacobian(homography, self.reference.centre)
        if not self.is_stretched(linear):
            return homography
        most, least = np.linalg.svd(linear, compute_uv=False)
        scale = float(np.clip(self.taught_scale, least, most))
        return self.similarity(homography, scale, scale)

    def similarity(self, homography: Floats, least: float, most: float) -> Floats:
        """The similarity nearest to a map, of those with a scale in a range."""
        centre, similarity = self.reference.centre, np.eye(3)
        rotation, scale = alignment.nearest_rotation(jacobian(homography, centre), self.hull)
        similarity[:2, :2] = np.clip(scale, least, most) * rotation
        return shift(*mapped(homography, centre)) @ similarity @ shift(*-centre)

    def _inner_frame(self, homography: Floats) -> Mask:
        """The taught frame, less the band into which something from beyond it may have strayed."""
        return shrunk_square(self.view.frame(homography), 2 * math.ceil(self.tolerance) + 1)
