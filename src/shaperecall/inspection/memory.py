"""The calls of `ShapeMemory` that inspect parts, and that set what parts are held to."""

import warnings
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from shaperecall.errors import PictureError, ShapeRecallError
from shaperecall.estimator import Classifier
from shaperecall.geometry.calibration import Calibration
from shaperecall.geometry.regions import Region, Window, are_numbers, for_each, if_warping, window_of
from shaperecall.inspection import storage
from shaperecall.inspection.criteria import Criteria
from shaperecall.inspection.inspector import Inspector
from shaperecall.inspection.limits import Limit, Limits, updated
from shaperecall.inspection.scene import Scene
from shaperecall.inspection.variation import GoodPart, Variation, learn
from shaperecall.matching.query import Query
from shaperecall.pictures.read import Picture, name_of, picture_list, read
from shaperecall.pictures.tones import Polarity
from shaperecall.results import Dimensions, Match, Point, Repair, Verdict
from shaperecall.settings import check, check_choice, check_count
from shaperecall.store import Stored
from shaperecall.templates.example import Example

_UNUSABLE = 0.1  # of the good pictures: so many may show no usable part, and be left out
_SPECK_SIZE, _SPECK_SCORE = 0.25, 0.9


class InspectingMemory(Classifier):
    """The half of `ShapeMemory` that judges what the other half finds. Its settings are described there."""

    scale_range: tuple[float, float] | None
    tolerance: float | None
    perspective: bool
    calibration: Calibration | None
    min_defect_area: float
    allow_foreign: bool

    examples_: list[Example]
    dpi_: float | None = None
    variations_: dict[int, Variation]
    grips_: dict[int, Point]
    _limits: dict[Any, Limits]
    _inspector: Inspector

    @property
    def limits_(self) -> dict[Any, dict[str, tuple[float, float]]]:
        """For each label that has limits, the least and the most of each limited dimension."""
        return {label: dict(limits.bounds) for label, limits in self._limits.items()}

    def verdict(
        self, image: Picture, *, polarity: Polarity = "auto", region: Region = None, expect: int | None = None
    ) -> Verdict:
        """Pass or fail a picture from a fixed camera.

        It fails for a defect, a wrong size, a part not wholly seen, a dimension past its limit, an object on plain
        ground that no taught part explains, or a wrong number of parts.

        Parameters
        ----------
        image : picture
        polarity, region
            See the class's notes. A part that is found in the region is inspected whole.
        expect : int, optional
            How many parts there must be. By default, one or more.

        Returns
        -------
        Verdict
        """
        if expect is not None:
            check_count("expect", expect, 0, 1_000_000)
        scene = self._scene(image, region)
        return self._inspector.verdict(scene, self._parts_in(scene, polarity), self._criteria(), expect)

    def inspect(self, image: Picture, *, polarity: Polarity = "auto", region: Region = None) -> list[Repair]:
        """Every taught part in a picture, with its defects, dimensions and reasons to fail.

        This says nothing of missing parts and foreign objects; `verdict` does.

        Parameters
        ----------
        image, polarity, region
            As for `verdict`.

        Returns
        -------
        list of Repair
            With those of a wrong size.
        """
        scene = self._scene(image, region)
        return self._inspector.parts(scene, self._parts_in(scene, polarity), self._criteria())

    def repair(self, image: Picture, match: Match | None = None, *, polarity: Polarity = "auto") -> Repair | None:
        """Give one shape back whole, with its defects.

        Only the match's surroundings count, and a neighbour that is itself a hit is no defect.

        Parameters
        ----------
        image : picture
        match : Match, optional
            One that this memory gave for the picture. By default, that of `recognize`.
        polarity
            See the class's notes.

        Returns
        -------
        Repair or None
            None if no match is given, and none is recognised.
        """
        scene = self._scene(image, None)
        if match is None:
            match = self._query(scene, polarity).best()
            if match is None or not match.accepted:
                return None
        elif not isinstance(match, Match) or [e.label for e in self.examples_[match.example :][:1]] != [match.label]:
            raise ShapeRecallError("expected a Match that this memory gave since it was last changed")
        else:
            match = scene.as_found(match)
        return self._inspector.repair(
            scene, match, self._criteria(), lambda window: self._query(scene, polarity, window).found()
        )

    def learn_variation(
        self, images: Iterable[Picture], *, label: Any = None, boxes: Sequence[Region] | None = None
    ) -> Self:
        """Learn from good parts what may vary, and where. They are added to those that were learned before.

        From then on, anything on such a part that is unlike all the good ones is a defect. A part that is unlike the
        rest is named in a warning and in ``variations_[n].outliers``, and is not used.

        Parameters
        ----------
        images : list of pictures
            From the camera that inspects. Each shows one or more good parts, at any pose.
        label : optional
            Learn only from parts with this label.
        boxes : list of (x0, y0, x1, y1) or None, optional
            For each picture, learn only from the parts whose centres are in this box.

        Returns
        -------
        self

        Raises
        ------
        PictureError
            If a picture shows no taught part. Nothing is then learned from any.
        """
        self._check_fitted() if label is None else self._check_known(label, "learn the variation of")
        pictures, new, unusable = picture_list(images), defaultdict(list), []
        for n, box in enumerate(for_each("boxes", boxes, len(pictures))):
            name = name_of(pictures[n], n)
            try:
                shown = self._shown(read(pictures[n], n, dpi=self.dpi_), PurePath(name).name, label, box)
            except PictureError as error:
                raise PictureError(f"{name}: {str(error).removeprefix(f'{name}: ')}") from None
            goods = [(example, good) for example, good in shown if isinstance(good, GoodPart)]
            if not goods:
                wanted = "taught part" if label is None else repr(label)
                unusable.append(
                    f"{name}: " + (f"cannot be a good part: {shown[0][1]}" if shown else f"no {wanted} was found")
                )
            if len(unusable) > _UNUSABLE * len(pictures):
                raise PictureError("; ".join(unusable))
            for example, good in goods:
                new[example].append(good)
        if unusable:
            warnings.warn(f"not used: {'; '.join(unusable)}", stacklevel=2)
        learned = {example: self._learned(example, goods) for example, goods in new.items()}
        self.variations_ = self.variations_ | learned
        return self

    def forget_variation(self, label: Any = None) -> Self:
        """Drop the good parts, and go back to comparing with the taught picture alone.

        Parameters
        ----------
        label : optional
            Whose good parts to drop. By default, all.

        Returns
        -------
        self
        """
        self._check_fitted() if label is None else self._check_known(label, "forget the variation of")
        others = (n for n in self.variations_ if label not in (None, self.examples_[n].label))
        self.variations_ = {n: self.variations_[n] for n in others}
        return self

    def nominal(self, label: Any) -> Dimensions | None:
        """The dimensions of a taught part.

        Parameters
        ----------
        label
            One of ``classes_``. Its first picture is measured.

        Returns
        -------
        Dimensions or None
            In millimetres with a calibration, otherwise in pixels. None for a piece of a photograph.
        """
        self._check_known(label, "measure")
        self._check_settings()
        first = self._examples_of(label)[0]
        return None if self.examples_[first].kind == "patch" else self._inspector.gauge(first).nominal(self._pixel_size)

    def set_limits(self, label: Any, limits: Mapping[str, Limit]) -> Self:
        """Fail a part whose dimensions are past these limits. Those that are not named stay as they were.

        Parameters
        ----------
        label
            One of ``classes_``.
        limits : mapping
            From a name of `Dimensions.named` to (least, most), where None leaves an end open; or to an allowance
            either side of the nominal value; or to None, which drops the limit. In millimetres with a calibration,
            otherwise in pixels.

        Returns
        -------
        self
        """
        nominal = self.nominal(label)
        if nominal is None:
            raise ShapeRecallError(f"{label!r} is a piece of a photograph, with no outline to measure")
        changed = self._limits | {label: updated(self._limits.get(label), limits, nominal)}
        self._limits = {name: each for name, each in changed.items() if each.bounds}
        return self

    def set_grip(
        self,
        label: Any,
        point: Point | None,
        *,
        frame: Literal["picture", "part"] = "picture",
        example: int | None = None,
    ) -> Self:
        """Choose a point on a part, which every match then gives as ``grip``, and with a calibration as ``grip_mm``.

        Parameters
        ----------
        label
            One of ``classes_``.
        point : (x, y) or None
            None drops it.
        frame : {"picture", "part"}
            The pixels of ``examples_[n].picture``; or the frame and unit in which `Hole` is given.
        example : int, optional
            Which of ``examples_`` the point is on. A label with several pictures needs a point for each.

        Returns
        -------
        self
        """
        self._check_known(label, "set a grip on")
        check_choice("frame", frame, ("picture", "part"))
        check("point", point, point is None or are_numbers(point, 2), "two numbers, (x, y), or None")
        own = self._examples_of(label)
        chosen = own if example is None else [example]
        holds = (point is None or len(chosen) == 1) and chosen[0] in own
        check("example", example, holds, f"one of {own}, the pictures of {label!r}")
        self.grips_ = {n: grip for n, grip in self.grips_.items() if n not in chosen}
        if point is not None:
            on_picture = (
                point if frame == "picture" else self._inspector.gauge(chosen[0]).place(point, self._pixel_size)
            )
            self.grips_[int(chosen[0])] = float(on_picture[0]), float(on_picture[1])
        return self

    @abstractmethod
    def _query(
        self, scene: Scene, polarity: Polarity, window: Window | None = None, *, any_size: bool = False
    ) -> Query:
        """The search of a scene, or of another window of its rectified picture."""

    @abstractmethod
    def _check_settings(self) -> None:
        """Refuse settings that make no sense."""

    def _scene(self, image: Picture, region: Region) -> Scene:
        self._check_fitted()
        self._check_settings()
        if if_warping(self.calibration):
            for example in self.examples_:
                if example.pixel_size is None:
                    raise ShapeRecallError(
                        f"{example.label!r} was taught before the calibration was set, from a picture that was not "
                        "rectified; teach it again"
                    )
        pixels = read(image, dpi=self.dpi_)
        return Scene(pixels, window_of(region, pixels.shape), self.calibration)

    def _check_known(self, label: Any, verb: str) -> None:
        self._check_fitted()
        if not self._examples_of(label):
            raise ShapeRecallError(f"cannot {verb} {label!r}, which is not among the {len(self.classes_)} labels")

    def _examples_of(self, label: Any) -> list[int]:
        return [n for n, example in enumerate(self.examples_) if example.label == label]

    @property
    def _pixel_size(self) -> float | None:
        return None if self.calibration is None else self.calibration.pixel_size

    def _criteria(self) -> Criteria:
        unit = "px" if self.calibration is None else "mm"
        for label, limits in self._limits.items():
            if limits.unit != unit:
                raise ShapeRecallError(
                    f"the limits of {label!r} are in {limits.unit}, but parts are now measured in {unit}; "
                    "set them again"
                )
        return Criteria(
            tolerance=self.tolerance,
            min_defect_area=self.min_defect_area / (self._pixel_size or 1) ** 2,
            allow_foreign=bool(self.allow_foreign),
            scale_range=self.scale_range,
            perspective=bool(self.perspective),
            pixel_size=self._pixel_size,
            limits=self.limits_,
            variations=self.variations_,
            grips=self.grips_,
        )

    def _parts_in(self, scene: Scene, polarity: Polarity) -> list[Match]:
        """The hits; or with none, a near miss that is like its good parts, which say more than one picture can."""
        if (hits := self._hits(scene, polarity)) or not self.variations_:
            return hits
        varied = [match for match in self._near_miss(scene, polarity) if match.example in self.variations_]
        return varied if all(part.passed for part in self._inspector.parts(scene, varied, self._criteria())) else []

    def _near_miss(self, scene: Scene, polarity: Polarity) -> list[Match]:
        """The best near miss, if it is of a photograph: a good copy of one may look quite unlike it."""
        best = scene.in_region(self._query(scene, polarity).found(near_misses=True))[:1]
        return [match for match in best if self.examples_[match.example].kind != "silhouette"]

    def _hits(self, scene: Scene, polarity: Polarity) -> list[Match]:
        """The hits, and then those of a size outside the range, which are to fail by name and not to vanish."""
        hits = self._query(scene, polarity).found()
        if self.scale_range is not None:
            others = self._query(scene, polarity, any_size=True).found()
            hits += [other for other in others if not any(_coincide(other, hit) for hit in hits)]
        return [hit for hit in scene.in_region(hits) if not self._is_speck(hit)]

    def _is_speck(self, hit: Match) -> bool:
        """Whether a hit is so small and so rough that it is not the part. If it is anything, it is foreign."""
        least = self._inspector.reference(hit.example).scale_in(self._pixel_size) * (self.scale_range or (1, 1))[0]
        return hit.pose.scale < _SPECK_SIZE * least and hit.score < _SPECK_SCORE

    def _shown(self, pixels: NDArray[Any], name: str, label: Any, box: Region) -> list[tuple[int, GoodPart | str]]:
        """The example of each chosen part in a picture, with it as a good part or with why it cannot be one."""
        scene = self._scene(pixels, None)
        window, found = window_of(box, scene.size, "box"), self._hits(scene, "auto") or self._near_miss(scene, "auto")
        chosen = [match for match in found if label in (None, match.label) and scene.has_centre(match, window)]
        goods = self._inspector.good_parts(scene, chosen, found, self._criteria(), name)
        return [(match.example, good) for match, good in zip(chosen, goods, strict=True)]

    def _learned(self, example: int, goods: list[GoodPart]) -> Variation:
        old = self.variations_.get(example)
        stencil = old.stencil if old else self._inspector.stencil(example)
        variation = learn(stencil, [*(old.goods if old else ()), *goods])
        if unlike := sorted(set(variation.outliers) - set(old.outliers if old else ())):
            label = self.examples_[example].label
            warnings.warn(
                f"unlike the other good pictures of {label!r}, and not used: {', '.join(unlike)}", stacklevel=4
            )
        return variation

    def _keep(self, examples: list[Example], kept: Sequence[int]) -> None:
        """Take new examples, the first of which are the old ones at these places, with all that belongs to those."""
        places, labels = {old: new for new, old in enumerate(kept)}, {example.label for example in examples}
        self.variations_ = {places[n]: each for n, each in self.variations_.items() if n in places} if kept else {}
        self.grips_ = {places[n]: each for n, each in self.grips_.items() if n in places} if kept else {}
        self._limits = {label: each for label, each in self._limits.items() if label in labels} if kept else {}
        self.examples_, self._inspector = examples, Inspector(examples)

    def _state(self) -> dict[str, NDArray[Any]]:
        return storage.pack(self.variations_, self._limits, self.grips_, self.classes_)

    def _restore(self, stored: Stored) -> None:
        self.variations_ = storage.unpack_variations(stored, self._inspector)
        self._limits = storage.unpack_limits(stored, self.classes_)
        self.grips_ = storage.unpack_grips(stored, len(self.examples_))


def _coincide(first: Match, second: Match) -> bool:
    """Whether two matches share over half of the larger one's box."""
    boxes = np.array([first.box, second.box])
    shared = (boxes[:, 2:].min(0) - boxes[:, :2].max(0)).clip(0).prod()
    return bool(2 * shared > (boxes[:, 2:] - boxes[:, :2]).prod(1).max())
