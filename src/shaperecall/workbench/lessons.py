"""Make the model that a draft describes, by the calls that a Python user would make."""

import copy
import math
import warnings
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.atomic import replacing
from shaperecall.batch.columns import plain
from shaperecall.batch.labelled import Labelled
from shaperecall.errors import ShapeRecallError
from shaperecall.memory import ShapeMemory
from shaperecall.overlays.marks import Lines, edges_of
from shaperecall.pictures.resolution import MM_PER_INCH
from shaperecall.results import Box
from shaperecall.teaching import check, exclude, teach
from shaperecall.workbench.decisions import COUNTED, Decision, Draft

_MODELS_KEPT = 16
_GOODS_AT_ONCE = 100  # each holds a file open
_SURROUNDINGS = 128  # pixels kept about a box at least, which show what is ground and what runs on outside
_SLACK = 0.1  # of a hit's shorter side: its box touches it, and what touches a box's border seems to run on
_LEAST_SLACK = 3  # pixels


@dataclass(frozen=True)
class Taught:
    """A model that is never changed again, so that any thread may search with it.

    Attributes
    ----------
    key : str
        The same for the same teaching.
    memory : ShapeMemory
    origins : list of str or None
        For each example, the id of the decision that taught it.
    """

    key: str
    memory: ShapeMemory
    origins: list[str | None]

    @property
    def labels(self) -> list[Any]:
        """In the order of teaching."""
        return _labels(self.memory)

    @property
    def dpi(self) -> float | None:
        """At which a batch would read PDFs for this model."""
        return self.memory.dpi_ if self.origins else None

    def edges(self, lesson: Decision) -> Lines:
        """What was learned from a drawn box, in the pixels of its sheet."""
        assert lesson.drawn is not None
        example = self.memory.examples_[self.origins.index(lesson.id)]
        return [line + lesson.drawn[:2] for line in edges_of(example)]


class Lessons:
    """The pixels around each decision, kept in ``folder`` so that teaching outlives the files that it came from."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)
        self._models: OrderedDict[str, Taught] = OrderedDict()

    def keep(self, id: str, pixels: NDArray[Any], box: Box | None) -> tuple[int, int]:
        """Keep the surroundings of a box, or else the whole picture, and say where they start."""
        x0, y0, x1, y1 = map(round, box or (0, 0, *pixels.shape[1::-1]))
        margin = max(_SURROUNDINGS, x1 - x0, y1 - y0)
        left, top = max(0, x0 - margin), max(0, y0 - margin)
        with replacing(self._folder / f"{id}.npy") as file:
            np.save(file, pixels[top : y1 + margin, left : x1 + margin])
        return left, top

    def pixels(self, decision: Decision) -> NDArray[Any]:
        """What was kept."""
        return np.asarray(np.load(self._folder / f"{decision.id}.npy", mmap_mode="r"))

    def prune(self, wanted: set[str]) -> None:
        """Delete what was kept for all other decisions."""
        for path in self._folder.glob("*.npy"):
            if path.stem not in wanted:
                path.unlink()

    def teach(self, opened: Taught, draft: Draft) -> Taught:
        """The opened model after a draft. Teaching goes on from the last model made on the way there."""
        keys, lessons = draft.keys(opened.key), draft.lessons
        done = next((n for n in reversed(range(len(keys))) if keys[n] in self._models), None)
        if done != len(lessons):
            start = _edited(opened, draft) if done is None else self._models[keys[done]]
            memory, origins = copy.copy(start.memory), list(start.origins)
            for step in _steps(lessons[done:]):
                self._apply(step, memory)
                origins += [step[0].id] * (len(_examples(memory)) - len(origins))
            self._models[keys[-1]] = Taught(keys[-1], memory, origins)
        self._models.move_to_end(keys[-1])
        if len(self._models) > _MODELS_KEPT:
            self._models.popitem(last=False)
        return self._models[keys[-1]]

    def vet(self, opened: Taught, draft: Draft, lesson: Decision) -> str | None:
        """Try one of a draft's lessons as the command line would, and raise if it is refused. Returns a warning."""
        earlier = replace(draft, decisions=draft.decisions[: draft.decisions.index(lesson)])
        memory, pictures = copy.copy(self.teach(opened, earlier).memory), self._pictures(lesson)
        with _unnamed():
            if lesson.kind == "rejected":
                exclude(memory, pictures)
            elif lesson.kind == "good":
                if good_parts(self.teach(opened, earlier.put(lesson)).memory) <= good_parts(memory):
                    return "That part is unlike the other good ones, or is one of them already, so it is not used."
            elif twins := check(teach(memory, pictures), pictures)[0].twins:
                return f"{lesson.label} cannot be told from {', '.join(map(str, twins))}."
        return None

    def _apply(self, step: list[Decision], memory: ShapeMemory) -> None:
        lesson = step[0]
        with _unnamed():
            if lesson.kind in COUNTED:
                teach(memory, self._pictures(lesson))
            elif lesson.kind == "rejected" and _examples(memory):
                pictures = self._pictures(lesson)
                memory.exclude(pictures.images, boxes=pictures.boxes)
            elif lesson.kind == "good" and lesson.label in _labels(memory):
                self._learn_variation(step, memory)

    def _learn_variation(self, goods: list[Decision], memory: ShapeMemory) -> None:
        images = [self.pixels(good) for good in goods]
        boxes = [_teaching_box(good, image.shape) for good, image in zip(goods, images, strict=True)]
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of outliers, which `vet` tells
            warnings.filterwarnings("error", "not used")  # an unusable part is refused among many, as it is alone
            try:
                memory.learn_variation(images, label=goods[0].label, boxes=boxes)
            except UserWarning as warning:
                raise ShapeRecallError(str(warning)) from None

    def _pictures(self, lesson: Decision) -> Labelled:
        pixels = np.array(self.pixels(lesson))
        ignore = _painted(lesson, pixels.shape) if lesson.strokes else None
        size = lesson.dpi and MM_PER_INCH / lesson.dpi
        return Labelled([pixels], [lesson.label], [ignore], [_teaching_box(lesson, pixels.shape)], [size])


def good_parts(memory: ShapeMemory) -> int:
    """How many a model has learned variation from."""
    return sum(variation.count for variation in memory.variations_.values()) if _examples(memory) else 0


def _steps(lessons: list[Decision]) -> Iterator[list[Decision]]:
    """The lessons one by one; but a run of a label's good parts together, as each call compares all of those anew."""
    for (kind, _), run in groupby(lessons, lambda lesson: (lesson.kind, lesson.label)):
        while step := list(islice(run, _GOODS_AT_ONCE if kind == "good" else 1)):
            yield step


@contextmanager
def _unnamed() -> Iterator[None]:
    """A message is shown at the place that it is about, so it needs no name for the picture."""
    try:
        yield
    except ShapeRecallError as error:
        raise ShapeRecallError(str(error).removeprefix("picture 0: ")) from error


def untaught(key: str, memory: ShapeMemory) -> Taught:
    """A model of which no decision has taught anything."""
    return Taught(key, memory, [None] * len(_examples(memory)))


def _examples(memory: ShapeMemory) -> list[Any]:
    return memory.examples_ if memory.__sklearn_is_fitted__() else []


def _labels(memory: ShapeMemory) -> list[Any]:
    return list(dict.fromkeys(plain(example.label) for example in _examples(memory)))


def _edited(opened: Taught, draft: Draft) -> Taught:
    memory = copy.copy(opened.memory).set_params(**draft.settings)
    for label, new in draft.renames:
        if label in _labels(memory):
            memory = memory.forget(label) if new is None else memory.rename(label, new)
    return untaught("", memory)


def _teaching_box(lesson: Decision, size: tuple[int, ...]) -> tuple[int, int, int, int]:
    """In the kept pixels."""
    x0, y0, x1, y1 = np.subtract(lesson.drawn or lesson.box, [*lesson.corner, *lesson.corner])
    slack = 0 if lesson.drawn else max(_LEAST_SLACK, _SLACK * min(x1 - x0, y1 - y0))
    left, top, right, bottom = math.floor(x0 - slack), math.floor(y0 - slack), x1 + slack, y1 + slack
    return max(left, 0), max(top, 0), min(math.ceil(right), size[1]), min(math.ceil(bottom), size[0])


def _painted(lesson: Decision, size: tuple[int, ...]) -> NDArray[np.bool_]:
    mask = np.zeros(size[:2], np.uint8)
    for width, erases, points in lesson.strokes:
        line = np.rint(np.subtract([points[0], *points], lesson.corner)).astype(np.int32)  # a dab is a line too
        cv2.polylines(mask, [line], False, (int(not erases),), max(1, round(width)))
    return mask > 0
