"""Teaching a symbol from a rough box on a drawing, and correcting what is found."""

import numpy as np
import pytest
from drawing import labels
from figures import (
    block,
    box_about,
    canvas,
    convex,
    crisp,
    disc,
    filmed,
    lattice,
    lettering,
    mistakes,
    paint,
    portrait,
    ring,
    stroke,
)
from PIL import Image

import shaperecall as sr

SIZE = (250, 420)
PLACES = lattice(2, 4, 100, 60 + 70j, 0, 6)
PLACES[0] = 60 + 70j
PUMP = ring(38, 34.6) | stroke(-9 - 15j, 17, -9 + 15j, width=1.7)
BOX = box_about(PLACES[0], 45, 45)


def drawn(*figures):
    return crisp(paint(canvas(*SIZE), figures))


def boxed(picture, *boxes, label="pump", **settings):
    return sr.ShapeMemory(**settings).fit([picture] * len(boxes), [label] * len(boxes), boxes=boxes)


def stray_ink(memory, symbol=PUMP):
    """The share of what was learned from the first box that lies over two pixels from the symbol."""
    example = memory.examples_[0]
    y, x = np.nonzero(example.ink > 127)
    height, width = example.ink.shape
    return np.mean(symbol.distance(x + 1j * y - complex(width - 1, height - 1) / 2) > 2)


def wires(n):
    """A pipe to either side, or above and below, or to one side only."""
    ends = ([1, -1], [1j, -1j], [1], [1, -1, 1j])[n % 4]
    return [stroke(PLACES[n] + 18 * end, PLACES[n] + 50 * end, width=1.5) for end in ends]


SURROUNDINGS = {
    "nothing": [],
    "wires": [wire for n in range(8) for wire in wires(n)],
    "a line through": [stroke(PLACES[0] - 60 - 12j, PLACES[0] + 65 + 22j, width=1.3)],
    "a wall": [block(400, 5).at(200 + 91j)],
    "hatching": [stroke(x, x - 140 + 140j, width=0.8) for x in range(20, 300, 17)],
    "clipped text": [lettering("P-104", 14).at(PLACES[0] + shift) for shift in (38 + 4j, -26j)],
}


MISSES_ONE = pytest.mark.xfail(strict=True, reason="a copy whose strokes lie along the hatching is missed")


@pytest.mark.parametrize(
    "around", [pytest.param(name, marks=[MISSES_ONE] * (name == "hatching")) for name in SURROUNDINGS]
)
def test_what_runs_out_of_the_box_is_not_the_symbol(around):
    sheet = drawn(*(PUMP.at(place, 90 * n) for n, place in enumerate(PLACES)), *SURROUNDINGS[around])
    memory = boxed(sheet, BOX)
    assert mistakes(memory, sheet, {"pump": PLACES}) == []
    assert mistakes(memory, drawn(PUMP.at(200 + 100j, 35)), {"pump": [200 + 100j]}) == []
    assert around == "wires" or stray_ink(memory) < 0.08


@pytest.mark.xfail(strict=True, reason="two of seven are not proposed, where staff lines merge with the bars")
def test_a_sign_is_found_on_any_line_or_space_of_a_stave():
    sharp = stroke(-3 - 14j, -3 + 16j, width=1.2) | stroke(3 - 16j, 3 + 14j, width=1.2)
    sharp |= stroke(-6 - 3j, 6 - 7j, width=3) | stroke(-6 + 7j, 6 + 3j, width=3)
    staves = [block(400, 1.1).at(210 + 1j * (top + 10 * n)) for top in (50, 160) for n in range(5)]
    places = np.array([50 + 70j, 140 + 55j, 230 + 80j, 320 + 65j, 90 + 160j, 200 + 185j, 310 + 200j])
    heads = [(disc(9).widened(1.35).at(0, 20) | block(1.2, 32).at(5.5 - 17j)).at(place + 24) for place in places]
    sheet = drawn(*staves, *heads, *(sharp.at(place) for place in places))
    assert mistakes(boxed(sheet, box_about(places[0], 21, 39), label="sharp"), sheet, {"sharp": places}) == []


def test_a_symbol_is_learned_though_all_its_strokes_run_on_into_a_neighbours():
    capacitor = block(2, 18).at(-3) | block(2, 18).at(3) | block(30, 1.2).at(-18) | block(30, 1.2).at(18)
    stacked, lone = [100 + 100j, 100 + 116j], [300 + 60j, 300 + 180j]
    sheet = drawn(*(capacitor.at(place) for place in stacked + lone))
    hits = boxed(sheet, box_about(stacked[0], 15, 23), label="capacitor").find(sheet)
    for place in (stacked[0], *lone):
        assert min(abs(complex(hit.pose.x, hit.pose.y) - place) for hit in hits) < 3


@pytest.mark.parametrize("extra", [-2, 0, 4, 8])
def test_a_box_that_is_a_little_off_counts_the_same(extra):
    notes = [lettering(f"{'MHW8'[n % 4]}{n}0", 15).at(place + 35 + 3j * (n % 3)) for n, place in enumerate(PLACES)]
    sheet = drawn(*(PUMP.at(place) for place in PLACES), *notes)
    memory = boxed(sheet, box_about(PLACES[0], 39 + 2 * extra, 39 + 2 * extra))
    assert mistakes(memory, sheet, {"pump": PLACES}) == []


@pytest.mark.parametrize(
    "medium", [lambda ink: 255 - ink, lambda ink: ink < 128, lambda ink: filmed(40 + 0.7 * ink, blur=0.6, noise=5)]
)
def test_the_surroundings_tell_ink_from_paper(medium):
    """The symbol fills most of its box and touches every side."""
    tile = block(30, 30) - convex(-8 - 8j, 9, -8 + 8j)
    sheet = medium(drawn(*(tile.at(place, 90 * n) for n, place in enumerate(PLACES))))
    memory = boxed(sheet, box_about(PLACES[0], 31, 31), label="tile")
    assert (memory.examples_[0].ink > 127).mean() > 0.7
    assert mistakes(memory, sheet, {"tile": PLACES}) == []


def test_the_box_is_the_taught_picture_and_the_frame_of_the_pose():
    sheet = drawn(PUMP.at(PLACES[0]))
    memory = boxed(sheet, (36, 45, 88, 93))
    np.testing.assert_array_equal(memory.examples_[0].picture, sheet[45:93, 36:88])
    np.testing.assert_allclose(memory.recognize(sheet).pose.matrix, [[1, 0, 36], [0, 1, 45]], atol=0.1)


def test_boxes_and_whole_pictures_are_taught_together():
    sheet = drawn(PUMP.at(PLACES[0]), block(30, 18).at(PLACES[1]))
    memory = sr.ShapeMemory().fit([sheet, crisp(portrait(block(30, 18)))], ["pump", "block"], boxes=[BOX, None])
    assert mistakes(memory, sheet, {"pump": PLACES[:1], "block": PLACES[1:2]}) == []


def test_several_boxes_of_one_label_give_one_hit_for_each_copy():
    sheet = drawn(*(PUMP.at(place, 90 * n) for n, place in enumerate(PLACES)), *SURROUNDINGS["wires"])
    memory = boxed(sheet, *(box_about(place, 45 + 2 * n, 45) for n, place in enumerate(PLACES[:3])))
    assert mistakes(memory, sheet, {"pump": PLACES}) == []


def test_several_boxes_of_one_label_show_what_they_share():
    """Each bubble has a number of its own, which is no part of the symbol."""
    bubble = ring(44, 41) | block(42, 1.4).at(-7j)
    numbers = [lettering(str(17 + 13 * n), 17).at(place + 6j) for n, place in enumerate(PLACES)]
    sheet = drawn(*(bubble.at(place) for place in PLACES), *numbers)
    memory = boxed(sheet, *(box_about(place, 51, 51) for place in PLACES[:3]), label="bubble")
    assert mistakes(memory, sheet, {"bubble": PLACES}) == []


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((200, 10, 240, 50), "blank"),
        ((200, 180, 240, 220), "nothing but lines"),
        ((500, 10, 540, 50), "holds none of a picture of 420 x 250"),
        ((80, 90, 40, 50), "holds none"),
    ],
)
def test_a_box_without_a_symbol_is_refused_by_name(tmp_path, box, cause):
    Image.fromarray(drawn(PUMP.at(PLACES[0]), block(420, 2).at(210 + 200j))).save(tmp_path / "plan.png")
    with pytest.raises(sr.PictureError, match=rf"plan\.png.*{cause}"):
        boxed(tmp_path / "plan.png", box)


@pytest.mark.parametrize("boxes", [BOX, [BOX, BOX], [BOX[:3]], [(0, 0, np.nan, 9)], ["0 0 9 9"]])
def test_boxes_that_are_not_four_numbers_for_each_picture_are_refused(boxes):
    with pytest.raises(sr.ShapeRecallError, match="box"):
        sr.ShapeMemory().fit([drawn(PUMP.at(PLACES[0]))], ["pump"], boxes=boxes)


def test_a_box_that_overhangs_the_picture_is_cut_to_it():
    sheet = drawn(PUMP.at(22 + 22j), PUMP.at(200 + 100j))
    assert mistakes(boxed(sheet, (-10, -10, 45, 45)), sheet, {"pump": [22 + 22j, 200 + 100j]}) == []


# Corrections

STANDBY = PUMP | stroke(13 - 13j, 20 - 20j, width=1.7)  # so like a pump that it is taken for one
OLD_STYLE = block(34, 34).outline(1.7) | convex(-10 - 11j, 12, -10 + 11j)


def plan(*symbols, turned=0):
    return drawn(*(symbols[n % len(symbols)].at(place, turned * n) for n, place in enumerate(PLACES)))


def reopened(memory, folder):
    memory.save(folder / "plan.shapes")
    return sr.load(folder / "plan.shapes")


def test_an_exclusion_mends_its_like_on_every_sheet_and_undoes_nothing(tmp_path):
    first, second = plan(PUMP, STANDBY), plan(STANDBY, PUMP, turned=90)
    memory = boxed(first, BOX)
    before = [match for match in memory.find(second) if np.abs(PLACES[1::2] - complex(*match.box[:2])).min() < 35]
    assert len(memory.find(first)) == 8
    assert memory.exclude([first], boxes=[box_about(PLACES[1], 47, 47)]) is memory
    for model in (memory, reopened(memory, tmp_path)):
        assert (model.classes_.tolist(), len(model.exclusions_)) == (["pump"], 1)
        assert mistakes(model, first, {"pump": PLACES[::2]}) == []
        assert mistakes(model, second, {"pump": PLACES[1::2]}) == []
        assert [m.score for m in model.find(second)] == pytest.approx([m.score for m in before], abs=0.02)


def test_an_exclusion_is_never_an_answer():
    memory, picture = boxed(plan(PUMP), BOX).exclude([crisp(portrait(STANDBY))]), drawn(STANDBY.at(99 + 99j, 30))
    assert (memory.recognize(picture), memory.find(picture)) == (None, [])
    assert [(match.label, match.accepted) for match in memory.rank(picture)] == [("pump", False)]
    assert memory.predict([picture]).tolist() == ["pump"]


def test_excluding_a_piece_of_the_symbol_loses_no_whole_copy():
    sheet = plan(PUMP, ring(38, 34.6), turned=90)
    memory = boxed(sheet, BOX).exclude([sheet], boxes=[box_about(PLACES[1], 45, 45)])
    assert mistakes(memory, sheet, {"pump": PLACES[::2]}) == []


def test_a_missed_copy_mends_its_like_on_every_sheet_and_undoes_nothing(tmp_path):
    first, second = plan(PUMP, OLD_STYLE), plan(OLD_STYLE, PUMP, block(34, 34).outline(1.7), disc(30), turned=90)
    memory = boxed(first, BOX)
    before = memory.find(first)
    assert mistakes(memory, first, {"pump": PLACES[::2]}) == []
    memory.partial_fit([first], ["pump"], boxes=[box_about(PLACES[1], 43, 43)])
    for model in (memory, reopened(memory, tmp_path)):
        assert mistakes(model, first, {"pump": PLACES}) == []
        assert mistakes(model, second, {"pump": PLACES[[0, 1, 4, 5]]}) == []
        kept = [match.score for match in model.find(first) if match.example == 0]
        assert kept == pytest.approx([match.score for match in before], abs=0.02)


def test_exclusions_outlast_further_teaching_but_not_a_new_fit():
    sheet = plan(PUMP, STANDBY)
    memory = boxed(sheet, BOX).exclude([sheet], boxes=[box_about(PLACES[1], 47, 47)])
    memory.partial_fit([crisp(portrait(OLD_STYLE))], ["old"]).rename("pump", "new").forget("old")
    assert mistakes(memory, sheet, {"new": PLACES[::2]}) == []
    assert memory.fit([sheet], ["pump"], boxes=[BOX]).exclusions_ == []


def test_a_correction_that_is_refused_changes_nothing():
    sheet = plan(PUMP, STANDBY)
    memory, boxes = boxed(sheet, BOX), [box_about(PLACES[1], 47, 47), (0, 0, 20, 20)]
    before = memory.find(sheet)
    with pytest.raises(sr.PictureError, match="blank"):
        memory.exclude([sheet, sheet], boxes=boxes)
    with pytest.raises(sr.PictureError, match="blank"):
        memory.partial_fit([sheet, sheet], ["standby"] * 2, boxes=boxes)
    assert memory.find(sheet) == before


def test_near_misses_follow_the_hits_and_change_none():
    sheet = plan(PUMP, PUMP - block(14, 16).at(-16))
    memory = boxed(sheet, BOX)
    scores = sorted(match.score for match in memory.find(sheet, near_misses=True))
    assert len(scores) == 8
    memory.set_params(min_score=(scores[3] + scores[4]) / 2)
    hits, listed = memory.find(sheet), memory.find(sheet, near_misses=True)
    assert mistakes(memory, sheet, {"pump": PLACES[::2]}) == []
    assert listed[:4] == hits
    assert [(match.accepted, match.score < memory.min_score) for match in listed[4:]] == [(False, True)] * 4
    assert [match.score for match in listed] == pytest.approx(scores[::-1], abs=0.01)


def test_a_blank_sheet_has_no_near_misses():
    assert boxed(plan(PUMP), BOX).find(drawn(), near_misses=True) == []


def test_a_label_is_renamed_or_merged_with_another(tmp_path):
    sheet = plan(PUMP, OLD_STYLE)
    memory = sr.ShapeMemory().fit([sheet] * 2, ["pump", "old"], boxes=[BOX, box_about(PLACES[1], 43, 43)])
    assert labels(memory.rename("old", "a much longer name").find(sheet)) == ["a much longer name"] * 4 + ["pump"] * 4
    merged = reopened(memory.rename("a much longer name", "pump"), tmp_path)
    assert (merged.classes_.tolist(), labels(merged.find(sheet))) == (["pump"], ["pump"] * 8)
    for label, new in (("old", "new"), ("pump", 3)):
        with pytest.raises(sr.ShapeRecallError):
            merged.rename(label, new)


@pytest.mark.parametrize("overlap", [3, 4, 5, 6])
def test_clipped_text_at_the_end_of_a_narrow_box_is_left_out(overlap):
    sheet = np.full((90, 90), 255, np.uint8)
    sheet[40:60, [41, 42, 47, 48]] = 0
    sheet[27:38, 44:46] = sheet[36:38, 41:49] = 0  # the stem and foot of a letter
    memory = sr.ShapeMemory().fit([sheet], ["capacitor"], boxes=[(37, 38 - overlap, 53, 64)])
    assert not (memory.examples_[0].ink[:overlap] > 90).any()


def test_a_dot_beside_a_ruled_line_is_no_rest():
    rest = disc(11).at(-7 - 10j) | stroke(-7 - 6j, 7 - 13j, -2 + 18j, width=2)
    rules = [block(400, 1.8).at(210 + 1j * y) for y in range(130, 220, 21)]
    dots = [disc(9.5).at(x + 1j * y) for x, y in ((80, 140.5), (190, 161.5), (300, 182.5))]
    sheet = drawn(rest.at(60 + 60j), rest.at(200 + 60j), *rules, *dots)
    memory = boxed(sheet, box_about(60 + 60j, 31, 43), label="rest")
    assert mistakes(memory, sheet, {"rest": [60 + 60j, 200 + 60j]}) == []
