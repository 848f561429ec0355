"""Name damaged silhouettes and refuse strangers, alone and on trays: ShapeMemory, ``cv2.linemod`` and moments."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import cases
from benchmarks.peers.linemod import Linemod
from benchmarks.peers.moments import MatchShapes, Zernike
from benchmarks.peers.templates import Hit
from benchmarks.tally import Target, best_tally, mark, median_error, tally
from benchmarks.timing import Figures, timed, written

_EACH, _STRANGERS, _TRAYS = 50, 20, 20  # pictures for each kind of damage, twice; and scenes
_NEAR = 0.25  # of its radius: how far from a shape its hit may lie


class Ours:
    """With default settings: unlike the peers, it is not told the range of sizes."""

    def __init__(self, shapes: cases.Shapes, scales: tuple[float, float]) -> None:
        self.memory = cases.taught(shapes)

    def recognize(self, mask: np.ndarray) -> tuple[float, str | None]:
        match = self.memory.recognize(mask)
        return (match.score, match.label) if match else (-math.inf, None)

    def find(self, mask: np.ndarray) -> list[Hit]:
        return [Hit(match.score, match.label, match.pose.x, match.pose.y) for match in self.memory.find(mask)]


def figures(data: Path | None, linemod: Path | None) -> Figures:
    title, shapes = cases.library(data)
    strangers = {label: shape for n, (label, shape) in enumerate(shapes.items()) if n % 7 in (2, 5)}
    known = {label: shape for label, shape in shapes.items() if label not in strangers}
    members, others = cases.singles(known, _EACH, seed=0), cases.singles(strangers, _STRANGERS, seed=1)
    trays = cases.trays(shapes, _TRAYS, cases.SCALES, seed=0)
    tools = {
        "ShapeMemory": Ours,
        "cv2.linemod": partial(Linemod, python=linemod),
        "Zernike moments": Zernike,
        "matchShapes": MatchShapes,
    }
    yield f"{len(known)} of {title} taught", "forced choice, % right: all (" + ", ".join(cases.DAMAGE) + ")"
    for name, make in tools.items():
        try:
            tool, teaching = timed(partial(make, known, cases.SCALES))
        except ModuleNotFoundError as error:
            yield name, f"skipped: {error}"
            continue
        teaching = tool.clock() if isinstance(tool, Linemod) else teaching
        yield f"alone: {name}", f"{_alone(tool, members, others)}, taught in {written(teaching)}"
        if isinstance(tool, Ours | Linemod):
            yield f"on trays: {name}", _on_trays(tool, trays, known)


def _answers(tool: Any, task: str, masks: list[np.ndarray]) -> tuple[list[Any], str]:
    """A tool's answers, on first sight, and their mean time."""
    clock = {"clock": tool.clock} if isinstance(tool, Linemod) else {}
    answers, seconds = timed(lambda: list(map(getattr(tool, task), masks)), **clock)
    return answers, f"{written(seconds / len(masks))} each"


def _alone(tool: Any, members: list[cases.Single], strangers: list[cases.Single]) -> str:
    masks, labels, kinds = map(np.array, zip(*members, strict=True))
    answers, time = _answers(tool, "recognize", masks)
    scores, named = map(np.array, zip(*answers, strict=True))
    foreign = np.array([tool.recognize(mask)[0] for mask, _, _ in strangers])
    right = named == labels

    def rates(threshold: float) -> tuple[float, float]:
        return np.mean(right & (scores >= threshold)), np.mean(foreign >= threshold)

    # A peer gets the threshold that sets the two rates furthest apart. ShapeMemory keeps its own.
    threshold = 0 if isinstance(tool, Ours) else max(scores[right], key=lambda each: np.subtract(*rates(each)))
    accepted = "{:.1%} accepted rightly, {:.1%} of strangers accepted".format(*rates(threshold))
    forced = (tool.memory.predict(masks) if isinstance(tool, Ours) else named) == labels
    by_kind = " ".join(f"{100 * forced[kinds == kind].mean():.0f}" for kind in cases.DAMAGE)
    return f"{forced.mean():.1%} ({by_kind}); {accepted}; {time}"


def _on_trays(tool: Any, trays: list[cases.Tray], known: cases.Shapes) -> str:
    answers, time = _answers(tool, "find", [mask for mask, _ in trays])
    marks, count = [], 0
    for hits, (_, truths) in zip(answers, trays, strict=True):
        targets = [Target(t.label, t.pose.x, t.pose.y, _NEAR * t.radius) for t in truths if t.label in known]
        marks, count = marks + mark(hits, targets), count + len(targets)
    counted = (tally if isinstance(tool, Ours) else best_tally)(marks, count)
    return f"{counted}; {median_error(marks):.2f} px off; {time}"
