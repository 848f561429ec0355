"""What `ElasticMemory` answers."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Neighbour:
    """A taught example that resembles a picture.

    Attributes
    ----------
    label
        The label as it was taught.
    example : int
        Which taught picture: an index into ``ElasticMemory.examples_``.
    distance : float
        The share of the edges of the two that is left unexplained: 0 for the same shape, and about 1 from a blank.
    """

    label: Any
    example: int
    distance: float


@dataclass(frozen=True)
class Recognition:
    """A picture that `ElasticMemory` takes for one of its own.

    Attributes
    ----------
    label
        The label as it was taught.
    score : float
        The label's probability, from 0 to 1, as ``predict_proba`` gives it.
    example : int
        The label's nearest example: an index into ``ElasticMemory.examples_``.
    distance : float
        How far that example is, as in `Neighbour`. It is at most ``ElasticMemory.threshold_``.
    nearest : tuple of Neighbour
        Up to five examples of any label, nearest first.
    """

    label: Any
    score: float
    example: int
    distance: float
    nearest: tuple[Neighbour, ...]
