"""Join a drawing's lines into closed outlines, and tell a part's outline from a symbol of lines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.templates.cad.figures import Path, bounds, extent, length
from shaperecall.templates.cad.raster import area, winding

# Lengths are shares of the drawing's size.
_SAME = 1e-6  # ends this near differ by rounding
_WELD = 1e-3  # a gap this small is a slip of the hand, and is closed
_SPECK = 0.05  # a closed figure beside the part that is smaller than this is an arrowhead or a letter
_CELLS = 512  # across the picture in which lines are tested for touching and crossing


class Outlines:
    """A drawing's lines, sorted by what they close.

    Attributes
    ----------
    loops : list of ndarray
        The closed outlines. Those of material have a positive area, and those of holes a negative one.
    broken : list of ndarray
        Chains that enclose an area but for a gap.
    loose : list of ndarray
        All other chains.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self._corner, self._size = bounds(paths)[0], extent(paths)
        distinct = _distinct(paths, self._size)
        partner, self._forks = _partners(np.array([(path[0], path[-1]) for path in distinct]).ravel(), self._size)
        chains = _chains(distinct, partner)
        closed = [chain for chain in chains if chain[0] == chain[-1]]
        self.loops = self._nested(closed)
        self.broken = [chain for chain in chains if chain[0] != chain[-1] and _encloses(chain)]
        self.loose = [chain for chain in chains if chain[0] != chain[-1] and not _encloses(chain)]

    def gap(self) -> complex | None:
        """The end of an outline that is open, if there is one."""
        if bent := self.broken + [chain for chain in self.loose if _is_bent(chain)]:
            return complex(max(bent, key=length)[-1])
        # An outline in several pieces leaves only its holes closed, and they take up little of what it surrounds.
        if self.loose and self._hull_area(self.loose) >= 3 * self._hull_area(self.loops):
            return complex(max(self.loose, key=length)[-1])
        return None

    def crossing(self) -> complex | None:
        """A place where closed outlines overlap or an outline forks, if there is one."""
        if self._forks:
            return self._forks[0]
        if not self.loops:
            return None
        cover = winding([self._in_cells(loop) for loop in self.loops], (_CELLS + 1, _CELLS + 1))
        row, column = np.unravel_index(np.abs(cover - 0.5).argmax(), cover.shape)
        return self._corner + complex(column, row) * self._size / _CELLS if abs(cover[row, column] - 0.5) > 1 else None

    def look_like_a_part(self) -> bool:
        """Whether there are only outlines, and perhaps straight lines that end clear of them, as centre lines do."""
        outlines = self.loops + self.broken
        return not (
            extent(outlines) < self._size / 2
            or self.crossing() is not None
            or any(map(_is_bent, self.loose))
            or self._end_on(self.broken, self.loops)
            or self._end_on(self.loose, outlines)
        )

    def _end_on(self, chains: list[Path], others: list[Path]) -> bool:
        near = np.zeros((_CELLS + 1, _CELLS + 1), np.uint8)
        cv2.polylines(near, [self._contour(other).astype(np.int32) for other in others], False, 1, thickness=3)
        return any(near[y, x] for chain in chains for x, y in self._contour(chain[[0, -1]]).astype(int))

    def _nested(self, loops: list[Path]) -> list[Path]:
        """Turn each loop by whether it lies within an even number of others."""
        loops = sorted(loops, key=lambda loop: -abs(area(loop)))
        contours = [self._contour(loop) for loop in loops]
        lows, highs = (np.array([reduce(contour, axis=0) for contour in contours]) for reduce in (np.min, np.max))
        turned = []
        for n, loop in enumerate(loops):
            point = contours[n][0]
            around = np.flatnonzero(((lows[:n] <= point) & (point <= highs[:n])).all(axis=1))
            depth = sum(cv2.pointPolygonTest(contours[outer], point.tolist(), False) >= 0 for outer in around)
            if depth or n == 0 or extent([loop]) > _SPECK * extent(loops[:1]):
                turned.append(loop if (area(loop) > 0) == (depth % 2 == 0) else loop[::-1])
        return turned

    def _hull_area(self, paths: list[Path]) -> float:
        return cv2.contourArea(cv2.convexHull(self._contour(np.concatenate(paths)))) if paths else 0.0

    def _in_cells(self, path: Path) -> Path:
        return (path - self._corner) * (_CELLS / self._size)

    def _contour(self, path: Path) -> NDArray[np.float32]:
        return _pairs(self._in_cells(path))


def _pairs(path: Path) -> NDArray[np.float32]:
    return np.stack([path.real, path.imag], axis=1).astype(np.float32)


def _is_bent(chain: Path) -> bool:
    return bool(length(chain) > (1 + _WELD) * abs(chain[-1] - chain[0]))


def _encloses(chain: Path) -> bool:
    """Whether an open chain turns back on itself about an area, as a zigzag or a coil does not."""
    hull = cv2.contourArea(cv2.convexHull(_pairs((chain - chain[0]) / length(chain)))) * length(chain) ** 2
    return abs(chain[-1] - chain[0]) < length(chain) / 2 and abs(area(chain)) > hull / 2 > 0


def _distinct(paths: Sequence[Path], size: float) -> list[Path]:
    """Each path once. CAD files often hold a line twice, one copy on top of the other."""

    def key(path: Path) -> tuple[complex, ...]:
        steps = np.abs(np.diff(path))
        centre = (path[:-1] + path[1:]) @ steps / (2 * steps.sum())
        sides = complex(np.ptp(path.real), np.ptp(path.imag))
        spread = (path[-1] - path[0]) ** 2 / size  # tells the two diagonals of a box apart, whichever way they run
        return tuple(np.round(np.array([centre, steps.sum(), sides, spread]) / (10 * _SAME * size)).tolist())

    return list({key(path): path for path in paths}.values())


def _chains(paths: list[Path], partner: dict[int, int]) -> list[Path]:
    """Paths joined end to end. A closed chain ends exactly where it starts."""
    done, chains = set(), []
    # Ends 2n and 2n + 1 belong to path n. Open chains are followed first, from a free end.
    for first in sorted(range(2 * len(paths)), key=partner.__contains__):
        end, pieces = first, []
        while end >= 0 and end // 2 not in done:
            done.add(end // 2)
            pieces.append(paths[end // 2][:: -1 if end % 2 else 1])
            end = partner.get(end ^ 1, -1)
        if pieces:
            chains.append(np.concatenate([*pieces, pieces[0][:1]] if end == first else pieces))
    return chains


def _partners(ends: Path, size: float) -> tuple[dict[int, int], list[complex]]:
    """For each end of a path, the end that it joins; and the places where that is in doubt."""
    places = np.round(ends / (_SAME * size)).tolist()
    meeting = defaultdict(list)
    for end, place in enumerate(places):
        meeting[place].append(end)
    partner: dict[int, int] = {}
    forks = []
    for place, group in meeting.items():
        partner |= {end: end ^ 1 for end in group if places[end ^ 1] == place}
        joining = [end for end in group if end not in partner]
        if len(joining) > 2:  # lines that lead nowhere give way
            joining = [end for end in joining if len(meeting[places[end ^ 1]]) > 1]
        if len(joining) == 2:
            partner |= dict(zip(joining, joining[::-1], strict=True))
        elif len(joining) > 2:
            forks.append(complex(ends[joining[0]]))
    free = np.array([end for end in range(len(ends)) if end not in partner], np.intp)
    for _, one, other in sorted(_near_pairs(ends, free, _WELD * size)):
        if one not in partner and other not in partner:
            partner |= {one: other, other: one}
    return partner, forks


def _near_pairs(ends: Path, free: NDArray[np.intp], reach: float) -> Iterator[tuple[Any, int, int]]:
    """Each free end with the nearest that follows it within reach, along a slant that drawings seldom line up on."""
    along = (ends[free] * np.exp(1j)).real
    order, along = free[np.argsort(along)], np.sort(along)
    for n, stop in enumerate(np.searchsorted(along, along + reach, side="right")):
        gaps = np.abs(ends[order[n + 1 : stop]] - ends[order[n]])
        if gaps.size and gaps.min() <= reach:
            yield gaps.min(), int(order[n]), int(order[n + 1 + gaps.argmin()])
