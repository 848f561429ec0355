"""The plain ground of a photograph under uneven light, the shadows on it, and where a shaded part covers it."""

import numpy as np
from numpy.typing import NDArray

from shaperecall.pictures.raster import (
    Floats,
    Levels,
    Mask,
    blurred,
    components,
    envelope,
    grey_of,
    grown,
    mixed,
    shrunk,
    spots,
    touching,
)

NO_CONTRAST = 1e-4  # of all levels: a few steps of a 16-bit picture
SAMPLES = 2000  # pixels that a smooth field is fitted to
_ROUNDS = 3
_EDGE_REACH = 3  # pixels over which an edge makes its step
# Shares of a shaded part's contrast: what is still bare ground; the largest step of a shadow; and its depth.
_PALEST, _SOFT, _DARKEST_SHADOW = 0.12, 0.2, 0.7
_LEAST_SHARE = 0.2  # of a rough region: if sharp edges enclose less, the part has none to go by
_DUST = 0.01  # of the area of a part's largest piece


def smooth_terms(rows: NDArray[np.intp], columns: NDArray[np.intp], shape: tuple[int, ...]) -> Floats:
    """The six terms of a quadratic surface at pixels of a picture."""
    x, y = 2 * columns / shape[1] - 1, 2 * rows / shape[0] - 1
    return np.column_stack([np.ones(len(x)), x, y, x * x, x * y, y * y])


def surface(weights: Floats, shape: tuple[int, ...]) -> Levels:
    """The quadratic surface with these weights, of shape (6, channels), over a whole picture."""
    y, x = (2 * np.arange(side, dtype=np.float32)[:, None] / side - 1 for side in shape[:2])
    one, by_x, by_y, by_xx, by_xy, by_yy = weights.astype(np.float32)
    # Each row is a quadratic in y, whose coefficients vary along it.
    coefficients = np.array([one + by_x * x + by_xx * x * x, by_y + by_xy * x, by_yy + 0 * x]).reshape(3, -1)
    rows = np.hstack([np.ones_like(y), y, y * y]) @ coefficients
    return np.asarray(rows.reshape(len(y), len(x), -1), np.float32)


def trimmed_fit(terms: Floats, values: NDArray[np.floating], start: Floats, limit: float) -> Floats:
    """Least squares on the samples within a limit of the last fit, drawn gently to the start where they say nothing."""
    weights = start
    for _ in range(_ROUNDS):
        near = np.linalg.norm(values - terms @ weights, axis=1) < limit
        kept = terms[near]
        damping = 1e-4 * (1 + len(kept)) * np.eye(terms.shape[1])
        weights = start + np.linalg.solve(kept.T @ kept + damping, kept.T @ (values[near] - kept @ start))
    return weights


def ground_field(picture: Levels, ground: Mask, tone: NDArray[np.floating], contrast: float) -> Levels:
    """The ground's tone all over a picture, from those pixels of a mask that are like it."""
    at = spots(ground, SAMPLES)
    start = np.vstack([tone, np.zeros((5, len(tone)))])
    return surface(trimmed_fit(smooth_terms(*at, ground.shape), picture[at], start, contrast / 4), ground.shape)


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


def magnitude(colours: Levels) -> Levels:
    """The length of each pixel's colour vector."""
    return np.asarray(np.sqrt(mixed(colours * colours, np.ones(colours.shape[2]))), np.float32)


def without_shadow(picture: Levels, rough: Mask) -> Levels:
    """How much of each pixel a shaded part covers, given a rough region that may take in its shadow."""
    picture = blurred(picture, 0.5)
    cover = shaded_cover(picture, rough, ~rough)
    if not rough.all():  # what is lighter than the ground is no shadow, however softly it fades
        grey = grey_of(picture)
        cover[shrunk(rough, 2) & (grey > np.median(grey[~rough]))] = 1
    pieces = components((cover > 0.5) & grown(rough, 2))
    areas = np.bincount(pieces.ravel())[1:]
    if areas.sum() <= _LEAST_SHARE * rough.sum():
        return rough.astype(np.float32)
    own = np.r_[False, areas > _DUST * areas.max()][pieces]
    gaps = touching(components(~own), ~rough)  # any other is a highlight
    return np.asarray(np.where(grown(gaps, 2), cover * (own | grown(own, 2) & (cover <= 0.5)), 1), np.float32)
