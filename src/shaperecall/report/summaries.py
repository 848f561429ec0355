"""What is said about results, as tables and plots that the terminal and the page both show."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

import numpy as np

from shaperecall.evaluate import Accuracy, Robustness

_SCORE_BINS = 20
_WORST_LISTED = 10
_FIGURE = re.compile(r"[-+\d.,]*%?")
_SERIES_COLOURS = ("#0072b2", "#e69f00", "#009e73")
_STATUS_COLOURS = {"fail": "#d55e00", "wrong": "#d55e00", "refused": "#999999", "near": "#999999"}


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


def of_evaluation(result: Accuracy | Robustness) -> Summary:
    """Accuracy with confusions and worst cases; or recognition as damage grows, with the shapes that are too alike."""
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
    )


def _of_robustness(result: Robustness) -> Summary:
    levels = [f"{level:.0%}" for level in next(iter(result.curves.values()))]
    shares = {kind: [100 * tally.share for tally in curve.values()] for kind, curve in result.curves.items()}
    curves = [[kind, *(f"{share:.0f}%" for share in row)] for kind, row in shares.items()]
    weakest = sorted(result.per_label.items(), key=lambda item: item[1].share)
    labels = [[label, f"{tally.share:.1%}", tally.wrong, tally.refused] for label, tally in weakest]
    right, wrong, refused = np.sum([(t.right, t.wrong, t.refused) for t in result.per_label.values()], axis=0)
    alike = [[label, other, f"{score:.2f}"] for label, other, score in result.alike]
    return Summary(
        f"Of {right + wrong + refused:,} pictures made from the taught shapes, {right:,} were named rightly, "
        f"{wrong:,} wrongly and {refused:,} not at all." + ("" if alike else " No two shapes are too alike."),
        [
            Table("Recognised, as damage grows", ["damage", *levels], curves),
            Table("Too alike", ["label", "also passes for", "score"], alike),
            Table("By label, weakest first", ["label", "right", "wrong", "refused"], labels),
        ],
        [Plot("Recognised (%), as damage grows", levels, shares, lines=True)],
    )
