"""Which of a picture's outline points are already explained by a hit."""

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import kernel
from shaperecall.pictures.outlines import length
from shaperecall.rigid.edges import SPACING, Edges, in_sight, level_for, nearest, separation
from shaperecall.rigid.fits import Records, spread_point

# A fit is a hit of its own only if this share of the outline that it matches is unclaimed.
FRESH = 0.6


@kernel
def claim(
    fits: Records, shapes: Records, points: Records, edges: Edges, claimed: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Let each fit in turn claim the outline that it explains, if enough is left; which fits did."""
    hits = np.zeros(len(fits), np.bool_)
    for index in range(len(fits)):
        fit = fits[index]
        shape, radius = shapes[fit.shape], length(fit.turn)
        count = min(shape.count, int(shape.perimeter * radius / (SPACING * edges.step)) + 1)
        spread = int(shape.perimeter * radius / count / (2 * SPACING * edges.step)) + 1
        level, matched, found, fresh = level_for(edges, 4 * fit.tolerance), np.empty(count, np.int64), 0, 0
        for k in range(count):
            point = spread_point(points, shape, k, count)
            normal = fit.turn * point.normal * (1 / radius)
            place = fit.centre + fit.turn * point.place + fit.offset * normal
            n = nearest(edges, level, place, normal) if in_sight(edges, place) else -1
            if n >= 0:
                distance, cosine = separation(edges, n, place, normal)
                if cosine > 0.5 and abs(distance) < 4 * fit.tolerance:
                    matched[found] = n
                    found += 1
                    fresh += not claimed[n]
        if fresh > FRESH * found:
            hits[index] = True
            for k in range(found):
                for n in range(max(matched[k] - spread, 0), min(matched[k] + spread + 1, len(claimed))):
                    claimed[n] = True
    return hits


@kernel
def unclaimed(fragments: Records, edges: Edges, claimed: NDArray[np.bool_]) -> Records:
    """The fragments that lie within the picture, and mostly on unclaimed outline."""
    kept, total = np.empty(len(fragments), fragments.dtype), 0
    for index in range(len(fragments)):
        fragment, taken = fragments[index], 0
        level = level_for(edges, 0.3 * length(fragment.axis))
        for k in range(3):
            place = fragment.marks[k]
            n = nearest(edges, level, place, fragment.normals[k]) if in_sight(edges, place) else -2
            taken += n == -2 or (n >= 0 and claimed[n])
        if taken < 2:
            kept[total] = fragment
            total += 1
    return kept[:total]
