"""What good parts show may vary."""

import copy
import pickle
from functools import cache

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
    place,
    round_,
    scaled,
    taught,
    threaded,
    tray,
)
from PIL import Image

import shaperecall as sr
from shaperecall import store
from shaperecall.inspection import areas

SCRATCH = (block(16, 7, -28 + 6j), 185)


@cache
def _rods():
    return sr.ShapeMemory().fit([threaded(0)], ["rod"]).learn_variation([threaded(seed) for seed in range(1, 20)])


def rods():
    return copy.copy(_rods())


def test_rolled_rods_fail_one_golden_picture_and_pass_their_variation():
    pictures = [threaded(seed) for seed in range(100, 110)]
    assert sum(map(bool, map(rods().forget_variation().verdict, pictures))) <= 4
    assert sum(map(bool, map(rods().verdict, pictures))) >= 9


@pytest.mark.parametrize(
    ("flaw", "kind"),
    [(SCRATCH, "surface"), ((round_(9, -30 + 15j), GROUND), "missing"), ((round_(8, -30 + 18j), 80), "extra")],
)
def test_what_is_unlike_all_good_parts_is_a_defect(flaw, kind):
    [part] = rods().inspect(threaded(100, flaw))
    assert [defect.kind for defect in part.defects] == [kind]
    hottest = np.unravel_index(part.heat.argmax(), part.heat.shape)
    assert np.hypot(*np.subtract(hottest, (part.defects[0].y, part.defects[0].x))) < 12


def test_a_faint_flaw_has_its_whole_area():
    faint = (rods().inspect(threaded(100, (SCRATCH[0], tone)))[0] for tone in range(100, 185, 5))
    assert next(part for part in faint if part.defects).defects[0].area > 16 * 7 / 2


@pytest.mark.parametrize("size", [(220, 220), (2, 2)])
def test_a_match_on_a_blank_picture_does_not_pass(size):
    match = rods().recognize(threaded(0))
    assert not any(each.repair(np.zeros(size, np.uint8), match).passed for each in (rods(), rods().forget_variation()))


def slotted(seed, *cuts, shape=None):
    """A bracket whose pin hole is punched anywhere along a short line."""
    pin = 34 + 16j + np.random.default_rng(seed).uniform(-4, 4)
    return photo(minus(shape or bracket(pin=pin), *cuts), 37 * seed, seed=seed)


def test_only_the_places_that_vary_are_let_vary():
    memory = taught().learn_variation([slotted(seed) for seed in range(1, 13)])
    assert memory.variations_[0].outliers == []
    assert all(memory.verdict(slotted(seed)) for seed in range(20, 25))
    [defect] = memory.inspect(slotted(20, round_(3.5, -10 + 36j)))[0].defects
    assert (defect.kind, (defect.x, defect.y)) == ("missing", pytest.approx(place(-10 + 35j, 37 * 20), abs=2))
    for shape in (bracket(pin=34 + 21j), bracket(bore=12), bracket(125), minus(bracket(), round_(1.2))):
        assert not memory.verdict(slotted(21, shape=shape))
    assert "size" in kinds(memory.verdict(slotted(21, shape=scaled(bracket(), 1.04))))


def test_a_drawing_learns_how_real_parts_look():
    def printed(seed, stain=0):
        z = (
            cover(bracket(), angle=41 * seed),
            cover(block(30, 8, 5 + 12j), angle=41 * seed),
            cover(round_(6, -10 - 15j), angle=41 * seed),
        )
        return exposed(GROUND - (GROUND - DARK) * z[0] + 70 * z[1] + stain * z[2], seed)

    memory = sr.ShapeMemory().fit([cover(bracket()) > 0.5], ["bracket"])
    assert not memory.verdict(printed(9))
    memory.learn_variation([printed(seed) for seed in range(6)])
    assert memory.verdict(printed(9)).passed
    assert [defect.kind for defect in memory.inspect(printed(9, 35))[0].defects] == ["surface"]


def test_a_bad_picture_among_the_good_is_named_and_left_out(tmp_path):
    Image.fromarray(threaded(50, SCRATCH)).save(tmp_path / "scratched.png")
    with pytest.warns(UserWarning, match="unlike the other good pictures of 'rod'.*scratched.png"):
        memory = rods().learn_variation([tmp_path / "scratched.png"])
    assert (memory.variations_[0].outliers, memory.variations_[0].count) == (["scratched.png"], 19)
    assert not memory.verdict(threaded(100, SCRATCH))


def test_order_calls_and_repeats_do_not_matter():
    pictures, probe = [threaded(seed) for seed in range(1, 6)], threaded(100, SCRATCH)
    at_once = rods().forget_variation("rod").learn_variation(pictures)
    one_by_one = rods().forget_variation()
    for picture in [*pictures[::-1], pictures[0]]:
        one_by_one.learn_variation([picture])
    assert one_by_one.variations_[0].count == 5
    assert one_by_one.inspect(probe)[0].deviation == pytest.approx(at_once.inspect(probe)[0].deviation, rel=1e-4)


def test_a_picture_without_a_part_is_named_and_nothing_is_learned():
    memory = rods()
    with pytest.raises(sr.PictureError, match="picture 1: no taught part"):
        memory.learn_variation([threaded(60), exposed(np.full((220, 220), GROUND))])
    assert memory.variations_[0].count == 19


def test_a_box_picks_the_good_part_of_a_tray():
    picture = tray((bracket(pin=38 + 16j), 90 + 105j, 70), (bracket(bore=12), 290 + 110j, 0))
    memory = taught().learn_variation([picture], label="bracket", boxes=[(0, 0, 200, 220)])
    assert {part.match.pose.x < 200: part.passed for part in memory.inspect(picture)} == {True: True, False: False}


def scratch_as_seen_by(memory):
    (part,) = memory.inspect(threaded(100, SCRATCH))
    assert part.defects
    return part.deviation, part.defects


def test_variation_is_stored(tmp_path):
    rods().rename("rod", "stud").save(path := tmp_path / "stud.shapes")
    for again in (rods().rename("rod", "stud"), sr.load(path), pickle.loads(pickle.dumps(rods()))):
        assert scratch_as_seen_by(again) == scratch_as_seen_by(rods())
    assert sr.load(path).learn_variation([threaded(20)]).variations_[0].count == 20


def test_variation_stays_with_its_example(tmp_path):
    memory = taught().partial_fit([threaded(0)], ["rod"]).learn_variation([threaded(seed) for seed in range(1, 20)])
    variation, (deviation, defects) = memory.variations_[1], scratch_as_seen_by(memory)
    # Beside other shapes the search may end at a slightly different pose, so only like memories agree exactly.
    assert deviation == pytest.approx(scratch_as_seen_by(rods())[0], rel=0.01)
    for defect, other in zip(defects, scratch_as_seen_by(rods())[1], strict=True):
        assert defect.kind == other.kind
        assert defect.box == pytest.approx(other.box, abs=1)

    assert memory.forget("bracket").variations_ == {0: variation}
    assert scratch_as_seen_by(memory)[0] == pytest.approx(deviation, rel=0.01)
    memory.save(path := tmp_path / "rod.shapes")
    assert scratch_as_seen_by(sr.load(path)) == scratch_as_seen_by(memory)

    alone = scratch_as_seen_by(memory)
    assert memory.partial_fit([taught().examples_[0].picture], ["bracket"]).variations_ == {0: variation}
    assert scratch_as_seen_by(memory)[0] == pytest.approx(deviation, rel=0.01)
    assert scratch_as_seen_by(memory.forget("bracket")) == alone
    assert memory.fit([threaded(0)], ["rod"]).variations_ == {}


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("varied", lambda array: array + 1),
        ("good0_parts", lambda array: array[:, 8:]),
        ("good0_frame", lambda array: 0 * array),
        ("good0_names", lambda array: array[1:]),
        ("good0_area_allowance", lambda array: -array),
    ],
)
def test_a_model_with_impossible_good_parts_is_refused(tmp_path, name, change):
    rods().save(path := tmp_path / "rod.shapes")
    stored = store.read(path)
    store.write(path, stored.estimator, stored.settings, stored.arrays | {name: change(stored.arrays[name])})
    with pytest.raises(sr.ModelError, match="not a valid model"):
        sr.load(path)


def test_the_nearest_areas_are_those_of_a_plain_search():
    rng = np.random.default_rng(0)
    seen, stored = rng.random((3, 7, 11), np.float32), areas.padded(rng.random((4, 3, 7, 11), np.float32))
    used, side = np.array([True, False, True, True]), 2 * areas.REACH + 1
    moved = np.lib.stride_tricks.sliding_window_view(stored[used], (7, 11), axis=(2, 3))
    squares = ((moved - seen[:, None, None]) ** 2).sum(1).reshape(-1, 7, 11)
    around = np.pad(squares, ((0, 0), (areas.REACH,) * 2, (areas.REACH,) * 2))
    sums = np.lib.stride_tricks.sliding_window_view(around, (side, side), axis=(1, 2)).sum((3, 4))
    assert np.allclose(areas.nearest_areas(seen, stored, used), np.sqrt(sums.min(0)), atol=1e-5)
