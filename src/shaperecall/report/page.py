"""One self-contained HTML page about a batch or an evaluation."""

import json
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import IO

import jinja2

from shaperecall.batch.answers import Answer, Row
from shaperecall.batch.outputs import claim, replacing
from shaperecall.evaluate import Accuracy, Case, Robustness
from shaperecall.overlays.previews import preview, thumbnail
from shaperecall.pictures.read import FilePath
from shaperecall.report.summaries import Summary, Table, of_evaluation, score_bin, score_plot

# In the order shown: failures first.
_FAILURES = ("error", "fail", "wrong", "refused", "none")
_STATUSES = (*_FAILURES, "found", "pass", "right")
# Bytes of full-size previews on a page. Later pictures get thumbnails, so that 10,000 still open quickly.
_BUDGETS = {"failures": 32 << 20, "others": 16 << 20}
_LINES_SHOWN = 200
_RIGHT_CASES_SHOWN = 100


@dataclass(frozen=True)
class _Card:
    name: str
    status: str
    labels: list[str]
    score: float | None
    lines: list[str]
    image: str | None


class _Deck:
    """The cards of a page, kept on disk until it is written."""

    def __init__(self, spool: IO[str]) -> None:
        self._spool, self._left = spool, dict(_BUDGETS)

    def add(self, card: _Card) -> None:
        if card.image is not None:
            budget = "failures" if card.status in _FAILURES else "others"
            self._left[budget] -= len(card.image)
            if self._left[budget] < 0:
                card = replace(card, image=thumbnail(card.image))
        # With no "<" in it, no name can end the script element that holds the cards.
        self._spool.write(json.dumps(asdict(card)).replace("<", "\\u003c") + "\n")

    def write(self, path: Path, title: str, summary: Summary, *, overlays: bool = True) -> None:
        templates = jinja2.Environment(loader=jinja2.PackageLoader("shaperecall.report"), autoescape=True)
        self._spool.seek(0)
        parts = templates.get_template("page.html").generate(
            title=title, summary=summary, cards=self._spool, overlays=overlays, statuses=_STATUSES, failures=_FAILURES
        )
        with replacing(path, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.writelines(parts)


@contextmanager
def batch_report(path: FilePath, *, title: str = "shaperecall") -> Iterator[Callable[[Answer], None]]:
    """Give a call that adds one answer to a report. The page is written at the end, or when the batch is stopped.

    Run the batch with ``previews=True`` to get overlays on the page.
    """
    path = claim(path, "report")
    pictures: Counter[str] = Counter()
    shapes: Counter[tuple[str, str]] = Counter()
    scores: Counter[tuple[str, int]] = Counter()
    with tempfile.TemporaryFile("w+", dir=path.parent) as spool:
        deck = _Deck(spool)

        def add(answer: Answer) -> None:
            deck.add(_answer_card(answer))
            pictures[answer.status] += 1
            shapes.update((str(row["label"]), row["status"]) for row in answer.shapes)
            scores.update((row["status"], score_bin(row["score"])) for row in answer.shapes if "score" in row)

        try:
            yield add
        except BaseException:
            if pictures:
                deck.write(path, f"{title} (stopped early)", _of_batch(pictures, shapes, scores))
            raise
        deck.write(path, title, _of_batch(pictures, shapes, scores))


def evaluation_report(result: Accuracy | Robustness, path: FilePath, *, title: str = "shaperecall evaluate") -> None:
    """Write a page with the tables, plots and worst cases of an evaluation."""
    path = claim(path, "report")
    if isinstance(result, Robustness):
        cases = result.failures
    else:
        mistakes = sum(not case.right for case in result.cases)
        cases = result.worst[: mistakes + _RIGHT_CASES_SHOWN]
    with tempfile.TemporaryFile("w+", dir=path.parent) as spool:
        deck = _Deck(spool)
        for case in cases:
            deck.add(_case_card(case))
        deck.write(path, title, of_evaluation(result), overlays=False)


def _of_batch(pictures: Counter[str], shapes: Counter[tuple[str, str]], scores: Counter[tuple[str, int]]) -> Summary:
    outcomes = ", ".join(f"{pictures[status]:,} {status}" for status in _STATUSES if pictures[status])
    statuses = sorted({status for _, status in shapes}, key=_STATUSES.index)
    labels = sorted({label for label, _ in shapes})
    counts = [[label, *(shapes[label, status] for status in statuses)] for label in labels]
    return Summary(
        f"Pictures: {pictures.total():,} ({outcomes}). Shapes: {shapes.total():,}.",
        [Table("Shapes by label", ["label", *statuses], counts)],
        [score_plot(scores)] if scores else [],
    )


def _answer_card(answer: Answer) -> _Card:
    counts = Counter(str(row["label"]) for row in answer.shapes)
    shapes = sorted(answer.shapes, key=lambda row: row["status"] != "fail")
    lines = [answer.note, ", ".join(f"{n} × {label}" for label, n in sorted(counts.items()))]  # noqa: RUF001
    lines += map(_described, shapes[:_LINES_SHOWN])
    if len(shapes) > _LINES_SHOWN:
        lines.append(f"and {len(shapes) - _LINES_SHOWN:,} more")
    lowest = min((row["score"] for row in shapes if "score" in row), default=None)
    return _Card(answer.name, answer.status, list(counts), lowest, _filled(lines), answer.preview)


def _described(row: Row) -> str:
    line = str(row["label"])
    if "x" in row:
        line += f" {row['score']:.2f} at ({row['x']:.0f}, {row['y']:.0f}),"
        line += f" {round(row['angle']) % 360}°, scale {row['scale']:.2f}"
    return ": ".join(_filled([line, row.get("note", "")]))


def _case_card(case: Case) -> _Card:
    status = "right" if case.right else "refused" if case.answer is None else "wrong"
    line = f"{case.label}, taken for {case.answer}" if status == "wrong" else str(case.label)
    score = None if status == "refused" else case.score
    return _Card(case.name, status, [str(case.label)], score, [line], preview(case.image, []))


def _filled(lines: Iterable[str]) -> list[str]:
    return [line for line in lines if line]
