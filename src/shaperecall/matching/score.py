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

from shaperecall.compiled import inlined, kernel
from shaperecall.edges.detect import Record, Records
from shaperecall.matching import thresholds as limit
from shaperecall.matching.verify import FEATURES, MEASURES

WEIGHTS = Path(__file__).with_name("weights.json")


@cache
def _weights() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    stored = json.loads(WEIGHTS.read_text("utf-8"))
    units = [*(stored[name]["weights"] for name in FEATURES), stored["biases"], stored["outputs"]]
    return np.array([stored[name]["scale"] for name in FEATURES]), np.array(units)


def score(templates: Records, hypotheses: Records, table: NDArray[np.float64]) -> None:
    """Fill in the scores of some hypotheses from their rows of features, and weigh their merits by them."""
    _score(templates, hypotheses, table, log_odds(table, *_weights()))


@kernel
def log_odds(
    table: NDArray[np.float64], scales: NDArray[np.float64], units: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The network's answer for each row. A column of ``units`` has a weight for each feature, a bias, and its say."""
    odds, totals = np.zeros(len(table)), np.empty(units.shape[1])
    for row in range(len(table)):
        totals[:] = units[-2]
        for feature in range(len(scales)):
            value = math.log1p(table[row, feature] / scales[feature])
            for unit in range(len(totals)):
                totals[unit] += value * units[feature, unit]
        for unit in range(len(totals)):
            odds[row] += units[-1, unit] * totals[unit] / math.sqrt(1 + totals[unit] ** 2)
    return odds


@inlined
def _whole(seen: Record) -> float:
    """The score of a silhouette that lacks next to nothing, however plain it is."""
    flawed = max(seen.unmatched, seen.lopsided) + seen.unseen + seen.additions + seen.flaws
    flawed += seen.crossings * min(0.2 + 2 * seen.ruled, 1.0)  # a wire or hatching, unless the shape is ruled too
    flawed += max(seen.spill - 2 * (seen.flaws + seen.crossings), 0.0) * seen.regular * (1 - seen.thin)
    flawed += max(seen.error - 0.25, 0) + seen.offset / 10 + seen.stretch
    return float((1 - flawed / limit.WHOLE_FLAWS / 2) * min(max(seen.size / limit.WHOLE_SIZE, 1 - seen.rescaled), 1.0))


@inlined
def _precise(seen: Record) -> float:
    """The score of a silhouette that is mostly there, and exact. Not of a drawing: one stroke may matter."""
    is_drawing = seen.boxed or (seen.thin > 0.5 and seen.uneven < limit.BUSY)
    lacking = max(seen.unmatched - 0.25 * seen.hidden * (seen.error < 0.15), seen.lopsided - 0.25) + seen.unseen
    lacking += 0.3 * max(seen.flaws - seen.unmatched, 0.0)
    loose = (
        2 * seen.drift
        + 1.5 * max(seen.error - 0.28, 0.0)
        + 0.03 * min(seen.glides, 4.0)
        + 0.3 * seen.offset
        + seen.stretch
    )
    return float((1 - lacking - loose) * min(seen.turning * seen.size / limit.DISTINCTIVE, 1.0) ** 2 * (not is_drawing))


@inlined
def _silhouette(seen: Record, odds: float) -> float:
    # The network is as sure of a damaged copy as of a whole one, but the score should fall with the damage.
    shown = (1 - seen.unmatched + 0.25 * seen.hidden) * (1 - 0.8 * seen.unseen)
    shown -= 0.012 * min(max(seen.glides - 1, 0.0), 8.0)
    odds -= max(seen.offset - 0.3, 0.0) * (1 - seen.thin)
    odds -= (
        12 * seen.erased * seen.thin * (seen.size < 25)
    )  # in small lettering, a stroke's end is the whole difference
    belief = math.tanh(odds / (2 if odds > 0 else 3))
    damaged = max(min(0.5 + 0.5 * min(belief, belief * min(shown, 1.0)), shown), _precise(seen))
    # Each of these marks another thing altogether, whatever else is in its favour.
    patterned = seen.flaws * (1 - seen.two_tone) * min(seen.unmatched / limit.WHOLE_FLAWS, 1.0) ** 2 / limit.PATTERNED
    grid, other_symbol = (
        max(min(seen.crossings / limit.CROSSED, 1.0), 2 * seen.crossings) * seen.ruled / limit.RULED,
        seen.additions * seen.thin / limit.ADDED,
    )
    speck = min(seen.rescaled / 0.3, 1.0) * limit.SPECK / (seen.size + 1e-9)
    doubt = max(speck, patterned, grid, other_symbol, seen.twofold / limit.TWOFOLD)
    return float(max(_whole(seen), min(damaged, 1 / (1 + doubt**4))))


@inlined
def _beyond_chance(seen: Record) -> float:
    coverage, chance = (1 - seen.unmatched) * (1 - seen.unseen), max(seen.chance, 0.02)
    close = min(max(coverage - seen.drift - max(seen.error - 0.2, 0.0), chance), 0.99)
    # Minus the logarithm of the chance of so many matches, of which one in a few pixels is independent.
    divergence = close * math.log(close / chance) + (1 - close) * math.log((1 - close) / (1 - chance))
    surprise = divergence * seen.length / max(coverage, 0.1) * seen.size * (1 - seen.lopsided**1.5) / 4.5
    surprise *= max(1.15 - seen.unlike, min(seen.size / 100, 0.6)) / (
        1 + seen.offset
    )  # its tones must not contradict it
    return float(min(surprise / (surprise + limit.SURPRISE), (1 + coverage) / 2, 1.1 * coverage))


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


@kernel
def _score(templates: Records, hypotheses: Records, table: NDArray[np.float64], odds: NDArray[np.float64]) -> None:
    named = table.view(MEASURES)
    for n in range(len(hypotheses)):
        hypothesis, seen = hypotheses[n], named[n, 0]
        template = templates[hypothesis.template]
        if template.exact:
            believed = max(_silhouette(seen, odds[n]), _beyond_chance(seen) * template.cut)
        else:
            believed = max(_alike(seen), _beyond_chance(seen))
        if template.vetoes and seen.unmatched + seen.unseen > limit.WHOLE_FLAWS:  # it may hold part of a true copy
            believed *= limit.PARTLY_EXCLUDED
        hypothesis.score = believed * (hypothesis.merit > 0)
        rescaled = limit.RESCALED * min(seen.rescaled, limit.MOST_RESCALED)
        unlikely = rescaled + limit.STRETCHED * seen.stretch + limit.SWOLLEN * seen.offset
        unlikely += template.exact * max(seen.flaws - limit.FLAWED, 0.0)
        hypothesis.merit *= template.prior / (1 + unlikely) * (limit.UNBELIEVED + hypothesis.score)
