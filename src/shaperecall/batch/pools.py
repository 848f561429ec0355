"""Where a job runs: on this machine's threads, or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

from shaperecall.batch.answers import Answer, Page
from shaperecall.batch.job import Job

# Chunks handed out ahead for each thread, so that one slow picture does not leave the others idle.
AHEAD = 8
# A chunk holds at most this share of the pages before it, so the last chunk is never much of the whole batch.
_CHUNK_SHARE = 1 / 64


@dataclass(frozen=True)
class Pool:
    """``start`` begins work on a chunk of pages, and returns a call that waits for their answers."""

    start: Callable[[list[Page]], Callable[[], list[Answer]]]
    window: int
    largest_chunk: int

    def answers(self, pages: Iterable[Page]) -> Iterator[Answer]:
        """Answer the pages in their order, with at most ``window`` chunks under way."""
        pages, started = iter(pages), 0
        waiting: deque[Callable[[], list[Answer]]] = deque()
        while chunk := list(islice(pages, min(1 + int(started * _CHUNK_SHARE), self.largest_chunk))):
            started += len(chunk)
            waiting.append(self.start(chunk))
            if len(waiting) >= self.window:
                yield from waiting.popleft()()
        while waiting:
            yield from waiting.popleft()()


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def threads(job: Job, count: int) -> Iterator[Pool]:
    """Threads that share one model. The kernels and the decoders release the GIL."""
    executor = ThreadPoolExecutor(count)
    try:
        yield Pool(lambda chunk: executor.submit(job, chunk).result, window=AHEAD * count, largest_chunk=1)
    finally:
        executor.shutdown(cancel_futures=True)
