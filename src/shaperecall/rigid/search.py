"""The one pipeline behind recognize, rank, find and repair: propose, refine, weigh, select."""

from collections.abc import Iterator
from itertools import dropwhile

import numpy as np
from numpy.typing import NDArray

from shaperecall.pictures.foreground import Foreground, View
from shaperecall.pictures.outlines import Chains, trace
from shaperecall.pictures.validity import validity
from shaperecall.rigid.blobs import Blob, blob_of
from shaperecall.rigid.bridges import bridged
from shaperecall.rigid.claims import claim, unclaimed
from shaperecall.rigid.edges import SPACING, edges_of
from shaperecall.rigid.fits import FIT, Records, joined
from shaperecall.rigid.fragments import fragments
from shaperecall.rigid.library import Library
from shaperecall.rigid.refine import EXACT, FINE, ROUGH, distinct, refined
from shaperecall.rigid.tree import proposed
from shaperecall.rigid.weigh import weigh

# A fit with this score claims its outline at once, which spares the search that part of the picture.
SURE = 0.72
# The shortest fragment, in pixels; less outline than this is not worth a search.
SHORTEST = 22.0
# A view of at most this many pixels may well hold one shape, so its ink is proposed as a whole.
LONE = 200 * 200
# With at most this many outline points, a picture that has given no sure hit is searched again, more closely.
CLOSER = 1500
# Fragments are tried longest first, in batches that start at this size and grow, up to a bound on memory.
FIRST_BATCH, LARGEST_BATCH = 24, 2048
# At most this many fragments of one view are tried; only texture has more.
MOST_FRAGMENTS = 400_000


class Search:
    """A search of one view for a library's shapes, within the ranges in ``shapes``.

    With ``one``, only the best hit is wanted, and the search stops as soon as no other could beat it.
    """

    def __init__(self, library: Library, shapes: Records, foreground: Foreground, view: View, *, one: bool) -> None:
        self.library, self.shapes, self.foreground, self.view, self.one = library, shapes, foreground, view, one
        self.edges = edges_of(view)
        self._claimed = np.zeros(len(self.edges.points), bool)
        self._tried = np.zeros((2, 2048 + len(self.edges.points) // 2), np.int64)
        self._least = self._explained = 0.0  # the evidence to beat, and the outline that sure hits have matched
        pool = []
        for proposals in self._proposals() if len(self.edges.points) else ():
            if len(proposals):
                pool.append(self._tested(proposals))
                if self._is_done():
                    break
        self.fits = _ranked(joined(pool, FIT))

    def hits(self, min_score: float) -> Records:
        """The fits that are believed, most evidence first; each claims the outline that it explains."""
        fits = self.fits[self.fits["score"] >= max(min_score, np.finfo(float).tiny)]
        return fits[claim(fits, self.shapes, self.library.points, self.edges, np.zeros_like(self._claimed))]

    def best_of_each(self) -> Records:
        """The best fit of every shape. A shape that nothing proposed is laid on the picture's ink as well as may be."""
        guesses = self.library.blobs.each(self._blob(self.view))
        guesses = guesses[: len(guesses) * bool(len(self.edges.points))]
        guesses = guesses[np.abs(guesses["turn"]) > 1]
        guesses = _ranked(self._weighed(guesses))
        fits = joined([self.fits, guesses], FIT)
        return fits[np.sort(np.unique(fits["shape"], return_index=True)[1])]

    def polished(self, fit: Records) -> Records:
        """One fit at its exact pose, in the best of the turns that nearly bring its shape onto itself."""
        if rivals := self.library.rivals(fit["shape"][0]):
            turned = fit.repeat(len(rivals))
            turned["turn"] *= rivals
            fit = _ranked(joined([fit, self._weighed(self._refined(turned, FINE))], FIT))[:1]
        exact = self._weighed(self._refined(fit, EXACT))
        if not len(exact):
            return fit
        exact["score"], exact["evidence"] = fit["score"], fit["evidence"]  # by which it was chosen
        return exact

    def _proposals(self) -> Iterator[Records]:
        """Batches of poses, from the cheap and likely to the dear. Later ones skip the outline claimed so far."""
        own = Chains(self.edges.points, self.edges.ends)
        yield from self._from_view(self.view, own)
        if self.one and self._explained:
            return
        yield from self._from_chains(Chains(*bridged(self.edges)), SHORTEST * self.view.step)
        for view in dropwhile(lambda view: view.step <= self.view.step, self.foreground.views()):
            if self.one and self._explained:
                return
            yield from self._from_view(view, trace(view, shortest=12))
        if not self._explained and len(own.points) <= CLOSER:
            yield from self._from_chains(own, 0.8 * SHORTEST * self.view.step, stride=2, neighbours=5)

    def _from_view(self, view: View, chains: Chains) -> Iterator[Records]:
        if view.image.size <= LONE and len(self._claimed) <= CLOSER and (blob := self._blob(view)).radius > 1:
            yield self.library.blobs.proposed(blob, 4 if view is self.view else 8)
        yield from self._from_chains(chains, SHORTEST * view.step**0.8)

    def _from_chains(self, chains: Chains, shortest: float, stride: int = 4, neighbours: int = 3) -> Iterator[Records]:
        waiting, size = fragments(chains, shortest, stride)[:MOST_FRAGMENTS], FIRST_BATCH + len(chains.points) // 16
        while len(waiting):
            size = min(size, LARGEST_BATCH)
            batch, waiting, size = waiting[:size], waiting[size:], 2 * size
            yield proposed(*self.library.tree, self.shapes, unclaimed(batch, self.edges, self._claimed), neighbours)

    def _blob(self, view: View) -> Blob:
        blob = blob_of(validity(view.image) if view.image.size <= LONE else view.image)
        return Blob((blob.centre - 1 - 1j) * view.step, blob.radius * view.step, blob.spectrum)

    def _tested(self, proposals: Records) -> Records:
        fits = self._refined(distinct(proposals, self._tried[0], 0.1), ROUGH, self._least)
        fits = self._refined(distinct(fits, self._tried[1], 0.05), FINE, self._least)
        if not len(fits):
            return fits
        fits = _ranked(self._weighed(fits, 0.9 * self._least))
        if self.one:
            self._least = max(self._least, fits["evidence"][0])
        sure = fits[fits["score"] >= SURE]
        if len(sure):
            self._explained += sure["seen"] @ claim(sure, self.shapes, self.library.points, self.edges, self._claimed)
        return fits

    def _is_done(self) -> bool:
        if not self._explained:
            return False
        left = (len(self._claimed) - np.count_nonzero(self._claimed)) * SPACING * self.view.step
        return bool(left < (0.25 * self._explained if self.one else SHORTEST))

    def _refined(self, fits: Records, schedule: NDArray[np.float64], least: float = 0.0) -> Records:
        if not len(fits):
            return fits
        return refined(fits, self.shapes, self.library.points, self.edges, self.view, schedule, least)

    def _weighed(self, fits: Records, least: float = -np.inf) -> Records:
        weigh(fits, self.shapes, self.library.points, self.library.fields, self.edges, self.view, least)
        return fits


def _ranked(fits: Records) -> Records:
    return fits.take(np.argsort(-fits["evidence"], kind="stable"))
