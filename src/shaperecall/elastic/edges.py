"""Compare canvases by their edges: roughly, pooled by direction, and finely, area by area."""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import helper, kernel
from shaperecall.elastic.canvas import SIDE

DIRECTIONS, CELLS = 8, 6
LENGTH = DIRECTIONS * CELLS**2
TYPICAL = 40  # the RMS value of a descriptor, which leaves room in a byte for its peaks
SHIFT = 2  # how far an area may move to its counterpart
AREA = 5

_PITCH = 0.8 * SIDE / CELLS  # the rim of the canvas is nearly always empty
_CENTRES = (np.arange(CELLS) - (CELLS - 1) / 2) * _PITCH + (SIDE - 1) / 2
POOLS = np.exp(-0.5 * ((np.arange(SIDE) - _CENTRES[:, None]) / (0.6 * _PITCH)) ** 2).astype(np.float32)

# Pictures lie flat inside a rim of ground, so that a shift is an offset and every loop is one long run.
_RIM = SHIFT + AREA // 2
_ROW = SIDE + _RIM
_START, _RUN = (_RIM + 1) * _ROW, SIDE * _ROW
_FLAT = 2 * _START + _RUN


@helper
def _sobel(canvas: NDArray[np.uint8], slopes: NDArray[np.float32]) -> None:
    """Write the slopes along x and y, flat, leaving the outermost pixels as they are."""
    for y in range(1, SIDE - 1):
        above, row, below = canvas[y - 1], canvas[y], canvas[y + 1]
        along_x, along_y = slopes[0, _START + y * _ROW + 1 :], slopes[1, _START + y * _ROW + 1 :]
        for x in range(SIDE - 2):
            falling = np.float32(below[x + 2]) - np.float32(above[x])
            rising = np.float32(above[x + 2]) - np.float32(below[x])
            along_x[x] = falling + rising + np.float32(2) * (np.float32(row[x + 2]) - np.float32(row[x]))
            along_y[x] = falling - rising + np.float32(2) * (np.float32(below[x + 1]) - np.float32(above[x + 1]))


@kernel
def descriptors(canvases: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """For each canvas, the root of how much edge faces each direction about each cell, scaled to `TYPICAL`."""
    described = np.empty((len(canvases), LENGTH), np.uint8)
    slopes = np.zeros((2, _FLAT), np.float32)
    along_x, along_y = slopes[0, _START:], slopes[1, _START:]
    facing, band, pooled = np.empty(_RUN, np.float32), np.empty(SIDE, np.float32), np.empty(LENGTH, np.float32)
    for n in range(len(canvases)):
        _sobel(canvases[n], slopes)
        total = np.float32(1e-9)
        for direction in range(DIRECTIONS):
            turn = 2 * math.pi * direction / DIRECTIONS
            cos, sin = np.float32(math.cos(turn)), np.float32(math.sin(turn))
            for i in range(_RUN):  # a slope is shared between the two directions on either side of it
                ahead, aside = along_x[i] * cos + along_y[i] * sin, along_y[i] * cos - along_x[i] * sin
                facing[i] = max(ahead - abs(aside), np.float32(0))
            for row in range(CELLS):
                for x in range(SIDE):
                    pool = np.float32(0)
                    for y in range(SIDE):
                        pool += POOLS[row, y] * facing[y * _ROW + x]
                    band[x] = pool
                for column in range(CELLS):
                    pool = np.float32(0)
                    for x in range(SIDE):
                        pool += POOLS[column, x] * band[x]
                    pooled[(direction * CELLS + row) * CELLS + column] = pool
                    total += pool
        gain = np.float32(LENGTH * TYPICAL**2 / total)
        for i in range(LENGTH):
            described[n, i] = np.int32(min(np.sqrt(pooled[i] * gain) + np.float32(0.5), np.float32(255)))
    return described


@helper
def _edges(canvas: NDArray[np.uint8], edges: NDArray[np.float32]) -> None:
    """Slopes cut to the root of their length, so that direction counts for more than contrast; of unit norm."""
    _sobel(canvas, edges)
    along_x, along_y = edges[0], edges[1]
    total = np.float32(1e-9)
    for i in range(_FLAT):
        total += np.sqrt(along_x[i] ** 2 + along_y[i] ** 2)
    for i in range(_FLAT):
        gain = np.float32(1) / np.sqrt(total * np.sqrt(along_x[i] ** 2 + along_y[i] ** 2 + np.float32(1)))
        along_x[i] *= gain
        along_y[i] *= gain


@kernel
def elastic_distances(query: NDArray[np.uint8], canvases: NDArray[np.uint8]) -> NDArray[np.float64]:
    """For each canvas, how much of the query's edges is left when each area meets its best counterpart there.

    This is the image distortion model of Keysers and others. Equal pictures are 0 apart, and a
    picture is about 1 from a blank one.
    """
    distances = np.empty(len(canvases))
    seen, stored = np.zeros((2, _FLAT), np.float32), np.zeros((2, _FLAT), np.float32)
    misfit, columns, best = np.empty(_FLAT, np.float32), np.empty(_FLAT, np.float32), np.empty(_RUN, np.float32)
    first = _START - AREA // 2 * (_ROW + 1)  # the corner of the area about the first pixel
    _edges(query, seen)
    seen_x, seen_y = seen[0, first:], seen[1, first:]
    for n in range(len(canvases)):
        _edges(canvases[n], stored)
        best[:] = np.inf
        for dy in range(-SHIFT, SHIFT + 1):
            for dx in range(-SHIFT, SHIFT + 1):
                stored_x, stored_y = stored[0, first + dy * _ROW + dx :], stored[1, first + dy * _ROW + dx :]
                for i in range(_RUN + (AREA - 1) * (_ROW + 1)):
                    misfit[i] = (seen_x[i] - stored_x[i]) ** 2 + (seen_y[i] - stored_y[i]) ** 2
                for i in range(_RUN + AREA - 1):
                    column = np.float32(0)
                    for step in range(AREA):
                        column += misfit[i + step * _ROW]
                    columns[i] = column
                for i in range(_RUN):
                    area = np.float32(0)
                    for step in range(AREA):
                        area += columns[i + step]
                    best[i] = min(best[i], area)
        total = np.float32(0)
        for i in range(_RUN):
            total += best[i]
        distances[n] = total / AREA**2
    return distances
