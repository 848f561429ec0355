"""Fit a small network in which each feature can push the score only one way.

References
----------
N. P. Archer and S. Wang, "Application of the back propagation neural network algorithm with monotonicity constraints
for two-group classification problems", Decision Sciences 24(1), 1993.
"""

import numpy as np
from numpy.typing import NDArray

from shaperecall.matching.features import FEATURES

# More of these is never worse, and more of those is never better. The rest only say what kind of case it is.
HELP = ("run", "length", "turning", "close_length", "close_turning", "size", "width", "occluded")
HARM = (
    *("truncated", "unmatched", "unmatched_across", "near_missed", "error", "reversed", "contrast_spread", "breaks"),
    *("lost_turning", "ruled", "overrun", "inner_edges", "added_edges", "crossings", "erased", "unmatched_outer"),
    *("contrast_loss", "bias", "mirror_symmetry", "point_symmetry", "tangent_exits", "off_square", "edge_density"),
    *("missing", "filled", "dissimilarity", "offset", "stretch", "rescaled", "inverted"),
)
# This is counted in whole buckets, so it depends on where the frame begins.
IGNORED = ("chance",)
UNITS, STEPS, BATCH, RATE, DECAY = 48, 45000, 512, 0.02, 8e-6


def log_odds(inputs: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """The network's answer for each row."""
    totals = inputs @ weights[:-2] + weights[-2]
    return np.asarray(totals / np.sqrt(1 + totals**2) @ weights[-1])


def fit(
    inputs: NDArray[np.float64], right: NDArray[np.bool_], costs: NDArray[np.float64], seed: int
) -> NDArray[np.float64]:
    """The weights, by Adam with projection. A column is one unit: its weight for each input, its bias, and its say."""
    rng = np.random.default_rng(seed)
    inputs = inputs * [name not in IGNORED for name in FEATURES]
    signs = np.array([(name in HELP) - (name in HARM) for name in FEATURES] + [0, 1])[:, None]
    mean = inputs.mean(0)
    inputs = np.column_stack([inputs - mean, np.ones(len(inputs))]).astype(np.float32)
    weights, signs = rng.normal(0, 0.3, (len(signs), UNITS)).astype(np.float32), signs.astype(np.float32)
    weights, first, second = np.where(signs, signs * np.abs(weights), weights), 0.0, 0.0
    for step in range(1, STEPS + 1):
        batch = rng.integers(len(inputs), size=BATCH)
        totals = inputs[batch] @ weights[:-1]
        softness = 1 / np.sqrt(1 + totals**2)
        odds = totals * softness @ weights[-1]
        errors = (1 / (1 + np.exp(-odds.clip(-30, 30))) - right[batch]) * costs[batch].astype(np.float32) / BATCH
        slope = np.vstack(
            [inputs[batch].T @ (np.outer(errors, weights[-1]) * softness**3), errors @ (totals * softness)]
        )
        slope += DECAY * weights
        first, second = 0.9 * first + 0.1 * slope, 0.999 * second + 0.001 * slope**2
        weights -= RATE * (1 - step / STEPS) * first / (np.sqrt(second / (1 - 0.999**step)) + 1e-8)
        weights[signs * weights < 0] = 0
    weights[:-2][~inputs[:, :-1].any(0)] = 0
    weights[-2] -= mean @ weights[:-2]
    return weights
