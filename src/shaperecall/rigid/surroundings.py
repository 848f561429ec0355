"""What the picture's outlines that a fit touches are like as a whole, matched or not."""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined
from shaperecall.rigid.edges import Edges, chain_of

# Symmetry is judged at this many points, by moments of this many orders, about this many axes.
SAMPLES, ORDERS, AXES = 160, 6, 128


@inlined
def touched(edges: Edges, matches: NDArray[np.int64], found: int) -> tuple[int, int]:
    """How many points the outlines have that the ``matches`` lie on, and the longest one. The list is used up."""
    points = chains = longest = most = 0
    for k in range(found):
        n, known = matches[k], False
        for seen in range(chains):
            known |= edges.ends[matches[seen]] <= n < edges.ends[matches[seen] + 1]
        if not known:
            matches[chains] = chain = chain_of(edges, n)
            count = edges.ends[chain + 1] - edges.ends[chain]
            points, chains = points + count, chains + 1
            longest, most = (chain, count) if count > most else (longest, most)
    return points, longest


@inlined
def lopsidedness(edges: Edges, chain: int, moments: NDArray[np.complex128]) -> float:
    """How far an outline is from being its own mirror image. Damage is lopsided; a stranger often is not.

    About a mirror's axis, all complex moments are real.
    """
    first, count = edges.ends[chain], edges.ends[chain + 1] - 1 - edges.ends[chain]
    stride = 1 + count // SAMPLES
    centre, spread, taken = 0j, 0.0, (count + stride - 1) // stride
    for n in range(first, first + count, stride):
        centre += edges.points[n] * (1 / taken)
    for order in range(len(moments)):
        moments[order] = 0
    for n in range(first, first + count, stride):
        arm = edges.points[n] - centre
        square = arm.real**2 + arm.imag**2
        term, way = square + 0j, arm * (1 / math.sqrt(square + 1e-9))
        spread += square
        for order in range(len(moments)):
            term *= way
            moments[order] += term
    least, axis, step = math.inf, 1 + 0j, complex(math.cos(math.pi / AXES), math.sin(math.pi / AXES))
    for _ in range(AXES):
        turn, unreal = axis, 0.0
        for order in range(len(moments)):
            unreal += (moments[order] * turn).imag ** 2
            turn *= axis
        least, axis = min(least, unreal), axis * step
    return math.sqrt(least) / (spread + 1e-9)
