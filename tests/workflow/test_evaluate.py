from pathlib import Path

import cv2
import numpy as np
import pytest

from shaperecall import ShapeMemory, ShapeRecallError, batch, evaluate
from shaperecall.elastic.memory import ElasticMemory
from shaperecall.evaluate import robustness


def test_held_out_counts_confusions_and_puts_mistakes_first(memory, photo):
    images = [photo(None, label) for label in ("key", "key", "bracket", "wingnut")]
    result = evaluate.held_out(memory, images, ["key", "bracket", "bracket", "new"])
    assert result.accuracy == 0.5
    assert result.per_label == {"bracket": (1, 2), "key": (1, 1), "new": (0, 1)}
    assert sorted(result.confusions) == [("bracket", "key", 1), ("new", "wingnut", 1)]
    assert [case.right for case in result.worst] == [False, False, True, True]
    assert "never taught" in result.method
    with pytest.raises(ShapeRecallError, match="subfolder"):
        evaluate.held_out(memory, images[:1], ["IMG_001"])


def test_cross_validation_never_tests_on_what_it_taught(photo):
    images = [photo(None, label) for label in ("key", "gear", "gear", "key", "nut")]
    seen = []

    class Watched(ShapeMemory):
        def fit(self, images, labels, **options):
            self.taught = {image.filename for image in images}
            return super().fit(images, labels, **options)

        def recognize(self, image, **options):
            seen.append(image.filename in self.taught)
            return super().recognize(image, **options)

    result = evaluate.cross_validate(Watched(), images, ["a", "a", "b", "b", "lone"])
    assert seen == [False] * 4
    assert [case.name for case in result.cases] == [f"picture {n}" for n in range(4)]
    assert "2-fold" in result.method
    assert "1 more" in result.method


def test_command_line_cross_validates_as_python_does(cli, letters):
    taught = batch.labelled(letters)
    result = evaluate.cross_validate(ElasticMemory(), taught.images, taught.labels, seed=3, jobs=1)
    assert result.accuracy > 0.9
    ran = cli("evaluate", letters, "--method", "elastic", "--seed", 3, "--report", "r.html")
    assert ran.out.startswith(f"{result.accuracy:.2%} right")
    assert f'"score": {result.worst[0].score}' in Path("r.html").read_text("utf-8")


def test_command_line_tests_a_model_on_a_folder(cli, model, taught):
    assert cli("evaluate", model, taught).out.startswith("100.00% right, 0 wrong (3 held-out")


def test_stress_falls_with_damage_and_finds_twins(photo, monkeypatch):
    monkeypatch.setattr(robustness, "LEVELS", (0.0, 0.5))
    images = [photo(None, label, angle=0) for label in ("key", "wingnut")]
    narrow = ShapeMemory(angle_range=(350, 10), scale_range=(1.4, 1.5)).fit(images, ["key", "wingnut"])
    result = evaluate.stress(narrow, trials=4)
    assert [curve[0.0] for curve in result.curves.values()] == [evaluate.Tally(4, 0, 0)] * 3
    assert result.curves["noise"][0.5] == evaluate.Tally(0, 0, 4)  # nothing is left of a picture with half flipped
    assert all(narrow.recognize(case.image) is None for case in result.failures if case.answer is None)

    twins = ShapeMemory().fit([*images, photo(None, "key", angle=90)], ["key", "wingnut", "twin"])
    assert {pair[:2] for pair in evaluate.stress(twins, trials=1).alike} == {("key", "twin"), ("twin", "key")}


def test_command_line_stresses_one_picture_a_label(cli, taught, monkeypatch):
    monkeypatch.setattr(robustness, "LEVELS", (0.0,))
    ran = cli("evaluate", taught, "--report", "r.html")
    assert "150 were named rightly" in ran.out
    assert Path("r.html").read_text("utf-8").count("<polyline") == 3
    assert "several pictures" in cli("evaluate", taught, "--method", "elastic").err


def test_stress_counts_the_swaps_that_it_sees(photo, monkeypatch):
    monkeypatch.setattr(robustness, "LEVELS", (0.0, 0.1))
    key = photo(None, "key")
    result = evaluate.stress(ShapeMemory().fit([key, key, photo(None, "nut")], ["a", "b", "nut"]), trials=3)
    assert {pair[:2] for pair in result.confusions} <= {("a", "b"), ("b", "a")}
    assert sum(count for _, _, count, _ in result.confusions) == sum(t.wrong for t in result.per_label.values())
    assert sum(count for _, _, count, _ in result.clean_confusions) >= 1
    assert {of for *_, of in result.clean_confusions} == {3}
    assert result.failure_count == len(result.failures)


def test_escapes_and_false_rejects_are_counted_and_named(memory, photo):
    for n, bitten in enumerate([False, False, True]):
        photo(f"good/{n}.png", "key", bitten=bitten)
        photo(f"bad/{n}.png", "wingnut", bitten=not bitten)
    result = evaluate.verdicts(memory, "good", "bad")
    assert (result.good, result.bad) == (3, 3)
    assert [case.name for case in result.escapes] == [str(Path("bad/2.png"))]
    (reject,) = result.false_rejects
    assert reject.name == str(Path("good/2.png"))
    assert "missing" in reject.note
    assert result.escape_bound == pytest.approx(0.7465, abs=1e-3)  # where (p - 1/3)² = 1.645² p (1 - p) / 3

    Path("bad/cut.png").write_bytes(b"")
    with pytest.raises(ShapeRecallError, match=r"cut\.png"):
        evaluate.verdicts(memory, "good", "bad")


def test_stress_shows_a_photograph_in_its_own_tones(monkeypatch):
    monkeypatch.setattr(robustness, "LEVELS", (0.0,))
    rng, patches = np.random.default_rng(0), np.zeros((2, 96, 96, 3), np.uint8)
    for n in range(60):
        cv2.fillPoly(patches[n % 2], [rng.integers(-30, 126, (3, 2))], rng.integers(0, 256, 3).tolist(), cv2.LINE_AA)
    memory = ShapeMemory().fit(patches, ["a", "b"])
    assert {example.kind for example in memory.examples_} == {"patch"}
    assert set(evaluate.stress(memory, trials=2).per_label.values()) == {evaluate.Tally(3, 0, 0)}
