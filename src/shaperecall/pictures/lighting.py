"""Estimate uneven light, and take it out."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import kernel

# Light is estimated on at most this many cells a side, from at most this many pixels a side.
CELLS, SAMPLES = 32, 256
# A cell within this share of the contrast from the ground's tone is ground.
GROUND = 0.2
# Evened tones leave this much room below the ground and above the ink, so that noise is not clipped.
HEADROOM = 40


def sampled(pixels: NDArray[Any]) -> NDArray[Any]:
    """Evenly spread pixels of a picture, few enough for statistics."""
    height, width = pixels.shape[:2]
    if max(height, width) <= SAMPLES:
        return pixels
    return cv2.resize(pixels, (min(width, SAMPLES), min(height, SAMPLES)), interpolation=cv2.INTER_NEAREST)


def thumbnail(pixels: NDArray[Any]) -> NDArray[np.float32]:
    """The mean tone of each cell."""
    size = min(pixels.shape[1], CELLS), min(pixels.shape[0], CELLS)
    return np.asarray(cv2.resize(sampled(pixels).astype(np.float32), size, interpolation=cv2.INTER_AREA))


@lru_cache(maxsize=16)
def _quadratics(height: int, width: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The terms of a surface at each cell, and their steps between cells."""
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    terms = np.stack([x, y, x * x, x * y, y * y], axis=-1)
    return terms, np.concatenate([np.diff(terms, axis=axis).reshape(-1, 5) for axis in (0, 1)])


def _ranked_at(values: NDArray[Any], share: float) -> float:
    """A quantile, at a tenth of the cost of NumPy's."""
    rank = int(share * values.size)
    return float(np.partition(values, rank, axis=None)[rank])


def light_slope(small: NDArray[np.float32]) -> NDArray[np.float32]:
    """The smooth surface that best follows the small steps between cells. Large steps are edges, not light."""
    terms, slopes = _quadratics(*small.shape)
    steps = np.concatenate([np.diff(small, axis=axis).ravel() for axis in (0, 1)])
    gentle = np.abs(steps) <= 4 * _ranked_at(np.abs(steps), 0.5) + 1  # the 1 allows for rounding to whole tones
    kept = slopes.T * gentle
    return np.asarray(terms @ np.linalg.lstsq(kept @ slopes, kept @ steps)[0], np.float32)


def evened(
    grey: NDArray[np.uint8], small: NDArray[np.float32], flat: NDArray[np.float32], dark: bool
) -> NDArray[np.uint8]:
    """The picture under even light, with its ink bright. ``flat`` is ``small`` less its `light_slope`."""
    sign = -1 if dark else 1
    light = small - flat + sign * _ground(sign * flat)
    samples = sampled(grey)
    under = cv2.resize(light, samples.shape[::-1])
    depth = sign * (samples - under)
    inked = depth >= depth.max() / 2
    if depth.max() <= 0 or np.ptp(light) <= depth.max() / 16:  # too little to move an edge
        return ~grey if dark else grey
    contrast, level = float(depth[inked].mean()), max(float(under[inked].mean()), 1)
    # Contrast grows with the light that falls on a part, but not with glare that is added on top.
    spread = under[inked] - level
    growth = np.clip(spread @ depth[inked] / (spread @ spread + 1), 0, contrast / level)
    contrasts = np.maximum(contrast + growth * (np.arange(256) - level), contrast / 4)
    gains = (sign * (255 - 2 * HEADROOM) / contrasts).astype(np.float32)
    result = np.asarray(cv2.resize(light.clip(0, 255).round().astype(np.uint8), grey.shape[::-1]), np.uint8)
    _take_from(grey, result, gains)
    return result


def _ground(flat: NDArray[np.float32]) -> NDArray[np.float32]:
    """The tone of the ground in every cell, carried in from around where bright ink hides it."""
    low = _ranked_at(flat, 0.1)
    ground = np.full_like(flat, low)
    reach = GROUND * (flat.max() - low)
    for blur in (CELLS / 4, CELLS / 8, CELLS / 16):
        bare = (flat - ground <= reach).astype(np.float32)
        total, count = (cv2.GaussianBlur(cells, (0, 0), blur) for cells in (bare * (flat - ground), bare))
        ground += total / (count + 0.05)  # far from any ground, the coarser estimate stands
    return ground


@kernel
def _take_from(grey: NDArray[np.uint8], light: NDArray[np.uint8], gains: NDArray[np.float32]) -> None:
    """Replace ``light`` with how far each pixel stands out from it."""
    for y in range(grey.shape[0]):
        for x in range(grey.shape[1]):
            tone = HEADROOM + 0.5 + (np.float32(grey[y, x]) - np.float32(light[y, x])) * gains[light[y, x]]
            light[y, x] = min(max(tone, 0.0), 255.0)
