"""Greer's memory: for each region, the areas that were seen there, each with its set of categories."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from shaperecall.compiled import kernel
from shaperecall.lanes import count_ones

ROUNDING = 1e-9  # shared votes are fractions, and sums of those tie only to within this
_BITS = np.uint64(1) << np.arange(64, dtype=np.uint64)
_CHUNK = 1 << 22  # pixels of areas that are packed at a time


class Selection(NamedTuple):
    """What each region chose. Tied areas share the region's one vote."""

    ink: NDArray[np.float64]  # (regions, pixels of an area): the share of the chosen areas with ink there
    voted: NDArray[np.float64]  # the same shape: 1, or 0 throughout where a region chose nothing


@dataclass(frozen=True)
class Areas:
    """Areas packed one to a word, and sorted within their regions."""

    pixels: NDArray[np.intp]  # (regions, pixels of an area): places in the flattened picture
    words: NDArray[np.uint64]
    starts: NDArray[np.int64]  # of each region's words
    categories: NDArray[np.int64]
    category_starts: NDArray[np.int64]  # of each word's categories

    @classmethod
    def of(cls, pictures: NDArray[np.bool_], categories: NDArray[np.intp], area: int, hop: int) -> Self:
        """The areas of this side, ``hop`` pixels apart, in a stack of pictures, each of which has a category."""
        places = np.arange(pictures[0].size).reshape(pictures[0].shape)
        pixels = sliding_window_view(places, (area, area))[::hop, ::hop].reshape(-1, area * area)
        by_category = np.argsort(categories, kind="stable")
        by_pixel, categories = pictures.reshape(len(pictures), -1)[by_category].T.copy(), categories[by_category]
        step = max(_CHUNK // (len(pictures) * area * area), 1)
        parts = [_distinct(_packed(by_pixel, pixels[n : n + step]), categories) for n in range(0, len(pixels), step)]
        words, counts, listed, first = (np.concatenate(column) for column in zip(*parts, strict=True))
        return cls(pixels, words, np.append(0, counts.cumsum()), listed, np.append(np.flatnonzero(first), len(first)))

    def of_region(self, region: int) -> Iterator[tuple[NDArray[np.bool_], NDArray[np.int64]]]:
        """Each of a region's areas as a row of pixels, with its categories."""
        for n in range(self.starts[region], self.starts[region + 1]):
            listed = self.categories[self.category_starts[n] : self.category_starts[n + 1]]
            yield self.words[n] & _BITS[: self.pixels.shape[1]] > 0, listed

    def category_sums(self, picture: NDArray[np.bool_], classes: int) -> NDArray[np.int64]:
        """For each category, how many regions hold the picture's very area under it."""
        seen = _packed(picture.reshape(-1, 1), self.pixels)[:, 0]
        return _category_sums(seen, self.words, self.starts, self.categories, self.category_starts, classes)

    def selected(
        self, picture: NDArray[np.bool_], threshold: float, creep: Selection | None = None, creep_threshold: float = 0
    ) -> Selection:
        """The stored areas that agree best with the picture, of those that pass both thresholds."""
        seen = _packed(picture.reshape(-1, 1), self.pixels)[:, 0]
        ink, voted = creep or (np.zeros(self.pixels.shape),) * 2
        most_wrong = int((1 - threshold) * self.pixels.shape[1] + ROUNDING)
        return Selection(*_selected(seen, self.words, self.starts, most_wrong, ink, voted, float(creep_threshold)))

    def overlaid(self, selection: Selection, size: int) -> list[NDArray[np.float64]]:
        """The votes for ink, and all votes, that the regions cast on each pixel of the flattened picture."""
        return [np.asarray(np.bincount(self.pixels.ravel(), votes.ravel(), size), float) for votes in selection]

    def creep(self, selection: Selection, size: int) -> Selection:
        """For each region, the votes that its overlapping neighbours cast on its pixels."""
        pairs = zip(self.overlaid(selection, size), selection, strict=True)
        return Selection(*(overlaid[self.pixels] - own for overlaid, own in pairs))


def _packed(by_pixel: NDArray[np.bool_], pixels: NDArray[np.intp]) -> NDArray[np.uint64]:
    """The word of each region in each picture, from an array of shape (pixels, pictures)."""
    return np.asarray(np.einsum("rbn,b->rn", by_pixel[pixels], _BITS[: pixels.shape[1]]))


def _distinct(words: NDArray[np.uint64], categories: NDArray[np.intp]) -> tuple[NDArray[np.generic], ...]:
    """Each region's distinct words, how many those are, their distinct categories, and which of those open a word."""
    order = np.argsort(words, axis=1, kind="stable")
    words, categories = np.take_along_axis(words, order, axis=1), categories[order]
    new_word = np.ones(words.shape, bool)
    new_word[:, 1:] = words[:, 1:] != words[:, :-1]
    new_pair = new_word | (np.diff(categories, prepend=0) != 0)
    return words[new_word], new_word.sum(axis=1), categories[new_pair], new_word[new_pair]


@kernel
def _category_sums(
    seen: NDArray[np.uint64],
    words: NDArray[np.uint64],
    starts: NDArray[np.int64],
    categories: NDArray[np.int64],
    category_starts: NDArray[np.int64],
    classes: int,
) -> NDArray[np.int64]:
    sums = np.zeros(classes, np.int64)
    for region in range(len(seen)):
        for n in range(starts[region], starts[region + 1]):
            if words[n] == seen[region]:
                for listed in range(category_starts[n], category_starts[n + 1]):
                    sums[categories[listed]] += 1
                break
    return sums


@kernel
def _selected(
    seen: NDArray[np.uint64],
    words: NDArray[np.uint64],
    starts: NDArray[np.int64],
    most_wrong: int,
    creep_ink: NDArray[np.float64],
    creep_voted: NDArray[np.float64],
    creep_threshold: float,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    regions, size = creep_ink.shape
    ink, voted = np.zeros((regions, size)), np.zeros((regions, size))
    for region in range(regions):
        needed = -ROUNDING
        for bit in range(size):
            needed += creep_threshold * creep_ink[region, bit]
        fewest, best, ties = most_wrong, -np.inf, 0
        for n in range(starts[region], starts[region + 1]):
            wrong = int(np.int64(count_ones(words[n] ^ seen[region])))
            if wrong > fewest:
                continue
            covered = agreement = 0.0
            for bit in range(size):
                inked = np.int64(words[n] >> np.uint64(bit)) & 1
                covered += inked * creep_ink[region, bit]
                agreement += inked * (2 * creep_ink[region, bit] - creep_voted[region, bit])
            if covered < needed or (wrong == fewest and agreement < best - ROUNDING):
                continue
            if wrong < fewest or agreement > best + ROUNDING:
                fewest, best, ties = wrong, agreement, 0
            ties += 1
            for bit in range(size):  # a running mean, which the first of its ties starts afresh
                ink[region, bit] += ((np.int64(words[n] >> np.uint64(bit)) & 1) - ink[region, bit]) / ties
                voted[region, bit] = 1
    return ink, voted
