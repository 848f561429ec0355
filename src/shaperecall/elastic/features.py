"""Describe a canvas by the directions of its edges, pooled in cells, and compare descriptions area by area.

These are the gradient direction features of character recognition (Liu, Nakashima, Sako and Fujisawa, 2003). They need
no cut between ink and ground, so highlights and shadows count like any other edge.
"""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import helper, kernel
from shaperecall.elastic.canvas import SIDE

DIRECTIONS = 8
COARSE_CELLS, MEDIUM_CELLS, FINE_CELLS = 6, 10, 16  # along a side
LENGTH = DIRECTIONS * COARSE_CELLS**2  # of a descriptor
AREA = 5  # the side of an area, in fine cells
SHIFT = 1  # how many fine cells an area may move to its counterpart
_OVERLAP = 0.6  # the deviation of a cell's Gaussian, in cells


def _pools(cells: int, span: float) -> NDArray[np.float32]:
    """Gaussian weights, of shape (cells, pixels), for cells that divide this share of the canvas's side."""
    pitch = span * SIDE / cells
    centres = (np.arange(cells) - (cells - 1) / 2) * pitch + (SIDE - 1) / 2
    deviations = (np.arange(SIDE) - centres[:, None]) / (_OVERLAP * pitch)
    return np.where(abs(deviations) < 3, np.exp(-0.5 * deviations**2), 0).astype(np.float32)


COARSE = _pools(COARSE_CELLS, 0.9)  # few shapes reach the rim
MEDIUM, FINE = _pools(MEDIUM_CELLS, 1), _pools(FINE_CELLS, 1)

# Cells lie flat inside an empty rim, so that a shift is an offset and every loop is one long run.
_RIM = SHIFT + AREA - 1
_ROW = FINE_CELLS + _RIM
_START = (_RIM + 1) * _ROW
_FLAT = 2 * _START + FINE_CELLS * _ROW
_STEP = SHIFT * (_ROW + 1)  # the largest offset of a shift
_AREAS = _FLAT - 2 * _STEP - (AREA - 1) * (_ROW + 1)


@helper
def _slopes(canvas: NDArray[np.uint8], slopes: NDArray[np.float32]) -> None:
    """Write Sobel's slopes along x and y, of shape (2, pixels). They are 0 on the outermost pixels."""
    flat, along_x, along_y = canvas.ravel(), slopes[0, SIDE + 1 :], slopes[1, SIDE + 1 :]
    for i in range(SIDE * (SIDE - 2) - 2):
        falling = np.float32(flat[i + 2 * SIDE + 2]) - np.float32(flat[i])
        rising = np.float32(flat[i + 2]) - np.float32(flat[i + 2 * SIDE])
        along_x[i] = falling + rising + np.float32(2) * (np.float32(flat[i + SIDE + 2]) - np.float32(flat[i + SIDE]))
        along_y[i] = falling - rising + np.float32(2) * (np.float32(flat[i + 2 * SIDE + 1]) - np.float32(flat[i + 1]))
    for y in range(SIDE):
        for axis in range(2):
            slopes[axis, y * SIDE] = slopes[axis, y * SIDE + SIDE - 1] = 0


@kernel
def describe(canvases: NDArray[np.uint8], pools: NDArray[np.float32], directions: int) -> NDArray[np.float32]:
    """The root of the share of each canvas's edges that faces each direction about each cell.

    Parameters
    ----------
    canvases : uint8 array of shape (n, SIDE, SIDE)
    pools : float32 array of shape (cells, SIDE)
        The weight of each pixel along a side in each cell.
    directions : int
        Into how many the circle is divided; more than 4.

    Returns
    -------
    float32 array of shape (n, columns, directions, rows)
        Of unit norm for each canvas, or 0 for a blank one.
    """
    cells, narrowness = len(pools), np.float32(1 / math.tan(2 * math.pi / directions))
    described = np.zeros((len(canvases), cells, directions * cells), np.float32)
    slopes, facing = np.zeros((2, SIDE * SIDE), np.float32), np.empty(SIDE * SIDE, np.float32)
    band, bands = np.empty(SIDE, np.float32), np.empty((SIDE, directions * cells), np.float32)
    for n in range(len(canvases)):
        _slopes(canvases[n], slopes)
        for direction in range(directions):
            turn = 2 * math.pi * (direction + 0.5) / directions  # off the axes, or a slight tilt would count for much
            cos, sin = np.float32(math.cos(turn)), np.float32(math.sin(turn))
            for i in range(SIDE * SIDE):  # a slope is shared between the two directions on either side of it
                ahead, aside = slopes[0, i] * cos + slopes[1, i] * sin, slopes[1, i] * cos - slopes[0, i] * sin
                facing[i] = max(ahead - narrowness * abs(aside), np.float32(0))
            for row in range(cells):
                for x in range(SIDE):
                    pool = np.float32(0)
                    for y in range(SIDE):
                        pool += pools[row, y] * facing[y * SIDE + x]
                    band[x] = pool
                for x in range(SIDE):
                    bands[x, direction * cells + row] = band[x]
        for column in range(cells):
            for x in range(SIDE):
                weight = pools[column, x]
                if weight > 0:
                    for i in range(directions * cells):
                        described[n, column, i] += weight * bands[x, i]
        pooled, total = described[n].ravel(), np.float32(1e-9)
        for i in range(len(pooled)):
            total += pooled[i]
        for i in range(len(pooled)):
            pooled[i] = np.sqrt(pooled[i] / total)
    return described.reshape(len(canvases), cells, directions, cells)


def descriptors(canvases: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Each canvas's coarse description, as a row of `LENGTH` values."""
    return describe(canvases, COARSE, DIRECTIONS).reshape(-1, LENGTH)


def direction_profiles(canvases: NDArray[np.uint8]) -> NDArray[np.float32]:
    """A row for each canvas, in twice the directions: once two are registered, they differ most in how edges run."""
    return describe(canvases, MEDIUM, 2 * DIRECTIONS).reshape(len(canvases), -1)


@helper
def _lay_flat(described: NDArray[np.float32], flat: NDArray[np.float32]) -> None:
    for column in range(FINE_CELLS):
        for direction in range(DIRECTIONS):
            for row in range(FINE_CELLS):
                flat[direction, _START + column * _ROW + row] = described[column, direction, row]


@kernel
def elastic_distances(query: NDArray[np.float32], others: NDArray[np.float32]) -> NDArray[np.float64]:
    """The share of the edges that is left when each area meets its best counterpart.

    This is the image distortion model (Keysers, Deselaers, Gollan and Ney, 2007), taken both ways.

    Parameters
    ----------
    query, others : float32 arrays
        The `FINE` description of one canvas, and those of n others.

    Returns
    -------
    array of shape (n,)
        0 for equal canvases, and about 1 from a blank one.
    """
    distances = np.empty(len(others))
    seen, stored = np.zeros((DIRECTIONS, _FLAT), np.float32), np.zeros((DIRECTIONS, _FLAT), np.float32)
    misfit, strips = np.empty(_FLAT, np.float32), np.empty(_FLAT, np.float32)
    best_of_seen, best_of_stored = np.empty(_FLAT, np.float32), np.empty(_FLAT, np.float32)
    _lay_flat(query, seen)
    for n in range(len(others)):
        _lay_flat(others[n], stored)
        best_of_seen[:] = best_of_stored[:] = np.inf
        for dy in range(-SHIFT, SHIFT + 1):
            for dx in range(-SHIFT, SHIFT + 1):
                offset = np.uint64(_STEP + dy * _ROW + dx)
                for i in range(_FLAT - 2 * _STEP):
                    cell = np.float32(0)
                    for direction in range(DIRECTIONS):
                        cell += (seen[direction, _STEP + i] - stored[direction, offset + np.uint64(i)]) ** 2
                    misfit[i] = cell
                for i in range(_AREAS + AREA - 1):
                    strip = np.float32(0)
                    for step in range(AREA):
                        strip += misfit[i + step * _ROW]
                    strips[i] = strip
                shifted = best_of_stored[offset:]
                for i in range(_AREAS):
                    area = np.float32(0)
                    for step in range(AREA):
                        area += strips[i + step]
                    best_of_seen[i], shifted[i] = min(best_of_seen[i], area), min(shifted[i], area)
        total = np.float32(0)
        for i in range(_AREAS):
            total += best_of_seen[i] + best_of_stored[_STEP + i]
        distances[n] = total / (2 * AREA**2)
    return distances
