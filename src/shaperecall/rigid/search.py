"""The one pipeline behind recognize, rank, find and repair: propose, refine, weigh, select."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from shaperecall.pictures.foreground import Foreground, View
from shaperecall.pictures.outlines import Chains, trace
from shaperecall.pictures.validity import validity
from shaperecall.rigid import tree
from shaperecall.rigid.blobs import blob_of
from shaperecall.rigid.bridges import bridged
from shaperecall.rigid.claims import claim, unclaimed
from shaperecall.rigid.edges import edges_of
from shaperecall.rigid.fits import FIT, joined
from shaperecall.rigid.fragments import fragments
from shaperecall.rigid.library import Library
from shaperecall.rigid.refine import EXACT, FINE, ROUGH, distinct, refined
from shaperecall.rigid.weigh import weigh

Fits = NDArray[np.void]


class Search:
    def __init__(self, library: Library, shapes: NDArray[np.void], foreground: Foreground) -> None:
        self.library, self.shapes, self.foreground = library, shapes, foreground
        self.view = foreground.sharp
        self.edges = edges_of(self.view)
        self.claimed = np.zeros(len(self.edges.points), bool)
        self.tried = np.zeros((2, 2048 + len(self.edges.points)), np.int64)
        self.pool: list[Fits] = []

    def run(self, one: bool) -> Fits:
        for proposals in self._proposals():
            fits = self._refined(distinct(proposals, self.tried[0], 0.1), ROUGH)
            fits = self._weighed(self._refined(distinct(fits, self.tried[1], 0.05), FINE))
            self.pool.append(fits)
        return _ranked(joined(self.pool, FIT))

    def _proposals(self) -> Iterator[Fits]:
        for view in self.foreground.views():
            if view.image.size < 200 * 200:
                blob = blob_of(validity(view.image))
                blob = blob._replace(centre=(blob.centre - 1 - 1j) * view.step, radius=blob.radius * view.step)
                if blob.radius > 0:
                    yield self.library.blobs.proposed(blob, 8)
            yield from self._from_fragments(trace(view, 12), 20 * view.step**0.7)
        yield from self._from_fragments(Chains(*bridged(self.edges)), 24)

    def _from_fragments(self, chains: Chains, shortest: float) -> Iterator[Fits]:
        batch = unclaimed(fragments(chains, shortest, 4), self.edges, self.claimed)
        yield tree.proposed(*self.library.tree, self.shapes, batch, 3, 0.25)

    def _refined(self, fits: Fits, schedule: NDArray[np.float64]) -> Fits:
        return refined(fits, self.shapes, self.library.points, self.edges, self.view.jitter, schedule)

    def _weighed(self, fits: Fits) -> Fits:
        library, view = self.library, self.view
        weigh(fits, self.shapes, library.points, library.fields, self.edges, view.image, view.blur, view.jitter)
        return fits

    def hits(self, fits: Fits, min_score: float) -> Fits:
        fits = fits[fits["score"] >= min_score]
        return fits[claim(fits, self.shapes, self.library.points, self.edges, np.zeros_like(self.claimed))]

    def polished(self, fits: Fits) -> Fits:
        return self._weighed(self._refined(fits, EXACT))


def _ranked(fits: Fits) -> Fits:
    return fits.take(np.argsort(-fits["evidence"]))
