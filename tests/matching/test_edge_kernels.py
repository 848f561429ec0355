"""The kernels that find edges, each beside plain NumPy."""

from itertools import pairwise

import numpy as np
import pytest
from figures import LEVER, block, canvas, crisp, disc, filmed, paint, portrait
from numpy.lib.stride_tricks import sliding_window_view

from shaperecall.edges import chains, detect, gradients, noise, pyramid
from shaperecall.pictures.pixels import is_grey


def random_bytes(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


def filtered(planes, down, across):
    """Each plane correlated with a separable mask, its border repeated."""
    padded = np.pad(planes.astype(int), [(0, 0), *[(len(down) // 2,) * 2] * 2], "edge")
    return np.einsum("cyxij,i,j->cyx", sliding_window_view(padded, (len(down),) * 2, (1, 2)), down, across)


def edges_of(picture, low=4.0, high=8.0, step=1.0):
    points, order = detect.trace(noise.planes_of(picture), low, high)
    edgels = np.empty(len(order), detect.EDGEL)
    detect.arrange(points, order, step, 0, edgels)
    return edgels


def chains_of(edgels):
    return np.split(edgels["place"], np.flatnonzero(np.diff(edgels["chain"])) + 1)


def pieces(points, ends):
    return [points[first:last].tolist() for first, last in pairwise(ends)]


@pytest.mark.parametrize("shape", [(1, 8, 8), (3, 9, 13), (1, 10, 67), (3, 1, 2), (1, 5, 1), (1, 4, 300)])
def test_halve_and_brightness(shape):
    planes, tones = random_bytes(*shape), np.zeros(shape[1] * shape[2], np.uint8)
    expected = (filtered(planes, [1, 2, 1], [1, 2, 1])[:, ::2, ::2] + 8) // 16
    np.testing.assert_array_equal(gradients.halve(planes), expected)
    gradients.brightness(planes, tones)
    np.testing.assert_array_equal(tones, (np.average(planes, 0, [1, 6, 1][: len(planes)]) + 0.5).astype(int).ravel())


@pytest.mark.parametrize("odd", [None, 0, 12_287, 12_289, -1])
def test_is_grey(odd):
    colours = random_bytes(9000).repeat(3)
    if odd is not None:
        colours[odd] ^= 1
    assert is_grey(colours) == (np.ptp(colours.reshape(-1, 3), axis=1).max() == 0)


@pytest.mark.parametrize("sigma", [1, 3, 8, 20])
@pytest.mark.parametrize("ground", [128, (90, 128, 160)], ids=["grey", "colour"])
def test_a_known_noise_is_recovered_among_edges_and_shading(ground, sigma):
    picture = paint(canvas(300, 300, ground), [LEVER.at(100 + 90j, 20), disc(90).at(210 + 200j)], 80)
    picture = (picture.T + np.linspace(-20, 20, 300)).T
    assert noise.clean(filmed(picture, noise=sigma)).noise == pytest.approx(sigma, rel=0.15)
    assert noise.clean(filmed(picture, noise=0)).noise < 0.3


@pytest.mark.parametrize(("shape", "tops", "lefts"), [((12, 12), [0], [0]), ((32, 54), [5, 15], [7, 21, 35])])
def test_statistics(shape, tops, lefts):
    plane = np.random.default_rng(0).choice(np.uint8([10, 120, 250]), shape, p=[0.1, 0.05, 0.85])
    plane[0, 0], plane[-1, -1] = 0, 255  # not inside a block
    blocks = sliding_window_view(plane.astype(int), (noise.BLOCK + 2,) * 2)[np.ix_(tops, lefts)]
    windows = sliding_window_view(blocks, (3, 3), (2, 3)).reshape(-1, noise.BLOCK**2, 9)
    middle, neighbours = windows[..., 4], np.delete(windows, 4, axis=2)
    deviations = np.sqrt(np.pi / 2) / 6 * np.abs(windows @ np.outer([1, -2, 1], [1, -2, 1]).ravel()).mean(1)
    lone = np.mean(np.abs(neighbours - middle[..., None]).min(2) > noise.LONE)
    assert lone > 0
    expected = np.sort(deviations)[len(deviations) // 4], np.mean(middle == 120), lone, 10, 250
    assert noise._statistics(plane) == pytest.approx(expected)


@pytest.mark.parametrize("share", [0.01, 0.3, 0.5, 0.97])
def test_tones(share):
    light = np.random.default_rng(0).random((200, 200)) < share
    plane = crisp(np.where(light, 190, 60) + np.random.default_rng(1).normal(0, 6, light.shape))
    assert noise._tones(plane) == pytest.approx((np.median(plane[~light]), np.median(plane[light])), abs=3)


@pytest.mark.parametrize("shape", [(1, 1), (8, 12), (37, 301)])
def test_sampled_mean(shape):
    plane = random_bytes(*shape)
    assert noise._sampled_mean(plane) == pytest.approx(plane[::4, ::4].mean())


def test_without_specks():
    plane = np.where(random_bytes(40, 37) < 90, np.uint8(30), np.uint8(200))
    windows = sliding_window_view(plane, (3, 3))
    agreeing = (windows == plane[1:-1, 1:-1, None, None]).sum((2, 3)) - 1
    expected = plane.copy()
    expected[1:-1, 1:-1] = np.where(agreeing <= 1, 230 - plane[1:-1, 1:-1], plane[1:-1, 1:-1])
    assert (expected != plane).sum() > 20
    np.testing.assert_array_equal(noise._without_specks(plane, 115.0), expected)


def ridge_points(picture, low):
    """Devernay's points of the steepest channel: their places, normals and strengths."""
    planes, smooth, slope = np.moveaxis(np.atleast_3d(picture), 2, 0), [1, 6, 10, 6, 1], [-1, -2, 0, 2, 1]
    slopes = (filtered(planes, smooth, slope) + 1j * filtered(planes, slope, smooth)) / 72
    steepest = np.take_along_axis(slopes, np.abs(slopes).argmax(0)[None], 0)[0]
    brighter = np.average(slopes, 0, [1, 6, 1][: len(planes)])
    size, upright = np.abs(steepest).round(9), np.abs(steepest.real) >= np.abs(steepest.imag)
    back, on = (np.where(upright, np.roll(size, way, 1), np.roll(size, way, 0)) for way in (1, -1))
    y, x = np.nonzero(np.pad(((size > low) & (size > back) & (size >= on))[1:-1, 1:-1], 1))
    back, peak, on = back[y, x], size[y, x], on[y, x]
    shift = (back - on) / (2 * (back + on - 2 * peak))
    normals = steepest[y, x] / peak * np.where((steepest * brighter.conj()).real >= 0, -1, 1)[y, x]
    return x + 1j * y + shift * np.where(upright[y, x], 1, 1j), normals, peak - (back - on) * shift / 4


@pytest.mark.parametrize(("ink", "ground"), [(40, 200), ((200, 60, 90), (70, 130, 60))], ids=["grey", "colour"])
def test_trace_gives_the_ridges_of_the_gradient(ink, ground):
    picture = filmed(portrait(LEVER.at(0, 25), ink, ground), noise=4)
    edgels, (places, normals, strengths) = edges_of(picture, 3.0, 6.0), ridge_points(picture, 3.0)
    apart = np.abs(edgels["place"][:, None] - places)
    assert apart.min(1).max() < 1e-3
    np.testing.assert_allclose(edgels["normal"], normals[apart.argmin(1)], atol=1e-3)
    np.testing.assert_allclose(edgels["strength"], strengths[apart.argmin(1)], rtol=1e-3)
    assert np.mean(apart.min(0)[strengths > 40] < 1e-3) > 0.98
    steps = np.diff(edgels["place"])[np.diff(edgels["chain"]) == 0]
    assert np.abs(steps).max() < 4


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("width", [3, 15, 16, 17, 33, 70])
@pytest.mark.parametrize("share", [0.004, 1], ids=["mostly flat", "crowded"])
def test_trace_misses_no_ridge(share, width, channels):
    shape = 90, width, channels
    picture = np.where(np.random.default_rng(0).random(shape) < share, random_bytes(*shape), np.uint8(0))
    picture[40, 1] = 255
    points, _ = detect.trace(np.ascontiguousarray(np.moveaxis(picture, 2, 0)), 1.0, 2.0)
    places, _, strengths = ridge_points(picture, 1.0)
    np.testing.assert_allclose(points["place"], places, atol=1e-3)
    np.testing.assert_allclose(points["strength"], strengths, rtol=1e-3)


def test_arrange():
    points, order = detect.trace(random_bytes(1, 30, 40), 4.0, 8.0)
    edgels, ordered = np.zeros(5 + len(order), detect.EDGEL), points[np.where(order < 0, ~order, order)]
    detect.arrange(points, order, 4.0, 5, edgels)
    assert (order < 0).sum() > 3
    assert not edgels[:5].view(np.uint8).any()
    np.testing.assert_array_equal(edgels["place"][5:], 4 * ordered["place"])
    np.testing.assert_array_equal(edgels["normal"][5:], ordered["normal"])
    np.testing.assert_array_equal(edgels["strength"][5:], ordered["strength"])
    np.testing.assert_array_equal(edgels["chain"][5:], 5 + np.flatnonzero(order < 0)[np.cumsum(order < 0) - 1])


def test_a_disc_is_one_closed_chain_on_its_rim():
    edgels = edges_of(filmed(paint(canvas(90, 90, 200), [disc(60).at(44.3 + 45.6j)], 80), noise=0), step=2.0)
    arms = edgels["place"] / 2 - (44.3 + 45.6j)
    assert (len(chains_of(edgels)), arms[0]) == (1, arms[-1])
    np.testing.assert_allclose(np.abs(arms), 30, atol=0.12)
    np.testing.assert_allclose(edgels["normal"], -arms / np.abs(arms), atol=0.04)
    assert ((np.diff(arms) / (1j * edgels["normal"][1:])).real > 0).all()


def test_a_chain_is_kept_whole_if_it_is_strong_anywhere():
    picture = canvas(60, 100, 100)
    picture[20:] += np.linspace(6, 40, 100)
    picture[40:] += 12
    [chain] = chains_of(edges_of(crisp(picture), 4.0, 25.0))
    assert (len(chain), chain.imag.mean()) == (98, pytest.approx(19.5, abs=0.05))


@pytest.mark.parametrize("fewest", [1, 4, 12])
def test_runs(fewest):
    rng, edgels = np.random.default_rng(0), np.zeros(500, detect.EDGEL)
    edgels["place"], edgels["chain"], dropped = (
        np.arange(500),
        np.cumsum(rng.random(500) < 0.04),
        rng.random(500) < 0.06,
    )
    groups = (edgels["chain"] + np.cumsum(dropped))[~dropped]
    expected = np.split(edgels["place"][~dropped], np.flatnonzero(np.diff(groups)) + 1)
    assert pieces(*chains.runs(edgels, dropped, fewest)) == [run.tolist() for run in expected if len(run) >= fewest]


def test_respace():
    rng, spacing, give = np.random.default_rng(0), 1.7, 0.25
    walks = [np.cumsum(rng.uniform(0.5, 1.5, n) * np.exp(1j * np.cumsum(rng.normal(0, 0.3, n)))) for n in (50, 4, 31)]
    walks[2][-1] = walks[2][0]
    expected = []
    for walk in walks[::2]:
        smooth = walk.copy()
        smooth[1:-1] = np.convolve(walk, [give, 1 - 2 * give, give], "valid")
        if walk[0] == walk[-1]:
            smooth[[0, -1]] = walk[[-2, 0, 1]] @ [give, 1 - 2 * give, give]
        along = np.append(0, np.cumsum(np.abs(np.diff(smooth))))
        expected.append(np.interp(np.linspace(0, along[-1], round(along[-1] / spacing) + 1), along, smooth))
    even = chains.respace(np.complex64(np.concatenate(walks)), np.cumsum([0, *map(len, walks)]), spacing, give, 5)
    assert pieces(*even) == [pytest.approx(chain.tolist(), abs=1e-3) for chain in expected]


@pytest.mark.parametrize(("gap", "is_linked"), [(3, True), (8, True), (chains.SPAN + 6, False)])
def test_link_gaps(gap, is_linked):
    """A straight edge under three wires: the linked chain is the points of that line, in order."""
    wires = [block(gap, 200).at(x + 40j) for x in (35, 75, 115)]
    edges = pyramid.build_pyramid(noise.clean(crisp(paint(canvas(80, 150), [block(400, 80).at(80.2j), *wires]))))
    edgels = edges.edgels[: edges.levels[0]["last"]]
    straight = edgels["place"][(np.abs(edgels["place"].imag - 40.2) < 0.1) & (edgels["normal"].imag > 0.9999)]
    linked = pieces(*chains.link_gaps(edges, 0, np.zeros(len(edges.edgels), bool)))
    assert len(linked) == is_linked
    for chain in np.array(linked):
        assert np.isin(straight, chain).all()
        assert np.abs(chain.imag - 40.2).max() < 1
        assert (np.diff(chain.real) < 0).all()
    assert pieces(*chains.link_gaps(edges, 0, np.ones(len(edges.edgels), bool))) == []
