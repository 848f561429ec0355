"""A process that holds one job, and answers the pages that it is sent.

`multiprocessing` will not do in a library: it runs the caller's script again in each process, or forks its threads,
and its processes outlive a parent that is killed. This one ends as soon as its input does.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cv2

from shaperecall.batch.answers import Answer, Page
from shaperecall.batch.job import Job

log = logging.getLogger(__name__)


class WorkerLostError(Exception):
    """The process has ended. Its pages are still to be answered."""


class Worker:
    """Start a process, and call ``on_ready`` from another thread once it holds the job."""

    def __init__(self, job: Job, on_ready: Callable[["Worker"], None]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
        self._starting = threading.Thread(target=self._start, args=(job, on_ready), daemon=True)
        self._starting.start()

    def _start(self, job: Job, on_ready: Callable[["Worker"], None]) -> None:
        with suppress(WorkerLostError):
            self._exchange(job)
            on_ready(self)

    def __call__(self, pages: list[Page]) -> list[Answer]:
        """Answer the pages, or raise `WorkerLostError`."""
        return list(self._exchange(pages))

    def _exchange(self, message: object) -> Any:
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        try:
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except Exception as error:  # a dead process, or a model of a class that only the caller knows
            log.debug("a worker process was lost: %r", error)
            raise WorkerLostError from error

    def kill(self) -> None:
        """Stop the work. A call that is under way raises `WorkerLostError`."""
        self._process.kill()

    def close(self) -> None:
        """Free the pipes of a killed process, once no call is under way."""
        self._starting.join()
        with suppress(OSError), self._process:
            pass


def serve() -> None:
    """Be the process: take a job from stdin, then answer each list of pages on stdout."""
    cv2.setNumThreads(1)  # the other cores have workers of their own
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that nothing printed gets among the replies
    job = pickle.load(sys.stdin.buffer)
    job.question.warm_up()
    answers: list[Answer] = []
    with suppress(EOFError):
        while True:
            pickle.dump(answers, replies)
            replies.flush()
            answers = job(pickle.load(sys.stdin.buffer))
