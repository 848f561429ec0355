"""What ArcNetwork, RegionCreep and ElasticMemory promise alike."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from shaperecall import load, samples, store
from shaperecall.arcs.network import ArcNetwork
from shaperecall.arcs.stages import ArcFeatures, PoseNormalizer
from shaperecall.creep.region import RegionCreep
from shaperecall.elastic.memory import ElasticMemory
from shaperecall.errors import ModelError, NotFittedError, PictureError, ShapeRecallError

MODELS = [ArcNetwork(hidden=8), RegionCreep(), ElasticMemory(), ElasticMemory(rotation=True, mirror=True)]
PARTS = samples.parts(24)
LABELS = np.array([3, 1, 2] * 2)
CLEAN = np.array([PARTS[name] < 128 for name in ("gear", "key", "bolt")] * 2)
IMAGES = CLEAN ^ (np.random.default_rng(0).random(CLEAN.shape) < 0.01)
QUERIES = CLEAN ^ (np.random.default_rng(1).random(CLEAN.shape) < 0.03)


@pytest.fixture(scope="module", params=MODELS, ids=repr)
def model(request):
    return clone(request.param).fit(IMAGES, LABELS)


# scikit-learn's other checks feed tables of numbers, which are no pictures; the tests below stand in for them.
@pytest.mark.parametrize("estimator", [*MODELS[:3], PoseNormalizer(), ArcFeatures()], ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_get_params_invariance",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_set_params",
        "check_valid_tag_types",
    ],
)
def test_scikit_learns_checks(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


def test_predictions_follow_the_probabilities(model):
    chances = model.predict_proba(QUERIES)
    assert is_classifier(model)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert model.predict(QUERIES).tolist() == model.classes_[chances.argmax(axis=1)].tolist() == LABELS.tolist()


def test_order_and_pieces_of_teaching_change_nothing(model):
    other = clone(model).partial_fit(IMAGES[[5, 2]], LABELS[[5, 2]])
    assert other.predict(QUERIES[:1]) == [2]
    other.partial_fit(IMAGES[[4, 0, 3, 1]], LABELS[[4, 0, 3, 1]])
    assert np.array_equal(other.predict_proba(QUERIES), model.predict_proba(QUERIES))


def test_batches_and_threads_change_nothing(model):
    with ThreadPoolExecutor(2) as pool:
        singly = list(pool.map(lambda image: model.predict_proba([image])[0], QUERIES))
    assert np.array_equal(singly, model.predict_proba(QUERIES))


def test_saving_and_pickling_keep_every_answer(model, tmp_path):
    model.save(tmp_path / "model")
    for twin in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert twin.get_params() == model.get_params()
        assert twin.classes_.dtype == LABELS.dtype
        assert np.array_equal(twin.predict_proba(QUERIES), model.predict_proba(QUERIES))


def test_every_stored_array_and_setting_is_checked(model, tmp_path):
    model.save(tmp_path / "model")
    stored = store.read(tmp_path / "model")
    cut = [{name: array[:-1]} for name, array in stored.arrays.items()]
    wild = [{name: stored.arrays[name] + shift} for name in ("shapes", "labels") for shift in (-300, 1, 2**62)]
    changes = [({}, arrays) for arrays in cut + wild] + [({name: -7}, {}) for name in stored.settings]
    for settings, arrays in changes:
        store.write(tmp_path / "bad", stored.estimator, stored.settings | settings, stored.arrays | arrays)
        with pytest.raises(ModelError):
            load(tmp_path / "bad")


def test_inputs_are_neither_changed_nor_kept(model):
    images, labels = IMAGES * np.uint8(255), LABELS.copy()
    taught = clone(model).fit(images, labels, polarity="light")
    assert np.array_equal(images, IMAGES * 255)
    images[:], labels[:] = 0, 0
    assert np.array_equal(taught.predict_proba(QUERIES), model.predict_proba(QUERIES))


def test_any_array_gets_an_answer_or_an_error(model):
    rng = np.random.default_rng(0)
    locked = np.asfortranarray(QUERIES[0])
    locked.flags.writeable = False
    odd = [rng.random(shape) for shape in ((1, 1), (2, 2), (1, 4099), (17, 2), (24, 24))]
    plain = [np.zeros((24, 24), bool), np.ones((24, 24), bool), np.eye(24, dtype=bool), np.pad([[True]], (5, 18))]
    for image in [locked, QUERIES[0, ::-1], *odd, *(each > 0.5 for each in odd), *plain]:
        if isinstance(model, RegionCreep) and image.shape != (24, 24):
            with pytest.raises(PictureError):
                model.predict([image])
            continue
        assert model.predict_proba([image]).sum() == pytest.approx(1)
        repair = model.repair(image) if hasattr(model, "repair") else None
        assert repair is None or repair.image.shape == image.shape


def test_a_refused_lesson_leaves_the_model_as_it_was(model):
    before = model.predict_proba(QUERIES)
    blank = np.zeros((30, 30), bool)
    for images, labels in ((IMAGES, LABELS[1:]), (IMAGES[:1], ["text"]), ([IMAGES[0], blank], [1, 9]), ([], [])):
        with pytest.raises(ShapeRecallError):
            model.partial_fit(images, labels)
    assert np.array_equal(model.predict_proba(QUERIES), before)
    with pytest.raises(NotFittedError):
        clone(model).predict(QUERIES)


@pytest.mark.parametrize(
    ("estimator", "setting", "values"),
    [(MODELS[0], "arcs", [6]), (MODELS[1], "area", [2, 3]), (MODELS[2], "mirror", [False, True])],
)
def test_grid_search_over_a_pipeline(estimator, setting, values):
    pipeline = make_pipeline(clone(estimator))
    search = GridSearchCV(pipeline, {f"{pipeline.steps[0][0]}__{setting}": values}, cv=2, error_score="raise")
    assert search.fit(IMAGES, LABELS).best_score_ == 1
