"""A cached kernel is used only while it is whole and all the code that it depends on is unchanged."""

import os
import subprocess
import sys

SOURCES = {
    "__init__": "",
    "constants": "GAIN = 2\n",
    "steps": """
from shaperecall.compiled import helper
from toy import (
    constants,
)
@helper
def amplify(x): return constants.GAIN * x
""",
    "kernels": """
from shaperecall.compiled import kernel
from toy.steps import amplify
@kernel
def run(x): return amplify(x) + 1
""",
    "unrelated": "",
}


def test_the_cache_follows_imports_and_is_rebuilt_when_damaged(tmp_path):
    def answer_and_hits():
        program = "from toy.kernels import run; print(run(10), run.stats.cache_hits.total())"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-Bc", program], cwd=tmp_path, env=environment).split()

    (tmp_path / "toy").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / "toy" / f"{name}.py").write_text(source)
    assert answer_and_hits() == [b"21", b"0"]

    (tmp_path / "toy" / "constants.py").write_text("GAIN = 3\n")
    assert answer_and_hits() == [b"31", b"0"]

    for file in (tmp_path / "cache").rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:-50])
    assert answer_and_hits() == [b"31", b"0"]

    (tmp_path / "toy" / "unrelated.py").write_text("GAIN = 4\n")
    assert answer_and_hits() == [b"31", b"1"]
