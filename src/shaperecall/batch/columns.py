"""A result as a row of plain values, which JSON and CSV can hold."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np

from shaperecall.pictures.frame import PageFrame
from shaperecall.results import Match, Reason, Repair

Row: TypeAlias = dict[str, Any]

BOX = ("x0", "y0", "x1", "y1")
_POSE = ("x", "y", "angle", "scale", "mirrored")
_EVIDENCE = ("coverage", "clutter", "fit_error", "edge_offset", "symmetry", "example")
_ON_PAGE = tuple(f"page_{name}" for name in ("x", "y", *BOX))
# The fields of a match that are a point or None, and their columns.
_POINTS = {"position_mm": ("x_mm", "y_mm"), "grip": ("grip_x", "grip_y"), "grip_mm": ("grip_x_mm", "grip_y_mm")}
COLUMNS = (
    *("file", "page", "status", "label", "score", *_POSE, *BOX, *_EVIDENCE),
    *("missing_area", "extra_area", "defects", "output", "note"),
    *("stretch", "homography", "dpi", *_ON_PAGE, *(name for pair in _POINTS.values() for name in pair), "plane_angle"),
    *("distance", "nearest", "deviation", "reasons", "limits", "unit", "length", "width", "area"),
)
_REASONS_NAMED = 3


def plain(value: Any) -> Any:
    """A value as JSON would give it back: no NumPy types, lists for tuples, and None for infinity."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, tuple | list) else value


def row_of(result: Match | Repair, frame: PageFrame | None = None) -> Row:
    """The columns that a result fills.

    Parameters
    ----------
    result : Match or Repair
    frame : PageFrame, optional
        That of the PDF page that was searched, for places in the page's own units.

    Returns
    -------
    dict
        The status is "found", or "near" for a near miss. A measured part also has a key for each dimension of its
        holes, and ``nominal``.
    """
    row: Row = {"status": "found", "label": result.label}
    match = result.match if isinstance(result, Repair) else result
    if match is not None:
        row |= _of_match(match) | (_on_page(match, frame) if frame else {})
    if isinstance(result, Repair):
        row |= _of_repair(result)
    return dict(plain(row))


def judged(reasons: Sequence[Reason]) -> Row:
    """The columns of a part, or of a picture, that passes or fails for these reasons."""
    texts = [reason.text for reason in reasons[:_REASONS_NAMED]]
    if len(reasons) > len(texts):
        texts.append(f"and {len(reasons) - len(texts)} more")
    listed = plain([asdict(reason) for reason in reasons])
    return {"status": "fail" if reasons else "pass", "note": "; ".join(texts), "reasons": listed}


def _of_match(match: Match) -> Row:
    row = {name: getattr(match, name) for name in ("score", *_EVIDENCE)}
    row |= {name: getattr(match.pose, name) for name in (*_POSE, "stretch", "homography")}
    row |= dict(zip(BOX, match.box, strict=True), status="found" if match.accepted else "near")
    if match.plane_pose is not None:
        row["plane_angle"] = match.plane_pose.angle
    for field, columns in _POINTS.items():
        if (point := getattr(match, field)) is not None:
            row |= zip(columns, point, strict=True)
    return row


def _on_page(match: Match, frame: PageFrame) -> Row:
    centre, *corners = frame.to_page([(match.pose.x, match.pose.y), match.box[:2], match.box[2:]])
    return dict(zip(_ON_PAGE, (*centre, *np.min(corners, axis=0), *np.max(corners, axis=0)), strict=True))


def _of_repair(repair: Repair) -> Row:
    row: Row = {"defects": [asdict(defect) for defect in repair.defects]}
    for kind in ("missing", "extra"):
        row[f"{kind}_area"] = float(sum(defect.area for defect in repair.defects if defect.kind == kind))
    if repair.match is not None:
        row["deviation"] = repair.deviation
    if (sizes := repair.dimensions) is not None:
        row |= sizes.named() | {"unit": sizes.unit, "nominal": sizes.nominal.named() if sizes.nominal else {}}
    return row
