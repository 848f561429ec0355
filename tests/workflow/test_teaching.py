"""Teaching from a box, the check that follows it, and corrections."""

import csv
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import shaperecall as sr
from shaperecall import batch, teaching

BOX = (22, 22, 80, 80)


def valve(sheet, x, y, *, open_side=False):
    """Two triangles tip to tip, under a stem. With a gap in one side, it is a look-alike."""
    lines = [[(-22, -14), (22, 14), (22, -14), (-22, 14)], [(0, 0), (0, -22), (-8, -22), (8, -22)]]
    lines += [[(-22, -14), (-22, -5)], [(-22, 5), (-22, 14)]] if open_side else [[(-22, -14), (-22, 14)]]
    cv2.polylines(sheet, [np.add(line, (x, y)).astype(np.int32) for line in lines], False, 0, 2, cv2.LINE_AA)


@pytest.fixture
def plans():
    """Two pages, each with three valves on a pipe, and then a look-alike."""
    sheet = np.full((110, 460), 255, np.uint8)
    for x in (50, 160, 270, 380):
        valve(sheet, x, 55, open_side=x == 380)
        cv2.line(sheet, (x - 88, 55), (x - 22, 55), 0, 1)
    page = Image.fromarray(sheet)
    page.save("plans.pdf", save_all=True, append_images=[page], resolution=144, quality=95)
    return "plans.pdf"


def test_from_a_rough_box_on_a_pdf_to_corrected_counts(cli, plans):
    points = [side / 2 for side in BOX]
    box = "--pages", 1, "--crop", *points, "--crop-unit", "pt"
    ran = cli("learn", plans, *box, "--label", "valve", "-o", "m", "--picture", "learned.png")
    assert ran.status == 0
    assert "valve: a two-tone shape of" in ran.out
    assert "4 found on plans.pdf page 1" in ran.out
    assert np.asarray(Image.open("learned.png")).std() > 20

    false = max(cli("find", "m", plans, "--format", "jsonl").rows, key=lambda row: row["x"])
    ran = cli("exclude", "m", plans, "--pages", 2, "--crop", *(false[side] for side in ("x0", "y0", "x1", "y1")))
    assert "valve from 4 to 3" in ran.out
    assert sr.load("m").exclusions_[0].picture.shape[1] >= false["x1"] - false["x0"] + 5
    cli("find", "m", plans, "--counts", "counts.csv")
    assert [row["valve"] for row in csv.DictReader(Path("counts.csv").read_text().splitlines())] == ["3", "3", "6"]

    before = Path("m").read_bytes()
    ran = cli("exclude", "m", plans, *box)
    assert ran.status == 2
    assert "valve" in ran.err
    assert Path("m").read_bytes() == before


def test_later_lessons_and_searches_keep_the_taught_resolution(cli, plans):
    cli("learn", plans, "--pages", 1, "--dpi", 216, "--crop", *np.multiply(BOX, 1.5), "--label", "valve", "-o", "m")
    ran = cli("learn", plans, "--pages", 2, "--crop", 528, 33, 615, 120, "--label", "open", "-o", "m", "--add")
    assert "1 found on plans.pdf page 2" in ran.out
    rows = cli("find", "m", plans, "--pages", 1, "--format", "jsonl").rows
    assert sorted((row["label"], row["dpi"]) for row in rows) == [("open", 216)] + [("valve", 216)] * 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--crop", *BOX], "say with --pages"),
        (["--crop", *BOX, "--pages", 3], "no page 3"),
        (["--crop", 0, 0, 90, 10, "--crop-unit", "mm", "--pages", 1], "inside its 81.1"),
        (["--crop", 100, 85, 200, 108, "--pages", 1], "plans.pdf page 1"),
    ],
)
def test_a_bad_box_is_refused_by_its_cause(cli, plans, options, cause):
    ran = cli("learn", plans, *options, "-o", "m")
    assert ran.status == 2
    assert cause in ran.err
    assert not Path("m").exists()


def test_what_is_not_found_again_is_refused(cli, photo, monkeypatch):
    photo("tray.png", "key", "bracket")
    real = sr.ShapeMemory.find
    monkeypatch.setattr(sr.ShapeMemory, "find", lambda *args: [hit for hit in real(*args) if hit.pose.x > 128])
    ran = cli("learn", "tray.png", "--crop", 0, 0, 128, 128, "--label", "key", "-o", "m")
    assert ran.status == 2
    assert "tray.png: what was learned as key is not found again" in ran.err
    assert not Path("m").exists()


def test_ranges_that_leave_out_the_taught_pose_are_no_cause_for_refusal(photo):
    photo("tray.png", "key", "bracket")
    lesson = batch.labelled("tray.png", box=(0, 0, 128, 128))
    (learned,) = teaching.check(teaching.teach(sr.ShapeMemory(scale_range=(2, 3)), lesson), lesson)
    assert learned.copies == 0


@pytest.mark.parametrize("angle", [0, 90])
def test_labels_that_cannot_be_told_apart_are_named(cli, taught, photo, angle):
    assert "told apart" not in cli("learn", taught, "-o", "m").err
    photo("twin.png", "key", angle=angle)
    assert "key and twin cannot be told apart" in cli("learn", "twin.png", "-o", "m", "--add").err
    assert "holds 3 labels" in cli("forget", "m", "twin").out
    assert "twin" not in sr.load("m").classes_


def test_labels_that_only_the_angle_range_tells_apart_are_not_named(cli, photo):
    photo("in/six.png", "key", angle=0)
    photo("in/nine.png", "key", angle=180)
    assert "told apart" not in cli("learn", "in", "-o", "upright", "--angle-range", -20, 20).err
    assert "nine and six cannot be told apart" in cli("learn", "in", "-o", "free").err


def test_near_misses_are_listed_on_request_and_never_counted(cli, memory, model, photo):
    photo("a.png", "key", "bracket", bitten=True)
    worse, better = sorted(hit.score for hit in memory.find("a.png"))
    command = "find", model, "a.png", "--min-score", (worse + better) / 2, "--format", "jsonl"
    assert [(row["status"], row["label"]) for row in cli(*command).rows] == [("found", "bracket")]
    ran = cli(*command, "--near-misses", "--counts", "counts.csv")
    assert [(row["status"], row["label"]) for row in ran.rows][:2] == [("found", "bracket"), ("near", "key")]
    assert Path("counts.csv").read_text().splitlines()[1] == "a.png,1,1,1,0,0,"


def test_the_closest_note_is_true_and_its_advice_works(cli, model, photo):
    photo("a.png", "key", bitten=True)
    (miss,) = cli("find", model, "a.png", "--min-score", 0.999, "--format", "jsonl").rows
    advised = float(miss["note"].partition("lower min_score to ")[2].partition(",")[0])
    (hit,) = cli("find", model, "a.png", "--min-score", advised, "--format", "jsonl").rows
    assert miss["note"].startswith(f"closest: key at ({hit['x']:.0f}, {hit['y']:.0f}) scored {advised:.2f}")
    assert advised <= hit["score"] < advised + 0.01


def test_stretch_and_homography_are_in_the_results(cli, model, photo):
    photo(None, "bracket", angle=0).resize((136, 128), Image.Resampling.BICUBIC).save("a.png")
    (row,) = cli("find", model, "a.png", "--max-stretch", 0.1, "--perspective", "--format", "jsonl").rows
    assert row["stretch"] == pytest.approx(1 / 16, abs=0.015)
    assert np.diag(row["homography"]) == pytest.approx([17 / 16, 1, 1], abs=0.03)
    assert not cli("find", model, "a.png", "--max-stretch", 0, "--format", "jsonl").rows[0]["stretch"]
