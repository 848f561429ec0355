"""What good parts show may vary, and where.

Two tests share the good parts. One holds each pixel to the range of tones seen there, and so finds small chips and
edges that have moved. The other holds each small area to the nearest stored area close by, and so finds flaws on
surfaces that never look the same twice. The limits of both come from leaving each good part out in turn.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.errors import ShapeRecallError
from shaperecall.inspection import areas
from shaperecall.inspection.lighting import magnitude
from shaperecall.inspection.raster import Floats, Levels, blurred, envelope, levels, shift, spread, warped
from shaperecall.inspection.reference import FAINTEST
from shaperecall.inspection.stencil import Stencil, stored

MOST_PARTS = 500
_PASSING = 0.985  # the share of good parts that each test is set to pass
_FEWEST = 3  # parts, below which leaving one out says nothing
_FEWEST_FOR_OUTLIERS = 5
_OUTLYING = 4.0  # deviations of the good parts' logarithmic scores
_WINSORISED = 2.5  # of those, at which they are clipped
_LEAST_SPREAD = 0.1  # of those, as a few parts may agree by chance
_FAINTEST_AREA = 0.25  # a distance between areas: that of a stain of a tenth of the contrast
# Among parts that agree closely, one that only falls in a gap between them, as a rolled thread may, is no outlier.
_OUTLYING_AREA = 2 * _FAINTEST_AREA
_SMOOTHING = 3.0  # cells over which the allowance is shared
_SHARED = 0.6  # how much of the whole part's mean allowance is added to each place's own


class GoodPart(NamedTuple):
    """A good part: its picture's name, its tones in the stencil, and by how many taught pixels its length is off."""

    name: str
    tones: NDArray[np.uint8]
    size_error: float


@dataclass(frozen=True, eq=False)
class Variation:
    """The good parts of one taught example, and the limits that they set.

    Attributes
    ----------
    names : tuple of str
        The picture that each good part came from.
    parts : uint8 array of shape (n, height, width, channels)
        The parts in the stencil's frame.
    size_errors : ndarray of shape (n,)
        By how many taught pixels each was longer or shorter than the taught part.
    kept : boolean array of shape (n,)
        False for a part that is unlike the rest, and is not used.
    area_allowance : ndarray of shape (rows, columns)
        The largest distance that passes for the area about each cell.
    tone_factor : float
        How much the allowance on single pixels is widened.
    """

    stencil: Stencil = field(repr=False)
    names: tuple[str, ...] = field(repr=False)
    parts: NDArray[np.uint8] = field(repr=False)
    size_errors: Floats = field(repr=False)
    kept: NDArray[np.bool_] = field(repr=False)
    area_allowance: Levels = field(repr=False)
    tone_factor: float = field(repr=False)

    @property
    def count(self) -> int:
        """How many good parts are in use."""
        return int(self.kept.sum())

    @property
    def goods(self) -> list[GoodPart]:
        """All the good parts, used or not."""
        return [GoodPart(*fields) for fields in zip(self.names, self.parts, self.size_errors.tolist(), strict=True)]

    @property
    def outliers(self) -> list[str]:
        """The names of the pictures whose part is unlike the rest."""
        return [name for name, kept in zip(self.names, self.kept, strict=True) if not kept]

    @property
    def size_allowance(self) -> float:
        """By how many taught pixels a good part's length may be off."""
        return 1.5 * float(self.size_errors[self.kept].max(initial=0))

    def heat(self, part: NDArray[np.uint8], tolerance: float) -> tuple[Levels, Levels]:
        """A part's deviation at each pixel of the stencil, by single pixels and by areas."""
        stencil, tones = self.stencil, _tones(self.stencil, part)
        by_pixel = _pixel_heat(tones, *self._range, max(tolerance - 0.5, 0)) / np.float32(self.tone_factor)
        by_area = np.zeros_like(self.area_allowance)
        if len(self._features) >= _FEWEST:
            everyone = np.ones(len(self._features), bool)
            by_area = areas.nearest_areas(areas.features(tones), self._features, everyone) / self.area_allowance
        enlarging = shift(areas.CELL // 2, areas.CELL // 2) @ np.diag([areas.CELL, areas.CELL, 1.0])
        return by_pixel * stencil.judged, warped(by_area, enlarging, stencil.shape, repeat=True) * stencil.judged

    @cached_property
    def _members(self) -> NDArray[np.uint8]:
        return _with_taught(self.stencil, self.parts[self.kept])

    @cached_property
    def _features(self) -> Levels:
        return areas.padded(np.array([areas.features(_tones(self.stencil, part)) for part in self._members]))

    @cached_property
    def _range(self) -> tuple[Levels, Levels]:
        members = (_tones(self.stencil, part) for part in self._members)
        low = high = next(members)
        for tones in members:
            low, high = np.minimum(low, tones), np.maximum(high, tones)
        return low, high


def learn(stencil: Stencil, goods: Sequence[GoodPart]) -> Variation:
    """Set the limits from good parts, without those that are unlike the rest. Order and repeats do not matter."""
    goods = list({good.tones.tobytes(): good for good in goods}.values())
    if len(goods) > MOST_PARTS:
        raise ShapeRecallError(f"{len(goods)} good parts of one shape are past the limit of {MOST_PARTS}")
    names, parts = [good.name for good in goods], np.array([good.tones for good in goods])
    size_errors = np.array([good.size_error for good in goods])
    members = _with_taught(stencil, parts)
    features = np.array([areas.features(_tones(stencil, part)) for part in members])
    used = np.ones(len(members), bool)
    allowance, factor = np.full(features.shape[2:], _FAINTEST_AREA, np.float32), 1.0
    while used.sum() >= _FEWEST:
        usual, area_scores, area_peaks = _area_scores(stencil, features, used)
        pixel_scores = _pixel_scores(stencil, members[used])
        unlike = _outlying(area_scores) & (area_peaks > _OUTLYING_AREA)
        unlike |= _outlying(pixel_scores) & (pixel_scores > 1)
        unlike &= np.flatnonzero(used) < len(parts)  # the taught picture always passes
        # A second round leaves out nothing more, or each would lower the limits for the next.
        if not unlike.any() or not used.all():
            allowance = np.maximum(allowance, usual * np.float32(_limit(area_scores)))
            factor = max(factor, _limit(pixel_scores))
            break
        used[unlike] = False
    return Variation(stencil, tuple(names), parts, size_errors, used[: len(parts)], allowance, factor)


def _with_taught(stencil: Stencil, parts: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The parts, then the taught picture, unless it is among them, or is a drawing and so unlike any part."""
    golden = stored(stencil.golden)
    is_among = any(np.array_equal(part, golden) for part in parts)
    return parts if is_among or (stencil.reference.is_drawing and len(parts)) else np.concatenate([parts, golden[None]])


def _tones(stencil: Stencil, part: NDArray[np.uint8]) -> Levels:
    return blurred(levels(part), 0.5) / np.float32(stencil.contrast)


def _pixel_heat(tones: Levels, low: Levels, high: Levels, radius: float) -> Levels:
    """How far tones lie outside a range, or the range outside them, when either may move by a radius."""
    darkest, lightest = envelope(tones, radius)
    lowest, highest = envelope(low, radius)[0], envelope(high, radius)[1]
    excess = np.maximum(np.maximum(lowest - tones, tones - highest), np.maximum(low - lightest, darkest - high))
    return np.asarray(magnitude(excess.clip(0)) / (FAINTEST + blurred(magnitude(high - low), 2) / 2), np.float32)


def _pixel_scores(stencil: Stencil, members: NDArray[np.uint8]) -> Floats:
    """Each part's worst pixel against all the others."""
    shape = (2, *members.shape[1:])
    lows, highs = np.full(shape, np.inf, np.float32), np.full(shape, -np.inf, np.float32)  # the extreme, and the next
    for tones in (_tones(stencil, part) for part in members):
        lows = np.array([np.minimum(lows[0], tones), tones.clip(lows[0], lows[1])])
        highs = np.array([np.maximum(highs[0], tones), tones.clip(highs[1], highs[0])])
    scores = []
    for tones in (_tones(stencil, part) for part in members):
        low, high = (np.where(tones == extremes[0], extremes[1], extremes[0]) for extremes in (lows, highs))
        scores.append(_pixel_heat(tones, low, high, 1)[stencil.judged].max(initial=0))
    return np.array(scores, np.float64)


def _area_scores(stencil: Stencil, features: Levels, used: NDArray[np.bool_]) -> tuple[Levels, Floats, Floats]:
    """The distance that is usual at each cell; and each used part's worst area, over what is usual and outright."""
    judged = stencil.judged[areas.CELL // 2 :: areas.CELL, areas.CELL // 2 :: areas.CELL]
    everyone, others = areas.padded(features), used & ~np.eye(len(used), dtype=bool)
    distances = np.array([areas.nearest_areas(features[n], everyone, others[n]) for n in np.flatnonzero(used)])
    total, squares, count = distances.sum(0), (distances**2).sum(0), len(distances)

    def usual(mean: Levels, mean_square: Levels) -> Levels:
        mean = blurred(mean, _SMOOTHING)
        upper = mean + 2 * np.sqrt((blurred(mean_square, _SMOOTHING) - mean**2).clip(0))
        return np.asarray(upper + _SHARED * upper[judged].mean() + 1e-6, np.float32)

    ratios = (own / usual((total - own) / (count - 1), (squares - own**2) / (count - 1)) for own in distances)
    scores = np.array([ratio[judged].max() for ratio in ratios], np.float64)
    return usual(total / count, squares / count), scores, distances[:, judged].max(1)


def _outlying(scores: Floats) -> NDArray[np.bool_]:
    logs = np.log(scores + 1e-3)
    apart = logs - np.median(logs) > _OUTLYING * max(spread(logs), _LEAST_SPREAD)
    return np.asarray(apart & (len(scores) >= _FEWEST_FOR_OUTLIERS))


def _limit(scores: Floats) -> float:
    """The score that a new good part is likely to stay under: a prediction bound, taking scores as log-normal."""
    from scipy.special import stdtrit  # slow to import, and not needed to find shapes

    logs, count = np.log(scores + 1e-3), len(scores)
    # Neither a near outlier, nor two pictures of one part that vouch for each other, is a sign of a wide spread.
    reach = _WINSORISED * max(spread(logs), _LEAST_SPREAD)
    logs = logs.clip(np.median(logs) - reach, np.median(logs) + reach)
    deviation = max(float(logs.std(ddof=1)), _LEAST_SPREAD) * math.sqrt(1 + 1 / count)
    return math.exp(float(logs.mean()) + float(stdtrit(count - 1, _PASSING)) * deviation)
