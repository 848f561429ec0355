"""The command that calibrates a camera."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from shaperecall.cli.terminal import busy
from shaperecall.errors import ShapeRecallError
from shaperecall.text import counted, printable


def calibrate(
    boards: Annotated[
        list[str] | None,
        Argument(metavar="BOARDS", help="Chessboard pictures. In the first, it lies on the working plane."),
    ] = None,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The calibration.")] = Path("camera.json"),
    corners: Annotated[tuple[int, int], Option(metavar="ACROSS DOWN", help="The board's inner corners.")] = (9, 6),
    square: Annotated[float, Option(metavar="MM", help="The side of a square, as measured on the print.")] = 12,
    scale: Annotated[float | None, Option(metavar="MM", help="Millimetres a pixel, in place of boards.")] = None,
    scale_y: Annotated[float | None, Option(metavar="MM", help="The height of a pixel, if it is oblong.")] = None,
    board: Annotated[Path | None, Option(metavar="FILE.pdf", help="Write a board to print, and stop.")] = None,
) -> None:
    """Calibrate a fixed camera, for results in millimetres.

    Chessboard pictures also correct the lens's distortion and a tilted table. Give the file to `learn --calibration`.
    """
    from shaperecall import Calibration
    from shaperecall.batch import labelled
    from shaperecall.batch.outputs import claim
    from shaperecall.pictures.read import name_of

    if bool(boards) + (scale is not None) + (board is not None) != 1 or (scale_y is not None and scale is None):
        raise ShapeRecallError("give one of these: chessboard pictures, --scale (with --scale-y), or --board")
    if board is not None:
        _write_board(board, corners, square)
        return
    claim(output, "calibration")
    if scale is not None:
        calibration = Calibration.from_scale(scale if scale_y is None else (scale, scale_y))
    else:
        with busy("Calibrating"):
            pictures = labelled(boards or [], label="").images
            calibration = Calibration.from_chessboard(pictures, corners=corners, square=square)
    calibration.save(output)
    print(f"Wrote {printable(output)}: {calibration.pixel_size:.4g} mm a pixel.")
    if calibration.error is not None:
        error = f"{calibration.error:.2g} mm ({calibration.error_px:.2f} px)"
        print(f"  The corners of {counted(len(pictures), 'board')} fit to {error}, root mean square.")
        print(f"  The working plane is that of the board in {printable(name_of(pictures[0]))}.")


def _write_board(path: Path, corners: tuple[int, int], square: float) -> None:
    from shaperecall.atomic import replacing
    from shaperecall.batch.outputs import make_folder
    from shaperecall.geometry.chessboard import printable_board

    pdf = printable_board(corners, square)
    if path.suffix.lower() != ".pdf":
        raise ShapeRecallError(f"{path}: the board is written as a PDF, so the name must end in .pdf")
    if path.is_file() and path.read_bytes() != pdf:
        raise ShapeRecallError(f"{path}: exists, and is not this board; choose another name, or remove it")
    make_folder(path.parent)
    with replacing(path) as file:
        file.write(pdf)
    print(f"Wrote {printable(path)}. Print it at actual size, mount it flat, and measure its squares.")
