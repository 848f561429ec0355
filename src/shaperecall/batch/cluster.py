"""Run a job on Dask distributed. Only this module needs the ``dask`` extra."""

import logging
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, get_worker

from shaperecall.batch.answers import Answer, Page
from shaperecall.batch.job import Job
from shaperecall.batch.pools import AHEAD, Pool
from shaperecall.errors import ShapeRecallError

log = logging.getLogger(__name__)

# A task costs Dask a few milliseconds, which is more than a small picture does.
_LARGEST_CHUNK = 64
_CONNECT_SECONDS = 10
_FEWEST_THREADS = 8  # planned for, as workers may join later


class _Resident(WorkerPlugin):
    """Keeps the job, with its model, on each worker. The scheduler also gives it to any that join or restart."""

    def __init__(self, job: Job) -> None:
        self.job = job


def _answer(resident: str, pages: list[Page]) -> list[Answer]:
    plugin = get_worker().plugins[resident]
    assert isinstance(plugin, _Resident)
    return plugin.job(pages)


@contextmanager
def cluster(job: Job, address: str) -> Iterator[Pool]:
    """The workers of the scheduler at this address. They must see the pictures under the same paths."""
    try:
        client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise ShapeRecallError(f"{address}: no Dask scheduler answers there ({error})") from error
    resident = f"shaperecall-{uuid.uuid4().hex}"

    def start(chunk: list[Page]) -> Callable[[], list[Answer]]:
        future = client.submit(_answer, resident, chunk, pure=False)

        def wait() -> list[Answer]:
            try:
                return list(future.result())
            except KilledWorker:
                if len(chunk) == 1:
                    return [Answer.failed(chunk[0], "every worker that tried this picture died")]
                return [answer for page in chunk for answer in start([page])()]  # singly, to find the one at fault
            except CancelledError as error:
                raise ShapeRecallError(f"{address}: the scheduler was lost, or dropped the work") from error

        return wait

    with client:
        try:
            _install(client, job, resident, address)
            threads = sum(client.nthreads().values())
            if not threads:
                log.warning("%s: waiting for a worker to join", address)
            yield Pool(start, window=AHEAD * max(threads, _FEWEST_THREADS), largest_chunk=_LARGEST_CHUNK)
        finally:
            # The scheduler drops the model first. It then reports the workers that never held it, which is no matter.
            with suppress(Exception):
                client.unregister_worker_plugin(resident)


def _install(client: Any, job: Job, resident: str, address: str) -> None:
    try:
        client.register_plugin(_Resident(job), name=resident)
    except Exception as error:  # Dask passes on what a worker raised as a bare Exception
        raise ShapeRecallError(
            f"{address}: a worker cannot load the model ({error}); "
            "install this release of shaperecall on the scheduler and on every worker"
        ) from error
