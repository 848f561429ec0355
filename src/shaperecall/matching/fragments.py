"""Stretches of outline, described so that place, angle and size drop out.

A fragment is 16 evenly spaced points, as complex numbers. Of their cosine transform, term 0 is the fragment's place,
term 1 its direction and size, and the next terms, divided by those, its code.
"""

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import bare, inlined, kernel
from shaperecall.edges.chains import Chains, respace
from shaperecall.edges.detect import Records
from shaperecall.geometry.plane import Points

POINTS, TERMS = 16, 6
# A closed chain of this many steps makes a fragment, by going round a little more than once.
FEWEST_POINTS = 12
# Each rung of fragments is this much longer than the last.
RUNG = 1.5
# With this give to either neighbour, every rung is smoothed by the same share (0.8) of its spacing.
GIVE = 0.317
# A code counts in steps of one part in this many, so that any squared distance fits into 16 bits.
CODE_STEPS = 125


FRAGMENT = np.dtype(
    [
        ("code", np.int8, 2 * (TERMS - 1)),
        ("place", np.complex64),
        ("axis", np.complex64),
    ],
    align=True,
)

_COSINES = np.cos(np.pi * np.outer(np.arange(TERMS + 1), np.arange(POINTS) + 0.5) / POINTS) / POINTS
# The finer terms are small, so they are scaled up to be heard.
_BASIS = (_COSINES * np.sqrt(np.maximum(np.arange(TERMS + 1), 1))[:, None]).astype(np.float32)
_LINE = _BASIS[1:] @ np.arange(POINTS)
_LINE = (_LINE * np.sign(_LINE[0]) / np.linalg.norm(_LINE)).astype(np.float32)
# Fragments are coded in batches, each a column of a table, so that vector instructions can be used. Its rows are the
# x and y of the points, and then the real and imaginary parts of the terms.
_BATCH, _ROWS = 64, 2 * (POINTS + TERMS + 1)
_TERM = 2 * POINTS * _BATCH


def cut_fragments(chains: Chains, shortest: float, stride: int, bent: float) -> Records:
    """Fragments that start at every ``stride``-th point, from the longest that a chain holds down to the ``shortest``.

    One whose code is within ``bent`` of a straight line's would fit anywhere, and is left out. The chains' points
    should be about as far apart as those of a rung below the shortest would be.
    """
    return _cut(chains.points, chains.ends, shortest / POINTS, stride, bent)


@kernel
def _cut(points: Points, ends: NDArray[np.int64], spacing: float, stride: int, bent: float) -> Records:
    # All rungs together have under five times as many points as the chains. They are filled in from the back.
    coded = np.empty(5 * len(points) // stride + 16 * len(ends), FRAGMENT)
    free, count, table = len(coded), 0, np.zeros(_ROWS * _BATCH, np.float32)
    while len(points):
        points, ends = respace(points, ends, spacing, GIVE, FEWEST_POINTS)
        for chain in range(len(ends) - 1):
            first, steps = ends[chain], ends[chain + 1] - 1 - ends[chain]
            for start in range(0, steps if points[first] == points[first + steps] else steps + 2 - POINTS, stride):
                _gather(points[first:], start, steps, table[count:])
                count += 1
                if count == _BATCH:
                    free, count = _code(table, count, bent, coded, free), 0
        spacing *= RUNG
    return coded[_code(table, count, bent, coded, free) :]


@inlined
def _gather(points: Points, start: int, steps: int, column: NDArray[np.float32]) -> None:
    """Store a fragment's points in a column of the table. It may go round a closed chain of so many steps."""
    at = start
    for n in range(POINTS):
        point = points[np.uint64(at)]
        column[2 * n * _BATCH], column[(2 * n + 1) * _BATCH] = point.real, point.imag
        at = at + 1 if at < steps else 1


@bare
def _code(table: NDArray[np.float32], count: int, bent: float, coded: Records, free: int) -> int:
    """Describe the first columns of the table, store those that are bent before ``free``, and give the new ``free``."""
    f = np.float32
    for term in range(TERMS + 1):
        basis, xs, ys = _BASIS[term], np.uint64(_TERM + 2 * term * _BATCH), np.uint64(_TERM + (2 * term + 1) * _BATCH)
        for k in range(_BATCH):
            x = y = f(0)
            for n in range(POINTS):
                x, y = x + basis[n] * table[2 * n * _BATCH + k], y + basis[n] * table[(2 * n + 1) * _BATCH + k]
            table[xs + np.uint64(k)], table[ys + np.uint64(k)] = x, y
    for k in range(_BATCH):
        power = apart = f(0)
        for row in range(2, 2 * TERMS + 2):
            power += table[_TERM + row * _BATCH + k] * table[_TERM + row * _BATCH + k]
        x, y, size = table[_TERM + 2 * _BATCH + k], table[_TERM + 3 * _BATCH + k], np.sqrt(power) + f(1e-12)
        norm = np.sqrt(x * x + y * y) + f(1e-12)
        table[_TERM + 2 * _BATCH + k], table[_TERM + 3 * _BATCH + k] = x * size / norm, y * size / norm
        x, y = x / (norm * size), y / (norm * size)
        for term in range(2, TERMS + 1):
            at = _TERM + 2 * term * _BATCH + k
            along, across = table[at] * x + table[at + _BATCH] * y, table[at + _BATCH] * x - table[at] * y
            apart += (along - _LINE[term - 1]) * (along - _LINE[term - 1]) + across * across
            table[at], table[at + _BATCH] = (
                np.floor(f(CODE_STEPS) * along + f(0.5)),
                np.floor(f(CODE_STEPS) * across + f(0.5)),
            )
        table[k] = apart
    for k in range(count):
        if free > 0 and table[k] > bent**2:
            free, terms = free - 1, table[_TERM + k :]
            fragment = coded[free]
            fragment.place, fragment.axis = (
                complex(terms[0], terms[_BATCH]),
                complex(terms[2 * _BATCH], terms[3 * _BATCH]),
            )
            for axis in range(2 * (TERMS - 1)):
                fragment.code[axis] = np.int32(terms[(4 + axis) * _BATCH])
    return free
