"""Ask a model about one picture, and put what it says as an `Answer`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, asdict, dataclass, replace
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from shaperecall.batch.answers import Answer, Page, Task
from shaperecall.batch.columns import COLUMNS, judged, plain, row_of
from shaperecall.batch.notes import closest, too_far
from shaperecall.batch.pages import Unit, pixels_in
from shaperecall.creep.region import RegionCreep
from shaperecall.elastic.memory import ElasticMemory
from shaperecall.errors import ShapeRecallError
from shaperecall.memory import ShapeMemory
from shaperecall.pictures.frame import PageFrame
from shaperecall.pictures.tones import Polarity
from shaperecall.results import Match, Reason, Repair

_NEAREST = 3  # examples that explain an answer
_BLANK = "the picture is blank"


class Seen(NamedTuple):
    """An answer, with the objects that it was made from: its shapes and then its near misses, and its reasons."""

    answer: Answer
    results: tuple[Match | Repair, ...] = ()
    reasons: tuple[Reason, ...] = ()


@dataclass(frozen=True)
class Question:
    """One task, put to one model. Batches, the command line and the workbench all answer through it.

    Parameters
    ----------
    task, model, polarity, region, unit, expect, near_misses
        As in `run`.

    Raises
    ------
    ShapeRecallError
        If the model cannot do the task, or an option does not apply to it.
    """

    task: Task
    model: Any
    _: KW_ONLY
    polarity: Polarity = "auto"
    region: Sequence[float] | None = None
    unit: Unit = "px"
    expect: int | None = None
    near_misses: bool = False

    def __post_init__(self) -> None:
        task, kind = self.task, type(self.model).__name__
        if task not in get_args(Task):
            raise ShapeRecallError(f"expected a task from {', '.join(get_args(Task))}, but got {task!r}")
        if self.expect is not None and (task != "inspect" or self.expect < 1):
            raise ShapeRecallError(f"expect is for inspect, and must be 1 or more; got {self.expect} for {task}")
        if self.near_misses and task != "find":
            raise ShapeRecallError(f"near misses come from find, not from {task}")
        if self.region is not None and task == "repair":
            raise ShapeRecallError("repair takes no region; crop the pictures, or use inspect")
        self.model._check_fitted()
        if isinstance(self.model, ShapeMemory):
            return
        if task != "recognize" and not (task == "repair" and isinstance(self.model, ElasticMemory | RegionCreep)):
            raise ShapeRecallError(f"{kind} cannot {task}; teach a ShapeMemory (the rigid method) for that")
        if self.region is not None:
            raise ShapeRecallError(f"{kind} measures no pose, so it takes no region")

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns of CSV: the `COLUMNS`, and then the dimensions of the holes that parts are measured at."""
        if self.task not in ("inspect", "repair") or not isinstance(self.model, ShapeMemory):
            return COLUMNS
        nominals = filter(None, map(self.model.nominal, self.model.classes_.tolist()))
        return tuple(dict.fromkeys([*COLUMNS, *(name for nominal in nominals for name in nominal.named())]))

    def warm_up(self) -> None:
        """Load the kernels and build the index, on a blank picture. That also shows up bad settings."""
        if isinstance(self.model, ShapeMemory):
            width, height = (self.model.calibration and self.model.calibration.size) or (16, 16)
            self.model.rank(np.zeros((height, width), bool), polarity=self.polarity)

    def ask(self, page: Page, pixels: NDArray[Any], frame: PageFrame | None = None) -> Seen:
        """Answer one picture.

        Parameters
        ----------
        page : Page
            What the answer calls the picture.
        pixels : ndarray
        frame : PageFrame, optional
            Where the pixels lie on a PDF's page.

        Returns
        -------
        Seen
        """
        empty = Answer(page.file, page.page, page.pages, status="none", shapes=[], dpi=frame.dpi if frame else None)
        if self.task == "inspect":
            return self._inspect(empty, pixels, frame)
        if isinstance(self.model, ShapeMemory):
            return self._match(empty, pixels, frame)
        if pixels.min() == pixels.max():  # which not every estimator can refuse
            return Seen(replace(empty, note=_BLANK))
        if self.task == "repair":
            repair = self.model.repair(pixels, polarity=self.polarity)
            return _answered(empty, [repair], frame) if repair else Seen(replace(empty, note=_BLANK))
        return Seen(self._recall(empty, pixels) if isinstance(self.model, ElasticMemory) else self._name(empty, pixels))

    def _region(self, frame: PageFrame | None) -> list[float] | None:
        return None if self.region is None else [side * pixels_in(self.unit, frame) for side in self.region]

    def _match(self, empty: Answer, pixels: NDArray[Any], frame: PageFrame | None) -> Seen:
        memory: ShapeMemory = self.model
        where: dict[str, Any] = {"polarity": self.polarity, "region": self._region(frame)}
        results: list[Any]
        if self.task == "find":
            # Near misses are always asked for, so that the note speaks of this very search.
            candidates = memory.find(pixels, near_misses=True, **where)
            results = [match for match in candidates if match.accepted or self.near_misses]
        else:
            result = (
                memory.recognize(pixels, **where)
                if self.task == "recognize"
                else memory.repair(pixels, polarity=self.polarity)
            )
            results, candidates = ([], memory.rank(pixels, **where)) if result is None else ([result], [])
        if not any(isinstance(result, Repair) or result.accepted for result in results):
            empty = replace(empty, note=closest(memory, candidates, pixels.shape))
        return _answered(empty, results, frame)

    def _inspect(self, empty: Answer, pixels: NDArray[Any], frame: PageFrame | None) -> Seen:
        memory: ShapeMemory = self.model
        verdict = memory.verdict(pixels, polarity=self.polarity, region=self._region(frame), expect=self.expect)
        shapes = [
            row_of(part, frame) | judged(part.reasons) | {"limits": plain(memory.limits_.get(part.label))}
            for part in verdict.parts
        ]
        own = judged(verdict.picture_reasons)
        answer = replace(
            empty, status="pass" if verdict.passed else "fail", shapes=shapes, note=own["note"], reasons=own["reasons"]
        )
        return Seen(answer, verdict.parts, verdict.picture_reasons)

    def _recall(self, empty: Answer, pixels: NDArray[Any]) -> Answer:
        memory: ElasticMemory = self.model
        known = memory.recognize(pixels, polarity=self.polarity)
        nearest = known.nearest if known else memory.nearest(pixels, count=_NEAREST, polarity=self.polarity)
        empty = replace(empty, nearest=plain([asdict(neighbour) for neighbour in nearest[:_NEAREST]]))
        if known is None:
            return replace(empty, note=too_far(memory, nearest))
        row = {name: plain(getattr(known, name)) for name in ("label", "score", "example", "distance")}
        return replace(empty, status="found", shapes=[{"status": "found"} | row])

    def _name(self, empty: Answer, pixels: NDArray[Any]) -> Answer:
        (chances,) = self.model.predict_proba([pixels], polarity=self.polarity)
        row = {"status": "found", "label": self.model.classes_[chances.argmax()], "score": chances.max()}
        return replace(empty, status="found", shapes=[plain(row)])


def _answered(empty: Answer, results: list[Any], frame: PageFrame | None) -> Seen:
    """Near misses come last among the results."""
    rows = [row_of(result, frame) for result in results]
    shapes, near_misses = ([row for row in rows if row["status"] == status] for status in ("found", "near"))
    answer = replace(empty, status="found" if shapes else "none", shapes=shapes, near_misses=near_misses)
    return Seen(answer, tuple(results))
