"""Ink is told from ground, and the noise is measured."""

import numpy as np
import pytest

from shaperecall import samples
from shaperecall.pictures.foreground import Foreground, ink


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
