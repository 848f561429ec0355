"""Ranges of angles, in degrees. A range runs counter-clockwise from its first angle to its last, and may wrap."""

import numpy as np
from numpy.typing import NDArray


def sweep_of(angle_range: tuple[float, float]) -> float:
    """How many degrees a range spans: 40 for (-20, 20) and for (340, 20), and 360 for (0, 360)."""
    first, last = angle_range
    return last - first if last >= first else (last - first) % 360


def within(angles: NDArray[np.float64], angle_range: tuple[float, float]) -> NDArray[np.bool_]:
    """Which angles lie in a range, with its ends."""
    return np.asarray((angles - angle_range[0]) % 360 <= sweep_of(angle_range))
