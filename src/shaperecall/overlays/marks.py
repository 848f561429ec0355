"""What there is to draw for a result, as lines in the picture's pixels."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.geometry.regions import bounds_of
from shaperecall.overlays.canvas import Colour
from shaperecall.overlays.colours import OUTLINE, label_colours
from shaperecall.results import Box, Defect, Match, Reason, Repair

Result: TypeAlias = Match | Repair
Lines: TypeAlias = list[NDArray[np.float64]]

_TRACED_SIDE = 640  # smaller masks are enlarged to about this before tracing, for outlines finer than a pixel
_STRAY = 0.25  # pixels by which a drawn line may leave the true one, to save points


@dataclass(frozen=True)
class Fault:
    """A defect, or another reason for failing: its kind, its words and its place."""

    kind: str
    text: str
    box: Box


@dataclass(frozen=True)
class Mark:
    """One result, ready to draw.

    Attributes
    ----------
    label : str
    colour : (red, green, blue)
    status : {"found", "near", "fail"}
        A hit or a good part, a near miss, or a part with a fault.
    lines : list of ndarray of shape (n, 2)
        The outline, as open polylines of (x, y).
    box : (x0, y0, x1, y1)
    match : Match or None
    faults : list of Fault
    repair : Repair or None
    """

    label: str
    colour: Colour
    status: Literal["found", "near", "fail"]
    lines: Lines
    box: Box
    match: Match | None
    faults: list[Fault]
    repair: Repair | None


def marks_of(results: Iterable[Result], memory: Any = None) -> list[Mark]:
    """A mark for each result. Without the memory that gave it, a match is outlined by its box."""
    results = list(results)
    colours = label_colours(memory) if memory is not None and any(map(_match_of, results)) else {}
    taught: dict[int, Lines] = {}
    marks = []
    for result in results:
        match, repair = _match_of(result), result if isinstance(result, Repair) else None
        if match is not None and memory is not None:
            if match.example not in taught:
                taught[match.example] = _outline_of(memory.examples_[match.example])
            lines = _posed(taught[match.example], match, memory)
        elif isinstance(result, Repair):
            lines = traced(result.patch.whole, (result.patch.x, result.patch.y))
        else:
            lines = [corners(result.box)]
        faults = _faults(repair) if repair else []
        status: Any = "fail" if faults else "near" if match and not match.accepted else "found"
        box = match.box if match else box_around(lines)
        colour = colours.get(result.label, OUTLINE)
        marks.append(Mark(str(result.label), colour, status, lines, box, match, faults, repair))
    return marks


def edges_of(example: Any) -> Lines:
    """The edges that were learned from a taught picture, with no more points than drawing needs."""
    lines = [line for line in example.edges if len(line) > 1]
    # The last point is kept apart, or OpenCV would take a loop for a polygon, and leave it open.
    return [
        np.vstack([cv2.approxPolyDP(line[:-1].astype(np.float32), _STRAY, False)[:, 0], line[-1:]]) for line in lines
    ]


def fault_of(reason: Reason) -> Fault:
    """A reason for failing, as something to draw."""
    return Fault(reason.kind, reason.text, reason.box)


def corners(box: Box) -> NDArray[np.float64]:
    """A box as a polyline that ends where it starts."""
    x0, y0, x1, y1 = box
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0)], float)


def traced(mask: NDArray[np.bool_], corner: tuple[int, int] = (0, 0)) -> Lines:
    """The outlines of a mask whose top left pixel lies at ``corner``."""
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8)) if mask.size else (0, 0, 0, 0)
    if width == 0:
        return []
    factor = max(1, _TRACED_SIDE // max(width, height))
    padded = np.pad(mask[y : y + height, x : x + width], 1) * np.uint8(255)
    fine = cv2.resize(padded, None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR)
    contours, _ = cv2.findContours((fine > 127).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    loops = (cv2.approxPolyDP(contour, max(1, _STRAY * factor), True)[:, 0] for contour in contours)
    return [(np.vstack([loop, loop[:1]]) + 0.5) / factor - 1.5 + np.add(corner, (x, y)) for loop in loops]


def _outline_of(example: Any) -> Lines:
    """The edges within a shaded part or a photograph would cover it, so only its region is drawn."""
    return edges_of(example) if example.kind == "silhouette" else traced(example.ink > 127)


def _posed(lines: Lines, match: Match, memory: Any) -> Lines:
    """Taught lines where a match puts them. No homography holds a lens's distortion, so they go by way of mm."""
    if not lines:
        return []
    pose = match.plane_pose or match.pose
    points = np.asarray(cv2.perspectiveTransform(np.concatenate(lines)[None], pose.homography)[0], np.float64)
    if match.plane_pose is not None:
        points = memory.calibration.to_pixels(points)
    return np.split(points, np.cumsum([len(line) for line in lines[:-1]]))


def _match_of(result: Result) -> Match | None:
    return result.match if isinstance(result, Repair) else result


def box_around(lines: Lines) -> Box:
    """The smallest upright box that holds some lines."""
    return bounds_of(np.concatenate(lines) if lines else np.zeros((1, 2)))


def _faults(repair: Repair) -> list[Fault]:
    worded = {reason.box: reason.text for reason in repair.reasons if reason.kind == "defect"}
    boxes = [defect.box or _square(defect) for defect in repair.defects]
    defects = [
        Fault(defect.kind, worded.get(box, f"{defect.kind} {defect.area:.0f} px"), box)
        for defect, box in zip(repair.defects, boxes, strict=True)
    ]
    return [fault_of(reason) for reason in repair.reasons if reason.kind != "defect"] + defects


def _square(defect: Defect) -> Box:
    half = defect.area**0.5 / 2
    return defect.x - half, defect.y - half, defect.x + half, defect.y + half
