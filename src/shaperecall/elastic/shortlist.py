"""Pick the few taught examples that are worth matching area by area."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.arcs.thumbnails import Ink
from shaperecall.compiled import helper, kernel
from shaperecall.elastic.canvas import SIDE, warped
from shaperecall.elastic.features import LENGTH, descriptors
from shaperecall.lanes import count_ones, prefetch

_TYPICAL = 40  # the RMS value of a descriptor in bytes, which leaves room for its peaks
_LEVELS = (_TYPICAL * 3 // 5, _TYPICAL * 4 // 3)  # split a descriptor's values into weak, middling and strong
_BITS = len(_LEVELS) * LENGTH
_WORDS = _BITS // 64
_TILE = 384  # signatures that stay in the fastest cache while every query meets them
_AHEAD, _CACHE_LINE = 8, 64  # descriptors are fetched so many ahead, in pieces of so many bytes
_WIDER = 5  # by signature, this many times more examples hold about 95% of the nearest by descriptor


@dataclass(frozen=True)
class Index:
    """Canvases, and what finds the nearest of them fast. It is never changed, so that threads can share it."""

    examples: NDArray[np.int64]  # which example each canvas shows, in rising order; one may have several
    canvases: NDArray[np.uint8]
    descriptors: NDArray[np.uint8]
    signatures: NDArray[np.uint64]  # one column to a canvas
    checksums: NDArray[np.uint32]  # settle ties, which the order of teaching must not

    @classmethod
    def of(cls, numbered: Iterable[tuple[int, Ink]]) -> Self:
        """From pairs of an example's number and a canvas."""
        examples, canvases = (np.array(column) for column in zip(*numbered, strict=True))
        described = np.concatenate([_in_bytes(canvases[n : n + _TILE]) for n in range(0, len(canvases), _TILE)])
        checksums = np.array([zlib.crc32(each.data) for each in canvases], np.uint32)
        return cls(examples, canvases, described, _signatures(described).T.copy(), checksums)

    def joined(self, other: Self) -> Self:
        """This index, followed by the other."""
        return type(self)(
            np.concatenate([self.examples, other.examples]),
            np.concatenate([self.canvases, other.canvases]),
            np.concatenate([self.descriptors, other.descriptors]),
            np.concatenate([self.signatures, other.signatures], axis=1),
            np.concatenate([self.checksums, other.checksums]),
        )

    def shortlists(
        self, queries: Sequence[Ink], views: NDArray[np.float64], labels: NDArray[Any], count: int
    ) -> Iterator["Shortlist"]:
        """For each query, the canvases whose descriptors are nearest to that of any of its views.

        Parameters
        ----------
        queries : sequence of canvases
        views : array of shape (n_views, 3, 3)
            The turns of a query to try; the first leaves it as it is.
        labels : array
            Of each example, to settle ties between equal canvases.
        count : int
            The most canvases in a shortlist.
        """
        turned = np.array([[query, *(warped(query, view) for view in views[1:])] for query in queries])
        described = _in_bytes(turned.reshape(-1, SIDE, SIDE)).reshape(len(queries), -1, LENGTH)
        alike, lengths = _alike(_signatures(described), self.signatures, _WIDER * count)
        back = np.asarray(np.linalg.inv(views), np.float64)
        for query, its_views, row, length in zip(queries, described, alike, lengths, strict=True):
            rows = row[:length]
            distances, best = _nearest_views(its_views, self.descriptors, rows)
            order = np.lexsort((labels[self.examples[rows]], self.checksums[rows], distances))[:count]
            rows = rows[order]
            yield Shortlist(query, self.examples[rows], self.canvases, rows, back[best[order]])


class Shortlist(NamedTuple):
    """The examples that are roughly nearest to a query, nearest first."""

    query: Ink
    examples: NDArray[np.int64]
    canvases: NDArray[np.uint8]  # all of the index's, as most shortlists are never looked at
    rows: NDArray[np.int64]  # each example's place in those
    maps: NDArray[np.float64]  # from the query's canvas to each example's

    def only(self, chosen: NDArray[Any]) -> "Shortlist":
        """The examples at these places."""
        return self._replace(examples=self.examples[chosen], rows=self.rows[chosen], maps=self.maps[chosen])


def _in_bytes(canvases: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(cv2.convertScaleAbs(descriptors(canvases), alpha=_TYPICAL * LENGTH**0.5))


def _signatures(described: NDArray[np.uint8]) -> NDArray[np.uint64]:
    return np.packbits(np.concatenate([described > level for level in _LEVELS], axis=-1), axis=-1).view(np.uint64)


@kernel
def _alike(
    queries: NDArray[np.uint64], signatures: NDArray[np.uint64], wanted: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The examples that differ from some view of each query in the fewest bits: a row for each, and its length.

    All that tie with the last one wanted are kept. Few examples ever beat a query's falling limit, so little of the
    rows' memory is touched.
    """
    count, total = len(queries), signatures.shape[1]
    alike, their_bits = np.empty((count, total), np.int64), np.empty((count, total), np.int16)
    tally, limits = np.zeros((count, _BITS + 1), np.int64), np.full(count, _BITS)
    lengths, within, fewest = np.zeros(count, np.int64), np.zeros(count, np.int64), np.empty(_TILE, np.int64)
    for start in range(0, total, _TILE):
        size = min(_TILE, total - start)
        for query in range(count):
            limit = limits[query]
            if _fewest_bits(queries[query], signatures, start, fewest[:size]) > limit:
                continue
            for n in range(size):
                if fewest[n] <= limit:
                    alike[query, lengths[query]], their_bits[query, lengths[query]] = start + n, fewest[n]
                    lengths[query] += 1
                    tally[query, fewest[n]] += 1
                    within[query] += 1
            while within[query] - tally[query, limit] >= wanted:
                within[query] -= tally[query, limit]
                limit -= 1
            limits[query] = limit
    for query in range(count):
        kept = 0
        for n in range(lengths[query]):
            alike[query, kept] = alike[query, n]
            kept += their_bits[query, n] <= limits[query]
        lengths[query] = kept
    return alike, lengths


@helper
def _fewest_bits(
    views: NDArray[np.uint64], signatures: NDArray[np.uint64], start: int, fewest: NDArray[np.int64]
) -> int:
    """Write the fewest bits in which any view differs from each signature from ``start`` on; return the least."""
    fewest[:] = least = _BITS
    for view in range(len(views)):
        for n in range(len(fewest)):
            bits = 0
            for word in range(_WORDS):
                bits += int(np.int64(count_ones(views[view, word] ^ signatures[word, np.uint64(start + n)])))
            fewest[n] = min(fewest[n], bits)
            least = min(least, bits)
    return least


@kernel
def _nearest_views(
    views: NDArray[np.uint8], described: NDArray[np.uint8], rows: NDArray[np.int64]
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """For each of these rows of descriptors, the least squared distance from a view, and which view that is."""
    distances, best = np.empty(len(rows), np.int32), np.zeros(len(rows), np.int64)
    for n, row in enumerate(rows):
        for start in range(0, LENGTH, _CACHE_LINE):
            prefetch(described[rows[min(n + _AHEAD, len(rows) - 1)]], start)
        for view in range(len(views)):
            total = np.int32(0)
            for i in range(views.shape[1]):
                total = np.int32(total + (np.int32(views[view, i]) - np.int32(described[row, i])) ** 2)
            if view == 0 or total < distances[n]:
                distances[n], best[n] = total, view
    return distances, best
