"""A view's outline points, with grids that give the nearest one facing a given way in one look-up."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.pictures.foreground import View
from shaperecall.pictures.outlines import Points, length, respaced, trace

# In a view's pixels: the spacing of outline points, and the side of a cell in the finest grid.
SPACING, CELL = 1.5, 2.0
# Each grid has cells twice as large as the last, and knows of edges this many cells away.
REACH = 3
# A cell holds a point's number in its low bits and its nearness in the high ones, so that the larger value wins.
_NUMBER_BITS = 28


class Edges(NamedTuple):
    """Point n of ``points`` has the outward normal n of ``normals``, which is 0 along the picture's border.

    A row of ``grids`` gives a grid's first cell, width and height. A cell has four slots, for edges that face
    right, left, down and up.
    """

    points: Points
    ends: NDArray[np.int64]
    normals: Points
    cells: NDArray[np.uint32]
    grids: NDArray[np.int64]
    step: float
    width: float
    height: float


def edges_of(view: View) -> Edges:
    points, ends = respaced(*trace(view, shortest=8), SPACING * view.step, 0.1, 4)
    rows, columns = view.image.shape
    grids: list[tuple[int, int, int]] = []
    total, cell = 0, int(CELL)
    while not grids or 8 * cell < max(rows, columns):
        grids.append((total, columns // cell + 1, rows // cell + 1))
        total, cell = total + grids[-1][1] * grids[-1][2], 2 * cell
    size = (columns - 3) * view.step, (rows - 3) * view.step
    cells = np.zeros((total, 4), np.uint32)
    edges = Edges(points, ends, np.zeros(len(points), np.complex64), cells, np.array(grids), view.step, *size)
    _index(edges)
    return edges


@inlined
def in_sight(edges: Edges, place: complex) -> bool:
    """Whether an edge here would be the picture's own, and not its border."""
    margin = 0.25 * edges.step
    return margin < place.real < edges.width - margin and margin < place.imag < edges.height - margin


@kernel
def _index(edges: Edges) -> None:
    points, ends, normals, cells = edges.points, edges.ends, edges.normals, edges.cells
    for chain in range(len(ends) - 1):
        first, last = ends[chain], ends[chain + 1] - 1
        for n in range(first, last):
            if in_sight(edges, points[n]):
                tangent = points[n + 1] - points[n - 1 if n > first else last - 1]
                normals[n] = complex(tangent.imag, -tangent.real) * (1 / (length(tangent) + 1e-9))
        normals[last] = normals[first]
    for level in range(len(edges.grids)):
        first, columns, rows = edges.grids[level, 0], edges.grids[level, 1], edges.grids[level, 2]
        scale = 1 / (CELL * edges.step * (1 << level))
        for n in range(0, len(points), 1 << level):
            normal = normals[n]
            # A point goes into the slots within 70 degrees of its normal; elsewhere it stores a harmless 0.
            across, down = np.uint64(normal.real < 0), np.uint64(2 + (normal.imag < 0))
            is_across, is_down = abs(normal.real) > 0.34, abs(normal.imag) > 0.34
            for k in range(-REACH, REACH + 1):
                x, y = points[n].real * scale + k * normal.real, points[n].imag * scale + k * normal.imag
                if 0 <= x < columns and 0 <= y < rows:
                    cell = np.uint64(first + int(y) * columns + int(x))
                    off = k - (x - int(x) - 0.5) * normal.real - (y - int(y) - 0.5) * normal.imag
                    value = int(15.9 - 4 * abs(off)) << _NUMBER_BITS | n
                    cells[cell, across] = max(cells[cell, across], value * is_across)
                    cells[cell, down] = max(cells[cell, down], value * is_down)


@inlined
def level_for(edges: Edges, reach: float) -> int:
    """The finest grid that knows of edges this far away."""
    level = 0
    while level < len(edges.grids) - 1 and (REACH + 1) * CELL * edges.step * (1 << level) < reach:
        level += 1
    return level


@inlined
def nearest(edges: Edges, level: int, place: complex, normal: complex) -> int:
    """The number of an outline point near a place `in_sight` that faces about this way, or -1."""
    scale = 1 / (CELL * edges.step * (1 << level))
    cell = edges.grids[level, 0] + int(place.imag * scale) * edges.grids[level, 1] + int(place.real * scale)
    slot = np.int64(normal.real < 0) if abs(normal.real) > abs(normal.imag) else 2 + (normal.imag < 0)
    value = edges.cells[np.uint64(cell), np.uint64(slot)]
    if value == 0:
        return -1
    n = int(value) & ((1 << _NUMBER_BITS) - 1)
    # The cell's point is only near; slide along its outline to the one abreast.
    gap = place - edges.points[np.uint64(n)]
    along = (gap * edges.normals[np.uint64(n)].conjugate()).imag
    slid = min(max(n + int(np.floor(along / (SPACING * edges.step) + 0.5)), 0), len(edges.points) - 1)
    rest = place - edges.points[np.uint64(slid)]
    return slid if rest.real**2 + rest.imag**2 < gap.real**2 + gap.imag**2 else n


@inlined
def separation(edges: Edges, n: int, place: complex, normal: complex) -> tuple[float, float]:
    """How far outline point n lies beyond the tangent at a place, and the cosine between their normals.

    Measuring along the mean of the two normals cancels the error that curvature would add.
    """
    theirs, gap = edges.normals[np.uint64(n)], edges.points[np.uint64(n)] - place
    mean = 0.5 * (theirs + normal)
    return gap.real * mean.real + gap.imag * mean.imag, theirs.real * normal.real + theirs.imag * normal.imag


@inlined
def chain_of(edges: Edges, n: int) -> int:
    """The number of the outline that point n lies on."""
    first, beyond = 0, len(edges.ends) - 1
    while beyond - first > 1:
        middle = (first + beyond) // 2
        first, beyond = (middle, beyond) if edges.ends[middle] <= n else (first, middle)
    return first


@inlined
def is_straight(edges: Edges, n: int, arm: int) -> bool:
    """Whether the outline faces the same way ``arm`` points before and after point n."""
    before, after = edges.normals[max(n - arm, 0)], edges.normals[min(n + arm, len(edges.normals) - 1)]
    return bool(before.real * after.real + before.imag * after.imag > 0.98)


def roughness(edges: Edges) -> float:
    """How far a typical outline point strays from a smooth curve through its neighbours, in pixels."""
    points = edges.points
    if len(points) < 16:
        return 0.0
    wiggle = 6 * points[4:-4] - 4 * (points[2:-6] + points[6:-2]) + points[:-8] + points[8:]
    across = np.abs((wiggle * edges.normals[4:-4].conj()).real)
    return float(np.median(across)) / (0.675 * math.sqrt(70))  # the median of that sum over unit normal noise
