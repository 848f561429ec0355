"""Teach a tool, and time its answers. ShapeMemory is one contestant among the others."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from benchmarks.cases import Shapes
from benchmarks.peers.templates import Hit
from benchmarks.timing import timed, written
from shaperecall import ShapeMemory

Tool = Callable[[Shapes, tuple[float, float]], Any]


class Ours:
    """With default settings: unlike the peers, it is not told the range of sizes."""

    def __init__(self, shapes: Shapes, scales: tuple[float, float]) -> None:
        self.memory = taught(shapes)

    def recognize(self, mask: np.ndarray) -> str:
        """Like the peers, it must name a label."""
        return self.memory.predict([mask])[0]

    def find(self, mask: np.ndarray) -> list[Hit]:
        return [Hit(match.score, match.label, match.pose.x, match.pose.y) for match in self.memory.find(mask)]


@dataclass(frozen=True)
class Run:
    answers: list[Any]
    times: np.ndarray
    teaching: float
    first_sight: float | None

    def __str__(self) -> str:
        first = "" if self.first_sight is None else f" ({written(self.first_sight)} the first time)"
        return f"{written(self.times.mean())} each of {len(self.times)}{first}, taught in {written(self.teaching)}"


def taught(shapes: Shapes) -> ShapeMemory:
    return ShapeMemory().fit(list(shapes.values()), list(shapes))


def run(tool: Tool, shapes: Shapes, scales: tuple[float, float], task: str, masks: Sequence, budget: float) -> Run:
    """Answer the masks in turn, until ``budget`` seconds are spent."""
    if tool is Ours:  # so that loading the kernels is not counted as teaching
        taught(shapes)
    method, teaching = timed(lambda: tool(shapes, scales))
    clock, answer = time.process_time, getattr(method, task)
    if hasattr(method, "clock"):  # it works in a process of its own
        clock, teaching = method.clock, method.clock()
    answer(masks[0])
    # ShapeMemory studies a shape's symmetry and look-alikes when it first meets it. It keeps nothing of a picture.
    first_sight = timed(lambda: list(map(answer, masks)))[1] / len(masks) if tool is Ours else None
    answers, times = [], []
    for mask in masks:
        result, seconds = timed(partial(answer, mask), clock)
        answers.append(result)
        times.append(seconds)
        if sum(times) > budget:
            break
    return Run(answers, np.array(times), teaching, first_sight)
