"""A k-d tree of taught fragments, which proposes poses for the fragments of a picture."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import kernel
from shaperecall.pictures.outlines import length
from shaperecall.rigid.fits import FIT, Records, allowed
from shaperecall.rigid.fragments import CODE_STEPS

LEAF = 32

# A match whose squared distance is this many times the best one's is not worth trying.
BEHIND = 3.0
# Branches are passed over as if this many times farther (squared) than they are: neighbouring fragments make up
# for the matches that this loses.
HASTE = 6.0
# Of like fragments, such as arcs, that which is least of its shape counts as farthest: by this much a radius.
SLIGHT = 4.0
ENTRY = np.dtype([("place", np.complex64), ("inverse", np.complex64), ("shape", np.int32)], align=True)


class Tree(NamedTuple):
    """Node n has the children 2n and 2n + 1, and splits at ``splits[n]``: a dimension and a value."""

    splits: NDArray[np.int8]
    codes: NDArray[np.int8]  # leaf, dimension, entry
    entries: Records  # leaf, entry


def planted(fragments: Records, shapes: NDArray[np.int32]) -> Tree:
    """Halve the fragments at the median of their widest dimension, until the leaves are small."""
    leaves = 1 << max(0, math.ceil(math.log2(max(len(fragments), 1) / LEAF)))
    codes = np.ascontiguousarray(fragments["code"])
    order: NDArray[np.int32] = np.resize(np.arange(len(codes), dtype=np.int32), -(-len(codes) // leaves) * leaves)
    splits = np.zeros((leaves, 2), np.int8)
    _split(codes, order, splits)
    order = order.reshape(leaves, -1)
    entries = np.empty(order.shape, ENTRY)
    entries["place"], entries["shape"] = fragments["place"][order], shapes[order]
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


@kernel
def proposed(
    splits: NDArray[np.int8],
    codes: NDArray[np.int8],
    entries: Records,
    shapes: Records,
    most: int,
    reach: float,
    fragments: Records,
) -> Records:
    """For each fragment, the ``most`` distinct poses that put a like one, with a code within ``reach``, on it."""
    fits, total = np.zeros(len(fragments) * most, FIT), 0
    nodes, bounds = np.empty(64, np.int64), np.empty(64, np.float64)
    distances = np.empty(codes.shape[2], np.float32)
    for fragment in fragments:
        found, limit, waiting = 0, (reach * CODE_STEPS) ** 2, 1
        nodes[0], bounds[0] = 1, 0.0
        while waiting:
            waiting -= 1
            node, bound = nodes[waiting], bounds[waiting]
            if bound >= limit:
                continue
            while node < len(splits):
                beyond = np.int64(fragment.code[splits[node, 0]]) - splits[node, 1]
                node = 2 * node + (beyond >= 0)
                nodes[waiting], bounds[waiting] = node ^ 1, bound + HASTE * (abs(beyond) + 0.5) ** 2
                waiting += 1
            leaf = node - len(splits)
            distances[:] = 0
            for axis in range(codes.shape[1]):
                value = np.float32(fragment.code[axis])
                for n in range(len(distances)):
                    apart = np.float32(codes[leaf, axis, n]) - value
                    distances[n] += apart * apart
            for n in range(len(distances)):
                if distances[n] >= limit:
                    continue
                entry = entries[leaf, n]
                distances[n] += SLIGHT * length(entry.inverse)
                turn = fragment.axis * entry.inverse
                if not allowed(shapes[entry.shape], turn, 0.15):
                    continue
                centre, slot, worst = fragment.place - turn * entry.place, total + found, total
                for k in range(total, total + found):
                    fit = fits[k]
                    if fit.shape == entry.shape and length(fit.centre - centre) + length(
                        fit.turn - turn
                    ) < 0.5 * length(turn):
                        slot = k
                    if fit.promise > fits[worst].promise:
                        worst = k
                if slot == total + most:
                    slot = worst
                if slot == total + found:
                    found += 1
                elif fits[slot].promise <= distances[n]:
                    continue
                fit = fits[slot]
                fit.shape, fit.centre, fit.turn, fit.promise = entry.shape, centre, turn, distances[n]
                limit = min(limit, BEHIND * (distances[n] + 20))
                if found == most:
                    top = 0.0
                    for k in range(total, total + found):
                        top = max(top, fits[k].promise)
                    limit = min(limit, top)
        total += found
    return fits[:total]
