"""A k-d tree of taught fragments, which proposes poses for the fragments of a picture."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.edges.detect import Record, Records
from shaperecall.geometry.plane import dot, length, octaves
from shaperecall.lanes import WIDTH, bits_of, load, lowest_one, prefetch, record_at, where
from shaperecall.matching.fragments import CODE_STEPS, FRAGMENT
from shaperecall.matching.hypotheses import PROPOSAL, allowed

# A leaf has room for this many entries. Its size is fixed so that it is searched by a few vector instructions.
LEAF = 128
DIMENSIONS = FRAGMENT["code"].shape[0]
# A match whose squared distance is this many times the best one's, and this much more, is not worth trying.
BEHIND, ROUNDING = 3, 60
# Branches are passed over as if this many times farther (squared) than they are: neighbouring fragments make up
# for the matches that this loses.
HASTE = 12
# Of like fragments, such as arcs, that which is least of its shape counts as farthest: by this much a radius.
SLIGHT = 4.0
# Two poses of a template are one if their centres and rims differ by less than this many radii.
DISTINCT = 0.38
ENTRY = np.dtype([("place", np.complex64), ("inverse", np.complex64), ("template", np.int32)], align=True)
_ITEM = np.dtype([("code", np.int8, DIMENSIONS), ("number", np.int32)], align=True)
# An entry's size has so many steps to an octave. A key holds a quarter of a squared distance, and a place in a leaf.
_OCTAVE, _FARTHEST, _NO_KEY = 8, 2044, 0xFFFF
# A tree of fewer leaves than this stays in the processor's cache.
_CACHED = 256


class Tree(NamedTuple):
    """Node n has the children 2n and 2n + 1, and splits at ``splits[n]``: a dimension and a value.

    The two rows after a leaf's codes have each entry's size, or -128 if there is none, and its handicap.
    """

    splits: NDArray[np.int8]
    codes: NDArray[np.int8]  # leaf, row, entry
    entries: Records  # leaf, entry


def build_tree(fragments: Records, owners: NDArray[np.int32], is_scaled: bool = True) -> Tree:
    """Halve the fragments at the median of their widest dimension, until the leaves are small.

    If their length ``is_scaled`` with the shape, the slighter ones get a handicap.
    """
    leaves = 1 << max(0, math.ceil(math.log2(max(len(fragments), 1) / LEAF)))
    numbers = np.resize(np.arange(len(fragments), dtype=np.int32), -(-len(fragments) // leaves) * leaves)
    items, splits = np.empty(len(numbers), _ITEM), np.zeros((leaves, 2), np.int8)
    _split(fragments, numbers, items, splits)
    tree = Tree(splits, np.full((leaves, DIMENSIONS + 2, LEAF), -128, np.int8), np.zeros((leaves, LEAF), ENTRY))
    _fill(tree, items, fragments, owners, SLIGHT * is_scaled)
    return tree


@inlined
def _widest(items: Records) -> int:
    """The dimension in which a sample of some codes varies most."""
    widest, dimension = -1.0, 0
    for axis in range(DIMENSIONS):
        total = squares = count = 0
        for item in items[:: 1 + len(items) // 24]:
            total, squares, count = total + item.code[axis], squares + item.code[axis] ** 2, count + 1
        if squares - total * total / count > widest:
            widest, dimension = squares - total * total / count, axis
    return dimension


@inlined
def _sort(items: Records, dimension: int, starts: NDArray[np.int64], spare: Records) -> None:
    """A counting sort by one dimension of the codes."""
    starts[:] = 0
    for item in items:
        starts[np.uint64(item.code[np.uint64(dimension)] + 129)] += 1
    for key in range(256):
        starts[key + 1] += starts[key]
    for item in items:
        value = np.uint64(item.code[np.uint64(dimension)] + 128)
        spare[np.uint64(starts[value])] = item
        starts[value] += 1
    for n in range(len(items)):
        items[n] = spare[n]


@kernel
def _split(fragments: Records, numbers: NDArray[np.int32], items: Records, splits: NDArray[np.int8]) -> None:
    """Store some fragments as ``items``, in the order of the leaves. Their codes move with them, to be read in turn."""
    for n in range(len(items)):
        items[n].number = numbers[n]
        for axis in range(DIMENSIONS):
            items[n].code[axis] = fragments[numbers[n]].code[axis]
    size, row, spare, starts = len(items), 1, np.empty_like(items), np.empty(257, np.int64)
    for node in range(1, len(splits)):
        if node == 2 * row:
            size, row = size // 2, node
        members = items[(node - row) * size :][:size]
        dimension = _widest(members)
        _sort(members, dimension, starts, spare)
        splits[node, 0], splits[node, 1] = dimension, members[size // 2].code[dimension]


@kernel
def _fill(tree: Tree, items: Records, fragments: Records, owners: NDArray[np.int32], slight: float) -> None:
    """Deal out the sorted items to the leaves, each with its size and its handicap of ``slight`` a radius."""
    count = len(items) // len(tree.codes)
    for n in range(len(items)):
        coming, item = items[min(n + WIDTH, len(items) - 1)].number, items[n]
        prefetch(fragments, coming)
        prefetch(owners, coming)
        fragment, entry = fragments[item.number], tree.entries[n // count, n % count]
        entry.place, entry.inverse, entry.template = fragment.place, 1 / fragment.axis, owners[item.number]
        column, size = tree.codes[n // count, :, n % count], length(entry.inverse)
        for axis in range(DIMENSIONS):
            column[axis] = item.code[axis]
        column[DIMENSIONS] = min(max(round(_OCTAVE * math.log2(size)), -127), 127)
        column[DIMENSIONS + 1] = min(round(slight * size), 127)


@inlined
def _keep(found: Records, count: int, worst: int, entry: Record, centre: complex, turn: complex, distance: int) -> int:
    """Put a pose among the nearest distinct ones so far, or in place of the ``worst``, and give their new count."""
    slot, reach = count, np.float32(DISTINCT**2) * dot(turn, turn)
    for k in range(count):
        other = found[k]
        moved, turned = other.centre - centre, other.turn - turn
        slot = where((other.template == entry.template) & (dot(moved, moved) + dot(turned, turned) < reach), k, slot)
    slot = worst if slot == len(found) else slot
    if slot == count or distance < found[slot].distance:
        kept = found[slot]
        kept.template, kept.centre, kept.turn, kept.distance = entry.template, centre, turn, distance
    return count + (slot == count)


@inlined
def _farthest(found: Records) -> tuple[int, int]:
    """The greatest distance of some poses, and the first that has it."""
    most = 0
    for k in range(len(found)):
        most = max(most, (int(found[k].distance) << 32) - k)
    return -(-most >> 32), -most & 0xFFFFFFFF


@inlined
def _keys(rows: NDArray[np.int8], code: NDArray[np.int16], least: int, most: int, keys: NDArray[np.uint16]) -> None:
    """Store keys that sort a leaf's entries by their distance from a code. Those of other sizes come last."""
    for n in range(LEAF):
        size, distance = rows[DIMENSIONS * LEAF + n], np.uint16(rows[(DIMENSIONS + 1) * LEAF + n])
        for axis in range(DIMENSIONS):
            apart = np.int16(rows[axis * LEAF + n] - code[axis])
            distance = np.uint16(distance + apart * apart)
        key = np.uint16(np.uint16(min(distance, np.uint16(_FARTHEST)) >> 2) * LEAF + n)
        keys[n] = key if (size >= np.int8(least)) & (size <= np.int8(most)) else np.uint16(_NO_KEY)


@inlined
def _least_from(keys: NDArray[np.uint16], start: int) -> int:
    """The least of a leaf's keys that is not below ``start``; or more than any key, as those below wrap round."""
    above = np.uint16(_NO_KEY)
    for n in range(LEAF):
        above = min(above, np.uint16(keys[n] - np.uint16(start)))
    return start + int(np.int64(above))


@inlined
def _distance(key: int) -> int:
    """The squared distance that a key holds."""
    return key // LEAF * 4


@inlined
def _fetch(entries: Records, first: int, keys: NDArray[np.uint16], limit: int) -> None:
    """Ask for all of a leaf's entries within a limit at once, so as not to wait on memory for each in turn."""
    for half in range(0, LEAF, 64):
        near = 0
        for k in range(0, 64, WIDTH):
            near |= bits_of(load(keys, half + k) < limit * (LEAF // 4)) << k
        while near:
            prefetch(entries, first + half + lowest_one(near))
            near &= near - 1


@kernel
def look_up(
    tree: Tree,
    templates: Records,
    fragments: Records,
    polarities: NDArray[np.int64],
    level: int,
    smallest: float,
    largest: float,
    most: int,
    reach: float,
) -> Records:
    """For each fragment and polarity, the ``most`` distinct poses that put a taught fragment with a like code on it.

    Codes differ by ``reach`` at most, and the poses have a radius from ``smallest`` to ``largest``.
    """
    splits, entries, rows = tree.splits, tree.entries, tree.codes.reshape(len(tree.codes), -1)
    proposals, total = np.empty(len(fragments) * most * len(polarities), PROPOSAL), 0
    nodes, bounds = np.empty(64, np.int64), np.empty(64, np.int64)
    code, keys = np.empty(DIMENSIONS, np.int16), np.empty(LEAF, np.uint16)
    lowest, highest = _OCTAVE * math.log2(smallest + 1e-9), _OCTAVE * math.log2(largest)
    for fragment in fragments:
        size = _OCTAVE / 2 * octaves(dot(fragment.axis, fragment.axis))
        least, greatest = math.floor(max(lowest - size + 0.4, -127)), math.floor(min(highest - size + 0.6, 127))
        for polarity in polarities:
            for axis in range(DIMENSIONS):  # walking a fragment backwards negates its even terms, over its first
                code[axis] = fragment.code[axis] * (polarity if axis & 2 == 0 else 1)
            found, count, worst, waiting = proposals[total : total + most], 0, 0, 1
            nodes[0], bounds[0], limit = 1, 0, min(int((reach * CODE_STEPS) ** 2), _FARTHEST)
            axis_seen = fragment.axis if polarity > 0 else -fragment.axis
            while waiting:
                waiting -= 1
                node, bound = nodes[waiting], bounds[waiting]
                if bound >= limit:
                    continue
                while node < len(splits):
                    beyond = code[np.uint8(splits[np.uint64(node), 0])] - splits[np.uint64(node), 1]
                    node, farther = 2 * node + (beyond >= 0), bound + HASTE * (2 * abs(beyond) + 1) ** 2 // 4
                    nodes[np.uint64(waiting)], bounds[np.uint64(waiting)] = node ^ 1, farther
                    waiting += farther < limit
                _keys(rows[node - len(splits)], code, least, greatest, keys)
                key, first = _least_from(keys, 0), (node - len(splits)) * LEAF
                if len(splits) >= _CACHED and _distance(key) < limit:
                    _fetch(entries, first, keys, min(limit, BEHIND * _distance(key) + ROUNDING))
                while _distance(key) < limit:
                    entry, distance = record_at(entries, first + key % LEAF), _distance(key)
                    key = _least_from(keys, key + 1)
                    template, turn = record_at(templates, entry.template), axis_seen * entry.inverse
                    is_wanted = template.light if polarity > 0 else template.dark
                    if is_wanted & (smallest**2 <= dot(turn, turn) <= largest**2) and allowed(template, turn, 0.15):
                        count = _keep(found, count, worst, entry, fragment.place - turn * entry.place, turn, distance)
                        limit = min(limit, BEHIND * distance + ROUNDING)
                        if count == most:
                            farthest, worst = _farthest(found)
                            limit = min(limit, farthest)
            for k in range(count):
                found[k].anchor, found[k].polarity, found[k].level = fragment.place, polarity, level
            total += count
    return proposals[:total]
