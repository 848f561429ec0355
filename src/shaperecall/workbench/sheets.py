"""The files that the user has opened, and their pages."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any

from numpy.typing import NDArray

from shaperecall.atomic import replacing
from shaperecall.batch.answers import Page
from shaperecall.batch.files import Sources, picture_files, source_list, why_no_file
from shaperecall.batch.pages import PageReader
from shaperecall.errors import PictureError
from shaperecall.pictures.frame import PageFrame
from shaperecall.pictures.read import is_pdf, page_count

MOST_SHEETS = 5000


@dataclass(frozen=True)
class File:
    """An opened file.

    Attributes
    ----------
    path : str
        Where it lies.
    name : str
        What results and commands call it: its path as it was given, or the name of a file that was dropped.
    """

    path: str
    name: str


@dataclass(frozen=True)
class Sheet:
    """One page of an opened file. Its ``id`` changes with the file's content, so no decision outlives its drawing."""

    id: str
    source: File
    page: Page
    pdf: bool

    def read(self, dpi: float | None, reader: PageReader) -> tuple[NDArray[Any], PageFrame | None]:
        """The pixels as a batch reads them, and their place on the page if it is a PDF's."""
        try:
            return reader.read(Path(self.source.path), self.page, dpi)
        except PictureError as error:
            raise _renamed(error, self.source) from error


class Sheets:
    """The pages of the opened files, by id. Nothing else can be reached from the browser.

    The list is kept in ``folder``, with a copy of each dropped file. Calls that open files return a message for each
    one that they could not open.
    """

    def __init__(self, folder: Path) -> None:
        self._list, self._uploads = folder / "files.json", folder / "uploads"
        self._uploads.mkdir(exist_ok=True)
        self.by_id: dict[str, Sheet] = {}
        self._named: list[str] = []

    @property
    def files(self) -> list[File]:
        """In the order of opening."""
        return list(dict.fromkeys(sheet.source for sheet in self.by_id.values()))

    def start(self, sources: Sources) -> list[str]:
        """Open the sources. With none, or the same as last time, also open all that was open then.

        Other sources are another job, whose counts must not take in the last one's sheets.
        """
        kept = json.loads(self._list.read_bytes()) if self._list.exists() else {"named": [], "files": []}
        given = list(source_list(sources))
        self._named = [str(source.absolute()) for source in given] or kept["named"]
        files = (File(**entry) for entry in (kept["files"] if self._named == kept["named"] else []))
        # A relative name holds only in the folder in which it was given.
        here = (
            f if self.is_dropped(f) or str(Path(f.name).absolute()) == f.path else File(f.path, f.path) for f in files
        )
        return self._add(dict.fromkeys([*here, *_files(given)]))

    def is_dropped(self, file: File) -> bool:
        """Whether a file is a copy of one that came from the browser."""
        return Path(file.path).parent == self._uploads

    def open(self, sources: Sources) -> list[str]:
        """Open files, folders and glob patterns."""
        return self._add(_files(sources))

    def receive(self, uploads: Iterable[tuple[str, IO[bytes]]]) -> list[str]:
        """Keep and open dropped files. Their names are never used as paths."""
        files = []
        for name, stream in uploads:
            path = self._uploads / secrets.token_hex(8)
            with replacing(path) as file:
                shutil.copyfileobj(stream, file)
            files.append(File(str(path), name))
        return self._add(files)

    def close(self, files: Iterable[File]) -> None:
        """Take files off the list. Only the copies of dropped files are deleted."""
        closed = set(files)
        self._keep({id: sheet for id, sheet in self.by_id.items() if sheet.source not in closed})

    def _add(self, files: Iterable[File]) -> list[str]:
        sheets, problems = dict(self.by_id), []
        for file in files:
            try:
                new = {sheet.id: sheet for sheet in self._pages(file)}
            except PictureError as error:
                problems.append(why_no_file(Path(file.path)) or str(_renamed(error, file)))
                continue
            if len(sheets) + len(new.keys() - sheets.keys()) > MOST_SHEETS:
                problems.append(f"{file.name} and the files after it are past the limit of {MOST_SHEETS:,} pages")
                break
            sheets.update(new)
        self._keep(sheets)
        return problems

    def _pages(self, file: File) -> list[Sheet]:
        count, pdf = page_count(file.path), is_pdf(file.path)
        with Path(file.path).open("rb") as content:
            digest = hashlib.file_digest(content, "sha256")
        digest.update(os.fsencode(file.name if self.is_dropped(file) else os.path.realpath(file.path)))
        pages = (Page(file.name, number, count) for number in range(1, count + 1))
        return [Sheet(f"{digest.hexdigest()[:16]}-{page.page}", file, page, pdf) for page in pages]

    def _keep(self, sheets: dict[str, Sheet]) -> None:
        self.by_id = sheets
        with replacing(self._list, "w") as list_file:
            json.dump({"named": self._named, "files": [asdict(file) for file in self.files]}, list_file)
        for copy in set(self._uploads.iterdir()) - {Path(file.path) for file in self.files}:
            with suppress(PermissionError):  # on Windows, while it is being searched; it then goes with the next
                copy.unlink()


def _files(sources: Sources) -> Iterator[File]:
    return (File(str(path.absolute()), str(path)) for path in picture_files(sources))


def _renamed(error: PictureError, file: File) -> PictureError:
    return PictureError(f"{file.name}: {str(error).removeprefix(f'{file.path}: ')}")
