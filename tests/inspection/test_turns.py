"""Parts that are only nearly symmetric, and so may be matched at another of their turns."""

import numpy as np
import pytest
from bench import block, minus, photo, place, plus, round_, taught

import shaperecall as sr

ANGLES = 17, 71, 130, 200, 251, 333


def gear(unevenness):
    errors = np.random.default_rng(0).uniform(-unevenness, unevenness, (10, 2)) @ [1, 1j]
    return plus(round_(62), *(round_(11, 67 * np.exp(0.2j * np.pi * n) + error) for n, error in enumerate(errors)))


PLATE = minus(block(130, 80), round_(3, 65 + 10j))
NEARLY_SYMMETRIC = {
    "uneven teeth": gear(0.7),
    "notched washer": minus(round_(80), round_(30), round_(3, 80)),
    "pierced disc": minus(round_(80), round_(2, 50)),
    "notched plate": PLATE,
}


@pytest.mark.parametrize("name", NEARLY_SYMMETRIC)
def test_a_good_copy_passes_at_its_true_angle(name):
    shape = NEARLY_SYMMETRIC[name]
    memory = taught(shape)
    for angle in ANGLES:
        picture = photo(shape, angle, seed=angle)
        [part] = memory.verdict(picture).parts
        assert part.passed
        assert part.deviation < 0.5
        assert part.match.pose.angle == pytest.approx(angle, abs=1)
        assert memory.repair(picture, memory.recognize(picture)).deviation < 0.5


def test_a_chip_is_the_only_defect_and_a_missing_notch_is_one():
    washer = NEARLY_SYMMETRIC["notched washer"]
    memory = taught(washer)
    [defect] = memory.repair(photo(minus(washer, round_(3.5, 30j)), 130)).defects
    assert (defect.kind, (defect.x, defect.y)) == ("missing", pytest.approx(place(31j, 130), abs=2))
    [defect] = memory.repair(photo(minus(round_(80), round_(30)))).defects
    assert defect.kind == "extra"


def test_a_dont_care_area_turns_with_the_part():
    blank, ignore = minus(round_(80), round_(30)), np.zeros((200, 200), bool)
    ignore[85:115, 143:167] = True
    memory = sr.ShapeMemory().fit([photo(blank, 0, 100 + 100j)], ["washer"], ignore=[ignore])
    stamped = minus(blank, block(3, 16, 55))
    assert all(memory.verdict(photo(stamped, angle)) for angle in ANGLES)
    assert not memory.verdict(photo(minus(stamped, round_(3, -55))))


def test_a_part_that_may_lie_face_down_passes_either_way_up():
    either, one_way = taught(PLATE, mirror=True), taught(PLATE)
    for angle in ANGLES[:4]:
        picture = photo(PLATE, angle)
        assert either.verdict(picture)
        assert either.verdict(picture[:, ::-1])
        assert not one_way.verdict(picture[:, ::-1])


def test_a_part_that_lies_the_wrong_way_round_for_the_angle_range_fails():
    memory = taught(PLATE, angle_range=(350, 40))
    assert memory.verdict(photo(PLATE, 25))
    assert not memory.verdict(photo(PLATE, 205))


def test_a_wholly_symmetric_part_keeps_the_pose_of_its_match():
    memory, picture = taught(gear(0)), photo(minus(gear(0), round_(3, 20)), 200)
    assert memory.repair(picture).match == memory.recognize(picture)


def test_good_parts_are_laid_over_each_other_at_their_true_turns():
    washer = NEARLY_SYMMETRIC["notched washer"]
    memory = taught(washer).learn_variation([photo(washer, angle, seed=angle) for angle in ANGLES])
    assert memory.verdict(photo(washer, 100))
    assert not memory.verdict(photo(minus(round_(80), round_(30)), 100))
