"""Each estimator comes back from its file unchanged, and refuses a file whose arrays do not fit together."""

import subprocess
import sys

import numpy as np
import pytest

import shaperecall
from shaperecall import ModelError, load, samples, store
from shaperecall.loading import ESTIMATORS

PARTS = samples.parts(48)
IMAGES = [PARTS[name] for name in ("key", "gear", "hook")]


@pytest.fixture(scope="module", params=ESTIMATORS)
def saved(request, tmp_path_factory):
    estimator = getattr(shaperecall, request.param)
    model, path = estimator().fit(IMAGES, [30, 10, 20]), tmp_path_factory.mktemp("models") / "parts.shapes"
    model.save(path)
    return model, path


def test_a_loaded_model_answers_and_saves_as_before(saved, tmp_path):
    model, path = saved
    loaded = load(path)
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    scores = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
    for call in ("predict", scores):
        np.testing.assert_array_equal(getattr(loaded, call)(IMAGES), getattr(model, call)(IMAGES), strict=True)
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


def test_every_array_is_checked(saved, tmp_path):
    stored = store.read(saved[1])
    for name, array in stored.arrays.items():
        for wrong in (array[None], np.zeros(array.shape, np.complex64)):
            store.write(tmp_path / "altered", stored.estimator, stored.settings, stored.arrays | {name: wrong})
            with pytest.raises(ModelError, match="altered: not a valid model"):
                load(tmp_path / "altered")


def test_the_loader_imports_no_estimator_by_itself():
    program = "import sys, shaperecall.loading, shaperecall.estimator; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numba", "sklearn", *(getattr(shaperecall, name).__module__ for name in ESTIMATORS)} & set(imported)
