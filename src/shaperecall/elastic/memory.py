"""A memory for things that vary: the first paper's frame, and the second's stored areas, free to move."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall import store
from shaperecall.arcs.learner import Learner, blank_error
from shaperecall.arcs.thumbnails import THUMBNAIL, Ink, enlargement, thumbnail
from shaperecall.creep.changes import repair_of
from shaperecall.elastic import rejection
from shaperecall.elastic.canvas import canvas, placement, views
from shaperecall.elastic.comparison import Comparison
from shaperecall.elastic.mend import mend
from shaperecall.elastic.reading import RIM, as_ink, example_of, is_ink, rimmed
from shaperecall.elastic.results import Neighbour, Recognition
from shaperecall.elastic.shortlist import Index, Shortlist
from shaperecall.pictures.foreground import ink
from shaperecall.pictures.read import Picture, picture_list, read
from shaperecall.pictures.specks import despeckle
from shaperecall.pictures.tones import Polarity
from shaperecall.results import Repair
from shaperecall.settings import check_choice, check_count, check_number

_VOTERS = 24  # examples that are matched area by area; for upright things, more change next to no answer
_VOTERS_AT_ANY_ANGLE = 192  # turning makes look-alikes, such as 6 and 9, which only many examples tell apart
_QUORUM, _QUORUM_AT_ANY_ANGLE = 8, 32  # if so many of the nearest agree, the rest do not outvote them
_REASONS = 5  # nearest examples that come with an answer
_DONORS = 24  # examples that lend their areas to a repair
_ROUNDS = 2  # of repair: damage shifts the frame, so the first result is framed anew
_BATCH = 128  # queries that share one pass over the index


class ElasticMemory(Learner):
    """Names things that vary, such as handwriting, leaves and objects in sonar, from one example a label or more.

    Each picture holds one thing, of any size and at any place: a mask, a drawing, or a grey or colour picture. It is
    brought onto a small canvas, the examples with similar edges are shortlisted and bent onto it, and each small area
    is matched with its best counterpart in each.

    Parameters
    ----------
    rotation : bool
        Whether a turned thing is the same thing.
    mirror : bool
        Whether a mirrored thing is the same thing.
    max_distance : float, optional
        The largest `Neighbour.distance` that `recognize` accepts. By default the taught examples set it; 100 accepts
        anything.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    examples_ : list of uint8 arrays
        Each taught picture, cropped and at most 100 pixels long: its ink, as 255 on 0, or its grey tones if ink would
        lose some of its edges.
    labels_ : ndarray of shape (n_examples,)

    Examples
    --------
    >>> from shaperecall import samples
    >>> parts = samples.parts()
    >>> gear = parts.pop("gear")
    >>> memory = ElasticMemory(rotation=True).fit(list(parts.values()), list(parts))
    >>> memory.recognize(parts["key"][::-2, ::-3]).label
    'key'
    >>> memory.recognize(gear) is None
    True
    """

    _longest = THUMBNAIL + 2 * RIM
    _in_tones: bool  # whether queries keep their tones; otherwise all is cut to ink
    _indexes: dict[tuple[bool, bool], Index]  # by rotation and tones
    _thresholds: dict[tuple[bool, bool], float]  # by rotation and mirror

    def __init__(self, *, rotation: bool = False, mirror: bool = False, max_distance: float | None = None) -> None:
        self.rotation = rotation
        self.mirror = mirror
        self.max_distance = max_distance

    @property
    def threshold_(self) -> float:
        """The largest distance that `recognize` accepts: ``max_distance``, or else what the taught examples suggest."""
        self._check_ready()
        if self.max_distance is not None:
            return float(self.max_distance)
        if (key := (self.rotation, self.mirror)) not in self._thresholds:
            self._thresholds[key] = rejection.threshold(self._index(self._in_tones), self._views, self.labels_)
        return self._thresholds[key]

    def recognize(self, image: Picture, *, polarity: Polarity = "auto") -> Recognition | None:
        """Name a picture, unless it is none of the taught things.

        Parameters
        ----------
        image : path, Pillow image or array
        polarity : {"auto", "dark", "light"}
            The tone of the ink, in a picture of ink on ground.

        Returns
        -------
        Recognition or None
            With the label that `predict` gives. None if the picture is blank, or if that label's nearest example is
            further than ``threshold_``.
        """
        threshold = self.threshold_
        found = self._shortlist(image, polarity, self._voters)
        if found.query.min() == found.query.max():
            return None
        compared = Comparison.of(found)
        chances, nearest = self._vote(found, compared), self._neighbours(found, compared)
        own = next(each for each in nearest if each.label == self.classes_[chances.argmax()])
        if own.distance > threshold:
            return None
        return Recognition(own.label, float(chances.max()), own.example, own.distance, tuple(nearest[:_REASONS]))

    def nearest(self, image: Picture, *, count: int = _REASONS, polarity: Polarity = "auto") -> list[Neighbour]:
        """The taught examples that are most like a picture: the reason for an answer, or for a refusal.

        Parameters
        ----------
        image : path, Pillow image or array
        count : int
            The most examples to give, from 1 to 10,000.
        polarity : {"auto", "dark", "light"}
            The tone of the ink, in a picture of ink on ground.

        Returns
        -------
        list of Neighbour
            Nearest first.
        """
        self._check_ready()
        check_count("count", count, 1, 10_000)
        found = self._shortlist(image, polarity, max(count * (1 + self._in_tones), self._voters))  # ink may come twice
        return self._neighbours(found, Comparison.of(found))[:count]

    def repair(self, image: Picture, *, polarity: Polarity = "auto") -> Repair | None:
        """Redraw a picture's ink from the areas of the examples most like it.

        The picture need not have been taught: each area may come from another example.

        Parameters
        ----------
        image : path, Pillow image or array
        polarity : {"auto", "dark", "light"}
            The tone of the ink.

        Returns
        -------
        Repair or None
            Its masks have the picture's size, and every region that changed is a defect. None for a blank picture.
        """
        self._check_ready()
        index, seen = self._index(False), ink(read(image), polarity)
        guess = clean = despeckle(seen)
        if not clean.any():
            return None
        for _ in range(_ROUNDS):
            small = thumbnail(guess)
            to_picture = enlargement(small, *cv2.boundingRect(guess)) @ [[1, 0, -RIM], [0, 1, -RIM], [0, 0, 1]]
            (found,) = self._shortlists(index, [rimmed(small)], _DONORS)
            inks = [_forms(self.examples_[n], False)[0] for n in found.examples]
            donors = [(each, placement(each, self.rotation) @ to) for each, to in zip(inks, found.maps, strict=True)]
            whole = mend(seen, clean, to_picture @ placement(rimmed(small), self.rotation), donors)
            guess = despeckle(whole)
            if not guess.any():
                break
        if self._in_tones:
            found = self._shortlist(image, polarity, self._voters)
        return repair_of(self.classes_[self._vote(found).argmax()].item(), seen > 127, whole > 127)

    @property
    def _voters(self) -> int:
        return _VOTERS_AT_ANY_ANGLE if self.rotation else _VOTERS

    @property
    def _views(self) -> NDArray[np.float64]:
        return views(self.rotation, self.mirror, self._in_tones)

    def _check_settings(self) -> None:
        check_choice("rotation", self.rotation)
        check_choice("mirror", self.mirror)
        if self.max_distance is not None:
            check_number("max_distance", self.max_distance)

    def _examples(self, pictures: Sequence[Picture], polarity: Polarity, adding: bool) -> Iterator[Ink]:
        for index, image in enumerate(pictures):
            pixels = read(image, index)
            example = example_of(pixels, polarity)
            if pixels.min() == pixels.max() or example.min() == example.max():
                raise blank_error(image, index)
            yield example

    def _learn(self, examples: list[Ink], labels: NDArray[Any], adding: bool) -> None:
        # Tones are used if most examples of any label need them. A few smudged digits among clean ones change nothing.
        majorities = np.bincount(np.unique(labels, return_inverse=True)[1], [0.5 - is_ink(each) for each in examples])
        self._in_tones, self._thresholds = bool(majorities.max() > 0), {}
        if not adding:
            self._indexes = {(self.rotation, self._in_tones): self._indexed(examples, 0, self._in_tones)}

    def _restore(self, stored: store.Stored) -> None:
        super()._restore(stored)
        if stored.format == 1:  # it kept only ink, with no rim
            self.examples_ = [rimmed(example) for example in self.examples_]
        self._indexes = {}
        self._learn(self.examples_, self.labels_, adding=True)

    def _indexed(self, examples: list[Ink], first: int, in_tones: bool) -> Index:
        numbered = enumerate(examples[first:], first)
        return Index.of((n, canvas(form, self.rotation)) for n, each in numbered for form in _forms(each, in_tones))

    def _index(self, in_tones: bool) -> Index:
        """The index, brought up to date. That waits for a query, so that teaching in small pieces stays cheap."""
        index = self._indexes.get((self.rotation, in_tones))
        if index is None:
            index = self._indexed(self.examples_, 0, in_tones)
        elif (first := int(index.examples[-1]) + 1) < len(self.examples_):
            index = index.joined(self._indexed(self.examples_, first, in_tones))
        self._indexes[self.rotation, in_tones] = index
        return index

    def _query(self, pixels: NDArray[Any], polarity: Polarity) -> Ink:
        return example_of(pixels, polarity, as_seen=True) if self._in_tones else as_ink(pixels, polarity)

    def _shortlists(self, index: Index, queries: list[Ink], count: int) -> Iterator[Shortlist]:
        canvases = [canvas(query, self.rotation) for query in queries]
        return index.shortlists(canvases, self._views, self.labels_, count)

    def _shortlist(self, image: Picture, polarity: Polarity, count: int) -> Shortlist:
        return next(self._shortlists(self._index(self._in_tones), [self._query(read(image), polarity)], count))

    def _chances(self, images: Iterable[Picture], polarity: Polarity) -> Iterator[NDArray[np.float64]]:
        index = self._index(self._in_tones)
        queries = (self._query(read(image, n), polarity) for n, image in enumerate(picture_list(images)))
        while batch := list(islice(queries, _BATCH)):
            yield from map(self._vote, self._shortlists(index, batch, self._voters))

    def _vote(self, found: Shortlist, compared: Comparison | None = None) -> NDArray[np.float64]:
        voters = self.classes_.searchsorted(self.labels_[found.examples])
        if (voters[: _QUORUM_AT_ANY_ANGLE if self.rotation else _QUORUM] == voters[0]).all():
            return np.bincount(voters[:1], minlength=len(self.classes_)).astype(float)
        return (compared or Comparison.of(found)).chances(voters, len(self.classes_))

    def _neighbours(self, found: Shortlist, compared: Comparison) -> list[Neighbour]:
        """Each example of a shortlist once, nearest first."""
        nearest: dict[int, Neighbour] = {}
        for n in np.argsort(compared.distances, kind="stable"):
            example = int(found.examples[n])
            nearest.setdefault(example, Neighbour(self.labels_[example].item(), example, float(compared.distances[n])))
        return list(nearest.values())


def _forms(example: Ink, in_tones: bool) -> list[Ink]:
    """How an example meets queries. Among tones, ink matches either polarity; among ink, tones are cut to ink."""
    if is_ink(example):
        return [example, ~example] if in_tones else [example]
    return [example if in_tones else as_ink(example)]
