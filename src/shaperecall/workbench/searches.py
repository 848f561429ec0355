"""Search and inspect sheets in the background, and keep the answers."""

import logging
import math
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import filterfalse
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from shaperecall import samples
from shaperecall.batch.answers import Answer
from shaperecall.batch.columns import plain
from shaperecall.batch.pages import PageReader
from shaperecall.batch.question import Question
from shaperecall.errors import ShapeRecallError
from shaperecall.memory import ShapeMemory
from shaperecall.overlays.previews import close_ups
from shaperecall.overlays.vectors import Window
from shaperecall.progress import watching
from shaperecall.results import Box
from shaperecall.workbench.findings import Finding, Findings, Renaming
from shaperecall.workbench.lessons import Taught
from shaperecall.workbench.review import Hit, hits_of
from shaperecall.workbench.sheets import Sheet
from shaperecall.workbench.tiles import Pyramids

Task: TypeAlias = Literal["find", "inspect"]
_Job: TypeAlias = tuple[Task, Sheet]

_FIRST_LOOK = 2_000_000  # pixels that are searched in about half a second
_LARGE = 3 * _FIRST_LOOK
_WARM_UP_SIZE = 64  # pixels
_TOLD_SHARE = 0.05  # the steps in which progress is shown

log = logging.getLogger(__name__)


class _Obsolete(BaseException):
    """Ends a search that was cancelled, or whose model has changed. It is no error, so no handler of those stops it."""


class Searches:
    """A queue of sheets, and the thread that answers each with the model as it then stands.

    Parameters
    ----------
    folder : Path
        Where answers are kept, so that a restart repeats no search.
    taught : callable
        Gives the present model.
    pyramids : Pyramids
        For the pixels of a sheet that is on show.
    changed : callable
        Called whenever the progress or an answer has changed.

    Attributes
    ----------
    ready : bool
        Whether the kernels are loaded. After an install they are compiled first, which takes about a minute.
    """

    def __init__(
        self, folder: Path, taught: Callable[[], Taught], pyramids: Pyramids, changed: Callable[[], None]
    ) -> None:
        self._findings, self._taught, self._pyramids, self._changed = Findings(folder), taught, pyramids, changed
        self._queue: dict[_Job, Box | None] = {}  # with what is in view; a job stays until it is answered
        self._done, self._share, self._closed = 0, 0.0, False
        self.ready, self._reader = False, PageReader()
        self._turn = threading.Condition()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def finding(self, task: Task, sheet: Sheet) -> Finding | None:
        """The last one, maybe of an earlier model, unless the sheet's pixels have changed with the model's dpi."""
        found, taught = self._findings.get(f"{task}-{sheet.id}"), self._taught()
        usable = found and taught.origins and (not sheet.pdf or found.dpi == taught.dpi)
        return found if usable else None

    def is_fresh(self, task: Task, sheet: Sheet) -> bool:
        """Whether the present model has answered a sheet."""
        found = self.finding(task, sheet)
        return found is not None and found.key == self._taught().key

    def ask(self, task: Task, sheets: Iterable[Sheet], view: Box | None = None) -> None:
        """Put sheets at the head of the queue, unless they have their answer. What is in ``view`` is shown first."""
        with self._turn:
            wanted = [(task, sheet) for sheet in sheets if self._taught().origins and not self.is_fresh(task, sheet)]
            first = dict.fromkeys(wanted, view)
            self._queue = first | self._queue | first
            self._turn.notify()
        self._changed()

    def cancel(self) -> None:
        """Empty the queue."""
        with self._turn:
            self._queue, self._done = {}, 0
        self._changed()

    def progress(self) -> dict[str, Any] | None:
        """The task, the sheet in hand, the share of it done, and the sheets done and in all. None when idle."""
        with self._turn:
            total = self._done + len(self._queue)
            for task, sheet in self._queue:
                return {"task": task, "sheet": sheet.id, "done": self._done, "total": total, "share": self._share}
        return None

    def rename(self, renaming: Renaming) -> None:
        """Rename a label in every answer."""
        with self._turn:
            self._findings.rename(renaming)

    def prune(self, sheets: Iterable[Sheet]) -> None:
        """Drop the answers of all other sheets."""
        ids = {sheet.id for sheet in sheets}
        with self._turn:
            self._queue = {job: view for job, view in self._queue.items() if job[1].id in ids}
            self._findings.prune(lambda name: name.partition("-")[2] in ids)

    def close(self) -> None:
        """Abandon the search in hand, and stop."""
        with self._turn:
            self._queue, self._closed = {}, True
            self._turn.notify()

    def _work(self) -> None:
        _warm_up()
        self.ready = True
        self._changed()
        while True:
            with self._turn:
                if not self._queue:
                    self._reader.close()
                self._turn.wait_for(lambda: self._queue or self._closed)
                if self._closed:
                    return
                job, self._share = next(iter(self._queue)), 0.0
                view = self._queue[job]
            with suppress(_Obsolete):
                self._answer(job, view, self._taught())
            self._changed()

    def _answer(self, job: _Job, view: Box | None, taught: Taught) -> None:
        """Answer the head of the queue, and take it off. A change of model leaves it there, to be tried again."""
        task, sheet = job
        name = f"{task}-{sheet.id}"

        def watch(share: float) -> None:
            if job not in self._queue or taught.key != self._taught().key:
                raise _Obsolete
            if share > self._share + _TOLD_SHARE:
                self._share = share
                self._changed()

        def ask(region: Window | None = None) -> Answer:
            seen = Question(task, taught.memory, region=region, near_misses=task == "find").ask(
                sheet.page, pixels, frame
            )
            return replace(
                seen.answer, preview=plain(close_ups(pixels, seen.results, taught.memory, reasons=seen.reasons))
            )

        try:
            shown = self._pyramids.held(sheet, taught.dpi)
            pixels, frame = (shown.pixels, shown.frame) if shown else sheet.read(taught.dpi, self._reader)
            with watching(watch):
                if task == "find" and view and (region := _first_look(view, pixels.shape)):
                    answer, before = ask(region), self.finding(task, sheet)
                    watch(0)
                    patched = _patched(before.answer if before else None, answer, region)
                    with self._turn:
                        self._findings.hold(name, Finding(f"{taught.key} {region}", taught.dpi, patched))
                    self._share = 0.0
                    self._changed()
                answer = ask()
        except ShapeRecallError as error:
            answer = Answer.failed(sheet.page, str(error).removeprefix(f"{sheet.page.file}: "))
        except Exception as error:  # as in a batch, no picture can stop the others
            log.exception("%s could not be searched", sheet.page.name)
            answer = Answer.failed(sheet.page, f"{type(error).__name__}: {error}")
        with self._turn:
            watch(1)
            self._findings.keep(name, Finding(taught.key, taught.dpi, answer))
            del self._queue[job]
            self._done = self._done + 1 if self._queue else 0


@cache
def _warm_up() -> None:
    """Load the kernels while the user is still looking for a symbol."""
    grey = np.pad(samples.parts(_WARM_UP_SIZE)["key"], _WARM_UP_SIZE, constant_values=255)
    box = (_WARM_UP_SIZE,) * 2 + (2 * _WARM_UP_SIZE,) * 2
    for sheet in grey, np.dstack([grey, grey, grey // 2 + 128]):
        ShapeMemory().fit([sheet], ["key"], boxes=[box]).find(sheet, near_misses=True)


def _first_look(view: Box, size: tuple[int, ...]) -> Window | None:
    """The part of a large sheet that is searched before the whole: a square about the middle of the view."""
    if size[0] * size[1] < _LARGE:
        return None
    centre, half = np.reshape(view, (2, 2)).mean(axis=0), math.sqrt(_FIRST_LOOK) / 2
    x0, y0, x1, y1 = np.clip([centre - half, centre + half], 0, size[1::-1]).astype(int).ravel().tolist()
    return (x0, y0, x1, y1) if x0 < x1 and y0 < y1 else None


def _patched(old: Answer | None, new: Answer, region: Window) -> Answer:
    """The new hits that lie wholly within a region, and the old ones that do not."""

    def within(hit: Hit) -> bool:
        return region[0] <= hit.box[0] and region[1] <= hit.box[1] and hit.box[2] < region[2] and hit.box[3] < region[3]

    hits = [*filter(within, hits_of(new)), *filterfalse(within, hits_of(old) if old else [])]
    near, found = ([hit for hit in hits if (hit.row["status"] == "near") == wanted] for wanted in (True, False))
    marks = {"marks": [hit.mark for hit in found + near], "faults": []}
    return replace(new, shapes=[hit.row for hit in found], near_misses=[hit.row for hit in near], preview=marks)
