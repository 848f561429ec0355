"""Count a tool's right hits, misses and false hits."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.peers.templates import Hit
from shaperecall import Match


class Target(NamedTuple):
    """A thing to find. A hit of its label is right within ``reach`` pixels of it."""

    label: str
    x: float
    y: float
    reach: float

    @classmethod
    def in_box(cls, label: str, box: Sequence[float]) -> "Target":
        x0, y0, x1, y1 = box
        return cls(label, (x0 + x1) / 2, (y0 + y1) / 2, max(x1 - x0, y1 - y0) / 2)

    def distance(self, hit: Hit) -> float:
        return math.hypot(hit.x - self.x, hit.y - self.y)


class Mark(NamedTuple):
    """A hit's score, and its error in pixels: infinite if it is false."""

    score: float
    error: float


class Tally(NamedTuple):
    right: int
    missed: int
    false: int

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> "Tally":
        return cls(*map(sum, zip(*tallies, strict=True)))

    @property
    def f1(self) -> float:
        return 2 * self.right / max(1, 2 * self.right + self.missed + self.false)

    def __str__(self) -> str:
        return f"{self.missed} of {self.right + self.missed} missed, {self.false} false (F1 {self.f1:.3f})"


def box_hits(matches: Iterable[Match]) -> list[Hit]:
    """Each match at the middle of its box, as the data sets place their symbols."""
    return [Hit(match.score, *Target.in_box(match.label, match.box)[:3]) for match in matches]


def mark(hits: Iterable[Hit], targets: Iterable[Target]) -> list[Mark]:
    """Give each hit, best first, the nearest target that no better hit has taken."""
    left, marks = list(targets), []
    for hit in sorted(hits, reverse=True):
        away = ((each.distance(hit), each) for each in left if each.label == hit.label)
        error, target = min(((far, each) for far, each in away if far <= each.reach), default=(math.inf, None))
        if target:
            left.remove(target)
        marks.append(Mark(hit.score, error))
    return marks


def tally(marks: Sequence[Mark], targets: int, threshold: float = -math.inf) -> Tally:
    """Of the hits that score at least ``threshold``."""
    kept = [math.isfinite(error) for score, error in marks if score >= threshold]
    return Tally(sum(kept), targets - sum(kept), len(kept) - sum(kept))


def best_tally(marks: Sequence[Mark], targets: int) -> Tally:
    """At the threshold that suits these very answers best, which no user could know beforehand."""
    thresholds = {math.inf} | {score for score, error in marks if math.isfinite(error)}
    return max((tally(marks, targets, threshold) for threshold in sorted(thresholds)), key=lambda each: each.f1)


def median_error(marks: Iterable[Mark]) -> float:
    """Of the right hits, in pixels."""
    return float(np.median([error for _, error in marks if math.isfinite(error)] or [math.nan]))
