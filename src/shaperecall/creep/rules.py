"""Greer's global rules: if these pixels are present, those are absent, and those others present too."""

import zlib
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

PAIRS = 500  # the paper compares every pair of pictures; this many covers every pair of up to 32

Pixels: TypeAlias = frozenset[tuple[int, int]]


@dataclass(frozen=True)
class Rule:
    """Three sets of pixels, each pixel as (x, y). The rule holds in every taught picture.

    Attributes
    ----------
    present : frozenset
        Corners of what one picture has and another lacks. The rule fires only when all of them are ink.
    absent : frozenset
        Corners of what the other picture has instead.
    together : frozenset
        The ``present`` sets of other rules that always came with this one's, in two pictures or more.
    """

    present: Pixels
    absent: Pixels
    together: Pixels


class Rules:
    """The rules of a set of pictures, whatever their order."""

    def __init__(self, pictures: NDArray[np.bool_], area: int, top: int) -> None:
        distinct = {np.packbits(picture).tobytes(): picture for picture in pictures}
        ordered = [distinct[key] for key in sorted(distinct, key=lambda key: (zlib.crc32(key), key))]
        count, self._width = len(ordered), pictures.shape[2]
        pairs = ((ordered[n], ordered[n + step]) for step in range(1, count) for n in range(count - step))
        sets = [(corners(a, b, area)[:top], corners(b, a, area)[:top]) for a, b in islice(pairs, PAIRS)]
        sets = [(present, absent) for pair in sets for present, absent in (pair, pair[::-1]) if len(present)]
        # Short sets repeat their pixels, so that all are rows of one array.
        self._present = np.array([np.resize(present, top) for present, _ in sets], np.intp).reshape(-1, top)
        self.listed = self._verified(pictures, [absent for _, absent in sets])

    def applied(self, picture: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], tuple[Rule, ...]]:
        """The picture with the union of the fired rules' present sets, less the intersection of their absent sets."""
        firing = np.flatnonzero(picture.ravel()[self._present].all(axis=1))
        fired = tuple(dict.fromkeys(self.listed[n] for n in firing))
        forbidden = [rule.absent for rule in fired if rule.absent]
        picture = picture.copy()
        for x, y in frozenset.intersection(*forbidden) if forbidden else ():
            picture[y, x] = False
        for x, y in frozenset().union(*(rule.present | rule.together for rule in fired)):
            picture[y, x] = True
        return picture, fired

    def _verified(self, pictures: NDArray[np.bool_], absent_sets: list[NDArray[np.intp]]) -> list[Rule]:
        """Keep of each rule only what no taught picture contradicts."""
        holders = np.packbits(pictures.reshape(len(pictures), -1), axis=0).T.copy()  # by pixel, a bit to a picture
        holders_of_set = np.bitwise_and.reduce(holders[self._present], axis=1)
        present_sets = [self._pixels(present) for present in self._present]
        rules = []
        for present, absent, firing in zip(present_sets, absent_sets, holders_of_set, strict=True):
            never = ~(holders[absent] & firing).any(axis=1)
            together = frozenset().union(*(present_sets[n] for n in _implied(firing, holders_of_set))) - present
            rules.append(Rule(present, self._pixels(absent[never]), together))
        return rules

    def _pixels(self, places: NDArray[np.intp]) -> Pixels:
        return frozenset((place % self._width, place // self._width) for place in places.tolist())


def _implied(firing: NDArray[np.uint8], holders_of_set: NDArray[np.uint8]) -> list[int]:
    """The sets that are in every picture where a rule fires. Pictures are bits."""
    if np.bitwise_count(firing).sum() < 2:  # one picture alone would tie all of its sets to each other
        return []
    witnesses, always = np.flatnonzero(firing), np.arange(len(holders_of_set))
    for some in (witnesses[:8], witnesses):  # a few pictures rule out nearly every set
        always = always[~(firing[some] & ~holders_of_set[np.ix_(always, some)]).any(axis=1)]
    return list(always)


def corners(picture: NDArray[np.bool_], other: NDArray[np.bool_], area: int) -> NDArray[np.intp]:
    """Where the ink that only this picture has joins the shared ink, ends or turns: flat places, the best first.

    A pixel that is both a junction and a turn comes first, and then one with more difference in its area.
    """
    difference = picture & ~other
    own, shared = np.zeros((2, picture.shape[0] + 2, picture.shape[1] + 2), bool)
    own[1:-1, 1:-1], shared[1:-1, 1:-1] = difference, picture & other
    turn = ~(own[1:-1, :-2] & own[1:-1, 2:]) & ~(own[:-2, 1:-1] & own[2:, 1:-1])
    junction = shared[1:-1, :-2] | shared[1:-1, 2:] | shared[:-2, 1:-1] | shared[2:, 1:-1]
    around = cv2.boxFilter(
        difference.view(np.uint8), cv2.CV_16S, (area, area), None, (-1, -1), False, cv2.BORDER_CONSTANT
    )
    places = np.flatnonzero(difference & (turn | junction))
    return places[np.lexsort((-around.ravel()[places], ~(turn & junction).ravel()[places]))]
