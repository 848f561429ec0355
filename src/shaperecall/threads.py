"""Which work is shared between threads: that on a large picture, in pieces that are the same however many there are."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import cv2
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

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


@contextmanager
def serial_blas() -> Iterator[None]:
    """Multiply matrices on the calling thread. Ours are small, so more threads would only keep every core spinning.

    Only a count that was lowered here is put back, so calls on several threads may overlap in any order.
    """
    lowered = [(library, count) for library in _blas_libraries() if (count := library.num_threads) > 1]
    try:
        for library, _ in lowered:
            library.set_num_threads(1)
        yield
    finally:
        for library, count in lowered:
            library.set_num_threads(count)


@cache
def _blas_libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)
