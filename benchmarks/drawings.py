"""Count symbols on drawings: ShapeMemory, and ``cv2.matchTemplate`` at full size."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from benchmarks import public_data
from benchmarks.peers.patches import grey
from benchmarks.peers.templates import Hit
from benchmarks.public_data import Symbols
from benchmarks.tally import Mark, Tally, Target, best_tally, box_hits, mark, tally
from benchmarks.timing import Figures, timed, written
from shaperecall import ShapeMemory

_MARGINS = (-3, -3, 3, 3)  # pixels about the taught copy, as a user's rough box has
_BAND = 400  # rows at a time, which is quicker than a whole sheet as the buffers stay small
_LEAST = 0.5  # correlation: no threshold that is worth having lies lower


def figures(data: Path | None) -> Figures:
    if data is None:
        raise FileNotFoundError("name the public data with --data")
    yield from _compared("floor plan's tags", *public_data.finish_plan(data), blur=1)
    yield from _compared("music", *public_data.drawing(data, "music"), blur=1)
    yield from _compared("piping", *public_data.drawing(data, "piping"), blur=2)
    legend, plans = public_data.sesyd(data)
    memory, tallies, times = ShapeMemory(mirror=True).fit(legend, [path.stem for path in legend]), [], []
    for plan, symbols in plans:
        matches, seconds = timed(partial(memory.find, plan))
        tallies.append(tally(mark(box_hits(matches), [Target.in_box(*each) for each in symbols]), len(symbols)))
        times.append(seconds)
    yield f"{len(times)} SESYD plans: ShapeMemory", f"{Tally.total(tallies)}; {written(np.mean(times))} each"


def _compared(title: str, sheet: np.ndarray, symbols: Symbols, blur: float) -> Figures:
    """Both tools are given a box about each symbol's first copy. That copy is not counted."""
    boxes = {label: np.round(box).astype(int) + _MARGINS for label, box in reversed(symbols)}
    title = f"{title}, {len(boxes)} symbols on {sheet.shape[0] * sheet.shape[1] / 1e6:.0f} megapixels"
    counts = {label: sum(label == each for each, _ in symbols) - 1 for label in boxes}

    memory = ShapeMemory().fit([sheet] * len(boxes), list(boxes), boxes=[box.tolist() for box in boxes.values()])
    matches, seconds = timed(partial(memory.find, sheet))
    marks = _marks(box_hits(matches), symbols)
    yield f"{title}: ShapeMemory", f"{Tally.total(tally(marks[n], counts[n]) for n in boxes)}; {written(seconds)}"

    hits, seconds = timed(lambda: _separate(list(_correlated(grey(sheet), boxes, blur)), boxes))
    marks = _marks(hits, symbols)
    one = best_tally([each for label in boxes for each in marks[label]], sum(counts.values()))
    yield f"{title}: matchTemplate, one threshold", f"{one}; {written(seconds)}"
    yield f"{title}: the same, one for each symbol", str(Tally.total(best_tally(marks[n], counts[n]) for n in boxes))


def _marks(hits: list[Hit], symbols: Symbols) -> dict[str, list[Mark]]:
    """By label, without the hits on the taught copies."""
    marks = {}
    for label in dict(symbols):
        taught, *others = (Target.in_box(*each) for each in symbols if each[0] == label)
        own = [hit for hit in hits if hit.label == label and taught.distance(hit) > taught.reach]
        marks[label] = mark(own, others)
    return marks


def _correlated(sheet: np.ndarray, boxes: dict[str, np.ndarray], blur: float) -> Iterator[Hit]:
    """Every peak of every symbol, at the taught size and the four right angles.

    A ``blur``, in pixels, lets thin lines correlate wherever they fall between pixels.
    """
    sheet = cv2.GaussianBlur(sheet, (0, 0), blur)
    for (label, (x0, y0, x1, y1)), turns in product(boxes.items(), range(4)):
        template = np.rot90(sheet[y0:y1, x0:x1], turns).copy()
        height, width = template.shape
        for top in range(0, len(sheet) - height + 1, _BAND):
            scores = cv2.matchTemplate(sheet[top : top + _BAND + height - 1], template, cv2.TM_CCOEFF_NORMED)
            peaks = cv2.findNonZero(((scores >= _LEAST) & (scores == cv2.dilate(scores, None))).view(np.uint8))
            for x, y in () if peaks is None else peaks.reshape(-1, 2).tolist():
                yield Hit(float(scores[y, x]), label, x + width / 2, top + y + height / 2)


def _separate(hits: list[Hit], boxes: dict[str, np.ndarray]) -> list[Hit]:
    """The best hit at each place, of whatever label. A place is half the shorter side of that hit's box."""
    hits, kept = sorted(hits, reverse=True), []
    places, left = np.array([complex(hit.x, hit.y) for hit in hits]), np.arange(len(hits))
    while len(left):
        kept.append(hits[left[0]])
        x0, y0, x1, y1 = boxes[kept[-1].label]
        left = left[np.abs(places[left] - places[left[0]]) > min(x1 - x0, y1 - y0) / 2]
    return kept
