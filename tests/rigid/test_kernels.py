"""Each kernel of the rigid search beside a plain NumPy way to the same answer."""

import cv2
import numpy as np
import pytest
from drawing import PARTS, cover, parts_memory, posed
from scipy.ndimage import map_coordinates

from shaperecall.pictures import filters, foreground, lighting, outlines
from shaperecall.pictures.tones import tones
from shaperecall.rigid import bridges, claims, fragments, refine, scores, tree, weigh
from shaperecall.rigid.edges import edges_of
from shaperecall.rigid.fits import FIT
from shaperecall.rigid.search import Search
from shaperecall.rigid.weights import UNITS

RNG = np.random.default_rng(0)
NOISE = RNG.integers(0, 256, (40, 50), np.uint8)


def view_of(picture):
    return foreground.Foreground(tones(picture)).sharp


@pytest.fixture(scope="module")
def search():
    library, ink = parts_memory()._indexed(), foreground.Foreground(tones(cover(PARTS["key"]) > 0.5))
    return Search(library, library.shapes, ink, ink.sharp, one=True)


def pairs(search, fit):
    """Each of a fit's points, its normal, and the number of the nearest outline point."""
    points = search.library.members[fit["shape"]].points
    places, normals = fit["centre"] + fit["turn"] * points["place"], points["normal"] * fit["turn"] / abs(fit["turn"])
    return places, normals, np.abs(places[:, None] - search.edges.points).argmin(1)


def test_histogram_and_levels():
    np.testing.assert_array_equal(foreground._histogram(NOISE), np.bincount(NOISE.ravel(), minlength=256).cumsum())
    inked = NOISE > 200
    tone = RNG.normal(50 + 150 * inked, 4).astype(np.uint8)
    expected = np.median(tone[~inked]), np.quantile(tone[inked], 0.6)
    assert foreground._levels(foreground._histogram(tone)) == pytest.approx(expected, abs=1)


def test_noise():
    wide = NOISE.astype(int)
    steps = [
        abs(2 * wide - np.roll(wide, way, (0, 1)) - np.roll(wide, np.negative(way), (0, 1)))
        for way in [(0, 1), (1, 0), (1, 1), (1, -1)]
    ]
    quietest = np.min(steps, 0)[1:-1, 1:-1]
    assert foreground._noise(NOISE, NOISE, 255.0) == pytest.approx(0.75 * np.sqrt(np.mean(quietest**2)))


def test_stretching_and_evening():
    stretched = np.pad(((NOISE - 40.0) * 255 / 160).clip(0, 255), 1)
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


def test_doubling_keeps_the_pixels_and_a_slope():
    np.testing.assert_array_equal(filters.doubled(NOISE)[::2, ::2], NOISE)
    slope = np.tile(np.arange(0, 200, 10, dtype=np.uint8), (5, 1))
    np.testing.assert_array_equal(filters.doubled(slope)[3, 2:-2], np.arange(10, 185, 5))


def test_trace_visits_every_crossing_once():
    image = np.pad(NOISE, 1)
    points, ends = outlines.trace(foreground.View(image, 1.0, 0.0, 0.0), 0)
    level, expected = image - 127.5, []
    for way, here, there in ((1, level[:, :-1], level[:, 1:]), (1j, level[:-1], level[1:])):
        y, x = np.nonzero(here * there < 0)
        expected.append(x - 1 + 1j * (y - 1) + way * here[y, x] / (here - there)[y, x])
    expected, traced = np.concatenate(expected), np.delete(points, ends[1:] - 1)
    assert len(traced) == len(expected)
    assert np.abs(expected[:, None] - traced).min(1).max() < 1e-4


def test_respacing():
    points = np.cumsum(RNG.random(30) + 1j * RNG.random(30)).astype(np.complex64)
    smooth = np.r_[points[0], np.convolve(points, [0.2, 0.6, 0.2], "valid"), points[-1]]
    along = np.r_[0, np.abs(np.diff(smooth)).cumsum()]
    expected = np.interp(np.linspace(0, along[-1], round(along[-1] / 1.5) + 1), along, smooth)
    np.testing.assert_allclose(outlines.respaced(points, np.array([0, 30]), 1.5, 0.2, 4)[0], expected, atol=1e-3)


def test_fragment_codes():
    chains = outlines.trace(view_of(PARTS["hook"]), 8)
    points, _ = outlines.respaced(*outlines.respaced(*chains, 2 / 1.5, 0.25, 12), 2.0, fragments.GIVE, 12)
    terms = fragments._BASIS @ points[:16]
    axis = terms[1] / abs(terms[1]) * np.linalg.norm(terms[1:])
    first = fragments.fragments(chains, 32.0, 4, 0.0)[-1]
    assert (first["place"], first["axis"]) == pytest.approx((terms[0], axis), abs=1e-3)
    np.testing.assert_allclose(first["code"], (127 * terms[2:] / axis).astype(complex).view(float), atol=0.6)


def test_the_tree_finds_what_a_full_scan_finds():
    taught = fragments.fragments(outlines.trace(view_of(PARTS["key"]), 8), 24.0, 1, 0.1)
    planted, shapes = tree.planted(taught, np.zeros(len(taught), np.int32)), parts_memory()._indexed().shapes.copy()
    shapes["least"] = 0
    asked = fragments.fragments(outlines.trace(view_of(posed(PARTS["key"])), 8), 24.0, 4, 0.1)
    scan = ((asked["code"][:, None].astype(int) - taught["code"]) ** 2).sum(2)
    scan = (scan + tree.SLIGHT / np.abs(taught["axis"])).min(1)
    assert (
        np.mean(np.isclose(tree.proposed(*planted, shapes, 1, 2.0, asked)["promise"], scan, rtol=0, atol=0.001)) > 0.7
    )


def test_normals_and_bends_are_a_disc_s():
    rows, columns = np.indices((120, 120))
    disc = (40.5 - np.hypot(rows - 60, columns - 60)).clip(0, 1)
    edges = edges_of(view_of(disc))
    np.testing.assert_allclose(edges.normals, (edges.points - 60 - 60j) / 40, atol=0.06)
    points = type(parts_memory())().fit([disc], [0]).examples_[0].shape.points
    np.testing.assert_allclose(points["normal"], points["place"], atol=0.06)
    assert np.median(points["bend"]) == pytest.approx(1, abs=0.1)


def test_a_refined_pose_is_one_that_least_squares_leaves_alone(search):
    start = search.fits[:1].copy()
    start["centre"] += 2 - 1j
    [fit] = search._refined(search._refined(start, refine.FINE), refine.EXACT)
    places, normals, nearest = pairs(search, fit)
    lever = normals * ((places - fit["centre"]) / abs(fit["turn"])).conj()
    rows = np.column_stack([normals.real, normals.imag, lever.real, lever.imag, np.ones(len(places))])
    distances = ((search.edges.points[nearest] - places) * normals.conj()).real - fit["offset"]
    assert np.abs(np.linalg.lstsq(rows, distances)[0]).max() < 0.1


def test_weighing_and_claiming(search):
    fit = search.fits[0]
    places, normals, nearest = pairs(search, fit)
    distances = ((search.edges.points[nearest] - places) * normals.conj()).real - fit["offset"]
    assert fit["error"] == pytest.approx(np.sqrt(np.mean(distances**2)), abs=0.05)
    assert fit["coverage"] == pytest.approx(np.mean(np.abs(distances) < 3 * fit["tolerance"]), abs=0.1)
    claimed = np.zeros(len(search.edges.points), bool)
    batch = fragments.fragments(outlines.Chains(search.edges.points, search.edges.ends), 22.0, 4, 0.1)
    assert len(claims.unclaimed(batch, search.edges, claimed)) == len(batch)
    hits = claims.claim(search.fits[[0, 0]], search.shapes, search.library.points, search.edges, claimed)
    assert hits.tolist() == [True, False]
    assert claimed[nearest].mean() > 0.98
    assert len(claims.unclaimed(batch, search.edges, claimed)) < 0.1 * len(batch)


def test_the_score_is_the_network_s_answer_to_the_clues(search):
    fit = search.fits[:1].copy()
    fit["centre"] += 1
    [clues] = search.clues(fit)
    totals = clues @ UNITS[:-2] + UNITS[-2]
    belief = 1 / (1 + np.exp(-UNITS[-1] @ (totals / np.hypot(1, totals)) / scores.FLATTER))
    assert fit["score"][0] == pytest.approx(min(belief, (1 + fit["coverage"][0]) / 2))


def test_the_clues_about_the_outlines_that_a_match_touches():
    key, hook = cover(PARTS["key"], 80, scale=0.4) > 0.5, cover(PARTS["hook"], 220, scale=0.4) > 0.5
    library, ink = parts_memory()._indexed(), foreground.Foreground(tones(key | hook))
    search = Search(library, library.shapes, ink, ink.sharp, one=False)
    fit = search.fits[search.fits["centre"].real < 150][:1]
    [[clues]] = search.clues(fit).view(scores.CLUES)
    chains = [chain for chain in np.split(search.edges.points, search.edges.ends[1:-1]) if chain[0].real < 150]
    assert clues["of_picture"] / clues["of_touched"] == pytest.approx(
        sum(map(len, chains)) / len(search.edges.points), abs=0.03
    )
    outer = max(chains, key=len)[:-1]
    arms = (outer - outer.mean()) * np.exp(1j * np.pi * np.arange(128) / 128)[:, None]
    moments = np.array([(np.abs(arms) ** 2 * (arms / np.abs(arms)) ** order).sum(1) for order in range(1, 7)])
    lopsided = np.linalg.norm(moments.imag, axis=0).min() / (np.abs(arms[0]) ** 2).sum()
    assert np.exp(clues["lopsided"]) - weigh.EVEN == pytest.approx(lopsided, abs=1e-3)


def test_distinct_keeps_the_first_of_each_pose():
    fits = np.zeros(40, FIT)
    fits["shape"], fits["centre"], fits["turn"] = RNG.integers(0, 3, 40), 50 * RNG.integers(0, 3, 40), 20
    firsts = np.sort(np.unique(fits, return_index=True)[1])
    np.testing.assert_array_equal(refine.distinct(fits, np.zeros(100_003, np.int64), 0.1), fits[firsts])


def test_bridges_carry_an_outline_across_scratches():
    rows, columns = np.indices((120, 120))
    points, ends = bridges.bridged(
        edges_of(
            view_of((np.hypot(rows - 60, columns - 60) < 40) & ~np.isin(rows, [44, 45, 46, 60, 61, 62, 74, 75, 76]))
        )
    )
    longest = max(np.split(points, ends[1:-1]), key=len)
    assert np.abs(np.diff(longest)).sum() == pytest.approx(2 * np.pi * 40, rel=0.1)
    assert np.abs(np.abs(longest - 60 - 60j) - 40).max() < 1.5
