"""Lanes give what NumPy gives, and helpers give the same for a lone number."""

import numba
import numpy as np
import pytest

from shaperecall.lanes import (
    WIDTH,
    count_ones,
    lane,
    load,
    pick,
    prefetch,
    put,
    record_at,
    spaced,
    take,
    total,
    where,
    zeros,
)

RNG = np.random.default_rng(0)
RECORDS = np.zeros(50, [("z", np.complex64), ("x", np.float32), ("n", np.int32)])
RECORDS["z"], RECORDS["x"], RECORDS["n"] = (
    RNG.normal(0, 9, (50, 2)) @ [1, 1j],
    RNG.normal(0, 9, 50),
    RNG.permutation(50),
)


def formulas(z, x, n):
    turned = (1 - z * z.conjugate() * (0.3 + 2j) + z * x - z).imag
    bits = ((n << 3 | 5) >> 1 & ~n) - n * 2 + (-n)
    is_odd = (x > 1) & (z.real <= x) | (n == 7) | ~(n >= 3) & (x < n)
    return turned, bits * 1.0, is_odd * 1.0, x / (n + 1) + is_odd


@numba.njit
def compiled(records, out, formulas):
    record = record_at(records, spaced(2, 3, len(records))[0])
    z, x, n = record.z, record.x, record.n
    chosen = where(x > 0, z, complex(x, 2.0))
    rows = (*formulas(z, x, n), chosen.real, chosen.imag, abs(min(x, 2.0)) + max(int(x), n), count_ones(n) + zeros())
    for row in range(len(rows)):
        put(out, row * WIDTH, rows[row])


def test_arithmetic_on_the_fields_of_records():
    out, (z, x, n) = np.zeros((8, WIDTH), np.float32), (RECORDS[name][2::3] for name in "zxn")
    compiled(RECORDS, out, numba.njit(formulas))
    chosen, ones = np.where(x > 0, z, x + 2j), [int(each).bit_count() for each in n]
    expected = [*formulas(z, x, n), chosen.real, chosen.imag, np.abs(x.clip(max=2)) + np.maximum(np.trunc(x), n), ones]
    np.testing.assert_allclose(out, expected, rtol=1e-5, atol=1e-5)


@numba.njit
def taken(items, start, stride):
    indices, are_within = spaced(start, stride, len(items) - 1)
    first, second = take(items, indices, 2)
    alone = [take(items, lane(indices, n), 2) for n in range(WIDTH)]
    return [(lane(first, n), lane(second, n)) for n in range(WIDTH)], alone, total(are_within)


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float32])
def test_take_stays_within_its_array(dtype):
    items = RNG.integers(0, 256, 40).astype(dtype)
    indices = np.minimum(5 + 3 * np.arange(WIDTH), 38)
    expected = list(zip(items[indices], items[indices + 1], strict=True))
    assert taken(items, 5, 3) == (expected, expected, 12)


@numba.njit
def alone_and_in_lanes(records, floats):
    put(floats, 3, where(records[4].x > 0, record_at(records, 4).x, count_ones(records[4].n)))
    return total(load(floats, 2))


def test_lone_numbers():
    floats, (_, x, n) = np.arange(30, dtype=np.float32), RECORDS[4].item()
    assert alone_and_in_lanes(RECORDS, floats) == pytest.approx(floats[2 : 2 + WIDTH].sum())
    assert floats[3] == (x if x > 0 else n.bit_count())


@numba.njit
def picked(items, indices, start):
    prefetch(items, 1 << 40)
    lanes = pick(items, indices, start) + load(indices, start)
    return [lane(lanes, n) for n in range(WIDTH)]


def test_pick_and_load_unsigned():
    items, indices = RNG.integers(-999, 999, 256, np.int32), RNG.integers(0, 256, 30, np.uint8)
    assert picked(items, indices, 3) == (items[indices] + indices)[3 : 3 + WIDTH].tolist()
