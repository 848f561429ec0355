"""Why a part or a picture fails, in words."""

from collections.abc import Iterator

import numpy as np

from shaperecall.inspection.comparison import Comparison
from shaperecall.inspection.raster import mapped, shrunk
from shaperecall.results import Box, Defect, Reason, Repair


def part_reasons(part: Repair, comparison: Comparison, taught_scale: float) -> Iterator[Reason]:
    """All that is wrong with one part."""
    assert part.match is not None
    for text in _wrong_size(comparison, taught_scale):
        yield Reason("size", text, part.match.box)
    for text in _unseen(comparison):
        yield Reason("unseen", text, part.match.box)
    for text in _past_limits(part, comparison):
        yield Reason("limit", text, part.match.box)
    yield from map(defect_reason, part.defects)


def defect_reason(defect: Defect) -> Reason:
    """The reason that a defect gives."""
    assert defect.box is not None
    area = f"{defect.area:.0f} px" if defect.area_mm2 is None else f"{defect.area_mm2:.3g} mm²"
    return Reason("defect", f"{defect.kind} {area} at ({defect.x:.0f}, {defect.y:.0f})", defect.box)


def count_reasons(found: int, expect: int | None, searched: Box) -> list[Reason]:
    """A reason if there are not as many parts as expected. With no number given, at least one is."""
    if found == expect or (found and expect is None):
        return []
    text = "no taught part was found" if expect is None else f"parts expected: {expect}, found: {found}"
    return [Reason("count", text, searched)]


def foreign_reason(box: Box, area: float, corner: tuple[int, int]) -> Reason:
    """The reason that a foreign object gives; its box starts from a corner."""
    x0, y0, x1, y1 = np.add(box, corner * 2).tolist()
    return Reason(
        "foreign", f"a foreign object of {area:.0f} px at ({(x0 + x1) / 2:.0f}, {(y0 + y1) / 2:.0f})", (x0, y0, x1, y1)
    )


def _wrong_size(comparison: Comparison, taught_scale: float) -> Iterator[str]:
    least, most = np.multiply(comparison.criteria.scale_range or (1, 1), taught_scale)
    if comparison.size_error(comparison.linear, least, most) > comparison.size_tolerance:
        large, small = 100 * np.linalg.svd(comparison.linear, compute_uv=False) / taught_scale
        if comparison.size_error(comparison.linear, 0, np.inf) <= comparison.size_tolerance:
            yield f"wrong size: {(large + small) / 2:.1f}% of the taught one"
        else:
            yield f"wrong size: {large:.1f}% of the taught one in one direction, and {small:.1f}% across it"


def _unseen(comparison: Comparison) -> Iterator[str]:
    view, slack = comparison.view, comparison.tolerance
    hull = mapped(comparison.homography, comparison.reference.hull) + np.array([view.x, view.y])
    # A part that runs out of the taught frame has no edge of its own there to be seen.
    overhang = 2 * slack if comparison.runs_on else 0.5
    outside = max(-hull.min(), (hull - view.size[::-1] + 1).max()) > overhang
    if outside or (shrunk(comparison.whole, overhang) & ~view.visible).any():
        yield "partly outside the picture"
    if view.others.any() and (comparison.whole & shrunk(view.others, slack)).any() and not comparison.runs_on:
        yield "partly hidden by another part, or hiding it"


def _past_limits(part: Repair, comparison: Comparison) -> Iterator[str]:
    values = part.dimensions.named() if part.dimensions else {}
    for name, (least, most) in comparison.criteria.limits.get(part.label, {}).items():
        if part.dimensions is None or name not in values:
            yield f"{name} has limits, but could not be measured"
        elif not least <= values[name] <= most:
            unit = part.dimensions.unit + ("²" if name == "area" else "")
            yield f"{name} is {values[name]:.3f} {unit}, outside {least:g} to {most:g}"
