"""Every public call, on tiny and on large inputs."""

import copy
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import shaperecall
from benchmarks import cases, contest
from benchmarks.timing import Figures, seconds, written
from shaperecall import ArcNetwork, ElasticMemory, RegionCreep, samples, synthetic
from shaperecall.pictures.read import read
from shaperecall.report.overlay import overlay

Calls = Iterator[tuple[str, Callable[[], object]]]


def figures(data: Path | None) -> Figures:
    """On drawn shapes alone; ``data`` is not needed."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for calls in (_library(10, folder), _library(1000, folder), _pictures(), _files(folder), _others()):
            for figure, call in calls:
                yield figure, written(seconds(call))


def _library(count: int, folder: Path) -> Calls:
    shapes, path = cases.polygons(count), folder / "polygons.shapes"
    label, shape = next(iter(shapes.items()))
    clean, cut = (cases.damaged(shape, kind, np.random.default_rng(0)) for kind in ("clean", "25% cut"))
    memory = contest.taught(shapes)
    memory.inspect(cut), memory.rank(cut)  # loads the kernels, and builds what is built on first use
    tray = cases.trays(dict(list(shapes.items())[:10]), 1, cases.SCALES, seed=0)[0][0]
    calls = {
        "fit": lambda: contest.taught(shapes),
        "save": lambda: memory.save(path),
        "load": lambda: shaperecall.load(path),
        "load, then recognize": lambda: shaperecall.load(path).recognize(clean),
        "partial_fit one more": lambda: copy.copy(memory).partial_fit([shape], ["new"]),
        "partial_fit, then recognize": lambda: copy.copy(memory).partial_fit([shape], ["new"]).recognize(clean),
        "forget": lambda: copy.copy(memory).forget(label),
        "recognize, clean": lambda: memory.recognize(clean),
        "recognize, 25% cut": lambda: memory.recognize(cut),
        "rank": lambda: memory.rank(cut),
        "predict": lambda: memory.predict([cut]),
        "decision_function": lambda: memory.decision_function([cut]),
        "repair": lambda: memory.repair(cut),
        "find, a tray of 12": lambda: memory.find(tray),
    }
    yield from ((f"{count:,} shapes: {name}", call) for name, call in calls.items())


def _pictures() -> Calls:
    parts, symbols, rng = samples.parts(), samples.symbols(), np.random.default_rng(0)
    memory = contest.taught(parts)
    for side in (32, 2048):
        key = samples.parts(side)["key"]
        yield f"recognize, {side} x {side}", partial(memory.recognize, key)
        yield f"repair, {side} x {side}", partial(memory.repair, key)
    scenes = {
        "a photograph of 10 parts, 640 x 480": synthetic.scene(parts, rng=0),
        "500 copies, 4000 x 3000": synthetic.scene({"key": parts["key"]}, (3000, 4000), count=500, rng=0),
    }
    for name, (cover, _) in scenes.items():
        picture = synthetic.photograph(cover, rng=0)
        repairs = memory.inspect(picture)
        yield f"find, {name} ({len(repairs)} hits)", partial(memory.find, picture)
        yield f"inspect, {name}", partial(memory.inspect, picture)
        yield f"overlay, {name}", partial(overlay, picture, repairs, memory)
    drawing, finder = synthetic.sheet(symbols, (3600, 5200), count=100, rng=0)[0] > 0.5, contest.taught(symbols)
    yield f"find, 100 wired symbols, 5200 x 3600 ({len(finder.find(drawing))} hits)", partial(finder.find, drawing)
    y, x = np.indices((1000, 1000))
    empty = {"blank": x < 0, "pure noise": rng.random(x.shape) < 0.5, "hatching": (x + y) % 8 < 3}
    for name, picture in empty.items():
        yield f"find, {name}, 1000 x 1000 ({len(memory.find(picture))} hits)", partial(memory.find, picture)


def _files(folder: Path) -> Calls:
    tray = synthetic.photograph(synthetic.scene(samples.parts(), rng=0)[0], rng=0)
    for picture in (tray, np.tile(tray, (5, 5))):
        for suffix in ("png", "jpg", "tif"):
            Image.fromarray(picture).save(path := folder / f"tray.{suffix}")
            yield f"decode, {picture.shape[1]} x {picture.shape[0]} {suffix}", partial(read, path)


def _others() -> Calls:
    masks, labels, _ = zip(*cases.singles(cases.library(None)[1], 72, seed=0), strict=True)
    small = np.array(masks)[:, ::4, ::4]
    for model in (ArcNetwork(), RegionCreep(), ElasticMemory()):
        name = f"{type(model).__name__}, {len(small)} pictures of 32 x 32"
        model.fit(small[:20], labels[:20]).predict(small[:1])  # loads the kernels
        yield f"{name}: fit, then predict one", lambda model=model: model.fit(small, labels).predict(small[:1])
        yield f"{name}: predict one", partial(model.predict, small[:1])
        for extra in ("repair", "nearest", "recall"):
            if hasattr(model, extra):
                getattr(model, extra)(small[1])
                yield f"{name}: {extra}", partial(getattr(model, extra), small[1])
        if isinstance(model, RegionCreep):
            yield f"{name}: global_rules", model.global_rules
