"""Will it work on my shapes? Accuracy on labelled pictures, wrong verdicts, and stress tests that need no pictures."""

from shaperecall.evaluate.accuracy import Accuracy, Case, cross_validate, held_out
from shaperecall.evaluate.choice import assess
from shaperecall.evaluate.escapes import Verdicts, verdicts
from shaperecall.evaluate.robustness import Robustness, Tally, stress

__all__ = [
    "Accuracy",
    "Case",
    "Robustness",
    "Tally",
    "Verdicts",
    "assess",
    "cross_validate",
    "held_out",
    "stress",
    "verdicts",
]
