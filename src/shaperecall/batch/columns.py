"""A result as a row of plain values, which JSON and CSV can hold."""

from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np

from shaperecall.results import Match, Repair

Row: TypeAlias = dict[str, Any]

_POSE = ("x", "y", "angle", "scale", "mirrored")
BOX = ("x0", "y0", "x1", "y1")
_EVIDENCE = ("coverage", "clutter", "fit_error", "edge_offset", "symmetry", "example")
_DAMAGE = ("missing_area", "extra_area", "defects")
COLUMNS = ("file", "page", "status", "label", "score", *_POSE, *BOX, *_EVIDENCE, *_DAMAGE, "output", "note")


def plain(value: Any) -> Any:
    """A value as JSON would give it back: no NumPy types, and lists for tuples."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, tuple | list) else value


def row_of(result: Match | Repair) -> Row:
    """The columns that a result fills."""
    row: Row = {"status": "found", "label": result.label}
    match = result.match if isinstance(result, Repair) else result
    if match is not None:
        row |= {name: getattr(match, name) for name in ("score", *_EVIDENCE)}
        row |= {name: getattr(match.pose, name) for name in _POSE} | dict(zip(BOX, match.box, strict=True))
    if isinstance(result, Repair):
        for kind in ("missing", "extra"):
            row[f"{kind}_area"] = float(sum(defect.area for defect in result.defects if defect.kind == kind))
        row["defects"] = [asdict(defect) for defect in result.defects]
    return dict(plain(row))
