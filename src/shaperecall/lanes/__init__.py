"""Sixteen numbers that a kernel works on at once, in vector registers.

Numba makes vector instructions only of plain loops over arrays. With these, a kernel can also look up scattered
entries, and decide between two steps whether to go on. Lanes hold truth values, or integers, floats or complex numbers
in single precision. The usual operators, ``abs``, ``min``, ``max``, ``int`` and ``complex`` work on them, and a lone
number stands for itself in every lane. Most functions here accept lone numbers as well.
So one helper can serve both.
"""

from shaperecall.lanes.access import load, pick, prefetch, put, record_at, take
from shaperecall.lanes.arithmetic import bits_of, count_ones, lane, lowest_one, spaced, total, where, zeros
from shaperecall.lanes.vectors import WIDTH, Lanes

__all__ = [
    "WIDTH",
    "Lanes",
    "bits_of",
    "count_ones",
    "lane",
    "load",
    "lowest_one",
    "pick",
    "prefetch",
    "put",
    "record_at",
    "spaced",
    "take",
    "total",
    "where",
    "zeros",
]
