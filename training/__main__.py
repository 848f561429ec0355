"""Draw the lessons, search them, fit the score, and write its weights into the package."""

import json
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from shaperecall.matching import score
from shaperecall.matching.features import FEATURES
from training import network
from training.drawings import drawings
from training.lessons import clutter, likenesses, packed, singles, trays
from training.matches import labelled

# Rounds of lessons to learn from, and networks whose odds are averaged. One more round is held out.
ROUNDS, NETWORKS = 16, 4
# How many courses of each kind make one round.
CURRICULUM = ((singles, 10), (trays, 3), (clutter, 4), (packed, 12), (drawings, 36), (likenesses, 8))
# How many times as much a miss costs as a false hit. These lessons are full of things that come close.
MISSES = {"singles": 2.1, "trays": 2.0, "clutter": 2.5, "drawings": 3.5, "packed": 3.0, "likenesses": 1.5}
# Things that people make are mostly symmetric, which these strangers seldom are; one that is counts this much more.
REGULAR = 2.0
# A feature is compressed above its usual value and this much, so that a trace of a rare one is no more than a trace.
FINEST = 0.02


def _round(seed: int) -> dict[str, np.ndarray]:
    return {
        kind.__name__: np.vstack([labelled(kind(np.random.default_rng([seed, number, n]))) for n in range(count)])
        for number, (kind, count) in enumerate(CURRICULUM)
    }


def rows_by_kind(seeds: range) -> dict[str, np.ndarray]:
    """The labelled candidates of some rounds, which the cores share."""
    with ProcessPoolExecutor() as pool:
        rounds = list(pool.map(_round, seeds))
    return {kind: np.vstack([each[kind] for each in rounds]) for kind in rounds[0]}


def train(taught: dict[str, np.ndarray], held_out: dict[str, np.ndarray]) -> None:
    """Fit, measure and write the weights."""
    rows = np.vstack(list(taught.values()))
    scales = rows[rows[:, -1] == 1, :-1].mean(0).round(4) + FINEST
    regular = rows[:, FEATURES.index("mirror_symmetry")]
    misses = np.concatenate([np.full(len(table), MISSES.get(kind, 1.0)) for kind, table in taught.items()])
    costs = np.where(rows[:, -1], misses, 1 + REGULAR * regular)
    inputs = np.log1p(rows[:, :-1] / scales)
    units = np.hstack([network.fit(inputs, rows[:, -1] == 1, costs, seed) for seed in range(NETWORKS)])
    units[-1] /= NETWORKS
    units = units.round(3)
    figures = {}
    for kind, table in held_out.items():
        accepted, right = network.log_odds(np.log1p(table[:, :-1] / scales), units) > 0, table[:, -1] == 1
        figures[kind] = {
            "right": int(right.sum()),
            "right_accepted": int(accepted[right].sum()),
            "wrong": int((~right).sum()),
            "wrong_accepted": int(accepted[~right].sum()),
        }
        print(kind, figures[kind])
    weights = {
        name: {"scale": round(float(scales[n]), 4), "weights": units[n].tolist()} for n, name in enumerate(FEATURES)
    }
    contents = {
        "command": "python -m training",
        "held_out": figures,
        "biases": units[-2].tolist(),
        "outputs": units[-1].tolist(),
    }
    lines = [f" {json.dumps(name)}: {json.dumps(value)}" for name, value in (contents | weights).items()]
    score.WEIGHTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    train(rows_by_kind(range(1, 1 + ROUNDS)), rows_by_kind(range(1)))
