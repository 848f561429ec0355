"""Colour gradients and their ridges, a row at a time, so that a large picture needs no large buffers.

The gradient at a pixel is that of the channel in which it is steepest. Its strength is the contrast, in grey levels,
of the sharp step that would give it.
"""

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.lanes import WIDTH, Lanes, bits_of, count_ones, load, lowest_one, prefetch, put, where

# The filters are [1 6 10 6 1] along an edge and [-1 -2 0 2 1] across it: both have a deviation of 0.91 pixels.
# This is their response to a step of one grey level, and the strength that they make of unit white noise.
UNIT_STEP, NOISE_GAIN = 72.0, 0.58
# A row of a buffer has this many items after the picture's last whole lanes, so that further lanes may run over.
MARGIN = 2 * WIDTH

Planes = NDArray[np.uint8]  # channel, row, column


@inlined
def _filter_down(plane: NDArray[np.uint8], y: int, smooth: NDArray[np.int16], slope: NDArray[np.int16]) -> None:
    """The vertical pass of both filters about one row of a plane, with its ends repeated twice."""
    last, width = len(plane) - 1, plane.shape[1]
    a, b, c = plane[max(y - 2, 0)], plane[max(y - 1, 0)], plane[y]
    d, e = plane[min(y + 1, last)], plane[min(y + 2, last)]
    for x in range(width):
        smooth[x + 2] = np.int16(a[x]) + np.int16(e[x]) + 6 * (np.int16(b[x]) + np.int16(d[x])) + 10 * np.int16(c[x])
        slope[x + 2] = np.int16(e[x]) - np.int16(a[x]) + 2 * (np.int16(d[x]) - np.int16(b[x]))
    for row in (smooth, slope):
        row[0] = row[1] = row[2]
        row[width + 2] = row[width + 3] = row[width + 1]


@inlined
def _varies(columns: NDArray[np.int16], channel: int, x: int) -> Lanes:
    """Truth values that are all false only if a channel has no slope at any of sixteen pixels."""
    smooth, slope = columns[channel, 0], columns[channel, 1]
    in_x = (load(smooth, x + 4) != load(smooth, x)) | (load(smooth, x + 3) != load(smooth, x + 1))
    return in_x | ((load(slope, x) | load(slope, x + 4)) != 0)


@inlined
def _filter_across(columns: NDArray[np.int16], channel: int, x: int) -> tuple[Lanes, Lanes, Lanes]:
    """The horizontal pass: a channel's slopes in x and y at sixteen pixels, and the sum of their squares."""
    smooth, slope = columns[channel, 0], columns[channel, 1]
    across = load(smooth, x + 4) - load(smooth, x) + 2 * (load(smooth, x + 3) - load(smooth, x + 1))
    down = load(slope, x) + load(slope, x + 4) + 6 * (load(slope, x + 1) + load(slope, x + 3))
    across, down = 1.0 * across, 1.0 * (down + 10 * load(slope, x + 2))
    in_x, in_y = across * across, down * down
    return across, down, max(in_x, in_y) + min(in_x, in_y)  # not fused, so x and y are rounded alike


@inlined
def gradient_row(
    planes: Planes, y: int, columns: NDArray[np.int16], out: NDArray[np.float32], spans: NDArray[np.int64]
) -> int:
    """Store the steepest channel's slopes in x and y, turned to face the darker side, and its power: their square sum.

    Lists where the ``spans`` of sixteen pixels begin that are not flat, and counts them. The others get only a power.
    ``columns`` is room for the vertical pass. Its rows and those of ``out`` have the `MARGIN` to spare.
    """
    for channel in range(len(planes)):
        _filter_down(planes[channel], y, columns[channel, 0], columns[channel, 1])
    out[2], count, coming = 0, 0, (y + 3) * planes.shape[2]
    for span in range((planes.shape[2] + WIDTH - 1) // WIDTH):
        spans[np.uint64(count)] = x = span * WIDTH
        varies = _varies(columns, 0, x)
        prefetch(planes[0], coming + x)
        if len(planes) > 1:
            for channel in range(1, 3):
                varies |= _varies(columns, channel, x)
                prefetch(planes[channel], coming + x)
        count += bits_of(varies) != 0
    for x in spans[:count]:
        across, down, power = _filter_across(columns, 0, x)
        if len(planes) > 1:
            bright_x, bright_y = across, down
            for channel, weight in ((1, 6), (2, 1)):  # as in `brightness`
                in_x, in_y, its_power = _filter_across(columns, channel, x)
                bright_x, bright_y, steeper = bright_x + weight * in_x, bright_y + weight * in_y, its_power > power
                across, down, power = where(steeper, in_x, across), where(steeper, in_y, down), max(its_power, power)
            darkens = across * bright_x < -down * bright_y
            across, down = where(darkens, -across, across), where(darkens, -down, down)
        put(out[0], x, -across)
        put(out[1], x, -down)
        put(out[2], x, power)
    return count


@inlined
def find_ridges(
    above: NDArray[np.float32],
    row: NDArray[np.float32],
    below: NDArray[np.float32],
    width: int,
    least: float,
    spans: NDArray[np.int64],
    found: NDArray[np.int32],
) -> int:
    """List the columns whose power is above the ``least`` and that of their neighbours across the edge, and count them.

    Only the ``spans`` are searched. Their list is reused for a word each: the first column, then a bit for each ridge.
    """
    marked = count = 0
    for x in spans:
        here, upright = load(row[2], x), abs(load(row[0], x)) >= abs(load(row[1], x))
        back = where(upright, load(row[2], x - 1), load(above[2], x))
        on = where(upright, load(row[2], x + 1), load(below[2], x))
        marks = bits_of((here > max(back, least)) & (here >= on))
        marks &= ((1 << min(width - 1 - x, WIDTH)) - 1) & ~np.int64(x == 0)  # not on the border
        spans[np.uint64(marked)] = x << WIDTH | marks
        marked, count = marked + (marks != 0), count + count_ones(marks)
    at = 0
    for n in range(count):  # without a branch, which chance would decide
        word = spans[np.uint64(at)]
        spans[np.uint64(at)] = rest = word & (word - 1)
        found[n] = (word >> WIDTH) + lowest_one(word)
        at += rest % (1 << WIDTH) == 0
    return count


@inlined
def _halve_plane(
    plane: NDArray[np.uint8], evens: NDArray[np.uint16], odds: NDArray[np.uint16], half: NDArray[np.uint8]
) -> None:
    """The sums down the even and the odd columns are kept apart, so that vectors need skip no items."""
    pairs = plane.shape[1] // 2
    for y in range(len(half)):
        above, row, below, out = plane[max(2 * y - 1, 0)], plane[2 * y], plane[min(2 * y + 1, len(plane) - 1)], half[y]
        for x in range(pairs):
            even = above[2 * x] + 2 * np.int16(row[2 * x]) + below[2 * x]
            odd = above[2 * x + 1] + 2 * np.int16(row[2 * x + 1]) + below[2 * x + 1]
            evens[x], odds[x + 1] = even, odd
        evens[pairs] = odds[pairs + 1] = above[-1] + 2 * np.int16(row[-1]) + below[-1]
        odds[0] = evens[0]
        for x in range(len(out)):
            out[x] = np.uint16(odds[x] + 2 * evens[x] + odds[x + 1] + 8) >> 4


@kernel
def halve(planes: Planes) -> Planes:
    """Every other row and column, after smoothing with [1 2 1]."""
    channels, height, width = planes.shape
    half = np.empty((channels, (height + 1) // 2, (width + 1) // 2), np.uint8)
    evens, odds = np.empty(width // 2 + 1, np.uint16), np.empty(width // 2 + 2, np.uint16)
    for channel in range(channels):
        _halve_plane(planes[channel], evens, odds, half[channel])
    return half


@kernel
def brightness(planes: Planes, out: NDArray[np.uint8]) -> None:
    """Store (red + 6 green + blue) / 8 of each pixel, or the only channel, in a flat array."""
    red, green, blue = planes[0].ravel(), planes[len(planes) // 2].ravel(), planes[-1].ravel()
    for n in range(len(red)):
        out[n] = np.uint16(np.uint16(red[n]) + 6 * np.uint16(green[n]) + np.uint16(blue[n]) + 4) >> 3
