"""ShapeMemory's calls, on tiny and on large inputs."""

import copy
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import shaperecall
from benchmarks import cases
from benchmarks.timing import Figures, seconds, written
from shaperecall import samples, synthetic

Calls = Iterator[tuple[str, Callable[[], object]]]


def figures() -> Figures:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for calls in (_library(10, folder), _library(1000, folder), _pictures()):
            for figure, call in calls:
                yield figure, written(seconds(call))


def _library(count: int, folder: Path) -> Calls:
    shapes, path = cases.polygons(count), folder / "polygons.shapes"
    shape = next(iter(shapes.values()))
    clean, cut = (cases.damaged(shape, kind, np.random.default_rng(0)) for kind in ("clean", "25% cut"))
    memory = cases.taught(shapes)
    tray = cases.trays(dict(list(shapes.items())[:10]), 1, cases.SCALES, seed=0)[0][0]
    memory.find(tray)  # these are the times of later calls, when the look-alikes of each hit are known
    calls = {
        "fit": lambda: cases.taught(shapes),
        "save": lambda: memory.save(path),
        "load": lambda: shaperecall.load(path),
        "load, then recognize": lambda: shaperecall.load(path).recognize(clean),
        "partial_fit one more": lambda: copy.copy(memory).partial_fit([shape], ["new"]),
        "recognize, clean": lambda: memory.recognize(clean),
        "recognize, 25% cut": lambda: memory.recognize(cut),
        "rank": lambda: memory.rank(cut),
        "repair": lambda: memory.repair(cut),
        "find, a tray of 12": lambda: memory.find(tray),
    }
    yield from ((f"{count:,} shapes: {name}", call) for name, call in calls.items())


def _pictures() -> Calls:
    parts, symbols, rng = samples.parts(), samples.symbols(), np.random.default_rng(0)
    memory = cases.taught(parts)
    yield "recognize, 2048 x 2048", partial(memory.recognize, samples.parts(2048)["key"])
    scenes = {
        "a photograph of 10 parts, 640 x 480": synthetic.scene(parts, rng=0),
        "500 copies, 4000 x 3000": synthetic.scene({"key": parts["key"]}, (3000, 4000), count=500, rng=0),
    }
    for name, (cover, _) in scenes.items():
        picture = synthetic.photograph(cover, rng=0)
        yield f"find, {name} ({len(memory.find(picture))} hits)", partial(memory.find, picture)
        yield f"inspect, {name}", partial(memory.inspect, picture)
    drawing, finder = synthetic.sheet(symbols, (3600, 5200), count=100, rng=0)[0] > 0.5, cases.taught(symbols)
    yield f"find, 100 wired symbols, 5200 x 3600 ({len(finder.find(drawing))} hits)", partial(finder.find, drawing)
    y, x = np.indices((1000, 1000))
    empty = {"blank": x < 0, "pure noise": rng.random(x.shape) < 0.5, "hatching": (x + y) % 8 < 3}
    for name, picture in empty.items():
        yield f"find, {name}, 1000 x 1000 ({len(memory.find(picture))} hits)", partial(memory.find, picture)
