"""Sub-pixel edge points, linked into chains.

References
----------
J. Canny, "A computational approach to edge detection", IEEE TPAMI 8(6), 1986.
R. Grompone von Gioi and G. Randall, "A sub-pixel edge detector: an implementation of the Canny/Devernay algorithm",
Image Processing On Line 7, 2017.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import helper, inlined, kernel
from shaperecall.edges.gradients import UNIT_STEP, Planes, darkward, gradient_row, mark_ridges
from shaperecall.geometry.plane import cross, dot, scaled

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
_LINKED = np.dtype(
    [
        ("place", np.complex64),
        ("normal", np.complex64),
        ("strength", np.float32),
        ("column", np.int32),
        ("after", np.int32),
        ("before", np.int32),
        ("onward", np.float32),  # the squared distances to those two
        ("backward", np.float32),
    ]
)
# A chain of fewer points than this is a speck.
FEWEST = 4
# Rows of point numbers that are kept while linking: a power of two that spans a gap on either side of a row.
_RING = 8
# Of a point: it is strong enough to keep its chain, another leads to it, and it is in a chain already.
_STRONG, _LED, _TAKEN = 1, 2, 4


@inlined
def _link(points: Records, a: int, b: int, least_cosine: float) -> None:
    """Let ``b`` follow ``a`` if it lies ahead, faces a like way, and is nearer than their present partners."""
    first, second = points[np.uint64(a)], points[np.uint64(b)]
    step = second.place - first.place
    reach = dot(step, step)
    is_ahead = min(cross(first.normal, step), cross(second.normal, step)) >= 0
    if is_ahead & (dot(first.normal, second.normal) >= least_cosine) & (reach < min(first.onward, second.backward)):
        if first.after >= 0:
            points[first.after].before, points[first.after].backward = -1, math.inf
        if second.before >= 0:
            points[second.before].after, points[second.before].onward = -1, math.inf
        first.after, first.onward, second.before, second.backward = b, reach, a, reach


@inlined
def _add_row(
    y: int,
    marks: NDArray[np.uint8],
    words: NDArray[np.uint64],
    slopes: NDArray[np.int16],
    power: NDArray[np.float32],
    upright: NDArray[np.uint8],
    numbers: NDArray[np.int32],
    starts: NDArray[np.int64],
    near: NDArray[np.int32],
    points: Records,
) -> None:
    """Make a point of each marked pixel, and link it with its neighbours so far."""
    count, above, row, below = starts[y], power[(y - 1) % 3], power[y % 3], power[(y + 1) % 3]
    here, earlier = numbers[y % _RING], numbers[(y - 1) % _RING]
    for word in range(len(words)):
        left = words[word]
        while left:
            lowest = left & (~left + np.uint64(1))
            left ^= lowest
            x = 8 * word + int(
                np.int64((lowest * np.uint64(0x0001020304050607)) >> np.uint64(56))
            )  # the byte that is set
            back = math.sqrt(row[x - 1] if upright[x] else above[x])
            on, peak = math.sqrt(row[x + 1] if upright[x] else below[x]), math.sqrt(row[x])
            shift = 0.5 * (back - on) / (back + on - 2 * peak - 1e-6)
            point = points[np.uint64(count)]
            point.place = complex(x + shift * upright[x], y + shift * (1 - upright[x]))
            point.normal = scaled(darkward(slopes, x), 1 / peak)
            point.strength = (peak - 0.25 * (back - on) * shift) / UNIT_STEP
            point.column, point.after, point.before, here[x + 2] = x, -1, -1, count
            point.onward = point.backward = math.inf
            found = 0
            for k in range(4):  # without a branch, which chance would decide
                near[np.uint64(found)] = other = earlier[np.uint64(x + 1 + k)] if k < 3 else here[np.uint64(x + 1)]
                found += other >= starts[np.uint64(y - (k < 3))]
            for k in range(found):
                other = near[k]
                theirs = points[np.uint64(other)]
                ahead = cross(point.normal + theirs.normal, theirs.place - point.place) > 0
                _link(points, count if ahead else other, other if ahead else count, 0.0)
            count += 1
    starts[y + 1] = count


@inlined
def _close_gaps(
    y: int, numbers: NDArray[np.int32], starts: NDArray[np.int64], near: NDArray[np.int32], points: Records
) -> None:
    """Join the chains that end in a row to those that begin within two pixels, as at corners and the ends of lines."""
    for n in range(starts[y], starts[y + 1]):
        if points[n].after >= 0:
            continue
        found, column = 0, points[n].column
        for row in range(max(y - 2, 1), y + 3):
            line, first = numbers[row % _RING], starts[row]
            for k in range(5):
                near[np.uint64(found)] = other = line[np.uint64(column + k)]
                found += other >= first
        heads = 0
        for k in range(found):
            near[np.uint64(heads)] = other = near[k]
            heads += (points[np.uint64(other)].before < 0) & (other != n) & (other != points[n].before)
        for k in range(heads):
            _link(points, n, near[k], -0.9)


@helper
def _linked_points(planes: Planes, low: float) -> Records:
    channels, height, width = planes.shape
    columns, slopes = np.empty((2, width + 4), np.int16), np.empty((2, channels, 2, width), np.int16)
    power, upright = np.zeros((3, width), np.float32), np.zeros((2, width), np.uint8)
    words, numbers = np.zeros(width // 8 + 1, np.uint64), np.full((_RING, width + 4), -1, np.int32)
    marks, starts = words.view(np.uint8), np.zeros(height + 5, np.int64)
    points, near = np.empty(height * width // 16 + 2 * width, _LINKED), np.empty(26, np.int32)
    for y in range(-1, height + 3):
        if y + 1 < height:
            gradient_row(planes, y + 1, columns, slopes[(y + 1) & 1], power[(y + 1) % 3], upright[(y + 1) & 1])
        if 0 < y < height - 1:
            if starts[y] + width > len(points):
                more = np.empty(3 * len(points), _LINKED)
                more[: starts[y]] = points[: starts[y]]
                points = more
            mark_ridges(
                power[(y - 1) % 3], power[y % 3], power[(y + 1) % 3], upright[y & 1], (low * UNIT_STEP) ** 2, marks
            )
            _add_row(y, marks, words, slopes[y & 1], power, upright[y & 1], numbers, starts, near, points)
        elif y > 0:
            starts[y + 1] = starts[y]
        if y > 3:
            _close_gaps(y - 3, numbers, starts, near, points)
    return points[: starts[height]]


@kernel
def trace(planes: Planes, low: float, high: float) -> tuple[Records, NDArray[np.int32]]:
    """The chains of edge points that are all stronger than ``low``, and somewhere than ``high``.

    Gives the points row by row, and their order along the chains, in which the first of each has its bits inverted. A
    closed chain ends with its first point again.
    """
    points = _linked_points(planes, low)
    # Chains cross the rows, so they are followed in small arrays, which stay in the cache.
    after, states = np.empty(len(points), np.int32), np.empty(len(points), np.uint8)
    for n in range(len(points)):
        after[n], states[n] = points[n].after, _STRONG * (points[n].strength >= high) + _LED * (points[n].before >= 0)
    order, count = np.empty(len(points) + len(points) // FEWEST + 1, np.int32), 0
    for closed in (False, True):
        for head in range(len(points)):
            if states[head] & (_TAKEN if closed else _LED):
                continue
            n, at, met = head, count, 0
            while n >= 0:
                here = np.uint64(n)
                order[np.uint64(at)], met = n, met | states[here]
                n, at, after[here] = after[here], at + 1, -1
                states[here] |= _TAKEN
            if at - count >= FEWEST + closed and met & _STRONG:
                order[count], count = ~head, at
    return points, order[:count]


@kernel
def arrange(points: Records, order: NDArray[np.int32], step: float, first: int, edgels: Records) -> None:
    """Store traced points in order as ``edgels``, from the ``first`` on. Their places are multiplied by ``step``."""
    chain = first
    for k in range(len(order)):
        point, edgel = points[np.uint64(max(order[k], ~order[k]))], edgels[np.uint64(first + k)]
        chain = first + k if order[k] < 0 else chain
        edgel.place, edgel.normal, edgel.strength, edgel.chain = (
            scaled(point.place, step),
            point.normal,
            point.strength,
            chain,
        )
