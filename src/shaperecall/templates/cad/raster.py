"""Draw polygons with the exact share of each pixel that they cover."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shaperecall.templates.cad.figures import Path


def winding(polygons: Sequence[Path], shape: tuple[int, int]) -> NDArray[np.float64]:
    """The mean winding number over each pixel, by accumulating signed areas as font rasterisers do.

    Parameters
    ----------
    polygons : sequence of ndarray
        Points x + iy within the picture, whose pixel in row r and column c spans c to c + 1 and r to r + 1.
    shape : tuple of int
        The picture's (height, width).

    Returns
    -------
    ndarray of that shape
        1 inside a polygon of positive `area`, and -1 inside one that runs the other way.
    """
    starts = np.concatenate(polygons)
    steps = np.concatenate([np.roll(polygon, -1) for polygon in polygons]) - starts
    # Cut each edge at the grid, so that every piece lies in one pixel. Edge n spans the parameters from n to n + 1.
    cuts = [np.arange(len(starts) + 1.0), _crossings(starts.real, steps.real), _crossings(starts.imag, steps.imag)]
    at = np.sort(np.concatenate(cuts))
    halfway = (at[:-1] + at[1:]) / 2
    edge = np.minimum(halfway.astype(np.intp), len(starts) - 1)
    middle, rise = starts[edge] + (halfway - edge) * steps[edge], -np.diff(at) * steps.imag[edge]
    height, width = shape
    row, column = middle.imag.astype(np.intp).clip(0, height - 1), middle.real.astype(np.intp).clip(0, width - 1)
    # A piece covers the part of its pixel that is to its right, and all of each later pixel in the row.
    cell, left = row * (width + 1) + column, rise * (middle.real - column)
    changes = np.bincount(np.r_[cell, cell + 1], np.r_[rise - left, left], height * (width + 1))
    rows = np.asarray(changes, float).reshape(height, width + 1)
    return np.cumsum(rows, axis=1, out=rows)[:, :width]


def area(polygon: Path) -> float:
    """The signed area, positive if the polygon runs clockwise with y downwards."""
    points = polygon - polygon[0]
    return float((points[:-1].conj() * points[1:]).imag.sum() / 2)


def _crossings(starts: NDArray[np.float64], steps: NDArray[np.float64]) -> NDArray[np.float64]:
    """The parameters at which edges pass a whole number."""
    first = np.floor(np.minimum(starts, starts + steps)) + 1
    counts = (np.ceil(np.maximum(starts, starts + steps)) - first).clip(0).astype(np.intp)
    edge = np.repeat(np.arange(len(starts)), counts)
    lines = first[edge] + np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]
    return np.asarray(edge + (lines - starts[edge]) / steps[edge])
