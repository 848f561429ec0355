"""From what was measured of a pose to whether to believe it.

A whole, close copy is believed by rule, however plain it is, and so is most of a distinctive one. Any other silhouette
is judged by a small monotonic network, which ``python -m training`` fits on generated pictures. A part or patch is
believed if its edges are too many for chance, or if its tones agree.

The rules are sums of `features`. A number that multiplies a feature is its weight, and one beside it in `_over` is what
a true copy may have for nothing. Each rule passes at 0.5.

References
----------
A. Desolneux, L. Moisan and J.-M. Morel, "From Gestalt theory to image analysis", Springer, 2008.
"""

import json
import math
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined
from shaperecall.edges.detect import Record
from shaperecall.matching import thresholds as limit
from shaperecall.matching.features import FEATURES

WEIGHTS = Path(__file__).with_name("weights.json")


@cache
def network() -> NDArray[np.float32]:
    """A column for each unit: its weight for each feature, its bias and its say. A last row has the scales."""
    stored = json.loads(WEIGHTS.read_text("utf-8"))
    scales = np.resize([stored[name]["scale"] for name in FEATURES], len(stored["biases"]))
    rows = [*(stored[name]["weights"] for name in FEATURES), stored["biases"], stored["outputs"], scales]
    return np.array(rows, np.float32)


@inlined
def log_odds(features: NDArray[np.float32], units: NDArray[np.float32], totals: NDArray[np.float32]) -> float:
    """The answer of a `network` for one pose. ``totals`` is room for a number for each unit."""
    count, odds = len(features), np.float32(0)
    for unit in range(len(totals)):
        totals[unit] = units[count, unit]
    for feature in range(count):
        if features[feature]:
            value = np.float32(math.log(np.float32(1) + features[feature] / units[count + 2, feature]))
            for unit in range(len(totals)):
                totals[unit] += value * units[feature, unit]
    for unit in range(len(totals)):
        odds += units[count + 1, unit] * totals[unit] / np.sqrt(np.float32(1) + totals[unit] * totals[unit])
    return float(odds)


@inlined
def _over(value: float, allowed: float) -> float:
    """By how much a value exceeds what is allowed."""
    return max(value - allowed, 0.0)


@inlined
def _ratio(value: float, other: float) -> float:
    """A quotient, up to 1."""
    return min(value / (other + 1e-9), 1.0)


@inlined
def _line_piece(seen: Record) -> float:
    """Above 1, a narrow shape is a piece of some longer line."""
    return float(seen.ruled / limit.GRID_RULED * _ratio(limit.WHOLE_WIDTH, seen.width) ** 4 * (not seen.boxed))


@inlined
def _whole(seen: Record) -> float:
    """The score of a silhouette that lacks next to nothing, however plain it is."""
    scratches = seen.inner_edges + seen.crossings
    flaws = max(seen.unmatched, seen.unmatched_across) + seen.truncated + seen.added_edges + scratches
    # An outline that runs on into a symmetric figure, with no scratch to lead it there, is that figure's.
    flaws += _over(seen.overrun, 2 * scratches) * seen.mirror_symmetry * (1 - seen.thin)
    flaws += _over(seen.error, 0.25) + seen.offset / 10 + seen.stretch + _line_piece(seen) * seen.rescaled
    # A small shape is believed only at about its taught size.
    long = max(seen.size / limit.WHOLE_SIZE, 1 - seen.rescaled)
    wide = max(seen.width / limit.WHOLE_WIDTH, 1 - 2 * seen.rescaled)
    return float((1 - flaws / limit.WHOLE_FLAWS / 2) * min(long, wide, 1.0))


@inlined
def _out_of_true(seen: Record) -> float:
    """The score of a large, solid silhouette that is all there, but a few percent off in some of its lengths."""
    near = seen.near_missed  # those edges are unmatched and unexplained too, but count only once
    astray = _over(seen.unmatched, near) + _over(seen.inner_edges + seen.added_edges, near) + seen.truncated
    astray += _over(seen.overrun, 2 * near) + seen.crossings
    is_solid = seen.thin < limit.STROKE_SHARE and not seen.boxed
    large = _ratio(min(seen.size, seen.width), limit.GAUGED_SIZE) ** 2
    return float((0.8 - 2 * astray - 0.7 * near - seen.stretch / 2) * large * is_solid)


@inlined
def _precise(seen: Record) -> float:
    """The score of a silhouette that is mostly there, and exact. Not of a drawing: one stroke may matter."""
    is_drawing = seen.boxed or (seen.thin > 0.5 and seen.contrast_spread < limit.BUSY_SPREAD)
    lacking = seen.unmatched + seen.truncated + 0.3 * _over(seen.inner_edges, seen.unmatched)
    # On a busy ground, chains leave any outline for the ground's edges.
    exits = min(seen.tangent_exits, 4.0) / (1 + (seen.contrast_spread / limit.BUSY_SPREAD) ** 4)
    inexact = 2 * seen.near_missed + 1.5 * _over(seen.error, 0.28) + 0.03 * exits + 0.3 * seen.offset + seen.stretch
    distinctive = _ratio(seen.turning * seen.size, limit.DISTINCTIVE_TURNING) ** 2
    return float((1 - lacking - inexact) * distinctive * (not is_drawing))


@inlined
def _damaged(seen: Record, odds: float) -> float:
    """The network's score. It is as sure of a damaged copy as of a whole one, so this falls with the damage."""
    shown = (1 - seen.unmatched + 0.25 * seen.occluded) * (1 - 0.8 * seen.truncated)
    is_lettering = seen.size < limit.LETTER_SIZE and not seen.blur  # there, a stroke's end is the whole difference
    odds -= min(_over(seen.offset, 0.3), 1.0) * (1 - seen.thin) + 12 * seen.erased * seen.thin * is_lettering
    belief = math.tanh(odds / (1.3 if odds > 0 else 3))  # slower below, so that near misses keep their order
    return float(min(0.5 + 0.5 * min(belief, belief * min(shown, 1.0)), shown + 0.1, 1 - seen.missing))


@inlined
def _lesser_part(seen: Record) -> float:
    """Above 1, only about half of an outline is matched, and the rest is neither broken off nor under another part.

    Either a plain stretch is matched and the rest lies in ink, as a washer does about any hole; or the rest has edges
    just beside it, as a thread has along any shank.
    """
    embedded = min(seen.occluded / limit.EMBEDDED_SHARE, limit.PLAIN_TURNING / (seen.close_turning + 1e-9))
    beside = seen.near_missed / limit.MOST_NEAR_MISSED * (not seen.blur)
    return float(min(seen.unmatched / limit.LESSER_PART, max(embedded, beside)) ** 2)


@inlined
def _doubt(seen: Record) -> float:
    """Above 1, something marks another thing altogether, whatever else is in a silhouette's favour."""
    incomplete = max(_ratio(seen.unmatched, limit.WHOLE_FLAWS), 0.5) ** 2
    # A patterned thing of much the same outline, as a coin is to a disc.
    allowed = max(_ratio(seen.close_turning, limit.INTRICATE_TURNING), _ratio(limit.LETTER_SIZE, seen.size))
    patterned = seen.inner_edges * (1 - seen.two_tone) * incomplete / (limit.MOST_INNER_EDGES * allowed)
    # Some cells of a grid, or a symbol that borrows a ruled line for a stroke.
    crossed = max(_ratio(seen.crossings, limit.GRID_CROSSINGS), 2 * seen.crossings)
    grid = max(crossed, _ratio(seen.off_square, limit.GRID_ANGLE) / 1.5) * seen.ruled / limit.GRID_RULED
    # Far from the taught size: a speck, or a plain end of something larger, which turns three quarters round at most.
    speck = _ratio(seen.rescaled, 0.3) * limit.SPECK_SIZE / (seen.size + 1e-9)
    protrusion = _ratio(1.5 * math.pi, seen.close_turning) * incomplete * (seen.rescaled / limit.PROTRUSION_SCALE) ** 2
    # Another symbol of the same family: one with a stroke fewer or more, or this one twice over.
    redrawn = max(seen.erased, seen.missing, seen.filled / 2.5) * seen.boxed * (not seen.blur) / limit.MOST_ERASED
    added, doubled = seen.added_edges * seen.thin / limit.MOST_ADDED, seen.point_symmetry / limit.MOST_POINT_SYMMETRY
    return float(
        max(patterned, grid, _line_piece(seen), speck, protrusion, redrawn, added, doubled, _lesser_part(seen))
    )


@inlined
def _silhouette(seen: Record, odds: float) -> float:
    partial = max(_damaged(seen, odds), _precise(seen) + limit.NETWORK_WEIGHT * min(odds, 0.0))
    return max(_whole(seen), _out_of_true(seen), min(partial, 1 / (1 + _doubt(seen) ** 4)))


@inlined
def _beyond_chance(seen: Record) -> float:
    """The score of a piece whose matched edges are too many for chance, unless its tones contradict them."""
    coverage, chance = (1 - seen.unmatched) * (1 - seen.truncated), max(seen.chance, 0.02)
    close = min(max(coverage - seen.near_missed - _over(seen.error, 0.2), chance), 0.99)
    # Minus the logarithm of the chance of so many matches, of which one in a few pixels is independent.
    divergence = close * math.log(close / chance) + (1 - close) * math.log((1 - close) / (1 - chance))
    surprise = divergence * seen.length / max(coverage, 0.1) * seen.size * (1 - seen.unmatched_across**1.5) / 4.5
    surprise *= max(1.15 - seen.dissimilarity, min(seen.size / 100, 0.6)) / (1 + seen.offset)
    return float(min(surprise / (surprise + limit.LEAST_SURPRISE), 1.1 * coverage, 1.0))


@inlined
def _alike(seen: Record) -> float:
    """The score of a part or patch of the taught kind, by its tones or by its outer edges."""
    doubt = 0.5 * seen.truncated + 0.2 * seen.rescaled + 0.3 * _over(seen.contrast_loss, 0.9)
    doubt += 0.3 * _over(seen.stretch, 0.05)
    doubt += 0.3 * _over(seen.unmatched_across, 0.55) + 0.05 * _over(3.5, seen.turning)  # one straight edge is like any
    doubt += 0.2 * _over(1.0, seen.size / 20) + 0.8 * _over(seen.unmatched, 0.52)  # a few tones agree by chance
    by_tones = 1 - (seen.dissimilarity + 0.3 * _over(seen.unmatched, 0.25) + doubt) / limit.MOST_DISSIMILARITY / 2
    by_outline = 1 - (seen.unmatched_outer + 0.1 + doubt) / limit.MOST_DISSIMILARITY / 2
    alike = max(by_tones, by_outline * (seen.turning > 5 and seen.size > 12), 0.0)  # an outline is closed, and not tiny
    return float(min(alike, 0.5 + (alike - 0.5) * (1 - 1.7 * seen.error)))  # the very thing ranks above its likes


@inlined
def _same(hypothesis: Record) -> float:
    """The score of a surface whose tiles are too like the taught ones for chance."""
    sure = hypothesis.surprise / (hypothesis.surprise + limit.SAME_SURFACE_ODDS)
    return float(min(sure, 0.5 + (hypothesis.agreement - limit.LEAST_AGREEMENT) / (1 - limit.LEAST_AGREEMENT) / 2))


@inlined
def _most_by_tiles(hypothesis: Record, seen: Record) -> float:
    """The most that a patch's fidelity lets it score: one bold edge is like any other, but its tiles are not.

    With none, it still scores enough to be aligned.
    """
    plain = _over(1.0, seen.turning / limit.PATCH_TURNING)
    needed = limit.LEAST_FIDELITY + limit.PLAIN_FIDELITY * plain + limit.RESCALED_FIDELITY * seen.rescaled
    return float(limit.ALIGNED_SCORE + 1e-3 + (0.5 - limit.ALIGNED_SCORE) * hypothesis.fidelity / needed)


@inlined
def _faithfulness(template: Record, hypothesis: Record, seen: Record) -> float:
    """From 0 to 1. The very thing ranks above its likes, even half hidden."""
    faithful = hypothesis.fidelity * (template.patch or hypothesis.surprise > limit.SAME_SURFACE_ODDS)
    if not template.patch:  # a part's highlights stay with the lamp, so its outline says more
        by_outline = _over(1.0, seen.unmatched_outer / limit.MOST_DISSIMILARITY / 2)
        faithful = max((by_outline + _over(1.0, seen.dissimilarity / limit.MOST_DISSIMILARITY)) / 2, faithful)
    same = _over(hypothesis.surprise, limit.SAME_SURFACE_ODDS) / (hypothesis.surprise + limit.SAME_SURFACE_ODDS)
    return float(faithful + (1 - faithful) * same)


@inlined
def _textured(template: Record, hypothesis: Record, seen: Record) -> float:
    believed = max(_alike(seen), _beyond_chance(seen))
    if template.patch:
        believed = min(believed, _most_by_tiles(hypothesis, seen))
    believed = max(min(believed, 1 - seen.truncated / limit.MOST_TRUNCATED / 2), _same(hypothesis))
    if believed <= 0.5:
        return believed
    faithful = _faithfulness(template, hypothesis, seen) * min(10 * (believed - 0.5), 1.0)  # with no jump at 0.5
    return float(0.5 + limit.FIDELITY_WEIGHT * faithful / 2 + (1 - limit.FIDELITY_WEIGHT) * (believed - 0.5))


@inlined
def score(template: Record, hypothesis: Record, seen: Record, odds: float) -> None:
    """Fill in a pose's score from its features and the network's odds, and scale its merit by it."""
    if template.exact:
        believed = max(_silhouette(seen, odds), _beyond_chance(seen) * template.cut)
    else:
        believed = _textured(template, hypothesis, seen)
    hypothesis.score = believed * (hypothesis.merit > 0)
    is_shank = template.outline < limit.SHANK_OUTLINE and hypothesis.coverage < limit.GOOD_SUPPORT
    hypothesis.safe_score = 0.0 if is_shank or seen.stretch > limit.RIVAL_STRETCH / 2 else hypothesis.score
    unlikely = limit.SCALE_PENALTY * seen.rescaled + limit.STRETCH_PENALTY * seen.stretch
    unlikely += limit.OFFSET_PENALTY * seen.offset
    hypothesis.merit *= template.prior / (1 + unlikely) * (limit.MERIT_FLOOR + hypothesis.score)
