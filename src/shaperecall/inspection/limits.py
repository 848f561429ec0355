"""Limits on a part's dimensions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from shaperecall.errors import ShapeRecallError
from shaperecall.results import Dimensions

Limit = float | tuple[float | None, float | None] | None


@dataclass(frozen=True)
class Limits:
    """The least and the most of some named dimensions, in a unit. An open end is infinite."""

    unit: str
    bounds: Mapping[str, tuple[float, float]]


def updated(limits: Limits | None, changes: Mapping[str, Limit], nominal: Dimensions) -> Limits:
    """Limits with some changed, added or dropped. Those in another unit than the nominal values' are all dropped."""
    if not isinstance(changes, Mapping):
        raise ShapeRecallError(f"limits must map names to values, as in {{'length': (79.9, 80.1)}}, not {changes!r}")
    bounds, values = dict(limits.bounds) if limits and limits.unit == nominal.unit else {}, nominal.named()
    for name, limit in changes.items():
        if name not in values:
            holes = f", and holeN_diameter, holeN_x and holeN_y for N up to {len(nominal.holes)}" * bool(nominal.holes)
            raise ShapeRecallError(f"there is no dimension {name!r}; this part has length, width, area{holes}")
        if limit is None:
            bounds.pop(name, None)
        else:
            bounds[name] = _bounds(name, limit, values[name])
    return Limits(nominal.unit, bounds)


def _bounds(name: str, limit: Any, nominal: float) -> tuple[float, float]:
    if _is_number(limit) and 0 < limit < math.inf:
        return nominal - float(limit), nominal + float(limit)
    if isinstance(limit, tuple | list) and len(limit) == 2:
        least, most = -math.inf if limit[0] is None else limit[0], math.inf if limit[1] is None else limit[1]
        if _is_number(least) and _is_number(most) and least < most:
            return float(least), float(most)
    raise ShapeRecallError(
        f"the limit on {name} must be (least, most) with least < most, a positive allowance either way, or None, "
        f"but is {limit!r}"
    )


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
