"""Easy pictures on disk, a model of them, and the command line run in this process."""

import json
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

from shaperecall import Pose, ShapeMemory, samples, synthetic
from shaperecall.cli import main

PARTS = samples.parts(96)
TAUGHT = ("bracket", "key", "wingnut")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def memory():
    return ShapeMemory().fit([PARTS[label] for label in TAUGHT], list(TAUGHT))


@pytest.fixture(scope="session")
def model(memory, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "parts.shapes"
    memory.save(path)
    return path


@pytest.fixture
def photo(tmp_path):
    """Draw parts in a row, 128 px apart, and save them if a name is given."""

    def draw(name, *labels, angle=30, bitten=False, x=64):
        size = (128, 128 * max(len(labels), 1))
        cover = np.zeros(size, np.float32)
        for n, label in enumerate(labels):
            cover += synthetic.place(PARTS[label], Pose(x + 128 * n, 64, angle), size)
        if bitten:
            cover[:, :128] = synthetic.damage(cover[:, :128], "cut", 0.1, rng=0)
        picture = Image.fromarray(synthetic.photograph(cover, noise=0, shading=0))
        if name is not None:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            picture.save(tmp_path / name, "PNG")
        return picture

    return draw


@pytest.fixture
def taught(photo):
    for label in TAUGHT:
        photo(f"taught/{label}.png", label, angle=0)
    return "taught"


@pytest.fixture
def letters(tmp_path):
    """Six unsteady writings each of L, T and Z, in a subfolder for each."""
    strokes = {
        "L": [[(16, 10), (16, 32), (16, 54), (32, 54), (48, 54)]],
        "T": [[(12, 12), (32, 12), (52, 12)], [(32, 12), (32, 34), (32, 54)]],
        "Z": [[(14, 12), (50, 12), (32, 32), (14, 52), (50, 52)]],
    }
    rng = np.random.default_rng(0)
    for label, lines in strokes.items():
        (tmp_path / "letters" / label).mkdir(parents=True)
        for n in range(6):
            unsteady = [(np.array(line) + rng.integers(-5, 6, (len(line), 2))).astype(np.int32) for line in lines]
            ink = cv2.polylines(np.full((64, 64), 255, np.uint8), unsteady, False, 0, 3)
            Image.fromarray(ink).save(tmp_path / "letters" / label / f"{n}.png")
    return "letters"


@pytest.fixture
def cli(capsys):
    def run(*args):
        with pytest.raises(SystemExit) as ended:
            main([str(arg) for arg in args])
        out, err = capsys.readouterr()
        rows = [json.loads(line) for line in out.splitlines()] if "jsonl" in args else None
        return SimpleNamespace(status=ended.value.code, out=out, err=err, rows=rows)

    return run
