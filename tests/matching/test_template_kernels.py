"""The kernels that describe a taught shape, each beside plain NumPy."""

import cv2
import numpy as np
import pytest
from figures import LEVER, block, cog, crisp, disc, portrait, regular, ring

from shaperecall.edges.detect import EDGEL
from shaperecall.edges.noise import clean
from shaperecall.edges.pyramid import build_pyramid
from shaperecall.templates import field as fields
from shaperecall.templates import points as edge_points
from shaperecall.templates import zones as zoning
from shaperecall.templates.example import example_from


def template_of(figure):
    return example_from("it", crisp(portrait(figure))).template


def at(image, places):
    rows, columns = np.floor(places.imag + 0.5).astype(int), np.floor(places.real + 0.5).astype(int)
    return image[rows.clip(0, len(image) - 1), columns.clip(0, image.shape[1] - 1)]


@pytest.mark.parametrize("exact", [False, True])
def test_dropped_of(exact):
    rng, edgels = np.random.default_rng(0), np.zeros(400, EDGEL)
    edgels["place"], edgels["strength"] = rng.uniform(-2, 32, (400, 2)) @ [1, 1j], rng.uniform(0, 200, 400)
    zones = rng.integers(0, 4, (30, 30), np.uint8)
    foreign = at(zones, edgels["place"]) >= zoning.BEYOND
    strong = np.floor(np.quantile(edgels["strength"][~foreign], 0.9, method="inverted_cdf"))
    weak = edgels["strength"] < edge_points.WEAK * strong / (1 + exact)
    np.testing.assert_array_equal(edge_points.dropped_of(edgels, zones, exact), foreign | weak)


def test_describe_points():
    """The points of a ring, whose every property is known."""
    ringed = template_of(ring(160, 136))
    points = ringed.levels[0]
    places, radius = points["place"] * ringed.radius, ringed.radius
    outer, outward = np.abs(places) > 74, places / np.abs(places)
    np.testing.assert_allclose(np.abs(places), np.where(outer, 80, 68), atol=0.15)
    np.testing.assert_allclose(points["normal"], np.where(outer, outward, -outward), atol=0.04)
    np.testing.assert_allclose(points["thickness"] * radius, 12, atol=1.5)
    np.testing.assert_allclose(points["gap"], 0.27, atol=0.25)
    np.testing.assert_array_equal(points["weight"], 1)
    for rim, diameter in ((outer, 160), (~outer, 136)):
        loop = places[rim]
        spans = (np.abs(loop - np.roll(loop, 1)) + np.abs(loop - np.roll(loop, -1))) / 2
        np.testing.assert_allclose(points["span"][rim] * radius, spans, atol=1e-3)
        assert spans.sum() == pytest.approx(np.pi * diameter, rel=0.003)
        assert points["bend"][rim].mean() / radius == pytest.approx(2 / diameter, rel=0.05)


def test_a_slot_s_walls_know_its_width():
    slotted = template_of(block(120, 120) - block(8, 80))
    points = slotted.levels[0]
    places = points["place"] * slotted.radius
    walls = (np.abs(places.real) < 5) & (np.abs(places.imag) < 35)
    assert walls.sum() > 130
    np.testing.assert_allclose(points["gap"][walls] * slotted.radius, 8, atol=1.5)


def test_probes():
    bar = template_of(block(150, 12).at(0, 20))
    points, order = bar.levels[0], np.random.default_rng(0).permutation(edge_points.PROBES)
    lengths, bins = (
        points["weight"] * points["span"],
        np.rint(np.angle(points["normal"], deg=True) / 15).astype(int) % 12,
    )
    alike = np.isin((bins[:, None] - bins) % 12, (11, 0, 1)) @ lengths
    importance = np.cumsum(lengths / np.sqrt(alike))
    expected = points[np.searchsorted(importance, importance[-1] * (order + 0.5) / len(order))]
    expected["weight"] = 1
    np.testing.assert_array_equal(edge_points._probes(points, order), expected)


def field_places():
    across = np.linspace(-fields.FIELD_REACH, fields.FIELD_REACH, fields.FIELD_SIDE)
    return across + 1j * across[:, None]


def test_field():
    rng, centre, radius = np.random.default_rng(0), 41.3 + 38.1j, 37.0
    footprint = rng.integers(0, 2, (fields.FIELD_SIDE,) * 2, np.uint8)
    depth, zones = np.float32(rng.normal(0, 15, (80, 75))), np.uint8(rng.choice(4, (80, 75), p=[0.7, 0.2, 0.05, 0.05]))
    places = centre + radius * field_places()
    steps = np.trunc(np.clip(at(depth, places) * fields.FIELD_STEPS / radius, -127, 127))
    beside = at(zones, places[..., None] + (places[0, 1] - places[0, 0]) * np.array([1, -1, 1j, -1j]))
    expected = np.where((footprint > 0) & (beside < zoning.BEYOND).all(2), steps, fields.NO_SAY)
    assert np.mean(expected != fields.NO_SAY) > 0.2
    np.testing.assert_array_equal(fields._field(footprint, depth, zones, centre, radius), expected)


def test_sample_tones():
    picture, centre, radius = crisp(portrait(LEVER, 30, 220)), 64.2 + 62.7j, 50.0
    field = np.int8(np.where(np.abs(field_places()) < 0.8, 100 * field_places().real, fields.NO_SAY))
    samples = fields.sample_tones(build_pyramid(clean(picture)), 0, field, centre, radius, False)
    places = centre + radius * samples["place"][None]
    tones = cv2.remap(np.float32(picture), np.float32(places.real), np.float32(places.imag), cv2.INTER_LINEAR)[0]
    np.testing.assert_allclose(samples["tone"], tones, atol=4)
    nearest = np.abs(samples["place"][:, None] - field_places().ravel()).argmin(1)
    np.testing.assert_allclose(samples["depth"] * fields.FIELD_STEPS, field.ravel()[nearest], atol=1e-3)
    assert np.abs(samples["place"]).max() < 0.83
    widest_hole = np.abs(field_places()[field != fields.NO_SAY][:, None] - samples["place"]).min(1).max()
    assert widest_hole < 1.5 * np.sqrt(np.pi * 0.8**2 / len(samples))  # of the pitch of an even grid


@pytest.mark.parametrize(
    "figure",
    [LEVER, disc(60), block(70, 40), regular(7, 110), cog(8, 100, 14), cog(12, 120, 12) - regular(3, 50).at(0, 30)],
    ids=["lever", "disc", "oblong", "heptagon", "cog", "cog with a triangular bore"],
)
def test_symmetry_of(figure):
    shape = template_of(figure)
    places = shape.levels[0]["place"] * shape.radius
    orders = [n for n in range(1, 26) if np.abs(places[::3, None] * np.exp(2j * np.pi / n) - places).min(1).max() < 1]
    assert shape.symmetry == (0 if len(orders) == 25 else max(orders))
