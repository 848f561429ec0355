"""From a map of deviations to a list of defects, one for each flaw."""

import numpy as np

from shaperecall.inspection.comparison import Comparison, Differences
from shaperecall.pictures.raster import (
    Levels,
    Mask,
    border_of,
    box_of,
    clusters,
    components,
    distance_from,
    filled,
    grown,
    touching,
)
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
        flawed = touching(components(flawed | differences.suspect), beyond)
        for x, y, flaw in clusters(flawed, _GAP):
            window = np.s_[y : y + flaw.shape[0], x : x + flaw.shape[1]]
            if flaw.sum() < comparison.criteria.min_defect_area:
                heat[window][flaw] = np.minimum(heat[window][flaw], 1)
                continue
            kind = _kind(flaw, differences.missing[window], differences.extra[window])
            masks[kind][window] |= flaw
            defects.append(_defect(kind, flaw, heat[window], view.x + x, view.y + y))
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
        beyond = ~view.frame(comparison.homography) | border_of(view.shape)
        if view.others.any():
            beyond |= distance_from(view.others) < distance_from(own)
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
    x, y, deviation = float(left + columns.mean()), float(top + rows.mean()), float(heat[flaw].max())
    return Defect(kind, x, y, float(len(rows)), box=box_of(flaw, left, top), deviation=deviation)
