"""Say why nothing was accepted in a picture, and what to try."""

import math
from collections.abc import Sequence

from shaperecall.elastic.memory import ElasticMemory
from shaperecall.elastic.results import Neighbour
from shaperecall.memory import ShapeMemory
from shaperecall.results import Match

_MARGIN = 3  # pixels of ground about a match, without which its outer edges cannot be learned


def box_around(match: Match, size: tuple[int, ...]) -> tuple[int, int, int, int]:
    """A box to teach or exclude a match by, within a picture of this shape."""
    x0, y0, x1, y1 = (round(side) for side in match.box)
    return max(x0 - _MARGIN, 0), max(y0 - _MARGIN, 0), min(x1 + _MARGIN, size[1]), min(y1 + _MARGIN, size[0])


def closest(memory: ShapeMemory, candidates: Sequence[Match], size: tuple[int, ...]) -> str:
    """The best of the candidates that the search itself turned down, with its evidence."""
    best = max(candidates, key=lambda match: match.score, default=None)
    widen = [f"widen {name}" for name in ("angle_range", "scale_range") if getattr(memory, name) is not None]
    widen += [] if memory.mirror else ["allow mirror images"]
    if best is None or best.score <= 0:
        return f"nothing here comes near a taught shape; if one is here, {_either([*widen, 'teach that copy too'])}"
    enough = math.floor(100 * best.score) / 100  # rounded down, so that the advice works as it is written
    box = " ".join(map(str, box_around(best, size)))
    advice = _either([f"teach that copy too (its box is {box})", f"lower min_score to {enough:g}", *widen])
    return (
        f"closest: {best.label} at ({best.pose.x:.0f}, {best.pose.y:.0f}) scored {enough:.2f}, "
        f"under the {memory.min_score:g} needed; {best.coverage:.0%} of its outline seen, "
        f"{best.fit_error:.1f} px off, with {best.clutter:.0%} clutter; if it is one, {advice}"
    )


def too_far(memory: ElasticMemory, nearest: Sequence[Neighbour]) -> str:
    """How far the nearest taught example is."""
    if not nearest:
        return "nothing here comes near a taught shape"
    return (
        f"closest: {nearest[0].label} at a distance of {nearest[0].distance:.2f}, where {memory.threshold_:.2f} is "
        "allowed for the likeliest label; if it is one, teach this picture too, or raise max_distance"
    )


def _either(choices: list[str]) -> str:
    return choices[0] if len(choices) == 1 else f"{', '.join(choices[:-1])}, or {choices[-1]}"
