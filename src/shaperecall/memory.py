"""`ShapeMemory`: teach it, ask it, store it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shaperecall.errors import PictureError, ShapeRecallError
from shaperecall.estimator import Classifier, checked_labels, decision_values
from shaperecall.inspection.criteria import Criteria
from shaperecall.inspection.inspector import Inspector
from shaperecall.matching.index import Bounds, TemplateIndex
from shaperecall.matching.query import Query
from shaperecall.pictures.read import Picture, name_of, picture_list, read, read_with_pixel_size
from shaperecall.pictures.resolution import taught_dpi
from shaperecall.pictures.tones import Polarity
from shaperecall.results import Match, Repair, Verdict
from shaperecall.settings import check, check_choice, check_number
from shaperecall.store import Stored
from shaperecall.templates.boxes import Box
from shaperecall.templates.example import Example, example_from
from shaperecall.templates.storage import pack_examples, unpack_examples

Region = Sequence[float] | None
Masks = Sequence[Picture | None] | None
PixelSizes = float | Sequence[float | None] | None


class ShapeMemory(Classifier):
    """A memory of shapes that are the same each time, such as parts, symbols and pieces of photographs.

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
        How many pixels an edge may stray before it is a defect. By default it follows the picture's noise.
    max_stretch : float
        A copy may be this much longer one way than the other, relative to the taught picture: 0.12 is 12%.
    perspective : bool
        Whether to fit a full homography, for a plane that is seen at a slant.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    examples_ : list of Example
        The taught pictures, in the order of teaching.
    exclusions_ : list of Example
        The pictures that were taught as none of the shapes.

    Notes
    -----
    Wherever it is taken, ``polarity`` says whether silhouettes are "dark" or "light"; "auto" takes either.
    A ``region``, (x0, y0, x1, y1) in pixels, is the only part of the picture that is searched.

    Examples
    --------
    >>> from shaperecall import ShapeMemory, samples
    >>> parts = samples.parts()
    >>> ShapeMemory().fit(list(parts.values()), list(parts)).recognize(parts["key"][::-1, ::-1]).label
    'key'
    """

    examples_: list[Example]
    exclusions_: list[Example]
    _index: TemplateIndex | None = None
    _inspector: Inspector
    _checked = ""  # the settings that last passed

    def __init__(
        self,
        *,
        mirror: bool = False,
        angle_range: tuple[float, float] | None = None,
        scale_range: tuple[float, float] | None = None,
        min_score: float = 0.5,
        tolerance: float | None = None,
        max_stretch: float = 0.12,
        perspective: bool = False,
    ) -> None:
        self.mirror = mirror
        self.angle_range = angle_range
        self.scale_range = scale_range
        self.min_score = min_score
        self.tolerance = tolerance
        self.max_stretch = max_stretch
        self.perspective = perspective

    @property
    def dpi_(self) -> float | None:
        """The resolution at which PDF pages are searched: that of the symbols that were taught from a PDF."""
        return taught_dpi(example.pixel_size for example in getattr(self, "examples_", ()))

    def fit(
        self,
        images: Iterable[Picture],
        labels: Iterable[Any],
        *,
        boxes: Sequence[Region] | None = None,
        polarity: Polarity = "auto",
        ignore: Masks = None,
        pixel_size: PixelSizes = None,
    ) -> Self:
        """Learn one shape from each picture, in place of all that was known.

        Parameters
        ----------
        images : list of pictures
        labels : list
            One for each picture. A label may have several pictures.
        boxes : list of (x0, y0, x1, y1) or None, optional
            For each picture, the pixels to teach. Wires and text that run out of a box are not learned.
        polarity : {"auto", "dark", "light"}
        ignore : list of masks or None, optional
            For each picture, a mask of its size or its box's. Where that is true or white, nothing counts.
        pixel_size : float or list of float, optional
            Millimetres to a pixel, for pages of a PDF that were rendered beforehand.

        Returns
        -------
        self
        """
        pictures = picture_list(images)
        names = checked_labels(labels, len(pictures)).tolist()
        self._hold(self._learn(pictures, names, boxes, polarity, ignore, pixel_size, None), [])
        self._indexed()
        return self

    def partial_fit(
        self,
        images: Iterable[Picture],
        labels: Iterable[Any],
        classes: object = None,
        *,
        boxes: Sequence[Region] | None = None,
        polarity: Polarity = "auto",
        ignore: Masks = None,
        pixel_size: PixelSizes = None,
    ) -> Self:
        """Learn more shapes, or a copy that was missed.

        Parameters
        ----------
        images, labels, boxes, polarity, ignore, pixel_size
            As for `fit`.
        classes
            Not used: new labels are welcome at any time.

        Returns
        -------
        self
        """
        pictures = picture_list(images)
        names = checked_labels(labels, len(pictures), known=getattr(self, "classes_", None)).tolist()
        new = self._learn(pictures, names, boxes, polarity, ignore, pixel_size, self.dpi_)
        return self._hold([*getattr(self, "examples_", []), *new], getattr(self, "exclusions_", []))

    def exclude(self, images: Iterable[Picture], *, boxes: Sequence[Region] | None = None) -> Self:
        """Learn that some things are none of the taught shapes. A place that one of them explains better is no hit.

        Parameters
        ----------
        images, boxes
            As for `fit`.

        Returns
        -------
        self
        """
        self._check_fitted()
        pictures = picture_list(images)
        new = self._learn(pictures, [None] * len(pictures), boxes, "auto", None, None, self.dpi_)
        return self._hold(self.examples_, [*self.exclusions_, *new])

    def forget(self, label: Any) -> Self:
        """Drop every picture of a label.

        Parameters
        ----------
        label
            One of ``classes_``.

        Returns
        -------
        self
        """
        self._check_known(label, "forget")
        return self._hold([example for example in self.examples_ if example.label != label], self.exclusions_)

    def rename(self, label: Any, new: Any) -> Self:
        """Give a label's pictures another label, which may be one that has pictures already.

        Parameters
        ----------
        label
            One of ``classes_``.
        new
            A label of the same type.

        Returns
        -------
        self
        """
        self._check_known(label, "rename")
        [new] = checked_labels([new], 1, known=self.classes_).tolist()
        renamed = [replace(each, label=new) if each.label == label else each for each in self.examples_]
        return self._hold(renamed, self.exclusions_)

    def recognize(self, image: Picture, *, polarity: Polarity = "auto", region: Region = None) -> Match | None:
        """Name the one shape in a picture.

        Parameters
        ----------
        image : picture
        polarity, region
            See the class's notes.

        Returns
        -------
        Match or None
            None if it is not one that was taught.
        """
        match = self._query(image, polarity, region).best()
        return match if match and match.accepted else None

    def rank(self, image: Picture, *, polarity: Polarity = "auto", region: Region = None) -> list[Match]:
        """The best match of each label, accepted or not.

        Parameters
        ----------
        image, polarity, region
            As for `recognize`.

        Returns
        -------
        list of Match
            Highest score first. Empty for a blank picture.
        """
        return self._query(image, polarity, region).ranked()

    def find(
        self, image: Picture, *, polarity: Polarity = "auto", region: Region = None, near_misses: bool = False
    ) -> list[Match]:
        """Every taught shape in a scene, one hit each.

        Parameters
        ----------
        image, polarity, region
            As for `recognize`.
        near_misses : bool
            Whether the candidates that score a little under ``min_score`` follow the hits, with ``accepted`` false.

        Returns
        -------
        list of Match
            Highest score first.
        """
        return self._query(image, polarity, region).found(near_misses)

    def verdict(
        self, image: Picture, *, polarity: Polarity = "auto", region: Region = None, expect: int | None = None
    ) -> Verdict:
        """Pass or fail a picture."""
        pixels = read(image, dpi=self.dpi_)
        found, box = self.find(pixels, polarity=polarity, region=region), region and _box(region, pixels.shape)
        return self._inspector.verdict(pixels, found, self._criteria(), region=box or None, expect=expect)

    def inspect(self, image: Picture, *, polarity: Polarity = "auto", region: Region = None) -> list[Repair]:
        """`find`, then `repair` each hit."""
        return list(self.verdict(image, polarity=polarity, region=region).parts)

    def repair(self, image: Picture, match: Match | None = None, *, polarity: Polarity = "auto") -> Repair | None:
        """Give a shape back whole, with its defects. Without a match, `recognize` first; None if that fails.

        Only the match's surroundings count, and a neighbour that is itself a hit is not a defect.
        """
        self._check_fitted()
        self._check_settings()
        pixels = read(image, dpi=self.dpi_)
        match = match or self.recognize(pixels, polarity=polarity)
        if match is None:
            return None
        if not isinstance(match, Match) or [e.label for e in self.examples_[match.example :][:1]] != [match.label]:
            raise ShapeRecallError("expected a Match that this memory gave since it was last changed")
        return self._inspector.repair(
            pixels, match, self._criteria(), find=lambda region: self.find(pixels, region=region, polarity=polarity)
        )

    def predict(self, images: Iterable[Picture]) -> NDArray[Any]:
        """The likeliest taught label for each picture, however poor the match.

        Parameters
        ----------
        images : list of pictures

        Returns
        -------
        ndarray of shape (n_images,)
        """
        self._check_fitted()
        queries = (self._query(image, "auto", None) for image in picture_list(images))
        matches = (query.best() or next(iter(query.ranked()), None) for query in queries)
        return np.array([match.label if match else self.classes_[0] for match in matches], self.classes_.dtype)

    def decision_function(self, images: Iterable[Picture]) -> NDArray[np.float64]:
        """The `rank` score of each picture for each label.

        Parameters
        ----------
        images : list of pictures

        Returns
        -------
        ndarray of shape (n_images, n_classes)
            With two labels, of shape (n_images,): the second's score less the first's.
        """
        self._check_fitted()
        rows = ({match.label: match.score for match in self.rank(image)} for image in picture_list(images))
        scores = [[row.get(label, 0.0) for label in self.classes_.tolist()] for row in rows]
        return decision_values(np.array(scores).reshape(-1, len(self.classes_)))

    def _learn(
        self,
        pictures: Sequence[Picture],
        labels: list[Any],
        boxes: Sequence[Region] | None,
        polarity: Polarity,
        ignore: Masks,
        pixel_size: PixelSizes,
        dpi: float | None,
    ) -> list[Example]:
        self._check_settings()
        check_choice("polarity", polarity, ("auto", "dark", "light"))
        sizes = [pixel_size] * len(pictures) if isinstance(pixel_size, float | int) else pixel_size
        given = (_each(*pair, len(pictures)) for pair in (("boxes", boxes), ("ignore", ignore), ("pixel_size", sizes)))
        examples = []
        for n, (label, box, mask, size) in enumerate(zip(labels, *given, strict=True)):
            check("pixel_size", size, size is None or (_are_numbers([size], 1) and size > 0), "millimetres above 0")
            if n == 0 or pictures[n] is not pictures[n - 1]:  # many boxes may lie on one sheet
                pixels, own = read_with_pixel_size(pictures[n], n, dpi=dpi)
            try:
                box = None if box is None else _box(box, pixels.shape, "box")
                mask = None if mask is None else read(mask)
                examples.append(
                    example_from(label, pixels, box=box, polarity=polarity, ignore=mask, pixel_size=size or own)
                )
            except PictureError as error:
                raise PictureError(f"{name_of(pictures[n], n)}: {error}") from None
        return examples

    def _hold(self, examples: list[Example], exclusions: list[Example]) -> Self:
        self.examples_, self.exclusions_, self._index, self._inspector = examples, exclusions, None, Inspector(examples)
        self.classes_ = np.unique([example.label for example in examples])
        return self

    def _indexed(self) -> TemplateIndex:
        """The index is built when first needed, so that teaching in many small steps stays cheap."""
        index = self._index
        if index is None or index.mirror != self.mirror:
            index = self._index = TemplateIndex([*self.examples_, *self.exclusions_], bool(self.mirror))
        return index

    def _query(self, image: Picture, polarity: Polarity, region: Region) -> Query:
        self._check_fitted()
        self._check_settings()
        if polarity != "auto":
            check_choice("polarity", polarity, ("auto", "dark", "light"))
        pixels = read(image, dpi=None if isinstance(image, np.ndarray) else self.dpi_)
        angles, scales = (None if pair is None else (pair[0], pair[1]) for pair in (self.angle_range, self.scale_range))
        bounds = Bounds(angles, scales, self.max_stretch, bool(self.perspective), polarity)
        return Query(self._indexed(), bounds, pixels, _box(region, pixels.shape), self.min_score)

    def _criteria(self) -> Criteria:
        return Criteria(tolerance=self.tolerance, scale_range=self.scale_range, perspective=self.perspective)

    def _check_known(self, label: Any, verb: str) -> None:
        self._check_fitted()
        if all(example.label != label for example in self.examples_):
            raise ShapeRecallError(f"cannot {verb} {label!r}, which is not among the {len(self.classes_)} labels")

    def _check_settings(self) -> None:
        angles, scales, tolerance = self.angle_range, self.scale_range, self.tolerance
        settings = repr((self.mirror, angles, scales, self.min_score, tolerance, self.max_stretch, self.perspective))
        if settings == self._checked:
            return
        check_choice("mirror", self.mirror)
        check_choice("perspective", self.perspective)
        check("angle_range", angles, angles is None or _are_numbers(angles, 2), "None or two angles in degrees")
        ordered = scales is None or (_are_numbers(scales, 2) and 0 < scales[0] <= scales[1])
        check("scale_range", scales, ordered, "None or (least, most), with 0 < least <= most")
        check_number("min_score", self.min_score, 0, 1)
        check_number("max_stretch", self.max_stretch, 0, 1)
        check_number("tolerance", 0 if tolerance is None else tolerance)
        self._checked = settings

    def _state(self) -> dict[str, NDArray[Any]]:
        self._check_settings()
        return pack_examples(self.examples_, self.exclusions_, self.classes_)

    def _restore(self, stored: Stored) -> None:
        self._check_settings()
        self.examples_, self.exclusions_ = unpack_examples(stored, self.classes_)
        self._inspector = Inspector(self.examples_)


def _each(name: str, values: Sequence[Any] | None, count: int) -> Sequence[Any]:
    """An option that has a value or None for each picture."""
    if values is None:
        return [None] * count
    if not isinstance(values, Sequence | np.ndarray) or len(values) != count:
        raise ShapeRecallError(f"{name} must be a list with a value or None for each of the {count} pictures")
    return values


def _are_numbers(values: Any, count: int) -> bool:
    is_list = isinstance(values, Sequence | np.ndarray) and len(values) == count
    return is_list and all(isinstance(value, float | int | Real) and math.isfinite(value) for value in values)


def _box(region: Region, size: tuple[int, ...], name: str = "region") -> Box:
    """A region or box in whole pixels, within the picture."""
    if region is None:
        return 0, 0, size[1], size[0]
    if not _are_numbers(region, 4):
        raise ShapeRecallError(f"{name} must be four numbers, (x0, y0, x1, y1), not {region!r}")
    x0, y0 = max(math.floor(region[0]), 0), max(math.floor(region[1]), 0)
    x1, y1 = min(math.ceil(region[2]), size[1]), min(math.ceil(region[3]), size[0])
    if x0 >= x1 or y0 >= y1:
        raise PictureError(f"the {name} {tuple(region)} holds none of a picture of {size[1]} x {size[0]} pixels")
    return x0, y0, x1, y1
