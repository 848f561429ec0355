"""Compare a part with the good parts that were learned."""

import math

import numpy as np

from shaperecall.geometry.homography import warped
from shaperecall.inspection.comparison import Comparison, Differences
from shaperecall.inspection.criteria import Criteria
from shaperecall.inspection.lighting import tone_range
from shaperecall.inspection.stencil import Stencil
from shaperecall.inspection.variation import Departure, Variation
from shaperecall.inspection.view import View
from shaperecall.pictures.ground import SAMPLES
from shaperecall.pictures.raster import Floats, Mask, components, grown, spots, touching

_AREA_REACH = 24  # pixels: how far from a flaw the areas that hold it raise their alarm
_BOLD = 1.5  # a mark that is this far past the limit for single pixels is past it all over
_SUSPECT = 0.8  # a flaw that is only just past the limit is as large as what comes this near to it


class Alignment(Comparison):
    """A part laid in a stencil: at the nearest size that passes, unless it is further off than the leeway allows."""

    def __init__(self, view: View, criteria: Criteria, stencil: Stencil, leeway: Departure) -> None:
        super().__init__(view, criteria)
        self.stencil, self._leeway = stencil, leeway
        self.runs_on = self.reference.reaches_frame
        self.misfit = self.size_error(self.linear, *self.scales)
        if not (self.runs_on or criteria.perspective):
            self.homography = self._at_passing_size()
        self.whole = view.drawn(self.reference.cover, self.homography) > 0.5
        self.valid = view.visible & self._inner_frame(self.homography) if self.runs_on else view.visible
        self.part = stencil.laid(view, self.homography)
        tones = view.picture[spots(grown(self.whole, 9), SAMPLES)]
        self.contrast = tone_range(tones) if len(tones) else 0.0

    @property
    def size_tolerance(self) -> float:
        """By how many pixels the part's length may be off."""
        return max(super().size_tolerance, self._leeway.size * self.taught_scale)

    @property
    def overhang_tolerance(self) -> float:
        """How many pixels of the part may lie outside the picture."""
        return max(super().overhang_tolerance, self._leeway.overhang * self.taught_scale * self.runs_on)

    @property
    def departure(self) -> Departure:
        """How far the part is from the taught size, and from lying wholly in the picture."""
        return Departure(self.misfit / self.taught_scale, self.overhang / self.taught_scale)

    def _at_passing_size(self) -> Floats:
        """The similarity that fits the part as a whole, brought to the nearest size that passes if it is near one.

        A detail that varies, such as a thread, may have misled the match about the part's place and its size.
        """
        whole = self.stencil.aligned(self.view, self.similarity(self.fitted, 0, math.inf))
        if self.reference.kind == "part":
            scale = self._scale_by_length(whole)
            misfit = self.size_error(scale * np.eye(2), *self.scales)
            if misfit < min(self.misfit, self.size_tolerance):
                whole = self.similarity(whole, scale, scale)
                self.fitted, self.misfit = whole, misfit
        return self.similarity(whole, *self.scales) if self.misfit <= self.size_tolerance else whole

    def _scale_by_length(self, homography: Floats) -> float:
        """The scale that a caliper gives across the ends of a part, which lies about where a similarity puts it."""
        self.whole, self.valid = self.view.drawn(self.reference.cover, homography) > 0.5, self.view.visible
        body = touching(components((self._seen_cover > 0.5) & ~self.view.theirs), self.whole)
        along = self.stencil.to_taught[:2, 0]
        seen = homography[:2, :2] @ along
        reach = np.argwhere(body if body.any() else [[True]])[:, ::-1] @ seen / np.hypot(*seen)
        return float(np.ptp(reach) / np.ptp(self.hull @ along))


class VariationComparison(Alignment):
    """Anything unlike all of the good parts is a flaw."""

    def __init__(self, view: View, criteria: Criteria, variation: Variation) -> None:
        super().__init__(view, criteria, variation.stencil, variation.leeway)
        self._variation = variation

    def accounted(self) -> Mask:
        """Where material is the part's own, and so not foreign."""
        return (
            self.view.drawn(self._variation.judged.astype(np.float32), self.homography @ self.stencil.to_taught) > 0.5
        )

    def differences(self) -> Differences:
        """What differs from every good part."""
        to_view = self.homography @ self.stencil.to_taught
        maps = self._variation.heat(self.part, self.tolerance / self.scale)
        judged = self.valid & ~self.view.theirs
        by_pixel, by_area = (warped(heat, to_view, self.view.shape) * judged for heat in maps)
        heat = np.maximum(by_pixel, by_area)
        missing, extra = self.material((heat > 1) & judged)
        # A chip, a burr or a bold mark has a sharp outline, which the blur of the areas about it would hide.
        sharp = touching(components(by_pixel > 1), missing | extra | (by_pixel > _BOLD))
        blurry = grown(sharp, _AREA_REACH * self.scale * self.stencil.pitch) & (by_pixel <= 1) if sharp.any() else sharp
        heat = np.where(blurry, np.minimum(heat, 1), heat)
        return Differences(heat, missing, extra, np.where(blurry, by_pixel, by_area) > _SUSPECT)
