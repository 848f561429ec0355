"""The one pipeline behind recognize, rank, find and repair: propose, refine, weigh, select."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import dropwhile, takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.pictures.foreground import Foreground, View
from shaperecall.pictures.outlines import Chains, trace
from shaperecall.pictures.validity import validity
from shaperecall.rigid.blobs import Blob, blob_of
from shaperecall.rigid.bridges import bridged, thin_share, wires
from shaperecall.rigid.claims import claim, unclaimed
from shaperecall.rigid.edges import SPACING, edges_of
from shaperecall.rigid.fits import FIT, Records, carried, joined
from shaperecall.rigid.fragments import fragments
from shaperecall.rigid.library import Library
from shaperecall.rigid.refine import BRISK, EXACT, FINE, PATIENT, QUICK, Schedule, distinct, refined
from shaperecall.rigid.threads import shared
from shaperecall.rigid.tree import proposed
from shaperecall.rigid.weigh import weigh
from shaperecall.rigid.weights import UNITS

# A hit with the first score claims its outline at once, which spares the search that part of the picture.
# The last, dearest pass is made only if the best fit has less than the second.
SURE, LIKELY = 0.5, 0.3
# Sure hits that match this many pixels of outline end the need to look more closely.
SETTLED = 130
# Where one shape is wanted, sure hits that match this share of all outline end the search.
WHOLE = 0.8
# The shortest fragment, in pixels; less outline than this is not worth a search.
SHORTEST = 22.0
# A view of at most this many pixels may well hold one shape, so its ink is proposed as a whole.
LONE = 200 * 200
# A picture with at most this many outline points is small enough to search with every means.
SMALL = 1200
# Where one shape is wanted, the first pass leaves out fragments up to this many times the shortest.
COARSER = 2.25
# Where one shape is wanted and has been found, no batch of more fragments than this is begun.
FEW = 24
# Poses this many radii apart are one, and are tried once.
GRAIN = 0.1
# A look-alike is a rival if it has this share of a hit's score, and lacks half as much of its matched outline.
RIVAL = 0.8
# Bounds the memory that one batch of fragments takes.
LARGEST_BATCH = 16_384
# At most this many fragments of one view are tried; only texture has more.
MOST_FRAGMENTS = 400_000

# A smoother view is searched only if this share of the outline, or less, is left in it.
MELTED = 0.85
# Lines and gaps of less than this many pixels melt. A large scene with less than this share of them needs no melting.
MELTS, THIN = 2.5, 0.25
# With less than this share left, the rest was texture, and the smoother view may be the truer one.
TEXTURE = 0.5
# Traced points lie about this many of a view's pixels apart.
TRACED = 0.8

Proposals = Iterator[tuple[Records, Schedule]]


class Effort(NamedTuple):
    """How hard to try the fragments of some outlines."""

    stride: int  # points between the starts of fragments
    bent: float  # how far from straight a fragment's code must be
    batch: int  # the size of the first batch; the longest fragments come first, and batches grow
    neighbours: int  # taught fragments tried for each
    reach: float  # how far their codes may differ
    schedule: Schedule
    skips_wires: bool = False  # in a wide search they would take most of the time


# For a large scene, and for what its hits leave.
SWEEP = Effort(8, 0.16, 256, 3, 0.07, BRISK)
GLEAN = Effort(5, 0.14, 256, 6, 0.18, QUICK, skips_wires=True)
# For a small picture, then for one that has given no sure hit, and last, not even a likely one.
GLANCE = Effort(5, 0.12, 6, 1, 0.14, QUICK)
STARE = Effort(4, 0.12, 48, 4, 0.22, PATIENT, skips_wires=True)
SCOUR = Effort(2, 0.1, 48, 13, 0.27, PATIENT, skips_wires=True)


class Search:
    """A search of one view for a library's shapes, within the ranges in ``shapes``.

    With ``one``, only the best hit is wanted, and the search stops as soon as no other could beat it.
    """

    def __init__(self, library: Library, shapes: Records, foreground: Foreground, view: View, *, one: bool) -> None:
        self.library, self.shapes, self.foreground, self.view, self.one = library, shapes, foreground, view, one
        self.edges = edges_of(view)
        self._claimed = np.zeros(len(self.edges.points), bool)
        self._length = len(self._claimed) * SPACING * view.step  # of all outlines
        self._tried = np.zeros((3, 1024 + len(self.edges.points) // 2), np.int64)
        self._least = self.explained = 0.0  # the evidence to beat, and the outline that sure hits have matched
        self.untextured: View | None = None
        self._unmelted = 1.0  # the share of the outline that is left in the smoothest view searched
        self._likeliest = self._most = 0.0  # the score of the fit with the most evidence, and that evidence
        passes = self._passes_if_small if len(self._claimed) <= SMALL else self._passes_if_large
        own, pool = Chains(self.edges.points, self.edges.ends), []
        for proposals, schedule in passes(own) if len(self.edges.points) and view.is_clear() else ():
            if len(proposals):
                pool.append(self._tested(proposals, schedule))
                if self._is_done():
                    break
        self.fits = _ranked(joined(pool, FIT))

    def hits(self, min_score: float) -> Records:
        """The fits that are believed, then those that come close, most evidence first; each claims its outline."""
        scores = self.fits["score"]
        close = (scores < min_score) & (scores > 0.6 * min_score)  # a look-alike of these may yet pass
        fits = joined([self.fits[(scores >= min_score) & (scores > 0)], self.fits[close]], FIT)
        return fits[claim(fits, self.shapes, self.library.points, self.edges, np.zeros(len(self._claimed), bool))]

    def best_of_each(self) -> Records:
        """The best fit of every shape. A shape that nothing proposed is laid on the picture's ink as well as may be."""
        guesses = self.library.blobs.each(self._blob(self.view, self.view.image))
        guesses = _ranked(self._weighed(guesses[(np.abs(guesses["turn"]) > 1) & (len(self.edges.points) > 0)]))
        fits = joined([self.fits, guesses], FIT)
        return fits[np.sort(np.unique(fits["shape"], return_index=True)[1])]

    def polished(self, fit: Records) -> Records:
        """One fit at its exact pose, or else the look-alike that fits its place better."""
        kin = self.library.kin(int(fit["shape"][0]))
        if len(kin) and len(rivals := self._refined(carried(kin, fit), FINE, (1 + RIVAL) / 2 * fit["seen"][0])):
            rivals = joined([fit, self._weighed(rivals)], FIT)
            merits = rivals["seen"] * rivals["coverage"] * self.shapes["prior"][rivals["shape"]]
            merits *= rivals["score"] >= RIVAL * fit["score"]
            fit = rivals.take([np.argmax(merits / (rivals["tolerance"] + rivals["error"]) ** 0.5)])
        exact = self._weighed(self._refined(fit, EXACT))
        return exact if len(exact) else fit

    def clues(self, fits: Records, least: float = -np.inf) -> NDArray[np.float64]:
        """Measure and score some fits, and give what their scores rest on."""
        return weigh(fits, self.shapes, self.library.points, self.library.fields, UNITS, self.edges, self.view, least)

    def _passes_if_small(self, own: Chains) -> Proposals:
        """Batches of poses, from the cheap and likely to the dear. Later ones skip the outline claimed so far."""
        step = self.view.step
        yield from self._from_chains(own, step * (COARSER if self.one else 1), GLANCE)
        if self._is_content():
            return
        yield from self._from_blob(self.view)
        outlines = [(Chains(*bridged(self.edges)), step)]
        yield from self._from_chains(*outlines[-1], GLANCE)
        for view in self._smoother_views():
            yield from self._from_blob(view)
            if melted := self._melted(view):
                outlines.append(melted)
                yield from self._from_chains(*melted, GLANCE)
        outlines.append((own, 0.8 * step))
        for effort, enough in ((STARE, 1.0), (SCOUR, LIKELY))[: 1 + (self.view is self.foreground.sharp)]:
            for chains, size in outlines:
                if not self._is_settled() and self._likeliest < enough:
                    yield from self._from_chains(chains, size, effort)

    def _passes_if_large(self, own: Chains) -> Proposals:
        step = self.view.step
        yield from self._from_chains(own, step, SWEEP)
        if self._is_content():
            return
        yield from self._from_chains(Chains(*bridged(self.edges)), step, SWEEP)
        if self.explained and self._unclaimed() <= max(SMALL, len(self._claimed) / 2):
            # Where most is known, the rest is worth a look.
            yield from self._from_chains(own, step, GLEAN)
        if thin_share(self.edges, self.view, MELTS) >= THIN:
            for view in self._smoother_views():
                if not (melted := self._melted(view)):
                    break
                yield from self._from_chains(*melted, SWEEP)

    @cached_property
    def _wires(self) -> NDArray[np.bool_]:
        return wires(self.edges, self.view)

    def _smoother_views(self) -> Iterator[View]:
        views = dropwhile(lambda view: view.step <= self.view.step, self.foreground.views())
        return takewhile(lambda _: not self._is_content(), views)

    def _melted(self, view: View) -> tuple[Chains, float] | None:
        """A smoother view's outlines and the size of their detail, if they are much simpler than the last ones."""
        chains = trace(view, shortest=12)
        left = len(chains.points) * TRACED * view.step / self._length
        if 0 < left < TEXTURE and view.step <= 4 and self.untextured is None:
            self.untextured = view
        if left >= MELTED * self._unmelted:
            return None
        self._unmelted = left
        return chains, view.step**0.8

    def _from_chains(self, chains: Chains, size: float, effort: Effort) -> Proposals:
        waiting = fragments(chains, SHORTEST * size, effort.stride, effort.bent)[:MOST_FRAGMENTS]
        neighbours = effort.neighbours + self.library.crowding
        propose = partial(proposed, *self.library.tree, self.shapes, neighbours, effort.reach)
        count = effort.batch
        while len(waiting) and not (count > FEW and self._is_content()):
            batch, waiting, count = waiting[:count], waiting[count:], min(4 * count, LARGEST_BATCH)
            if effort.skips_wires:
                batch = unclaimed(batch, self.edges, self._claimed | self._wires)
            elif self.explained:
                batch = unclaimed(batch, self.edges, self._claimed)
            yield shared(propose, batch), effort.schedule

    def _from_blob(self, view: View) -> Proposals:
        if view.image.size <= LONE and (blob := self._blob(view, validity(view.image))).radius > 1:
            yield self.library.blobs.proposed(blob, 8), PATIENT

    def _blob(self, view: View, weights: NDArray[Any]) -> Blob:
        blob = blob_of(weights)
        return Blob((blob.centre - 1 - 1j) * view.step, blob.radius * view.step, blob.spectrum)

    def _tested(self, proposals: Records, schedule: Schedule) -> Records:
        fits = self._refined(distinct(proposals, self._tried[int(schedule is PATIENT)], GRAIN), schedule, self._least)
        fits = self._refined(distinct(fits, self._tried[2], GRAIN), FINE, self._least)
        if not len(fits):
            return fits
        fits = _ranked(shared(lambda some: self._weighed(some, self._least), fits, cost=20))
        best = fits[0]
        if best["evidence"] > self._most:
            self._most, self._likeliest = float(best["evidence"]), float(best["score"])
            self._least = self._most * self.one
        if self.one and best["score"] >= SURE and best["seen"] > WHOLE * self._length:
            self.explained, self._claimed[:] = float(best["seen"]), True
        elif len(sure := fits.compress(fits["score"] >= SURE)):
            self.explained += sure["seen"] @ claim(sure, self.shapes, self.library.points, self.edges, self._claimed)
        return fits

    def _is_content(self) -> bool:
        return self.one and self._is_settled()

    def _is_settled(self) -> bool:
        """Whether the sure hits are more than some speck or sliver of the picture."""
        return self.explained > min(SETTLED * self.view.step, 0.4 * self._length)

    def _unclaimed(self) -> int:
        return len(self._claimed) - int(np.count_nonzero(self._claimed))

    def _is_done(self) -> bool:
        if not self.explained:
            return False
        left = self._unclaimed() * SPACING * self.view.step
        return bool(left < ((1 - WHOLE) * self._length if self.one else SHORTEST))

    def _refined(self, fits: Records, schedule: Schedule, least: float = 0.0) -> Records:
        if not len(fits):
            return fits
        work = partial(refined, self.shapes, self.library.points, self.edges, self.view, schedule, least)
        return shared(work, fits, cost=6 if schedule is FINE else 1)  # most other fits fail at their first step

    def _weighed(self, fits: Records, least: float = -np.inf) -> Records:
        self.clues(fits, least)
        return fits


def _ranked(fits: Records) -> Records:
    return fits.take((-fits["evidence"]).argsort(kind="stable")) if len(fits) > 1 else fits
