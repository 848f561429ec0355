"""One hit for each thing: a hit takes the edges that it explains, and a later one needs edges of its own."""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.edges.detect import Record, Records
from shaperecall.edges.pyramid import Pyramid, buckets_about
from shaperecall.geometry.plane import length
from shaperecall.lanes import WIDTH, bits_of, lane, lowest_one, record_at, spaced
from shaperecall.matching import thresholds as limit
from shaperecall.matching.hypotheses import Tables, level_for, posed, unplaced
from shaperecall.matching.outline import match_distance
from shaperecall.matching.steps import correspond
from shaperecall.templates.field import depth_at


@inlined
def _visit(
    tables: Tables, pyramid: Pyramid, hit: Record, index: int, explained: NDArray[np.float32], takes: bool
) -> float:
    """The share of a hit's edges on one level that is explained already. If it ``takes`` them, all of them then are."""
    template, level, radius = tables.templates[hit.template], pyramid.levels[index], length(hit.turn)
    own, edgels = level_for(template, radius, level.step), pyramid.edgels
    is_traced = takes and not template.patch
    points = tables.points[tables.ends[own] : tables.ends[own + 1]] if is_traced else tables.probes[own]
    reach = limit.EXPLAINED_DISTANCE * match_distance(template, pyramid, level.step, radius)
    arm = int(radius / template.radius * 2 ** ((own - template.first) / 2) / (2 * level.step) + 1.3)
    taken = found = 0.0
    for start in range(0, len(points), WIDTH):
        k, is_point = spaced(start, 1, len(points))
        point = record_at(points, k)
        place, normal = posed(hit, point, 1 / radius)
        matched = correspond(pyramid, level, hit, point, place, normal, reach)[0]
        left = bits_of(is_point & (matched >= 0))
        while left:
            n, left = lane(matched, lowest_one(left)), left & (left - 1)
            # A shadow's soft edges do not make another part.
            weight = 1.0 if template.exact or template.patch else edgels[n].strength
            taken, found = taken + weight * (explained[n] > 0), found + weight
            for other in range(max(n - arm, level.first), min(n + arm + 1, level.last) if takes else 0):
                explained[other] = max(explained[other], hit.merit * (edgels[other].chain == edgels[n].chain))
    if takes and not template.exact:  # a textured copy has edges of its own, and all within it are its
        field = tables.fields[hit.template]
        start, stop, stride, count = buckets_about(level, hit.centre, radius)
        for bucket in range(start, stop, stride):
            for n in pyramid.members[pyramid.buckets[bucket] : pyramid.buckets[bucket + count]]:
                inside = depth_at(field, unplaced(hit, edgels[n].place)) > 0
                explained[n] = max(explained[n], hit.merit * inside)
    return taken / max(found, 1.0)


@kernel
def suppress(
    tables: Tables, pyramid: Pyramid, hits: Records, explained: NDArray[np.float32], throughout: bool
) -> NDArray[np.bool_]:
    """Which hits, taken in order, have edges of their own. Those edges get the hit's merit in ``explained``.

    That is done on the levels of the hits, and on all others too if it is to be ``throughout`` the pyramid.
    """
    kept, are_used = np.zeros(len(hits), np.bool_), np.zeros(len(pyramid.levels), np.bool_)
    for hit in hits:
        are_used[hit.level] = True
    for n in range(len(hits)):
        hit = hits[n]
        kept[n] = _visit(tables, pyramid, hit, hit.level, explained, False) < limit.MOST_SHARED
        for index in range(len(pyramid.levels) if kept[n] else 0):
            level, radius = pyramid.levels[index], length(hit.turn)
            is_wanted = are_used[index] or throughout
            if index == hit.level or (is_wanted and level.faintest < math.inf and 3 * level.step < radius):
                _visit(tables, pyramid, hit, index, explained, True)
    return kept
