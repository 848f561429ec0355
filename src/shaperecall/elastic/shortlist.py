"""Pick the few taught examples that are worth matching area by area."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shaperecall.arcs.thumbnails import Ink
from shaperecall.compiled import helper, kernel
from shaperecall.creep.bits import differing
from shaperecall.elastic.canvas import SIDE, canvas
from shaperecall.elastic.edges import LENGTH, TYPICAL, descriptors

_LEVELS = (TYPICAL * 3 // 5, TYPICAL * 4 // 3)  # split a descriptor's values into weak, middling and strong
_BITS = len(_LEVELS) * LENGTH
_WORDS = _BITS // 64
_TILE = 384  # signatures that stay in the fastest cache while every query meets them
_WIDER = 5  # by signature, this many times more examples hold about 95% of the nearest by descriptor


@dataclass(frozen=True)
class Index:
    """What is derived from the taught thumbnails. It is never changed, so that threads can share it."""

    rotation: bool
    canvases: NDArray[np.uint8]
    descriptors: NDArray[np.uint8]
    signatures: NDArray[np.uint64]  # one column to an example
    checksums: NDArray[np.uint32]  # settle ties, which the order of teaching must not

    @classmethod
    def of(cls, thumbnails: Sequence[Ink], rotation: bool) -> Self:
        canvases = np.empty((len(thumbnails), SIDE, SIDE), np.uint8)
        for n, ink in enumerate(thumbnails):
            canvases[n] = canvas(ink, rotation)
        described = descriptors(canvases)
        checksums = np.array([zlib.crc32(each.data) for each in canvases], np.uint32)
        return cls(rotation, canvases, described, _signatures(described).T.copy(), checksums)

    def __len__(self) -> int:
        return len(self.canvases)

    def joined(self, other: Self) -> Self:
        return type(self)(
            self.rotation,
            np.concatenate([self.canvases, other.canvases]),
            np.concatenate([self.descriptors, other.descriptors]),
            np.concatenate([self.signatures, other.signatures], axis=1),
            np.concatenate([self.checksums, other.checksums]),
        )

    def nearest(
        self, queries: NDArray[np.uint8], labels: NDArray[Any], count: int
    ) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
        """For each query, the examples whose descriptors are nearest that of any of its views, and which view.

        ``queries`` holds canvases, in an array of shape (queries, views, side, side).
        """
        described = descriptors(queries.reshape(-1, SIDE, SIDE)).reshape(len(queries), -1, LENGTH)
        alike, counts = _alike(_signatures(described), self.signatures, _WIDER * count)
        for views, row, found in zip(described, alike, counts, strict=True):
            examples = row[:found]
            distances = _squared_distances(views, self.descriptors, examples)
            order = np.lexsort((labels[examples], self.checksums[examples], distances.min(axis=1)))[:count]
            yield examples[order], distances[order].argmin(axis=1)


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
                bits += int(differing(views[view, word], signatures[word, np.uint64(start + n)]))
            fewest[n] = min(fewest[n], bits)
            least = min(least, bits)
    return least


@kernel
def _squared_distances(
    views: NDArray[np.uint8], described: NDArray[np.uint8], examples: NDArray[np.int64]
) -> NDArray[np.int32]:
    """Of shape (examples, views)."""
    distances = np.empty((len(examples), len(views)), np.int32)
    for n, example in enumerate(examples):
        for view in range(len(views)):
            total = np.int32(0)
            for i in range(views.shape[1]):
                total = np.int32(total + (np.int32(views[view, i]) - np.int32(described[example, i])) ** 2)
            distances[n, view] = total
    return distances
