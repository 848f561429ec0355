"""A k-d tree of taught fragments, which proposes poses for the fragments of a picture."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.edges.detect import Record, Records
from shaperecall.geometry.plane import dot, length
from shaperecall.matching.fragments import CODE_STEPS
from shaperecall.matching.hypotheses import HYPOTHESIS, allowed

LEAF = 32

# A match whose squared distance is this many times the best one's is not worth trying.
BEHIND = 3.0
# Branches are passed over as if this many times farther (squared) than they are: neighbouring fragments make up
# for the matches that this loses.
HASTE = 6.0
# Of like fragments, such as arcs, that which is least of its shape counts as farthest: by this much a radius.
SLIGHT = 4.0
ENTRY = np.dtype([("place", np.complex64), ("inverse", np.complex64), ("template", np.int32)], align=True)


class Tree(NamedTuple):
    """Node n has the children 2n and 2n + 1, and splits at ``splits[n]``: a dimension and a value."""

    splits: NDArray[np.int8]
    codes: NDArray[np.int8]  # leaf, dimension, entry
    entries: Records  # leaf, entry


def build_tree(fragments: Records, owners: NDArray[np.int32]) -> Tree:
    """Halve the fragments at the median of their widest dimension, until the leaves are small."""
    leaves = 1 << max(0, math.ceil(math.log2(max(len(fragments), 1) / LEAF)))
    codes = np.ascontiguousarray(fragments["code"])
    order: NDArray[np.int32] = np.resize(np.arange(len(codes), dtype=np.int32), -(-len(codes) // leaves) * leaves)
    splits = np.zeros((leaves, 2), np.int8)
    _split(codes, order, splits)
    order = order.reshape(leaves, -1)
    entries = np.empty(order.shape, ENTRY)
    entries["place"], entries["template"] = fragments["place"][order], owners[order]
    entries["inverse"] = 1 / fragments["axis"][order]
    return Tree(splits, np.ascontiguousarray(codes.take(order, axis=0).transpose(0, 2, 1)), entries)


@kernel
def _split(codes: NDArray[np.int8], order: NDArray[np.int32], splits: NDArray[np.int8]) -> None:
    size, row, keys, spare = len(order), 1, np.empty(len(order), np.int64), np.empty(len(order), np.int32)
    starts = np.empty(257, np.int64)
    for node in range(1, len(splits)):
        if node == 2 * row:
            size, row = size // 2, node
        members, widest, dimension = order[(node - row) * size :][:size], -1.0, 0
        for axis in range(codes.shape[1]):
            total = squares = count = 0
            for n in range(0, size, 1 + size // 24):
                total, squares, count = (
                    total + codes[members[n], axis],
                    squares + codes[members[n], axis] ** 2,
                    count + 1,
                )
            if squares - total * total / count > widest:
                widest, dimension = squares - total * total / count, axis
        starts[:] = 0
        for n in range(size):  # a counting sort
            keys[n] = codes[members[n], dimension] + 128
            starts[keys[n] + 1] += 1
        for key in range(256):
            starts[key + 1] += starts[key]
        for n in range(size):
            spare[starts[keys[n]]] = members[n]
            starts[keys[n]] += 1
        for n in range(size):
            members[n] = spare[n]
        splits[node, 0], splits[node, 1] = dimension, codes[members[size // 2], dimension]


@inlined
def _keep(found: Records, count: int, entry: Record, centre: complex, turn: complex, distance: float) -> int:
    """Put a pose among the nearest distinct ones that were found so far, and give their new count."""
    slot, worst = count, 0
    for k in range(count):
        other = found[k]
        if other.template == entry.template and length(other.centre - centre) + length(
            other.turn - turn
        ) < 0.5 * length(turn):
            slot = k
        if other.support > found[worst].support:
            worst = k
    slot = worst if slot == len(found) else slot
    if slot == count or distance < found[slot].support:
        kept = found[slot]
        kept.template, kept.centre, kept.turn, kept.support = entry.template, centre, turn, distance
    return count + (slot == count)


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

    Codes differ by ``reach`` at most, and the poses have a radius from ``smallest`` to ``largest``. The code's
    squared distance is left in ``support``.
    """
    splits, codes, entries = tree
    hypotheses, total = np.zeros(len(fragments) * most * len(polarities), HYPOTHESIS), 0
    nodes, bounds, code = np.empty(64, np.int64), np.empty(64, np.float64), np.empty(codes.shape[1], np.int64)
    distances = np.empty(codes.shape[2], np.float32)
    for fragment in fragments:
        for polarity in polarities:
            for axis in range(len(code)):  # walking a fragment backwards negates its even terms, over its first
                code[axis] = fragment.code[axis] * (polarity if axis & 2 == 0 else 1)
            found, count, limit, waiting = hypotheses[total : total + most], 0, (reach * CODE_STEPS) ** 2, 1
            nodes[0], bounds[0] = 1, 0.0
            while waiting:
                waiting -= 1
                node, bound = nodes[waiting], bounds[waiting]
                if bound >= limit:
                    continue
                while node < len(splits):
                    beyond = code[splits[node, 0]] - splits[node, 1]
                    node = 2 * node + (beyond >= 0)
                    nodes[waiting], bounds[waiting] = node ^ 1, bound + HASTE * (abs(beyond) + 0.5) ** 2
                    waiting += 1
                leaf = node - len(splits)
                distances[:] = 0
                for axis in range(len(code)):
                    value = np.float32(code[axis])
                    for n in range(len(distances)):
                        apart = np.float32(codes[leaf, axis, n]) - value
                        distances[n] += apart * apart
                for n in range(len(distances)):
                    if distances[n] >= limit:
                        continue
                    entry = entries[leaf, n]
                    template, turn = templates[entry.template], fragment.axis * entry.inverse * polarity
                    wanted = template.light if polarity > 0 else template.dark
                    if not (wanted and smallest**2 <= dot(turn, turn) <= largest**2 and allowed(template, turn, 0.15)):
                        continue
                    distance = distances[n] + SLIGHT * length(entry.inverse)
                    count = _keep(found, count, entry, fragment.place - turn * entry.place, turn, distance)
                    limit = min(limit, BEHIND * (distance + 20))
                    if count == most:
                        farthest = 0.0
                        for k in range(count):
                            farthest = max(farthest, found[k].support)
                        limit = min(limit, farthest)
            for k in range(count):
                found[k].polarity, found[k].level = polarity, level
            total += count
    return hypotheses[:total]
