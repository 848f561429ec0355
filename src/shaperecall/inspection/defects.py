"""From a map of deviations to a list of defects, one for each flaw."""

import numpy as np
from scipy import ndimage

from shaperecall.inspection.comparison import Comparison, Differences
from shaperecall.inspection.raster import Levels, Mask, components, filled, grown, rim, touching
from shaperecall.results import Defect, DefectKind, Patch

_GAP = 3.0  # pixels: flaws whose reaches come this close to meeting are one


def defects_of(comparison: Comparison, differences: Differences) -> tuple[tuple[Defect, ...], Patch]:
    """A part's defects, largest first, and its masks. The heat of whatever is let be is taken out."""
    view, heat = comparison.view, differences.heat
    masks: dict[DefectKind, Mask] = {kind: np.zeros(view.shape, bool) for kind in ("missing", "extra", "surface")}
    defects = []
    if (heat > 1).any():
        heat = heat * ~_foreign(comparison, differences)
        beyond = heat > 1
        flawed = beyond | (differences.missing | differences.extra) & grown(beyond, comparison.tolerance + 1)
        flawed = touching(components(flawed), beyond)
        flaws = components(grown(flawed, _GAP))
        for number, window in enumerate(ndimage.find_objects(flaws), 1):
            reach = flaws[window] == number
            flaw = flawed[window] & reach
            if flaw.sum() < comparison.criteria.min_defect_area:
                heat[window][reach] = np.minimum(heat[window][reach], 1)
                continue
            kind = _kind(flaw, differences.missing[window], differences.extra[window])
            masks[kind][window] |= flaw
            defects.append(_defect(kind, flaw, heat[window], view.x + window[1].start, view.y + window[0].start))
    patch = Patch(view.size, view.x, view.y, comparison.whole, masks["missing"], masks["extra"], masks["surface"], heat)
    return tuple(sorted(defects, key=lambda defect: -defect.area)), patch


def _foreign(comparison: Comparison, differences: Differences) -> Mask:
    """Material that lies apart from the part, and is not wholly within the taught frame or is allowed."""
    view = comparison.view
    if comparison.runs_on:
        return np.zeros(view.shape, bool)
    own = filled(comparison.whole)
    pieces = components(own | differences.extra | (differences.heat > 1))
    apart = (pieces > 0) & ~touching(pieces, own)
    if not comparison.criteria.allow_foreign:
        beyond = ~view.frame(comparison.homography) | rim(view.shape)
        if view.others.any():
            beyond |= ndimage.distance_transform_edt(~view.others) < ndimage.distance_transform_edt(~own)
        apart &= touching(pieces, beyond)
    return grown(apart, 2) & ~own


def _kind(flaw: Mask, missing: Mask, extra: Mask) -> DefectKind:
    shares: dict[DefectKind, float] = {
        "missing": float(missing[flaw].mean()),
        "extra": float(extra[flaw].mean()),
        "surface": float((~missing & ~extra)[flaw].mean()) / 2,  # the fringe of a chip or a burr is often neither
    }
    return max(shares, key=shares.__getitem__)


def _defect(kind: DefectKind, flaw: Mask, heat: Levels, left: int, top: int) -> Defect:
    rows, columns = np.nonzero(flaw)
    x, y = columns + left, rows + top
    box = float(x.min() - 0.5), float(y.min() - 0.5), float(x.max() + 0.5), float(y.max() + 0.5)
    return Defect(kind, float(x.mean()), float(y.mean()), float(len(x)), box=box, deviation=float(heat[flaw].max()))
