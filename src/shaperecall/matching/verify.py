"""Judge a posed template by what lies at its place, and nothing else."""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import bare, helper, inlined, kernel
from shaperecall.edges.detect import Record, Records
from shaperecall.edges.pyramid import SPACING, Pyramid
from shaperecall.geometry.plane import length, scaled
from shaperecall.matching import thresholds as limit
from shaperecall.matching.features import FEATURES, MEASURES
from shaperecall.matching.hypotheses import Tables, level_for, stretch_of
from shaperecall.matching.outline import CORRESPONDENCE, contrast, correspondences, match_distance, measure_outline
from shaperecall.matching.refine import chance_rate
from shaperecall.matching.score import log_odds, score
from shaperecall.matching.surroundings import Marks, explain, measure_edges, measure_tones, ruled_share

_COUNT = len(FEATURES)


@helper
def _longest(tables: Tables, pyramid: Pyramid, hypotheses: Records) -> int:
    most = 0
    for each in hypotheses:
        level = level_for(tables.templates[each.template], length(each.turn), pyramid.levels[each.level].step)
        most = max(most, tables.ends[level + 1] - tables.ends[level])
    return most


@inlined
def _describe(template: Record, hypothesis: Record, pyramid: Pyramid, match: float, out: Record) -> None:
    """The features that follow from the pose, and from the kinds of template and picture."""
    radius = length(hypothesis.turn)
    out.chance = 1 - math.exp(-chance_rate(pyramid, hypothesis) * match * 1.5)
    out.size, out.stretch, out.thin, out.blur = radius / match, stretch_of(hypothesis), template.thin, pyramid.blur
    out.width, out.close_length = template.width * out.size, out.close_length * out.size
    as_legend = 1 - limit.LEGEND_ALLOWANCE * template.thin * (not template.boxed)
    out.rescaled = abs(math.log(radius / template.radius)) * as_legend
    out.offset = abs(hypothesis.offset) / match * as_legend
    out.two_tone, out.inverted, out.boxed = pyramid.two_tone, hypothesis.polarity == -template.tone, template.boxed
    if template.boxed:
        turn = scaled(hypothesis.turn, 1 / radius) ** (4 // math.gcd(4, template.symmetry) * template.symmetry)
        out.off_square = abs(math.atan2(turn.imag, turn.real)) / 4


@bare
def _measure(
    tables: Tables,
    pyramid: Pyramid,
    hypothesis: Record,
    room: Records,
    marks: Marks,
    in_full: bool,
    out: Record,
) -> None:
    """Fill in a pose's features. Unless ``in_full``, this is a pretest: a few points, and no unexplained edges."""
    template, level = tables.templates[hypothesis.template], pyramid.levels[hypothesis.level]
    radius, samples = length(hypothesis.turn), tables.samples[hypothesis.template]
    own, match = level_for(template, radius, level.step), match_distance(template, pyramid, level.step, radius)
    points = tables.points[tables.ends[own] : tables.ends[own + 1]]
    few = limit.PRETEST_POINTS if template.exact else limit.TEXTURED_POINTS
    stride = 1 + len(points) // (4 * limit.MOST_POINTS if in_full else few)
    count, visible = correspondences(hypothesis, points, stride, pyramid, match, room)
    pairs = room[:count]
    ink, ground, gain = contrast(pairs, points, pyramid, hypothesis, out)
    outline, strength = measure_outline(pairs, points, pyramid, hypothesis, ink, ground, gain, out)
    hypothesis.coverage, hypothesis.error, hypothesis.merit = (1 - out.unmatched) * visible, out.error * match, 0.0
    out.truncated = max(1 - visible, 0.0)
    _describe(template, hypothesis, pyramid, match, out)
    if hypothesis.coverage < limit.LEAST_COVERAGE:
        return
    measure_tones(hypothesis, samples if in_full else samples[:few], pyramid, ink, ground, out)
    out.dissimilarity *= 1 - min(3 * out.reversed, 0.7) * template.exact  # its tones then say little
    gone = min(out.unmatched, limit.MOST_PENALISED)
    close = (1 - out.unmatched) * (1 - limit.ERROR_PENALTY * out.error**2)
    hypothesis.merit = outline * radius * max(close - limit.UNMATCHED_PENALTY * gone, 0.01)
    if not in_full:
        return
    spacing = stride * SPACING * radius / template.radius * 2 ** ((own - template.first) / 2)
    explain(pairs, spacing, pyramid, level, marks, True)
    measure_edges(hypothesis, tables.fields[hypothesis.template], pyramid, strength, marks, template.exact, out)
    explain(pairs, spacing, pyramid, level, marks, False)
    if template.exact:
        out.ruled = ruled_share(pairs, hypothesis, tables.fields[hypothesis.template], pyramid)
    share = SPACING * level.step / (outline * radius)
    out.overrun, out.inner_edges, out.crossings = out.overrun * share, out.inner_edges * share, out.crossings * share
    out.added_edges *= share / (1 + (out.contrast_spread / limit.BUSY_SPREAD) ** 4)
    has_more = out.overrun > 2 * (out.inner_edges + out.crossings) + limit.WHOLE_FLAWS
    out.point_symmetry *= (template.symmetry % 2 == 1 and has_more) * (1 - template.thin)
    hypothesis.clutter = out.inner_edges + out.added_edges + out.crossings


@kernel
def verify(
    tables: Tables, pyramid: Pyramid, network: NDArray[np.float32], hypotheses: Records, thorough: bool, least: float
) -> NDArray[np.float32]:
    """A row of `FEATURES` for each hypothesis, whose score, merit, coverage, clutter and error are filled in.

    One that matches too little of its outline to be anything gets a merit of 0. Unless it is to be ``thorough``, a
    textured pose gets only the pretest. So does a silhouette that would be hopeless, or short of the ``least`` merit,
    even if nothing lay about it.
    """
    table, marks = np.zeros((len(hypotheses), _COUNT), np.float32), np.zeros(len(pyramid.edgels) // 64 + 1, np.int64)
    named, room = table.view(MEASURES), np.empty(_longest(tables, pyramid, hypotheses) + 1, CORRESPONDENCE)
    totals = np.empty(network.shape[1], np.float32)
    for n in range(len(hypotheses)):
        hypothesis, out = hypotheses[n], named[n, 0]
        template = tables.templates[hypothesis.template]
        is_due = thorough or (template.exact and hypothesis.support > limit.GOOD_SUPPORT)
        for in_full in (False, True):
            if is_due and not in_full:
                continue
            table[n] = 0
            _measure(tables, pyramid, hypothesis, room, marks, in_full, out)
            score(template, hypothesis, out, log_odds(table[n], network, totals) if template.exact else 0.0)
            if not template.exact or hypothesis.score < limit.PRETEST_SCORE or hypothesis.merit < least:
                break
    return table
