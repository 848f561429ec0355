"""What is said about results, as tables and plots that the terminal and the page both show."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

import numpy as np

from shaperecall.evaluate import Accuracy, Robustness, Verdicts
from shaperecall.text import counted

_SCORE_BINS = 20
_WORST_LISTED = 10
_FIGURE = re.compile(r"[-+\d.,]*%?")
_SERIES_COLOURS = ("#0072b2", "#e69f00", "#009e73")
_STATUS_COLOURS = {"fail": "#d55e00", "wrong": "#d55e00", "near": "#999999"}
_TERMS = {
    "noise": "This share of the pixels is flipped between shape and ground.",
    "cut": "This share of the shape's area is cut away.",
    "clutter": "Other material is added, with this share of the shape's area.",
    "clean": "Turned and resized, but not damaged.",
    "right": "The picture was given its own label.",
    "wrong": "It was taken for another label.",
    "refused": "It was given no label, as no score reached min_score.",
    "too alike": "One label's picture is taken for the other, or would be if its own label had not been taught.",
    "score": "How well the picture matches the label that it was given, from 0 to 1.",
    "escape": "A bad picture that passed.",
    "false reject": "A good picture that failed.",
    "deviation": "The worst difference from the taught part, over what is allowed there. Above 1 is a defect.",
}


@dataclass(frozen=True)
class Table:
    """Rows of text under a title, maybe with a note on how to read them and a row of totals."""

    title: str
    heads: list[str]
    rows: list[list[Any]]
    note: str = ""
    total: list[Any] | None = None

    @property
    def words(self) -> list[bool]:
        """Which columns hold words, which may be wrapped, and not figures, which may not."""
        return [not all(_FIGURE.fullmatch(str(row[n])) for row in self.rows) for n in range(len(self.heads))]


@dataclass(frozen=True)
class Plot:
    """Named series of values, one for each tick, as stacked bars or as lines."""

    title: str
    ticks: list[str]
    series: dict[str, list[float]]
    lines: bool = False

    @property
    def top(self) -> float:
        """The top of the axis: 100 for lines of percentages, and an even count for bars."""
        return 100 if self.lines else 2 * math.ceil(max(map(sum, zip(*self.series.values(), strict=True))) / 2)

    @property
    def colours(self) -> dict[str, str]:
        """A colour for each series. What went well is blue and what went badly vermilion, which all eyes tell apart."""
        others = cycle(_SERIES_COLOURS)
        return {name: _STATUS_COLOURS.get(name) or next(others) for name in self.series}


@dataclass(frozen=True)
class Summary:
    """A headline with its tables and plots, and the meanings of its terms."""

    headline: str
    tables: list[Table]
    plots: list[Plot] = field(default_factory=list)
    terms: dict[str, str] = field(default_factory=dict)


def score_plot(counts: Counter[tuple[str, int]]) -> Plot:
    """A histogram from counts by status and `score_bin`."""
    statuses = sorted({status for status, _ in counts}, reverse=True)
    series = {status: [float(counts[status, n]) for n in range(_SCORE_BINS)] for status in statuses}
    return Plot("Scores", [f"{n / _SCORE_BINS:.2f}" for n in range(_SCORE_BINS)], series)


def score_bin(score: float) -> int:
    """Which bar of `score_plot` a score belongs to."""
    return min(max(int(score * _SCORE_BINS), 0), _SCORE_BINS - 1)


def of_evaluation(result: Accuracy | Robustness | Verdicts) -> Summary:
    """Accuracy with its worst cases; recognition as damage grows, with confusions; or escapes and false rejects."""
    if isinstance(result, Verdicts):
        return _of_verdicts(result)
    return _of_accuracy(result) if isinstance(result, Accuracy) else _of_robustness(result)


def _of_accuracy(result: Accuracy) -> Summary:
    wrong = sum(not case.right for case in result.cases)
    labels = [[label, n, n - right, f"{right / n:.1%}"] for label, (right, n) in result.per_label.items()]
    worst = [[case.name, case.label, case.answer, f"{case.score:.2f}"] for case in result.worst[:wrong][:_WORST_LISTED]]
    return Summary(
        f"{result.accuracy:.2%} right, {wrong:,} wrong ({result.method})",
        [
            Table("By label", ["label", "pictures", "wrong", "right"], labels),
            Table("Confusions", ["label", "taken for", "pictures"], [list(row) for row in result.confusions]),
            Table("Worst cases", ["picture", "label", "taken for", "score"], worst),
        ],
        [score_plot(Counter(("right" if case.right else "wrong", score_bin(case.score)) for case in result.cases))],
        _terms("right", "wrong", "score"),
    )


def _of_robustness(result: Robustness) -> Summary:
    levels = [f"{level:.0%}" for level in next(iter(result.curves.values()))]
    shares = {kind: [100 * tally.share for tally in curve.values()] for kind, curve in result.curves.items()}
    curves = [[kind, *(f"{share:.0f}%" for share in row)] for kind, row in shares.items()]
    weakest = sorted(result.per_label.items(), key=lambda item: item[1].share)
    labels = [[label, f"{tally.share:.1%}", tally.wrong, tally.refused] for label, tally in weakest]
    right, wrong, refused = np.sum([(t.right, t.wrong, t.refused) for t in result.per_label.values()], axis=0)
    clean = {(label, other): f"{n / of:.1%}" for label, other, n, of in result.clean_confusions}
    swaps = [
        [label, other, n, f"{n / of:.1%}", clean.get((label, other), "0.0%")]
        for label, other, n, of in result.confusions
    ]
    alike = [[label, other, f"{score:.2f}"] for label, other, score in result.alike]
    return Summary(
        f"Of {right + wrong + refused:,} pictures made from the taught shapes, {right:,} were named rightly, "
        f"{wrong:,} wrongly and {refused:,} not at all. {_likeness(result)} {result.caveat}",
        [
            Table("Recognised, as damage grows", ["damage", *levels], curves),
            Table("Confusions", ["label", "taken for", "pictures", "of all", "of the clean"], swaps),
            Table("Too alike", ["label", "also passes for", "score"], alike),
            Table("By label, weakest first", ["label", "right", "wrong", "refused"], labels),
        ],
        [Plot("Recognised (%), as damage grows", levels, shares, lines=True)],
        _terms("noise", "cut", "clutter", "clean", "right", "wrong", "refused", "too alike", "score"),
    )


def _likeness(result: Robustness) -> str:
    """Whether any shapes are too alike, by the confusions that were measured."""
    if result.clean_confusions:
        label, other, n, of = max(result.clean_confusions, key=lambda confusion: confusion[2] / confusion[3])
        return f"Some shapes are too alike: {label} was taken for {other} in {n / of:.0%} of its clean pictures."
    if result.confusions:
        label, other, n, of = result.confusions[0]
        return f"Clean pictures were never confused, but damage made {label} pass for {other} in {n:,} of {of:,}."
    return "No shape was taken for another."


def _of_verdicts(result: Verdicts) -> Summary:
    kinds = [
        ("escape", "bad", result.escapes, result.bad, result.escape_bound),
        ("false reject", "good", result.false_rejects, result.good, result.false_reject_bound),
    ]
    said = [
        f"{counted(len(cases), name)} in {counted(of, f'{sort} picture')}: "
        f"with 95% confidence, the true rate is at most {bound:.1%}."
        if of
        else f"No {sort} picture was tested, so nothing is known of {name}s."
        for name, sort, cases, of, bound in kinds
    ]
    wrong = [[case.name, name, f"{case.score:.2f}", case.note] for name, _, cases, _, _ in kinds for case in cases]
    return Summary(
        " ".join(said),
        [Table("Wrong verdicts", ["picture", "kind", "deviation", "reasons"], wrong)],
        terms=_terms("escape", "false reject", "deviation"),
    )


def _terms(*names: str) -> dict[str, str]:
    return {name: _TERMS[name] for name in names}
