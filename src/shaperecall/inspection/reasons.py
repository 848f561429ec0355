"""Why a part or a picture fails, in words."""

from collections.abc import Iterator

import numpy as np

from shaperecall.inspection.comparison import Comparison
from shaperecall.inspection.scene import Scene
from shaperecall.inspection.varied import VariationComparison
from shaperecall.pictures.ground import NO_CONTRAST
from shaperecall.pictures.raster import shrunk
from shaperecall.results import Box, Defect, Reason, Repair


def part_reasons(part: Repair, comparison: Comparison) -> Iterator[Reason]:
    """All that is wrong with one part."""
    assert part.match is not None
    for text in [*_wrong_size(comparison)] or _wrong_sides(part, comparison):
        yield Reason("size", text, part.match.box)
    for text in unseen(comparison):
        yield Reason("unseen", text, part.match.box)
    for text in _past_limits(part, comparison):
        yield Reason("limit", text, part.match.box)
    yield from map(defect_reason, part.defects)


def defect_reason(defect: Defect) -> Reason:
    """The reason that a defect gives."""
    assert defect.box is not None
    area = f"{defect.area:.0f} px" if defect.area_mm2 is None else f"{defect.area_mm2:.3g} mm²"
    return Reason("defect", f"{defect.kind} {area} at ({defect.x:.0f}, {defect.y:.0f})", defect.box)


def count_reasons(found: int, expect: int | None, scene: Scene) -> list[Reason]:
    """A reason if there are not as many parts as expected. With no number given, at least one is."""
    if found == expect or (found and expect is None):
        return []
    text = "no taught part was found" if expect is None else f"parts expected: {expect}, found: {found}"
    x0, y0, x1, y1 = scene.region
    return [Reason("count", text, (x0 - 0.5, y0 - 0.5, x1 - 0.5, y1 - 0.5))]


def foreign_reason(box: Box, area: float, scene: Scene) -> Reason:
    """The reason that a foreign object in a scene's rectified picture gives."""
    x0, y0, x1, y1 = box = scene.box(box)
    return Reason(
        "foreign", f"a foreign object of {scene.area(area)} at ({(x0 + x1) / 2:.0f}, {(y0 + y1) / 2:.0f})", box
    )


def _wrong_size(comparison: Comparison) -> Iterator[str]:
    if comparison.size_error(comparison.linear, *comparison.scales) > comparison.size_tolerance:
        large, small = 100 * np.linalg.svd(comparison.linear, compute_uv=False) / comparison.taught_scale
        if not comparison.is_stretched(comparison.linear):
            yield f"wrong size: {(large + small) / 2:.1f}% of the taught one"
        else:
            yield f"wrong size: {large:.1f}% of the taught one in one direction, and {small:.1f}% across it"


def _wrong_sides(part: Repair, comparison: Comparison) -> Iterator[str]:
    """A slight stretch and a slight swelling each pass, but together they may put both edges of a part too far out."""
    sizes, criteria = part.dimensions, comparison.criteria
    if sizes is None or sizes.nominal is None or part.defects or criteria.perspective:
        return
    if comparison.reference.kind == "part" and isinstance(comparison, VariationComparison):
        return  # its sides come and go with the light, and its good parts have shown where they may lie
    slack = max(2 * comparison.tolerance, comparison.size_tolerance) * (criteria.pixel_size or 1)
    least, most = criteria.scale_range or (1, 1)
    for name, seen, taught in (
        ("length", sizes.length, sizes.nominal.length),
        ("width", sizes.width, sizes.nominal.width),
    ):
        if not least * taught - slack <= seen <= most * taught + slack:
            yield f"wrong size: {name} is {seen:.4g} {sizes.unit}, and was taught as {taught:.4g}"


def unseen(comparison: Comparison) -> Iterator[str]:
    """Why not all of a part can be seen, if so."""
    view, slack, allowed = comparison.view, comparison.tolerance, comparison.overhang_tolerance
    if comparison.overhang > allowed or (shrunk(comparison.whole, allowed) & ~view.visible).any():
        yield "partly outside the picture"
    if view.others.any() and (comparison.whole & shrunk(view.others, slack)).any() and not comparison.runs_on:
        yield "partly hidden by another part, or hiding it"
    if comparison.contrast <= NO_CONTRAST:
        yield "it does not stand out from its ground"
    if not comparison.is_clear:
        yield "too noisy or too blurred for its flaws to show"


def _past_limits(part: Repair, comparison: Comparison) -> Iterator[str]:
    values = part.dimensions.named() if part.dimensions else {}
    for name, (least, most) in comparison.criteria.limits.get(part.label, {}).items():
        if part.dimensions is None or name not in values:
            yield f"{name} has limits, but could not be measured"
        elif not least <= values[name] <= most:
            unit = part.dimensions.unit + ("²" if name == "area" else "")
            yield f"{name} is {values[name]:.3f} {unit}, outside {least:g} to {most:g}"
