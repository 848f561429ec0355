"""Pick the few taught examples that are worth matching area by area."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shaperecall.arcs.thumbnails import Ink
from shaperecall.compiled import kernel
from shaperecall.creep.bits import differing
from shaperecall.creep.canvas import SIDE, canvas
from shaperecall.creep.edges import LENGTH, TYPICAL, descriptors

_LEVELS = (TYPICAL * 3 // 5, TYPICAL * 4 // 3)  # split a descriptor's values into weak, middling and strong
_WORDS = len(_LEVELS) * LENGTH // 64
_TILE = 384  # signatures that stay in the fastest cache while every query meets them
_WIDER = 8  # by signature, this many times more examples hold 98% of the nearest by descriptor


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
        last = min(_WIDER * count, len(self)) - 1
        for views, bits in zip(described, _fewest_bits(_signatures(described), self.signatures), strict=True):
            examples = np.flatnonzero(bits <= np.partition(bits, last)[last])
            distances = _squared_distances(views, self.descriptors[examples])
            order = np.lexsort((labels[examples], self.checksums[examples], distances.min(axis=1)))[:count]
            yield examples[order], distances[order].argmin(axis=1)


def _signatures(described: NDArray[np.uint8]) -> NDArray[np.uint64]:
    return np.packbits(np.concatenate([described > level for level in _LEVELS], axis=-1), axis=-1).view(np.uint64)


@kernel
def _fewest_bits(queries: NDArray[np.uint64], signatures: NDArray[np.uint64]) -> NDArray[np.int32]:
    """For each query and example, the fewest bits in which a view of the query differs from the example."""
    total = signatures.shape[1]
    fewest = np.empty((len(queries), total), np.int32)
    for start in range(0, total, _TILE):
        for query in range(len(queries)):
            tile = fewest[query, start : start + _TILE]
            tile[:] = 64 * _WORDS
            for view in range(queries.shape[1]):
                for n in range(len(tile)):
                    bits = np.int64(0)
                    for word in range(_WORDS):
                        bits += differing(queries[query, view, word], signatures[word, np.uint64(start + n)])
                    tile[n] = min(tile[n], np.int32(bits))
    return fewest


@kernel
def _squared_distances(views: NDArray[np.uint8], described: NDArray[np.uint8]) -> NDArray[np.int32]:
    """Of shape (described, views)."""
    distances = np.empty((len(described), len(views)), np.int32)
    for n in range(len(described)):
        for view in range(len(views)):
            total = np.int32(0)
            for i in range(views.shape[1]):
                total = np.int32(total + (np.int32(views[view, i]) - np.int32(described[n, i])) ** 2)
            distances[n, view] = total
    return distances
