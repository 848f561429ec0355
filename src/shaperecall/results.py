"""What the estimators answer."""

from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from shaperecall.geometry.pose import Pose

Point = tuple[float, float]
Box = tuple[float, float, float, float]
DefectKind = Literal["missing", "extra", "surface"]
ReasonKind = Literal["defect", "size", "unseen", "limit", "foreign", "count"]


@dataclass(frozen=True)
class Match:
    """One taught shape, seen in a picture.

    Attributes
    ----------
    label
        The label as it was taught.
    example : int
        Which taught picture matched: an index into ``ShapeMemory.examples_``.
    score : float
        From 0 to 1, and comparable between shapes.
    pose : Pose
        Where the shape lies.
    box : (x0, y0, x1, y1)
        Around the whole posed shape, hidden parts too.
    coverage : float
        The share of the shape's outline that was seen.
    clutter : float
        Unexplained outline on the shape, as a share of the shape's own outline.
    fit_error : float
        Root mean square distance between the seen outline and the posed one, in pixels.
    edge_offset : float
        How far every edge lies outside (+) or inside (-) the taught one, in pixels.
    symmetry : int
        The shape looks the same in this many turns; 0 for a disc.
    accepted : bool
        False for a near miss, which ``find`` gives only when asked.
    grip : (x, y) or None
        Where the point chosen with ``set_grip`` lies, in pixels.
    position_mm, grip_mm : (x, y) or None
        With a calibration, the pose's place and the grip on the working plane.
    plane_pose : Pose or None
        With a calibration, the map from the taught picture to millimetres on the working plane. Its angle is the
        one for a robot; that of ``pose`` is as the camera sees it.
    """

    label: Any
    example: int
    score: float
    pose: Pose
    box: Box
    coverage: float
    clutter: float
    fit_error: float
    edge_offset: float
    symmetry: int
    accepted: bool = True
    _: KW_ONLY
    grip: Point | None = None
    position_mm: Point | None = None
    grip_mm: Point | None = None
    plane_pose: Pose | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Defect:
    """A region that differs from the taught part by more than is allowed there.

    Attributes
    ----------
    kind : {"missing", "extra", "surface"}
        Material that is gone, material that is added, or a look that no good part has.
    x, y, area : float
        Its centre and area, in pixels. A faint mark that only good parts reveal is taken with a wide margin.
    box : (x0, y0, x1, y1) or None
        Around it, in pixels. None from the estimators that measure no pose.
    deviation : float or None
        Its worst difference over what is allowed: above 1. None from those estimators too.
    position_mm : (x, y) or None
        With a calibration, its centre on the working plane.
    area_mm2 : float or None
        With a calibration, its area there.
    """

    kind: DefectKind
    x: float
    y: float
    area: float
    _: KW_ONLY
    box: Box | None = None
    deviation: float | None = None
    position_mm: Point | None = None
    area_mm2: float | None = None


@dataclass(frozen=True)
class Hole:
    """A hole through a part.

    Attributes
    ----------
    x, y : float
        Its centre along the part's length and width, from the part's left and bottom edges as on a drawing.
    diameter : float
        That of a circle of the same area; 0 if the hole is not there.
    """

    x: float
    y: float
    diameter: float


@dataclass(frozen=True)
class Dimensions:
    """The size of a part, from the picture's own edges.

    Attributes
    ----------
    length, width : float
        Along the taught part's own axes: the sides of the smallest rectangle around it.
    area : float
        Without the holes.
    holes : tuple of Hole
        One for each taught hole, in the same order for every part.
    unit : {"mm", "px"}
        Millimetres with a calibration. The area is in the unit's square.
    nominal : Dimensions or None
        The same measures of the taught part.
    """

    length: float
    width: float
    area: float
    holes: tuple[Hole, ...]
    unit: Literal["mm", "px"]
    nominal: "Dimensions | None" = field(default=None, repr=False)

    def named(self) -> dict[str, float]:
        """Every measure under the name that limits and tables use.

        Returns
        -------
        dict
            ``length``, ``width``, ``area``, then ``hole1_diameter``, ``hole1_x``, ``hole1_y``, and so on.
        """
        values = {"length": self.length, "width": self.width, "area": self.area}
        for n, hole in enumerate(self.holes, 1):
            values |= {f"hole{n}_diameter": hole.diameter, f"hole{n}_x": hole.x, f"hole{n}_y": hole.y}
        return values


@dataclass(frozen=True)
class Reason:
    """One cause for failing a part or a picture.

    Attributes
    ----------
    kind : {"defect", "size", "unseen", "limit", "foreign", "count"}
        A defect; a wrong size; a part not wholly seen; a dimension past its limit; an object that no taught part
        explains; or no part, or another number than was expected.
    text : str
        The cause in words, with its figures.
    box : (x0, y0, x1, y1)
        Its place, in pixels. That of a wrong count is all that was searched.
    """

    kind: ReasonKind
    text: str
    box: Box


@dataclass(frozen=True, eq=False)
class Patch:
    """A repair's masks, in a window of the picture.

    Attributes
    ----------
    size : (height, width)
        That of the whole picture.
    x, y : int
        The window's top left pixel.
    whole, missing, extra : boolean arrays
        The taught shape at its pose, and its defects of each kind.
    surface : boolean array or None
        Its defects that are neither.
    heat : ndarray or None
        The deviation at each pixel.
    """

    size: tuple[int, int]
    x: int
    y: int
    whole: NDArray[np.bool_]
    missing: NDArray[np.bool_]
    extra: NDArray[np.bool_]
    surface: NDArray[np.bool_] | None = None
    heat: NDArray[np.float32] | None = None

    def pasted(self, mask: NDArray[Any]) -> NDArray[Any]:
        """A mask in the frame of the whole picture.

        Parameters
        ----------
        mask : ndarray
            One of the patch's own.

        Returns
        -------
        ndarray of shape ``size``
            Zero beyond the window.
        """
        full = np.zeros(self.size, mask.dtype)
        full[self.y : self.y + mask.shape[0], self.x : self.x + mask.shape[1]] = mask
        return full


@dataclass(frozen=True)
class Repair:
    """A shape given back whole, with what was missing or extra.

    Attributes
    ----------
    label
        The label as it was taught.
    match : Match or None
        None from the estimators that measure no pose.
    defects : tuple of Defect
        Largest first; empty for a good part.
    patch : Patch
        The masks in a window about the shape, which is all that a large picture needs to keep.
    deviation : float
        The worst difference over what is allowed there. Above 1, the part has a defect. It is 0 from the
        estimators that measure no pose.
    dimensions : Dimensions or None
        None for a shape that has no outline of its own, such as a piece of a photograph.
    reasons : tuple of Reason
        Why the part fails; empty if it passes.
    """

    label: Any
    match: Match | None
    defects: tuple[Defect, ...]
    patch: Patch = field(repr=False, compare=False)
    _: KW_ONLY
    deviation: float = 0.0
    dimensions: Dimensions | None = None
    reasons: tuple[Reason, ...] = ()

    @property
    def passed(self) -> bool:
        """Whether nothing is wrong with this part. `Verdict.passed` speaks for the whole picture."""
        return not (self.reasons or self.defects)

    @cached_property
    def image(self) -> NDArray[np.bool_]:
        """The whole shape, in the input's frame."""
        return self.patch.pasted(self.patch.whole)

    @cached_property
    def missing(self) -> NDArray[np.bool_]:
        """Where the shape should be and is not."""
        return self.patch.pasted(self.patch.missing)

    @cached_property
    def extra(self) -> NDArray[np.bool_]:
        """Where there is material that the shape does not have."""
        return self.patch.pasted(self.patch.extra)

    @cached_property
    def heat(self) -> NDArray[np.float32] | None:
        """The deviation at each pixel, 1 being the most allowed. None from the estimators that measure no pose."""
        return None if self.patch.heat is None else self.patch.pasted(self.patch.heat)


@dataclass(frozen=True)
class Verdict:
    """Pass or fail for a picture. It is true only if the picture passes.

    Attributes
    ----------
    parts : tuple of Repair
        Every taught part that was seen, good or bad, each with its own reasons.
    picture_reasons : tuple of Reason
        What is wrong that belongs to no part: foreign objects, and the count.
    """

    parts: tuple[Repair, ...]
    picture_reasons: tuple[Reason, ...] = ()

    @property
    def reasons(self) -> tuple[Reason, ...]:
        """All the reasons: the parts', then the picture's."""
        return (*(reason for part in self.parts for reason in part.reasons), *self.picture_reasons)

    @property
    def passed(self) -> bool:
        """Whether nothing is wrong."""
        return not self.reasons

    def __bool__(self) -> bool:
        """As `passed`, so that ``if verdict:`` cannot let a bad picture through."""
        return self.passed
