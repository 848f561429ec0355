"""The tones of a part and its ground under uneven light, and the noise on them."""

import numpy as np
from numpy.typing import NDArray

from shaperecall.pictures.ground import (
    NO_CONTRAST,
    SAMPLES,
    ground_field,
    magnitude,
    smooth_terms,
    surface,
    trimmed_fit,
)
from shaperecall.pictures.raster import (
    Floats,
    Levels,
    Mask,
    blurred,
    mixed,
    shrunk_square,
    spots,
)

LEAST_BLUR = 0.5  # pixels
DEVIATIONS = 5.0  # a tone may be off by this many deviations of its like
_BLOCK = 12  # pixels: the side of the squares in which noise is measured
_FEWEST_BLOCKS = 8  # with fewer, a flaw could pass for noise
_MOST_BLOCKS = 100
# The worst of a picture's noise, over the worst in a typical block: six deviations, if the noise is Gaussian.
_WORST_OVER_TYPICAL = 2.5


def robust_fit(terms: NDArray[np.floating], values: Levels) -> Floats:
    """Least squares, reweighted so that flaws count for little."""
    weights = np.ones(len(values))
    for _ in range(4):
        weighted = terms * weights[:, None]
        fit = np.linalg.solve(weighted.T @ terms + 1e-6 * len(values) * np.eye(terms.shape[1]), weighted.T @ values)
        error = values - terms @ fit
        weights = 1 / (1 + (error / max(2 * float(np.quantile(np.abs(error), 0.8)), 1e-3)) ** 2) ** 2
    return np.asarray(fit, np.float64)


def cover_of(picture: Levels, ink: Mask, ground: Mask, beside: Mask) -> tuple[Levels, float]:
    """How much of each pixel a part covers, whatever its colour, its polarity and the light on it.

    Parameters
    ----------
    picture : ndarray of shape (height, width, channels)
        Levels from 0 to 1.
    ink, ground : boolean arrays
        Where plain part and plain ground are expected. Much of either may be something else.
    beside : boolean array
        The ground next to the part.

    Returns
    -------
    cover : ndarray of shape (height, width)
        About 1 on the part and 0 on the ground; not clipped.
    contrast : float
        The distance between the two tones.
    """
    if not ink.any() or not beside.any():
        return np.zeros(ink.shape, np.float32), 0.0
    at = spots(ink, SAMPLES)
    tone = np.median(picture[spots(beside, SAMPLES)], axis=0)
    contrast = float(np.quantile(np.linalg.norm(picture[at] - tone, axis=1), 0.75))
    if contrast <= NO_CONTRAST:
        return np.zeros(ink.shape, np.float32), 0.0
    apart = picture - ground_field(picture, ground, tone, contrast)
    colour = apart[at].mean(0)
    along = mixed(apart, colour / max(np.linalg.norm(colour), 1e-9))
    present = along[at] >= np.quantile(along[at], 0.9) / 2
    contrast = float(np.median(along[at][present])) if present.any() else 0.0
    if contrast <= NO_CONTRAST:
        return np.zeros(ink.shape, np.float32), 0.0
    weights = trimmed_fit(smooth_terms(*at, ink.shape), along[at][:, None], contrast * np.eye(6, 1), contrast / 4)
    along /= surface(weights, ink.shape)[..., 0].clip(contrast / 2, 2 * contrast)
    return along, contrast


def worst_noise(picture: Levels, plain: Mask) -> float:
    """How far noise alone may move a tone where a picture is plain, judged from the quieter of its blocks."""
    corners = np.argwhere(shrunk_square(plain, _BLOCK)[::_BLOCK, ::_BLOCK]) * _BLOCK
    if len(corners) < _FEWEST_BLOCKS:
        return 0.0
    corners = corners[:: len(corners) // _MOST_BLOCKS + 1]
    rows, columns = (corners[:, axis, None] + np.arange(_BLOCK) - _BLOCK // 2 for axis in (0, 1))
    blocks = picture[rows[:, :, None], columns[:, None]].reshape(len(corners), _BLOCK**2, -1)
    peaks = magnitude(blocks - blocks.mean(1, keepdims=True)).max(1)
    return _WORST_OVER_TYPICAL * float(np.quantile(peaks, 0.35))


def needed_blur(picture: Levels, plain: tuple[Mask, ...], allowed: float) -> float:
    """The least blur, in pixels, that brings the noise on each of the plain areas down to what is allowed."""
    blur = LEAST_BLUR
    while blur < 3:
        smooth = blurred(picture, blur)
        if all(worst_noise(smooth, shrunk_square(area, 2 * round(blur) + 1)) <= allowed for area in plain):
            break
        blur *= 1.5
    return blur


def tone_range(tones: Levels) -> float:
    """The distance between the darkest and the lightest of some pixels, but for a few."""
    low, high = np.quantile(tones, (0.02, 0.98), axis=0)
    return float(np.linalg.norm(high - low))
