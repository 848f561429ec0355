"""Check the settings of estimators, with one wording for what is wrong."""

import math
from collections.abc import Sequence
from numbers import Integral, Real

import numpy as np

from shaperecall.errors import ShapeRecallError


def check(name: str, value: object, holds: object, expected: str) -> None:
    """Refuse a setting unless ``holds``; ``expected`` completes "``name`` must be"."""
    if not holds:
        raise ShapeRecallError(f"{name} must be {expected}, but is {value!r}")


def check_choice(name: str, value: object, choices: Sequence[object] = (False, True)) -> None:
    """Refuse a setting that is none of the choices."""
    check(name, value, np.isscalar(value) and value in choices, " or ".join(map(repr, choices)))


def check_count(name: str, value: object, low: int, high: int) -> None:
    """Refuse a setting that is not a whole number from low to high."""
    holds = isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high
    check(name, value, holds, f"a whole number from {low} to {high:,}")


def check_number(name: str, value: object, low: float = 0, high: float = math.inf) -> None:
    """Refuse a setting that is not a number from low to high."""
    holds = isinstance(value, Real) and low <= float(value) <= high
    check(name, value, holds, f"a number from {low} to {high}" if high < math.inf else f"a number, {low} or more")
