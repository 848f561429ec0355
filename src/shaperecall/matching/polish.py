"""The exact pose of a hit, from all its points."""

import cmath
import math

import numpy as np

from shaperecall.compiled import inlined, kernel
from shaperecall.edges.detect import Record, Records
from shaperecall.edges.pyramid import Pyramid
from shaperecall.geometry.plane import length
from shaperecall.matching import thresholds as limit
from shaperecall.matching.hypotheses import Tables, level_for, stretch_of
from shaperecall.matching.refine import Freedom, can_descend, settle
from shaperecall.matching.steps import AFFINE, RIGID, Workspace, step, workspace


@inlined
def _to_finest(tables: Tables, pyramid: Pyramid, freedom: Freedom, work: Records, room: Workspace) -> None:
    """Follow the first of some poses down while the picture's detail is the taught one's. The second is spare room."""
    hit = work[0]
    template, radius = tables.templates[hit.template], length(hit.turn)
    while can_descend(hit, template, pyramid, limit.FINEST_RADIUS):
        work[1] = hit
        hit.level -= 1
        pixel = pyramid.levels[hit.level].step
        own = level_for(template, radius, pixel)
        for widen in (1.8, 1.2):
            settle(tables, pyramid, freedom, hit, own, widen * limit.REACH * pixel, 0.0, room)
        if hit.support < limit.FAIR_SUPPORT:
            work[0] = work[1]
            return


@inlined
def _to_best_turn(hit: Record, order: int, points: Records, pyramid: Pyramid, reach: float, room: Workspace) -> None:
    """Take the one of a rigid pose's symmetric turns that is nearest upright, unless another fits clearly better.

    No real shape is quite symmetric, so each turn puts its centroid at a slightly different place.
    """
    centre, turn, offset, period = hit.centre, hit.turn, hit.offset, math.tau / order
    best, least, upright = (centre, turn, offset), math.inf, round(-cmath.phase(turn) / period)
    for k in range(order):
        hit.centre, hit.turn, hit.offset = centre, turn * cmath.exp(1j * period * (upright + k)), offset
        for _ in range(2):  # the second measures what the first has reached
            step(hit, points, pyramid, reach, RIGID, limit.OFFSET_PRIOR, 0.0, room)
        error = hit.error * (1.0 if k else limit.TURN_ERROR)
        if hit.support and error < least:
            best, least = (hit.centre, hit.turn, hit.offset), error
    hit.centre, hit.turn, hit.offset = best


@inlined
def _fit_rigidly(hit: Record, points: Records, pyramid: Pyramid, reach: float, last: float, room: Workspace) -> None:
    """Take a pose's stretch away, and step until it is still. All steps but the first have the ``last`` reach."""
    reach *= 3.0 if hit.shear else 1.0
    hit.shear = hit.tilt = 0
    for count in range(limit.MOST_STEPS + 2):
        centre, turn = hit.centre, hit.turn
        step(hit, points, pyramid, last if count else reach, RIGID, limit.FINAL_OFFSET_PRIOR, 0.0, room)
        moved = length(hit.centre - centre) + length(hit.turn - turn)
        if count and moved < limit.CONVERGED_STEP * pyramid.levels[hit.level].step:
            return


@inlined
def _fit_freely(
    hit: Record, points: Records, pyramid: Pyramid, unknowns: int, reach: float, last: float, room: Workspace
) -> None:
    """Take a few steps with a stretch, or more with a perspective. The final one has the ``last`` reach."""
    for left in range(3 if unknowns == AFFINE else 6, 0, -1):
        step(hit, points, pyramid, reach if left > 1 else last, unknowns, limit.FINAL_OFFSET_PRIOR, 0.0, room)


@kernel
def polish(tables: Tables, pyramid: Pyramid, freedom: Freedom, hits: Records) -> Records:
    """Poses as exact as all their points make them, at the finest useful level; rigid wherever that fits as well."""
    exact, room = np.empty(len(hits) + 1, hits.dtype), workspace(pyramid, limit.MOST_POINTS)
    for index in range(len(hits)):
        exact[index] = hits[index]
        hit, loose = exact[index], exact[index + 1]
        template, radius = tables.templates[hit.template], length(hit.turn)
        _to_finest(tables, pyramid, freedom, exact[index:], room)
        pixel = pyramid.levels[hit.level].step
        own, reach = level_for(template, radius, pixel), limit.REACH * pixel + 2 * pyramid.jitter
        last = reach * (1.0 if template.exact else limit.FINAL_REACH)
        points = tables.points[tables.ends[own] : tables.ends[own + 1]]
        points = points if len(points) <= limit.MOST_POINTS else points[:: len(points) // limit.MOST_POINTS + 1].copy()
        if template.symmetry > 1 and hit.shear == 0:
            _to_best_turn(hit, template.symmetry, points, pyramid, reach, room)
        exact[index + 1] = hit
        _fit_rigidly(hit, points, pyramid, reach, last, room)
        if freedom.stretch and (loose.shear != 0 or hit.error > limit.SUBPIXEL * pixel + pyramid.jitter):
            _fit_freely(loose, points, pyramid, freedom.unknowns, reach, last, room)
            is_moved = length(loose.shear) + length(loose.tilt) * radius > limit.SUBPIXEL * pixel
            is_better = loose.support - hit.support > limit.STRETCH_GAIN_EXACT * (1 - hit.support)
            if is_better and is_moved and stretch_of(loose) <= freedom.stretch + limit.STRETCH_MARGIN:
                exact[index] = loose
    return exact[: len(hits)]
