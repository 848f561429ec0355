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
    return float(seen.ruled / limit.RULED * min(limit.WHOLE_GIRTH / (seen.girth + 1e-9), 1.0) ** 4 * (not seen.boxed))


@inlined
def _whole(seen: Record) -> float:
    """The score of a silhouette that lacks next to nothing, however plain it is."""
    flawed = max(seen.unmatched, seen.lopsided) + seen.unseen + seen.additions + seen.flaws + seen.crossings
    flawed += max(seen.spill - 2 * (seen.flaws + seen.crossings), 0.0) * seen.regular * (1 - seen.thin)
    flawed += max(seen.error - 0.25, 0) + seen.offset / 10 + seen.stretch + _dash(seen) * seen.rescaled
    long, wide = (
        max(seen.size / limit.WHOLE_SIZE, 1 - seen.rescaled),
        max(seen.girth / limit.WHOLE_GIRTH, 1 - 2 * seen.rescaled),
    )
    return float((1 - flawed / limit.WHOLE_FLAWS / 2) * min(long, wide, 1.0))


@inlined
def _out_of_true(seen: Record) -> float:
    """The score of a large, solid silhouette that is all there, but a few percent off in some of its lengths."""
    astray = max(seen.unmatched - seen.drift, 0.0) + max(seen.flaws + seen.additions - seen.drift, 0.0) + seen.unseen
    astray += max(seen.spill - 2 * seen.drift, 0.0)
    is_solid = seen.thin < limit.STROKED and not seen.boxed
    large = min(seen.size / limit.GAUGED_SIZE, seen.girth / limit.GAUGED_SIZE, 1.0) ** 2
    return float((0.8 - 2 * (astray + seen.crossings) - 0.7 * seen.drift - seen.stretch / 2) * large * is_solid)


@inlined
def _precise(seen: Record) -> float:
    """The score of a silhouette that is mostly there, and exact. Not of a drawing: one stroke may matter."""
    is_drawing = seen.boxed or (seen.thin > 0.5 and seen.uneven < limit.BUSY)
    lacking = max(seen.unmatched, seen.lopsided - 0.25) + seen.unseen + 0.3 * max(seen.flaws - seen.unmatched, 0.0)
    glides = min(seen.glides, 4.0) / (
        1 + (seen.uneven / limit.BUSY) ** 4
    )  # on a busy ground, chains glide off onto that
    loose = 2 * seen.drift + 1.5 * max(seen.error - 0.28, 0.0) + 0.03 * glides
    distinctive = min(seen.turning * seen.size / limit.DISTINCTIVE, 1.0) ** 2
    return float((1 - lacking - loose - 0.3 * seen.offset - seen.stretch) * distinctive * (not is_drawing))


@inlined
def _damaged(seen: Record, odds: float) -> float:
    """The network's score. It is as sure of a damaged copy as of a whole one, so this falls with the damage."""
    shown = (1 - seen.unmatched + 0.25 * seen.hidden) * (1 - 0.8 * seen.unseen)
    is_lettering = seen.size < limit.LETTERING and not seen.blur  # there, a stroke's end is the whole difference
    odds -= min(max(seen.offset - 0.3, 0.0), 1.0) * (1 - seen.thin) + 12 * seen.erased * seen.thin * is_lettering
    belief = math.tanh(odds / (1.3 if odds > 0 else 3))
    return float(min(0.5 + 0.5 * min(belief, belief * min(shown, 1.0)), shown + 0.1, 1 - seen.missing))


@inlined
def _lesser_part(seen: Record) -> float:
    """Above 1, less than half of an outline is matched, and the rest is neither broken off nor under another part.

    Either one plain stretch is matched and the rest lies in ink, as a washer does about any hole; or the rest has edges
    just beside it, as a thread has along any shank.
    """
    in_one_run = seen.run / (limit.ONE_RUN * seen.length + 1e-9)
    embedded = min(seen.hidden / limit.EMBEDDED, in_one_run, limit.PLAIN_TURNING / (seen.snug_turning + 1e-9))
    return float(min(seen.unmatched / 0.5, max(embedded, seen.drift / limit.BESIDE * (not seen.blur))) ** 2)


@inlined
def _doubt(seen: Record) -> float:
    """Above 1, something marks another thing altogether, whatever else is in a silhouette's favour."""
    plain = min(max(seen.snug_turning / limit.INTRICATE, limit.LETTERING / (seen.size + 1e-9)), 1.0)
    lacking = min(max(seen.unmatched / limit.WHOLE_FLAWS, 0.5), 1.0) ** 2
    patterned = seen.flaws * (1 - seen.two_tone) * lacking / (limit.PATTERNED * plain)
    crossed = max(min(seen.crossings / limit.CROSSED, 1.0), 2 * seen.crossings)
    grid = max(crossed, min(seen.askew, limit.ASKEW) / limit.ASKEW / 1.5) * seen.ruled / limit.RULED
    speck = min(seen.rescaled / 0.3, 1.0) * limit.SPECK / (seen.size + 1e-9)
    knob = min(math.pi * 1.5 / (seen.snug_turning + 1e-9), 1.0) * lacking * (seen.rescaled / limit.KNOB) ** 2
    redrawn = max(seen.erased, seen.missing, seen.filled / 2.5) * seen.boxed * (not seen.blur) / limit.REDRAWN
    added, twofold = seen.additions * seen.thin / limit.ADDED, seen.twofold / limit.TWOFOLD
    return float(max(patterned, grid, _dash(seen), speck, knob, redrawn, added, twofold, _lesser_part(seen)))


@inlined
def _silhouette(seen: Record, odds: float) -> float:
    partial = min(
        max(_damaged(seen, odds), _precise(seen) + limit.OBJECTION * min(odds, 0.0)), 1 / (1 + _doubt(seen) ** 4)
    )
    return max(_whole(seen), _out_of_true(seen), partial)


@inlined
def _beyond_chance(seen: Record) -> float:
    coverage, chance = (1 - seen.unmatched) * (1 - seen.unseen), max(seen.chance, 0.02)
    close = min(max(coverage - seen.drift - max(seen.error - 0.2, 0.0), chance), 0.99)
    # Minus the logarithm of the chance of so many matches, of which one in a few pixels is independent.
    divergence = close * math.log(close / chance) + (1 - close) * math.log((1 - close) / (1 - chance))
    surprise = divergence * seen.length / max(coverage, 0.1) * seen.size * (1 - seen.lopsided**1.5) / 4.5
    uncontradicted = max(1.15 - seen.unlike, min(seen.size / 100, 0.6))  # by its tones
    surprise *= uncontradicted / (1 + seen.offset)
    return float(min(surprise / (surprise + limit.SURPRISE), 1.1 * coverage, 1.0))


@inlined
def _alike(seen: Record) -> float:
    doubt = (
        0.5 * seen.unseen + 0.2 * seen.rescaled + 0.3 * max(seen.faded - 0.9, 0.0) + 0.3 * max(seen.stretch - 0.05, 0.0)
    )
    doubt += 0.3 * max(seen.lopsided - 0.55, 0.0) + 0.05 * max(3.5 - seen.turning, 0.0)  # one straight edge is like any
    doubt += 0.2 * max(1 - seen.size / 20, 0.0) + 0.8 * max(seen.unmatched - 0.52, 0.0)  # a few tones agree by chance
    by_tones = 1 - (seen.unlike + 0.3 * max(seen.unmatched - 0.25, 0.0) + doubt) / limit.UNLIKE / 2
    by_outline = 1 - (seen.outline + max(seen.error - 0.3, 0.0) + 0.1 + doubt) / limit.UNLIKE / 2
    alike = max(by_tones, by_outline * (seen.turning > 5 and seen.size > 12), 0.0)  # an outline is closed, and not tiny
    return float(min(alike, 0.5 + (alike - 0.5) * (1 - 1.7 * seen.error)))  # the very thing ranks above its likes


@inlined
def _same(hypothesis: Record) -> float:
    """The score of a surface whose tiles are too like the taught ones for chance."""
    sure = hypothesis.surprise / (hypothesis.surprise + limit.SAME_SURFACE)
    return float(min(sure, 0.5 + (hypothesis.agreement - limit.LEAST_AGREEMENT) / (1 - limit.LEAST_AGREEMENT) / 2))


@inlined
def _textured(template: Record, hypothesis: Record, seen: Record) -> float:
    believed = max(_alike(seen), _beyond_chance(seen))
    if template.patch and believed > limit.PROMISING:  # one bold edge is like any other, but its tiles are not
        believed = min(
            believed, limit.PROMISING + 1e-3 + hypothesis.fidelity * (0.5 - limit.PROMISING) / limit.LEAST_FIDELITY
        )
    believed = max(min(believed, 1 - seen.unseen / limit.CUT_OFF / 2), _same(hypothesis))
    if believed <= 0.5:
        return believed
    # Of those that pass, the very thing ranks above its likes, even half hidden. A part's highlights stay with
    # the lamp, though, so its outline says more.
    faithful = hypothesis.fidelity * (template.patch or hypothesis.surprise > limit.SAME_SURFACE)
    if not template.patch:
        outlined = (max(1 - seen.outline / limit.UNLIKE / 2, 0.0) + max(1 - seen.unlike / limit.UNLIKE, 0.0)) / 2
        faithful = max(outlined, faithful)
    same = (hypothesis.surprise - limit.SAME_SURFACE) / (hypothesis.surprise + limit.SAME_SURFACE)
    faithful += (1 - faithful) * max(same, 0.0)
    faithful *= min(10 * (believed - 0.5), 1.0)
    return float(0.5 + limit.FAITHFUL * faithful / 2 + (1 - limit.FAITHFUL) * (believed - 0.5))


@inlined
def score(template: Record, hypothesis: Record, seen: Record, odds: float) -> None:
    """Fill in a pose's score from its features and the network's odds, and scale its merit by it."""
    if template.exact:
        believed = max(_silhouette(seen, odds), _beyond_chance(seen) * template.cut)
    else:
        believed = _textured(template, hypothesis, seen)
    if template.vetoes and seen.unmatched + seen.unseen > limit.WHOLE_FLAWS:  # it may hold part of a true copy
        believed *= limit.PARTLY_EXCLUDED
    hypothesis.score = believed * (hypothesis.merit > 0)
    is_shank = template.outline < limit.SHANK and hypothesis.coverage < limit.WELL
    hypothesis.sureness = 0.0 if is_shank or seen.stretch > limit.RIVAL_STRETCH / 2 else hypothesis.score
    unlikely = limit.RESCALED * seen.rescaled + limit.STRETCHED * seen.stretch + limit.SWOLLEN * seen.offset
    hypothesis.merit *= template.prior / (1 + unlikely) * (limit.UNBELIEVED + hypothesis.score)
