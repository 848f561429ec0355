"""What a batch says about each picture, as plain data."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

from shaperecall.batch.columns import COLUMNS, Row

__all__ = ["COLUMNS", "Answer", "Page", "Row", "Status", "Task", "rows"]

Task: TypeAlias = Literal["recognize", "repair", "find", "inspect"]
Status: TypeAlias = Literal["found", "none", "pass", "fail", "error"]


@dataclass(frozen=True)
class Page:
    """One picture: page ``page`` of a file's ``pages``, counted from 1."""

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
        One for each shape seen, with those of the `COLUMNS` that apply.
    note : str
        Why there is no shape, or what else is wrong with the picture as a whole.
    output : str or None
        The overlay or repaired picture that was written.
    preview : str or None
        A small overlay for a report, as a base64 JPEG.
    """

    status: Status
    shapes: list[Row]
    note: str = ""
    output: str | None = None
    preview: str | None = None

    @classmethod
    def failed(cls, page: Page, note: str) -> "Answer":
        """The answer for a picture that could not be worked on."""
        return cls(page.file, page.page, page.pages, status="error", shapes=[], note=note)

    @property
    def rows(self) -> list[Row]:
        """A row for each shape, and one for the picture if there is a note on it. All have the same keys."""
        blank = dict.fromkeys(COLUMNS) | {"file": self.file, "page": self.page, "output": self.output, "note": ""}
        own = [{"status": self.status, "note": self.note}] if self.note else []
        return [blank | row for row in self.shapes + own]


def rows(answers: Iterable[Answer]) -> Iterator[Row]:
    """The rows of all the answers, ready for ``pandas.DataFrame``. Every picture has at least one."""
    for answer in answers:
        yield from answer.rows
