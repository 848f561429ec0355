"""Print a chessboard, find it in pictures, and fit a camera to them.

References
----------
Z. Zhang, "A flexible new technique for camera calibration", IEEE TPAMI 22(11), 2000.
"""

import io
import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.errors import PictureError, ShapeRecallError
from shaperecall.geometry.lens import Lens, border_points
from shaperecall.pictures.raster import grey_of
from shaperecall.pictures.read import Picture, name_of, picture_list, read
from shaperecall.pictures.resolution import MM_PER_INCH

FEWEST_VIEWS = 3
_LEAST_TILT = 5.0  # degrees between two boards; parallel boards say nothing of the focal length
_WORST_FIT = 0.03  # of a square: a flat, sharp board fits ten times better
_SEARCH_SIDE = 1600  # pixels; a board is sought in a picture reduced to this, and measured in the whole one
_CORNER_WINDOW = 0.35  # of a square to each side, so that only a corner's own edges are in it
_CORNERS = (3, 100)  # the fewest and the most along a side
# Ever more radial terms. One that the boards do not call for would bend the picture wildly beyond them.
_LENS_MODELS = (cv2.CALIB_FIX_K2 | cv2.CALIB_FIX_K3, cv2.CALIB_FIX_K3, 0)
_A4, _MARGIN = (297.0, 210.0), 15.0  # millimetres


class CameraFit(NamedTuple):
    """What pictures of a chessboard tell of a camera.

    Attributes
    ----------
    lens : Lens
    homography : ndarray of shape (3, 3)
        From undistorted pixels to millimetres on the first board.
    size : tuple of int
        The (width, height) of the pictures.
    error : float
        The root mean square distance, in pixels, between the corners as seen and as fitted.
    """

    lens: Lens
    homography: NDArray[np.float64]
    size: tuple[int, int]
    error: float


def printable_board(corners: tuple[int, int] = (9, 6), square: float = 12) -> bytes:
    """A chessboard to print at actual size, on A4 if it fits.

    Parameters
    ----------
    corners : tuple of int
        How many inner corners, where four squares meet, it has across and down.
    square : float
        The side of a square, in millimetres.

    Returns
    -------
    bytes
        A PDF of one page.
    """
    from pypdf import PdfWriter  # slow to import
    from pypdf.generic import ContentStream, DictionaryObject, NameObject

    def dictionary(**entries: Any) -> DictionaryObject:
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    _check_board(corners, square)
    board = np.add(corners, 1) * square
    sheet = np.maximum(_A4, board + 2 * max(square, _MARGIN))
    (left, bottom), points = (sheet - board) / 2, 72 / MM_PER_INCH
    dark = [(x, y) for x in range(corners[0] + 1) for y in range(corners[1] + 1) if (x + y) % 2 == 0]
    caption = (
        f"{corners[0]} x {corners[1]} inner corners, squares of {square:g} mm. "
        f"Print at actual size, and check that the board is {board[0]:g} x {board[1]:g} mm."
    )
    commands = [
        f"{points:f} 0 0 {points:f} 0 0 cm",
        *(f"{left + x * square:f} {bottom + y * square:f} {square:f} {square:f} re" for x, y in dark),
        f"f BT /Caption 3 Tf {_MARGIN} {_MARGIN / 2} Td ({caption}) Tj ET",
    ]
    writer, content, file = PdfWriter(), ContentStream(None, None), io.BytesIO()
    page = writer.add_blank_page(*(sheet * points).tolist())
    font = dictionary(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page.update(dictionary(Resources=dictionary(Font=dictionary(Caption=font))))
    content.set_data("\n".join(commands).encode())
    page.replace_contents(content)
    writer.add_metadata({"/Producer": "shaperecall"})
    writer.write(file)
    return file.getvalue()


def fit_camera(pictures: Iterable[Picture], corners: tuple[int, int], square: float) -> CameraFit:
    """Fit a lens to pictures of a chessboard, and a plane to the first. See `Calibration.from_chessboard`."""
    _check_board(corners, square)
    listed = picture_list(pictures)
    if len(listed) < FEWEST_VIEWS:
        raise ShapeRecallError(
            f"calibration needs at least {FEWEST_VIEWS} pictures of the board, but got {len(listed)}; "
            "take about ten, with the board tilted another way in each"
        )
    names = [name_of(picture, n) for n, picture in enumerate(listed)]
    grids, sizes = [], []
    for n, picture in enumerate(listed):
        pixels = read(picture, n)
        sizes.append((pixels.shape[1], pixels.shape[0]))
        if sizes[n] != sizes[0]:
            raise PictureError(
                f"{names[n]}: it is {sizes[n][0]} x {sizes[n][1]} pixels, but {names[0]} is "
                f"{sizes[0][0]} x {sizes[0][1]}; all must come from one camera, at one setting"
            )
        grids.append(_find_corners(pixels, corners, names[n]))
    boards = [square * np.indices(grid.shape[:2])[::-1].reshape(2, -1).T for grid in grids]
    fits = [_fit_lens(boards, grids, sizes[0], model) for model in _LENS_MODELS]
    _check_views(min(fits, key=lambda fit: fit.error), grids, names)
    best = _simplest_sound(fits, sizes[0], sum(grid.size for grid in grids))
    return CameraFit(best.lens, np.linalg.inv(best.lens.matrix @ best.first_pose).astype(float), sizes[0], best.error)


def _check_board(corners: Any, square: Any) -> None:
    counts = list(corners) if np.iterable(corners) else []
    if len(counts) != 2 or not all(isinstance(n, Integral) and _CORNERS[0] <= int(n) <= _CORNERS[1] for n in counts):
        raise ShapeRecallError(
            f"corners must be two whole numbers from {_CORNERS[0]} to {_CORNERS[1]}, such as (9, 6), but is {corners!r}"
        )
    if not (isinstance(square, Real) and 0 < float(square) < math.inf):
        raise ShapeRecallError(f"square must be a positive length in millimetres, but is {square!r}")


def _find_corners(pixels: NDArray[Any], corners: tuple[int, int], name: str) -> NDArray[np.float64]:
    """The inner corners as a grid of shape (rows, columns, 2), with rows that run rightwards and follow downwards."""
    grey = grey_of(np.atleast_3d(pixels).astype(np.float32))
    zoom = min(1.0, _SEARCH_SIDE / max(grey.shape))
    small = cv2.resize(
        grey, np.ceil(zoom * np.array(grey.shape[::-1])).astype(int).tolist(), interpolation=cv2.INTER_AREA
    )
    small = cv2.normalize(small, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    try:
        seen, rough = cv2.findChessboardCornersSB(small, tuple(corners), flags=cv2.CALIB_CB_EXHAUSTIVE)
    except cv2.error:  # too small to hold one
        seen = False
    if not seen:
        raise PictureError(
            f"{name}: no chessboard of {corners[0]} x {corners[1]} inner corners is seen. Count the points where four "
            "squares meet, not the squares, and keep the whole board in view and in focus"
        )
    grid = (rough.reshape(corners[1], corners[0], 2) + 0.5) / zoom - 0.5
    reach = max(2, round(_CORNER_WINDOW * _square_side(grid)))
    smooth = cv2.GaussianBlur(grey, (0, 0), 1)  # or sharp corners are drawn towards the centres of pixels
    criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4
    fine = cv2.cornerSubPix(smooth, grid.astype(np.float32).reshape(-1, 1, 2), (reach, reach), (-1, -1), criteria)
    grid = fine.astype(float).reshape(grid.shape)
    turned = (each[::down, ::right] for each in (grid, grid.swapaxes(0, 1)) for down in (1, -1) for right in (1, -1))
    return max(turned, key=lambda each: np.diff(each[..., 0], axis=1).mean() + np.diff(each[..., 1], axis=0).mean())


def _square_side(grid: NDArray[Any]) -> float:
    """The shortest, in pixels."""
    return float(min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1)))


class _LensFit(NamedTuple):
    lens: Lens
    error: float  # pixels, root mean square
    view_errors: NDArray[np.float64]
    normals: NDArray[np.float64]
    first_pose: NDArray[np.float64]  # from the first board's millimetres to rays


def _fit_lens(boards: list[NDArray[Any]], grids: list[NDArray[Any]], size: tuple[int, int], model: int) -> _LensFit:
    flat = [np.pad(board, ((0, 0), (0, 1))).astype(np.float32) for board in boards]
    seen = [grid.reshape(-1, 1, 2).astype(np.float32) for grid in grids]
    try:
        error, camera, distortion, turns, shifts, *_, view_errors = cv2.calibrateCameraExtended(
            flat, seen, size, np.eye(3), np.zeros(5), flags=model
        )
    except cv2.error as failure:
        raise _too_similar() from failure
    lens = Lens(*np.asarray(camera, float)[[0, 1, 0, 1], [0, 1, 2, 2]].tolist(), *np.ravel(distortion).tolist())
    rotations = np.array([cv2.Rodrigues(turn)[0] for turn in turns], float)
    first_pose = np.c_[rotations[0, :, :2], shifts[0]]
    return _LensFit(lens, float(error), np.ravel(view_errors).astype(float), rotations[..., 2], first_pose)


def _too_similar() -> ShapeRecallError:
    return ShapeRecallError(
        f"the boards are too similar: at least {FEWEST_VIEWS} must differ in tilt by {_LEAST_TILT:g} degrees or more; "
        "lean the board by 20 to 30 degrees, another way in each picture"
    )


def _check_views(fit: _LensFit, grids: list[NDArray[Any]], names: list[str]) -> None:
    distinct: list[NDArray[np.float64]] = []
    for normal in fit.normals:
        if all(abs(normal @ other) < math.cos(math.radians(_LEAST_TILT)) for other in distinct):
            distinct.append(normal)
    if len(distinct) < FEWEST_VIEWS:
        raise _too_similar()
    misfits = fit.view_errors / [_square_side(grid) for grid in grids]
    if misfits[worst := int(np.argmax(misfits))] > _WORST_FIT:
        raise PictureError(
            f"{names[worst]}: its corners lie {fit.view_errors[worst]:.1f} pixels from those of a flat board; "
            "the board must be flat and sharp, and the lens must not be refocused or zoomed"
        )


def _simplest_sound(fits: list[_LensFit], size: tuple[int, int], measurements: int) -> _LensFit:
    """The best by the Bayesian information criterion, of the lenses that can be undone all over the picture."""
    border = border_points(size)
    with np.errstate(all="ignore"):
        costs = {
            terms: measurements * np.log(fit.error**2) + terms * math.log(measurements)
            for terms, fit in enumerate(fits)
            if np.allclose(fit.lens.distort(fit.lens.undistort(border)), border, rtol=0, atol=1e-3)
        }
    if not costs:
        raise ShapeRecallError(
            "the lens's distortion is unknown at the edge of the picture; add pictures with the board in each corner"
        )
    return fits[min(costs, key=costs.__getitem__)]
