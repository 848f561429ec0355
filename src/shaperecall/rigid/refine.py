"""Move proposed poses onto the picture's edges, by Gauss-Newton on the distance from point to tangent."""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.pictures.foreground import View
from shaperecall.pictures.outlines import length
from shaperecall.rigid.edges import SPACING, Edges, in_sight, level_for, nearest, separation
from shaperecall.rigid.fits import Record, Records, allowed, spread_point
from shaperecall.rigid.shapes import boldness

Schedule = NDArray[np.float64]

# Each step of a schedule: how many points, how far to look for their edges (in radii), how firmly the edge offset is
# held at zero, and the share of the points that must find an edge for the pose to go on.
BRISK = np.array([(14, 0.13, 9, 0.43), (24, 0.07, 3, 0.43), (40, 0.035, 0.2, 0.4)])
QUICK = np.array([(16, 0.14, 9, 0.36), (24, 0.07, 3, 0.38), (40, 0.035, 0.2, 0.36)])
PATIENT = np.array([(20, 0.16, 9, 0.3), (24, 0.09, 9, 0.3), (40, 0.06, 0.3, 0.33), (40, 0.035, 0.1, 0.32)])
FINE = np.array([(40, 0.03, 0.05, 0.3), (64, 0.015, 0.01, 0.24)])
EXACT = np.array([(64, 0.01, 0.01, 0), (4096, 0.005, 0.01, 0)])
# Edges may lie this many pixels, and this share of the radius, outside or inside the taught ones.
OFFSET, OFFSET_SHARE = 3.0, 0.012
# Blur rounds off bends of this radius, in pixels, or less.
ROUNDED = 12.0


@inlined
def _solve(system: NDArray[np.float64]) -> None:
    """Solve five symmetric equations, of which the upper half is given; the last column becomes the answer."""
    for row in range(5):
        for below in range(row + 1, 5):
            factor = system[row, below] / system[row, row]
            for column in range(below, 6):
                system[below, column] -= factor * system[row, column]
    for row in range(4, -1, -1):
        for column in range(row + 1, 5):
            system[row, 5] -= system[row, column] * system[column, 5]
        system[row, 5] /= system[row, row]


@inlined
def _stepped(
    fit: Record,
    shape: Record,
    points: Records,
    edges: Edges,
    view: View,
    stage: NDArray[np.float64],
    least: float,
    pairs: NDArray[np.float32],
    system: NDArray[np.float64],
) -> bool:
    """Take one step, unless too few points find an edge, or they make less than the ``least`` length."""
    centre, radius, offset = fit.centre, length(fit.turn), fit.offset
    unit, enough = fit.turn * (1 / radius), int(shape.perimeter * radius / (SPACING * view.step)) + 24
    count = min(int(stage[0]), shape.count, enough)  # more points than the picture has add little
    reach = max(stage[1] * radius, view.step + 2.5 * view.jitter)
    # Blur pulls an edge towards the inside of a bend, so the last, finest steps trust bends less.
    calm = ROUNDED / radius * (stage[3] == 0)
    level, visible, support, found = level_for(edges, reach), 0.0, 0.0, np.uint64(0)
    for k in range(count):
        point = spread_point(points, shape, k, count)
        arm, normal = unit * point.place, unit * point.normal
        place = centre + complex(radius * arm.real + offset * normal.real, radius * arm.imag + offset * normal.imag)
        if not in_sight(edges, place):
            continue
        visible += boldness(point, radius, view.blur)
        n = nearest(edges, level, place, normal)
        if n >= 0:
            distance, cosine = separation(edges, n, place, normal)
            root = max(1 - (distance / reach) ** 2, 0.0) * (cosine > 0.7)  # of Tukey's weight
            root /= 1 + (calm * point.bend) ** 2
            lever = normal * arm.conjugate()
            pairs[0, found], pairs[1, found], pairs[2, found] = (
                root * normal.real,
                root * normal.imag,
                root * lever.real,
            )
            pairs[3, found], pairs[4, found], pairs[5, found] = root * lever.imag, root, root * distance
            support += root * root
            found += np.uint64(root > 0)
    fit.promise = support / max(visible, count / 2.5)
    if fit.promise <= stage[3] or support / count * shape.perimeter * radius < least:
        return False
    for i in range(5):
        for j in range(i, 6):
            total = np.float32(0)
            for k in range(found):
                total += pairs[i, k] * pairs[j, k]
            system[i, j] = total
        system[i, i] += 0.1  # holds still what the outline leaves free, such as a disc's angle
    system[4, 4] += stage[2] * support
    system[4, 5] -= stage[2] * support * offset
    _solve(system)
    fit.centre += complex(system[0, 5], system[1, 5])
    fit.turn += unit * complex(system[2, 5], system[3, 5])
    fit.offset += system[4, 5]
    return bool(abs(fit.offset) < OFFSET * view.step + OFFSET_SHARE * radius and length(fit.turn) > 1)


@kernel
def refined(
    shapes: Records, points: Records, edges: Edges, view: View, schedule: Schedule, least: float, fits: Records
) -> Records:
    """The fits that last through the schedule while matching the ``least`` length of outline, at their better poses."""
    kept, total = np.empty(len(fits), fits.dtype), 0
    pairs, system = np.empty((6, int(schedule[-1, 0])), np.float32), np.empty((5, 6))
    for index in range(len(fits)):
        kept[total] = fits[index]
        fit, stage = kept[total], 0
        shape = shapes[fit.shape]
        while stage < len(schedule) and _stepped(
            fit, shape, points, edges, view, schedule[stage], least, pairs, system
        ):
            stage += 1
        total += stage == len(schedule) and allowed(shape, fit.turn, 0.02)
    return kept[:total]


@kernel
def distinct(fits: Records, tried: NDArray[np.int64], grain: float) -> Records:
    """The fits whose pose, rounded to ``grain`` radii, is not yet in the hash table ``tried``, and now is."""
    kept, total = np.empty(len(fits), fits.dtype), 0
    for index in range(len(fits)):
        fit = fits[index]
        size = math.floor(math.log(length(fit.turn)) / grain)
        cell = grain * math.exp(size * grain)
        key = fit.shape * 1_000_003 + size
        for part in (fit.centre.real / cell, fit.centre.imag / cell, math.atan2(fit.turn.imag, fit.turn.real) / grain):
            key = key * 1_000_003 + math.floor(part + 0.5)
        slot = (key * 0x2545F4914F6CDD1D >> 32) % len(tried)
        if tried[slot] != key:
            tried[slot] = key
            kept[total] = fit
            total += 1
    return kept[:total]
