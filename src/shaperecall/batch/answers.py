"""What a batch says about each picture, as plain data."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from shaperecall.batch.columns import COLUMNS, Row

Task: TypeAlias = Literal["recognize", "repair", "find", "inspect"]
Status: TypeAlias = Literal["found", "none", "pass", "fail", "error"]


@dataclass(frozen=True)
class Page:
    """One picture.

    Attributes
    ----------
    file : str
    page, pages : int
        Which page of the file, from 1, of how many.
    """

    file: str
    page: int = 1
    pages: int = 1

    @property
    def name(self) -> str:
        """The file, and the page if there are several."""
        return self.file if self.pages == 1 else f"{self.file} page {self.page}"


@dataclass(frozen=True, kw_only=True)
class Answer(Page):
    """All that was found out about one picture.

    Attributes
    ----------
    file : str
        As it was named, or reached from a folder that was named.
    page, pages : int
        Which page, from 1, of how many.
    status : str
        "found" or "none"; from ``inspect``, "pass" or "fail"; "error" if the picture could not be read.
    shapes : list of dict
        One for each shape that counts, with those of the `COLUMNS` that apply.
    near_misses : list of dict
        The same for candidates just under the threshold, if they were asked for. Their status is "near".
    note : str
        Why there is no shape, or what else is wrong with the picture as a whole.
    reasons : list of dict
        From ``inspect``, the ``kind``, ``text`` and ``box`` of each fault that belongs to no part.
    nearest : list of dict
        From an `ElasticMemory`, the ``label``, ``example`` and ``distance`` of the taught pictures most like this one.
    dpi : float or None
        The resolution at which a PDF page was searched.
    output : str or None
        The overlay, marked-up PDF or repaired picture.
    preview : dict or None
        Small pictures for a report.
    """

    status: Status
    shapes: list[Row]
    near_misses: list[Row] = field(default_factory=list)
    note: str = ""
    reasons: list[Row] = field(default_factory=list)
    nearest: list[Row] = field(default_factory=list)
    dpi: float | None = None
    output: str | None = None
    preview: dict[str, Any] | None = field(default=None, repr=False)

    @classmethod
    def failed(cls, page: Page, note: str) -> "Answer":
        """The answer for a picture that could not be worked on.

        Parameters
        ----------
        page : Page
        note : str
            Why not.

        Returns
        -------
        Answer
        """
        return cls(page.file, page.page, page.pages, status="error", shapes=[], note=note)

    @property
    def rows(self) -> list[Row]:
        """A row for each shape and near miss, and one for the picture if there is a note on it.

        Each has all the `COLUMNS`, and that of a measured part has its holes' dimensions too.
        """
        blank = dict.fromkeys(COLUMNS) | {"file": self.file, "page": self.page, "output": self.output, "note": ""}
        blank |= {"dpi": self.dpi, "nearest": self.nearest or None}
        own = [{"status": self.status, "note": self.note, "reasons": self.reasons or None}] if self.note else []
        return [blank | row for row in self.shapes + own + self.near_misses]


def rows(answers: Iterable[Answer]) -> Iterator[Row]:
    """Flatten answers to rows.

    Parameters
    ----------
    answers : iterable of Answer

    Yields
    ------
    dict
        Ready for ``pandas.DataFrame``. Every picture has at least one.
    """
    for answer in answers:
        yield from answer.rows
