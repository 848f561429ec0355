"""The answers of the workbench's searches, kept so that a restart repeats none."""

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from shaperecall.atomic import replacing
from shaperecall.batch.answers import Answer
from shaperecall.batch.columns import Row
from shaperecall.errors import ShapeRecallError

log = logging.getLogger(__name__)


class Renaming(NamedTuple):
    """A label and its new name, with the keys of the model before and after."""

    label: Any
    new: Any
    key: str
    new_key: str


@dataclass(frozen=True)
class Finding:
    """A sheet's answer, with the key and the dpi of the model that gave it."""

    key: str
    dpi: float | None
    answer: Answer

    def after(self, renaming: Renaming) -> Self:
        """As the renamed model would have given it."""

        def renamed(rows: list[Row]) -> list[Row]:
            return [row | {"label": renaming.new} if row["label"] == renaming.label else row for row in rows]

        answer = replace(self.answer, shapes=renamed(self.answer.shapes), near_misses=renamed(self.answer.near_misses))
        return replace(self, key=renaming.new_key if self.key == renaming.key else self.key, answer=answer)


class Findings:
    """Findings by name, each with a file in ``folder``.

    A renaming rewrites none of those. It joins a list, and each file says how long that list was when it was written.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder, self._list = folder, folder / "renamings"
        listed = json.loads(self._list.read_bytes()) if self._list.exists() else []
        self._renamings = [Renaming(*each) for each in listed]
        self._by_name = {path.stem: self._read(path) for path in folder.glob("*.json")}

    def get(self, name: str) -> Finding | None:
        """The last one of this name."""
        return self._by_name.get(name)

    def hold(self, name: str, found: Finding) -> None:
        """Take one for this run only."""
        self._by_name[name] = found

    def keep(self, name: str, found: Finding) -> None:
        """Take one for later runs too, unless it is an error, which a restart tries again."""
        self.hold(name, found)
        if found.answer.status != "error":
            plain = vars(found) | {"answer": vars(found.answer), "renamings": len(self._renamings)}
            _write(self._folder / f"{name}.json", plain)

    def rename(self, renaming: Renaming) -> None:
        """Rename a label in every one."""
        self._renamings.append(renaming)
        _write(self._list, self._renamings)
        self._by_name = {name: found.after(renaming) for name, found in self._by_name.items()}

    def prune(self, is_wanted: Callable[[str], bool]) -> None:
        """Drop those whose names are not wanted."""
        for name in [name for name in self._by_name if not is_wanted(name)]:
            del self._by_name[name]
            (self._folder / f"{name}.json").unlink(missing_ok=True)

    def _read(self, path: Path) -> Finding:
        kept = json.loads(path.read_bytes())
        found = Finding(kept["key"], kept["dpi"], Answer(**kept["answer"]))
        for renaming in self._renamings[kept.get("renamings", 0) :]:
            found = found.after(renaming)
        return found


def _write(path: Path, plain: Any) -> None:
    """A full disk costs only a search after the next start."""
    try:
        with replacing(path, "w") as file:
            file.write(json.dumps(plain))
    except ShapeRecallError as error:
        log.warning("%s", error)
