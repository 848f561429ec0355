"""What a user may take for granted, on seeded random cases of plain shapes and intricate ones."""

import cv2
import numpy as np
import pytest
from drawing import PARTS, PLAIN, SYMBOLS, cover, labels, parts_memory, printed, taught
from figures import LEVER, block, convex, disc, filmed, portrait, regular, ring, shown, snapshot, stroke, turn

import shaperecall as sr
from shaperecall import synthetic

SHAPES = PLAIN | PARTS
SOLID = ["disc", "ring", "square", "plate with hole", "bracket", "gear", "key", "wingnut"]


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def plain_figures(size, rng):
    corners = size / 2 * turn(-72 * np.arange(5) - rng.uniform(0, 35, 5))
    return {
        "disc": disc(size),
        "oval": disc(size / 1.5).widened(1.5),
        "ring": ring(size, rng.uniform(0.3, 0.7) * size),
        "oblong": block(size, rng.uniform(0.3, 1) * size),
        "triangle": regular(3, size),
        "hexagon": regular(6, size),
        "offcut": convex(*corners),
        "frame": block(size, 0.7 * size).outline(2),
    }


def on_outline(ink, rng):
    y, x = rng.choice(np.argwhere((ink > 0.3) & (ink < 0.7)))
    return int(x), int(y)


def summary(matches, shift=0):
    return [(m.label, m.pose.x - shift.real, m.pose.y - shift.imag, m.score) for m in matches]


def same_hits(matches):
    """Equal to the summary of the same hits, to a tenth of a pixel and a twentieth of the score."""
    near = pytest.approx
    return [(label, near(x, abs=0.1), near(y, abs=0.1), near(s, abs=0.05)) for label, x, y, s in summary(matches)]


@pytest.mark.parametrize("medium", ["mask", "print", "photograph"])
def test_a_taught_picture_finds_itself_and_passes_inspection(medium):
    rng, pictures = np.random.default_rng(len(medium)), {}
    for label in rng.permutation([*SHAPES, *SYMBOLS])[:14].tolist():
        ink = cover((SHAPES | SYMBOLS)[label], 85, 85, rng.uniform(0, 360), rng.uniform(0.5, 0.85), (170, 170))
        pictures[label] = {"mask": ink > 0.5, "print": printed(ink), "photograph": synthetic.photograph(ink, rng=rng)}[
            medium
        ]
    memory = taught(pictures)
    for label, picture in pictures.items():
        verdict = memory.verdict(picture)
        assert (labels(verdict.parts), verdict.reasons) == ([label], ())
        match = memory.recognize(picture)
        assert (match.label, match.score) == (label, pytest.approx(1, abs=0.1))
        assert (match.pose.x, match.pose.y) == pytest.approx(match.pose.origin, abs=0.15), label


@pytest.mark.parametrize("label", ["resistor", "lamp", "bar", "link"])
def test_a_symmetric_shape_has_one_place_at_whichever_turn_it_is_found(label):
    for rng in map(np.random.default_rng, range(6)):
        picture = synthetic.photograph(
            cover((SHAPES | SYMBOLS)[label], 85, 85, rng.uniform(0, 360), 0.7, (170, 170)), rng=rng
        )
        pose = taught({label: picture}).recognize(picture).pose
        assert (pose.x, pose.y) == pytest.approx(pose.origin, abs=0.08)


@pytest.mark.parametrize("points", [4, 5, 8])
def test_a_star_that_is_not_quite_symmetric_is_placed_at_its_centroid(points):
    y, x = np.mgrid[-110:111, -110:111]
    turn = np.arctan2(y, x)
    rim = 75 + 20 * np.cos(points * turn) + 0.6 * np.exp(3 * np.cos(turn) - 3) + 0.3 * np.sin(3 * turn)
    star = np.clip(rim - np.hypot(x, y) + 0.5, 0, 1)
    memory = taught({"star": np.uint8(255 - 255 * star)})
    assert memory.examples_[0].symmetry == points
    for angle in range(10, 360, 35):
        placed = synthetic.place(star, sr.Pose(130, 125, angle), (250, 260))
        pose = memory.recognize(synthetic.photograph(placed, rng=angle)).pose
        assert (pose.x, pose.y) == pytest.approx((130, 125), abs=0.05)


def test_a_piece_of_a_photograph_finds_itself_and_passes_inspection(rng):
    picture = synthetic.colour_scene(PARTS, (140, 180), count=1, scale_range=(0.5, 0.6), rng=rng)[0]
    verdict = taught({"piece": picture}).verdict(picture)
    assert (labels(verdict.parts), verdict.reasons) == (["piece"], ())
    np.testing.assert_allclose(verdict.parts[0].match.pose.matrix, np.eye(2, 3), atol=0.1)


@pytest.mark.parametrize("size", [20, 33, 60, 130])
def test_a_whole_copy_is_accepted_however_plain(size):
    rng, refused = np.random.default_rng(size), []
    for name, figure in plain_figures(size, rng).items():
        memory, picture = shown({name: figure}), snapshot(figure.at(scale=rng.uniform(0.9, 1.2)), rng)
        if labels(memory.find(picture)) != [name] or memory.recognize(picture) is None:
            refused.append(name)
    assert refused == []


def test_a_whole_copy_is_accepted_however_intricate(rng):
    memory = taught(PARTS | SYMBOLS)
    for label, shape in (PARTS | SYMBOLS).items():
        ink = synthetic.place(shape, synthetic.random_pose(shape, (150, 150), rng=rng), (150, 150))
        assert labels(memory.find(synthetic.photograph(ink, rng=rng))) == [label]


@pytest.fixture(scope="module")
def memory():
    return taught(SHAPES)


def cut_in_a_corner(label, rng):
    """A sheet with one shape, a quarter of which is gone, in the top left corner."""
    ink = cover(SHAPES[label], 90, 90, rng.uniform(0, 360), 0.7, (300, 420))
    return 215 - 110 * synthetic.damage(ink, "cut", 0.25, rng=rng)


@pytest.mark.parametrize("label", SOLID)
def test_far_neighbours_and_their_tones_change_no_hit(memory, label):
    rng = np.random.default_rng(SOLID.index(label))
    alone = cut_in_a_corner(label, rng)
    crowded = alone.copy()
    for x, y, tone in ((340, 70, 0), (330, 220, 255), (190, 235, 170)):
        crowded += (tone - 215) * cover(PARTS[rng.choice(list(PARTS))], x, y, rng.uniform(0, 360), 0.7, alone.shape)
    near = [match for match in memory.find(filmed(crowded), near_misses=True) if max(match.pose.x, match.pose.y) < 160]
    expected = memory.find(filmed(alone), near_misses=True)
    assert summary(match for match in near if match.accepted) == same_hits(m for m in expected if m.accepted)
    assert label in PLAIN or labels(expected[:1]) == [label]


@pytest.mark.parametrize("label", SOLID)
def test_where_the_frame_begins_changes_no_hit(memory, label):
    rng = np.random.default_rng(SOLID.index(label))
    picture = filmed(cut_in_a_corner(label, rng)[:200, :200], rng)
    expected = same_hits(memory.find(picture))
    assert label in PLAIN or len(expected) == 1
    for x, y in rng.integers(1, 8, (2, 2)).tolist():
        assert summary(memory.find(picture, region=(x, y, 200 - y, 200 - x))) == expected
        assert summary(memory.find(picture[y:, x:]), -complex(x, y)) == expected


@pytest.mark.parametrize("change", ["hole", "notch", "lug", "speck beside", "longer"])
@pytest.mark.parametrize("name", ["oblong", "disc", "lever"])
def test_a_second_label_takes_no_whole_copy_from_the_first(name, change):
    rng = np.random.default_rng([len(name), len(change)])
    first = {"oblong": block(110, 60), "disc": disc(110), "lever": LEVER}[name]
    second = {
        "hole": first - disc(9).at(rng.uniform(-30, 10)),
        "notch": first - block(16, 9).at(-55),
        "lug": first | block(16, 9).at(-55),
        "speck beside": first | stroke(-66 - 5j, -66 + 5j, width=5),
        "longer": first.widened(1.07),
    }[change]
    figures = dict(rng.permutation(np.array([("first", first), ("second", second)], object)))
    memory = shown(figures)
    for label, figure in figures.items():
        picture = snapshot(figure, rng)
        assert labels(memory.find(picture)) == [label]
        assert [match.label for match in memory.rank(picture)][:1] == [memory.recognize(picture).label] == [label]


@pytest.mark.parametrize("label", SOLID)
def test_the_score_falls_smoothly_as_a_copy_is_ground_away(label):
    rng = np.random.default_rng(SOLID.index(label))
    memory, ink = taught({label: SHAPES[label]}), cover(SHAPES[label], 90, 90, rng.uniform(0, 360), 0.9, (180, 180))
    y, x = np.indices(ink.shape)
    along = ((x + 1j * y) * turn(rng.uniform(0, 360))).real
    ends = np.quantile(along[ink > 0.5], 1 - np.arange(0, 0.31, 0.03))
    scores = np.array([memory.rank(printed(ink * np.clip(end + 1 - along, 0, 1)))[0].score for end in ends])
    steps = np.diff(scores)
    assert scores[0] > 0.9, scores.round(2)
    assert scores[1] >= memory.min_score, scores.round(2)
    assert scores[-1] < scores[0] - 0.1, scores.round(2)
    assert -0.25 < steps.min() <= steps.max() < 0.05, scores.round(2)


@pytest.mark.parametrize("label", SOLID)
def test_a_slightly_wrong_part_is_found_and_fails_inspection(label):
    rng, memory = np.random.default_rng(SOLID.index(label)), taught({label: SHAPES[label]})
    good = cover(SHAPES[label], 100, 100, rng.uniform(0, 360), 1, (200, 200))
    longer = cv2.warpAffine(good, np.array([[1.06, 0, -6], [0, 1, 0]]), (200, 200))
    chipped, burred = (cv2.circle(good.copy(), on_outline(good, rng), 6, value, -1) for value in (0, 1))
    assert memory.verdict(synthetic.photograph(good, rng=rng)).passed
    for name, ink in {"longer": longer, "chipped": chipped, "burred": burred}.items():
        verdict = memory.verdict(synthetic.photograph(ink, rng=rng))
        assert (labels(verdict.parts), verdict.passed) == ([label], False), name


@pytest.mark.parametrize("kind", ["cut", "bites", "clutter", "scratches", "swollen", "thinned"])
def test_no_damaged_part_passes_whether_or_not_it_is_found(kind):
    rng = np.random.default_rng(len(kind))
    for label in rng.choice(["bracket", "gear", "key", "nut", "washer", "wingnut"], 3, replace=False):
        ink = cover(PARTS[label], 100, 100, rng.uniform(0, 360), 1, (200, 200))
        damaged = synthetic.damage(ink, kind, rng.uniform(0.3, 0.7), rng=rng)
        assert not parts_memory().verdict(synthetic.photograph(damaged, rng=rng)).passed, label


def test_a_picture_without_a_taught_part_does_not_pass(rng):
    for picture in (filmed(np.full((120, 120), 200.0), rng), filmed(portrait(LEVER, 45, 210), rng)):
        assert not parts_memory().verdict(picture).passed


def test_a_mirror_image_does_not_pass_for_a_handed_part():
    memory = sr.ShapeMemory().fit([filmed(portrait(LEVER, 45, 210))], ["lever"])
    assert not memory.verdict(filmed(portrait(LEVER, 45, 210)[::-1], 1)).passed


def test_a_shape_that_fills_its_picture_is_one_hit():
    picture = cv2.resize(SHAPES["key"], (900, 900), interpolation=cv2.INTER_CUBIC)
    assert len(taught({"key": picture}).find(picture)) == 1
