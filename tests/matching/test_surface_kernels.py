"""What describes, aligns and compares the tones of a patch, each beside plain NumPy or OpenCV."""

from functools import cache

import cv2
import numpy as np
import pytest
from figures import turn

from shaperecall.edges.noise import Cleaned
from shaperecall.edges.pyramid import build_pyramid
from shaperecall.matching import descriptors, surface, thresholds
from shaperecall.matching.descriptors import describe
from shaperecall.matching.hypotheses import HYPOTHESIS
from shaperecall.matching.index import TemplateIndex
from shaperecall.matching.refine import Freedom
from shaperecall.matching.steps import AFFINE
from shaperecall.templates.example import example_from
from shaperecall.templates.tiles import SIDE, cut_tiles

MIDDLE, PLACE = 99.5 + 99.5j, 103.3 + 96.6j


@cache
def texture(seed=0):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(200, 200)), (0, 0), 2.5)
    return (128 + 35 * noise / noise.std()).clip(0, 255).astype(np.uint8)


@cache
def index():
    return TemplateIndex([example_from("patch", texture()[60:140, 60:140])], mirror=False)


def moved(factor, shear=0j):
    """The texture with its middle at PLACE, and the pose of the patch in it."""
    right, down = factor + shear, 1j * (factor - shear)
    columns = np.array([right, down, PLACE - MIDDLE.real * right - MIDDLE.imag * down])
    picture = cv2.warpAffine(texture(), np.array([columns.real, columns.imag]), (200, 200), flags=cv2.INTER_CUBIC)
    pose, radius = np.zeros(1, HYPOTHESIS), index().members[0].radius
    pose["centre"], pose["turn"], pose["shear"], pose["polarity"] = PLACE, factor * radius, shear * radius, 1
    return picture, pose


def run(kernel, picture, pose):
    pose = pose.copy()
    kernel(index().tables, build_pyramid(Cleaned(picture[None])), Freedom(0.25, AFFINE), pose)
    return pose[0]


def rough(pose, pixels):
    pose = pose.copy()
    pose["centre"], pose["turn"], pose["shear"] = pose["centre"] + pixels, pose["turn"] + 1j * pixels, 0
    return pose


def off(pose, truth):
    return sum(abs(pose[name] - truth[name][0]) for name in ("centre", "turn", "shear"))


def correlations(picture, pose):
    """Of each judged tile, with the picture's tones at a pose."""
    tiles, steps = index().members[0].tiles[0][: thresholds.JUDGED_TILES], np.arange(SIDE) - (SIDE - 1) / 2
    z = tiles["place"][:, None] + tiles["pitch"][:, None] * (steps + 1j * steps[:, None]).ravel()
    places = np.complex64(pose["centre"] + pose["turn"] * z + pose["shear"] * z.conj())
    seen = cv2.remap(np.float32(picture), places.real.copy(), places.imag.copy(), cv2.INTER_LINEAR)
    return np.array([np.corrcoef(*pair)[0, 1] for pair in zip(seen, tiles["tones"], strict=True)])


def test_a_tile_s_slopes_give_a_small_shift_whatever_the_gain():
    tiles = cut_tiles(texture(), np.ones((200, 200), bool), 0j, 1.0)
    steps = np.arange(SIDE) - (SIDE - 1) / 2
    places = np.complex64(tiles["place"][:, None] + (steps + 1j * steps[:, None]).ravel() + 0.25 - 0.125j)
    smooth = cv2.GaussianBlur(np.float32(texture()), (0, 0), 0.7)
    seen = 0.3 * cv2.remap(smooth, places.real.copy(), places.imag.copy(), cv2.INTER_LINEAR) + 40
    shifts = np.einsum("tdk,tk->td", tiles["slopes"], seen) / tiles["steepness"] @ [1, 1j]
    shifts *= tiles["normal"] / np.einsum("tk,tk->t", tiles["tones"], seen)
    assert np.median(np.abs(shifts - (0.25 - 0.125j))) < 0.04


def test_tiles_keep_off_what_is_not_the_template_s_own_and_off_blank_tones():
    tones, own = texture().copy(), np.zeros((200, 200), bool)
    tones[100:], own[:, :50] = 90, True
    places = cut_tiles(tones, own, 0j, 1.0)["place"]
    assert len(places) > 100
    assert places.real.max() < 50 - SIDE / 2
    assert places.imag.max() < 100 + SIDE


@pytest.mark.parametrize("hidden", [0, 30])
def test_align(hidden):
    picture, truth = moved(turn(25))
    picture[:, : 60 + hidden] = texture(1)[:, : 60 + hidden]
    pose = run(surface.align, picture, rough(truth, 1.2))
    low, high = thresholds.LEAST_CORRELATION, thresholds.GOOD_CORRELATION
    assert off(pose, truth) < 0.3
    assert pose["agreement"] == pytest.approx(
        np.mean(((correlations(picture, pose) - low) / (high - low)).clip(0, 1)), abs=0.02
    )
    assert pose["surprise"] > 2 * thresholds.SAME_SURFACE_ODDS


def test_align_leaves_a_pose_on_another_texture_where_it_is():
    _, truth = moved(turn(25))
    pose = run(surface.align, texture(1), truth)
    assert (off(pose, truth), pose["surprise"]) == (0, 0)


@pytest.mark.parametrize("shear", [0, 0.02 + 0.01j])
def test_polish_tones(shear):
    picture, truth = moved(1.2 * turn(200), shear)
    truth["surprise"] = 2 * thresholds.SAME_SURFACE_ODDS
    pose = run(surface.polish_tones, np.uint8(picture * np.linspace(0.4, 1, 200)), rough(truth, 0.4))
    assert off(pose, truth) < 0.08
    assert (pose["shear"] == 0) == (shear == 0)


def test_project():
    rng = np.random.default_rng(0)
    (xs, ys), basis = rng.integers(0, 186, (2, 50)), np.float32(rng.normal(size=(14, 225)))
    windows = np.lib.stride_tricks.sliding_window_view(texture(), (15, 15))[ys, xs].reshape(50, -1)
    np.testing.assert_allclose(descriptors._project(texture(), xs, ys, basis), windows @ basis.T, atol=0.01)


def test_a_descriptor_turns_with_the_picture_and_ignores_its_gain():
    places = np.complex64(np.random.default_rng(0).integers(10, 190, (300, 2)) @ [1, 1j])
    here = describe(texture() // 2, places)
    there = describe(np.rot90(texture() // 2 * 2 + 1), np.complex64(199j - 1j * places))
    assert len(here) == len(there) > 150
    np.testing.assert_allclose(there["code"], here["code"], atol=1)
    np.testing.assert_allclose(there["axis"], -1j * here["axis"], atol=1e-3)


def test_a_straight_edge_and_the_border_are_not_described():
    edge = cv2.GaussianBlur(np.uint8(200 * (np.indices((40, 40)).sum(0) > 40)), (0, 0), 1.2)
    assert len(describe(edge, np.complex64([20 + 20j, 15 + 25j]))) == 0
    assert len(describe(texture(), np.complex64([3 + 50j, 50 + 197j]))) == 0
