"""The one-off compile, and time and memory on 150 megapixels. Each has a fresh process."""

import multiprocessing
import os
import resource
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import contest
from benchmarks.timing import Answer, Figures, timed, written
from shaperecall import samples, synthetic

_HUGE = (10_000, 15_000)
_TILE = (1000, 1500)
_PEAK_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes, as getrusage counts


def figures(data: Path | None) -> Figures:
    """On the sample parts alone; ``data`` is not needed."""
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        yield "first fit, recognize and inspect: compiling", written(_apart(_first_calls))
        yield "the same in a later process: from the cache", written(_apart(_first_calls))
        yield "find, 150 megapixels", _apart(_huge)


def _apart(job: Callable[[], Answer]) -> Answer:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job).result()


def _first_calls() -> float:
    parts = samples.parts()

    def calls() -> None:
        memory = contest.taught(parts)
        memory.recognize(parts["key"])
        memory.inspect(np.hstack([parts["key"], parts["nut"]]))

    return timed(calls)[1]


def _huge() -> str:
    parts = samples.parts()
    cover, truths = synthetic.scene(parts, _TILE, visible=1, rng=0)
    memory, tile = contest.taught(parts), synthetic.photograph(cover, shading=0, rng=0)
    memory.find(tile)
    repeats = np.floor_divide(_HUGE, _TILE)
    picture = np.tile(tile, repeats)
    before = _peak_bytes()
    hits, seconds = timed(lambda: memory.find(picture))
    memory_used = f"{(_peak_bytes() - before) / picture.size:.1f} bytes a pixel beyond the picture"
    return f"{written(seconds)}, {memory_used}, {len(hits)} hits for {len(truths) * repeats.prod()} parts"


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _PEAK_UNIT
