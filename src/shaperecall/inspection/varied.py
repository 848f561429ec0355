"""Compare a part with the good parts that were learned."""

import numpy as np

from shaperecall.inspection.comparison import Comparison, Differences
from shaperecall.inspection.criteria import Criteria
from shaperecall.inspection.lighting import SAMPLES, tone_range
from shaperecall.inspection.raster import Mask, components, grown, spots, touching, warped
from shaperecall.inspection.stencil import Stencil
from shaperecall.inspection.variation import Variation
from shaperecall.inspection.view import View

_AREA_REACH = 20  # pixels: how far from a flaw the areas that hold it raise their alarm
_SUSPECT = 0.8  # a flaw that is only just past the limit is as large as what comes this near to it

# Pixels: a match that gives the taught size this closely was misled by no detail, and is more precise than a refit.
_EXACT = 0.02


class Alignment(Comparison):
    """A part laid in a stencil: at the nearest size that passes, unless it is further off than a slack in pixels."""

    def __init__(self, view: View, criteria: Criteria, stencil: Stencil, slack: float) -> None:
        super().__init__(view, criteria)
        self.stencil, self._slack = stencil, slack * self.taught_scale
        self.runs_on = self.reference.reaches_frame
        is_exact = self.size_error(self.linear, *self.scales) < _EXACT
        if self.reference.kind == "part" and not (is_exact or self.runs_on or criteria.perspective):
            self.fitted = stencil.refitted(view)
        self.misfit = self.size_error(self.linear, *self.scales)
        if self.runs_on or criteria.perspective:
            self.fitted = self.homography = stencil.aligned(view, self.fitted, rigid=False)
        elif self.misfit > self.size_tolerance:
            self.homography = stencil.aligned(view, self.unstretched(self.fitted), rigid=True)
        else:
            self.homography = stencil.aligned(view, self.similarity(self.fitted, *self.scales), rigid=True)
        self.whole = view.drawn(self.reference.cover, self.homography) > 0.5
        self.valid = view.visible & self._inner_frame(self.homography) if self.runs_on else view.visible
        self.part = stencil.laid(view, self.homography)
        tones = view.picture[spots(grown(self.whole, 9), SAMPLES)]
        self.contrast = tone_range(tones) if len(tones) else 0.0

    @property
    def size_tolerance(self) -> float:
        """By how many pixels the part's length may be off."""
        return max(super().size_tolerance, self._slack)


class VariationComparison(Alignment):
    """Anything unlike all of the good parts is a flaw."""

    def __init__(self, view: View, criteria: Criteria, variation: Variation) -> None:
        super().__init__(view, criteria, variation.stencil, variation.size_allowance)
        self._variation = variation

    def accounted(self) -> Mask:
        """Where material is the part's own, and so not foreign."""
        return self.view.drawn(self.stencil.judged.astype(np.float32), self.homography @ self.stencil.to_taught) > 0.5

    def differences(self) -> Differences:
        """What differs from every good part."""
        to_view = self.homography @ self.stencil.to_taught
        maps = self._variation.heat(self.part, self.tolerance / self.scale)
        judged = self.valid & ~self.view.theirs
        by_pixel, by_area = (warped(heat, to_view, self.view.shape) * judged for heat in maps)
        heat = np.maximum(by_pixel, by_area)
        missing, extra = self.material((heat > 1) & judged)
        # A chip or a burr has a sharp outline, which the blur of the areas about it would hide.
        sharp = touching(components(by_pixel > 1), missing | extra)
        blurry = grown(sharp, _AREA_REACH * self.scale) & (by_pixel <= 1) if sharp.any() else sharp
        heat = np.where(blurry, np.minimum(heat, 1), heat)
        return Differences(heat, missing, extra, (by_area > _SUSPECT) & ~blurry)
