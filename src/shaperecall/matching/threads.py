"""Share the work on a large picture between threads. The pieces are the same however many threads there are."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import cv2

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def share(work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
    """The results for all the pieces, in order, from as many threads as ``cv2.setNumThreads`` allows."""
    threads = min(cv2.getNumThreads(), len(pieces))
    if threads < 2:
        return [work(piece) for piece in pieces]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, pieces))
