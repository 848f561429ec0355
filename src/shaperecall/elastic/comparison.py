"""Measure a shortlist's examples against the query, and let them vote."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from shaperecall.elastic.features import DIRECTIONS, FINE, describe, direction_profiles, elastic_distances
from shaperecall.elastic.registration import bending_costs, register
from shaperecall.elastic.shortlist import Shortlist
from shaperecall.threads import serial_blas

_BENDING = 0.15  # the share of the bending in the vote's distances; the rest is what bending leaves
_WIDTH = 1.3  # of the vote's Gaussian kernel, in mean squared distances from the query
_RIDGE = 0.07
# What a whole vote and a median distance are worth in log-odds: near the least log loss on held-out pictures.
_VOTE, _NEARNESS = 7.0, 10.0


class Comparison(NamedTuple):
    """How each example of a shortlist differs from the query, once it is bent onto it."""

    distances: NDArray[np.float64]  # the share of the edges left unexplained, and the cost of the bending
    residuals: NDArray[np.float32]  # a row for each: its direction profile less the query's
    moves: NDArray[np.float32]  # a row for each: its bending

    @classmethod
    @serial_blas()
    def of(cls, found: Shortlist) -> Self:
        """Register and match every example of a shortlist."""
        bent, moves = register(found.query, found.canvases[found.rows], found.maps)
        canvases = np.concatenate([found.query[None], bent])
        fine, profiles = describe(canvases, FINE, DIRECTIONS), direction_profiles(canvases)
        distances = elastic_distances(fine[0], fine[1:]) + bending_costs(found.query, moves)
        return cls(distances, profiles[1:] - profiles[0], moves)

    @serial_blas()
    def chances(self, voters: NDArray[np.intp], classes: int) -> NDArray[np.float64]:
        """The probability of each class, given each example's class. One with no example here has none.

        Two things count. One is the class's votes by kernel ridge regression over the shortlist (local learning; Bottou
        and Vapnik, 1992), which finds where look-alike classes differ: in their edges, or in how they had to bend. The
        other is the distance of its nearest example, which counts for less as a class has more examples to vote.
        """
        products = (1 - _BENDING) * _products(self.residuals) + _BENDING * _products(self.moves)
        away = products.diagonal()
        between = np.exp(-(away[:, None] + away - 2 * products) / _WIDTH)
        weights = np.linalg.solve(between + _RIDGE * np.eye(len(voters)), np.exp(-away / _WIDTH))
        nearest = np.full(classes, np.inf)
        np.minimum.at(nearest, voters, self.distances / (np.median(self.distances) + 1e-9))
        most = np.bincount(voters).max()
        evidence = _VOTE * np.bincount(voters, weights, classes) - _NEARNESS / np.sqrt(most) * nearest
        odds = np.exp(evidence - evidence.max())
        return np.asarray(odds / odds.sum())


def _products(rows: NDArray[np.float32]) -> NDArray[np.float64]:
    """The rows' inner products, scaled so that their mean squared length is 1."""
    products = (rows @ rows.T).astype(float)
    return np.asarray(products / (products.diagonal().mean() + 1e-9))
