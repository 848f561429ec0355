"""From what was measured of a pose to whether to believe it.

A whole, close copy is believed by rule, however plain it is, and so is most of a distinctive one. Any other silhouette
is judged by a small monotonic network, which ``python -m training`` fits on generated pictures. A part or patch is
believed if its edges are too many for chance, or if its tones agree.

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
def _dash(seen: Record) -> float:
    """Above 1, a narrow shape is a piece of some longer line."""
    return float(
        seen.ruled / limit.GRID_RULED * min(limit.WHOLE_WIDTH / (seen.width + 1e-9), 1.0) ** 4 * (not seen.boxed)
    )


@inlined
def _whole(seen: Record) -> float:
    """The score of a silhouette that lacks next to nothing, however plain it is."""
    flawed = (
        max(seen.unmatched, seen.unmatched_across)
        + seen.truncated
        + seen.added_edges
        + seen.inner_edges
        + seen.crossings
    )
    flawed += max(seen.overrun - 2 * (seen.inner_edges + seen.crossings), 0.0) * seen.mirror_symmetry * (1 - seen.thin)
    flawed += max(seen.error - 0.25, 0) + seen.offset / 10 + seen.stretch + _dash(seen) * seen.rescaled
    long, wide = (
        max(seen.size / limit.WHOLE_SIZE, 1 - seen.rescaled),
        max(seen.width / limit.WHOLE_WIDTH, 1 - 2 * seen.rescaled),
    )
    return float((1 - flawed / limit.WHOLE_FLAWS / 2) * min(long, wide, 1.0))


@inlined
def _out_of_true(seen: Record) -> float:
    """The score of a large, solid silhouette that is all there, but a few percent off in some of its lengths."""
    astray = (
        max(seen.unmatched - seen.near_missed, 0.0)
        + max(seen.inner_edges + seen.added_edges - seen.near_missed, 0.0)
        + seen.truncated
    )
    astray += max(seen.overrun - 2 * seen.near_missed, 0.0)
    is_solid = seen.thin < limit.STROKE_SHARE and not seen.boxed
    large = min(seen.size / limit.GAUGED_SIZE, seen.width / limit.GAUGED_SIZE, 1.0) ** 2
    return float((0.8 - 2 * (astray + seen.crossings) - 0.7 * seen.near_missed - seen.stretch / 2) * large * is_solid)


@inlined
def _precise(seen: Record) -> float:
    """The score of a silhouette that is mostly there, and exact. Not of a drawing: one stroke may matter."""
    is_drawing = seen.boxed or (seen.thin > 0.5 and seen.contrast_spread < limit.BUSY_SPREAD)
    lacking = (
        max(seen.unmatched, seen.unmatched_across - 0.25)
        + seen.truncated
        + 0.3 * max(seen.inner_edges - seen.unmatched, 0.0)
    )
    glides = min(seen.tangent_exits, 4.0) / (
        1 + (seen.contrast_spread / limit.BUSY_SPREAD) ** 4
    )  # on a busy ground, chains glide off onto that
    loose = 2 * seen.near_missed + 1.5 * max(seen.error - 0.28, 0.0) + 0.03 * glides
    distinctive = min(seen.turning * seen.size / limit.DISTINCTIVE_TURNING, 1.0) ** 2
    return float((1 - lacking - loose - 0.3 * seen.offset - seen.stretch) * distinctive * (not is_drawing))


@inlined
def _damaged(seen: Record, odds: float) -> float:
    """The network's score. It is as sure of a damaged copy as of a whole one, so this falls with the damage."""
    shown = (1 - seen.unmatched + 0.25 * seen.occluded) * (1 - 0.8 * seen.truncated)
    is_lettering = seen.size < limit.LETTER_SIZE and not seen.blur  # there, a stroke's end is the whole difference
    odds -= min(max(seen.offset - 0.3, 0.0), 1.0) * (1 - seen.thin) + 12 * seen.erased * seen.thin * is_lettering
    belief = math.tanh(odds / (1.3 if odds > 0 else 3))
    return float(min(0.5 + 0.5 * min(belief, belief * min(shown, 1.0)), shown + 0.1, 1 - seen.missing))


@inlined
def _lesser_part(seen: Record) -> float:
    """Above 1, only about half of an outline is matched, and the rest is neither broken off nor under another part.

    Either one plain stretch is matched and the rest lies in ink, as a washer does about any hole; or the rest has edges
    just beside it, as a thread has along any shank.
    """
    in_one_run = seen.run / (limit.ONE_RUN_SHARE * seen.length + 1e-9)
    embedded = min(seen.occluded / limit.EMBEDDED_SHARE, in_one_run, limit.PLAIN_TURNING / (seen.close_turning + 1e-9))
    return float(
        min(seen.unmatched / limit.LESSER_PART, max(embedded, seen.near_missed / limit.MOST_NEAR_MISSED * (not seen.blur))) ** 2
    )


@inlined
def _doubt(seen: Record) -> float:
    """Above 1, something marks another thing altogether, whatever else is in a silhouette's favour."""
    plain = min(max(seen.close_turning / limit.INTRICATE_TURNING, limit.LETTER_SIZE / (seen.size + 1e-9)), 1.0)
    lacking = min(max(seen.unmatched / limit.WHOLE_FLAWS, 0.5), 1.0) ** 2
    patterned = seen.inner_edges * (1 - seen.two_tone) * lacking / (limit.MOST_INNER_EDGES * plain)
    crossed = max(min(seen.crossings / limit.GRID_CROSSINGS, 1.0), 2 * seen.crossings)
    grid = max(crossed, min(seen.off_square, limit.GRID_ANGLE) / limit.GRID_ANGLE / 1.5) * seen.ruled / limit.GRID_RULED
    speck = min(seen.rescaled / 0.3, 1.0) * limit.SPECK_SIZE / (seen.size + 1e-9)
    knob = (
        min(math.pi * 1.5 / (seen.close_turning + 1e-9), 1.0) * lacking * (seen.rescaled / limit.PROTRUSION_SCALE) ** 2
    )
    redrawn = max(seen.erased, seen.missing, seen.filled / 2.5) * seen.boxed * (not seen.blur) / limit.MOST_ERASED
    added, twofold = seen.added_edges * seen.thin / limit.MOST_ADDED, seen.point_symmetry / limit.MOST_POINT_SYMMETRY
    return float(max(patterned, grid, _dash(seen), speck, knob, redrawn, added, twofold, _lesser_part(seen)))


@inlined
def _silhouette(seen: Record, odds: float) -> float:
    partial = min(
        max(_damaged(seen, odds), _precise(seen) + limit.NETWORK_WEIGHT * min(odds, 0.0)), 1 / (1 + _doubt(seen) ** 4)
    )
    return max(_whole(seen), _out_of_true(seen), partial)


@inlined
def _beyond_chance(seen: Record) -> float:
    coverage, chance = (1 - seen.unmatched) * (1 - seen.truncated), max(seen.chance, 0.02)
    close = min(max(coverage - seen.near_missed - max(seen.error - 0.2, 0.0), chance), 0.99)
    # Minus the logarithm of the chance of so many matches, of which one in a few pixels is independent.
    divergence = close * math.log(close / chance) + (1 - close) * math.log((1 - close) / (1 - chance))
    surprise = divergence * seen.length / max(coverage, 0.1) * seen.size * (1 - seen.unmatched_across**1.5) / 4.5
    uncontradicted = max(1.15 - seen.dissimilarity, min(seen.size / 100, 0.6))  # by its tones
    surprise *= uncontradicted / (1 + seen.offset)
    return float(min(surprise / (surprise + limit.LEAST_SURPRISE), 1.1 * coverage, 1.0))


@inlined
def _alike(seen: Record) -> float:
    doubt = (
        0.5 * seen.truncated
        + 0.2 * seen.rescaled
        + 0.3 * max(seen.contrast_loss - 0.9, 0.0)
        + 0.3 * max(seen.stretch - 0.05, 0.0)
    )
    doubt += 0.3 * max(seen.unmatched_across - 0.55, 0.0) + 0.05 * max(
        3.5 - seen.turning, 0.0
    )  # one straight edge is like any
    doubt += 0.2 * max(1 - seen.size / 20, 0.0) + 0.8 * max(seen.unmatched - 0.52, 0.0)  # a few tones agree by chance
    by_tones = 1 - (seen.dissimilarity + 0.3 * max(seen.unmatched - 0.25, 0.0) + doubt) / limit.MOST_DISSIMILARITY / 2
    by_outline = 1 - (seen.unmatched_outer + max(seen.error - 0.3, 0.0) + 0.1 + doubt) / limit.MOST_DISSIMILARITY / 2
    alike = max(by_tones, by_outline * (seen.turning > 5 and seen.size > 12), 0.0)  # an outline is closed, and not tiny
    return float(min(alike, 0.5 + (alike - 0.5) * (1 - 1.7 * seen.error)))  # the very thing ranks above its likes


@inlined
def _same(hypothesis: Record) -> float:
    """The score of a surface whose tiles are too like the taught ones for chance."""
    sure = hypothesis.surprise / (hypothesis.surprise + limit.SAME_SURFACE_ODDS)
    return float(min(sure, 0.5 + (hypothesis.agreement - limit.LEAST_AGREEMENT) / (1 - limit.LEAST_AGREEMENT) / 2))


@inlined
def _textured(template: Record, hypothesis: Record, seen: Record) -> float:
    believed = max(_alike(seen), _beyond_chance(seen))
    if template.patch and believed > limit.ALIGNED_SCORE:  # one bold edge is like any other, but its tiles are not
        believed = min(
            believed,
            limit.ALIGNED_SCORE + 1e-3 + hypothesis.fidelity * (0.5 - limit.ALIGNED_SCORE) / limit.LEAST_FIDELITY,
        )
    believed = max(min(believed, 1 - seen.truncated / limit.MOST_TRUNCATED / 2), _same(hypothesis))
    if believed <= 0.5:
        return believed
    # Of those that pass, the very thing ranks above its likes, even half hidden. A part's highlights stay with
    # the lamp, though, so its outline says more.
    faithful = hypothesis.fidelity * (template.patch or hypothesis.surprise > limit.SAME_SURFACE_ODDS)
    if not template.patch:
        outlined = (
            max(1 - seen.unmatched_outer / limit.MOST_DISSIMILARITY / 2, 0.0)
            + max(1 - seen.dissimilarity / limit.MOST_DISSIMILARITY, 0.0)
        ) / 2
        faithful = max(outlined, faithful)
    same = (hypothesis.surprise - limit.SAME_SURFACE_ODDS) / (hypothesis.surprise + limit.SAME_SURFACE_ODDS)
    faithful += (1 - faithful) * max(same, 0.0)
    faithful *= min(10 * (believed - 0.5), 1.0)
    return float(0.5 + limit.FIDELITY_WEIGHT * faithful / 2 + (1 - limit.FIDELITY_WEIGHT) * (believed - 0.5))


@inlined
def score(template: Record, hypothesis: Record, seen: Record, odds: float) -> None:
    """Fill in a pose's score from its features and the network's odds, and scale its merit by it."""
    if template.exact:
        believed = max(_silhouette(seen, odds), _beyond_chance(seen) * template.cut)
    else:
        believed = _textured(template, hypothesis, seen)
    if template.vetoes and seen.unmatched + seen.truncated > limit.WHOLE_FLAWS:  # it may hold part of a true copy
        believed *= limit.PARTIAL_EXCLUSION_FACTOR
    hypothesis.score = believed * (hypothesis.merit > 0)
    is_shank = template.outline < limit.SHANK_OUTLINE and hypothesis.coverage < limit.GOOD_SUPPORT
    hypothesis.safe_score = 0.0 if is_shank or seen.stretch > limit.RIVAL_STRETCH / 2 else hypothesis.score
    unlikely = (
        limit.SCALE_PENALTY * seen.rescaled + limit.STRETCH_PENALTY * seen.stretch + limit.OFFSET_PENALTY * seen.offset
    )
    hypothesis.merit *= template.prior / (1 + unlikely) * (limit.MERIT_FLOOR + hypothesis.score)
