"""Ink is told from ground, and the noise is measured."""

import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from shaperecall import samples
from shaperecall.pictures import filters, foreground, lighting
from shaperecall.pictures.foreground import Foreground, ink

NOISE = np.random.default_rng(0).integers(0, 256, (40, 50), np.uint8)


@pytest.mark.parametrize("light_ink", [False, True])
@pytest.mark.parametrize("noise", [0, 3])
def test_one_small_symbol_on_an_empty_sheet_is_the_ink(light_ink, noise):
    sheet = np.random.default_rng(0).integers(240 - noise, 241 + noise, (2560, 2560), np.uint8)
    sheet[1001:1049, 1001:1009] = 20  # between the pixels that are sampled
    cover = ink(255 - sheet if light_ink else sheet) > 127
    assert cover[1001:1049, 1001:1009].all()
    assert cover.sum() == 48 * 8


@pytest.mark.parametrize("sigma", [2, 6, 15])
def test_noise_of_a_known_deviation_is_recovered(sigma):
    clean = np.tile(np.repeat([60.0, 190.0], 32), (256, 4))  # stripes
    noisy = (clean + np.random.default_rng(0).normal(0, sigma, clean.shape)).round().clip(0, 255).astype(np.uint8)
    assert Foreground(noisy).noise == pytest.approx(sigma, rel=0.15)


def test_the_edges_of_an_intricate_shape_are_not_taken_for_noise():
    assert Foreground(255 - samples.parts(256)["gear"]).noise < 0.03 * 255


def test_a_hairline_that_smoothing_fades_is_put_back():
    tone = np.zeros((60, 60), np.uint8)
    tone[10:30, 10:50], tone[45, 5:55] = 255, 150
    cover = Foreground(tone).cover()
    assert (cover[45, 8:52] > 127).all()
    assert (cover[[43, 47]] == 0).all()


def test_histogram_and_levels():
    np.testing.assert_array_equal(foreground._histogram(NOISE), np.bincount(NOISE.ravel(), minlength=256).cumsum())
    inked = NOISE > 200
    tone = np.random.default_rng(1).normal(50 + 150 * inked, 4).astype(np.uint8)
    expected = np.median(tone[~inked]), np.quantile(tone[inked], 0.6)
    assert foreground._levels(foreground._histogram(tone)) == pytest.approx(expected, abs=1)


def test_stretching_and_evening():
    stretched = ((NOISE - 40.0) * 255 / 160).clip(0, 255)
    np.testing.assert_allclose(foreground._stretched(NOISE, 40.0, 200.0, np.inf), stretched, atol=0.51)
    light, gains = NOISE[::-1].copy(), np.linspace(0.5, 1.5, 256, dtype=np.float32)
    expected = (lighting.HEADROOM + (NOISE - light.astype(float)) * gains[light]).clip(0, 255)
    lighting._take_from(NOISE, light, gains)
    np.testing.assert_allclose(light, expected, atol=0.51)


def test_filters():
    np.testing.assert_allclose(filters.blurred(NOISE, 1.0), cv2.GaussianBlur(NOISE, (5, 5), 1.0).astype(int), atol=1)
    np.testing.assert_allclose(filters.halved(NOISE), cv2.pyrDown(NOISE).astype(int), atol=1)
    x, y = np.random.default_rng(0).uniform(-5, 55, (2, 9, 9))
    expected = map_coordinates(NOISE.astype(float), [y, x], order=1, mode="nearest")
    np.testing.assert_allclose(filters.interpolated(np.float32(NOISE), np.complex64(x + 1j * y)), expected, atol=0.01)
