"""Share the work on a large picture between threads. The pieces are the same however many threads there are."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import cv2
from numpy.typing import NDArray

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def pieces_of(records: NDArray[Any], size: int) -> list[NDArray[Any]]:
    """An array in pieces of at most this length."""
    return [records[start : start + size] for start in range(0, len(records), size)]


def share(work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
    """The results for all the pieces, in order, from as many threads as ``cv2.setNumThreads`` allows."""
    if len(pieces) < 2 or (threads := min(cv2.getNumThreads(), len(pieces))) < 2:
        return [work(piece) for piece in pieces]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, pieces))
