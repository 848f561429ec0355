"""How closely ShapeMemory measures place, angle and size."""

import math
from pathlib import Path

import numpy as np

from benchmarks import cases
from benchmarks.timing import Figures
from shaperecall import Match, Pose, synthetic

_TRIALS = 140
_SIZE = (cases.SIDE, cases.SIDE)
_VIEWS = {
    "mask": lambda cover, rng: cover > 0.5,
    "grey photograph": lambda cover, rng: synthetic.photograph(cover, rng=rng),
    "10% flipped": lambda cover, rng: synthetic.damage(cover, "flipped", 0.1, rng=rng) > 0.5,
    "25% cut": lambda cover, rng: synthetic.damage(cover, "cut", 0.25, rng=rng) > 0.5,
}


def figures(data: Path | None) -> Figures:
    title, shapes = cases.library(data)
    memory, rng = cases.taught(shapes), np.random.default_rng(0)
    yield f"{title}, error", "median / 95th percentile, of those named rightly"
    for name, view in _VIEWS.items():
        errors = []
        for label in np.resize(list(shapes), _TRIALS):
            pose = synthetic.random_pose(shapes[label], _SIZE, scale_range=cases.SCALES, rng=rng)
            match = memory.recognize(view(synthetic.place(shapes[label], pose, _SIZE), rng))
            if match and match.label == label:
                errors.append(_errors(match, pose))
        spreads = np.nanpercentile(errors, [50, 95], axis=0).T
        place, angle, size = (f"{median:.3f} / {high:.3f}" for median, high in spreads)
        yield name, f"{place} px, {angle} degrees, {size} % of size; {len(errors)} of {_TRIALS}"


def _errors(match: Match, truth: Pose) -> tuple[float, float, float]:
    """Angles are compared up to the shape's symmetry, and a disc has none."""
    seen, period = match.pose, 360 / match.symmetry if match.symmetry else math.nan
    angle = abs((seen.angle - truth.angle + period / 2) % period - period / 2)
    return math.hypot(seen.x - truth.x, seen.y - truth.y), angle, 100 * abs(seen.scale / truth.scale - 1)
