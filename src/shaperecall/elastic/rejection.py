"""Set the distance beyond which a picture is none of the taught things, from the taught examples alone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaperecall.elastic.comparison import Comparison
from shaperecall.elastic.shortlist import Index, Shortlist

_TRIALS = 100  # examples that are left out in turn
_SEARCHED = 200  # canvases among which each looks for its own label and for others
_MATCHED = 6  # of either sort
_SHARE = 0.1  # of members that may lie beyond the one bound, and of strangers within the other

# Where the examples cannot tell, as with one for each label, or with one label:
_MEMBER = 0.38  # a second picture of a thing is seldom further than this from the first
_STRANGER = 0.45  # and an unrelated thing is often as near as this, however unlike each other the taught ones are


def threshold(index: Index, views: NDArray[np.float64], labels: NDArray[Any]) -> float:
    """Midway between the distance within which most members lie, and that beyond which most strangers do.

    Each example stands in for both: for a member when it alone is left out, and for a stranger when its whole label is.

    Parameters
    ----------
    index : Index
    views : array of shape (n_views, 3, 3)
        The turns under which a thing is the same.
    labels : array
        Of each example.
    """
    rows = np.lexsort((labels[index.examples], index.checksums))[:_TRIALS]  # random, yet the same in any order
    members, strangers = [], []
    for row, found in zip(rows, index.shortlists(list(index.canvases[rows]), views, labels, _SEARCHED), strict=True):
        example = index.examples[row]
        own = labels[found.examples] == labels[example]
        another = (found.examples != example) & (index.checksums[found.rows] != index.checksums[row])
        members.append(_least_distance(found, own & another, _MEMBER))
        strangers.append(min(_least_distance(found, ~own, _STRANGER), _STRANGER))
    return float(np.quantile(members, 1 - _SHARE) + np.quantile(strangers, _SHARE)) / 2


def _least_distance(found: Shortlist, among: NDArray[np.bool_], default: float) -> float:
    chosen = np.flatnonzero(among)[:_MATCHED]
    return float(Comparison.of(found.only(chosen)).distances.min()) if len(chosen) else default
