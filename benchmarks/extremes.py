"""Time and memory on 150 megapixels, in a fresh process."""

import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor

import cv2
import numpy as np

from benchmarks import cases
from benchmarks.timing import Figures, timed, written
from shaperecall import samples, synthetic

_HUGE = (10_000, 15_000)
_TILE = (1000, 1500)
_PEAK_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes, as getrusage counts


def figures() -> Figures:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield "find, 150 megapixels", pool.submit(_huge).result()


def _huge() -> str:
    cv2.setNumThreads(1)
    parts = samples.parts()
    cover, truths = synthetic.scene(parts, _TILE, visible=1, rng=0)
    memory, tile = cases.taught(parts), synthetic.photograph(cover, shading=0, rng=0)
    memory.find(tile)
    repeats = np.floor_divide(_HUGE, _TILE)
    picture = np.tile(tile, repeats)
    before = _peak_bytes()
    hits, seconds = timed(lambda: memory.find(picture))
    memory_used = f"{(_peak_bytes() - before) / picture.size:.1f} bytes a pixel beyond the picture"
    return f"{written(seconds)}, {memory_used}, {len(hits)} hits for {len(truths) * repeats.prod()} parts"


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _PEAK_UNIT
