"""Sample files to try the workbench on, drawn from the package's own parts and symbols."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shaperecall import samples, synthetic
from shaperecall.geometry.pose import Pose

_DPI = 150
_GRID, _CELL = (5, 6), 250  # rows and columns of junctions, and the pixels between them
_SYMBOL, _LEAD = 111, 10  # pixels: a symbol's side, and the ends of its leads that the wire stands in for
_TAGS = {"resistor": "R", "lamp": "H", "diode": "D", "inductor": "L"}
_PART_SIZE = 360, 480
_PARTS, _FLAWS = 8, {2: "cut", 5: "clutter"}


def drawing(folder: Path) -> Path:
    """Write a PDF of two circuit drawings."""
    folder.mkdir(exist_ok=True)
    if not (path := folder / "circuit.pdf").exists():  # it holds the time, so a new one would be another drawing
        first, second = (Image.fromarray(_circuit(page)) for page in (1, 2))
        first.save(path, save_all=True, append_images=[second], resolution=_DPI, quality=95)
    return path


def _circuit(page: int) -> NDArray[np.uint8]:
    """A grid of wires, with a tagged symbol either way round on most of its sides."""
    rng, symbols = np.random.default_rng(page), samples.symbols(_SYMBOL)
    paper = np.full((_CELL * _GRID[0], _CELL * _GRID[1]), 255, np.uint8)
    nodes = [_CELL // 2 + _CELL * np.array([column, row]) for row, column in np.ndindex(_GRID)]
    sides = [
        (node, way) for node in nodes for way in np.eye(2, dtype=int) if (node + _CELL * way < paper.shape[::-1]).all()
    ]
    for number, (node, way) in enumerate(sides, 1):
        cv2.line(paper, node.tolist(), (node + _CELL * way).tolist(), (0,), 2, cv2.LINE_AA)
        name = rng.choice([*_TAGS, ""])
        if name:
            x, y = (node + _CELL * way // 2 - _SYMBOL // 2).tolist()
            symbol = np.rot90(symbols[name], way[1] + 2 * rng.integers(2))
            across, down = (_LEAD * way).tolist()
            inner = np.s_[down : _SYMBOL - down, across : _SYMBOL - across]
            paper[y : y + _SYMBOL, x : x + _SYMBOL][inner] = symbol[inner]
            corner = (x + _SYMBOL - _LEAD, y + _SYMBOL // 2) if way[1] else (x + _SYMBOL // 4, y + _LEAD // 2)
            cv2.putText(
                paper, f"{_TAGS[name]}{page}{number:02}", corner, cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0,), 1, cv2.LINE_AA
            )
    for node in nodes:
        cv2.circle(paper, node.tolist(), 6, (0,), cv2.FILLED, cv2.LINE_AA)
    return paper


def parts(folder: Path) -> Path:
    """Write a folder of photographs of one part, of which two have a flaw."""
    (photographs := folder / "brackets").mkdir(parents=True, exist_ok=True)
    bracket, rng = samples.parts(260)["bracket"], np.random.default_rng(0)
    for n in range(_PARTS):
        x, y = np.array(_PART_SIZE[::-1]) / 2 + rng.uniform(-25, 25, 2)
        cover = synthetic.place(bracket, Pose(x, y, angle=47 * n), _PART_SIZE)
        if n in _FLAWS:
            cover = synthetic.damage(cover, _FLAWS[n], 0.03, rng=rng)
        Image.fromarray(synthetic.photograph(cover, shading=0.1, rng=rng)).save(photographs / f"bracket-{n + 1}.png")
    return photographs
