"""The matches that a search comes up with, true and false, and the clues of each."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks import contest
from benchmarks.cases import Shapes
from shaperecall import ShapeMemory
from shaperecall.rigid.hands import against_twin
from training.families import drawn
from training.lessons import Lesson, lessons

# To refuse a true match costs 1. To accept a false one costs more, and most when it names a stranger shown alone.
FALSE_HIT, STRANGER = 2.0, 8.0
MOST_A_SCENE = 40
LEGEND = 300  # pixels
SOME = 8  # a picture with more shapes is a tray
NEAR = 0.15  # of a shape's radius


def matches(shapes: Shapes | None, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Teach some of these shapes, or of drawn ones. Gives the clues, truth and cost of each match in some lessons."""
    rng = np.random.default_rng(seed)
    shapes = shapes or drawn(rng)
    taught = rng.permutation(list(shapes))[: math.ceil(len(shapes) * rng.choice([0.1, 0.6, 0.7, 0.7]))].tolist()
    memory = contest.taught({label: _legend(shapes[label], rng) for label in taught})
    single, rows = contest.taught({taught[0]: shapes[taught[0]]}), []
    for lesson in lessons(shapes, taught, rng):
        rows += _rows(memory, lesson)
        if not lesson.lone and len(lesson.truths) > SOME:  # with one shape taught, no better match hides a false one
            rows += _rows(single, lesson)
    return tuple(np.array(column) for column in zip(*rows, strict=True))


def _legend(shape: np.ndarray, rng: Generator) -> np.ndarray:
    """A large drawing is taught from a smaller one, whose edges are each up to half a pixel off."""
    if len(shape) < LEGEND:
        return shape
    zoom = rng.uniform(0.45, 1)
    return cv2.resize(shape.astype(np.float32), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA) > 0.5


def _rows(memory: ShapeMemory, lesson: Lesson) -> list[tuple[np.ndarray, bool, float]]:
    query = memory._query(lesson.picture, "auto", None, one=lesson.lone)
    search, rows = query.search, []
    known = [truth for truth in lesson.truths if truth.label in memory.classes_]
    fits = search.fits[:1] if lesson.lone else search.hits(0)[:MOST_A_SCENE]
    for n in range(len(fits)):
        fit = search.polished(fits[n : n + 1])
        match = query.match_of(fit)
        true = any(
            truth.label == match.label
            and math.hypot(match.pose.x - truth.pose.x, match.pose.y - truth.pose.y) < NEAR * truth.radius
            for truth in known
        )
        if true or against_twin(search, fit) == match.score:  # a twin is refused without the network
            cost = 1 if true else STRANGER if lesson.lone and not known else FALSE_HIT
            rows.append((search.clues(fit)[0], true, cost))
    return rows
