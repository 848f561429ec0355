"""Compare a shaded part, or a piece of a photograph, with its golden picture."""

import math

import numpy as np

from shaperecall.inspection import alignment
from shaperecall.inspection.comparison import Comparison, Differences
from shaperecall.inspection.criteria import Criteria
from shaperecall.inspection.lighting import DEVIATIONS, needed_blur, robust_fit
from shaperecall.inspection.reference import FAINTEST, ROUGHEST
from shaperecall.inspection.view import View
from shaperecall.pictures.ground import NO_CONTRAST, SAMPLES, magnitude, smooth_terms, surface
from shaperecall.pictures.raster import Floats, Levels, blurred, envelope, grey_of, grown, shrunk, spots, spread

_HALO = 4.0  # pixels outside a part's region that its edge still shades
_LEAST_BLUR = 0.7  # pixels: hides the steps that resampling leaves
_SOFTENING = 1.5  # pixels: some share of this blur is added to the golden picture, to match the focus
_STRAY_PER_BLUR = 1.0  # pixels for each pixel of blur beyond a sharp camera's


class ShadingComparison(Comparison):
    """Each pixel is held to the tones that the golden picture has within the edge tolerance of it, and the reverse."""

    most_blur = 1.25  # tones fade under a blur that an outline still bears
    expected: Levels
    _gain: float
    _defocus: float

    def __init__(self, view: View, criteria: Criteria) -> None:
        super().__init__(view, criteria)
        self.runs_on = self.reference.kind == "patch" or self.reference.reaches_frame
        self._taught, taught_range = self.reference.tones(view.picture.shape[2])
        picture = view.picture if view.picture.shape[2] == self._taught.shape[2] else grey_of(view.picture)[..., None]
        self.seen = blurred(picture, _LEAST_BLUR)
        self._draw(self.fitted)
        self.contrast = max(self._gain * taught_range, NO_CONTRAST)
        grey = (grey_of(tones) / np.float32(self.contrast) for tones in (self.expected, self.seen))
        if (better := alignment.refine(next(grey), next(grey), self._near & ~view.theirs)) is not None:
            self.fitted = better @ self.fitted
        self.homography = self.unstretched(self.fitted)
        if self.homography is not view.homography:
            self._draw(self.homography)
        blur = needed_blur(self.seen - self.expected, (self.valid & ~view.theirs,), FAINTEST * self.contrast)
        if blur > _LEAST_BLUR:
            self.seen, self.expected = blurred(self.seen, blur), blurred(self.expected, blur)
        self.smoothing, self.blur = blur, math.hypot(blur, self._defocus)
        self.contrast = max(self._gain * taught_range, NO_CONTRAST)

    def differences(self) -> Differences:
        """What differs from the golden picture."""
        excess = np.zeros(self.view.shape, np.float32)
        # A blurred edge strays some way before its tones differ by enough, and that way is part of the tolerance.
        reach = max(math.ceil(self.tolerance) - _STRAY_PER_BLUR * max(self.blur - 1, 0), min(self.tolerance, 1))
        for tones, other in ((self.seen, self.expected), (self.expected, self.seen)):
            low, high = envelope(other, reach)
            excess = np.maximum(excess, magnitude(np.maximum(low - tones, tones - high).clip(0)))
        judged = self.valid & ~(self.view.theirs & ~shrunk(self.whole, _HALO))
        if self.reference.kind == "part":  # shadows and dust do not turn with a part: off it, only material counts
            judged &= self.whole | (self._seen_cover > 0.5)
        at = spots(self.whole & judged, SAMPLES)
        grain = DEVIATIONS * spread((self.seen - self.expected)[at]) / self.contrast
        allowed = self.contrast * min(max(FAINTEST, grain), ROUGHEST)
        heat = excess * judged / np.float32(allowed)
        differs = (magnitude(self.seen - self.expected) > allowed) & judged & bool((heat > 1).any())
        return Differences(heat, *self.material(differs))

    def _draw(self, homography: Floats) -> None:
        """Draw the golden picture, in the light that the seen one has."""
        view = self.view
        self.whole, self.valid = view.drawn(self.reference.cover, homography) > 0.5, view.trusted(homography)
        if self.runs_on:
            self.valid = self.valid & self._inner_frame(homography)
        self._near = grown(self.whole, _HALO) & self.valid
        taught = blurred(view.drawn(self._taught, homography, repeat=True), _LEAST_BLUR)
        softening = blurred(taught, _SOFTENING) - taught  # adding some of it matches the focus
        usable, channels = self.valid & ~view.theirs, taught.shape[2]
        rows, columns = np.hstack([spots(area, SAMPLES // channels) for area in (usable, usable & self._near)])
        at = rows, columns
        if not len(rows):
            self.expected, self._gain, self._defocus = taught, 1.0, 0.0
            return
        # All channels share one gain, and the ground shares it too: a freer fit would explain away a wrong colour,
        # or print that is missing.
        smooth, mean = smooth_terms(*at, view.shape), taught[at].mean(0)
        gains = np.repeat(smooth[:, :3], channels, axis=0) * (taught[at] - mean).reshape(-1, 1)
        terms = np.column_stack([gains, softening[at].ravel(), np.kron(smooth, np.eye(channels))])
        weights = robust_fit(terms, self.seen[at].ravel())
        gain_weights = np.outer([*weights[:3], 0, 0, 0], np.ones(channels))
        gain = surface(gain_weights, view.shape)
        self.expected = surface(weights[4:].reshape(6, channels) - gain_weights * mean, view.shape)
        self.expected += gain * taught
        self.expected += np.float32(weights[3]) * softening
        typical = float(np.median(gain[at]))
        self._gain, self._defocus = abs(typical), _SOFTENING * math.sqrt(max(weights[3] / (typical or 1), 0))
