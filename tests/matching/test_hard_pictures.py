"""Pictures on which shape matchers commonly fail."""

import cv2
import numpy as np
import pytest
from drawing import (
    PARTS,
    PLAIN,
    SYMBOLS,
    cover,
    labels,
    paper,
    parts_memory,
    posed,
    printed,
    symbols_memory,
    taught,
    turn_between,
)
from PIL import Image

import shaperecall as sr
from shaperecall import samples, synthetic


@pytest.fixture(scope="module")
def plain():
    return taught(PLAIN)


@pytest.mark.parametrize("scale", [0.3, 0.8, 1.5])
@pytest.mark.parametrize("label", PLAIN)
def test_plain_shapes_that_share_outlines_are_each_found_once(plain, label, scale):
    picture = posed(PLAIN[label], scale=scale)
    assert labels(plain.find(picture)) == [label]
    assert plain.recognize(picture).label == label


@pytest.mark.parametrize(("picture", "symmetry"), [(PLAIN["disc"], 0), (PLAIN["square"], 4), (PARTS["gear"], 12)])
def test_a_symmetric_shape_has_one_angle(picture, symmetry):
    memory = taught({"it": picture})
    for angle in (10, 100, 280):
        [match] = memory.find(posed(picture, angle=angle))
        assert match.symmetry == symmetry
        assert match.pose.angle == pytest.approx(10 if symmetry else 0, abs=0.2)


def test_a_mirror_image_matches_only_on_request():
    flipped = posed(PARTS["hook"], mirrored=True)
    assert parts_memory().recognize(flipped) is None
    memory = taught(PARTS, mirror=True)
    for match in (
        memory.recognize(flipped),
        memory.find(flipped)[0],
        memory.rank(flipped)[0],
        memory.repair(flipped).match,
    ):
        assert (match.label, match.pose.mirrored) == ("hook", True)
        assert turn_between(match.pose.angle, 33) < 0.1
    assert memory.repair(flipped).defects == ()
    assert not any(memory.recognize(posed(PARTS[label])).pose.mirrored for label in ("hook", "wingnut", "nut"))


def test_a_symbol_of_one_pixel_strokes_is_found():
    def house(side, at):
        corners = np.array([[0, 40], [0, 100], [80, 100], [80, 40], [40, 0], [0, 40], [80, 40]])
        return cv2.polylines(paper(side), [corners + at], False, 0, 1)

    assert labels(taught({"house": house(140, 20)}).find(np.rot90(house(400, 130)))) == ["house"]


@pytest.mark.parametrize("label", ["lamp", "valve"])
def test_slanted_strokes_in_a_clean_mask_are_not_taken_for_speckle(label):
    mask = cover(SYMBOLS[label], 85, 85, 40, 0.8, (170, 170)) > 0.5
    np.testing.assert_array_equal(taught({label: mask}).examples_[0].ink > 127, mask)


@pytest.mark.parametrize(("kind", "strength"), [("speckle", 0.2), ("scan_lines", 0.3), ("sparse", 0.5)])
def test_a_rough_grey_picture_is_searched_as_well_for_many_parts_as_for_one(kind, strength):
    parts, truths = synthetic.scene(PARTS, (360, 480), count=4, scale_range=(0.8, 1), visible=1, rng=0)
    picture = synthetic.photograph(synthetic.damage(parts, kind, strength, rng=0), blur=0.6, rng=0)
    assert labels(parts_memory().find(picture)) == labels(truths)


@pytest.mark.parametrize(("shown", "known"), [("wrench", "key"), ("hook", "link")])
def test_a_sensors_noise_is_no_reason_to_smooth_away_what_tells_parts_apart(shown, known):
    memory, rng = taught({known: PARTS[known]}), np.random.default_rng(0)
    for _ in range(20):
        part = cover(PARTS[shown], angle=rng.uniform(0, 360), scale=rng.uniform(0.6, 1))
        assert memory.find(synthetic.photograph(part, rng=rng)) == []


@pytest.mark.parametrize("label", ["bracket", "hook", "link", "wrench"])
def test_a_large_faint_part_is_judged_on_a_level_where_it_stands_out_from_the_noise(label):
    picture = 128 + 20 * cover(PARTS[label], 220, 220, 30, 2.2, (440, 440))
    noise = np.random.default_rng(0).normal(0, 20, picture.shape)
    assert labels(parts_memory().find(np.uint8((picture + noise).clip(0, 255)))) == [label]


def test_parts_that_were_taught_tiny_are_found_seventeen_times_as_large():
    memory = taught(samples.parts(40))
    for label, part in samples.parts(400).items():
        picture = synthetic.photograph(cover(part, 400, 400, 30, 1.7, (800, 800)), rng=0)
        assert labels(memory.find(picture)) == [label]


def test_ragged_parts_are_named_once_they_are_smoothed():
    ragged = {
        label: synthetic.damage(cover(part, 90, 90, 17, 0.9, (180, 180)), "ragged", 0.2, rng=0)
        for label, part in PARTS.items()
    }
    named = {label: match.label for label, ink in ragged.items() if (match := parts_memory().recognize(ink > 0.5))}
    assert list(named) == list(named.values())
    assert len(named) >= len(PARTS) / 2


def hatched(picture, gap):
    for start in range(-300, 300, gap):
        cv2.line(picture, (start, 0), (start + 300, 300), 0, 1)
    return picture


@pytest.mark.parametrize("label", ["diode", "gate", "lamp", "transistor"])
def test_a_symbol_is_found_under_hatching(label):
    assert labels(symbols_memory().find(hatched(posed(SYMBOLS[label], angle=20), 20))) == [label]


def test_hatched_and_solid_areas_are_no_symbols():
    assert symbols_memory().find(hatched(paper(300), 10)) == []
    assert symbols_memory().find(cv2.rectangle(paper(300), (50, 50), (250, 220), 0, -1)) == []


def test_ruled_paper_is_no_symbol():
    assert symbols_memory().find((np.indices((400, 400)) % 20 == 0).any(axis=0)) == []


def test_symbols_of_24_pixels_on_wires_are_found():
    bold = {label: cv2.erode(symbol, np.ones((4, 4))) for label, symbol in SYMBOLS.items()}  # strokes of one pixel
    sheet, truths = synthetic.sheet(bold, (300, 400), count=24, scale_range=(0.16, 0.16), rng=0)
    found = taught(bold).find(printed(sheet))
    right = [
        m
        for m in found
        for t in truths
        if m.label == t.label and abs(m.pose.x - t.pose.x) + abs(m.pose.y - t.pose.y) < 1
    ]
    assert len(found) == len(right) >= 21


def test_symbols_on_wires_are_all_found():
    sheet, truths = synthetic.sheet(SYMBOLS, (700, 900), count=12, rng=0)
    assert labels(symbols_memory().find(printed(sheet))) == labels(truths)


@pytest.mark.parametrize(
    ("picture", "cause"),
    [(cv2.circle(paper(8), (4, 4), 2, 0, -1), "pixels"), (paper(), "one tone"), (0 * paper(), "one tone")],
)
def test_a_picture_with_nothing_to_teach_is_refused_by_name(tmp_path, picture, cause):
    Image.fromarray(picture).save(tmp_path / "poor.png")
    with pytest.raises(sr.PictureError, match=rf"poor\.png.*{cause}"):
        sr.ShapeMemory().fit([tmp_path / "poor.png"], ["poor"])


@pytest.mark.parametrize(
    "picture",
    [
        np.random.default_rng(0).normal(128, 6, (120, 120)),
        np.random.default_rng(0).normal(128, 6, (120, 120, 3)),
        np.tile(np.linspace(60, 200, 120), (120, 1)),
        np.linspace(60, 200, 120) + np.random.default_rng(0).normal(0, 3, (120, 120)),
    ],
    ids=["noise", "colour noise", "shading", "shading and noise"],
)
def test_a_picture_with_no_usable_edges_is_refused_by_name(tmp_path, picture):
    Image.fromarray(picture.round().astype(np.uint8)).save(tmp_path / "wall.png")
    with pytest.raises(sr.PictureError, match=r"wall\.png.*no edges"):
        sr.ShapeMemory().fit([PARTS["key"], tmp_path / "wall.png"], ["key", "wall"])


@pytest.mark.parametrize("medium", [lambda sheet: sheet, lambda sheet: sheet < 128], ids=["grey", "mask"])
def test_one_symbol_on_a_huge_empty_sheet_is_found_and_can_be_taught(medium):
    small, sheet = posed(SYMBOLS["valve"], 40, 40, 90, 0.4, (80, 80)), paper(4000)
    sheet[3100:3180, 700:780] = small
    [match] = symbols_memory().find(medium(sheet))
    assert (match.label, match.pose.x, match.pose.y) == (
        "valve",
        pytest.approx(740, abs=0.4),
        pytest.approx(3140, abs=0.4),
    )
    assert labels(taught({"valve": medium(sheet[2000:, :1500])}).find(small)) == ["valve"]


def test_a_stray_speck_is_not_taught():
    clean = np.pad(PARTS["key"], 30, constant_values=255)
    dusty = cv2.circle(clean.copy(), (8, 8), 2, 0, -1)
    assert taught({"key": dusty}).examples_[0].origin == pytest.approx(taught({"key": clean}).examples_[0].origin)


@pytest.mark.parametrize("picture", [*PARTS.values(), PLAIN["boxed triangle"]])
def test_a_tight_crop_is_learned_as_a_person_sees_it(picture):
    x, y, width, height = cv2.boundingRect((picture < 128).astype(np.uint8))
    assert len(taught({"it": picture[y : y + height, x : x + width]}).find(posed(picture))) == 1


@pytest.mark.parametrize(("legend", "copy"), [(800, 0.1), (160, 3)])
def test_a_legend_of_another_size_is_found(legend, copy):
    picture = cv2.resize(SYMBOLS["transistor"], (legend, legend), interpolation=cv2.INTER_CUBIC)
    [match] = taught({"it": picture}).find(posed(picture, 350, 350, scale=copy, size=(700, 700)))
    assert match.pose.scale == pytest.approx(copy, rel=0.02)


def test_a_part_across_the_border_is_found_with_its_coverage():
    [match] = parts_memory().find(posed(PARTS["wrench"], x=10))
    assert match.label == "wrench"
    assert 0.5 < match.coverage < 0.9
    assert match.box[0] < 0


def test_a_part_that_is_larger_than_the_picture_is_found():
    [match] = parts_memory().find(PARTS["bracket"][35:135, 25:115])
    assert (match.label, match.coverage < 0.9) == ("bracket", True)
    np.testing.assert_allclose(match.pose.matrix, [[1, 0, -25], [0, 1, -35]], atol=0.2)


def test_the_taught_picture_is_found_where_it_was():
    for label, picture in PARTS.items():
        [match] = parts_memory().find(picture)
        assert (match.label, match.score > 0.97) == (label, True)
        np.testing.assert_allclose(match.pose.matrix, np.eye(2, 3), atol=0.05)


def test_many_copies_are_each_found_once():
    tile = posed(PARTS["key"], 32, 32, scale=0.35, size=(64, 64))
    found = parts_memory().find(np.tile(tile, (10, 20)))
    assert labels(found) == ["key"] * 200
    assert len({(round(match.pose.x), round(match.pose.y)) for match in found}) == 200


def test_small_washers_are_found_among_strangers_though_other_parts_have_round_holes():
    shown = {"washer": PARTS["washer"], "square": PLAIN["square"], "bar": PLAIN["bar"], "triangle": PLAIN["triangle"]}
    scene, truths = synthetic.scene(shown, (700, 700), count=60, scale_range=(0.2, 0.5), visible=1, rng=0)
    assert labels(parts_memory().find(synthetic.photograph(scene, rng=0))) == ["washer"] * (len(truths) // 4)


def test_a_regular_stranger_scores_far_below_a_damaged_part():
    def bars(stem):
        return cv2.rectangle(cv2.rectangle(paper(), (20, 68), (140, 92), 0, -1), (68, stem[0]), (92, stem[1]), 0, -1)

    memory = taught({"tee": bars((80, 155))})
    damaged = cv2.rectangle(bars((80, 140)), (30, 40), (54, 80), 0, -1)
    cross, tee = (memory.rank(posed(picture, scale=0.7))[0].score for picture in (bars((20, 140)), damaged))
    assert cross + 0.2 < tee


def test_overlapping_parts_are_each_found_once():
    scene, truths = synthetic.scene(PARTS, rng=1)
    assert labels(parts_memory().find(synthetic.photograph(scene, rng=1))) == labels(truths)


def test_strangers_are_no_hits():
    others = {label: picture for label, picture in PARTS.items() if label != "key"}
    assert taught({"key": PARTS["key"]}).find(printed(synthetic.scene(others, rng=2)[0])) == []


def test_blank_and_busy_pictures_are_no_hits():
    rng = np.random.default_rng(0)
    rows, columns = np.indices((300, 300))
    spiral = np.sin(np.hypot(rows - 150, columns - 150) / 2 + np.arctan2(rows - 150, columns - 150)) > 0
    blobs = cv2.GaussianBlur(rng.normal(size=(300, 300)), (0, 0), 4) > 0
    noises = [rng.random((128, 128)) < share for share in (0.02, 0.2, 0.5)]
    for picture in (
        paper(),
        spiral,
        blobs,
        (rows // 8 + columns // 8) % 2 == 0,
        (rows % 3 + columns % 3) == 0,
        *noises,
    ):
        assert parts_memory().find(picture) == []
        assert parts_memory().recognize(picture) is None


@pytest.mark.parametrize(
    "shown",
    [
        lambda ink: ink,
        lambda ink: np.linspace(60, 250, 300) * (1 - 0.6 * ink),
        lambda ink: np.linspace(0, 150, 300) + 90 * ink,
        lambda ink: np.dstack([200 * ink, 102 * (1 - ink), 0 * ink]).astype(np.uint8),
        lambda ink: np.asfortranarray(printed(ink)),
        lambda ink: printed(ink).repeat(2, 1)[:, ::2],
        lambda ink: (20_000 + 900 * ink).astype(np.uint16),
    ],
    ids=["light on dark", "shaded", "glare", "red on green", "fortran", "strided", "faint 16-bit"],
)
def test_tones_and_layouts_do_not_matter(shown):
    [match] = parts_memory().find(shown(cover(PARTS["bracket"])))
    assert (match.label, match.pose.x, match.pose.y) == (
        "bracket",
        pytest.approx(150, abs=0.2),
        pytest.approx(140, abs=0.2),
    )


@pytest.mark.parametrize("size", [(1, 1), (1, 17), (17, 1, 3), (2, 2), (3, 4099), (17, 17)])
def test_odd_sizes_work(size):
    picture = np.random.default_rng(0).integers(0, 255, size, np.uint8)
    assert parts_memory().find(picture) == []
    assert parts_memory().predict([picture])[0] in PARTS
    assert parts_memory().decision_function([picture]).shape == (1, len(PARTS))


@pytest.mark.parametrize("seed", range(6))
def test_a_slashed_part_does_not_swell_onto_the_slashes(seed):
    rng = np.random.default_rng(seed)
    picture = np.uint8(cover(PARTS["link"], 64, 64, rng.uniform(0, 360), 0.5, (128, 128)) > 0.5)
    for tone in (0, 1) * 3:
        line = 64 + 64j + complex(*rng.uniform(-14, 14, 2)) + np.exp(1j * rng.uniform(0, 3)) * np.array([-150, 150])
        cv2.line(picture, *np.int32([line.real, line.imag]).T.tolist(), tone, 2)
    match = parts_memory().rank(picture > 0)[0]
    assert match.label == "link"
    assert abs(match.edge_offset) < 0.25
    assert match.pose.scale == pytest.approx(0.5, rel=0.02)
