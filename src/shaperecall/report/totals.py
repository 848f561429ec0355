"""The summary of a batch, gathered one answer at a time."""

from collections import Counter

from shaperecall.batch.answers import Answer
from shaperecall.report.cards import STATUSES
from shaperecall.report.summaries import Summary, Table, score_bin, score_plot


class Totals:
    """Counts of pictures, parts and scores."""

    def __init__(self) -> None:
        self._pictures: Counter[str] = Counter()
        self._shapes: Counter[tuple[str, str]] = Counter()
        self._scores: Counter[tuple[str, int]] = Counter()
        self.faults = False

    @property
    def answered(self) -> bool:
        """Whether any picture could be read."""
        return self._pictures.total() > self._pictures["error"]

    def add(self, answer: Answer) -> None:
        """Count one picture."""
        self._pictures[answer.status] += 1
        self._shapes.update((str(row["label"]), row["status"]) for row in answer.shapes)
        self._scores.update((row["status"], score_bin(row["score"])) for row in answer.shapes if "score" in row)
        self.faults |= answer.status == "fail" or any(row.get("defects") for row in answer.shapes)

    def summary(self) -> Summary:
        """The headline, tables and plot so far."""
        shapes = Counter(status for _, status in self._shapes.elements())
        statuses = sorted(shapes, key=STATUSES.index)
        labels = sorted({label for label, _ in self._shapes})
        rows = [[label, *(self._shapes[label, status] for status in statuses)] for label in labels]
        inspected = bool(shapes.keys() & {"pass", "fail"})
        by_label = Table(
            "Parts by label" if inspected else "Shapes by label",
            ["label", *statuses],
            rows,
            total=["total", *(shapes[status] for status in statuses)],
        )
        things = f"Parts: {_split(shapes)}" if inspected else f"Shapes: {shapes.total():,}"
        plots = [score_plot(self._scores)] if self._scores else []
        return Summary(f"Pictures: {_split(self._pictures)}. {things}.", [by_label], plots)


def _split(counts: Counter[str]) -> str:
    outcomes = ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status])
    return f"{counts.total():,}" + (outcomes and f" ({outcomes})")
