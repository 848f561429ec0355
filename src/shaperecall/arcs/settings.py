"""Check the settings of the papers' estimators."""

from collections.abc import Sequence
from numbers import Integral, Real

import numpy as np

from shaperecall.errors import ShapeRecallError


def check_choice(name: str, value: object, choices: Sequence[object] = (False, True)) -> None:
    """Refuse a setting that is none of the choices."""
    if not np.isscalar(value) or value not in choices:
        raise ShapeRecallError(f"{name} must be {' or '.join(map(repr, choices))}, but is {value!r}")


def check_count(name: str, value: object, low: int, high: int) -> None:
    """Refuse a setting that is not a whole number from low to high."""
    if not isinstance(value, Integral) or isinstance(value, bool) or not low <= int(value) <= high:
        raise ShapeRecallError(f"{name} must be a whole number from {low} to {high:,}, but is {value!r}")


def check_share(name: str, value: object) -> None:
    """Refuse a setting that is not a number from 0 to 1."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ShapeRecallError(f"{name} must be a number from 0 to 1, but is {value!r}")
