"""Dimensions, limits, grips and millimetres."""

import math
from dataclasses import replace

import numpy as np
import pytest
from bench import (
    DARK,
    GROUND,
    block,
    bracket,
    exposed,
    kinds,
    minus,
    photo,
    place,
    plus,
    round_,
    scaled,
    shared,
    taught,
)

import shaperecall as sr
from shaperecall.geometry.lens import Lens

# The bracket, at half a millimetre for each of its units.
DRAWING = """<svg xmlns="http://www.w3.org/2000/svg" width="70mm" height="50mm" viewBox="-70 -50 140 100"
 fill="none" stroke="black" stroke-width="0.3"><path d="M-60 -36H10V-30H30V-36H60V36H-60Z"/>
 <circle cx="-32" cy="-12" r="9"/><circle cx="34" cy="16" r="5"/></svg>"""
TILTED = sr.Calibration(
    (0.3, 0.03, -48, -0.02, 0.31, -37, 0, 0.0005, 1), Lens(400, 400, 160, 120, -0.2, 0, 0, 0, 0), (320, 240), 0.01
)


def seen_by(calibration, shape, angle=30, at=1 + 2j, size=(320, 240)):
    """A camera's picture of a shape that lies at a place in millimetres, with half a millimetre to its unit."""
    mm = calibration.to_mm(np.dstack(np.meshgrid(*(np.arange(side, dtype=float) for side in size)))) @ (1, 1j)
    distance = shape((mm - at) * np.exp(1j * np.radians(angle)) * 2)
    slope = np.maximum(np.hypot(*np.gradient(distance)), 0.3)
    return exposed(GROUND - (GROUND - DARK) * np.clip(0.5 - distance / slope, 0, 1))


@pytest.fixture
def drawing(tmp_path):
    (tmp_path / "bracket.svg").write_text(DRAWING)
    return tmp_path / "bracket.svg"


@pytest.mark.parametrize("angle", [0, 45, 200])
def test_dimensions_are_those_of_the_part_seen(angle):
    [part] = shared().inspect(photo(bracket(120.8, bore=9.3, pin=34.5 + 16j), angle, blur=1.1))
    expected = {"length": 120.8, "width": 72, "hole1_diameter": 18.6, "hole1_x": 28.4, "hole1_y": 48}
    expected |= {"hole2_diameter": 10, "hole2_x": 94.9, "hole2_y": 20}
    named = part.dimensions.named()
    assert named.pop("area") == pytest.approx(120.8 * 72 - 120 - math.pi * (9.3**2 + 25), rel=0.002)
    assert (named, part.dimensions.unit) == (pytest.approx(expected, abs=0.1), "px")
    assert part.dimensions.nominal == shared().nominal("bracket")
    assert part.dimensions.nominal.length == pytest.approx(120, abs=0.05)


def test_a_burr_does_not_lengthen_a_part_and_a_lost_hole_has_no_diameter():
    sizes = shared().inspect(photo(plus(bracket(), round_(4, 60), round_(6, 34 + 16j))))[0].dimensions
    assert (sizes.length, sizes.holes[1].diameter) == (pytest.approx(120, abs=0.1), 0)


@pytest.mark.parametrize(
    ("shape", "sides"), [(bracket(), (120, 72)), (plus(block(120, 16), block(14, 36, -53)), (120, 36))]
)
def test_a_part_taught_at_a_slant_is_measured_along_itself(shape, sides):
    nominal = sr.ShapeMemory().fit([photo(shape, 33)], ["part"]).nominal("part")
    assert (nominal.length, nominal.width) == pytest.approx(sides, abs=0.25)


def test_limits_count_in_the_verdict_and_are_stored(tmp_path):
    memory = taught().set_limits("bracket", {"length": 0.3, "width": (None, 73), "hole1_diameter": (17.5, 18.2)})
    memory.rename("bracket", "plate").save(tmp_path / "plate.shapes")
    again = sr.load(tmp_path / "plate.shapes")
    assert again.limits_ == memory.limits_
    assert again.limits_["plate"]["width"] == (-math.inf, 73)
    assert again.verdict(photo(bracket())).passed
    [reason] = again.verdict(photo(bracket(bore=9.3))).reasons
    assert (reason.kind, reason.text[:20], reason.text[-24:]) == (
        "limit",
        "hole1_diameter is 18",
        "px, outside 17.5 to 18.2",
    )
    assert again.set_limits("plate", {"hole1_diameter": None}).verdict(photo(bracket(bore=9.3))).passed


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"hole3_x": 1}, "no dimension 'hole3_x'.*up to 2"),
        ({"length": (2, 1)}, "least < most"),
        ({"length": math.nan}, "limit on length"),
        ([("length", 1)], "must map names"),
    ],
)
def test_bad_limits_are_named(limits, message):
    with pytest.raises(sr.ShapeRecallError, match=message):
        shared().set_limits("bracket", limits)


def test_limits_in_pixels_are_not_taken_for_millimetres():
    memory = taught().set_limits("bracket", {"length": 1}).set_params(calibration=sr.Calibration.from_scale(0.5))
    with pytest.raises(sr.ShapeRecallError, match="are in px, but parts are now measured in mm"):
        memory.verdict(photo(bracket()))
    assert memory.set_limits("bracket", {"length": (59.9, 60.1)}).verdict(photo(bracket())).passed


def test_a_grip_follows_the_part(tmp_path):
    taught().set_grip("bracket", (134, 116)).save(tmp_path / "bracket.shapes")
    memory = sr.load(tmp_path / "bracket.shapes")
    assert memory.recognize(photo(bracket())).grip == pytest.approx(place(34 + 16j), abs=0.1)
    assert memory.set_grip("bracket", (94, 20), frame="part").grips_[0] == pytest.approx((134, 116), abs=0.1)
    memory.partial_fit([photo(bracket(), 90)], ["bracket"])
    with pytest.raises(sr.ShapeRecallError, match=r"example must be one of \[0, 1\]"):
        memory.set_grip("bracket", (0, 0))
    assert memory.set_grip("bracket", None).grips_ == {}


@pytest.mark.parametrize("calibration", [TILTED, sr.Calibration.from_scale((0.3, 0.4))], ids=["tilted", "oblong"])
def test_a_drawing_gauges_a_part_in_millimetres(drawing, tmp_path, calibration):
    at = complex(*calibration.to_mm((160, 120)))
    memory = sr.ShapeMemory(calibration=calibration).fit([drawing], ["bracket"])
    memory.set_grip("bracket", (47, 10), frame="part").save(tmp_path / "bracket.shapes")
    memory = sr.load(tmp_path / "bracket.shapes")
    assert memory.verdict(seen_by(calibration, bracket(), 150, at)).passed
    assert kinds(memory.verdict(seen_by(calibration, scaled(bracket(), 1.03), 0, at))) == ["size"]

    picture = seen_by(calibration, minus(bracket(120.4, bore=9.2), round_(4, 5)), at=at)
    [part] = memory.inspect(picture)
    sizes, match, [defect] = part.dimensions, part.match, part.defects
    assert (sizes.length, sizes.width, sizes.holes[0].diameter) == pytest.approx((60.2, 36, 9.2), abs=0.05)
    assert (sizes.unit, sizes.nominal.length) == ("mm", pytest.approx(60, abs=0.02))
    assert (match.grip_mm, match.plane_pose.angle) == (
        pytest.approx(place(17 + 8j, 30, at), abs=0.1),
        pytest.approx(30, abs=0.1),
    )
    assert defect.position_mm == pytest.approx(place(2.5, 30, at), abs=0.15)
    assert defect.area_mm2 == pytest.approx(4 * math.pi, rel=0.15)

    # Pixels stay the camera's.
    for pixels, mm in [
        (match.grip, match.grip_mm),
        ((match.pose.x, match.pose.y), match.position_mm),
        ((defect.x, defect.y), defect.position_mm),
    ]:
        assert calibration.to_mm(pixels) == pytest.approx(mm, abs=1e-3)
    assert np.argwhere(part.missing).mean(0) == pytest.approx((defect.y, defect.x), abs=0.5)
    assert (part.image != ((picture < 130) | part.missing)).sum() < 0.03 * part.image.sum()
    assert memory.find(picture) == [match]
    assert memory.repair(picture, match).defects[0].position_mm == pytest.approx(defect.position_mm, abs=0.01)


def test_a_camera_picture_is_taught_on_the_plane():
    memory = sr.ShapeMemory(calibration=TILTED, min_defect_area=5)
    memory.fit([seen_by(TILTED, bracket(), 0)], ["bracket"], boxes=[(35, 40, 290, 210)])
    assert memory.nominal("bracket").length == pytest.approx(60, abs=0.06)
    assert memory.verdict(seen_by(TILTED, minus(bracket(), round_(2)), 190)).passed  # a pinhole of 3 square millimetres
    assert kinds(memory.verdict(seen_by(TILTED, bracket(), 0, 25))) == ["unseen"]
    assert memory.find(seen_by(TILTED, bracket()), region=(0, 0, 60, 240)) == []
    with pytest.raises(sr.PictureError, match="200 x 200 pixels, but the calibration is for 320 x 240"):
        memory.verdict(photo(bracket()))


def test_a_calibration_that_comes_late_serves_drawings_and_refuses_unrectified_pictures(drawing):
    picture = seen_by(TILTED, bracket())
    memory = sr.ShapeMemory(scale_range=(0.98, 1.02)).fit([drawing], ["bracket"]).set_params(calibration=TILTED)
    [part] = memory.inspect(picture)
    assert (part.reasons, part.dimensions.length) == ((), pytest.approx(60, abs=0.05))
    with pytest.raises(sr.ShapeRecallError, match="'bracket' was taught before the calibration"):
        taught().set_params(calibration=TILTED).find(picture)


def test_only_a_symbol_from_paper_sets_the_resolution_of_pages(drawing, tmp_path):
    memory = sr.ShapeMemory().fit([drawing], ["drawn"])
    assert memory.dpi_ is None
    memory.partial_fit([photo(bracket())], ["printed"], pixel_size=0.127).save(tmp_path / "both.shapes")
    assert sr.load(tmp_path / "both.shapes").dpi_ == 200
    assert memory.fit([drawing], ["drawn"]).dpi_ is None


FLANGE = minus(round_(70), round_(12), round_(7, 45), round_(5, 40j), round_(5, -30 - 30j))


@pytest.mark.parametrize(("shape", "angle"), [(bracket(), 180), (bracket(), 250), (FLANGE, 115)])
@pytest.mark.parametrize("flip", [1, -1])
def test_a_later_picture_numbers_the_holes_as_the_first_does(shape, angle, flip):
    later = photo(shape, angle)[:, ::flip]
    memory = taught(shape).partial_fit([later], ["bracket"])
    memory.set_limits("bracket", {"hole1_diameter": 0.3, "hole2_x": 0.3, "hole2_y": 0.3})
    match = replace(sr.ShapeMemory().fit([later], ["bracket"]).recognize(later), example=1)
    part = memory.repair(later, match)
    assert part.dimensions.named() == pytest.approx(memory.nominal("bracket").named(), rel=0.002, abs=0.15)
    assert part.passed
