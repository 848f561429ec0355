"""The drafts of a model, with undo. They are kept on disk, apart from the model's own file until the user saves."""

import hashlib
import json
import shutil
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from shaperecall.atomic import locked, replacing
from shaperecall.batch.outputs import claim
from shaperecall.errors import ShapeRecallError
from shaperecall.memory import ShapeMemory
from shaperecall.teaching import load_as
from shaperecall.workbench.decisions import Decision, Draft
from shaperecall.workbench.lessons import Lessons, Taught, untaught

_UNDO_STEPS = 100
_UNDO_STEPS_STORED = 10  # each holds every decision, and all are written at each change


class Work:
    """A model as it was opened, and what has been done to it since.

    Parameters
    ----------
    folder : Path
        Where the work is kept.
    path : Path or None
        The model's file.

    Attributes
    ----------
    taught : Taught
        The model as it now stands.
    notices : list of str
        What the user should be told of the start.
    """

    def __init__(self, folder: Path, path: Path | None) -> None:
        self.path, self.lessons = path, Lessons(folder / "lessons")
        self._record, self._copy = folder / "work.json", folder / "opened.shapes"
        self.notices: list[str] = []
        kept = json.loads(self._record.read_bytes()) if self._record.exists() else {}
        self._drafts = [Draft.from_plain(draft) for draft in kept.get("drafts", [])] or [Draft()]
        self._at: int = kept.get("at", 0)
        self._saved = Draft.from_plain(kept["saved"]) if kept else Draft()
        self._seen: str | None = kept.get("seen")  # the digest of the model's file when it was last read or written
        self._opened = self._load(self._copy)
        self._follow_file()
        self._start(self._drafts, self._at)
        self.lessons.prune({each.id for draft in self._drafts for each in draft.decisions})

    @property
    def draft(self) -> Draft:
        """The present one."""
        return self._drafts[self._at]

    @property
    def unsaved(self) -> bool:
        """Whether the model differs from its file."""
        saved = self._saved.keys(self._opened.key)[-1]
        return bool(self.taught.labels) and (self.taught.key != saved or not (self.path and self.path.exists()))

    def can_step(self, by: int) -> bool:
        """Whether there is something to undo (-1) or to redo (1)."""
        return 0 <= self._at + by < len(self._drafts)

    def step(self, by: int) -> None:
        """Undo (-1) or redo (1)."""
        if self.can_step(by):
            self._go(self._drafts, self._at + by)

    def tried(self, draft: Draft) -> Taught:
        """The model that a draft would give."""
        return self.lessons.teach(self._opened, draft)

    def commit(self, draft: Draft, new: Decision | None = None) -> str | None:
        """Go on to a draft, and return any warning about its ``new`` decision. If that is refused, nothing changes."""
        warning = self.lessons.vet(self._opened, draft, new) if new and new.teaches else None
        drafts = [*self._drafts[: self._at + 1][-_UNDO_STEPS:], draft]
        self._go(drafts, len(drafts) - 1)
        return warning

    def save(self) -> bool:
        """Write the model's file, and say whether another program had changed it. Its changes are kept too."""
        if self.path is None:
            raise ShapeRecallError("no model file was named; export the model instead")
        with locked(claim(self.path, "model")):
            if changed := self._follow_file():
                self._start(self._drafts, self._at)
            self.taught.memory.save(self.path)
            self._seen, self._saved = _digest(self.path), self.draft
        self._go(self._drafts, self._at)
        return changed

    def _follow_file(self) -> bool:
        """If the model's file is not as it was last seen, open it, and keep for it what was not saved."""
        if self.path is None or (digest := _digest(self.path)) in (None, self._seen):
            return False
        self._opened = self._load(self.path)
        with self.path.open("rb") as source, replacing(self._copy) as copy:
            shutil.copyfileobj(source, copy)
        self._drafts, self._at = [self.draft.after(self._saved)], 0
        self._seen, self._saved = digest, Draft()
        return True

    def _load(self, path: Path) -> Taught:
        digest = _digest(path)
        key = f"{version('shaperecall')} {digest}"  # another release may answer otherwise
        return untaught(key, load_as(path, "rigid") if digest else ShapeMemory())

    def _start(self, drafts: list[Draft], at: int) -> None:
        """Go to a draft that may have been made for another model, less the lessons that this one refuses."""
        try:
            self._go(drafts, at)
        except ShapeRecallError:
            draft = replace(drafts[at], decisions=[])
            for decision in drafts[at].decisions:
                try:
                    self.tried(draft.put(decision))
                except ShapeRecallError as error:
                    self.notices.append(f"A decision about {decision.label} no longer teaches the model: {error}")
                    decision = replace(decision, teaches=False)
                draft = draft.put(decision)
            self._go([draft], 0)

    def _go(self, drafts: list[Draft], at: int) -> None:
        taught = self.tried(drafts[at])
        first = max(0, at - _UNDO_STEPS_STORED)
        stored = [draft.plain() for draft in drafts[first : at + _UNDO_STEPS_STORED]]
        with replacing(self._record, "w") as file:
            file.write(
                json.dumps({"drafts": stored, "at": at - first, "saved": self._saved.plain(), "seen": self._seen})
            )
        self._drafts, self._at, self.taught = drafts, at, taught


def _digest(path: Path) -> str | None:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ShapeRecallError(f"{path}: cannot be read: {error.strerror}") from error
    return hashlib.sha256(content).hexdigest() if content else None
