"""What the readers of picture files and of PDFs have in common."""

import os
import threading
from abc import ABC, abstractmethod
from typing import Any

from numpy.typing import NDArray

from shaperecall.errors import PictureError
from shaperecall.pictures.frame import PageFrame

MAX_PAGES = 1000


class PagedFile(ABC):
    """An open file of one or more pages, which are counted from 0."""

    sequential = False  # whether a page is decoded from those before it

    @abstractmethod
    def __len__(self) -> int:
        """The number of pages."""

    @abstractmethod
    def pixels(self, n: int, dpi: float | None) -> NDArray[Any]:
        """The upright pixels of a page: grey or RGB, with alpha last if it has any."""

    @abstractmethod
    def frame(self, n: int, dpi: float | None) -> PageFrame | None:
        """Where those pixels lie on the page, if it has units of its own."""

    @abstractmethod
    def close(self) -> None:
        """Free what the decoder holds."""

    def check_page(self, n: int) -> None:
        """Refuse a page that the file does not have."""
        if not 0 <= n < len(self):
            raise PictureError(f"expected a page from 0 to {len(self) - 1}, but got {n}")


def check_pages(total: int) -> None:
    """Refuse a file of too many pages."""
    if total > MAX_PAGES:
        raise PictureError(f"it is past the limit of {MAX_PAGES:,} pages; split the file")


def fork_safe_lock() -> "threading.RLock":
    """A lock that a child process cannot inherit from a thread that it does not have."""
    lock = threading.RLock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock
