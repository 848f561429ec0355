"""`ShapeMemory`: teach, ask and store. The search itself is in `search`."""

import cmath
import math
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shaperecall.errors import PictureError, ShapeRecallError
from shaperecall.estimator import Classifier, checked_labels
from shaperecall.pictures.foreground import Foreground
from shaperecall.pictures.read import Picture, name_of, picture_list, read
from shaperecall.pictures.tones import Polarity, readings, tones
from shaperecall.pose import Pose
from shaperecall.results import Match, Repair
from shaperecall.rigid.examples import Example, example_from
from shaperecall.rigid.library import Library
from shaperecall.rigid.repair import Comparison
from shaperecall.rigid.search import Search
from shaperecall.store import Stored


class ShapeMemory(Classifier):
    def __init__(self, *, mirror=False, angle_range=None, scale_range=None, min_score=0.5, tolerance=None):
        self.mirror = mirror
        self.angle_range = angle_range
        self.scale_range = scale_range
        self.min_score = min_score
        self.tolerance = tolerance

    def fit(self, images, labels, *, polarity="auto", ignore=None):
        self.examples_ = []
        return self.partial_fit(images, labels, polarity=polarity, ignore=ignore)

    def partial_fit(self, images, labels, *, polarity="auto", ignore=None):
        images = picture_list(images)
        labels = checked_labels(labels, len(images))
        new = []
        for n, (image, label) in enumerate(zip(images, labels.tolist())):
            pixels = read(image)
            mask = None if ignore is None or ignore[n] is None else read(ignore[n]) > 0
            try:
                new.append(example_from(label, pixels, polarity, mask))
            except PictureError as error:
                raise PictureError(f"{name_of(image, n)}: {error}") from None
        return self._hold([*getattr(self, "examples_", []), *new])

    def forget(self, label):
        return self._hold([e for e in self.examples_ if e.label != label])

    def _hold(self, examples):
        self.examples_ = examples
        self.classes_ = np.unique([e.label for e in examples])
        self._library = Library(examples, self.mirror)
        return self

    def _search(self, image, polarity, region, one):
        self._check_fitted()
        search = Search(self._library, self._library.limited(self.angle_range, self.scale_range), Foreground(tones(read(image), polarity)))
        return search, search.run(one)

    def _match(self, fit):
        n, mirrored = self._library.sources[fit["shape"]]
        example, shape = self.examples_[n], self._library.members[fit["shape"]]
        centre, turn = complex(fit["centre"]), complex(fit["turn"])
        hull = centre + turn * shape.hull
        angle = -math.degrees(cmath.phase(turn)) % (360 / example.symmetry) if example.symmetry else 0.0
        pose = Pose(centre.real, centre.imag, angle, abs(turn) / shape.radius, mirrored, example.origin)
        box = tuple(float(v) for v in (hull.real.min(), hull.imag.min(), hull.real.max(), hull.imag.max()))
        return Match(example.label, n, float(fit["score"]), pose, box, float(fit["coverage"]), float(fit["clutter"]), float(fit["error"]), float(fit["offset"]), example.symmetry)

    def rank(self, image, *, polarity="auto", region=None):
        search, fits = self._search(image, polarity, region, True)
        best = {}
        for fit in search.polished(fits[np.sort(np.unique(fits["shape"], return_index=True)[1])]):
            match = self._match(fit)
            best.setdefault(match.label, match)
        return list(best.values())

    def recognize(self, image, *, polarity="auto", region=None):
        ranked = self.rank(image, polarity=polarity)
        return ranked[0] if ranked and ranked[0].score >= self.min_score else None

    def find(self, image, *, polarity="auto", region=None):
        search, fits = self._search(image, polarity, region, False)
        return [self._match(fit) for fit in search.polished(search.hits(fits, self.min_score))]

    def inspect(self, image, *, polarity="auto", region=None):
        found = self.find(image, polarity=polarity)
        fg = Foreground(tones(read(image), polarity))
        return [Comparison(self.examples_, m, fg, (0, 0), fg.tones.shape).repair(self.tolerance, [o for o in found if o is not m]) for m in found]

    def repair(self, image, match=None, *, polarity="auto"):
        match = match or self.recognize(image, polarity=polarity)
        fg = Foreground(tones(read(image), polarity))
        return match and Comparison(self.examples_, match, fg, (0, 0), fg.tones.shape).repair(self.tolerance)

    def decision_function(self, images):
        rows = [{m.label: m.score for m in self.rank(image)} for image in picture_list(images)]
        return np.array([[row.get(label, 0) for label in self.classes_] for row in rows])

    def predict(self, images):
        return np.array([r[0].label if (r := self.rank(image)) else self.classes_[0] for image in picture_list(images)])

    def _state(self):
        examples = self.examples_
        return {
            "labels": np.searchsorted(self.classes_, [e.label for e in examples]).astype(np.int64),
            "sizes": np.array([e.ink.shape for e in examples], np.int64),
            "ink": np.concatenate([e.ink.ravel() for e in examples]),
        }

    def _restore(self, stored):
        labels = self.classes_[stored.array("labels", np.int64, (None,))].tolist()
        sizes = stored.array("sizes", np.int64, (len(labels), 2))
        inks = np.split(stored.array("ink", np.uint8, (int(sizes.prod(1).sum()),)), np.cumsum(sizes.prod(1))[:-1])
        self._hold([Example(label, ink.reshape(size)) for label, ink, size in zip(labels, inks, sizes)])
