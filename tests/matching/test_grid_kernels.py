"""The grid and the buckets of a pyramid, each beside a full scan in plain NumPy."""

from functools import cache
from itertools import pairwise

import cv2
import numba
import numpy as np
import pytest

from shaperecall.edges import grid, pyramid
from shaperecall.edges.noise import clean
from shaperecall.lanes import WIDTH, lane, record_at, spaced

QUERY = np.dtype([("place", np.complex64), ("normal", np.complex64)])


def blotches():
    """Over two words wide and high, so that look-ups cross from one to the next."""
    coarse = np.random.default_rng(0).integers(0, 256, (12, 15), np.uint8)
    return clean(cv2.resize(coarse, (171, 123), interpolation=cv2.INTER_CUBIC))


@cache
def edges():
    return pyramid.build_pyramid(blotches())


@numba.njit
def looked_up(cells, level, queries):
    """The point that each query finds, or -1: alone, in lanes, and in lanes with leave to flip."""
    found = np.empty((3, len(queries)), np.int64)
    for start in range(0, len(queries), WIDTH):
        some = record_at(queries, spaced(start, 1, len(queries))[0])
        parts = some.place.real, some.place.imag, some.normal.real, some.normal.imag
        own, either = grid.entry_at(cells, level, *parts)[0], grid.entry_either_way(cells, level, *parts, True)[0]
        for n in range(WIDTH):
            place, normal = queries[start + n].place, queries[start + n].normal
            alone = grid.entry_at(cells, level, place.real, place.imag, normal.real, normal.imag)[0]
            for row, entry in enumerate((np.int64(alone), np.int64(lane(own, n)), np.int64(lane(either, n)))):
                found[row, start + n] = grid.number_of(cells, entry) if entry else -1
    return found


def scan(places, normals, queries, sign):
    """The cells from each query to the middle of each point's, if that is offered; and how squarely it faces."""
    upright = np.abs(queries["normal"].real) > np.abs(queries["normal"].imag)
    turned = [np.where(upright[:, None], each, 1j * each.conj()) for each in (places, normals)]
    place, normal = (np.where(upright, queries[name], 1j * queries[name].conj())[:, None] for name in QUERY.names)
    cells = np.floor(turned[0].real)
    is_offered = (np.floor(turned[0].imag) == np.floor(place.imag)) & (
        np.abs(cells - np.floor(place.real)) <= grid.REACH
    )
    is_offered &= sign * np.sign(normal.real) * turned[1].real > grid.FACING
    return np.where(is_offered, np.abs(cells + 0.5 - place.real), np.inf), np.abs(turned[1].real)


@pytest.mark.parametrize("number", [0, 1, 2])
def test_index_gives_the_nearest_point_that_faces_a_way(number):
    level, rng, queries = edges().levels[number], np.random.default_rng(number), np.zeros(100 * WIDTH, QUERY)
    queries["place"] = rng.uniform(0, (170, 122), (len(queries), 2)) @ [1, 1j]
    queries["normal"] = np.exp(2j * np.pi * rng.random(len(queries)))
    alone, own, either = looked_up(edges().grid, level, queries) - level["first"]
    edgels, side, rows = edges().edgels[level["first"] : level["last"]], grid.CELL * level["step"], np.arange(len(own))
    queries["place"] /= side
    (apart, facing), (opposite, _) = (scan(edgels["place"] / side, edgels["normal"], queries, sign) for sign in (1, -1))
    nearest, has_one = apart.min(1), own >= 0
    np.testing.assert_array_equal(alone, own)
    np.testing.assert_array_equal(has_one, np.isfinite(nearest))
    assert 0.2 < has_one.mean() < 1
    np.testing.assert_array_equal(apart[rows[has_one], own[has_one]], nearest[has_one])
    squarest = np.where(apart == nearest[:, None], facing, 0).max(1)
    assert (facing[rows[has_one], own[has_one]] > squarest[has_one] - 1 / 7.9).all()

    both = has_one & np.isfinite(opposite.min(1))
    flips = opposite.min(1) + grid.NEARER < nearest
    assert 0 < flips[both].mean() < 1
    np.testing.assert_array_equal(either[both & ~flips], own[both & ~flips])
    np.testing.assert_array_equal(opposite[rows[both & flips], either[both & flips]], opposite.min(1)[both & flips])


def test_index_lists_the_points_of_each_bucket():
    for level in edges().levels:
        numbers = np.arange(level["first"], level["last"])
        places = edges().edgels["place"][numbers] / level["step"]
        homes = places.imag // pyramid.BUCKET * (level["width"] // pyramid.BUCKET + 1) + places.real // pyramid.BUCKET
        starts = edges().buckets[level["first_bucket"] :][: int(homes.max()) + 2]
        listed = [edges().members[first:last].tolist() for first, last in pairwise(starts)]
        assert listed == [numbers[homes == n].tolist() for n in range(len(starts) - 1)]


def test_a_pyramid_is_the_same_when_threads_share_it(monkeypatch):
    whole = edges()
    monkeypatch.setattr(pyramid, "LARGE", 0)
    shared = pyramid.build_pyramid(blotches())
    for name in ("levels", "edgels", "tones", "buckets", "members"):
        np.testing.assert_array_equal(getattr(shared, name), getattr(whole, name))
    np.testing.assert_array_equal(shared.grid.words, whole.grid.words)
