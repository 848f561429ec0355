import runpy
import sys
from pathlib import Path

import pytest
from PIL import Image

from shaperecall import Pose, samples, synthetic

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *args):
        monkeypatch.setattr(sys, "argv", [name, *args])
        with pytest.raises(SystemExit) as ended:
            runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return ended.value.code or 0, capsys.readouterr().out

    return run


def test_inspect_parts(example, taught, photo):
    photo("line/good.png", "key", "bracket")
    photo("line/bad.png", "wingnut", bitten=True)
    status, out = example("inspect_parts.py", taught, "line", "report.html")
    assert status == 1
    assert "bad.png: wingnut: missing" in out
    assert out.endswith("1 passed, 1 did not\n")
    assert Path("report.html").exists()


def test_count_symbols(example):
    (a, first), (b, second) = list(samples.symbols().items())[:2]
    Path("legend").mkdir()
    Image.fromarray(first).save(f"legend/{a}.png")
    Image.fromarray(second).save(f"legend/{b}.png")
    row = enumerate([first, second, first])
    drawing = sum(synthetic.place(symbol, Pose(100 + 200 * n, 100, 90 * n), (200, 600)) for n, symbol in row)
    Image.fromarray(synthetic.photograph(drawing, rng=0)).save("drawing.tif")
    status, out = example("count_symbols.py", "legend", "drawing.tif")
    assert status == 0
    assert set(out.splitlines()[-1].removeprefix("total: ").split(", ")) == {f"2 {a}", f"1 {b}"}


def test_classify_handwriting(example, letters):
    Path("letters/Z/0.png").rename("unsorted.png")
    status, out = example("classify_handwriting.py", letters, "unsorted.png")
    assert status == 0
    assert "5-fold cross-validation on 17 pictures" in out
    assert "unsorted.png: Z" in out
