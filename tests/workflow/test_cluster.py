import importlib
import logging
import os
import shutil
import signal
from dataclasses import replace
from itertools import islice

import pytest
from distributed import LocalCluster

from shaperecall import ShapeRecallError, batch
from shaperecall.batch.job import Job


def test_every_file_is_answered_once_though_a_worker_is_killed(memory, photo, monkeypatch):
    for n, label in enumerate(("key", "bracket", "wingnut")):
        photo(f"{n}.png", label)
    files = [shutil.copy(f"{n % 3}.png", f"copy{n}.png") for n in range(150)] + ["missing.png"]
    *local, missing = batch.run("recognize", memory, ["0.png", "1.png", "2.png", "missing.png"])
    expected = [replace(local[n % 3], file=file) for n, file in enumerate(files[:-1])] + [missing]
    sent = []
    monkeypatch.setattr(Job, "__getstate__", lambda job: sent.append(1) or vars(job), raising=False)

    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=logging.CRITICAL
    ) as cluster:
        victim = next(iter(cluster.workers.values()))
        address = victim.worker_address
        answers = batch.run("recognize", memory, files, scheduler=cluster.scheduler_address)
        got = list(islice(answers, 20))
        os.kill(victim.pid, signal.SIGKILL)
        got += answers
        assert address not in cluster.scheduler.workers
        assert not [name for name in cluster.scheduler.worker_plugins if name.startswith("shaperecall")]

    assert got == expected
    assert len(sent) == 1


class _Unloadable:
    def __reduce__(self):
        return importlib.import_module, ("shaperecall_is_not_installed_here",)


def test_a_worker_without_the_package_is_named_and_leaves_no_model_behind(memory, photo, monkeypatch):
    photo("a.png", "key")
    monkeypatch.setattr(Job, "__getstate__", lambda job: {"model": _Unloadable()}, raising=False)
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with LocalCluster(n_workers=1, processes=False, **options) as cluster:
        with pytest.raises(ShapeRecallError, match="a worker cannot load the model"):
            list(batch.run("find", memory, "a.png", scheduler=cluster.scheduler_address))
        assert not [name for name in cluster.scheduler.worker_plugins if name.startswith("shaperecall")]
