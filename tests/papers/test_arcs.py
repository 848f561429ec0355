import cv2
import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

from shaperecall import samples, synthetic
from shaperecall.arcs.axes import centres_of
from shaperecall.arcs.features import arc_features
from shaperecall.arcs.frame import Frame, frame_of
from shaperecall.arcs.network import ArcNetwork
from shaperecall.arcs.stages import ArcFeatures, PoseNormalizer
from shaperecall.errors import NotFittedError, PictureError, ShapeRecallError
from shaperecall.pictures.specks import _lone_pixels, despeckle
from shaperecall.pictures.validity import validity

PARTS = {name: part < 128 for name, part in samples.parts(96).items()}


def posed(name, rng, side=96, flipped=0.0):
    pose = synthetic.random_pose(PARTS[name], (side, side), rng=rng)
    return (synthetic.place(PARTS[name], pose, (side, side)) > 0.5) ^ (rng.random((side, side)) < flipped)


def as_ink(mask):
    return mask.astype(np.uint8) * 255


def overlap(a, b):
    return np.minimum(a, b).sum() / np.maximum(a, b).sum()


def test_validity_is_the_product_of_both_levels():
    mask = np.pad(np.random.default_rng(0).random((12, 15)) < 0.5, 5)
    weights = validity(as_ink(mask))
    for y, x in np.ndindex(12, 15):
        about = mask[y + 1 : y + 10, x + 1 : x + 10]
        assert weights[y + 5, x + 5] == pytest.approx(about[4, 4] * about[3:6, 3:6].mean() * about.mean(), abs=1e-6)


def test_validity_keeps_noise_from_pulling_the_frame():
    clean = as_ink(np.pad(PARTS["bolt"][::2, ::2], ((0, 48), (48, 0))))
    noisy = clean ^ as_ink(np.random.default_rng(0).random(clean.shape) < 0.05)
    centre = frame_of(clean)[:2]
    assert np.hypot(*np.subtract(frame_of(noisy)[:2], centre)) > 10
    assert np.hypot(*np.subtract(frame_of(validity(noisy))[:2], centre)) < 1.5


def test_frame_of_an_ellipse():
    ellipse = cv2.ellipse(np.zeros((90, 140), np.uint8), (60, 45), (40, 16), -30, 0, 360, 255, -1)
    assert frame_of(ellipse) == pytest.approx((60, 45, np.hypot(40, 16) / 2, 30), abs=0.5)


@pytest.mark.parametrize("shape", [(1, 1), (5, 2), (1, 4099)])
def test_frame_of_thin_and_blank_pictures(shape):
    middle = ((shape[1] - 1) / 2, (shape[0] - 1) / 2)
    assert frame_of(np.ones(shape, np.float32))[:2] == pytest.approx(middle)
    assert frame_of(np.zeros(shape, np.float32))[:3] == (*middle, 0)


def test_centres_follow_the_papers_formulas():
    y, x = np.nonzero(PARTS["hook"])
    points = x + 1j * y
    w = abs(points - points.mean())
    assert w.min() > 0.5
    expected = points.mean(), (w * points).sum() / w.sum(), (points / w).sum() / (1 / w).sum()
    assert centres_of(PARTS["hook"].astype(np.float32)) == pytest.approx(expected)


def test_the_papers_frame_moves_turns_and_grows_with_the_shape():
    normalizer = PoseNormalizer(frame="moments")
    before = normalizer.centres(PARTS["key"]).frame
    after = normalizer.centres(np.pad(np.rot90(PARTS["key"]), ((0, 9), (20, 0)))).frame
    assert after == pytest.approx((before.y + 20, 95 - before.x, before.radius, (before.angle + 90) % 360), abs=0.05)
    doubled = centres_of(PARTS["key"].repeat(2, 0).repeat(2, 1).astype(np.float32)).frame
    assert doubled.radius == pytest.approx(2 * centres_of(PARTS["key"].astype(np.float32)).frame.radius, rel=0.02)


@pytest.mark.parametrize(
    ("frame", "name"), [("moments", "key"), ("sturdy", "key"), ("sturdy", "fan"), ("sturdy", "nut")]
)
def test_noisy_poses_come_out_alike(frame, name):
    rng = np.random.default_rng(0)
    pictures = [posed(name, rng, 128, flipped) for flipped in (0, 0.02, 0.02, 0.02)]
    first, *others = PoseNormalizer(frame=frame).fit(pictures[:1]).transform(pictures)
    assert first.shape == (64, 64)
    assert min(overlap(first, other) for other in others) > 0.7


def test_a_symmetric_shape_has_no_axis_in_the_papers_frame_but_keeps_its_size():
    normalizer = PoseNormalizer(frame="moments").fit([PARTS["key"]])
    assert normalizer.centres(PARTS["nut"]).frame.radius < 0.1
    small, large = normalizer.transform([PARTS["nut"], PARTS["nut"].repeat(2, 0).repeat(2, 1)])
    assert frame_of(small).radius == pytest.approx(frame_of(large).radius, rel=0.02)


@pytest.mark.parametrize(("rings", "arcs", "equal_area"), [(15, 8, False), (4, 12, False), (5, 6, True)])
def test_arcs_sum_their_pixels(rings, arcs, equal_area):
    picture = cv2.GaussianBlur(np.random.default_rng(0).random((64, 64)).astype(np.float32) ** 8, (0, 0), 2)
    y, x = (np.mgrid[:1024, :1024] - 511.5) / 16
    ring = (rings * (np.hypot(x, y) / 30) ** (2 if equal_area else 1)).astype(int)
    arc = np.rint(np.arctan2(-y, x) / (2 * np.pi) * arcs).astype(int) % arcs
    expected = np.bincount((ring * arcs + arc).ravel(), cv2.resize(picture, (1024, 1024)).ravel() / 256)
    features = ArcFeatures(rings=rings, arcs=arcs, equal_area=equal_area).transform([picture])[0]
    assert features == pytest.approx(expected[: rings * arcs], rel=0.08)


def test_equal_area_rings_have_equal_areas():
    assert ArcFeatures(equal_area=True).transform(np.ones((1, 64, 64))) == pytest.approx(np.pi * 30**2 / 120)


def test_a_turn_rolls_the_arcs_and_size_changes_nothing():
    def features(mask):
        weights = mask.astype(np.float32)
        return arc_features(weights, Frame(*frame_of(weights)[:3]))

    key = features(PARTS["key"])
    assert features(np.rot90(PARTS["key"])) == pytest.approx(np.roll(key, 2, axis=1), abs=0.5)
    assert overlap(features(PARTS["key"].repeat(9, 0).repeat(9, 1)), key) > 0.95


def test_lone_pixels_against_numpy():
    rng = np.random.default_rng(0)
    for mask in (rng.random((40, 5, 6)) < 0.2).view(np.uint8):
        windows = np.lib.stride_tricks.sliding_window_view(mask, (3, 3))
        assert _lone_pixels(mask) == ((windows != mask[1:-1, 1:-1, None, None]).sum(axis=(2, 3)) == 8).sum()


def test_despeckling_takes_dust_and_leaves_the_dot_of_an_i():
    letter = np.zeros((80, 80), np.uint8)
    letter[30:70, 37:43] = letter[15:21, 37:43] = 255
    dusty = letter.copy()
    dusty[5:7, 70:72] = 255
    assert np.array_equal(despeckle(dusty), letter)


def test_the_papers_experiment():
    rng, labels = np.random.default_rng(0), ["key"] * 6 + ["bolt"] * 6
    clean = [posed(label, rng, 64) for label in labels]
    network = ArcNetwork(frame="moments", hidden=16).fit(clean, labels)
    assert [layer.shape for layer in network.weights_] == [(121, 16), (17, 2)]
    assert network.predict([mask ^ (rng.random(mask.shape) < 0.05) for mask in clean]).tolist() == labels


def test_one_picture_each_serves_symmetric_shapes_at_any_pose_through_noise():
    names, rng = ["fan", "gear", "link", "nut", "washer"], np.random.default_rng(0)
    network = ArcNetwork(hidden=32).fit([PARTS[name] for name in names], names)
    assert network.predict([posed(name, rng, 128, 0.1) for name in names * 3]).tolist() == names * 3


def test_ctrl_c_leaves_no_half_trained_network(monkeypatch):
    def interrupted(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPClassifier, "_backprop", interrupted)
    network = ArcNetwork()
    with pytest.raises(KeyboardInterrupt):
        network.fit([PARTS["key"]], ["key"])
    assert not hasattr(network, "classes_")


def test_the_stages_compose_in_a_pipeline():
    names, rng = ["bolt", "fan", "key", "washer"], np.random.default_rng(0)
    pipeline = make_pipeline(PoseNormalizer(), ArcFeatures(), KNeighborsClassifier(1))
    pipeline.fit([PARTS[name] for name in names], names)
    assert pipeline.predict([posed(name, rng, flipped=0.05) for name in names]).tolist() == names


def test_the_stages_refuse_what_they_cannot_use(tmp_path):
    with pytest.raises(NotFittedError):
        PoseNormalizer().transform([PARTS["key"]])
    with pytest.raises(PictureError, match=r"64, 64.*\(1, 96, 96\)"):
        ArcFeatures().transform([PARTS["key"]])
    network = ArcNetwork(hidden=2).fit([PARTS["key"]], ["key"]).set_params(arcs=4)
    with pytest.raises(ShapeRecallError, match="arcs was changed"):
        network.save(tmp_path / "model")
