"""Find overlapping parts on a tray: ShapeMemory, ``cv2.linemod`` and a ``matchTemplate`` sweep."""

import math
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import cases, contest
from benchmarks.peers.linemod import Linemod
from benchmarks.peers.sweep import Sweep
from benchmarks.peers.templates import Hit
from benchmarks.timing import Figures
from shaperecall.synthetic import Truth

_TRAYS = 20
_BUDGET = 0.2  # seconds of answering for each shape in the library
_NEAR = 0.25  # of its radius: how far from a shape its hit may lie


def figures(data: Path | None, linemod: Path | None = None) -> Figures:
    title, shapes = cases.library(data)
    wanted = "key"  # both libraries have one
    dozen = {wanted: shapes[wanted]} | dict(list(shapes.items())[:11])
    jobs = {
        title: (shapes, shapes, cases.SCALES),
        "one shape of known size among strangers": ({wanted: shapes[wanted]}, dozen, (1.0, 1.0)),
    }
    tools = {"ShapeMemory": contest.Ours, "cv2.linemod": partial(Linemod, python=linemod), "matchTemplate sweep": Sweep}
    for job, (known, present, scales) in jobs.items():
        masks, truths = zip(*cases.trays(present, _TRAYS, scales, seed=0), strict=True)
        truths = [[truth for truth in tray if truth.label in known] for tray in truths]
        for name, tool in tools.items():
            try:
                run = contest.run(tool, known, scales, "find", masks, _BUDGET * len(shapes))
            except ModuleNotFoundError as error:
                yield f"{job}: {name}", f"skipped: {error}"
                continue
            f1, error = judged(run.answers, truths[: len(run.answers)])
            # A peer gets the threshold that suits these very trays best. ShapeMemory keeps its default.
            yield f"{job}: {name}", f"F1 {f1[-1] if tool is contest.Ours else f1.max():.3f}, {error:.2f} px off; {run}"


def judged(answers: list[list[Hit]], truths: list[list[Truth]]) -> tuple[np.ndarray, float]:
    """F1 as ever poorer hits are accepted, and the right hits' median distance from the truth."""
    scored = [pair for hits, tray in zip(answers, truths, strict=True) for pair in _distances(hits, tray)]
    distances = np.array([distance for _, distance in sorted(scored, reverse=True)])
    right = np.isfinite(distances)
    if not right.any():
        return np.zeros(1), math.nan
    f1 = 2 * right.cumsum() / (np.arange(1, len(right) + 1) + sum(map(len, truths)))
    return f1, float(np.median(distances[right]))


def _distances(hits: list[Hit], truths: list[Truth]) -> list[tuple[float, float]]:
    """Each hit's score, and its distance from a shape that no better hit has claimed: infinite if there is none."""
    left, scored = list(truths), []
    for hit in hits:
        away = {truth: math.hypot(hit.x - truth.pose.x, hit.y - truth.pose.y) for truth in left}
        near = [truth for truth in left if truth.label == hit.label and away[truth] <= _NEAR * truth.radius]
        if near:
            left.remove(near[0])
        scored.append((hit.score, away[near[0]] if near else math.inf))
    return scored
