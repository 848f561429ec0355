import runpy
import sys
from pathlib import Path

import pytest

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


def test_count_symbols(example, photo):
    first, second = photo(None, "key", "nut", "key"), photo(None, "nut", "gear", angle=70)
    first.save("plans.pdf", save_all=True, append_images=[second], resolution=200, quality=95)
    status, out = example("count_symbols.py", "plans.pdf", "out", "key=0,0,128,128", "nut=128,0,256,128")
    assert status == 0
    assert out.startswith("key: 2 on the first page")
    assert out.endswith("total: 2 key, 2 nut\n")
    assert sorted(path.suffix for path in Path("out").iterdir()) == [".csv", ".pdf"]


def test_classify_handwriting(example, letters):
    Path("letters/Z/0.png").rename("unsorted.png")
    status, out = example("classify_handwriting.py", letters, "unsorted.png")
    assert status == 0
    assert "5-fold cross-validation on 17 pictures" in out
    assert "unsorted.png: Z" in out
