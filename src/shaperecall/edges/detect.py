"""Sub-pixel edge points, linked into chains.

References
----------
J. Canny, "A computational approach to edge detection", IEEE TPAMI 8(6), 1986.
R. Grompone von Gioi and G. Randall, "A sub-pixel edge detector: an implementation of the Canny/Devernay algorithm",
Image Processing On Line 7, 2017.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import helper, inlined, kernel
from shaperecall.edges.gradients import MARGIN, UNIT_STEP, Planes, find_ridges, gradient_row
from shaperecall.geometry.plane import cross, dot, scaled
from shaperecall.lanes import WIDTH, where

Records = NDArray[Any]
Record = Any

EDGEL = np.dtype(
    [
        ("place", np.complex64),
        ("normal", np.complex64),  # towards the darker side; the chain runs along 1j times this
        ("strength", np.float32),  # grey levels
        ("chain", np.int32),  # the number of its chain's first point
    ]
)
_POINT = np.dtype([("place", np.complex64), ("normal", np.complex64), ("strength", np.float32)])
# A chain of fewer points than this is a speck.
FEWEST = 4
# Rows of point numbers that are kept while linking: a power of two that spans a gap on either side of a row.
_RING = 8
# Points are placed so many at a time, which fills a vector register.
_BATCH = 8

Numbers = NDArray[np.int32]


class _Rows(NamedTuple):
    """What is known of the last few rows. Each is at its number, modulo the length of the array."""

    filtered: NDArray[np.int16]  # room for `gradient_row`
    gradients: NDArray[np.float32]
    spans: NDArray[np.int64]  # the spans of a row that are not flat
    counts: NDArray[np.int64]  # and how many they are
    columns: Numbers  # of a row's points
    numbers: Numbers  # of the point in each column, from column -2; any less than the row's start is stale
    starts: NDArray[np.int64]  # the number of each row's first point
    samples: NDArray[np.float32]  # room for the gradients at and beside a row's points
    pairs: Numbers  # room for points that may be linked


@inlined
def _apart(points: Records, a: int, b: int) -> float:
    """The squared distance between two points."""
    step = points[np.uint64(b)].place - points[np.uint64(a)].place
    return dot(step, step)


@inlined
def _link(points: Records, after: Numbers, before: Numbers, a: int, b: int, least_cosine: float) -> None:
    """Let ``b`` follow ``a`` if it lies ahead, faces a like way, and is nearer than their present partners."""
    first, second = points[np.uint64(a)], points[np.uint64(b)]
    step = second.place - first.place
    is_ahead = min(cross(first.normal, step), cross(second.normal, step)) >= 0
    if is_ahead & (dot(first.normal, second.normal) >= least_cosine):
        follower, leader = after[np.uint64(a)], before[np.uint64(b)]
        if max(follower, leader) >= 0:
            reach = _apart(points, a, b)
            if follower >= 0 and _apart(points, a, follower) <= reach:
                return
            if leader >= 0 and _apart(points, leader, b) <= reach:
                return
            if follower >= 0:
                before[follower] = -1
            if leader >= 0:
                after[leader] = -1
        after[np.uint64(a)], before[np.uint64(b)] = b, a


@inlined
def _place_row(y: int, rows: _Rows, points: Records) -> None:
    """Make a point of each ridge pixel of a row, at the top of the parabola through it and its neighbours."""
    above, row, below = rows.gradients[(y - 1) % 3, 2], rows.gradients[y % 3], rows.gradients[(y + 1) % 3, 2]
    columns, samples, count = rows.columns[y % _RING], rows.samples, rows.starts[y + 1] - rows.starts[y]
    for n in range(count):
        x = np.uint64(columns[n])
        upright = abs(row[0, x]) >= abs(row[1, x])
        back = where(upright, row[2, x - np.uint64(1)], above[x])
        on = where(upright, row[2, x + np.uint64(1)], below[x])
        samples[0, n], samples[1, n] = row[0, x], row[1, x]
        samples[2, n], samples[3, n], samples[4, n] = back, row[2, x], on
    own = points[rows.starts[y] :]
    for n in range(count + -count % _BATCH):  # the spare points are overwritten by the next row's
        point, across, down = own[n], samples[0, n], samples[1, n]
        back, peak, on = math.sqrt(samples[2, n]), math.sqrt(samples[3, n]), math.sqrt(samples[4, n])
        upright = abs(across) >= abs(down)
        shift = 0.5 * (back - on) / (back + on - 2 * peak - 1e-6)
        point.place = complex(columns[n] + shift * upright, y + shift * (1 - upright))
        point.normal = scaled(complex(across, down), 1 / peak)
        point.strength = (peak - 0.25 * (back - on) * shift) / UNIT_STEP


@inlined
def _link_row(y: int, rows: _Rows, points: Records, after: Numbers, before: Numbers) -> None:
    """Link each point of a row with its neighbours above and to the left."""
    here, earlier, columns = rows.numbers[y % _RING], rows.numbers[(y - 1) % _RING], rows.columns[y % _RING]
    first, first_earlier, found = rows.starts[y], rows.starts[y - 1], 0
    mine, near = rows.pairs[0], rows.pairs[1]
    for k in range(rows.starts[y + 1] - first):
        x, n = columns[k], first + k
        here[np.uint64(x + 2)], after[np.uint64(n)], before[np.uint64(n)] = n, -1, -1
        for side in range(4):  # without a branch, which chance would decide
            other = earlier[np.uint64(x + 1 + side)] if side < 3 else here[np.uint64(x + 1)]
            mine[np.uint64(found)], near[np.uint64(found)] = n, other
            found += other >= (first_earlier if side < 3 else first)
    for k in range(found):
        n, other = mine[k], near[k]
        point, theirs = points[np.uint64(n)], points[np.uint64(other)]
        ahead = cross(point.normal + theirs.normal, theirs.place - point.place) > 0
        _link(points, after, before, where(ahead, n, other), where(ahead, other, n), 0.0)


@inlined
def _close_gaps(y: int, rows: _Rows, points: Records, after: Numbers, before: Numbers) -> None:
    """Join the chains that end in a row to those that begin within two pixels, as at corners and the ends of lines."""
    starts, ends, near, count = rows.starts, rows.pairs[0], rows.pairs[1], 0
    for n in range(starts[y], starts[y + 1]):
        ends[np.uint64(count)] = n
        count += after[np.uint64(n)] < 0
    for n in ends[:count]:
        found, column = 0, rows.columns[y % _RING, n - starts[y]]
        for row in range(max(y - 2, 1), y + 3):
            line, first = rows.numbers[row % _RING], starts[row]
            for k in range(5):
                near[np.uint64(found)] = other = line[np.uint64(column + k)]
                found += other >= first
        heads, leader = 0, before[n]
        for k in range(found):
            near[np.uint64(heads)] = other = near[k]
            heads += (before[np.uint64(other)] < 0) & (other != n) & (other != leader)
        for k in range(heads):
            _link(points, after, before, n, near[k], -0.9)


@inlined
def _scan(planes: Planes, low: float, start: int, rows: _Rows, points: Records, after: Numbers, before: Numbers) -> int:
    """Find and link the points from some row on. Gives the row whose points might not fit, or else the height."""
    height, width = planes.shape[1:]
    starts, gradients, spans, counts = rows.starts, rows.gradients, rows.spans, rows.counts
    for y in range(start, height + 3):
        is_inner = 0 < y < height - 1
        if is_inner and starts[y] + width + _BATCH > len(points):
            return y
        if y + 1 < height:
            ahead = (y + 1) % 3
            counts[ahead] = gradient_row(planes, y + 1, rows.filtered, gradients[ahead], spans[ahead])
        if is_inner:
            above, row, below = gradients[(y - 1) % 3], gradients[y % 3], gradients[(y + 1) % 3]
            sloping, found = spans[y % 3, : counts[y % 3]], rows.columns[y % _RING]
            starts[y + 1] = starts[y] + find_ridges(above, row, below, width, (low * UNIT_STEP) ** 2, sloping, found)
            _place_row(y, rows, points)
            _link_row(y, rows, points, after, before)
        elif y > 0:
            starts[y + 1] = starts[y]
        if y > 3:
            _close_gaps(y - 3, rows, points, after, before)
    return int(height)


@helper
def _grown(items: NDArray[Any]) -> NDArray[Any]:
    """The same items, with room for more."""
    more = np.empty(3 * len(items), items.dtype)
    for n in range(len(items)):
        more[n] = items[n]
    return more


@helper
def _linked_points(planes: Planes, low: float) -> tuple[Records, Numbers, Numbers]:
    """The edge points row by row, and the numbers of those after and before each in its chain, or -1."""
    channels, height, width = planes.shape
    room, size = width // WIDTH * WIDTH + MARGIN, height * width // 8 + 2 * width
    rows = _Rows(
        np.zeros((channels, 2, room), np.int16),
        np.zeros((3, 3, room), np.float32),
        np.empty((3, room // WIDTH), np.int64),
        np.empty(3, np.int64),
        np.zeros((_RING, room), np.int32),
        np.full((_RING, width + 4), -1, np.int32),
        np.zeros(height + 5, np.int64),
        np.ones((5, room), np.float32),
        np.empty((2, 4 * room), np.int32),
    )
    points, after, before = np.empty(size, _POINT), np.empty(size, np.int32), np.empty(size, np.int32)
    y = -1
    while True:
        y = _scan(planes, low, int(y), rows, points, after, before)
        if y == height:
            return points[: rows.starts[height]], after, before
        points, after, before = _grown(points), _grown(after), _grown(before)


@kernel
def trace(planes: Planes, low: float, high: float) -> tuple[Records, Numbers]:
    """The chains of edge points that are all stronger than ``low``, and somewhere than ``high``.

    Gives the points row by row, and their order along the chains, in which the first of each has its bits inverted. A
    closed chain ends with its first point again.
    """
    points, after, before = _linked_points(planes, low)
    strong = np.empty(len(points), np.bool_)
    for n in range(len(points)):  # chains cross the rows, so they are followed in small arrays, which stay in the cache
        strong[n] = points[n].strength >= high
    order, count = np.empty(len(points) + len(points) // FEWEST + 1, np.int32), 0
    for closed in (False, True):  # links are cut as they are followed, so those of closed chains are left
        for head in range(len(points)):
            if after[head] < 0 if closed else before[head] >= 0:
                continue
            n, at, is_strong = head, count, False
            while n >= 0:
                here = np.uint64(n)
                order[np.uint64(at)], is_strong = n, is_strong | strong[here]
                n, at, after[here] = after[here], at + 1, -1
            if at - count >= FEWEST + closed and is_strong:
                order[count], count = ~head, at
    return points, order[:count]


@kernel
def arrange(points: Records, order: NDArray[np.int32], step: float, first: int, edgels: Records) -> None:
    """Store traced points in order as ``edgels``, from the ``first`` on. Their places are multiplied by ``step``."""
    chain = first
    for k in range(len(order)):
        point, edgel = points[np.uint64(max(order[k], ~order[k]))], edgels[np.uint64(first + k)]
        chain = first + k if order[k] < 0 else chain
        edgel.place, edgel.normal = scaled(point.place, step), point.normal
        edgel.strength, edgel.chain = point.strength, chain
