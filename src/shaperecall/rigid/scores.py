"""From what was measured of a fit to whether to believe it.

The weights come from logistic regressions on damaged silhouettes, with untaught ones as the false matches.
"""

import math

from shaperecall.compiled import inlined
from shaperecall.pictures.outlines import length
from shaperecall.rigid.fits import Record

# A shape of a larger radius than this, in pixels, has more outline but is no surer for it.
AMPLE = 50.0
# A match is believed only if this much of its outline is seen, or it explains this much of the picture's.
SEEN, EXPLAINS = 0.5, 0.3


@inlined
def chance(odds: float) -> float:
    """From log odds to between 0 and 1, flattened so that good and perfect matches still differ."""
    return 1 / (1 + math.exp(-odds / 3))


@inlined
def log_odds(fit: Record, step: float, sharpness: float, visible: float, fronted: float, missing: float) -> float:
    """That a fit is more than an accident."""
    evidence, radius = max(fit.evidence, 0.01), length(fit.turn)
    return (
        5.2 * math.log(evidence * min(1 / step, AMPLE / radius))  # how much outline matches
        + 5.4 * math.log(evidence / math.sqrt(fit.tolerance * radius))  # and how finely, for its size
        + 31.8 * sharpness  # exact matches among the near ones
        + 13.0 * visible  # the share within the picture
        - 13.0 * fronted  # ink where ground should be
        - 6.0 * missing  # and the reverse
        - 74.6
    )


@inlined
def doubt(fit: Record, step: float, explains: float) -> float:
    """Log odds to take off for the chance that a real likeness is that of a stranger, as of a wine glass to a dome."""
    return float(
        10.0 * min(fit.coverage, 0.8)  # most of a plain shape is found in many others
        - 45.0 * max(fit.coverage - 0.82, 0.0)  # but not all of it
        - 45.0 * max(min(explains, fit.coverage, 0.85) - 0.7, 0.0)  # nor with nothing else in the picture
        + 5.5 * min(abs(fit.offset), 0.7)  # a stranger needs its edges moved
        + 4.0 * (step > 1)  # or smoothed
        - 3.5 * math.log(min(fit.tolerance, 0.6))  # in a clean picture, a true match would have more to show
        - 7.9
    )


@inlined
def score(
    fit: Record, odds: float, seen: float, visible: float, missing: float, across: float, explains: float
) -> float:
    """The chance, held down if the match is partial: scenes are full of exact copies of a part of a shape."""
    seen = seen * visible**0.75 - 0.6 * missing  # what is hidden is excused more than what is gone
    seen *= min(1.0, 0.3 + 2 * across)  # parallel edges alone are hatching
    belief = chance(odds)
    among_others = 0.5 * seen / SEEN - 0.5 * (1 - belief)
    alone = min(0.5 * explains / EXPLAINS, 0.5 + fit.coverage / 2)
    return float(min(belief, max(among_others, alone)))
