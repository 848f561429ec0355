"""Move proposed poses onto the picture's edges, by Gauss-Newton on the distance from point to tangent."""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.pictures.outlines import length
from shaperecall.rigid.edges import Edges, in_sight, level_for, nearest, separation
from shaperecall.rigid.tree import allowed

# Each step of a schedule: how many points, how far to look for their edges (in radii), how firmly the edge offset is
# held at zero, and the share of the points that must find an edge for the pose to go on.
ROUGH = np.array([(24, 0.16, 9, 0.3), (24, 0.09, 9, 0.3), (40, 0.06, 0.3, 0.3), (40, 0.035, 0.1, 0.28)])
FINE = np.array([(96, 0.04, 0.05, 0.2), (96, 0.025, 0.02, 0.2), (128, 0.015, 0.01, 0.2)])
EXACT = np.array([(1024, 0.01, 0.002, 0), (4096, 0.005, 0.002, 0)])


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
    fit: np.void,
    shape: np.void,
    points: NDArray[np.void],
    edges: Edges,
    jitter: float,
    stage: NDArray[np.float64],
    system: NDArray[np.float64],
) -> bool:
    """Take one step, unless too few points find an edge."""
    centre, radius, offset = fit.centre, length(fit.turn), fit.offset
    unit, count = fit.turn * (1 / radius), min(int(stage[0]), shape.count)
    reach = max(stage[1] * radius, edges.step + 2.5 * jitter)
    level, visible, support = level_for(edges, reach), 0, 0.0
    for i in range(5):
        for j in range(6):
            system[i, j] = 0.1 * (i == j)  # holds still what the outline leaves free, such as a disc's angle
    for k in range(count):
        point = points[np.uint64(shape.first + int((k + 0.5) * (shape.count / count)))]
        arm, normal = unit * point.place, unit * point.normal
        place = centre + complex(radius * arm.real + offset * normal.real, radius * arm.imag + offset * normal.imag)
        if not in_sight(edges, place):
            continue
        visible += 1
        n = nearest(edges, level, place, normal)
        if n < 0:
            continue
        distance, cosine = separation(edges, n, place, normal)
        if cosine < 0.7 or abs(distance) >= reach:
            continue
        weight, lever = (1 - (distance / reach) ** 2) ** 2, normal * arm.conjugate()
        support += weight
        row = (normal.real, normal.imag, lever.real, lever.imag, 1.0, distance)
        for i in range(5):
            for j in range(i, 6):
                system[i, j] += weight * row[i] * row[j]
    fit.promise = support / max(visible, count / 2)
    if fit.promise <= stage[3]:
        return False
    system[4, 4] += stage[2] * support
    system[4, 5] -= stage[2] * support * offset
    _solve(system)
    fit.centre += complex(system[0, 5], system[1, 5])
    fit.turn += unit * complex(system[2, 5], system[3, 5])
    fit.offset += system[4, 5]
    return True


@kernel
def refined(
    fits: NDArray[np.void],
    shapes: NDArray[np.void],
    points: NDArray[np.void],
    edges: Edges,
    jitter: float,
    schedule: NDArray[np.float64],
) -> NDArray[np.void]:
    """The fits that last through the schedule, at their better poses."""
    kept, total, system = np.empty(len(fits), fits.dtype), 0, np.empty((5, 6))
    for index in range(len(fits)):
        kept[total] = fits[index]
        fit, stage = kept[total], 0
        shape = shapes[fit.shape]
        while stage < len(schedule) and _stepped(fit, shape, points, edges, jitter, schedule[stage], system):
            stage += 1
        total += stage == len(schedule) and allowed(shape, fit.turn, 0.01)
    return kept[:total]


@kernel
def distinct(fits: NDArray[np.void], tried: NDArray[np.int64], grain: float) -> NDArray[np.void]:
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
