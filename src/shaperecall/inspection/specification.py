"""What parts are held to, and the calls of `ShapeMemory` that set it."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from numpy.typing import NDArray

from shaperecall.errors import ShapeRecallError
from shaperecall.estimator import Classifier
from shaperecall.geometry.calibration import Calibration
from shaperecall.geometry.regions import are_numbers
from shaperecall.inspection import storage
from shaperecall.inspection.criteria import Criteria
from shaperecall.inspection.inspector import Inspector
from shaperecall.inspection.limits import Limit, Limits, updated
from shaperecall.inspection.variation import Variation
from shaperecall.results import Dimensions, Point
from shaperecall.settings import check, check_choice
from shaperecall.store import Stored
from shaperecall.templates.example import Example


class Specification(Classifier):
    """The taught parts with their good parts, limits and grips. The settings are described in `ShapeMemory`."""

    mirror: bool
    angle_range: tuple[float, float] | None
    scale_range: tuple[float, float] | None
    tolerance: float | None
    perspective: bool
    calibration: Calibration | None
    min_defect_area: float
    allow_foreign: bool

    examples_: list[Example]
    variations_: dict[int, Variation]
    grips_: dict[int, Point]
    _limits: dict[Any, Limits]
    _inspector: Inspector

    @property
    def limits_(self) -> dict[Any, dict[str, tuple[float, float]]]:
        """For each label that has limits, the least and the most of each limited dimension."""
        return {label: dict(limits.bounds) for label, limits in self._limits.items()}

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
    def _check_settings(self) -> None:
        """Refuse settings that make no sense."""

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
            mirror=bool(self.mirror),
            angle_range=self.angle_range,
            scale_range=self.scale_range,
            perspective=bool(self.perspective),
            pixel_size=self._pixel_size,
            limits=self.limits_,
            variations=self.variations_,
            grips=self.grips_,
        )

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
