"""Marks as plain data, which a browser draws over a clean picture and can therefore switch off.

Places are in the picture's pixels, with pixel centres on integers. ``report/templates/marks.js`` draws them.
"""

import base64
import io
import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shaperecall.overlays.colours import DEFECTS, FAULT, css, heat_colours
from shaperecall.overlays.marks import Fault, Lines, Mark, traced
from shaperecall.results import Box, Dimensions, Patch

Vector: TypeAlias = dict[str, Any]
Window: TypeAlias = tuple[int, int, int, int]

_CONTEXT = 0.2  # of a box's longer side, shown around it in a crop
_SMALLEST_CROP = 48  # pixels; a speck needs its surroundings to be judged
_HEAT_SIDE = 256  # pixels; heat maps are smooth


def vector(mark: Mark, size: tuple[int, ...]) -> Vector:
    """A mark in a picture of ``size`` (height, width): its outline, faults, defect areas, heat and dimensions."""
    drawn = {
        "colour": css(mark.colour),
        "status": mark.status,
        "box": _rounded(mark.box),
        "window": window(mark.box, size),
        "path": svg_path(mark.lines),
        # Repairs without a pose mend noise, whose specks are not worth a crop each.
        "faults": [fault_vector(fault, size) for fault in mark.faults if mark.match],
    }
    if mark.repair:
        drawn |= _areas(mark.repair.patch)
        if mark.repair.dimensions:
            drawn["dimensions"] = _measures(mark.repair.dimensions)
    return drawn


def fault_vector(fault: Fault, size: tuple[int, ...]) -> Vector:
    """A fault in a picture of ``size`` (height, width)."""
    colour, box = css(DEFECTS.get(fault.kind, FAULT)), _rounded(fault.box)
    return {"kind": fault.kind, "text": fault.text, "colour": colour, "box": box, "window": window(fault.box, size)}


def window(box: Box, size: tuple[int, ...]) -> Window:
    """The pixels (x0, y0, x1, y1) of a crop that shows a box with its surroundings. It is never empty."""
    low, high = np.array(box[:2]), np.array(box[2:])
    half = np.maximum((high - low) / 2 + _CONTEXT * (high - low).max(), _SMALLEST_CROP / 2)
    ends = np.array(size[1::-1])
    x0, y0 = np.clip(np.floor((low + high) / 2 - half), 0, ends - 1).astype(int).tolist()
    x1, y1 = np.clip(np.ceil((low + high) / 2 + half), (x0 + 1, y0 + 1), ends).astype(int).tolist()
    return x0, y0, x1, y1


def svg_path(lines: Lines) -> str:
    """Polylines as the ``d`` of an SVG path, to a tenth of a pixel."""
    parts = []
    for line in lines:
        tenths = np.rint(10 * line)
        steps = (np.diff(tenths, axis=0).ravel() / 10).tolist()
        parts.append("M{:.1f} {:.1f}l".format(*tenths[0] / 10) + " ".join(f"{step:g}" for step in steps or (0, 0)))
    return "".join(parts)


def data_url(pixels: NDArray[np.uint8], format: str, **options: Any) -> str:
    """A picture as an address that holds it. ``format`` and ``options`` are Pillow's."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format, **options)
    return f"data:image/{format};base64,{base64.b64encode(file.getbuffer()).decode()}"


def _areas(patch: Patch) -> Vector:
    masks = {"missing": patch.missing, "extra": patch.extra, "surface": patch.surface}
    drawn: Vector = {
        "areas": [
            {"colour": css(DEFECTS[kind]), "path": svg_path(traced(mask, (patch.x, patch.y)))}
            for kind, mask in masks.items()
            if mask is not None and mask.any()
        ]
    }
    if patch.heat is not None and patch.heat.size:
        height, width = patch.heat.shape
        step = math.ceil(max(height, width) / _HEAT_SIDE)
        padded = np.pad(patch.heat, ((0, -height % step), (0, -width % step)))
        rows, columns = padded.shape
        hottest = heat_colours(padded.reshape(rows // step, step, -1, step).max(axis=(1, 3)))
        if hottest[..., 3].any():
            frame = patch.x, patch.y, patch.x + columns, patch.y + rows
            drawn["heat"] = {"window": frame, "image": data_url(hottest, "png")}
    return drawn


def _measures(dimensions: Dimensions) -> list[list[str]]:
    """Each dimension's name with its unit, what was measured, and what was taught."""
    nominal = dimensions.nominal.named() if dimensions.nominal else {}
    return [
        [
            f"{name} ({dimensions.unit}{'²' * (name == 'area')})",
            f"{value:.2f}",
            f"{nominal[name]:.2f}" if name in nominal else "",
        ]
        for name, value in dimensions.named().items()
    ]


def _rounded(box: Box) -> list[float]:
    return [round(float(value), 1) for value in box]
