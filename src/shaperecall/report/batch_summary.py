"""The summary of a batch, gathered one answer at a time."""

from collections import Counter
from typing import Any

from shaperecall.batch.answers import Answer
from shaperecall.batch.totals import Counts, Spread
from shaperecall.report.cards import STATUSES
from shaperecall.report.summaries import Summary, Table, score_bin, score_plot

_MOST_CELLS = 20_000  # of the table of counts, which is in the page all at once


class BatchSummary:
    """Totals of pictures and parts, counts by sheet and label, the spread of dimensions, and a plot of the scores.

    Attributes
    ----------
    faults : bool
        Whether any fault has been drawn.
    """

    def __init__(self) -> None:
        self._pictures: Counter[str] = Counter()
        self._shapes: Counter[tuple[str, str]] = Counter()
        self._scores: Counter[tuple[str, int]] = Counter()
        self._counts, self._spread = Counts(), Spread()
        self.faults = False

    @property
    def answered(self) -> bool:
        """Whether any picture could be read."""
        return self._pictures.total() > self._pictures["error"]

    def add(self, answer: Answer) -> None:
        """Count one picture."""
        scored = (row for row in answer.shapes + answer.near_misses if row.get("score") is not None)
        self._scores.update((row["status"], score_bin(row["score"])) for row in scored)
        self._pictures[answer.status] += 1
        self._shapes.update((str(row["label"]), row["status"]) for row in answer.shapes)
        self._counts.add(answer)
        self._spread.add(answer)
        self.faults |= answer.status == "fail" or any(row.get("defects") for row in answer.shapes)

    def summary(self) -> Summary:
        """The headline, tables and plot so far."""
        shapes = Counter(status for _, status in self._shapes.elements())
        statuses = sorted(shapes, key=STATUSES.index)
        labels = sorted({label for label, _ in self._shapes})
        inspected = bool(self._pictures.keys() & {"pass", "fail"})
        by_label = Table(
            "Parts by label" if inspected else "Shapes by label",
            ["label", *statuses],
            [[label, *(self._shapes[label, status] for status in statuses)] for label in labels],
            total=["total", *(shapes[status] for status in statuses)],
        )
        # With one shape a picture, that table would only repeat the cards.
        several = shapes.total() > self._pictures.total() - self._pictures["none"] - self._pictures["error"]
        tables = [by_label, *([self._by_sheet()] if several else []), self._dimensions()]
        things = f"Parts: {_split(shapes)}" if inspected else f"Shapes: {shapes.total():,}"
        plots = [score_plot(self._scores)] if self._scores else []
        return Summary(f"Pictures: {_split(self._pictures)}. {things}.", tables, plots)

    def _by_sheet(self) -> Table:
        # The last column is a note, which the cards have.
        heads, *rows, total = ([_cell(cell) for cell in row[:-1]] for row in [self._counts.heads, *self._counts.rows])
        most = max(1, _MOST_CELLS // len(heads))
        note = f"The first {most:,} of {len(rows):,}; the totals are of all, and --counts writes every row."
        return Table("Counts by sheet", heads, rows[:most], note * (len(rows) > most), total)

    def _dimensions(self) -> Table:
        heads, rows = self._spread.heads, self._spread.rows
        filled = [n for n in range(len(heads)) if any(row[n] is not None for row in rows)]
        return Table(
            "Dimensions",
            [heads[n].replace("_", " ") for n in filled],
            [[f"{row[n]:.3f}" if isinstance(row[n], float) else _cell(row[n]) for n in filled] for row in rows],
            "Over all parts that were wholly seen; sd is their standard deviation.",
        )


def _cell(value: Any) -> Any:
    return "" if value is None else value


def _split(counts: Counter[str]) -> str:
    outcomes = ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status])
    return f"{counts.total():,}" + (outcomes and f" ({outcomes})")
