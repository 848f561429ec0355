"""Pieces of colour photographs, and parts on busy grounds."""

from functools import cache

import cv2
import numpy as np
import pytest
from drawing import PARTS, labels, parts_memory, taught, turn_between
from figures import block, crisp, disc, drafted, filmed, mistakes, paint, turn, union

import shaperecall as sr
from shaperecall import synthetic

SIZE, SIDE = (260, 320), 110
CORNERS = np.array([[[0, 0], [SIDE - 1, 0], [SIDE - 1, SIDE - 1], [0, SIDE - 1]]], float)


@cache
def photograph(seed):
    return synthetic.colour_scene(PARTS, SIZE, count=4, scale_range=(0.4, 0.55), rng=seed)[0]


@cache
def memory_of_crop(seed, **settings):
    return taught({"crop": photograph(seed)[75 : 75 + SIDE, 105 : 105 + SIDE]}, **settings)


def moved(seed, rng, **slant):
    """The photograph from another place, and the true map from the crop to it."""
    x, y, angle, scale = rng.uniform((140, 115, 0, 0.8), (180, 145, 360, 1.3))
    truth = sr.Pose(x, y, angle, scale, origin=(SIDE / 2, SIDE / 2), **slant).homography
    whole = truth @ [[1, 0, -105], [0, 1, -75], [0, 0, 1]]
    picture = cv2.warpPerspective(np.float32(photograph(seed)), whole, SIZE[::-1], borderValue=(128,) * 3)
    return picture, truth


def error(match, truth):
    """At the worst corner, in pixels."""
    seen, true = (cv2.perspectiveTransform(CORNERS, each) for each in (match.pose.homography, truth))
    return np.linalg.norm(seen - true, axis=2).max()


def relit(picture, rng):
    slope = np.linspace(0.55, 1.05, SIZE[1])[:, None]
    return 255 * (picture / 255) ** rng.uniform(0.7, 1.4) * slope * rng.uniform(0.85, 1.1, 3) + 12


@pytest.mark.parametrize("seed", range(4))
def test_a_crop_is_found_where_it_was_cut(seed):
    [match] = memory_of_crop(seed).find(photograph(seed))
    assert memory_of_crop(seed).examples_[0].kind == "patch"
    assert match.score > 0.9
    assert error(match, np.array([[1, 0, 105], [0, 1, 75], [0, 0, 1.0]])) < 0.2


@pytest.mark.parametrize(("blur", "tolerance"), [(1.0, 0.3), (1.2, 0.5), (1.4, 0.5), (1.6, 0.5)])
@pytest.mark.parametrize("seed", range(4))
def test_a_blurred_copy_of_a_small_thing_in_an_empty_piece_is_not_swollen(seed, blur, tolerance):
    """The corners lie far from the thing, so they show a hundredth of its size as a pixel."""
    picture = np.full((*SIZE, 3), (20, 30, 60), np.uint8)
    texture = np.random.default_rng(seed).integers(0, 256, (18, 3, 3), np.uint8)
    picture[135:, 125:145] = 60 + 0.75 * cv2.resize(texture, (20, 125))
    memory = taught({"crop": picture[75 : 75 + SIDE, 105 : 105 + SIDE]})
    match = memory.find(filmed(picture, blur=blur, noise=1))[0]
    assert memory.examples_[0].kind == "patch"
    assert error(match, np.array([[1, 0, 105], [0, 1, 75], [0, 0, 1.0]])) < tolerance


def test_a_piece_that_is_one_streak_is_found_but_is_not_any_other_streak():
    rng, found = np.random.default_rng(0), []

    def sky(*figures):
        return paint(np.full((*SIZE, 3), 70, np.float32), figures, 190)

    tower = sky(block(14, 400).at(160 + 130j))
    tower[:, 153:168] += cv2.resize(np.float32(rng.normal(0, 22, (65, 4, 1))), (15, SIZE[0]))[..., None]
    tower += cv2.GaussianBlur(np.float32(rng.normal(0, 60, SIZE)), (0, 0), 4)[..., None]
    memory = taught({"crop": crisp(tower)[75 : 75 + SIDE, 105 : 105 + SIDE]})
    assert memory.examples_[0].kind == "patch"
    assert error(memory.find(filmed(tower))[0], np.array([[1, 0, 105], [0, 1, 75], [0, 0, 1.0]])) < 0.5
    for width in (5, 7, 9, 20):
        found += memory.find(filmed(sky(block(width, 500).at(160 + 130j, 25)), blur=1.2))
    assert found == []


@pytest.mark.parametrize("change", ["moved", "relit", "grey", "hidden"])
@pytest.mark.parametrize("seed", range(4))
def test_a_crop_is_found_again(seed, change):
    rng = np.random.default_rng(seed)
    picture, truth = moved(seed, rng)
    if change == "relit":
        picture = relit(picture, rng)
    if change == "grey":
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    if change == "hidden":  # a quarter of it, by a disc on one corner
        corner, beside = cv2.perspectiveTransform(CORNERS, truth)[0, :2] @ [1, 1j]
        paint(picture, [disc(1.13 * abs(beside - corner)).at(corner)], (190, 140, 110))
    [match] = memory_of_crop(seed).find(filmed(picture, rng, blur=0.5))
    assert error(match, truth) < 1


@pytest.mark.parametrize("seed", range(3))
def test_a_crop_is_found_at_a_slant(seed):
    rng = np.random.default_rng(seed)
    picture, truth = moved(seed, rng, stretch=0.08, stretch_axis=60 * seed, tilt=(6e-4, -5e-4))
    [match] = memory_of_crop(seed, perspective=True).find(filmed(picture, rng, blur=0.5))
    assert error(match, truth) < 1


def test_each_crop_is_found_in_its_own_photograph_and_no_other():
    memory = taught({seed: memory_of_crop(seed).examples_[0].picture for seed in range(3)})
    assert [labels(memory.find(photograph(seed))) for seed in range(5)] == [[0], [1], [2], [], []]


def test_a_crop_is_not_its_negative():
    assert memory_of_crop(0).find(255 - photograph(0)) == []


def test_a_box_on_a_photograph_is_the_frame_of_the_pose():
    memory = sr.ShapeMemory().fit([photograph(1)], ["crop"], boxes=[(105, 75, 105 + SIDE, 75 + SIDE)])
    picture, truth = moved(1, np.random.default_rng(0))
    [match] = memory.find(crisp(picture))
    assert error(match, truth) < 0.5


@pytest.mark.parametrize("seed", range(4))
def test_painted_parts_with_glare_are_found_on_a_busy_ground(seed):
    picture, truths = synthetic.colour_scene(PARTS, (330, 420), count=4, scale_range=(0.6, 0.9), rng=seed)
    found = {match.label: match.pose for match in parts_memory().find(picture)}
    assert sorted(found) == labels(truths)
    for truth in truths:
        assert (found[truth.label].x, found[truth.label].y) == pytest.approx((truth.pose.x, truth.pose.y), abs=0.7)


@pytest.mark.parametrize("seed", range(3))
def test_a_busy_ground_alone_has_no_hits(seed):
    assert parts_memory().find(synthetic.colour_scene(PARTS, (330, 420), count=0, rng=seed)[0]) == []


def shiny_bolt(angle):
    """Its highlight and its shadow stay with the lamp, whichever way it lies."""
    bolt = (block(120, 26) | block(20, 56).at(-55)).at(100 + 100j, angle)
    body, shade = (paint(np.zeros((200, 200)), [each], 1) for each in (bolt, bolt.at(14j)))
    across = ((np.arange(200) - 100 + 1j * (np.arange(200)[:, None] - 94)) / turn(angle)).imag
    light = 210 * (1 - 0.5 * cv2.GaussianBlur(shade, (0, 0), 10))
    return filmed(light + (50 + 60 * np.exp(-((across / 5) ** 2)) - light) * body)


def test_a_shiny_part_is_found_once_and_the_right_way_round_and_its_shadow_is_not():
    memory = taught({"bolt": shiny_bolt(0)})
    assert memory.examples_[0].kind == "part"
    for angle in range(15, 360, 27):
        [match] = memory.find(shiny_bolt(angle))
        assert turn_between(match.pose.angle, angle) < 1


@pytest.mark.parametrize("seed", range(3))
def test_a_fine_texture_is_found_by_its_tones_when_a_third_of_it_is_hidden(seed):
    rng = np.random.default_rng(seed)
    moss, other = (128 + 130 * cv2.GaussianBlur(rng.normal(size=SIZE), (0, 0), 1.6) for _ in range(2))
    truth = sr.Pose(160, 130, rng.uniform(0, 360), rng.uniform(0.7, 1.4), origin=(SIDE / 2, SIDE / 2)).homography
    picture = cv2.warpPerspective(moss, truth @ [[1, 0, -105], [0, 1, -75], [0, 0, 1]], SIZE[::-1], borderValue=128)
    picture[:, :142] = other[:, :142]
    memory = taught({"moss": filmed(moss[75 : 75 + SIDE, 105 : 105 + SIDE])})
    [match] = memory.find(filmed(picture))
    assert error(match, truth) < 0.3
    assert memory.find(filmed(other)) == []


def glazed(seed):
    """A tile with a printed ring. Each one's glaze is mottled in its own way."""
    rng = np.random.default_rng(seed)
    tile = paint(np.full((90, 90), 150.0), [block(70, 50).at(44 + 42j)], 70)
    tile = paint(tile, [disc(36).at(36 + 40j) - disc(20).at(36 + 40j), block(10, 44).at(70 + 60j)], 220)
    return tile + np.linspace(-40, 30, 90) + 100 * cv2.GaussianBlur(rng.normal(size=tile.shape), (0, 0), 1.8)


def test_a_like_thing_that_is_half_beyond_the_border_is_not_counted():
    memory, floor = taught({"tile": filmed(glazed(0))}), np.hstack([glazed(seed) for seed in range(1, 5)])
    found = memory.find(filmed(np.pad(floor, ((10, 10), (0, 0)), "edge")[:, 42:]), near_misses=True)
    assert sorted(round(match.pose.x / 10) for match in found if match.accepted) == [9, 18, 27]


def test_the_very_thing_ranks_above_its_likes_though_it_is_partly_hidden():
    hidden = paint(glazed(0), [block(200, 50).at(45 + 84j)], 30)
    floor = np.pad(np.hstack([glazed(1), hidden, glazed(2)]), 10, "edge")
    found = taught({"tile": filmed(glazed(0))}).find(filmed(floor))
    assert len(found) == 3
    assert found[0].pose.x == pytest.approx(144.5, abs=0.5)


def test_a_dim_piece_of_thin_lattice_is_found_when_blur_has_merged_its_bars():
    bars = [block(2.2, 500).at(x + 130j, 4) for x in (118, 162)]
    bars += [block(62, 1.2).at(140 + 0.07 * (y - 130) + 1j * y, way) for y in range(0, 260, 37) for way in (42, -42)]
    dusk = paint(np.full(SIZE, 95.0), [*bars, disc(9).at(165 + 120j)], 45)
    memory = taught({"mast": filmed(dusk[75 : 75 + SIDE, 105 : 105 + SIDE], noise=1)})
    assert memory.examples_[0].kind == "patch"
    truth = sr.Pose(160, 130, 35, 0.7, origin=(SIDE / 2, SIDE / 2)).homography
    picture = cv2.warpPerspective(dusk, truth @ [[1, 0, -105], [0, 1, -75], [0, 0, 1]], SIZE[::-1], borderValue=95)
    assert error(memory.find(filmed(picture, blur=1.2))[0], truth) < 1


@pytest.mark.parametrize("seed", range(3))
def test_round_stones_are_no_pinned_wheels(seed):
    rng = np.random.default_rng(seed)
    wheel = union([disc(110), *(block(8, 3).at(56).at(0, angle) for angle in range(0, 360, 45))])
    picture = paint(np.full((200, 400), 50.0), [wheel.at(55 + 100j, 20, 0.7)], 190)
    y, x = np.indices(picture.shape)
    for place in (150 + 50j, 250 + 50j, 345 + 60j, 160 + 150j, 290 + 145j):
        way = np.angle(x + 1j * y - place)
        rim = rng.uniform(30, 40) + sum(rng.normal(0, 2 / n) * np.cos(n * way + rng.uniform(0, 6)) for n in range(2, 8))
        speckled = 130 + 190 * cv2.GaussianBlur(rng.normal(size=picture.shape), (0, 0), 2)
        picture += np.clip(rim - np.abs(x + 1j * y - place), 0, 1) * speckled
    assert mistakes(drafted({"wheel": wheel}), filmed(picture), {"wheel": [55 + 100j]}) == []


def test_several_things_on_one_ground_are_a_piece_of_a_photograph_and_one_is_a_part():
    y, x = np.indices((120, 120))
    lamps = [200 * np.exp(-((np.abs(x + 1j * y - place) / 9) ** 2)) for place in (30 + 35j, 85 + 50j, 55 + 90j)]
    memory = taught({"lamps": filmed(30 + sum(lamps)), "lamp": filmed(30 + lamps[1])})
    assert [example.kind for example in memory.examples_] == ["patch", "part"]
