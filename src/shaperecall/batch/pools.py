"""Where a job runs: on this machine's cores, or on a Dask cluster."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from queue import Empty, SimpleQueue

from shaperecall.batch.answers import Answer, Page
from shaperecall.batch.job import Job
from shaperecall.batch.worker import Worker, WorkerLostError

# Chunks handed out ahead for each thread, so that one slow picture does not leave the others idle.
AHEAD = 8
# A chunk holds at most this share of the pages before it, so the last chunk is never much of the whole batch.
_CHUNK_SHARE = 1 / 64
_LARGEST_CHUNK = 16  # pages; enough to hide the cost of handing them over
_PAGES_A_PROCESS = 100  # a batch gains a process each time that it has begun this many more pages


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
def local(job: Job, count: int) -> Iterator[Pool]:
    """This machine's cores: ``count`` threads, all but one of which pass their work to a process in a long batch.

    Kernels and decoders release the GIL, but small pictures spend much of their time in Python, where threads
    take turns. A process needs a second to start, so a short batch gets none, and none is ever waited for.
    """
    stopped = threading.Event()
    workers: list[Worker] = []
    idle: SimpleQueue[Worker] = SimpleQueue()
    started = 0

    def work(chunk: list[Page]) -> list[Answer]:
        with suppress(Empty, WorkerLostError):
            worker = idle.get_nowait()
            answers = worker(chunk)
            idle.put(worker)
            return answers
        return job(takewhile(lambda _: not stopped.is_set(), chunk))

    def start(chunk: list[Page]) -> Callable[[], list[Answer]]:
        nonlocal started
        started += sum(not isinstance(page, Answer) for page in chunk)
        if len(workers) < min(count - 1, started // _PAGES_A_PROCESS):
            with suppress(OSError):  # with no room for a process, the threads do it all
                workers.append(Worker(job, on_ready=idle.put))
        return executor.submit(work, chunk).result

    executor = ThreadPoolExecutor(count)
    try:
        yield Pool(start, window=AHEAD * count, largest_chunk=_LARGEST_CHUNK)
    finally:
        stopped.set()
        for worker in workers:
            worker.kill()
        executor.shutdown(cancel_futures=True)
        for worker in workers:
            worker.close()
