"""Sub-pixel outlines, as chains of complex points x + iy.

Seen on screen, an outline runs with the ink on its right, so that its outward normal is -i times its tangent.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import helper, inlined, kernel
from shaperecall.pictures.foreground import CUT, View

Points = NDArray[np.complex64]


class Chains(NamedTuple):
    """Chain n is ``points[ends[n]:ends[n + 1]]``. A closed chain ends with its first point."""

    points: Points
    ends: NDArray[np.int64]


def trace(view: View, shortest: int) -> Chains:
    """Every outline of ``shortest`` points or more, holes too."""
    return Chains(*_trace(view.image, np.zeros(view.image.size // 8 + 1, np.uint8), view.step, shortest))


@helper
def _grown(items: NDArray[Any], needed: int) -> NDArray[Any]:
    larger = np.empty(2 * needed, items.dtype)
    for n in range(len(items)):
        larger[n] = items[n]
    return larger


@inlined
def _follow(image: NDArray[np.uint8], seen: NDArray[np.uint8], x: int, y: int, step: float, points: Points) -> int:
    """March around one outline from the left edge of ink pixel (x, y); the number of points, stored if they fit."""
    ink_x, ink_y, out_x, out_y, count = x, y, -1, 0, 0
    while True:
        inner, outer = np.float32(image[ink_y, ink_x]), np.float32(image[ink_y + out_y, ink_x + out_x])
        share = (inner - CUT) / (inner - outer)
        if count < len(points):
            points[count] = complex((ink_x - 1 + share * out_x) * step, (ink_y - 1 + share * out_y) * step)
        count += 1
        if out_x == -1:
            if count > 1 and ink_x == x and ink_y == y:
                return count
            pixel = ink_y * image.shape[1] + ink_x
            seen[pixel >> 3] |= 1 << (pixel & 7)
        on_x, on_y = -out_y, out_x
        if image[ink_y + on_y + out_y, ink_x + on_x + out_x] > CUT:
            ink_x, ink_y, out_x, out_y = ink_x + on_x + out_x, ink_y + on_y + out_y, -on_x, -on_y
        elif image[ink_y + on_y, ink_x + on_x] > CUT:
            ink_x, ink_y = ink_x + on_x, ink_y + on_y
        else:
            out_x, out_y = on_x, on_y


@kernel
def _trace(
    image: NDArray[np.uint8], seen: NDArray[np.uint8], step: float, shortest: int
) -> tuple[Points, NDArray[np.int64]]:
    """``seen`` has a bit for each pixel, set once the outline along its left side has been followed."""
    points, ends, chains = np.empty(4096, np.complex64), np.zeros(64, np.int64), np.int64(0)
    words = np.zeros(image.shape[1] // 8 + 1, np.uint64)
    starts = words.view(np.uint8)  # where ink begins along a row, so that eight blank pixels are passed at once
    for y in range(1, image.shape[0] - 1):
        row, after, x = image[y], image[y, 1:], 0
        for n in range(len(after)):
            starts[n] = (after[n] > 127) & (row[n] <= 127)
        while x < len(after):
            if words[x >> 3] == 0:
                x += 8
                continue
            x += 1
            pixel = y * len(row) + x
            if not starts[x - 1] or seen[pixel >> 3] >> (pixel & 7) & 1:
                continue
            start = ends[chains]
            count = _follow(image, seen, x, y, step, points[start:])
            if start + count > len(points):
                points = _grown(points, start + count)
                _follow(image, seen, x, y, step, points[start:])
            if count > shortest:
                chains += 1
                if chains == len(ends):
                    ends = _grown(ends, chains)
                ends[chains] = start + count
    return points[: ends[chains]], ends[: chains + 1]


@inlined
def length(step: complex) -> float:
    """The absolute value, without the care for overflow that makes ``abs`` slow."""
    return float(np.sqrt(step.real * step.real + step.imag * step.imag))


@kernel
def respaced(
    points: Points, ends: NDArray[np.int64], spacing: float, give: float, fewest: int
) -> tuple[Points, NDArray[np.int64]]:
    """The chains smoothed, each point giving ``give`` to either neighbour, then cut into even steps near ``spacing``.

    Chains of fewer than ``fewest`` steps are dropped.
    """
    smooth, steps = np.empty(len(points), np.complex64), np.empty(len(points), np.float32)
    totals, room = np.zeros(len(ends), np.float64), 0
    for chain in range(len(ends) - 1):
        first, last = ends[chain], ends[chain + 1] - 1
        smooth[first], smooth[last] = points[first], points[last]
        if points[first] == points[last]:
            smooth[first] += give * (points[first + 1] + points[last - 1] - 2 * points[first])
            smooth[last] = smooth[first]
        for n in range(first + 1, last + 1):
            if n < last:
                smooth[n] = points[n] + give * (points[n - 1] + points[n + 1] - 2 * points[n])
            steps[n] = length(smooth[n] - smooth[n - 1])
            totals[chain] += steps[n]
        room += int(totals[chain] / spacing) + 2
    even, new_ends, kept = np.empty(room, np.complex64), np.zeros(len(ends), np.int64), 0
    for chain in range(len(ends) - 1):
        count = int(totals[chain] / spacing + 0.5)
        if count < fewest:
            continue
        n, last, ahead = ends[chain] + 1, ends[chain + 1] - 1, 0.0
        for place in range(new_ends[kept], new_ends[kept] + count):
            while ahead > steps[n] and n < last:
                ahead -= steps[n]
                n += 1
            even[place] = smooth[n - 1] + (smooth[n] - smooth[n - 1]) * (ahead / max(steps[n], 1e-9))
            ahead += totals[chain] / count
        even[new_ends[kept] + count] = smooth[last]
        new_ends[kept + 1] = new_ends[kept] + count + 1
        kept += 1
    return even[: new_ends[kept]], new_ends[: kept + 1]
