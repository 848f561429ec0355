"""The network of `shaperecall.rigid.scores` in NumPy, and how it is fitted."""

import textwrap
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

NETWORKS, UNITS = 6, 20
DECAY = 3e-5
STEPS = 700
_SOURCE = '''"""The network that `scores` applies. Written by ``python -m training``."""

import numpy as np

from shaperecall.rigid.scores import CLUE_COUNT

_TABLE = """
{table}
"""
UNITS = np.array(_TABLE.split(), float).reshape(-1, CLUE_COUNT + 2).T.copy()
'''


def committee(clues: np.ndarray, truths: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The mean of several networks, as one. Alone, each answers by chance where the lessons are sparse."""
    with ProcessPoolExecutor() as pool:
        units = np.vstack(list(pool.map(partial(_fitted, clues, truths, costs), range(NETWORKS))))
    units[:, -1] /= NETWORKS
    return units


def _fitted(clues: np.ndarray, truths: np.ndarray, costs: np.ndarray, seed: int) -> np.ndarray:
    """The units with the least cross-entropy, where each match counts as much as a mistake about it costs."""
    mean, deviation, shares = clues.mean(axis=0), clues.std(axis=0), costs / costs.sum()
    inputs = np.column_stack([(clues - mean) / deviation, np.ones(len(clues))]).astype(np.float32)
    decay = DECAY * np.r_[np.ones(len(mean)), 0, 0.1]

    def loss_and_slope(flat: np.ndarray) -> tuple[float, np.ndarray]:
        units = flat.reshape(UNITS, -1).astype(np.float32)
        totals = inputs @ units[:, :-1].T
        squash = 1 / np.sqrt(1 + totals**2)
        outputs = totals * squash
        odds = outputs @ units[:, -1]
        errors = (shares * (expit(odds) - truths)).astype(np.float32)
        slope = np.column_stack(
            [(np.outer(errors, units[:, -1]) * squash * squash * squash).T @ inputs, errors @ outputs]
        )
        loss = shares @ (np.logaddexp(0, odds) - truths * odds)
        return loss + (decay * units**2).sum(), (slope + 2 * decay * units).ravel()

    start = np.random.default_rng(seed).normal(0, 0.3, UNITS * len(decay))
    units = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS}).x.reshape(
        UNITS, -1
    )
    units[:, :-2] /= deviation
    units[:, -2] -= units[:, :-2] @ mean
    return units


def as_source(units: np.ndarray) -> str:
    """A module that holds the units as a table of text: two lines for each."""
    lines = (textwrap.fill(" ".join(f"{weight:.3f}" for weight in unit), 120, subsequent_indent="  ") for unit in units)
    return _SOURCE.format(table="\n".join(lines))
