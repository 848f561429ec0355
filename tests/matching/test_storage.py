"""A model file keeps all that was taught, and files of every format give their answers."""

import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from drawing import PARTS, labels, posed, turn_between
from figures import LEVER, block, box_about, canvas, crisp, disc, filmed, paint, portrait, ring, stroke

import shaperecall as sr
from shaperecall import synthetic

FIXTURES = Path(__file__).parents[1] / "fixtures"


def lessons():
    """A picture of each kind by label, with a box on the last; and one to exclude."""
    shaded = paint(portrait(LEVER, 110, 225), [block(70, 8).at(55 + 58j), disc(14).at(24 + 85j)], 20)
    gauge = ring(34, 30) | stroke(0, 9 - 9j, width=2)
    pictures = {
        "mask": portrait(disc(44) - block(20, 20).at(16 + 4j)) < 128,
        "part": filmed(shaded, noise=0),
        "patch": synthetic.colour_scene(PARTS, (200, 240), count=2, scale_range=(0.4, 0.5), rng=2)[0][60:130, 80:160],
        "symbol": crisp(paint(canvas(90, 110), [gauge.at(50 + 45j), stroke(67 + 45j, 110 + 45j, width=2)])),
    }
    return pictures, [None, None, None, box_about(50 + 45j, 43, 43)], crisp(portrait(ring(34, 30)))


def of_every_kind():
    pictures, boxes, stranger = lessons()
    ignore = [np.indices(pictures["mask"].shape)[0] < 14, None, None, None]
    memory = sr.ShapeMemory(
        mirror=True, angle_range=(-100, 100), scale_range=(0.5, 2), max_stretch=0.07, min_score=0.55
    )
    memory.fit(list(pictures.values()), list(pictures), boxes=boxes, ignore=ignore, pixel_size=[None, 0.2, None, None])
    return memory.exclude([stranger])


def test_every_kind_of_example_comes_back_whole(tmp_path):
    memory = of_every_kind()
    memory.save(tmp_path / "all.shapes")
    loaded = sr.load(tmp_path / "all.shapes")
    assert [example.kind for example in memory.examples_] == ["silhouette", "part", "patch", "silhouette"]
    assert loaded.get_params() == memory.get_params()
    for old, new in zip(memory.examples_ + memory.exclusions_, loaded.examples_ + loaded.exclusions_, strict=True):
        for field in fields(old):
            np.testing.assert_array_equal(getattr(new, field.name), getattr(old, field.name), field.name)
    for label, picture in lessons()[0].items():
        assert loaded.find(np.rot90(picture)) == memory.find(np.rot90(picture))
        assert labels(loaded.find(np.rot90(picture))) == [label]


@pytest.mark.parametrize("name", ["0.png", "1.png", "2.png"])
def test_a_model_of_format_1_accepts_what_it_did(tmp_path, name):
    folder = FIXTURES / "format-1"
    old, label = sr.load(folder / "ShapeMemory.shapes"), json.loads((folder / "answers.json").read_text())[name]
    old.save(tmp_path / "new.shapes")
    assert labels(old.find(folder / name)) == [old.recognize(folder / name).label] == [label]
    assert sr.load(tmp_path / "new.shapes").find(folder / name) == old.find(folder / name)


def test_a_model_of_format_1_finds_inspects_and_learns():
    old = sr.load(FIXTURES / "format-1" / "ShapeMemory.shapes")
    for example in old.examples_:
        [part] = old.inspect(posed(example.ink > 127, angle=70))
        assert (part.label, part.defects) == (example.label, ())
        assert turn_between(part.match.pose.angle, 70) < 0.5
    known = old.classes_.tolist()
    assert old.partial_fit([crisp(portrait(LEVER))], ["lever"]).classes_.tolist() == sorted([*known, "lever"])


def test_a_model_of_format_2_gives_its_answers():
    """The model is `of_every_kind`, with a limit and a grip on its mask, and good copies of its part."""
    folder = FIXTURES / "format-2"
    memory, answers = sr.load(folder / "ShapeMemory.shapes"), json.loads((folder / "answers.json").read_text())
    assert [example.kind for example in memory.examples_] == ["silhouette", "part", "patch", "silhouette"]
    assert (memory.mirror, memory.max_stretch, memory.examples_[1].pixel_size) == (True, 0.07, 0.2)
    assert (len(memory.exclusions_), memory.grips_, memory.variations_[1].count) == (1, {0: (30, 40)}, 3)
    assert memory.limits_ == {"mask": {"width": (40, 48)}}
    for name, hits in answers.items():
        found = [[match.label, match.pose.x, match.pose.y, match.pose.angle] for match in memory.find(folder / name)]
        assert found == [pytest.approx(hit, abs=0.5) for hit in hits]
    assert memory.verdict(folder / "part.png").passed
