"""What a part is held to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from shaperecall.inspection.variation import Variation
from shaperecall.results import Point


@dataclass(frozen=True, kw_only=True)
class Criteria:
    """The settings of an inspection. Lengths and areas are in the pixels of the inspected picture.

    Attributes
    ----------
    tolerance : float or None
        How far an edge may stray. None takes it from the picture.
    min_defect_area : float
        Smaller defects and foreign objects are let be.
    allow_foreign : bool
        Whether objects that lie apart from every part are let be.
    mirror : bool
        Whether a part may lie face down.
    angle_range : (float, float) or None
        The angles at which it may lie, in degrees.
    scale_range : (float, float) or None
        The sizes that pass, relative to the taught one. None passes only that.
    perspective : bool
        Whether the camera's tilt is free, so that a stretch is no flaw.
    pixel_size : float or None
        Millimetres for each pixel, if known. Dimensions and their limits are then in millimetres.
    limits : mapping
        For each label, the least and most of each dimension that has limits.
    variations, grips : mapping
        For each example that has them, its good parts and its grip.
    """

    tolerance: float | None = None
    min_defect_area: float = 0.0
    allow_foreign: bool = False
    mirror: bool = False
    angle_range: tuple[float, float] | None = None
    scale_range: tuple[float, float] | None = None
    perspective: bool = False
    pixel_size: float | None = None
    limits: Mapping[Any, Mapping[str, tuple[float, float]]] = field(default_factory=dict)
    variations: Mapping[int, Variation] = field(default_factory=dict)
    grips: Mapping[int, Point] = field(default_factory=dict)
