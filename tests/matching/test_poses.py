"""Stretch, perspective, and the bounds on size and angle."""

from dataclasses import astuple

import cv2
import numpy as np
import pytest
from drawing import PARTS, posed, taught, turn_between
from figures import LEVER, block, disc, filmed, portrait, regular, ring, shown, tray

import shaperecall as sr

FRAME = np.array([[0, 0, 1], [159, 0, 1], [159, 159, 1], [0, 159, 1]], float)


def mapped(homography, points=FRAME):
    x, y, w = homography @ points.T
    return (x + 1j * y) / w


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_pose_and_its_homography_give_each_other(seed, mirrored):
    rng = np.random.default_rng(seed)
    x, y, angle, scale, stretch, axis = rng.uniform((-50, -50, 0, 0.2, 0.01, 0), (500, 500, 360, 4, 0.5, 180))
    origin, tilt = tuple(rng.uniform(40, 120, 2)), tuple(rng.normal(0, 5e-4, 2))
    pose = sr.Pose(x, y, angle, scale, mirrored, origin, stretch, axis, tilt)
    again = sr.Pose.from_homography(-2.5 * pose.homography, origin)
    np.testing.assert_allclose(np.hstack(astuple(again)), np.hstack(astuple(pose)), atol=1e-8)
    assert mapped(pose.homography, np.array([[*origin, 1]])) == pytest.approx([complex(x, y)])
    longer, shorter = np.linalg.svd(pose.matrix[:, :2], compute_uv=False)
    assert (longer / shorter - 1, (longer + shorter) / 2) == pytest.approx((stretch, scale))
    assert (np.linalg.det(pose.matrix[:, :2]) < 0) == mirrored


def test_a_pose_keeps_opencv_s_conventions():
    matrix = cv2.getRotationMatrix2D((30, 20), 25, 1.5)
    pose = sr.Pose.from_homography(matrix, (30, 20))
    assert (pose.x, pose.y, pose.angle, pose.scale, pose.stretch) == pytest.approx((30, 20, 25, 1.5, 0))
    np.testing.assert_allclose(pose.homography, [*matrix, (0, 0, 1)], atol=1e-9)


def test_a_homography_is_not_changed_by_being_read():
    homography = np.array([[2.0, 0, 5], [0, 2, 7], [0.001, 0, 2]])
    homography.flags.writeable = False
    pose = sr.Pose.from_homography(homography, (80, 80))
    np.testing.assert_allclose(mapped(pose.homography), mapped(homography))


def test_the_stretch_axis_is_the_longer_direction_of_the_taught_picture():
    linear = sr.Pose(0, 0, angle=70, stretch=0.2, stretch_axis=30).matrix[:, :2]
    along, across = (np.linalg.norm(linear @ (np.cos(a), -np.sin(a))) for a in np.radians([30, 120]))
    assert along / across == pytest.approx(1.2)


@pytest.mark.parametrize("stretch", [0.03, 0.06, 0.1])
@pytest.mark.parametrize("label", ["bracket", "key", "wingnut"])
def test_a_stretch_is_measured_and_is_in_the_matrix(label, stretch):
    rng, memory = np.random.default_rng(len(label)), taught({label: PARTS[label]})
    truth = sr.Pose(120, 115, rng.uniform(0, 360), 1.1, False, memory.examples_[0].origin, stretch, rng.uniform(0, 180))
    [match] = memory.find(filmed(cv2.warpAffine(PARTS[label], truth.matrix, (240, 230), borderValue=255), rng))
    assert match.pose.stretch == pytest.approx(stretch, abs=0.005)
    assert np.abs(mapped(match.pose.homography) - mapped(truth.homography)).max() < 0.6


@pytest.mark.parametrize("perspective", [False, True])
def test_a_rigid_copy_gets_a_rigid_pose(perspective):
    memory = taught(PARTS, perspective=perspective)
    for n, (label, part) in enumerate(PARTS.items()):
        pose = memory.recognize(filmed(posed(part, 90, 90, 31 * n, 0.8, (180, 180)), n)).pose
        assert (pose.stretch, pose.tilt) == (0, (0, 0)), label
        np.testing.assert_array_equal(pose.homography, [*pose.matrix, (0, 0, 1)])


@pytest.mark.parametrize("most", [0, 0.04, 0.1])
def test_no_hit_is_stretched_beyond_the_limit(most):
    memory = shown({"lever": LEVER}, max_stretch=most)
    for ratio in (1.02, 1.08, 1.15):
        for match in memory.rank(filmed(portrait(LEVER.widened(ratio).at(0, 20), 45, 210))):
            assert match.pose.stretch <= most + 1e-9


def test_a_wide_limit_finds_a_much_stretched_copy():
    [match] = shown({"lever": LEVER}, max_stretch=0.4).find(filmed(portrait(LEVER.widened(1.3).at(0, 50), 45, 210)))
    assert match.pose.stretch == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("label", ["bracket", "wingnut"])
def test_a_part_seen_at_a_slant_gets_its_homography(label, seed):
    rng, memory = np.random.default_rng(seed), taught({label: PARTS[label]}, perspective=True)
    lean = 7e-4 * np.exp(2j * np.pi * rng.random())
    origin = memory.examples_[0].origin
    truth = sr.Pose(130, 130, rng.uniform(0, 360), 1.2, False, origin, 0.05, 40, (lean.real, lean.imag))
    [match] = memory.find(filmed(cv2.warpPerspective(PARTS[label], truth.homography, (260, 260), borderValue=255), rng))
    inked = np.column_stack([np.argwhere(PARTS[label].T < 128), np.ones((PARTS[label] < 128).sum())])
    places = mapped(truth.homography, inked)
    assert np.abs(mapped(match.pose.homography, inked) - places).max() < 0.5
    extent = places.real.min(), places.imag.min(), places.real.max(), places.imag.max()
    assert match.box == pytest.approx(extent, abs=1.5)


def poses_of(memory, picture):
    """Every pose that any call accepts."""
    matches = [*memory.find(picture), memory.recognize(picture), *memory.rank(picture)]
    return [match.pose for match in matches if match and match.accepted]


@pytest.mark.parametrize("figure", [LEVER, ring(90, 50), block(100, 60)], ids=["lever", "ring", "oblong"])
def test_scale_range_is_exact(figure):
    memory = shown({"it": figure}, scale_range=(0.9, 1.1))
    for scale in (0.84, 0.88, 0.9, 0.905, 1.095, 1.1, 1.12, 1.17):
        poses = poses_of(memory, tray([figure.at(90 + 90j, 28, scale)], (180, 180)))
        assert len(poses) == (3 if 0.9 <= scale <= 1.1 else 0), scale
        assert all(0.9 - 1e-9 <= pose.scale <= 1.1 + 1e-9 for pose in poses)


def test_a_scale_range_may_be_one_size():
    memory = shown({"disc": disc(50)}, scale_range=(1, 1))
    [match] = memory.find(tray([disc(size).at(50j + 80 * n + 50) for n, size in enumerate((46, 50, 54))], (100, 260)))
    assert (match.pose.x, match.pose.scale) == (pytest.approx(130, abs=0.1), pytest.approx(1, abs=1e-9))


@pytest.mark.parametrize(("first", "last"), [(-15, 15), (345, 15), (100, 250), (90, 90)])
def test_angle_range_is_exact(first, last):
    memory = shown({"lever": LEVER}, angle_range=(first, last))
    for angle, is_within in ((first - 5, False), (first - 1, False), (first, True), (last, True), (last + 1, False)):
        poses = poses_of(memory, tray([LEVER.at(90 + 90j, angle)], (180, 180)))
        assert len(poses) == 3 * is_within, angle
        assert all((pose.angle - first + 1e-6) % 360 <= (last - first) % 360 + 2e-6 for pose in poses)


def test_a_symmetric_shape_takes_the_one_of_its_angles_that_is_in_range():
    memory = shown({"nut": regular(6, 90) - disc(40)}, angle_range=(170, 200))
    [match] = memory.find(tray([(regular(6, 90) - disc(40)).at(70 + 70j, 10)], (140, 140)))
    assert turn_between(match.pose.angle, 190) < 0.3
    assert memory.find(tray([(regular(6, 90) - disc(40)).at(70 + 70j, 35)], (140, 140))) == []
