"""Keep a batch's answers on disk as they come, so that a rerun does only what is left."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from shaperecall.batch.answers import Answer, Page
from shaperecall.batch.job import Job
from shaperecall.errors import ShapeRecallError

_APPLICATION_ID = int.from_bytes(b"shrc")  # tells a journal from any other SQLite file
_LOCK_SECONDS = 0.5  # another run holds the lock until it ends, so there is no point in waiting long
_NO_JOURNAL = "it is some other file; choose another name"
_CAUSES = {
    sqlite3.SQLITE_BUSY: "another run is using it; wait for that one to end",
    sqlite3.SQLITE_FULL: "the disk is full; make room, and run again to resume",
    sqlite3.SQLITE_NOTADB: _NO_JOURNAL,
    sqlite3.SQLITE_CORRUPT: "it is damaged; remove it to start again",
    sqlite3.SQLITE_CANTOPEN: "its folder is missing, or may not be written to",
}


class Journal:
    """An answer is reused only for the same task, model, settings and release, and an unchanged file."""

    def __init__(self, database: sqlite3.Connection, job: Job) -> None:
        self._database, self._job = database, _fingerprint(job)
        self._due: dict[tuple[str, int], str] = {}  # keys from before the work, in case a file changes during it

    def recall(self, page: Page) -> Page:
        """The kept answer for this page if there is one, or else the page."""
        try:
            stat = Path(page.file).stat()
        except OSError:
            return page
        key = json.dumps([self._job, page.file, page.page, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
        for (kept,) in self._database.execute("SELECT answer FROM answers WHERE key = ?", [key]):
            answer = Answer(**json.loads(kept))
            if answer.output is None or Path(answer.output).exists():
                return answer
        self._due[page.file, page.page] = key
        return page

    def keep(self, answer: Answer) -> Answer:
        """Store a new answer and give it back. An error is not stored, so that it is tried again."""
        key = self._due.pop((answer.file, answer.page), None)
        if key is not None and answer.status != "error":
            self._database.execute("REPLACE INTO answers VALUES (?, ?)", [key, json.dumps(asdict(answer))])
        return answer


@contextmanager
def open_journal(path: Path, job: Job) -> Iterator[Journal]:
    """Open or start a journal. Any other file of that name is refused, and left as it is."""
    fresh = not path.exists() or path.stat().st_size == 0
    try:
        with closing(
            sqlite3.connect(path, timeout=_LOCK_SECONDS, isolation_level=None, check_same_thread=False)
        ) as database:
            if fresh:
                database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise sqlite3.DatabaseError(_NO_JOURNAL)
            # One writer, and no wait for the disk on each answer: a power cut loses only the last few.
            database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer TEXT)"
            )
            yield Journal(database, job)
    except sqlite3.Error as error:
        cause = _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, error)  # the low byte is the primary code
        raise ShapeRecallError(f"{path}: cannot be used as a journal: {cause}") from error


def _fingerprint(job: Job) -> str:
    model = job.question.model
    digest = hashlib.sha256(repr((version("shaperecall"), job, model.classes_.tolist())).encode())
    for name, array in sorted(model._state().items()):
        digest.update(repr((name, array.shape)).encode() + array.tobytes())
    return digest.hexdigest()[:32]
