"""What a batch says about each picture, as plain data."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from shaperecall.results import Match, Repair

Task: TypeAlias = Literal["recognize", "repair", "find", "inspect"]
Status: TypeAlias = Literal["found", "none", "pass", "fail", "error"]
Row: TypeAlias = dict[str, Any]

_POSE = ("x", "y", "angle", "scale", "mirrored")
_BOX = ("x0", "y0", "x1", "y1")
_EVIDENCE = ("coverage", "clutter", "fit_error", "edge_offset", "symmetry", "example")
_DAMAGE = ("missing_area", "extra_area", "defects")
COLUMNS = ("file", "page", "status", "label", "score", *_POSE, *_BOX, *_EVIDENCE, *_DAMAGE, "output", "note")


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


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that JSON can hold."""
    return value.item() if isinstance(value, np.generic) else value


def row_of(result: Match | Repair) -> Row:
    """The columns that a result fills."""
    row: Row = {"status": "found", "label": result.label}
    match = result.match if isinstance(result, Repair) else result
    if match is not None:
        row |= {name: getattr(match, name) for name in ("score", *_EVIDENCE)}
        row |= {name: getattr(match.pose, name) for name in _POSE} | dict(zip(_BOX, match.box, strict=True))
    if isinstance(result, Repair):
        for kind in ("missing", "extra"):
            row[f"{kind}_area"] = float(sum(defect.area for defect in result.defects if defect.kind == kind))
        row["defects"] = [{name: plain(value) for name, value in asdict(defect).items()} for defect in result.defects]
    return {name: plain(value) for name, value in row.items()}
