"""Colour gradients and their ridges, a row at a time, so that a large picture needs no large buffers.

The gradient at a pixel is that of the channel in which it is steepest. Its strength is the contrast, in grey levels,
of the sharp step that would give it.
"""

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel

# The filters are [1 6 10 6 1] along an edge and [-1 -2 0 2 1] across it: both have a deviation of 0.91 pixels.
# This is their response to a step of one grey level, and the strength that they make of unit white noise.
UNIT_STEP, NOISE_GAIN = 72.0, 0.58

Planes = NDArray[np.uint8]  # channel, row, column


@inlined
def _filter(plane: NDArray[np.uint8], y: int, columns: NDArray[np.int16], out: NDArray[np.int16]) -> None:
    """One row of a plane's derivatives, in x and y. ``columns`` is room for the vertical pass."""
    last, width = len(plane) - 1, plane.shape[1]
    a, b, c, d, e = (
        plane[max(y - 2, 0)],
        plane[max(y - 1, 0)],
        plane[y],
        plane[min(y + 1, last)],
        plane[min(y + 2, last)],
    )
    smooth, slope = columns[0], columns[1]
    inner_smooth, inner_slope = smooth[2:], slope[2:]
    for x in range(width):
        inner_smooth[x] = np.int16(a[x]) + np.int16(e[x]) + 6 * (np.int16(b[x]) + np.int16(d[x])) + 10 * np.int16(c[x])
        inner_slope[x] = np.int16(e[x]) - np.int16(a[x]) + 2 * (np.int16(d[x]) - np.int16(b[x]))
    for row in (smooth, slope):
        row[0] = row[1] = row[2]
        row[width + 2] = row[width + 3] = row[width + 1]
    across, down = out[0], out[1]
    for x in range(width):
        across[x] = smooth[x + 4] - smooth[x] + 2 * (smooth[x + 3] - smooth[x + 1])
    for x in range(width):
        down[x] = slope[x] + slope[x + 4] + 6 * (slope[x + 1] + slope[x + 3]) + 10 * slope[x + 2]


@inlined
def gradient_row(
    planes: Planes,
    y: int,
    columns: NDArray[np.int16],
    slopes: NDArray[np.int16],
    power: NDArray[np.float32],
    upright: NDArray[np.uint8],
) -> None:
    """Fill in each channel's ``slopes``, the greatest squared slope, and whether that is steeper in x than in y."""
    for channel in range(len(planes)):
        _filter(planes[channel], y, columns, slopes[channel])
        across, down, first = slopes[channel, 0], slopes[channel, 1], channel == 0
        for x in range(len(power)):
            in_x, in_y = np.float32(across[x]) * np.float32(across[x]), np.float32(down[x]) * np.float32(down[x])
            before, was, steeper = power[x], upright[x], first | (in_x + in_y > power[x])
            power[x] = in_x + in_y if steeper else before
            upright[x] = np.uint8(in_x >= in_y) if steeper else was


@inlined
def mark_ridges(
    above: NDArray[np.float32],
    row: NDArray[np.float32],
    below: NDArray[np.float32],
    upright: NDArray[np.uint8],
    least: float,
    marks: NDArray[np.uint8],
) -> None:
    """Mark the pixels whose power is above the ``least`` and above that of their neighbours across the edge."""
    floor = np.float32(least)
    for x in range(len(row) - 2):
        here = row[x + 1]
        in_x, in_y = (here > row[x]) & (here >= row[x + 2]), (here > above[x + 1]) & (here >= below[x + 1])
        is_upright = upright[x + 1] != 0
        marks[x + 1] = (here > floor) & ((in_x & is_upright) | (in_y & ~is_upright))


@inlined
def darkward(slopes: NDArray[np.int16], x: int) -> complex:
    """The steepest channel's slope at a pixel, turned to face the side of lower brightness."""
    best = complex(slopes[0, 0, x], slopes[0, 1, x])
    bright = best
    for channel in range(1, len(slopes)):
        slope = complex(slopes[channel, 0, x], slopes[channel, 1, x])
        bright += 6 * slope if channel == 1 else slope  # as in `brightness`
        if slope.real**2 + slope.imag**2 > best.real**2 + best.imag**2:
            best = slope
    return -best if best.real * bright.real + best.imag * bright.imag >= 0 else best


@kernel
def halve(planes: Planes) -> Planes:
    """Every other row and column, after smoothing with [1 2 1]."""
    channels, height, width = planes.shape
    half = np.empty((channels, (height + 1) // 2, (width + 1) // 2), np.uint8)
    sums = np.empty(width + 3, np.uint16)
    inner = sums[1:]
    for channel in range(channels):
        for y in range(half.shape[1]):
            plane, out = planes[channel], half[channel, y]
            above, row, below = plane[max(2 * y - 1, 0)], plane[2 * y], plane[min(2 * y + 1, height - 1)]
            for x in range(width):
                inner[x] = np.uint16(above[x]) + 2 * np.uint16(row[x]) + np.uint16(below[x])
            sums[0], sums[width + 1] = sums[1], sums[width]
            for x in range(len(out)):
                out[x] = np.uint16(sums[2 * x] + 2 * sums[2 * x + 1] + sums[2 * x + 2] + 8) >> 4
    return half


@kernel
def brightness(planes: Planes, out: NDArray[np.uint8]) -> None:
    """Store (red + 6 green + blue) / 8 of each pixel, or the only channel, in a flat array."""
    red, green, blue = planes[0].ravel(), planes[len(planes) // 2].ravel(), planes[-1].ravel()
    for n in range(len(red)):
        out[n] = np.uint16(np.uint16(red[n]) + 6 * np.uint16(green[n]) + np.uint16(blue[n]) + 4) >> 3
