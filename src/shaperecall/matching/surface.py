"""Align a part or patch on its tones, tile by tile, and measure how far they are those of the very thing taught.

Each tile has its own gain and bias, and one that does not correlate has no say, so shading and occlusion do no harm.

References
----------
G. D. Evangelidis and E. Z. Psarakis, "Parametric image alignment using enhanced correlation coefficient maximization",
IEEE TPAMI 30(10), 2008.
"""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import bare, helper, inlined, kernel
from shaperecall.edges.detect import Record, Records
from shaperecall.edges.pyramid import Pyramid
from shaperecall.geometry.plane import length, scaled, unit
from shaperecall.matching import thresholds as limit
from shaperecall.matching.hypotheses import Tables, allowed, level_for, placed, stretch_of
from shaperecall.matching.refine import Freedom
from shaperecall.matching.steps import AFFINE, RIGID, Workspace, add_row, solve_rows, workspace
from shaperecall.templates.tiles import MOST_TILES, SIDE

_HALF, _PERFECT = (SIDE - 1) / 2, math.log((1 - limit.LEAST_CORRELATION) / (1 - limit.FULL_CORRELATION))
# The steps of an alignment: how many levels too coarse, the unknowns, and the share of the least agreement it needs.
_STAGES = ((1, RIGID, 0.5), (1, RIGID, 0.7), (0, RIGID, 0.6), (0, AFFINE, 0.8), (0, AFFINE, 1.0), (0, AFFINE, 1.0))
# A copy is posed on tiles that are up to so many half octaves smoother than its level.
_SOFTEST = 3


@inlined
def _sample(
    pyramid: Pyramid, level: Record, centre: complex, right: complex, down: complex, seen: NDArray[np.float32]
) -> bool:
    """Store the tones of a tile whose pixels are these steps apart, if it lies within the picture."""
    f, scale = np.float32, 1 / level.step
    reach_x, reach_y = _HALF * (abs(right.real) + abs(down.real)), _HALF * (abs(right.imag) + abs(down.imag))
    if not (
        pyramid.near.real + reach_x <= centre.real < (level.width - 1.01) * level.step - reach_x
        and pyramid.near.imag + reach_y <= centre.imag < (level.height - 1.01) * level.step - reach_y
    ):
        return False
    first, right, down = scaled(centre - scaled(right + down, _HALF), scale), scaled(right, scale), scaled(down, scale)
    tones, width = pyramid.tones[level.first_tone :], np.uint64(level.width)
    for row in range(SIDE):
        for column in range(SIDE):
            place = first + scaled(right, column) + scaled(down, row)
            x, y = int(place.real), int(place.imag)
            across, along, at = f(place.real - x), f(place.imag - y), np.uint64(y * level.width + x)
            a, b = f(tones[at]), f(tones[at + np.uint64(1)])
            c, d = f(tones[at + width]), f(tones[at + width + np.uint64(1)])
            upper = a + across * (b - a)
            seen[row * SIDE + column] = upper + along * (c + across * (d - c) - upper)
    return True


@inlined
def _compare(tile: Record, seen: NDArray[np.float32]) -> tuple[float, float, float]:
    """The correlation of some tones with a tile's, and how many of its pixels they lie off it in its two directions."""
    total = squares = product = first = second = np.float32(0)
    for k in range(SIDE * SIDE):
        tone = seen[k] - seen[0]
        total, squares, product = total + tone, squares + tone * tone, product + tone * tile.tones[k]
        first, second = first + tone * tile.slopes[0, k], second + tone * tile.slopes[1, k]
    correlation = product / math.sqrt(max(float(squares - total * total / SIDE**2), 0.0) + 1)
    gain = -1 / max(float(product), 1e-3)
    return float(correlation), gain * first / tile.steepness[0], gain * second / tile.steepness[1]


@bare
def _step(hypothesis: Record, tiles: Records, pyramid: Pyramid, level: Record, unknowns: int, room: Workspace) -> float:
    """Measure a pose's agreement and surprise, and take one Gauss-Newton step. Gives the log-likelihood before it."""
    radius, seen = length(hypothesis.turn), room.tones
    found, agreeing, faithful, surprise, likelihood = 0, 0.0, 0.0, 0.0, 0.0
    for tile in tiles:
        centre = placed(hypothesis, tile.place)
        right = placed(hypothesis, tile.place + tile.pitch) - centre
        down = placed(hypothesis, tile.place + 1j * tile.pitch) - centre
        if not _sample(pyramid, level, centre, right, down, seen):
            continue
        correlation, first, second = _compare(tile, seen)
        trust = min((correlation - limit.LEAST_CORRELATION) / (limit.GOOD_CORRELATION - limit.LEAST_CORRELATION), 1.0)
        if trust <= 0:
            continue
        residual = 1 - correlation + limit.TONE_NOISE
        gain = math.log((1 - limit.LEAST_CORRELATION) / residual)
        agreeing, faithful, likelihood = agreeing + trust, faithful + min(gain / _PERFECT, 1.0), likelihood + gain
        surprise += max(math.log((1 - max(tile.ambiguity, limit.GOOD_CORRELATION)) / residual + 1e-9), 0.0)
        normal, pixel = unit(scaled(right, tile.normal.real) + scaled(down, tile.normal.imag)), tile.pitch * radius
        for way, shift in enumerate((first, second)):
            root, distance = trust * math.sqrt(tile.steepness[way] / residual), min(max(shift, -1.5), 1.5) * pixel
            add_row(
                room.rows,
                found,
                hypothesis,
                np.complex128(tile.place),
                centre,
                scaled(normal, root),
                0.0,
                root * distance,
            )
            found, normal = found + 1, 1j * normal
    hypothesis.agreement, hypothesis.surprise = agreeing / max(len(tiles), 1), surprise
    hypothesis.fidelity = faithful / len(tiles) if len(tiles) else 0.5  # a blank or tiny surface says nothing
    if found > unknowns:
        solve_rows(hypothesis, room, found, unknowns, 0.0)
    return likelihood


@inlined
def _converge(
    hypothesis: Record, tiles: Records, pyramid: Pyramid, level: Record, unknowns: int, room: Workspace
) -> float:
    """Take steps until a pose stands still, and give its log-likelihood."""
    likelihood = 0.0
    for _ in range(limit.MOST_STEPS):
        centre, turn, shear = hypothesis.centre, hypothesis.turn, hypothesis.shear
        likelihood = _step(hypothesis, tiles, pyramid, level, unknowns, room)
        moved = length(hypothesis.centre - centre) + length(hypothesis.turn - turn) + length(hypothesis.shear - shear)
        if moved < limit.CONVERGED_STEP * level.step:
            break
    return likelihood


@helper
def _tiles(tables: Tables, hypothesis: Record, pixel: float, most: int) -> Records:
    """The first few of the tiles that are as smooth as a level with this pixel, at a pose's size."""
    own = level_for(tables.templates[hypothesis.template], length(hypothesis.turn), pixel)
    return tables.tiles[tables.tile_ends[own] : tables.tile_ends[own + 1]][:most]


@inlined
def _level_at(tables: Tables, pyramid: Pyramid, hypothesis: Record, largest: float) -> int:
    """The finest level at which a pose has no larger radius than this, and no detail that was not taught."""
    largest = min(largest, 2 * tables.templates[hypothesis.template].radius)
    return min(max(math.ceil(math.log2(length(hypothesis.turn) / largest)), 0), len(pyramid.levels) - 1)


@inlined
def _is_free(hypothesis: Record, tables: Tables, freedom: Freedom) -> bool:
    within = allowed(tables.templates[hypothesis.template], hypothesis.turn, 0.03)
    return within and stretch_of(hypothesis) <= freedom.stretch + limit.STRETCH_MARGIN


@kernel
def align(tables: Tables, pyramid: Pyramid, freedom: Freedom, hypotheses: Records) -> None:
    """Move textured poses onto their tones, and fill in their agreement, fidelity and surprise.

    Only the very thing that was taught is stretched.
    """
    room, trials = workspace(pyramid, 2 * limit.JUDGED_TILES), np.empty(1, hypotheses.dtype)
    for n in range(len(hypotheses)):
        trials[0] = hypotheses[n]
        trial, finest = trials[0], _level_at(tables, pyramid, hypotheses[n], limit.JUDGED_RADIUS_TEXTURED)
        for index, unknowns, needed in _STAGES:
            if unknowns > RIGID and trial.surprise < limit.SAME_SURFACE_ODDS / 8:
                break
            level = pyramid.levels[min(finest + index, len(pyramid.levels) - 1)]
            tiles = _tiles(tables, trial, level.step, limit.JUDGED_TILES)
            _step(trial, tiles, pyramid, level, unknowns if freedom.stretch else RIGID, room)
            hypotheses[n].fidelity = trial.fidelity
            if trial.agreement < needed * limit.LEAST_AGREEMENT or not _is_free(trial, tables, freedom):
                break
            if index == 0 and (unknowns == RIGID or trial.surprise > limit.SAME_SURFACE_ODDS):
                hypotheses[n] = trial


@helper
def _softness(tables: Tables, work: Records, pyramid: Pyramid, level: Record, room: Workspace) -> float:
    """By how many half octaves the picture is softer than its level, at the first of two poses. The second is spare.

    Beside tiles that are sharper than it is, a blurred copy would seem swollen. The answer is the top of a parabola
    through the likelihoods of the best tiles and of those on either side.
    """
    before = best = -math.inf
    for half_octaves in range(_SOFTEST + 1):
        work[1] = work[0]
        tiles = _tiles(tables, work[1], level.step * 2 ** (half_octaves / 2), limit.JUDGED_TILES)
        after = _step(work[1], tiles, pyramid, level, RIGID, room) / (len(tiles) + 1)
        if after <= best:
            return half_octaves - 1 + (0.5 * (before - after) / (before + after - 2 * best) if half_octaves > 1 else 0)
        before, best = best, after
    return float(_SOFTEST)


@kernel
def polish_tones(tables: Tables, pyramid: Pyramid, freedom: Freedom, hits: Records) -> None:
    """Make the poses of patches as exact as their tones allow; rigid wherever that fits as well."""
    room, trials = workspace(pyramid, 2 * MOST_TILES), np.empty(2, hits.dtype)
    for n in range(len(hits)):
        trials[0] = hits[n]
        loose, rigid, hit = trials[0], trials[1], hits[n]
        coarsest = _level_at(tables, pyramid, hit, limit.JUDGED_RADIUS_TEXTURED)
        is_same = hit.surprise > limit.SAME_SURFACE_ODDS  # or else its fine detail is not the taught one's
        finest = _level_at(tables, pyramid, hit, limit.FINEST_RADIUS) if is_same else coarsest
        unknowns, freely = freedom.unknowns if freedom.stretch and (is_same or hit.shear != 0) else RIGID, 0.0
        for index in range(coarsest, finest - 1, -1):
            level = pyramid.levels[index]
            softness = _softness(tables, trials, pyramid, level, room) if index == finest else 0.0
            most = MOST_TILES if index == finest and is_same else limit.JUDGED_TILES
            tiles = _tiles(tables, hit, level.step * 2 ** (round(softness) / 2), most)
            freely = _converge(loose, tiles, pyramid, level, unknowns, room)
        trials[1] = loose
        rigid.shear = rigid.tilt = 0
        rigidly = _converge(rigid, tiles, pyramid, level, RIGID, room)
        moved = length(loose.shear) + length(loose.tilt) * length(loose.turn)
        is_loose = freely - rigidly > limit.STRETCH_GAIN_TONES and moved > limit.SUBPIXEL * level.step
        best = loose if is_loose and _is_free(loose, tables, freedom) else rigid
        if best.agreement > limit.LEAST_AGREEMENT:
            hit.centre, hit.turn, hit.shear, hit.tilt = best.centre, best.turn, best.shear, best.tilt
            between = softness - round(softness)
            if between:  # so the pose lies between this one and that on the next tiles
                tiles = _tiles(tables, hit, level.step * 2 ** ((round(softness) + np.sign(between)) / 2), most)
                _converge(best, tiles, pyramid, level, RIGID, room)
                hit.centre += scaled(best.centre - hit.centre, abs(between))
                hit.turn += scaled(best.turn - hit.turn, abs(between))
