"""Sample files to try the workbench on, drawn from the package's own parts and symbols."""

from pathlib import Path

import numpy as np
from PIL import Image

from shaperecall import samples, synthetic
from shaperecall.geometry.pose import Pose

_DPI = 150
_PART_SIZE = 360, 480
_PARTS, _FLAWS = 8, {2: "cut", 5: "clutter"}


def drawing(folder: Path) -> Path:
    """Write a PDF of two circuit drawings."""
    folder.mkdir(exist_ok=True)
    covers = (synthetic.sheet(samples.symbols(120), count=35, scale_range=(0.9, 1), rng=seed)[0] for seed in (1, 2))
    first, second = (Image.fromarray(np.rint(255 - 255 * cover).astype(np.uint8)) for cover in covers)
    if not (path := folder / "circuit.pdf").exists():  # it holds the time, so a new one would be another drawing
        first.save(path, save_all=True, append_images=[second], resolution=_DPI, quality=95)
    return path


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
