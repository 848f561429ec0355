"""Teach any of the estimators from labelled pictures, check what was learned, and correct it."""

from shaperecall.teaching.checks import Learned, check, members_differ
from shaperecall.teaching.lessons import exclude, teach
from shaperecall.teaching.methods import METHODS, dpi_of, editing, estimator, load_as

__all__ = [
    "METHODS",
    "Learned",
    "check",
    "dpi_of",
    "editing",
    "estimator",
    "exclude",
    "load_as",
    "members_differ",
    "teach",
]
