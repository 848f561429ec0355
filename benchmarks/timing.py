"""CPU time, and how it is written."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import TypeVar

import cv2
import numpy as np

Answer = TypeVar("Answer")
Figures = Iterator[tuple[str, str]]

_REPEAT_FOR = 0.15  # seconds


def timed(call: Callable[[], Answer], clock: Callable[[], float] = time.process_time) -> tuple[Answer, float]:
    """What one call returns, and its seconds."""
    start = clock()
    return call(), clock() - start


def seconds(call: Callable[[], object]) -> float:
    """The median over repeated calls. A slow call is made once, so its kernels must have been loaded already."""
    times = [timed(call)[1]]
    while sum(times) < _REPEAT_FOR:
        times.append(timed(call)[1])
    return statistics.median(times)


@cache
def yardstick() -> float:
    """Seconds for one ``cv2.matchTemplate`` of 128 x 128 on 640 x 480, by which machines can be compared."""
    noise = np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8)
    return seconds(lambda: cv2.matchTemplate(noise, noise[:128, :128], cv2.TM_CCOEFF_NORMED))


def written(duration: float) -> str:
    """Seconds, to two digits: more would be noise."""
    value, unit = (duration, "s") if duration >= 0.995 else (1000 * duration, "ms")
    return f"{float(f'{value:.2g}'):g} {unit}"
