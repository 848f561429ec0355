"""From the scores of good parts: which is unlike the rest, and what a new one is likely to stay under."""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.pictures.raster import Floats, spread

_PASSING = 0.99  # the share of good parts that each test is set to pass
_FEWEST_FOR_OUTLIERS = 5
_OUTLYING = 4.0  # deviations of the good parts' logarithmic scores
_WINSORISED = 2.5  # of those, at which they are clipped
_LEAST_SPREAD = 0.1  # of those, as a few parts may agree by chance


def outlying(scores: Floats) -> NDArray[np.bool_]:
    """Which scores are far above the others."""
    logs = np.log(scores + 1e-3)
    apart = logs - np.median(logs) > _OUTLYING * max(spread(logs), _LEAST_SPREAD)
    return np.asarray(apart & (len(scores) >= _FEWEST_FOR_OUTLIERS))


def upper_bound(scores: Floats) -> float:
    """The score that a new good part is likely to stay under: a prediction bound, taking scores as log-normal."""
    from scipy.special import stdtrit  # slow to import, and not needed to find shapes

    logs, count = np.log(scores + 1e-3), len(scores)
    # Neither a near outlier, nor two pictures of one part that vouch for each other, is a sign of a wide spread.
    reach = _WINSORISED * max(spread(logs), _LEAST_SPREAD)
    logs = logs.clip(np.median(logs) - reach, np.median(logs) + reach)
    deviation = max(float(logs.std(ddof=1)), _LEAST_SPREAD) * math.sqrt(1 + 1 / count)
    return math.exp(float(logs.mean()) + float(stdtrit(count - 1, _PASSING)) * deviation)
