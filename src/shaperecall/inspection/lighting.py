"""The tones of a part and its ground under uneven light, and the noise on them."""

import numpy as np
from numpy.typing import NDArray

from shaperecall.inspection.raster import (
    Floats,
    Levels,
    Mask,
    blurred,
    components,
    envelope,
    grown,
    shrunk_square,
    spots,
    touching,
)

NO_CONTRAST = 1e-4  # of all levels: a few steps of a 16-bit picture
LEAST_BLUR = 0.5  # pixels
SAMPLES = 2000  # pixels that a smooth field is fitted to
DEVIATIONS = 5.0  # a tone may be off by this many deviations of its like
_ROUNDS = 3
_EDGE_REACH = 3  # pixels over which an edge makes its step
# Shares of a shaded part's contrast: what is still bare ground; the largest step of a shadow; and its depth.
_PALEST, _SOFT, _DARKEST_SHADOW = 0.12, 0.2, 0.7
_BLOCK = 12  # pixels: the side of the squares in which noise is measured
_FEWEST_BLOCKS = 8  # with fewer, a flaw could pass for noise
_MOST_BLOCKS = 100
# The worst of a picture's noise, over the worst in a typical block: six deviations, if the noise is Gaussian.
_WORST_OVER_TYPICAL = 2.5


def smooth_terms(rows: NDArray[np.intp], columns: NDArray[np.intp], shape: tuple[int, ...]) -> Floats:
    """The six terms of a quadratic surface at pixels of a picture."""
    x, y = 2 * columns / shape[1] - 1, 2 * rows / shape[0] - 1
    return np.column_stack([np.ones(len(x)), x, y, x * x, x * y, y * y])


def surface(weights: Floats, shape: tuple[int, ...]) -> Levels:
    """The quadratic surface with these weights, of shape (6, channels), over a whole picture."""
    y, x = (2 * np.arange(side, dtype=np.float32)[:, None] / side - 1 for side in shape[:2])
    one, by_x, by_y, by_xx, by_xy, by_yy = weights.astype(np.float32)
    along, down = one + by_x * x + by_xx * x * x, by_y * y + by_yy * y * y
    return np.asarray(along + down[:, None] + y[:, None] * (by_xy * x), np.float32)


def trimmed_fit(terms: Floats, values: NDArray[np.floating], start: Floats, limit: float) -> Floats:
    """Least squares on the samples within a limit of the last fit, drawn gently to the start where they say nothing."""
    weights = start
    for _ in range(_ROUNDS):
        near = np.linalg.norm(values - terms @ weights, axis=1) < limit
        kept = terms[near]
        damping = 1e-4 * (1 + len(kept)) * np.eye(terms.shape[1])
        weights = start + np.linalg.solve(kept.T @ kept + damping, kept.T @ (values[near] - kept @ start))
    return weights


def robust_fit(terms: Floats, values: Levels) -> Floats:
    """Least squares, reweighted so that flaws count for little."""
    weights = np.ones(len(values))
    for _ in range(4):
        weighted = terms * weights[:, None]
        fit = np.linalg.solve(weighted.T @ terms + 1e-6 * len(values) * np.eye(terms.shape[1]), weighted.T @ values)
        error = values - terms @ fit
        weights = 1 / (1 + (error / max(2 * float(np.quantile(np.abs(error), 0.8)), 1e-3)) ** 2) ** 2
    return np.asarray(fit, np.float64)


def ground_field(picture: Levels, ground: Mask, tone: NDArray[np.floating], contrast: float) -> Levels:
    """The ground's tone all over a picture, from those pixels of a mask that are like it."""
    at = spots(ground, SAMPLES)
    start = np.vstack([tone, np.zeros((5, len(tone)))])
    return surface(trimmed_fit(smooth_terms(*at, ground.shape), picture[at], start, contrast / 4), ground.shape)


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
    along = np.einsum("ijk,k->ij", apart, colour / max(np.linalg.norm(colour), 1e-9))
    present = along[at] >= np.quantile(along[at], 0.9) / 2
    contrast = float(np.median(along[at][present])) if present.any() else 0.0
    if contrast <= NO_CONTRAST:
        return np.zeros(ink.shape, np.float32), 0.0
    weights = trimmed_fit(smooth_terms(*at, ink.shape), along[at][:, None], contrast * np.eye(6, 1), contrast / 4)
    return along / np.clip(surface(weights, ink.shape)[..., 0], contrast / 2, 2 * contrast), contrast


def shadowed_ground(apart: Levels, steps: Levels, ground: Mask) -> Mask:
    """Bare ground where some is expected, and the soft shadows on it.

    ``apart`` is each pixel's difference from the ground's tone, and ``steps`` its range within a few pixels, both as
    shares of a part's contrast.
    """
    bare = apart < _PALEST
    return touching(components(bare | (steps < _SOFT) & (apart < _DARKEST_SHADOW)), bare & ground)


def shaded_cover(picture: Levels, region: Mask, ground: Mask, is_even: bool = False) -> Levels:
    """How much of each pixel a part of many tones covers, given roughly its region and where ground is expected.

    The ground runs on through shadows, which are soft, and ends at the first sharp edge. That edge lies halfway between
    the tones on its two sides. A spot of the ground's tone within the part is a highlight, unless the part is even.
    """
    if not region.any() or not ground.any():
        return np.zeros(region.shape, np.float32)
    tone = np.median(picture[spots(ground, SAMPLES)], axis=0)
    contrast = max(
        float(np.quantile(np.linalg.norm(picture[spots(region, SAMPLES)] - tone, axis=1), 0.85)), NO_CONTRAST
    )
    apart = magnitude(picture - ground_field(picture, ground, tone, contrast)) / np.float32(contrast)
    low, high = envelope(apart, _EDGE_REACH)
    outside = shadowed_ground(apart, high - low, ground | is_even)
    across = (apart - low) / np.maximum(high - low, _SOFT)
    cover = np.where(grown(outside, _EDGE_REACH + 2) & (high - low >= _SOFT), across, ~outside)
    return np.asarray(cover * (high > 2 * _PALEST), np.float32)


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


def magnitude(colours: Levels) -> Levels:
    """The length of each pixel's colour vector."""
    return np.asarray(np.sqrt(np.einsum("ijk,ijk->ij", colours, colours)), np.float32)
