"""From what was measured of a fit to whether to believe it: a small network, whose weights `training/` fits."""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined
from shaperecall.rigid.fits import Record

# All are free of units and bounded, so that what was learned on some shapes and sizes holds for others.
CLUES = np.dtype(
    [
        (name, np.float64)
        for name in (
            "evidence",  # the logarithm of it
            "radius",  # likewise
            "tolerance",  # likewise
            "visible",  # the share of the outline within the picture
            "coverage",  # the share that is matched
            "seen",  # the same of the visible outline, where what may have melted counts half
            "across",  # the same in the direction that fewest edges face: parallel edges alone are hatching
            "fronted",  # the share with ink where ground should be
            "bare",  # the share that is neither near an edge nor hidden under other ink
            "missing",  # the share of the area with ground where ink should be
            "clutter",
            "sharpness",  # exact matches among the near ones
            "straight",  # the share of the matches that are on straight edges
            "breaks",  # how often the match is interrupted
            "error",  # in tolerances
            "offset",  # likewise
            "of_touched",  # the share that it explains of the outlines that it touches
            "of_picture",  # and of all outlines
            "lopsided",  # the logarithm of the `lopsidedness` of the longest outline that it touches
            "run",  # the longest unbroken match, as a share of the outline
            "detail",  # the share of the outline's bending that is matched
        )
    ]
)
CLUE_COUNT = len(CLUES.names or ())
# Log odds are divided by this, so that good and perfect matches still differ.
FLATTER = 1.5
# Amid clutter, a match needs ink to be this much likelier inside it than in front of it. None may break more often.
CONTRAST, BREAKS = 0.3, 0.75


@inlined
def ceiling(clues: Record) -> float:
    """The most that a fit can score, whatever the network says. In fine texture there is an edge wherever one looks."""
    contrast = 1 - clues.missing - clues.fronted + max(1 - clues.clutter, 0.0)
    return float(max(min(1 + clues.coverage, contrast / CONTRAST, (1 - clues.breaks) / (1 - BREAKS)) / 2, 0.0))


@inlined
def score(clues: NDArray[np.float64], units: NDArray[np.float64], totals: NDArray[np.float64]) -> float:
    """Between 0 and 1. A column of ``units`` has a weight for each clue, a bias, and the unit's say in the log odds.

    ``totals`` is room for a number for each unit.
    """
    for unit in range(len(totals)):
        totals[unit] = units[CLUE_COUNT, unit]
    for clue in range(CLUE_COUNT):
        for unit in range(len(totals)):
            totals[unit] += units[clue, unit] * clues[clue]
    odds = 0.0
    for unit in range(len(totals)):
        odds += units[CLUE_COUNT + 1, unit] * totals[unit] / math.sqrt(1 + totals[unit] ** 2)
    return 1 / (1 + math.exp(-odds / FLATTER))
