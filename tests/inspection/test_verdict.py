"""Pass or fail for a whole picture."""

import numpy as np
import pytest
from bench import (
    DARK,
    GROUND,
    block,
    bracket,
    cover,
    exposed,
    kinds,
    minus,
    photo,
    round_,
    scaled,
    shared,
    taught,
    tray,
)

import shaperecall as sr

GOOD = (bracket(), 90 + 105j, 70)
BAD = {
    "too large": (scaled(bracket(), 1.03), ["size"]),
    "far too small": (scaled(bracket(), 0.6), ["size"]),
    "too long": (bracket(124), ["defect", "size"]),
    "a hole out of place": (bracket(pin=37 + 16j), ["defect"]),
    "a loose pin": (block(40, 8), ["foreign"]),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_tray_fails_for_its_reason_at_its_place(name):
    shape, expected = BAD[name]
    verdict = shared().verdict(tray(GOOD, (shape, 290 + 110j, 160)))
    assert (verdict.passed, bool(verdict), kinds(verdict)) == (False, False, expected)
    assert all(reason.box[0] > 200 for reason in verdict.reasons)
    assert [part.passed for part in verdict.parts if part.match.pose.x < 200] == [True]


def test_a_thin_part_of_twice_the_width_fails():
    memory = taught(block(160, 4))
    assert memory.verdict(photo(block(160, 4))).passed
    assert not any(memory.verdict(photo(block(160, 8), angle)) for angle in (10, 55, 120))


def test_an_object_that_covers_most_of_the_ground_is_foreign():
    assert kinds(shared().verdict(tray(GOOD, (round_(400), 560 + 110j, 0)))) == ["foreign"]


def test_a_fragment_fails_a_tray():
    assert not shared().verdict(tray(GOOD, (minus(bracket(), block(90, 80, 20)), 290 + 110j, 10)))


def test_parts_that_touch_pass_and_parts_that_overlap_do_not():
    beside = lambda gap: tray((bracket(), 130 + 100j, 0), (bracket(), 250 + gap + 125j, 0))  # noqa: E731
    assert shared().verdict(beside(0), expect=2).reasons == ()
    assert kinds(shared().verdict(beside(-12))) == ["unseen"]


def test_a_part_must_be_wholly_in_the_picture():
    assert shared().verdict(photo(bracket(), 0, 62 + 100j)).passed
    assert kinds(shared().verdict(photo(bracket(), 0, 56 + 100j))) == ["unseen"]


@pytest.mark.parametrize("camera", [{"blur": 4}, {"noise": 110}])
def test_a_picture_that_could_not_show_a_flaw_does_not_pass(camera):
    assert "too noisy or too blurred for its flaws to show" in [
        reason.text for reason in shared().verdict(photo(bracket(), **camera)).reasons
    ]


def test_a_region_picks_parts_and_hides_none_of_their_flaws():
    picture = tray(GOOD, (block(40, 8), 290 + 110j, 0))
    assert shared().verdict(picture, region=(0, 0, 200, 220)).passed
    chipped = photo(minus(bracket(), round_(6, 60)), 0)
    assert kinds(shared().verdict(chipped, region=(0, 0, 150, 200))) == ["defect"]


def test_the_count_is_held():
    empty = exposed(np.full((200, 200), GROUND))
    assert [reason.text for reason in shared().verdict(empty).reasons] == ["no taught part was found"]
    assert kinds(shared().verdict(photo(bracket()), expect=2)) == ["count"]
    assert shared().verdict(empty, expect=0).passed
    assert kinds(shared().verdict(photo(block(40, 8)), expect=0)) == ["foreign"]
    with pytest.raises(sr.ShapeRecallError, match="expect must be a whole number"):
        shared().verdict(empty, expect=-1)


def test_a_range_widens_the_size_and_what_is_outside_it_fails_by_name():
    memory = taught(scale_range=(0.9, 1.1))
    assert memory.verdict(photo(scaled(bracket(), 1.08))).passed
    [part] = memory.inspect(photo(scaled(bracket(), 1.25)))
    assert (part.label, [reason.text[:15] for reason in part.reasons]) in [
        ("bracket", [f"wrong size: {n}"]) for n in (124, 125)
    ]


def test_foreign_objects_can_be_let_be_unless_they_touch_a_part():
    memory = taught(allow_foreign=True)
    assert memory.verdict(tray(GOOD, (block(20, 8), 155 + 110j, 90), (block(40, 8), 300 + 100j, 0))).passed
    assert kinds(memory.verdict(tray(GOOD, (block(40, 8), 135 + 110j, 0)))) == ["defect"]


@pytest.mark.parametrize("tone", [150, 255])
def test_a_foreign_object_of_any_tone_is_seen_and_a_shadow_is_not(tone):
    size, ground = (400, 220), GROUND - 20
    part = ground - (ground - DARK) * cover(*GOOD, size)
    blot = cover(round_(25), 300 + 100j, 0, size)
    assert kinds(shared().verdict(exposed(part + (tone - ground) * blot))) == ["foreign"]
    assert shared().verdict(exposed(part - exposed(70 * blot, blur=12, noise=0))).passed


def test_a_fixture_that_was_in_the_taught_picture_is_not_foreign():
    clamp = (round_(4), 380 + 20j, 0)
    memory = sr.ShapeMemory().fit([tray(GOOD, clamp)], ["bracket"])
    assert memory.verdict(tray((bracket(), 150 + 100j, 10), clamp, seed=5)).passed


@pytest.mark.parametrize(
    "settings", [{"min_defect_area": -1}, {"allow_foreign": "yes"}, {"calibration": 0.1}], ids=lambda s: next(iter(s))
)
def test_bad_settings_are_named(settings):
    with pytest.raises(sr.ShapeRecallError, match=f"{next(iter(settings))} must be"):
        taught(**settings)
