"""Draw matches, repairs and verdicts over the picture that they came from."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shaperecall.errors import ShapeRecallError
from shaperecall.overlays.canvas import Canvas, canvas_of, resized, stroke
from shaperecall.overlays.captions import Captions, wordings
from shaperecall.overlays.colours import DEFECTS, EXTRA, FAULT, MISSING, SURFACE, heat_colours
from shaperecall.overlays.marks import Fault, Lines, Mark, Result, corners, fault_of, marks_of, traced
from shaperecall.pictures.pixels import check_size
from shaperecall.pictures.read import Picture
from shaperecall.results import Box, Match, Patch, Reason, Repair, Verdict

_SMALLEST_LINE = 13  # pixels; text on a lower line cannot be read
_SMALLEST_CAPTIONED = 64  # pixels; a smaller picture has no room for words
_DASH = 6  # line widths


def overlay(
    image: Picture,
    results: Verdict | Result | Iterable[Result] | None,
    memory: Any = None,
    *,
    reasons: Iterable[Reason] = (),
    zoom: float = 1.0,
    captions: bool = True,
) -> Image.Image:
    """A new picture with each result's outline in its label's colour, and what is wrong with it.

    Missing material is orange, extra material blue, and an odd surface is ringed in pink over the heat map. Any other
    reason for failing has a red box. A near miss has a dashed box in place of an outline.

    Parameters
    ----------
    image : path, Pillow image or array
        The picture that the results came from.
    results : Verdict, Match, Repair, a list of matches or repairs, or None
    memory : ShapeMemory, optional
        The memory that gave the matches, for their outlines and colours. Without it a match is drawn as its box.
    reasons : iterable of Reason
        Faults that belong to no part, such as foreign objects. A `Verdict` brings its own.
    zoom : float
        The size of the new picture relative to ``image``. Text and lines are drawn after zooming, so they stay sharp.
    captions : bool
        Whether to write label, score, angle, scale and faults by each result. A caption is shortened or left out
        where it would hide a hit or a defect.

    Returns
    -------
    PIL.Image.Image
        In RGB.
    """
    if not 0 < zoom < math.inf:
        raise ShapeRecallError(f"expected a zoom above 0, but got {zoom}")
    if isinstance(results, Verdict):
        reasons, results = [*results.picture_reasons, *reasons], results.parts
    marks = marks_of([] if results is None else [results] if isinstance(results, Match | Repair) else results, memory)
    canvas = canvas_of(image)
    check_size(*(math.ceil(side * zoom) for side in canvas.shape[:2]))
    for mark in marks:
        if mark.repair:
            _paint(canvas, mark.repair.patch)
    canvas = resized(canvas, zoom)
    _draw(canvas, marks, [fault_of(reason) for reason in reasons], zoom, captions)
    return Image.fromarray(canvas)


def _paint(canvas: Canvas, patch: Patch) -> None:
    if tuple(patch.size) != canvas.shape[:2]:
        raise ShapeRecallError(f"the repair is of a picture of shape {patch.size}, but this one is {canvas.shape[:2]}")
    window = canvas[patch.y : patch.y + patch.whole.shape[0], patch.x : patch.x + patch.whole.shape[1]]
    if patch.heat is not None and patch.heat.size:
        heat = heat_colours(patch.heat)
        opacity = heat[..., 3] / np.float32(255)
        window[:] = cv2.blendLinear(window, heat[..., :3], 1 - opacity, opacity)
    window[patch.missing] = MISSING
    window[patch.extra] = EXTRA


def _draw(canvas: Canvas, marks: list[Mark], strays: list[Fault], zoom: float, captions: bool) -> None:
    """``strays`` are the faults that belong to no mark."""

    def zoomed(lines: Lines) -> Lines:
        return [(line + 0.5) * zoom - 0.5 for line in lines]

    def within(box: Box) -> NDArray[np.int_]:
        last = np.tile(canvas.shape[1::-1], 2) - 1
        return np.asarray(np.clip(np.rint((np.array(box) + 0.5) * zoom - 0.5), 0, last), int)

    boxes = [within(mark.box) for mark in marks]
    height = _line_height(boxes, canvas)
    thickness = max(1, height // 10)
    outlines = [zoomed([corners(mark.box)] if mark.status == "near" else mark.lines) for mark in marks]
    for mark, lines in zip(marks, outlines, strict=True):
        stroke(canvas, _dashes(lines[0], thickness) if mark.status == "near" else lines, mark.colour, thickness)
        if mark.repair and (patch := mark.repair.patch).surface is not None:
            stroke(canvas, zoomed(traced(patch.surface, (patch.x, patch.y))), SURFACE, thickness + 1)

    # Repairs without a pose mend noise, where rings would hide all.
    faults = [*strays, *(fault for mark in marks if mark.match for fault in mark.faults)]
    spots = [_point_out(canvas, fault, within(fault.box), height, thickness) for fault in faults]
    if not captions or min(canvas.shape[:2]) < _SMALLEST_CAPTIONED:
        return
    room = Captions(canvas, height)
    room.spare(outlines, [spot for spot, f in zip(spots, faults, strict=True) if f.kind in (*DEFECTS, "foreign")])
    for fault in strays:
        room.add([[fault.text]], within(fault.box), FAULT, needed=True)
    for mark, box in sorted(zip(marks, boxes, strict=True), key=lambda pair: not pair[0].faults):
        room.add(wordings(mark), box, FAULT if mark.faults else mark.colour, needed=bool(mark.faults))


def _line_height(boxes: list[NDArray[np.int_]], canvas: Canvas) -> int:
    """One size for all, such that a caption is about as wide as a typical shape, but small beside the picture."""
    sides = [(box[2:] - box[:2]).max() for box in boxes]
    return max(_SMALLEST_LINE, round(min(float(np.median(sides or [0])) / 12, max(canvas.shape) / 32)))


def _dashes(line: NDArray[np.float64], thickness: int) -> Lines:
    dashes: Lines = []
    for start, end in pairwise(line):
        count = max(2, round(math.dist(start, end) / (2 * _DASH * thickness)))
        dashes += list(np.linspace(start, end, 2 * count).reshape(count, 2, 2))
    return dashes


def _point_out(canvas: Canvas, fault: Fault, box: NDArray[np.int_], radius: int, thickness: int) -> NDArray[np.int_]:
    """Box a reason, or ring a defect that is small enough to overlook. Returns the box of all that shows it."""
    if fault.kind not in DEFECTS:
        cv2.rectangle(canvas, box[:2].tolist(), box[2:].tolist(), FAULT, thickness + 1)
    elif (box[2:] - box[:2]).max() < radius:
        centre = (box[:2] + box[2:]) // 2
        cv2.circle(canvas, centre.tolist(), radius, DEFECTS[fault.kind], thickness, cv2.LINE_AA)
        box = np.concatenate([centre - radius, centre + radius])
    return np.concatenate([box[:2] - thickness - 1, box[2:] + thickness + 1])
