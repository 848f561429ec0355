"""Draw matches and repairs over the picture that they came from."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shaperecall.errors import ShapeRecallError
from shaperecall.overlays.canvas import Canvas, Colour, canvas_of, fitted, has_glyph, resized, text_width, write
from shaperecall.pictures.pixels import check_size
from shaperecall.pictures.read import Picture
from shaperecall.results import Match, Repair

Result: TypeAlias = Match | Repair
_Loops: TypeAlias = list[NDArray[np.float64]]

# From Okabe and Ito's palette. Orange and blue stay apart in every common kind of colour blindness.
OUTLINE: Colour = (0, 158, 115)
MISSING: Colour = (230, 159, 0)
EXTRA: Colour = (0, 114, 178)

_PLATE, _FAILED_PLATE, _TEXT = (0, 84, 61), (150, 52, 0), (255, 255, 255)
_SHIFT = 4  # OpenCV takes points with this many binary places
_TRACED_SIDE = 640  # smaller shapes are enlarged to about this before tracing, for outlines finer than a pixel
_SMALLEST_LINE = 13  # pixels; text on a lower line cannot be read
_SMALLEST_CAPTIONED = 64  # pixels; on a smaller picture a caption would hide the shape
_LONGEST_CAPTION = 16  # line heights


def overlay(
    image: Picture,
    results: Result | Iterable[Result] | None,
    memory: Any = None,
    *,
    zoom: float = 1.0,
    captions: bool = True,
) -> Image.Image:
    """A new RGB picture with each result's outline in green, missing material in orange and extra in blue.

    Parameters
    ----------
    image : path, Pillow image or array
        The picture that the results came from.
    results : Match, Repair, a list of them, or None
    memory : ShapeMemory, optional
        The memory that gave the matches, for their outlines. Without it a match is drawn as its box.
    zoom : float
        The size of the new picture relative to ``image``. Text and lines are drawn after zooming, so they stay sharp.
    captions : bool
        Whether to write label, score, angle, scale and the number of defects by each result.
    """
    listed = [] if results is None else [results] if isinstance(results, Match | Repair) else list(results)
    if not 0 < zoom < math.inf:
        raise ShapeRecallError(f"expected a zoom above 0, but got {zoom}")
    canvas = canvas_of(image)
    check_size(*(math.ceil(side * zoom) for side in canvas.shape[:2]))
    repairs = [result for result in listed if isinstance(result, Repair)]
    for repair in repairs:
        _paint(canvas, repair)
    canvas = resized(canvas, zoom)

    traced: dict[int, _Loops] = {}
    outlines = [[(loop + 0.5) * zoom - 0.5 for loop in _outline(result, memory, traced)] for result in listed]
    boxes = [_box(loops, canvas) for loops in outlines]
    height = _line_height(boxes)
    thickness = max(1, height // 10)
    for loops in outlines:
        points = [np.rint(loop * 2**_SHIFT).astype(np.int32) for loop in loops]
        cv2.polylines(canvas, points, True, OUTLINE, thickness, cv2.LINE_AA, _SHIFT)
    for repair in repairs:
        _ring_small_defects(canvas, repair, zoom, height, thickness)
    if captions and min(canvas.shape[:2]) >= _SMALLEST_CAPTIONED:
        taken = np.zeros(canvas.shape[:2], np.uint8)
        for x0, y0, x1, y1 in np.rint(boxes).astype(int):
            taken[y0:y1, x0:x1] = 1
        for result, box in zip(listed, boxes, strict=True):
            _caption(canvas, taken, result, box, height)
    return Image.fromarray(canvas)


def _paint(canvas: Canvas, repair: Repair) -> None:
    patch = repair.patch
    if tuple(patch.size) != canvas.shape[:2]:
        raise ShapeRecallError(f"the repair is of a picture of shape {patch.size}, but this one is {canvas.shape[:2]}")
    window = canvas[patch.y : patch.y + patch.whole.shape[0], patch.x : patch.x + patch.whole.shape[1]]
    window[patch.missing] = MISSING
    window[patch.extra] = EXTRA


def _outline(result: Result, memory: Any, traced: dict[int, _Loops]) -> _Loops:
    """Closed loops of (x, y) in the picture. ``traced`` keeps those of the taught examples."""
    if isinstance(result, Repair):
        if result.match is not None and memory is not None:
            return _outline(result.match, memory, traced)
        corner = np.array([result.patch.x, result.patch.y])
        return [loop + corner for loop in _traced(result.patch.whole * np.uint8(255))]
    if memory is None:
        x0, y0, x1, y1 = result.box
        return [np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], float)]
    if result.example not in traced:
        traced[result.example] = _traced(memory.examples_[result.example].ink)
    matrix = result.pose.matrix
    return [loop @ matrix[:, :2].T + matrix[:, 2] for loop in traced[result.example]]


def _traced(ink: NDArray[np.uint8]) -> _Loops:
    if ink.size == 0:
        return []
    factor = max(1, _TRACED_SIDE // max(ink.shape))
    fine = cv2.resize(ink, None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR)
    contours, _ = cv2.findContours((fine > 127).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [(cv2.approxPolyDP(contour, 1, True)[:, 0] + 0.5) / factor - 0.5 for contour in contours]


def _box(loops: _Loops, canvas: Canvas) -> NDArray[np.float64]:
    """(x0, y0, x1, y1) about the part of an outline that is in the picture."""
    points = np.clip(np.concatenate(loops) if loops else np.zeros((1, 2)), 0, canvas.shape[1::-1])
    return np.concatenate([points.min(axis=0), points.max(axis=0)])


def _line_height(boxes: list[NDArray[np.float64]]) -> int:
    """One size for all, such that a caption is about as wide as a typical shape."""
    sides = [(box[2:] - box[:2]).max() for box in boxes]
    return max(_SMALLEST_LINE, round(float(np.median(sides or [0])) / 9))


def _ring_small_defects(canvas: Canvas, repair: Repair, zoom: float, radius: int, thickness: int) -> None:
    """A defect of a few pixels would be overlooked. Repairs without a pose mend noise, where rings would hide all."""
    for defect in repair.defects if repair.match else ():
        if defect.area * zoom**2 < radius**2:
            centre = [round((value + 0.5) * zoom - 0.5) for value in (defect.x, defect.y)]
            cv2.circle(canvas, centre, radius, MISSING if defect.kind == "missing" else EXTRA, thickness, cv2.LINE_AA)


def _lines(result: Result, height: int, width: int) -> list[str]:
    match = result.match if isinstance(result, Repair) else result
    score = f" {match.score:.2f}" if match else ""
    lines = [fitted(str(result.label), height, width - text_width(score, height)) + score]
    if match:
        pose, degrees = match.pose, "°" if has_glyph("°") else " deg"
        lines.append(f"{round(pose.angle) % 360}{degrees} x{pose.scale:.2f}" + (" mirrored" if pose.mirrored else ""))
    if isinstance(result, Repair) and result.defects:
        counts = Counter(defect.kind for defect in result.defects)
        lines.append(", ".join(f"{counts[kind]} {kind}" for kind in sorted(counts, reverse=True)))
    return [fitted(line, height, width) for line in lines]


def _caption(canvas: Canvas, taken: NDArray[np.uint8], result: Result, box: NDArray[np.float64], height: int) -> None:
    """Write on a plate next to the box, where it hides least of what is ``taken``: boxes and earlier plates."""
    margin = height // 4
    lines = _lines(result, height, min(canvas.shape[1], _LONGEST_CAPTION * height) - 2 * margin)
    wide, high = max(text_width(line, height) for line in lines) + 2 * margin, height * len(lines)
    x0, y0, x1, y1 = np.rint(box).astype(int).tolist()
    centred = (x0 + x1 - wide) // 2
    spots = [(x, y) for x in (centred, x0, x1 - wide) for y in (y0 - high - 1, y1 + 2)]
    spots += [(x, y) for x in (x1 + 2, x0 - wide - 1) for y in (y0, y1 - high)]
    spots = [(max(0, min(x, canvas.shape[1] - wide)), max(0, min(y, canvas.shape[0] - high))) for x, y in spots]

    x, y = min(spots, key=lambda spot: taken[spot[1] : spot[1] + high, spot[0] : spot[0] + wide].sum())
    taken[y : y + high, x : x + wide] = 4  # hidden text is worse than a hidden shape
    failed = isinstance(result, Repair) and result.defects
    cv2.rectangle(canvas, (x, y, wide, high), _FAILED_PLATE if failed else _PLATE, cv2.FILLED)
    for row, line in enumerate(lines):
        write(canvas, line, x + margin, y + row * height, height, _TEXT)
