"""Tell ink from ground: smooth as much as the noise needs, and cut half-way between their tones."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.pictures.filters import blurred
from shaperecall.pictures.tones import Polarity, tones

# The least smoothing, which takes the stairs out of a binary edge, and the most, in pixels.
SHARPEST, SMOOTHEST = 0.6, 3.0
# Smooth until the cut lies this many deviations of the noise from both ground and ink.
CLEARANCE = 3.4
# Fewer pixels than this are a speck, and say nothing about the tone of the ink.
SPECK = 8
# The faintest line or second shade of ink that counts, as a share of the contrast.
FAINTEST = 0.2
CUT = 127.5


class Foreground:
    """The ink in a picture's `tones`, at the sharpest that its noise allows.

    Parameters
    ----------
    tone : uint8 array of shape (height, width)
        Bright for ink.

    Attributes
    ----------
    noise : float
        The standard deviation of the noise, in levels of ``tone``.
    blur : float
        That of the Gaussian which keeps the noise from crossing the cut between ground and ink, in pixels.
    """

    def __init__(self, tone: NDArray[np.uint8]) -> None:
        self.blur = SHARPEST
        while True:
            self._smooth = blurred(tone, self.blur)
            self._ground, self._ink = _levels(_histogram(self._smooth))
            self.noise = _noise(tone, self._smooth, (self._ground + self._ink) / 2)
            needed = min(SMOOTHEST, CLEARANCE * self.noise / (self._ink - self._ground) / math.sqrt(math.pi))
            if needed < 1.15 * self.blur:
                break
            self.blur = needed

    def cover(self) -> NDArray[np.uint8]:
        """The smoothed picture from 0 (ground) to 255 (ink), with the thin lines that smoothing faded put back."""
        # What smoothing leaves of white noise, as a share of the contrast.
        left = self.noise / (self._ink - self._ground) / (2 * math.sqrt(math.pi) * self.blur)
        return _stretched(self._smooth, self._ground, self._ink, 255 * max(FAINTEST, 1.5 * CLEARANCE * left))


def ink(pixels: NDArray[Any], polarity: Polarity = "auto") -> NDArray[np.uint8]:
    """How much of each pixel a shape covers, with no smoothing.

    Parameters
    ----------
    pixels : ndarray
        A picture as `read` gives it.
    polarity : {"auto", "dark", "light"}
        The tone of the shape. With "auto", the ground is what surrounds it.

    Returns
    -------
    uint8 array of shape (height, width)
        From 0 to 255.
    """
    tone = tones(pixels, polarity)
    if pixels.dtype == bool:
        return tone
    return _stretched(tone, *_levels(_histogram(tone)), math.inf)


@kernel
def _histogram(tone: NDArray[np.uint8]) -> NDArray[np.int64]:
    """How many pixels have each tone or a lower one."""
    lanes = np.zeros((4, 256), np.int64)  # apart, so that a run of one tone does not wait on its own count
    skip = min(1 + int(math.sqrt(tone.size)) // 128, 5)  # rows enough for statistics
    for y in range(0, tone.shape[0], skip):
        for x in range(tone.shape[1]):
            lanes[x & 3, tone[y, x]] += 1
    counts, total = np.empty(256, np.int64), 0
    for level in range(256):
        total += lanes[0, level] + lanes[1, level] + lanes[2, level] + lanes[3, level]
        counts[level] = total
    return counts


@inlined
def _tone_at(counts: NDArray[np.int64], rank: float) -> int:
    level = 0
    while counts[level] <= rank and level < len(counts) - 1:
        level += 1
    return level


@kernel
def _levels(counts: NDArray[np.int64]) -> tuple[float, float]:
    """The tones of the ground and of the ink, however little of the picture either covers."""
    total = counts[-1]
    peak = _tone_at(counts, total - 1.0 - min(SPECK, total / 100))
    ground = _tone_at(counts, 0.0)
    for _ in range(3):
        ground = _tone_at(counts, counts[(ground + peak) // 2] / 2)
    inked = total - counts[(ground + peak) // 2]
    # Above the median, as the pixels along an edge are part ground.
    return float(ground), max(float(_tone_at(counts, total - 1 - 0.4 * inked)), ground + 1.0)


@kernel
def _noise(tone: NDArray[np.uint8], smooth: NDArray[np.uint8], cut: float) -> float:
    """The deviation of the noise, midway between ground and ink.

    Along an edge or a line, some direction is quiet; in noise, none is. So each pixel is compared with its
    neighbours in its quietest direction.
    """
    height, width = tone.shape
    ground_sum = ink_sum = ground_count = ink_count = 0
    for y in range(1, height - 1, 1 + tone.size // 8_000):
        above, row, below, side = tone[y - 1], tone[y], tone[y + 1], smooth[y]
        for x in range(width - 2):
            twice = 2 * np.int32(row[x + 1])
            straight = min(abs(twice - row[x] - row[x + 2]), abs(twice - above[x + 1] - below[x + 1]))
            slanted = min(abs(twice - above[x] - below[x + 2]), abs(twice - above[x + 2] - below[x]))
            square, inked = min(straight, slanted) ** 2, side[x + 1] > cut
            ink_sum += square * inked
            ink_count += inked
            ground_sum += square * (1 - inked)
            ground_count += 1 - inked
    on_ground = ground_sum / max(ground_count, 1)
    on_ink = (ink_sum + 4 * SPECK * on_ground) / (ink_count + 4 * SPECK)
    return 0.75 * (math.sqrt(on_ground) + math.sqrt(on_ink)) / 2  # for white noise, the least of four is 4/3 sigma


@inlined
def _stands_out(smooth: NDArray[np.uint8], y: int, x: int, dy: int, dx: int, sign: int, rise: float) -> bool:
    """Whether the pixel is the crest of a thin line that runs across (dy, dx); with sign -1, the bed of a gap."""
    crest = sign * np.int64(smooth[y, x])
    if crest < sign * smooth[y - dy, x - dx] or crest < sign * smooth[y + dy, x + dx]:
        return False
    height = crest - max(sign * smooth[y - 2 * dy, x - 2 * dx], sign * smooth[y + 2 * dy, x + 2 * dx])
    fall = 0
    for way in (-1, 1):  # a speck falls away along the line too
        onward = sign * smooth[y + way * dx, x + way * dy]
        for turn in (-1, 1):
            onward = max(onward, sign * smooth[y + way * dx + turn * dy, x + way * dy + turn * dx])
        fall = max(fall, crest - onward)
    return bool(height > rise and 3 * fall < height)


@kernel
def _stretched(smooth: NDArray[np.uint8], ground: float, ink: float, rise: float) -> NDArray[np.uint8]:
    """Ground to 0 and ink to 255. Thin lines and gaps that blur took across the cut are put back."""
    height, width = smooth.shape
    image = np.empty((height, width), np.uint8)
    words = np.zeros(width // 8 + 1, np.uint64)
    greys = words.view(np.uint8)  # which pixels of a row are neither ink nor ground; eight are passed at once
    gain, lift = np.float32(255 / (ink - ground)), np.float32(0.5 - 255 * ground / (ink - ground))
    faint, least = np.int32(min(rise, 255)), rise * (ink - ground) / 255
    for y in range(height):
        row, out = smooth[y], image[y]
        for x in range(width):
            tone = min(max(np.int32(row[x] * gain + lift), np.int32(0)), np.int32(255))
            out[x], greys[x] = tone, (tone > faint) & (tone < 255 - faint)
        if rise > CUT or not 2 <= y < height - 2:
            continue
        for word in range(len(words)):
            for x in range(max(8 * word, 2), min(8 * word + 8, width - 2) if words[word] else 0):
                if not greys[x]:
                    continue
                for sign in (1, -1):
                    if sign * (out[x] - CUT) < 32 and (
                        _stands_out(smooth, y, x, 0, 1, sign, least) or _stands_out(smooth, y, x, 1, 0, sign, least)
                    ):
                        out[x] = CUT + sign * 96
                        break
    return image
