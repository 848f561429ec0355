"""A memory for shapes that vary: the first paper's frame, and the second's stored areas, free to move."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.arcs.learner import Learner, inks
from shaperecall.arcs.thumbnails import Ink, enlargement, thumbnail
from shaperecall.creep.changes import repair_of
from shaperecall.elastic.canvas import canvas, placement, views, warped
from shaperecall.elastic.edges import descriptors, elastic_distances
from shaperecall.elastic.mend import mended
from shaperecall.elastic.results import Neighbour, Recognition
from shaperecall.elastic.shortlist import Index
from shaperecall.pictures.foreground import ink
from shaperecall.pictures.read import Picture, read
from shaperecall.pictures.specks import despeckle
from shaperecall.pictures.tones import Polarity
from shaperecall.results import Repair
from shaperecall.settings import check_choice, check_count, check_number

_VOTERS = 24  # examples that are matched area by area; more change next to no answer
_QUORUM = 12  # when this many of the nearest agree, the rest do not outvote them, and no areas are matched
_ROUNDS = 2  # of repair: damage shifts the frame, so the first result is framed anew
_BATCH = 32  # queries that share one pass over the index
_WIDTH = 2.0  # of the vote's Gaussian kernel, in mean squared distances from the query
_RIDGE = 0.05
_SHARPNESS = 8.0  # turns votes into probabilities; set by the log loss on held-out pictures


class _Shortlist(NamedTuple):
    """A query's canvas, the examples nearest to it, and the view of the query that each resembles."""

    query: Ink
    examples: NDArray[np.int64]
    views: NDArray[np.float64]

    def aligned(self, index: Index) -> NDArray[np.uint8]:
        """The examples' canvases, turned to face as the query does."""
        pairs = zip(index.canvases[self.examples], np.linalg.inv(self.views), strict=True)
        return np.array([warped(stored, to_stored) for stored, to_stored in pairs])


class ElasticMemory(Learner):
    """Names and repairs shapes that vary, such as handwriting, leaves and animals, after one pass of learning.

    Each picture holds one shape, of any size and at any place. The shape is brought onto a small canvas, the taught
    examples with similar edges are shortlisted, and each small area is matched with its best counterpart in each.

    Parameters
    ----------
    rotation : bool
        Whether a turned shape is the same shape.
    mirror : bool
        Whether a mirrored shape is the same shape.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    examples_ : list of uint8 arrays
        The ink of each taught picture, from 0 to 255, cropped and at most 96 pixels long.
    labels_ : ndarray of shape (n_examples,)

    Examples
    --------
    >>> from shaperecall import samples
    >>> parts = samples.parts()
    >>> memory = ElasticMemory(rotation=True).fit(list(parts.values()), list(parts))
    >>> memory.predict([parts["key"][::-2, ::-3]]).tolist()
    ['key']
    """

    _index: Index | None = None

    def __init__(self, *, rotation: bool = False, mirror: bool = False, max_distance: float | None = None) -> None:
        self.rotation = rotation
        self.mirror = mirror
        self.max_distance = max_distance

    @property
    def threshold_(self) -> float:
        """The largest distance that `recognize` accepts."""
        self._check_ready()
        if self.max_distance is not None:
            return self.max_distance
        others = [self.nearest(np.pad(example, 2))[1:2] for example in self.examples_[:20]]
        return max((each.distance for found in others for each in found), default=0.5)

    def recognize(self, image: Picture, *, polarity: Polarity = "auto") -> Recognition | None:
        """Name the picture; None if it is too far from the examples."""
        (chances,) = self.predict_proba([image], polarity=polarity)
        label, nearest = self.classes_[chances.argmax()].item(), self.nearest(image, count=_VOTERS, polarity=polarity)
        own = next(each for each in nearest if each.label == label)
        if own.distance > self.threshold_:
            return None
        return Recognition(label, float(chances.max()), own.example, own.distance, tuple(nearest[:5]))

    def nearest(self, image: Picture, *, count: int = 5, polarity: Polarity = "auto") -> list[Neighbour]:
        """The taught examples that are most like the picture, nearest first: the reason for a prediction."""
        self._check_ready()
        check_count("count", count, 1, 10_000)
        index, small = self._indexed(), thumbnail(despeckle(ink(read(image), polarity)))
        (found,) = self._shortlists(index, [small], max(count, _VOTERS))
        distances = elastic_distances(found.query, found.aligned(index))
        return [
            Neighbour(self.labels_[found.examples[n]].item(), int(found.examples[n]), float(distances[n]))
            for n in np.argsort(distances, kind="stable")[:count]
        ]

    def repair(self, image: Picture, *, polarity: Polarity = "auto") -> Repair | None:
        """Redraw the picture from the areas of the examples most like it; None if it is blank.

        The picture need not have been taught: each area may come from another example.
        """
        self._check_ready()
        index, seen = self._indexed(), ink(read(image), polarity)
        clean = despeckle(seen)
        if not clean.any():
            return None
        guess = clean
        for _ in range(_ROUNDS):
            small = thumbnail(guess)
            to_picture = enlargement(small, *cv2.boundingRect(guess)) @ placement(small, index.rotation)
            (found,) = self._shortlists(index, [small], _VOTERS)
            donors = [
                (self.examples_[n], placement(self.examples_[n], index.rotation) @ to_stored)
                for n, to_stored in zip(found.examples, np.linalg.inv(found.views), strict=True)
            ]
            whole = mended(seen, clean, to_picture, donors)
            guess = despeckle(whole)
            if not guess.any():
                break
        return repair_of(self.classes_[self._vote(index, found).argmax()].item(), seen > 127, whole > 127)

    def _check_settings(self) -> None:
        check_choice("rotation", self.rotation)
        check_choice("mirror", self.mirror)
        if self.max_distance is not None:
            check_number("max_distance", self.max_distance)

    def _learn(self, examples: list[Ink], labels: NDArray[Any], adding: bool) -> None:
        if not adding:
            self._index = Index.of(examples, self.rotation)

    def _indexed(self) -> Index:
        """The index, brought up to date. That waits for a query, so that teaching in small pieces stays cheap."""
        index = self._index
        if index is None or index.rotation != self.rotation:
            index = Index.of(self.examples_, self.rotation)
        elif len(index) < len(self.examples_):
            index = index.joined(Index.of(self.examples_[len(index) :], self.rotation))
        self._index = index
        return index

    def _shortlists(self, index: Index, thumbnails: list[Ink], count: int) -> list[_Shortlist]:
        turns = views(self.rotation, self.mirror)
        queries = [canvas(small, index.rotation) for small in thumbnails]
        turned = np.array([[query, *(warped(query, turn) for turn in turns[1:])] for query in queries])
        found = zip(queries, index.nearest(turned, self.labels_, count), strict=True)
        return [_Shortlist(query, examples, turns[chosen]) for query, (examples, chosen) in found]

    def _chances(self, images: Iterable[Picture], polarity: Polarity) -> Iterator[NDArray[np.float64]]:
        index = self._indexed()
        thumbnails = (thumbnail(despeckle(seen)) for seen in inks(images, polarity))
        while batch := list(islice(thumbnails, _BATCH)):
            yield from (self._vote(index, found) for found in self._shortlists(index, batch, _VOTERS))

    def _vote(self, index: Index, found: _Shortlist) -> NDArray[np.float64]:
        voters = self.classes_.searchsorted(self.labels_[found.examples])
        if (voters[:_QUORUM] == voters[0]).all():
            return np.bincount(voters[:1], minlength=len(self.classes_)).astype(float)
        votes = np.bincount(voters, _weights(found.query, found.aligned(index)), len(self.classes_))
        odds = np.exp(_SHARPNESS * (votes - votes.max())) * (np.bincount(voters, minlength=len(votes)) > 0)
        return np.asarray(odds / odds.sum())


def _weights(query: Ink, canvases: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Each example's vote, by kernel ridge regression, under which near copies share one vote.

    The distance from the query is half that of the descriptors and half elastic.
    """
    described = descriptors(np.concatenate([query[None], canvases])).astype(float)
    offsets = described[1:] - described[0]
    products = offsets @ offsets.T
    rough, fine = products.diagonal(), elastic_distances(query, canvases)
    unit = rough.mean() + 1e-9
    between = (rough[:, None] + rough - 2 * products) / unit
    from_query = (rough / unit + fine / (fine.mean() + 1e-9)) / 2
    return np.linalg.solve(np.exp(-between / _WIDTH) + _RIDGE * np.eye(len(rough)), np.exp(-from_query / _WIDTH))
