import numpy as np
import pytest

from shaperecall.creep.areas import Areas, Selection
from shaperecall.creep.region import RegionCreep
from shaperecall.creep.rules import Rules, corners
from shaperecall.errors import PictureError, ShapeRecallError


def drawn(text):
    return np.array([[mark == "#" for mark in row] for row in text.split()])


BAR, STEM, SIDES = "######## " * 2, "...##... " * 2, "##....## " * 2
LETTERS = {"I": drawn(BAR + STEM * 2 + BAR), "O": drawn(BAR + SIDES * 2 + BAR), "T": drawn(BAR + STEM * 3)}
DAMAGED_TOP = "######## #.###### ...##... ...#.... " + STEM
DAMAGED_I, DETACHED = (drawn(DAMAGED_TOP + row + " ####..#.") for row in ("#####.#.", "#####..#"))


def letters(**settings):
    return RegionCreep(**settings).fit(list(LETTERS.values()), list(LETTERS))


def test_each_region_keeps_its_distinct_areas_with_sets_of_labels():
    memory = letters().partial_fit([LETTERS["I"]], ["I"])
    stored = {area.tobytes(): labels for area, labels in memory.areas_at(0, 0)}
    assert stored == {drawn("### ### ...").tobytes(): {"I", "T"}, drawn("### ### ##.").tobytes(): {"O"}}
    assert memory.recall(LETTERS["I"])[-1].scores["I"] == 36


@pytest.mark.parametrize(("area", "hop", "regions"), [(3, 1, 36), (3, 2, 9), (5, 1, 16), (8, 1, 1), (2, 5, 4)])
def test_area_and_hop_set_the_regions(area, hop, regions):
    (only,) = letters(area=area, hop=hop).recall(LETTERS["O"])
    assert only.scores["O"] == regions
    assert np.array_equal(only.image, LETTERS["O"])


def test_the_damaged_i_is_restored_step_by_step():
    passes = letters().recall(DAMAGED_I)
    assert [int((each.image != LETTERS["I"]).sum()) for each in passes] == [2, 0, 0]
    repair = letters().repair(DAMAGED_I)
    assert (repair.label, repair.match) == ("I", None)
    assert np.array_equal(repair.missing, LETTERS["I"] & ~DAMAGED_I)
    assert sum(defect.area for defect in repair.defects) == repair.missing.sum()


def test_a_pixel_further_out_gives_a_j_that_is_as_much_t_as_i():
    last = letters().recall(DETACHED)[-1]
    assert np.array_equal(last.image, drawn(BAR + STEM * 2 + "#####... " * 2))
    assert last.scores["I"] == last.scores["T"] > last.scores["O"]


@pytest.mark.parametrize("settings", [{"creep": False}, {"creep_threshold": 0.0}, {"iterations": 1}])
def test_restoring_the_i_needs_creep_its_threshold_and_iterations(settings):
    assert not np.array_equal(letters(**settings).repair(DAMAGED_I).image, LETTERS["I"])


def test_recall_stops_when_stable():
    assert len(letters(iterations=50).recall(DAMAGED_I)) == 3


def test_inexact_matches_lend_pixels_but_no_categories():
    nicked = LETTERS["T"].copy()
    nicked[0, 0] = False
    assert np.array_equal(letters(creep=False).repair(nicked).image, LETTERS["T"])
    (strict,) = letters(match_threshold=1.0, rules=False).recall(nicked)
    assert np.array_equal(strict.image, nicked)
    assert strict.scores["T"] == 35


@pytest.mark.parametrize(("area", "hop"), [(2, 1), (3, 2), (8, 1)])
def test_selection_and_sums_against_numpy(area, hop):
    rng = np.random.default_rng(area)
    pictures, categories = rng.random((30, 9, 11)) < 0.4, rng.integers(3, size=30)
    areas, query = Areas.of(pictures, categories, area, hop), pictures[0] ^ (rng.random((9, 11)) < 0.1)
    creep = Selection(rng.integers(4, size=areas.pixels.shape).astype(float), np.full(areas.pixels.shape, 3.0))
    chosen, sums = areas.selected(query, 0.6, creep, 0.4), np.zeros(3)
    for region, pixels in enumerate(areas.pixels):
        stored, seen, around = pictures.reshape(30, -1)[:, pixels], query.ravel()[pixels], creep.ink[region]
        sums[np.unique(categories[(stored == seen).all(axis=1)])] += 1
        valid = [
            a for a in np.unique(stored, axis=0) if (a == seen).mean() >= 0.6 and 5 * a @ around >= 2 * around.sum()
        ]
        ranks = [((a == seen).sum(), np.where(a, around, 3 - around).sum()) for a in valid]
        best = [a for a, rank in zip(valid, ranks, strict=True) if rank == max(ranks)]
        assert chosen.ink[region] == pytest.approx(np.mean(best, axis=0) if best else 0)
        assert (chosen.voted[region] == bool(best)).all()
    assert areas.category_sums(query, 3).tolist() == sums.tolist()


def test_corners_are_junctions_and_turns_and_not_the_runs_between():
    stem = drawn("#....... " * 6)
    hook = drawn("#....... ######.. #....#.. #....#.. #....#.. #.......")
    assert {divmod(place, 8) for place in corners(hook, stem, 3).tolist()} == {(1, 1), (1, 5), (4, 5)}


def test_rules_hold_the_top_corners_and_no_taught_picture_breaks_one():
    pictures = np.random.default_rng(0).random((40, 8, 8)) < 0.5
    rules = RegionCreep(corners=3).fit(pictures, np.arange(40) % 4).global_rules()
    assert max(len(rule.present) for rule in rules) == max(len(rule.absent) for rule in rules) == 3
    for picture in pictures:
        inked = {(x, y) for y, x in np.argwhere(picture).tolist()}
        assert all(rule.together <= inked and not rule.absent & inked for rule in rules if rule.present <= inked)


def dots(*columns):
    return np.isin(np.arange(12), columns)[None]


def test_a_rule_fires_only_when_wholly_present():
    rules = Rules(np.array([dots(0, 2), dots(8, 10)]), 1, 4)
    assert np.array_equal(rules.applied(dots(0, 2, 8))[0], dots(0, 2))
    picture, fired = rules.applied(dots(0, 8))
    assert np.array_equal(picture, dots(0, 8))
    assert not fired


def test_fired_rules_remove_only_what_all_forbid():
    rules = Rules(np.array([dots(0), dots(4, 6, 11), dots(6, 8, 11)]), 1, 4)
    picture, fired = rules.applied(dots(0, 6))
    assert len(fired) == 2
    assert np.array_equal(picture, dots(0))
    assert np.array_equal(rules.applied(dots(0, 2, 6))[0], dots(0, 2))
    assert np.array_equal(Rules(np.array([dots(0), dots(4, 5), dots(8, 9)]), 1, 4).applied(dots(0, 4))[0], dots(0, 4))


def test_sets_that_are_present_together_bring_each_other_back():
    rules = Rules(np.array([dots(0, 10), dots(0, 4, 10), dots(10), dots(6)]), 1, 4)
    assert np.array_equal(rules.applied(dots(0))[0], dots(0, 10))
    assert np.array_equal(rules.applied(dots(4))[0], dots(4))


def test_rules_reach_across_the_picture_where_creep_cannot():
    left, right = np.zeros((2, 6, 16), bool)
    left[1:5, 1:5] = right[1:5, 11:15] = True
    both = left | right
    both[1, 11] = False
    for rules, corner_stays in ((False, True), (True, False)):
        memory = RegionCreep(rules=rules, area=2, creep=False, iterations=1, match_threshold=1.0)
        assert memory.fit([left, right], ["left", "right"]).repair(both).image[4, 14] == corner_stays


def test_wrong_sizes_are_refused_with_both_sizes():
    with pytest.raises(PictureError, match=r"picture 1.* 8 x 8 .* 9 x 8"):
        letters().predict([LETTERS["I"], np.ones((8, 9), bool)])
    with pytest.raises(PictureError, match="8 x 8"):
        letters().partial_fit([np.ones((8, 9), bool)], ["I"])
    with pytest.raises(PictureError, match="at most 256"):
        RegionCreep().fit([np.eye(300, dtype=bool)], ["line"])
    with pytest.raises(ShapeRecallError, match="does not fit"):
        RegionCreep(area=5).fit([np.eye(4, dtype=bool)], ["line"])
    with pytest.raises(ShapeRecallError, match="no region starts"):
        letters(hop=2).areas_at(1, 0)
