"""Pixels as planes of bytes, with a measure of their noise. Speckle is taken out of two-tone pictures."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import kernel
from shaperecall.edges.gradients import Planes, halve
from shaperecall.pictures.filters import blurred

# Noise is measured in at most this many blocks each way, of this many pixels a side.
BLOCKS, BLOCK = 12, 10
# A picture is of two tones if all but this share of its pixels are near its extremes.
GREYS = 0.15
# A pixel is lone if it differs from all eight neighbours by this many grey levels.
LONE = 96
# Fewer lone pixels than the first share are dust. Up to the second they are deleted, which spares hairlines.
DUST, SPARSE = 0.002, 0.035
# Heavier speckle is smoothed until the cut lies this many deviations from both tones, by at most this many pixels.
CLEARANCE, SMOOTHEST = 2.6, 3.0
# After each smoothing the contrast is raised by this factor. A pixel's own tone has this say beside its neighbours'.
SHARPEN, OWN_SAY = 3.0, 0.28
# The steps together melt detail as one smoothing would that is this many times as wide.
MELTED = 1.25
# The noise, in grey levels, that is left when the smoothed picture is made two-toned again.
RESIDUAL = 25.0
# The edges of a rough picture stray by this share of the blur that it needs; those of a speckled one by so many
# pixels for each deviation of its noise, over its contrast.
JITTER, JITTER_SPECKLED = 0.36, 0.6


class Cleaned(NamedTuple):
    """A picture that is ready for edge detection.

    ``noise`` is the deviation left in its planes, in grey levels. ``blur`` is how much it was smoothed, and ``jitter``
    how far speckle has moved its edges, both in pixels.
    """

    planes: Planes
    noise: float = 0.0
    blur: float = 0.0
    jitter: float = 0.0
    two_tone: bool = False


def as_bytes(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Grey or RGB bytes. A deeper picture is stretched to their range, and one whose channels agree becomes grey."""
    if pixels.dtype == bool:
        return pixels.view(np.uint8) * np.uint8(255)
    if pixels.dtype != np.uint8:
        flat = pixels.reshape(len(pixels), -1)
        pixels = np.asarray(cv2.normalize(flat, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)).reshape(pixels.shape)
    return np.ascontiguousarray(pixels[..., 0]) if pixels.ndim == 3 and _is_grey(pixels.ravel()) else pixels


def planes_of(picture: NDArray[np.uint8]) -> Planes:
    """Bytes, channel by channel."""
    if picture.ndim == 2:
        return np.require(picture, requirements=["C", "W"])[None]
    planes = np.empty((3, *picture.shape[:2]), np.uint8)
    cv2.split(picture, list(planes))
    return planes


def clean(pixels: NDArray[Any]) -> Cleaned:
    """Measure a picture's noise, and take it out if it is speckle."""
    planes = planes_of(as_bytes(np.ascontiguousarray(pixels)))
    noise, greys, lone, dark, light = _statistics(planes[len(planes) // 2])
    noise *= max(planes.shape[1:]) >= 3 * BLOCK  # in a tiny picture, no block is clear of the shape
    if len(planes) > 1 or greys > GREYS or (lone < DUST and pixels.dtype != bool):
        return Cleaned(planes, noise, two_tone=len(planes) == 1 and greys == 0 and light > dark)
    if lone < DUST or light == dark:
        return Cleaned(planes, two_tone=True)
    ground, ink = _tones(halve(halve(planes))[0]) if lone > SPARSE / 4 else (dark, light)
    # Speckle flips both tones alike. A small or thin shape blurs away, and so seems fainter than that allows.
    is_dark = planes[0, ::4, ::4].mean() < (ground + ink) / 2
    flipped = ground - dark if is_dark else light - ink
    contrast = max(ink - ground, min(light - dark - 2 * flipped, 4 * flipped))
    ground, ink = (ground, ground + contrast) if is_dark else (ink - contrast, ink)
    shares = (np.array([ground, ink]) - dark) / (light - dark)
    deviation = float(np.sqrt(shares * (1 - shares)).mean() / max(shares[1] - shares[0], 0.05))  # over the contrast
    if deviation**2 < SPARSE:
        return Cleaned(_without_specks(planes[0], (dark + light) / 2)[None], jitter=math.sqrt(lone / 2), two_tone=True)
    blur = min(max(CLEARANCE * deviation / math.sqrt(math.pi), 0.8), SMOOTHEST)
    return _two_toned(planes[0], blur, deviation * JITTER_SPECKLED, ground, ink)


def smoothed(picture: Cleaned, blur: float) -> Cleaned:
    """A two-toned picture without the holes, scan lines or ragged edges that hide its outlines."""
    planes = picture.planes[len(picture.planes) // 2][None]
    return _two_toned(planes[0], blur, JITTER * blur, *_tones(halve(halve(planes))[0]))


def _two_toned(plane: NDArray[np.uint8], blur: float, jitter: float, ground: float, ink: float) -> Cleaned:
    """The likeliest two tones, by mean-field steps on an Ising model: a pixel follows its neighbours, and its own tone.

    References
    ----------
    S. Geman and D. Geman, "Stochastic relaxation, Gibbs distributions, and the Bayesian restoration of images", IEEE
    TPAMI 6(6), 1984.
    """
    gain, middle = SHARPEN * 255 / max(ink - ground, 12), (ground + ink) / 2
    belief = cv2.addWeighted(blurred(plane, blur), gain, plane, 0, 127.5 - gain * middle)
    own = OWN_SAY * gain / max(blur, 1)
    for _ in range(2):
        belief = cv2.addWeighted(blurred(belief, blur), SHARPEN, plane, own, 127.5 * (1 - SHARPEN) - own * middle)
    return Cleaned(np.asarray(belief, np.uint8)[None], RESIDUAL, MELTED * blur, jitter, True)


@kernel
def _is_grey(colours: NDArray[np.uint8]) -> bool:
    for start in range(0, len(colours), 3 << 12):
        some, differs = colours[start : start + (3 << 12)], 0
        for n in range(len(some) // 3):
            differs |= (some[3 * n] ^ some[3 * n + 1]) | (some[3 * n] ^ some[3 * n + 2])
        if differs:
            return False
    return True


@kernel
def _statistics(plane: NDArray[np.uint8]) -> tuple[float, float, float, float, float]:
    """The deviation of the noise, the shares of grey and of lone pixels, and the darkest and lightest tones.

    The noise is that of the quieter blocks, by the mask of J. Immerkaer, "Fast noise variance estimation", 1996.
    """
    height, width = plane.shape
    rows, columns = min((height - 2) // (2 * BLOCK) + 1, BLOCKS), min((width - 2) // (2 * BLOCK) + 1, BLOCKS)
    if min(height, width) < BLOCK + 2:
        return 0.0, 1.0, 0.0, 0.0, 255.0
    noises, counts, lone = np.empty(rows * columns), np.zeros(256, np.int64), 0
    for block in range(rows * columns):
        top = 1 + (height - 2 - BLOCK) * (2 * (block // columns) + 1) // (2 * rows)
        left, total = (width - 2 - BLOCK) * (2 * (block % columns) + 1) // (2 * columns), 0
        for y in range(top, top + BLOCK):
            a, b, c = plane[y - 1, left:], plane[y, left:], plane[y + 1, left:]
            for x in range(BLOCK):
                here = np.int64(b[x + 1])
                sides = np.int64(a[x + 1]) + np.int64(c[x + 1]) + np.int64(b[x]) + np.int64(b[x + 2])
                corners = np.int64(a[x]) + np.int64(a[x + 2]) + np.int64(c[x]) + np.int64(c[x + 2])
                total += int(abs(4 * here - 2 * sides + corners))
                nearest = 255
                for k in range(3):
                    nearest = min(
                        nearest, abs(here - a[x + k]), abs(here - c[x + k]), abs(here - b[x + k]) + 255 * (k == 1)
                    )
                lone += nearest > LONE
                counts[here] += 1
        noises[block] = total * math.sqrt(math.pi / 2) / (6 * BLOCK * BLOCK)
    present = np.flatnonzero(counts)
    dark, light, samples = present[0], present[-1], rows * columns * BLOCK * BLOCK
    margin = (light - dark) // 8 + 1
    greys = counts[dark + margin : max(light - margin + 1, 0)].sum() / samples
    return np.sort(noises)[len(noises) // 4], greys, lone / samples, float(dark), float(light)


@kernel
def _tones(smooth: NDArray[np.uint8]) -> tuple[float, float]:
    """The commoner tone's mean and the other's, darker first, however little of the picture either covers."""
    counts = np.zeros(256, np.int64)
    for tone in smooth.ravel():
        counts[tone] += 1
    below = np.cumsum(counts)
    low, high = np.searchsorted(below, 2), np.searchsorted(below, below[-1] - 1)
    for _ in range(4):
        cut = below[min((low + high) // 2, 255)]
        rarer = 0.5 + 0.1 * (1 if 2 * cut > below[-1] else -1)  # the pixels along its edge are part the other tone
        low = np.searchsorted(below, cut * min(rarer, 0.5))
        high = np.searchsorted(below, cut + (below[-1] - cut) * max(rarer, 0.5))
    return float(low), float(high)


@kernel
def _without_specks(plane: NDArray[np.uint8], cut: float) -> NDArray[np.uint8]:
    """Each pixel that at most one of its eight neighbours agrees with takes their tone."""
    out, middle = np.empty_like(plane), np.uint8(cut)
    out[0], out[-1] = plane[0], plane[-1]
    both, sums = np.int32(2 * cut), np.empty(plane.shape[1], np.uint8)
    for y in range(1, len(plane) - 1):
        above, row, below, new = plane[y - 1], plane[y], plane[y + 1], out[y, 1:]
        out[y, 0], out[y, -1] = row[0], row[-1]
        for x in range(len(sums)):
            sums[x] = np.uint8(above[x] > middle) + np.uint8(row[x] > middle) + np.uint8(below[x] > middle)
        for x in range(len(sums) - 2):
            lit, tone = np.uint8(sums[x] + sums[x + 1] + sums[x + 2]), row[x + 1]
            odd = (lit <= 2) & (tone > middle) | (lit >= 7) & (tone <= middle)
            new[x] = np.uint8(min(max(both - tone, 0), 255)) if odd else tone
    return out
