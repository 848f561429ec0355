"""A grid that gives the nearest edge point that faces a given way, in a third of a byte for each pixel.

An edge that faces left or right is sought along its row of cells, and one that faces up or down along its column. Each
cell has a bit for each of those four ways. The cells whose bit is set have their points' numbers in a list, in order,
so counting bits finds the number. The look-ups take one place, or `lanes` of them.

References
----------
G. Jacobson, "Space-efficient static trees and graphs", FOCS, 1989, for ranks in a vector of bits.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined
from shaperecall.edges.detect import Record, Records
from shaperecall.lanes import WIDTH, Lanes, bits_of, count_ones, lane, lowest_one, record_at, spaced, take, where

# The side of a cell in a level's pixels, and how many cells away an edge is found.
CELL, REACH = 2, 3
# A word has the bits of so many cells in line, and of those within reach at both ends.
RUN = 32 - 2 * REACH
# A point is listed under the ways within 65 degrees of its normal, whose cosine this is.
FACING = 0.42
# An edge of the other polarity is preferred if it is this many cells nearer.
NEARER = 1.1
# A listed number has this many bits. Those above say how squarely the point faces: the larger value wins a cell.
NUMBER_BITS = 28
# A point is listed under at most two ways, in at most two words each.
MOST_ENTRIES = 4


class Grid(NamedTuple):
    """The grids of some levels. Each of the ``words`` is its bits, and where its part of the ``numbers`` begins.

    Words come in pairs, for edges that face forwards and backwards along a line. Entry 0 stands for no point.
    """

    words: NDArray[np.int32]
    numbers: NDArray[np.int32]


def words_for(width: int, height: int) -> tuple[int, int]:
    """How many words the rows of a level need, and how many its columns."""
    columns, rows = width // CELL + 1, height // CELL + 1
    return 2 * rows * ((columns + REACH) // RUN + 1), 2 * columns * ((rows + REACH) // RUN + 1)


@inlined
def _pair(level: Record, upright: Lanes, run: Lanes, line: Lanes) -> Lanes:
    """The first word for a run of cells in a row or column. Neighbouring lines lie side by side in memory."""
    rows, columns = level.height // CELL + 1, level.width // CELL + 1
    return where(upright, level.row_words, level.column_words) + 2 * (run * where(upright, rows, columns) + line)


@inlined
def _run(cell: Lanes) -> Lanes:
    """The run that holds a cell."""
    return int((cell + 0.5) * (1 / RUN))


@inlined
def _enter(grid: Grid, words: Lanes, bits: Lanes, values: Lanes, are_due: Lanes, is_listing: bool) -> None:
    """Set a bit in a word for each of some lanes; or, once all are set, offer each lane's value to its bit's entry."""
    left = bits_of(are_due)
    while left:
        n, left = lowest_one(left), left & (left - 1)
        word, bit = grid.words[np.uint64(lane(words, n))], lane(bits, n)
        if is_listing:
            entry = np.uint64(word[1] + count_ones(np.int32(word[0] & (bit - 1))))
            grid.numbers[entry] = max(grid.numbers[entry], lane(values, n))
        else:
            word[0] |= bit


@inlined
def _enter_all(grid: Grid, level: Record, edgels: Records, is_listing: bool) -> None:
    for start in range(level.first, level.last, WIDTH):
        numbers, are_points = spaced(start, 1, level.last)
        edgel, scale = record_at(edgels, numbers), 1 / (CELL * level.step)
        column, row, normal = int(edgel.place.real * scale), int(edgel.place.imag * scale), edgel.normal
        for upright in (True, False):
            cell, line, facing = (column, row, normal.real) if upright else (row, column, normal.imag)
            values, are_due = int(7.9 * abs(facing)) << NUMBER_BITS | numbers, are_points & (abs(facing) > FACING)
            run = _run(cell + REACH)
            words, place = _pair(level, upright, run, line) + (facing < 0), cell - run * RUN + REACH
            _enter(grid, words, 1 << place, values, are_due, is_listing)
            words = _pair(level, upright, run - 1, line) + (facing < 0)  # the run before may reach it too
            _enter(
                grid, words, 1 << min(place + RUN, 31), values, are_due & (run > 0) & (place < 2 * REACH), is_listing
            )


@inlined
def fill_grid(grid: Grid, level: Record, edgels: Records) -> None:
    """Enter the points of a level, whose words are all 0. Levels share no memory, so threads may fill one each."""
    _enter_all(grid, level, edgels, False)
    first = last = 1 + MOST_ENTRIES * level.first
    for word in grid.words[level.row_words : level.last_word]:
        word[1] = last
        last += count_ones(word[0])
    for entry in range(first, last):
        grid.numbers[np.uint64(entry)] = 0
    _enter_all(grid, level, edgels, True)


@inlined
def _locate(level: Record, x: Lanes, y: Lanes, a: Lanes, b: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """For a place and a normal: its pair of words, whether it faces backwards, and its place in their run, in cells."""
    upright, scale = abs(a) > abs(b), 1 / (CELL * level.step)
    along, line = where(upright, x, y) * scale, int(where(upright, y, x) * scale)
    run = _run(int(along))
    return _pair(level, upright, run, line), where(upright, a, b) < 0, along - run * RUN


@inlined
def _nearest(bits: Lanes, first: Lanes, along: Lanes) -> tuple[Lanes, Lanes]:
    """The entry of a word's nearest cell that has a point, or 0; and the distance to its middle, in cells."""
    cell = int(along)
    before, onward = bits >> cell & 7, bits >> (cell + REACH) | 1 << (REACH + 1)
    behind, ahead = REACH + 1 - count_ones(before | before >> 1 | before >> 2), lowest_one(onward)
    off = along - cell - 0.5
    is_behind = behind + off < ahead - off
    entry = first + count_ones(bits & ((1 << (cell + REACH)) - 1)) - is_behind
    return where(min(behind, ahead) <= REACH, entry, 0), abs(min(behind + off, ahead - off))


@inlined
def entry_at(grid: Grid, level: Record, x: Lanes, y: Lanes, a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    """The entry of an edge point near a place within the picture that faces about along (a, b), or 0; and how many
    cells away the middle of its cell is.
    """
    pair, is_backward, along = _locate(level, x, y, a, b)
    bits, first = take(grid.words, 2 * (pair + is_backward), 2)
    return _nearest(bits, first, along)


@inlined
def entry_either_way(
    grid: Grid, level: Record, x: Lanes, y: Lanes, a: Lanes, b: Lanes, may_flip: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """The same; or that of a point that faces the opposite way, if it is clearly nearer. Also, whether it is that."""
    pair, is_backward, along = _locate(level, x, y, a, b)
    bits, first, backward_bits, backward_first = take(grid.words, 2 * pair, 4)
    forward, to_forward = _nearest(bits, first, along)
    backward, to_backward = _nearest(backward_bits, backward_first, along)
    flips = may_flip & (where(is_backward, to_backward - to_forward, to_forward - to_backward) > NEARER)
    is_backward = where(flips, ~is_backward, is_backward)
    return where(is_backward, backward, forward), where(is_backward, to_backward, to_forward), flips


@inlined
def number_of(grid: Grid, entry: Lanes) -> Lanes:
    """The number of the edge point that an entry lists."""
    return take(grid.numbers, entry, 1)[0] & ((1 << NUMBER_BITS) - 1)
