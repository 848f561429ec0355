"""Carry outlines straight on across whatever interrupts them: wires, scratches, hatching, lost scan lines."""

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.pictures.foreground import CUT, View
from shaperecall.pictures.outlines import Points, length
from shaperecall.rigid.edges import SPACING, Edges, in_sight, nearest, separation

# The longest bridge, in steps between outline points.
SPAN = 10
# A chain with fewer bridges than one to this many points has long stretches that are whole without them.
RARE = 40
# A wire is straight for this many points each way, and less than this many pixels wide.
WIRE = 5


@inlined
def _landing(edges: Edges, n: int) -> int:
    """The first outline point that lies straight ahead of point n and faces the same way, or -1."""
    start, normal, spacing = edges.points[n], edges.normals[n], SPACING * edges.step
    for k in range(2, SPAN + 1):
        place = start + 1j * normal * (k * spacing)
        other = nearest(edges, 0, place, normal) if in_sight(edges, place) else -1
        if other >= 0 and length(edges.points[other] - place) < (0.8 + 0.15 * k) * spacing:
            aside, cosine = separation(edges, other, start, normal)
            ahead = ((edges.points[other] - start) * normal.conjugate()).imag
            if cosine > 0.85 and abs(aside) < (0.5 + 0.06 * k) * spacing and ahead > spacing:
                return other if not 0 <= other - n <= k + 1 else -1
    return -1


@kernel
def bridged(edges: Edges) -> tuple[Points, NDArray[np.int64]]:
    """The chains that result from leaving an outline wherever it turns off sharply and goes on a little ahead."""
    points, normals, ends = edges.points, edges.normals, edges.ends
    after, before = np.empty(len(points), np.int32), np.empty(len(points), np.int32)
    jumps = np.zeros(len(points), np.bool_)
    for chain in range(len(ends) - 1):
        first, last = ends[chain], ends[chain + 1] - 1
        after[last] = before[last] = -1
        for n in range(first, last):
            after[n], before[n] = n + 1 if n + 1 < last else first, n - 1 if n > first else last - 1
    for chain in range(len(ends) - 1):
        first, count = ends[chain], ends[chain + 1] - 1 - ends[chain]
        for n in range(first, first + count):
            back = normals[n].conjugate()
            if (normals[first + (n + 2 - first) % count] * back).real > 0.8 or back == 0:
                continue
            if before[n] < 0 or after[n] < 0 or (normals[before[n]] * back).real < 0.9:
                continue
            other = _landing(edges, n)
            if other >= 0 and before[other] >= 0 and not jumps[before[other]]:
                before[after[n]] = -1
                after[before[other]] = -1
                after[n], before[other], jumps[n] = other, n, True
    chains, new_ends, kept = np.empty(2 * len(points), np.complex64), np.zeros(len(points) + 1, np.int64), 0
    for jump in range(len(points)):
        if not jumps[jump]:
            continue
        start = jump
        while before[start] >= 0 and before[start] != jump:
            start = before[start]
        n, at, crossed = start, new_ends[kept], 0
        while n >= 0:
            chains[at], crossed, jumps[n] = points[n], crossed + jumps[n], False
            at += 1
            n = after[n] if n != start or at == new_ends[kept] + 1 else -1
        if crossed * RARE >= at - new_ends[kept]:
            kept += 1
            new_ends[kept] = at
    return chains[: new_ends[kept]], new_ends[: kept + 1]


def wires(edges: Edges, view: View) -> NDArray[np.bool_]:
    """Which outline points lie along a thin, straight line of ink."""
    normals, count = edges.normals, len(edges.normals)
    straight = (np.roll(normals, WIRE) * np.roll(normals, -WIRE).conj()).real > 0.97
    along = np.convolve(straight, np.ones(2 * WIRE + 1))[WIRE : WIRE + count] > 1
    return np.asarray(along & ~_inked(view, edges.points - WIRE * view.step * normals))


def thin_share(edges: Edges, view: View, width: float) -> float:
    """The share of the outline that has a line or gap of less than this many of the view's pixels."""
    some = np.s_[:: 1 + len(edges.points) // 512]
    points, across = edges.points[some], width * view.step * edges.normals[some]
    return np.count_nonzero(_inked(view, points + across) | ~_inked(view, points - across)) / len(points)


def _inked(view: View, places: Points) -> NDArray[np.bool_]:
    pixels = places / view.step + (1.5 + 1.5j)
    at = pixels.imag.astype(int) * view.image.shape[1] + pixels.real.astype(int)
    return np.asarray(view.image.take(at, mode="clip") > CUT)
