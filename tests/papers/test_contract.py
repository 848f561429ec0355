"""What all the estimators promise alike, to scikit-learn too."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from shaperecall import (
    ArcFeatures,
    ArcNetwork,
    ElasticMemory,
    ModelError,
    PictureError,
    PoseNormalizer,
    RegionCreep,
    ShapeMemory,
    ShapeRecallError,
    load,
    samples,
    store,
)

MODELS = [
    ArcNetwork(hidden=8),
    RegionCreep(),
    ElasticMemory(),
    ShapeMemory(),
    ElasticMemory(rotation=True, mirror=True),
]
SIDE = 40
PARTS = samples.parts(SIDE)
LABELS = np.array([3, 1, 2] * 2)
CLEAN = np.array([PARTS[name] < 128 for name in ("gear", "key", "bolt")] * 2)
IMAGES = CLEAN ^ (np.random.default_rng(0).random(CLEAN.shape) < 0.01)
QUERIES = CLEAN ^ (np.random.default_rng(1).random(CLEAN.shape) < 0.03)


def scores(model, images):
    return model.decision_function(images) if isinstance(model, ShapeMemory) else model.predict_proba(images)


@pytest.fixture(scope="module", params=MODELS, ids=repr)
def model(request):
    return clone(request.param).fit(IMAGES, LABELS)


# scikit-learn's other checks feed tables of numbers, which are no pictures; the tests below stand in for them.
@pytest.mark.parametrize("estimator", [*MODELS[:4], PoseNormalizer(), ArcFeatures()], ids=repr)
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


def test_predictions_follow_the_scores(model):
    chances = scores(model, QUERIES)
    assert is_classifier(model)
    assert isinstance(model, ShapeMemory) or chances.sum(axis=1) == pytest.approx(1)
    assert model.predict(QUERIES).tolist() == model.classes_[chances.argmax(axis=1)].tolist() == LABELS.tolist()


def test_order_and_pieces_of_teaching_change_nothing(model):
    other = clone(model).partial_fit(IMAGES[[5, 2]], LABELS[[5, 2]])
    assert other.predict(QUERIES[:1]) == [2]
    other.partial_fit(IMAGES[[4, 0, 3, 1]], LABELS[[4, 0, 3, 1]])
    assert np.array_equal(scores(other, QUERIES), scores(model, QUERIES))


def test_batches_and_threads_change_nothing(model):
    with ThreadPoolExecutor(2) as pool:
        singly = list(pool.map(lambda image: scores(model, [image])[0], QUERIES))
    assert np.array_equal(singly, scores(model, QUERIES))


def test_saving_and_pickling_keep_every_answer(model, tmp_path):
    model.save(tmp_path / "model")
    for twin in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert twin.get_params() == model.get_params()
        assert twin.classes_.dtype == LABELS.dtype
        assert np.array_equal(scores(twin, QUERIES), scores(model, QUERIES))


def test_every_stored_array_and_setting_is_checked(model, tmp_path):
    model.save(tmp_path / "model")
    stored = store.read(tmp_path / "model")
    free = "labels" if isinstance(model, ShapeMemory) else None  # a picture without a label is an exclusion
    cut = [{name: array[:-1]} for name, array in stored.arrays.items() if len(array) and name != free]
    indices = [name for name in stored.arrays if name.endswith(("shapes", "labels"))]
    wild = [{name: stored.arrays[name] + shift} for name in indices for shift in (-300, 1, 2**62)]
    changes = [({}, arrays) for arrays in cut + wild] + [({name: -7}, {}) for name in stored.settings]
    for settings, arrays in changes:
        store.write(tmp_path / "bad", stored.estimator, stored.settings | settings, stored.arrays | arrays)
        with pytest.raises(ModelError):
            load(tmp_path / "bad")


def test_inputs_are_neither_changed_nor_kept(model):
    images, labels = IMAGES * np.uint8(255), LABELS.copy()
    taught = clone(model).fit(images, labels, polarity="light")
    assert np.array_equal(images, IMAGES * 255)
    untouched = clone(model).fit(images.copy(), LABELS, polarity="light")
    images[:], labels[:] = 0, 0
    assert np.array_equal(scores(taught, QUERIES), scores(untouched, QUERIES))


def test_any_array_gets_an_answer_or_an_error(model):
    rng = np.random.default_rng(0)
    locked = np.asfortranarray(QUERIES[0])
    locked.flags.writeable = False
    odd = [rng.random(shape) for shape in ((1, 1), (2, 2), (1, 4099), (17, 2), (SIDE, SIDE))]
    plain = [
        np.zeros((SIDE, SIDE), bool),
        np.ones((SIDE, SIDE), bool),
        np.eye(SIDE, dtype=bool),
        np.pad([[True]], (5, SIDE - 6)),
    ]
    for image in [locked, QUERIES[0, ::-1], *odd, *(each > 0.5 for each in odd), *plain]:
        if isinstance(model, RegionCreep) and image.shape != (SIDE, SIDE):
            with pytest.raises(PictureError):
                model.predict([image])
            continue
        (row,) = scores(model, [image])
        assert ((row >= 0) & (row <= 1)).all()
        assert isinstance(model, ShapeMemory) or row.sum() == pytest.approx(1)
        repair = model.repair(image) if hasattr(model, "repair") else None
        assert repair is None or repair.image.shape == image.shape


def test_a_refused_lesson_leaves_the_model_as_it_was(model):
    before = scores(model, QUERIES)
    blank = np.zeros((30, 30), bool)
    for images, labels in ((IMAGES, LABELS[1:]), (IMAGES[:1], ["text"]), ([IMAGES[0], blank], [1, 9]), ([], [])):
        with pytest.raises(ShapeRecallError):
            model.partial_fit(images, labels)
    assert np.array_equal(scores(model, QUERIES), before)
    with pytest.raises(NotFittedError):
        clone(model).predict(QUERIES)


@pytest.mark.parametrize(
    ("estimator", "setting", "values"),
    [
        (MODELS[0], "arcs", [6]),
        (MODELS[1], "area", [2, 3]),
        (MODELS[2], "mirror", [False, True]),
        (MODELS[3], "mirror", [False, True]),
    ],
)
def test_grid_search_over_a_pipeline(estimator, setting, values):
    pipeline = make_pipeline(clone(estimator))
    search = GridSearchCV(pipeline, {f"{pipeline.steps[0][0]}__{setting}": values}, cv=2, error_score="raise")
    assert search.fit(IMAGES, LABELS).best_score_ == 1


def test_two_labels_can_be_ranked_and_calibrated(model):
    two = LABELS < 3
    taught = clone(model).fit(IMAGES[two], LABELS[two])
    assert get_scorer("roc_auc")(taught, QUERIES[two], LABELS[two]) == 1
    calibrated = CalibratedClassifierCV(clone(model), cv=2).fit(IMAGES[two], LABELS[two])
    assert calibrated.predict(QUERIES[two]).tolist() == LABELS[two].tolist()


def test_a_pipeline_of_the_transformers_gives_a_data_frame():
    pipeline = make_pipeline(PoseNormalizer(), ArcFeatures(rings=2, arcs=3))
    with pytest.raises(NotFittedError):
        pipeline.transform(IMAGES)
    array = pipeline.fit_transform(IMAGES)
    frame = clone(pipeline.set_output(transform="pandas")).fit(IMAGES).transform(IMAGES)
    assert (frame.columns[0], frame.columns[-1]) == ("ring0_arc0", "ring1_arc2")
    np.testing.assert_array_equal(frame, array)
