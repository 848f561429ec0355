"""Will it work on my shapes? Accuracy on labelled pictures, and stress tests that need only the taught ones."""

from shaperecall.evaluate.accuracy import Accuracy, Case, cross_validate, held_out
from shaperecall.evaluate.choice import assess
from shaperecall.evaluate.robustness import Robustness, Tally, stress

__all__ = ["Accuracy", "Case", "Robustness", "Tally", "assess", "cross_validate", "held_out", "stress"]
