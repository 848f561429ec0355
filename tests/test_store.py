"""Model files, labels and the estimator protocol, on a classifier small enough to see through."""

import enum
import errno
import gzip
import hashlib
import json
import os
import pickle
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import exceptions
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV

from shaperecall import ModelError, NotFittedError, ShapeRecallError, load, store
from shaperecall.estimator import Classifier, checked_labels

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and signals")


class Brightness(Classifier):
    """Names a picture after the taught one whose mean is nearest."""

    def __init__(self, *, gain=1.0, window=None):
        self.gain = gain
        self.window = window

    def fit(self, images, labels):
        self.classes_, self.codes_ = np.unique(checked_labels(labels, len(images)), return_inverse=True)
        self.means_ = np.mean(images, axis=(1, 2))
        return self

    def predict(self, images):
        self._check_fitted()
        distances = abs(self.gain * np.mean(images, axis=(1, 2))[:, None] - self.means_)
        return self.classes_[self.codes_[distances.argmin(axis=1)]]

    def _state(self):
        return {"means": self.means_, "codes": self.codes_}

    def _restore(self, stored):
        self.means_ = stored.array("means", np.float64, (None,))
        self.codes_ = stored.array("codes", np.intp, self.means_.shape)
        stored.require(np.isin(self.codes_, range(len(self.classes_))).all(), "a code has no label")


IMAGES = np.array([1.0, 2.0])[:, None, None] * np.ones((3, 3))


def reopened(path):
    return Brightness._from_stored(store.read(path))


def signed(path, contents, data=b"", size=None):
    """A file with a true checksum, written from docs/model-format.md alone."""
    plain = (contents if isinstance(contents, bytes) else json.dumps(contents).encode()) + b"\n" + data
    body = gzip.compress(plain)
    head = f"shaperecall model 1\n{size or len(plain):020} {hashlib.sha256(body).hexdigest()}\n"
    path.write_bytes(head.encode() + body)
    return path


def one_array(dtype, shape):
    return {"estimator": "Brightness", "settings": {}, "arrays": [{"name": "a", "dtype": dtype, "shape": shape}]}


@pytest.fixture
def model():
    return Brightness(window=(1, 2)).fit(IMAGES, ["dim", "bright"])


@pytest.fixture
def path(tmp_path, model):
    model.save(tmp_path / "parts.shapes")
    return tmp_path / "parts.shapes"


@pytest.mark.parametrize(
    "labels",
    [
        ["007", "歯車\n\udc80"],
        ["", " "],
        [7, -(2**62)],
        [True, False],
        [0.1, 2.0],
        np.array([3, 200], np.uint8),
        np.array([3, 200], ">i4"),
        [np.float32(0.1), np.float32(2)],
        np.array(["a", "b"], object),
        pd.Series(["a", "b"], index=[5, 3], dtype="category"),
        range(2),
    ],
)
def test_labels_keep_their_type(tmp_path, labels):
    taught = Brightness().fit(IMAGES, labels)
    taught.save(tmp_path / "m")
    got = reopened(tmp_path / "m").predict(IMAGES)
    assert got.tolist() == list(labels)
    assert got.dtype.type == taught.classes_.dtype.type == np.array(list(labels)).dtype.type


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["a", 1], "one kind"),
        ([1, True], "one kind"),
        ([1, 2.5], "one kind"),
        (["a", None], "label 1 is None"),
        (["a", float("nan")], "label 1 is nan"),
        (np.array([1, np.nan]), "label 1 is NaN"),
        ([(1, 2), (3, 4)], r"label 0 is \(1, 2\)"),
        ([1, 2**70], "cannot be kept"),
        ([-1, 2**63], "cannot be kept"),
        (["a", "a\0"], "cannot be kept"),
        (list(enum.Enum("Part", {"KEY": "key", "NUT": "nut"}, type=str)), "cannot be kept"),
        (["a"], "2 pictures, but got 1"),
        (np.zeros((2, 1)), r"shape \(2, 1\)"),
        ("ab", "got str"),
        ({"a", "b"}, "got set"),
        (None, "got NoneType"),
    ],
)
def test_bad_labels(labels, cause):
    with pytest.raises(ShapeRecallError, match=cause):
        checked_labels(labels, 2)


def test_later_labels_must_be_of_the_known_kind(model):
    with pytest.raises(ShapeRecallError, match="so far are text, but these are integers"):
        checked_labels([1], 1, known=model.classes_)


def test_scikit_learn_can_clone_search_and_score(model):
    assert is_classifier(model)
    assert repr(clone(model)) == "Brightness(window=(1, 2))"
    assert model.score(IMAGES, ["dim", "dim"], sample_weight=[3, 1]) == 0.75
    search = GridSearchCV(Brightness(), {"gain": [9, 1]}, cv=2).fit(np.tile(IMAGES, (2, 1, 1)), ["a", "b"] * 2)
    assert (search.best_params_, search.best_score_) == ({"gain": 1}, 1)
    with pytest.raises(ShapeRecallError, match="no setting 'gian'; it has gain, window"):
        model.set_params(gian=2)


def test_an_untaught_model_is_not_saved(path):
    with pytest.raises(NotFittedError):
        Brightness().save(path)
    assert reopened(path).window == (1, 2)


def test_scikit_learn_catches_an_untaught_model():
    with pytest.raises(exceptions.NotFittedError) as caught:
        Brightness().predict(IMAGES)
    assert isinstance(caught.value, ShapeRecallError)
    assert type(pickle.loads(pickle.dumps(caught.value))) is NotFittedError


def test_settings_come_back(path, model):
    model.set_params(gain=np.float32(0.5), window=((0, np.inf), np.arange(2), "a", None, True)).save(path)
    assert reopened(path).get_params() == {"gain": 0.5, "window": ((0, np.inf), (0, 1), "a", None, True)}
    with pytest.raises(ModelError, match="a setting is a Generator"):
        model.set_params(window=np.random.default_rng(0)).save(path)


def test_arrays_of_any_layout_come_back_fit_for_kernels(tmp_path):
    grid = np.arange(600_000).reshape(1000, -1)
    arrays = {"f": grid.T, "strided": grid[::-9, ::7] * 1j, "one": np.array(True), "none": np.zeros((0, 3), ">u2")}
    store.write(tmp_path / "m", "Any", {}, arrays)
    for name, got in store.read(tmp_path / "m").arrays.items():
        np.testing.assert_array_equal(got, arrays[name])
        assert (got.shape, got.dtype.type, got.flags.carray) == (arrays[name].shape, arrays[name].dtype.type, True)
    with pytest.raises(ModelError, match="array of object"):
        store.write(tmp_path / "m", "Any", {}, {"code": np.array([print])})


def test_the_same_model_gives_the_same_bytes(path, tmp_path):
    reopened(path).save(tmp_path / "other name")
    assert (tmp_path / "other name").read_bytes() == path.read_bytes()
    assert len(list(tmp_path.iterdir())) == 2


def test_a_file_says_which_format_it_has(path):
    assert store.read(path).format == 2
    assert store.read(signed(path, one_array("|u1", [1]), b"\0")).format == 1


def test_every_truncation_and_every_changed_byte_is_refused(path):
    whole = path.read_bytes()
    changed = [whole[:n] + bytes([whole[n] ^ 1 << n % 8]) + whole[n + 1 :] for n in range(len(whole))]
    for content in [*changed, *(whole[:n] for n in range(len(whole))), whole + b"\0"]:
        path.write_bytes(content)
        with pytest.raises(ModelError, match=r"parts\.shapes"):
            store.read(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "is empty"), (b"\x80\x04pickle", "not a shaperecall model"), (b"shaperecall model 3\n?", "upgrade")],
)
def test_other_files_name_the_cause(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(ModelError, match=cause):
        load(path)


def test_a_missing_file_a_folder_and_what_is_no_path(tmp_path, model):
    for where, cause in ((tmp_path / "gone" / "m", "No such file"), (tmp_path, "folder"), (None, "path.*NoneType")):
        for call in (load, model.save):
            with pytest.raises(ModelError, match=cause):
                call(where)


def test_only_the_four_estimators_can_be_named(path):
    with pytest.raises(ModelError, match=r"'Brightness'.*ShapeMemory"):
        load(path)


def test_the_documented_format_is_read(path):
    assert store.read(signed(path, one_array("<u2", [1, 2]), b"\1\0\0\1")).arrays["a"].tolist() == [[1, 256]]


@pytest.mark.parametrize(
    ("contents", "data", "size"),
    [
        (b"{", b"", None),
        (b"[" * 100_000, b"", None),
        ([], b"", None),
        ({"arrays": []}, b"", None),
        (one_array("|O", [1]), bytes(8), None),
        (one_array("|u1", [-1]), b"", None),
        (one_array("|u1", [1.0]), b"\0", None),
        (one_array("<f8", [10**9] * 3), b"", None),
        (one_array("|u1", [2]), b"\0", None),
        (one_array("|u1", [2]), b"\0", len(json.dumps(one_array("|u1", [2]))) + 3),
        (one_array("|u1", [2]), bytes(9), len(json.dumps(one_array("|u1", [2]))) + 3),
        (one_array("|b1", [1]), b"\2", None),
        (one_array("<U1", [1]), b"\xff" * 4, None),
    ],
    ids=range(13),
)
def test_a_true_checksum_does_not_excuse_nonsense(path, contents, data, size):
    with pytest.raises(ModelError, match="not a valid model"):
        store.read(signed(path, contents, data, size))


@pytest.mark.parametrize(
    ("settings", "changes", "cause"),
    [
        ({"speed": 1}, {}, "no setting 'speed'"),
        ({}, {"means": None}, "no array 'means'"),
        ({}, {"means": np.ones(2, np.float32)}, "should be float64"),
        ({}, {"means": np.ones((2, 1))}, r"shape \(2, 1\)"),
        ({}, {"means": np.array([1, np.nan])}, "NaN"),
        ({}, {"codes": np.array([0, 2])}, "a code has no label"),
        ({}, {"classes_": None}, "no labels"),
        ({}, {"classes_": np.array(["a", "a"])}, "unique"),
        ({}, {"classes_": np.array(["b", "a"])}, "sorted"),
        ({}, {"classes_": np.array([1j, 2j])}, "label 0"),
    ],
)
def test_what_an_estimator_cannot_use_is_refused(path, settings, changes, cause):
    arrays = {name: array for name, array in (store.read(path).arrays | changes).items() if array is not None}
    store.write(path, "Brightness", settings, arrays)
    with pytest.raises(ModelError, match=rf"parts\.shapes: not a valid model.*{cause}"):
        reopened(path)


def test_the_size_limit_holds_both_ways(path):
    with pytest.raises(ModelError, match="past the limit"):
        store.write(path, "Any", {}, {"a": np.broadcast_to(0.0, store.MAX_BYTES)})
    with pytest.raises(ModelError, match="past the limit"):
        store.read(signed(path, one_array("<f8", [2**30]), size=2**33))


def test_a_full_disk_leaves_the_old_file(path, model, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    old = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ModelError, match="No space left"):
        model.set_params(gain=2).save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [old]


@posix
def test_a_kill_while_writing_leaves_the_old_file(path):
    program = """if True:
        import resource, signal, sys, numpy
        from shaperecall import store
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))
        store.write(sys.argv[1], "Any", {}, {"a": numpy.arange(99999)})
    """
    old = path.read_bytes()
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == -signal.SIGXFSZ
    assert path.read_bytes() == old


@posix
def test_saving_keeps_links_and_permissions(path, model):
    link = path.with_name("current")
    link.symlink_to(path.name)
    path.chmod(0o640)
    model.set_params(gain=2).save(link)
    assert (link.is_symlink(), reopened(path).gain, path.stat().st_mode & 0o777) == (True, 2, 0o640)
