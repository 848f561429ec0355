"""Sub-pixel outlines, as chains of complex points x + iy.

Seen on screen, an outline runs with the ink on its right, so that its outward normal is -i times its tangent.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.pictures.foreground import CUT, View

Points = NDArray[np.complex64]


class Chains(NamedTuple):
    """Chain n is ``points[ends[n]:ends[n + 1]]``. A closed chain ends with its first point."""

    points: Points
    ends: NDArray[np.int64]


def trace(view: View, shortest: int) -> Chains:
    """Every outline of ``shortest`` points or more, holes too."""
    return Chains(*_trace(view.image.ravel(), view.image.shape[1], view.step, shortest))


@inlined
def _follow(
    pixels: NDArray[np.uint8],
    width: int,
    starts: NDArray[np.uint8],
    first: int,
    step: float,
    points: Points,
    count: int,
) -> int:
    """March around one outline from the left side of an ink pixel, storing points from ``count`` on; the new count."""
    y, x = divmod(first, width)
    out_x, out_y, at, begun = -1, 0, first, count
    while True:
        out = out_y * width + out_x
        inner, outer = np.float32(pixels[np.uint64(at)]), np.float32(pixels[np.uint64(at + out)])
        share = (inner - CUT) / (inner - outer)
        points[np.uint64(count)] = complex((x - 1 + share * out_x) * step, (y - 1 + share * out_y) * step)
        count += 1
        if out_x == -1:
            if at == first and count > begun + 1:
                points[count - 1] = points[begun]
                return count
            starts[np.uint64(at)] = 0
        on_x, on_y = -out_y, out_x
        on = on_y * width + on_x
        if pixels[np.uint64(at + on + out)] > 127:
            at, x, y, out_x, out_y = at + on + out, x + on_x + out_x, y + on_y + out_y, -on_x, -on_y
        elif pixels[np.uint64(at + on)] > 127:
            at, x, y = at + on, x + on_x, y + on_y
        else:
            out_x, out_y = on_x, on_y


@kernel
def _trace(pixels: NDArray[np.uint8], width: int, step: float, shortest: int) -> tuple[Points, NDArray[np.int64]]:
    words = np.zeros(len(pixels) // 8 + 1, np.uint64)
    starts = words.view(np.uint8)  # ink with ground to its left; eight pixels without are passed at once
    here, left, above, marks = pixels[width:], pixels[width - 1 :], pixels, starts[width:]
    sides = tops = 0
    for n in range(len(here)):
        side, top = (here[n] & ~left[n]) >> 7, (here[n] & ~above[n]) >> 7
        marks[n], sides, tops = side, sides + side, tops + top
    points, ends, chains = np.empty(3 * sides + 2 * tops, np.complex64), np.empty(sides + 1, np.int64), 0
    ends[0] = 0
    for word in range(len(words)):
        if words[word]:
            for at in range(8 * word, 8 * word + 8):
                if starts[at]:
                    ends[chains + 1] = _follow(pixels, width, starts, at, step, points, ends[chains])
                    chains += ends[chains + 1] - ends[chains] > shortest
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
