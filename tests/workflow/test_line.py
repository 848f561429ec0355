"""From a CAD file and a camera to pass or fail, by the command line alone."""

import json
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import shaperecall as sr

MM = 0.25  # a pixel
PLATE = """<svg xmlns="http://www.w3.org/2000/svg" width="40mm" height="24mm" viewBox="0 0 40 24">
<path fill-rule="evenodd" d="M0 0H34L40 6V24H0Z M6 16a4 4 0 1 0 8 0a4 4 0 1 0 -8 0Z"/></svg>"""


def shoot(name, *, hole=8.0, foreign=False, mark=False, seed=0):
    """The plate, with its top left corner at (10, 10) mm."""
    y, x = (np.mgrid[: 180 * 8, : 280 * 8] - 3.5) / 8 * MM - 10
    solid = (x > 0) & (x < 40) & (y > 0) & (y < 24) & (x - y < 34) & (np.hypot(x - 10, y - 16) > hole / 2)
    solid |= foreign & (np.hypot(x - 50, y - 10) < 3)
    solid &= ~(mark & (np.hypot(x - 25, y - 10) < 1))
    cover = cv2.resize(solid.astype(np.float32), (280, 180), interpolation=cv2.INTER_AREA)
    Path(name).parent.mkdir(exist_ok=True)
    noise = np.random.default_rng(seed).normal(0, 1, cover.shape)
    Image.fromarray(np.rint(220 - 180 * cover + noise).astype(np.uint8)).save(name)
    return name


@pytest.fixture
def plate(cli):
    Path("plate.svg").write_text(PLATE)
    assert cli("calibrate", "--scale", MM).status == 0
    options = "--calibration", "camera.json", "--limit", "hole1_diameter=+-0.1", "--limit", "width=23:", "--grip", 10, 8
    ran = cli("learn", "plate.svg", *options, "-o", "m")
    assert ran.status == 0, ran.err
    return "m"


def test_millimetres_limits_and_spread(cli, plate):
    holes = [7.95, 8.0, 8.05, 8.2]
    for n, hole in enumerate(holes):
        shoot(f"line/{n}.png", hole=hole)
    assert cli("inspect", plate, "line", "-o", "parts.csv", "--spread", "spread.csv").status == 1
    parts = pd.read_csv("parts.csv")
    assert parts.status.tolist() == ["pass", "pass", "pass", "fail"]
    assert "hole1_diameter is 8.2" in parts.note[3] or "hole1_diameter is 8.19" in parts.note[3]
    assert parts.hole1_diameter.tolist() == pytest.approx(holes, abs=0.02)
    assert parts[["length", "width", "grip_x_mm", "grip_y_mm"]].to_numpy() == pytest.approx(
        np.tile([40, 24, 20, 26], (4, 1)), abs=0.05
    )
    assert json.loads(parts.limits[0])["width"] == [23, None]
    assert set(parts.unit) == {"mm"}

    spread = pd.read_csv("spread.csv", index_col="dimension").loc["hole1_diameter"]
    measured = parts.hole1_diameter
    assert spread[["parts", "mean", "sd", "max", "outside"]].tolist() == pytest.approx(
        [4, measured.mean(), measured.std(), measured.max(), 1]
    )
    assert spread[["nominal", "lower_limit", "upper_limit"]].tolist() == pytest.approx([8, 7.9, 8.1], abs=0.01)


@pytest.mark.parametrize(
    ("fault", "kind", "option"),
    [("foreign", "foreign", ["--allow-foreign"]), ("mark", "defect", ["--min-defect-area", 5])],
)
def test_the_verdict_is_pythons_and_an_option_lets_a_fault_be(cli, plate, fault, kind, option):
    picture = shoot("a.png", **{fault: True})
    ran = cli("inspect", plate, picture, "--format", "jsonl")
    reasons = [(reason["kind"], reason["text"]) for row in ran.rows for reason in row["reasons"] or ()]
    assert (ran.status, [each for each, _ in reasons]) == (1, [kind])
    assert reasons == [(reason.kind, reason.text) for reason in sr.load(plate).verdict(picture).reasons]
    assert cli("inspect", plate, picture, *option).status == 0


def test_good_parts_show_what_may_vary_and_evaluate_counts_the_verdicts(cli):
    cli("learn", shoot("plate.png"), "-o", "m")
    for n in range(6):
        shoot(f"teach/{n}.png", mark=n % 2 == 0, seed=n)
    shoot("good/a.png", mark=True, seed=9)
    shoot("bad/a.png", hole=5)
    assert cli("inspect", "m", "good").status == 1
    assert "6 good parts" in cli("learn", "--add", "-o", "m", "--good", "teach").out
    assert cli("inspect", "m", "good").status == 0
    ran = cli("evaluate", "m", "--good", "good", "--bad", "bad", "--report", "r.html")
    assert ran.status == 0
    assert "0 escapes in 1 bad" in ran.out


def test_a_batch_runs_with_a_camera_of_a_fixed_size_and_names_other_sizes(cli, plate):
    board = sr.Calibration.load("camera.json").to_dict() | {"size": (280, 180)}
    sr.Calibration.from_dict(board | {"lens": (500, 500, 140, 90, 0, 0, 0, 0, 0)}).save("lens.json")
    Image.open(shoot("a.png")).crop((0, 0, 240, 180)).save("b.png")
    whole, cut = cli("find", plate, "a.png", "b.png", "--calibration", "lens.json", "--format", "jsonl").rows
    assert (whole["status"], cut["status"]) == ("found", "error")
    assert "280 x 180" in cut["note"]

    cli("learn", "a.png", "-o", "photo.shapes")
    assert "teach it again" in cli("learn", "--add", "-o", "photo.shapes", "--calibration", "lens.json").err
    assert sr.load("photo.shapes").calibration is None


def test_a_folder_may_hold_drawings_and_photographs_of_one_part(cli):
    shoot("plate/a.png")
    Path("plate/b.svg").write_text(PLATE)
    assert "Learned 1 label from 2 pictures" in cli("learn", "plate", "--label", "plate", "-o", "m").out


def test_a_printed_board_opens_and_one_view_of_it_is_too_few(cli):
    assert cli("calibrate", "--board", "board.pdf").status == 0
    ran = cli("calibrate", "board.pdf")
    assert ran.status == 2
    assert "board" in ran.err
    assert not Path("camera.json").exists()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("calibrate", "give one of these"),
        ("calibrate --scale 0", "positive"),
        ("calibrate --scale 1 -o m", "no shaperecall calibration"),
        ("learn -o new", "expected pictures"),
        ("learn --add -o m --limit length=80", "width=+-0.05"),
        ("learn --add -o m --limit girth=1:2", "girth"),
        ("learn --add -o m --calibration plate.svg", "plate.svg"),
        ("learn plate.svg --add -o m --units ell", "ell"),
        ("forget m plate", "only label"),
        ("exclude new plate.svg", "no such model"),
    ],
)
def test_mistakes_are_named_and_change_nothing(cli, plate, command, cause):
    before = Path(plate).read_bytes()
    ran = cli(*command.split())
    assert ran.status == 2
    assert cause in ran.err
    assert Path(plate).read_bytes() == before
