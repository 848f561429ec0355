"""Stretches of outline, described so that place, angle and size drop out.

A fragment is 16 evenly spaced points, as complex numbers. Of their cosine transform, term 0 is the fragment's place,
term 1 its direction and size, and the next terms, divided by those, its code.
"""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.edges.chains import Chains, respace
from shaperecall.edges.detect import Record, Records
from shaperecall.geometry.plane import Points, length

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
_LINE = _LINE * np.sign(_LINE[0]) / np.linalg.norm(_LINE)


def cut_fragments(chains: Chains, shortest: float, longest: float, stride: int, bent: float) -> Records:
    """Fragments that start at every ``stride``-th point, from the ``longest`` length down to the ``shortest``.

    One whose code is within ``bent`` of a straight line's would fit anywhere, and is left out.
    """
    return _cut(chains.points, chains.ends, shortest / POINTS, longest / POINTS, stride, bent)


@kernel
def _cut(points: Points, ends: NDArray[np.int64], spacing: float, widest: float, stride: int, bent: float) -> Records:
    points, ends = respace(points, ends, spacing / RUNG, 0.25, FEWEST_POINTS)
    # All rungs together have under three times the points of this one. They are filled in from the back.
    coded = np.empty(3 * len(points) // stride + 16 * len(ends), FRAGMENT)
    free, stretch = len(coded), np.empty((4, POINTS), np.float32)
    while len(points) and spacing <= widest:
        points, ends = respace(points, ends, spacing, GIVE, FEWEST_POINTS)
        free = _code_rung(points, ends, stride, bent, stretch, coded, free)
        spacing *= RUNG
    return coded[free:]


@inlined
def _code_rung(
    points: Points,
    ends: NDArray[np.int64],
    stride: int,
    bent: float,
    stretch: NDArray[np.float32],
    coded: Records,
    free: int,
) -> int:
    for chain in range(len(ends) - 1):
        first, count = ends[chain], ends[chain + 1] - 1 - ends[chain]
        closed = points[first] == points[first + count]
        for start in range(0, count if closed else count + 2 - POINTS, stride):
            at = start
            for n in range(POINTS):
                point = points[np.uint64(first + at)]
                stretch[0, n], stretch[1, n] = point.real, point.imag
                at = at + 1 if at < count else 1
            free -= free > 0 and _code(stretch, coded[free - 1]) > bent**2
    return free


@inlined
def _code(stretch: NDArray[np.float32], fragment: Record) -> float:
    """Describe some points, and give the squared distance of their code from a line's.

    The rows of ``stretch`` are their x and y, and room for the real and imaginary parts of their terms.
    """
    power = apart = 0.0
    for term in range(TERMS + 1):
        x = y = np.float32(0)
        for n in range(POINTS):
            x += _BASIS[term, n] * stretch[0, n]
            y += _BASIS[term, n] * stretch[1, n]
        stretch[2, term], stretch[3, term] = x, y
        power += float(x * x + y * y) * (term > 0)
    first, size = complex(stretch[2, 1], stretch[3, 1]), math.sqrt(power) + 1e-12
    direction = first * (1 / (length(first) + 1e-12))
    back = direction.conjugate() * (1 / size)
    for term in range(2, TERMS + 1):
        part = complex(stretch[2, term], stretch[3, term]) * back
        fragment.code[2 * term - 4] = math.floor(CODE_STEPS * part.real + 0.5)
        fragment.code[2 * term - 3] = math.floor(CODE_STEPS * part.imag + 0.5)
        apart += (part.real - _LINE[term - 1]) ** 2 + part.imag**2
    fragment.place, fragment.axis = complex(stretch[2, 0], stretch[3, 0]), direction * size
    return apart
