"""Draw a taught shape at its pose, and compare it with the picture."""

import math
from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.pictures.foreground import Foreground
from shaperecall.results import Defect, Match, Patch, Repair
from shaperecall.rigid.examples import Example

# The default edge tolerance: this many pixels, in the picture or the taught one, whichever are larger.
TOLERANCE = 1.5
# A match's surroundings reach this share of its size beyond its box.
SURROUNDINGS = 0.25
# A defect differs by this share of the contrast somewhere, so that a faint hair on either side of the cut is none.
CLEAR = 0.4

Box = tuple[int, int, int, int]


def around(match: Match, share: float, size: tuple[int, ...]) -> Box:
    """The match's box, widened by a share of its size and a few pixels, within a picture of this height and width."""
    x0, y0, x1, y1 = match.box
    margin = share * max(x1 - x0, y1 - y0) + 8
    left, top = min(max(int(x0 - margin), 0), size[1] - 1), min(max(int(y0 - margin), 0), size[0] - 1)
    return left, top, max(min(int(x1 + margin), size[1]), left + 1), max(min(int(y1 + margin), size[0]), top + 1)


class Comparison:
    """A match beside the picture, in a window about it. The foreground's first pixel lies at ``corner``."""

    def __init__(
        self,
        examples: Sequence[Example],
        match: Match,
        foreground: Foreground,
        corner: tuple[int, int],
        size: tuple[int, int],
    ) -> None:
        self.examples, self.match, self.size, self.jitter = examples, match, size, foreground.sharp.jitter
        x0, y0, x1, y1 = around(match, SURROUNDINGS, size)
        height, width = foreground.smooth.shape
        self.x, self.y = max(x0, corner[0]), max(y0, corner[1])
        window = np.s_[
            self.y - corner[1] : min(y1 - corner[1], height), self.x - corner[0] : min(x1 - corner[0], width)
        ]
        self.window = self.x, self.y, x1, y1
        self.seen = (foreground.smooth[window].astype(np.float32) - foreground.ground) / (
            foreground.ink - foreground.ground
        )
        self.drawn = self._drawn(examples[match.example].ink, match) / 255
        self.expected = self._like_seen(foreground.blur)

    def repair(self, tolerance: float | None, neighbours: Sequence[Match] = ()) -> Repair:
        """What differs by more than the tolerance, but for the ink of neighbours and what is not cared about."""
        if tolerance is None:
            tolerance = math.hypot(TOLERANCE * max(1, self.match.pose.scale), 3 * self.jitter)

        cared = np.ones(self.seen.shape, bool)
        if (ignore := self.examples[self.match.example].ignore) is not None:
            cared = self._drawn(ignore.view(np.uint8), self.match) == 0
        theirs = np.zeros(self.seen.shape, bool)
        for other in neighbours:
            ink = self._drawn(self.examples[other.example].ink, other) > 64
            theirs |= _distance_from(ink) <= tolerance + 1 + max(other.edge_offset, 0)
        whole = self.drawn > min(0.5, self.drawn.max() / 2)
        missing, chips = self._regions("missing", self.expected, self.seen, tolerance, cared)
        extra, burrs = self._regions(
            "extra", self.seen, self.expected, tolerance, cared & ~theirs & self._attached(whole)
        )
        defects = tuple(sorted(chips + burrs, key=lambda defect: -defect.area))
        return Repair(self.match.label, self.match, defects, Patch(self.size, self.x, self.y, whole, missing, extra))

    def is_same(self, other: Match) -> bool:
        """Whether another match is this one again, or lies on the same ink under another name."""
        mine, theirs = self.drawn > 0.5, self._drawn(self.examples[other.example].ink, other) > 127
        near = np.abs(np.subtract(other.box, self.match.box)).max() < 0.1 * math.dist(other.box[:2], other.box[2:])
        return bool(near or (mine & theirs).sum() > 0.7 * max(mine.sum(), theirs.sum()))

    def _drawn(self, taught: NDArray[np.uint8], match: Match) -> NDArray[np.float32]:
        """A taught picture or mask at a match's pose, in the window."""
        x, y, width, height = cv2.boundingRect(taught)
        picture: Any = np.pad(taught[y : y + height, x : x + width], 2).astype(np.float32)
        matrix = match.pose.matrix
        matrix[:, 2] += matrix[:, :2] @ (x - 2, y - 2) - (self.x, self.y)
        if match.pose.scale < 0.7:  # average, so that no stroke falls between the pixels
            smaller = cv2.resize(
                picture,
                [math.ceil(side * match.pose.scale) for side in picture.shape[::-1]],
                interpolation=cv2.INTER_AREA,
            )
            ratios = np.divide(picture.shape, smaller.shape)[::-1]
            matrix[:, 2] += matrix[:, :2] @ (ratios - 1) / 2
            matrix[:, :2] *= ratios
            picture = smaller
        return np.asarray(cv2.warpAffine(picture, matrix, self.seen.shape[::-1]))

    def _like_seen(self, blur: float) -> NDArray[np.float32]:
        """The drawn shape, as blurred and as deep as it is in the picture."""
        expected = np.asarray(cv2.GaussianBlur(self.drawn, (0, 0), blur), np.float32)
        core = expected > 0.9 * expected.max()
        if not core.any():
            return expected
        depth = float(np.clip(np.quantile(self.seen[core], 0.7), 0.25, 1.5))
        lens = _edge_blur(self.seen / depth) ** 2 - _edge_blur(expected / expected.max()) ** 2
        if lens > 0.1:
            expected = np.asarray(cv2.GaussianBlur(expected, (0, 0), math.sqrt(lens)), np.float32)
        self.seen *= float(np.quantile(expected[core], 0.7)) / depth
        return expected

    def _attached(self, whole: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The shape with its holes, and all ink that is joined to it. Other ink is not the part's."""
        filled = (self.seen > 0.5).astype(np.uint8)
        outer = cv2.findContours(whole.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(filled, outer, -1, (1,), cv2.FILLED)
        pieces = cv2.connectedComponents(filled)[1]
        return np.isin(pieces, np.unique(pieces[whole]))

    def _regions(
        self,
        kind: Literal["missing", "extra"],
        more: NDArray[np.float32],
        less: NDArray[np.float32],
        tolerance: float,
        within: NDArray[np.bool_],
    ) -> tuple[NDArray[np.bool_], list[Defect]]:
        """Where one has ink and the other not, in regions that reach beyond the tolerance."""
        differs = (more > 0.5) & (less <= 0.5) & within
        beyond = differs & (more - less > CLEAR)
        if beyond.any():
            beyond &= (_distance_from(less > 0.5) > tolerance) | (_distance_from(more <= 0.5) > tolerance)
        if not beyond.any():
            return beyond, []
        _, regions, boxes, centres = cv2.connectedComponentsWithStats(differs.view(np.uint8))
        numbers = np.unique(regions[beyond])
        return np.isin(regions, numbers), [
            Defect(
                kind, float(self.x + centres[n, 0]), float(self.y + centres[n, 1]), float(boxes[n, cv2.CC_STAT_AREA])
            )
            for n in numbers
        ]


def likeliest(comparisons: Iterable[Comparison]) -> Comparison:
    """Of the ways to read a picture, the one that has the most ink where the shape lies."""
    return max(comparisons, key=lambda comparison: float((comparison.drawn * comparison.seen).sum()))


def _distance_from(mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5))


def _edge_blur(picture: NDArray[Any]) -> float:
    """The deviation of the Gaussian blur that gives edges this steep."""
    rim = np.abs(picture - 0.5) < 0.25
    if not rim.any():
        return 0.0
    rise = cv2.magnitude(*(cv2.Sobel(picture, -1, *order, ksize=1) for order in ((1, 0), (0, 1))))
    steep = float(np.clip(np.quantile(rise[rim], 0.75), 0.1, 0.99))
    return 1 / NormalDist().inv_cdf(0.5 + steep / 2)
