import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
from drawing import PARTS, cover, labels, parts_memory, posed, printed, taught, turn_between
from PIL import ExifTags, Image
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV

import shaperecall as sr
from shaperecall import synthetic


@pytest.mark.parametrize("kind", synthetic.DAMAGE)
def test_damaged_parts_are_named(kind):
    rng = np.random.default_rng(0)
    pictures = [
        synthetic.damage(cover(part, 70, 70, 50, 0.7, (140, 140)), kind, 0.15, rng=rng) for part in PARTS.values()
    ]
    assert parts_memory().score([printed(picture) for picture in pictures], list(PARTS)) >= 11 / 12


@pytest.mark.parametrize("seed", range(6))
def test_the_pose_changes_by_just_the_move(seed):
    rng = np.random.default_rng(seed)
    x, y, angle, scale = rng.uniform((120, 120, 0, 0.6), (170, 160, 360, 1.3))
    ink = cover(PARTS["key"], x, y, angle, scale, mirrored=seed % 2 == 1)
    match = taught({"key": PARTS["key"]}, mirror=True).recognize(synthetic.photograph(ink, rng=rng))
    assert (match.pose.x, match.pose.y) == pytest.approx((x, y), abs=0.1)
    assert turn_between(match.pose.angle, angle) < 0.1
    assert (match.pose.scale, match.pose.mirrored) == (pytest.approx(scale, rel=0.003), seed % 2 == 1)
    assert np.abs(cv2.warpAffine(255 - PARTS["key"], match.pose.matrix, (300, 280)) / 255 - ink).mean() < 0.005
    left, top, width, height = cv2.boundingRect((ink > 0.5).astype(np.uint8))
    assert match.box == pytest.approx((left, top, left + width - 1, top + height - 1), abs=1.5)
    assert (match.coverage > 0.9, match.clutter < 0.1, match.fit_error < 0.2, abs(match.edge_offset) < 0.2) == (
        True,
    ) * 4


def test_swollen_edges_are_measured_and_reported():
    swollen = cv2.erode(posed(PARTS["bracket"]), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7)))
    repair = parts_memory().repair(swollen)
    assert repair.match.edge_offset == pytest.approx(3, abs=0.5)
    assert {defect.kind for defect in repair.defects} == {"extra"}
    assert taught(PARTS, tolerance=5).repair(swollen).defects == ()


@pytest.mark.parametrize(("blur", "noise"), [(0, 0), (0.8, 3), (2, 2), (1, 15)])
def test_a_good_part_has_no_defects(blur, noise):
    for label, part in PARTS.items():
        repair = parts_memory().repair(synthetic.photograph(cover(part), blur=blur, noise=noise, rng=0))
        assert (repair.label, repair.defects) == (label, ())


@pytest.mark.parametrize(("kind", "value"), [("missing", 0), ("extra", 1)])
def test_a_defect_has_its_kind_place_and_area(kind, value):
    good = cover(PARTS["washer"])
    x = int(np.flatnonzero(good[140] > 0.5)[0])
    bad = cv2.circle(good.copy(), (x, 140), 5, value, -1)
    repair = parts_memory().repair(synthetic.photograph(bad, rng=0))
    [defect] = repair.defects
    assert (defect.kind, defect.x, defect.y) == (kind, pytest.approx(x, abs=4), pytest.approx(140, abs=2))
    assert defect.area == getattr(repair, kind).sum() == pytest.approx(np.abs(bad - good).sum(), rel=0.4)
    assert (repair.image != (good > 0.5)).sum() < 0.01 * good.sum()


def test_a_neighbour_that_is_a_hit_is_no_defect():
    picture = printed(np.maximum(cover(PARTS["gear"], 100, 140), cover(PARTS["nut"], 215, 140)))
    repairs = parts_memory().inspect(picture)
    assert labels(repairs) == ["gear", "nut"]
    assert [repair.defects for repair in repairs] == [(), ()]
    assert parts_memory().repair(picture, repairs[0].match).defects == ()
    assert taught({"gear": PARTS["gear"]}).inspect(picture)[0].defects[0].kind == "extra"


def test_a_masked_place_counts_for_nothing(tmp_path):
    mask = np.zeros((160, 160), bool)
    mask[60:100, :45] = True
    notched = posed(np.where(mask, 255, PARTS["gear"]).astype(np.uint8))
    assert taught({"gear": PARTS["gear"]}).repair(notched).defects
    sr.ShapeMemory().fit([PARTS["gear"]], ["gear"], ignore=[mask]).save(tmp_path / "gear.shapes")
    assert sr.load(tmp_path / "gear.shapes").repair(notched).defects == ()


def test_ranges_and_regions_narrow_the_search():
    picture = np.minimum(posed(PARTS["key"], 80, 140, 350, 0.6), posed(PARTS["key"], 210, 140, 90, 1))
    places = lambda found: [round(match.pose.x) for match in found]  # noqa: E731
    for settings, expected in [
        ({"angle_range": (-20, 20)}, 80),
        ({"angle_range": (340, 20)}, 80),
        ({"scale_range": (0.9, 1.1)}, 210),
    ]:
        assert places(taught(PARTS, **settings).find(picture)) == [expected]
    assert places(parts_memory().find(picture, region=(140, 0, 300, 280))) == [210]
    assert taught(PARTS, min_score=1).find(picture) == []


def test_rank_has_every_label_and_agrees_with_the_other_calls():
    memory, picture = parts_memory(), posed(PARTS["clip"])
    ranked = memory.rank(picture)
    assert labels(ranked) == sorted(PARTS)
    assert ranked[0] == memory.recognize(picture)
    assert [match.score for match in ranked] == sorted(memory.decision_function([picture])[0], reverse=True)
    assert memory.classes_[memory.decision_function([picture]).argmax()] == memory.predict([picture])[0] == "clip"


def test_order_pieces_threads_and_storage_change_nothing(tmp_path):
    scene = synthetic.photograph(synthetic.scene(PARTS, rng=3)[0], rng=3)
    scene.flags.writeable = False
    answer = lambda memory: [replace(match, example=0) for match in memory.find(scene)]  # noqa: E731
    pieces = sr.ShapeMemory()
    for label in [*reversed(PARTS)]:
        pieces.partial_fit([PARTS[label]], [label])
    pieces.partial_fit([PARTS["key"][::-1]], ["other"]).forget("other").save(tmp_path / "parts.shapes")
    memories = [pieces, sr.load(tmp_path / "parts.shapes"), pickle.loads(pickle.dumps(pieces)), *[parts_memory()] * 3]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(answer, memories)) == [answer(parts_memory())] * 6


def test_a_large_picture_has_one_answer_on_any_number_of_threads(request):
    request.addfinalizer(partial(cv2.setNumThreads, cv2.getNumThreads()))
    tile = np.hstack([posed(PARTS[label], 32, 32, scale=0.33, size=(64, 64)) for label in ("key", "nut")])
    memory, answers = taught({"key": tile[:, :64], "nut": tile[:, 64:]}), []
    for threads in (1, 3):
        cv2.setNumThreads(threads)
        answers.append(memory.find(np.tile(tile, (20, 5))))
    assert labels(answers[0]) == ["key"] * 100 + ["nut"] * 100
    assert answers[0] == answers[1]


def named(label):
    return parts_memory().recognize(posed(PARTS[label])).label


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_process_can_go_on_asking():
    assert len(parts_memory().find(np.tile(PARTS["key"], (8, 8)))) == 64  # large enough to start threads
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(named, ["key", "nut"]).get(timeout=100) == ["key", "nut"]


def _on_transparent(grey):
    return Image.fromarray(np.dstack([0 * grey] * 3 + [255 - grey]))


def _turned_by_exif(grey):
    picture, exif = Image.fromarray(np.rot90(grey)), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture.info["exif"] = exif.tobytes()
    return picture


@pytest.mark.parametrize(
    ("suffix", "saved"),
    [
        ("png", _on_transparent),
        ("gif", lambda grey: Image.fromarray(grey).convert("P")),
        ("tif", lambda grey: Image.fromarray(grey > 127)),
        ("png", lambda grey: Image.fromarray(grey * np.uint16(257))),
        ("jpg", lambda grey: Image.fromarray(grey).convert("CMYK")),
        ("jpg", _turned_by_exif),
    ],
)
def test_a_file_gives_the_clean_picture_s_answer_however_it_was_saved(tmp_path, suffix, saved):
    clean, path = posed(PARTS["hook"]), tmp_path / f"hook.{suffix}"
    picture = saved(clean)
    picture.save(path, **({"quality": 40, "exif": picture.info.get("exif", b"")} if suffix == "jpg" else {}))
    [part] = parts_memory().inspect(path)
    assert (part.label, part.defects) == ("hook", ())
    assert part.match.box == pytest.approx(parts_memory().recognize(clean).box, abs=0.3)


def test_a_label_may_have_several_pictures():
    memory = sr.ShapeMemory().fit([PARTS["key"], PARTS["nut"], PARTS["hook"]], [7, 8, 7])
    match = memory.recognize(posed(PARTS["hook"]))
    assert (match.label, type(match.label), match.example) == (7, int, 2)


def test_it_is_a_scikit_learn_classifier():
    names = ["key", "nut"] * 2
    search = GridSearchCV(clone(parts_memory()), {"mirror": [False, True]}, cv=2).fit([PARTS[n] for n in names], names)
    assert is_classifier(search.best_estimator_)
    assert search.best_score_ == 1


@pytest.mark.parametrize(
    "settings",
    [{"mirror": "yes"}, {"angle_range": 20}, {"scale_range": (2, 1)}, {"min_score": 2}, {"tolerance": float("nan")}],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(sr.ShapeRecallError, match=next(iter(settings))):
        taught(PARTS, **settings)


def test_bad_input_is_refused_and_loses_nothing():
    memory = taught({"key": PARTS["key"]})
    calls = [
        lambda: memory.fit([PARTS["nut"], np.zeros((50, 50))], ["nut", "blank"]),
        lambda: memory.partial_fit([PARTS["nut"]], ["nut"], ignore=[np.ones((3, 3), bool)]),
        lambda: memory.forget("nut"),
        lambda: memory.find(np.full((50, 50), np.nan)),
        lambda: memory.find(PARTS["key"], region=(200, 200, 300, 300)),
        lambda: memory.find(PARTS["key"], polarity="grey"),
        lambda: memory.repair(PARTS["nut"], parts_memory().recognize(PARTS["nut"])),
        lambda: sr.ShapeMemory().find(PARTS["key"]),
    ]
    for call in calls:
        with pytest.raises(sr.ShapeRecallError):
            call()
    assert memory.recognize(PARTS["key"]).label == "key"


@pytest.mark.parametrize("angle", [10, 130, 200, 300])
def test_a_mirror_image_that_has_half_of_the_outline_is_refused(angle):
    assert parts_memory().recognize(posed(PARTS["bracket"], angle=angle, mirrored=True)) is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("label", "side"), [("clip", 22), ("fan", 16)])
def test_a_tiny_picture_of_thin_strokes_is_taught_and_finds_itself(label, side):
    picture = cv2.resize(PARTS[label], (side, side), interpolation=cv2.INTER_AREA)
    assert labels(taught({label: picture}).find(np.pad(picture, 20, mode="edge"))) == [label]
