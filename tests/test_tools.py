"""The training and the benchmarks keep step with the package."""

import json
import pkgutil
from importlib import import_module

import numpy as np
import pytest

import benchmarks
from shaperecall.matching import score
from shaperecall.matching.features import FEATURES
from training import __main__ as training
from training import network
from training.matches import labelled


@pytest.mark.parametrize("name", [each.name for each in pkgutil.iter_modules(benchmarks.__path__)])
def test_a_benchmark_imports(name):
    try:
        module = import_module(f"benchmarks.{name}")
    except ModuleNotFoundError as error:
        if error.name not in ("mahotas", "skimage"):
            raise
        pytest.skip(f"needs {error.name}")
    assert module.__doc__


def test_a_short_training_writes_weights_that_tell_right_from_wrong(tmp_path, monkeypatch):
    stored = json.loads(score.WEIGHTS.read_text("utf-8"))
    rows = {kind.__name__: labelled(kind(np.random.default_rng(0))) for kind, _ in training.CURRICULUM}
    monkeypatch.setattr(score, "WEIGHTS", tmp_path / "weights.json")
    monkeypatch.setattr(network, "STEPS", 300)
    training.train(rows, rows)
    written = json.loads(score.WEIGHTS.read_text("utf-8"))
    assert list(written) == list(stored)
    assert set(FEATURES) < set(written)
    for answer, least, most in (("right", 0.7, 1), ("wrong", 0, 0.1)):
        accepted, total = (
            sum(each[key] for each in written["held_out"].values()) for key in (f"{answer}_accepted", answer)
        )
        assert least <= accepted / total <= most
