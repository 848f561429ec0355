"""The samples are what their docstrings say, and synthetic pictures have the answers that come with them."""

from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pytest

from shaperecall import Pose, ShapeRecallError, samples, synthetic

PARTS, SYMBOLS = samples.parts(), samples.symbols()
KEY = PARTS["key"]


def centroid(cover):
    y, x = np.indices(cover.shape)
    return np.array([np.average(x, weights=cover), np.average(y, weights=cover)])


def overlap(a, b):
    return np.minimum(a, b).sum() / np.maximum(a, b).sum()


def centred(shape, angle=0, mirrored=False):
    return synthetic.place(shape, Pose(49.5, 49.5, angle, 0.5, mirrored), (100, 100))


@pytest.mark.parametrize("draw", [samples.parts, samples.symbols])
def test_samples_are_whole_distinct_and_the_same_at_any_size(draw):
    small, large = draw(75), draw(300)
    for name, picture in small.items():
        assert (picture.shape, picture.dtype, large[name].min()) == ((75, 75), np.uint8, 0)
        assert picture[[0, -1]].min() == picture[:, [0, -1]].min() == 255
        assert overlap(255 - picture, 255 - cv2.resize(large[name], (75, 75), interpolation=cv2.INTER_AREA)) > 0.9
    assert max(overlap(255 - a, 255 - b) for a, b in combinations(small.values(), 2)) < 0.8


@pytest.mark.parametrize(("name", "turns"), [("washer", 7), ("gear", 12), ("nut", 6), ("fan", 3), ("link", 2)])
def test_symmetric_parts(name, turns):
    assert overlap(centred(PARTS[name]), centred(PARTS[name], 360 / turns)) > 0.97


@pytest.mark.parametrize("name", ["bracket", "clip", "fan", "hook", "key", "wrench"])
def test_handed_parts(name):
    part, mirrored = centred(PARTS[name]), centred(PARTS[name], mirrored=True)
    turned = (cv2.warpAffine(mirrored, cv2.getRotationMatrix2D((49.5, 49.5), a, 1), (100, 100)) for a in range(360))
    assert max(overlap(part, other) for other in turned) < 0.9


def test_the_identity_pose_changes_nothing():
    mask = KEY < 128
    np.testing.assert_array_equal(synthetic.place(mask, Pose(*centroid(mask)), mask.shape), mask)


def test_a_move_by_part_of_a_pixel_gives_exact_shares():
    cover = synthetic.place(np.pad(np.ones((4, 4), bool), 2), Pose(3.8, 3.5), (8, 9))
    np.testing.assert_allclose(cover[3], [0, 0, 0.7, 1, 1, 1, 0.3, 0, 0], atol=0.01)


@pytest.mark.parametrize("scale", [0.15, 0.6, 1, 1.7, 3])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_placed_shape_has_the_pose_and_area_asked_for(scale, mirrored):
    mask, size = KEY < 128, (round(230 * scale), round(260 * scale))
    pose = replace(synthetic.random_pose(mask, size, scale_range=(scale, scale), rng=1), mirrored=mirrored)
    cover = synthetic.place(mask, pose, size)
    assert np.hypot(*(centroid(cover) - (pose.x, pose.y))) < 0.02 * max(1, scale)
    assert cover.sum() == pytest.approx(mask.sum() * scale**2, rel=0.005)
    assert overlap(cover, cv2.warpAffine(mask.astype(np.float32), pose.matrix, size[::-1])) > 0.75 + 0.2 * (scale > 0.5)


def test_the_border_only_crops():
    whole = synthetic.place(KEY, Pose(100.3, 100.6, 40), (200, 200))
    np.testing.assert_allclose(synthetic.place(KEY, Pose(10.3, 0.6, 40), (30, 50)), whole[100:130, 90:140], atol=0.02)
    assert not synthetic.place(KEY, Pose(-500, 0), (30, 50)).any()


def test_random_poses_stay_inside_and_vary():
    poses = [synthetic.random_pose(KEY, (64, 90), mirror=True, rng=seed) for seed in range(20)]
    assert {pose.mirrored for pose in poses} == {False, True}
    assert {int(pose.angle // 90) for pose in poses} == {0, 1, 2, 3}
    for pose in poses:
        cover = synthetic.place(KEY, pose, (64, 90))
        assert cover[[0, -1]].max() == cover[:, [0, -1]].max() == 0


@pytest.mark.parametrize("kind", synthetic.DAMAGE)
def test_damage_is_repeatable_grows_with_strength_and_spares_its_input(kind):
    cover = centred(PARTS["gear"])
    cover.flags.writeable = False
    none, mild, severe = (synthetic.damage(cover, kind, strength, rng=0) for strength in (0, 0.1, 0.4))
    assert 0 == abs(none - cover).sum() < abs(mild - cover).sum() < abs(severe - cover).sum()
    np.testing.assert_array_equal(synthetic.damage(cover, kind, 0.4, rng=0), severe, strict=True)
    for odd in (np.zeros((1, 1)), np.zeros((5, 9), bool), np.ones((1, 17)), cover):
        damaged = synthetic.damage(odd, kind, 1, rng=0)
        assert (damaged.shape, damaged.dtype) == (odd.shape, np.float32)
        assert 0 <= damaged.min() <= damaged.max() <= 1


@pytest.mark.parametrize(
    ("kind", "sign"),
    [("cut", -1), ("bites", -1), ("sparse", -1), ("scan_lines", -1), ("thinned", -1), ("swollen", 1), ("clutter", 1)],
)
def test_strength_is_a_share_of_the_area(kind, sign):
    cover = centred(PARTS["link"])
    areas = [synthetic.damage(cover, kind, 0.25, rng=seed).sum() for seed in range(8)]
    assert np.mean(areas) / cover.sum() == pytest.approx(1 + sign * 0.25, abs=0.04)


def test_a_photograph_has_the_noise_shading_and_blur_asked_for():
    blank, cover = np.zeros((90, 120)), centred(KEY)
    assert synthetic.photograph(blank, noise=5, shading=0, rng=0).std() == pytest.approx(5, rel=0.05)
    shaded = synthetic.photograph(blank, noise=0, shading=0.4, rng=0)
    assert shaded.min() / shaded.max() == pytest.approx(0.6, abs=0.01)
    sharp, soft = (synthetic.photograph(cover, blur=blur, noise=0, shading=0) for blur in (0, 2))
    assert soft.std() < sharp.std()
    np.testing.assert_allclose(centroid(soft.max() - soft), centroid(cover), atol=0.05)


@pytest.mark.parametrize("visible", [0.6, 1])
def test_a_scene_is_its_truths_and_each_stays_visible(visible):
    cover, truths = synthetic.scene(PARTS, (240, 320), count=12, scale_range=(0.3, 0.5), visible=visible, rng=2)
    assert sorted(truth.label for truth in truths) == sorted(PARTS)
    alone = np.array([synthetic.place(PARTS[truth.label], truth.pose, cover.shape) for truth in truths])
    np.testing.assert_allclose(cover, alone.max(axis=0), atol=0.02)
    edges = (alone > 0.1) & (alone < 0.9)
    shares = [((alone > 0.1).sum(axis=0)[edge] == 1).mean() for edge in edges]
    assert min(shares) >= visible
    assert (min(shares) < 1) == (visible < 1)


def coloured(seed=0, **options):
    """A colour scene in floats, its truths, and the share of each pixel that each part covers."""
    options = {"count": 4, "scale_range": (0.4, 0.6), "rng": seed} | options
    picture, truths = synthetic.colour_scene(PARTS, (200, 260), **options)
    assert (picture.shape, picture.dtype) == ((200, 260, 3), np.uint8)
    return picture.astype(float), truths, [synthetic.place(PARTS[t.label], t.pose, (200, 260)) for t in truths]


def test_a_colour_scene_is_repeatable_and_in_colour():
    (picture, truths, _), (again, same, _) = coloured(), coloured()
    np.testing.assert_array_equal(picture, again)
    assert truths == same != coloured(1)[1]
    assert np.ptp(coloured(noise=0)[0], axis=2).mean() > 10


@pytest.mark.parametrize("seed", range(3))
def test_a_colour_scene_has_edges_at_its_truths_and_on_a_calm_ground_nowhere_else(seed):
    picture, truths, covers = coloured(seed, busy=0, glare=0, noise=0)
    steep = cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, np.ones((3, 3))).max(2) > 12  # more than a shadow gives
    assert len(truths) == 4
    assert np.sum(covers, axis=0).max() <= 1
    assert all(steep[(cover > 0.3) & (cover < 0.7)].mean() > 0.95 for cover in covers)
    assert not steep[cv2.morphologyEx(np.max(covers, axis=0), cv2.MORPH_GRADIENT, np.ones((7, 7))) == 0].any()


def test_a_colour_scene_has_the_ground_glare_and_noise_asked_for():
    plain, _, covers = coloured(busy=0, glare=0, noise=0)
    ground = cv2.dilate(np.max(covers, axis=0), np.ones((9, 9))) == 0
    glare = coloured(busy=0, glare=1, noise=0)[0] - plain
    assert (glare.min(), np.abs(glare[ground]).max()) == (0, 0)
    assert glare.max() > 30
    unclipped = (plain > 16) & (plain < 239)
    assert (coloured(busy=0, glare=0, noise=4)[0] - plain)[unclipped].std() == pytest.approx(4, rel=0.05)
    calm, mild, busy = (np.abs(np.diff(coloured(busy=b, count=0, noise=0)[0], axis=0)).mean() for b in (0, 0.5, 1))
    assert 3 * calm < mild < busy / 1.5
    assert plain[ground].sum(1).min() < 0.85 * plain[ground].sum(1).max()  # shading


def test_a_sheet_holds_its_symbols_whole_and_wired_together():
    cover, truths = synthetic.sheet(SYMBOLS, (400, 600), count=12, scale_range=(0.4, 0.6), rng=0)
    alone = np.max([synthetic.place(SYMBOLS[truth.label], truth.pose, cover.shape) for truth in truths], axis=0)
    assert len(truths) == 12
    assert (cover >= alone).all()
    assert cv2.connectedComponents((cover > 0.3).view(np.uint8))[0] < 12


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: samples.parts(0), "size"),
        (lambda: synthetic.place(np.zeros((9, 9), bool), Pose(0, 0), (9, 9)), "blank"),
        (lambda: synthetic.place(KEY, Pose(0, 0, scale=0), (9, 9)), "scale"),
        (lambda: synthetic.place(KEY, Pose(0, 0), 9), "height, width"),
        (lambda: synthetic.random_pose(KEY, (9, 9), scale_range=(2, 1)), "scale_range"),
        (lambda: synthetic.damage(KEY, "cut", 0.1), "coverage"),
        (lambda: synthetic.damage(KEY < 128, "rust", 0.1), "flipped, speckle"),
        (lambda: synthetic.damage(KEY < 128, "cut", 25), "from 0 to 1"),
        (lambda: synthetic.scene(PARTS, (30, 30), scale_range=(0.4, 0.4), rng=0), "fit"),
        (lambda: synthetic.colour_scene(PARTS, (60, 60), rng=0), "fit"),
        (lambda: synthetic.sheet(SYMBOLS, (90, 90)), "fit"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(ShapeRecallError, match=cause):
        call()
