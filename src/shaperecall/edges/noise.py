"""Pixels as planes of bytes, with a measure of their noise. Speckle is taken out of two-tone pictures."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.edges.gradients import Planes, halve
from shaperecall.lanes import where
from shaperecall.pictures.filters import blurred
from shaperecall.pictures.pixels import is_grey

# Noise is measured in at most this many blocks each way, of this many pixels a side. 16 bits count them all.
BLOCKS, BLOCK = 12, 10
_RIMMED = BLOCK + 2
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
# The steps together blur detail as one smoothing would that is this many times as wide.
WIDENED = 1.25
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
    return np.ascontiguousarray(pixels[..., 0]) if pixels.ndim == 3 and is_grey(pixels.ravel()) else pixels


def planes_of(picture: NDArray[np.uint8]) -> Planes:
    """Bytes, channel by channel."""
    if picture.ndim == 2:
        return (picture if picture.flags.carray else picture.copy())[None]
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
    is_dark = _sampled_mean(planes[0]) < (ground + ink) / 2
    flipped = ground - dark if is_dark else light - ink
    contrast = max(ink - ground, min(light - dark - 2 * flipped, 4 * flipped))
    ground, ink = (ground, ground + contrast) if is_dark else (ink - contrast, ink)
    low, high = (ground - dark) / (light - dark), (ink - dark) / (light - dark)
    spread = float(np.sqrt(low * (1 - low)) + np.sqrt(high * (1 - high))) / 2
    deviation = spread / max(high - low, 0.05)  # over the contrast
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
    return Cleaned(np.asarray(belief, np.uint8)[None], RESIDUAL, WIDENED * blur, jitter, True)


@inlined
def _copy_blocks(plane: NDArray[np.uint8], rows: int, columns: int, strip: NDArray[np.uint8]) -> None:
    """Lay evenly spread blocks side by side, each with its rim, so that the loops over them are long."""
    height, width = plane.shape
    for block in range(rows * columns):
        top = (height - _RIMMED) * (2 * (block // columns) + 1) // (2 * rows)
        left = (width - _RIMMED) * (2 * (block % columns) + 1) // (2 * columns)
        for y in range(_RIMMED):
            line, out = plane[top + y, left:], strip[y, block * _RIMMED :]
            for x in range(_RIMMED):
                out[x] = line[x]


@inlined
def _add_responses(strip: NDArray[np.uint8], responses: NDArray[np.int16]) -> None:
    """Each column's absolute response to the mask of J. Immerkaer, "Fast noise variance estimation", 1996."""
    for y in range(BLOCK):
        a, b, c = strip[y], strip[y + 1], strip[y + 2]
        for x in range(len(responses)):
            sides = np.int16(a[x + 1]) + np.int16(c[x + 1]) + np.int16(b[x]) + np.int16(b[x + 2])
            corners = np.int16(a[x]) + np.int16(a[x + 2]) + np.int16(c[x]) + np.int16(c[x + 2])
            responses[x] += abs(np.int16(4 * np.int16(b[x + 1]) - 2 * sides + corners))


@inlined
def _apart(a: np.uint8, b: np.uint8) -> np.uint8:
    return np.uint8(max(a, b) - min(a, b))


@inlined
def _lone_and_extremes(strip: NDArray[np.uint8], inside: NDArray[np.bool_]) -> tuple[int, int, int]:
    """How many pixels inside the blocks are lone, and the darkest and lightest tones there."""
    lone, dark, light = np.int16(0), np.uint8(255), np.uint8(0)
    for y in range(BLOCK):
        a, b, c = strip[y], strip[y + 1], strip[y + 2]
        for x in range(len(inside)):
            here = b[x + 1]
            nearest = min(_apart(here, b[x]), _apart(here, b[x + 2]))
            for k in range(3):
                nearest = min(nearest, _apart(here, a[x + k]), _apart(here, c[x + k]))
            lone = np.int16(lone + (inside[x] & (nearest > LONE)))
            dark, light = min(dark, where(inside[x], here, np.uint8(255))), max(light, np.uint8(here * inside[x]))
    return int(lone), int(np.int16(dark)), int(np.int16(light))


@inlined
def _count_between(strip: NDArray[np.uint8], inside: NDArray[np.bool_], low: np.int16, high: np.int16) -> int:
    count = np.int16(0)
    for y in range(BLOCK):
        line = strip[y + 1, 1:]
        for x in range(len(inside)):
            count = np.int16(count + (inside[x] & (np.int16(line[x]) >= low) & (np.int16(line[x]) <= high)))
    return int(count)


@inlined
def _quartile(numbers: NDArray[np.int64]) -> int:
    """The lower quartile of a few numbers, by counting. A sort would take seconds to compile."""
    quartile = 0
    for number in numbers:
        below = 0
        for n in range(len(numbers)):
            below += numbers[n] < number
        quartile = max(quartile, number * (below <= len(numbers) // 4))
    return quartile


@kernel
def _statistics(plane: NDArray[np.uint8]) -> tuple[float, float, float, float, float]:
    """The deviation of the quieter blocks' noise, the shares of grey and of lone pixels, and the extreme tones."""
    height, width = plane.shape
    rows, columns = min((height - 2) // (2 * BLOCK) + 1, BLOCKS), min((width - 2) // (2 * BLOCK) + 1, BLOCKS)
    if min(height, width) < _RIMMED:
        return 0.0, 1.0, 0.0, 0.0, 255.0
    strip, totals = np.empty((_RIMMED, rows * columns * _RIMMED), np.uint8), np.zeros(rows * columns, np.int64)
    inside, responses = np.zeros(strip.shape[1] - 2, np.bool_), np.zeros(strip.shape[1] - 2, np.int16)
    _copy_blocks(plane, rows, columns, strip)
    _add_responses(strip, responses)
    for block in range(len(totals)):
        for x in range(block * _RIMMED, block * _RIMMED + BLOCK):
            inside[x] = True
            totals[block] += responses[x]
    noise = _quartile(totals) * math.sqrt(math.pi / 2) / (6 * BLOCK * BLOCK)
    lone, dark, light = _lone_and_extremes(strip, inside)
    margin, samples = (light - dark) // 8 + 1, len(totals) * BLOCK * BLOCK
    greys = _count_between(strip, inside, np.int16(dark + margin), np.int16(light - margin))
    return noise, greys / samples, lone / samples, float(dark), float(light)


@kernel
def _sampled_mean(plane: NDArray[np.uint8]) -> float:
    """The mean tone of every fourth row and column."""
    total, (height, width) = 0, plane.shape
    for y in range(0, height, 4):
        row, part = plane[y], np.uint32(0)
        for x in range(width):
            part = np.uint32(part + row[x] * (np.uint8(x) % 4 == 0))
        total += int(part)
    return float(total / ((height + 3) // 4 * ((width + 3) // 4)))


@kernel
def _tones(smooth: NDArray[np.uint8]) -> tuple[float, float]:
    """The commoner tone's mean and the other's, darker first, however little of the picture either covers."""
    tones, counts = smooth.ravel(), np.zeros((8, 256), np.int64)
    for n in range(len(tones)):
        counts[n & 7, tones[n]] += 1  # in a run of one tone, each count of a single histogram would wait for the last
    for n in range(1, len(counts)):
        for tone in range(256):
            counts[0, tone] += counts[n, tone]
    below = np.cumsum(counts[0])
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
    out, middle, width = np.empty_like(plane), np.uint8(cut), plane.shape[1]
    both = int(2 * cut)
    least, most = np.uint8(max(both - 255, 0)), np.uint8(min(both, 255))  # the tones whose opposites are bytes too
    # All rows are one long loop. It wraps around the border, which is then put back.
    above, row, below, new = plane.ravel(), plane.ravel()[width:], plane.ravel()[2 * width :], out.ravel()[width + 1 :]
    for x in range(len(below) - 2):
        lit, tone = np.uint8(0), row[x + 1]
        for k in range(3):
            lit = np.uint8(lit + (above[x + k] > middle) + (row[x + k] > middle) + (below[x + k] > middle))
        odd = (lit <= 2) & (tone > middle) | (lit >= 7) & (tone <= middle)
        new[x] = np.uint8(both - np.int64(min(max(tone, least), most))) if odd else tone
    for x in range(width):
        out[0, x], out[-1, x] = plane[0, x], plane[-1, x]
    for y in range(len(plane)):
        out[y, 0], out[y, -1] = plane[y, 0], plane[y, -1]
    return out
