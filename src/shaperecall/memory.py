"""`ShapeMemory`: teach it, ask it, store it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shaperecall.estimator import checked_labels, decision_values
from shaperecall.geometry.calibration import Calibration
from shaperecall.geometry.regions import Region, Window, are_numbers
from shaperecall.inspection.memory import InspectingMemory
from shaperecall.inspection.scene import Scene
from shaperecall.matching.consensus import consensus
from shaperecall.matching.index import Bounds, TemplateIndex
from shaperecall.matching.query import Query
from shaperecall.pictures.read import Picture, picture_list
from shaperecall.pictures.resolution import taught_dpi
from shaperecall.pictures.tones import Polarity
from shaperecall.results import Match
from shaperecall.settings import check, check_choice, check_number
from shaperecall.store import Stored
from shaperecall.templates.cad import is_drawing
from shaperecall.templates.example import Example
from shaperecall.templates.lessons import examples_from
from shaperecall.templates.storage import pack_examples, unpack_examples

Masks = Sequence[Picture | None] | None
PixelSizes = float | Sequence[float | None] | None


class ShapeMemory(InspectingMemory):
    """A memory of shapes that are the same each time, such as parts, symbols and pieces of photographs.

    Parameters
    ----------
    mirror : bool
        Whether to match mirror images too.
    angle_range : (float, float) or None
        The angles to look for, in degrees. It may wrap, as in (-20, 20) or (340, 20).
    scale_range : (float, float) or None
        The sizes to look for, relative to the taught picture. By default, any that is large enough to see.
        Inspection passes only these sizes, and by default only the taught one.
    min_score : float
        The least score that `recognize` and `find` accept.
    tolerance : float or None
        How many pixels an edge may stray before it is a defect. By default it follows the picture's noise.
    max_stretch : float
        A copy may be this much longer one way than the other, relative to the taught picture: 0.35 is 35%.
    perspective : bool
        Whether to fit a full homography, for a plane that is seen at a slant.
    calibration : Calibration or None
        How the camera sees the working plane. Matching and measuring then happen on that plane, and results gain
        millimetres. Set it before teaching from the camera's pictures.
    min_defect_area : float
        Smaller defects and foreign objects are let be. In square millimetres with a calibration, otherwise in pixels.
    allow_foreign : bool
        Whether `verdict` lets objects be that lie apart from every part.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    examples_ : list of Example
        The taught pictures, in the order of teaching.
    exclusions_ : list of Example
        The pictures that were taught as none of the shapes.
    dpi_ : float or None
        The resolution at which PDF pages are searched: that of the first symbol that was taught from a PDF.
    variations_ : dict
        For each index into ``examples_`` that has good parts, its Variation, with ``count`` and ``outliers``.
    grips_ : dict
        For each such index that has a grip, the point in that example's picture.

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

    exclusions_: list[Example]
    _index: TemplateIndex | None = None
    _checked = ""  # the settings that last passed

    def __init__(
        self,
        *,
        mirror: bool = False,
        angle_range: tuple[float, float] | None = None,
        scale_range: tuple[float, float] | None = None,
        min_score: float = 0.5,
        tolerance: float | None = None,
        max_stretch: float = 0.35,
        perspective: bool = False,
        calibration: Calibration | None = None,
        min_defect_area: float = 0.0,
        allow_foreign: bool = False,
    ) -> None:
        self.mirror = mirror
        self.angle_range = angle_range
        self.scale_range = scale_range
        self.min_score = min_score
        self.tolerance = tolerance
        self.max_stretch = max_stretch
        self.perspective = perspective
        self.calibration = calibration
        self.min_defect_area = min_defect_area
        self.allow_foreign = allow_foreign

    def fit(
        self,
        images: Iterable[Any],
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
            A DXF or SVG file, or a `Drawing`, is a picture too. With a calibration it has its true size.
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
        new = self._learn(pictures, names, None, boxes=boxes, polarity=polarity, ignore=ignore, pixel_size=pixel_size)
        self._hold(new, [], ())
        self.dpi_ = _dpi_of(new, pictures)
        self._indexed()
        return self

    def partial_fit(
        self,
        images: Iterable[Any],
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
        new = self._learn(
            pictures, names, self.dpi_, boxes=boxes, polarity=polarity, ignore=ignore, pixel_size=pixel_size
        )
        old, self.dpi_ = getattr(self, "examples_", []), self.dpi_ or _dpi_of(new, pictures)
        return self._hold([*old, *new], getattr(self, "exclusions_", []), range(len(old)))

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
        new = self._learn(pictures, [None] * len(pictures), self.dpi_, boxes=boxes)
        return self._hold(self.examples_, [*self.exclusions_, *new], range(len(self.examples_)))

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
        kept = [n for n, example in enumerate(self.examples_) if example.label != label]
        self.dpi_ = self.dpi_ if kept else None
        return self._hold([self.examples_[n] for n in kept], self.exclusions_, kept)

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
        if label in self._limits:
            self._limits = {new: self._limits[label]} | self._limits
        return self._hold(renamed, self.exclusions_, range(len(renamed)))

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
        scene = self._scene(image, region)
        match = self._query(scene, polarity).best()
        return next(iter(self._reported(scene, [match])), None) if match and match.accepted else None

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
        scene = self._scene(image, region)
        return self._reported(scene, self._query(scene, polarity).ranked())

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
        scene = self._scene(image, region)
        return self._reported(scene, self._query(scene, polarity).found(near_misses))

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
        queries = (self._query(self._scene(image, None), "auto") for image in picture_list(images))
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

    def _learn(self, pictures: Sequence[Any], labels: list[Any], dpi: float | None, **options: Any) -> list[Example]:
        self._check_settings()
        return examples_from(pictures, labels, dpi=dpi, calibration=self.calibration, **options)

    def _hold(self, examples: list[Example], exclusions: list[Example], kept: Sequence[int]) -> Self:
        """Take new examples, the first of which are the old ones at the ``kept`` places."""
        self._keep(examples, kept)
        self.exclusions_, self._index = exclusions, None
        self.classes_ = np.unique([example.label for example in examples])
        return self

    def _indexed(self) -> TemplateIndex:
        """The index is built when first needed, so that teaching in many small steps stays cheap."""
        index = self._index
        if index is None or index.mirror != self.mirror:
            index = self._index = TemplateIndex(
                [*self.examples_, *self.exclusions_], bool(self.mirror), consensus(self.examples_)
            )
        return index

    def _query(
        self, scene: Scene, polarity: Polarity, window: Window | None = None, *, any_size: bool = False
    ) -> Query:
        if polarity != "auto":
            check_choice("polarity", polarity, ("auto", "dark", "light"))
        angles = None if self.angle_range is None else (self.angle_range[0], self.angle_range[1])
        bounds = Bounds(
            angles, None if any_size else self._scales(), self.max_stretch, bool(self.perspective), polarity
        )
        return Query(self._indexed(), bounds, scene.pixels, window or scene.window, self.min_score)

    def _scales(self) -> tuple[float, float] | None:
        """``scale_range`` for the search, which counts in taught pixels, whatever their size."""
        if self.scale_range is None:
            return None
        size = self._pixel_size
        ratios = [(each.pixel_size or size) / size for each in self.examples_] if size else [1]
        return self.scale_range[0] * min(ratios), self.scale_range[1] * max(ratios)

    def _reported(self, scene: Scene, matches: list[Match]) -> list[Match]:
        return [self._inspector.reported(scene, match, self.grips_) for match in scene.in_region(matches)]

    def _check_settings(self) -> None:
        angles, scales, tolerance = self.angle_range, self.scale_range, self.tolerance
        settings = repr([getattr(self, name) for name in _SETTINGS])
        if settings == self._checked:
            return
        check_choice("mirror", self.mirror)
        check_choice("perspective", self.perspective)
        check("angle_range", angles, angles is None or are_numbers(angles, 2), "None or two angles in degrees")
        ordered = scales is None or (are_numbers(scales, 2) and 0 < scales[0] <= scales[1])
        check("scale_range", scales, ordered, "None or (least, most), with 0 < least <= most")
        check_number("min_score", self.min_score, 0, 1)
        check_number("max_stretch", self.max_stretch, 0, 1)
        check_number("tolerance", 0 if tolerance is None else tolerance)
        check_number("min_defect_area", self.min_defect_area)
        check_choice("allow_foreign", self.allow_foreign)
        check(
            "calibration", self.calibration, isinstance(self.calibration, Calibration | None), "None or a Calibration"
        )
        self._checked = settings

    def _state(self) -> dict[str, NDArray[Any]]:
        self._check_settings()
        dpi = {"dpi": np.array([self.dpi_], np.float64)} if self.dpi_ else {}
        return pack_examples(self.examples_, self.exclusions_, self.classes_) | dpi | super()._state()

    def _restore(self, stored: Stored) -> None:
        if calibration := stored.settings.get("calibration"):
            self.calibration = Calibration.from_dict(calibration)
        self._check_settings()
        examples, self.exclusions_ = unpack_examples(stored, self.classes_)
        if "dpi" in stored.arrays:
            self.dpi_ = float(stored.array("dpi", np.float64, (1,))[0])
            stored.require(self.dpi_ > 0, "its resolution is impossible")
        self._keep(examples, ())
        super()._restore(stored)


def _dpi_of(examples: list[Example], pictures: Sequence[Any]) -> float | None:
    """The resolution that new examples call for. A drawing's size says nothing of a symbol's size on paper."""
    pairs = zip(examples, pictures, strict=True)
    return taught_dpi(example.pixel_size for example, picture in pairs if not is_drawing(picture))


_SETTINGS = tuple(ShapeMemory._defaults())
