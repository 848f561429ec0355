"""What good parts show may vary, and where.

Two tests share the good parts. One holds each pixel to the range of tones seen there, and so finds small chips and
edges that have moved. The other holds each small area to the nearest stored area close by, and so finds flaws on
surfaces that never look the same twice. The limits of both come from leaving each good part out in turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.errors import ShapeRecallError
from shaperecall.geometry.homography import scaling, shift, warped
from shaperecall.inspection import areas
from shaperecall.inspection.bounds import outlying, upper_bound
from shaperecall.inspection.ranges import ToneRange
from shaperecall.inspection.stencil import Stencil, stored
from shaperecall.pictures.raster import Floats, Levels, Mask, blurred, levels
from shaperecall.threads import serial_blas

MOST_PARTS = 500
_FEWEST = 3  # parts, below which leaving one out says nothing
_FAINTEST_AREA = 0.35  # a distance between areas: that of a stain of a tenth of the contrast
# Among parts that agree closely, one that only falls in a gap between them, as a rolled thread may, is no outlier.
_OUTLYING_AREA = 2 * _FAINTEST_AREA
_LEEWAY = 2.0  # times the most that any good part is off in size, or out of its picture
MOST_PLAY = 3  # pixels
_SMOOTHING = 1.5  # cells over which the allowance is shared
_SHARED = 0.4  # how much of the whole part's mean allowance is added to each place's own


class Departure(NamedTuple):
    """By how many taught pixels a part is longer or shorter than the taught one, and lies outside its picture."""

    size: float
    overhang: float


class GoodPart(NamedTuple):
    """A good part: its picture's name, its tones in the stencil, and how far it departs from the taught one."""

    name: str
    tones: NDArray[np.uint8]
    departure: Departure


@dataclass(frozen=True, eq=False)
class Variation:
    """The good parts of one taught example, and the limits that they set.

    Attributes
    ----------
    names : tuple of str
        The picture that each good part came from.
    parts : uint8 array of shape (n, height, width, channels)
        The parts in the stencil's frame.
    departures : ndarray of shape (n, 2)
        The `Departure` of each.
    kept : boolean array of shape (n,)
        False for a part that is unlike the rest, and is not used.
    judged : boolean array of shape (height, width)
        Where they lie, and the ground beside them.
    area_allowance : ndarray of shape (rows, columns)
        The largest distance that passes for the area about each cell.
    tone_factor : float
        How much the allowance on single pixels is widened.
    play : int
        How many pixels more than the tolerance an edge may stray.
    """

    stencil: Stencil = field(repr=False)
    names: tuple[str, ...] = field(repr=False)
    parts: NDArray[np.uint8] = field(repr=False)
    departures: Floats = field(repr=False)
    kept: NDArray[np.bool_] = field(repr=False)
    judged: Mask = field(repr=False)
    area_allowance: Levels = field(repr=False)
    tone_factor: float = field(repr=False)
    play: int = field(repr=False)

    @property
    def count(self) -> int:
        """How many good parts are in use."""
        return int(self.kept.sum())

    @property
    def goods(self) -> list[GoodPart]:
        """All the good parts, used or not."""
        return list(map(GoodPart, self.names, self.parts, map(Departure._make, self.departures.tolist())))

    @property
    def outliers(self) -> list[str]:
        """The names of the pictures whose part is unlike the rest."""
        return [name for name, kept in zip(self.names, self.kept, strict=True) if not kept]

    @property
    def leeway(self) -> Departure:
        """How far a good part may depart from the taught one."""
        return Departure(*(_LEEWAY * self.departures[self.kept].max(0, initial=0)).tolist())

    def heat(self, part: NDArray[np.uint8], tolerance: float) -> tuple[Levels, Levels]:
        """A part's deviation at each pixel of the stencil. Above 1 it is unlike all the good parts.

        Parameters
        ----------
        part : uint8 array of shape (height, width, channels)
            As `Stencil.laid` gives it.
        tolerance : float
            How far an edge may stray, in the stencil's pixels.

        Returns
        -------
        by_pixel, by_area : ndarray of shape (height, width)
        """
        stencil, tones = self.stencil, _tones(self.stencil, part)
        by_pixel = self._range.heat(tones, max(tolerance - 0.5, 0) + self.play) / np.float32(self.tone_factor)
        by_area = np.zeros_like(self.area_allowance)
        if len(self._features) >= _FEWEST:
            everyone = np.ones(len(self._features), bool)
            by_area = (
                areas.nearest_areas(areas.features(stencil.reduced(tones)), self._features, everyone)
                / self.area_allowance
            )
        enlarging = (
            scaling(stencil.pitch) @ shift(areas.CELL // 2, areas.CELL // 2) @ np.diag([areas.CELL, areas.CELL, 1.0])
        )
        return by_pixel * self.judged, warped(by_area, enlarging, stencil.shape, repeat=True) * self.judged

    @cached_property
    def _members(self) -> NDArray[np.uint8]:
        return _with_taught(self.stencil, self.parts[self.kept])

    @cached_property
    def _features(self) -> Levels:
        return areas.padded(_features(self.stencil, self._members))

    @cached_property
    def _range(self) -> ToneRange:
        return ToneRange(_tones(self.stencil, part) for part in self._members)


@serial_blas()
def learn(stencil: Stencil, goods: Sequence[GoodPart]) -> Variation:
    """Set the limits from good parts, without those that are unlike the rest. Order and repeats do not matter."""
    goods = list({good.tones.tobytes(): good for good in goods}.values())
    if len(goods) > MOST_PARTS:
        raise ShapeRecallError(f"{len(goods)} good parts of one shape are past the limit of {MOST_PARTS}")
    names, parts = [good.name for good in goods], np.array([good.tones for good in goods])
    departures = np.array([good.departure for good in goods])
    members, judged = _with_taught(stencil, parts), stencil.judged_among(parts)
    features = _features(stencil, members)
    used = np.ones(len(members), bool)
    allowance, factor, play = np.full(features.shape[2:], _FAINTEST_AREA, np.float32), 1.0, 0
    while used.sum() >= _FEWEST:
        usual, area_scores, area_peaks = _area_scores(features, used, stencil.cells(judged))
        play, pixel_scores = _pixel_scores(stencil, members[used], judged)
        unlike = outlying(area_scores) & (area_peaks > _OUTLYING_AREA)
        unlike |= outlying(pixel_scores) & (pixel_scores > 1)
        unlike &= np.flatnonzero(used) < len(parts)  # the taught picture always passes
        # A second round leaves out nothing more, or each would lower the limits for the next.
        if not unlike.any() or not used.all():
            allowance = np.maximum(allowance, usual * np.float32(upper_bound(area_scores)))
            factor = max(factor, upper_bound(pixel_scores))
            break
        used[unlike] = False
    return Variation(stencil, tuple(names), parts, departures, used[: len(parts)], judged, allowance, factor, play)


def _with_taught(stencil: Stencil, parts: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The parts, then the taught picture, unless it is among them, or is a drawing and so unlike any part."""
    golden = stored(stencil.golden)
    is_among = any(np.array_equal(part, golden) for part in parts)
    return parts if is_among or (stencil.reference.is_drawing and len(parts)) else np.concatenate([parts, golden[None]])


def _tones(stencil: Stencil, part: NDArray[np.uint8]) -> Levels:
    return blurred(levels(part), 0.5) / np.float32(stencil.contrast)


def _features(stencil: Stencil, parts: NDArray[np.uint8]) -> Levels:
    return np.array([areas.features(stencil.reduced(_tones(stencil, part))) for part in parts])


def _pixel_scores(stencil: Stencil, members: NDArray[np.uint8], judged: Mask) -> tuple[int, Floats]:
    """The least play that wandering edges need, as a lead's do; and with it, each part's worst pixel."""
    tried, tone_range = [], ToneRange(_tones(stencil, part) for part in members)
    for play in range(MOST_PLAY + 1):
        heats = (tone_range.heat_of_member(_tones(stencil, part), 1 + play) for part in members)
        scores = np.array([heat[judged].max(initial=0) for heat in heats], np.float64)
        tried.append((int((scores > max(upper_bound(scores), 1)).sum()), play, scores))
        if tried[-1][0] <= 1:  # one alone may be a bad part
            break
    return min(tried, key=lambda each: each[:2])[1:]


def _area_scores(features: Levels, used: NDArray[np.bool_], judged: Mask) -> tuple[Levels, Floats, Floats]:
    """The distance that is usual at each cell; and each used part's worst area, over what is usual and outright."""
    everyone, others = areas.padded(features), used & ~np.eye(len(used), dtype=bool)
    distances = np.array([areas.nearest_areas(features[n], everyone, others[n]) for n in np.flatnonzero(used)])
    total, squares, count = distances.sum(0), (distances**2).sum(0), len(distances)

    def usual(mean: Levels, mean_square: Levels) -> Levels:
        mean = blurred(mean, _SMOOTHING)
        upper = mean + np.sqrt((blurred(mean_square, _SMOOTHING) - mean**2).clip(0))
        return np.asarray(upper + _SHARED * upper[judged].mean() + 1e-6, np.float32)

    ratios = (own / usual((total - own) / (count - 1), (squares - own**2) / (count - 1)) for own in distances)
    scores = np.array([ratio[judged].max() for ratio in ratios], np.float64)
    return usual(total / count, squares / count), scores, distances[:, judged].max(1)
