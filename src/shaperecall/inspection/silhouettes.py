"""Compare a part of two tones with its golden picture."""

import math

import cv2
import numpy as np

from shaperecall.inspection import alignment
from shaperecall.inspection.comparison import Comparison, Differences
from shaperecall.inspection.criteria import Criteria
from shaperecall.inspection.lighting import DEVIATIONS, cover_of, needed_blur, worst_noise
from shaperecall.inspection.outline import Outline
from shaperecall.inspection.reference import FAINTEST, ROUGHEST
from shaperecall.inspection.view import View
from shaperecall.pictures.ground import SAMPLES, shadowed_ground
from shaperecall.pictures.raster import (
    Floats,
    Levels,
    Mask,
    blurred,
    envelope,
    grown,
    shrunk,
    shrunk_square,
    spots,
    spread,
)

# The edge tolerance grows to this many times the reach of the picture's own edges. A wrong bore also has a long reach,
# but it is smooth, so the growth is bounded by this many times their roughness.
_REACHES, _ROUGHNESSES = 3.0, 13.0
_FURTHEST = 4.0  # pixels: an edge that is further off is a flaw, and says nothing of the camera
_CLEAR = 0.35  # of the contrast: by less, a hairline that is just too faint to count would come and go
_NOISY = 1.0  # pixels of blur: a picture that needs more cannot improve on the matcher's pose


class SilhouetteComparison(Comparison):
    """Edges are held to a tolerance, and plain ink and ground to their tone."""

    expected: Levels

    def __init__(self, view: View, criteria: Criteria) -> None:
        super().__init__(view, criteria)
        self.runs_on = self.reference.reaches_frame
        self._read()
        self.runs_on = self.runs_on and not self._ends_at_frame()
        self.smoothing, is_noisy = self.blur, self.blur > _NOISY
        self._match_blur()
        self._draw(self.fitted)
        better = None if is_noisy else alignment.refine(self.expected, self.seen.clip(0, 1), self.valid & ~view.theirs)
        if better is not None:
            self.fitted = better @ self.fitted
            self._draw(self.fitted)
        if self.runs_on and not is_noisy:
            self.expected = alignment.bent(self.expected, self.seen.clip(0, 1), self.valid & ~view.theirs, _FURTHEST)
        self.outline = Outline(self.seen)
        wander = Outline(self.expected).wander(self.outline, _FURTHEST * max(1, self.tolerance / 2))
        self.swelling = wander.swelling
        if criteria.tolerance is None:
            self.tolerance = math.hypot(self.tolerance, min(_REACHES * wander.reach, _ROUGHNESSES * wander.roughness))
        self.homography = self.unstretched(self.fitted)
        if self.homography is not self.fitted:
            self._draw(self.homography)
        self.valid = self._valid(self.homography)

    def covers(self) -> tuple[Levels, Levels]:
        """The part's cover as expected and as seen, both blurred alike."""
        return self.expected, self.seen

    def differences(self) -> Differences:
        """What differs from the golden picture."""
        expected, seen = self.expected.clip(0, 1), self.seen.clip(0, 1)
        inked, there = expected > 0.5, seen > 0.5
        low, high = envelope(expected, self.tolerance + 1)
        on_ink, on_ground = (low > 0.9) & self.valid, (high < 0.1) & self.valid & ~self.view.theirs
        allowed = max(FAINTEST, *(self._worst_grain(plain) for plain in (on_ink, on_ground)))
        heat = np.maximum(low - seen, seen - high).clip(0) / np.float32(allowed)
        if (heat[on_ground] > 1).any():
            darkest, lightest = envelope(seen, 3)
            shadow = grown(shadowed_ground(seen, lightest - darkest, on_ground) & (heat > 1), 3)
            heat[shadow & ~inked] = 0

        # Across an edge, the two signed distances differ by as much as the edge has moved. In a break or a bridge,
        # however narrow, they differ by half its length and width together.
        judged = self.valid & ~(self.view.theirs & (seen > expected))
        rows, columns = np.nonzero((inked != there) & judged)
        points, limit = np.column_stack([columns, rows]).astype(np.float64), 8 * max(self.tolerance, 1)
        moved = Outline(expected).distances(points, limit) + self.outline.distances(points, limit)
        if abs(self.swelling) <= self.tolerance:
            moved -= np.maximum(np.where(there[rows, columns], self.swelling, -self.swelling), 0)
        faintness = np.abs(seen - expected)[rows, columns] / max(allowed, _CLEAR)
        by_edge = np.minimum(moved / max(self.tolerance, 0.01), faintness)
        heat[rows, columns] = np.maximum(heat[rows, columns], by_edge)

        heat *= judged
        fringe = grown((inked != there) & (heat > 1), 2) & (inked == there)  # would swell a flaw's area
        heat[fringe] = np.minimum(heat[fringe], 1)
        flawed = (inked != there) | (heat > 1)
        return Differences(heat, flawed & (seen < expected), flawed & (seen > expected) & ~self.view.theirs)

    def _worst_grain(self, plain: Mask) -> float:
        """How far noise, or a texture, may move the cover where it should be plain."""
        texture = DEVIATIONS * spread(self.seen[spots(plain, SAMPLES)]) if plain.sum() > SAMPLES else 0.0
        return max(worst_noise(self.seen, plain), min(texture, ROUGHEST))

    def _ends_at_frame(self) -> bool:
        """Whether ground lies beyond most places where the part touches its frame: it was only cropped tightly."""
        frame, part = self.view.frame(self.fitted), self._drawn(self.fitted) > 0.5
        beyond = grown(frame, 5) & ~grown(frame, 3) & part & self.view.visible
        within = frame & ~shrunk_square(frame, 5) & part
        return bool(2 * (self.seen[beyond] < 0.5).sum() > within.sum())

    def _drawn(self, homography: Floats) -> Levels:
        return self.view.drawn(self.reference.cover, homography, repeat=self.runs_on)

    def _valid(self, homography: Floats) -> Mask:
        trusted = self.view.trusted(homography)
        return trusted & self._inner_frame(homography) if self.runs_on else trusted

    def _read(self) -> None:
        """Find the part's cover in the picture, with as little blur as its noise allows."""
        view, drawn, valid = self.view, self._drawn(self.fitted), self._valid(self.fitted)
        part = drawn > drawn.max() / 2
        ground = ~grown(drawn > 0.05, 2) & valid & ~view.theirs
        if not ground.any():
            ground = ~part & view.visible
        beside = ground & np.asarray(cv2.dilate(part.view(np.uint8), np.ones((21, 21), np.uint8))).view(bool)
        inside = shrunk(part, 3) & valid
        ink = _core(blurred(drawn, 1.5)) & valid
        self.blur, self.contrast, self.seen = 0.5, 0.0, np.zeros(view.shape, np.float32)
        if ink.any() and beside.any():
            rough = np.linalg.norm(view.picture[ink].mean(0) - view.picture[beside].mean(0))
            self.blur = needed_blur(view.picture, (ground, inside), FAINTEST * max(float(rough), 1e-3))
            self.seen, self.contrast = cover_of(blurred(view.picture, self.blur), ink, ground, beside)
        self._ink = ink

    def _match_blur(self) -> None:
        """Blur the sharper of the drawn part and the seen one, until their edges are alike."""
        expected = self._like_seen(self._drawn(self.fitted))
        lens = _edge_blur(self.seen) ** 2 - _edge_blur(expected) ** 2 if self.contrast else 0.0
        if lens > 0:
            self.blur = math.sqrt(self.blur**2 + lens)
        elif lens < -0.25:
            self.seen = self._like_seen(self.seen, math.sqrt(-lens))

    def _like_seen(self, cover: Levels, blur: float | None = None) -> Levels:
        """A cover, blurred, and scaled as the seen one is: thin strokes reach 1 although blur has paled them."""
        cover = blurred(cover, self.blur if blur is None else blur)
        level = float(np.quantile(cover[self._ink], 0.6)) if self._ink.any() else 1.0
        return cover / np.float32(max(level, 0.05))

    def _draw(self, homography: Floats) -> None:
        drawn = self._drawn(homography)
        self.valid, self.expected = self._valid(homography), self._like_seen(drawn)
        self.whole = drawn > min(0.5, drawn.max() / 2)
        if self.runs_on:
            self.whole &= self.view.frame(homography)


def _core(cover: Levels) -> Mask:
    """Where a blurred shape is at its fullest."""
    return cover > 0.9 * float(np.quantile(cover[cover >= cover.max() / 2], 0.8))


def _edge_blur(cover: Levels) -> float:
    """The deviation of the Gaussian blur that gives edges this steep, with that of taking differences."""
    slopes = Outline(cover).slopes
    return 1 / math.sqrt(2 * math.pi) / max(float(np.quantile(slopes, 0.6)), 0.05) if slopes.size else 0.0
