"""What a whole batch adds up to: counts by sheet and symbol, and the spread of each dimension."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, TextIO

from shaperecall.atomic import replacing
from shaperecall.batch.answers import Answer
from shaperecall.batch.columns import plain
from shaperecall.batch.outputs import Kind, claim
from shaperecall.batch.tables import write_csv
from shaperecall.pictures.read import FilePath


class Totals(ABC):
    """A table that grows as answers are added."""

    kind: ClassVar[Kind]

    @abstractmethod
    def add(self, answer: Answer) -> None:
        """Take in one picture's `Answer`."""

    @property
    @abstractmethod
    def heads(self) -> list[Any]:
        """The names of the columns."""

    @property
    @abstractmethod
    def rows(self) -> list[list[Any]]:
        """The cells, with None where there is no figure."""

    def write_csv(self, stream: TextIO) -> None:
        """Write the table as CSV.

        Parameters
        ----------
        stream : text file
            Opened with ``newline=""``.
        """
        write_csv(stream, [self.heads, *self.rows])

    def save(self, path: FilePath) -> None:
        """Write the table as CSV in UTF-8.

        Parameters
        ----------
        path : path
            A file of that name is replaced only if it is such a table.
        """
        with replacing(claim(path, self.kind), "w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            self.write_csv(file)  # type: ignore[arg-type]


class Counts(Totals):
    """How many of each symbol every sheet has. Near misses never count.

    There is a row for each sheet, and a last one of totals. A sheet that could not be read has no figures, rather than
    zeros, and its note says why.

    Parameters
    ----------
    labels : iterable
        Those that get a column even if none is found: give ``memory.classes_``.
    answers : iterable of Answer
        Added at once.

    Attributes
    ----------
    total : collections.Counter
        The count of each label over all sheets.
    """

    kind = "counts"

    def __init__(self, labels: Iterable[Any] = (), answers: Iterable[Answer] = ()) -> None:
        self.total: Counter[Any] = Counter(dict.fromkeys(map(plain, labels), 0))
        self._sheets: list[tuple[str, int, Counter[Any] | None, str]] = []
        for answer in answers:
            self.add(answer)

    def add(self, answer: Answer) -> None:
        """Count the shapes of one picture.

        Parameters
        ----------
        answer : Answer
        """
        counts = Counter(shape["label"] for shape in answer.shapes)
        self.total.update(counts)
        unread = answer.status == "error"
        self._sheets.append((answer.file, answer.page, None if unread else counts, answer.note if unread else ""))

    @property
    def heads(self) -> list[Any]:
        """``file``, ``page``, ``total``, the labels, and ``note``."""
        return ["file", "page", "total", *self.total, "note"]

    @property
    def rows(self) -> list[list[Any]]:
        """One for each sheet, then the totals."""
        errors = sum(counts is None for _, _, counts, _ in self._sheets)
        last = "total", None, self.total, f"leaves out the rows with an error ({errors:,})" if errors else ""
        return [[file, page, *self._figures(counts), note] for file, page, counts, note in [*self._sheets, last]]

    def _figures(self, counts: Counter[Any] | None) -> list[int | None]:
        if counts is None:
            return [None] * (1 + len(self.total))
        return [counts.total(), *(counts[label] for label in self.total)]


@dataclass
class _Gauge:
    """Running statistics of one dimension, by Welford's method."""

    unit: str
    nominal: float
    limits: list[float | None] | None  # an open end is None
    count: int = 0
    mean: float = 0.0
    squares: float = 0.0
    least: float = math.inf
    most: float = -math.inf
    outside: int = 0

    def add(self, value: float) -> None:
        self.count += 1
        step = value - self.mean
        self.mean += step / self.count
        self.squares += step * (value - self.mean)
        self.least, self.most = min(self.least, value), max(self.most, value)
        low, high = self.limits or (None, None)
        self.outside += (low is not None and value < low) or (high is not None and value > high)

    def cells(self) -> list[Any]:
        sd = math.sqrt(self.squares / (self.count - 1)) if self.count > 1 else None
        limits = [*self.limits, self.outside] if self.limits else [None] * 3
        return [self.unit, self.nominal, self.count, self.mean, sd, self.least, self.most, *limits]


class Spread(Totals):
    """How each dimension of each kind of part varied over a batch of inspections.

    Parts that were not wholly seen are left out, as their sizes are unknown. Other failed parts are in.

    Parameters
    ----------
    answers : iterable of Answer
        Added at once.
    """

    kind = "spread"

    def __init__(self, answers: Iterable[Answer] = ()) -> None:
        self._gauges: dict[tuple[Any, str], _Gauge] = {}
        for answer in answers:
            self.add(answer)

    def add(self, answer: Answer) -> None:
        """Take in the dimensions of one picture's parts.

        Parameters
        ----------
        answer : Answer
        """
        for part in answer.shapes:
            if any(reason["kind"] == "unseen" for reason in part.get("reasons", ())):
                continue
            for name, nominal in part.get("nominal", {}).items():
                new = _Gauge(part["unit"] + "²" * (name == "area"), nominal, (part.get("limits") or {}).get(name))
                self._gauges.setdefault((part["label"], name), new).add(part[name])

    @property
    def heads(self) -> list[Any]:
        """``sd`` is the sample's standard deviation, and ``outside`` counts the parts past a limit."""
        measured = "parts", "mean", "sd", "min", "max"
        return ["label", "dimension", "unit", "nominal", *measured, "lower_limit", "upper_limit", "outside"]

    @property
    def rows(self) -> list[list[Any]]:
        """One for each dimension of each label."""
        return [[*key, *gauge.cells()] for key, gauge in sorted(self._gauges.items(), key=lambda item: item[0][0])]
