"""Share the work on a large picture between threads. The pieces are the same however many threads there are."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import cv2
from numpy.typing import NDArray

# A piece has at most so many edge points, rows of buckets, poses or hits, which also bounds its memory.
POINTS_A_PIECE, ROWS_A_PIECE, POSES_A_PIECE, HITS_A_PIECE = 32768, 24, 128, 24

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def pieces_of(records: NDArray[Any], size: int) -> list[NDArray[Any]]:
    """An array in pieces of at most this length."""
    return [records[start : start + size] for start in range(0, len(records), size)]


def share(work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
    """The results for all the pieces, in order, from as many threads as ``cv2.setNumThreads`` allows."""
    if len(pieces) < 2 or (threads := min(cv2.getNumThreads(), len(pieces))) < 2:
        return [work(piece) for piece in pieces]
    waiting, results = enumerate(pieces), {}

    def take_turns() -> None:
        try:
            for number, piece in waiting:
                results[number] = work(piece)
        finally:
            deque(waiting, 0)  # after an error or an interruption, the others stop too

    with ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(take_turns) for _ in range(threads - 1)]
        take_turns()  # this thread is awake, and has the picture in its cache
    for other in others:
        other.result()
    return [results[number] for number in range(len(pieces))]
