"""What a user can do at the workbench. Each call that changes the model is one step to undo."""

import itertools
import secrets
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from shaperecall.batch.files import Sources
from shaperecall.errors import ShapeRecallError
from shaperecall.geometry.regions import if_warping
from shaperecall.overlays.marks import box_around
from shaperecall.results import Box
from shaperecall.workbench.decisions import Decision, Draft, Kind, Stroke
from shaperecall.workbench.findings import Renaming
from shaperecall.workbench.review import Hit, at_place, hits_of, reviewed
from shaperecall.workbench.searches import Searches, Task
from shaperecall.workbench.sheets import Sheet, Sheets
from shaperecall.workbench.tiles import Pyramid, Pyramids
from shaperecall.workbench.work import Work


class Bench:
    """The open sheets, the model and the searches, which all tabs share.

    Parameters
    ----------
    folder : Path
        Where all of it is kept between runs.
    model : Path or None
    pictures : path, or iterable of paths

    Attributes
    ----------
    lock : threading.RLock
        Held by whoever calls a method that changes anything.
    version : int
        Grows with every change.
    notices : list of str
        What the user should be told of the start.
    """

    def __init__(self, folder: Path, model: Path | None, pictures: Sources) -> None:
        self.folder, self.lock = folder, threading.RLock()
        self._versions, self.version = itertools.count(1), 0
        self.work, self.sheets, self._pyramids = Work(folder, model), Sheets(folder), Pyramids()
        self.notices = [*self.work.notices, *self.sheets.start(pictures)]
        self.searches = Searches(folder / "findings", lambda: self.work.taught, self._pyramids, self.changed)
        self.searches.prune(self.sheets.by_id.values())

    def close(self) -> None:
        """Stop searching."""
        self.searches.close()

    def changed(self) -> None:
        """Let every tab know that it is out of date."""
        self.version = next(self._versions)

    def sheet(self, id: str) -> Sheet:
        """An open sheet."""
        if id not in self.sheets.by_id:
            raise ShapeRecallError("that page is no longer open")
        return self.sheets.by_id[id]

    def pyramid(self, sheet: Sheet) -> Pyramid:
        """A sheet's pixels, as the model searches them."""
        return self._pyramids.of(sheet, self.work.taught.dpi)

    def label(self, text: str) -> Any:
        """The label that is spelled so, which may be a number; or a new one."""
        return next((label for label in self.work.taught.labels if str(label) == text), text.strip())

    def hits(self, task: Task, sheet: Sheet) -> list[Hit]:
        """What was last found on a sheet under the present labels, with the user's decisions applied."""
        found, labels = self.searches.finding(task, sheet), set(self.work.taught.labels)
        hits = [hit for hit in hits_of(found.answer) if hit.row["label"] in labels] if found else []
        decisions = [each.at(found.answer.dpi) if found else each for each in self.decisions(task, sheet)]
        if not decisions:
            return hits
        if task == "find":
            return reviewed(hits, (decision for decision in decisions if decision.label in labels))
        boxes = [decision.box for decision in decisions]
        return [hit if (n := at_place(boxes, hit.box)) is None else replace(hit, decision=decisions[n]) for hit in hits]

    def decisions(self, task: Task, sheet: Sheet) -> list[Decision]:
        """Those about a sheet that bear on a task."""
        return [each for each in self.work.draft.on(sheet.id) if (each.kind == "good") == (task == "inspect")]

    def draw(self, sheet: Sheet, box: Box, label: Any, strokes: list[Stroke], instead: str | None = None) -> str | None:
        """Teach a box, maybe ``instead`` of one that was drawn before. Returns a remark, if there is one."""
        draft = self.work.draft
        old = next((each for each in draft.decisions if each.id == instead), None)
        kind = old.kind if old else "added" if label in self.work.taught.labels else "taught"
        new = replace(self._decision(kind, sheet, box, label, teaches=True), drawn=box, strokes=strokes)
        place = old.id if old else None
        if not self._rectifies:  # or edges are learned in other pixels than the sheet's
            new = replace(new, box=box_around(self.work.tried(draft.put(new, place)).edges(new)))
        # A box of another label stays, as one symbol may lie within another.
        there = self._decided("find", sheet, new.box)
        overruled = {each.id for each in there if not old and (each.label == label or not each.drawn)}
        return self.work.commit(draft.without(overruled).put(new, place), new)

    def decide(self, kind: Kind, sheet: Sheet, box: Box, label: Any) -> str | None:
        """Accept, reject or leave out a hit or near miss, or call a part good. Returns a remark, if there is one.

        The model is taught only where it was wrong. If it cannot learn from the place, the decision stands anyway.
        """
        task: Task = "inspect" if kind == "good" else "find"
        before = self._decided(task, sheet, box)
        if before and (before[-1].kind, before[-1].label) == (kind, label):
            return None
        draft = self.work.draft.without({each.id for each in before if not each.drawn})
        drawn = next((each for each in before if each.drawn), None)
        if drawn and kind == "accepted":
            return self.work.commit(draft.put(replace(drawn, label=label), drawn.id))
        counted = self._counted_label(sheet, box)
        wrong = {"accepted": counted != label, "rejected": counted is not None and not drawn, "good": True}
        new = self._decision(kind, sheet, box, label, teaches=wrong.get(kind, False))
        try:
            return self.work.commit(draft.put(new), new)
        except ShapeRecallError as error:
            if kind == "good":
                raise
            self.work.commit(draft.put(replace(new, teaches=False)))
            return f"Your decision stands, but the model learned nothing: {error}"

    def rename(self, label: Any, new: Any) -> None:
        """Rename a label, or with None forget it. A name alone changes no hit, so nothing is searched again."""
        before = self.work.taught
        self.work.commit(self.work.draft.renamed(label, new))
        if new is not None and new not in before.labels:
            self.searches.rename(Renaming(label, new, before.key, self.work.taught.key))

    def start_afresh(self) -> None:
        """Go back to the model as it was opened, with no decisions."""
        self.work.commit(Draft())

    @property
    def _rectifies(self) -> bool:
        """Whether the model's calibration warps pictures, which it can do only to whole ones."""
        return if_warping(self.work.taught.memory.calibration) is not None

    def _decided(self, task: Task, sheet: Sheet, box: Box) -> Sequence[Decision]:
        dpi = self.pyramid(sheet).dpi
        decisions = self.decisions(task, sheet)
        return [each for each in decisions if at_place([each.at(dpi).box], box) is not None]

    def _counted_label(self, sheet: Sheet, box: Box) -> Any:
        """What the model alone takes a place for."""
        found = self.searches.finding("find", sheet)
        hits = [hit for hit in hits_of(found.answer) if hit.row["status"] == "found"] if found else []
        n = at_place([hit.box for hit in hits], box)
        return None if n is None else hits[n].row["label"]

    def _decision(self, kind: Kind, sheet: Sheet, box: Box, label: Any, *, teaches: bool) -> Decision:
        pyramid, id = self.pyramid(sheet), secrets.token_hex(8)
        height, width = pyramid.pixels.shape[:2]
        if max(box[0], 0) >= min(box[2], width) or max(box[1], 0) >= min(box[3], height):
            raise ShapeRecallError("the box holds none of the page")
        corner = self.work.lessons.keep(id, pyramid.pixels, None if self._rectifies else box)
        return Decision(id, kind, label, sheet.id, box, corner, pyramid.dpi, teaches)
