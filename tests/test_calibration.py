"""A simulated camera, with a distorting lens over a tilted table, is recovered from its pictures."""

import pickle
from functools import cache

import cv2
import numpy as np
import pytest

from shaperecall import Calibration, PictureError, ShapeRecallError, store
from shaperecall.geometry.chessboard import printable_board
from shaperecall.pictures.read import read

SIZE, CORNERS, SQUARE = (480, 360), (7, 5), 10
CAMERA = np.array([[700, 0, 245], [0, 690, 175], [0, 0, 1.0]])
DISTORTION = np.array([-0.3, 0.12, 0.001, -0.002])
TABLE = (12, -7, 20), (0, 0)  # how the board is turned, in degrees, and shifted, in millimetres
LEANS = [((25, 5, 0), (-20, -14)), ((-20, 15, 95), (22, 0)), ((5, -28, 180), (-20, 14)), ((-15, -20, -10), (20, 14))]


def seen_at(mm, view=TABLE):
    """The pixels that show places on a board, in millimetres from its first inner corner."""
    flat = np.pad(np.reshape(mm, (-1, 2)) - [30.0, 20.0], ((0, 0), (0, 1)))
    return cv2.projectPoints(flat, np.radians(view[0]), np.array([*view[1], 200.0]), CAMERA, DISTORTION)[0][:, 0]


@cache
def rays():
    y, x = (np.mgrid[: 2 * SIZE[1], : 2 * SIZE[0]] - 0.5) / 2
    return np.pad(
        cv2.undistortPoints(np.dstack([x, y]).reshape(-1, 1, 2), CAMERA, DISTORTION).reshape(*x.shape, 2),
        ((0, 0), (0, 0), (0, 1)),
        constant_values=1,
    )


def photograph(is_dark, view=TABLE):
    turn = cv2.Rodrigues(np.radians(view[0]))[0]
    at = rays() @ np.linalg.inv(np.c_[turn[:, :2], (*view[1], 200)]).T
    dark = is_dark(at[..., 0] / at[..., 2] + 30, at[..., 1] / at[..., 2] + 20).astype(np.float32)
    return (220 - 180 * cv2.GaussianBlur(cv2.resize(dark, SIZE, interpolation=cv2.INTER_AREA), (0, 0), 0.7)).astype(
        "u1"
    )


def board(x, y):
    return (abs(x - 30) < 40) & (abs(y - 20) < 30) & ((x // SQUARE + y // SQUARE) % 2 == 0)


@pytest.fixture(scope="module")
def boards():
    return [photograph(board, view) for view in [TABLE, *LEANS]]


@pytest.fixture(scope="module")
def calibration(boards):
    return Calibration.from_chessboard(boards, CORNERS, SQUARE)


def test_places_on_the_table_are_recovered(calibration):
    mm = np.random.default_rng(0).uniform((-15, -10), (75, 50), (200, 2))
    np.testing.assert_allclose(calibration.to_mm(seen_at(mm)), mm, atol=0.03)
    np.testing.assert_allclose(calibration.to_pixels(mm), seen_at(mm), atol=0.1)
    assert calibration.size == SIZE
    assert 0 < calibration.error_px < 0.15
    assert calibration.pixel_size == pytest.approx(200 / 700, rel=0.02)


def test_the_maps_are_inverses_all_over_the_picture(calibration):
    pixels = np.random.default_rng(0).uniform(0, SIZE, (5, 40, 2))
    rectified = calibration.to_rectified(pixels)
    np.testing.assert_allclose(calibration.from_rectified(rectified), pixels, atol=1e-5)
    np.testing.assert_allclose(
        rectified @ calibration.matrix[:, :2].T + calibration.matrix[:, 2], calibration.to_mm(pixels)
    )
    right = np.diff(calibration.to_rectified([(240, 180), (241, 180)]), axis=0)[0]
    np.testing.assert_allclose(right, (1, 0), atol=0.05)


def test_a_rectified_disc_has_its_true_place_and_size(calibration):
    plane = calibration.rectify(photograph(lambda x, y: np.hypot(x - 60, y - 35) < 15))
    moments = cv2.moments((np.median(plane) - plane.astype(float)) / 180)
    centre = calibration.matrix @ [moments["m10"] / moments["m00"], moments["m01"] / moments["m00"], 1]
    np.testing.assert_allclose(centre, (60, 35), atol=0.02)
    assert 2 * np.sqrt(moments["m00"] / np.pi) * calibration.pixel_size == pytest.approx(30, abs=0.03)
    assert moments["mu20"] == pytest.approx(moments["mu02"], rel=0.003)


def test_what_the_camera_does_not_see_is_marked(calibration):
    seen = calibration.seen()
    places = calibration.from_rectified(np.indices(seen.shape)[::-1].transpose(1, 2, 0))
    inside = ((places > -0.5) & (places < np.subtract(SIZE, 0.5))).all(axis=2)
    assert (seen != inside).sum() < 3
    assert 0.6 < seen.mean() < 0.98
    assert calibration.rectify(np.ones(SIZE[::-1], bool)).shape == seen.shape


def test_a_scale_with_square_or_oblong_pixels():
    picture = np.zeros((20, 30, 3), np.uint16)
    picture[8:12, 10:22] = 900
    assert Calibration.from_scale(0.1).rectify(picture) is picture
    oblong = Calibration.from_scale((0.1, 0.3))
    plane = oblong.rectify(picture)
    assert (plane.shape, plane.dtype, oblong.pixel_size, oblong.seen()) == ((58, 30, 3), np.uint16, 0.1, None)
    assert plane.sum() / 2700 * oblong.pixel_size**2 == pytest.approx(1.2 * 1.2, rel=0.01)
    np.testing.assert_allclose(oblong.to_rectified((10, 8)), (10, 24))


def test_it_comes_back_from_its_file_a_model_file_and_a_pickle(calibration, tmp_path):
    for each in (calibration, Calibration.from_scale((0.1, 0.2))):
        each.save(tmp_path / "camera.json")
        store.write(tmp_path / "model", "Any", {"calibration": each}, {})
        assert Calibration.load(tmp_path / "camera.json") == each == pickle.loads(pickle.dumps(each))
        assert Calibration.from_dict(store.read(tmp_path / "model").settings["calibration"]) == each


@pytest.mark.parametrize(
    "change",
    [
        {"homography": [1] * 9},
        {"homography": [1, 0, 0, 0, 1, 0, 0, 0.005, -1]},
        {"homography": [1, 2]},
        {"lens": [0] * 9},
        {"lens": [np.nan] * 9},
        {"size": [30_000, 30_000]},
        {"size": None},
        {"error": "small"},
    ],
)
def test_stored_nonsense_is_refused(calibration, change):
    with pytest.raises(ShapeRecallError, match="not a valid calibration"):
        Calibration.from_dict(calibration.to_dict() | change)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "not a shaperecall"), ("[]", "not a shaperecall"), ('{"shaperecall calibration": 2}', "newer")],
)
def test_other_files_name_the_cause(tmp_path, text, cause):
    (tmp_path / "camera.json").write_text(text)
    with pytest.raises(ShapeRecallError, match=rf"camera\.json: .*{cause}"):
        Calibration.load(tmp_path / "camera.json")


@pytest.mark.parametrize("scale", [0, -1, np.nan, "0.1", (1, 2, 3), (1, 0), None, True, (1, 100)])
def test_a_bad_scale(scale):
    with pytest.raises(ShapeRecallError, match=r"positive number|as long as wide"):
        Calibration.from_scale(scale)


def test_bad_boards_name_the_cause(boards, calibration):
    slid = [photograph(board, ((0, 0, turn), (shift, 0))) for turn, shift in ((0, -15), (10, 0), (-8, 15))]
    bent = photograph(lambda x, y: board(x + (y - 20) ** 2 / 200, y), LEANS[0])
    for pictures, cause in [
        (boards[:2], "at least 3 pictures"),
        (boards[:1] * 3, "too similar"),
        (slid, "too similar"),
        ([boards[0], np.full_like(boards[0], 9), boards[1]], "picture 1: no chessboard of 7 x 5"),
        ([np.eye(2)] * 3, "picture 0: no chessboard"),
        ([boards[0], boards[1][1:], boards[2]], "picture 1: it is 480 x 359"),
        ([*boards[:4], bent], "picture 4: .*flat"),
    ]:
        with pytest.raises(ShapeRecallError, match=cause):
            Calibration.from_chessboard(pictures, CORNERS, SQUARE)
    for corners, square in (((2, 5), 10), (7, 10), ((7.5, 5), 10), (CORNERS, 0)):
        with pytest.raises(ShapeRecallError, match="must be"):
            Calibration.from_chessboard(boards, corners, square)
    with pytest.raises(PictureError, match="480 x 359 pixels, but the calibration is for 480 x 360"):
        calibration.rectify(boards[0][1:])


def test_the_printed_board_has_its_true_size(tmp_path):
    (tmp_path / "board.pdf").write_bytes(printable_board((9, 6), 12.7))
    seen, corners = cv2.findChessboardCornersSB(read(tmp_path / "board.pdf", dpi=60), (9, 6))
    assert seen
    np.testing.assert_allclose(np.ptp(corners.reshape(-1, 2), axis=0), (8 * 30, 5 * 30), atol=1)
