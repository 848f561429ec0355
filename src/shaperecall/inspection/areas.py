"""A memory of small areas: how unlike each area of a part is to all that good parts show near that place."""

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import kernel
from shaperecall.inspection.raster import Levels, blurred, gradients

CELL = 4  # pixels
REACH = 2  # an area runs this many cells each way from its middle
CREEP = (1, 4)  # how many cells an area may move across the part, and along it
_ORIENTATIONS = 6
_POOLING = 2.5  # pixels
_FLAT = 1e-3  # a slope, in contrasts a pixel, below which the square root would only magnify noise
_TONE_WEIGHT = 0.2


def features(picture: Levels) -> Levels:
    """For each cell of a picture in units of contrast: the strength of edges at each orientation, and the tones.

    The result has the shape (features, rows, columns).
    """
    slope, direction = cv2.cartToPolar(*gradients(blurred(picture.mean(2), 0.7)))
    turn = direction * np.float32(_ORIENTATIONS / np.pi) % _ORIENTATIONS
    apart = (np.abs(turn - n) for n in range(_ORIENTATIONS))
    edges = [slope * (1 - np.minimum(steps, _ORIENTATIONS - steps)).clip(0) for steps in apart]
    middles = np.s_[CELL // 2 :: CELL, CELL // 2 :: CELL]
    strengths = [np.sqrt(blurred(edge, _POOLING)[middles] + _FLAT) for edge in edges]
    tones = blurred(picture, _POOLING)[middles] * _TONE_WEIGHT
    return np.array([*strengths, *tones.transpose(2, 0, 1)], np.float32)


def padded(stored: Levels) -> Levels:
    """Stored features, of shape (parts, features, rows, columns), with room for areas to creep."""
    return np.pad(stored, ((0, 0), (0, 0), *((steps, steps) for steps in CREEP)), "edge")


@kernel
def nearest_areas(seen: Levels, stored: Levels, used: NDArray[np.bool_]) -> Levels:
    """For the area about each cell, the distance to the nearest that a used, `padded` part has within the creep."""
    channels, rows, columns = seen.shape
    side = 2 * REACH + 1
    nearest = np.full((rows, columns), np.inf, np.float32)
    squares = np.zeros(columns + side - 1, np.float32)
    runs = np.zeros((rows + side - 1, columns), np.float32)
    for part in range(len(stored)):
        if not used[part]:
            continue
        for down in range(stored.shape[2] - rows + 1):
            for right in range(stored.shape[3] - columns + 1):
                for y in range(rows):
                    inner = squares[REACH : REACH + columns]
                    inner[:] = 0
                    for channel in range(channels):
                        mine, theirs = seen[channel, y], stored[part, channel, y + down, right:]
                        for x in range(columns):
                            inner[x] += (mine[x] - theirs[x]) * (mine[x] - theirs[x])
                    for x in range(columns):
                        total = np.float32(0)
                        for step in range(side):
                            total += squares[x + step]
                        runs[y + REACH, x] = total
                for y in range(rows):
                    for x in range(columns):
                        total = np.float32(0)
                        for step in range(side):
                            total += runs[y + step, x]
                        nearest[y, x] = min(nearest[y, x], total)
    return np.sqrt(nearest)
