"""A memory of small areas: how unlike each area of a part is to all that good parts show near that place."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import kernel
from shaperecall.pictures.raster import Levels, blurred, gradients, grey_of

CELL = 4  # pixels
REACH = 3  # an area runs this many cells each way from its middle
CREEP = (1, 4)  # how many cells an area may move across the part, and along it
_ORIENTATIONS = 6
_POOLING = 2.5  # pixels
_FLAT = 1e-3  # a slope, in contrasts a pixel, below which the square root would only magnify noise
_TONE_WEIGHT = 0.2  # beside a hue's: shadows and highlights change the one, and hardly the other
_OPPONENTS = np.array([[1, -1, 0], [1, 1, -2]], np.float32).T / np.sqrt([2, 6], dtype=np.float32)  # red, yellow


def features(picture: Levels) -> Levels:
    """For each cell of a picture in units of contrast: the strength of edges at each orientation, tone and hue.

    The result has the shape (features, rows, columns).
    """
    channels = picture.shape[2]
    grey = grey_of(picture) * np.float32(channels**0.5)
    slope, direction = cv2.cartToPolar(*gradients(blurred(grey, 0.7)))
    turn = direction * np.float32(_ORIENTATIONS / np.pi) % _ORIENTATIONS
    apart = (np.abs(turn - n) for n in range(_ORIENTATIONS))
    edges = (slope * (1 - np.minimum(steps, _ORIENTATIONS - steps)).clip(0) for steps in apart)
    hues = (_pooled(picture) @ _OPPONENTS).transpose(2, 0, 1) if channels == 3 else ()
    return np.array([*(np.sqrt(_pooled(edge) + _FLAT) for edge in edges), _TONE_WEIGHT * _pooled(grey), *hues])


def at_cells(picture: NDArray[Any]) -> NDArray[Any]:
    """The pixel in the middle of each cell."""
    return picture[CELL // 2 :: CELL, CELL // 2 :: CELL]


def _pooled(picture: Levels) -> Levels:
    return at_cells(blurred(picture, _POOLING))


def padded(stored: Levels) -> Levels:
    """Stored features, of shape (parts, features, rows, columns), with room for areas to creep."""
    return np.pad(stored, ((0, 0), (0, 0), *((steps, steps) for steps in CREEP)), "edge")


def nearest_areas(seen: Levels, stored: Levels, used: NDArray[np.bool_]) -> Levels:
    """For the area about each cell, the distance to the nearest that a used, `padded` part has within the creep."""
    (channels, rows, columns), width = seen.shape, stored.shape[3]
    # Rows are laid end to end, so that the loops are long. The gaps between them are wider than an area's reach.
    flat = np.pad(seen, ((0, 0), (0, 0), (0, width - columns))).reshape(channels, -1)
    within = np.tile(np.arange(width) < columns, rows)[: columns - width].astype(np.float32)
    moves = (np.arange(2 * CREEP[0] + 1)[:, None] * width + np.arange(2 * CREEP[1] + 1)).ravel()
    squares = _least_squares(flat, within, stored.reshape(len(stored), channels, -1), used, moves, width)
    return np.sqrt(squares.reshape(rows, width)[:, :columns])


@kernel
def _least_squares(
    seen: Levels, within: Levels, stored: Levels, used: NDArray[np.bool_], moves: NDArray[np.intp], width: int
) -> Levels:
    side, size = 2 * REACH + 1, seen.shape[1]
    least, runs = np.full(size, np.inf, np.float32), np.zeros(size + (side - 1) * width, np.float32)
    squares = np.zeros(len(runs) + side - 1, np.float32)
    inner = squares[REACH * (width + 1) :][: len(within)]
    for part in np.flatnonzero(used):
        for move in moves:
            inner[:] = 0
            for channel in range(len(seen)):
                mine, theirs = seen[channel], stored[part, channel, move:]
                for n in range(len(inner)):
                    inner[n] += (mine[n] - theirs[n]) * (mine[n] - theirs[n])
            for n in range(len(inner)):
                inner[n] *= within[n]
            for n in range(len(runs)):
                total = np.float32(0)
                for step in range(side):
                    total += squares[np.uint64(n + step)]
                runs[n] = total
            for n in range(size):
                total = np.float32(0)
                for step in range(side):
                    total += runs[np.uint64(n + step * width)]
                least[n] = min(least[n], total)
    return least
