"""How often inspection passes a bad part or fails a good one, on real pictures of each."""

import math
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from shaperecall.batch import Answer, run
from shaperecall.batch.files import Sources
from shaperecall.errors import PictureError, ShapeRecallError
from shaperecall.evaluate.accuracy import Case
from shaperecall.memory import ShapeMemory

_Z = 1.645  # the normal quantile of a one-sided 95% bound


@dataclass(frozen=True)
class Verdicts:
    """The outcome of `verdicts`.

    Attributes
    ----------
    cases : list of Case
        The good pictures, then the bad ones. ``label`` is the verdict that was due and ``answer`` the one given, each
        "pass" or "fail". ``score`` is the worst deviation of any part, and ``note`` has the reasons for failing.
    answers : list of Answer
        All that the batch said of each case.
    """

    cases: list[Case] = field(repr=False)
    answers: list[Answer] = field(repr=False)

    @property
    def good(self) -> int:
        """How many good pictures were tested."""
        return sum(case.label == "pass" for case in self.cases)

    @property
    def bad(self) -> int:
        """How many bad pictures were tested."""
        return len(self.cases) - self.good

    @property
    def escapes(self) -> list[Case]:
        """The bad pictures that passed."""
        return [case for case in self.cases if case.label == "fail" and not case.right]

    @property
    def false_rejects(self) -> list[Case]:
        """The good pictures that failed."""
        return [case for case in self.cases if case.label == "pass" and not case.right]

    @property
    def escape_bound(self) -> float:
        """The share of such bad parts that may escape, with 95% confidence, given so few pictures; 1 with none."""
        return _wilson_bound(len(self.escapes), self.bad)

    @property
    def false_reject_bound(self) -> float:
        """The same bound on the share of good parts that fail."""
        return _wilson_bound(len(self.false_rejects), self.good)


def verdicts(memory: ShapeMemory, good: Sources = (), bad: Sources = (), **options: Any) -> Verdicts:
    """Inspect pictures that are known to be good or bad, and count the wrong verdicts.

    The good ones must be others than those given to ``learn_variation``, which pass by construction.

    Parameters
    ----------
    memory : ShapeMemory
    good, bad : path, or iterable of paths
        Files, folders and glob patterns.
    **options
        As in `shaperecall.batch.run`, such as ``expect``, ``region``, ``previews`` and ``jobs``.

    Returns
    -------
    Verdicts

    Raises
    ------
    PictureError
        If a picture cannot be read, as it would otherwise count as a bad part caught.
    """
    cases, answers = [], []
    for due, sources in (("pass", good), ("fail", bad)):
        with closing(run("inspect", memory, sources, **options)) as batch:
            for answer in batch:
                cases.append(_case(answer, due))
                answers.append(answer)
    if not cases:
        raise ShapeRecallError("expected pictures of good parts, of bad parts, or of both, but got none")
    return Verdicts(cases, answers)


def _case(answer: Answer, due: str) -> Case:
    if answer.status == "error":
        raise PictureError(f"{answer.name}: {answer.note}")
    worst = max((part["deviation"] for part in answer.shapes), default=0.0)
    note = "; ".join(row["note"] for row in answer.rows if row["note"])
    return Case(answer.name, due, answer.status, worst, answer.file, note)


def _wilson_bound(events: int, trials: int) -> float:
    """The upper end of the score interval for a proportion (Wilson, 1927)."""
    if events == trials:
        return 1.0
    spread = _Z * math.sqrt(events * (trials - events) / trials + _Z**2 / 4)
    return (events + _Z**2 / 2 + spread) / (trials + _Z**2)
