"""The range of tones that good parts show at each pixel, and how far a part lies outside it."""

from collections.abc import Iterable

import numpy as np

from shaperecall.inspection.reference import FAINTEST
from shaperecall.pictures.ground import magnitude
from shaperecall.pictures.raster import Levels, blurred, envelope


class ToneRange:
    """The extreme tones of some pictures, in units of contrast, and the next most extreme.

    Parameters
    ----------
    pictures : iterable of ndarray of shape (height, width, channels)
        One or more.
    """

    def __init__(self, pictures: Iterable[Levels]) -> None:
        rest = iter(pictures)
        low = high = next(rest)
        next_low, next_high = np.full_like(low, np.inf), np.full_like(low, -np.inf)
        for tones in rest:
            low, next_low = np.minimum(low, tones), np.minimum(np.maximum(tones, low), next_low)
            high, next_high = np.maximum(high, tones), np.maximum(np.minimum(tones, high), next_high)
        self._extremes, self._next = (low, high), (next_low, next_high)

    def heat(self, tones: Levels, radius: float) -> Levels:
        """How far tones lie outside the range, or it outside them, when either may move by a radius in pixels."""
        return _heat(tones, *self._extremes, radius)

    def heat_of_member(self, tones: Levels, radius: float) -> Levels:
        """The `heat` of one of the pictures, against the range of the others."""
        low, high = (np.where(tones == a, b, a) for a, b in zip(self._extremes, self._next, strict=True))
        return _heat(tones, low, high, radius)


def _heat(tones: Levels, low: Levels, high: Levels, radius: float) -> Levels:
    darkest, lightest = envelope(tones, radius)
    lowest, highest = envelope(low, radius)[0], envelope(high, radius)[1]
    excess = np.maximum(np.maximum(lowest - tones, tones - highest), np.maximum(low - lightest, darkest - high))
    return np.asarray(magnitude(excess.clip(0)) / (FAINTEST + blurred(magnitude(high - low), 2) / 2), np.float32)
