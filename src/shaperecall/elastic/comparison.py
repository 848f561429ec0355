"""Measure a shortlist's examples against the query, and let them vote."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from shaperecall.elastic.features import FINE, describe, elastic_distances
from shaperecall.elastic.registration import register
from shaperecall.elastic.shortlist import Shortlist

_WIDTH = 2.0  # of the vote's Gaussian kernel, in mean squared distances from the query
_RIDGE = 0.1
# What a whole vote and a median distance are worth in log-odds: near the least log loss on held-out pictures.
_VOTE, _NEARNESS = 6.0, 8.0


class Comparison(NamedTuple):
    """How each example of a shortlist differs from the query, once it is bent onto it."""

    distances: NDArray[np.float64]  # the share of the edges left unexplained, and the cost of the bending
    residuals: NDArray[np.float32]  # a row for each: its fine description less the query's

    @classmethod
    def of(cls, found: Shortlist) -> Self:
        """Register and match every example of a shortlist."""
        bent, costs = register(found.query, found.canvases[found.rows], found.maps)
        (query,), described = describe(found.query[None], FINE), describe(bent, FINE)
        return cls(elastic_distances(query, described) + costs, (described - query).reshape(len(bent), -1))

    def chances(self, voters: NDArray[np.intp], classes: int) -> NDArray[np.float64]:
        """The probability of each class, given each example's class. One with no example here has none.

        Two things count. One is the class's votes by kernel ridge regression, under which near copies share a vote;
        that tells most where examples are many. The other is the distance of its nearest example.
        """
        products = (self.residuals @ self.residuals.T).astype(float)
        products /= products.diagonal().mean() + 1e-9
        rigid, elastic = products.diagonal(), self.distances / (np.median(self.distances) + 1e-9)
        between = np.exp(-(rigid[:, None] + rigid - 2 * products) / _WIDTH)
        weights = np.linalg.solve(between + _RIDGE * np.eye(len(voters)), np.exp(-(rigid + elastic) / 2 / _WIDTH))
        nearest = np.full(classes, np.inf)
        np.minimum.at(nearest, voters, elastic)
        evidence = _VOTE * np.bincount(voters, weights, classes) - _NEARNESS * nearest
        odds = np.exp(evidence - evidence.max())
        return np.asarray(odds / odds.sum())
