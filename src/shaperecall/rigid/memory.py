"""`ShapeMemory`: teach it, ask it, store it."""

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
from shaperecall.pictures.tones import Polarity, readings
from shaperecall.results import Match, Repair
from shaperecall.rigid.examples import Example, example_from, packed, unpacked
from shaperecall.rigid.library import Library
from shaperecall.rigid.query import Query
from shaperecall.rigid.repair import Box, Comparison, around, likeliest
from shaperecall.store import Stored

Region = Sequence[float] | None


class ShapeMemory(Classifier):
    """A memory of shapes that are the same each time, such as parts, symbols and silhouettes.

    Parameters
    ----------
    mirror : bool
        Whether to match mirror images too.
    angle_range : (float, float) or None
        The angles to look for, in degrees. It may wrap, as in (-20, 20) or (340, 20).
    scale_range : (float, float) or None
        The sizes to look for, relative to the taught picture. By default, any that is large enough to see.
    min_score : float
        The least score that `recognize` and `find` accept.
    tolerance : float or None
        How many pixels an edge may stray before it is a defect. By default 1.5, and more in a noisy picture or
        one that is much larger than the taught one.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    examples_ : list of Example
        The taught pictures, in the order of teaching.

    Notes
    -----
    Wherever it is taken, ``polarity`` says whether shapes are "dark" or "light"; with "auto", the ground is what
    surrounds them. A ``region``, (x0, y0, x1, y1) in pixels, is the only part of the picture that is searched.

    Examples
    --------
    >>> from shaperecall import ShapeMemory, samples
    >>> parts = samples.parts()
    >>> ShapeMemory().fit(list(parts.values()), list(parts)).recognize(parts["key"][::-1, ::-1]).label
    'key'
    """

    examples_: list[Example]
    _library: Library | None = None
    _checked = ""  # the settings that last passed

    def __init__(
        self,
        *,
        mirror: bool = False,
        angle_range: tuple[float, float] | None = None,
        scale_range: tuple[float, float] | None = None,
        min_score: float = 0.5,
        tolerance: float | None = None,
    ) -> None:
        self.mirror = mirror
        self.angle_range = angle_range
        self.scale_range = scale_range
        self.min_score = min_score
        self.tolerance = tolerance

    def fit(
        self,
        images: Iterable[Picture],
        labels: Iterable[Any],
        *,
        polarity: Polarity = "auto",
        ignore: Sequence[Picture | None] | None = None,
    ) -> Self:
        """Learn one shape from each picture, in place of all that was known. A label may have several pictures.

        ``ignore`` has a mask or None for each picture. Where a mask is true or white, nothing counts for or against.
        """
        self._hold(self._learned(images, labels, polarity, ignore, None))
        self._indexed()
        return self

    def partial_fit(
        self,
        images: Iterable[Picture],
        labels: Iterable[Any],
        classes: object = None,
        *,
        polarity: Polarity = "auto",
        ignore: Sequence[Picture | None] | None = None,
    ) -> Self:
        """Learn more shapes, as `fit` does. New labels are welcome, so scikit-learn's ``classes`` is not needed."""
        new = self._learned(images, labels, polarity, ignore, getattr(self, "classes_", None))
        return self._hold([*getattr(self, "examples_", []), *new])

    def forget(self, label: Any) -> Self:
        """Drop every picture of a label."""
        self._check_fitted()
        kept = [example for example in self.examples_ if example.label != label]
        if len(kept) == len(self.examples_):
            raise ShapeRecallError(f"cannot forget {label!r}, which is not among the {len(self.classes_)} labels")
        return self._hold(kept)

    def recognize(self, image: Picture, *, polarity: Polarity = "auto", region: Region = None) -> Match | None:
        """The one shape in a picture, or None if it is not one that was taught."""
        match = self._query(image, polarity, region, one=True).best()
        return match if match and match.score >= self.min_score else None

    def rank(self, image: Picture, *, polarity: Polarity = "auto", region: Region = None) -> list[Match]:
        """The best match of each label, accepted or not, highest score first. Empty for a blank picture."""
        return self._query(image, polarity, region, one=True).ranked()

    def find(self, image: Picture, *, polarity: Polarity = "auto", region: Region = None) -> list[Match]:
        """Every taught shape in a scene, one hit each, highest score first."""
        return self._query(image, polarity, region, one=False).found()

    def inspect(self, image: Picture, *, polarity: Polarity = "auto", region: Region = None) -> list[Repair]:
        """`find`, then `repair` each hit."""
        query = self._query(image, polarity, region, one=False)
        return query.repairs(query.found(), self.tolerance)

    def repair(self, image: Picture, match: Match | None = None, *, polarity: Polarity = "auto") -> Repair | None:
        """Give a shape back whole, with its defects. Without a match, `recognize` first; None if that fails.

        Only the match's surroundings count, and a neighbour that is itself a hit is not a defect.
        """
        self._check_fitted()
        self._check_settings()
        pixels = read(image)
        match = match or self.recognize(pixels, polarity=polarity)
        if match is None:
            return None
        if not isinstance(match, Match) or [e.label for e in self.examples_[match.example :][:1]] != [match.label]:
            raise ShapeRecallError("expected a Match that this memory gave since it was last changed")
        size = pixels.shape[:2]
        x0, y0, x1, y1 = region = around(match, 2.0, size)
        views = (Foreground(np.ascontiguousarray(tone[y0:y1, x0:x1])) for tone in readings(pixels, polarity))
        comparison = likeliest(Comparison(self.examples_, match, view, (x0, y0), size) for view in views)
        repair = comparison.repair(self.tolerance)
        if not any(defect.kind == "extra" for defect in repair.defects):
            return repair
        others = [hit for hit in self.find(pixels, polarity=polarity, region=region) if not comparison.is_same(hit)]
        return comparison.repair(self.tolerance, others) if others else repair

    def predict(self, images: Iterable[Picture]) -> NDArray[Any]:
        """The likeliest taught label for each picture, however poor the match."""
        self._check_fitted()
        queries = (self._query(image, "auto", None, one=True) for image in picture_list(images))
        matches = (query.best() or next(iter(query.ranked()), None) for query in queries)
        return np.array([match.label if match else self.classes_[0] for match in matches], self.classes_.dtype)

    def decision_function(self, images: Iterable[Picture]) -> NDArray[np.float64]:
        """The `rank` score of each picture (rows) for each of ``classes_`` (columns)."""
        self._check_fitted()
        rows = ({match.label: match.score for match in self.rank(image)} for image in picture_list(images))
        scores = [[row.get(label, 0.0) for label in self.classes_.tolist()] for row in rows]
        return np.array(scores).reshape(-1, len(self.classes_))

    def _learned(
        self,
        images: Iterable[Picture],
        labels: Iterable[Any],
        polarity: Polarity,
        ignore: Sequence[Picture | None] | None,
        known: NDArray[Any] | None,
    ) -> list[Example]:
        self._check_settings()
        pictures = picture_list(images)
        if not len(pictures):
            raise ShapeRecallError("expected at least one picture to teach")
        masks = [None] * len(pictures) if ignore is None else ignore
        if len(masks) != len(pictures):
            raise ShapeRecallError(
                f"ignore needs a mask or None for each of {len(pictures)} pictures, not {len(masks)}"
            )
        examples = []
        for n, label in enumerate(checked_labels(labels, len(pictures), known=known).tolist()):
            pixels, mask = read(pictures[n]), masks[n]
            try:
                examples.append(example_from(label, pixels, polarity, None if mask is None else read(mask)))
            except PictureError as error:
                raise PictureError(f"{name_of(pictures[n], n)}: {error}") from None
        return examples

    def _hold(self, examples: list[Example]) -> Self:
        self.examples_, self._library = examples, None
        self.classes_ = np.unique([example.label for example in examples])
        return self

    def _indexed(self) -> Library:
        """The index is built when first needed, so that teaching in many small steps stays cheap."""
        library = self._library
        if library is None or library.mirror != self.mirror:
            library = self._library = Library(self.examples_, bool(self.mirror))
        return library

    def _query(self, image: Picture, polarity: Polarity, region: Region, *, one: bool) -> Query:
        self._check_fitted()
        self._check_settings()
        library, pixels = self._indexed(), read(image)
        shapes = library.limited(self.angle_range, self.scale_range)
        return Query(library, shapes, pixels, polarity, _box(region, pixels.shape), self.min_score, one=one)

    def _check_settings(self) -> None:
        angles, scales, score, tolerance = self.angle_range, self.scale_range, self.min_score, self.tolerance
        if (settings := repr((self.mirror, angles, scales, score, tolerance))) == self._checked:
            return
        rules = {
            "mirror": (isinstance(self.mirror, bool | np.bool_), "True or False"),
            "angle_range": (angles is None or _are_numbers(angles, 2), "None or two angles in degrees"),
            "scale_range": (
                scales is None or (_are_numbers(scales, 2) and 0 < scales[0] <= scales[1]),
                "None or (least, most), with 0 < least <= most",
            ),
            "min_score": (_are_numbers([score], 1) and 0 <= score <= 1, "a number from 0 to 1"),
            "tolerance": (
                tolerance is None or (_are_numbers([tolerance], 1) and tolerance >= 0),
                "None or a number of pixels, 0 or more",
            ),
        }
        for name, (holds, expected) in rules.items():
            if not holds:
                raise ShapeRecallError(f"{name} must be {expected}, not {getattr(self, name)!r}")
        self._checked = settings

    def _state(self) -> dict[str, NDArray[Any]]:
        self._check_settings()
        return packed(self.examples_, self.classes_)

    def _restore(self, stored: Stored) -> None:
        self._check_settings()
        self.examples_ = unpacked(stored, self.classes_)


def _are_numbers(values: Any, count: int) -> bool:
    is_list = isinstance(values, Sequence | np.ndarray) and len(values) == count
    return is_list and all(isinstance(value, float | int | Real) and math.isfinite(value) for value in values)


def _box(region: Region, size: tuple[int, ...]) -> Box:
    """A region in whole pixels, within the picture."""
    if region is None:
        return 0, 0, size[1], size[0]
    if not _are_numbers(region, 4):
        raise ShapeRecallError(f"region must be four numbers, (x0, y0, x1, y1), not {region!r}")
    x0, y0 = max(math.floor(region[0]), 0), max(math.floor(region[1]), 0)
    x1, y1 = min(math.ceil(region[2]), size[1]), min(math.ceil(region[3]), size[0])
    if x0 >= x1 or y0 >= y1:
        raise ShapeRecallError(f"the region {tuple(region)} holds none of a picture of {size[1]} x {size[0]} pixels")
    return x0, y0, x1, y1
