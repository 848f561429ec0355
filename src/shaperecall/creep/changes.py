"""Say what a reconstruction changed."""

from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.results import Defect, Patch, Repair


def repair_of(label: Any, seen: NDArray[np.bool_], whole: NDArray[np.bool_]) -> Repair:
    """The repair that turns what was seen into the whole shape; each region that changed is a defect.

    Parameters
    ----------
    label
    seen, whole : boolean arrays of one shape

    Returns
    -------
    Repair
        With no match, and its defects largest first.
    """
    missing, extra = whole & ~seen, seen & ~whole
    defects = sorted(_regions("missing", missing) + _regions("extra", extra), key=lambda defect: -defect.area)
    return Repair(label, None, tuple(defects), Patch((seen.shape[0], seen.shape[1]), 0, 0, whole, missing, extra))


def _regions(kind: Literal["missing", "extra"], mask: NDArray[np.bool_]) -> list[Defect]:
    _, _, sizes, centres = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = sizes[1:, cv2.CC_STAT_AREA].tolist()
    return [Defect(kind, x, y, float(area)) for (x, y), area in zip(centres[1:].tolist(), areas, strict=True)]
