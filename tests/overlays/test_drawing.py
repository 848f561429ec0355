"""Overlays and sheets draw the right thing in the right place, on a new picture."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from shaperecall import Calibration, Defect, Match, Repair, ShapeMemory, ShapeRecallError, samples, synthetic
from shaperecall.overlays.colours import EXTRA, FAULT, MISSING, OUTLINE, SURFACE, label_colours
from shaperecall.report import contents
from shaperecall.report.overlay import overlay
from shaperecall.report.sheet import sheet
from shaperecall.results import Patch, Reason, Verdict

SIZE = (200, 260)
KEY = samples.parts()["key"]
MEMORY = ShapeMemory().fit([KEY, KEY], ["key", "other"])
POSE = replace(synthetic.random_pose(KEY, SIZE, rng=0), x=130, y=110, scale=0.7, mirrored=True)
MATCH = Match("key", 0, 0.97, POSE, (70, 50, 190, 170), 1, 0, 0, 0, 1)
WHOLE = synthetic.place(KEY, POSE, SIZE) > 0.5
PICTURE = np.where(WHOLE, 0, 255).astype(np.uint8)


def coloured(image):
    return np.ptp(np.asarray(image), axis=2) > 60


def distance_to(mask):
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


@pytest.mark.parametrize("zoom", [0.5, 1, 3])
@pytest.mark.parametrize("pose_known", [True, False])
def test_the_outline_follows_every_edge(zoom, pose_known):
    result = MATCH if pose_known else Repair("key", None, (), Patch(SIZE, 0, 0, WHOLE, WHOLE < 0, WHOLE < 0))
    drawn = coloured(overlay(PICTURE, result, MEMORY, zoom=zoom, captions=False))
    edge = cv2.Canny(cv2.resize(PICTURE, None, fx=zoom, fy=zoom), 50, 100) > 0
    assert distance_to(edge)[drawn].max() <= 2 + zoom
    assert distance_to(drawn)[edge].max() <= 1 + zoom / 2


def test_without_a_memory_a_match_is_its_box():
    y, x = np.nonzero(coloured(overlay(PICTURE, MATCH, captions=False)))
    np.testing.assert_allclose([x.min(), y.min(), x.max(), y.max()], MATCH.box, atol=1)


def test_defects_are_painted_and_small_ones_ringed():
    missing, extra = np.zeros((2, 40, 60), bool)
    missing[5:25, 5:25], extra[30, 50] = True, True
    defects = (Defect("missing", 25, 35, 400), Defect("extra", 60, 50, 1))
    repair = Repair("key", MATCH, defects, Patch(SIZE, 10, 20, missing, missing, extra))
    drawn = np.asarray(overlay(PICTURE, [repair], MEMORY, captions=False))
    assert (drawn[25:45, 15:35] == MISSING).all()
    assert tuple(drawn[50, 60]) == EXTRA
    assert coloured(drawn)[35:45, 55:65].any()
    with pytest.raises(ShapeRecallError, match=r"\(200, 260\).*\(260, 200\)"):
        overlay(PICTURE.T, repair, MEMORY)


def test_colours_differ_without_red_and_green():
    # Such eyes keep the axis from blue to yellow.
    blueness = [blue - (red + green) / 2 for red, green, blue in (MISSING, OUTLINE, EXTRA)]
    assert np.diff(blueness).min() > 80


@pytest.mark.parametrize("image", [PICTURE, np.dstack([PICTURE] * 3), ~WHOLE, PICTURE * np.uint16(16), PICTURE / 300])
def test_nothing_found_gives_a_plain_copy(image):
    before = image.copy()
    for nothing in (None, []):
        np.testing.assert_array_equal(overlay(image, nothing, MEMORY), np.dstack([PICTURE] * 3))
    overlay(image, MATCH, MEMORY)
    np.testing.assert_array_equal(image, before)


def test_any_labels_look_different_and_leave_the_shape_in_view():
    labels = ["", "é", "è", "歯", "車", "\udc80", "a\nb\0", "<b>", 7, 2.5, True, "x" * 999 + "1", "x" * 999 + "2"]
    drawn = [np.asarray(overlay(PICTURE, replace(MATCH, label=label), MEMORY)) for label in labels]
    assert len({picture.tobytes() for picture in drawn}) == len(labels)
    bare = np.asarray(overlay(PICTURE, MATCH, MEMORY, captions=False))
    assert all(np.array_equal(picture[WHOLE], bare[WHOLE]) for picture in drawn)


def has(image, colour):
    return (np.asarray(image) == colour).all(axis=2)


def test_each_label_has_a_colour_that_later_labels_leave_alone():
    many = label_colours(SimpleNamespace(examples_=[SimpleNamespace(label=-n) for n in range(40)]))
    assert len(set(many.values())) == 40
    assert list(many.values())[:2] == list(label_colours(MEMORY).values())
    for example, (label, colour) in enumerate(label_colours(MEMORY).items()):
        drawn = np.asarray(overlay(PICTURE, replace(MATCH, label=label, example=example), MEMORY, zoom=3))
        seen = [other for other in label_colours(MEMORY).values() if has(drawn, other).any()]
        assert seen == [colour]


def test_a_near_miss_is_a_dashed_box_with_no_outline():
    drawn = coloured(overlay(PICTURE, replace(MATCH, accepted=False), MEMORY, captions=False))
    assert not drawn[55:165, 75:185].any()
    assert 0.4 < drawn[50, 70:190].mean() < 0.8


def test_no_caption_hides_a_hit_in_a_crowd():
    spots = [(x, y) for x in range(30, 240, 32) for y in range(40, 170, 30)]
    crowd = [
        replace(MATCH, pose=replace(POSE, x=x, y=y, scale=0.18), box=(x - 14, y - 14, x + 14, y + 14)) for x, y in spots
    ]
    ink = sum(synthetic.place(KEY, match.pose, SIZE) for match in crowd) > 0.5
    bare, captioned = (np.asarray(overlay(PICTURE, crowd, MEMORY, captions=on)) for on in (False, True))
    plates = cv2.morphologyEx((bare != captioned).any(axis=2).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    assert plates.sum() > 2000
    assert not plates[ink].any()


def test_a_verdict_shows_each_reason_and_the_heat_but_no_caption_on_a_defect():
    surface, heat = np.zeros(SIZE, bool), np.full(SIZE, 0.3, np.float32)
    surface[24:46, 110:150], heat[24:46, 110:150] = True, 2  # where the caption would go
    defect = Defect("surface", 130, 35, 880, box=(110, 24, 150, 46))
    patch = Patch(SIZE, 0, 0, WHOLE, WHOLE < 0, WHOLE < 0, surface, heat)
    part = Repair("key", MATCH, (defect,), patch, reasons=(Reason("size", "3% too large", MATCH.box),))
    verdict = Verdict((part,), (Reason("foreign", "foreign object", (10, 160, 30, 190)),))
    bare, captioned = (np.asarray(overlay(PICTURE, verdict, MEMORY, zoom=2, captions=on)) for on in (False, True))
    assert has(bare, FAULT)[100, 150:370].all()
    assert has(bare, FAULT)[330:370, 20].all()
    assert has(bare, SURFACE).any()
    assert bare[70, 260, 0] > 2 * int(bare[70, 260, 2])
    assert tuple(bare[5, 5]) == (255, 255, 255)
    changed = (bare != captioned).any(axis=2)
    assert changed[290:, :140].any()
    assert changed[:290].any() or changed[:, 140:].any()
    assert not changed[48:92, 220:300].any()


def test_captions_avoid_each_other():
    bare, one, two = (
        coloured(overlay(PICTURE, [MATCH] * count, MEMORY, captions=count > 1 or captions)).sum()
        for count, captions in ((1, False), (1, True), (2, True))
    )
    assert two - bare > 1.9 * (one - bare)


@pytest.mark.parametrize("size", [(1, 1), (17, 4099), (64, 64)])
def test_a_match_across_the_border_of_any_picture(size):
    assert overlay(np.zeros(size, bool), MATCH, MEMORY).size == size[::-1]


def test_a_sheet_fits_pictures_to_cells_in_reading_order():
    cells = [(np.full((10 * n, 20 * n), 40 * n, np.uint8), "ab\ncd" if n == 1 else "") for n in (1, 2, 5)]
    page = np.asarray(sheet(cells, columns=2, cell=60))[..., 0]
    corners = []
    for n in (1, 2, 5):
        x, y, width, height = cv2.boundingRect(cv2.erode((page == 40 * n).view(np.uint8), np.ones((3, 3))))
        assert (width, height) == (58, 28)
        corners.append((x, y))
    assert corners[2][0] == corners[0][0] < corners[1][0]
    assert corners[1][1] == corners[0][1] < corners[2][1]
    assert page[corners[0][1] + 30 : corners[2][1] - 2].min() < 128
    with pytest.raises(ShapeRecallError, match="at least one"):
        sheet([])


def test_the_picture_of_a_model_shows_the_edges_of_the_examples_asked_for():
    (one, two), second = (
        (np.asarray(contents.picture(MEMORY, examples=[n])) for n in (0, 1)),
        label_colours(MEMORY)["other"],
    )
    edge = cv2.Canny(KEY, 50, 100) > 0
    assert distance_to(edge)[coloured(one)[8:168, 8:168]].max() <= 2
    assert abs(two.astype(int) - second).max(axis=2).min() < 25 < abs(one.astype(int) - second).max(axis=2).min()
    assert contents.picture(MEMORY).width > 2 * KEY.shape[1]


def test_a_calibrated_match_is_drawn_in_the_pictures_own_pixels():
    memory = ShapeMemory(mirror=True, calibration=Calibration.from_scale(0.25)).fit([KEY], ["key"])
    drawn = coloured(overlay(PICTURE, memory.find(PICTURE), memory, captions=False))
    assert distance_to(drawn)[cv2.Canny(PICTURE, 50, 100) > 0].max() <= 2
    memory.set_limits("key", {"length": (30, 50)})
    _, dimensions, settings = contents.summary(memory).tables
    assert dimensions.rows[0][1::2] == ["length", "30 to 50"]
    assert ["calibration", "0.25 mm a pixel"] in settings.rows
