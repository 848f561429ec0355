"""Good parts that vary as real ones do: in shadow, colour, outline and place."""

from functools import cache

import cv2
import numpy as np
import pytest
from bench import GROUND, block, cover, exposed, kinds, local, minus, photo, plus, round_, scaled, taught, threaded

import shaperecall as sr
from shaperecall.inspection.ranges import ToneRange

BOLT = plus(block(130, 26), block(20, 56, -58))


def learned(camera, count=12, **settings):
    return sr.ShapeMemory(**settings).fit([camera(0)], ["part"]).learn_variation([camera(n) for n in range(1, count)])


def bolt(seed, scale=1, tone=50):
    """A shiny bolt at any angle, under a lamp that stays where it is."""
    angle, shape = 67 * seed, scaled(BOLT, scale)
    light = GROUND * (1 - 0.5 * cv2.GaussianBlur(cover(shape, 100 + 114j, angle), (0, 0), 10))
    streak = 60 * np.exp(-(((local((200, 200), 100 + 100j, angle).imag + 6 * np.cos(np.radians(angle))) / 5) ** 2))
    return exposed(light + (tone + streak - light) * cover(shape, angle=angle), seed)


bolts = cache(lambda: learned(bolt))


def test_a_shadow_that_does_not_turn_with_the_part_changes_neither_its_size_nor_its_verdict():
    [variation] = bolts().variations_.values()
    assert (variation.count, variation.leeway.size < 2) == (11, True)
    assert all(bolts().verdict(bolt(seed)) for seed in range(20, 26))
    assert all("size" in kinds(bolts().verdict(bolt(seed, 1.04))) for seed in range(20, 23))


def test_a_change_of_exposure_passes_but_a_paler_part_does_not():
    assert bolts().verdict((0.7 * bolt(20)).astype(np.uint8))
    assert not bolts().verdict(bolt(20, tone=135))


def test_a_near_miss_is_the_part_only_if_it_is_like_the_good_ones():
    memory = learned(bolt, min_score=0.99)
    assert (memory.find(bolt(20)), memory.variations_[0].count) == ([], 11)
    assert memory.verdict(bolt(20), expect=1)
    assert "count" in kinds(memory.verdict(bolt(20, 1.08)))


def test_a_few_pictures_without_a_good_part_are_named_and_left_out():
    pictures = [*map(bolt, range(1, 19)), exposed(np.full((200, 200), GROUND)), bolt(19, 0.6)]
    memory = sr.ShapeMemory().fit([bolt(0)], ["bolt"])
    with pytest.warns(UserWarning, match=r"picture 18: no taught part.*picture 19: .*60% of the taught size"):
        assert memory.learn_variation(pictures).variations_[0].count == 18
    with pytest.raises(sr.PictureError, match=r"picture 0: .*partly outside the picture"):
        memory.learn_variation([bolt(0)[:, :150]])


def pill(seed, colour=(215, 210, 205), size=1.0):
    z = local((200, 200), 100 + 100j, 3 * seed)
    reach = np.hypot(z.real / 70, z.imag / 45) / size
    tones = (1 - 0.3 * reach**4 - 0.3 * cover(block(30, 6, 10), angle=3 * seed)).clip(0)[..., None] * colour
    return exposed(15 + (tones - 15) * np.clip(45 * (1 - reach), 0, 1)[..., None], seed)


def test_a_pill_of_another_colour_fails():
    memory = learned(pill, 6)
    assert memory.verdict(pill(9))
    assert [defect.kind for defect in memory.inspect(pill(9, (215, 205, 160)))[0].defects] == ["surface"]


def test_an_outline_that_varies_is_judged_wherever_good_parts_have_it():
    memory = learned(lambda seed: pill(seed, size=1 + 0.014 * seed), 14)
    picture = pill(0, size=1.15)
    assert memory.verdict(picture)
    picture[94:106, 174:] = 15
    assert not memory.verdict(picture)


def board(seed, shift=None, lead=0):
    """A board that fills the picture, a little off its place, with a lead that wanders."""
    rng = np.random.default_rng(seed)
    at = 100 + 100j + (complex(*rng.uniform(-7, 7, 2)) if shift is None else shift) * bool(seed)
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(260, 260)), (0, 0), 4)
    tones = 110 + 400 * cv2.warpAffine(grain, np.array([[1, 0, at.real - 130], [0, 1, at.imag - 130]]), (200, 200))
    return exposed(tones + (240 - tones) * cover(block(8, 60, rng.uniform(-3, 3) + lead), at), seed)


def test_a_board_may_slide_out_of_the_picture_as_far_as_good_ones_do():
    memory = learned(board, 16)
    assert memory.examples_[0].kind == "patch"
    assert all(memory.verdict(board(seed)) for seed in range(20, 26))
    assert kinds(memory.verdict(board(20, shift=22))) == ["unseen"]
    assert kinds(memory.verdict(board(20, lead=20))) == ["defect"]


def test_a_small_part_is_held_to_under_a_pixel_by_its_limits():
    washer = minus(round_(20), round_(9))
    memory = taught(washer).set_limits("bracket", {"length": 0.4})
    assert memory.verdict(photo(washer))
    assert kinds(memory.verdict(photo(scaled(washer, 1.02)))) == ["limit"]


def test_leaving_a_picture_out_of_a_range_is_as_if_it_had_never_been_in():
    pictures = np.random.default_rng(0).random((5, 9, 11, 3), np.float32)
    for n, picture in enumerate(pictures):
        without = ToneRange(np.delete(pictures, n, axis=0)).heat(picture, 0)
        assert without.any()
        assert np.array_equal(ToneRange(pictures).heat_of_member(picture, 0), without)


def test_a_finer_camera_gives_the_same_verdicts(tmp_path):
    def fine(seed, flaw=None):
        return cv2.resize(threaded(seed, flaw)[20:200, 20:200], None, fx=5, fy=5, interpolation=cv2.INTER_CUBIC)

    learned(fine, 10).save(tmp_path / "rod.shapes")
    memory, stain = sr.load(tmp_path / "rod.shapes"), (block(16, 10, -28), 150)
    assert memory.variations_[0].stencil.pitch == 2
    [good], [stained] = memory.inspect(fine(100)), memory.inspect(fine(100, stain))
    [defect], changed = stained.defects, np.argwhere(np.abs(fine(100, stain) - fine(100).astype(int)) > 20)
    assert good.passed
    assert (defect.y, defect.x) == pytest.approx(changed.mean(0), abs=12)
