"""The passes of a search, in order, and how hard each tries."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.matching.thresholds import DOMINANT_SHARE, LIKELY_SCORE, SHORTEST_FRAGMENT, SURE_SCORE


class Pass(NamedTuple):
    """One row of the schedule: how hard to try the fragments of some chains.

    Each of the ``stages`` has: how many probes, how far they look in radii, how firmly the edge offset is held at zero,
    and the support above chance that the pose needs.
    """

    linked: bool  # whether the chains are those that are linked across gaps
    stride: int  # points between the starts of fragments
    bent: float  # how far from straight a fragment's code must be
    neighbours: int  # taught fragments tried for each
    reach: float  # how far their codes may differ
    stages: NDArray[np.float64]
    shortest: float = SHORTEST_FRAGMENT
    afresh: bool = False  # whether poses that failed in an earlier pass are tried again


class Sweep(NamedTuple):
    """The row of the schedule for the dense proposers."""

    stages: NDArray[np.float64]


QUICK_STAGES = np.array([(16, 0.13, 9, 0.38), (32, 0.07, 3, 0.38), (48, 0.035, 0.2, 0.34)])
THOROUGH_STAGES = np.array([(16, 0.16, 9, 0.3), (32, 0.09, 9, 0.28), (48, 0.06, 0.3, 0.3), (48, 0.035, 0.1, 0.28)])
RIVAL_STAGES = np.array([(32, 0.06, 3, 0.55), (48, 0.03, 0.2, 0.5)])
PLAIN = Pass(linked=False, stride=6, bent=0.18, neighbours=1, reach=0.11, stages=QUICK_STAGES)
LINKED = Pass(linked=True, stride=6, bent=0.16, neighbours=2, reach=0.13, stages=QUICK_STAGES)
SWEEP = Sweep(QUICK_STAGES)
_THOROUGH = Pass(True, stride=2, bent=0.1, neighbours=15, reach=0.3, stages=THOROUGH_STAGES, shortest=17.0, afresh=True)
Schedule = tuple[Pass | Sweep, ...]
# Every picture gets these passes, each over what the last left unexplained.
SCHEDULE = (PLAIN, SWEEP, LINKED)
# Where one shape is wanted, these come in turn. The best so far spares the rest if it has the score that stands beside
# a pass, and its merit is that share of all edges.
FOR_ONE: tuple[tuple[Pass | Sweep, float, float], ...] = (
    (PLAIN, SURE_SCORE, DOMINANT_SHARE),
    (LINKED, LIKELY_SCORE, DOMINANT_SHARE / 2),
    (SWEEP, LIKELY_SCORE, 0.0),
)
# A picture of up to so many edge points then gets these as well.
FURTHER = tuple((_THOROUGH._replace(linked=linked), LIKELY_SCORE, 0.0) for linked in (True, False))
FURTHER_POINTS = 6000
# Poses are judged in batches, the most promising first. The first has this many, and each is this many times the last.
FIRST_BATCH, BATCH_GROWTH = 1, 6
# The passes that find a template's look-alikes on its own picture.
RIVALRY = Pass(linked=False, stride=3, bent=0.12, neighbours=9, reach=0.2, stages=QUICK_STAGES), SWEEP
