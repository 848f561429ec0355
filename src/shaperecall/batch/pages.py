"""Which pages of a file are meant, their units, and reading them one at a time."""

import re
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from numpy.typing import NDArray

from shaperecall.batch.answers import Page
from shaperecall.errors import PictureError, ShapeRecallError
from shaperecall.pictures.frame import PageFrame
from shaperecall.pictures.read import Pages, open_pages
from shaperecall.pictures.resolution import MM_PER_INCH
from shaperecall.text import counted

PageNumbers: TypeAlias = str | int | Iterable[int] | None
Unit: TypeAlias = Literal["px", "pt", "mm", "in"]

_MILLIMETRES = {"pt": MM_PER_INCH / 72, "mm": 1.0, "in": MM_PER_INCH}
_KEPT_BYTES = 1 << 25  # an open file may hold a copy of its last page; beside a larger page, opening it is quick
_SPAN = re.compile(r"\s*(\d{1,9})\s*(?:([-\N{EN DASH}])\s*(\d{1,9})?\s*)?")


def pixels_in(unit: Unit, frame: PageFrame | None) -> float:
    """How many pixels make one of a unit. Only a PDF's page, which has a frame, has a size on paper."""
    if unit == "px":
        return 1
    if frame is None or unit not in _MILLIMETRES:
        raise PictureError(f"expected a box in px, or on a PDF in pt, mm or in, but got {unit}")
    return _MILLIMETRES[unit] / frame.pixel_size


@dataclass(frozen=True)
class PageRange:
    """Spans of pages (first, last), counted from 1. A span whose last page is None runs to the end of the file."""

    spans: tuple[tuple[int, int | None], ...] = ((1, None),)

    @classmethod
    def of(cls, pages: PageNumbers) -> Self:
        """From numbers, or from text as a print dialog takes it, such as "1,3-5,9-". None means all."""
        if pages is None:
            return cls()
        listed = [pages] if isinstance(pages, str) or not isinstance(pages, Iterable) else pages
        spans = []
        for part in ",".join(map(str, listed)).split(","):
            first, dash, last = found.groups() if (found := _SPAN.fullmatch(part)) else ("0", None, None)
            if not 1 <= int(first) <= int(last or first):
                raise ShapeRecallError(f"expected pages counted from 1, such as 2 or 1,3-5,9-, but got {pages!r}")
            spans.append((int(first), int(last) if last else None if dash else int(first)))
        return cls(tuple(spans))

    def within(self, count: int) -> list[int]:
        """The pages that a file of so many pages has, in order and each once."""
        return sorted({page for first, last in self.spans for page in range(first, min(last or count, count) + 1)})

    def lacking(self, count: int) -> str | None:
        """What to say if a file of so many pages lacks one that is asked for."""
        furthest = max(last or first for first, last in self.spans)
        return f"it has {counted(count, 'page')}, so there is no page {furthest}" if furthest > count else None


class PageReader(threading.local):
    """Reads pages. Each thread keeps a file open until its next page, as opening it takes time for every page in it."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._open: tuple[Path, int, Pages] | None = None

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        """Another process starts with nothing open."""
        return type(self), ()

    def close(self) -> None:
        """Close the file that this thread has kept open, if any."""
        self._open = None
        self._stack.close()

    def read(self, path: Path, page: Page, dpi: float | None) -> tuple[NDArray[Any], PageFrame | None]:
        """The pixels of a page, and their place on it if the file is a PDF."""
        kept, self._open = self._open, None
        if kept is not None and kept[0] == path and kept[1] < page.page:
            file = kept[2]
        else:
            self._stack.close()
            file = self._stack.enter_context(open_pages(path))
        try:
            pixels, frame = file.read(page.page - 1, dpi), file.frame(page.page - 1, dpi)
            if (file.sequential or pixels.nbytes <= _KEPT_BYTES) and page.page < len(file):
                self._open = path, page.page, file
        finally:
            if self._open is None:
                self._stack.close()
        return pixels, frame
