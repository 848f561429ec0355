"""What the picture's outlines that a fit touches are like as a whole, matched or not."""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined
from shaperecall.pictures.outlines import length
from shaperecall.rigid.edges import Edges, chain_of
from shaperecall.rigid.fits import Records

# Symmetry is judged at this many points, by moments of this many orders, about this many axes.
SAMPLES, ORDERS, AXES = 128, 6, 128
_TURNS = np.exp(2j * np.pi / AXES * np.outer(np.arange(AXES), 1 + np.arange(ORDERS)))


@inlined
def touched(edges: Edges, sightings: Records, visible: int, chains: NDArray[np.int64]) -> tuple[int, int]:
    """How many points the outlines have that the matches lie on, and the longest one. They are listed in ``chains``."""
    points = listed = longest = most = 0
    for k in range(visible):
        n, known = sightings[k].edge, sightings[k].miss >= 1
        for other in range(listed):
            known |= edges.ends[chains[other]] <= n < edges.ends[chains[other] + 1]
        if not known:
            chains[listed] = chain = chain_of(edges, n)
            count = edges.ends[chain + 1] - edges.ends[chain]
            points, listed = points + count, listed + 1
            longest, most = (chain, count) if count > most else (longest, most)
    return points, longest


@inlined
def lopsidedness(edges: Edges, chain: int, moments: NDArray[np.complex128]) -> float:
    """How far an outline is from being its own mirror image. Damage is lopsided; a stranger often is not.

    About a mirror's axis, all complex moments are real, so their squares add up to the most.
    """
    first, count = edges.ends[chain], edges.ends[chain + 1] - 1 - edges.ends[chain]
    stride = 1 + count // SAMPLES
    centre, spread, taken = 0j, 0.0, (count + stride - 1) // stride
    for n in range(first, first + count, stride):
        centre += edges.points[n] * (1 / taken)
    for order in range(ORDERS):
        moments[order] = 0
    for n in range(first, first + count, stride):
        arm = edges.points[n] - centre
        square = arm.real**2 + arm.imag**2
        term, way = square + 0j, arm * (1 / math.sqrt(square + 1e-9))
        spread += square
        for order in range(ORDERS):
            term *= way
            moments[order] += term
    power, most = 0.0, -math.inf
    for order in range(ORDERS):
        moments[order] *= moments[order]
        power += length(moments[order])
    for axis in range(AXES):
        real = 0.0
        for order in range(ORDERS):
            real += moments[order].real * _TURNS[axis, order].real - moments[order].imag * _TURNS[axis, order].imag
        most = max(most, real)
    return math.sqrt(max(power - most, 0.0) / 2) / (spread + 1e-9)
